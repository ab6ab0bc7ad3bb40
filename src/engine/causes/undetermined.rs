//! `undetermined`: the log lacks what it takes to tell. The report's blind spots say what.

use crate::engine::diagnosis::{DeletionContext, Diagnosis};
use crate::engine::facts::{PendingFinalizer, sight};
use crate::model::Cause;
use crate::model::wording::{kubectl, list, remedy};

pub fn diagnose(context: &DeletionContext<'_>) -> Diagnosis {
    let source = sight::source_name(context.cluster);
    let reason = match context.object.finalizer_names() {
        names if names.is_empty() => format!("{source} does not show what is holding it up"),
        names => format!("it is held by {}, and {source} does not show why", list(names)),
    };
    let place: String = context.finalizers.iter().map(PendingFinalizer::where_it_is).collect();
    let advice = format!("Check that it still exists, and read its finalizers, conditions and Events.{place}");
    Diagnosis::new(Cause::Undetermined, context.key, reason, remedy(advice, kubectl("describe", context.key, "")))
        .about(context.object.finalizer_names())
}
