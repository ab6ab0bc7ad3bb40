//! Listings. They show what is older than the log, and heal what the log has lost.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::cluster::{Cluster, Object};
use crate::model::settings::Settings;
use crate::model::{
    Actor, Agent, Duration, Evidence, Intent, Listed, Listing, ListingScope, Request, Resource, Time, Verb,
};

/// A listing's time is known to the second, and a write is logged a little after it is stored.
pub const LISTING_SLACK: Duration = Duration::seconds(2);
pub(super) const CHARGED: [Resource; 3] = [Resource::PODS, Resource::SERVICES, Resource::CLAIMS];

#[derive(Default)]
pub struct Listings {
    /// When each resource was last listed in every namespace.
    pub(super) whole: BTreeMap<Resource, Time>,
    /// How many objects a listing found to be other than the log had left them, not counting each resource's first.
    pub corrections: u64,
    /// Someone answers questions about single objects too, so what the log leaves in doubt can be settled.
    pub has_live_reads: bool,
}

impl Listings {
    pub fn time_of(&self, resource: &Resource) -> Option<Time> {
        self.whole.get(resource).copied()
    }

    /// Since when every namespace's content is known, however old it is.
    pub fn covers_namespaces_since(&self) -> Option<Time> {
        [Resource::NAMESPACES, Resource::QUOTAS, Resource::PODS].iter().map(|resource| self.time_of(resource)).min()?
    }
}

impl Cluster {
    pub fn apply_listing(&mut self, listing: Listing, settings: &Settings) {
        let Listing { at, resource, items, unchanged, scope } = listing;
        self.objects.set_time(at);
        let (request, mut corrections) = (reading(at), 0);
        unchanged.iter().for_each(|key| self.confirm_presence(key, &request, settings));
        for mut item in items {
            let (key, refusals) = (item.state.key.clone(), std::mem::take(&mut item.refusals));
            corrections += u64::from(self.store_listed_item(item, &request, settings));
            self.note_quoted_refusals(&key, refusals);
        }
        if scope == ListingScope::Exact {
            let absent = self.objects.all_of_kind(&resource).into_iter().filter(|it| it.last_seen < at - LISTING_SLACK);
            for (key, version) in absent.map(|object| (object.key.clone(), object.version)).collect::<Vec<_>>() {
                // Its end was in the past, so it has left no charge that a recount has not seen.
                self.presume_gone(&key, &request);
                self.remove(&key, &request, version);
                corrections += 1;
            }
        }
        if scope != ListingScope::Part {
            // Policies leave most writes to Leases out on purpose, so a difference there is no lost event.
            if self.listings.whole.insert(resource.clone(), at).is_some() && resource != Resource::LEASES {
                self.listings.corrections += corrections;
            }
            self.note_whole(&resource, &request, scope);
        }
    }

    /// Whether a listing has had all the objects of this kind in this namespace.
    pub fn has_listed(&self, resource: &Resource, namespace: &str) -> bool {
        let confined = self.survey.as_ref().and_then(|survey| survey.confined.as_ref());
        self.listings.time_of(resource).is_some()
            || confined.is_some_and(|(name, kinds)| name == namespace && kinds.contains(resource))
    }

    /// Says whether it changed anything that a rule goes by.
    pub(super) fn store_listed_item(&mut self, item: Listed, request: &Arc<Request>, settings: &Settings) -> bool {
        let key = item.state.key.clone();
        let gist = |object: &Object| {
            (object.deletion.is_some(), object.finalizer_names(), object.charge().cloned(), object.is_spent())
        };
        // An object that the log shows by name alone has no finalizers to compare.
        let before = self.objects.get(&key).map(|object| object.uid.map(|_| gist(object)));
        if !self.tombstones.holds_name(&key, request) {
            self.store(item.state.into(), request, Intent::LeavesFinalizers, false, settings);
        }
        self.confirm_presence(&key, request, settings);
        let Some(object) = self.objects.get(&key) else { return false };
        let is_corrected = before.as_ref().is_none_or(|before| before.as_ref().is_some_and(|it| *it != gist(object)));
        let child = object.declaration().filter(|declaration| !declaration.name.is_empty());
        if let (None, Some(declaration), Some(created)) = (before.flatten(), child, item.created) {
            self.backdated.push((key, declaration.name.clone(), created));
        }
        is_corrected
    }

    fn note_whole(&mut self, resource: &Resource, request: &Arc<Request>, scope: ListingScope) {
        if *resource != Resource::QUOTAS {
            return;
        }
        // Quotas are listed last, so by now each namespace's content is in.
        self.coverage.quota_status |= scope == ListingScope::Exact;
        if self.listings.time_of(&Resource::NAMESPACES).is_some() {
            for name in self
                .objects
                .members_of_kind("", &Resource::NAMESPACES)
                .map(|it| it.key.name.clone())
                .collect::<Vec<_>>()
            {
                let is_whole = self.has_whole_history(&name);
                let namespace_state = self.objects.open_namespace(&name);
                namespace_state.created = namespace_state.created.filter(|_| is_whole).or(Some(request.at));
                self.objects.touch_namespace(&name);
            }
        }
        self.date_children_without_namespace(request.at);
        if scope == ListingScope::Exact {
            let is_fresh = |resource: &&Resource| {
                self.listings.time_of(resource).is_some_and(|at| self.coverage.is_unbroken_since(at))
            };
            let fresh: Vec<_> = CHARGED.iter().filter(is_fresh).cloned().collect();
            self.trust_usage(&fresh, request);
        }
    }

    /// A child whose namespace is not there has been without it since it was made.
    pub(super) fn date_children_without_namespace(&mut self, now: Time) {
        for (key, namespace, created) in std::mem::take(&mut self.backdated) {
            if self.objects.namespace_state(&namespace).is_none() {
                self.objects.touch_at(&key, created.min(now));
            }
        }
    }
}

/// What a listing or a `get` is cited as.
pub fn reading(at: Time) -> Arc<Request> {
    let actor = Actor::named(Evidence::LISTING, Agent::Other);
    Arc::new(Request { audit_id: Evidence::LISTING.into(), began: at, at, verb: Verb::Read, actor: actor.into() })
}
