//! `phantom_reservation` / `idle_reservation`: a workload that was evicted, has finished or was let into its queue,
//! has no pods, and has kept its reservation for longer than the grace.
//!
//! Other workloads wait in the queue for capacity on which nothing runs.
//!
//! For an example, see <https://github.com/kubernetes-sigs/kueue/issues/14811> or
//! <https://github.com/volcano-sh/volcano/issues/2264>.

use crate::engine::cluster::Object;
use crate::engine::facts::ledgers;
use crate::engine::pools::{Idle, idle};
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{kubectl, list, remedy};
use crate::model::{Amounts, Cause, Confidence, Finding, FindingKind, ObjectKey};

pub const RULE: Rule = Rule {
    id: "idle_reservation",
    kind: FindingKind::PhantomReservation,
    triggers: &[Trigger::StoppedWorkloads],
    needs: Needs::ControllerWrites,
    pending: "has no pods and still reserves quota",
    check,
    describe,
    tracking: Tracking { throttle: |context, key| idle::period(context.cluster, key), ..Tracking::USUAL },
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    let object = context.cluster.objects().get(key)?;
    let idle = idle::reservation(context.cluster, context.scans, object)?;
    Some(Candidate::new(ledgers::stated_since(context.cluster, object), context.settings.grace, idle.known_since))
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let objects = context.cluster.objects();
    let object = objects.get(key)?;
    let Idle { amounts, pool, state, advice, is_disposable, .. } =
        idle::reservation(context.cluster, context.scans, object)?;
    let reserved = format!("{amounts} of {pool}{}", whole_of(context, &pool, &amounts));
    let summary = format!("{key} {state} and has no pods, but still reserves {reserved}.{}", waiters(context, object));
    let mut evidence = vec![object.last_write.cite(format!("{key} {state}"))];
    evidence.extend(
        objects
            .get(&pool)
            .map(|queue| queue.last_write.cite(format!("{pool} is the queue that holds the reservation"))),
    );
    let remedy = remedy(advice, kubectl(if is_disposable { "delete" } else { "describe" }, key, ""));
    // A body can date the workload's state, but not the end of its last pod.
    let confidence = Confidence::observed_if(ledgers::stated_since(context.cluster, object).is_none());
    Some(Finding { amounts, evidence, confidence, ..finding(RULE.kind, Cause::IdleReservation, key, summary, remedy) })
}

/// A clause with the queue's own budget for what is reserved, or nothing if that is not known.
pub(super) fn whole_of(context: &RuleContext<'_>, queue: &ObjectKey, reserved: &Amounts) -> String {
    let budget = idle::budget_of(context.cluster, queue);
    let whole: Amounts = reserved.names().filter_map(|name| Some((name.clone(), budget.get(name)?))).collect();
    if whole.is_empty() { String::new() } else { format!(", which has {whole}") }
}

/// A sentence that names who waits for the same queue, or nothing.
pub(super) fn waiters(context: &RuleContext<'_>, holder: &Object) -> String {
    let waiting = idle::waiting_behind(context.cluster, holder);
    if waiting.is_empty() { String::new() } else { format!(" That queue keeps {} waiting.", list(waiting)) }
}
