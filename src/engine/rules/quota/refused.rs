//! `quota_refusal`, and `phantom_reservation` for what does no work: a ResourceQuota that has refused someone for the
//! grace, for a reason that will not pass by itself.
//!
//! A quota has at most one such finding. [`refusal_causes`] says why, and the cause decides the kind.
//!
//! A holder is blamed only once it has been idle for the grace too, and a user's own request counts only once it has
//! been refused three times.

use crate::engine::cluster::{Link, Object};
use crate::engine::facts::quota_refusals::{self, Refused};
use crate::engine::pools::LeadingRefusal;
use crate::engine::refusal_causes::{self, Reason};
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::list;
use crate::model::{Cause, Finding, FindingKind, ObjectKey, QuotaRefusal, Time};

pub const TRAP: Rule = Rule {
    id: "quota_refusal",
    kind: FindingKind::QuotaRefusal,
    triggers: &[Trigger::RefusingQuotas],
    needs: Needs::ControllerWrites,
    pending: "is refusing a request, and waiting will not fix that",
    check: |context, key| check(context, key, FindingKind::QuotaRefusal),
    describe,
    tracking: Tracking::USUAL,
};

pub const IDLE_HOLDERS: Rule = Rule {
    id: "held_by_idle",
    kind: FindingKind::PhantomReservation,
    pending: "is refusing a request that would fit if idle pods, Jobs or claims were removed",
    check: |context, key| check(context, key, FindingKind::PhantomReservation),
    ..TRAP
};

fn kind_of(cause: Cause) -> Option<FindingKind> {
    match cause {
        Cause::HeldByPending | Cause::HeldByFinished | Cause::UnusedClaims => Some(FindingKind::PhantomReservation),
        Cause::ResourcesUnspecified | Cause::NoRoomInPool | Cause::DefaultedResources | Cause::RolloutBlocked => {
            Some(FindingKind::QuotaRefusal)
        }
        _ => None,
    }
}

/// A refusal that is a finding, or will be one if it lasts.
struct Contender<'a> {
    refused: Refused<'a>,
    cause: Cause,
    /// Since when it has been refused for this cause.
    since: Time,
    has_lasted: bool,
}

/// The one to report comes first.
fn contenders<'a>(context: &RuleContext<'a>, key: &ObjectKey) -> Vec<Contender<'a>> {
    let Some(quota) = context.cluster.objects().get(key) else { return Vec::new() };
    let contender = |refused: Refused<'a>| {
        let has_lasted = refused.has_lasted_the_grace();
        // Past the grace, it waits for another refusal to show that it has lasted.
        if !refused.is_persistent() || (!has_lasted && refused.streak.since + context.settings.grace <= context.now) {
            return None;
        }
        let is_reported = |reason: &Reason| kind_of(reason.cause).is_some();
        let (now, later) = refusal_causes::reasons(&refused);
        let now = now.filter(is_reported);
        let has_lasted = has_lasted && now.is_some();
        let Reason { cause, idle_since } = now.or(later.filter(is_reported))?;
        let since = refused.streak.since.max(idle_since.unwrap_or(Time::MIN));
        (!is_explained_otherwise(context, &refused)).then_some(Contender { refused, cause, since, has_lasted })
    };
    let mut all: Vec<_> =
        quota_refusals::of(context.diagnoses.moment, quota).into_iter().filter_map(contender).collect();
    all.sort_by_key(|contender| (!contender.has_lasted, contender.cause));
    all
}

/// Whether another finding is about the same fault.
fn is_explained_otherwise(context: &RuleContext<'_>, refused: &Refused<'_>) -> bool {
    let (objects, key) = (context.cluster.objects(), refused.key());
    let is_over_limit = refused.used.iter().any(|(name, used)| used > refused.hard.get_or_zero(name));
    let is_superseded = !refused.short.is_empty() && context.has_open(super::superseded::RULE.id, key);
    let may_clean_up_here = |object: &&Object| {
        let has_job = object.deletion.as_ref().is_some_and(|deletion| !deletion.cleanup_jobs.is_empty());
        !object.finalizers.is_empty() && (has_job || *object.target_namespace() == key.namespace)
    };
    let mut stuck =
        objects.linked(&Link::Terminating).filter(may_clean_up_here).filter_map(|object| context.diagnoses.of(object));
    is_over_limit
        || is_superseded
        || stuck.any(|diagnosis| diagnosis.cause == Cause::QuotaBlockedCleanup && diagnosis.roots.contains(key))
}

fn check(context: &RuleContext<'_>, key: &ObjectKey, kind: FindingKind) -> Option<Candidate> {
    let first = context.scans.refusals.get_or(key, || {
        let Contender { refused, cause, since, .. } = contenders(context, key).into_iter().next()?;
        Some(LeadingRefusal { cause, since, heard: refused.streak.heard })
    });
    let first = first.filter(|first| kind_of(first.cause) == Some(kind))?;
    Some(Candidate::new(Some(first.since), context.settings.grace, first.heard))
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let mut refusals =
        contenders(context, key).into_iter().map(|contender| refusal_causes::explain(&contender.refused));
    let QuotaRefusal {
        cause, roots, short, phantom, count, confidence, mut summary, remedy, evidence, workload, ..
    } = refusals.next()?;
    let alike: Vec<_> = refusals.filter(|other| other.cause == cause).collect();
    let others: Vec<_> =
        alike.iter().filter(|other| other.workload != workload).filter_map(|other| other.workload.as_ref()).collect();
    if !others.is_empty() {
        summary += &format!(" It refuses {} for the same reason.", list(others));
    }
    Some(Finding {
        roots,
        amounts: if phantom.is_empty() { short } else { phantom },
        denials: alike.iter().fold(count, |sum, other| sum.saturating_add(other.count)),
        confidence,
        evidence,
        ..finding(kind_of(cause)?, cause, key, summary, remedy)
    })
}
