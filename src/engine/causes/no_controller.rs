//! `no_controller`: a finalizer came with the object, or from a person, and nobody is seen to manage it.
//!
//! For example, a manifest that was exported from another cluster brings its finalizer along. The root is the object.

use super::DeletionCause;
use crate::engine::cluster::Origin;
use crate::engine::diagnosis::{DeletionContext, Diagnosis};
use crate::engine::facts::controllers::{self, Unserved};
use crate::engine::facts::{Basis, PendingFinalizer, sight};
use crate::model::wording::{actor, finalize_without, list, remedy, remove_finalizer};
use crate::model::{Cause, Problem, Remedy, Text, Verdict};
use crate::products::{KnownFinalizer, copies_finalizers};

pub const CAUSE: DeletionCause = DeletionCause { diagnose, standing, ..DeletionCause::named(Cause::NoController) };

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let finalizers = context.finalizers.iter().enumerate();
    let mut unmanaged = finalizers.filter(|(_, pending)| pending.controllers.is_empty() && !pending.is_built_in());
    unmanaged.find_map(|(index, pending)| of_finalizer(context, index, pending).or_else(|| copied(context, pending)))
}

fn standing(context: &DeletionContext<'_>) -> Option<Problem> {
    let diagnosis = diagnose(context)?;
    let may_have_one = context.finalizers.iter().any(|pending| controllers::may_be_its_creators(context, pending));
    Some(Problem::diagnosed(Verdict::blocked_if(diagnosis.is_observed && !may_have_one), context.key, diagnosis))
}

/// No request shows where the finalizer came from, but `managedFields` does.
fn copied<'a>(context: &DeletionContext<'a>, pending: &PendingFinalizer<'a>) -> Option<Diagnosis> {
    let Unserved::GivenByTool(tool) = controllers::unserved(context, pending)? else { return None };
    let (key, name) = (context.key, &pending.finalizer.name);
    let reason = format!("{tool} added the finalizer {name}, and no controller has been seen that removes it");
    let advice =
        format!("Find out which controller owns the finalizer before you remove it. {}", pending.cost_of_forcing());
    let diagnosis =
        Diagnosis::new(CAUSE.cause, key, reason, remedy(advice, context.show_field_managers())).citing([context
            .object
            .last_write
            .cite(format!("the managedFields of {} say that {tool} added {name}", key.resource))]);
    Some(diagnosis.about([name.clone()]).naming(None, Some(tool)).observed_if(false).resting_on(Basis::Trace))
}

fn of_finalizer(context: &DeletionContext<'_>, index: usize, pending: &PendingFinalizer<'_>) -> Option<Diagnosis> {
    if let Some(built_in) = pending.misplaced {
        return Some(misplaced(context, index, pending, built_in));
    }
    let name = &pending.finalizer.name;
    let source = match &pending.finalizer.origin {
        Origin::WithObject => Some(&context.object.first),
        Origin::Added { request, .. } => Some(request),
        Origin::Unknown => None,
    };
    let adder = source.filter(|request| !request.is_listing());
    let tool = || controllers::tool_that_gave(context, pending);
    let giver = match source {
        // A watch shows that it came with the object, and only `managedFields` may say from whom.
        Some(request) if request.is_listing() => {
            context.object.field_manager(name).map_or("whoever created it", Text::as_str).to_owned()
        }
        Some(request) => actor(&request.actor),
        None => tool()?.to_string(),
    };
    let reason = format!("{giver} added the finalizer {name}, and no controller has been seen that removes it");
    let diagnosis = Diagnosis::new(Cause::NoController, context.key, reason, remedy_for(context, index, pending));
    let diagnosis = diagnosis.about([name.clone()]).naming(adder.map(|request| &request.actor.user), None);
    Some(
        diagnosis
            .citing(source.map(|request| {
                request.cite_deed(
                    format!("added the finalizer {name} to {}", context.key),
                    format!("{} has the finalizer {name}", context.key),
                )
            }))
            .observed_if(sight::knows_all_history(context.cluster)),
    )
}

/// Manifests that are copied from another kind of object bring Kubernetes' own finalizers along.
fn misplaced(
    context: &DeletionContext<'_>,
    index: usize,
    pending: &PendingFinalizer<'_>,
    built_in: &KnownFinalizer,
) -> Diagnosis {
    let (key, name) = (context.key, &pending.finalizer.name);
    let place =
        if name == "kubernetes" { "a namespace's spec.finalizers".to_owned() } else { list(&built_in.resources) };
    let reason = format!(
        "{} removes {name} only from {place}, and no other controller has been seen that removes it",
        built_in.controller
    );
    // An operator may have chosen the same name for a finalizer of its own.
    let program = context.object.field_manager(name).filter(|manager| !copies_finalizers(manager));
    let remedy = match program {
        Some(program) => remedy(
            format!("Find out whether {program}, which added the finalizer, still has something to clean up."),
            context.show_field_managers(),
        ),
        None => remedy(
            "Kubernetes does no clean-up for that finalizer on this object. The command below removes only that \
             finalizer.",
            remove_finalizer(key, index, name),
        ),
    };
    Diagnosis::new(Cause::NoController, key, reason, remedy)
        .about([name.clone()])
        .citing([context.object.last_write.cite(format!("{key} has the finalizer {name}"))])
        .observed_if(program.is_none())
}

/// The command removes the finalizer only if the log would have shown a controller for it.
fn remedy_for(context: &DeletionContext<'_>, index: usize, pending: &PendingFinalizer<'_>) -> Remedy {
    let name = &pending.finalizer.name;
    let controller = pending.known.map_or("a controller for that finalizer", |known| &known.controller);
    if !controllers::is_controller_ruled_out(context, pending) {
        let advice = format!(
            "This cluster may run {controller} even though kubelimbo does not see it. Find out who owns the finalizer \
             before you remove it. {}",
            pending.cost_of_forcing()
        );
        return remedy(advice, context.show_field_managers());
    }
    let stake = pending.known.map_or_else(String::new, |known| {
        format!(", because removing the finalizer would leave behind {}", known.leaks)
    });
    let advice = format!(
        "If this cluster is meant to run {controller}, start that{stake}. If it has never run here, there is nothing to \
         clean up, and the command below removes only that finalizer."
    );
    let command = if pending.finalizer.in_spec {
        finalize_without(context.key, name)
    } else {
        remove_finalizer(context.key, index, name)
    };
    remedy(advice, command)
}
