//! Holds all of a namespace's demands against one quota.
//!
//! Controllers race for the room, so each key has two bounds. With less than the lower one something is refused in any
//! order, and with the upper one everything gets through in any order. Between them the answer is `unknown`.

use std::collections::BTreeSet;

use super::demand::Demand;
use super::limits::{Limits, QuotaInForce};
use super::rollout::{Mix, Rollout};
use super::{FitCause, FitProblem, NamespaceFit, QuotaFit};
use crate::engine::Pool;
use crate::engine::cluster::QuotaKey;
use crate::model::wording::{count, kubectl, list, quoted, remedy};
use crate::model::{Amounts, BlindSpot, ObjectKey, Quantity, Remedy, Scope, Text, Verdict};

/// What one course of one demand does to one key, as changes from what it holds now.
#[derive(Clone, Copy)]
struct Course {
    /// The most that it has to be given. It is `None` if admission never checks this key for it.
    needs: Option<Quantity>,
    /// The least and the most that it holds while it waits, or at its end.
    lowest: Quantity,
    highest: Quantity,
    peak: Quantity,
    end: Quantity,
}

struct Ask<'a> {
    demand: &'a Demand,
    /// What one new unit takes.
    each: Quantity,
    best: Course,
    worst: Course,
}

impl<'a> Ask<'a> {
    /// It is `None` if the demand has nothing to do with this key.
    fn new(demand: &'a Demand, key: &QuotaKey, scopes: &[Scope]) -> Option<Self> {
        let each = demand.new.share(key, scopes);
        let old: Vec<_> = demand.old.iter().map(|unit| unit.share(key, scopes)).collect();
        let held: Quantity = old.iter().copied().sum();
        if !each.is_positive() && !held.is_positive() {
            return None;
        }
        let change = |mix: Mix| {
            let kept = usize::try_from(mix.old).unwrap_or(0).min(old.len());
            let regrown = old.first().map_or(Quantity::ZERO, |first| first.times(mix.old - kept as i64));
            old[..kept].iter().copied().sum::<Quantity>() + regrown + each.times(mix.new) - held
        };
        // Admission checks only the keys that a request adds to, and an update adds only its growth.
        let is_checked = if demand.is_direct { each > held } else { each.is_positive() };
        let course = |rollout: &Rollout| {
            let end = change(rollout.end);
            let rests = || rollout.rests().map(change).filter(|_| !demand.is_direct);
            let states = rollout.steps.iter().chain(&rollout.surges).copied();
            Course {
                needs: rollout.steps.iter().copied().map(change).max().filter(|_| is_checked),
                lowest: rests().fold(end, Quantity::min),
                highest: rests().fold(end, Quantity::max),
                peak: states.map(change).fold(end.max(Quantity::ZERO), Quantity::max),
                end,
            }
        };
        Some(Self { demand, each, best: course(&demand.best), worst: course(&demand.worst) })
    }
}

/// How much room one key must have, beyond what is used now.
struct Bounds {
    /// It is `None` if it may be that nothing is asked at all.
    lower: Option<Quantity>,
    upper: Quantity,
    peak: Quantity,
    end: Quantity,
    /// The lowest that the usage can end at.
    lowest_end: Quantity,
}

impl Bounds {
    /// It is `None` if admission would never check this key.
    fn of(asks: &[Ask<'_>]) -> Option<Self> {
        let sum = |figure: fn(&Ask<'_>) -> Quantity| asks.iter().map(figure).sum::<Quantity>();
        let (all_lowest, all_highest, lowest_end) =
            (sum(|ask| ask.best.lowest), sum(|ask| ask.worst.highest), sum(|ask| ask.best.end));
        let (mut lower, mut upper) = (None, None);
        let (mut earlier_lowest, mut earlier_peak) = (Quantity::ZERO, Quantity::ZERO);
        for Ask { demand, best, worst, .. } in asks {
            // An apply gets one try, while the earlier manifests are anywhere on their way. A controller tries until the
            // others have come to rest.
            let (least, most) = if demand.is_direct {
                (earlier_lowest, earlier_peak)
            } else {
                (all_lowest - best.lowest, all_highest - worst.highest)
            };
            lower = lower.max(best.needs.map(|needs| (needs + least).max(lowest_end)));
            upper = upper.max(worst.needs.map(|needs| needs + most));
            earlier_lowest = earlier_lowest + if demand.is_direct { best.end } else { best.lowest.min(Quantity::ZERO) };
            earlier_peak = earlier_peak + worst.peak;
        }
        let upper = upper?;
        Some(Self {
            lower,
            upper: lower.map_or(upper, |lower| lower.max(upper)),
            peak: earlier_peak,
            end: sum(|ask| ask.worst.end),
            lowest_end,
        })
    }
}

/// A key that has too little room, or may have.
struct Lack<'a> {
    name: &'a Text,
    is_certain: bool,
    /// Everything would fit once the rollouts had ended.
    fits_in_the_end: bool,
    asks: Vec<Ask<'a>>,
}

pub fn judge(limits: &Limits<'_>, quota: &QuotaInForce, demands: &[Demand], fit: &mut NamespaceFit) {
    let none = Amounts::default;
    let mut row = QuotaFit {
        quota: quota.key.clone(),
        hard: none(),
        used: none(),
        needs: none(),
        peak: none(),
        after: none(),
        shortfall: none(),
    };
    let mut lacks = Vec::new();
    for limit in &quota.limits {
        let mut asks: Vec<_> =
            demands.iter().filter_map(|demand| Ask::new(demand, &limit.counts, &quota.scopes)).collect();
        let (Some(bounds), name) = (Bounds::of(&asks), &limit.name) else { continue };
        row.hard.set(name, limit.hard);
        let Some(used) = limit.used else {
            fit.doubt(limits.unseen(&limit.counts.resource, &format!("how much of {} is used", quota.key)));
            continue;
        };
        row.used.set(name, used);
        row.needs.set(name, used + bounds.upper);
        row.peak.set(name, used + bounds.peak);
        row.after.set(name, used + bounds.end);
        let room = limit.hard - used;
        if bounds.upper > room {
            row.shortfall.set(name, bounds.upper - room);
            asks.retain(|ask| ask.worst.needs.is_some());
            lacks.push(Lack {
                name,
                is_certain: bounds.lower > Some(room),
                fits_in_the_end: bounds.lowest_end <= room,
                asks,
            });
        }
    }
    if !lacks.is_empty() {
        let problem = problem(quota, &row, &lacks);
        let doubts = lacks.iter().flat_map(|lack| &lack.asks).filter_map(|ask| ask.demand.doubt.clone());
        doubts.for_each(|spot| fit.doubt(spot));
        fit.problems.push(problem);
    }
    fit.quotas.extend((!row.hard.is_empty()).then_some(row));
}

fn problem(quota: &QuotaInForce, row: &QuotaFit, lacks: &[Lack<'_>]) -> FitProblem {
    let is_certain = lacks.iter().any(|lack| lack.is_certain);
    let is_rolling = |ask: &Ask<'_>| !ask.demand.is_direct && ask.worst.needs > Some(ask.worst.end);
    let is_rollout = lacks.iter().all(|lack| lack.fits_in_the_end && lack.asks.iter().any(is_rolling));
    let mut summary = format!("{} {} short by {}.", quota.key, if is_certain { "is" } else { "may be" }, row.shortfall);
    if let Some(Lack { name, asks, .. }) = lacks.iter().find(|lack| lack.is_certain).or(lacks.first()) {
        let [hard, used, needs] =
            [&row.hard, &row.used, &row.needs].map(|column| column.get_or_zero(name).spelled_for(name));
        let mut largest: Vec<_> = asks.iter().collect();
        largest.sort_by_key(|ask| std::cmp::Reverse(ask.worst.needs));
        let askers = list(largest.into_iter().map(|ask| describe(ask, name)));
        summary += &format!(" Of {hard} {name}, {used} is used. The limit would have to be {needs} to fit {askers}.");
    }
    if is_rollout {
        summary += " Everything would fit once the rollout finished, but there is no room for its next step.";
    }
    if !is_certain && lacks.iter().flat_map(|lack| &lack.asks).all(|ask| ask.demand.doubt.is_none()) {
        summary += " That depends on which request gets the room first.";
    }
    let objects: BTreeSet<ObjectKey> =
        lacks.iter().flat_map(|lack| &lack.asks).map(|ask| ask.demand.object.clone()).collect();
    FitProblem {
        verdict: if is_certain { Verdict::Blocked } else { Verdict::Unknown },
        cause: if is_rollout { FitCause::RolloutBlocked } else { FitCause::QuotaFull },
        objects: objects.into_iter().collect(),
        root: quota.key.clone(),
        summary,
        remedy: remedy_for(quota, row, is_rollout),
    }
}

fn describe(Ask { demand, each, .. }: &Ask<'_>, name: &str) -> String {
    let is_count = QuotaKey::of(name).is_some_and(|key| key.amount.is_none_or(|amount| amount == "pods"));
    let (object, each) = (&demand.object, each.spelled_for(name));
    if demand.is_direct {
        return if is_count { object.to_string() } else { format!("{object} ({each})") };
    }
    let made =
        count(usize::try_from(demand.worst.end.new.max(1)).unwrap_or(usize::MAX), &format!("new {}", demand.noun));
    let size = if is_count { String::new() } else { format!(" of {each}") };
    let present = if demand.old.is_empty() { String::new() } else { format!("; it has {} now", demand.old.len()) };
    format!("{object} ({made}{size}{present})")
}

fn remedy_for(quota: &QuotaInForce, row: &QuotaFit, is_rollout: bool) -> Remedy {
    let raised: Amounts = row.shortfall.names().map(|name| (name.clone(), row.needs.get_or_zero(name))).collect();
    let other_way = if is_rollout {
        "let old pods or revisions stop first (a higher maxUnavailable does that, with that many fewer pods serving \
         meanwhile)"
    } else {
        "ask for less"
    };
    let advice = format!("Raise the quota to {raised}, free that much of it, or {other_way}.");
    if quota.is_in_manifests {
        return remedy(
            format!("{advice} The quota is among these manifests, so change it there."),
            format!("kubectl -n {} describe resourcequotas", quoted(&quota.key.namespace)),
        );
    }
    // A key is a qualified name, so Rust and JSON quote it alike.
    let pairs: Vec<_> =
        raised.iter().map(|(name, amount)| format!("{:?}:{:?}", name.as_str(), amount.spelled_for(name))).collect();
    let patch = format!(r#"{{"spec":{{"hard":{{{}}}}}}}"#, pairs.join(","));
    remedy(advice, kubectl("patch", &quota.key, &format!("--type=merge -p {}", quoted(&patch))))
}

/// A pool's scopes and its own ledger are not followed here, so a lack of room in it is only a doubt.
pub fn doubt_pool(pool: &Pool, demands: &[Demand], fit: &mut NamespaceFit) {
    let left = pool.remaining();
    let may_lack = |name: &Text| {
        let Some(key) = QuotaKey::of(name) else { return false };
        let asks: Vec<_> = demands.iter().filter_map(|demand| Ask::new(demand, &key, &[])).collect();
        Bounds::of(&asks).is_some_and(|bounds| left.get(name).is_none_or(|left| bounds.upper > left))
    };
    if pool.budget.names().any(may_lack) {
        fit.doubt(BlindSpot {
            summary: format!(
                "Namespace {} shares a {} quota with other namespaces, and that quota may not have enough left.",
                fit.namespace, pool.system
            ),
            remedy: "The figures are under `pools` in the JSON report, if your token may see them.".to_owned(),
        });
    }
}
