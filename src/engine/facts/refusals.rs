//! The requests that a deletion needs, and that the API server refuses.
//!
//! A log has the requests themselves. In a snapshot, a controller's Event or condition quotes the API server.
//!
//! A refusal counts until the same user succeeds at the same thing. A person's refused write never counts. These do:
//!
//! - the controller's or the control plane's, on the object, its dependents or a namespace's content;
//! - the controller's, on something in that namespace that is named after the object or that it used to be allowed;
//! - the controller's list or watch of the object's kind.

use super::{Basis, HeldObject, PendingFinalizer, complaints, dependents, jobs, sight};
use crate::engine::cluster::{CleanupJob, FailedRequest, Link, Survey};
use crate::model::snapshot::Warning;
use crate::model::wording::actor;
use crate::model::{Agent, ErrorReason, Evidence, ObjectKey, Resource, Text, Verb};
use crate::products::is_deployment_tool;

pub struct Refusal {
    /// A clause that says what cannot be done.
    pub attempt: String,
    pub reason: ErrorReason,
    pub message: Text,
    /// What the request was about. From a quotation, only its resource or its namespace may be known.
    pub target: ObjectKey,
    /// The clean-up Job that it keeps from running.
    pub job: Option<ObjectKey>,
    /// This is `None` if it is only quoted.
    pub request: Option<FailedRequest>,
    pub evidence: Evidence,
    /// Whether it surely stands in the deletion's way now.
    pub is_certain: bool,
    pub basis: Basis,
}

impl Refusal {
    /// Whether it is of an object that is annotated as a deployer's hook.
    pub fn is_of_hook(&self) -> bool {
        self.request.as_ref().is_some_and(|failure| failure.error.hook.is_some())
    }
}

/// The surest come first.
pub fn of(held: &HeldObject<'_>) -> Vec<Refusal> {
    let Some(survey) = held.cluster.survey() else {
        let writes = logged_write(held).or_else(|| named_eviction(held)).or_else(|| own_conversion(held));
        return writes.into_iter().chain(jobs::logged(held).filter_map(logged_job)).collect();
    };
    let mut quoted: Vec<_> = quoted_write(held, survey).into_iter().chain(quoted_job(held, survey)).collect();
    quoted.sort_by_key(|refusal| !refusal.is_certain);
    quoted
}

fn quoted_write(held: &HeldObject<'_>, survey: &Survey) -> Option<Refusal> {
    let is_namespace = held.key.is(&Resource::NAMESPACES);
    let attempt = if is_namespace { "its content cannot be deleted" } else { "a request for its clean-up fails" };
    quoted(held, complaints::latest_warning(held, survey)?, held.key, attempt.to_owned())
}

/// A Job with no outcome and no pod says in an Event why it has none.
fn quoted_job(held: &HeldObject<'_>, survey: &Survey) -> Option<Refusal> {
    let job = jobs::latest_listed(held, survey).filter(|job| jobs::outcome(job).is_none())?;
    if held.cluster.objects().count_linked(&Link::PartOf(job.key.clone())) > 0 {
        return None;
    }
    let warning = survey.warnings_about(job).iter().max_by_key(|warning| warning.at)?;
    let refusal = quoted(held, warning, &job.key, format!("its clean-up {} cannot start a pod", job.key))?;
    Some(Refusal { job: Some(job.key.clone()), is_certain: refusal.is_certain && jobs::is_owned(held, job), ..refusal })
}

fn quoted(held: &HeldObject<'_>, warning: &Warning, about: &ObjectKey, attempt: String) -> Option<Refusal> {
    let (objects, reason, message) = (held.cluster.objects(), warning.refusal.clone()?, warning.message.clone());
    let target = match &reason {
        ErrorReason::ConversionFailed if about.is(&Resource::CRDS) => Resource::parse(&about.name).named("", ""),
        // It reads `conversion webhook for GROUP/VERSION, Kind=KIND failed`.
        ErrorReason::ConversionFailed => {
            let (group, rest) = message.split_once("conversion webhook for ")?.1.split_once('/')?;
            let kind = rest.split_once("Kind=")?.1.split(' ').next()?;
            objects.resource_of(&group.into(), &kind.into())?.clone().named(about.home(), "")
        }
        // The message does not say which namespace the quota is in.
        ErrorReason::Quota { name, .. } => objects.get(&Resource::QUOTAS.named(about.home(), name))?.key.clone(),
        _ => about.clone(),
    };
    let (evidence, is_certain) = (warning.cite(about), complaints::is_current(held, warning));
    Some(Refusal {
        attempt,
        reason,
        message,
        target,
        job: None,
        request: None,
        evidence,
        is_certain,
        basis: Basis::Trace,
    })
}

fn logged(failure: &FailedRequest, attempt: String, is_certain: bool) -> Refusal {
    let FailedRequest { request, error } = failure;
    Refusal {
        attempt,
        reason: error.reason.clone(),
        message: error.message.clone(),
        target: error.target.clone(),
        job: None,
        request: Some(failure.clone()),
        evidence: request.cite(error.message.as_str()),
        is_certain,
        basis: Basis::Direct,
    }
}

fn logged_job(CleanupJob { job, failure, is_certain, .. }: &CleanupJob) -> Option<Refusal> {
    let failure = failure.as_ref()?;
    let is_job = failure.error.target == *job || failure.error.target.is(&Resource::JOBS);
    let attempt = format!("its clean-up {job} cannot {}", if is_job { "be created" } else { "start a pod" });
    Some(Refusal { job: Some(job.clone()), ..logged(failure, attempt, *is_certain) })
}

/// A machine's controller drains its node with other credentials. Only the pod that its status names ties the two.
fn named_eviction(held: &HeldObject<'_>) -> Option<Refusal> {
    let (_, report) = held.deletion.report.as_ref()?;
    let named = report.text.split([' ', ',', ':', '\n']).filter_map(|word| word.split_once('/'));
    let pods = named.filter_map(|(namespace, name)| held.cluster.objects().get(&Resource::PODS.named(namespace, name)));
    let mut failures = pods.filter(|pod| pod.deletion.is_none()).flat_map(|pod| &pod.extras().failures);
    let failure = failures.find(|failure| {
        matches!(failure.error.reason, ErrorReason::DisruptionBudget { .. })
            && failure.request.at >= held.deletion.requested_at()
    })?;
    Some(logged(failure, attempt(held, failure), true))
}

/// The API server deletes a CRD's objects with no audit event, so only the CRD's condition shows that it cannot.
fn own_conversion(held: &HeldObject<'_>) -> Option<Refusal> {
    let (request, report) = held.deletion.report.as_ref().filter(|_| held.key.is(&Resource::CRDS))?;
    report.text.contains("conversion webhook for ").then(|| Refusal {
        attempt: "its objects cannot be deleted".to_owned(),
        reason: ErrorReason::ConversionFailed,
        message: report.text.clone(),
        target: Resource::parse(&held.key.name).named("", ""),
        job: None,
        request: None,
        evidence: request.cite(format!("the status of {} says: {}", held.key, report.text)),
        is_certain: true,
        basis: Basis::Direct,
    })
}

fn logged_write(held: &HeldObject<'_>) -> Option<Refusal> {
    let on_object = held.object.extras().failures.iter().filter(|failure| is_needed(held, failure));
    let by_controllers = held.accounts().flat_map(|account| &account.failures);
    let failures = on_object.chain(by_controllers.filter(|failure| is_about_it(held, failure)));
    let latest = failures
        .filter(|failure| is_current(held, failure))
        .max_by_key(|failure| (failure.error.target == *held.key, failure.request.at))?;
    Some(logged(latest, attempt(held, latest), is_surely_needed(held, latest)))
}

/// A refusal that only a name or a namespace ties to the object may be about anything, and so may a stranger's.
fn is_surely_needed(held: &HeldObject<'_>, failure: &FailedRequest) -> bool {
    let (actor, target) = (&failure.request.actor, &failure.error.target);
    let is_filed_with_it = held.object.extras().failures.iter().any(|filed| filed.request.is(&failure.request));
    let is_its_controller = held.is_managed_by(&actor.user)
        || held.is_built_in_controller(&actor.user)
        || actor.agent == Agent::ControlPlane
        || actor.is_node();
    let stops_all_work = target.resource == held.key.resource || target.is(&Resource::LEASES);
    is_its_controller && (is_filed_with_it || stops_all_work || failure.error.release.as_ref() == Some(held.key))
}

/// Whether a refusal that was filed with the object stands in its way.
fn is_needed(held: &HeldObject<'_>, FailedRequest { request, error }: &FailedRequest) -> bool {
    let (actor, is_on_itself) = (&request.actor, error.target == *held.key);
    if request.at < held.deletion.requested_at() {
        return false;
    }
    if held.is_managed_by(&actor.user) {
        return true;
    }
    if matches!(error.reason, ErrorReason::DisruptionBudget { .. }) {
        // Anyone may try to drain a node, but only a node's own controller holds it for that.
        return held.key.is(&Resource::NODES) && held.has_unknown_controller() && actor.is_controller();
    }
    if actor.agent == Agent::ControlPlane || actor.is_node() || held.is_built_in_controller(&actor.user) {
        let is_its_turn = held.finalizers.iter().any(PendingFinalizer::is_built_in) || held.awaits_kubelet();
        // Only a kubelet must write a status before it can finish a deletion.
        let is_mere_status = error.is_status && !(is_on_itself && actor.is_node());
        return is_its_turn && request.verb != Verb::Create && !is_mere_status;
    }
    let may_be_finalizing =
        is_on_itself && request.verb == Verb::Update && actor.is_controller() && !is_deployment_tool(&actor.program);
    may_be_finalizing && held.has_unknown_controller()
}

/// Whether a refusal of its controller, on whatever object, stands in its way.
fn is_about_it(held: &HeldObject<'_>, failure: &FailedRequest) -> bool {
    let (target, reason) = (&failure.error.target, &failure.error.reason);
    let is_near = target.namespace.is_empty() || target.namespace == held.key.namespace;
    if target.resource == held.key.resource {
        // A controller that cannot list or watch never learns of the deletion at all.
        return is_near && failure.request.verb == Verb::Read && target.name.is_empty();
    }
    if target.is(&Resource::LEASES) {
        // A controller that cannot be elected does nothing.
        return *reason == ErrorReason::Unauthorized;
    }
    let is_cleanup_job = target.is(&Resource::JOBS) && failure.request.verb == Verb::Create;
    if is_cleanup_job || failure.request.at < held.deletion.requested_at() {
        return false;
    }
    let has_lost_permission = *reason == ErrorReason::Unauthorized && held.cluster.former_grant(failure).is_some();
    let is_its_own =
        || dependents::deployed(held.cluster, held.object).iter().any(|deployed| deployed.object.key == *target);
    let is_released = failure.error.release.as_ref() == Some(held.key);
    is_released || (is_near && (has_lost_permission || target.is_named_after(held.key))) || is_its_own()
}

/// A refusal of another object's creation or deletion is over once that has happened anyway.
fn is_current(held: &HeldObject<'_>, failure: &FailedRequest) -> bool {
    let target = &failure.error.target;
    let object = held.cluster.objects().get(target);
    match failure.request.verb {
        _ if target == held.key || target.name.is_empty() || target.is(&Resource::LEASES) => true,
        Verb::Create => object.is_none(),
        Verb::Delete => match object {
            Some(object) => object.deletion.is_none(),
            None => !sight::exists(held.cluster, target).is_no(),
        },
        Verb::Read | Verb::Update => true,
    }
}

fn attempt(held: &HeldObject<'_>, FailedRequest { request, error }: &FailedRequest) -> String {
    let verb = match request.verb {
        Verb::Read => "read",
        Verb::Create => "create",
        Verb::Update => "update",
        Verb::Delete if matches!(error.reason, ErrorReason::DisruptionBudget { .. }) => "evict",
        Verb::Delete => "delete",
    };
    let target = match &error.target {
        target if target == held.key => "it".to_owned(),
        target if target.name.is_empty() => target.resource.to_string(),
        target => target.to_string(),
    };
    format!("{} cannot {verb} {target}", actor(&request.actor))
}
