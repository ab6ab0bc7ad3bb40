//! Evaluates Volcano's Queues.
//!
//! The [enqueue action] lets a PodGroup in if its `minResources` fit the queue's capability beside what is allocated to
//! pods, and what the groups that are in have yet to be given. Nothing ever takes an `Inqueue` group out again, so one
//! with no pods holds its share for good. The [proportion] and capacity plugins count alike.
//!
//! A queue is never overcommitted: its capability only decides what is let in and scheduled next.
//!
//! [enqueue action]: https://github.com/volcano-sh/volcano/blob/ed72c7c815a9fd547a787134676f73d42e9d049c/pkg/scheduler/actions/enqueue/enqueue.go
//! [proportion]: https://github.com/volcano-sh/volcano/blob/ed72c7c815a9fd547a787134676f73d42e9d049c/pkg/scheduler/plugins/proportion/proportion.go

use std::collections::BTreeSet;

use super::{Idle, Pool, Reservation, System, declared, idle, linked};
use crate::engine::cluster::{Cluster, Link, Object};
use crate::engine::facts::{ledgers, sight};
use crate::model::quota_systems::volcano::{ADMITTED, CHILDREN, NAME, POD_GROUPS, QUEUES, group};
use crate::model::settings::Settings;
use crate::model::{Amounts, ObjectKey, Phase, Resource, Text};

const UNOWNED_ADVICE: &str = "Volcano reserves room for a PodGroup for as long as it is Inqueue. If its pods are not \
                              coming back, delete the PodGroup. That stops no pod, but a new pod that names the group \
                              is not scheduled until the group is recreated.";
const OWNED_ADVICE: &str = "Volcano reserves room for a PodGroup for as long as it is Inqueue. The Events of its \
                            owner say why it creates no pods. Deleting the owner frees the room, but that job is then \
                            lost.";

pub struct Volcano;

impl System for Volcano {
    /// No rule goes by a queue's figures.
    fn concerned_with(&self, _: &Cluster, _: &Text) -> Vec<ObjectKey> {
        Vec::new()
    }

    fn size(&self, cluster: &Cluster, key: &ObjectKey) -> usize {
        // A queue may have any of the cluster's groups beneath it.
        if key.is(&QUEUES) { cluster.objects().count_linked(&Link::Declaring) } else { 0 }
    }

    fn pools(&self, cluster: &Cluster, _: &Settings, key: &ObjectKey) -> Vec<Pool> {
        Vec::from_iter(key.is(&QUEUES).then(|| pool(cluster, key)).flatten())
    }
}

/// A queue with no capability is bounded only by the nodes, and is no pool.
fn pool(cluster: &Cluster, key: &ObjectKey) -> Option<Pool> {
    let (queue, declaration) = declared(cluster, key)?;
    let capability = declaration.budgets.first().map(|budget| budget.hard.clone()).filter(|hard| !hard.is_empty())?;
    let mut pool = Pool { noun: "pod group", ..Pool::new(NAME, key.name.clone(), key, capability) };
    let mut is_known = ledgers::sees_all(cluster, &POD_GROUPS, ledgers::created(queue)).is_some()
        && sight::shows_ends(cluster, &Resource::PODS);
    let (mut used, mut members) = (pool.zeros(), BTreeSet::new());
    for name in subtree(cluster, &key.name) {
        for (pod_group, declaration) in linked(cluster, &Link::DeclaredUnder(group(ADMITTED, &name))) {
            is_known &= idle::pods_shown_since(cluster, pod_group).is_some();
            let allocated = allocated_to(cluster, &pool, &pod_group.key);
            let missing =
                pool.by_key(|key| Some(declaration.amounts.get(key)? - allocated.get_or_zero(key))).positive();
            pool.reservations.extend((!missing.is_empty()).then(|| Reservation::new(&pod_group.key, missing)));
            used.add_all(&allocated);
            members.insert(pod_group.key.namespace.clone());
        }
    }
    pool.members = members.into_iter().collect();
    if is_known {
        (pool.reserved, pool.used, pool.shows_phantoms) = (pool.sum_of_reservations(), used, true);
    } else {
        pool.reservations.clear();
    }
    Some(pool)
}

/// The names of a queue and of those beneath it, which the capacity plugin counts against it too.
fn subtree(cluster: &Cluster, queue: &Text) -> BTreeSet<Text> {
    let (mut found, mut next) = (BTreeSet::new(), vec![queue.clone()]);
    while let Some(name) = next.pop() {
        let children = Link::DeclaredUnder(group(CHILDREN, &name));
        if found.insert(name) {
            next.extend(linked(cluster, &children).map(|(child, _)| child.key.name.clone()));
        }
    }
    found
}

/// What a group's pods request, if they have a node and are not being deleted.
fn allocated_to(cluster: &Cluster, pool: &Pool, pod_group: &ObjectKey) -> Amounts {
    let mut requests = Amounts::default();
    let staying = unfinished_pods(cluster, pod_group).filter(|object| object.deletion.is_none());
    for pod in staying.filter_map(Object::pod).filter(|pod| !pod.node.is_empty()) {
        requests.add_all(&pod.charge.amounts);
    }
    pool.by_key(|key| requests.get(&format!("requests.{key}")).or(requests.get(key)))
}

pub(super) fn unfinished_pods<'a>(
    cluster: &'a Cluster,
    pod_group: &ObjectKey,
) -> impl Iterator<Item = &'a Object> + use<'a> {
    let pods = cluster.objects().linked(&Link::InPodGroup(pod_group.clone()));
    pods.filter(|object| object.pod().is_some_and(|pod| pod.phase != Phase::Finished))
}

/// What an `Inqueue` group holds while none of its pods is allocated.
pub(super) fn enqueued(cluster: &Cluster, pod_group: &Object) -> Option<Idle> {
    let declaration = pod_group.declaration()?;
    let is_disposable = pod_group.owners.is_empty();
    Some(Idle {
        amounts: Some(declaration.amounts.clone().positive()).filter(|amounts| !amounts.is_empty())?,
        pool: QUEUES.named("", declaration.parent.as_ref()?.strip_prefix(ADMITTED)?),
        state: "is Inqueue".to_owned(),
        advice: if is_disposable { UNOWNED_ADVICE } else { OWNED_ADVICE },
        is_disposable,
        known_since: ledgers::status_ledger_since(cluster, pod_group)?,
    })
}
