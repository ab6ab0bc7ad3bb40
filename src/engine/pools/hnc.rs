//! Evaluates the Hierarchical Namespace Controller's quotas.
//!
//! A HierarchicalResourceQuota is a budget for its namespace and all beneath it. The tree is `spec.parent` of each
//! namespace's HierarchyConfiguration. A child's quota carves nothing out, and may be above its parent's: both bind.
//! HNC renders one ResourceQuota into each namespace, and keeps only the total of their usage.

use super::members::behind_surplus;
use super::{Pool, Reservation, StaleLedger, System, declared, linked, size_of_tree, usage};
use crate::engine::cluster::{Cluster, Link, Object};
use crate::engine::facts::ledgers;
use crate::model::quota_systems::hnc::{CHILDREN, HIERARCHIES, HIERARCHY, NAME, QUOTAS, children_of};
use crate::model::settings::Settings;
use crate::model::{Amounts, Budget, ObjectKey, Quantity, Resource, Text, Time};

const RENDERED_QUOTA: &str = "hrq.hnc.x-k8s.io";
const ADVICE: &str = "Restart HNC's controller manager. It keeps its totals in memory, so it then counts again from \
                      scratch. No workload is affected, but its webhooks may refuse writes while it is down.";

pub struct Hnc;

impl System for Hnc {
    fn concerned_with(&self, cluster: &Cluster, name: &Text) -> Vec<ObjectKey> {
        let mut lineage = vec![name.strip_prefix(CHILDREN).unwrap_or(name)];
        while let Some(parent) = lineage.last().and_then(|it| parent(cluster, it)).filter(|it| !lineage.contains(it)) {
            lineage.push(parent);
        }
        let quotas = lineage.iter().flat_map(|namespace| cluster.objects().members_of_kind(namespace, &QUOTAS));
        quotas.map(|quota| quota.key.clone()).collect()
    }

    fn size(&self, cluster: &Cluster, key: &ObjectKey) -> usize {
        let below = |namespace: &str| Link::MemberOf(children_of(namespace));
        if key.is(&QUOTAS) {
            size_of_tree(cluster, below(&key.namespace), |child, _| Some(below(&child.key.namespace)))
        } else {
            0
        }
    }

    fn pools(&self, cluster: &Cluster, _: &Settings, key: &ObjectKey) -> Vec<Pool> {
        cluster.objects().get(key).and_then(|object| pool(cluster, object)).into_iter().collect()
    }

    fn stale_ledger(&self, cluster: &Cluster, object: &Object) -> Option<StaleLedger> {
        let (budget, ledger) = (budget(object)?, &object.declaration()?.ledger.first()?.amounts);
        let (members, since) = subtree(cluster, object)?;
        let known_since = ledgers::ledger_since(cluster, object)?.min(since);
        let surplus = ledger.iter().filter(|(key, _)| budget.hard.get(key).is_some()).filter_map(|(key, charged)| {
            // A member's own quota may be charged too much. That is a finding of its own.
            let explained = |member: &Text| {
                let quota = rendered_quota(member);
                usage::under_quota(cluster, &quota, key, &budget.scopes).max(usage::charged_to(cluster, &quota, key))
            };
            Some((key.clone(), charged - members.iter().map(explained).sum::<Option<Quantity>>()?))
        });
        let amounts = surplus.collect::<Amounts>().positive();
        let groups: Vec<_> = members.iter().map(|member| children_of(member)).collect();
        let departed = behind_surplus(cluster, object, &amounts, &groups, &members)?;
        Some(StaleLedger { amounts, departed, is_itemised: false, advice: ADVICE, known_since })
    }
}

fn pool(cluster: &Cluster, object: &Object) -> Option<Pool> {
    let (key, budget) = (&object.key, &object.declaration()?.budgets.first()?);
    let mut pool = Pool::new(NAME, format!("{}/{}", key.namespace, key.name).into(), key, budget.hard.clone());
    let tree = self::budget(object).and_then(|_| subtree(cluster, object).zip(ledgers::current_since(cluster, object)));
    let Some(((members, since), shown)) = tree else { return Some(pool) };
    let usage = |member: &Text, key: &str| usage::under_quota(cluster, &rendered_quota(member), key, &budget.scopes);
    pool.used = pool.by_key(|key| members.iter().map(|member| usage(member, key)).sum());
    (pool.members, pool.known_since) = (members, since.min(shown));
    if ledgers::ledger_since(cluster, object).is_some() {
        let stale = Hnc.stale_ledger(cluster, object);
        pool.reservations.extend(stale.map(|stale| Reservation::departed(key, &stale.departed, stale.amounts)));
        let reserved = pool.sum_of_reservations();
        (pool.reserved, pool.shows_phantoms) = (pool.by_key(|key| pool.used.get(key).and(reserved.get(key))), true);
    }
    Some(pool.held_to_budget())
}

/// Returns `None` for a quota with scopes. HNC has no scopes, and the forks that do render other ResourceQuotas for
/// them.
fn budget(object: &Object) -> Option<&Budget> {
    object.declaration()?.budgets.first().filter(|budget| budget.scopes.is_empty())
}

/// The quota's namespace and all beneath it, and since when that is known.
fn subtree(cluster: &Cluster, quota: &Object) -> Option<(Vec<Text>, Time)> {
    let root = &quota.key.namespace;
    let founded = cluster.objects().get(&ObjectKey::namespace_named(root)).and_then(ledgers::created);
    let since =
        ledgers::sees_all(cluster, &HIERARCHIES, founded).filter(|_| ledgers::sees_any(cluster, &HIERARCHIES))?;
    let (mut members, mut next) = (vec![root.clone()], 0);
    while let Some(group) = members.get(next).map(|member| Link::MemberOf(children_of(member))) {
        next += 1;
        // Each namespace has one parent, so a cycle can only lead back to the root.
        members.extend(linked(cluster, &group).map(|(it, _)| it.key.namespace.clone()).filter(|child| child != root));
    }
    Some((members, since))
}

fn parent<'a>(cluster: &'a Cluster, namespace: &str) -> Option<&'a str> {
    declared(cluster, &HIERARCHIES.named(namespace, HIERARCHY))?.1.member_of.as_ref()?.strip_prefix(CHILDREN)
}

fn rendered_quota(namespace: &str) -> ObjectKey {
    Resource::QUOTAS.named(namespace, RENDERED_QUOTA)
}
