//! `status.conditions`, and the other fields in which controllers report errors.
//!
//! The conventions are in
//! <https://github.com/kubernetes/community/blob/master/contributors/devel/sig-architecture/api-conventions.md>.

use std::borrow::Cow;

use super::detail::Body;
use super::excerpt;
use crate::audit::{Json, Layout};
use crate::model::{DeletionMark, Resource, Severity, StatusReport};

/// A condition whose type has one of these is bad when it is true.
const ERROR_TYPES: [&str; 5] = ["fail", "error", "stalled", "degraded", "blocked"];
/// A condition whose type has one of these is not bad when it is false.
const ACTIVITY_TYPES: [&str; 8] = ["ing", "pause", "suspend", "deleted", "pressure", "drift", "unavailable", "disrupt"];
const ERROR_WORDS: [&str; 16] = [
    "fail",
    "error",
    "stalled",
    "degraded",
    "blocked",
    "cannot",
    "can't",
    "could not",
    "unable",
    "denied",
    "forbidden",
    "timed out",
    "refused",
    "invalid",
    "exceeded",
    "unauthorized",
];
const DELETION_WORDS: [&str; 7] = ["delet", "uninstall", "clean", "finaliz", "destroy", "terminat", "remov"];
const PROGRESS_WORDS: [&str; 6] = ["progress", "pending", "drain", "waiting", "reconcil", "running"];
const ERROR_FIELDS: [&str; 7] =
    ["detachError", "error", "lastError", "errorMessage", "failureMessage", "failureReason", "deletionError"];

/// These tell of an error only if their words do.
const PROSE_FIELDS: [&str; 6] = ["message", "reason", "phase", "state", "status", "description"];
/// These reasons say no more than that the condition is false.
const EMPTY_REASONS: [&str; 4] = ["NotReady", "NotAvailable", "Unavailable", "Unready"];

const CONDITION: Layout<6, 8> = Layout::new(
    ["type", "status", "reason", "message", "lastTransitionTime", "severity"],
    [
        "type",
        "observedGeneration",
        "status",
        "lastProbeTime",
        "lastUpdateTime",
        "lastTransitionTime",
        "reason",
        "message",
    ],
);

pub struct Condition<'a> {
    pub kind: Cow<'a, str>,
    /// This is `True`, `False`, `Unknown`, or empty as in Argo CD.
    pub status: Cow<'a, str>,
    pub reason: Cow<'a, str>,
    pub message: Json<'a>,
    changed: Json<'a>,
    severity: Json<'a>,
}

pub fn all(status: Json<'_>) -> impl Iterator<Item = Condition<'_>> {
    listed(status.get("conditions"))
}

pub fn listed(conditions: Json<'_>) -> impl Iterator<Item = Condition<'_>> {
    conditions.items().map(|condition| {
        let [kind, status, reason, message, changed, severity] = condition.pick_from(&CONDITION);
        Condition { kind: kind.str(), status: status.str(), reason: reason.str(), message, changed, severity }
    })
}

/// The worst that a terminating object's status says. What the object said before the delete may be about anything.
pub fn report(body: &Body<'_>, mark: DeletionMark) -> Option<StatusReport> {
    let (resource, status) = (&body.key.resource, body.status);
    // A pod's conditions are its kubelet's account of stopping it, and a Job's are about its own work.
    if *resource == Resource::PODS || *resource == Resource::JOBS {
        return None;
    }
    let is_recent = |time: Json<'_>, text: &str| {
        time.time().is_some_and(|at| at >= mark.set_at()) || mentions(text, &DELETION_WORDS)
    };
    let in_fields = ERROR_FIELDS.into_iter().zip(status.pick(ERROR_FIELDS)).filter_map(|(name, field)| {
        let message = if field.is_object() { field.get("message") } else { field }.str();
        (!message.is_empty() && !message.eq_ignore_ascii_case("none")).then(|| StatusReport {
            text: excerpt(&format!("{name}: {message}")),
            severity: Severity::Error,
            is_recent: is_recent(field.get("time"), &message),
        })
    });
    // Where one condition is kept for the deletion, the others describe the object as it is taken apart.
    let has_own_condition = all(status).any(|condition| condition.is_about_deletion());
    let in_conditions = all(status).filter_map(|condition| {
        let severity = condition.severity(resource.is_built_in())?;
        if has_own_condition && !condition.is_about_deletion() && severity < Severity::Error {
            return None;
        }
        let (label, message) =
            (if condition.reason.is_empty() { &condition.kind } else { &condition.reason }, condition.message.str());
        let text = excerpt(&if message.is_empty() { label.to_string() } else { format!("{label}: {message}") });
        let is_recent = is_recent(condition.changed, &format!("{} {text}", condition.kind));
        Some(StatusReport { text, severity, is_recent })
    });
    let weight = |report: &StatusReport| (report.severity > Severity::Progress, report.is_recent, report.severity);
    let all = in_fields.chain(in_conditions).chain(in_other_field(body, mark));
    all.min_by_key(|report| std::cmp::Reverse(weight(report)))
}

/// Operators name their fields as they like, and seldom date them. `managedFields` says when the status last changed.
fn in_other_field(body: &Body<'_>, mark: DeletionMark) -> Option<StatusReport> {
    if body.key.resource.is_built_in() {
        return None;
    }
    let errors = body.status.members().filter_map(|(name, field)| {
        let first = field.items().next().unwrap_or(field);
        let message = if first.is_object() { first.get("message") } else { first }.str();
        let is_for_errors = mentions(&name, &["error", "failure"]) && !mentions(&name, &["time", "domain", "policy"]);
        let is_error = is_for_errors || (PROSE_FIELDS.contains(&&*name) && mentions(&message, &ERROR_WORDS));
        // One word is a count, a date or a phase.
        (is_error && message.contains(' ') && !message.contains(" 0 failed"))
            .then(|| excerpt(&format!("{name}: {message}")))
    });
    let text = errors.max_by_key(|text| text.len())?;
    let mut writes = body.managed_fields.items().filter(|entry| entry.get("subresource").str() == "status");
    let is_recent = writes.any(|entry| entry.get("time").time().is_some_and(|at| at >= mark.set_at()));
    Some(StatusReport {
        is_recent: is_recent || mentions(&text, &DELETION_WORDS),
        text,
        severity: Severity::LikelyError,
    })
}

impl Condition<'_> {
    fn is_about_deletion(&self) -> bool {
        matches!(&*self.kind, "Deleting" | "Terminating") && self.status == "True"
    }

    /// This is `None` for a condition that is as it should be.
    fn severity(&self, is_built_in: bool) -> Option<Severity> {
        let words = [&self.reason, " ", &self.message.str()].concat();
        // Whatever is being taken apart is degraded.
        if self.kind == "Degraded" && !mentions(&words, &ERROR_WORDS) && !mentions(&words, &DELETION_WORDS) {
            return (self.status == "True").then_some(Severity::Progress);
        }
        if mentions(&self.kind.replace("Failover", ""), &ERROR_TYPES) {
            return matches!(&*self.status, "True" | "").then_some(Severity::Error);
        }
        if self.is_about_deletion() {
            // The API server's own reason for a CRD is InstanceDeletionFailed only after an error.
            let words = if is_built_in { self.reason.to_string() } else { words };
            let usual = (!is_built_in).then_some(Severity::Progress);
            return mentions(&words, &ERROR_WORDS).then_some(Severity::LikelyError).or(usual);
        }
        if self.status == "True" {
            // ACK's `Recoverable` and Strimzi's `NotReady` are bad when true, and only their messages say so.
            let is_bad_type = mentions(&self.kind, &["not", "recoverable", "terminal", "warning"]);
            return (is_bad_type && mentions(&self.message.str(), &ERROR_WORDS)).then_some(Severity::LikelyError);
        }
        if !is_built_in && self.status == "False" && self.reason == "Deleting" && !mentions(&words, &ERROR_WORDS) {
            return Some(Severity::Progress);
        }
        // Cluster API and Knative grade their conditions, and Crossplane's `Synced` is false only after an error.
        if self.status == "False" && (matches!(&*self.severity.str(), "Error" | "Warning") || self.kind == "Synced") {
            return Some(Severity::Error);
        }
        if mentions(if is_built_in { &self.reason } else { &words }, &ERROR_WORDS) {
            Some(Severity::LikelyError)
        } else if is_built_in || mentions(&self.kind, &ACTIVITY_TYPES) {
            None
        } else if self.status != "False"
            || self.message.str().is_empty()
            || EMPTY_REASONS.contains(&&*self.reason)
            || mentions(&self.reason, &DELETION_WORDS)
            || mentions(&self.reason, &PROGRESS_WORDS)
        {
            Some(Severity::Progress)
        } else {
            Some(Severity::LikelyError)
        }
    }
}

fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    words.iter().any(|word| text.contains(word))
}
