//! Reads what a successful write did.
//!
//! The responses to updates and deletes come from the API server's [generic store].
//!
//! [generic store]: https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/apiserver/pkg/registry/generic/registry/store.go

use super::call::Call;
use super::{excerpt, object_state, pod};
use crate::audit::{Json, Layout};
use crate::model::{
    DeleteCollection, DeleteOptions, Fact, Holder, Intent, KubeEvent, ObjectState, Reference, Resource, Text, Uid,
    Verb, capped, term,
};

#[rustfmt::skip]
const EVENT: Layout<6, 12> = Layout::after(
    r#"{"kind":"Event","apiVersion":"v1""#,
    ["type", "reason", "involvedObject", "regarding", "message", "note"],
    [
        "metadata", "involvedObject", "reason", "message", "source", "firstTimestamp", "lastTimestamp", "count", "type",
        "eventTime", "reportingComponent", "reportingInstance",
    ],
);

pub fn read(call: &Call<'_>) -> Option<Fact> {
    match (call.resource.parts(), &*call.subresource) {
        (("" | "events.k8s.io", "events"), _) => kube_event(call),
        // Reviews are questions. Nothing is stored.
        (("authentication.k8s.io" | "authorization.k8s.io", _), _) => None,
        (("coordination.k8s.io", "leases"), "") if call.verb == Verb::Update => Some(lease_update(call)),
        (("", "pods"), "binding") | (("", "bindings"), "") => Some(binding(call)),
        (("", "pods"), "eviction") => Some(Fact::Deleted { key: call.key(), options: delete_options(call).into() }),
        (("apps", _), "scale") => scale(call),
        (_, "") if call.event.verb == "deletecollection" => Some(delete_collection(call)),
        (_, "" | "status" | "finalize" | "resize" | "ephemeralcontainers" | "approval") => Some(object_write(call)),
        _ => None,
    }
}

/// Nearly every update of a Lease is a renewal. One that has a finalizer can hold a namespace, as any object can.
fn lease_update(call: &Call<'_>) -> Fact {
    let shows_finalizers = || {
        let [finalizers, deleted] = call.event.response.get("metadata").pick(["finalizers", "deletionTimestamp"]);
        finalizers.exists() || deleted.exists()
    };
    match holder(call) {
        Holder::Other if shows_finalizers() => object_write(call),
        holder => Fact::Heartbeat(holder),
    }
}

fn holder(call: &Call<'_>) -> Holder {
    let is_servers =
        || call.name.starts_with("apiserver-") && call.event.user.get("username").str() == "system:apiserver";
    let name = || term(&excerpt(&call.name));
    match &*call.namespace {
        "kube-node-lease" => Holder::Node(name()),
        "kube-system" if is_servers() => Holder::ApiServer(name()),
        _ => Holder::Other,
    }
}

fn object_write(call: &Call<'_>) -> Fact {
    let event = call.event;
    if let Some(mut state) = object_state::read(call, event.response) {
        drop_superseded_finalizers(call, &mut state);
        return Fact::Stored { state: Box::new(state), intent: intent(call), is_status: call.subresource == "status" };
    }
    if call.verb != Verb::Delete {
        let is_pod_status = call.resource == Resource::PODS && call.subresource == "status";
        let phase = is_pod_status.then(|| pod::phase(event.request.get("status").get("phase"))).flatten();
        let is_named_post = event.verb == "create" && !call.name.is_empty();
        return Fact::Written { key: call.key(), subresource: capped(&call.subresource), phase, is_named_post };
    }
    if event.annotations.get("apiserver.k8s.io/unsafe-delete-ignore-read-error").exists() {
        return Fact::Removed { key: call.key(), uid: None, is_unsafe: true };
    }
    match [event.status, event.response].into_iter().find(|status| status.get("status").str() == "Success") {
        Some(status) => Fact::Removed {
            key: call.key(),
            uid: object_state::uid(status.get("details").get("uid")),
            is_unsafe: false,
        },
        None => Fact::Deleted { key: call.key(), options: delete_options(call).into() },
    }
}

/// A background delete takes the garbage collector's finalizers off. If that ends the object, the response still has them.
fn drop_superseded_finalizers(call: &Call<'_>, state: &mut ObjectState) {
    if call.verb != Verb::Delete || state.mark.is_none_or(|mark| mark.grace_seconds > 0) {
        return;
    }
    if delete_options(call).is_background {
        state.finalizers.retain(|name| !DeleteOptions::is_policy_finalizer(name));
    }
}

fn intent(call: &Call<'_>) -> Intent {
    let patch = call.event.request;
    match &*call.event.verb {
        "update" => Intent::MayEditFinalizers { base: call.base_version.str().parse().ok() },
        "patch" if removes_tested_finalizer(patch) => Intent::RemovesTestedFinalizer,
        "patch" if !patch.exists() || may_edit_finalizers(patch) => Intent::MayEditFinalizers { base: None },
        _ => Intent::LeavesFinalizers,
    }
}

fn removes_tested_finalizer(patch: Json<'_>) -> bool {
    let is_on_finalizer = |operation: &Json<'_>| operation.get("path").str().starts_with("/metadata/finalizers/");
    patch.items().filter(is_on_finalizer).map(|operation| operation.get("op").str()).eq(["test", "remove"])
}

fn may_edit_finalizers(patch: Json<'_>) -> bool {
    // An apply drops a finalizer by leaving it out.
    let is_apply = patch.get("apiVersion").exists();
    let replaces_metadata = patch.items().any(|operation| operation.get("path").str() == "/metadata");
    is_apply || replaces_metadata || patch.raw().contains("finalizers")
}

fn delete_options(call: &Call<'_>) -> DeleteOptions {
    let body = call.delete_options();
    let [grace, policy, orphans] = body.pick(["gracePeriodSeconds", "propagationPolicy", "orphanDependents"]);
    // A delete that has a body ignores its query, and an eviction always does.
    let query = |name| call.query(name).filter(|_| call.verb == Verb::Delete && !body.exists());
    let named_policy = policy.str();
    let policy = match query("orphanDependents") {
        _ if orphans.is_true() => "Orphan",
        _ if orphans.is_false() => "Background",
        Some(value) if value == "0" || value.eq_ignore_ascii_case("false") => "Background",
        Some(_) => "Orphan",
        None => query("propagationPolicy").unwrap_or(&named_policy),
    };
    let finalizer = match policy {
        "Foreground" => Some(Text::new_static("foregroundDeletion")),
        "Orphan" => Some(Text::new_static("orphan")),
        _ => None,
    };
    DeleteOptions {
        grace_seconds: grace.integer().or_else(|| query("gracePeriodSeconds")?.parse().ok()),
        finalizer,
        is_background: policy == "Background",
        hides_success: call.event.is_abridged,
    }
}

fn delete_collection(call: &Call<'_>) -> Fact {
    let listed = call.event.response.get("items");
    let items = listed.items().filter_map(|item| object_state::read(call, item));
    Fact::DeleteCollection(Box::new(DeleteCollection {
        collection: call.collection(),
        options: delete_options(call),
        items: listed.is_array().then(|| items.collect()),
        has_selector: may_have_selector(call),
    }))
}

/// Where the query is not logged, only the namespace controller is known to delete everything.
fn may_have_selector(call: &Call<'_>) -> bool {
    if call.event.is_abridged {
        return !call.event.user.get("username").str().ends_with(":namespace-controller");
    }
    call.has_selector()
}

/// A Scale leaves out a count of zero.
fn scale(call: &Call<'_>) -> Option<Fact> {
    let [kind, spec] = call.event.response.pick(["kind", "spec"]);
    let asked = || call.event.request.get("spec").get("replicas").integer();
    let replicas = if kind.str() == "Scale" { spec.get("replicas").integer().or(Some(0)) } else { asked() };
    Some(if replicas? == 0 { Fact::ScaledDown { key: call.key() } } else { Fact::Scaled { key: call.key() } })
}

fn binding(call: &Call<'_>) -> Fact {
    let [metadata, target] = call.event.request.pick(["metadata", "target"]);
    let key = Resource::PODS.named(&call.namespace, &call.name);
    Fact::Bound { key, uid: object_state::uid(metadata.get("uid")), node: target.get("name").text() }
}

/// Reads core/v1 and events.k8s.io/v1 alike.
pub fn kube_event(call: &Call<'_>) -> Option<Fact> {
    let mut bodies = [call.event.response, call.event.request].into_iter().map(|body| body.pick_from(&EVENT));
    let [severity, reason, involved, regarding, message, note] = bodies.find(|[severity, ..]| severity.exists())?;
    if call.verb == Verb::Delete {
        return None;
    }
    let subject = if involved.exists() { involved } else { regarding };
    let uid = || Uid::of(&subject.get("uid").str());
    let kube_event = if severity.str() == "Warning" {
        let text = if message.exists() { message } else { note };
        let [version, kind, namespace, name] = subject.pick(["apiVersion", "kind", "namespace", "name"]);
        let group = version.str().rsplit_once('/').map(|(group, _)| excerpt(group)).unwrap_or_default();
        let [kind, namespace, name] = [kind, namespace, name].map(|part| excerpt(&part.str()));
        KubeEvent::Warning {
            about: uid(),
            subject: Reference { group, kind, namespace, name },
            message: excerpt(&[&reason.str(), ": ", &text.str()].concat()),
        }
    } else if reason.str() == "DeletedLoadBalancer" {
        let service = Resource::SERVICES.named(&call.namespace, &subject.get("name").str());
        KubeEvent::LoadBalancerDeleted { service, uid: uid() }
    } else {
        return Some(Fact::Event(None));
    };
    Some(Fact::Event(Some(Box::new(kube_event))))
}
