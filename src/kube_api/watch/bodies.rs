//! Which kinds to watch whole. They are those whose bodies a scan for preflight would read, and metadata does for the rest.

use std::collections::BTreeSet;

use super::{EVENTS, Target, is_followed};
use crate::kube_api::discovery::Discovery;
use crate::kube_api::scan::{decides_deletes, may_explain, shows_controllers};
use crate::model::{ObjectState, Resource};
use crate::products::{is_read_in_full, is_sensitive};

/// What the cluster has been seen to hold. It only grows, since going back to metadata would take another list.
#[derive(Default)]
pub struct Contents {
    present: BTreeSet<Resource>,
    terminating: BTreeSet<Resource>,
    /// Custom resources with a finalizer.
    guarded: BTreeSet<Resource>,
}

impl Contents {
    /// It says whether that was news, which may change the targets.
    pub fn note(&mut self, state: &ObjectState) -> bool {
        let resource = &state.key.resource;
        let add = |set: &mut BTreeSet<Resource>| !set.contains(resource) && set.insert(resource.clone());
        let is_guarded = !state.finalizers.is_empty() && !resource.is_built_in();
        add(&mut self.present)
            | (state.mark.is_some() && add(&mut self.terminating))
            | (is_guarded && add(&mut self.guarded))
    }

    pub fn targets(&mut self, discovery: &Discovery) -> Vec<Target> {
        for set in [&mut self.present, &mut self.terminating, &mut self.guarded] {
            set.retain(|resource| discovery.endpoints.contains_key(resource));
        }
        let followed = discovery.endpoints.iter().filter(|(resource, _)| is_followed(resource));
        followed
            .map(|(resource, endpoint)| Target {
                resource: resource.clone(),
                endpoint: endpoint.clone(),
                is_whole: !is_sensitive(resource) && self.needs_bodies_of(resource, discovery),
            })
            .collect()
    }

    fn needs_bodies_of(&self, resource: &Resource, discovery: &Discovery) -> bool {
        let is_related = || self.guarded.iter().any(|guarded| guarded.is_related_to(resource));
        is_read_in_full(resource)
            || shows_controllers(resource)
            || [EVENTS, Resource::CRON_JOBS].contains(resource)
            || decides_deletes(resource, discovery)
            || may_explain(resource, &self.terminating)
            || (self.present.contains(resource) && is_related())
    }
}
