//! What the source is able to show. Silence is proof only where the source would have spoken.

use std::sync::Arc;

use super::Truth;
use crate::engine::cluster::{Cluster, Finalizer, Object};
use crate::model::snapshot::Omitted;
use crate::model::{BlindSpot, ObjectKey, Request, Resource, ServiceAccount, Time};

/// What to call all that is known of the cluster, in a sentence.
pub fn source_name(cluster: &Cluster) -> &'static str {
    if has_past(cluster) {
        "the log"
    } else if is_watching(cluster) {
        "the watch"
    } else {
        "the listing"
    }
}

/// A snapshot shows one moment. It has no requests, and cannot say how long anything has lasted.
pub fn has_past(cluster: &Cluster) -> bool {
    cluster.survey().is_none()
}

/// A watched snapshot has no requests either, but time passes in it.
pub fn is_watching(cluster: &Cluster) -> bool {
    cluster.watch().is_some()
}

/// Whether a rule can wait to see if something lasts.
pub fn sees_time_pass(cluster: &Cluster) -> bool {
    has_past(cluster) || is_watching(cluster)
}

/// Whether the watch of this kind has failed, so that what is known of its objects may be out of date.
pub fn has_lost_sight_of(cluster: &Cluster, key: &ObjectKey) -> bool {
    is_watching(cluster) && listed_at(cluster, &key.resource).is_none() && cluster.objects().get(key).is_some()
}

/// How many objects a snapshot has. It is `None` for a log.
pub fn listed_objects(cluster: &Cluster) -> Option<usize> {
    cluster.survey().map(|survey| survey.objects)
}

/// What a snapshot had to leave out.
pub fn unread(cluster: &Cluster) -> &[BlindSpot] {
    cluster.survey().map_or(&[], |survey| &survey.blind_spots)
}

pub fn failed_reads(cluster: &Cluster) -> impl Iterator<Item = &BlindSpot> {
    let omissions = cluster.survey().into_iter().flat_map(|survey| &survey.omissions);
    omissions.filter(|omission| matches!(omission.reason, Omitted::Failed(_))).map(|omission| &omission.blind_spot)
}

/// Whether the object exists. `No` has the request that ended it, if that was recent.
pub fn exists<'a>(cluster: &'a Cluster, key: &ObjectKey) -> Truth<&'a Object, Option<&'a Arc<Request>>> {
    if let Some(object) = cluster.objects().get(key) {
        return Truth::Yes(object);
    }
    let end =
        cluster.finished_deletions().iter().rfind(|finished| finished.key == *key).map(|finished| &finished.ended);
    let writes = cluster.coverage().of(&key.resource);
    let is_logged = (writes.with_bodies || writes.without_bodies) && has_every_write_in(cluster, &key.namespace);
    if end.is_some() || is_logged || is_listed(cluster, &key.resource) {
        Truth::No(end)
    } else {
        Truth::Unknown("it may be older than the log, or of a kind that is not shown")
    }
}

/// Whether a listing had every object of this kind, and nothing has been missed since.
pub(super) fn is_listed(cluster: &Cluster, resource: &Resource) -> bool {
    cluster.listings().time_of(resource).is_some_and(|at| cluster.coverage().is_unbroken_since(at))
}

pub(super) fn has_every_write_in(cluster: &Cluster, namespace: &str) -> bool {
    cluster.has_whole_history(namespace)
        || (cluster.coverage().from_birth && cluster.coverage().is_unbroken_since(Time::MIN))
}

/// When every object of this kind was last listed.
pub fn listed_at(cluster: &Cluster, resource: &Resource) -> Option<Time> {
    cluster.listings().time_of(resource)
}

/// Whether all that has ever been put in this namespace is known.
pub fn knows_all_in(cluster: &Cluster, namespace: &str) -> bool {
    cluster.has_whole_history(namespace)
}

/// Whether the log begins with the creation of the cluster.
pub fn knows_all_history(cluster: &Cluster) -> bool {
    cluster.coverage().from_birth
}

pub fn first_event(cluster: &Cluster) -> Option<Time> {
    cluster.coverage().first
}

pub fn last_event(cluster: &Cluster) -> Option<Time> {
    cluster.coverage().last
}

/// Whether any write has succeeded, other than to a Lease or an Event.
pub fn has_writes(cluster: &Cluster) -> bool {
    cluster.coverage().any_write
}

/// Whether events may be missing from after this time.
pub fn has_gap_since(cluster: &Cluster, at: Time) -> bool {
    !cluster.coverage().has_no_gap_since(at)
}

/// Whether the audit policy leaves out controllers' writes. Objects may then have gone unseen.
pub fn hides_controllers(cluster: &Cluster) -> bool {
    cluster.coverage().hides_controllers()
}

pub fn hid_controllers_at(cluster: &Cluster, at: Time) -> bool {
    cluster.coverage().hidden_controllers.were_hidden_at(at)
}

/// Whether controllers seem hidden only because the log has just begun.
pub fn may_soon_show_controllers(cluster: &Cluster, now: Time) -> bool {
    cluster.coverage().hidden_controllers.may_be_starting(now)
}

/// Whether writes to `status` are shown. The deletions of Services and CRDs end with one.
pub fn shows_status_writes(cluster: &Cluster) -> bool {
    cluster.coverage().status_writes
}

/// Whether what is known of a quota's `status.used` is kept up to date.
pub fn shows_quota_status(cluster: &Cluster) -> bool {
    cluster.coverage().quota_status
}

/// Whether an object of this kind may have been changed since then, by a write whose body is hidden.
pub fn may_have_changed_unseen(cluster: &Cluster, resource: &Resource, since: Time) -> bool {
    cluster.coverage().of(resource).last_unseen_write >= Some(since)
}

/// Whether every write that stops an object of this kind from counting is shown with its result.
pub fn shows_releases(cluster: &Cluster, resource: &Resource) -> bool {
    shows_ends(cluster, resource) && !cluster.coverage().of(resource).without_bodies
}

/// Whether it is shown when an object of this kind finishes, or goes with its collection.
pub fn shows_ends(cluster: &Cluster, resource: &Resource) -> bool {
    let shows_finishes = *resource != Resource::PODS || cluster.coverage().pod_status;
    shows_finishes && !cluster.coverage().of(resource).has_unlisted_collection_deletes
}

/// Whether an Event or a status that told of a failing clean-up would have been seen.
pub fn shows_complaints_about(cluster: &Cluster, object: &Object) -> bool {
    cluster.coverage().events && cluster.coverage().status_writes && object.uid.is_some()
}

/// Whether a body has shown the object terminating. Otherwise that is worked out from a delete with no result.
pub fn is_seen_terminating(cluster: &Cluster, object: &Object) -> bool {
    !cluster.is_deletion_inferred(object)
}

/// Whether the object is surely still terminating: nothing that would show its end can have been missed.
pub fn is_surely_terminating(cluster: &Cluster, object: &Object) -> bool {
    is_seen_terminating(cluster, object) && cluster.coverage().is_unbroken_since(object.last_seen)
}

/// Whether a log that lacks its controllers' writes still shows that the deletion was unfinished at `due`.
pub fn shows_overdue_without_controllers(cluster: &Cluster, object: &Object, due: Time) -> bool {
    // A read by name is not enough, because a controller may have made another object of that name.
    let is_confirmed = object.deletion.as_ref().is_some_and(|deletion| deletion.is_confirmed);
    let seen = if is_confirmed { object.last_seen } else { object.last_write.at };
    (seen >= due && is_seen_terminating(cluster, object))
        || object.finalizers.iter().any(|finalizer| would_show_removal(cluster, &object.key, finalizer))
}

/// The log has shown a service account add the finalizer, so it would show that account take it off.
fn would_show_removal(cluster: &Cluster, key: &ObjectKey, finalizer: &Finalizer) -> bool {
    let Some((adder, true)) = finalizer.adder() else { return false };
    cluster.coverage().hidden_controllers.shows_other_accounts
        && ServiceAccount::of_user(&adder.user).is_some_and(|account| account.namespace != "kube-system")
        && finalizer.known(key).is_none_or(|known| known.is_managed_by(&adder.user))
}

/// How many objects a listing or a live read found to be other than the log had left them.
pub fn corrections(cluster: &Cluster) -> u64 {
    cluster.listings().corrections
}

/// What one of a replay's inputs says that it lacks.
pub fn partial_export(cluster: &Cluster) -> Option<&BlindSpot> {
    cluster.coverage().partial_export.as_ref()
}

/// Whether the log has been silent for too long if its next event is at this time.
pub fn is_gap_until(cluster: &Cluster, next: Time) -> bool {
    cluster.coverage().is_gap_until(next)
}

/// The start of a gap that may yet be withdrawn.
pub fn provisional_gap_start(cluster: &Cluster) -> Option<Time> {
    cluster.coverage().provisional_gap_start()
}

/// Whether what is known of the object comes from a logged write, and no hidden write can have replaced it since.
pub fn has_logged_body(cluster: &Cluster, object: &Object) -> bool {
    let (resource, write) = (&object.key.resource, &object.last_write);
    !write.is_listing()
        && cluster.coverage().of(resource).with_bodies
        && !may_have_changed_unseen(cluster, resource, write.at)
}

/// Whether every object of this kind in this namespace is known.
pub fn knows_every(cluster: &Cluster, resource: &Resource, namespace: &str) -> bool {
    let is_logged = cluster.coverage().from_birth || cluster.has_whole_history(namespace);
    if has_past(cluster) { is_logged && !hides_controllers(cluster) } else { cluster.has_listed(resource, namespace) }
}
