//! `rbac_denied`: a controller is at work, and lacks the permission to finish the deletion.
//!
//! For example, an uninstall deletes an operator's ClusterRoleBinding before its custom resources. The root is the
//! binding or the role that used to allow the request.
//!
//! See <https://kubernetes.io/docs/reference/access-authn-authz/rbac/>.

use super::DeletionCause;
use crate::engine::cluster::{FinalizerController, Object};
use crate::engine::diagnosis::{DeletionContext, Diagnosis, Foresight, Outlook};
use crate::engine::facts::controllers::{self, Fate};
use crate::engine::facts::permissions::{self, Loss, LostAccount, Revocation};
use crate::engine::facts::plan::Plan;
use crate::engine::facts::refusals::Refusal;
use crate::engine::facts::{Basis, PendingFinalizer, dependents};
use crate::model::wording::{kubectl, list_permissions, remedy, user};
use crate::model::{Cause, ErrorReason, Evidence, ObjectKey, Problem, Resource, ServiceAccount, Verdict};

pub const CAUSE: DeletionCause = DeletionCause {
    diagnose,
    needs_controller_writes: false,
    standing,
    foresee,
    ..DeletionCause::named(Cause::RbacDenied)
};

const RESTORE: &str = "Give the controller its permission back. It then finishes the deletion by itself.";

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let refused = context.refusals().find_map(|refusal| refused(context, refusal));
    refused.or_else(|| without_account(context)).or_else(|| not_allowed(context))
}

/// A request with a token that is no longer valid is logged with no user, so no refusal shows this.
fn without_account(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    context.foreign_finalizers().filter(|pending| controllers::is_tied(context, pending)).find_map(|pending| {
        let lost = |controller: &FinalizerController| permissions::lost_account(context.cluster, &controller.user);
        let controller = pending.live_controller()?;
        let LostAccount { key, delete } = lost(controller)?;
        if pending.remaining_controllers().any(|other| lost(other).is_none()) {
            return None;
        }
        let name = &pending.finalizer.name;
        let reason = format!("the controller of {name} runs as {key}, which does not exist");
        let advice = "Recreate the service account and restart the controller's pods, whose tokens are no longer \
                      valid. The controller then finishes the deletion by itself.";
        let diagnosis = Diagnosis::new(CAUSE.cause, &key, reason, remedy(advice, kubectl("get", &key, "")));
        let evidence = match delete {
            Some(delete) => delete.cite_delete(&key),
            None => Evidence::listed(
                context.moment.now,
                format!("{key} is not among the service accounts of its namespace"),
            ),
        };
        Some(diagnosis.citing([evidence]).about([name.clone()]).observed_if(!pending.is_guess))
    })
}

fn refused(context: &DeletionContext<'_>, refusal: &Refusal) -> Option<Diagnosis> {
    let failure = refusal.request.as_ref().filter(|_| refusal.reason == ErrorReason::Unauthorized)?;
    let (root, reason, evidence) = match permissions::loss_behind(context.cluster, failure) {
        Some(Loss::Deleted(key, delete)) => {
            (key, format!("{key}, which gave it that permission, has been deleted"), Some(delete.cite_delete(key)))
        }
        Some(Loss::Changed(Object { key, last_write, .. })) => (
            key,
            format!("{key}, which gave it that permission, has since been changed"),
            Some(last_write.cite_deed(format!("changed {key}"), format!("{key} has changed"))),
        ),
        Some(Loss::NoLongerAllows(binding)) => (binding, format!("{binding} no longer gives it that permission"), None),
        Some(Loss::NotSeen(binding)) => {
            (binding, format!("{binding} is gone or no longer gives it that permission"), None)
        }
        None => (context.key, "it has no permission".to_owned(), None),
    };
    let command = list_permissions(failure.request.actor.authorized_user(), &refusal.target.namespace);
    let diagnosis = Diagnosis::new(CAUSE.cause, root, reason, remedy(RESTORE, command)).citing(evidence);
    Some(diagnosis.explaining(refusal, &refusal.target.resource.plural))
}

/// The roles themselves show that the controller may not update the object.
fn not_allowed(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let (pending, controller) =
        context.foreign_finalizers().find_map(|pending| Some((pending, pending.live_controller()?)))?;
    let missing_role = permissions::may_finalize(context.cluster, &controller.user, context.key).no()?;
    let lost_binding = controllers::lost_binding(context.cluster, context.object, pending.finalizer);
    let lack = match (lost_binding, missing_role) {
        (Some(binding), _) => format!("; {binding}, which used to allow that, has been deleted"),
        (None, Some(role)) => format!("; it is bound to {role}, which does not exist"),
        (None, None) => String::new(),
    };
    let (account, name) = (user(&controller.user), &pending.finalizer.name);
    let reason = format!("{account} is probably meant to remove {name}, but no role lets it update the object{lack}");
    let remedy = remedy(RESTORE, list_permissions(&controller.user, &context.key.namespace));
    let diagnosis = Diagnosis::new(CAUSE.cause, lost_binding.or(missing_role).unwrap_or(context.key), reason, remedy);
    Some(
        diagnosis
            .naming(Some(&controller.user), None)
            .about([name.clone()])
            .observed_if(false)
            .resting_on(Basis::Trace),
    )
}

fn standing(context: &DeletionContext<'_>) -> Option<Problem> {
    let diagnosis = diagnose(context)?;
    let verdict = Verdict::blocked_if(diagnosis.is_observed || controllers::are_all_tied(context));
    let problem = Problem::diagnosed(verdict, context.key, diagnosis);
    Some(problem.advising("Give the controller its permission back before the delete."))
}

/// A deployer whose account has gone goes at once, and leaves all that it was to delete.
fn foresee_lost_account(plan: &Plan<'_>, deployer: &Object, outlook: &mut Outlook) {
    let Some(account) = dependents::lost_account(plan.cluster(), deployer) else { return };
    let applied = dependents::applied(plan.cluster(), deployer).into_iter().map(|deployed| deployed.object);
    for left in applied.filter(|object| !plan.has(&object.key) && !object.is_kept()) {
        let reason = format!(
            "{} would delete it as {account}, but that account is gone, so it would be left behind",
            deployer.key
        );
        let advice = "Recreate the service account and its bindings before the delete, or delete what is left by hand \
             afterwards.";
        let remedy = remedy(advice, kubectl("get", &deployer.key, "-o yaml"));
        outlook.add(Problem::new(Verdict::Harmful, CAUSE.cause, &left.key, &account, reason, remedy));
    }
}

fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    for doomed in &foresight.doomed {
        foresee_lost_account(foresight.plan, doomed.context.object, outlook);
    }
    for context in foresight.doomed.iter().map(|doomed| &doomed.context).chain(&foresight.left) {
        for pending in context.foreign_finalizers() {
            if let Fate::Runs(controller) = controllers::fate(foresight.plan, context, pending) {
                foresee_controller(foresight.plan, context, pending, controller, outlook);
            }
        }
    }
}

/// The controller's account, or the binding under which it last wrote this kind, may have gone or go with the plan.
fn foresee_controller(
    plan: &Plan<'_>,
    context: &DeletionContext<'_>,
    pending: &PendingFinalizer<'_>,
    controller: &FinalizerController,
    outlook: &mut Outlook,
) {
    let (cluster, key, name) = (context.cluster, context.key, &controller.user);
    let problem = |verdict, root: &ObjectKey, fate: &str| {
        let reason = format!("{root} lets {} remove {}, but {fate}", user(name), pending.finalizer.name);
        let advice = "Make sure that the controller keeps its permission until the object is gone.";
        Problem::new(verdict, CAUSE.cause, key, root, reason, remedy(advice, list_permissions(name, &key.namespace)))
            .inferred()
    };
    if plan.has(key)
        && let Some(Revocation { giver, delete, is_certain }) = permissions::revocation(cluster, name, key)
    {
        let problem = problem(Verdict::blocked_if(is_certain), giver, "has been deleted");
        return outlook.add(problem.citing([delete.cite_delete(giver)]));
    }
    foresee_acting_account(plan, context.object, outlook);
    let account = ServiceAccount::of_user(name).map(ServiceAccount::key);
    let mut going = permissions::givers(cluster, name, key).into_iter().chain(&account).filter(|giver| plan.has(giver));
    let Some(root) = going.find(|giver| outlook.comes_too_soon(plan, key, giver)) else { return };
    let loses_every_binding = permissions::knows_every_binding(cluster, &key.namespace)
        && permissions::bindings(cluster, name, &key.namespace).all(|binding| plan.has(&binding.key));
    // An object that goes too may be finished with in the moment before the loss is felt.
    let is_stranded = !plan.has(key)
        && (Some(root) == account.as_ref() || loses_every_binding || permissions::is_revoked_by(plan, name, key));
    let verdict = if is_stranded { Verdict::Harmful } else { Verdict::Unknown };
    outlook.add_stranded(problem(verdict, root, "is also removed by this delete"), root);
}

/// A deployer may delete as an account that it names. If that has gone too, it gives up and goes by itself.
fn foresee_acting_account(plan: &Plan<'_>, deployer: &Object, outlook: &mut Outlook) {
    let (cluster, key, namespace) = (plan.cluster(), &deployer.key, deployer.target_namespace());
    let stays =
        |account: &ServiceAccount<'_>| cluster.objects().get(&account.key()).is_some() && !plan.has(&account.key());
    let Some(name) = dependents::acting_account(deployer).filter(stays).map(ServiceAccount::user) else { return };
    let problem = |verdict, root: &ObjectKey, fault: String| {
        let reason = format!("its uninstall runs as {}, and {fault}", user(&name));
        let advice = "Make sure that the service account keeps its permission until the release is gone.";
        Problem::new(verdict, CAUSE.cause, key, root, reason, remedy(advice, list_permissions(&name, namespace)))
            .inferred()
    };
    let bindings: Vec<_> = permissions::bindings(cluster, &name, namespace).map(|binding| &binding.key).collect();
    if let Some(first) = bindings.first() {
        if bindings.iter().all(|binding| plan.has(binding)) && outlook.comes_too_soon(plan, key, first) {
            let verdict = if plan.has(key) { Verdict::Unknown } else { Verdict::Harmful };
            outlook.add_stranded(
                problem(
                    verdict,
                    first,
                    format!(
                        "this delete also removes {first}, which gives that \
                                                                  account its permission"
                    ),
                ),
                first,
            );
        }
        return;
    }
    // A binding that has gone no longer says whom it named, and one for a group names no account.
    let mut ends = cluster.finished_deletions().iter().rev();
    let end = ends.find(|end| end.key.is(&Resource::ROLE_BINDINGS) && end.key.namespace == *namespace);
    if let Some(end) = end.filter(|end| end.ended.at > deployer.first.at && plan.has(key)) {
        let verdict = Verdict::blocked_if(permissions::knows_every_binding(cluster, namespace));
        let problem = problem(
            verdict,
            &end.key,
            format!("no binding has been seen for that account since {} was deleted", end.key),
        );
        outlook.add(problem.citing([end.ended.cite(format!("{} was gone", end.key))]));
    }
}
