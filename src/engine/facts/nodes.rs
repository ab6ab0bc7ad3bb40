//! Whether a node still reports, and whether its pods could be evicted.

use std::sync::Arc;

use super::plan::Plan;
use super::{Truth, sight};
use crate::engine::cluster::{Cluster, Link, Object};
use crate::model::{DeletionRole, Detail, Duration, Evidence, Phase, Request, Resource, Text, Time};

/// The node controller's own default. Kubelets renew their Leases every 10 seconds.
const MAX_SILENCE: Duration = Duration::seconds(50);

/// What shows that a node has stopped reporting.
pub enum Silence {
    /// The node controller has set its `Ready` condition to `Unknown`.
    Marked(Evidence),
    /// Its kubelet has set that condition to `False`, with this message. It goes on renewing its Lease.
    Unready(Text, Evidence),
    /// It has stopped renewing its Lease.
    Stopped,
    /// It has never renewed its Lease in this log, though other nodes have. It may have died before the log began.
    NeverHeard,
}

/// Whether a node that still exists has stopped reporting.
pub fn is_silent(cluster: &Cluster, name: &str) -> Truth<Silence> {
    let coverage = cluster.coverage();
    match sight::exists(cluster, &Resource::NODES.named("", name)) {
        Truth::Yes(node) if matches!(node.detail, Some(Detail::Node { unreachable: true, .. })) => {
            return Truth::Yes(Silence::Marked(node.last_write.cite(format!("{} has Ready=Unknown", node.key))));
        }
        Truth::Yes(node) if let Some(DeletionRole::UnreadyNode { message }) = node.role() => {
            return Truth::Yes(Silence::Unready(
                message.clone(),
                node.last_write.cite(format!("{} has Ready=False", node.key)),
            ));
        }
        // The pod garbage collector removes the pods of a deleted Node.
        Truth::No(Some(_)) => return Truth::No(()),
        _ => {}
    }
    let is_long = |since: Option<Time>, until: Option<Time>| {
        since.zip(until).is_some_and(|(since, until)| until - since > MAX_SILENCE)
    };
    match coverage.node_heartbeat(name) {
        Some(beat) if is_long(Some(beat), coverage.last) => Truth::Yes(Silence::Stopped),
        Some(_) => Truth::No(()),
        None if coverage.has_node_heartbeats() && is_long(coverage.first, coverage.heartbeat) => {
            Truth::Yes(Silence::NeverHeard)
        }
        None => Truth::Unknown("the Leases of nodes are not shown"),
    }
}

/// Whether the Node has been deleted. `Yes` has the request, if a log shows it.
pub fn is_deleted<'a>(cluster: &'a Cluster, name: &str) -> Truth<Option<&'a Arc<Request>>> {
    match sight::exists(cluster, &Resource::NODES.named("", name)) {
        Truth::Yes(_) => Truth::No(()),
        Truth::No(end) if end.is_some() || !sight::has_past(cluster) => Truth::Yes(end),
        _ => Truth::Unknown("its Node has not been seen"),
    }
}

pub fn has_renewed_lease_since(cluster: &Cluster, name: &str, since: Time) -> bool {
    cluster.coverage().node_heartbeat(name) >= Some(since)
}

/// A pod on a node that would go, under a disruption budget that allows no eviction.
pub struct ProtectedPod<'a> {
    pub node: &'a Object,
    pub pod: &'a Object,
    pub budget: &'a Object,
    /// All the budget's pods are healthy, so it will not come to allow one by itself.
    pub is_lasting: bool,
}

pub fn protected_pods<'a>(plan: &Plan<'a>) -> Vec<ProtectedPod<'a>> {
    let (objects, mut found) = (plan.cluster().objects(), Vec::new());
    if !plan.objects().any(|object| object.key.is(&Resource::NODES)) {
        return found;
    }
    for budget in objects.all_of_kind(&Resource::DISRUPTION_BUDGETS) {
        let Some(DeletionRole::ExhaustedBudget { pods: selector, is_healthy }) = budget.role() else { continue };
        let is_covered = |workload: &&Object| match workload.role() {
            Some(DeletionRole::Workload { pod_labels }) => selector.matches(pod_labels),
            _ => false,
        };
        // A drain leaves a DaemonSet's pods alone.
        let kinds = [Resource::DEPLOYMENTS, Resource::STATEFUL_SETS];
        let workloads = kinds.iter().flat_map(|kind| objects.members_of_kind(&budget.key.namespace, kind));
        for pod in workloads.filter(is_covered).flat_map(|workload| objects.linked(&Link::PartOf(workload.key.clone())))
        {
            let running = pod.pod().filter(|state| state.phase == Phase::Running && !plan.has(&pod.key));
            let node = running.and_then(|state| objects.get(&Resource::NODES.named("", &state.node)));
            if let Some(node) = node.filter(|node| plan.has(&node.key)) {
                found.push(ProtectedPod { node, pod, budget, is_lasting: *is_healthy });
            }
        }
    }
    found
}
