//! `cleanup_failing`: the object's controller is at work, and reports errors in Events or in a status.
//!
//! For example, it cannot delete a bucket that is not empty. The root is the object that the error is about. A clean-up
//! also fails if an object that it needs has gone or is out of order, and that object is then the root.

use super::DeletionCause;
use crate::engine::diagnosis::{DeletionContext, Diagnosis, Foresight, Outlook};
use crate::engine::facts::complaints::{self, Complaint};
use crate::engine::facts::requisites::{self, Broken, Loss, Missing};
use crate::engine::facts::{holds, sight};
use crate::model::wording::{kubectl, remedy};
use crate::model::{Cause, HoldKind, ObjectKey, Phase, Problem, RequisiteKind, Verdict};
use crate::products;

pub const CAUSE: DeletionCause = DeletionCause {
    diagnose,
    needs_controller_writes: false,
    standing: |context| Some(Problem::diagnosed(Verdict::Blocked, context.key, lacks_requisite(context)?)),
    foresee,
    ..DeletionCause::named(Cause::CleanupFailing)
};

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    lacks_requisite(context)
        .or_else(|| Some(out_of_order(context, &requisites::broken(context)?)))
        .or_else(|| reported(context))
        .or_else(|| not_torn_down(context))
}

fn out_of_order(context: &DeletionContext<'_>, Broken { object, what, named_by }: &Broken<'_>) -> Diagnosis {
    let key = &object.key;
    let named = named_by.iter().skip(1).chain([object]);
    let links =
        named_by.iter().zip(named).map(|(from, to)| from.last_write.cite(format!("{} refers to {}", from.key, to.key)));
    let advice = with_cost(
        context,
        "Get that working again. The controller then tries again and finishes the \
                                     deletion.",
    );
    let reason = format!("its clean-up needs {key}, which {what}");
    Diagnosis::new(CAUSE.cause, key, reason, remedy(advice, kubectl("describe", key, "")))
        .citing(links.chain([object.last_write.cite(format!("{key} {what}"))]))
}

fn reported(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let Complaint { about, reporter, user, message, evidence, is_certain, basis } = complaints::latest(context)?;
    // Controllers report a wait as though it were an error.
    let explains_it = |kind| {
        let is_sure_wait = kind == HoldKind::Pause || (!is_certain && kind != HoldKind::PossiblePause);
        is_sure_wait || message.to_ascii_lowercase().contains("pause")
    };
    if holds::of(context).is_some_and(|wait| explains_it(wait.kind)) {
        return None;
    }
    let step = if message.contains("not found") && is_terminating(context, &context.key.namespace) {
        NO_WAY_BACK
    } else {
        "Fix the reported error. The controller then tries again and finishes the deletion."
    };
    let place = if about == *context.key { String::new() } else { format!(" about {about}") };
    let reason = format!("{reporter} reports \"{message}\"{place}");
    let diagnosis =
        Diagnosis::new(CAUSE.cause, &about, reason, remedy(with_cost(context, step), kubectl("describe", &about, "")));
    Some(diagnosis.naming(user.as_ref(), Some(&message)).citing([evidence]).observed_if(is_certain).resting_on(basis))
}

const NO_WAY_BACK: &str = "The missing object cannot be recreated in a terminating namespace. If this object can use \
                           a copy in another namespace, point it there. If not, do its clean-up by hand and then \
                           remove its finalizer.";

fn is_terminating(context: &DeletionContext<'_>, namespace: &str) -> bool {
    context.cluster.objects().get(&ObjectKey::namespace_named(namespace)).is_some_and(|found| found.deletion.is_some())
}

fn with_cost(context: &DeletionContext<'_>, step: &str) -> String {
    let cost = context.foreign_finalizers().next().map(|pending| format!(" {}", pending.cost_of_forcing()));
    format!("{step}{}", cost.unwrap_or_default())
}

fn lacks_requisite(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let Missing { key, named_by, end } =
        requisites::missing(context).filter(|_| !sight::hides_controllers(context.cluster))?;
    let step = if is_terminating(context, &key.namespace) {
        NO_WAY_BACK
    } else {
        "Recreate the missing object, and keep it until the deletion has finished."
    };
    let reason = format!("its clean-up needs {key}, which does not exist");
    let diagnosis =
        Diagnosis::new(CAUSE.cause, &key, reason, remedy(with_cost(context, step), context.describe_itself()));
    let named = named_by.last_write.cite(format!("{} refers to {key}", named_by.key));
    let evidence = [named].into_iter().chain(end.map(|end| end.cite(format!("{key} was gone"))));
    Some(diagnosis.citing(evidence).observed_if(named_by.key == *context.key))
}

/// A kubelet that cannot unmount a volume makes no Event. The pod has ended, and stays.
fn not_torn_down(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let pod = context.object.pod().filter(|pod| pod.phase == Phase::Finished && context.awaits_kubelet())?;
    let write = &context.object.last_write;
    if !(write.actor.is_node() || write.is_listing()) || context.deletion.mark.due > context.moment.now {
        return None;
    }
    let reason = "its containers have ended, but its kubelet has not finished tearing it down".to_owned();
    let advice = format!(
        "Read the kubelet's log on node {}. The usual reason is a volume that cannot be unmounted, and force-deleting \
         the pod would leave that volume mounted.",
        pod.node
    );
    let diagnosis = Diagnosis::new(CAUSE.cause, context.key, reason, remedy(advice, context.describe_itself()));
    Some(diagnosis.citing([write.cite(format!("the containers of {} have ended", context.key))]).observed_if(false))
}

fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    let plan = foresight.plan;
    for context in foresight.doomed.iter().map(|doomed| &doomed.context) {
        // The clean-up is skipped once any of these has gone.
        let stays = |broken: &Broken<'_>| {
            broken.named_by.iter().skip(1).chain([&broken.object]).all(|needed| !plan.has(&needed.key))
        };
        if let Some(broken) = requisites::broken(context).filter(stays) {
            let problem = Problem::standing(context.key, out_of_order(context, &broken));
            outlook.add(problem.advising("Get that working again before the delete."));
        }
    }
    for Loss { kind, object, needed } in requisites::losses(plan) {
        let (key, root) = (&object.key, &needed.key);
        let waits_for_it =
            needed.finalizers.iter().any(|finalizer| products::waits_for_users(&finalizer.name, &root.resource));
        if waits_for_it || !outlook.comes_too_soon(plan, key, root) {
            continue;
        }
        let reason = match kind {
            RequisiteKind::OfDependents => {
                format!("its dependents need {root} for their clean-up, and this delete may remove that first")
            }
            RequisiteKind::Credential => format!(
                "its clean-up may use the credentials in {root}, which this delete \
                                                  also removes"
            ),
            RequisiteKind::Own | RequisiteKind::Host | RequisiteKind::IfPresent => {
                format!("its clean-up needs {root}, which this delete also removes")
            }
        };
        let (verdict, advice) = if plan.has(key) {
            // A quick clean-up may win the race, and one that deletes many objects does not.
            (Verdict::blocked_if(kind == RequisiteKind::Own), "Delete this object first, and wait until it is gone.")
        } else {
            (Verdict::Harmful, "Keep what its clean-up needs, or first point it at a replacement.")
        };
        let problem =
            Problem::new(verdict, CAUSE.cause, key, root, reason, remedy(advice, kubectl("get", key, "-o yaml")));
        outlook.add_stranded(problem.inferred(), root);
    }
}
