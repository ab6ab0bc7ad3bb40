//! `overcommit` / `carve_outs` and `usage_driven`: quotas promise, and the namespaces without one request, more of the
//! nodes than the config file allows.
//!
//! Clusters oversubscribe and autoscale on purpose, so with no ratio in the config file this never adds anything up.

use crate::engine::facts::ledgers;
use crate::engine::pools::{Pool, nodes};
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{count, list, remedy};
use crate::model::{Cause, Duration, Finding, FindingKind, ObjectKey, Resource};

pub const RULE: Rule = Rule {
    id: "nodes_overcommit",
    kind: FindingKind::Overcommit,
    triggers: &[Trigger::Nodes],
    needs: Needs::ControllerWrites,
    pending: "is overcommitted by more than the configured ratio",
    check,
    describe,
    tracking: Tracking { throttle, ..Tracking::USUAL },
};

fn is_switched_on(context: &RuleContext<'_>) -> bool {
    !context.settings.node_overcommit_ratios.is_empty()
}

fn throttle(context: &RuleContext<'_>, _: &ObjectKey) -> Option<Duration> {
    is_switched_on(context).then(|| nodes::period(context.cluster))
}

fn overcommitted(context: &RuleContext<'_>) -> Option<Pool> {
    is_switched_on(context)
        .then(|| nodes::pool(context.cluster, context.settings))?
        .filter(|pool| !pool.excess.is_empty())
}

fn check(context: &RuleContext<'_>, _: &ObjectKey) -> Option<Candidate> {
    let rests_on = overcommitted(context)?.known_since;
    Some(Candidate::new(None, ledgers::wait_for_undated(context.cluster, context.settings.grace), rests_on))
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let (pool, objects) = (overcommitted(context)?, context.cluster.objects());
    let carved_out = pool.excess.iter().find(|(name, excess)| *excess > pool.used.get_or_zero(name));
    let (name, _) = carved_out.or(pool.excess.iter().next())?;
    let mut promises: Vec<_> =
        pool.reservations.iter().filter(|promise| promise.amounts.get_or_zero(name).is_positive()).collect();
    promises.sort_by_key(|promise| std::cmp::Reverse(promise.amounts.get_or_zero(name)));

    let [budget, reserved] = [&pool.budget, &pool.reserved].map(|column| column.get_or_zero(name).spelled_for(name));
    let used = pool.used.get(name).map_or_else(|| "an unknown amount".to_owned(), |used| used.spelled_for(name));
    let mut summary = format!(
        "Quotas promise {} more than nodeOvercommitRatios in the config file allows. The nodes can allocate {budget} \
         {name}, and the allowed ratio is {}. Quotas promise {reserved} to {}, and the other namespaces request \
         {used}.",
        pool.excess,
        nodes::ratio(context.settings, name)?.as_float(),
        count(promises.len(), "namespace"),
    );
    if !promises.is_empty() {
        let amounts = promises
            .iter()
            .map(|promise| format!("{} ({})", promise.label, promise.amounts.get_or_zero(name).spelled_for(name)));
        summary += &format!(" The most goes to {}.", list(amounts));
    }
    let latest_node = objects.members_of_kind("", &Resource::NODES).max_by_key(|node| node.last_write.at);
    let largest_quota =
        promises.first().and_then(|promise| objects.members_of_kind(&promise.holder.name, &Resource::QUOTAS).next());
    let node =
        latest_node.map(|node| node.last_write.cite(format!("{} is one of the nodes that are counted", node.key)));
    let quota = largest_quota
        .map(|quota| quota.last_write.cite(format!("{} is in the namespace that is promised most", quota.key)));
    let evidence = node.into_iter().chain(quota).collect();
    let advice = "Add nodes, lower quotas that are not used, or raise nodeOvercommitRatios in the config file. Until \
                  then a pod may fit its quota but find no node with room.";
    let remedy = remedy(advice, "kubectl get resourcequotas -A".to_owned());
    let cause = if carved_out.is_some() { Cause::CarveOuts } else { Cause::UsageDriven };
    Some(Finding { amounts: pool.excess.clone(), evidence, ..finding(RULE.kind, cause, key, summary, remedy) })
}
