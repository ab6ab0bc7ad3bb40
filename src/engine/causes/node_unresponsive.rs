//! `node_unresponsive`: only its kubelet can confirm that a pod has stopped, and the node has stopped reporting,
//! is not ready, or has been deleted.
//!
//! Kubernetes' side of this is in
//! <https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/nodelifecycle/node_lifecycle_controller.go>.

use super::DeletionCause;
use crate::engine::diagnosis::{DeletionContext, Diagnosis};
use crate::engine::facts::complaints;
use crate::engine::facts::nodes::{self, Silence};
use crate::model::wording::{kubectl, remedy};
use crate::model::{Cause, Evidence, Problem, Resource};

pub const CAUSE: DeletionCause = DeletionCause {
    diagnose,
    standing: |context| Some(Problem::standing(context.key, silent(context)?)),
    ..DeletionCause::named(Cause::NodeUnresponsive)
};

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    silent(context).or_else(|| deleted(context))
}

/// A pod's own controller may wait for its containers to be reported as ended, which only its kubelet can do.
fn deleted(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let name = &context.object.pod().filter(|pod| !pod.node.is_empty())?.node;
    let pending = context.foreign_finalizers().find(|pending| pending.live_controller().is_some())?;
    let end = nodes::is_deleted(context.cluster, name).yes().filter(|_| complaints::latest(context).is_none())?;
    let (node, finalizer) = (Resource::NODES.named("", name), &pending.finalizer.name);
    let reason = format!(
        "{node} has been deleted, so no kubelet will report that the pod's containers have ended, and {finalizer} is \
         still on the pod"
    );
    let advice = format!(
        "If you are sure that the machine is gone, nothing is still running, and you can remove the finalizer. {}",
        pending.cost_of_forcing()
    );
    let diagnosis = Diagnosis::new(CAUSE.cause, context.key, reason, remedy(advice, context.describe_itself()));
    let evidence = end.map(|end| end.cite(format!("{node} was gone")));
    Some(diagnosis.about([finalizer.clone()]).naming(None, Some(name)).citing(evidence).observed_if(false))
}

/// Its kubelet still reports, but cannot stop containers.
fn unready(name: &str, message: &str, evidence: Evidence) -> Diagnosis {
    let node = Resource::NODES.named("", name);
    let reason = format!("its kubelet on {node} is not ready, and says \"{message}\"");
    let advice = "Repair what the kubelet reports on that node. It then stops the pod. Force-deleting the pod leaves \
                  its containers running, which can leave two copies writing to one volume.";
    let is_runtime = message.contains("runtime is down") || message.contains("PLEG is not healthy");
    let diagnosis = Diagnosis::new(CAUSE.cause, &node, reason, remedy(advice, kubectl("describe", &node, "")));
    diagnosis.citing([evidence]).observed_if(is_runtime)
}

fn silent(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let name = &context.object.pod().filter(|pod| context.awaits_kubelet() && !pod.node.is_empty())?.node;
    let (state, evidence, is_observed) = match nodes::is_silent(context.cluster, name).yes()? {
        Silence::Marked(evidence) => ("has stopped reporting", Some(evidence), true),
        Silence::Unready(message, evidence) => return Some(unready(name, &message, evidence)),
        Silence::Stopped => ("has stopped reporting", None, true),
        Silence::NeverHeard => ("has not renewed its Lease in this log, though other nodes have", None, false),
    };
    let advice = "Bring the node back. If you are sure that it is powered off, delete the Node instead. That deletes \
                  all its pods, and a controller that manages the machine may then destroy the machine and its local \
                  disks. Force-deleting the pod while the node still runs can leave two copies writing to one volume.";
    let node = Resource::NODES.named("", name);
    let remedy = remedy(advice, kubectl("describe", &node, ""));
    let diagnosis = Diagnosis::new(CAUSE.cause, &node, format!("its kubelet on {node} {state}"), remedy);
    Some(diagnosis.citing(evidence).observed_if(is_observed))
}
