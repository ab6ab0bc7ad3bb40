//! Reads why a request failed from the API server's message.

use std::sync::Arc;

use super::call::Call;
use super::{after, between, deployer, excerpt, object_state, write};
use crate::audit::{Json, Scanner};
use crate::model::{Amounts, ApiError, ErrorReason, Fact, ObjectKey, Quantity, Reference, Resource, Verb, capped};
use crate::products::is_sensitive;

const MAX_PATCH_DEPTH: u32 = 64;

pub fn read(call: &Call<'_>) -> Option<Fact> {
    let message = if call.message.exists() { call.message } else { call.event.response.get("message") }.str();
    if call.resource.plural == "events" {
        // A terminating namespace refuses Events, but the request still has what a controller wanted to say.
        return write::kube_event(call).filter(|_| call.code == 403 && call.verb == Verb::Create);
    }
    let is_namespace_missing = !call.namespace.is_empty() && message.starts_with("namespaces \"");
    let reason = match call.code {
        404 if is_namespace_missing => ErrorReason::NamespaceMissing,
        404 => return missing(call, &message),
        429 if call.subresource == "eviction" => disruption_budget(call.event.status)?,
        422 if call.verb == Verb::Update
            && let Some(reason) = mutation(call.event.annotations, &message) =>
        {
            reason
        }
        code => reason(code, &message)?,
    };
    let matters = match reason {
        ErrorReason::Unauthorized | ErrorReason::ConversionFailed => true,
        ErrorReason::Failed => call.verb != Verb::Read && matches!(&*call.subresource, "" | "resize"),
        _ => call.verb != Verb::Read,
    };
    if !matters {
        return None;
    }
    // Validators and webhooks may quote the values that they object to.
    let may_quote_data = matches!(
        reason,
        ErrorReason::Rejected
            | ErrorReason::MutatingPolicyDenied { .. }
            | ErrorReason::InvalidAfterMutation { .. }
            | ErrorReason::WebhookDenied { .. }
            | ErrorReason::PolicyDenied { .. }
    );
    let message = if is_sensitive(&call.resource) && (may_quote_data || reason == ErrorReason::Failed) {
        format!("status {}", call.code).into()
    } else {
        excerpt(&message)
    };
    let [references, labels, annotations] =
        call.event.request.get("metadata").pick(["ownerReferences", "labels", "annotations"]);
    Some(Fact::Refused(Arc::new(ApiError {
        target: call.key(),
        is_status: call.subresource == "status",
        asker: matches!(reason, ErrorReason::Quota { .. })
            .then(|| asker(call, references, &message))
            .flatten()
            .map(Box::new),
        reason,
        job: job_of_pod(call, references, &message),
        is_apply: call.is_apply(),
        hook: deployer::hook(annotations),
        release: deployer::named_by(labels),
        message,
        owners: object_state::owners(references).iter().map(|owner| owner.uid).collect(),
    })))
}

/// An API version that is not served gives a 404 too, with other words. An aggregated API's has no message at all.
fn missing(call: &Call<'_>, message: &str) -> Option<Fact> {
    let lead = message.strip_suffix("\" not found").and_then(|rest| rest.strip_suffix(&*call.name));
    let has_message = lead.is_some_and(|lead| lead.ends_with('"'));
    let may_be_aggregated = message.is_empty() && !call.resource.is_built_in();
    (call.asks_storage_for_one() && (has_message || may_be_aggregated))
        .then(|| Fact::Missing { key: call.key(), has_message })
}

/// Reads `The disruption budget NAME needs ...`. A 429 with no such cause is only throttling.
fn disruption_budget(status: Json<'_>) -> Option<ErrorReason> {
    let cause = status.get("details").get("causes").items().find(|it| it.get("reason").str() == "DisruptionBudget")?;
    Some(ErrorReason::DisruptionBudget {
        name: excerpt(between(&cause.get("message").str(), "disruption budget ", " ")?),
    })
}

/// The mutating webhook that has changed an object which then failed validation. Each annotation's value is JSON.
fn mutation(annotations: Json<'_>, message: &str) -> Option<ErrorReason> {
    let mut found = None;
    for (key, value) in annotations.members().filter(|_| message.contains(" is invalid: ")) {
        if !key.contains(".webhook.admission.k8s.io/") {
            continue;
        }
        let value = value.str();
        let mut scanner = Scanner::new(MAX_PATCH_DEPTH);
        let Ok(document) = scanner.scan(&value) else { continue };
        let [configuration, mutated, patch] = document.root().pick(["configuration", "mutated", "patch"]);
        let field =
            |operation: Json<'_>| operation.get("path").str().split('/').skip(1).take(2).collect::<Vec<_>>().join(".");
        let reason =
            |is_same_field| ErrorReason::InvalidAfterMutation { configuration: configuration.text(), is_same_field };
        // The message may name only a parent of the field, as a pod's does with `spec`.
        let invalid = between(message, " is invalid: ", ":").map(|field| field.trim_start_matches('['));
        let is_named = |field: String| message.contains(&field) || field.split('.').next() == invalid;
        if patch.items().map(field).any(is_named) {
            return Some(reason(true));
        }
        // Where the patch is logged and touches other fields, the webhook is not to blame.
        found = if patch.exists() { None } else { mutated.is_true().then(|| reason(false)).or(found) };
    }
    found
}

fn job_of_pod(call: &Call<'_>, references: Json<'_>, message: &str) -> Option<ObjectKey> {
    if call.resource != Resource::PODS || call.verb != Verb::Create {
        return None;
    }
    let name = if call.event.request.exists() {
        references.items().find(|owner| owner.get("kind").str() == "Job")?.get("name").str()
    } else {
        // A Job's pods are named after it, and the message names the pod.
        let is_for_job = call.event.user.get("username").str().ends_with(":job-controller");
        between(message, "pods \"", "\"").filter(|_| is_for_job)?.rsplit_once('-')?.0.into()
    };
    Some(Resource::JOBS.named(&call.namespace, &name))
}

/// The owner of what was to be created. Without a body, a controller's account gives the kind, and the message the name.
fn asker(call: &Call<'_>, references: Json<'_>, message: &str) -> Option<Reference> {
    let reference = |group: &str, kind: &str, name: &str| Reference {
        group: capped(group),
        kind: capped(kind),
        namespace: capped(&call.namespace),
        name: capped(name),
    };
    if call.event.request.exists() {
        let owner = references.items().find(|owner| owner.get("controller").is_true())?;
        let [version, kind, name] = owner.pick(["apiVersion", "kind", "name"]).map(Json::str);
        return Some(reference(version.rsplit_once('/').map_or("", |(group, _)| group), &kind, &name));
    }
    let (group, kind) = match (call.event.user.get("username").str().rsplit(':').next()?, call.resource.plural.as_str())
    {
        ("replicaset-controller", "pods") => ("apps", "ReplicaSet"),
        ("statefulset-controller", "pods") => ("apps", "StatefulSet"),
        ("daemon-set-controller", "pods") => ("apps", "DaemonSet"),
        ("deployment-controller", "replicasets") => ("apps", "Deployment"),
        ("job-controller", "pods") => ("batch", "Job"),
        ("cronjob-controller", "jobs") => ("batch", "CronJob"),
        _ => return None,
    };
    Some(reference(group, kind, between(message, " \"", "\"")?.rsplit_once('-')?.0))
}

pub fn reason(code: i64, message: &str) -> Option<ErrorReason> {
    // Webhooks come first, because their own words follow and may look like anything.
    Some(if let Some(webhook) = between(message, "admission webhook \"", "\" denied") {
        ErrorReason::WebhookDenied { webhook: capped(webhook) }
    } else if let Some(webhook) = between(message, "failed calling webhook \"", "\"") {
        ErrorReason::WebhookUnreachable { webhook: capped(webhook) }
    } else if let Some(policy) = between(message, "ValidatingAdmissionPolicy '", "'") {
        ErrorReason::PolicyDenied { policy: capped(policy) }
    } else if let Some(policy) = between(message, "policy '", "' with binding '") {
        ErrorReason::MutatingPolicyDenied { policy: capped(policy) }
    } else if message.contains("conversion webhook for ") {
        ErrorReason::ConversionFailed
    } else if code == 403
        && let Some(quota) = quota_denial(message)
    {
        quota
    } else {
        match code {
            403 if message.contains("User \"") && message.contains(" cannot ") => ErrorReason::Unauthorized,
            403 if message.contains("because it is being terminated") => ErrorReason::NamespaceTerminating,
            // A JSON patch whose `test` failed is a conflict, and will be retried.
            422 if message.contains("the server rejected our request") => ErrorReason::Failed,
            400 | 403 | 422 => ErrorReason::Rejected,
            409 | 413 | 500.. => ErrorReason::Failed,
            _ => return None,
        }
    })
}

/// Parses the message of the [ResourceQuota admission plugin].
///
/// [ResourceQuota admission plugin]: https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/apiserver/pkg/admission/plugin/resourcequota/controller.go
fn quota_denial(message: &str) -> Option<ErrorReason> {
    let leads = ["exceeded quota: ", "failed quota: ", "status unknown for quota: "];
    let rest = leads.iter().find_map(|lead| after(message, lead))?;
    let figures = |label| -> Amounts {
        let list = after(rest, label).and_then(|list| list.split(' ').next()).unwrap_or_default();
        let pairs = list.split(',').filter_map(|pair| pair.split_once('='));
        pairs.filter_map(|(name, value)| Some((capped(name), Quantity::parse(value)?))).collect()
    };
    Some(ErrorReason::Quota {
        name: capped(rest.split([',', ':']).next()?),
        requested: figures("requested: "),
        used: figures("used: "),
        limited: figures("limited: "),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quota_denial_gives_its_figures() {
        let message = "pods \"a\" is forbidden: exceeded quota: team.a, requested: pods=1,requests.cpu=25m, \
                       used: pods=5,requests.cpu=1, limited: pods=5,requests.cpu=1";
        let Some(ErrorReason::Quota { name, requested, used, limited }) = reason(403, message) else { panic!() };
        assert_eq!(name, "team.a");
        assert_eq!(requested.to_string(), "pods=1, requests.cpu=25m");
        assert_eq!(used.to_string(), "pods=5, requests.cpu=1");
        assert_eq!(used, limited);
    }

    #[test]
    fn a_webhook_that_speaks_of_quota_is_still_a_webhook() {
        let message = "admission webhook \"pods.example.com\" denied the request: exceeded quota: q, requested: pods=1";
        assert_eq!(reason(403, message), Some(ErrorReason::WebhookDenied { webhook: "pods.example.com".into() }));
    }
}
