//! Whether a new tenant or quota fits its pool.

use serde::Serialize;

use super::{Answer, Asked, Question};
use crate::engine::{Pool, Query};
use crate::model::wording::list;
use crate::model::{Amounts, BlindSpot, ObjectKey, Quantity, Text, Verdict};
use crate::report::terminal::{ALARM, BOLD, DIM, PLAIN, TerminalText};
use crate::report::{Origin, phantom_holders};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    verdict: Verdict,
    #[serde(flatten)]
    origin: Origin,
    pools: Vec<Fit>,
    blind_spots: Vec<BlindSpot>,
}

/// A key of `requested` that `remaining` lacks is not known.
#[derive(Serialize)]
struct Fit {
    name: Text,
    object: ObjectKey,
    requested: Amounts,
    /// What would be left afterwards.
    remaining: Amounts,
    shortfall: Amounts,
    /// The part of the shortfall that open findings show to be reserved for nothing.
    phantom: Amounts,
}

pub fn answer(question: &Question, asked: &Asked<'_>) -> Result<Answer, String> {
    let query = asked.query;
    let [object] = &question.objects[..] else { return Err("--add needs one pool, such as pool/tenant-a".to_owned()) };
    let key = question.resolve(asked, object)?;
    let mut pools = query.pools_of(&key);
    // What is left in a shared pool depends on other tenants.
    pools.retain(|pool| asked.tenant.is_none_or(|tenant| tenant.owns_pool(&pool.object)));
    if pools.is_empty() {
        return Err(format!("{key} is not a pool that can be seen; the report's JSON lists those under `pools`"));
    }
    let mut fits: Vec<_> = pools.iter().map(Fit::new).collect();
    for pair in &question.add {
        let parts = pair.split_once('=').and_then(|(name, amount)| Some((Text::from(name), Quantity::parse(amount)?)));
        let (name, amount) = parts
            .filter(|(_, amount)| *amount >= Quantity::ZERO)
            .ok_or_else(|| format!("--add {pair}: expected KEY=QUANTITY, such as requests.cpu=4"))?;
        let mut is_budgeted = false;
        for (pool, fit) in pools.iter().zip(&mut fits) {
            let amounts = in_keys_of(query, pool, &name, amount);
            is_budgeted |= !amounts.is_empty();
            fit.requested.add_all(&amounts);
        }
        if !is_budgeted {
            let keys: Vec<_> = pools.iter().flat_map(|pool| pool.budget.names()).map(Text::as_str).collect();
            return Err(format!("--add {pair}: {key} has no budget for {name}; it has {}", keys.join(", ")));
        }
    }
    let mut blind_spots = asked.blind_spots.clone();
    for (pool, fit) in pools.iter().zip(&mut fits) {
        fit.settle(query, pool);
        let unknown: Vec<_> = fit.requested.names().filter(|name| fit.remaining.get(name).is_none()).collect();
        if !unknown.is_empty() {
            blind_spots.push(BlindSpot {
                summary: format!("It is not known how much {} is left in {}.", list(unknown), pool.name),
                remedy: "Give a log that reaches back to the creation of its namespaces, or a listing with --baseline."
                    .to_owned(),
            });
        }
    }
    if asked.tenant.is_some() {
        blind_spots = super::tenant::blind_spots(blind_spots);
    }
    let verdict = if fits.iter().any(|fit| !fit.shortfall.is_empty()) {
        Verdict::Blocked
    } else if blind_spots.is_empty() {
        Verdict::Clear
    } else {
        Verdict::Unknown
    };
    blind_spots.iter_mut().for_each(|spot| asked.origin.destination.direct_blind_spot(spot));
    let document = Document { verdict, origin: asked.origin.clone(), pools: fits, blind_spots };
    Answer::new(verdict, render(&document, &key), &document)
}

/// A key of the budget stands for itself. Cozystack's tenants declare others, such as `cpu` for limits and requests.
fn in_keys_of(query: &Query<'_>, pool: &Pool, name: &Text, amount: Quantity) -> Amounts {
    let asked = Amounts::from(vec![(name.clone(), amount)]);
    if pool.budget.get(name).is_some() {
        return asked;
    }
    // As in a ResourceQuota, a bare name stands for the request.
    let as_request = || Amounts::from(vec![(format!("requests.{name}").into(), amount)]);
    let reserved = query.reservation_for(pool, asked).unwrap_or_else(as_request);
    reserved
        .iter()
        .filter(|(name, _)| pool.budget.get(name).is_some())
        .map(|(name, amount)| (name.clone(), amount))
        .collect()
}

impl Fit {
    fn new(pool: &Pool) -> Self {
        let none = Amounts::default;
        Self {
            name: pool.name.clone(),
            object: pool.object.clone(),
            requested: none(),
            remaining: none(),
            shortfall: none(),
            phantom: none(),
        }
    }

    fn settle(&mut self, query: &Query<'_>, pool: &Pool) {
        let (open, left) = (query.open_findings(), pool.remaining());
        let holders = phantom_holders(&open);
        for (name, asked) in self.requested.iter() {
            let Some(left) = left.get(name) else { continue };
            self.remaining.set(name, left - asked);
            if asked > left && asked.is_positive() {
                let phantoms = pool.reservations.iter().filter(|it| holders.contains(&it.holder));
                let phantom: Quantity = phantoms.map(|it| it.amounts.get_or_zero(name)).sum();
                self.shortfall.set(name, asked - left);
                self.phantom.set(name, phantom.min(asked - left));
            }
        }
    }
}

fn render(document: &Document, key: &ObjectKey) -> String {
    let mut out = TerminalText::default();
    let pool = format!("{key} in {}", document.origin);
    match document.verdict {
        Verdict::Clear => out.text(BOLD, "", &format!("Clear: it fits the budget of {pool}.")),
        Verdict::Unknown => {
            out.text(BOLD, "", &format!("Unknown: kubelimbo cannot tell whether it fits the budget of {pool}."))
        }
        Verdict::Blocked | Verdict::Harmful => {
            out.text(ALARM, "", &format!("Blocked: it does not fit the budget of {pool}."))
        }
    }
    if let Some(address) = &document.origin.api_server {
        out.text(DIM, "", &format!("The API server is {address}."));
    }
    for fit in document.pools.iter().filter(|fit| !fit.requested.is_empty()) {
        out.blank();
        out.figures(&fit.name, ["REQUESTED", "REMAINING", "SHORTFALL", "PHANTOM"]);
        for name in fit.requested.names() {
            let absent = if fit.remaining.get(name).is_some() { "0" } else { "?" };
            let figures = [&fit.requested, &fit.remaining, &fit.shortfall, &fit.phantom]
                .map(|column| column.get(name).map(|amount| amount.spelled_for(name)));
            out.figures(&format!("  {name}"), figures.each_ref().map(|figure| figure.as_deref().unwrap_or(absent)));
        }
    }
    for spot in &document.blind_spots {
        out.blank();
        out.text(PLAIN, "", &format!("{} {}", spot.summary, spot.remedy));
    }
    out.finish()
}
