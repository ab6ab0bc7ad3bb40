//! `phantom_reservation` / `held_by_terminating`: a queued workload that has stopped, and keeps its reservation while its
//! last pods are stuck terminating.
//!
//! A queue takes the room back only once the pods have gone, so what holds them is the root.
//!
//! For an example, see <https://github.com/kubernetes-sigs/kueue/issues/6757>.

use std::collections::BTreeSet;

use super::idle_reservation::{waiters, whole_of};
use crate::engine::facts::sight;
use crate::engine::pools::{Idle, idle};
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{count, list};
use crate::model::{Cause, Confidence, Finding, FindingKind, GroupKey, Likeness, ObjectKey};

const MAX_CITED: usize = 3;

pub const RULE: Rule = Rule {
    id: "held_by_stuck_pods",
    kind: FindingKind::PhantomReservation,
    triggers: &[Trigger::StoppedWorkloads],
    needs: Needs::ControllerWrites,
    pending: "still reserves quota, because its pods are terminating",
    check,
    describe,
    tracking: Tracking { throttle: |context, key| idle::period(context.cluster, key), ..Tracking::USUAL },
};

/// It is due when the last of the pods is stuck.
fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    let (idle, pods) = idle::behind_terminating(context.cluster, context.scans, context.cluster.objects().get(key)?)?;
    let waits = pods.iter().filter_map(|pod| {
        let deletion = pod.deletion.as_ref()?;
        Some((deletion.due, context.settings.slo(&pod.key, &deletion.held_by)))
    });
    let (since, slo) = waits.max_by_key(|(due, slo)| *due + *slo)?;
    let last_seen = pods.iter().map(|pod| pod.last_seen).min()?;
    Some(Candidate::new(Some(since), slo, idle.known_since.min(last_seen)))
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let object = context.cluster.objects().get(key)?;
    let (Idle { amounts, pool, state, .. }, pods) = idle::behind_terminating(context.cluster, context.scans, object)?;
    let diagnoses: Vec<_> = pods.iter().filter_map(|pod| context.diagnoses.of(pod)).collect();
    let roots: BTreeSet<_> = diagnoses.iter().flat_map(|diagnosis| diagnosis.roots.iter().cloned()).collect();
    let waits_on: Vec<_> = pods.iter().map(|pod| pod.key.clone()).collect();

    let reserved = format!("{amounts} of {pool}{}", whole_of(context, &pool, &amounts));
    let outside: Vec<_> = roots.iter().filter(|root| !waits_on.contains(root)).collect();
    let behind = if outside.is_empty() { String::new() } else { format!(" because of {}", list(outside)) };
    let verb = if pods.len() == 1 { "is" } else { "are" };
    let summary = format!(
        "{key} {state}, but still reserves {reserved}. Its {} {verb} stuck terminating{behind}.{}",
        count(pods.len(), "pod"),
        waiters(context, object)
    );
    let mut remedy = diagnoses.first()?.remedy.clone();
    remedy.advice = format!("The quota stays reserved at least until the pods are gone. {}", remedy.advice);
    let mut evidence = vec![object.last_write.cite(format!("{key} {state}"))];
    let starts = pods.iter().filter_map(|pod| Some(pod.deletion.as_ref()?.first_seen.cite_delete(&pod.key)));
    evidence.extend(starts.take(MAX_CITED));
    Some(Finding {
        group: GroupKey::Roots(Likeness::default()),
        confidence: Confidence::observed_if(pods.iter().all(|pod| sight::is_seen_terminating(context.cluster, pod))),
        roots: roots.into_iter().collect(),
        waits_on,
        amounts,
        evidence,
        ..finding(RULE.kind, Cause::HeldByTerminating, key, summary, remedy)
    })
}
