//! Before a delete: a controller that is absent already, or that this delete or an earlier one stops.

use std::collections::BTreeMap;

use super::{CAUSE, REPAIR_FIRST, absent_when_due, controller_manager, duty, of_finalizer};
use crate::engine::causes::controller_crashing;
use crate::engine::cluster::Object;
use crate::engine::diagnosis::{Alike, DeletionContext, Diagnosis, Foresight, Outlook, Watchlist};
use crate::engine::facts::controllers::{self, Fate};
use crate::engine::facts::plan::Plan;
use crate::engine::facts::{PendingFinalizer, jobs};
use crate::model::wording::{kubectl, remedy};
use crate::model::{Confidence, ObjectKey, Problem, Risk, RiskCause, Time, Verdict};

pub fn standing(context: &DeletionContext<'_>) -> Option<Problem> {
    let diagnosis = absent_when_due(context)?;
    let is_tied =
        diagnosis.is_observed || context.finalizers.iter().any(|pending| controllers::is_tied(context, pending));
    let is_starting = diagnosis.roots.iter().any(|root| controllers::is_starting(context.moment, root));
    Some(
        Problem::diagnosed(Verdict::blocked_if(is_tied && !is_starting), context.key, diagnosis).advising(REPAIR_FIRST),
    )
}

pub fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    let (plan, under_way) = (foresight.plan, Plan::under_way(foresight.moment.cluster));
    let doomed = || foresight.doomed.iter().map(|doomed| &doomed.context);
    for context in doomed() {
        for pending in context.foreign_finalizers() {
            foresee_doomed(plan, context, pending, outlook);
            foresee_earlier_delete(&under_way, context, pending, outlook);
        }
    }
    // One problem says it for all that would wait for the controller manager.
    let stopped = doomed().find_map(|context| Some((context.key, controller_manager(context, foresight.moment.now)?)));
    if let Some((key, diagnosis)) = stopped {
        outlook.add(Problem::diagnosed(Verdict::Blocked, key, diagnosis));
    }
    for context in &foresight.left {
        for pending in context.foreign_finalizers() {
            foresee_left(plan, context, pending, outlook);
        }
    }
}

fn foresee_doomed(
    plan: &Plan<'_>,
    context: &DeletionContext<'_>,
    pending: &PendingFinalizer<'_>,
    outlook: &mut Outlook,
) {
    let (problem, workload) = match controllers::fate(plan, context, pending) {
        Fate::Stopped(workload) => (loses_controller(plan, Verdict::Blocked, context, pending, &workload), workload),
        Fate::MayBeStopped(workload) => (may_lose_controller(plan, context, pending, &workload), workload),
        Fate::Runs(_) | Fate::Unknown => return,
    };
    if outlook.comes_too_soon(plan, context.key, &workload) {
        outlook.add_stranded(problem, &workload);
        outlook.stopped_controllers.insert(workload);
    }
}

/// An object that stays may lose its controller.
fn foresee_left(plan: &Plan<'_>, context: &DeletionContext<'_>, pending: &PendingFinalizer<'_>, outlook: &mut Outlook) {
    let fate = match &pending.host {
        // A host that stays makes its pods again, for as long as its operator runs.
        Some(host) if !plan.has(host) => controllers::stopped_heir(plan, pending).map_or(Fate::Unknown, Fate::Stopped),
        _ => controllers::fate(plan, context, pending),
    };
    let workload = match fate {
        Fate::Stopped(workload) => workload,
        Fate::MayBeStopped(workload) => {
            outlook.add(may_lose_controller(plan, context, pending, &workload));
            outlook.stopped_controllers.insert(workload);
            return;
        }
        Fate::Runs(_) | Fate::Unknown => return,
    };
    let problem = loses_controller(plan, Verdict::Harmful, context, pending, &workload);
    let escape = match earlier_hook(plan, context.key, &workload) {
        Some(deployer) => Some(format!("the delete hook of {deployer} deletes the object before that")),
        None => has_owner_that_stays(plan, &workload).then(|| "the controller's owner recreates it".to_owned()),
    };
    match escape {
        Some(escape) => {
            let reason = format!("{}, unless {escape}", problem.reason);
            outlook.add(Problem { verdict: Verdict::Unknown, reason, ..problem }.inferred());
        }
        None => outlook.add_stranded(problem, &workload),
    }
    outlook.stopped_controllers.insert(workload);
}

fn has_owner_that_stays(plan: &Plan<'_>, workload: &ObjectKey) -> bool {
    matches!(plan.path(workload)[..], [only] if !only.object.owners.is_empty() && plan.lineage(only.object).nth(1).is_none())
}

/// A deployer whose delete hook runs in the object's namespace while the controller is still there.
fn earlier_hook<'a>(plan: &Plan<'a>, key: &ObjectKey, workload: &ObjectKey) -> Option<&'a ObjectKey> {
    let has_hook = |object: &&Object| jobs::has_hook(object) && *object.target_namespace() == key.namespace;
    plan.objects().filter(has_hook).map(|object| &object.key).find(|deployer| plan.ends_before(deployer, workload))
}

fn loses_controller(
    plan: &Plan<'_>,
    verdict: Verdict,
    context: &DeletionContext<'_>,
    pending: &PendingFinalizer<'_>,
    workload: &ObjectKey,
) -> Problem {
    let reason = format!("{workload} {}, but this delete also removes that controller", duty(pending));
    let advice = if plan.has(context.key) {
        "This delete removes the object anyway. Delete it first, while its controller still runs, and wait until it \
         is gone."
    } else {
        "This delete leaves the object in place. Keep the controller, or first ask the object's owner what should \
         happen to it."
    };
    let remedy = remedy(advice, kubectl("get", context.key, ""));
    let problem = Problem::new(verdict, CAUSE.cause, context.key, workload, reason, remedy)
        .citing(pending.cite_addition(context.key));
    if pending.is_guess { problem.inferred() } else { problem }
}

fn may_lose_controller(
    plan: &Plan<'_>,
    context: &DeletionContext<'_>,
    pending: &PendingFinalizer<'_>,
    workload: &ObjectKey,
) -> Problem {
    let name = &pending.finalizer.name;
    let reason = format!(
        "this delete removes {workload}, and nothing shows that another copy of that controller would remove {name}"
    );
    Problem { reason, ..loses_controller(plan, Verdict::Unknown, context, pending, workload) }
}

/// A controller that still runs may be about to go with something that has been deleted already.
fn foresee_earlier_delete(
    under_way: &Plan<'_>,
    context: &DeletionContext<'_>,
    pending: &PendingFinalizer<'_>,
    outlook: &mut Outlook,
) {
    let Some(workload) = pending.live_controller().and_then(|_| controllers::stopped_workload(under_way, pending))
    else {
        return;
    };
    let path =
        under_way.path(under_way.namespace_of(&workload).filter(|_| !under_way.has(&workload)).unwrap_or(&workload));
    let Some(earlier) = path.first().map(|entry| entry.object) else { return };
    if under_way.ends_before(context.key, &workload) || earlier.key == *context.key {
        return;
    }
    // One that is held up, or whose finalizers must first go, may leave the controller time enough.
    let is_next = !context.moment.is_overdue(earlier) && path.get(1).is_none_or(|entry| !entry.via.is_afterwards());
    let verdict = Verdict::blocked_if(is_next && !under_way.has(context.key));
    let (name, root) = (&pending.finalizer.name, &earlier.key);
    let reason = format!(
        "{workload} should remove {name}, but is being deleted along with {root}, which is \
                          terminating"
    );
    let problem = Problem::new(
        verdict,
        CAUSE.cause,
        context.key,
        &workload,
        reason,
        remedy(REPAIR_FIRST, kubectl("get", &workload, "")),
    );
    let evidence = earlier.deletion.as_ref().map(|deletion| deletion.first_seen.cite_delete(root));
    outlook.add(problem.citing(evidence).inferred());
}

/// The objects that one missing controller holds by one finalizer.
struct Stranded<'a> {
    diagnosis: Diagnosis,
    since: Time,
    first: &'a ObjectKey,
    total: usize,
}

pub fn risks(watchlist: &Watchlist<'_>) -> Vec<Risk> {
    let mut found = BTreeMap::new();
    for Alike { sample, keys } in &watchlist.groups {
        let context = DeletionContext::supposing(watchlist.diagnoses, sample);
        for pending in context.foreign_finalizers() {
            let Some(since) = absent_since(&context, pending) else { continue };
            let diagnosis =
                controller_crashing::of_finalizer(&context, pending).or_else(|| of_finalizer(&context, pending));
            let Some(diagnosis) = diagnosis else { continue };
            let controller = pending.controllers.first().map(|(controller, _)| controller);
            let who = controller.map(|controller| (controller.user.clone(), context.cluster.workload_of(controller)));
            let stranded = Stranded { diagnosis, since, first: &sample.key, total: 0 };
            found.entry((pending.finalizer.name.clone(), who)).or_insert(stranded).total += keys.len();
        }
    }
    found.into_values().map(Stranded::into_risk).collect()
}

/// Only a controller that something ties to the finalizer counts.
fn absent_since(context: &DeletionContext<'_>, pending: &PendingFinalizer<'_>) -> Option<Time> {
    if controllers::is_tied(context, pending) {
        controllers::absent_since(context, pending)
    } else {
        controllers::went_before_the_log(context, pending).then_some(context.object.first.at)
    }
}

impl Stranded<'_> {
    fn into_risk(self) -> Risk {
        let Self { diagnosis, since, first, total } = self;
        let which = if total == 1 { first.to_string() } else { format!("any of {total} objects, such as {first},") };
        let advice = "Get the controller working again. If it has been removed for good, ask the objects' owners what \
                      should happen to them. Deleting one while the controller runs also destroys whatever the \
                      controller manages for it.";
        Risk {
            cause: RiskCause::ControllerMissing,
            object: first.clone(),
            affected: Some(total),
            since,
            confidence: Confidence::observed_if(diagnosis.is_observed),
            summary: format!("Deleting {which} would hang: {}.", diagnosis.reason),
            remedy: remedy(advice, diagnosis.remedy.command),
            roots: diagnosis.roots,
            evidence: diagnosis.evidence,
        }
    }
}
