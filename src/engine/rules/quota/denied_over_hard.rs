//! `overcommit` / `usage_over_hard`, for a ResourceQuota whose body the log does not show.
//!
//! Its usage is above its limit, so a pod that ends cannot be replaced.
//! A denial quotes `used` and `hard` for the keys that refused the request, and they hold until the quota is next
//! written. The finding is `inferred`, and may lack keys that no denial named.
//!
//! The message is written in
//! <https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/apiserver/pkg/admission/plugin/resourcequota/controller.go>.

use crate::engine::cluster::Quoted;
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{kubectl, remedy};
use crate::model::{Amounts, Cause, Confidence, Finding, FindingKind, ObjectKey, Resource};

pub const RULE: Rule = Rule {
    id: "denied_over_hard",
    kind: FindingKind::Overcommit,
    triggers: &[Trigger::Namespace(Resource::QUOTAS)],
    needs: Needs::ControllerWrites,
    pending: "uses more than its limit",
    check,
    describe,
    tracking: Tracking::USUAL,
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    let quoted = context.cluster.quoted_status(context.cluster.objects().get(key)?)?;
    let rests_on = quoted.denials.last()?.request.at;
    (!excess(&quoted).is_empty()).then_some(Candidate::new(None, context.settings.grace, rests_on))
}

fn excess(quoted: &Quoted<'_>) -> Amounts {
    let over = quoted.hard.iter().map(|(name, hard)| (name.clone(), quoted.used.get_or_zero(name) - hard));
    over.collect::<Amounts>().positive()
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let quoted = context.cluster.quoted_status(context.cluster.objects().get(key)?)?;
    let (amounts, denial) = (excess(&quoted), quoted.denials.last()?);
    let summary = format!(
        "{key} is over its limit by {amounts}, according to the figures in the requests that it has \
                           refused."
    );
    let advice = "Raise the limit, or scale down what you can spare. Running pods keep running, but a replacement would be \
         refused.";
    let remedy = remedy(advice, kubectl("describe", key, ""));
    Some(Finding {
        amounts,
        confidence: Confidence::Inferred,
        evidence: vec![denial.request.cite(denial.error.message.as_str())],
        ..finding(RULE.kind, Cause::UsageOverHard, key, summary, remedy)
    })
}
