//! `held_by_finished`: the request would fit without pods and Jobs that have finished.
//!
//! `count/pods` and `count/jobs.batch` count those too. For example, a CronJob's history fills the quota, and so it never
//! runs again.
//!
//! See <https://github.com/kubernetes/kubernetes/issues/119775>.

use std::collections::BTreeSet;

use super::{Case, Explanation, Idle, words};
use crate::engine::cluster::Object;
use crate::engine::facts::holders;
use crate::model::wording::{kinds, list, remedy};
use crate::model::{Amounts, Cause, HolderState, ObjectKey, Remedy, Resource};

pub(super) fn explain(case: &Case<'_>) -> Option<Explanation> {
    let idle = case.held_idle(HolderState::Finished)?;
    let mut keys: Vec<_> = idle.holdings.iter().map(|holding| &holding.object.key).collect();
    keys.sort();
    let what = kinds(&keys.iter().copied().cloned().collect::<Vec<_>>());
    let why = format!("{} is held by work that has finished ({what}): {}.", idle.held, words::names(&keys));
    let first = idle.holdings.first()?.object;
    let evidence = vec![first.last_write.cite(format!("{} has finished", first.key))];
    Some(Explanation {
        evidence,
        ..Explanation::of_idle(Cause::HeldByFinished, why, next_step(case, &idle, &keys), &idle)
    })
}

fn next_step(case: &Case<'_>, idle: &Idle<'_, '_>, all: &[&ObjectKey]) -> Remedy {
    let (retry, prevention) = (words::retry_note(case.refused), prevention(case, idle));
    let Some(doomed) = enough_to_delete(case, idle) else {
        let (command, note) = words::for_each("get", all);
        let advice = format!(
            "An owner or a GitOps tool may recreate what you delete here, and it would then run again. Delete only \
             what is safe to run twice, or raise the quota by {}.{note}{retry}{prevention}",
            case.refused.short
        );
        return remedy(advice, command);
    };
    let (command, note) = words::for_each("delete", &doomed);
    remedy(
        format!("Delete the objects in the command. Their logs and status are lost.{note}{retry}{prevention}"),
        command,
    )
}

/// All of a CronJob's history, and then the oldest of the rest until there is room. It is `None` if that would take one
/// that may be made again.
fn enough_to_delete<'a>(case: &Case<'a>, idle: &Idle<'_, 'a>) -> Option<Vec<&'a ObjectKey>> {
    let is_history = |object: &Object| holders::holder_of(case.refused.moment.cluster, object).is(&Resource::CRON_JOBS);
    let (history, rest): (Vec<_>, Vec<_>) =
        idle.holdings.iter().copied().partition(|holding| is_history(holding.object));
    // A Job has counted its finished pods, and does not replace them.
    let stays_gone = |object: &Object| object.workload().is_some() || !holders::is_managed(object);
    let (mut doomed, mut released) = (Vec::new(), Amounts::default());
    for holding in history.iter().chain(rest.iter().filter(|holding| stays_gone(holding.object))) {
        if doomed.len() >= history.len() && case.refused.would_fit_without(&released) {
            break;
        }
        doomed.push(&holding.object.key);
        released.add_all(&holding.amounts);
    }
    doomed.sort();
    (doomed.len() == idle.holdings.len() || case.refused.would_fit_without(&released)).then_some(doomed)
}

fn prevention(case: &Case<'_>, idle: &Idle<'_, '_>) -> String {
    let cluster = case.refused.moment.cluster;
    let owners: BTreeSet<_> = idle.holdings.iter().map(|holding| holders::holder_of(cluster, holding.object)).collect();
    let cron_jobs = list(owners.iter().filter(|owner| owner.is(&Resource::CRON_JOBS)));
    let mut jobs = owners.iter().filter_map(|owner| cluster.objects().get(owner)?.job());
    if !cron_jobs.is_empty() {
        format!(
            " To stop this happening again, lower successfulJobsHistoryLimit and failedJobsHistoryLimit in \
             {cron_jobs}, or set ttlSecondsAfterFinished."
        )
    } else if jobs.any(|job| job.outcome.is_some()) {
        " To stop this happening again, set a short ttlSecondsAfterFinished on new Jobs.".to_owned()
    } else {
        String::new()
    }
}
