//! `stuck_deletion`: an object that still exists more than the SLO after its `deletionTimestamp`.
//!
//! A pod's `deletionTimestamp` is already the end of its grace period. If the write that ended an object was lost, a
//! 404 for it, its name under a new UID, or the end of its namespace or CRD shows that it has gone.
//!
//! [`causes`](crate::engine::causes) says why.

use super::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::engine::cluster::ends_by_status_write;
use crate::engine::diagnosis::Diagnosis;
use crate::engine::facts::sight;
use crate::model::{Cause, Confidence, Finding, FindingKind, GroupKey, ObjectKey, Resource, Time, Verb};

pub(super) const RULE: Rule = Rule {
    id: "stuck_deletion",
    kind: FindingKind::StuckDeletion,
    triggers: &[Trigger::Object],
    needs: Needs::ControllerWritesUnless(is_shown_without_controllers),
    pending: "is terminating",
    check,
    describe,
    tracking: Tracking { reopens: true, holds_quota: Some(holds_quota), ..Tracking::USUAL },
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    let object = context.cluster.objects().get(key)?;
    let deletion = object.deletion.as_ref()?;
    // Its end would not be in the log, so only a live read can tell.
    let can_be_read = context.has_live_reads && (deletion.is_confirmed || !deletion.is_checked);
    if ends_by_status_write(&key.resource) && !sight::shows_status_writes(context.cluster) && !can_be_read {
        return None;
    }
    let must_last = context.settings.slo(key, &deletion.held_by);
    let awaits_live_read = context.has_live_reads && !deletion.is_checked;
    Some(Candidate { awaits_live_read, ..Candidate::new(Some(deletion.due), must_last, object.last_seen) })
}

/// Whether a stuck deletion's charge is a phantom. A claim of unknown cause may be in use by a pod older than the log.
fn holds_quota(stuck: &Finding) -> bool {
    let may_be_in_use = stuck.cause == Cause::Undetermined && stuck.object.is(&Resource::CLAIMS);
    stuck.cause != Cause::InUse && !may_be_in_use
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let object = context.cluster.objects().get(key)?;
    let deletion = object.deletion.as_ref()?;
    let diagnosis = context.diagnoses.of(object)?;
    let reason = context.diagnoses.reason_in_full(&diagnosis);
    let Diagnosis { cause, roots, waits_on, remedy, mut evidence, is_observed, likeness, reason: _, basis: _ } =
        Diagnosis::clone(&diagnosis);
    if let Some(root) = roots.first().filter(|root| *root != key)
        && let Some(delete) = context.cluster.delete_of(root).filter(|request| request.verb == Verb::Delete)
    {
        let cited = delete.cite(format!("deleted {root}"));
        evidence.extend((!evidence.contains(&cited)).then_some(cited));
    }
    let start = match &deletion.request {
        Some(request) if request.verb == Verb::Delete => request.cite_delete(key),
        Some(request) => request.cite(format!("asked for the deletion of {key}")),
        None => deletion
            .first_seen
            .cite(format!("{key} has had a deletionTimestamp since {}", deletion.requested_at().brief())),
    };
    let is_shown = sight::is_surely_terminating(context.cluster, object);
    Some(Finding {
        roots,
        waits_on,
        group: GroupKey::Roots(likeness),
        confidence: Confidence::observed_if(is_observed && is_shown),
        evidence: [start].into_iter().chain(evidence).collect(),
        ..finding(RULE.kind, cause, key, format!("{key} is stuck terminating: {reason}."), remedy)
    })
}

fn is_shown_without_controllers(context: &RuleContext<'_>, key: &ObjectKey, due: Time) -> bool {
    let object = context.cluster.objects().get(key);
    object.is_some_and(|object| sight::shows_overdue_without_controllers(context.cluster, object, due))
}
