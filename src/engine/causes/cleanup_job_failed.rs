//! `cleanup_job_failed`: the Job that cleans up for the object has failed, or has nowhere to run.
//!
//! For example, a chart's delete hook cannot be created, because its namespace is terminating. If the Job failed while it
//! waited for another deletion, the chain goes on through that.
//!
//! See <https://helm.sh/docs/topics/charts_hooks/>.

use super::DeletionCause;
use crate::engine::diagnosis::{Blocker, DeletionContext, Diagnosis, Foresight, Outlook};
use crate::engine::facts::jobs::{self, Expected, Ground, Place, Run};
use crate::engine::facts::refusals::Refusal;
use crate::engine::facts::sight;
use crate::model::wording::{kubectl, list, quoted, remedy};
use crate::model::{Cause, ErrorReason, ObjectKey, Problem, Verdict};

pub const CAUSE: DeletionCause = DeletionCause {
    diagnose,
    needs_controller_writes: false,
    foresee,
    ..DeletionCause::named(Cause::CleanupJobFailed)
};

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let refused = context.refusals().find_map(|refusal| refused(context, refusal));
    refused.or_else(|| jobs::runs(context).into_iter().find_map(|run| failed(context, run)))
}

fn refused(context: &DeletionContext<'_>, refusal: &Refusal) -> Option<Diagnosis> {
    let Some(job) = &refusal.job else {
        let is_homeless_hook = refusal.reason == ErrorReason::NamespaceMissing && refusal.is_of_hook();
        return is_homeless_hook
            .then(|| missing_namespace(context, CAUSE.cause, refusal).explaining(refusal, &refusal.message));
    };
    let (reason, advice) = match refusal.reason {
        ErrorReason::NamespaceTerminating => (
            "its namespace is terminating",
            "Nothing can be created in that namespace any more. Do the clean-up by hand, then remove the finalizer. \
             Next time, delete the object before its namespace.",
        ),
        ErrorReason::NamespaceMissing => (
            "its namespace no longer exists",
            "Recreate the namespace, with whatever the Job needs in it. The controller then tries again and runs the \
             Job. Next time, delete the object before that namespace.",
        ),
        ErrorReason::Rejected => {
            (refusal.message.as_str(), "Fix what the message names. The controller then tries again and runs the Job.")
        }
        _ => return None,
    };
    let diagnosis =
        Diagnosis::new(CAUSE.cause, context.key, reason.to_owned(), remedy(advice, context.describe_itself()));
    Some(diagnosis.explaining(refusal, &job.name).naming(None, Some(&job.name)))
}

pub(super) fn missing_namespace(context: &DeletionContext<'_>, cause: Cause, refusal: &Refusal) -> Diagnosis {
    let namespace = &refusal.target.namespace;
    let advice = "Create the namespace again, let the deletion finish, and then delete the namespace once more.";
    let remedy = remedy(advice, create_namespace(namespace));
    Diagnosis::new(cause, context.key, format!("namespace {namespace} no longer exists"), remedy)
}

fn create_namespace(name: &str) -> String {
    format!("kubectl create namespace {}", quoted(name))
}

fn failed(context: &DeletionContext<'_>, run: Run<'_>) -> Option<Diagnosis> {
    let reason = format!("its clean-up {} failed ({})", run.job, run.failure?);
    let awaited = awaited_by(context, &run);
    let names = list(awaited.iter().map(|(key, _)| key));
    let diagnosis = Diagnosis::through(CAUSE.cause, format!("{reason} while waiting for {names}"), &awaited);
    let diagnosis = diagnosis.unwrap_or_else(|| {
        let advice = "Find out why the Job failed, and fix that. Then delete the Job, so that its controller runs it \
                      again.";
        Diagnosis::new(CAUSE.cause, context.key, reason, remedy(advice, kubectl("logs", run.job, "--all-containers")))
    });
    Some(
        diagnosis
            .naming(None, Some(&run.job.name))
            .citing(run.evidence)
            .observed_if(run.is_certain)
            .resting_on(run.basis),
    )
}

pub(super) fn awaited_by(context: &DeletionContext<'_>, run: &Run<'_>) -> Vec<Blocker> {
    context.blockers(run.awaited.iter().filter_map(|key| context.cluster.objects().get(key)))
}

fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    for job in &foresight.jobs {
        let (place, namespace) = (job.place(foresight.plan), &job.namespace);
        outlook.reliance.job_namespaces.insert(namespace.name.clone());
        if job.goes_beside_its_owner(foresight.plan) && !matches!(place, Place::Moot) {
            // If the plain delete has these two in the right order, an order of ours must keep that.
            outlook.comes_too_soon(foresight.plan, &job.owner, namespace);
        }
        match place {
            Place::Open => foresee_hook(foresight, job, outlook),
            Place::Moot => {}
            Place::GoesToo => outlook.add_stranded(namespace_goes(job), namespace),
            Place::GoesFirst => outlook.add(namespace_goes(job)),
            Place::Terminating => {
                let advice = "Wait until the namespace is gone and create it again, or do the clean-up by hand.";
                outlook.add(namespace_unavailable(job, "is terminating", advice, kubectl("describe", namespace, "")));
            }
            Place::Missing => {
                let advice = "Create the namespace before the delete.";
                outlook.add(namespace_unavailable(job, "does not exist", advice, create_namespace(&namespace.name)));
            }
        }
    }
}

fn foresee_hook(foresight: &Foresight<'_>, job: &Expected<'_>, outlook: &mut Outlook) {
    let hook = match job.ground {
        Ground::Declared(hook) => hook,
        Ground::MayHaveHook => {
            outlook.assume(
                "If it has a delete hook, that hook can start and succeeds. To check a chart's hooks, pass --hooks."
                    .to_owned(),
                &job.owner,
            );
            return;
        }
        Ground::Precedent(_) | Ground::ControllerMakesJobs => return,
    };
    outlook.assume(format!("The delete hook {} succeeds.", hook.key), &job.owner);
    let Some(account) = &hook.account else { return };
    let fate = if sight::exists(foresight.moment.cluster, account).is_no() {
        "does not exist"
    } else if hook.runs_last && foresight.plan.has(account) {
        "will already have been deleted"
    } else {
        return;
    };
    let reason = format!("its delete hook, {}, runs as {account}, which {fate}", hook.key);
    let remedy =
        remedy("Give the hook a service account that still exists when the hook runs.", kubectl("get", account, ""));
    outlook.add(Problem::new(Verdict::Blocked, CAUSE.cause, &job.owner, account, reason, remedy));
}

fn namespace_goes(job: &Expected<'_>) -> Problem {
    let advice = match job.ground {
        Ground::Precedent(_) | Ground::Declared(_) => "Delete the object first, and wait until it is gone.",
        Ground::MayHaveHook | Ground::ControllerMakesJobs => "If it does, keep the namespace until the Job has run.",
    };
    namespace_unavailable(job, "this delete also removes", "", kubectl("get", &job.owner, "")).advising(advice)
}

fn namespace_unavailable(job: &Expected<'_>, state: &str, advice: &str, command: String) -> Problem {
    let (owner, namespace): (&ObjectKey, _) = (&job.owner, &job.namespace);
    let Some((need, evidence)) = job.need() else {
        let reason = format!("it may {} in {namespace}, which {state}", possible_need(job));
        let remedy = remedy(format!("Check whether it does. {advice}"), command);
        return Problem::new(Verdict::Unknown, CAUSE.cause, owner, namespace, reason, remedy);
    };
    let reason = format!("{need} in {namespace}, which {state}");
    let problem = Problem::new(Verdict::Blocked, CAUSE.cause, owner, namespace, reason, remedy(advice, command));
    problem.citing(evidence).inferred()
}

/// It follows "it may".
pub(super) fn possible_need(job: &Expected<'_>) -> &'static str {
    if matches!(job.ground, Ground::MayHaveHook) { "run a delete hook" } else { "need a clean-up Job" }
}
