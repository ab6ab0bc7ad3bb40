//! What a delete leaves behind that costs money or grants access.

use std::collections::BTreeMap;

use super::dependents;
use super::plan::Plan;
use crate::engine::cluster::{Link, Object};
use crate::model::{Cascade, DeletionRole, Detail, Leftover, Map, ObjectKey, Resource, ServiceAccount, Uid};
use crate::products::Release;

/// There is one for each object, in the order of their keys. `release` is set if the delete is its uninstall.
pub fn of(plan: &Plan<'_>, release: Option<Release<'_>>) -> Vec<Leftover> {
    let (objects, mut found) = (plan.cluster().objects(), BTreeMap::new());
    let mut leave = |object: &Object, why: String| {
        if !plan.has(&object.key) {
            found.entry(object.key.clone()).or_insert(why);
        }
    };
    for entry in plan.entries() {
        let key = &entry.object.key;
        for applied in dependents::applied(plan.cluster(), entry.object) {
            leave(
                applied.object,
                format!("{key} applied it, and {}.", dependents::why_left(plan.cluster(), entry.object)),
            );
        }
        let orphaned = entry.object.uid.filter(|_| entry.cascade == Cascade::Orphan);
        for dependent in orphaned.into_iter().flat_map(|uid| objects.linked(&Link::OwnedBy(uid))) {
            leave(dependent, format!("It is orphaned when {key} is deleted."));
        }
        for (claim, set) in claims_of_stateful_set(plan, entry.object) {
            leave(claim, format!("It was mounted by {set}. It stays, and so does its volume."));
        }
    }
    if let Some(release) = release {
        let members = objects.iter().filter(|object| object.chart_release() == Some(release.digest()));
        members.for_each(|member| leave(member, format!("It is marked to be kept when {release} is uninstalled.")));
    }
    for volume in objects.members_of_kind("", &Resource::VOLUMES) {
        if let Some(Detail::Volume { bound_to: Some(claim) }) = &volume.detail
            && plan.has(claim)
        {
            leave(volume, format!("Its reclaim policy keeps it and its disk when {claim} is deleted."));
        }
    }
    for (binding, account) in bindings_of_accounts(plan) {
        leave(binding, format!("It is bound to {account}, so a new account of that name would get its permissions."));
    }
    found.into_iter().map(|(object, why)| Leftover { object, why }).collect()
}

/// The claims of a pod whose StatefulSet goes, each with that set.
fn claims_of_stateful_set<'a>(plan: &Plan<'a>, object: &'a Object) -> Vec<(&'a Object, &'a ObjectKey)> {
    let set = object.workload().filter(|workload| workload.is(&Resource::STATEFUL_SETS) && plan.has(workload));
    let Some((pod, set)) = object.pod().zip(set) else { return Vec::new() };
    pod.claims.iter().filter_map(|claim| Some((plan.cluster().objects().get(claim)?, set))).collect()
}

/// Each binding that names a service account which goes, with that account.
fn bindings_of_accounts<'a>(plan: &Plan<'a>) -> Vec<(&'a Object, &'a ObjectKey)> {
    let keys = plan.objects().map(|object| &object.key).filter(|key| key.is(&Resource::SERVICE_ACCOUNTS));
    let digest = |key: &ObjectKey| Uid::of(&ServiceAccount { namespace: &key.namespace, name: &key.name }.user());
    let accounts: Map<_, _> = keys.map(|key| (digest(key), key)).collect();
    let kinds = [Resource::CLUSTER_ROLE_BINDINGS, Resource::ROLE_BINDINGS].into_iter().filter(|_| !accounts.is_empty());
    let named = kinds.flat_map(|kind| plan.cluster().objects().all_of_kind(&kind)).filter_map(|binding| {
        let DeletionRole::Binding { subjects } = binding.role()? else { return None };
        Some((binding, *subjects.iter().find_map(|subject| accounts.get(subject))?))
    });
    named.collect()
}
