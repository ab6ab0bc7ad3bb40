//! Before a delete: a healthy webhook or policy is trusted as a healthy controller is, unless it has refused the like.

use super::{CAUSE, heed, own_words};
use crate::engine::diagnosis::{Foresight, Outlook};
use crate::engine::facts::admission::{self, Denial, Policy, Webhook};
use crate::engine::facts::plan::Entry;
use crate::engine::facts::{backends, dependents};
use crate::model::wording::{kubectl, remedy};
use crate::model::{AdmissionRules, Cause, DryRun, ErrorReason, ObjectKey, Problem, Resource, Verdict};

/// A webhook or a policy that would be asked.
struct Guard<'a> {
    noun: &'static str,
    /// What to call it in a sentence.
    name: String,
    root: &'a ObjectKey,
    rules: &'a AdmissionRules,
    /// What it has refused so far.
    denials: Vec<&'a Denial<'a>>,
}

pub fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    let (plan, cluster) = (foresight.plan, foresight.moment.cluster);
    let would_answer = |webhook: &Webhook<'_>| {
        webhook.rules.backend.as_ref().is_none_or(|backend| {
            !backends::is_down(cluster, webhook.configuration, backend).is_yes()
                && backends::removed_by(plan, backend).is_none()
        })
    };
    let denials = admission::denials(plan);
    let denied_for = |reason: ErrorReason| denials.iter().filter(|denial| *denial.reason == reason).collect();
    for webhook in admission::webhooks(cluster).filter(would_answer) {
        let (root, rules) = (&webhook.configuration.key, webhook.rules);
        let denials = denied_for(ErrorReason::WebhookDenied { webhook: rules.name.clone() });
        let guard = Guard { noun: "webhook", name: format!("webhook {} of {root}", rules.name), root, rules, denials };
        for entry in plan.entries().iter().filter(|entry| !webhook.applies_to(cluster, &entry.object.key).is_no()) {
            let singles_out =
                root.is(&Resource::VALIDATING_WEBHOOKS) && webhook.singles_out(cluster, &entry.object.key);
            guard.foresee(foresight, entry, singles_out, outlook);
        }
    }
    for policy in admission::policies(cluster) {
        let Policy { policy: object, binding, rules, .. } = policy;
        let denials = denied_for(ErrorReason::PolicyDenied { policy: rules.name.clone() });
        let guard = Guard { noun: "policy", name: object.key.to_string(), root: &object.key, rules, denials };
        let is_bound = |key| policy.may_apply_to(cluster, key) && plan.outlasts(&binding.key, key);
        for entry in plan.entries().iter().filter(|entry| is_bound(&entry.object.key)) {
            guard.foresee(foresight, entry, false, outlook);
        }
    }
    for problem in foresight.delete.dry_runs.iter().filter_map(|run| refused_dry_run(foresight, run)) {
        outlook.add(problem);
    }
}

impl Guard<'_> {
    /// `singles_out` is set if it is asked only about objects with a label that this one has.
    fn foresee(&self, foresight: &Foresight<'_>, entry: &Entry<'_>, singles_out: bool, outlook: &mut Outlook) {
        let (plan, key, name) = (foresight.plan, &entry.object.key, &self.name);
        let is_tried = foresight.delete.dry_runs.iter().any(|run| run.object == *key);
        let sees_delete = admission::sees_delete(plan, self.rules, entry) && !is_tried;
        if !(sees_delete || admission::sees_update(self.rules, entry)) || !plan.outlasts(self.root, key) {
            return;
        }
        let act = if sees_delete { "the delete" } else { "the update that removes the finalizer" };
        let denial = self.denials.iter().find(|denial| denial.target.is(&key.resource));
        let reason = match denial {
            Some(denial) => {
                format!(
                    "{name} checks {act}, and has refused a request for another object of this kind, saying \"{}\"",
                    own_words(denial.message)
                )
            }
            None if singles_out && sees_delete => {
                format!("{name} checks every delete of an object with certain labels, and this object has them")
            }
            None => {
                outlook.assume(format!("The {name} allows {act}."), key).can_be_tried = sees_delete;
                return;
            }
        };
        // A dry run passes admission, and stores nothing.
        let dry_run = if sees_delete {
            kubectl("delete", key, "--dry-run=server")
        } else {
            kubectl("annotate", key, "--dry-run=server preflight=test")
        };
        let remedy = remedy(format!("Try it as a dry run, to see whether the {} allows it.", self.noun), dry_run);
        let problem = Problem::new(Verdict::Unknown, CAUSE.cause, key, self.root, reason, remedy);
        outlook.add(problem.citing(denial.map(|denial| denial.evidence.clone())));
    }
}

fn refused_dry_run(foresight: &Foresight<'_>, DryRun { object, refusal }: &DryRun) -> Option<Problem> {
    let (reason, message) = refusal.as_ref()?;
    let configuration = |webhook| admission::configurations_with(foresight.moment.cluster, webhook, object).pop();
    let (cause, root, advice) = match reason {
        ErrorReason::WebhookDenied { webhook } => (CAUSE.cause, configuration(webhook), heed("webhook")),
        ErrorReason::PolicyDenied { policy } => {
            (CAUSE.cause, Some(Resource::POLICIES.named("", policy)), heed("policy"))
        }
        ErrorReason::WebhookUnreachable { webhook } => {
            (Cause::WebhookFailing, configuration(webhook), "Repair the webhook before the delete.".to_owned())
        }
        _ => return None,
    };
    // A controller tries again, and by then the objects that this one is kept for may have gone.
    let is_asked = foresight.delete.targets.contains(object);
    let verdict =
        Verdict::blocked_if(is_asked || cause == Cause::WebhookFailing || dependents::users_in(message).is_none());
    let reason = format!("a dry run of the delete was refused: {message}");
    let remedy = remedy(advice, kubectl("delete", object, "--dry-run=server"));
    Some(Problem::new(verdict, cause, object, root.as_ref().unwrap_or(object), reason, remedy))
}
