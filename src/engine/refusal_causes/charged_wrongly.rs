//! `usage_drift` and `held_by_terminating`: the request would fit but for what has gone, or is going.
//!
//! Each has a rule of its own, which opens the finding. Here they only explain the refusal.

use super::{Case, Explanation, total};
use crate::model::wording::{kubectl, list, remedy};
use crate::model::{Cause, HolderState};

pub(super) fn by_drift(Case { refused, .. }: &Case<'_>) -> Option<Explanation> {
    let drift = Some(refused.drift()).filter(|drift| refused.would_fit_without(drift))?;
    let why = format!("It would fit, but the quota is charged {drift} that no existing object uses.");
    let advice =
        "The quota controller recounts every five minutes. If this lasts longer, tell whoever runs the cluster.";
    let explanation = Explanation::new(Cause::UsageDrift, why, remedy(advice, kubectl("describe", refused.key(), "")));
    Some(Explanation { phantom: drift, ..explanation })
}

pub(super) fn by_terminating(case: &Case<'_>) -> Option<Explanation> {
    let going: Vec<_> = case.holdings.iter().filter(|holding| holding.state == HolderState::Terminating).collect();
    let held = Some(total(going.iter().copied())).filter(|held| case.refused.would_fit_without(held))?;
    let why = format!(
        "It would fit without the {held} that is still charged for terminating {}.",
        list(going.iter().map(|holding| &holding.object.key))
    );
    let remedy =
        remedy("That quota is freed when the deletion finishes.", kubectl("describe", &going.first()?.object.key, ""));
    Some(Explanation { phantom: held, ..Explanation::new(Cause::HeldByTerminating, why, remedy) })
}
