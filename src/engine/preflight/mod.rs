//! Says before a delete whether it would hang or leak, and in what order to make it. It knows no cause.
//!
//! The [`Plan`] has all that would go. Each cause adds the problems that it foresees, and says what must go before what
//! to avoid them. [`risks`] asks the causes about objects that nobody means to delete yet.

mod order;
mod prerequisites;
mod risks;
#[cfg(test)]
mod tests;
mod unsettled;

pub use self::risks::risks;
use super::causes::{self, CAUSES};
use super::diagnosis::{Delete, DeletionContext, Diagnoses, Doomed, Foresight, Outlook};
use super::facts::plan::Plan;
use super::facts::{dependents, leftovers, sight, unseen};
use crate::model::{Assumption, Fact, Forecast, Request, Verdict};

/// `waiting` is what has happened since the moment, and waits for the reorder window.
pub fn forecast(diagnoses: &Diagnoses<'_>, delete: &Delete<'_>, waiting: &[(&Request, &Fact)]) -> Forecast {
    let moment = diagnoses.moment;
    let plan = Plan::new(moment.cluster, delete.targets, delete.cascade);
    // Without the controllers' writes, the objects that would be judged may be long gone.
    let outlook =
        if sight::hides_controllers(moment.cluster) { Outlook::default() } else { foresee(diagnoses, &plan, delete) };
    let Outlook { mut problems, needs, met, unavoidable, unattributed, stopped_controllers, reliance, assumptions } =
        outlook;
    problems.sort_by(|one, other| {
        let alike = (one.cause, &one.reason, &one.object).cmp(&(other.cause, &other.reason, &other.object));
        other.verdict.cmp(&one.verdict).then(alike)
    });
    problems.dedup_by(|one, other| (&one.object, &one.reason) == (&other.object, &other.reason));
    let mut blind_spots = unseen::blind_spots(moment.cluster, &plan, delete.targets, delete.release.is_some());
    blind_spots.extend(unsettled::blind_spot(moment, &plan, &reliance, waiting));
    let precautions = order::precautions(&plan, &unattributed, &stopped_controllers);
    let (own, others): (Vec<_>, Vec<_>) = needs.into_iter().partition(|need| plan.has(&need.precedence.first));
    let precedences: Vec<_> = own.into_iter().map(|need| need.precedence).chain(precautions).collect();
    let records = dependents::release_records(&plan, delete.release);
    let needs_repair = unavoidable > Some(Verdict::Unknown);
    let order = if needs_repair { Vec::new() } else { order::steps(&plan, &precedences, &met) };
    let remade = order::may_be_made_again(&plan, &order);
    Forecast {
        problems,
        deletes: plan.objects().map(|object| object.key.clone()).chain(records).collect(),
        prerequisites: prerequisites::of(moment.cluster, &others),
        order,
        order_leaves_problems: unavoidable.is_some() || remade.is_some(),
        sync_waves: order::sync_waves(&plan, &precedences, &met),
        blind_spots,
        assumes: assumptions.into_values().chain(unseen_surroundings(&plan, delete)).chain(remade).collect(),
        leaves: leftovers::of(&plan, delete.release),
    }
}

fn unseen_surroundings(plan: &Plan<'_>, delete: &Delete<'_>) -> Option<Assumption> {
    let spots = unseen::beside_the_point(plan, delete.release.is_some());
    let unseen: Vec<_> = spots.iter().map(|spot| spot.summary.as_str()).collect();
    (!unseen.is_empty()).then(|| Assumption {
        summary: format!(
            "Nothing that kubelimbo could not read blocks this delete, is removed by it, or needs what it removes. {}",
            unseen.join(" ")
        ),
        objects: delete.targets.to_vec(),
        can_be_tried: false,
    })
}

fn foresee<'a>(diagnoses: &'a Diagnoses<'a>, plan: &'a Plan<'a>, delete: &'a Delete<'a>) -> Outlook {
    let (mut outlook, mut doomed) = (Outlook::default(), Vec::new());
    for entry in plan.entries() {
        if let Some(problem) = causes::stuck_already(diagnoses, entry.object) {
            outlook.add(problem);
        } else if !entry.object.finalizers.is_empty() || entry.object.pod().is_some() {
            let context = DeletionContext::supposing_with(diagnoses, entry.object, plan);
            let problems = causes::standing_problems(&context);
            doomed.push(Doomed { entry, context, has_standing_problem: !problems.is_empty() });
            problems.into_iter().for_each(|problem| outlook.add(problem));
        }
    }
    let foresight = Foresight::new(diagnoses, plan, doomed, delete);
    for cause in CAUSES {
        (cause.foresee)(&foresight, &mut outlook);
    }
    outlook
}
