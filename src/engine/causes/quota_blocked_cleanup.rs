//! `quota_blocked_cleanup`: a quota refuses what the deletion needs, which is usually a clean-up Job or its pod.
//!
//! For example, a chart's pre-delete hook cannot start in a full namespace, and so frees nothing. The root is the quota.
//!
//! See <https://kubernetes.io/docs/concepts/policy/resource-quotas/>.

use super::{DeletionCause, cleanup_job_failed};
use crate::engine::cluster::Cluster;
use crate::engine::diagnosis::{DeletionContext, Dependence, Diagnosis, Foresight, Outlook, Watchlist};
use crate::engine::facts::jobs::{self, Expected, Place};
use crate::engine::facts::quota_room::{self, Lack};
use crate::model::wording::{kubectl, list, remedy};
use crate::model::{Cause, ErrorReason, Problem, Risk, RiskCause, Time, Verdict};

pub const CAUSE: DeletionCause = DeletionCause {
    diagnose,
    needs_controller_writes: false,
    foresee,
    risks,
    ..DeletionCause::named(Cause::QuotaBlockedCleanup)
};

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    context.refusals().find_map(|refusal| {
        let ErrorReason::Quota { name, requested, .. } = &refusal.reason else { return None };
        let quota = context.cluster.quota_named(&refusal.target.namespace, name);
        let (reason, advice) = if refusal.message.contains("status unknown for quota") {
            let advice = "The quota controller has not yet counted one of the quota's resources. Check that \
                          kube-controller-manager is running, and that each key in spec.hard names a resource that \
                          exists.";
            (format!("{quota} has no usage in its status yet"), advice.to_owned())
        } else if requested.is_empty() {
            let advice = "Give the namespace a LimitRange with default requests and limits, or set them on the \
                          clean-up's pod.";
            (format!("{quota} requires requests or limits that the pod does not set"), advice.to_owned())
        } else {
            let advice =
                format!("Raise the quota by {requested} until the clean-up has run, or scale a workload down.");
            (format!("{quota} has no room for {}", list(requested.names())), advice)
        };
        let diagnosis = Diagnosis::new(CAUSE.cause, &quota, reason, remedy(advice, kubectl("describe", &quota, "")));
        Some(diagnosis.explaining(refusal, &refusal.message))
    })
}

fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    let plan = foresight.plan;
    for job in foresight.jobs.iter().filter(|job| matches!(job.place(plan), Place::Open)) {
        let Some(problem) = refusal_of(plan.cluster(), job) else { continue };
        let freeing = job
            .charge()
            .map(|charge| quota_room::workloads_freeing_quota(plan, &job.owner, &job.namespace.name, charge));
        match freeing.filter(|workloads| !workloads.is_empty()) {
            Some(workloads) => {
                let advice = format!(
                    "Raise the quota, or first delete {}, which this deletion would remove anyway.",
                    list(&workloads)
                );
                outlook.add_avoidable(problem.advising(advice), Dependence::Stranded, &workloads, &job.owner);
            }
            None => outlook.add(problem),
        }
    }
}

fn refusal_of(cluster: &Cluster, job: &Expected<'_>) -> Option<Problem> {
    let Lack { quota, full, unset } = quota_room::lack(cluster, &job.namespace.name, job.charge())?;
    let is_certain = !full.is_empty() || job.charge().is_some();
    let fault = if full.is_empty() {
        format!("requires {}, which the Job's pod {} not set", list(unset), if is_certain { "does" } else { "may" })
    } else {
        format!("has no room for {}", list(full))
    };
    let problem = |verdict, reason, advice| {
        Problem::new(
            verdict,
            CAUSE.cause,
            &job.owner,
            &quota.key,
            reason,
            remedy(advice, kubectl("describe", &quota.key, "")),
        )
    };
    let Some((need, precedent)) = job.need() else {
        let reason = format!("it may {}, and {} {fault}", cleanup_job_failed::possible_need(job), quota.key);
        return Some(problem(Verdict::Unknown, reason, "If it does, make room for the Job before the delete."));
    };
    let reason = format!("{need} and {} {fault}", quota.key);
    let advice = "Make room for the Job before the delete: raise the quota, scale a workload down, or add a \
                  LimitRange with the defaults that the quota requires.";
    let evidence = precedent.into_iter().chain([quota.last_write.cite(format!("{} {fault}", quota.key))]);
    Some(problem(Verdict::blocked_if(is_certain), reason, advice).citing(evidence).inferred())
}

fn risks(watchlist: &Watchlist<'_>) -> Vec<Risk> {
    let cluster = watchlist.moment.cluster;
    let risk = |object| {
        // Only a Job that is known to be needed can be sure to be refused.
        jobs::known_namespace(cluster, object)?;
        let problem = refusal_of(cluster, &jobs::expected(cluster, object)?)
            .filter(|problem| problem.verdict == Verdict::Blocked)?;
        let since = problem.evidence.iter().map(|evidence| evidence.at).fold(object.first.at, Time::max);
        Some(problem.into_risk(RiskCause::NoRoomForCleanup, "would hang", since))
    };
    let at_risk = watchlist.groups.iter().filter(|group| risk(group.sample).is_some());
    at_risk.flat_map(|group| group.keys).filter_map(|key| risk(cluster.objects().get(key)?)).collect()
}
