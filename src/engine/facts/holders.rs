//! What a quota is charged for, and whether each such object does any work.

use std::collections::BTreeMap;

use super::sight;
use crate::engine::cluster::{Cluster, Link, Object, ObjectCharge, QuotaKey};
use crate::model::{
    Amounts, Detail, HolderState, ObjectKey, Phase, Quantity, Quota, QuotaHolder, Resource, Text, Time,
};

/// One object, and what it adds to the keys that were asked about.
pub struct Holding<'a> {
    pub object: &'a Object,
    pub state: HolderState,
    pub amounts: Amounts,
}

/// The known objects that add to these keys of a quota, in the order of their keys.
pub fn holdings<'a, 'k>(
    cluster: &'a Cluster,
    namespace: &str,
    quota: &Quota,
    names: impl Iterator<Item = &'k Text>,
) -> Vec<Holding<'a>> {
    let mut by_resource: BTreeMap<Resource, Vec<(&Text, QuotaKey)>> = BTreeMap::new();
    for (name, counted) in names.filter_map(|name| Some((name, QuotaKey::of(name)?))) {
        by_resource.entry(counted.resource.clone()).or_default().push((name, counted));
    }
    let knows_pods = sight::knows_every(cluster, &Resource::PODS, namespace);
    let mut found = Vec::new();
    for (resource, counted) in &by_resource {
        for object in cluster.objects().members_of_kind(namespace, resource) {
            let charge = ObjectCharge::of(object);
            let shares = counted.iter().map(|(name, key)| (*name, key.share_of_charge(&charge, &quota.scopes)));
            let amounts: Amounts =
                shares.filter(|(_, share)| share.is_positive()).map(|(name, share)| (name.clone(), share)).collect();
            if !amounts.is_empty() {
                found.push(Holding { object, state: state(cluster, object, knows_pods), amounts });
            }
        }
    }
    found
}

fn state(cluster: &Cluster, object: &Object, knows_pods: bool) -> HolderState {
    match &object.detail {
        _ if object.deletion.is_some() => HolderState::Terminating,
        Some(Detail::Pod(pod)) if pod.phase == Phase::Finished => HolderState::Finished,
        Some(Detail::Pod(pod)) if pod.obstacle.is_some() || (pod.phase == Phase::Pending && pod.node.is_empty()) => {
            HolderState::Pending
        }
        Some(Detail::Job(job)) if job.outcome.is_some() => HolderState::Finished,
        _ if object.key.is(&Resource::CLAIMS) && knows_pods && !is_mounted(cluster, &object.key) => HolderState::Unused,
        _ => HolderState::Working,
    }
}

fn is_mounted(cluster: &Cluster, claim: &ObjectKey) -> bool {
    cluster
        .objects()
        .linked(&Link::Mounts(claim.clone()))
        .filter_map(Object::pod)
        .any(|pod| pod.phase != Phase::Finished)
}

/// The workload that an object is part of, or else the object itself.
pub fn holder_of(cluster: &Cluster, object: &Object) -> ObjectKey {
    cluster.top_workload(&object.key)
}

/// A quota's usage by workload and state. `observed` has the keys whose real usage is known, and they add up to that.
#[inline(never)] // The benchmark counts its instructions.
pub fn of(cluster: &Cluster, key: &ObjectKey, quota: &Quota, observed: &Amounts) -> Vec<QuotaHolder> {
    let (mut totals, mut rest): (BTreeMap<_, Amounts>, _) = (BTreeMap::new(), observed.clone());
    for Holding { object, state, amounts } in holdings(cluster, &key.namespace, quota, observed.names()) {
        totals.entry((holder_of(cluster, object), state)).or_default().add_all(&amounts);
    }
    totals.values().for_each(|total| rest.subtract_all(total));
    // A log without bodies counts some objects before it learns their names.
    for (name, amount) in rest.iter().filter(|(_, amount)| *amount > Quantity::ZERO) {
        let Some(counted) = QuotaKey::of(name) else { continue };
        totals.entry((counted.resource.named(&key.namespace, ""), HolderState::Working)).or_default().add(name, amount);
    }
    totals.into_iter().map(|((object, state), amounts)| QuotaHolder { object, state, amounts }).collect()
}

/// Since when an object in this state has done no work. It is `None` if that is not known.
pub fn idle_since(cluster: &Cluster, object: &Object) -> Option<Time> {
    match &object.detail {
        Some(Detail::Pod(pod)) => pod.finished.or(pod.obstacle.as_ref().map(|obstacle| obstacle.pod_created)),
        Some(Detail::Job(job)) => job.finished,
        _ => {
            let pods = cluster.objects().linked(&Link::Mounts(object.key.clone())).filter_map(Object::pod);
            let created = object.creation().map(|request| request.at);
            pods.filter_map(|pod| pod.finished).chain(object.extras().unmounted).chain(created).max()
        }
    }
}

/// Everything in a namespace that makes pods from a template.
pub fn workloads_in<'a>(cluster: &'a Cluster, namespace: &str) -> Vec<&'a Object> {
    let kinds =
        [Resource::CRON_JOBS, Resource::DAEMON_SETS, Resource::DEPLOYMENTS, Resource::JOBS, Resource::STATEFUL_SETS];
    kinds.iter().flat_map(|kind| cluster.objects().members_of_kind(namespace, kind)).collect()
}

/// Whether the workload would mount this claim if it ran a pod.
pub fn would_mount(workload: &Object, claim: &ObjectKey) -> bool {
    match &workload.detail {
        Some(Detail::Workload(spec)) => spec.claims.contains(&claim.name) || workload.makes_claim(&claim.name),
        Some(Detail::Job(job)) => job.claims.contains(&claim.name),
        _ => false,
    }
}

/// Whether an owner or a deployer may make the object again, or undo a change to it.
pub fn is_managed(object: &Object) -> bool {
    !object.owners.is_empty() || object.release().is_some() || object.chart_release().is_some()
}
