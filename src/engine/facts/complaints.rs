//! The errors that an object's controller has reported since the delete, in Events or in a status.
//!
//! A Warning about the object is observed, and so is a status field or condition type that is kept for errors. Any
//! other condition that has turned bad is inferred, unless its words are those of work in progress. So is a Warning
//! about a child, or about an object that shares the finalizer.

use std::sync::Arc;

use super::{Basis, HeldObject, controllers};
use crate::engine::cluster::{Link, Object, Survey};
use crate::model::snapshot::Warning;
use crate::model::wording::user;
use crate::model::{Agent, Duration, Evidence, ObjectKey, Request, Severity, Text, Verb};
use crate::products;

/// A controller writes the Event and the status of one attempt within this long.
const SAME_ATTEMPT: Duration = Duration::seconds(2);
/// controller-runtime retries at least every 1,000 seconds, so an older Event may be of a fault that is over.
const MAX_EVENT_AGE: Duration = Duration::minutes(20);

pub struct Complaint {
    pub about: ObjectKey,
    /// What to call whoever made it.
    pub reporter: String,
    pub user: Option<Text>,
    pub message: Text,
    pub evidence: Evidence,
    pub is_certain: bool,
    pub basis: Basis,
}

/// The surest, and then the latest.
pub fn latest(held: &HeldObject<'_>) -> Option<Complaint> {
    listed(held).or_else(|| logged_about_it(held)).or_else(|| logged_about_another(held))
}

fn listed(held: &HeldObject<'_>) -> Option<Complaint> {
    let survey = held.cluster.survey()?;
    let event = latest_warning(held, survey).and_then(|warning| Some((warning.reporters.first()?, warning)));
    let status = held.deletion.report.as_ref().filter(|(_, report)| report.severity > Severity::Progress);
    let (reporter, message, evidence, is_certain) = match (event, status) {
        (Some((reporter, event)), _) => {
            (reporter.as_str(), &event.message, event.cite(held.key), is_current(held, event))
        }
        (None, Some((request, report))) => {
            let evidence = request.cite(format!("the status of {} says: {}", held.key, report.text));
            ("its status", &report.text, evidence, report.severity == Severity::Error)
        }
        (None, None) => return None,
    };
    Some(Complaint {
        about: held.key.clone(),
        reporter: reporter.to_owned(),
        user: None,
        message: message.clone(),
        evidence,
        is_certain,
        basis: Basis::Trace,
    })
}

/// The latest thing in a snapshot that whoever must finish the deletion has said since it began.
pub(super) fn latest_warning<'a>(held: &HeldObject<'_>, survey: &'a Survey) -> Option<&'a Warning> {
    let is_its_controller = |name: &Text| {
        (name == "kubelet" && held.awaits_kubelet())
            || held.foreign_finalizers().any(|pending| {
                let mut workloads =
                    pending.controllers.iter().filter_map(|(controller, _)| controller.workload.as_ref());
                held.object.field_manager(&pending.finalizer.name) == Some(name)
                    || pending.known.is_some_and(|known| known.is_controller("", name))
                    || workloads.any(|workload| controllers::is_name_of(survey, workload, name))
            })
    };
    let since = survey.warnings_about(held.object).iter().filter(|warning| warning.at >= held.deletion.requested_at());
    let own = since.filter(|warning| warning.is_condition() || warning.reporters.iter().any(is_its_controller));
    own.max_by_key(|warning| (warning.is_condition(), warning.at))
}

/// A condition holds until it is changed. An Event stays for an hour, whatever happens.
pub(super) fn is_current(held: &HeldObject<'_>, warning: &Warning) -> bool {
    warning.is_condition() || held.moment.now - warning.at < MAX_EVENT_AGE
}

fn logged(about: &ObjectKey, request: &Request, message: &Text, is_certain: bool) -> Complaint {
    Complaint {
        about: about.clone(),
        reporter: user(&request.actor.user),
        user: Some(request.actor.user.clone()),
        message: message.clone(),
        evidence: request
            .cite_deed(format!("reported on {about}: {message}"), format!("{about} has the report: {message}")),
        is_certain,
        basis: Basis::Direct,
    }
}

fn logged_about_it(held: &HeldObject<'_>) -> Option<Complaint> {
    let mut said: Vec<(&Arc<Request>, &Text, bool)> = Vec::new();
    let report = held.deletion.report.as_ref();
    let progress = report.filter(|(_, report)| report.severity == Severity::Progress).map(|(request, _)| request.at);
    // A conflict is retried at once, and a Warning that later progress has followed may be over.
    for (request, message) in
        held.deletion.warnings.iter().filter(|(_, text)| !text.contains("the object has been modified"))
    {
        let is_its_own = request.actor.is_node() || is_known_controller(held, request);
        said.push((request, message, is_its_own && progress < Some(request.at + SAME_ATTEMPT)));
    }
    if let Some((request, report)) = report.filter(|(_, report)| report.severity > Severity::Progress) {
        said.push((request, &report.text, report.severity == Severity::Error));
    }
    let own = said.into_iter().filter(|(request, ..)| is_from_its_controller(held, request));
    let (request, message, is_certain) = own.max_by_key(|(request, _, is_certain)| (*is_certain, request.at))?;
    Some(logged(held.key, request, message, is_certain))
}

/// A controller may put its error on another object that it works on together with this one.
fn logged_about_another(held: &HeldObject<'_>) -> Option<Complaint> {
    let warnings = held.accounts().flat_map(|account| &account.warnings);
    let recent = warnings.filter(|warning| warning.request.at >= held.deletion.requested_at());
    let is_related = |key: &ObjectKey| held.cluster.objects().get(key).is_some_and(|other| is_related(held, other));
    let warning = recent.filter(|warning| is_related(&warning.about)).max_by_key(|warning| warning.request.at)?;
    Some(logged(&warning.about, &warning.request, &warning.message, false))
}

fn is_related(held: &HeldObject<'_>, other: &Object) -> bool {
    let mut shared = held.finalizers.iter().filter(|pending| pending.known.is_some_and(|known| known.shared));
    let shares_finalizer =
        shared.any(|pending| other.finalizers.iter().any(|finalizer| finalizer.name == pending.finalizer.name));
    let mut children = held.object.uid.into_iter().flat_map(|uid| held.cluster.objects().linked(&Link::OwnedBy(uid)));
    other.key != *held.key && (shares_finalizer || children.any(|child| child.key == other.key))
}

/// Others complain too: the scheduler about a pod, or a policy engine about anything.
fn is_from_its_controller(held: &HeldObject<'_>, request: &Request) -> bool {
    let actor = &request.actor;
    if actor.is_node() {
        return held.awaits_kubelet();
    }
    let may_be_its_controller =
        held.has_unknown_controller() && actor.is_controller() && actor.agent != Agent::ControlPlane;
    is_known_controller(held, request)
        || (may_be_its_controller && request.verb != Verb::Delete && !products::all().is_auditor(&actor.user))
}

fn is_known_controller(held: &HeldObject<'_>, request: &Request) -> bool {
    let actor = &request.actor;
    // Without `--use-service-account-credentials`, all of the controller manager's controllers are one user.
    let is_built_in = held.is_built_in_controller(&actor.user)
        || (actor.is_controller_manager()
            && !actor.is_service_account()
            && held.finalizers.iter().any(|pending| pending.is_built_in()));
    held.is_managed_by(&actor.user) || (is_built_in && request.verb != Verb::Delete)
}
