//! Finds the queued workloads that reserve quota for no running pod: Kueue's Workloads that have stopped, and Volcano's
//! PodGroups that have been let in and have not started. Both are called stopped here.
//!
//! Whether one is idle depends on its namespace's pods and on its queue's total. So a change to either has all of the
//! stopped Workloads there checked. Such a Namespace or ClusterQueue is called their scope.

use std::collections::BTreeSet;

use super::kueue::{self, Kueue, by_resource};
use super::scans::{self, Scans, UnfinishedPods};
use super::{Idle, System, volcano};
use crate::engine::cluster::{Cluster, Link, Object, QuotaKey};
use crate::engine::facts::{ledgers, sight};
use crate::model::quota_systems::kueue::{ENDED, QUEUES, STOPPED, group};
use crate::model::{AdmissionState, Amounts, Duration, ObjectKey, Phase, Resource, Time, Uid};

/// The longest chain of owners that is followed from a JobSet or the like down to its pods.
const MAX_OWNERS: usize = 5;
const EVICTED_ADVICE: &str = "Kueue releases an evicted Workload's quota once the job reports that it has stopped. \
                              Check the job's status, check that Kueue is running, and look in Kueue's log for a \
                              failed update. Deleting the job frees the quota, but the job is then lost.";
const ENDED_ADVICE: &str = "Kueue has not recounted this queue. Check that it is running, or restart it. A restart \
                            rebuilds its totals and affects no running workload.";

/// The scope that a changed namespace or group stands for, if it has any stopped Workload.
pub fn scope_of(cluster: &Cluster, name: &str) -> Option<ObjectKey> {
    cluster.objects().linked(&Link::Declaring).next()?;
    let namespace = || ObjectKey::namespace_named(name.strip_prefix(STOPPED).unwrap_or(name));
    let scope = kueue::queue_of_group(name).unwrap_or_else(namespace);
    (cluster.objects().count_linked(&group_of(&scope)?) > 0).then_some(scope)
}

/// It is empty unless the key is a scope.
pub fn stopped_in(cluster: &Cluster, scope: &ObjectKey) -> Vec<ObjectKey> {
    group_of(scope).map_or_else(Vec::new, |group| cluster.objects().linked_keys(&group))
}

/// For a large scope, the period in which its Workloads are checked once.
pub fn period(cluster: &Cluster, scope: &ObjectKey) -> Option<Duration> {
    let objects = cluster.objects();
    // Checking a queue's Workloads walks their namespaces, and the other way round. So both sizes always count.
    let workloads = objects.count_linked(&Link::Declaring);
    if scope.is(&Resource::NAMESPACES) {
        scans::period_for(workloads.max(objects.count_members(&scope.name)))
    } else if scope.is(&QUEUES) && Kueue.size(cluster, scope) > scans::MAX_UNTHROTTLED {
        scans::period_for(workloads)
    } else {
        let ended = objects.linked(&group_of(scope)?);
        scans::period_for(ended.map(|workload| objects.count_members(&workload.key.namespace)).max()?)
    }
}

fn group_of(scope: &ObjectKey) -> Option<Link> {
    let kind = if scope.is(&QUEUES) { ENDED } else { scope.is(&Resource::NAMESPACES).then_some(STOPPED)? };
    Some(Link::DeclaredUnder(group(kind, &scope.name)))
}

/// What this object reserves although it has no pods.
pub fn reservation(cluster: &Cluster, scans: &Scans, object: &Object) -> Option<Idle> {
    let idle = while_stopped(cluster, scans, object)?;
    Some(Idle { known_since: idle.known_since.min(without_pods_since(cluster, scans, object)?), ..idle })
}

/// What this object reserves although all the pods that it has left are terminating, and those pods.
pub fn behind_terminating<'a>(cluster: &'a Cluster, scans: &Scans, object: &Object) -> Option<(Idle, Vec<&'a Object>)> {
    let objects = cluster.objects();
    objects.linked(&Link::Terminating).next()?;
    let pods: Vec<_> = if object.declaration()?.admission == AdmissionState::Enqueued {
        volcano::unfinished_pods(cluster, &object.key)
            .map(|pod| pod.deletion.is_some().then_some(pod))
            .collect::<Option<_>>()?
    } else {
        let family = family_of(cluster, object);
        let terminating = family.iter().flat_map(|uid| objects.linked(&Link::Deleting(*uid)));
        let mut pods: Vec<_> =
            terminating.filter(|object| object.pod().is_some_and(|pod| pod.phase != Phase::Finished)).collect();
        let namespace = &pods.first()?.key.namespace;
        let others = scans.pods.get_or(namespace, || unfinished_pods(cluster, namespace));
        pods.sort_by_key(|pod| &pod.key);
        others.staying.is_disjoint(&family).then_some(pods)?
    };
    pods.first()?;
    Some((while_stopped(cluster, scans, object)?, pods))
}

/// What a queue has of each resource, whatever its flavors. It is empty if the queue is not known.
pub fn budget_of(cluster: &Cluster, queue: &ObjectKey) -> Amounts {
    let budget = super::declared(cluster, queue).and_then(|(_, declaration)| declaration.budgets.first());
    let hard = budget.map(|budget| budget.hard.clone()).unwrap_or_default();
    if queue.is(&QUEUES) { by_resource(&hard, None) } else { hard }
}

/// The objects that wait for the queue that this one reserves from.
pub fn waiting_behind<'a>(cluster: &'a Cluster, object: &Object) -> Vec<&'a ObjectKey> {
    let Some(group) = object.declaration().and_then(|declaration| declaration.waiting_group.clone()) else {
        return Vec::new();
    };
    cluster.objects().linked(&Link::DeclaredUnder(group)).map(|waiting| &waiting.key).collect()
}

/// What this object reserves although it has stopped, whatever pods it has.
fn while_stopped(cluster: &Cluster, scans: &Scans, object: &Object) -> Option<Idle> {
    let (_, workload) = super::with_declaration(object)?;
    let (state, advice) = match &workload.admission {
        AdmissionState::Evicted(reason) => (format!("was evicted ({reason})"), EVICTED_ADVICE),
        AdmissionState::Ended(state) => (state.to_string(), ENDED_ADVICE),
        AdmissionState::Enqueued => return volcano::enqueued(cluster, object),
        AdmissionState::Granted | AdmissionState::Refused => return None,
    };
    let queue = kueue::queue_of_group(workload.parent.as_ref()?)?;
    let mut known_since = ledgers::current_since(cluster, object)?;
    if matches!(workload.admission, AdmissionState::Ended(_)) {
        let unreleased = scans.unreleased.get_or(&queue, || kueue::unreleased(cluster, &queue));
        unreleased.workloads.get(&object.key)?;
        known_since = known_since.min(unreleased.known_since?);
    } else if ledgers::status_ledger_since(cluster, object).is_none() {
        // Its release would not be logged.
        return None;
    }
    let amounts = by_resource(&workload.amounts, None).positive();
    (!amounts.is_empty()).then_some(Idle { amounts, pool: queue, state, advice, is_disposable: false, known_since })
}

/// Returns since when the log would show any pod of this Workload, or `None` if it has a pod or may have one.
fn without_pods_since(cluster: &Cluster, scans: &Scans, workload: &Object) -> Option<Time> {
    let (since, namespace) = (pods_shown_since(cluster, workload)?, &workload.key.namespace);
    let may_have_pods = if workload.declaration()?.admission == AdmissionState::Enqueued {
        volcano::unfinished_pods(cluster, &workload.key).next().is_some()
    } else {
        let family = family_of(cluster, workload);
        let pods = scans.pods.get_or(namespace, || unfinished_pods(cluster, namespace));
        pods.has_stray || (pods.exist && family.is_empty()) || !pods.uids.is_disjoint(&family)
    };
    (!may_have_pods).then_some(since)
}

/// Returns since when the log would show any pod of this Workload, with its body.
pub(super) fn pods_shown_since(cluster: &Cluster, workload: &Object) -> Option<Time> {
    let (objects, namespace) = (cluster.objects(), &workload.key.namespace);
    // A pod that is older than its Workload is written to when that is admitted.
    let founded =
        ledgers::created(workload).or(objects.get(&ObjectKey::namespace_named(namespace)).and_then(ledgers::created));
    let listed = sight::listed_at(cluster, &Resource::PODS);
    objects.namespace_state(namespace)?.usage.total(&QuotaKey::of("pods")?, &[])?;
    founded.max(listed).filter(|_| ledgers::sees_any(cluster, &Resource::PODS))
}

/// The UIDs of a Workload's owners, and of all that descends from them.
fn family_of(cluster: &Cluster, workload: &Object) -> BTreeSet<Uid> {
    let mut family: BTreeSet<_> = workload.owners.iter().map(|owner| owner.uid).collect();
    for _ in 0..MAX_OWNERS {
        let dependents = family.iter().flat_map(|uid| cluster.objects().linked(&Link::OwnedBy(*uid)));
        family.extend(dependents.filter_map(|dependent| dependent.uid).collect::<Vec<_>>());
    }
    family
}

fn unfinished_pods(cluster: &Cluster, namespace: &str) -> UnfinishedPods {
    let (objects, mut pods) = (cluster.objects(), UnfinishedPods::default());
    let visible: BTreeSet<_> =
        objects.members(namespace).inspect(|_| scans::note_visit()).filter_map(|object| object.uid).collect();
    for object in objects.members_of_kind(namespace, &Resource::PODS) {
        let Some(pod) = object.pod().filter(|pod| pod.phase != Phase::Finished) else { continue };
        pods.exist = true;
        let uids = [object.uid, pod.workload.as_ref().and_then(|key| objects.get(key)?.uid)];
        pods.uids.extend(uids.into_iter().flatten());
        pods.staying.extend(uids.into_iter().flatten().filter(|_| object.deletion.is_none()));
        // Pods outlive a JobSet's Jobs or a RayJob's cluster, and then nothing says whose they were. A service's pods
        // are not taken for such, because its ReplicaSet is often older than the log.
        let is_service = |key: &ObjectKey| key.is(&Resource::DEPLOYMENTS) || key.is(&Resource::DAEMON_SETS);
        pods.has_stray |= !pod.workload.as_ref().is_some_and(is_service)
            && object.owners.iter().any(|owner| !visible.contains(&owner.uid));
    }
    pods
}
