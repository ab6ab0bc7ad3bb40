//! A drift that a listing shows, and that the quota's refusals date.
//!
//! A listing alone cannot say how long a quota has been charged too much. Each refusal quotes the usage, so refusals
//! that all quote the listed figure show that it has stood for that long.

use super::stalled_controller;
use crate::engine::facts::quota_refusals::{self, Refused};
use crate::engine::rules::{RuleContext, finding};
use crate::model::wording::{kubectl, remedy, user};
use crate::model::{Amounts, Cause, Confidence, Duration, Finding, FindingKind, ObjectKey};

/// The default of `--resource-quota-sync-period`.
const RESYNC: Duration = Duration::minutes(5);

/// The refusal that has quoted the drifted figure for longest.
pub fn oldest<'a>(context: &RuleContext<'a>, key: &ObjectKey) -> Option<Refused<'a>> {
    context.cluster.drift_state(key)?.streaks.iter().find(|streak| !streak.listed_excess.is_empty())?;
    let refused = quota_refusals::of(context.diagnoses.moment, context.cluster.objects().get(key)?).into_iter();
    refused.filter(|refused| !excess(refused).is_empty()).min_by_key(|refused| refused.streak.same_usage_since)
}

fn excess(refused: &Refused<'_>) -> Amounts {
    let drift = refused.drift();
    refused.streak.listed_excess.names().filter_map(|name| Some((name.clone(), drift.get(name)?))).collect()
}

pub fn describe(context: &RuleContext<'_>, refused: &Refused<'_>) -> Finding {
    let (key, streak, amounts) = (refused.key(), refused.streak, excess(refused));
    let victim =
        streak.workload.as_ref().map(ToString::to_string).or(streak.user().map(|name| user(name))).unwrap_or_default();
    let mut summary = format!("{key} is charged {amounts} more than its objects use, and refuses {victim}.");
    let span = streak.last - streak.same_usage_since;
    let remedy = if span > RESYNC {
        summary += &format!(
            " Its refusals have quoted the same usage for {span}, although a working quota controller recounts every five minutes."
        );
        let advice = "Waiting or changing `hard` will not help. Read kube-controller-manager's log, and check that its \
                      resourcequota controller has started. On a managed cluster, ask the provider.";
        remedy(advice, stalled_controller::remedy_for_silence().command)
    } else {
        let advice = "A working quota controller corrects this within five minutes, and that affects no workload. If \
                      it is still here then, read kube-controller-manager's log.";
        remedy(advice, kubectl("describe", key, ""))
    };
    let found = Finding {
        amounts,
        denials: streak.count,
        // The objects are known at one moment, and may have been more while the earlier refusals were made.
        confidence: Confidence::Inferred,
        evidence: vec![refused.quota.cite_usage(&excess(refused)), refused.evidence()],
        ..finding(FindingKind::PhantomReservation, Cause::UsageDrift, key, summary, remedy)
    };
    match stalled_controller::since(context, streak.same_usage_since).filter(|_| span > RESYNC) {
        Some(stall) => stall.explain(found),
        None => found,
    }
}
