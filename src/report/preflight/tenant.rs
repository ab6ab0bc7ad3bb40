//! The part of a forecast that a token for some namespaces may see. What is withheld never makes it `clear`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::model::wording::{kinds, kubectl};
use crate::model::{Assumption, BlindSpot, Forecast, Leftover, Prerequisite, Problem, SyncWave, Verdict};
use crate::report::tenant::Tenant;
use crate::report::tenant::words::{ASK, Trail};

/// It names every field, so that a new one cannot pass unseen.
pub fn part_of(tenant: &Tenant<'_>, whole: Forecast) -> Forecast {
    let mut problems: Vec<_> = whole.problems.iter().filter_map(|whole| problem(tenant, whole)).collect();
    let prerequisites: Vec<_> = whole.prerequisites.iter().filter_map(|whole| prerequisite(tenant, whole)).collect();
    let hides_some = problems.len() < whole.problems.len() || prerequisites.len() < whole.prerequisites.len();
    // The order and the number of the whole forecast's problems depend on reasons that are withheld.
    problems
        .sort_by_cached_key(|shown| (Reverse(shown.verdict), shown.cause, shown.reason.clone(), shown.object.clone()));
    problems.dedup_by(|one, other| (&one.object, &one.reason) == (&other.object, &other.reason));
    // An order with a step left out would not be safe.
    let is_own_order = !hides_some && whole.order.iter().flatten().all(|key| tenant.owns(key));
    Forecast {
        problems,
        deletes: tenant.own_keys(&whole.deletes),
        prerequisites,
        order_leaves_problems: whole.order_leaves_problems,
        assumes: assumption(tenant, &whole.assumes).into_iter().collect(),
        leaves: whole.leaves.iter().filter(|left| tenant.owns(&left.object)).map(leftover).collect(),
        order: if is_own_order { whole.order } else { Vec::new() },
        sync_waves: whole.sync_waves.into_iter().filter_map(|wave| sync_wave(tenant, wave)).collect(),
        blind_spots: if hides_some { vec![withheld()] } else { blind_spots(whole.blind_spots) },
    }
}

/// A blind spot may name any object, and even how many there are depends on other tenants.
pub fn blind_spots(whole: Vec<BlindSpot>) -> Vec<BlindSpot> {
    if whole.is_empty() { whole } else { vec![withheld()] }
}

fn withheld() -> BlindSpot {
    let summary = "Something that this token cannot see may block this delete, or be harmed by it.".to_owned();
    BlindSpot { summary, remedy: ASK.to_owned() }
}

fn problem(tenant: &Tenant<'_>, whole: &Problem) -> Option<Problem> {
    let object = Some(&whole.object).filter(|key| tenant.owns(key))?;
    let (roots, finalizers) = (tenant.own_keys(&whole.roots), tenant.finalizers(object));
    let leads_outside = roots.len() < whole.roots.len();
    let trail =
        Trail { object, cause: whole.cause, finalizers: &finalizers, waits_on: &[], roots: &roots, leads_outside };
    let (reason, remedy) = (trail.foreseen_reason(whole.verdict > Verdict::Unknown), trail.remedy());
    Some(Problem {
        verdict: whole.verdict,
        cause: whole.cause,
        object: object.clone(),
        roots,
        confidence: whole.confidence,
        reason,
        remedy,
        // Its requests may be on any object.
        evidence: Vec::new(),
    })
}

fn prerequisite(tenant: &Tenant<'_>, whole: &Prerequisite) -> Option<Prerequisite> {
    let object = Some(&whole.object).filter(|key| tenant.owns(key))?;
    let deletes = tenant.own_keys(&whole.deletes);
    let mut destroys = "Deleting it destroys whatever it holds or manages, which may be data.".to_owned();
    if let [_, along @ ..] = &deletes[..]
        && !along.is_empty()
    {
        destroys += &format!(" It also deletes {}.", kinds(along));
    }
    if deletes.len() < whole.deletes.len() {
        destroys += " It also deletes objects outside this token's namespaces.";
    }
    let mut choices = vec![
        "Do not make this delete.".to_owned(),
        "Change it so that it no longer needs what this delete removes.".to_owned(),
    ];
    if whole.must_go {
        choices.push("Delete it first, if nobody needs it any more.".to_owned());
    }
    Some(Prerequisite {
        object: object.clone(),
        why: "It would stay, but it uses or needs something that this delete removes.".to_owned(),
        choices,
        destroys,
        deletes,
        command: kubectl("describe", object, ""),
        must_go: whole.must_go,
    })
}

/// An assumption may name any webhook, and even how many there are depends on other tenants.
fn assumption(tenant: &Tenant<'_>, whole: &[Assumption]) -> Option<Assumption> {
    let own = whole.iter().flat_map(|assumption| &assumption.objects).filter(|key| tenant.owns(key));
    let objects: BTreeSet<_> = own.cloned().collect();
    (!objects.is_empty()).then(|| Assumption {
        summary: "The webhooks, policies, hooks and grace periods that apply let the deletion finish.".to_owned(),
        objects: objects.into_iter().collect(),
        can_be_tried: false,
    })
}

/// The reason may name an object of another tenant.
fn leftover(whole: &Leftover) -> Leftover {
    Leftover { object: whole.object.clone(), why: "This delete does not remove it.".to_owned() }
}

fn sync_wave(tenant: &Tenant<'_>, whole: SyncWave) -> Option<SyncWave> {
    let is_own = tenant.owns(&whole.application) && tenant.owns(&whole.object);
    is_own.then_some(SyncWave { application: whole.application, object: whole.object, wave: whole.wave })
}
