//! `webhook_failing`: the API server must call a webhook for the deletion, and cannot.
//!
//! For example, a policy engine is uninstalled and its configuration stays, so no finalizer can be removed. The root is
//! the webhook's configuration, or the CRD whose versions it converts.
//!
//! See <https://kubernetes.io/docs/reference/access-authn-authz/extensible-admission-controllers/#failure-policy>.

use super::DeletionCause;
use crate::engine::cluster::Object;
use crate::engine::diagnosis::{DeletionContext, Dependence, Diagnosis, Foresight, Outlook, Watchlist};
use crate::engine::facts::admission::{self, Webhook};
use crate::engine::facts::backends::{self, Down};
use crate::engine::facts::plan::Plan;
use crate::engine::facts::refusals::Refusal;
use crate::engine::facts::{Basis, Truth, sight};
use crate::model::wording::{kubectl, remedy};
use crate::model::{
    Cause, Confidence, DeletionRole, ErrorReason, Evidence, ObjectKey, Problem, Resource, Risk, RiskCause, Verdict,
};

pub const CAUSE: DeletionCause = DeletionCause {
    diagnose,
    needs_controller_writes: false,
    foresee,
    risks,
    ..DeletionCause::named(Cause::WebhookFailing)
};

const RESTORE: &str = "Bring the webhook's backend back. The deletion then finishes by itself. If the backend has \
                       been uninstalled, delete the webhook's configuration instead, which turns its checks off.";
const RENEW: &str = "The webhook's backend answers, but the API server does not accept its certificate. Renew the \
                     certificate, or correct the caBundle in the webhook's configuration. The deletion then finishes \
                     by itself.";
pub(super) const REPAIR_FIRST: &str = "Bring its backend back. Only if the backend has been uninstalled for good, \
                                       delete the object that calls it. That turns its API or its checks off for the \
                                       whole cluster.";

fn diagnose(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    context.refusals().find_map(|refusal| refused(context, refusal)).or_else(|| dead_backend(context))
}

fn refused(context: &DeletionContext<'_>, refusal: &Refusal) -> Option<Diagnosis> {
    match &refusal.reason {
        ErrorReason::WebhookUnreachable { webhook } => {
            Some(unreachable(context, refusal, webhook).explaining(refusal, webhook))
        }
        ErrorReason::ConversionFailed => {
            let crd = Resource::CRDS.named("", &refusal.target.resource.to_string());
            let reason = "the CRD's conversion webhook cannot be called".to_owned();
            let advice =
                "Bring the conversion webhook's backend back. Until then nothing can read or write these objects.";
            let diagnosis = Diagnosis::new(CAUSE.cause, &crd, reason, remedy(advice, show_conversion(&crd)));
            Some(diagnosis.explaining(refusal, &refusal.message))
        }
        _ => None,
    }
}

fn unreachable(context: &DeletionContext<'_>, refusal: &Refusal, webhook: &str) -> Diagnosis {
    // The error follows the URL that was called.
    let error =
        refusal.message.rsplit_once("\": ").map(|(_, error)| error).filter(|_| refusal.message.contains("Post \""));
    let fault = error.map_or_else(|| "cannot be called".to_owned(), |error| format!("cannot be called ({error})"));
    if refusal.message.contains("x509: ") {
        return blame(context, CAUSE.cause, refusal, webhook, &fault, RENEW);
    }
    let mut diagnosis = blame(context, CAUSE.cause, refusal, webhook, &fault, RESTORE);
    let Some(service) = called_service(&refusal.message) else { return diagnosis };
    diagnosis.remedy.command = kubectl("describe", &service, "");
    let is_unnamed = diagnosis.roots == [context.key.clone()] && refusal.message.contains("no endpoints available");
    if let Some(workload) = backends::scaled_down_beside(context.cluster, &service).filter(|_| is_unnamed) {
        diagnosis.reason += &format!(", and {}, in the same namespace as its Service, is scaled to 0", workload.key);
        diagnosis.roots = vec![workload.key.clone()];
    }
    diagnosis
}

/// A diagnosis whose roots are the configurations whose webhook of this name was asked.
pub(super) fn blame(
    context: &DeletionContext<'_>,
    cause: Cause,
    refusal: &Refusal,
    webhook: &str,
    fault: &str,
    advice: &str,
) -> Diagnosis {
    let (reason, roots) = (
        format!("webhook {webhook} {fault}"),
        admission::configurations_with(context.cluster, webhook, &refusal.target),
    );
    let Some(first) = roots.first() else {
        let command = "kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations -o yaml".to_owned();
        return Diagnosis::new(cause, context.key, reason, remedy(advice, command)).observed_if(false);
    };
    let diagnosis = Diagnosis::new(cause, first, reason, remedy(advice, kubectl("get", first, "-o yaml")));
    Diagnosis { roots, ..diagnosis }
}

/// Reads the Service out of `Post "https://NAME.NAMESPACE.svc:443/...`.
fn called_service(message: &str) -> Option<ObjectKey> {
    let (name, namespace) = message.split_once("https://")?.1.split_once(".svc")?.0.split_once('.')?;
    Some(Resource::SERVICES.named(namespace, name))
}

fn show_conversion(crd: &ObjectKey) -> String {
    kubectl("get", crd, "-o jsonpath={.spec.conversion}")
}

fn dead_backend(context: &DeletionContext<'_>) -> Option<Diagnosis> {
    let (Webhook { configuration, rules }, down) = admission::dead_webhook(context)?;
    let reason = format!("every update of it must pass webhook {}, and that webhook's {}", rules.name, down.reason);
    let remedy = remedy(RESTORE, kubectl("get", &configuration.key, "-o yaml"));
    let diagnosis = Diagnosis::new(CAUSE.cause, &configuration.key, reason, remedy).naming(None, Some(&rules.name));
    Some(
        diagnosis
            .citing([Evidence::listed(context.moment.now, down.reason)])
            .observed_if(false)
            .resting_on(Basis::Trace),
    )
}

fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    for gate in admission::gates(foresight.moment.cluster) {
        if let Some(DeletionRole::Conversion { backend }) = gate.role() {
            foresee_conversion(foresight, gate, backend, outlook);
        }
    }
    for webhook in admission::webhooks(foresight.moment.cluster) {
        let Some(backend) = &webhook.rules.backend else { continue };
        if let Some(down) = backends::is_down(foresight.moment.cluster, webhook.configuration, backend).yes() {
            let at_worst = Verdict::blocked_if(!backends::is_starting(foresight.moment, backend));
            foresee_dead_backend(foresight.plan, webhook, &down, at_worst, outlook);
        } else if let Some(lost) = backends::removed_by(foresight.plan, backend) {
            foresee_lost_backend(foresight.plan, webhook, &lost, outlook);
        }
    }
}

/// The objects whose end would have to pass the webhook. The verdict says how sure that is.
fn callers<'a>(plan: &Plan<'a>, webhook: Webhook<'_>) -> Vec<(&'a ObjectKey, Verdict)> {
    let held = plan.entries().iter().filter_map(|entry| match webhook.is_called_for(plan, entry) {
        Truth::No(()) => None,
        is_called => Some((&entry.object.key, Verdict::blocked_if(is_called.is_yes()))),
    });
    held.filter(|(key, _)| plan.outlasts(&webhook.configuration.key, key)).collect()
}

fn foresee_dead_backend(plan: &Plan<'_>, webhook: Webhook<'_>, down: &Down, at_worst: Verdict, outlook: &mut Outlook) {
    let root = &webhook.configuration.key;
    for (key, verdict) in callers(plan, webhook) {
        let reason = format!(
            "webhook {} of {root} rejects every request while it is down (failurePolicy: Fail), and \
                              {}",
            webhook.rules.name, down.reason
        );
        let remedy = remedy(REPAIR_FIRST, kubectl("get", root, "-o yaml"));
        outlook.add(
            Problem::new(verdict.min(at_worst), CAUSE.cause, key, root, reason, remedy).citing(down.evidence.clone()),
        );
    }
}

fn foresee_lost_backend(plan: &Plan<'_>, webhook: Webhook<'_>, lost: &ObjectKey, outlook: &mut Outlook) {
    let (root, name) = (&webhook.configuration.key, &webhook.rules.name);
    let problem = |verdict, key: &ObjectKey, reason| {
        Problem::new(
            verdict,
            CAUSE.cause,
            key,
            root,
            reason,
            remedy(advice_for_caller(plan, root), kubectl("get", root, "")),
        )
    };
    for (key, verdict) in callers(plan, webhook) {
        if key != lost && outlook.comes_too_soon(plan, key, lost) {
            let reason = format!(
                "webhook {name} of {root} rejects every request while it is down (failurePolicy: Fail), and \
                         this delete removes {lost}, which serves it"
            );
            outlook.add_avoidable(problem(verdict, key, reason), Dependence::Caller, std::slice::from_ref(root), lost);
        }
    }
    if !plan.has(root) {
        let reason = format!(
            "its webhook rejects every request while it is down (failurePolicy: Fail), and this \
                              delete removes {lost}, which serves that webhook"
        );
        outlook.add_avoidable(
            problem(Verdict::Harmful, root, reason),
            Dependence::Caller,
            std::slice::from_ref(root),
            lost,
        );
    }
}

/// What to do about an APIService or a webhook configuration whose backend would go.
pub(super) fn advice_for_caller(plan: &Plan<'_>, caller: &ObjectKey) -> String {
    if plan.has(caller) {
        format!("This delete removes {caller} anyway, so delete that first.")
    } else {
        format!("Keep the backend, or first deal with {caller}, which this delete leaves in place.")
    }
}

fn foresee_conversion(foresight: &Foresight<'_>, crd: &Object, backend: &ObjectKey, outlook: &mut Outlook) {
    let (plan, cluster) = (foresight.plan, foresight.moment.cluster);
    let (down, lost) = (backends::is_down(cluster, crd, backend).yes(), backends::removed_by(plan, backend));
    if down.is_none() && lost.is_none() {
        return;
    }
    for key in cluster.objects().all_of_kind(&Resource::parse(&crd.key.name)).iter().map(|object| &object.key) {
        let problem = |verdict, why: &str, advice: &str| {
            let reason = format!("{} uses a conversion webhook, and {why}", crd.key);
            Problem::new(verdict, CAUSE.cause, key, &crd.key, reason, remedy(advice, show_conversion(&crd.key)))
                .inferred()
        };
        match (&down, &lost) {
            (Some(down), _) if plan.has(key) => {
                let verdict = Verdict::blocked_if(!backends::is_starting(foresight.moment, backend));
                let problem = problem(verdict, &down.reason, "Bring the webhook's backend back before the delete.");
                outlook.add(problem.citing(down.evidence.clone()));
            }
            (None, Some(lost)) if outlook.comes_too_soon(plan, key, lost) => {
                let (verdict, advice) = if plan.has(key) {
                    (Verdict::Blocked, "This delete removes the object anyway, so delete it first.")
                } else {
                    (Verdict::Harmful, "Keep the webhook's backend for as long as the CRD has objects.")
                };
                outlook.add_stranded(problem(verdict, &format!("this delete removes {lost}"), advice), lost);
            }
            _ => {}
        }
    }
}

fn risks(watchlist: &Watchlist<'_>) -> Vec<Risk> {
    let moment = watchlist.moment;
    let risk = |configuration: &Object| {
        let DeletionRole::Admission(webhooks) = configuration.role()? else { return None };
        webhooks.iter().find_map(|webhook| {
            webhook.rules.iter().find(|rule| rule.on_delete || rule.on_update)?;
            let backend = webhook.backend.as_ref()?;
            let down = backends::is_down(moment.cluster, configuration, backend).yes()?;
            // With no past to date the outage by, only a pod that is starting shows that it will pass.
            let may_pass = !sight::has_past(moment.cluster) && backends::is_starting(moment, backend);
            let fate = format!("Deletions that have to pass webhook {} would hang", webhook.name);
            (!may_pass).then(|| unavailable(&configuration.key, &fate, down))
        })
    };
    watchlist.gates().filter_map(risk).collect()
}

/// The risk of an APIService or a webhook configuration whose backend is down.
pub(super) fn unavailable(caller: &ObjectKey, fate: &str, Down { reason, since, evidence }: Down) -> Risk {
    Risk {
        cause: RiskCause::ApiUnavailable,
        object: caller.clone(),
        roots: vec![caller.clone()],
        affected: None,
        since,
        confidence: Confidence::Observed,
        summary: format!("{fate}: {reason}."),
        remedy: remedy(REPAIR_FIRST, kubectl("get", caller, "-o yaml")),
        evidence: evidence.into_iter().collect(),
    }
}
