//! What goes when an object is deleted, and what a terminating object waits for.

use std::cell::OnceCell;

use super::plan::{Plan, Via};
use super::{HeldObject, complaints, sight};
use crate::engine::cluster::{Cluster, Link, Object};
use crate::model::{Cascade, Detail, ObjectKey, Resource, ServiceAccount};
use crate::products::{self, DeployerKind};

const CRD_CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

/// An object that its deployer deletes.
pub struct Deployed<'a> {
    pub object: &'a Object,
    pub via: Via,
    pub cascade: Cascade,
}

/// What a namespace holds, or what a CRD defines.
pub fn contents<'a>(cluster: &'a Cluster, key: &ObjectKey) -> Vec<&'a Object> {
    if key.is(&Resource::NAMESPACES) {
        cluster.objects().members(&key.name).collect()
    } else if key.is(&Resource::CRDS) {
        cluster.objects().all_of_kind(&Resource::parse(&key.name))
    } else {
        Vec::new()
    }
}

/// What a deployer deletes when it is deleted itself. It is empty for any other object.
pub fn deployed<'a>(cluster: &'a Cluster, object: &Object) -> Vec<Deployed<'a>> {
    let Some(kind) = products::all().deployer(&object.key.resource).filter(|kind| cascades(cluster, kind, object))
    else {
        return Vec::new();
    };
    let mut found = applied(cluster, object);
    found.retain(|Deployed { object, .. }| !object.is_kept() && !kind.never_deletes.contains(&object.key.resource));
    found
}

/// All that a deployer has applied to this cluster, whether or not it would delete that.
pub fn applied<'a>(cluster: &'a Cluster, object: &Object) -> Vec<Deployed<'a>> {
    let is_remote = object.deployer().is_some_and(|spec| spec.is_remote);
    let Some(kind) = products::all().deployer(&object.key.resource).filter(|_| !is_remote) else { return Vec::new() };
    let mut found = listed_in(cluster, kind, object);
    let via = if object.deployer().is_some_and(|spec| spec.does_not_wait) { Via::Unawaited } else { Via::Content };
    let labelled = labelled_for(cluster, kind, object);
    found.extend(labelled.map(|object| Deployed { object, via, cascade: Cascade::Background }));
    found
}

/// A clause on why a deployer leaves an object that it has applied.
pub fn why_left(cluster: &Cluster, deployer: &Object) -> String {
    let needed = products::all().deployer(&deployer.key.resource).and_then(|kind| kind.only_with_finalizer.as_ref());
    if let Some(account) = lost_account(cluster, deployer) {
        format!("will not delete it, because {account} is gone")
    } else if let Some(finalizer) = needed.filter(|pattern| !deployer.has_finalizer_like(pattern)) {
        let name = finalizer.to_string();
        format!(
            "will not delete it without the finalizer {}, which the product's own delete command may add",
            name.trim_end_matches('*')
        )
    } else if deployer.deployer().is_some_and(|spec| spec.leaves_resources) {
        "is configured to leave its resources in place".to_owned()
    } else {
        "will keep it, because it is marked to be kept or is of a kind that is always kept".to_owned()
    }
}

/// A deployer gives up, and leaves everything, if the account that it would act as has gone.
pub fn lost_account(cluster: &Cluster, deployer: &Object) -> Option<ObjectKey> {
    acting_account(deployer).map(ServiceAccount::key).filter(|account| sight::exists(cluster, account).is_no())
}

/// What uninstalling a release deletes, in the order of the keys.
pub fn released(cluster: &Cluster, release: products::Release<'_>) -> Vec<ObjectKey> {
    let digest = Some(release.digest());
    let members = cluster.objects().iter().filter(|object| object.chart_release() == digest && !object.is_kept());
    let mut keys: Vec<_> = members.map(|object| object.key.clone()).collect();
    keys.sort();
    keys
}

/// The Secrets in which an uninstalled release is recorded, and that the plan does not have already.
///
/// A deployer's release is taken to have the deployer's own name and namespace, as it has by default.
pub fn release_records(plan: &Plan<'_>, asked: Option<products::Release<'_>>) -> Vec<ObjectKey> {
    let (cluster, secrets) = (plan.cluster(), Resource::new("", "secrets"));
    let uninstalls = |object: &&Object| {
        let kind = products::all().deployer(&object.key.resource);
        kind.is_some_and(|kind| kind.installs_charts() && cascades(cluster, kind, object))
    };
    let deployers = plan.objects().filter(uninstalls).map(|object| &object.key);
    let mut records = Vec::new();
    let mut collect = |release: products::Release<'_>| {
        let keys = cluster.objects().members_of_kind(release.namespace, &secrets).map(|secret| &secret.key);
        records.extend(keys.filter(|key| release.is_recorded_in(&key.name) && !plan.has(key)).cloned());
    };
    deployers.for_each(|key| collect(products::Release { namespace: &key.namespace, name: &key.name }));
    if let Some(release) = asked {
        collect(release);
    }
    records
}

/// The account that a deployer deletes as, if it does not use its controller's own.
pub fn acting_account(deployer: &Object) -> Option<ServiceAccount<'_>> {
    let spec = deployer.deployer().filter(|spec| spec.deletes_here() && !spec.service_account.is_empty())?;
    Some(ServiceAccount { namespace: &deployer.key.namespace, name: &spec.service_account })
}

fn cascades(cluster: &Cluster, kind: &DeployerKind, deployer: &Object) -> bool {
    let has_finalizer = kind.only_with_finalizer.as_ref().is_none_or(|pattern| deployer.has_finalizer_like(pattern));
    has_finalizer
        && lost_account(cluster, deployer).is_none()
        && deployer.deployer().is_none_or(|spec| spec.deletes_here())
}

/// The objects in a deployer's own inventory. It deletes the highest wave first, and waits for that.
fn listed_in<'a>(cluster: &'a Cluster, kind: &DeployerKind, deployer: &Object) -> Vec<Deployed<'a>> {
    let Some(Detail::Inventory(references)) = &deployer.detail else { return Vec::new() };
    let is_background = kind.background_with_finalizer.as_ref().is_some_and(|name| deployer.has_finalizer_like(name));
    let cascade = if is_background { Cascade::Background } else { Cascade::Foreground };
    let waves = deployer.deployer().map_or(&[][..], |spec| &spec.waves);
    let each = references.iter().enumerate().filter_map(|(index, reference)| {
        let via = Via::Wave(waves.get(index).copied().unwrap_or(0));
        Some(Deployed { object: cluster.objects().referred_to(reference)?, via, cascade })
    });
    each.collect()
}

/// The objects that carry a deployer's labels, and the namespace that it makes for a tenant.
fn labelled_for<'a>(cluster: &'a Cluster, kind: &DeployerKind, deployer: &Object) -> impl Iterator<Item = &'a Object> {
    let objects = cluster.objects();
    let tenant = deployer.declaration().and_then(|child| objects.get(&ObjectKey::namespace_named(&child.name)));
    let is_its_own = |object: &&Object| {
        // The CRDs of a chart's `crds` folder are never deleted, and they alone lack the release's annotations.
        let is_unmanaged_crd = kind.installs_charts() && object.key.is(&Resource::CRDS);
        // Controllers copy labels to what they own.
        let has_copied_labels = !object.owners.is_empty() && !object.key.is(&Resource::NAMESPACES);
        let is_listed = deployer.deployer().is_none_or(|spec| spec.may_have_applied(&object.key));
        is_listed && (object.chart_release().is_some() || !(is_unmanaged_crd || has_copied_labels))
    };
    objects.linked(&Link::ReleasedBy(deployer.key.clone())).chain(tenant).filter(is_its_own)
}

/// The objects that must go before a terminating object can, in the order of their keys.
pub fn awaited<'a>(held: &HeldObject<'a>) -> Vec<&'a Object> {
    let mut awaited: Vec<_> = deployed(held.cluster, held.object).iter().map(|deployed| deployed.object).collect();
    awaited.extend(owned(held));
    let empties_it = if held.key.is(&Resource::CRDS) { CRD_CLEANUP } else { "kubernetes" };
    // Where no body has shown its finalizers, it is taken to have the usual one.
    if held.is_held_by(empties_it) || held.object.uid.is_none() {
        awaited.extend(contents(held.cluster, held.key));
    }
    awaited.sort_by_key(|object| &object.key);
    awaited.dedup_by_key(|object| &object.key);
    awaited
}

/// The dependents of a foreground delete, and the children that the object's own controller waits for.
fn owned<'a>(held: &HeldObject<'a>) -> Vec<&'a Object> {
    let (objects, uid) = (held.cluster.objects(), held.object.uid);
    let is_foreground = held.is_held_by("foregroundDeletion");
    let error = OnceCell::new();
    let children = uid.into_iter().flat_map(|uid| objects.linked(&Link::OwnedBy(uid))).filter(|child| {
        let blocks = child.owners.iter().any(|owner| Some(owner.uid) == uid && owner.blocks);
        let delete = child.deletion.as_ref().and_then(|deletion| deletion.request.as_ref());
        // An operator keeps its finalizer until its children have gone, whoever deleted them, unless it gives another reason.
        let is_likely = || {
            let error = error.get_or_init(|| complaints::latest(held).filter(|complaint| complaint.is_certain));
            error.as_ref().is_none_or(|complaint| is_named_in(&complaint.message, &child.key))
        };
        (is_foreground && blocks)
            || delete.is_some_and(|request| held.is_managed_by(&request.actor.user))
            || (child.deletion.is_some() && held.foreign_finalizers().next().is_some() && is_likely())
    });
    children.collect()
}

/// Whether a controller's message names the object, or its kind.
fn is_named_in(message: &str, key: &ObjectKey) -> bool {
    let (message, kind) = (message.to_ascii_lowercase(), key.resource.singular());
    let mut words = message.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-.".contains(letter));
    words.any(|word| [&kind, &*key.resource.plural, &*key.name].contains(&word.trim_end_matches('.')))
}

/// Whether a refusal only says that an object is still used by one that the deletion waits for anyway.
pub fn is_refused_for_one(held: &HeldObject<'_>, message: &str) -> bool {
    users_in(message).is_some_and(|users| {
        awaited(held).iter().any(|object| object.deletion.is_some() && is_named_in(users, &object.key))
    })
}

/// The part of a webhook's refusal that names who still uses the object.
pub fn users_in(message: &str) -> Option<&str> {
    const LEADS: [&str; 6] = ["used by", "in use by", "in-use by", "referenced by", "needed by", "required by"];
    LEADS.iter().find_map(|lead| Some(message.split_once(lead)?.1))
}
