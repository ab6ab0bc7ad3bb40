//! `phantom_reservation` / `usage_drift`: a ResourceQuota whose `status.used` exceeds its live objects.
//!
//! The quota then refuses requests for which there is room.
//! Admission charges a quota before the object is stored and never takes that back, and a deletion is credited only
//! when the quota controller recounts. Both are ordinary for a moment. It is a finding after the grace, or after 10
//! seconds once it has turned a request away.
//!
//! See <https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/resourcequota/resource_quota_controller.go>.

use std::collections::BTreeSet;

use super::unreleased_pods::{self, Unreleased};
use super::{quoted_drift, stalled_controller};
use crate::engine::cluster::Object;
use crate::engine::cluster::quota::causes::{DriftCause, DriftReason};
use crate::engine::facts::sight;
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{kubectl, list, refusals, remedy};
use crate::model::{
    Amounts, Cause, Confidence, Duration, Finding, FindingKind, GroupKey, Likeness, ObjectKey, Remedy, Resource,
};

const GRACE_WHEN_DENYING: Duration = Duration::seconds(10);

const AWAITS_RECOUNT: &str = "The quota controller corrects this at its next recount, within five minutes. To make it \
                              recount now, change the quota's `hard`. A recount affects no workload.";

pub const RULE: Rule = Rule {
    id: "usage_drift",
    kind: FindingKind::PhantomReservation,
    triggers: &[Trigger::Namespace(Resource::QUOTAS), Trigger::HeldQuota(Resource::QUOTAS)],
    needs: Needs::ControllerWrites,
    pending: "is charged for more than its objects use",
    check,
    describe,
    tracking: Tracking::USUAL,
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    let drift_state = context.cluster.drift_state(key)?;
    if let Some(refused) = quoted_drift::oldest(context, key) {
        let must_last = context.settings.grace.min(GRACE_WHEN_DENYING);
        return Some(Candidate::new(Some(refused.streak.same_usage_since), must_last, refused.streak.heard));
    }
    let since = drift_state.drifts().map(|drift| drift.since).min();
    let since = since.or_else(|| Some(unreleased_pods::of(context, key)?.since))?;
    let object = context.cluster.objects().get(key)?;
    // A write that hid its body may have been the recount.
    if sight::may_have_changed_unseen(context.cluster, &key.resource, since.max(object.last_write.at)) {
        return None;
    }
    let grace = context.settings.grace;
    let must_last = if drift_state.drift_denial_count > 0 { grace.min(GRACE_WHEN_DENYING) } else { grace };
    Some(Candidate::new(Some(since), must_last, object.last_seen.max(since)))
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    if let Some(refused) = quoted_drift::oldest(context, key) {
        return Some(quoted_drift::describe(context, &refused));
    }
    let (object, drift_state) = (context.cluster.objects().get(key)?, context.cluster.drift_state(key)?);
    if drift_state.drifts().next().is_none() {
        return describe_unreleased(context, object);
    }
    let used = &object.quota()?.used;
    let amounts: Amounts =
        drift_state.drifts().map(|it| (it.key.clone(), used.get_or_zero(it.key) - it.observed)).collect();
    let cause = drift_state.drifts().map(|drift| drift.cause).max_by_key(|cause| cause.at)?;
    let denials = drift_state.drift_denial_count;
    let (why, note) = match cause.reason {
        DriftReason::Released => (
            "objects that have been deleted or have finished",
            "an object was deleted or finished, and the quota was not recounted",
        ),
        DriftReason::FailedWrite => (
            "requests that passed admission and then failed",
            "a request failed after the quota had been charged for it",
        ),
        DriftReason::PastGrace => {
            ("pods that are long past their grace period", "a pod was deleted, and should no longer be charged")
        }
        DriftReason::Shrunk => {
            ("resources that its objects no longer ask for", "an object was changed to ask for less")
        }
        DriftReason::Listed => (
            "objects that were not there when the cluster was listed",
            "the objects in the quota's namespace use less than it is charged",
        ),
    };
    let summary = format!("{key} is charged {amounts} for {why}{}.", refusals(denials));
    let mut evidence = vec![object.cite_usage(&amounts), cause.request.cite(note)];
    let denial = drift_state.denials.iter().rfind(|denial| denials > 0 && !denial.drift.is_empty());
    evidence.extend(denial.map(|denial| denial.failure.request.cite(denial.failure.error.message.as_str())));
    // Silence says something about the controller only once it should have written.
    let is_overdue = !cause.reason.awaits_resync() || cause.is_resync_overdue(context.now);
    let remedy = remedy_for(key, cause, is_overdue);
    let found = Finding { amounts, denials, evidence, ..finding(RULE.kind, Cause::UsageDrift, key, summary, remedy) };
    Some(match stalled_controller::since(context, cause.at).filter(|_| is_overdue) {
        Some(stall) => stall.explain(found),
        None if cause.reason == DriftReason::PastGrace => with_dead_nodes(context, found),
        None => found,
    })
}

fn describe_unreleased(context: &RuleContext<'_>, quota: &Object) -> Option<Finding> {
    let key = &quota.key;
    let Unreleased { first, amounts, .. } = unreleased_pods::of(context, key)?;
    let summary = format!("{key} is charged at least {amounts} for pods that are long past their grace period.");
    let deleted = first.deletion.as_ref()?.first_seen.cite_delete(&first.key);
    let evidence = vec![quota.cite_usage(&amounts), deleted];
    let remedy = remedy(AWAITS_RECOUNT, kubectl("describe", key, ""));
    let found = finding(RULE.kind, Cause::UsageDrift, key, summary, remedy);
    Some(with_dead_nodes(context, Finding { amounts, evidence, confidence: Confidence::Inferred, ..found }))
}

fn remedy_for(key: &ObjectKey, cause: &DriftCause, is_overdue: bool) -> Remedy {
    let advice = match cause.reason {
        DriftReason::FailedWrite => {
            "Stop the client that repeats the failing request. The quota controller corrects the usage within five \
             minutes, or at once if you change the quota's `hard`. That affects no workload."
        }
        _ if is_overdue => return stalled_controller::remedy_for_silence(),
        _ => AWAITS_RECOUNT,
    };
    remedy(advice, kubectl("describe", key, ""))
}

/// Where the pods that are past their grace period wait for nodes that have stopped reporting, those are the roots.
fn with_dead_nodes(context: &RuleContext<'_>, mut found: Finding) -> Finding {
    let cluster = context.cluster;
    let recounted = cluster.drift_state(&found.object).and_then(|drift_state| drift_state.recounted);
    let (mut nodes, mut first) = (BTreeSet::new(), None);
    for pod in cluster.objects().members_of_kind(&found.object.namespace, &Resource::PODS) {
        let Some(deletion) = pod.deletion.as_ref().filter(|deletion| deletion.is_past_charging) else { continue };
        if Some(deletion.mark.end_of_charge()) > recounted
            && let Some(diagnosis) = context.diagnoses.of(pod).filter(|it| it.cause == Cause::NodeUnresponsive)
        {
            nodes.extend(diagnosis.roots.iter().cloned());
            found.waits_on.push(pod.key.clone());
            first.get_or_insert(diagnosis);
        }
    }
    let Some(diagnosis) = first else { return found };
    found.evidence.extend(diagnosis.evidence.first().cloned());
    let advice = format!(
        "The quota controller frees this at its next recount, within five minutes. {}",
        diagnosis.remedy.advice
    );
    let verb = if nodes.len() == 1 { "has" } else { "have" };
    Finding {
        summary: format!("{} They wait for {}, which {verb} stopped reporting.", found.summary, list(&nodes)),
        roots: nodes.into_iter().collect(),
        remedy: remedy(advice, diagnosis.remedy.command.clone()),
        group: GroupKey::Roots(Likeness::default()),
        ..found
    }
}
