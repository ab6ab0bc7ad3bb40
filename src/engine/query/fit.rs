//! Questions about manifests that have not been applied yet.

use std::collections::{BTreeMap, BTreeSet};

use super::Query;
use crate::engine::facts::blind_spots;
use crate::engine::fit::{self, NamespaceFit};
use crate::model::figures::ManifestFigures;
use crate::model::{BlindSpot, Fact, Text, Verb};

impl Query<'_> {
    /// Whether each namespace's manifests would be admitted, if they were applied now and in their order.
    pub fn fit(&self, manifests: &BTreeMap<Text, Vec<&ManifestFigures>>) -> Vec<NamespaceFit> {
        let (pools, unsettled) = (self.pools(), self.namespaces_with_unjudged_limits());
        let of_namespace = |(namespace, manifests): (&Text, &Vec<&ManifestFigures>)| {
            let mut fit = fit::judge(&self.engine.cluster, &pools, namespace, manifests);
            if unsettled.contains(namespace) {
                fit.doubt_all(BlindSpot {
                    summary: format!(
                        "A quota or a LimitRange in namespace {namespace} has changed too recently to be judged."
                    ),
                    remedy: "Try again once the server has stopped waiting for late events (its reorder window), or \
                             ask the cluster itself with --context."
                        .to_owned(),
                });
            }
            fit
        };
        manifests.iter().map(of_namespace).collect()
    }

    /// What the input itself is known to lack. A server that lists the cluster makes up for what it could not read.
    pub fn input_blind_spots(&self) -> Vec<BlindSpot> {
        let bad_records = blind_spots::bad_records(&self.feed()).filter(|_| !self.engine.tracker.has_live_reads);
        bad_records.into_iter().chain(self.partial_export().cloned()).collect()
    }

    /// A quota's status changes with all that it counts, so no other write needs looking at.
    fn namespaces_with_unjudged_limits(&self) -> BTreeSet<&Text> {
        let facts = self.engine.reorder_buffer.waiting().filter_map(|observation| observation.content.as_ref());
        let changed = facts.filter_map(|(request, fact)| {
            let key = fact.target().filter(|key| key.sets_limits() && request.verb != Verb::Read)?;
            let known = self.engine.cluster.objects().get(key);
            let is_same = matches!(fact, Fact::Stored { state, .. }
                if request.verb != Verb::Delete && known.is_some_and(|known| known.detail == state.detail));
            (!is_same).then_some(&key.namespace)
        });
        changed.collect()
    }
}
