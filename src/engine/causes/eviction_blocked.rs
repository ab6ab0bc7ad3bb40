//! `eviction_blocked`: a Node's controller drains it before it lets it go, and a disruption budget refuses an eviction.
//!
//! For example, the only replica of a workload runs there, under `minAvailable: 1`. The root is the budget.
//!
//! See <https://kubernetes.io/docs/concepts/scheduling-eviction/api-eviction/>.

use super::DeletionCause;
use crate::engine::diagnosis::{DeletionContext, Diagnosis, Foresight, Outlook};
use crate::engine::facts::nodes::{self, ProtectedPod};
use crate::model::wording::{kubectl, remedy};
use crate::model::{Cause, ErrorReason, Problem, Resource, Verdict};

pub const CAUSE: DeletionCause =
    DeletionCause { diagnose, needs_controller_writes: false, foresee, ..DeletionCause::named(Cause::EvictionBlocked) };

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    context.refusals().find_map(|refusal| {
        let ErrorReason::DisruptionBudget { name } = &refusal.reason else { return None };
        let budget = Resource::DISRUPTION_BUDGETS.named(&refusal.target.namespace, name);
        let advice = "Give the workload another healthy replica, or loosen the PodDisruptionBudget. The drain then \
                      continues by itself. Deleting the pod instead would cause the outage that the budget is there \
                      to prevent.";
        let remedy = remedy(advice, kubectl("describe", &budget, ""));
        let diagnosis = Diagnosis::new(CAUSE.cause, &budget, format!("{budget} allows no disruption"), remedy);
        Some(diagnosis.explaining(refusal, &refusal.message))
    })
}

fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    for ProtectedPod { node, pod, budget, is_lasting } in nodes::protected_pods(foresight.plan) {
        let Some(first) = node.finalizers.first() else { continue };
        let drains =
            node.finalizers.iter().filter_map(|finalizer| finalizer.known(&node.key)).any(|known| known.drains);
        let condition = match (drains, is_lasting) {
            (true, true) => String::new(),
            (true, false) => " while some of its pods are not healthy".to_owned(),
            (false, _) => format!(", which matters if the controller of {} drains the node", first.name),
        };
        let reason = format!("{} allows no eviction of {}{condition}", budget.key, pod.key);
        let advice = "Before the delete, give the workload another healthy replica, or loosen the PodDisruptionBudget.";
        let remedy = remedy(advice, kubectl("describe", &budget.key, ""));
        let verdict = Verdict::blocked_if(drains && is_lasting);
        let problem = Problem::new(verdict, CAUSE.cause, &node.key, &budget.key, reason, remedy);
        outlook.add(problem.citing([budget.last_write.cite(format!("{} has disruptionsAllowed=0", budget.key))]));
    }
}
