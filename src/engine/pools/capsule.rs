//! Evaluates Capsule's three kinds of budget.
//!
//! - A Tenant whose quotas have the scope `Tenant` is a pool for each item. Capsule renders item I into every namespace
//!   as `capsule-TENANT-I`, and adds up the usage of those. Each one's `hard` is the budget less the others' usage, so
//!   their sum means nothing.
//! - A ResourcePool is carved up by the claims in its status. Its defaults are a gift, and do not count.
//! - A GlobalResourceQuota is shared by the namespaces that it selects.

use std::collections::BTreeSet;

use super::members::{Membership, membership};
use super::selected::{self, LedgerLines};
use super::{Departed, DepartureKind, Pool, Reservation, StaleLedger, System, declared, usage};
use crate::engine::cluster::{Cluster, Link, Object};
use crate::engine::facts::{ledgers, sight};
use crate::model::quota_systems::capsule::{CLAIMS, GLOBAL_QUOTAS, NAME, POOLS, TENANTS};
use crate::model::settings::Settings;
use crate::model::{Amounts, Declaration, LedgerLine, ObjectKey, Resource, Tag, Text, Time};

const TENANT_LABELS: [&str; 2] = ["capsule.clastix.io/tenant", "projectcapsule.dev/tenant"];
const ADVICE: &str = "Check that Capsule's controller is running, and read its log. It releases a departed \
                      namespace's share when it next reconciles this object.";
const TENANT_ADVICE: &str = "Check that Capsule's controller is running. If the tenant's quotas (capsule-TENANT-N) \
                             are still in a namespace that has left the tenant, delete them there. That affects no \
                             workload.";

pub struct Capsule;

impl System for Capsule {
    fn concerned_with(&self, cluster: &Cluster, name: &Text) -> Vec<ObjectKey> {
        let tenants = cluster.objects().members_of_kind(name, &Resource::QUOTAS).filter_map(|quota| {
            let (tenant, _) = quota.key.name.strip_prefix("capsule-")?.rsplit_once('-')?;
            Some(TENANTS.named("", tenant))
        });
        let selecting = [POOLS, GLOBAL_QUOTAS].into_iter().flat_map(|it| selected::concerned_with(cluster, &it, name));
        tenants.chain(selecting).collect()
    }

    fn size(&self, cluster: &Cluster, key: &ObjectKey) -> usize {
        if key.is(&GLOBAL_QUOTAS) {
            return selected::size(cluster, key);
        }
        let Some((object, declaration)) = declared(cluster, key) else { return 0 };
        declaration.ledger.len().max(object.uid.map_or(0, |uid| cluster.objects().count_linked(&Link::OwnedBy(uid))))
    }

    fn pools(&self, cluster: &Cluster, _: &Settings, key: &ObjectKey) -> Vec<Pool> {
        let Some(object) = cluster.objects().get(key) else { return Vec::new() };
        if key.is(&TENANTS) {
            return Tenant::of(cluster, object).map_or_else(Vec::new, |tenant| tenant.pools());
        }
        let pool =
            if key.is(&POOLS) { claimed_pool(cluster, object) } else { selected::shared_pool(cluster, NAME, object) };
        pool.into_iter().collect()
    }

    fn stale_ledger(&self, cluster: &Cluster, object: &Object) -> Option<StaleLedger> {
        if object.key.is(&TENANTS) {
            Tenant::of(cluster, object)?.stale_ledger()
        } else {
            selected::stale_ledger(cluster, object, ADVICE)
        }
    }
}

fn claimed_pool(cluster: &Cluster, object: &Object) -> Option<Pool> {
    let budget = object.declaration()?.budgets.first()?.hard.clone();
    let mut pool = Pool { noun: "claim", ..Pool::new(NAME, object.key.name.clone(), &object.key, budget) };
    let Some(ledger_lines) = LedgerLines::of(cluster, object) else { return Some(pool) };
    let claim = |line: &&LedgerLine| Reservation::new(&CLAIMS.named(&line.namespace, &line.name), line.amounts.clone());
    let claims = ledger_lines.members.iter().chain(&ledger_lines.unknown).map(claim);
    pool.reservations = claims.chain(ledger_lines.departed_reservations(object)).collect();
    pool.members =
        ledger_lines.members.iter().chain(&ledger_lines.unknown).map(|line| line.namespace.clone()).collect();
    pool.members.dedup();
    (pool.reserved, pool.used) = (pool.sum_of_reservations(), pool.zeros());
    pool.shows_phantoms = ledger_lines.unknown.is_empty();
    pool.known_since = ledgers::status_ledger_since(cluster, object)?;
    Some(pool.held_to_budget())
}

struct Tenant<'a> {
    cluster: &'a Cluster,
    object: &'a Object,
    declaration: &'a Declaration,
    members: Vec<Text>,
    /// Namespaces that exist and are no longer its own.
    moved: Vec<Departed>,
    /// Whether every member of the tenant is among `members`.
    is_whole: bool,
    /// Whether every namespace in `members` is known to be a member.
    is_sure: bool,
    /// Whether the log would show Capsule taking its quotas out of a namespace that has left.
    has_ledger: bool,
    known_since: Time,
}

impl<'a> Tenant<'a> {
    fn of(cluster: &'a Cluster, object: &'a Object) -> Option<Self> {
        let declaration = object.declaration()?;
        let owned = object.uid.into_iter().flat_map(|uid| cluster.objects().linked(&Link::OwnedBy(uid)));
        let owned = owned.filter(|it| it.key.is(&Resource::NAMESPACES) || it.key.is(&Resource::QUOTAS));
        let listed = declaration.ledger.iter().map(|line| &line.namespace);
        let candidates: BTreeSet<_> = listed.chain(owned.map(|it| it.key.home())).collect();
        let shown = ledgers::current_since(cluster, object);
        let has_ledger = ledgers::status_ledger_since(cluster, object).is_some();
        let is_whole =
            has_ledger || ledgers::sees_all(cluster, &Resource::NAMESPACES, ledgers::created(object)).is_some();
        let mut tenant = Self {
            cluster,
            object,
            declaration,
            members: Vec::new(),
            moved: Vec::new(),
            is_whole: is_whole && shown.is_some(),
            is_sure: true,
            has_ledger,
            known_since: shown.unwrap_or(Time::MIN),
        };
        let belongs = |namespace: &Object, tags: &[Tag]| {
            namespace.owners.iter().any(|owner| Some(owner.uid) == object.uid)
                || TENANT_LABELS.iter().any(|label| tags.contains(&Tag::label(label, &object.key.name)))
        };
        for name in candidates {
            match membership(cluster, name, belongs) {
                Membership::Departed(departed, since) if departed.kind == DepartureKind::Moved => {
                    tenant.known_since = tenant.known_since.min(since);
                    tenant.moved.push(departed);
                }
                Membership::Departed(..) => {}
                Membership::Member => tenant.members.push(name.clone()),
                Membership::Unknown => {
                    tenant.is_sure = false;
                    tenant.members.push(name.clone());
                }
            }
        }
        let rendered = tenant.members.iter().filter_map(|member| cluster.objects().get(&tenant.quota(member, 0)));
        let counted = rendered.filter_map(|quota| ledgers::current_since(cluster, quota));
        tenant.known_since = counted.fold(tenant.known_since, Time::min);
        Some(tenant)
    }

    fn quota(&self, namespace: &str, item: usize) -> ObjectKey {
        Resource::QUOTAS.named(namespace, &format!("capsule-{}-{item}", self.object.key.name))
    }

    /// What a quota that was left behind still adds to an item's usage.
    fn left_behind(&self, namespace: &str, item: usize) -> Amounts {
        let quota = self.quota(namespace, item);
        let keys = self.declaration.budgets[item].hard.names();
        keys.filter_map(|key| Some((key.clone(), usage::charged_to(self.cluster, &quota, key)?)))
            .collect::<Amounts>()
            .positive()
    }

    fn pools(&self) -> Vec<Pool> {
        let key = &self.object.key;
        let pools = self.declaration.budgets.iter().enumerate().map(|(item, budget)| {
            let name = if item == 0 { key.name.clone() } else { format!("{}/{item}", key.name).into() };
            let mut pool = Pool::new(NAME, name, key, budget.hard.clone());
            (pool.members, pool.known_since) = (self.members.clone(), self.known_since);
            if !self.is_whole || !self.is_sure {
                return pool;
            }
            let usage = |member: &Text, key: &str| {
                usage::under_quota(self.cluster, &self.quota(member, item), key, &budget.scopes)
            };
            pool.used = pool.by_key(|key| self.members.iter().map(|member| usage(member, key)).sum());
            let departed = self.moved.iter().map(|departed| {
                Reservation::departed(key, std::slice::from_ref(departed), self.left_behind(&departed.namespace, item))
            });
            if self.has_ledger && sight::shows_quota_status(self.cluster) {
                pool.reservations = departed.filter(|reservation| !reservation.amounts.is_empty()).collect();
                (pool.reserved, pool.shows_phantoms) = (pool.sum_of_reservations(), true);
            }
            pool.held_to_budget()
        });
        pools.collect()
    }

    fn stale_ledger(mut self) -> Option<StaleLedger> {
        let (mut amounts, mut departed) = (Amounts::default(), Vec::new());
        for member in std::mem::take(&mut self.moved) {
            // Items may count the same objects, so their charges do not add up.
            let mut charged = Amounts::default();
            for item in 0..self.declaration.budgets.len() {
                charged.raise_to(&self.left_behind(&member.namespace, item));
            }
            amounts.add_all(&charged);
            if !charged.is_empty() {
                departed.push(member);
            }
        }
        let known_since = self.known_since;
        (self.has_ledger && !departed.is_empty()).then_some(StaleLedger {
            amounts,
            departed,
            is_itemised: true,
            advice: TENANT_ADVICE,
            known_since,
        })
    }
}
