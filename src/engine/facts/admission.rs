//! The webhooks, policies and aggregated APIs that a deletion has to pass.

use std::collections::BTreeSet;

use super::plan::{Entry, Plan, Via};
use super::{HeldObject, Truth, backends, jobs, sight};
use crate::engine::cluster::{Cluster, FailedRequest, Object};
use crate::model::{
    AdmissionRules, Cascade, DeletionRole, Detail, ErrorReason, Evidence, NamespaceSelector, ObjectKey, Resource, Text,
};

/// The last of these is removed through `status`, which a rule for the object itself does not cover.
const REMOVED_THROUGH_STATUS: [&str; 2] =
    ["service.kubernetes.io/load-balancer-cleanup", "customresourcecleanup.apiextensions.k8s.io"];
const CONFIGURATIONS: [Resource; 2] = [Resource::MUTATING_WEBHOOKS, Resource::VALIDATING_WEBHOOKS];
/// The kinds that make the API server call out or check a request, in the order of their keys.
const GATES: [Resource; 5] = [
    Resource::API_SERVICES,
    Resource::CRDS,
    Resource::MUTATING_WEBHOOKS,
    Resource::POLICIES,
    Resource::VALIDATING_WEBHOOKS,
];

pub fn gates(cluster: &Cluster) -> impl Iterator<Item = &Object> {
    GATES.into_iter().flat_map(|kind| cluster.objects().members_of_kind("", &kind))
}

/// Whether a write to this object may change what has to be passed.
pub fn is_gate(key: &ObjectKey) -> bool {
    GATES.contains(&key.resource) || !is_admitted(key)
}

/// A webhook that fails closed.
#[derive(Clone, Copy)]
pub struct Webhook<'a> {
    pub configuration: &'a Object,
    pub rules: &'a AdmissionRules,
}

pub fn webhooks(cluster: &Cluster) -> impl Iterator<Item = Webhook<'_>> {
    configurations(cluster).flat_map(|configuration| {
        let all = if let Some(DeletionRole::Admission(all)) = configuration.role() { &all[..] } else { &[] };
        all.iter().map(move |rules| Webhook { configuration, rules })
    })
}

/// The configurations whose webhook of this name is asked about `target`. There are none if they are older than the log.
pub fn configurations_with(cluster: &Cluster, webhook: &str, target: &ObjectKey) -> Vec<ObjectKey> {
    let has_it = |configuration: &&Object| matches!(&configuration.detail, Some(Detail::Webhooks(names)) if names.iter().any(|name| name == webhook));
    let named: Vec<_> = configurations(cluster).filter(has_it).map(|configuration| configuration.key.clone()).collect();
    // Two installations of one product have the same names, and each selects its own objects.
    let is_passed_over = |key: &ObjectKey| {
        let mut same = webhooks(cluster).filter(|other| other.configuration.key == *key && other.rules.name == webhook);
        same.any(|same| {
            !same.rules.rules.iter().any(|rule| rule.covers(target)) || same.applies_to(cluster, target).is_no()
        })
    };
    let matching: Vec<_> = named.iter().filter(|key| !is_passed_over(key)).cloned().collect();
    if matching.is_empty() { named } else { matching }
}

fn configurations(cluster: &Cluster) -> impl Iterator<Item = &Object> {
    CONFIGURATIONS.into_iter().flat_map(|kind| cluster.objects().members_of_kind("", &kind))
}

/// A ValidatingAdmissionPolicy, with a binding that makes it deny.
pub struct Policy<'a> {
    pub policy: &'a Object,
    pub binding: &'a Object,
    pub rules: &'a AdmissionRules,
    bound_namespaces: &'a NamespaceSelector,
}

pub fn policies(cluster: &Cluster) -> impl Iterator<Item = Policy<'_>> {
    let kind = Resource::new(&Resource::POLICIES.group, "validatingadmissionpolicybindings");
    cluster.objects().members_of_kind("", &kind).filter_map(|binding| {
        let DeletionRole::PolicyBinding { policy, namespaces } = binding.role()? else { return None };
        let policy = cluster.objects().get(&Resource::POLICIES.named("", policy))?;
        let DeletionRole::Policy(rules) = policy.role()? else { return None };
        Some(Policy { policy, binding, rules, bound_namespaces: namespaces })
    })
}

impl Policy<'_> {
    pub fn may_apply_to(&self, cluster: &Cluster, key: &ObjectKey) -> bool {
        [self.bound_namespaces, &self.rules.namespaces].iter().all(|selector| !selects(cluster, selector, key).is_no())
            && !selects_object(cluster, self.rules, key).is_no()
    }
}

impl Webhook<'_> {
    /// Whether its selectors take in the object, should its rules cover the request.
    pub fn applies_to(&self, cluster: &Cluster, key: &ObjectKey) -> Truth {
        match (selects(cluster, &self.rules.namespaces, key), selects_object(cluster, self.rules, key)) {
            (Truth::No(()), _) | (_, Truth::No(())) => Truth::No(()),
            (Truth::Unknown(why), _) | (_, Truth::Unknown(why)) => Truth::Unknown(why),
            _ if self.rules.is_conditional => Truth::Unknown("it has a match condition"),
            _ => Truth::Yes(()),
        }
    }

    /// Whether it is asked only about objects that carry a certain label, and this is one.
    pub fn singles_out(&self, cluster: &Cluster, key: &ObjectKey) -> bool {
        !self.rules.objects.matches(&[]) && selects_object(cluster, self.rules, key).is_yes()
    }

    /// Whether some request that the end of this object takes has to pass it.
    pub fn is_called_for(&self, plan: &Plan<'_>, entry: &Entry<'_>) -> Truth {
        if sees_delete(plan, self.rules, entry) || sees_update(self.rules, entry) {
            return self.applies_to(plan.cluster(), &entry.object.key);
        }
        let Some(namespace) = jobs::known_namespace(plan.cluster(), entry.object) else { return Truth::No(()) };
        let made = [Resource::JOBS, Resource::PODS].map(|kind| kind.named(namespace, ""));
        let checked = made.iter().find(|key| self.rules.rules.iter().any(|rule| rule.on_create && rule.covers(key)));
        checked.map_or(Truth::No(()), |key| self.applies_to(plan.cluster(), key))
    }
}

/// A delete, or an update of a terminating object, that a webhook or a policy has denied.
pub struct Denial<'a> {
    pub reason: &'a ErrorReason,
    pub target: &'a ObjectKey,
    pub message: &'a Text,
    pub evidence: Evidence,
}

/// The denials that no success has followed, of objects of the kinds that would go. The latest comes first.
pub fn denials<'a>(plan: &Plan<'a>) -> Vec<Denial<'a>> {
    let (cluster, kinds): (_, BTreeSet<_>) =
        (plan.cluster(), plan.objects().map(|object| &object.key.resource).collect());
    let may_have_one = |object: &&Object| object.deletion.is_some() || !object.extras().failures.is_empty();
    let objects = cluster.objects().iter().filter(may_have_one).filter(|object| kinds.contains(&object.key.resource));
    let (mut objects, mut found) = (Vec::from_iter(objects), Vec::new());
    objects.sort_by_key(|object| &object.key);
    for object in objects {
        found.extend(object.extras().failures.iter().map(|FailedRequest { request, error }| Denial {
            reason: &error.reason,
            target: &error.target,
            message: &error.message,
            evidence: request.cite(error.message.as_str()),
        }));
        let survey = cluster.survey().filter(|_| object.deletion.is_some());
        found.extend(survey.into_iter().flat_map(|survey| survey.warnings_about(object)).filter_map(|warning| {
            let evidence = warning.cite(&object.key);
            Some(Denial { reason: warning.refusal.as_ref()?, target: &object.key, message: &warning.message, evidence })
        }));
    }
    found.sort_by_key(|denial| std::cmp::Reverse(denial.evidence.at));
    found
}

/// A webhook that the removal of a finalizer surely has to pass, and whose backend is down.
///
/// A log would show that update being refused, so there the configuration alone is no reason to blame it.
pub fn dead_webhook<'a>(held: &HeldObject<'a>) -> Option<(Webhook<'a>, backends::Down)> {
    let (cluster, key) = (held.cluster, held.key);
    let mut updated = held.foreign_finalizers().filter(|pending| !pending.finalizer.in_spec);
    if sight::has_past(cluster) || !updated.any(|pending| is_removed_by_update(&pending.finalizer.name)) {
        return None;
    }
    let called = webhooks(cluster).filter(|webhook| covers_update(webhook.rules, key));
    called.filter(|webhook| webhook.applies_to(cluster, key).is_yes()).find_map(|webhook| {
        let down = backends::is_down(cluster, webhook.configuration, webhook.rules.backend.as_ref()?).yes()?;
        Some((webhook, down))
    })
}

/// A CRD's objects are deleted with no admission.
pub fn sees_delete(plan: &Plan<'_>, admission: &AdmissionRules, entry: &Entry<'_>) -> bool {
    let key = &entry.object.key;
    let goes_with_crd = || entry.via == Via::Content && plan.has(&Resource::CRDS.named("", &key.resource.to_string()));
    is_admitted(key) && admission.rules.iter().any(|rule| rule.on_delete && rule.covers(key)) && !goes_with_crd()
}

/// Finalizers are removed by an update. A delete that is not in the background adds one.
pub fn sees_update(admission: &AdmissionRules, entry: &Entry<'_>) -> bool {
    let mut in_metadata = entry.object.finalizers.iter().filter(|finalizer| !finalizer.in_spec);
    let is_updated = in_metadata.any(|finalizer| is_removed_by_update(&finalizer.name))
        || (entry.cascade != Cascade::Background && entry.via != Via::Dependent);
    is_updated && covers_update(admission, &entry.object.key)
}

/// Whether the object is an APIService, and the API server finds its backend unavailable.
pub fn api_outage(api: &Object) -> Option<backends::Down> {
    let Some(DeletionRole::AggregatedApi { outage: Some(outage), .. }) = api.role() else { return None };
    Some(backends::Down {
        reason: format!("{} is not available ({})", api.key, outage.reason),
        since: outage.since.unwrap_or(api.last_write.at),
        evidence: Some(api.last_write.cite(format!("{} has Available=False", api.key))),
    })
}

/// Whether an aggregated API serves this object, and so decides what its delete does.
pub fn is_aggregated(cluster: &Cluster, key: &ObjectKey) -> bool {
    cluster.objects().members_of_kind("", &Resource::API_SERVICES).any(|api| {
        matches!(api.role(), Some(DeletionRole::AggregatedApi { .. }))
            && api.key.name.split_once('.').is_some_and(|(_, group)| group == key.resource.group)
    })
}

/// Whether the API server itself is known to serve this object.
pub fn is_native(cluster: &Cluster, key: &ObjectKey) -> bool {
    let knows_every_api = sight::listed_at(cluster, &Resource::API_SERVICES).is_some();
    // Nobody aggregates a group with no dot in it, since those are Kubernetes' own.
    (knows_every_api || !key.resource.group.contains('.')) && !is_aggregated(cluster, key)
}

fn is_removed_by_update(finalizer: &str) -> bool {
    !REMOVED_THROUGH_STATUS.contains(&finalizer)
}

fn covers_update(admission: &AdmissionRules, key: &ObjectKey) -> bool {
    is_admitted(key) && admission.rules.iter().any(|rule| rule.on_update && rule.covers(key))
}

/// Admission's own configuration passes no webhook, so that a broken one can be removed.
fn is_admitted(key: &ObjectKey) -> bool {
    key.resource.group != Resource::POLICIES.group
}

fn selects_object(cluster: &Cluster, rules: &AdmissionRules, key: &ObjectKey) -> Truth {
    if rules.objects.0.is_empty() {
        return Truth::Yes(());
    }
    let labels = cluster.objects().get(key).and_then(|object| match (cluster.survey(), object.namespace()) {
        (_, Some(namespace)) => Some(&namespace.tags[..]),
        (Some(survey), _) => Some(survey.labels.get(key).map_or(&[][..], Vec::as_slice)),
        (None, None) => object.relations()?.labels.as_deref(),
    });
    match labels {
        Some(labels) if rules.objects.matches(labels) => Truth::Yes(()),
        Some(_) => Truth::No(()),
        None => Truth::Unknown("it has an object selector, and the object's labels are not known"),
    }
}

fn selects(cluster: &Cluster, selector: &NamespaceSelector, key: &ObjectKey) -> Truth {
    if selector.0.is_empty() || key.home().is_empty() {
        return Truth::Yes(());
    }
    match cluster.objects().get(&ObjectKey::namespace_named(key.home())).and_then(Object::namespace) {
        Some(namespace) if selector.matches(&namespace.tags) => Truth::Yes(()),
        Some(_) => Truth::No(()),
        None => Truth::Unknown("the labels of the namespace are not known"),
    }
}
