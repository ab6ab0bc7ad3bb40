//! The objects that keep another in use, as a pod does its claim.
//!
//! A finalizer waits for users if the catalogue says so, or if it is unknown and has `in-use` in its name. A product
//! names the fields that refer to the object. Without one, its users are the same project's custom resources that name
//! it in a `fooRef`, `fooRefs` or `fooName` field.

use super::{HeldObject, PendingFinalizer, Truth, sight};
use crate::engine::cluster::{Cluster, Link, Object};
use crate::model::{Detail, ObjectKey, Relations, Resource};
use crate::products;

/// Whether a finalizer waits for users of the object. `Yes` has them.
pub fn of(held: &HeldObject<'_>, pending: &PendingFinalizer<'_>) -> Truth<Vec<ObjectKey>> {
    if !pending.waits_for_users() {
        return Truth::No(());
    }
    let users = known_users(held, &pending.finalizer.name);
    if !users.is_empty() {
        Truth::Yes(users)
    } else if knows_all_near(held) {
        Truth::No(())
    } else {
        Truth::Unknown("its users may be older than the log")
    }
}

/// Whether all the objects that this one could be waiting for are known.
pub fn knows_all_near(held: &HeldObject<'_>) -> bool {
    sight::knows_all_in(held.cluster, held.key.home()) || sight::knows_all_history(held.cluster)
}

fn known_users(held: &HeldObject<'_>, finalizer: &str) -> Vec<ObjectKey> {
    let (objects, key) = (held.cluster.objects(), held.key);
    match (finalizer, &held.object.detail) {
        ("kubernetes.io/pvc-protection", _) => {
            let is_scheduled = |object: &&Object| object.pod().is_some_and(|pod| !pod.node.is_empty());
            objects.linked(&Link::Mounts(key.clone())).filter(is_scheduled).map(|pod| pod.key.clone()).collect()
        }
        ("kubernetes.io/pv-protection", Some(Detail::Volume { bound_to })) => bound_to.iter().cloned().collect(),
        ("kubernetes.io/pv-protection", _) => Vec::new(),
        _ => {
            let users = referring(held.cluster, key).into_iter();
            let reserved = held.object.relations().into_iter().flat_map(|relations| &relations.used_by);
            users.map(|user| &user.key).chain(reserved).cloned().collect()
        }
    }
}

/// The objects that name this one, in a field that a product describes or else in any reference field.
pub fn referring<'a>(cluster: &'a Cluster, key: &ObjectKey) -> Vec<&'a Object> {
    let naming = |kind: &str, namespace: &str| {
        cluster.objects().linked(&Link::Uses(Relations::target(kind, namespace, &key.name)))
    };
    if products::all().knows_users_of(&key.resource) {
        // A reference has no API group, and two products may have a kind and an object of the same name.
        let all = naming(&key.resource.plural, &key.namespace);
        return all.filter(|user| products::all().may_use(&user.key.resource, &key.resource)).collect();
    }
    let kind = key.resource.singular();
    let beside = naming(&kind, "").filter(|user| key.namespace.is_empty() || user.key.namespace == key.namespace);
    let from_afar = naming(&kind, &key.namespace).filter(|_| !key.namespace.is_empty());
    beside.chain(from_afar).filter(|user| user.key != *key && user.key.resource.is_related_to(&key.resource)).collect()
}

/// Whether finding no user of this finalizer's object shows that it has none.
pub fn can_be_looked_up(key: &ObjectKey, pending: &PendingFinalizer<'_>) -> bool {
    let is_in_its_body = [Resource::VOLUMES, Resource::RESOURCE_CLAIMS].contains(&key.resource);
    is_in_its_body
        || pending.finalizer.name == "kubernetes.io/pvc-protection"
        || products::all().knows_users_of(&key.resource)
}

/// The object on whose behalf a finalizer was added, if that no longer counts this one as its own.
pub fn former_keeper(held: &HeldObject<'_>, pending: &PendingFinalizer<'_>) -> Option<ObjectKey> {
    let known = pending.known?;
    let name = pending.finalizer.name.strip_prefix(known.name.to_string().trim_end_matches('*'))?;
    let key = known.on_behalf_of.clone()?.named("", name);
    // A long name is cut short in the finalizer's, so a missing object proves nothing.
    let keeper = held.cluster.objects().get(&key).filter(|keeper| keeper.detail.is_some())?;
    let is_cut_short = keeper.relations().is_some_and(|relations| relations.uses.len() >= Relations::MAX_USES);
    (!is_cut_short && referring(held.cluster, held.key).iter().all(|user| user.key != key)).then_some(key)
}

/// Whether it is terminating, or is about to be because its namespace or its workload has been deleted.
pub fn is_leaving(cluster: &Cluster, object: &Object) -> bool {
    let home = ObjectKey::namespace_named(&object.key.namespace);
    let workload = object.pod().and_then(|pod| pod.workload.as_ref());
    // A workload that was deleted before the object was made has been made again, whether or not the log shows that.
    let is_deleted = |key| cluster.delete_of(key).is_some_and(|delete| delete.at >= object.first.at);
    object.deletion.is_some() || workload.into_iter().chain([&home]).any(is_deleted)
}
