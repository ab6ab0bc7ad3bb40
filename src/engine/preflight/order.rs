//! Turns what must go before what into steps, and into a deployer's waves.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::diagnosis::Precedence;
use crate::engine::facts::plan::{Plan, Via};
use crate::model::wording::list;
use crate::model::{Assumption, ObjectKey, Resource, SyncWave};

/// No real teardown has this many steps, so an order that would need more has a cycle.
const MAX_STEPS: usize = 32;

/// An object with an unknown controller goes before the controllers that the delete stops, in case one is its own.
pub fn precautions(plan: &Plan<'_>, unattributed: &[ObjectKey], controllers: &BTreeSet<ObjectKey>) -> Vec<Precedence> {
    let mut precedences = Vec::new();
    for controller in controllers {
        let way = plan.path(controller).into_iter().map(|entry| &entry.object.key).chain(plan.namespace_of(controller));
        let takers: Vec<_> = way.collect();
        let objects = unattributed.iter().filter(|key| !takers.contains(key) && !plan.ends_before(key, controller));
        precedences.extend(objects.map(|key| Precedence { first: key.clone(), then: controller.clone() }));
    }
    precedences
}

/// Every `first` must be in the plan. The objects that were asked about come as late as they can. There are no steps if the precedences form a cycle.
pub fn steps(plan: &Plan<'_>, precedences: &[Precedence], met: &[Precedence]) -> Vec<Vec<ObjectKey>> {
    let (mut needed, mut met): (Vec<_>, Vec<_>) = (precedences.iter().collect(), met.iter().collect());
    for _ in 0..MAX_STEPS {
        let steps = layers(plan, &needed);
        // A step takes its objects out of the turn that the plain delete would have given them.
        let early: BTreeSet<_> = steps.iter().rev().skip(1).flatten().collect();
        let is_broken = |precedence: &mut &Precedence| {
            !early.is_empty()
                && plan
                    .fork(&precedence.first, &precedence.then)
                    .to_second
                    .iter()
                    .any(|entry| early.contains(&entry.object.key))
        };
        let before = needed.len();
        needed.extend(met.extract_if(.., is_broken));
        if needed.len() == before {
            return steps;
        }
    }
    Vec::new()
}

/// An early step is of no use if an owner that stays makes its object again.
pub fn may_be_made_again(plan: &Plan<'_>, steps: &[Vec<ObjectKey>]) -> Option<Assumption> {
    let early = steps.iter().rev().skip(1).flatten().filter_map(|key| plan.cluster().objects().get(key));
    let owned = early.filter(|object| !object.owners.is_empty() && plan.lineage(object).nth(1).is_none());
    let objects: Vec<_> = owned.map(|object| object.key.clone()).collect();
    (!objects.is_empty()).then(|| Assumption {
        summary: format!(
            "The owner of {} is not deleted, and does not recreate it after the safe order has deleted it.",
            list(&objects)
        ),
        objects,
        can_be_tried: false,
    })
}

fn layers(plan: &Plan<'_>, precedences: &[&Precedence]) -> Vec<Vec<ObjectKey>> {
    let mut edges = BTreeSet::new();
    for Precedence { first, then } in precedences {
        // A workload that is known only through its pods goes with its namespace.
        let then = plan.namespace_of(then).filter(|_| !plan.has(then)).unwrap_or(then);
        let handle = handle(plan, first, then);
        let later: Vec<_> = plan.path(then).into_iter().map(|entry| &entry.object.key).collect();
        // Nothing but the object itself leads to what it needs.
        if handle == *then || later.contains(&&handle) {
            return Vec::new();
        }
        edges.extend(later.iter().map(|key| (handle.clone(), ObjectKey::clone(key))));
        if !awaits(plan, &handle, first) {
            edges.insert((handle, first.clone()));
            edges.extend(later.iter().map(|key| (first.clone(), ObjectKey::clone(key))));
        }
    }
    let requested = plan.entries().iter().filter(|entry| entry.via == Via::Request).map(|entry| &entry.object.key);
    let mut steps_left: BTreeMap<_, usize> =
        requested.chain(edges.iter().map(|(first, _)| first)).map(|key| (key, 0)).collect();
    for _ in 0..MAX_STEPS {
        let mut is_settled = true;
        for (first, then) in &edges {
            if let Some(after) = steps_left.get(then).copied()
                && steps_left.get(first).is_some_and(|left| *left <= after)
            {
                steps_left.insert(first, after + 1);
                is_settled = false;
            }
        }
        if is_settled {
            let mut steps: BTreeMap<usize, Vec<ObjectKey>> = BTreeMap::new();
            for (key, left) in steps_left {
                steps.entry(left).or_default().push(key.clone());
            }
            return steps.into_values().rev().collect();
        }
    }
    Vec::new()
}

/// What to delete so that `first` goes and is not made again, while `then` stays.
fn handle(plan: &Plan<'_>, first: &ObjectKey, then: &ObjectKey) -> ObjectKey {
    let way = plan.fork(first, then).to_first;
    // A namespace or a CRD makes nothing again, and would take more than is needed.
    let is_container = |key: &ObjectKey| key != first && (key.is(&Resource::NAMESPACES) || key.is(&Resource::CRDS));
    if let Some(entry) = way.iter().rev().take_while(|entry| !is_container(&entry.object.key)).last() {
        // An owner would make it again, so that goes instead, unless it also owns what must stay.
        let kept: Vec<_> =
            plan.path(then).iter().flat_map(|entry| plan.lineage(entry.object)).map(|kept| &kept.key).collect();
        let owners = plan.lineage(entry.object).take_while(|owner| !kept.contains(&&owner.key));
        let top = owners.last().unwrap_or(entry.object);
        // So would a deployer that goes too, though the plan may reach the object by another way.
        let applies_what_stays = |deployer: &ObjectKey| {
            let mut staying = kept.iter().filter_map(|key| plan.cluster().objects().get(key));
            staying.any(|object| object.key == *deployer || object.release() == Some(deployer))
        };
        return top
            .release()
            .filter(|deployer| plan.has(deployer) && !applies_what_stays(deployer))
            .unwrap_or(&top.key)
            .clone();
    }
    first.clone()
}

/// Whether `key` is sure to have gone once `handle` has.
fn awaits(plan: &Plan<'_>, handle: &ObjectKey, key: &ObjectKey) -> bool {
    let path = plan.path(key);
    let Some(place) = path.iter().position(|entry| entry.object.key == *handle) else { return false };
    // A step deletes in the background, whatever the plain delete would have done.
    path[place + 1..].iter().all(|entry| entry.via.is_awaited())
        && path.get(place + 1).is_none_or(|entry| entry.via != Via::Dependent)
}

/// A deployer deletes the highest wave first, so what must go first gets a higher one than what it needs.
pub fn sync_waves(plan: &Plan<'_>, precedences: &[Precedence], met: &[Precedence]) -> Vec<SyncWave> {
    let mut pairs = BTreeSet::new();
    for Precedence { first, then } in precedences.iter().chain(met) {
        for then in [then].into_iter().chain(plan.namespace_of(then)) {
            let fork = plan.fork(first, then);
            if let (Some(application), Some(early), Some(late)) =
                (fork.common, fork.to_first.first(), fork.to_second.first())
                && let (Via::Wave(early_wave), Via::Wave(late_wave)) = (early.via, late.via)
            {
                pairs.insert((&application.object.key, (&early.object.key, early_wave), (&late.object.key, late_wave)));
            }
        }
    }
    let mut raised: BTreeMap<&ObjectKey, SyncWave> = BTreeMap::new();
    for _ in 0..MAX_STEPS {
        let mut is_settled = true;
        for (application, (early, early_wave), (late, late_wave)) in pairs.iter().copied() {
            let wave = raised.get(late).map_or(late_wave, |raised| raised.wave).saturating_add(1);
            if raised.get(early).map_or(early_wave, |raised| raised.wave) < wave {
                raised.insert(early, SyncWave { application: application.clone(), object: early.clone(), wave });
                is_settled = false;
            }
        }
        if is_settled {
            return raised.into_values().collect();
        }
    }
    Vec::new()
}
