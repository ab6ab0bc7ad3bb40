//! The pauses, hooks and confirmations that a deletion's controller waits for.
//!
//! Products describe their own. For any other custom resource, `spec.paused`, an annotation such as
//! `example.com/paused` or a `Paused` condition is taken for a pause, as an inference.

use super::{HeldObject, dependents};
use crate::engine::cluster::Object;
use crate::model::HoldKind;
use crate::products;

/// A reason for which a controller that is at work leaves a deletion unfinished on purpose.
pub struct Wait<'a> {
    pub kind: HoldKind,
    /// The object that has the setting.
    pub on: &'a Object,
    pub what: &'a str,
}

/// The surest, if there are several.
pub fn of<'a>(held: &HeldObject<'a>) -> Option<Wait<'a>> {
    held.foreign_finalizers().next()?;
    let own = held.object.holds().iter().filter(|hold| hold.kind <= HoldKind::PossiblePause);
    let own = own.map(|hold| Wait { kind: hold.kind, on: held.object, what: &hold.what });
    let of_deployed = dependents::deployed(held.cluster, held.object).into_iter().find_map(|deployed| {
        let hold =
            deployed.object.hold(HoldKind::DeployerConfirmation).filter(|_| deployed.object.deletion.is_none())?;
        Some(Wait { kind: HoldKind::Confirmation, on: deployed.object, what: &hold.what })
    });
    // Each deployer heeds only its own marks.
    let heeds_marks = products::all().deployer(&held.key.resource).is_some_and(|kind| !kind.confirms.is_empty());
    own.chain(of_deployed.filter(|_| heeds_marks)).min_by_key(|wait| wait.kind)
}
