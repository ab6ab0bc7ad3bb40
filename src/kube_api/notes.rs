//! Reads what bodies say about controllers: where they run, what they may do, and what they complain of.

use super::quoted_refusals;
use crate::audit::Json;
use crate::audit::observe::{excerpt, refusal, subjects, tags};
use crate::model::snapshot::{AccessRule, Binding, HeldLease, Note, Warning, Workload};
use crate::model::{Duration, ErrorReason, ObjectKey, Resource, Text, Time, Uid};
use crate::products;

/// Another replica takes over soon after a Lease runs out, so only a longer silence means anything.
const LEASE_SLACK: Duration = Duration::seconds(30);

pub const WORKLOADS: [Resource; 3] = [Resource::DEPLOYMENTS, Resource::STATEFUL_SETS, Resource::DAEMON_SETS];
pub const RBAC: [Resource; 4] =
    [Resource::ROLES, Resource::CLUSTER_ROLES, Resource::ROLE_BINDINGS, Resource::CLUSTER_ROLE_BINDINGS];

/// `at` is when the item was read, if that is known.
pub fn read(resource: &Resource, item: Json<'_>, at: Option<Time>, notes: &mut Vec<Note>) {
    let [metadata, spec, status] = item.pick(["metadata", "spec", "status"]);
    let [namespace, name, uid, deleted] = metadata.pick(["namespace", "name", "uid", "deletionTimestamp"]);
    let key = resource.clone().named(&namespace.str(), &name.str());
    read_metadata(resource, item, notes);
    if let Some(deleted) = time(deleted) {
        notes.extend(status.get("conditions").items().filter_map(|it| quoted_refusal(it, uid, deleted)));
    }
    match resource.parts() {
        ("apps", "deployments" | "statefulsets" | "daemonsets") => {
            notes.extend(quoted_refusals::in_condition(&key, uid, status));
            notes.push(workload(key, spec.get("template").get("spec")));
        }
        ("", "pods") if !metadata.get("ownerReferences").items().any(is_workload) => notes.push(workload(key, spec)),
        ("rbac.authorization.k8s.io", "roles" | "clusterroles") => {
            notes.push(Note::Role(key, item.get("rules").items().map(rule).collect()));
        }
        ("rbac.authorization.k8s.io", "rolebindings" | "clusterrolebindings") => {
            notes.extend(namesake(&key, item));
            notes.push(binding(key, item));
        }
        ("admissionregistration.k8s.io", "validatingwebhookconfigurations" | "mutatingwebhookconfigurations") => {
            notes.extend(item.get("webhooks").items().filter_map(webhook_home));
        }
        ("coordination.k8s.io", "leases") => notes.extend(at.and_then(|at| lease(key, spec, at))),
        ("", "events") => {
            let refusal = last_occurrence(item).and_then(|last| quoted_refusals::in_event(item, last));
            notes.extend([warning(item), mention(item), balanced(item), refusal].into_iter().flatten());
        }
        ("", "services") if spec.get("type").str() == "ExternalName" => notes.push(Note::Reachable(key)),
        ("discovery.k8s.io", "endpointslices") if has_ready_endpoint(item) => {
            let service = metadata.get("labels").get("kubernetes.io/service-name").str();
            notes.push(Note::Reachable(Resource::SERVICES.named(&key.namespace, &service)));
        }
        ("batch", "jobs") => notes.extend(time(metadata.get("creationTimestamp")).map(|at| Note::JobCreated(key, at))),
        _ => {}
    }
}

/// The part of [`read`] that needs no more than an object's metadata.
pub fn read_metadata(resource: &Resource, item: Json<'_>, notes: &mut Vec<Note>) {
    let [namespace, name, labels, annotations] =
        item.get("metadata").pick(["namespace", "name", "labels", "annotations"]);
    if labels.exists() {
        notes.push(Note::Labels(resource.clone().named(&namespace.str(), &name.str()), tags(labels)));
    }
    if *resource == Resource::CRDS {
        let values = products::all().home_annotations().iter().map(|key| annotations.get(key).text());
        for value in values.filter(|value| !value.is_empty()) {
            let namespace = value.split('/').next().unwrap_or_default().into();
            notes.push(Note::Home { group: Resource::parse(&name.str()).group.clone(), namespace });
        }
    }
}

/// An operator's own webhook is named after the API group that it checks. A policy engine's is not.
fn webhook_home(webhook: Json<'_>) -> Option<Note> {
    let [name, client, rules] = webhook.pick(["name", "clientConfig", "rules"]);
    let (name, namespace) = (name.str(), client.get("service").get("namespace").text());
    let mut groups = rules.items().flat_map(|rule| rule.get("apiGroups").texts());
    let group = groups.find(|group| Resource::project_of(group) == Resource::project_of(&name))?;
    (!namespace.is_empty()).then_some(Note::Home { group, namespace })
}

/// A chart gives one name to its Deployment, its account and its binding, and makes that from its standard labels.
fn namesake(binding: &ObjectKey, item: Json<'_>) -> Option<Note> {
    let labels = item.get("metadata").get("labels");
    let [instance, chart] = labels.pick(["app.kubernetes.io/instance", "app.kubernetes.io/name"]).map(Json::str);
    let account = item.get("subjects").items().find(|subject| subject.get("kind").str() == "ServiceAccount")?;
    let [namespace, name] = account.pick(["namespace", "name"]).map(Json::str);
    let is_usual = name == instance || name == chart || name == format!("{instance}-{chart}");
    // Kubebuilder's scaffolding does the same with this suffix.
    ((is_usual && binding.name == *name) || name.ends_with("-controller-manager"))
        .then(|| Note::Namesake { workload: Resource::DEPLOYMENTS.named(&namespace, &name), binding: binding.clone() })
}

fn balanced(event: Json<'_>) -> Option<Note> {
    let [reason, subject] = event.pick(["reason", "involvedObject"]);
    (reason.str() == "EnsuredLoadBalancer").then(|| Note::Balanced(Uid::of(&subject.get("uid").str())))
}

/// The namespaces that a container's `WATCH_NAMESPACE` or `--watch-namespace` names, in any of their usual spellings.
fn watched_namespaces(container: Json<'_>, home: &str) -> Vec<Text> {
    let is_setting = |name: &str| {
        let name = name.to_ascii_lowercase().replace(['-', '_'], "");
        ["watchnamespace", "watchnamespaces", "watchednamespaces"].iter().any(|end| name.ends_with(end))
    };
    let from_variable =
        container.get("env").items().find(|variable| is_setting(&variable.get("name").str())).map(|variable| {
            let is_own = variable.get("valueFrom").get("fieldRef").get("fieldPath").str() == "metadata.namespace";
            if is_own { home.into() } else { variable.get("value").text() }
        });
    let from_flag = || {
        container.get("args").texts().iter().find_map(|argument| match argument.split_once('=')? {
            ("--watch-all-namespaces", "false") => Some(home.into()),
            (flag, value) => is_setting(flag).then(|| value.into()),
        })
    };
    let list: Text = from_variable.or_else(from_flag).unwrap_or_default();
    // A wildcard, a pattern or another variable may stand for any namespace.
    let is_plain = list.chars().all(|letter| letter.is_ascii_alphanumeric() || "-, ".contains(letter));
    list.split([',', ' ']).filter(|name| is_plain && !name.is_empty()).map(Text::new).collect()
}

fn time(json: Json<'_>) -> Option<Time> {
    json.str().parse().ok()
}

fn is_workload(owner: Json<'_>) -> bool {
    let [kind, is_controller] = owner.pick(["kind", "controller"]);
    is_controller.is_true() && matches!(&*kind.str(), "ReplicaSet" | "StatefulSet" | "DaemonSet" | "Job")
}

fn workload(key: ObjectKey, pod: Json<'_>) -> Note {
    let last_part = |path: &str| Text::new(path.rsplit('/').next().unwrap_or_default());
    let mut names = vec![key.name.clone()];
    for container in pod.get("containers").items() {
        let [name, image, command] = container.pick(["name", "image", "command"]);
        names.push(name.text());
        names.extend(last_part(&image.str()).split([':', '@']).next().map(Text::new));
        names.extend(command.items().next().map(|program| last_part(&program.str())));
    }
    names.sort();
    names.dedup();
    let account = pod.get("serviceAccountName").text();
    let service_account = if account.is_empty() { Text::new_static("default") } else { account };
    let watched =
        pod.get("containers").items().flat_map(|container| watched_namespaces(container, &key.namespace)).collect();
    Note::Workload(Workload { key, service_account, names, watched })
}

fn rule(rule: Json<'_>) -> AccessRule {
    let [groups, resources, verbs, names] = rule.pick(["apiGroups", "resources", "verbs", "resourceNames"]);
    // The core group's name is empty.
    AccessRule {
        groups: groups.items().map(Json::text).collect(),
        resources: resources.texts(),
        verbs: verbs.texts(),
        names: names.texts(),
    }
}

fn has_ready_endpoint(slice: Json<'_>) -> bool {
    slice.get("endpoints").items().any(|it| !it.get("conditions").get("ready").is_false())
}

fn binding(key: ObjectKey, item: Json<'_>) -> Note {
    let [kind, name] = item.get("roleRef").pick(["kind", "name"]).map(Json::str);
    let role = match &*kind {
        "Role" => Resource::ROLES.named(&key.namespace, &name),
        _ => Resource::CLUSTER_ROLES.named("", &name),
    };
    let subjects = subjects(item, &key.namespace).collect();
    Note::Binding(Binding { key, role, subjects })
}

fn lease(key: ObjectKey, spec: Json<'_>, at: Time) -> Option<Note> {
    let [holder, renewed, seconds] = spec.pick(["holderIdentity", "renewTime", "leaseDurationSeconds"]);
    let renewed = time(renewed).filter(|_| key.namespace != "kube-node-lease")?;
    let expires = renewed + Duration::seconds(seconds.integer()?) + LEASE_SLACK;
    Some(Note::Lease(HeldLease { key, holder: holder.text(), renewed, expires, is_expired: expires < at }))
}

fn last_occurrence(event: Json<'_>) -> Option<Time> {
    let times = event.pick(["lastTimestamp", "eventTime", "firstTimestamp"]).into_iter();
    times.chain([event.get("series").get("lastObservedTime")]).filter_map(time).max()
}

fn mention(event: Json<'_>) -> Option<Note> {
    let [version, kind, namespace, name] =
        event.get("involvedObject").pick(["apiVersion", "kind", "namespace", "name"]).map(Json::str);
    let resource = match (&*version, &*kind) {
        ("apps/v1", "Deployment") => Resource::DEPLOYMENTS,
        ("apps/v1", "StatefulSet") => Resource::STATEFUL_SETS,
        ("apps/v1", "DaemonSet") => Resource::DAEMON_SETS,
        _ => return None,
    };
    Some(Note::Mention(resource.named(&namespace, &name), last_occurrence(event)?))
}

fn warning(event: Json<'_>) -> Option<Note> {
    let [severity, subject, reason, message, source, reporter, metadata] =
        event.pick(["type", "involvedObject", "reason", "message", "source", "reportingComponent", "metadata"]);
    if severity.str() != "Warning" {
        return None;
    }
    let at = last_occurrence(event)?;
    let managers = metadata.get("managedFields").items().map(|entry| entry.get("manager"));
    let reporters = [source.get("component"), reporter].into_iter().chain(managers).map(Json::text);
    Some(Note::Warning(Warning {
        about: Uid::of(&subject.get("uid").str()),
        at,
        reporters: reporters.filter(|name| !name.is_empty()).collect(),
        message: excerpt(&format!("{}: {}", reason.str(), message.str())),
        refusal: refusal_in(&message.str()),
    }))
}

fn quoted_refusal(condition: Json<'_>, uid: Json<'_>, deleted: Time) -> Option<Note> {
    let [message, changed] = condition.pick(["message", "lastTransitionTime"]);
    let refusal = Some(refusal_in(&message.str())?);
    let at = time(changed).unwrap_or(deleted);
    let message = excerpt(&message.str());
    Some(Note::Warning(Warning { about: Uid::of(&uid.str()), at, reporters: Vec::new(), message, refusal }))
}

/// Controllers pass the API server's words on. Only those that name what refused the request are of use.
fn refusal_in(message: &str) -> Option<ErrorReason> {
    refusal(403, message).filter(|reason| {
        !matches!(reason, ErrorReason::Rejected | ErrorReason::Unauthorized | ErrorReason::NamespaceTerminating)
    })
}
