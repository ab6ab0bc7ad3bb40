//! What to check in one tick, worked out from the rules' triggers.

use std::collections::{BTreeMap, VecDeque};

use super::{RULES, RuleIndex, Trigger};
use crate::engine::cluster::{Changes, Cluster};
use crate::engine::pools::{self, idle};
use crate::model::quota_systems::{is_queued_workload, nodes};
use crate::model::{ObjectKey, Resource, Time};

/// A rule, and an object that it may hold for.
pub type CandidateId = (RuleIndex, ObjectKey);

#[derive(Clone, Copy)]
pub struct Work {
    /// The time of the change. A finding that ends now ended then.
    pub changed_at: Time,
    /// An open finding is to be described again.
    pub redescribe: bool,
    /// Its deadline has come, so no throttle holds it back.
    pub is_due: bool,
}

impl Work {
    fn after_change(changed_at: Time) -> Self {
        Self { changed_at, redescribe: false, is_due: false }
    }
}

/// Work leaves in the order of the rules, so a rule sees what the earlier ones have found in the same tick.
pub struct WorkQueue<'a> {
    cluster: &'a Cluster,
    /// What the changes have triggered, in order. It is nearly all the work, and a map of it costs 2% of a replay.
    triggered: VecDeque<(CandidateId, Work)>,
    /// None of these is among those.
    added: BTreeMap<CandidateId, Work>,
}

impl<'a> WorkQueue<'a> {
    pub fn new<T>(cluster: &'a Cluster, changes: &Changes, candidates: &BTreeMap<CandidateId, T>) -> Self {
        let changed_pools = pools::concerned_with(cluster, changes);
        let changed_scopes = changed_scopes(cluster, changes);
        let changed_quotas = in_changed_namespaces(cluster, changes, &Resource::QUOTAS);
        let mut queue = Vec::with_capacity(RULES.len() * (changed_quotas.len() + changes.objects.len()) / 2);
        for index in RuleIndex::all() {
            let start = queue.len();
            let mut add = |key: &ObjectKey, at: &Time| {
                queue.push(((index, key.clone()), Work::after_change(*at)));
            };
            for trigger in index.rule().triggers {
                match trigger {
                    Trigger::Object => changes.objects.iter().for_each(|(key, at)| add(key, at)),
                    Trigger::Pool => changed_pools.iter().for_each(|(key, at)| add(key, at)),
                    Trigger::Namespace(resource) if *resource == Resource::QUOTAS => {
                        changed_quotas.iter().for_each(|(key, at)| add(key, at));
                    }
                    Trigger::Namespace(resource) => {
                        in_changed_namespaces(cluster, changes, resource).iter().for_each(|(key, at)| add(key, at));
                    }
                    Trigger::RefusingQuotas => {
                        for (key, at) in &changed_quotas {
                            let has_refused = cluster.drift_state(key).is_some_and(|drift| !drift.streaks.is_empty());
                            if has_refused || candidates.contains_key(&(index, (*key).clone())) {
                                add(key, at);
                            }
                        }
                    }
                    Trigger::Nodes => {
                        changes.namespaces.values().max().into_iter().for_each(|at| add(&nodes::pool(), at))
                    }
                    Trigger::StoppedWorkloads => {
                        for (scope, at) in &changed_scopes {
                            // A large scope is throttled as one, and `add_due` queues its Workloads.
                            let is_large = idle::period(cluster, scope).is_some();
                            for key in if is_large { vec![scope.clone()] } else { idle::stopped_in(cluster, scope) } {
                                add(&key, at);
                            }
                        }
                        // A Workload that was released or deleted is in no scope, and its finding has to close.
                        for (key, at) in changes.objects.iter().filter(|(key, _)| is_queued_workload(&key.resource)) {
                            if candidates.contains_key(&(index, key.clone())) {
                                add(key, at);
                            }
                        }
                    }
                    // `add_held_quota` queues these while the tick runs.
                    Trigger::HeldQuota(_) => {}
                }
            }
            if queue.len() > start + 1 && !comes_in_order(index.rule().triggers) {
                let mut own = queue.split_off(start);
                keep_latest(&mut own);
                queue.append(&mut own);
            }
        }
        Self { cluster, triggered: queue.into(), added: BTreeMap::new() }
    }

    /// A change keeps its own time, because that, and not the deadline, is what may have ended the finding.
    pub fn add_due(&mut self, id: CandidateId, at: Time) {
        if id.0.rule().triggers.iter().any(|trigger| matches!(trigger, Trigger::StoppedWorkloads)) {
            for key in idle::stopped_in(self.cluster, &id.1) {
                self.entry((id.0, key), at);
            }
        }
        let work = self.entry(id, at);
        (work.redescribe, work.is_due) = (true, true);
    }

    pub fn add_held_quota(&mut self, cluster: &Cluster, namespace: &str, at: Time) {
        for index in RuleIndex::all() {
            for trigger in index.rule().triggers {
                let Trigger::HeldQuota(resource) = trigger else { continue };
                for object in cluster.objects().members_of_kind(namespace, resource) {
                    let work = self.entry((index, object.key.clone()), at);
                    (work.changed_at, work.redescribe) = (at, true);
                }
            }
        }
    }

    pub fn pop(&mut self) -> Option<(CandidateId, Work)> {
        let is_first =
            |(id, _): &mut (CandidateId, _)| self.added.first_key_value().is_none_or(|(added, _)| *id < *added);
        self.triggered.pop_front_if(is_first).or_else(|| self.added.pop_first())
    }

    fn entry(&mut self, id: CandidateId, at: Time) -> &mut Work {
        match self.triggered.binary_search_by(|(known, _)| known.cmp(&id)) {
            Ok(index) => &mut self.triggered[index].1,
            Err(_) => self.added.entry(id).or_insert(Work::after_change(at)),
        }
    }
}

/// The objects of a resource in the namespaces that have changed, in order, each with the time of its change.
fn in_changed_namespaces<'a>(
    cluster: &'a Cluster,
    changes: &'a Changes,
    resource: &Resource,
) -> Vec<(&'a ObjectKey, Time)> {
    let mut found = Vec::new();
    for (namespace, at) in &changes.namespaces {
        found.extend(cluster.objects().members_of_kind(namespace, resource).map(|object| (&object.key, *at)));
    }
    let members = found.len();
    // A deleted object is no longer a member, and its finding has to close.
    found.extend(changes.objects.iter().filter(|(key, _)| key.is(resource)).map(|(key, at)| (key, *at)));
    if found.len() > members {
        keep_latest(&mut found);
    }
    found
}

/// The queues and namespaces whose stopped Workloads a change bears on. A pod's delete does, though it changes no charge.
fn changed_scopes(cluster: &Cluster, changes: &Changes) -> BTreeMap<ObjectKey, Time> {
    let pods = changes.objects.iter().filter(|(key, _)| key.is(&Resource::PODS)).map(|(key, at)| (&key.namespace, at));
    pods.chain(&changes.namespaces).filter_map(|(name, at)| Some((idle::scope_of(cluster, name)?, *at))).collect()
}

/// Whether these name each object once, and in order.
fn comes_in_order(triggers: &[Trigger]) -> bool {
    let mut at_start = triggers.iter().filter(|trigger| !matches!(trigger, Trigger::HeldQuota(_)));
    !matches!(at_start.next(), Some(Trigger::StoppedWorkloads)) && at_start.next().is_none()
}

/// Sorts the work, and keeps the last entry for each key.
fn keep_latest<K: Ord, V: Copy>(work: &mut Vec<(K, V)>) {
    work.sort_by(|one, other| one.0.cmp(&other.0));
    work.dedup_by(|later, earlier| {
        let is_same = later.0 == earlier.0;
        if is_same {
            earlier.1 = later.1;
        }
        is_same
    });
}
