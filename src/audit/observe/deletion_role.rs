//! Reads the part that an object plays when other objects are deleted.

use super::detail::Body;
use super::{conditions, deployer};
use crate::audit::Json;
use crate::audit::quota_readers::label_selector;
use crate::model::{
    AdmissionRule, AdmissionRules, DeletionRole, ObjectKey, Outage, Resource, ServiceAccount, Tag, Text, Uid,
};
use crate::products;

#[inline(never)] // The benchmark counts its instructions.
pub fn read(body: &Body<'_>) -> Option<DeletionRole> {
    let spec = body.spec;
    Some(match body.key.resource.parts() {
        ("", "services") if spec.get("type").str() != "ExternalName" => service_role(body),
        ("", "persistentvolumes") => {
            let policy = spec.get("persistentVolumeReclaimPolicy");
            policy.exists().then(|| DeletionRole::Volume { goes_with_claim: policy.str() == "Delete" })?
        }
        ("", "nodes") => {
            let ready = conditions::all(body.status).find(|ready| ready.kind == "Ready" && ready.status == "False")?;
            DeletionRole::UnreadyNode { message: super::excerpt(&ready.message.str()) }
        }
        ("apps", "deployments" | "statefulsets" | "daemonsets") => {
            DeletionRole::Workload { pod_labels: tags(spec.get("template").get("metadata").get("labels")) }
        }
        ("admissionregistration.k8s.io", "validatingwebhookconfigurations" | "mutatingwebhookconfigurations") => {
            let hooks = body.whole.get("webhooks").items();
            DeletionRole::Admission(
                hooks.filter(|hook| hook.get("failurePolicy").str() != "Ignore").map(webhook).collect(),
            )
        }
        ("admissionregistration.k8s.io", "validatingadmissionpolicies") => DeletionRole::Policy(policy(body)),
        ("admissionregistration.k8s.io", "validatingadmissionpolicybindings") => policy_binding(spec)?,
        ("apiregistration.k8s.io", "apiservices") => {
            DeletionRole::AggregatedApi { backend: service(spec)?, outage: outage(body.status) }
        }
        ("apiextensions.k8s.io", "customresourcedefinitions") => {
            let backend = service(spec.get("conversion").get("webhook").get("clientConfig"))?;
            spec.get("versions").items().nth(1)?;
            DeletionRole::Conversion { backend }
        }
        ("policy", "poddisruptionbudgets") => exhausted_budget(body)?,
        ("rbac.authorization.k8s.io", "rolebindings" | "clusterrolebindings") => binding(body)?,
        _ => DeletionRole::Deployer(deployer::read(body, products::all().deployer(&body.key.resource)?)),
    })
}

pub fn tags(labels: Json<'_>) -> Vec<Tag> {
    let mut tags = Vec::new();
    labels.each_member(|key, value| tags.push(Tag::label(key, &value.str())));
    tags
}

fn service_role(body: &Body<'_>) -> DeletionRole {
    let [kind, class, selector] = body.spec.pick(["type", "loadBalancerClass", "selector"]);
    let is_balanced = kind.str() == "LoadBalancer";
    let has_address = is_balanced && body.status.get("loadBalancer").get("ingress").items().next().is_some();
    let gave_address =
        |entry: &Json<'_>| entry.get("fieldsV1").get("f:status").get("f:loadBalancer").get("f:ingress").exists();
    let manager = || body.managed_fields.items().find(gave_address).map(|entry| entry.get("manager").text());
    DeletionRole::Service {
        selector: tags(selector),
        balancer: (has_address && !class.exists()).then(|| manager().unwrap_or_default()),
        lacks_address: is_balanced && !has_address,
    }
}

fn service(parent: Json<'_>) -> Option<ObjectKey> {
    let [namespace, name] = parent.get("service").pick(["namespace", "name"]);
    name.exists().then(|| Resource::SERVICES.named(&namespace.str(), &name.str()))
}

fn webhook(hook: Json<'_>) -> AdmissionRules {
    let [name, client, rules, namespaces, objects, conditions] =
        hook.pick(["name", "clientConfig", "rules", "namespaceSelector", "objectSelector", "matchConditions"]);
    AdmissionRules {
        name: name.text(),
        backend: service(client),
        rules: rules.items().map(rule).collect(),
        namespaces: label_selector(namespaces),
        is_conditional: conditions.items().next().is_some(),
        objects: label_selector(objects),
    }
}

fn policy(body: &Body<'_>) -> AdmissionRules {
    let [rules, namespaces, objects] =
        body.spec.get("matchConstraints").pick(["resourceRules", "namespaceSelector", "objectSelector"]);
    AdmissionRules {
        name: body.key.name.clone(),
        backend: None,
        rules: rules.items().map(rule).collect(),
        namespaces: label_selector(namespaces),
        is_conditional: true,
        objects: label_selector(objects),
    }
}

fn policy_binding(spec: Json<'_>) -> Option<DeletionRole> {
    let [policy, actions, matching] = spec.pick(["policyName", "validationActions", "matchResources"]);
    actions.items().any(|action| action.str() == "Deny").then(|| DeletionRole::PolicyBinding {
        policy: policy.text(),
        namespaces: label_selector(matching.get("namespaceSelector")),
    })
}

fn rule(rule: Json<'_>) -> AdmissionRule {
    let [operations, groups, resources, scope] = rule.pick(["operations", "apiGroups", "resources", "scope"]);
    let has = |wanted: &str| operations.items().any(|it| it.str() == wanted || it.str() == "*");
    AdmissionRule {
        // The core group's name is empty.
        groups: groups.items().map(Json::text).collect(),
        resources: resources.texts(),
        scope: scope.text(),
        on_create: has("CREATE"),
        on_update: has("UPDATE"),
        on_delete: has("DELETE"),
    }
}

fn outage(status: Json<'_>) -> Option<Outage> {
    let index = conditions::all(status).position(|it| it.kind == "Available" && it.status == "False")?;
    let [reason, since] = status.get("conditions").items().nth(index)?.pick(["reason", "lastTransitionTime"]);
    Some(Outage { reason: super::excerpt(&reason.str()), since: since.str().parse().ok() })
}

fn exhausted_budget(body: &Body<'_>) -> Option<DeletionRole> {
    let [allowed, healthy, expected] =
        body.status.pick(["disruptionsAllowed", "currentHealthy", "expectedPods"]).map(Json::integer);
    (allowed == Some(0) && expected > Some(0)).then(|| DeletionRole::ExhaustedBudget {
        pods: label_selector(body.spec.get("selector")),
        is_healthy: healthy >= expected,
    })
}

fn binding(body: &Body<'_>) -> Option<DeletionRole> {
    let accounts = subjects(body.whole, &body.key.namespace).filter(|user| ServiceAccount::of_user(user).is_some());
    let subjects: Vec<_> = accounts.map(|user| Uid::of(&user)).collect();
    (!subjects.is_empty()).then_some(DeletionRole::Binding { subjects })
}

/// The users and groups of a binding in this namespace, with each service account under its user name.
pub fn subjects<'a>(binding: Json<'a>, home: &'a str) -> impl Iterator<Item = Text> + 'a {
    binding.get("subjects").items().map(move |subject| {
        let [kind, namespace, name] = subject.pick(["kind", "namespace", "name"]).map(Json::text);
        let namespace = if namespace.is_empty() { home } else { &namespace };
        if kind == "ServiceAccount" { ServiceAccount { namespace, name: &name }.user().into() } else { name }
    })
}
