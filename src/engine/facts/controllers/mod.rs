//! Which controller should remove a finalizer, whether it is at work, and whether a delete would stop it.
//!
//! A log ties a controller to a finalizer by its requests. A snapshot has only names and permissions: see [`by_name`].

mod by_name;
mod departed;
mod fate;
mod hosted;
mod remembered;
mod shortlist;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use self::by_name::{Unserved, controller_namespaces, is_name_of, unserved};
pub use self::departed::traces_of;
pub use self::fate::{Fate, fate, may_stop_one, stopped_heir, stopped_workload};
pub use self::hosted::{Succession, succession};
pub use self::remembered::{lost_binding, ties};
use super::{HeldObject, Moment, PendingFinalizer, sight};
use crate::engine::cluster::{
    Absence, Cluster, Controllers, Finalizer, FinalizerController, Link, Liveness, Object, Origin,
};
use crate::model::{ObjectKey, Phase, Request, Resource, Text, Time};
use crate::products::is_deployment_tool;

/// The programs that may remove one finalizer of one object.
pub fn of(cluster: &Cluster, object: &Object, finalizer: &Finalizer) -> Controllers {
    let Some(survey) = cluster.survey() else { return cluster.logged_controllers(object, finalizer) };
    let likeliest = by_name::likeliest(cluster, survey, object, finalizer);
    let former = remembered::former(cluster, survey, object, finalizer, &likeliest);
    Controllers { all: former.unwrap_or(likeliest), is_guess: true }
}

/// How the controller has stood towards the object `key` since a time, which is normally that of its delete.
pub fn liveness<'a>(
    cluster: &'a Cluster,
    controller: &FinalizerController,
    key: &ObjectKey,
    since: Time,
) -> Liveness<'a> {
    let liveness = cluster.liveness(controller, key, since);
    let lapsed = controller.workload.as_ref().and_then(|workload| by_name::lapsed_lease_of(cluster, workload));
    match lapsed {
        Some(last_renewal) if !matches!(liveness, Liveness::Absent(_)) => {
            Liveness::Absent(Absence::NotLeading { last_renewal })
        }
        _ => liveness,
    }
}

/// The Lease of the controller manager, which removes Kubernetes' own finalizers.
pub fn controller_manager_lease() -> ObjectKey {
    Resource::LEASES.named("kube-system", "kube-controller-manager")
}

pub fn controller_manager_liveness(cluster: &Cluster, since: Time) -> Liveness<'_> {
    let Some(survey) = cluster.survey() else { return cluster.controller_manager_liveness(since) };
    let lapsed = survey.lapsed(&controller_manager_lease());
    lapsed.map_or(Liveness::Unknown, |last_renewal| Liveness::Absent(Absence::NotLeading { last_renewal }))
}

/// Whether more than circumstance ties the controller to the finalizer. In a snapshot, names and permissions do.
pub fn is_tied(held: &HeldObject<'_>, pending: &PendingFinalizer<'_>) -> bool {
    let is_tied_by_name = !sight::has_past(held.cluster) && !pending.controllers.is_empty();
    !pending.is_built_in() && (!pending.is_guess || is_tied_by_name)
}

/// Whether a snapshot ties each of the object's finalizers to its controller, other than Kubernetes' own.
pub fn are_all_tied(held: &HeldObject<'_>) -> bool {
    let mut foreign = held.foreign_finalizers().peekable();
    !sight::has_past(held.cluster) && foreign.peek().is_some() && foreign.all(|pending| is_tied(held, pending))
}

/// A finalizer's controller that is not at work, when no other is either.
pub struct Outage<'a> {
    pub controller: &'a FinalizerController,
    pub absence: &'a Absence<'a>,
    pub workload: Option<ObjectKey>,
    /// This is set if the workload has been deleted.
    pub removal: Option<Removal<'a>>,
    /// Its containers have kept exiting since the delete.
    pub is_crash_loop: bool,
}

pub struct Removal<'a> {
    pub delete: Option<&'a Arc<Request>>,
    /// Its namespace is terminating, so it cannot be installed there again.
    pub with_namespace: bool,
}

pub fn outage<'a>(held: &HeldObject<'a>, pending: &'a PendingFinalizer<'a>) -> Option<Outage<'a>> {
    let (controller, Liveness::Absent(absence)) = pending.controllers.first()? else { return None };
    if pending.live_controller().is_some() {
        return None;
    }
    let workload = held.cluster.workload_of(controller);
    let removal = workload.as_ref().and_then(|workload| removal(held.cluster, workload));
    // A container that has not exited since the delete may never have started, as when its image is missing.
    let keeps_exiting = matches!(absence, Absence::Crashing { exit, restarts, .. }
        if *restarts > 0 && exit.at >= held.deletion.requested_at());
    Some(Outage { controller, absence, workload, is_crash_loop: keeps_exiting && removal.is_none(), removal })
}

fn removal<'a>(cluster: &'a Cluster, workload: &ObjectKey) -> Option<Removal<'a>> {
    let namespace = cluster.objects().get(&ObjectKey::namespace_named(&workload.namespace));
    let with_namespace = namespace.is_some_and(|namespace| namespace.deletion.is_some());
    let delete = cluster.delete_of(workload);
    let is_deleted = delete.is_some() || with_namespace || sight::exists(cluster, workload).is_no();
    is_deleted.then_some(Removal { delete, with_namespace })
}

/// The program that `managedFields` has for a finalizer with no controller, if the log would have shown it watching.
pub fn program_that_stopped_watching<'a>(held: &HeldObject<'a>, pending: &PendingFinalizer<'_>) -> Option<&'a Text> {
    let program = held.object.field_manager(&pending.finalizer.name).filter(|program| !is_deployment_tool(program))?;
    let would_be_seen = held.cluster.shows_every_watch() && !held.key.resource.is_built_in();
    (pending.controllers.is_empty() && would_be_seen && !pending.may_be_out_of_sight()).then_some(program)
}

/// The deployment tool that `managedFields` has for a finalizer, if the log would have shown any controller of it.
pub fn tool_that_gave<'a>(held: &HeldObject<'a>, pending: &PendingFinalizer<'_>) -> Option<&'a Text> {
    let manager = held.object.field_manager(&pending.finalizer.name);
    manager.filter(|program| is_deployment_tool(program) && held.cluster.shows_every_watch())
}

/// A program that creates an object with a finalizer may well be the one that removes it.
pub fn may_be_its_creators(held: &HeldObject<'_>, pending: &PendingFinalizer<'_>) -> bool {
    let creator = &held.object.first.actor;
    pending.known.is_none()
        && matches!(pending.finalizer.origin, Origin::WithObject)
        && creator.has_account()
        && !is_deployment_tool(&creator.program)
}

/// Whether a finalizer that has no known controller surely has none.
pub fn is_controller_ruled_out(held: &HeldObject<'_>, pending: &PendingFinalizer<'_>) -> bool {
    let (cluster, is_custom) = (held.cluster, !held.key.resource.is_built_in());
    let would_be_seen = cluster.coverage().from_birth || (cluster.shows_every_watch() && is_custom);
    let may_have_one = pending.may_be_out_of_sight()
        || (is_custom && cluster.is_watched(held.key))
        || may_be_its_creators(held, pending);
    would_be_seen && !may_have_one
}

/// Whether the finalizer's controller went before the log began, and nothing watches the object's kind now.
pub fn went_before_the_log(held: &HeldObject<'_>, pending: &PendingFinalizer<'_>) -> bool {
    pending.controllers.is_empty()
        && !pending.may_be_out_of_sight()
        && matches!(pending.finalizer.origin, Origin::Unknown)
        && held.cluster.shows_every_watch()
        && !held.cluster.is_watched(held.key)
}

/// A workload is briefly without a running pod whenever that is replaced.
pub fn is_starting(moment: Moment<'_>, workload: &ObjectKey) -> bool {
    moment.cluster.objects().linked(&Link::PartOf(workload.clone())).any(|object| {
        object.deletion.is_none()
            && object.pod().is_some_and(|pod| pod.phase == Phase::Pending && pod.containers.is_none())
            && moment.now - object.first.at < moment.settings.grace
    })
}

/// Since when every controller of the finalizer has been absent. It is `None` if one may be at work.
pub fn absent_since(held: &HeldObject<'_>, pending: &PendingFinalizer<'_>) -> Option<Time> {
    let each = pending.controllers.iter().map(|(controller, liveness)| {
        let Liveness::Absent(absence) = liveness else { return None };
        let account = held.cluster.account(&controller.user);
        match absence {
            Absence::NoPod { last_ended: Some(request) } => Some(request.at),
            Absence::NoPod { last_ended: None } => match account {
                Some(account) => Some(account.last_seen()),
                None if is_starting(held.moment, controller.workload.as_ref()?) => None,
                None => Some(held.object.first.at),
            },
            // Each exit is later than the last, so only its work dates a crash loop.
            Absence::Crashing { pod, .. } => {
                account.and_then(|account| account.activity.last_work).max(Some(pod.first.at))
            }
            Absence::NotLeading { last_renewal: request } | Absence::NotWatching { watch: request, .. } => {
                Some(request.at)
            }
            // The objects may well match the selector.
            Absence::NarrowedWatch { .. } => None,
        }
    });
    each.collect::<Option<Vec<_>>>()?.into_iter().max()
}

/// Whether the log knows the object's controllers only as accounts, which several workloads may share.
///
/// Without bodies it does not show who adds a finalizer, only which accounts have run a program of that name.
pub fn are_known_only_by_account(held: &HeldObject<'_>) -> bool {
    let mut foreign = held.foreign_finalizers().peekable();
    held.cluster.coverage().of(&held.key.resource).last_unseen_write.is_some()
        && foreign.peek().is_some()
        && foreign.all(|pending| pending.controllers.iter().all(|(controller, _)| controller.workload.is_none()))
}
