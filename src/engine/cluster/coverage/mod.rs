//! What this log is able to show. Silence means nothing unless the log would have spoken.

mod cadence;
mod gaps;
mod hidden_controllers;
mod history;
pub mod inference;
mod native;
mod stored;

use std::collections::BTreeSet;

pub use self::cadence::Cadence;
pub use self::gaps::GapCause;
use self::gaps::Heartbeats;
use self::hidden_controllers::HiddenControllers;
pub use self::history::Discontinuity;
use self::history::Versions;
use crate::model::{BlindSpot, Fact, Holder, Map, Request, Resource, Text, Time, Verb};

const MAX_RESOURCES: usize = 5_000;
const MAX_NODES: usize = 50_000;

#[derive(Default)]
pub struct Coverage {
    pub first: Option<Time>,
    pub last: Option<Time>,
    /// The latest stretches from which events may be missing, in the order of their ends.
    pub gaps: Vec<(Time, Time)>,
    /// How the last of them is known.
    pub gap_cause: Option<GapCause>,
    /// What one of a replay's inputs says that it lacks.
    pub partial_export: Option<BlindSpot>,
    heartbeats: Heartbeats,
    versions: Versions,
    /// Some write has succeeded, other than to a lease or an Event.
    pub any_write: bool,
    /// A platform has rewritten the events, and dropped what tells a finished delete from a begun one.
    pub is_abridged: bool,
    /// Writes to any `status` subresource are logged.
    pub status_writes: bool,
    /// Writes to quotas' status are logged with their bodies.
    pub quota_status: bool,
    /// The quota controller's writes are logged, with their bodies or without.
    pub quota_recounts: bool,
    /// Kubelets' reports on pods are logged with their phase.
    pub pod_status: bool,
    /// Kubernetes Events are logged with their bodies.
    pub events: bool,
    /// Programs' watches are logged.
    pub watches: bool,
    /// The API server answers for these groups itself. For an aggregated API it only passes bytes on.
    pub native_groups: BTreeSet<Text>,
    /// The log reaches back to the creation of the cluster.
    pub from_birth: bool,
    pub resources: Map<Resource, ResourceCoverage>,
    pub hidden_controllers: HiddenControllers,
    pub heartbeat: Option<Time>,
    node_heartbeats: Map<Text, Time>,
}

#[derive(Clone, Copy, Default)]
pub struct ResourceCoverage {
    pub with_bodies: bool,
    pub without_bodies: bool,
    /// A `deletecollection` has been logged without the list of what it deleted.
    pub has_unlisted_collection_deletes: bool,
    /// A write to its status, or by a program, has been logged with its body.
    pub controller_writes: bool,
    /// The latest write, to any subresource, whose response was not logged.
    pub last_unseen_write: Option<Time>,
}

impl Coverage {
    /// A log without its controllers' writes is one long gap.
    pub fn is_unbroken_since(&self, at: Time) -> bool {
        !self.hides_controllers() && self.has_no_gap_since(at)
    }

    /// What a log may leave out is in plain sight when the API server itself is read.
    pub fn show_every_status(&mut self) {
        (self.status_writes, self.pod_status, self.quota_status, self.events) = (true, true, true, true);
    }

    pub fn hides_controllers(&self) -> bool {
        self.hidden_controllers.since().is_some()
    }

    pub fn of(&self, resource: &Resource) -> ResourceCoverage {
        self.resources.get(resource).copied().unwrap_or_default()
    }

    /// The node's last sign of life, if the log has its lease and that is recent enough to have been kept.
    pub fn node_heartbeat(&self, node: &str) -> Option<Time> {
        self.node_heartbeats.get(node).copied()
    }

    pub fn has_node_heartbeats(&self) -> bool {
        !self.node_heartbeats.is_empty()
    }

    pub fn note(&mut self, request: &Request, fact: &Fact) {
        self.any_write |= request.verb != Verb::Read && fact.target().is_some();
        // Admission writes as the API server, and a policy may log that user but not the controllers.
        self.quota_recounts |= fact.is_status_write()
            && fact.target().is_some_and(|key| key.is(&Resource::QUOTAS))
            && request.actor.user != "system:apiserver";
        match fact {
            Fact::Stored { state, is_status, .. } => {
                let key = &state.key;
                self.status_writes |= is_status;
                self.quota_status |= *is_status && key.is(&Resource::QUOTAS);
                self.pod_status |= *is_status && key.is(&Resource::PODS);
                self.from_birth |=
                    request.verb == Verb::Create && key.is(&Resource::NAMESPACES) && key.name == "kube-system";
                self.mark(&key.resource, |it| {
                    it.with_bodies = true;
                    it.controller_writes =
                        it.controller_writes || *is_status || request.actor.user.starts_with("system:");
                });
            }
            Fact::Written { key, subresource, phase, .. } => {
                self.status_writes |= subresource == "status";
                self.pod_status |= phase.is_some();
                self.mark(&key.resource, |it| {
                    it.without_bodies |= subresource.is_empty();
                    it.last_unseen_write = it.last_unseen_write.max(Some(request.at));
                });
            }
            Fact::Deleted { key, options } if request.verb == Verb::Delete => {
                self.is_abridged |= options.hides_success;
                self.mark(&key.resource, |it| it.without_bodies = true);
            }
            Fact::DeleteCollection(delete) if delete.items.is_none() => {
                self.mark(&delete.collection.resource, |it| it.has_unlisted_collection_deletes = true);
            }
            Fact::Watch { .. } => self.watches = true,
            Fact::Event(_) => self.events = true,
            Fact::Heartbeat(holder) => self.note_heartbeat(holder, request.at),
            _ => {}
        }
    }

    fn mark(&mut self, resource: &Resource, change: impl FnOnce(&mut ResourceCoverage)) {
        if let Some(known) = self.resources.get_mut(resource) {
            change(known);
        } else if self.resources.len() < MAX_RESOURCES {
            change(self.resources.entry(resource.clone()).or_default());
        }
    }

    fn note_heartbeat(&mut self, holder: &Holder, at: Time) {
        self.heartbeat = self.heartbeat.max(Some(at));
        self.heartbeats.note(holder, at);
        if let Holder::Node(node) = holder {
            if self.node_heartbeats.len() >= MAX_NODES {
                self.node_heartbeats.clear();
            }
            let latest = self.node_heartbeats.entry(node.clone()).or_insert(at);
            *latest = at.max(*latest);
        }
    }
}
