//! `overcommit` / `usage_driven` and `carve_outs`: a pool that has promised and used more than its system allows for
//! longer than the grace.
//!
//! Not every member can then have what it was promised.
//! It is `carve_outs` if the reservations alone are too much. Otherwise it is `usage_driven`, which a quota system's
//! own check misses when it leaves out usage or unrendered children.
//!
//! For an example, see <https://github.com/cozystack/cozystack/issues/5314>.

use crate::engine::pools::{self, Pool, Reservation};
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{count, kubectl, quoted, remedy};
use crate::model::{Amounts, Cause, Evidence, Finding, FindingKind, ObjectKey, Quantity, Remedy, Resource};

pub const RULE: Rule = Rule {
    id: "pool_overcommit",
    kind: FindingKind::Overcommit,
    triggers: &[Trigger::Pool],
    needs: Needs::ControllerWrites,
    pending: "is over its budget",
    check,
    describe,
    tracking: Tracking { throttle: |context, key| pools::period(context.cluster, key), ..Tracking::USUAL },
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    let rests_on = overcommitted(context, key).iter().map(|pool| pool.known_since).min()?;
    Some(Candidate::new(None, context.settings.grace, rests_on))
}

fn overcommitted(context: &RuleContext<'_>, key: &ObjectKey) -> Vec<Pool> {
    let mut pools = pools::pools(context.cluster, context.settings, key);
    pools.retain(|pool| !pool.excess.is_empty());
    pools
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let pools = overcommitted(context, key);
    let (pool, mut amounts) = (pools.first()?, Amounts::default());
    // One object's pools may count the same things, so their excesses do not add up.
    pools.iter().for_each(|pool| amounts.raise_to(&pool.excess));
    let is_carved_out =
        |name: &&str| pool.excess.get_or_zero(name) > pool.used.get_or_zero(name) || is_unused(pool, name);
    let carved_out = pool.excess.names().map(|name| name.as_str()).find(is_carved_out);
    let example = carved_out.or(pool.excess.names().next().map(|name| name.as_str()))?;
    let others = if pools.len() > 1 { format!(" So is {}.", pools[1].name) } else { String::new() };
    let summary = format!("{}{others}", summary(pool, example));
    let cause = if carved_out.is_some() { Cause::CarveOuts } else { Cause::UsageDriven };
    let evidence = evidence(context, pool);
    Some(Finding { amounts, evidence, ..finding(RULE.kind, cause, key, summary, remedy_for(context, pool)) })
}

fn is_unused(pool: &Pool, name: &str) -> bool {
    pool.used.get_or_zero(name) == Quantity::ZERO
}

fn summary(pool: &Pool, example: &str) -> String {
    let holders = pool.live_reservations().count();
    let departed =
        pool.reservations.iter().filter(|it| it.holder == pool.object).map(|it| it.amounts.get_or_zero(example));
    let reserved = pool.reserved.get_or_zero(example) - departed.sum();
    let [budget, used] = [&pool.budget, &pool.used].map(|it| it.get_or_zero(example));
    let is_plain = reserved + used - budget == pool.excess.get_or_zero(example);
    let limit = if is_plain { "its budget" } else { "what its borrowing and lending limits allow" };
    let whom = if holders > 0 { format!(" for {}", count(holders, pool.noun)) } else { String::new() };
    let [budget, reserved_text, used_text] = [budget, reserved, used].map(|it| it.spelled_for(example));
    let shares = match (reserved.is_positive(), used.is_positive()) {
        (true, true) => format!("{reserved_text} is reserved{whom} and {used_text} is used"),
        (true, false) => format!("{reserved_text} is reserved{whom}"),
        (false, _) => format!("{used_text} is used in {}", count(pool.members.len(), "namespace")),
    };
    format!("pool {} is over {limit} by {}: of {budget} {example}, {shares}.", pool.name, pool.excess)
}

fn evidence(context: &RuleContext<'_>, pool: &Pool) -> Vec<Evidence> {
    let objects = context.cluster.objects();
    let mut evidence = Vec::from_iter(
        objects.get(&pool.object).map(|it| it.last_write.cite(format!("{} sets a budget of {}", it.key, pool.budget))),
    );
    let arrivals = pool.live_reservations().filter_map(|reservation| {
        let holder = objects.get(&reservation.holder)?;
        // A namespace joins a pool, and takes more of it, by its annotations.
        let namespace_state =
            objects.namespace_state(&holder.key.name).filter(|_| holder.key.is(&Resource::NAMESPACES));
        Some((
            reservation,
            namespace_state.and_then(|namespace_state| namespace_state.last_change.as_ref()).unwrap_or(&holder.first),
        ))
    });
    if let Some((Reservation { holder, label, .. }, request)) = arrivals.max_by_key(|(_, request)| request.at) {
        let name = if holder.resource.singular() == pool.noun { label.clone() } else { holder.to_string() };
        evidence.push(request.cite(format!("{name} is the newest {} in the pool", pool.noun)));
    }
    let users = pool.members.iter().filter(|_| pool.used.iter().any(|(_, amount)| amount.is_positive()));
    let quotas = users.flat_map(|member| objects.members_of_kind(member, &Resource::QUOTAS));
    if let Some(quota) = quotas.max_by_key(|quota| quota.last_write.at) {
        evidence.push(quota.last_write.cite(format!(
            "{} has the pool's latest usage: {}",
            quota.key,
            quota.quota().map(|body| body.used.clone()).unwrap_or_default()
        )));
    }
    evidence
}

fn remedy_for(context: &RuleContext<'_>, pool: &Pool) -> Remedy {
    let unrendered = pool.reservations.iter().filter(|reservation| reservation.missing.is_some()).count();
    if unrendered > 0 {
        let advice = format!(
            "Raise the budget, or shrink {}. Those child tenants have reserved quota but are not deployed yet. Once \
             they are, the pool's own quota is cut to less than its workloads already use.",
            count(unrendered, "undeployed carve-out")
        );
        return remedy(
            advice,
            format!("kubectl -n {} get {}", quoted(&pool.name), quoted(&pool.object.resource.to_string())),
        );
    }
    let (reserves, uses) =
        (pool.reserved.iter().any(|it| it.1.is_positive()), pool.used.iter().any(|it| it.1.is_positive()));
    let advice = match (reserves && pool.live_reservations().next().is_some(), uses) {
        (true, true) => format!(
            "Raise the budget, shrink a {}, or reduce what the pool's workloads use. Until then the pool cannot \
             supply all that it has promised.",
            pool.noun
        ),
        (_, false) => {
            format!("Raise the budget, or shrink a {}. Until then the pool has promised more than it has.", pool.noun)
        }
        (false, true) => {
            "Raise the budget, or scale down what you can spare. Running pods keep running, but a replacement may be \
             refused."
                .to_owned()
        }
    };
    // A pool that others only name has no object to show.
    let holder = || {
        pool.reservations
            .first()
            .map(|reservation| format!("kubectl get {} -A", quoted(&reservation.holder.resource.to_string())))
    };
    let command = holder().filter(|_| context.cluster.objects().get(&pool.object).is_none());
    remedy(advice, command.unwrap_or_else(|| kubectl("get", &pool.object, "-o yaml")))
}
