//! `finalizer_pending`: every finalizer's controller shows signs of life, and reports no failure.
//!
//! For example, it waits for a cloud to delete a database, or the object is paused. The root is the object.

use super::DeletionCause;
use crate::engine::cluster::{FinalizerController, Liveness, SignOfLife};
use crate::engine::diagnosis::{DeletionContext, Diagnosis, Doomed, Foresight, Outlook};
use crate::engine::facts::controllers::{self, Fate};
use crate::engine::facts::holds::{self, Wait};
use crate::engine::facts::{PendingFinalizer, nodes, sight, users};
use crate::model::wording::{kubectl, remedy, user};
use crate::model::{Cause, Duration, Evidence, HoldKind, Problem, Request, Resource, Verdict};

pub const CAUSE: DeletionCause =
    DeletionCause { diagnose, standing, foresee, ..DeletionCause::named(Cause::FinalizerPending) };

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let wait = holds::of(context).map(|wait| on_hold(context, &wait));
    in_grace_period(context).or(wait).or_else(|| at_work(context))
}

fn standing(context: &DeletionContext<'_>) -> Option<Problem> {
    // The catalogue would have a pause that stops the deletions of a controller that it knows.
    let is_unknown = context.foreign_finalizers().any(|pending| pending.known.is_none());
    let wait = holds::of(context).filter(|wait| wait.kind != HoldKind::PossiblePause || is_unknown)?;
    let verdict = Verdict::blocked_if(matches!(wait.kind, HoldKind::Pause | HoldKind::Confirmation));
    Some(Problem::diagnosed(verdict, context.key, on_hold(context, &wait)))
}

fn on_hold(context: &DeletionContext<'_>, Wait { kind, on, what }: &Wait<'_>) -> Diagnosis {
    let (effect, advice) = match kind {
        HoldKind::Confirmation => (
            "its controller waits for a person to confirm the delete",
            "If the delete is intended, approve it in the way that this controller documents. Whatever the \
             confirmation protects is then deleted too.",
        ),
        HoldKind::Hook => (
            "its controller waits until the hook's owner removes the hook",
            "Find out from the hook's owner why it has not finished. Removing the hook by hand skips its work.",
        ),
        HoldKind::Pause => ("its controller does nothing with it, not even finish a deletion", RESUME),
        _ => ("its controller may be ignoring it", RESUME),
    };
    let subject = if on.key == *context.key { "it".to_owned() } else { on.key.to_string() };
    let reason = format!("{subject} {what}, so {effect}");
    let diagnosis =
        Diagnosis::new(CAUSE.cause, context.key, reason.clone(), remedy(advice, kubectl("get", &on.key, "-o yaml")));
    let evidence = on
        .last_write
        .cite_deed(format!("made the last change to {}, which {what}", on.key), format!("{} {what}", on.key));
    diagnosis.naming(None, Some(&reason.into())).citing([evidence]).observed_if(*kind != HoldKind::PossiblePause)
}

const RESUME: &str = "Find out who paused it and why. Once it is resumed, its controller finishes the deletion.";

/// Nothing is overdue about the pod itself, but whatever waits for it may be.
fn in_grace_period(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let end = Some(context.deletion.mark.due).filter(|end| context.awaits_kubelet() && *end > context.moment.now)?;
    let advice = format!(
        "The grace period of {} lasts until {}, and the kubelet waits that long for the pod to stop by itself. Find \
         out what the pod is still doing. Force-deleting it leaves its containers running until then.",
        context.key,
        end.brief()
    );
    let reason = format!("its grace period lasts until {}", end.brief());
    Some(Diagnosis::new(CAUSE.cause, context.key, reason, remedy(advice, context.describe_itself())))
}

fn at_work(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let cluster = context.cluster;
    let would_show_failures = sight::shows_complaints_about(cluster, context.object);
    if !would_show_failures || !context.finalizers.iter().all(|pending| is_attended(context, pending)) {
        return None;
    }
    let Some(pending) = context.finalizers.iter().min_by_key(|pending| pending.is_built_in()) else {
        return kubelet(context);
    };
    let (sign, evidence) = sign_of_life(context, pending)?;
    let report = context.deletion.report.as_ref();
    let status = report.map(|(_, report)| format!("; its status says \"{}\"", report.text)).unwrap_or_default();
    let reason = format!("{} {sign}, but has not removed {}{status}", controller_name(pending), pending.finalizer.name);
    let user = pending.live_controller().map(|controller| &controller.user);
    let workload = pending.live_controller().and_then(|controller| cluster.workload_of(controller));
    let command =
        workload.map_or_else(|| context.describe_itself(), |workload| kubectl("logs", &workload, "--tail=200"));
    let advice = format!(
        "Read the controller's log, since many controllers report errors nowhere else. If this clean-up is just slow, \
         give the finalizer a longer SLO in the config file. {}",
        pending.cost_of_forcing()
    );
    let diagnosis = Diagnosis::new(Cause::FinalizerPending, context.key, reason, remedy(advice, command))
        .about([pending.finalizer.name.clone()]);
    let reported =
        report.map(|(request, report)| request.cite(format!("the status of {} says: {}", context.key, report.text)));
    let diagnosis =
        diagnosis.naming(user, report.map(|(_, report)| &report.text)).citing(evidence.into_iter().chain(reported));
    // A status in words that are not known here may be an error, and a Job that is tied to nothing may be its clean-up.
    let runs_jobs = context.accounts().any(|account| account.has_written(&Resource::JOBS));
    Some(diagnosis.observed_if(!pending.is_guess && report.is_none() && !runs_jobs && !pending.waits_for_users()))
}

fn is_attended(context: &DeletionContext<'_>, pending: &PendingFinalizer<'_>) -> bool {
    // A finalizer that waits for other objects is explained only by a log that would have those.
    let would_show_blockers = users::knows_all_near(context);
    if pending.is_built_in() {
        // While a pod remains, a namespace's conditions say nothing of it.
        let may_hide_pod =
            context.key.is(&Resource::NAMESPACES) && !sight::shows_ends(context.cluster, &Resource::PODS);
        return would_show_blockers && !may_hide_pod;
    }
    // That some program watches its kind does not show that the finalizer's own controller is alive.
    let is_its_own = |controller: &FinalizerController| {
        let account = context.cluster.account(&controller.user);
        controllers::is_tied(context, pending)
            || account.is_some_and(|account| account.writes_status_of(&context.key.resource))
    };
    pending.live_controller().is_some_and(is_its_own) && (would_show_blockers || !pending.waits_for_users())
}

fn controller_name(pending: &PendingFinalizer<'_>) -> String {
    let seen = pending.live_controller().map(|controller| user(&controller.user));
    seen.or(pending.known.map(|known| known.controller.clone())).unwrap_or_else(|| "its controller".to_owned())
}

/// A clause that says how its controller has shown itself.
fn sign_of_life(
    context: &DeletionContext<'_>,
    pending: &PendingFinalizer<'_>,
) -> Option<(&'static str, Option<Evidence>)> {
    let built_in = pending
        .is_built_in()
        .then(|| controllers::controller_manager_liveness(context.cluster, context.deletion.requested_at()));
    let mut all = built_in.iter().chain(pending.controllers.iter().map(|(_, liveness)| liveness));
    // The latest request would change with every event, and a finding's evidence should not.
    let cite = |request: &Request, note: String| Some(request.cite(note));
    all.find_map(|liveness| match liveness {
        Liveness::Alive(SignOfLife::Request) => Some(("has made requests since the delete", None)),
        Liveness::Alive(SignOfLife::Watch(watch)) => {
            Some(("is watching objects of its kind", cite(watch, format!("began to watch {}", context.key.resource))))
        }
        Liveness::Alive(SignOfLife::RunningPod(pod)) => {
            Some(("has a running pod", cite(&pod.last_write, format!("the controller's {} is running", pod.key))))
        }
        Liveness::Absent(_) | Liveness::Unknown => None,
    })
}

fn kubelet(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let node = &context.object.pod().filter(|_| context.awaits_kubelet())?.node;
    if !nodes::has_renewed_lease_since(context.cluster, node, context.deletion.requested_at()) {
        return None;
    }
    let reason =
        "its node is up (it has renewed its Lease since the delete), but the kubelet has not finished stopping the pod"
            .to_owned();
    let advice = "Read the kubelet's log on its node. A volume that cannot be unmounted is the usual reason.";
    Some(Diagnosis::new(Cause::FinalizerPending, context.key, reason, remedy(advice, context.describe_itself())))
}

/// A delete is clear only if each finalizer has a known controller at work.
fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    for doomed in &foresight.doomed {
        assume_prompt_stop(&doomed.context, outlook);
        for pending in doomed.context.foreign_finalizers() {
            match controllers::fate(foresight.plan, &doomed.context, pending) {
                Fate::Runs(controller) => foresee_running(doomed, pending, controller, outlook),
                Fate::Unknown => {
                    outlook.unattributed.push(doomed.context.key.clone());
                    if !doomed.has_standing_problem {
                        let reason =
                            format!("nothing shows that the controller of {} is running", pending.finalizer.name);
                        outlook.add(doubt(&doomed.context, reason));
                    }
                }
                Fate::Stopped(_) | Fate::MayBeStopped(_) => {}
            }
        }
    }
}

fn assume_prompt_stop(context: &DeletionContext<'_>, outlook: &mut Outlook) {
    let grace = context.deletion.mark.grace();
    if grace > context.moment.settings.slo(context.key, &[]).max(Duration::minutes(5)) {
        let seconds = context.deletion.mark.grace_seconds;
        outlook.assume(
            format!("A pod with a grace period of {seconds} seconds stops long before that period ends."),
            context.key,
        );
    }
}

fn foresee_running(
    doomed: &Doomed<'_>,
    pending: &PendingFinalizer<'_>,
    controller: &FinalizerController,
    outlook: &mut Outlook,
) {
    let (context, name) = (&doomed.context, &pending.finalizer.name);
    outlook.reliance.workloads.extend(context.cluster.workload_of(controller));
    outlook.reliance.users.insert(controller.user.clone());
    let is_its_creator = context.object.creation().is_some_and(|creation| creation.actor.user == controller.user);
    if !controllers::is_tied(context, pending) && !is_its_creator && !doomed.has_standing_problem {
        outlook.unattributed.push(context.key.clone());
        outlook.add(doubt(
            context,
            format!("{} probably removes {name}, but nothing confirms that", user(&controller.user)),
        ));
    } else if let Some((lapse, request)) = context.cluster.lapse(controller, context.key) {
        let reason = format!("{} should remove {name}, but {lapse}", user(&controller.user));
        outlook.add(
            doubt(context, reason)
                .citing([request.cite(format!("this is the last sign of life from the controller of {name}"))]),
        );
    }
}

fn doubt(context: &DeletionContext<'_>, reason: String) -> Problem {
    let remedy = remedy(
        "Find out which controller owns the finalizer, and check that it is running.",
        context.show_field_managers(),
    );
    Problem::new(Verdict::Unknown, CAUSE.cause, context.key, context.key, reason, remedy)
}
