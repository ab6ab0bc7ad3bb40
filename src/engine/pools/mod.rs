//! Evaluates the quota systems above the namespace. Each has one file, which maps the declarations of its objects to
//! the same arithmetic, a [`Pool`].

mod capsule;
mod cozystack;
mod figures;
mod hnc;
pub mod idle;
mod kueue;
mod members;
pub mod nodes;
mod openshift;
mod rancher;
mod scans;
mod selected;
#[cfg(test)]
mod tests;
mod usage;
mod volcano;

use std::collections::{BTreeMap, BTreeSet};

pub use self::figures::{Departed, DepartureKind, Idle, Pool, Reservation, Shortage, StaleLedger};
pub use self::scans::{LeadingRefusal, Scans};
use crate::engine::cluster::{Changes, Cluster, Link, Object};
use crate::model::quota_systems::QuotaSystem;
pub use crate::model::quota_systems::reads;
use crate::model::settings::Settings;
use crate::model::{Amounts, Declaration, Duration, ObjectKey, Resource, Text, Time};

/// The evaluator of one quota system. It is switched on by its objects appearing in the log, and keeps no state.
trait System {
    /// The objects whose figures may depend on this namespace or group.
    fn concerned_with(&self, cluster: &Cluster, name: &Text) -> Vec<ObjectKey>;

    /// The children whose reservations depend on what this object declares.
    fn children(&self, _: &Cluster, _: &ObjectKey) -> Vec<ObjectKey> {
        Vec::new()
    }

    /// About how many objects adding this pool up would visit. It must cost far less than that to find out.
    fn size(&self, cluster: &Cluster, key: &ObjectKey) -> usize;

    /// Returns the pools that this object defines.
    fn pools(&self, cluster: &Cluster, settings: &Settings, key: &ObjectKey) -> Vec<Pool>;

    /// A pool that exists because this object names it, whether or not it has an object of its own.
    fn implied_by(&self, _: &Declaration) -> Option<ObjectKey> {
        None
    }

    /// What this child reserves from its parent, if it has not been rendered.
    fn unrendered_child(&self, _: &Cluster, _: &Settings, _: &Object) -> Option<Reservation> {
        None
    }

    /// What this object's ledger charges for namespaces that have left it.
    fn stale_ledger(&self, _: &Cluster, _: &Object) -> Option<StaleLedger> {
        None
    }

    /// Why the system has given this Namespace less than it asks for, if that is for lack of room.
    fn shortage(&self, _: &Cluster, _: &Object) -> Option<Shortage> {
        None
    }

    /// What this cluster's log cannot show of it, and what to do about that.
    fn blind_spot(&self, _: &Cluster) -> Option<(String, &'static str)> {
        None
    }
}

/// The objects to judge again, each with the time of the change that bears on it.
pub fn concerned_with(cluster: &Cluster, changes: &Changes) -> BTreeMap<ObjectKey, Time> {
    let mut concerned = BTreeMap::new();
    if cluster.objects().linked(&Link::Declaring).next().is_some() {
        for (name, at) in &changes.namespaces {
            for key in systems().flat_map(|system| system.concerned_with(cluster, name)) {
                concerned.entry(key).and_modify(|known: &mut Time| *known = (*at).max(*known)).or_insert(*at);
            }
        }
    }
    // An object's own time stands, because a listing may have set it back to the object's creation.
    let declaring = changes.objects.iter().filter(|(key, _)| !key.resource.group.is_empty() && reads(&key.resource));
    for (key, at) in declaring {
        for child in system_of(&key.resource).map_or_else(Vec::new, |system| system.children(cluster, key)) {
            concerned.entry(child).or_insert(*at);
        }
        concerned.insert(key.clone(), *at);
    }
    concerned
}

/// For a large pool, the period in which it is added up at most twice.
pub fn period(cluster: &Cluster, key: &ObjectKey) -> Option<Duration> {
    scans::period_for(system_of(&key.resource)?.size(cluster, key))
}

/// Every pool, by system and name. Where two kinds of a system use one name, the kind is put before it.
pub fn all(cluster: &Cluster, settings: &Settings) -> Vec<Pool> {
    let mut keys = BTreeSet::new();
    for object in cluster.objects().linked(&Link::Declaring) {
        keys.extend(system_of(&object.key.resource).and_then(|system| system.implied_by(object.declaration()?)));
        keys.insert(object.key.clone());
    }
    let mut pools: Vec<_> = keys.iter().flat_map(|key| pools(cluster, settings, key)).collect();
    pools.extend(nodes::pool(cluster, settings));
    pools.sort_by(|one, other| (one.system, &one.name).cmp(&(other.system, &other.name)));
    for alike in pools.chunk_by_mut(|one, other| (one.system, &one.name) == (other.system, &other.name)) {
        if alike.iter().any(|pool| pool.object.resource != alike[0].object.resource) {
            for pool in alike {
                pool.name = format!("{}/{}", pool.object.resource.singular(), pool.name).into();
            }
        }
    }
    pools
}

pub fn pools(cluster: &Cluster, settings: &Settings, key: &ObjectKey) -> Vec<Pool> {
    if nodes::is_key(key) {
        return Vec::from_iter(nodes::pool(cluster, settings));
    }
    system_of(&key.resource).map_or_else(Vec::new, |system| system.pools(cluster, settings, key))
}

pub fn unrendered_child(cluster: &Cluster, settings: &Settings, object: &Object) -> Option<Reservation> {
    system_of(&object.key.resource)?.unrendered_child(cluster, settings, object)
}

pub fn stale_ledger(cluster: &Cluster, object: &Object) -> Option<StaleLedger> {
    system_of(&object.key.resource)?.stale_ledger(cluster, object)
}

/// What a child that declares these amounts would reserve from a pool, if its system has keys of its own for that.
pub fn reservation_for(settings: &Settings, pool: &Pool, declared: &Amounts) -> Option<Amounts> {
    let has_own_keys = pool.system == crate::model::quota_systems::cozystack::NAME;
    has_own_keys.then(|| cozystack::flatten(declared, Some(&pool.budget), settings))
}

pub fn shortage(cluster: &Cluster, namespace: &Object) -> Option<Shortage> {
    systems().find_map(|system| system.shortage(cluster, namespace))
}

/// Yields a summary and a remedy for each system that the log cannot show in full.
pub fn blind_spots(cluster: &Cluster) -> impl Iterator<Item = (String, &'static str)> {
    systems().filter_map(|system| system.blind_spot(cluster))
}

fn system_of(resource: &Resource) -> Option<&'static dyn System> {
    QuotaSystem::of(resource).map(evaluator)
}

fn systems() -> impl Iterator<Item = &'static dyn System> {
    QuotaSystem::ALL.into_iter().map(evaluator)
}

fn evaluator(system: QuotaSystem) -> &'static dyn System {
    match system {
        QuotaSystem::Capsule => &capsule::Capsule,
        QuotaSystem::Cozystack => &cozystack::Cozystack,
        QuotaSystem::Hnc => &hnc::Hnc,
        QuotaSystem::Kueue => &kueue::Kueue,
        QuotaSystem::OpenShift => &openshift::OpenShift,
        QuotaSystem::Rancher => &rancher::Rancher,
        QuotaSystem::Volcano => &volcano::Volcano,
    }
}

/// The size of a tree of groups. `children` gives an object's own group. A large tree is taken to be the whole system.
fn size_of_tree(cluster: &Cluster, root: Link, children: impl Fn(&Object, &Declaration) -> Option<Link>) -> usize {
    let (mut size, mut groups) = (0, vec![root]);
    while let Some(group) = groups.pop() {
        size += cluster.objects().count_linked(&group);
        // This also ends a cycle.
        if size > scans::MAX_UNTHROTTLED {
            return cluster.objects().count_linked(&Link::Declaring);
        }
        groups.extend(linked(cluster, &group).filter_map(|(object, declaration)| children(object, declaration)));
    }
    size
}

/// The object of this name, with what it declares.
fn declared<'a>(cluster: &'a Cluster, key: &ObjectKey) -> Option<(&'a Object, &'a Declaration)> {
    cluster.objects().get(key).and_then(with_declaration)
}

fn linked<'a>(cluster: &'a Cluster, link: &Link) -> impl Iterator<Item = (&'a Object, &'a Declaration)> + use<'a> {
    cluster.objects().linked(link).filter_map(with_declaration)
}

fn with_declaration(object: &Object) -> Option<(&Object, &Declaration)> {
    scans::note_visit();
    Some((object, object.declaration()?))
}
