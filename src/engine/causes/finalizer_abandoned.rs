//! `finalizer_abandoned`: a controller has moved on to another finalizer for this kind, and leaves the old one.
//!
//! For example, an upgrade renames the finalizer, and the objects from before it keep both. The root is the object.

use super::DeletionCause;
use crate::engine::cluster::Origin;
use crate::engine::diagnosis::{DeletionContext, Diagnosis};
use crate::engine::facts::{PendingFinalizer, users};
use crate::model::wording::{kubectl, remedy, user};
use crate::model::{Cause, Problem};

pub const CAUSE: DeletionCause = DeletionCause {
    diagnose,
    standing: |context| Some(Problem::standing(context.key, diagnose(context)?)),
    ..DeletionCause::named(Cause::FinalizerAbandoned)
};

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    context.finalizers.iter().find_map(|pending| disowned(context, pending).or_else(|| of_finalizer(context, pending)))
}

/// The finalizer was added on behalf of another object, which has since lost interest in this one.
fn disowned(context: &DeletionContext<'_>, pending: &PendingFinalizer<'_>) -> Option<Diagnosis> {
    let (keeper, name) = (users::former_keeper(context, pending)?, &pending.finalizer.name);
    let reason = format!(
        "its controller removes {name} only from objects that {keeper} selects, and this object is \
                          no longer one of them"
    );
    let advice =
        format!("Make {keeper} select this object again, or remove just that finalizer. {}", pending.cost_of_forcing());
    let evidence = context
        .cluster
        .objects()
        .get(&keeper)
        .map(|found| found.last_write.cite(format!("{keeper} does not list {}", context.key)));
    let diagnosis =
        Diagnosis::new(CAUSE.cause, context.key, reason, remedy(advice, kubectl("get", &keeper, "-o yaml")));
    Some(diagnosis.about([name.clone()]).citing(evidence))
}

fn of_finalizer(context: &DeletionContext<'_>, pending: &PendingFinalizer<'_>) -> Option<Diagnosis> {
    let (controller, name) = (pending.live_controller()?, &pending.finalizer.name);
    let account = context.cluster.account(&controller.user)?;
    let added = || account.finalizers.iter().filter(|added| context.key.is(&added.resource));
    let old = added().find(|old| old.name == *name);
    // A finalizer that is older than the log is tied to its controller only by `managedFields`.
    if old.is_none() && (pending.is_guess || !matches!(pending.finalizer.origin, Origin::Unknown)) {
        return None;
    }
    let new = added().find(|new| {
        let is_later = old.is_none_or(|old| new.first.at > old.last.at);
        // Some finalizers have a group's or an object's name in theirs.
        let is_sibling = pending.known.is_some_and(|known| known.name.matches(&new.name));
        !is_sibling && new.name != *name && is_later && !new.beside.contains(name) && !context.is_held_by(&new.name)
    })?;
    let (subject, kind) = (user(&controller.user), &context.key.resource);
    let reason =
        format!("{subject} now adds {} to {kind} in place of {name}, and has not removed the old one", new.name);
    let advice = format!(
        "Look for a migration step in the controller's release notes, or run the older version that used {name} until \
         the deletion has finished. {}",
        pending.cost_of_forcing()
    );
    let diagnosis = Diagnosis::new(CAUSE.cause, context.key, reason, remedy(advice, context.show_field_managers()))
        .citing(pending.cite_addition(context.key))
        .citing([new.first.cite(format!("the finalizer {} first appeared on {kind}", new.name))]);
    // That it has taken its new finalizer off this very object shows that it regards its work as done.
    let has_finished = context.deletion.held_by.contains(&new.name);
    Some(diagnosis.about([name.clone()]).naming(Some(&controller.user), Some(&new.name)).observed_if(has_finished))
}
