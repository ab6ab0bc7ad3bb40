//! `controller_gone`: whoever should remove a finalizer is not at work.
//!
//! For example, an operator is uninstalled before its custom resources. The root is its Deployment, StatefulSet or
//! DaemonSet, even if that has been deleted. If nothing shows where it runs, the root is the object itself.
//!
//! See <https://kubernetes.io/docs/concepts/overview/working-with-objects/finalizers/>.

mod foresight;
#[cfg(test)]
mod tests;

use super::DeletionCause;
use crate::engine::cluster::{Absence, Liveness};
use crate::engine::diagnosis::{DeletionContext, Diagnosis};
use crate::engine::facts::controllers::{self, Outage, Removal, Unserved};
use crate::engine::facts::{Basis, PendingFinalizer, sight};
use crate::model::snapshot::Workload;
use crate::model::wording::{actor, count, kubectl, list, remedy, user};
use crate::model::{Cause, Evidence, HoldKind, ObjectKey, Request, Resource, Text, Time};

pub const CAUSE: DeletionCause = DeletionCause {
    diagnose,
    standing: foresight::standing,
    foresee: foresight::foresee,
    risks: foresight::risks,
    ..DeletionCause::named(Cause::ControllerGone)
};

pub(super) const REPAIR_FIRST: &str = "Get the controller working again before the delete.";

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let stopped_later = || Some(controller_manager(context, context.moment.now)?.resting_on(Basis::LastResort));
    absent_when_due(context).or_else(stopped_later)
}

/// A controller that stopped after the deletion was overdue is not why it became so.
fn absent_when_due(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let unserved = || context.finalizers.iter().find_map(|pending| unserved(context, pending));
    Diagnosis::joined(of_each_finalizer(context)).or_else(unserved)
}

pub(super) fn of_each_finalizer(context: &DeletionContext<'_>) -> Vec<Diagnosis> {
    context.finalizers.iter().filter_map(|pending| of_finalizer(context, pending)).collect()
}

fn of_finalizer(context: &DeletionContext<'_>, pending: &PendingFinalizer<'_>) -> Option<Diagnosis> {
    if pending.is_built_in() {
        return Some(controller_manager(context, context.overdue_at())?.about([pending.finalizer.name.clone()]));
    }
    let Some(outage) = controllers::outage(context, pending) else { return unwatched(context, pending) };
    if outage.is_crash_loop {
        return None;
    }
    let workload = outage.workload.as_ref().unwrap_or(context.key);
    let mut fault = Fault::of(context, outage.absence, workload);
    if let Some(removal) = &outage.removal {
        fault = fault.with_removal(context, workload, removal);
    } else if matches!(outage.absence, Absence::NoPod { .. }) {
        fault = fault.with_hold(context, workload);
    }
    Some(fault.diagnosis(CAUSE.cause, context, pending, &outage))
}

/// What is wrong with a controller, in the words of a finding.
pub(super) struct Fault {
    /// A clause that follows "but".
    pub state: String,
    pub step: &'static str,
    pub command: String,
    pub evidence: Vec<Evidence>,
    pub is_observed: bool,
}

impl Fault {
    fn of(context: &DeletionContext<'_>, absence: &Absence<'_>, workload: &ObjectKey) -> Self {
        let (kind, command) = (&context.key.resource, kubectl("describe", workload, ""));
        let shown_by = |request: &Request, note: &str, state: String, step| Self {
            state,
            step,
            command: command.clone(),
            evidence: vec![request.cite(note)],
            is_observed: true,
        };
        match absence {
            Absence::NoPod { last_ended } => Self {
                state: "has no running pod".to_owned(),
                step: "Get the controller running again",
                command,
                evidence: last_ended
                    .iter()
                    .map(|end| {
                        end.cite(if workload.is(&Resource::PODS) {
                            format!("{workload} was gone")
                        } else {
                            format!("the last pod of {workload} was gone")
                        })
                    })
                    .collect(),
                is_observed: sight::knows_all_in(context.cluster, &workload.namespace),
            },
            Absence::Crashing { pod, exit, restarts, reason } => {
                let history = exit_history(*reason, *restarts);
                let note = format!("{} is not running ({history})", pod.key);
                let fault = shown_by(
                    exit,
                    &note,
                    format!("its container is not running ({history})"),
                    "Get the container running",
                );
                Self { command: kubectl("describe", &pod.key, ""), ..fault }
            }
            Absence::NotLeading { last_renewal } => {
                let state = "has stopped renewing its Lease".to_owned();
                shown_by(
                    last_renewal,
                    &format!("the controller of {kind} renewed its Lease for the last time"),
                    state,
                    "Get the controller running again, so that it wins its leader election",
                )
            }
            Absence::NotWatching { watch, watches_elsewhere: false } => {
                let state = format!("has stopped watching {kind}");
                shown_by(
                    watch,
                    &format!("its last watch of {kind} ended"),
                    state,
                    "Get the controller to watch that kind again",
                )
            }
            Absence::NotWatching { watch, watches_elsewhere: true } => {
                let state = format!("watches {kind} only in other namespaces");
                shown_by(
                    watch,
                    &format!("watched {kind} in another namespace"),
                    state,
                    "Get the controller to watch this namespace",
                )
            }
            Absence::NarrowedWatch { watch } => {
                let state = format!(
                    "now watches only the {kind} that match a selector, and has not touched this object since the \
                     delete"
                );
                let fault = shown_by(
                    watch,
                    &format!("watched {kind} with a selector"),
                    state,
                    "Make the object match the controller's selector, or widen that selector",
                );
                Self { is_observed: false, ..fault }
            }
        }
    }

    /// That the workload has been deleted says more than how its absence showed.
    fn with_removal(mut self, context: &DeletionContext<'_>, workload: &ObjectKey, removal: &Removal<'_>) -> Self {
        self.evidence.extend(removal.delete.map(|request| request.cite_delete(workload)));
        self.evidence.extend(controllers::traces_of(context.cluster, workload, context.moment.now));
        Self {
            state: "has been deleted".to_owned(),
            step: if removal.with_namespace && workload.namespace == context.key.namespace {
                // Many operators watch only the namespace that they run in.
                "Install the controller again in another namespace, and have it watch this one"
            } else if removal.with_namespace {
                "Install the controller again in another namespace"
            } else {
                "Install the controller again"
            },
            command: kubectl("get", context.key, "-o yaml"),
            is_observed: self.is_observed || removal.delete.is_some(),
            ..self
        }
    }

    /// Says who or what has stopped the controller on purpose.
    fn with_hold(mut self, context: &DeletionContext<'_>, workload: &ObjectKey) -> Self {
        let Some(object) = context.cluster.objects().get(workload) else { return self };
        if object.hold(HoldKind::ScaledDown).is_some() {
            let request = object.extras().scaled_down.as_ref();
            let by = request.map(|request| format!(" by {}", actor(&request.actor))).unwrap_or_default();
            self.state = format!("has been scaled to 0{by}");
            self.step = "Find out why the controller was scaled down, and scale it up again";
            self.evidence.extend(request.map(|request| request.cite_scale_down(workload)));
        } else if let Some(hold) = object.hold(HoldKind::Pause) {
            self.state = format!("has no running pod, and {}", hold.what);
            self.step = "Find out why the controller was stopped, and start it again";
        }
        self
    }

    pub(super) fn diagnosis(
        self,
        cause: Cause,
        context: &DeletionContext<'_>,
        pending: &PendingFinalizer<'_>,
        Outage { controller, workload, .. }: &Outage<'_>,
    ) -> Diagnosis {
        let subject = workload.as_ref().map_or_else(|| user(&controller.user), ToString::to_string);
        let reason = format!("{subject} {}, but {}", duty(pending), self.state);
        let (warning, cost) = (crd_warning(context), pending.cost_of_forcing());
        let advice = format!("{}. It then finishes the deletion by itself.{warning} {cost}", self.step);
        Diagnosis::new(cause, workload.as_ref().unwrap_or(context.key), reason, remedy(advice, self.command))
            .citing(pending.cite_addition(context.key).into_iter().chain(self.evidence))
            .naming(workload.is_none().then_some(&controller.user), None)
            .about([pending.finalizer.name.clone()])
            .observed_if(self.is_observed && !pending.is_guess)
    }
}

/// It follows the name of a finalizer's controller.
fn duty(pending: &PendingFinalizer<'_>) -> String {
    format!("{} remove {}", if pending.is_guess { "is probably meant to" } else { "should" }, pending.finalizer.name)
}

pub(super) fn exit_history(reason: Option<&Text>, restarts: u32) -> String {
    let reason = reason.map(|reason| format!("{reason}, ")).unwrap_or_default();
    format!("{reason}{}", count(restarts as usize, "restart"))
}

/// An installer finds a terminating CRD in place and leaves it, and the CRD then goes with its last object.
fn crd_warning(context: &DeletionContext<'_>) -> &'static str {
    let crd = context.cluster.objects().get(&Resource::CRDS.named("", &context.key.resource.to_string()));
    if crd.is_some_and(|crd| crd.deletion.is_some()) {
        " Its CRD is terminating too, and will be gone once its last object is. If you still need the CRD, apply it \
         again afterwards."
    } else {
        ""
    }
}

fn controller_manager(context: &DeletionContext<'_>, stopped_by: Time) -> Option<Diagnosis> {
    let name = &context.finalizers.iter().find(|pending| pending.is_built_in())?.finalizer.name;
    let liveness = controllers::controller_manager_liveness(context.cluster, context.deletion.requested_at());
    let Liveness::Absent(Absence::NotLeading { last_renewal }) = liveness else { return None };
    // The API server removes a CRD's finalizer itself.
    if context.key.is(&Resource::CRDS) || last_renewal.at > stopped_by {
        return None;
    }
    let lease = controllers::controller_manager_lease();
    let reason = format!("the controller manager should remove {name}, but has stopped renewing its Lease");
    let advice = "Get kube-controller-manager running again, or call whoever runs the control plane. Nothing in the \
                  cluster is cleaned up while it is down. Once it is back, the deletion finishes by itself.";
    let diagnosis = Diagnosis::new(CAUSE.cause, &lease, reason, remedy(advice, kubectl("get", &lease, "-o yaml")));
    Some(diagnosis.citing([last_renewal.cite("kube-controller-manager renewed its Lease for the last time")]))
}

fn unwatched(context: &DeletionContext<'_>, pending: &PendingFinalizer<'_>) -> Option<Diagnosis> {
    let (program, name) = (controllers::program_that_stopped_watching(context, pending)?, &pending.finalizer.name);
    let reason = format!("{program} added {name}, and no program of that name is watching {}", context.key.resource);
    let advice = format!(
        "Get that controller running again. It then finishes the deletion by itself. {}",
        pending.cost_of_forcing()
    );
    let diagnosis = Diagnosis::new(CAUSE.cause, context.key, reason, remedy(advice, context.show_field_managers()));
    Some(diagnosis.about([name.clone()]).naming(None, Some(program)).observed_if(false))
}

fn unserved<'a>(context: &DeletionContext<'a>, pending: &PendingFinalizer<'a>) -> Option<Diagnosis> {
    let (key, name) = (context.key, &pending.finalizer.name);
    let elsewhere =
        |workload: &Workload, limit| format!("{} is probably meant to remove {name}, but {limit}", workload.key);
    let (root, reason, step) = match controllers::unserved(context, pending)? {
        Unserved::ProgramMissing(program) => (
            key,
            format!(
                "{program} adds {name} to objects of this kind, but no workload of that name has permission to \
                     update the object"
            ),
            "Unless it runs outside the cluster, install that controller again",
        ),
        Unserved::WatchesElsewhere(workload) => (
            &workload.key,
            elsewhere(workload, format!("is configured to watch only {}", list(&workload.watched))),
            "Get the controller to watch this namespace",
        ),
        // This namespace may have had an instance of its own, so the other is not blamed.
        Unserved::AllowedElsewhere(workload) => (
            key,
            elsewhere(workload, format!("has permission to update {} only in other namespaces", key.resource)),
            "Give this namespace a controller again",
        ),
        Unserved::GivenByTool(_) => return None,
    };
    let advice = format!("{step}. It then finishes the deletion by itself. {}", pending.cost_of_forcing());
    let program = context.object.field_manager(name);
    let evidence = program.map(|program| {
        context.object.last_write.cite(format!("the managedFields of {key} say that {program} added {name}"))
    });
    let diagnosis =
        Diagnosis::new(CAUSE.cause, root, reason, remedy(advice, context.show_field_managers())).citing(evidence);
    Some(diagnosis.about([name.clone()]).naming(None, program).observed_if(false).resting_on(Basis::Trace))
}
