//! Evaluates Rancher's projects.
//!
//! A Project's limit is carved up by its namespaces' limits, and `usedLimit` is Rancher's total of them. A namespace
//! joins by an annotation, and another holds its limits. Projects live in the management cluster, so only those of that
//! cluster itself, `local`, are in the same log as their namespaces.
//!
//! Rancher adds up `usedLimit` in [`resource_quota_calculate_used.go`].
//!
//! [`resource_quota_calculate_used.go`]: https://github.com/rancher/rancher/blob/9ff575a72d827a7561559c0ae118364099c1f58b/pkg/controllers/managementuser/resourcequota/resource_quota_calculate_used.go

use super::members::behind_surplus;
use super::{Pool, Reservation, Shortage, StaleLedger, System, linked};
use crate::engine::cluster::{Cluster, Link, Object};
use crate::engine::facts::ledgers;
use crate::model::quota_systems::rancher::{LOCAL, MEMBERS, NAME, PROJECTS, SPLIT, group};
use crate::model::settings::Settings;
use crate::model::{AdmissionState, Amounts, Declaration, ObjectKey, Resource, Text, Time};

const ADVICE: &str = "Rancher recalculates usedLimit when one of the project's namespaces changes. Check that Rancher \
                      is running, then add an annotation to any namespace that is still in the project. That affects \
                      no workload.";

pub struct Rancher;

impl System for Rancher {
    fn concerned_with(&self, _: &Cluster, name: &Text) -> Vec<ObjectKey> {
        name.strip_prefix(MEMBERS).map(|project| PROJECTS.named(LOCAL, project)).into_iter().collect()
    }

    fn size(&self, cluster: &Cluster, key: &ObjectKey) -> usize {
        if key.is(&PROJECTS) { cluster.objects().count_linked(&Link::MemberOf(group(&key.name))) } else { 0 }
    }

    fn pools(&self, cluster: &Cluster, _: &Settings, key: &ObjectKey) -> Vec<Pool> {
        cluster.objects().get(key).and_then(|object| pool(cluster, object)).into_iter().collect()
    }

    fn stale_ledger(&self, cluster: &Cluster, object: &Object) -> Option<StaleLedger> {
        let project = object.declaration()?;
        let (budget, mut surplus) = (&project.budgets.first()?.hard, project.ledger.first()?.amounts.clone());
        let known_since = ledgers::ledger_since(cluster, object)?.min(members_known_since(cluster, object)?);
        // Releases differ in whether they count a namespace that is terminating or was refused, so either is right.
        let mut names = Vec::new();
        for (namespace, member) in members(cluster, object) {
            surplus.subtract_all(&limits(project, member));
            names.push(namespace.key.name.clone());
        }
        let amounts = budget.names().map(|key| (key.clone(), surplus.get_or_zero(key))).collect::<Amounts>().positive();
        let departed = behind_surplus(cluster, object, &amounts, &[group(&object.key.name)], &names)?;
        Some(StaleLedger { amounts, departed, is_itemised: false, advice: ADVICE, known_since })
    }

    fn shortage(&self, cluster: &Cluster, namespace: &Object) -> Option<Shortage> {
        let member = namespace.declaration().filter(|member| member.admission == AdmissionState::Refused)?;
        let project =
            cluster.objects().get(&PROJECTS.named(LOCAL, member.member_of.as_ref()?.strip_prefix(MEMBERS)?))?;
        Some(Shortage { pool: pool(cluster, project)?, asked: limits(project.declaration()?, member) })
    }

    fn blind_spot(&self, cluster: &Cluster) -> Option<(String, &'static str)> {
        let split: Vec<_> = cluster.objects().linked(&Link::DeclaredUnder(SPLIT)).collect();
        let example = &split.first()?.key;
        let others = if split.len() > 1 { format!(" and {} more", split.len() - 1) } else { String::new() };
        let summary = format!(
            "Rancher keeps a downstream cluster's projects in the management cluster, so no single log has both a \
             project and its namespaces. kubelimbo cannot see phantom reservations or overcommit for \
             {example}{others}."
        );
        Some((summary, "Compare each project's usedLimit with its namespaces' limits in Rancher."))
    }
}

fn pool(cluster: &Cluster, object: &Object) -> Option<Pool> {
    let (key, project) = (&object.key, object.declaration()?);
    let budget = project.budgets.first()?.hard.clone();
    let mut pool = Pool { noun: "namespace", ..Pool::new(NAME, key.name.clone(), key, budget) };
    pool.used = pool.zeros();
    pool.members = members(cluster, object).map(|(namespace, _)| namespace.key.name.clone()).collect();
    let has_ledger = ledgers::ledger_since(cluster, object).is_some();
    // A log without Rancher's writes would not show it refusing a namespace.
    let Some((since, shown)) = members_known_since(cluster, object).zip(ledgers::ledger_since(cluster, object)) else {
        let ledger = &project.ledger.first()?.amounts;
        pool.reserved = pool.by_key(|key| has_ledger.then(|| ledger.get_or_zero(key)));
        return Some(pool);
    };
    let granted = members(cluster, object)
        .filter(|(it, member)| it.deletion.is_none() && member.admission == AdmissionState::Granted);
    pool.reservations = granted.map(|(it, member)| Reservation::new(&it.key, limits(project, member))).collect();
    let stale = Rancher.stale_ledger(cluster, object);
    pool.reservations.extend(stale.map(|stale| Reservation::departed(key, &stale.departed, stale.amounts)));
    (pool.reserved, pool.shows_phantoms, pool.known_since) = (pool.sum_of_reservations(), true, since.min(shown));
    Some(pool.held_to_budget())
}

fn members<'a>(
    cluster: &'a Cluster,
    project: &Object,
) -> impl Iterator<Item = (&'a Object, &'a Declaration)> + use<'a> {
    linked(cluster, &Link::MemberOf(group(&project.key.name)))
}

fn members_known_since(cluster: &Cluster, project: &Object) -> Option<Time> {
    let is_logged = ledgers::sees_any(cluster, &Resource::NAMESPACES);
    ledgers::sees_all(cluster, &Resource::NAMESPACES, ledgers::created(project)).filter(|_| is_logged)
}

/// The project's default, with the namespace's own limits over it.
fn limits(project: &Declaration, member: &Declaration) -> Amounts {
    let mut limits = project.amounts.clone();
    for (key, amount) in member.amounts.iter() {
        limits.set(key, amount);
    }
    limits.positive()
}
