//! Every way in which the engine changes a cluster: observations, listings, live reads, gaps and time.

pub mod deletes;
pub mod listings;
mod live_reads;
mod predicted_deletes;
pub mod preview;
mod racing_deletes;
mod snapshot;
mod stored;
mod watched;
pub mod write;
pub mod writes;

use std::sync::Arc;

use super::{Changes, Cluster, FailedRequest, FinishedDeletion, GapCause, Link, Occurrence, Timer};
use crate::engine::Options;
use crate::model::settings::Settings;
use crate::model::{BlindSpot, Fact, KubeEvent, Observation, Request, Time};

impl Cluster {
    pub fn configure(&mut self, options: &Options) {
        self.listings.has_live_reads = options.has_live_reads;
        self.occurrences = options.emits_events.then(Vec::new);
        self.pinned_names.clone_from(&options.pinned_names);
        self.resurvey();
    }

    /// Notes that the log has reached this time. It returns whether that has withdrawn a gap.
    pub fn advance_log(&mut self, to: Time) -> bool {
        self.coverage.advance(to)
    }

    /// Call [`Self::advance_log`] first, so that a gap is known before anything is concluded across it.
    pub fn apply(&mut self, observation: Observation, settings: &Settings) {
        self.objects.set_time(observation.at);
        let Some((request, fact)) = observation.content else { return };
        self.learn_native_group(&fact);
        self.coverage.note(&request, &fact);
        self.watch_for_controllers(&request, &fact);
        self.note_actor(&request, &fact);
        match fact {
            Fact::Stored { state, intent, is_status } => self.store(state, &request, intent, is_status, settings),
            Fact::Written { key, subresource, phase, .. } => {
                self.store_unseen(&key, &request, &subresource, phase);
                self.note_admitted(&key, &request);
            }
            Fact::Removed { key, uid, is_unsafe } => {
                if is_unsafe {
                    self.note_unsafe_delete(&key, &request);
                }
                self.confirm_removal(&key, uid, &request);
            }
            Fact::Deleted { key, options } => self.delete_unseen(&key, &options, &request),
            Fact::DeleteCollection(delete) => self.delete_collection(*delete, &request, settings),
            Fact::Bound { key, uid, node } => self.bind(&key, uid, node),
            Fact::ScaledDown { key } => {
                self.objects.annotate(&key, |object| object.extras_mut().scaled_down = Some(request))
            }
            Fact::Scaled { key } => self.objects.annotate(&key, |object| object.note_scaled(&request)),
            Fact::Read { key } => self.confirm_presence(&key, &request, settings),
            Fact::Missing { key, .. } => self.note_absence(&key, &request),
            Fact::Refused(error) => self.note_failure(FailedRequest { request, error }),
            Fact::Event(Some(kube_event)) => self.note_kube_event(*kube_event, &request),
            Fact::Event(None) => {}
            Fact::Heartbeat(_) | Fact::Watch { .. } => {}
        }
    }

    /// Brings what depends on time up to `now`, and hands over what has changed since the last tick.
    pub fn tick(&mut self, now: Time, settings: &Settings) -> Changes {
        while self.timers.first().is_some_and(|(at, _)| *at <= now) {
            let Some((at, timer)) = self.timers.pop_first() else { break };
            self.objects.set_time(at);
            match timer {
                Timer::StopCharging(key) => self.stop_charging(&key),
                Timer::Forget(key) => self.forget(&key),
                Timer::Reconcile(namespace) => {
                    self.forget_silent_streaks(&namespace);
                    self.objects.touch_namespace(&namespace);
                }
                Timer::Age(key) => self.age_forced_removals(&key, settings),
            }
        }
        self.objects.set_time(now);
        let changes = self.objects.take_changes();
        changes.namespaces.iter().for_each(|(namespace, at)| self.reconcile(namespace, *at));
        changes
    }

    pub fn record_gap(&mut self, from: Time, to: Time, cause: GapCause) {
        self.coverage.record_gap(from, to, cause);
    }

    /// The same, for a stretch that is one gap with the last if the two touch.
    pub fn extend_gap(&mut self, from: Time, to: Time, cause: GapCause) {
        self.coverage.extend_gap(from, to, cause);
    }

    pub fn withdraw_gap(&mut self, from: Time, to: Time) {
        self.coverage.withdraw_gap(from, to);
    }

    pub fn note_partial_export(&mut self, spot: BlindSpot) {
        self.coverage.partial_export = Some(spot);
    }

    pub fn has_finished(&self) -> bool {
        !self.just_finished.is_empty()
    }

    /// The deletions that have been seen to finish since the last call.
    pub fn drain_finished(&mut self) -> impl Iterator<Item = FinishedDeletion> {
        self.just_finished.drain(..)
    }

    pub fn take_occurrences(&mut self) -> Vec<Occurrence> {
        self.occurrences.as_mut().map(std::mem::take).unwrap_or_default()
    }

    fn note_kube_event(&mut self, kube_event: KubeEvent, request: &Arc<Request>) {
        match kube_event {
            KubeEvent::Warning { about, subject, message } => {
                self.note_warning_by(request, &subject, &message);
                for key in self.objects.linked_keys(&Link::Deleting(about)) {
                    self.objects.annotate(&key, |object| object.note_warning(request, message.clone()));
                }
            }
            KubeEvent::LoadBalancerDeleted { service, uid } => self.note_load_balancer_deleted(&service, uid),
        }
    }
}

/// A test may set up state that would take a long log.
#[cfg(test)]
impl Cluster {
    pub fn objects_mut(&mut self) -> &mut super::Objects {
        &mut self.objects
    }

    pub fn coverage_mut(&mut self) -> &mut super::Coverage {
        &mut self.coverage
    }
}
