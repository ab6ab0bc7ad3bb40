//! Evaluates Kueue's ClusterQueues and cohorts.
//!
//! A queue has a nominal quota for each flavor and resource, from which admitted Workloads reserve. Queues in a cohort
//! borrow from each other, and cohorts form trees, so being above nominal is legal. What is not is passing a borrowing
//! limit, or a whole tree holding more than its members lend to it. A cohort needs no object of its own.
//!
//! In here amounts are keyed `FLAVOR RESOURCE`. Pools and findings have the resource alone.
//!
//! The arithmetic of lending mirrors Kueue's [`resource_node.go`].
//!
//! [`resource_node.go`]: https://github.com/kubernetes-sigs/kueue/blob/4c2638311d62cc7436009678ca78b8070b42c198/pkg/cache/scheduler/resource_node.go

use std::collections::BTreeSet;

use super::scans::Unreleased;
use super::{Pool, Reservation, System, declared, linked};
use crate::engine::cluster::{Cluster, Link, Object};
use crate::engine::facts::{ledgers, sight};
use crate::model::quota_systems::kueue::{COHORTS, ENDED, IN_COHORT, NAME, QUEUE, QUEUES, RESERVING, WORKLOADS, group};
use crate::model::settings::Settings;
use crate::model::{Amounts, Budget, Declaration, ObjectKey, Quantity, Resource, Text, Time};

const MAX_DEPTH: usize = 32;

pub struct Kueue;

impl System for Kueue {
    fn concerned_with(&self, cluster: &Cluster, name: &Text) -> Vec<ObjectKey> {
        if let Some(cohort) = name.strip_prefix(IN_COHORT) {
            return lineage(cluster, COHORTS.named("", cohort));
        }
        queue_of_group(name).map_or_else(Vec::new, |queue| lineage(cluster, queue))
    }

    fn size(&self, cluster: &Cluster, key: &ObjectKey) -> usize {
        let objects = cluster.objects();
        if key.is(&QUEUES) {
            [RESERVING, ENDED]
                .iter()
                .map(|kind| objects.count_linked(&Link::DeclaredUnder(group(kind, &key.name))))
                .sum()
        } else if key.is(&COHORTS) {
            // A cohort may have any of the cluster's Workloads beneath it.
            objects.count_linked(&Link::Declaring)
        } else {
            0
        }
    }

    fn pools(&self, cluster: &Cluster, _: &Settings, key: &ObjectKey) -> Vec<Pool> {
        if key.is(&WORKLOADS) {
            Vec::new()
        } else {
            CohortNode::of(cluster, key, 0).map_or_else(Vec::new, |it| it.pools(key))
        }
    }

    fn implied_by(&self, declaration: &Declaration) -> Option<ObjectKey> {
        cohort_of(declaration)
    }

    fn blind_spot(&self, cluster: &Cluster) -> Option<(String, &'static str)> {
        let queues = cluster.objects().members_of_kind("", &QUEUES);
        queues.filter_map(Object::declaration).find_map(cohort_of).filter(|_| sees_all_cohorts(cluster).is_none())?;
        let summary = "Kueue's Cohort objects are not all known. A Cohort can have a quota of its own, so kubelimbo \
                       cannot work out cohorts' budgets or their overcommit.";
        let remedy = "Include cohorts.kueue.x-k8s.io in the listing. If the cluster has none, use --kubeconfig, since \
                      a file cannot show that.";
        Some((summary.to_owned(), remedy))
    }
}

/// What one queue's Workloads hold.
#[derive(Default)]
struct QueueUsage<'a> {
    reserving: Vec<&'a Object>,
    /// The Workloads that have ended, and that the queue's own total still includes.
    unreleased: Vec<&'a Object>,
    /// The sum of the Workloads, or the queue's own total if the log does not show them all.
    total: Option<Amounts>,
    /// Since when every Workload has been in sight.
    known_since: Option<Time>,
}

impl<'a> QueueUsage<'a> {
    fn of(cluster: &'a Cluster, key: &ObjectKey) -> Self {
        let Some((queue, declaration)) = declared(cluster, key) else { return Self::default() };
        let ledger =
            ledgers::status_ledger_since(cluster, queue).and(declaration.ledger.first()).map(|line| &line.amounts);
        let reserving: Vec<_> = under(cluster, RESERVING, &key.name).map(|(workload, _)| workload).collect();
        let is_logged = ledgers::sees_any(cluster, &WORKLOADS) && sight::shows_status_writes(cluster);
        let Some(since) = ledgers::sees_all(cluster, &WORKLOADS, ledgers::created(queue)).filter(|_| is_logged) else {
            return Self { reserving, total: ledger.cloned(), ..Self::default() };
        };
        let mut total = sum(&reserving);
        let mut surplus = ledger.cloned().unwrap_or_default();
        surplus.subtract_all(&total);
        let unreleased = accounting_for(cluster, queue, &surplus.positive());
        total.add_all(&sum(&unreleased));
        Self { reserving, unreleased, total: Some(total), known_since: Some(since) }
    }
}

/// The ended Workloads that a queue's surplus is made of.
///
/// One that has been released looks the same as one that has not. So they are named only if the surplus is exactly
/// those that ended since the queue was last written, or exactly all that could be part of it.
fn accounting_for<'a>(cluster: &'a Cluster, queue: &Object, surplus: &Amounts) -> Vec<&'a Object> {
    if surplus.is_empty() {
        return Vec::new();
    }
    let fits = |workload: &Declaration| workload.amounts.iter().all(|(key, amount)| amount <= surplus.get_or_zero(key));
    let possible: Vec<_> =
        under(cluster, ENDED, &queue.key.name).filter(|(_, it)| fits(it)).map(|(it, _)| it).collect();
    let recent = possible.iter().copied().filter(|it| it.last_write.at > queue.last_write.began).collect();
    [recent, possible].into_iter().find(|workloads| sum(workloads).positive() == *surplus).unwrap_or_default()
}

fn sum(workloads: &[&Object]) -> Amounts {
    let mut total = Amounts::default();
    for it in workloads.iter().filter_map(|workload| workload.declaration()) {
        total.add_all(&it.amounts);
    }
    total
}

/// A queue, or a cohort with all beneath it.
#[derive(Default)]
struct CohortNode {
    nominal: Amounts,
    reserved: Option<Amounts>,
    reservations: Vec<Reservation>,
    /// Its own nominal quota, and what its children lend.
    shared: Amounts,
    /// The usage that counts against `shared`. For a cohort, it is what its children hold beyond what they keep to
    /// themselves.
    drawn: Amounts,
    limits: Budget,
    has_parent: bool,
    /// The time since which its quota and everything in it are known.
    known_since: Option<Time>,
    shows_phantoms: bool,
}

impl CohortNode {
    fn of(cluster: &Cluster, key: &ObjectKey, depth: usize) -> Option<Self> {
        let (object, declaration) = declared(cluster, key).unzip();
        let limits = declaration.and_then(|it| it.budgets.first()).cloned().unwrap_or_default();
        let node = Self {
            nominal: limits.hard.clone(),
            shared: limits.hard.clone(),
            limits,
            has_parent: declaration.is_some_and(|it| it.parent.is_some()),
            ..Self::default()
        };
        if key.is(&QUEUES) {
            Some(node.with_workloads(cluster, object?))
        } else {
            node.with_children(cluster, key, depth)
        }
    }

    fn with_workloads(mut self, cluster: &Cluster, queue: &Object) -> Self {
        let queue_usage = QueueUsage::of(cluster, &queue.key);
        let workloads = queue_usage.reserving.iter().chain(&queue_usage.unreleased);
        let reservation = |it: &&Object| Some(Reservation::new(&it.key, it.declaration()?.amounts.clone()));
        self.reservations = workloads.filter_map(reservation).collect();
        let shown = ledgers::current_since(cluster, queue).filter(|_| queue_usage.total.is_some());
        self.known_since = shown.map(|shown| queue_usage.known_since.map_or(shown, |since| since.min(shown)));
        self.shows_phantoms = queue_usage.known_since.is_some() && ledgers::sees_any(cluster, &Resource::PODS);
        self.drawn = queue_usage.total.clone().unwrap_or_default();
        // Nothing runs on what an ended Workload holds, so that is a phantom and no excess.
        self.drawn.subtract_all(&sum(&queue_usage.unreleased));
        self.reserved = queue_usage.total;
        self
    }

    /// Adds up a cohort's children. Returns `None` if the log may not show a member, because its quota would be missing
    /// from the cohort's. It also does so for a cycle, in which Kueue admits nothing.
    fn with_children(mut self, cluster: &Cluster, key: &ObjectKey, depth: usize) -> Option<Self> {
        let mut children = under(cluster, IN_COHORT, &key.name).peekable();
        if depth >= MAX_DEPTH || (children.peek().is_none() && cluster.objects().get(key).is_none()) {
            return None;
        }
        let queues_since = ledgers::sees_all(cluster, &QUEUES, None)?;
        let cohorts_since = sees_all_cohorts(cluster)?;
        (self.known_since, self.shows_phantoms) = (Some(queues_since.min(cohorts_since)), true);
        self.reserved = Some(Amounts::default());
        for (child, _) in children {
            // Kueue ends a deleted member, and if its writes are not logged that may have happened already.
            if child.deletion.is_some() && ledgers::ledger_since(cluster, child).is_none() {
                return None;
            }
            let child = Self::of(cluster, &child.key, depth + 1)?;
            for name in child.shared.names().chain(child.drawn.names()).collect::<BTreeSet<_>>() {
                let (quota, drawn) = (child.shared.get_or_zero(name), child.drawn.get_or_zero(name));
                let kept =
                    child.limits.may_lend.get(name).map_or(Quantity::ZERO, |limit| (quota - limit).max(Quantity::ZERO));
                self.shared.add(name, quota - kept);
                self.drawn.add(name, (drawn - kept).max(Quantity::ZERO));
            }
            self.nominal.add_all(&child.nominal);
            self.reserved = self.reserved.zip(child.reserved).map(|(mut total, more)| {
                total.add_all(&more);
                total
            });
            self.reservations.extend(child.reservations);
            self.known_since = self.known_since.min(child.known_since);
            self.shows_phantoms &= child.shows_phantoms;
        }
        Some(self)
    }

    fn excess(&self) -> Amounts {
        let excess = self.shared.iter().filter_map(|(name, quota)| {
            let may_borrow = if self.has_parent { self.limits.may_borrow.get(name)? } else { Quantity::ZERO };
            self.known_since.map(|_| (name.clone(), self.drawn.get_or_zero(name) - quota - may_borrow))
        });
        excess.collect::<Amounts>().positive()
    }

    /// Returns what it holds above its nominal quota and within its borrowing limit. Whether there is so much to lend
    /// is its parent's concern.
    fn borrowed(&self) -> Amounts {
        let mut borrowed = self.reserved.clone().filter(|_| self.has_parent).unwrap_or_default();
        borrowed.subtract_all(&self.nominal);
        borrowed.subtract_all(&self.excess());
        borrowed.positive()
    }

    /// Returns one pool, or one for each flavor if any resource has several.
    fn pools(&self, key: &ObjectKey) -> Vec<Pool> {
        let flavors: BTreeSet<_> = self.nominal.names().filter_map(|name| Some(name.split_once(' ')?.0)).collect();
        let has_choice = by_resource(&self.nominal, None).names().count() < self.nominal.names().count();
        let flavors = if has_choice { flavors.into_iter().map(Some).collect() } else { vec![None] };
        flavors.into_iter().map(|flavor| self.pool(key, flavor)).collect()
    }

    fn pool(&self, key: &ObjectKey, flavor: Option<&str>) -> Pool {
        // Only what the budget has counts: a Workload may hold a flavor that has since been taken out of it.
        let in_budget = |amounts: &Amounts| {
            by_resource(&self.nominal.names().map(|name| (name.clone(), amounts.get_or_zero(name))).collect(), flavor)
        };
        let name = flavor.map_or_else(|| key.name.clone(), |flavor| format!("{}/{flavor}", key.name).into());
        let reservations =
            self.reservations.iter().map(|it| Reservation::new(&it.holder, in_budget(&it.amounts).positive()));
        let reservations: Vec<_> = reservations.filter(|it| !it.amounts.is_empty()).collect();
        let members: BTreeSet<_> = reservations.iter().map(|it| it.holder.namespace.clone()).collect();
        Pool {
            reserved: self.reserved.as_ref().map(in_budget).unwrap_or_default(),
            used: in_budget(&Amounts::default()),
            excess: in_budget(&self.excess()).positive(),
            borrowed: in_budget(&self.borrowed()).positive(),
            reservations,
            noun: "workload",
            members: members.into_iter().collect(),
            shows_phantoms: self.shows_phantoms,
            known_since: self.known_since.unwrap_or(Time::MIN),
            ..Pool::new(NAME, name, key, in_budget(&self.nominal))
        }
    }
}

/// Since when every Cohort object is known. A release of Kueue without that kind has none.
fn sees_all_cohorts(cluster: &Cluster) -> Option<Time> {
    let without_kind = || {
        let queues =
            ledgers::definition(cluster, &QUEUES).filter(|_| ledgers::definition(cluster, &COHORTS).is_none())?;
        // Kueue's kinds are installed together.
        ledgers::sees_all(cluster, &Resource::CRDS, ledgers::created(queues))
    };
    ledgers::sees_all(cluster, &COHORTS, without_kind().filter(|_| !ledgers::sees_any(cluster, &COHORTS)))
}

/// The queue that a group of Workloads, or the queue's own group, is named after.
pub(super) fn queue_of_group(name: &str) -> Option<ObjectKey> {
    [RESERVING, ENDED, QUEUE].iter().find_map(|group| name.strip_prefix(group)).map(|queue| QUEUES.named("", queue))
}

pub(super) fn unreleased(cluster: &Cluster, queue: &ObjectKey) -> Unreleased {
    let QueueUsage { unreleased, known_since, .. } = QueueUsage::of(cluster, queue);
    Unreleased { workloads: unreleased.iter().map(|workload| workload.key.clone()).collect(), known_since }
}

/// A queue or a cohort, and the cohorts above it.
fn lineage(cluster: &Cluster, key: ObjectKey) -> Vec<ObjectKey> {
    std::iter::successors(Some(key), |key| cohort_of(declared(cluster, key)?.1)).take(MAX_DEPTH).collect()
}

fn cohort_of(declaration: &Declaration) -> Option<ObjectKey> {
    Some(COHORTS.named("", declaration.parent.as_ref()?.strip_prefix(IN_COHORT)?))
}

fn under<'a>(
    cluster: &'a Cluster,
    kind: &str,
    name: &str,
) -> impl Iterator<Item = (&'a Object, &'a Declaration)> + use<'a> {
    linked(cluster, &Link::DeclaredUnder(group(kind, name)))
}

/// Sums the amounts by resource, for one flavor or for all together.
pub(super) fn by_resource(amounts: &Amounts, only: Option<&str>) -> Amounts {
    let mut plain = Amounts::default();
    for (name, amount) in amounts.iter() {
        if let Some((_, resource)) = name.split_once(' ').filter(|(flavor, _)| only.is_none_or(|only| only == *flavor))
        {
            plain.add(&resource.into(), amount);
        }
    }
    plain
}
