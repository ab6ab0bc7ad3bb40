//! `discovery_failure`: the namespace controller cannot list every API, so it cannot be sure that a namespace is empty.
//!
//! The root is the APIService. One dead APIService holds every namespace that is deleted.
//!
//! Kubernetes' side of this is in
//! <https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/namespace/deletion/namespaced_resources_deleter.go>.

use super::DeletionCause;
use super::webhook_failing::{REPAIR_FIRST, advice_for_caller, unavailable};
use crate::engine::cluster::Object;
use crate::engine::diagnosis::{DeletionContext, Dependence, Diagnosis, Foresight, Outlook, Watchlist};
use crate::engine::facts::{admission, backends};
use crate::model::wording::{kubectl, list, remedy};
use crate::model::{Cause, DeletionRole, ObjectKey, Problem, Resource, Risk, Verdict};

pub const CAUSE: DeletionCause =
    DeletionCause { diagnose, foresee, risks, ..DeletionCause::named(Cause::DiscoveryFailure) };

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let services = &context.object.namespace().filter(|_| context.is_held_by("kubernetes"))?.undiscovered;
    let first = services.first()?;
    let advice = "Bring the APIService's backend back. If that has been uninstalled for good, delete the APIService, \
                  which removes its API for every client. The namespace then finishes deleting by itself. Do not \
                  finalize it by hand: that would leave its contents in etcd.";
    let reason = format!("API discovery fails for {}", list(services));
    let diagnosis =
        Diagnosis::new(Cause::DiscoveryFailure, first, reason, remedy(advice, kubectl("describe", first, "")));
    let evidence =
        context.object.last_write.cite(format!("{} has the condition NamespaceDeletionDiscoveryFailure", context.key));
    Some(Diagnosis { roots: services.clone(), ..diagnosis }.citing([evidence]))
}

fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    for api in admission::gates(foresight.moment.cluster) {
        if let Some(DeletionRole::AggregatedApi { backend, .. }) = api.role() {
            foresee_api(foresight, api, backend, outlook);
        }
    }
}

fn foresee_api(foresight: &Foresight<'_>, api: &Object, backend: &ObjectKey, outlook: &mut Outlook) {
    let (plan, root) = (foresight.plan, &api.key);
    let keys = plan.objects().map(|object| &object.key);
    let mut namespaces = keys.filter(|key| key.is(&Resource::NAMESPACES) && plan.outlasts(root, key));
    if let Some(down) = admission::api_outage(api) {
        let verdict = Verdict::blocked_if(!backends::is_starting(foresight.moment, backend));
        for namespace in namespaces {
            let reason =
                format!("{}, and a namespace cannot finish deleting until every API can be listed", down.reason);
            let remedy = remedy(REPAIR_FIRST, kubectl("describe", root, ""));
            outlook
                .add(Problem::new(verdict, CAUSE.cause, namespace, root, reason, remedy).citing(down.evidence.clone()));
        }
    } else if let Some(lost) = backends::removed_by(plan, backend) {
        let (verdict, object) = match namespaces.find(|namespace| !plan.ends_before(namespace, &lost)) {
            Some(namespace) => (Verdict::Blocked, namespace),
            None if plan.has(root) => return,
            None => (Verdict::Harmful, root),
        };
        let reason = format!(
            "this delete removes {lost}, which serves {root}, and no namespace can finish deleting \
                              after that"
        );
        let remedy = remedy(advice_for_caller(plan, root), kubectl("get", root, ""));
        let problem = Problem::new(verdict, CAUSE.cause, object, root, reason, remedy);
        outlook.add_avoidable(problem, Dependence::Caller, std::slice::from_ref(root), &lost);
    }
}

fn risks(watchlist: &Watchlist<'_>) -> Vec<Risk> {
    let risk =
        |api: &Object| Some(unavailable(&api.key, "Deleting any namespace would hang", admission::api_outage(api)?));
    watchlist.gates().filter_map(risk).collect()
}
