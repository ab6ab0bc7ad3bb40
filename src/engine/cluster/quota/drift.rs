//! Holds each ResourceQuota's `status.used` against the usage of live objects.
//!
//! When they differ, either the quota is wrong or the log has lost something. Only the first is a phantom. So an
//! excess is believed only if the two agreed before, and the log shows a [`DriftCause`] for that key which the quota
//! controller has not recounted since. Anything else makes that key unknown until they agree again.
//!
//! The quota controller recounts every five minutes, and writes only corrections. If it is at work and corrects nothing
//! in that time, the log is assumed to have missed an event, and the drift ends. A longer
//! `--resource-quota-sync-period` therefore ends a real drift early.
//!
//! Kubernetes' side of this is in
//! <https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/resourcequota/resource_quota_controller.go>.

use std::collections::VecDeque;

use super::causes::DriftCause;
pub use super::denials::Denial;
use super::denials::DenialTally;
use super::streaks::{Lowering, RefusalStreak};
use super::usage::NamespaceUsage;
use crate::engine::cluster::{Cluster, Object, QuotaKey, Timer, keys};
use crate::model::{Amounts, Duration, ObjectKey, Quantity, Quota, Resource, Scope, Text, Time};

/// How long the two may differ for no visible reason: admission writes the quota before the object is stored.
const SLACK: Duration = Duration::seconds(5);
/// A drift is looked at this often, since a resync that leaves it writes nothing.
const REVIEW_INTERVAL: Duration = Duration::seconds(15);

#[derive(Clone, Default)]
pub struct QuotaDrift {
    pub(super) entries: Vec<KeyDrift>,
    /// The quota's limits when `entries` was last put in their order. Comparing with these, and not with each entry's
    /// key, saves 0.5% of a replay.
    pub(super) followed: Option<Amounts>,
    /// When the quota controller last wrote the status.
    pub recounted: Option<Time>,
    /// These are the latest, oldest first.
    pub denials: VecDeque<Denial>,
    pub(super) tallies: Vec<DenialTally>,
    pub denial_count: usize,
    /// Denials of a drifting key since the drift began.
    pub drift_denial_count: usize,
    pub streaks: Vec<RefusalStreak>,
    /// This is set if the latest change to its limits lowered some.
    pub lowered: Option<Lowering>,
}

#[derive(Clone)]
pub(super) struct KeyDrift {
    pub(super) key: Text,
    pub(super) quota_key: Option<QuotaKey>,
    pub(super) state: DriftState,
    pub(super) observed: Option<Quantity>,
    /// The latest release that lowered this very key.
    pub(super) release: Option<DriftCause>,
}

#[derive(Clone)]
pub(super) enum DriftState {
    Agrees,
    Differs { since: Time },
    Drifts { since: Time, drift_cause: DriftCause },
    Unknown,
}

impl DriftState {
    fn differs_since(&self) -> Option<Time> {
        match self {
            Self::Differs { since } | Self::Drifts { since, .. } => Some(*since),
            Self::Agrees | Self::Unknown => None,
        }
    }
}

/// What is left to do after a quota has been compared with its namespace's usage.
#[derive(Default)]
pub struct Outcome {
    /// When to look again, if some key differs.
    again: Option<Time>,
    /// How much less than the live objects the quota controller has counted.
    shortfalls: Vec<(QuotaKey, Quantity)>,
}

impl Outcome {
    fn look_again_by(&mut self, at: Time) {
        self.again = Some(self.again.map_or(at, |again| again.min(at)));
    }
}

/// One key that is charged too much.
pub struct Drift<'a> {
    pub key: &'a Text,
    pub since: Time,
    /// The usage of live objects.
    pub observed: Quantity,
    pub cause: &'a DriftCause,
}

impl QuotaDrift {
    /// The usage rebuilt from live objects: exact, or `None`.
    pub fn observed(&self, key: &str) -> Option<Quantity> {
        self.entries.iter().find(|entry| entry.key == key)?.observed
    }

    /// The keys that Kubernetes tracks, and for which the log cannot give the true usage.
    pub fn unknown_keys(&self) -> impl Iterator<Item = &Text> {
        self.entries
            .iter()
            .filter(|entry| entry.quota_key.is_some() && entry.observed.is_none())
            .map(|entry| &entry.key)
    }

    pub fn drifts(&self) -> impl Iterator<Item = Drift<'_>> {
        self.entries.iter().filter_map(|entry| match &entry.state {
            DriftState::Drifts { since, drift_cause } => {
                Some(Drift { key: &entry.key, since: *since, observed: entry.observed?, cause: drift_cause })
            }
            _ => None,
        })
    }

    /// Call [`Self::follow_keys`] first, so that the entries are in the order of the quota's limits.
    fn reconcile(&mut self, cluster: &Cluster, quota: &Quota, usage: &NamespaceUsage, at: Time) -> Outcome {
        let mut outcome = Outcome::default();
        for (entry, (_, _, used)) in self.entries.iter_mut().zip(quota.hard.beside(&quota.used)) {
            let Some(quota_key) = &entry.quota_key else { continue };
            let total = usage.total(quota_key, &quota.scopes).filter(|_| !cluster.is_unwatched(&quota_key.resource));
            entry.state = match (total, used, &entry.state) {
                (None, ..) => DriftState::Unknown,
                (_, None, state) => state.clone(),
                (Some(total), Some(used), _) if total == used => DriftState::Agrees,
                (_, _, DriftState::Unknown) => DriftState::Unknown,
                _ if usage.may_add_devices_to(quota_key) => DriftState::Unknown,
                (Some(total), Some(used), state) => {
                    let since = state.differs_since().unwrap_or(at);
                    let causes = [usage.drift_cause(&quota_key.resource), entry.release.as_ref()].into_iter().flatten();
                    let valid =
                        causes.filter(|it| used > total && it.at >= since - SLACK && Some(it.at) > self.recounted);
                    let deadline = self.recounted.map_or(since, |recounted| recounted.max(since)) + SLACK;
                    match valid.max_by_key(|cause| cause.at) {
                        Some(cause) if cluster.is_refuted_by_resync(cause) => DriftState::Unknown,
                        Some(cause) => {
                            outcome.look_again_by(next_review(cluster));
                            DriftState::Drifts { since, drift_cause: cause.clone() }
                        }
                        None if at < deadline => {
                            outcome.look_again_by(deadline);
                            DriftState::Differs { since }
                        }
                        None => {
                            if used < total && self.recounted >= Some(since - SLACK) {
                                outcome.shortfalls.push((quota_key.clone(), total - used));
                            }
                            DriftState::Unknown
                        }
                    }
                }
            };
            entry.observed = total.filter(|_| !matches!(entry.state, DriftState::Unknown));
        }
        if self.drifts().next().is_none() {
            self.drift_denial_count = 0;
        }
        outcome
    }

    /// How much of `used` is for nothing that exists.
    pub(super) fn excess(
        &mut self,
        used: &Amounts,
        quota: &Quota,
        usage: &NamespaceUsage,
        start: &DriftState,
    ) -> Amounts {
        // Quotas are compared as each second ends, and a key may be newer than that.
        self.follow_keys(quota, start);
        let excess = |entry: &KeyDrift| {
            let total =
                usage.total(entry.quota_key.as_ref().filter(|it| !usage.may_add_devices_to(it))?, &quota.scopes)?;
            Some((entry.key.clone(), used.get(&entry.key)? - total))
        };
        let known = self.entries.iter().filter(|entry| !matches!(entry.state, DriftState::Unknown));
        known.filter_map(excess).collect::<Amounts>().positive()
    }

    pub(super) fn follow_keys(&mut self, quota: &Quota, start: &DriftState) {
        let before = self.followed.replace(quota.hard.clone());
        if before.is_some_and(|before| before.has_names_of(&quota.hard)) {
            return;
        }
        let mut known = std::mem::take(&mut self.entries);
        self.entries.extend(quota.hard.names().map(|key| match known.iter().position(|entry| entry.key == *key) {
            Some(index) => known.swap_remove(index),
            None => KeyDrift {
                key: key.clone(),
                quota_key: QuotaKey::of(key),
                state: start.clone(),
                observed: None,
                release: None,
            },
        }));
    }
}

/// Nothing is learnt in a silence, so one that lasts years must not cost a review for every few seconds of it.
fn next_review(cluster: &Cluster) -> Time {
    let now = cluster.objects.now();
    cluster.coverage.last.map_or(now, |last| now.max(last - Duration::minutes(1))).next_multiple(REVIEW_INTERVAL)
}

impl Cluster {
    pub fn drift_state(&self, quota: &ObjectKey) -> Option<&QuotaDrift> {
        self.quota_drift.get(quota)
    }

    pub fn reconcile(&mut self, namespace: &Text, at: Time) {
        let mut vanished = Vec::new();
        for (key, Outcome { again, shortfalls }) in self.compare_quotas(namespace, at) {
            self.timers.extend(again.map(|again| (again, Timer::Reconcile(namespace.clone()))));
            let Some((object, quota)) = self.objects.get(&key).and_then(|it| Some((it, it.quota()?))) else { continue };
            for (quota_key, shortfall) in shortfalls {
                let gone = self.deletions_worth(shortfall, namespace, &quota_key, &quota.scopes);
                vanished.extend(gone.into_iter().map(|key| (key, object.last_write.clone())));
            }
        }
        for (key, recount) in vanished {
            self.presume_gone(&key, &recount);
        }
    }

    /// Changes nothing but the namespace's drift. Gives the quotas that differ from its usage.
    pub fn compare_quotas(&mut self, namespace: &Text, at: Time) -> Vec<(ObjectKey, Outcome)> {
        let mut unsettled = Vec::new();
        // With no status writes in the log, `used` is whatever some other write happened to show.
        let Some(namespace_state) = self.objects.namespace_state(namespace).filter(|_| self.coverage.quota_status)
        else {
            return unsettled;
        };
        let start = self.state_of_new_keys(namespace);
        // The map is taken out of the cluster, because `reconcile` changes an entry while it reads the cluster.
        let mut drift_states = std::mem::take(&mut self.quota_drift);
        for object in self.objects.members_of_kind(namespace, &Resource::QUOTAS) {
            let Some(quota) = object.quota() else { continue };
            let drift_state = drift_states.entry(object.key.clone()).or_default();
            drift_state.follow_keys(quota, &start);
            let outcome = drift_state.reconcile(self, quota, &namespace_state.usage, at);
            if outcome.again.is_some() || !outcome.shortfalls.is_empty() {
                unsettled.push((object.key.clone(), outcome));
            }
        }
        self.quota_drift = drift_states;
        unsettled
    }

    pub(super) fn state_of_new_keys(&self, namespace: &str) -> DriftState {
        if self.has_whole_history(namespace) { DriftState::Agrees } else { DriftState::Unknown }
    }

    /// The terminating objects, if they are just what a recount has left out. The writes that ended them were lost.
    fn deletions_worth(
        &self,
        amount: Quantity,
        namespace: &str,
        quota_key: &QuotaKey,
        scopes: &[Scope],
    ) -> Vec<ObjectKey> {
        // A pod stops being charged before it goes.
        if quota_key.resource == Resource::PODS && quota_key.amount.is_some() {
            return Vec::new();
        }
        let share = |object: &Object| quota_key.share_of(object, scopes);
        let members = self.objects.members_of_kind(namespace, &quota_key.resource);
        let terminating: Vec<_> = members.filter(|it| it.deletion.is_some() && share(it).is_positive()).collect();
        let is_match = terminating.iter().map(|object| share(object)).sum::<Quantity>() == amount;
        if is_match { keys(terminating) } else { Vec::new() }
    }
}
