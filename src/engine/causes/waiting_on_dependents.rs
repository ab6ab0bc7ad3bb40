//! `waiting_on_dependents`: the object waits for others that are terminating too. Their roots are its roots.
//!
//! That is a namespace's content, a CRD's resources, a foreground delete's dependents, what a deployer has applied, the
//! children that an object's own controller has deleted, and whatever its clean-up Job waits for.
//!
//! Kubernetes' side of this is in
//! <https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/garbagecollector/garbagecollector.go>.

use super::{DeletionCause, cleanup_job_failed};
use crate::engine::cluster::Object;
use crate::engine::diagnosis::{DeletionContext, Diagnosis};
use crate::engine::facts::{dependents, jobs, sight};
use crate::model::wording::{list, remedy};
use crate::model::{Cause, Severity};

pub const CAUSE: DeletionCause = DeletionCause { diagnose, ..DeletionCause::named(Cause::WaitingOnDependents) };

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    through_job(context).or_else(|| through_dependents(context)).or_else(|| by_conditions(context))
}

fn through_job(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    jobs::runs(context).into_iter().filter(|run| run.failure.is_none()).find_map(|run| {
        let awaited = cleanup_job_failed::awaited_by(context, &run);
        let reason = format!("its clean-up {} waits for {}", run.job, list(awaited.iter().map(|(key, _)| key)));
        Some(Diagnosis::through(CAUSE.cause, reason, &awaited)?.observed_if(run.is_certain))
    })
}

fn through_dependents(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let mut awaited = dependents::awaited(context);
    // Nobody need act on a pod inside its grace period, so it is named only if nothing else is in the way.
    let is_due = |object: &&Object| object.deletion.as_ref().is_some_and(|deletion| deletion.due <= context.moment.now);
    if awaited.iter().any(is_due) {
        awaited.retain(is_due);
    }
    let end_of_grace = awaited.iter().filter_map(|object| Some(object.deletion.as_ref()?.due)).max();
    let blockers = context.blockers(awaited);
    let mut reason = format!("it waits for {}", list(blockers.iter().map(|(key, _)| key)));
    if let Some(end) = end_of_grace.filter(|end| *end > context.moment.now) {
        reason += &format!(", whose grace period lasts until {}", end.brief());
    }
    Diagnosis::through(CAUSE.cause, reason, &blockers)
}

/// A namespace's conditions name what remains, even if those objects are not known.
fn by_conditions(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    // A failure to delete content is a cause of its own, and comes with the same conditions.
    if context.deletion.report.as_ref().is_some_and(|(_, report)| report.severity == Severity::Error) {
        return None;
    }
    let remaining = context.object.namespace().filter(|_| context.is_held_by("kubernetes"))?.remaining.as_ref()?;
    let reason =
        format!("it waits for contents that {} does not show ({remaining})", sight::source_name(context.cluster));
    let advice = "The namespace's conditions name the resources and finalizers that remain. Deal with those, and do \
                  not remove the namespace's own finalizer.";
    let diagnosis = Diagnosis::new(CAUSE.cause, context.key, reason, remedy(advice, context.describe_itself()));
    Some(
        diagnosis
            .naming(None, Some(remaining))
            .citing([context.object.last_write.cite(format!("a condition of {} says: {remaining}", context.key))])
            .observed_if(false),
    )
}
