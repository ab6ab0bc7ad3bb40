//! `quota_full`: working pods and used claims fill the quota. That is what a quota is for, so it is no finding.
//!
//! If not all that fills it is known, the cause is `undetermined`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Case, Explanation, words};
use crate::engine::facts::quota_refusals::Refused;
use crate::engine::facts::{holders, sight};
use crate::model::wording::{list, remedy};
use crate::model::{Amounts, Cause};

pub(super) fn explain(case: &Case<'_>) -> Explanation {
    let (refused, cluster) = (case.refused, case.refused.moment.cluster);
    let is_too_large = refused.hard.iter().any(|(name, hard)| refused.streak.needs.get_or_zero(name) > hard);
    let (command, managed) = words::raise_quota(refused, &refused.short);
    let advice = format!(
        "Raise the quota by {}, as the command does, or {}.{}{managed}{}",
        refused.short,
        if is_too_large { "ask for less" } else { "scale something down" },
        for_all_pods(refused).unwrap_or_default(),
        words::retry_note(refused)
    );
    let remedy = remedy(advice, command);
    if is_too_large {
        return Explanation::new(Cause::QuotaFull, "One request needs more than the whole quota.".to_owned(), remedy);
    }
    if !refused.knows_all_holders() {
        let why = format!("Some of what fills the quota is not shown in {}.", sight::source_name(cluster));
        return Explanation::new(Cause::Undetermined, why, remedy);
    }
    let mut totals: BTreeMap<_, Amounts> = BTreeMap::new();
    for holding in &case.holdings {
        totals.entry(holders::holder_of(cluster, holding.object)).or_default().add_all(&holding.amounts);
    }
    let mut largest: Vec<_> = totals.into_iter().collect();
    largest.sort_by_key(|(_, amounts)| Reverse(refused.short.names().next().map(|name| amounts.get_or_zero(name))));
    let holders = list(largest.iter().map(|(holder, amounts)| format!("{holder} ({amounts})")));
    let why = if holders.is_empty() {
        "No existing object is using it.".to_owned()
    } else {
        format!("It is held by {holders}.")
    };
    Explanation::new(Cause::QuotaFull, why, remedy)
}

fn for_all_pods(refused: &Refused<'_>) -> Option<String> {
    let lacking = refused.lacking_pods().filter(|lacking| *lacking > 1)?;
    let for_the_rest = |name| refused.streak.needs.get_or_zero(name).times(i64::from(lacking) - 1);
    let raise: Amounts = refused.short.iter().map(|(name, short)| (name.clone(), short + for_the_rest(name))).collect();
    Some(format!(" That makes room for one pod. To fit the {lacking} that are missing, raise it by at least {raise}."))
}
