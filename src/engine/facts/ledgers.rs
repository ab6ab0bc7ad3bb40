//! Decides what the log lets a system rely on. Where these functions say no, a figure is unknown and nothing is a
//! phantom.

use super::sight;
use crate::engine::cluster::{Cluster, Object};
use crate::model::{Duration, Resource, Time};

/// Since when the log has shown every object of a kind, as it is now.
///
/// `founded` is a time before which no object that matters can have existed, such as the creation of their pool.
pub fn sees_all(cluster: &Cluster, resource: &Resource, founded: Option<Time>) -> Option<Time> {
    let coverage = cluster.coverage();
    let born = coverage.first.filter(|_| coverage.from_birth);
    let since = born
        .max(definition(cluster, resource).and_then(created))
        .max(founded)
        .max(cluster.listings().time_of(resource))?;
    let is_whole = coverage.of(resource).last_unseen_write < Some(since) && coverage.is_unbroken_since(since);
    is_whole.then_some(since)
}

/// Whether the log or a listing has shown a body of this kind. Otherwise the policy may be leaving it out.
pub fn sees_any(cluster: &Cluster, resource: &Resource) -> bool {
    cluster.coverage().of(resource).with_bodies || cluster.listings().time_of(resource).is_some()
}

/// Returns when the object was last seen as it is now, or `None` if a write with no logged body may have changed it
/// since.
pub fn current_since(cluster: &Cluster, object: &Object) -> Option<Time> {
    let resource = &object.key.resource;
    let listed = cluster.listings().time_of(resource).filter(|at| *at <= object.last_seen);
    let shown = listed.map_or(object.last_write.at, |at| at.max(object.last_write.at));
    (cluster.coverage().of(resource).last_unseen_write < Some(shown)).then_some(shown)
}

/// Whether a write with no logged body may have changed the object's spec. A write to its status cannot have.
pub fn may_be_edited_unseen(cluster: &Cluster, object: &Object) -> bool {
    let Some(edit) = &object.extras().unseen_edit else { return false };
    cluster.listings().time_of(&object.key.resource) < Some(edit.at) && current_since(cluster, object).is_none()
}

/// Does what [`current_since`] does for the ledger in an object, which also needs a log that would show its controller
/// correcting it.
pub fn ledger_since(cluster: &Cluster, object: &Object) -> Option<Time> {
    let (resource, coverage) = (&object.key.resource, cluster.coverage());
    let is_listed = coverage.status_writes && cluster.listings().time_of(resource).is_some();
    current_since(cluster, object).filter(|_| coverage.of(resource).controller_writes || is_listed)
}

/// Does what [`ledger_since`] does for a ledger that is written through the status subresource, which a policy may
/// leave out by itself.
pub fn status_ledger_since(cluster: &Cluster, object: &Object) -> Option<Time> {
    ledger_since(cluster, object).filter(|_| cluster.coverage().status_writes)
}

/// The CRD of a kind.
pub fn definition<'a>(cluster: &'a Cluster, resource: &Resource) -> Option<&'a Object> {
    cluster.objects().get(&Resource::CRDS.named("", &resource.to_string()))
}

pub fn created(object: &Object) -> Option<Time> {
    object.creation().map(|request| request.at)
}

/// When an object came to be as its declaration says, for a source with no past. A log shows that by itself.
pub fn stated_since(cluster: &Cluster, object: &Object) -> Option<Time> {
    cluster.survey().and(object.declaration()?.admission_since)
}

/// How long a state that nothing dates must last to be a finding. A snapshot cannot wait, so there it counts at once.
pub fn wait_for_undated(cluster: &Cluster, grace: Duration) -> Duration {
    if sight::sees_time_pass(cluster) { grace } else { Duration::ZERO }
}
