//! `overcommit` / `not_enforced`: a ResourceQuota whose limits have not reached its status for the grace, and whose
//! live objects exceed them.
//!
//! Admission enforces `status.hard`, which the quota controller copies from the spec. Until it has, the quota looks
//! as if it were in force and refuses nothing.
//!
//! See <https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/resourcequota/resource_quota_controller.go>.

use super::stalled_controller;
use crate::engine::cluster::{Object, QuotaKey};
use crate::engine::facts::sight;
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::{Amounts, Cause, Confidence, Duration, Finding, FindingKind, ObjectKey, Resource};

/// A healthy controller gives a new quota its status well within this.
const STATUS_DELAY: Duration = Duration::seconds(5);

pub const RULE: Rule = Rule {
    id: "not_enforced",
    kind: FindingKind::Overcommit,
    triggers: &[Trigger::Namespace(Resource::QUOTAS)],
    needs: Needs::ControllerWrites,
    pending: "is exceeded and is not yet enforced",
    check,
    describe,
    tracking: Tracking::USUAL,
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    let (cluster, object) = (context.cluster, context.cluster.objects().get(key)?);
    // A write that hid its body may have given it a status.
    if excess(context, object)?.is_empty()
        || sight::may_have_changed_unseen(cluster, &key.resource, object.last_write.at)
    {
        return None;
    }
    let since = object.quota()?.hard.is_empty().then_some(object.first.at);
    // Any object that is counted may have gone in a gap.
    let counted_since = cluster.objects().namespace_state(&key.namespace)?.created.or(sight::first_event(cluster))?;
    Some(Candidate::new(since, context.settings.grace, counted_since.min(object.last_seen)))
}

/// How far the live objects are over the limits that the status lacks, or has higher than the spec.
fn excess(context: &RuleContext<'_>, object: &Object) -> Option<Amounts> {
    let (cluster, quota) = (context.cluster, object.quota().filter(|quota| quota.declared != quota.hard)?);
    let usage = &cluster.objects().namespace_state(&object.key.namespace)?.usage;
    let unenforced =
        quota.declared.iter().filter(|(name, limit)| quota.hard.get(name).is_none_or(|hard| hard > *limit));
    let over = unenforced.filter_map(|(name, limit)| {
        let quota_key = QuotaKey::of(name).filter(|quota_key| sight::shows_releases(cluster, &quota_key.resource))?;
        let over = usage.total(&quota_key, &quota.scopes)? - limit;
        let is_shown =
            over.is_positive() && (sight::shows_quota_status(cluster) || has_let_in(context, object, &quota_key));
        is_shown.then(|| (name.clone(), over))
    });
    Some(over.collect())
}

/// Where the log has no quota's status at all, the policy may be hiding them. But a quota that was in force would not
/// have let its namespace grow beyond the limit.
fn has_let_in(context: &RuleContext<'_>, quota: &Object, quota_key: &QuotaKey) -> bool {
    let scopes = quota.quota().map_or(&[][..], |quota| &quota.scopes);
    let mut members = context.cluster.objects().members_of_kind(&quota.key.namespace, &quota_key.resource);
    members.any(|object| {
        object.creation().is_some_and(|creation| creation.began > quota.last_write.at + STATUS_DELAY)
            && quota_key.share_of(object, scopes).is_positive()
    })
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let object = context.cluster.objects().get(key)?;
    let amounts = excess(context, object)?;
    let is_whole = sight::knows_all_in(context.cluster, &key.namespace);
    let at_least = if is_whole { "" } else { "at least " };
    let state = if object.quota()?.hard.is_empty() {
        "has no status"
    } else {
        "has limits in its spec that are not in its status"
    };
    let summary = format!("{key} {state}, so it is not enforced, and live objects exceed it by {at_least}{amounts}.");
    let found = Finding {
        amounts,
        confidence: Confidence::observed_if(is_whole && sight::shows_quota_status(context.cluster)),
        evidence: vec![object.last_write.cite(format!("{key} {state}"))],
        ..finding(RULE.kind, Cause::NotEnforced, key, summary, stalled_controller::remedy_for_silence())
    };
    Some(match stalled_controller::since(context, object.last_write.at) {
        Some(stall) => stall.explain(found),
        None => found,
    })
}
