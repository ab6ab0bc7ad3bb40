//! Why a quota keeps refusing someone. Each cause is one file, and the first in [`CAUSES`] that holds is reported.

mod charged_wrongly;
mod defaulted_resources;
mod held_by_finished;
mod held_by_pending;
mod no_room_in_pool;
mod quota_full;
mod resources_unspecified;
mod rollout_blocked;
#[cfg(test)]
mod tests;
mod unused_claims;
mod words;

use std::cell::LazyCell;

use super::facts::holders::{self, Holding};
use super::facts::quota_refusals::Refused;
use crate::model::wording::remedy;
use crate::model::{Amounts, Cause, Confidence, Evidence, HolderState, ObjectKey, QuotaRefusal, Remedy, Time};

const CAUSES: [fn(&Case<'_>) -> Option<Explanation>; 9] = [
    resources_unspecified::explain,
    no_room_in_pool::explain,
    charged_wrongly::by_drift,
    held_by_pending::explain,
    held_by_finished::explain,
    unused_claims::explain,
    charged_wrongly::by_terminating,
    defaulted_resources::explain,
    rollout_blocked::explain,
];

/// A refusal, with all that is known to hold the keys that refuse it.
struct Case<'a> {
    refused: &'a Refused<'a>,
    holdings: Vec<Holding<'a>>,
    /// The places in `holdings` of those that do no work, the longest idle first, with the time since when.
    idle: Vec<(Option<Time>, usize)>,
    /// Without this, only the cause and the time are wanted. A rule asks for those after every change.
    needs_words: bool,
}

/// The idle objects of one state that keep a request out.
struct Idle<'c, 'a> {
    holdings: Vec<&'c Holding<'a>>,
    held: Amounts,
    /// Since when enough has been idle to make room.
    since: Option<Time>,
}

struct Explanation {
    cause: Cause,
    /// Sentences that follow the one on who is refused.
    why: String,
    remedy: Remedy,
    /// This is `None` if the quota itself is the root.
    root: Option<ObjectKey>,
    /// What is charged for nothing.
    phantom: Amounts,
    idle_since: Option<Time>,
    confidence: Confidence,
    evidence: Vec<Evidence>,
}

impl Explanation {
    fn new(cause: Cause, why: String, remedy: Remedy) -> Self {
        let (phantom, confidence) = (Amounts::default(), Confidence::observed_if(cause != Cause::Undetermined));
        Self { cause, why, remedy, root: None, phantom, idle_since: None, confidence, evidence: Vec::new() }
    }

    fn without_words(cause: Cause, idle: &Idle<'_, '_>) -> Self {
        Self::of_idle(cause, String::new(), remedy(String::new(), String::new()), idle)
    }

    fn of_idle(cause: Cause, why: String, remedy: Remedy, idle: &Idle<'_, '_>) -> Self {
        Self { phantom: idle.held.clone(), idle_since: idle.since, ..Self::new(cause, why, remedy) }
    }
}

/// Why a request is refused, without the words.
pub struct Reason {
    pub cause: Cause,
    /// Since when enough has been idle to make room for it, if that is the cause and is known.
    pub idle_since: Option<Time>,
}

/// Any pod waits a little for a node, and any claim is unmounted while its pod restarts. So only what has been idle for
/// the grace is blamed.
fn blame_limit(refused: &Refused<'_>) -> Time {
    refused.moment.now - refused.moment.settings.grace
}

/// The reason now, and the one that there will be if all that is idle stays so. Neither is there for a full quota.
#[inline(never)] // The benchmark counts its instructions.
pub fn reasons(refused: &Refused<'_>) -> (Option<Reason>, Option<Reason>) {
    let reason = |case: &Case<'_>| {
        let Explanation { cause, idle_since, .. } = CAUSES.iter().find_map(|explain| explain(case))?;
        Some(Reason { cause, idle_since })
    };
    let mut case = Case { needs_words: false, ..Case::new(refused, refused.moment.now) };
    let is_recent = |(since, _): &(Option<Time>, usize)| *since > Some(blame_limit(refused));
    let later = case.idle.iter().any(is_recent).then(|| reason(&case)).flatten();
    case.idle.retain(|idle| !is_recent(idle));
    (reason(&case), later)
}

#[inline(never)] // The benchmark counts its instructions.
pub fn explain(refused: &Refused<'_>) -> QuotaRefusal {
    let (key, streak, case) = (refused.key(), refused.streak, Case::new(refused, blame_limit(refused)));
    let explanation = CAUSES.iter().find_map(|explain| explain(&case)).unwrap_or_else(|| quota_full::explain(&case));
    let Explanation { cause, why, remedy, root, phantom, confidence, evidence, .. } = explanation;
    let (lowering, lowered_by) = words::lowering(refused).unzip();
    let first = streak.cite_first(key).filter(|first| first.at < streak.last);
    QuotaRefusal {
        quota: key.clone(),
        workload: streak.workload.clone(),
        user: streak.user().cloned(),
        since: streak.since,
        last: streak.last,
        count: streak.count.max(1),
        needs: streak.needs.clone(),
        short: refused.short.clone(),
        cause,
        roots: vec![root.unwrap_or_else(|| key.clone())],
        phantom,
        confidence,
        summary: format!("{} {why}{}", words::who_is_refused(refused), lowering.unwrap_or_default()),
        remedy,
        evidence: [refused.evidence()].into_iter().chain(evidence).chain(lowered_by).chain(first).collect(),
    }
}

impl<'a> Case<'a> {
    fn new(refused: &'a Refused<'a>, idle_by: Time) -> Self {
        let (cluster, namespace) = (refused.moment.cluster, &refused.key().namespace);
        let holdings =
            refused.quota.quota().map(|quota| holders::holdings(cluster, namespace, quota, refused.short.names()));
        let holdings = holdings.unwrap_or_default();
        let claimants = LazyCell::new(|| unused_claims::claimants(refused));
        let is_idle = |holding: &Holding<'_>| match holding.state {
            HolderState::Pending => holding.object.pod().is_some_and(|pod| pod.obstacle.is_some()),
            HolderState::Unused => {
                !claimants.iter().any(|workload| holders::would_mount(workload, &holding.object.key))
            }
            HolderState::Finished => true,
            HolderState::Working | HolderState::Terminating => false,
        };
        let idle = holdings.iter().enumerate().filter(|(_, holding)| is_idle(holding));
        let idle = idle.map(|(place, holding)| (holders::idle_since(cluster, holding.object), place));
        let mut idle: Vec<_> = idle.filter(|(since, _)| *since <= Some(idle_by)).collect();
        idle.sort();
        Self { refused, holdings, idle, needs_words: true }
    }

    /// The idle objects in this state, if they are why the request does not fit.
    ///
    /// They are if it would fit without them. Where no one kind of idle object is enough, all are counted together.
    fn held_idle(&self, state: HolderState) -> Option<Idle<'_, 'a>> {
        const STATES: [HolderState; 3] = [HolderState::Pending, HolderState::Finished, HolderState::Unused];
        let is_one_kind_enough = STATES.iter().any(|alone| self.enough_since(&[*alone]).is_some());
        let since = if is_one_kind_enough { self.enough_since(&[state]) } else { self.enough_since(&STATES) }?;
        let idle = self.idle.iter().map(|(_, place)| &self.holdings[*place]);
        let holdings: Vec<_> = idle.filter(|holding| holding.state == state).collect();
        (!holdings.is_empty()).then(|| Idle { held: total(holdings.iter().copied()), holdings, since })
    }

    /// It is `None` if what is idle in these states would not make room.
    fn enough_since(&self, states: &[HolderState]) -> Option<Option<Time>> {
        let mut released = Amounts::default();
        for (since, place) in self.idle.iter().filter(|(_, place)| states.contains(&self.holdings[*place].state)) {
            released.add_all(&self.holdings[*place].amounts);
            if self.refused.would_fit_without(&released) {
                return Some(*since);
            }
        }
        None
    }
}

fn total<'h, 'a: 'h>(holdings: impl IntoIterator<Item = &'h Holding<'a>>) -> Amounts {
    let mut total = Amounts::default();
    for holding in holdings {
        total.add_all(&holding.amounts);
    }
    total
}
