//! `overcommit` / `usage_over_hard`: a ResourceQuota whose usage is above its limit for longer than the grace.
//!
//! The quota then refuses everything that needs more, so a pod that ends cannot be replaced.
//! Admission never lets this happen, so the limit was lowered or came late. A quota that is merely full is no finding.
//!
//! See <https://kubernetes.io/docs/concepts/policy/resource-quotas/>.

use crate::engine::facts::sight;
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{kubectl, remedy};
use crate::model::{Amounts, Cause, Finding, FindingKind, ObjectKey, Quantity, Quota, Resource, Text};

pub const RULE: Rule = Rule {
    id: "usage_over_hard",
    kind: FindingKind::Overcommit,
    triggers: &[Trigger::Namespace(Resource::QUOTAS)],
    needs: Needs::ControllerWrites,
    pending: "uses more than its limit",
    check,
    describe,
    tracking: Tracking::USUAL,
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    let object = context.cluster.objects().get(key).filter(|_| sight::shows_quota_status(context.cluster))?;
    let is_over = excess(object.quota()?).next().is_some();
    is_over.then_some(Candidate::new(None, context.settings.grace, object.last_seen))
}

fn excess(quota: &Quota) -> impl Iterator<Item = (Text, Quantity)> {
    let over = quota.hard.beside(&quota.used).map(|(name, hard, used)| (name, used.unwrap_or_default() - hard));
    over.filter(|(_, excess)| excess.is_positive()).map(|(name, excess)| (name.clone(), excess))
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let object = context.cluster.objects().get(key)?;
    let amounts: Amounts = excess(object.quota()?).collect();
    let summary = format!("{key} is over its limit by {amounts}, so it refuses anything that needs more.");
    let advice = "Raise the limit, or scale down what you can spare. Running pods keep running, but a replacement would be \
         refused.";
    let remedy = remedy(advice, kubectl("describe", key, ""));
    let evidence = vec![object.cite_usage(&amounts)];
    Some(Finding { amounts, evidence, ..finding(RULE.kind, Cause::UsageOverHard, key, summary, remedy) })
}
