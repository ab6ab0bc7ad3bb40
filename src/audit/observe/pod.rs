//! Reads how a pod is doing, which claims it holds, and which workload owns it.

use super::detail::Body;
use super::{conditions, excerpt, pod_charge};
use crate::audit::{Json, Layout, quota_readers};
use crate::model::{ContainerFaults, ObjectKey, Obstacle, Phase, Pod, Recent, Resource, Text};

const DEFAULT_GRACE_SECONDS: i32 = 30;

#[rustfmt::skip]
const SPEC: Layout<11, 21> = Layout::new(
    [
        "containers", "initContainers", "overhead", "resources", "nodeName", "terminationGracePeriodSeconds", "volumes",
        "serviceAccountName", "activeDeadlineSeconds", "priorityClassName", "affinity",
    ],
    [
        "volumes", "initContainers", "containers", "restartPolicy", "terminationGracePeriodSeconds",
        "activeDeadlineSeconds", "dnsPolicy", "nodeSelector", "serviceAccountName", "serviceAccount", "nodeName",
        "securityContext", "imagePullSecrets", "hostname", "affinity", "schedulerName", "tolerations",
        "priorityClassName", "priority", "enableServiceLinks", "preemptionPolicy",
    ],
);
#[rustfmt::skip]
const CONTAINER_STATUS: Layout<5, 13> = Layout::new(
    ["name", "resources", "allocatedResources", "restartCount", "state"],
    [
        "name", "state", "lastState", "ready", "restartCount", "image", "imageID", "containerID", "started",
        "allocatedResources", "resources", "volumeMounts", "user",
    ],
);

thread_local! {
    /// Pods of one workload share its key. In a replay of 50,000 pods, each takes 280 bytes less than if their workloads
    /// differ.
    static WORKLOADS: Recent<ObjectKey> = Recent::new();
}

pub struct ContainerStatus<'a> {
    pub is_init: bool,
    pub name: Json<'a>,
    pub resources: Json<'a>,
    pub allocated: Json<'a>,
    restarts: Json<'a>,
    waiting: Json<'a>,
    running: Json<'a>,
    terminated: Json<'a>,
}

pub fn read(body: &Body<'_>) -> Pod {
    let [containers, init, overhead, pod_level, node, grace, volumes, account, deadline, priority, affinity] =
        body.spec.pick_from(&SPEC);
    let [phase, class, statuses, init_statuses] =
        body.status.pick(["phase", "qosClass", "containerStatuses", "initContainerStatuses"]);
    let has_statuses = statuses.exists() || init_statuses.exists();
    let statuses = container_statuses(statuses, init_statuses);
    let defaults = body.annotations.get("kubernetes.io/limit-ranger");
    let fields = [containers, init, overhead, pod_level, affinity, deadline, priority, class, defaults];
    let (charge, stated) = pod_charge::read(fields, &statuses, body.status);
    let phase = self::phase(phase).unwrap_or(Phase::Pending);
    let exits = statuses
        .iter()
        .filter(|status| !status.is_init)
        .filter_map(|status| status.terminated.get("finishedAt").time());
    Pod {
        charge,
        phase,
        node: node.term(),
        grace_seconds: grace.integer().map_or(DEFAULT_GRACE_SECONDS, |it| it.try_into().unwrap_or(i32::MAX)),
        claims: volumes.items().filter_map(|volume| claim(body.key, volume)).collect(),
        service_account: account.term(),
        containers: container_faults(&statuses).map(Box::new),
        obstacle: (phase == Phase::Pending)
            .then(|| obstacle(body, has_statuses.then_some(&statuses)))
            .flatten()
            .map(Box::new),
        stated,
        finished: (phase == Phase::Finished).then(|| exits.max()).flatten(),
        workload: workload(body),
        pod_group: quota_readers::pod_group(body.key, body.annotations),
    }
}

/// Those of init containers come last.
fn container_statuses<'a>(regular: Json<'a>, init: Json<'a>) -> Vec<ContainerStatus<'a>> {
    let mut statuses = Vec::new();
    for (list, is_init) in [(regular, false), (init, true)] {
        for status in list.items() {
            let [name, resources, allocated, restarts, state] = status.pick_from(&CONTAINER_STATUS);
            let [waiting, running, terminated] = state.pick(["waiting", "running", "terminated"]);
            statuses.push(ContainerStatus {
                is_init,
                name,
                resources,
                allocated,
                restarts,
                waiting,
                running,
                terminated,
            });
        }
    }
    statuses
}

/// A pod whose containers keep exiting still has the phase `Running`.
fn container_faults(statuses: &[ContainerStatus<'_>]) -> Option<ContainerFaults> {
    let mut faults = ContainerFaults { restarts: 0, down: None };
    for status in statuses {
        let restarts = status.restarts.integer().and_then(|count| u32::try_from(count).ok()).unwrap_or(0);
        faults.restarts = faults.restarts.saturating_add(restarts);
        let has_failed = status.terminated.get("exitCode").integer().is_some_and(|code| code != 0);
        let reason = if has_failed { status.terminated } else { status.waiting }.get("reason").str();
        if !matches!(&*reason, "" | "ContainerCreating" | "PodInitializing") {
            faults.down = Some(excerpt(&reason));
        }
    }
    (faults.restarts > 0 || faults.down.is_some()).then_some(faults)
}

/// A Pending pod with an init container that runs is at work. One that is held by a scheduling gate waits its turn.
#[inline(never)] // The benchmark counts its instructions.
fn obstacle(body: &Body<'_>, statuses: Option<&[ContainerStatus<'_>]>) -> Option<Obstacle> {
    let (reason, message) = if let Some(statuses) = statuses {
        let (regular, init) = statuses.split_at(statuses.partition_point(|status| !status.is_init));
        let mut waits = init.iter().chain(regular).map(|status| status.waiting.pick(["reason", "message"]));
        let fault = waits.find(|[reason, _]| !matches!(&*reason.str(), "" | "ContainerCreating" | "PodInitializing"));
        match fault {
            Some([reason, message]) => (excerpt(&reason.str()), message.str()),
            None if statuses.iter().any(|status| status.running.exists()) => return None,
            None => (Text::new_static("ContainerCreating"), "".into()),
        }
    } else {
        let unschedulable = conditions::all(body.status).find(|condition| condition.reason == "Unschedulable")?;
        (Text::new_static("Unschedulable"), unschedulable.message.str())
    };
    let pod_created = body.whole.get("metadata").get("creationTimestamp").time()?;
    Some(Obstacle { reason, message: excerpt(&message), pod_created })
}

pub fn phase(json: Json<'_>) -> Option<Phase> {
    match &*json.str() {
        "Pending" => Some(Phase::Pending),
        "Running" => Some(Phase::Running),
        "Succeeded" | "Failed" => Some(Phase::Finished),
        _ => None,
    }
}

fn claim(pod: &ObjectKey, volume: Json<'_>) -> Option<ObjectKey> {
    let [name, claim, ephemeral] = volume.pick(["name", "persistentVolumeClaim", "ephemeral"]);
    let name = match (claim.exists(), ephemeral.exists()) {
        (true, _) => claim.get("claimName").str(),
        (_, true) => format!("{}-{}", pod.name, name.str()).into(),
        _ => return None,
    };
    Some(Resource::CLAIMS.named(&pod.namespace, &name))
}

/// Finds a pod's workload from the pod alone: a Deployment names its ReplicaSets after itself and the
/// `pod-template-hash` label.
fn workload(body: &Body<'_>) -> Option<ObjectKey> {
    let mut owners = body.references.items().map(|owner| owner.pick(["kind", "name", "controller"]));
    let [kind, name, _] = owners.find(|[.., is_controller]| is_controller.is_true())?;
    let name = name.str();
    let (resource, name) = match &*kind.str() {
        "ReplicaSet" => {
            let hash = body.labels.get("pod-template-hash").str();
            let deployment = name.strip_suffix(&*hash).and_then(|rest| rest.strip_suffix('-'));
            deployment.map_or((Resource::REPLICA_SETS, &*name), |name| (Resource::DEPLOYMENTS, name))
        }
        "StatefulSet" => (Resource::STATEFUL_SETS, &*name),
        "DaemonSet" => (Resource::DAEMON_SETS, &*name),
        "Job" => (Resource::JOBS, &*name),
        _ => return None,
    };
    Some(WORKLOADS.with(|recent| recent.share_key(&resource, &body.key.namespace, name)))
}
