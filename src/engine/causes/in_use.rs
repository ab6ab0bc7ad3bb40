//! `in_use`: a finalizer waits until nothing uses the object, as a claim's does for pods and a volume's for its claim.
//!
//! The root is the user of it, or that one's roots if it is stuck too.
//!
//! Kubernetes' side of this is in
//! <https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/volume/pvcprotection/pvc_protection_controller.go>.

use std::rc::Rc;

use super::{DeletionCause, standing_problems, stuck_already};
use crate::engine::cluster::{Link, Object};
use crate::engine::diagnosis::{DeletionContext, Dependence, Diagnosis, Foresight, Outlook};
use crate::engine::facts::plan::{Plan, Via};
use crate::engine::facts::{controllers, users};
use crate::model::wording::{kubectl, list, remedy};
use crate::model::{Cause, ObjectKey, Phase, Problem, Resource, Verdict};

pub const CAUSE: DeletionCause = DeletionCause { diagnose, foresee, ..DeletionCause::named(Cause::InUse) };

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    // With its controller gone, the finalizer would stay even if nothing used the object.
    let served = context.finalizers.iter().filter(|pending| controllers::outage(context, pending).is_none());
    let each = served.filter_map(|pending| users::of(context, pending).yes());
    let mut users: Vec<_> = each.flatten().collect();
    users.sort();
    users.dedup();
    let blockers: Vec<_> = users.iter().map(|user| (user.clone(), diagnosis_of_user(context, user))).collect();
    Diagnosis::through(Cause::InUse, format!("it is still used by {}", list(&users)), &blockers)
}

/// The user's own diagnosis if it is stuck too. Otherwise the user is the root.
fn diagnosis_of_user(context: &DeletionContext<'_>, key: &ObjectKey) -> Rc<Diagnosis> {
    let user = context.cluster.objects().get(key);
    if let Some(diagnosis) = user.and_then(|user| context.diagnoses.of_overdue(user)) {
        return diagnosis;
    }
    let holds_data = context.key.is(&Resource::CLAIMS) || context.key.is(&Resource::VOLUMES);
    let remedy = if !holds_data {
        remedy(format!("The deletion finishes when {key} is deleted or stops using it."), kubectl("describe", key, ""))
    } else if user.is_some_and(|user| loses_only_logs(context, user)) {
        let advice = "The pod has finished, so deleting it loses only its logs. The claim is then deleted, and its data may be \
             too.";
        remedy(advice, kubectl("delete", key, ""))
    } else {
        let advice = format!(
            "The deletion finishes when {key} is deleted, and the data may then be lost. If the delete was a mistake, \
             copy the data out first."
        );
        remedy(advice, kubectl("describe", key, ""))
    };
    let evidence = user.map(|user| user.last_write.cite(format!("{key} uses {}", context.key)));
    Rc::new(Diagnosis::new(Cause::InUse, key, String::new(), remedy).citing(evidence))
}

/// A finished pod may own its ephemeral volumes, or be all that keeps another terminating claim.
fn loses_only_logs(context: &DeletionContext<'_>, user: &Object) -> bool {
    let (objects, Some(pod)) = (context.cluster.objects(), user.pod()) else { return false };
    let owns_nothing = user.uid.is_some_and(|uid| objects.count_linked(&Link::OwnedBy(uid)) == 0);
    let mut other_claims = pod.claims.iter().filter(|claim| *claim != context.key).filter_map(|key| objects.get(key));
    pod.phase == Phase::Finished && owns_nothing && other_claims.all(|claim| claim.deletion.is_none())
}

fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    // What holds a volume is released along with its claim.
    for doomed in foresight.doomed.iter().filter(|doomed| doomed.entry.via != Via::Reclaimed) {
        if let Some(diagnosis) = diagnose(&doomed.context) {
            foresee_users(foresight.plan, &doomed.context, diagnosis, outlook);
        } else if let Some(problem) = unknown_users(foresight.plan, &doomed.context) {
            outlook.add(problem);
        }
    }
}

/// Users that cannot be looked up are harmless only if the whole namespace goes.
fn unknown_users(plan: &Plan<'_>, context: &DeletionContext<'_>) -> Option<Problem> {
    let key = context.key;
    let mut waiting = context.finalizers.iter().filter(|pending| pending.waits_for_users());
    let pending = waiting.find(|pending| {
        let has_hidden_users = pending.known.is_some_and(|known| known.only_while_used);
        (has_hidden_users || !users::can_be_looked_up(key, pending)) && !plan.has_namespace(&key.namespace)
    })?;
    let reason = format!(
        "{} stays until nothing uses the object, and some of what might use it could not be checked",
        pending.finalizer.name
    );
    let remedy = remedy("Check that nothing uses it any more.", context.describe_itself());
    Some(Problem::new(Verdict::Unknown, CAUSE.cause, key, key, reason, remedy))
}

fn foresee_users(plan: &Plan<'_>, context: &DeletionContext<'_>, diagnosis: Diagnosis, outlook: &mut Outlook) {
    let (objects, key, mut lasting) = (context.cluster.objects(), context.key, Vec::new());
    for user in diagnosis.waits_on {
        if plan.has(&user) {
            // Its turn may come only once the object has gone, as in a later wave.
            if outlook.comes_too_soon(plan, &user, key) && plan.ends_before(key, &user) {
                lasting.push(user);
            }
        } else if let Some(leaving) = objects.get(&user).filter(|user| users::is_leaving(context.cluster, user)) {
            foresee_leaving_user(context, leaving, outlook);
        } else {
            lasting.push(user);
        }
    }
    let Some(first) = lasting.first() else { return };
    let advice = "Find out whether whatever uses it still needs it. The deletion waits until nothing uses it.";
    let remedy = remedy(advice, kubectl("describe", first, ""));
    let problem = Problem::new(
        Verdict::Blocked,
        CAUSE.cause,
        key,
        first,
        format!("it is still used by {}", list(&lasting)),
        remedy,
    );
    let first_to_go = |user: &ObjectKey| {
        // A pod's workload would replace it, unless it has finished.
        let running = objects.get(user).filter(|user| user.pod().is_some_and(|pod| pod.phase != Phase::Finished));
        running.and_then(Object::workload).filter(|workload| plan.has(workload)).unwrap_or(user).clone()
    };
    let firsts: Vec<_> = lasting.iter().map(first_to_go).collect();
    outlook.add_avoidable(
        Problem { roots: lasting, ..problem }.citing(diagnosis.evidence),
        Dependence::User,
        &firsts,
        key,
    );
}

/// A user that is on its way out holds the object only if it is held itself.
fn foresee_leaving_user(context: &DeletionContext<'_>, user: &Object, outlook: &mut Outlook) {
    let worst_standing = || {
        let problems = standing_problems(&DeletionContext::supposing(context.diagnoses, user));
        problems.into_iter().max_by_key(|problem| problem.verdict)
    };
    if let Some(problem) = stuck_already(context.diagnoses, user).or_else(worst_standing) {
        let reason = format!("it is still used by {}, which is itself held up: {}", user.key, problem.reason);
        outlook.add(Problem { cause: CAUSE.cause, object: context.key.clone(), reason, ..problem });
    }
}
