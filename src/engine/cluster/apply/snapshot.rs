//! A snapshot, which stands in for a log.

use super::listings::{CHARGED, reading};
use crate::engine::cluster::{Cluster, Survey};
use crate::model::Resource;
use crate::model::settings::Settings;
use crate::model::snapshot::{Omitted, Snapshot};

impl Cluster {
    pub fn apply_snapshot(&mut self, snapshot: Snapshot, settings: &Settings) {
        let Snapshot { at, mut listings, kinds, notes, blind_spots, omissions } = snapshot;
        let mut survey = Survey::new(notes, &listings, blind_spots);
        survey.confined = omissions.iter().find_map(|omission| match &omission.reason {
            Omitted::Confined { kinds, namespace } => Some((namespace.clone(), kinds.clone())),
            _ => None,
        });
        survey.omissions = omissions;
        self.survey = Some(Box::new(survey));
        for (kind, resource) in &kinds {
            self.objects.learn_kind(kind, resource);
        }
        self.coverage.show_every_status();
        // A terminating CRD would have its objects' deletions predicted, if they were there before it.
        listings.sort_by_key(|listing| listing.resource != Resource::CRDS);
        for listing in listings {
            self.apply_listing(listing.moved_to(at), settings);
        }
        // All of a snapshot is of one moment, so a quota that is charged for more than was listed has drifted.
        let quotas = self.objects.all_of_kind(&Resource::QUOTAS);
        let is_listed = |kind: &Resource| quotas.iter().all(|quota| self.has_listed(kind, &quota.key.namespace));
        let listed: Vec<_> = CHARGED.into_iter().filter(is_listed).collect();
        self.trust_usage(&listed, &reading(at));
    }
}
