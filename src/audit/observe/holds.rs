//! Reads the settings that keep a controller from its work: pauses, hooks and confirmations.

use super::detail::Body;
use super::{conditions, excerpt, fields};
use crate::audit::Json;
use crate::model::{Hold, HoldKind, Resource};
use crate::products::{self, KnownHold, has_mark};

pub fn read(body: &Body<'_>, marks: Json<'_>) -> Vec<Hold> {
    let resource = &body.key.resource;
    let mut holds = Vec::from_iter(deployer_confirmation(marks));
    if *resource == Resource::DEPLOYMENTS || *resource == Resource::STATEFUL_SETS {
        holds.extend(scaled_down(body));
    } else if !resource.is_built_in() {
        let name = resource.to_string();
        let possible = products::all().holds().iter().filter(|known| known.resource.matches(&name));
        holds.extend(possible.filter_map(|known| catalogued(body, known)).chain(possible_pause(body)));
    }
    holds
}

fn hold(kind: HoldKind, what: &str) -> Hold {
    Hold { kind, what: excerpt(what) }
}

fn catalogued(body: &Body<'_>, known: &KnownHold) -> Option<Hold> {
    if !fields::holds(&known.when, body) {
        return None;
    }
    let Some(pattern) = &known.annotation else {
        let why = known.quotes.as_ref().map(|field| fields::at(body, field).text()).filter(|why| !why.is_empty());
        let quote = why.map(|why| format!(": {why}")).unwrap_or_default();
        return Some(hold(known.kind, &format!("{}{quote}", known.says)));
    };
    let (key, _) = body.annotations.members().find(|(key, value)| {
        pattern.matches(key)
            && known.except.as_ref().is_none_or(|routine| !routine.matches(key))
            && known.value.as_ref().is_none_or(|wanted| wanted.matches(&value.str()))
    })?;
    Some(hold(known.kind, &format!("{} {key}", known.says)))
}

/// Operators that no product's file describes mostly spell a pause in one of these ways.
fn possible_pause(body: &Body<'_>) -> Option<Hold> {
    let is_pause = |key: &str| {
        let name = key.rsplit('/').next().unwrap_or_default();
        matches!(name, "pause" | "paused") || (name.contains("pause") && name.contains("reconcil"))
    };
    let mut annotations = body.annotations.members();
    let what = if body.spec.get("paused").is_true() {
        "is paused by spec.paused".to_owned()
    } else if let Some((key, _)) =
        annotations.find(|(key, value)| is_pause(key) && matches!(&*value.str(), "true" | ""))
    {
        format!("is paused by {key}")
    } else {
        let condition =
            conditions::all(body.status).find(|one| one.kind.ends_with("Paused") && one.status == "True")?;
        format!("has the condition {}", condition.kind)
    };
    Some(hold(HoldKind::PossiblePause, &what))
}

fn deployer_confirmation(marks: Json<'_>) -> Option<Hold> {
    if !marks.exists() {
        return None;
    }
    let mut known = products::all().deployers().iter().flat_map(|kind| &kind.confirms);
    let (_, mark) = known.find(|(key, mark)| has_mark(&marks.get(key).str(), mark))?;
    Some(hold(HoldKind::DeployerConfirmation, &format!("is marked {mark}")))
}

fn scaled_down(body: &Body<'_>) -> Option<Hold> {
    (body.spec.get("replicas").integer() == Some(0)).then(|| hold(HoldKind::ScaledDown, "is scaled to 0"))
}
