//! Whether anything answers behind the Service of a webhook or an APIService.

use super::plan::Plan;
use super::{Moment, Truth, controllers, sight};
use crate::engine::cluster::{Cluster, Link, Object};
use crate::model::{Agent, DeletionRole, Evidence, HoldKind, ObjectKey, Phase, Pod, Resource, Time};

/// A Service that nothing answers for.
pub struct Down {
    /// A clause on why.
    pub reason: String,
    /// It has been so since this time at the latest.
    pub since: Time,
    pub evidence: Option<Evidence>,
}

/// `caller` is the webhook configuration, CRD or APIService that names the Service.
pub fn is_down(cluster: &Cluster, caller: &Object, service: &ObjectKey) -> Truth<Down> {
    let down = |state: &str, since: Option<Time>, evidence| {
        let since = since.map_or(caller.first.at, |at| at.max(caller.first.at));
        Truth::Yes(Down { reason: format!("{service} {state}"), since, evidence })
    };
    let object = match sight::exists(cluster, service) {
        Truth::Yes(object) => object,
        Truth::No(end) => {
            return down(
                "does not exist",
                end.map(|end| end.at),
                end.map(|end| end.cite(format!("{service} was gone"))),
            );
        }
        Truth::Unknown(why) => return Truth::Unknown(why),
    };
    let Some(DeletionRole::Service { selector, .. }) = object.role() else {
        return Truth::Unknown("its Service is an ExternalName, or could not be read");
    };
    // A snapshot has the Service's endpoints, which are what the API server goes by.
    if let Some(survey) = cluster.survey().filter(|_| sight::is_listed(cluster, &Resource::ENDPOINT_SLICES)) {
        return if survey.reachable.contains(service) {
            Truth::No(())
        } else {
            down("has no ready endpoint", None, None)
        };
    }
    let (state, since) = if selector.is_empty() {
        ("has no selector and no endpoints", lacks_endpoints(cluster, object))
    } else {
        ("has no running pod", lacks_running_pod(cluster, object))
    };
    match since {
        Truth::Yes(since) => {
            down(
                state,
                Some(since),
                Some(object.last_write.cite_deed(
                    format!("made the last change to {service}, which {state}"),
                    format!("{service} {state}"),
                )),
            )
        }
        Truth::No(()) => Truth::No(()),
        Truth::Unknown(why) => Truth::Unknown(why),
    }
}

/// A Service with no selector has only the endpoints that someone writes by hand. `Yes` says since when.
fn lacks_endpoints(cluster: &Cluster, service: &Object) -> Truth<Time> {
    let (namespace, kinds) = (&service.key.namespace, [Resource::new("", "endpoints"), Resource::ENDPOINT_SLICES]);
    let mut endpoints = kinds.iter().flat_map(|kind| cluster.objects().members_of_kind(namespace, kind));
    if sight::has_every_write_in(cluster, namespace)
        && endpoints.all(|one| one.last_write.actor.agent == Agent::ControlPlane)
    {
        Truth::Yes(service.last_write.at)
    } else {
        Truth::Unknown("its endpoints are managed by hand")
    }
}

/// `Yes` says since when.
fn lacks_running_pod(cluster: &Cluster, service: &Object) -> Truth<Time> {
    let (objects, namespace) = (cluster.objects(), &service.key.namespace);
    let selected = workloads(cluster, &service.key);
    let is_down =
        |pod: &Pod| pod.phase != Phase::Running || pod.containers.as_ref().is_some_and(|faults| faults.down.is_some());
    let mut since = service.last_write.at;
    for pod in objects.members_of_kind(namespace, &Resource::PODS) {
        // The labels of a pod are known only through its workload.
        let workload = pod.workload().and_then(|key| objects.get(key)).filter(|workload| workload.role().is_some());
        if workload.is_some_and(|workload| !selected.iter().any(|chosen| chosen.key == workload.key)) {
            continue;
        }
        if !pod.pod().is_some_and(is_down) {
            return Truth::No(());
        }
        since = since.max(pod.last_write.at);
    }
    let is_logged = sight::has_every_write_in(cluster, namespace) && cluster.coverage().pod_status;
    if !is_logged && !sight::is_listed(cluster, &Resource::PODS) {
        return Truth::Unknown("its pods may be older than the log");
    }
    let mut ends = cluster.finished_deletions().iter().rev();
    let last_end = ends.find(|finished| finished.key.is(&Resource::PODS) && finished.key.namespace == *namespace);
    Truth::Yes(last_end.map_or(since, |finished| since.max(finished.ended.at)))
}

/// Whether a Service that is down has a pod that is only starting, and so will soon answer.
pub fn is_starting(moment: Moment<'_>, service: &ObjectKey) -> bool {
    workloads(moment.cluster, service).iter().any(|workload| controllers::is_starting(moment, &workload.key))
}

/// The one workload beside a Service that is scaled to nothing. It stands in where the log has not shown the Service.
pub fn scaled_down_beside<'a>(cluster: &'a Cluster, service: &ObjectKey) -> Option<&'a Object> {
    let kinds = [Resource::DEPLOYMENTS, Resource::STATEFUL_SETS].into_iter();
    let beside = kinds.flat_map(|kind| cluster.objects().members_of_kind(&service.namespace, &kind));
    let mut idle = beside.filter(|workload| workload.hold(HoldKind::ScaledDown).is_some());
    idle.next().filter(|_| idle.next().is_none())
}

/// The Service or the workload whose deletion would leave nothing to answer.
pub fn removed_by(plan: &Plan<'_>, service: &ObjectKey) -> Option<ObjectKey> {
    if plan.has(service) {
        return Some(service.clone());
    }
    let mut serving = workloads(plan.cluster(), service);
    serving.retain(|workload| plan.cluster().objects().count_linked(&Link::PartOf(workload.key.clone())) > 0);
    let first = serving.first()?;
    serving.iter().all(|workload| plan.stops(&workload.key)).then(|| first.key.clone())
}

/// The workloads whose pods the Service selects.
pub fn workloads<'a>(cluster: &'a Cluster, service: &ObjectKey) -> Vec<&'a Object> {
    let Some(DeletionRole::Service { selector, .. }) = cluster.objects().get(service).and_then(Object::role) else {
        return Vec::new();
    };
    let is_selected = |workload: &&Object| match workload.role() {
        Some(DeletionRole::Workload { pod_labels }) => {
            !selector.is_empty() && selector.iter().all(|label| pod_labels.contains(label))
        }
        _ => false,
    };
    let kinds = [Resource::DEPLOYMENTS, Resource::STATEFUL_SETS, Resource::DAEMON_SETS];
    let beside = kinds.iter().flat_map(|kind| cluster.objects().members_of_kind(&service.namespace, kind));
    beside.filter(is_selected).collect()
}
