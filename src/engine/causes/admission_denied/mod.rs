//! `admission_denied`: a webhook, a policy or the API server's own validation rejects a request that the deletion needs.
//!
//! For example, a policy that is newer than an object demands a label, and so rejects the update that removes its
//! finalizer. The root is whatever rejects the request.
//!
//! See <https://kubernetes.io/docs/reference/access-authn-authz/admission-controllers/>.

mod foresight;

use super::{DeletionCause, cleanup_job_failed, webhook_failing};
use crate::engine::diagnosis::{DeletionContext, Diagnosis};
use crate::engine::facts::dependents;
use crate::engine::facts::refusals::Refusal;
use crate::model::wording::{kubectl, remedy};
use crate::model::{Cause, ErrorReason, ObjectKey, Resource};

pub const CAUSE: DeletionCause = DeletionCause {
    diagnose,
    needs_controller_writes: false,
    foresee: foresight::foresee,
    ..DeletionCause::named(Cause::AdmissionDenied)
};

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    context.refusals().find_map(|refusal| refused(context, refusal))
}

fn refused(context: &DeletionContext<'_>, refusal: &Refusal) -> Option<Diagnosis> {
    let message = refusal.message.as_str();
    let diagnosis = match &refusal.reason {
        // The next try passes once that user has gone, so it is the user that matters.
        ErrorReason::WebhookDenied { .. } if dependents::is_refused_for_one(context, message) => return None,
        ErrorReason::WebhookDenied { webhook } => {
            let diagnosis = webhook_failing::blame(
                context,
                CAUSE.cause,
                refusal,
                webhook,
                &format!("denies that, saying \"{}\"", own_words(message)),
                &heed("webhook"),
            );
            return Some(diagnosis.explaining(refusal, &format!("{webhook}: {}", own_words(message))));
        }
        ErrorReason::PolicyDenied { policy } => by_policy(&Resource::POLICIES.named("", policy), message),
        ErrorReason::MutatingPolicyDenied { policy } => {
            by_policy(&Resource::MUTATING_POLICIES.named("", policy), message)
        }
        ErrorReason::InvalidAfterMutation { configuration, is_same_field } => {
            by_mutation(configuration, message).observed_if(*is_same_field)
        }
        ErrorReason::NamespaceMissing if refusal.job.is_none() && !refusal.is_of_hook() => {
            cleanup_job_failed::missing_namespace(context, CAUSE.cause, refusal)
        }
        ErrorReason::Rejected | ErrorReason::NamespaceTerminating if refusal.job.is_none() => {
            let reason = format!("the API server rejects that ({message})");
            let advice = "Fix what the message names. The controller then tries again and finishes the deletion.";
            Diagnosis::new(CAUSE.cause, context.key, reason, remedy(advice, context.describe_itself()))
        }
        _ => return None,
    };
    Some(diagnosis.explaining(refusal, message))
}

/// A refusal may be all that stands between a mistaken delete and the data, so nothing here says to get round it.
fn heed(guard: &str) -> String {
    format!(
        "The {guard} may be protecting something on purpose. Do what its message asks, or ask its owner whether the \
         {guard} should block this."
    )
}

/// What a webhook or a policy said, without the API server's lead.
fn own_words(message: &str) -> &str {
    let words = ["denied the request: ", "denied request: "].iter().find_map(|start| message.split_once(start));
    words.map_or(message, |(_, words)| words)
}

fn by_policy(policy: &ObjectKey, message: &str) -> Diagnosis {
    let reason = format!("{policy} denies that, saying \"{}\"", own_words(message));
    Diagnosis::new(CAUSE.cause, policy, reason, remedy(heed("policy"), kubectl("get", policy, "-o yaml")))
}

fn by_mutation(configuration: &str, message: &str) -> Diagnosis {
    let configuration = Resource::MUTATING_WEBHOOKS.named("", configuration);
    let reason = format!("{configuration} changes the object, and the API server then rejects it ({message})");
    let advice = "Change the webhook so that it skips updates of terminating objects: add a match condition, or match \
                  only CREATE.";
    Diagnosis::new(CAUSE.cause, &configuration, reason, remedy(advice, kubectl("get", &configuration, "-o yaml")))
}
