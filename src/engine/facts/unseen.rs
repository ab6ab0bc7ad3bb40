//! What would have to be seen before a delete can be called clear.

use std::collections::BTreeSet;

use super::plan::{Entry, Plan};
use super::{admission, permissions};
use crate::engine::cluster::{Cluster, Object};
use crate::model::snapshot::Omitted;
use crate::model::wording::list;
use crate::model::{BlindSpot, Cascade, DeletionRole, ObjectKey, Resource, Time};
use crate::products;
use crate::products::is_sensitive;

const LOG_BODIES: &str =
    "`kubelimbo policy --merge` adds the audit rules that show that. Until then, run this against the cluster itself.";
const LIST: &str = "Add the log files that are missing, or give --baseline a listing of every kind but Secrets.";

pub fn blind_spots(cluster: &Cluster, plan: &Plan<'_>, targets: &[ObjectKey], is_release: bool) -> Vec<BlindSpot> {
    let (coverage, mut spots) = (cluster.coverage(), Vec::new());
    let mut add = |summary: String, remedy: &str| spots.push(BlindSpot { summary, remedy: remedy.to_owned() });
    let kinds = [Resource::NAMESPACES, Resource::PODS, Resource::API_SERVICES];
    let listed = kinds.iter().map(|kind| cluster.listings().time_of(kind)).min().flatten();
    if let Some(survey) = cluster.survey() {
        let beside_the_point = beside_the_point(plan, is_release);
        let in_the_way = survey.blind_spots.iter().filter(|spot| !beside_the_point.contains(spot));
        in_the_way.for_each(|spot| add(spot.summary.clone(), &spot.remedy));
        if listed.is_none() && survey.blind_spots.is_empty() {
            let summary = "The listing lacks namespaces, pods or APIServices, so it does not cover the whole cluster.";
            add(summary.to_owned(), "Give a listing of every kind but Secrets, or ask the cluster itself.");
        }
    } else if coverage.hides_controllers() {
        let summary = "The log leaves out the controllers' writes, so it does not show what still exists.";
        add(summary.to_owned(), "`kubelimbo policy --merge` adds the rules that log them.");
    } else if listed.is_none() && !coverage.from_birth {
        let summary = "The log starts after the cluster did, so older objects, webhooks and APIServices that it does not show \
             may block this delete.";
        add(summary.to_owned(), LIST);
    } else if !coverage.has_no_gap_since(listed.unwrap_or(Time::MIN)) {
        add("The log has a gap, and something that changed during the gap may block this delete.".to_owned(), LIST);
    } else if listed.is_none() && !coverage.status_writes {
        let summary = "No write to a status is logged, so kubelimbo cannot see unavailable APIServices, full quotas \
                       or stopped pods.";
        add(summary.to_owned(), "Log writes to the */status subresources at level RequestResponse.");
    }
    let missing: Vec<_> = targets.iter().filter(|key| !plan.has(key)).collect();
    if !missing.is_empty() {
        add(format!("Nothing shows that {} still exists.", list(missing)), "Check the name, and --at if you gave it.");
    }
    // No policy should log a Secret's or a ConfigMap's body, so no verdict could be clear if those counted.
    let is_never_logged =
        |key: &ObjectKey| is_sensitive(&key.resource) || matches!(key.resource.plural.as_str(), "leases" | "events");
    let is_unseen = |object: &&Object| {
        let is_edited = object.extras().unseen_edit.as_ref().is_some_and(|edit| edit.is(&object.last_write));
        (object.uid.is_none() || is_edited) && (!is_never_logged(&object.key) || targets.contains(&object.key))
    };
    let unseen: Vec<_> = plan.objects().filter(is_unseen).map(|object| &object.key).collect();
    let (withheld, unlogged): (Vec<_>, Vec<_>) = unseen.into_iter().partition(|key| is_never_logged(key));
    for (keys, remedy) in [
        (
            withheld,
            "An audit policy should not log the contents of these objects, so run this against the cluster \
                     itself.",
        ),
        (unlogged, LOG_BODIES),
    ] {
        if !keys.is_empty() {
            add(format!("The finalizers and dependents of {} have not been seen.", list(keys)), remedy);
        }
    }
    let gates = admission::gates(cluster).filter(|gate| gate.detail.is_none() && !gate.key.is(&Resource::CRDS));
    let deployers = plan.objects().filter(|object| {
        object.detail.is_none() && object.uid.is_some() && products::all().deployer(&object.key.resource).is_some()
    });
    let others =
        backends(cluster, plan).into_iter().chain(budgets(cluster, plan)).filter(|object| object.detail.is_none());
    let unread: Vec<_> = gates.chain(deployers).chain(others).map(|object| &object.key).collect();
    if !unread.is_empty() {
        add(format!("The spec of {} has not been seen.", list(unread)), LOG_BODIES);
    }
    let remote: Vec<_> = plan
        .objects()
        .filter(|object| object.deployer().is_some_and(|deployer| deployer.is_remote))
        .map(|object| &object.key)
        .collect();
    if !remote.is_empty() {
        add(
            format!("The resources of {} are in another cluster.", list(remote)),
            "Run preflight for them in that cluster.",
        );
    }
    let aggregated: Vec<_> = targets.iter().filter(|key| admission::is_aggregated(cluster, key)).collect();
    if !aggregated.is_empty() {
        let summary = format!(
            "An aggregated API serves {}, and only that API knows what else the delete removes.",
            list(aggregated)
        );
        add(summary, "Run preflight on the objects behind it, such as its release or its namespace.");
    }
    spots
}

/// What a live cluster did not show, if none of that could make this delete hang.
///
/// That is so for objects in a namespace whose pods can be read, when nothing but a pod or a kubelet can hold them.
pub fn beside_the_point<'a>(plan: &Plan<'a>, is_release: bool) -> Vec<&'a BlindSpot> {
    let omissions = plan.cluster().survey().map_or(&[][..], |survey| &survey.omissions);
    let is_plain = |entry: &Entry<'_>| {
        let (object, key) = (entry.object, &entry.object.key);
        let is_local = !key.namespace.is_empty()
            && !omissions.iter().any(|omission| omission.hides(&Resource::PODS, &key.namespace));

        is_local
            && entry.cascade != Cascade::Foreground
            && !permissions::may_give_one(key)
            && object.finalizers.iter().all(|finalizer| finalizer.is_built_in(key))
            && products::all().deployer(&key.resource).is_none()
    };
    // A release may have objects of any kind, anywhere.
    let is_plain = !is_release && plan.entries().iter().all(is_plain);
    // A read that fails may succeed at the next try, so it is not written off.
    let lasting = omissions.iter().filter(|omission| !matches!(omission.reason, Omitted::Failed(_)));
    lasting.filter(|_| is_plain).map(|omission| &omission.blind_spot).collect()
}

/// The workloads that would go, and are beside a Service that the API server calls.
fn backends<'a>(cluster: &Cluster, plan: &Plan<'a>) -> Vec<&'a Object> {
    let roles = admission::gates(cluster).filter(|gate| !plan.has(&gate.key)).filter_map(Object::role);
    let homes: BTreeSet<_> = roles.flat_map(DeletionRole::backends).map(|service| &service.namespace).collect();
    let kinds = [Resource::DEPLOYMENTS, Resource::STATEFUL_SETS, Resource::DAEMON_SETS];
    plan.objects()
        .filter(|object| kinds.contains(&object.key.resource) && homes.contains(&object.key.namespace))
        .collect()
}

/// The budgets that a drain may run into, and the workloads that they may cover.
fn budgets<'a>(cluster: &'a Cluster, plan: &Plan<'_>) -> Vec<&'a Object> {
    if !plan.objects().any(|object| object.key.is(&Resource::NODES) && !object.finalizers.is_empty()) {
        return Vec::new();
    }
    let mut found = cluster.objects().all_of_kind(&Resource::DISRUPTION_BUDGETS);
    let homes: BTreeSet<_> =
        found.iter().filter(|object| object.role().is_some()).map(|object| &object.key.namespace).collect();
    for kind in [Resource::DEPLOYMENTS, Resource::STATEFUL_SETS] {
        found.extend(homes.iter().flat_map(|home| cluster.objects().members_of_kind(home, &kind)));
    }
    found
}
