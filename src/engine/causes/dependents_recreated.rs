//! `dependents_recreated`: a foreground delete waits for dependents that someone keeps creating again.
//!
//! The root is the workload of whoever creates them.

use super::DeletionCause;
use crate::engine::diagnosis::{DeletionContext, Diagnosis};
use crate::model::Cause;
use crate::model::wording::{actor, count, kubectl, remedy};

pub const CAUSE: DeletionCause = DeletionCause { diagnose, ..DeletionCause::named(Cause::DependentsRecreated) };

/// A controller whose cache is behind may create one more, and then stops.
const MIN_CREATIONS: u32 = 2;

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let created = context.deletion.new_dependents.as_ref().filter(|created| created.count >= MIN_CREATIONS)?;
    let slo = context.moment.settings.slo(context.key, &context.deletion.held_by);
    if !context.is_held_by("foregroundDeletion") || created.request.at + slo < context.moment.now {
        return None;
    }
    let creator = &created.request.actor;
    let workload = context.cluster.workload_of(&context.cluster.as_controller(&created.request));
    let reason = format!("it waits for its dependents to be deleted, and {} keeps recreating them", actor(creator));
    let advice = "The controller should not create dependents for a terminating object. Delete the object again with \
                  background propagation. That ends the wait, and the garbage collector then removes the dependents.";
    let command = kubectl("delete", context.key, "--cascade=background");
    let diagnosis = Diagnosis::new(
        Cause::DependentsRecreated,
        workload.as_ref().unwrap_or(context.key),
        reason,
        remedy(advice, command),
    );
    let note = format!(
        "created {}, the latest of {} since the delete",
        created.latest,
        count(created.count as usize, "dependent")
    );
    Some(diagnosis.naming(Some(&creator.user), None).citing([created.request.cite(note)]))
}
