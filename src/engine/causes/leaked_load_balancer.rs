//! `phantom_reservation` / `leaked_load_balancer`: a Service that went without the clean-up that its cloud controller
//! had a finalizer for.
//!
//! The controller does not notice when another writer strips its finalizer, and never sees the Service terminate.
//! Allocators that use no finalizer, as on bare metal, leak nothing.
//!
//! Kubernetes' side of this is in
//! <https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/cloud-provider/controllers/service/controller.go>.

use super::{DeletionCause, forced_removal};
use crate::engine::cluster::{Object, is_kubernetes_own};
use crate::engine::diagnosis::{Foresight, Outlook, Watchlist};
use crate::engine::facts::balancers::{Balancers, CLEANUP};
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{actor, kubectl, quoted, remedy};
use crate::model::{
    Cause, Duration, Finding, FindingKind, GroupKey, Likeness, ObjectKey, Problem, Quantity, Risk, RiskCause, Verdict,
};
use crate::products;

pub const CAUSE: DeletionCause = DeletionCause { foresee, risks, ..DeletionCause::named(Cause::LeakedLoadBalancer) };

pub const RULE: Rule = Rule {
    id: "leaked_load_balancer",
    kind: FindingKind::PhantomReservation,
    triggers: &[Trigger::Object],
    needs: Needs::ControllerWrites,
    pending: "was deleted without its load balancer being cleaned up",
    check,
    describe,
    tracking: Tracking { withdrawn_within: Some(forced_removal::OUT_OF_TURN), ..Tracking::USUAL },
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    Some(Candidate::new(Some(context.cluster.leaks().get(key)?.at()), Duration::ZERO, context.now))
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let removal = context.cluster.leaks().get(key)?;
    let remover = actor(&removal.request.actor);
    let summary = format!(
        "{key} is gone but its cloud load balancer was never deleted, because {remover} removed {}.",
        removal.finalizer
    );
    let advice = format!(
        "First check that no new Service has this name, and that no traffic still reaches the load balancer. Then, in \
         the cloud's console, delete the load balancer that is tagged with {}/{} and with this cluster's name. You \
         pay for it until then, and deleting it releases its address. Stop {remover} from removing finalizers that \
         are not its own.",
        key.namespace, key.name
    );
    let remedy = remedy(advice, format!("kubectl -n {} get services", quoted(&key.namespace)));
    let mut evidence = vec![removal.cite(key)];
    let end = removal.end.iter().filter(|end| end.audit_id != removal.request.audit_id);
    evidence.extend(end.map(|end| end.cite(format!("{key} was deleted, with no finalizer to hold it"))));
    let amounts = [("services.loadbalancers".into(), Quantity::whole(1))].into_iter().collect();
    Some(Finding {
        group: GroupKey::Collection(Likeness::default()),
        amounts,
        evidence,
        ..finding(RULE.kind, Cause::LeakedLoadBalancer, key, summary, remedy)
    })
}

fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    let balancers = Balancers::new(foresight.moment.cluster);
    for problem in foresight.plan.objects().filter_map(|object| leak(&balancers, object)) {
        outlook.add(problem);
    }
}

fn risks(watchlist: &Watchlist<'_>) -> Vec<Risk> {
    let balancers = Balancers::new(watchlist.moment.cluster);
    let risk = |service: &Object| {
        let since = service.extras().stripped.as_ref().map_or(service.last_write.at, |removal| removal.at());
        Some(leak(&balancers, service)?.into_risk(RiskCause::FinalizerStripped, "would leak", since))
    };
    watchlist.stripped().filter_map(risk).collect()
}

fn leak(balancers: &Balancers<'_>, service: &Object) -> Option<Problem> {
    match &service.extras().stripped {
        Some(removal) => removal.is_load_balancer.then(|| forced_removal::leak(CAUSE.cause, service, removal)),
        None => lacks_finalizer(balancers, service),
    }
}

/// A cloud's controller adds its finalizer before it gives out an address, so the object alone shows the loss.
fn lacks_finalizer(balancers: &Balancers<'_>, service: &Object) -> Option<Problem> {
    if service.deletion.is_some() || service.finalizers.iter().any(|finalizer| !is_kubernetes_own(&finalizer.name)) {
        return None;
    }
    let (key, made) = (&service.key, balancers.made_by_cloud(service)?);
    let leaks = &products::all().finalizer(CLEANUP, &key.resource)?.leaks;
    let reason = format!("{made} and it lacks the finalizer {CLEANUP}, so deleting it leaves behind {leaks}");
    let advice = "Put the finalizer back before the delete, and find out which program removes it.";
    let remedy = remedy(advice, kubectl("get", key, "-o yaml --show-managed-fields"));
    let problem = Problem::new(Verdict::Harmful, CAUSE.cause, key, key, reason, remedy);
    Some(
        problem
            .citing([service
                .last_write
                .cite(format!("{} has an external address and lacks the finalizer", service.key))])
            .inferred(),
    )
}
