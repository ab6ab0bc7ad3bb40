//! What can leave a quota charged too much until its controller recounts, and which keys each such thing bears on.

use std::sync::Arc;

use super::controller::{API_SERVER, ControllerState};
use super::drift::DriftState;
use crate::engine::cluster::{Cluster, Object};
use crate::model::{Duration, ObjectKey, Phase, Request, Resource, Time};

/// The default of `--resource-quota-sync-period`, and half a minute for the controller to get through its queue.
const RESYNC: Duration = Duration::seconds(330);

#[derive(Clone)]
pub struct DriftCause {
    pub at: Time,
    pub request: Arc<Request>,
    pub reason: DriftReason,
}

#[derive(Clone, Copy, PartialEq)]
pub enum DriftReason {
    /// An object has gone or a pod has finished, which the controller credits at once.
    Released,
    /// A write failed after admission may have charged for it.
    FailedWrite,
    /// A pod is still there, long after its grace period.
    PastGrace,
    /// An object was edited to use less.
    Shrunk,
    /// A listing has fewer objects than the quota is charged for.
    Listed,
}

impl DriftReason {
    /// Whether a healthy controller may not notice it before its periodic resync.
    pub fn awaits_resync(self) -> bool {
        self != Self::Released
    }
}

impl DriftCause {
    pub fn is_resync_overdue(&self, now: Time) -> bool {
        now - self.at >= RESYNC
    }

    pub(super) fn keep_if_latest(&self, known: &mut Option<Self>) {
        if known.as_ref().is_none_or(|known| known.at <= self.at) {
            *known = Some(self.clone());
        }
    }
}

impl Cluster {
    /// A recount that agrees with the quota writes nothing. So if a working controller has had its resync and left the
    /// figure, the figure is right and it is the log that has missed something.
    pub(super) fn is_refuted_by_resync(&self, cause: &DriftCause) -> bool {
        cause.is_resync_overdue(self.objects.now())
            && match self.quota_controller_since(cause.at) {
                ControllerState::Recounting => true,
                // A working controller would have written at once after a release.
                ControllerState::Quiet => cause.reason.awaits_resync(),
                ControllerState::CannotList(_) | ControllerState::NotLeading(_) | ControllerState::Unknown => false,
            }
    }

    /// Admission writes as the API server, and only ever adds. Anyone else has counted afresh.
    pub fn note_quota_status(&mut self, quota: &ObjectKey, request: &Request) {
        if request.actor.user == API_SERVER {
            return;
        }
        let drift_state = self.quota_drift.entry(quota.clone()).or_default();
        drift_state.recounted = drift_state.recounted.max(Some(request.began));
        // Quota systems and people write statuses too, and that says nothing of Kubernetes' controller.
        if request.actor.is_controller_manager() {
            self.quota_controller.last_recount = self.quota_controller.last_recount.max(Some(request.began));
        }
        self.forget_refused_tenants(quota);
    }

    /// Call it just after the edit or the removal that changed the object's charge. It excuses only the keys that fell.
    pub fn note_release(&mut self, key: &ObjectKey, request: &Arc<Request>, at: Time) {
        let namespace_state = self.objects.namespace_state_mut(&key.namespace);
        let Some(change) = namespace_state.and_then(|it| it.usage.take_last_change()) else { return };
        let cause = DriftCause { at, request: request.clone(), reason: reason_for_release(self.objects.get(key)) };
        let start = self.state_of_new_keys(&key.namespace);
        for object in self.objects.members_of_kind(&key.namespace, &Resource::QUOTAS) {
            let Some(quota) = object.quota() else { continue };
            let drift_state = self.quota_drift.entry(object.key.clone()).or_default();
            drift_state.follow_keys(quota, &start);
            for entry in &mut drift_state.entries {
                if entry.quota_key.as_ref().is_some_and(|it| change.lowers(&key.resource, it, &quota.scopes)) {
                    cause.keep_if_latest(&mut entry.release);
                }
            }
        }
    }

    /// What a failed write asked for is not kept, so it may have been charged to any key of its resource.
    pub fn note_failed_write(&mut self, key: &ObjectKey, request: &Arc<Request>) {
        let cause = DriftCause { at: request.at, request: request.clone(), reason: DriftReason::FailedWrite };
        self.excuse_resource(key, &cause);
    }

    /// These resources have just been listed, so the usage totals are right about them and any excess is the quota's.
    pub fn trust_usage(&mut self, resources: &[Resource], listing: &Arc<Request>) {
        let cause = DriftCause { at: self.objects.now(), request: listing.clone(), reason: DriftReason::Listed };
        let mut collections = Vec::new();
        for object in self.objects.all_of_kind(&Resource::QUOTAS) {
            let Some(quota) = object.quota() else { continue };
            let drift_state = self.quota_drift.entry(object.key.clone()).or_default();
            drift_state.follow_keys(quota, &DriftState::Unknown);
            for entry in drift_state.entries.iter_mut().filter(|entry| matches!(entry.state, DriftState::Unknown)) {
                if let Some(quota_key) = entry.quota_key.as_ref().filter(|it| resources.contains(&it.resource)) {
                    collections.push(quota_key.resource.clone().named(&object.key.namespace, ""));
                    entry.state = DriftState::Agrees;
                }
            }
        }
        for collection in collections {
            self.excuse_resource(&collection, &cause);
        }
    }

    pub(super) fn excuse_resource(&mut self, key: &ObjectKey, cause: &DriftCause) {
        if !key.namespace.is_empty()
            && let Some(namespace_state) = self.objects.namespace_state_mut(&key.namespace)
        {
            cause.keep_if_latest(&mut namespace_state.usage.of_resource_mut(&key.resource).drift_cause);
            self.objects.touch_namespace(&key.namespace);
        }
    }
}

fn reason_for_release(what_is_left: Option<&Object>) -> DriftReason {
    match what_is_left {
        None => DriftReason::Released,
        Some(object) if object.pod().is_some_and(|pod| pod.phase == Phase::Finished) => DriftReason::Released,
        Some(object) if object.is_spent() => DriftReason::PastGrace,
        Some(_) => DriftReason::Shrunk,
    }
}
