//! The history of a finding: what led up to it, the causes that it has had, and what was done before it ended.
//!
//! Each piece is noted while the cluster's state still shows it. It says what happened, and never that this was the fix.

use std::cmp::Reverse;

use crate::engine::cluster::{Cluster, FinishedDeletion, Link, Object};
use crate::engine::facts::backends;
use crate::model::{
    Agent, Cause, Duration, EarlierCause, Evidence, Finding, FindingKind, History, HoldKind, ObjectKey, Request,
    Resource, Time, Uid, Verb,
};

const MAX_BACKGROUND: usize = 24;
const MAX_EARLIER_CAUSES: usize = 4;
const MAX_INVOLVED: usize = 8;
/// How many deletes are followed from an object up to whoever began it all.
const MAX_CASCADE: usize = 6;
/// A delete that finished longer ago than this was of an earlier object of the same name.
const MAX_CASCADE_DELAY: Duration = Duration::minutes(10);
/// How many refused workloads are cited, and how many changes to objects that are not known to be involved.
const MAX_EXAMPLES: usize = 3;
/// What frees quota does so within a pod's usual grace period.
const SHORTLY_BEFORE: Duration = Duration::seconds(45);

/// A delete, and what may have led to it.
struct Delete<'a> {
    key: &'a ObjectKey,
    request: &'a Request,
    owner: Option<Uid>,
    release: Option<&'a ObjectKey>,
    ended: Option<Time>,
}

pub fn begun(cluster: &Cluster, finding: &Finding, due: Time) -> History {
    let mut history = History { due: Some(due), ..History::default() };
    involve(&mut history, &finding.roots);
    let others = finding.roots.iter().filter(|root| **root != finding.object).take(MAX_EXAMPLES);
    let is_about_a_delete = finding.kind == FindingKind::StuckDeletion || finding.is_past_event();
    for key in [&finding.object].into_iter().chain(others) {
        let streaks = cluster.drift_state(key).into_iter().flat_map(|drift| &drift.streaks);
        for streak in streaks.take(MAX_EXAMPLES) {
            history.background.extend(streak.cite_first(key));
            involve(&mut history, streak.workload.as_slice());
        }
        // Whoever last set a quota's limits may have brought this about.
        history.background.extend(cluster.objects().get(key).filter(|_| key.sets_limits()).and_then(cite_edit));
        if is_about_a_delete || *key != finding.object {
            let cascade = std::iter::successors(Delete::of(cluster, key), |delete| delete.led_to_by(cluster));
            history.background.extend(cascade.take(MAX_CASCADE).map(|delete| delete.request.cite_delete(delete.key)));
        }
    }
    // A webhook or an APIService is down when the workload behind its Service is.
    let roles = finding.roots.iter().filter_map(|key| cluster.objects().get(key)?.role());
    let services = roles.flat_map(|role| role.backends()).take(MAX_EXAMPLES);
    for workload in services.flat_map(|service| backends::workloads(cluster, service)).take(MAX_EXAMPLES) {
        involve(&mut history, std::slice::from_ref(&workload.key));
        let cited = cite_scale_down(workload).or_else(|| cite_edit(workload));
        history.background.extend(cited.filter(|item| !history.background.contains(item)));
    }
    history.background.retain(|item| !finding.evidence.contains(item));
    history.background.truncate(MAX_BACKGROUND);
    history
}

/// A finding is described again as long as it is open, and the first cause must outlive that.
pub fn continued(before: &Finding, after: &Finding, now: Time) -> History {
    let mut history = before.history.clone();
    involve(&mut history, &after.roots);
    let has_new_roots = before.kind == FindingKind::StuckDeletion
        && !before.roots.is_empty()
        && !before.roots.iter().any(|root| after.roots.contains(root));
    if (before.cause != after.cause || has_new_roots) && history.earlier_causes.len() < MAX_EARLIER_CAUSES {
        history.earlier_causes.push(EarlierCause { cause: before.cause, summary: before.summary.clone(), until: now });
    }
    if before.cause != after.cause || before.roots != after.roots {
        for item in before.evidence.iter().filter(|item| !after.evidence.contains(item)) {
            if history.background.len() < MAX_BACKGROUND && !history.background.contains(item) {
                history.background.push(item.clone());
            }
        }
    }
    history
}

fn involve(history: &mut History, keys: &[ObjectKey]) {
    for key in keys {
        if history.involved.len() < MAX_INVOLVED && !history.involved.contains(key) {
            history.involved.push(key.clone());
        }
    }
}

/// The oldest comes first.
pub fn ending(cluster: &Cluster, finding: &Finding, until: Time) -> Vec<Evidence> {
    if finding.is_past_event() {
        return Vec::new();
    }
    let (objects, is_stuck) = (cluster.objects(), finding.kind == FindingKind::StuckDeletion);
    let awaited = if is_stuck { std::slice::from_ref(&finding.object) } else { &finding.waits_on[..] };
    let ends: Vec<_> = awaited.iter().take(MAX_EXAMPLES).filter_map(|key| finished(cluster, key)).collect();
    // A controller may have come back under another name.
    let finishers = ends.iter().filter_map(|end| objects.get(&end.ended.actor.pod.as_ref()?.key)?.workload());
    let involved = finding.history.involved.iter().chain([&finding.object]).chain(finishers);
    let mut found: Vec<_> = involved.flat_map(|key| changes(cluster, key)).collect();
    found.extend(backend_changes(cluster, finding));
    if !is_stuck {
        found.extend(nearby_changes(cluster, finding, until - SHORTLY_BEFORE));
    }
    if finding.cause == Cause::UsageDrift {
        found.extend(objects.get(&finding.object).map(|quota| quota.cite_usage(&finding.amounts)));
    }
    let is_cited = |item: &Evidence| {
        let mut cited = finding.evidence.iter().chain(&finding.history.background);
        cited.any(|known| (known.at, &known.audit_id) == (item.at, &item.audit_id))
    };
    found.retain(|item| !is_cited(item));
    found.extend(ends.iter().map(|end| cite_end(cluster, end)));
    found.retain(|item| item.at >= finding.since);
    found.sort_by(|one, other| (one.at, &one.note).cmp(&(other.at, &other.note)));
    found.dedup();
    found
}

fn finished<'a>(cluster: &'a Cluster, key: &ObjectKey) -> Option<&'a FinishedDeletion> {
    cluster.finished_deletions().iter().rfind(|finished| finished.key == *key)
}

fn cite_end(cluster: &Cluster, FinishedDeletion { key, ended, .. }: &FinishedDeletion) -> Evidence {
    let forced = cluster.forced_removals().get(key).or(cluster.leaks().get(key));
    match forced.filter(|removal| removal.request.is(ended)) {
        Some(removal) => {
            ended.cite(format!("forced the finalizer {} off {key}, which was then gone", removal.finalizer))
        }
        None if ended.verb == Verb::Read => ended.cite(format!("{key} was gone")),
        // Only a delete with no grace period ends a pod that is waiting for its kubelet.
        None if ended.verb == Verb::Delete && key.is(&Resource::PODS) && !ended.actor.is_node() => {
            ended.cite(format!("force-deleted {key}, without waiting for its kubelet"))
        }
        None => ended.cite(format!("finished deleting {key}")),
    }
}

/// The latest request of each kind that made, edited or deleted an object.
fn changes(cluster: &Cluster, key: &ObjectKey) -> Vec<Evidence> {
    let deleted = Delete::of(cluster, key).map(|delete| delete.request.cite_delete(key));
    let edited = match cluster.objects().get(key) {
        Some(object) => edits(object),
        None => {
            let last_edit = finished(cluster, key).and_then(|finished| finished.last_edit.as_ref());
            Vec::from_iter(last_edit.map(|edit| edit.cite(format!("changed {key}"))))
        }
    };
    edited.into_iter().chain(deleted).collect()
}

fn edits(object: &Object) -> Vec<Evidence> {
    let (key, extras) = (&object.key, object.extras());
    let created = object.creation().map(|request| request.cite(format!("created {key}")));
    let scaled = extras.scaled_up.as_ref().map(|request| request.cite(format!("scaled {key} up from 0")));
    let edited = cite_edit(object).filter(|edit| scaled.as_ref().is_none_or(|scale| scale.at != edit.at));
    [created, scaled, edited].into_iter().flatten().collect()
}

fn cite_scale_down(workload: &Object) -> Option<Evidence> {
    workload.hold(HoldKind::ScaledDown)?;
    Some(workload.extras().scaled_down.as_ref()?.cite_scale_down(&workload.key))
}

fn cite_edit(object: &Object) -> Option<Evidence> {
    let edit = object.extras().last_edit.as_ref()?;
    let limits = object.quota().map(|quota| format!(", leaving its limits at {}", quota.hard)).unwrap_or_default();
    Some(edit.cite(format!("changed {}{limits}", object.key)))
}

/// A webhook or an APIService is repaired through the workloads beside its Service.
fn backend_changes(cluster: &Cluster, finding: &Finding) -> Vec<Evidence> {
    let objects = cluster.objects();
    let roles = finding.history.involved.iter().filter_map(|key| objects.get(key)?.role());
    let mut found = Vec::new();
    for service in roles.flat_map(|role| role.backends()).take(MAX_EXAMPLES) {
        let workloads = objects.members_of_kind(&service.namespace, &Resource::DEPLOYMENTS);
        found.extend(workloads.chain(objects.get(service)).flat_map(edits));
    }
    latest(found)
}

/// What was changed or deleted, other than by Kubernetes itself, where a quota or a pool is charged.
fn nearby_changes(cluster: &Cluster, finding: &Finding, since: Time) -> Vec<Evidence> {
    let objects = cluster.objects();
    let declared = objects.get(&finding.object).and_then(Object::declaration).map(|declaration| &declaration.name);
    let namespace = declared.unwrap_or(finding.object.home());
    if namespace.is_empty() {
        return Vec::new();
    }
    let sets_demand = |object: &&Object| {
        object.key.sets_limits() || object.declaration().is_some() || object.key.is(&Resource::DEPLOYMENTS)
    };
    let mut found: Vec<_> = objects.members(namespace).filter(sets_demand).flat_map(edits).collect();
    let recent = cluster.finished_deletions().iter().rev().take_while(|finished| finished.ended.at >= since);
    let deletes = recent.filter(|finished| finished.key.home() == namespace).filter_map(Delete::finished);
    let by_others = deletes.filter(|it| it.request.actor.agent != Agent::ControlPlane && !it.request.actor.is_node());
    found.extend(by_others.map(|delete| delete.request.cite_delete(delete.key)));
    found.retain(|item| item.at >= since);
    latest(found)
}

fn latest(mut found: Vec<Evidence>) -> Vec<Evidence> {
    found.sort_by_cached_key(|item| (Reverse(item.at), item.note.clone()));
    found.dedup();
    found.truncate(MAX_EXAMPLES);
    found
}

impl<'a> Delete<'a> {
    fn of(cluster: &'a Cluster, key: &ObjectKey) -> Option<Self> {
        match cluster.objects().get(key) {
            Some(object) => Self::under_way(object),
            None => Self::finished(finished(cluster, key)?),
        }
    }

    fn under_way(object: &'a Object) -> Option<Self> {
        let request = object.deletion.as_ref()?.request.as_deref()?;
        let owner = object.owners.first().map(|owner| owner.uid);
        Some(Self { key: &object.key, request, owner, release: object.release(), ended: None })
    }

    fn finished(FinishedDeletion { key, requested, owner, release, ended, .. }: &'a FinishedDeletion) -> Option<Self> {
        let (request, ended) = (requested.as_deref()?, Some(ended.at));
        Some(Self { key, request, owner: *owner, release: release.as_ref(), ended })
    }

    /// A controller deletes an object when its owner, its deployer or its namespace has been deleted.
    fn led_to_by(&self, cluster: &'a Cluster) -> Option<Self> {
        if !self.request.actor.is_controller() {
            return None;
        }
        let owner = self.owner.and_then(|uid| match cluster.objects().linked(&Link::Deleting(uid)).next() {
            Some(owner) => Self::under_way(owner),
            None => Self::finished(cluster.finished_deletions().iter().rfind(|finished| finished.uid == Some(uid))?),
        });
        let namespace = (!self.key.namespace.is_empty()).then(|| ObjectKey::namespace_named(&self.key.namespace));
        let named = self.release.into_iter().chain(&namespace).filter_map(|key| Self::of(cluster, key));
        owner.into_iter().chain(named).find(|earlier| {
            let is_recent = earlier.ended.is_none_or(|ended| self.request.began - ended < MAX_CASCADE_DELAY);
            earlier.key != self.key && earlier.request.began <= self.request.began && is_recent
        })
    }
}
