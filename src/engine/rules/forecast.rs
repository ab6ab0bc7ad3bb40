//! What each pending candidate would be reported as, for someone who is asking before it is due.

use std::collections::BTreeMap;

use super::{RuleContext, Tracker, history};
use crate::engine::diagnosis::Diagnoses;
use crate::engine::facts::{Moment, sight};
use crate::engine::pools::Scans;
use crate::model::{Cause, Duration, Finding, FindingKind, ObjectKey};

/// A server works these out for every view, and a mass delete makes very many candidates.
const MAX_FORECASTS: usize = 500;
/// Until a deletion is this old, the controllers that it waits for may not have heard of it.
const REACTION_TIME: Duration = Duration::seconds(10);
/// A clean-up that shows no fault is not called slow before this, and a quota is not called a phantom.
const USUAL_CLEANUP: Duration = Duration::minutes(1);

impl Tracker {
    /// Forecasts the oldest candidates. It leaves out healthy deletions, and whatever the evidence does not yet prove.
    pub fn forecasts(
        &self,
        diagnoses: &Diagnoses<'_>,
        is_wanted: impl Fn(&ObjectKey) -> bool,
    ) -> BTreeMap<(FindingKind, ObjectKey), Finding> {
        let (Moment { cluster, settings, now }, scans) = (diagnoses.moment, Scans::default());
        let context = RuleContext {
            cluster,
            settings,
            now,
            diagnoses,
            scans: &scans,
            holding_quota: &self.holding_quota,
            has_live_reads: self.has_live_reads,
            tracker: self,
        };
        let waiting = self.states.iter().filter(|(_, state)| state.finding.is_none() && !state.is_dismissed);
        let mut waiting: Vec<_> =
            waiting.filter(|((_, key), state)| (state.since..state.due).contains(&now) && is_wanted(key)).collect();
        waiting.sort_by_key(|(_, state)| state.since);
        let mut forecasts = BTreeMap::new();
        for ((index, key), state) in waiting.into_iter().take(MAX_FORECASTS) {
            let rule = index.rule();
            let is_shown = (rule.check)(&context, key).is_some_and(|candidate| {
                // While pods come and go, a quota's figures lag a moment behind them.
                let may_be_lag = rule.kind == FindingKind::PhantomReservation && now - state.since < USUAL_CLEANUP;
                !candidate.is_unproven
                    && !may_be_lag
                    && !sight::has_lost_sight_of(cluster, key)
                    && !sight::has_gap_since(cluster, candidate.rests_on)
                    && (!sight::hides_controllers(cluster) || rule.needs.is_met_without_controllers(&context, key, now))
            });
            let Some(finding) = is_shown.then(|| (rule.describe)(&context, key)).flatten() else { continue };
            let history = history::begun(cluster, &finding, state.due);
            let finding = Finding { since: state.since, history, ..finding };
            let finding =
                if rule.kind == FindingKind::StuckDeletion { held_up(&context, finding) } else { Some(finding) };
            if let Some(finding) = finding {
                forecasts.entry((rule.kind, key.clone())).or_insert(finding);
            }
        }
        forecasts
    }
}

/// This is `None` for an ordinary deletion.
fn held_up(context: &RuleContext<'_>, mut finding: Finding) -> Option<Finding> {
    let diagnosis = context.diagnoses.of(context.cluster.objects().get(&finding.object)?)?;
    finding.roots.retain(|root| !is_just_finishing(context, root));
    finding.summary = format!("{} is still terminating: {}.", finding.object, diagnosis.reason);
    (!finding.roots.is_empty() && context.now - finding.since >= REACTION_TIME).then_some(finding)
}

/// Whether it is in its grace period or not long past it, and nothing is seen to be wrong with it.
fn is_just_finishing(context: &RuleContext<'_>, key: &ObjectKey) -> bool {
    let Some(object) = context.cluster.objects().get(key) else { return false };
    let shows_no_fault = context.diagnoses.of(object).is_some_and(|diagnosis| {
        matches!(diagnosis.cause, Cause::FinalizerPending | Cause::WaitingOnDependents | Cause::Undetermined)
    });
    shows_no_fault && object.deletion.as_ref().is_some_and(|deletion| context.now - deletion.due < USUAL_CLEANUP)
}
