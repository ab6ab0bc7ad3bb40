//! Reads the parts of an object's state that depend on its kind.

use super::memo::Memo;
use super::{amounts, charge, conditions, deployer, excerpt, pod, resource_list, workload};
use crate::audit::{Json, Layout};
use crate::model::{
    Amounts, Detail, Job, JobOutcome, Namespace, NodeTraits, ObjectKey, Operator, Quota, Resource, Scope, Tag, Taint,
    Text, Uid,
};
use crate::products;

const QUOTA_SPEC: Layout<3, 3> = Layout::new(["hard", "scopes", "scopeSelector"], ["hard", "scopes", "scopeSelector"]);
const QUOTA_STATUS: Layout<2, 2> = Layout::new(["hard", "used"], ["hard", "used"]);

thread_local! {
    /// Quotas with equal limits share one copy. In a replay of 50,000 quotas, each takes 350 bytes less than if their
    /// limits differ.
    static LIMITS: Memo<Amounts> = Memo::of(|[list]| amounts(list));
}

/// An object's body, with the parts that have already been found.
pub struct Body<'a> {
    pub key: &'a ObjectKey,
    pub whole: Json<'a>,
    pub annotations: Json<'a>,
    pub managed_fields: Json<'a>,
    pub labels: Json<'a>,
    pub references: Json<'a>,
    pub spec: Json<'a>,
    pub status: Json<'a>,
}

/// Returns `None` for a kind that Kubernetes' own rules need nothing more from.
pub fn read(body: &Body<'_>) -> Option<Detail> {
    Some(match body.key.resource.parts() {
        ("", "pods") => Detail::Pod(Box::new(pod::read(body))),
        ("", "services") => charge::service(body),
        ("", "persistentvolumeclaims") => Detail::Claim(charge::volume_claim(body).into()),
        ("resource.k8s.io", "resourceclaims") => Detail::Claim(charge::device_claim(body).into()),
        ("", "persistentvolumes") => volume(body),
        ("", "resourcequotas") => Detail::Quota(Box::new(quota(body))),
        ("", "limitranges") => Detail::LimitRange(limit_range(body)),
        ("", "namespaces") => Detail::Namespace(Box::new(namespace(body))),
        ("", "nodes") => Detail::Node {
            unreachable: conditions::all(body.status).any(|it| it.kind == "Ready" && it.status == "Unknown"),
            allocatable: amounts(body.status.get("allocatable")),
            traits: Some(Box::new(node_traits(body))),
        },
        ("apps", "deployments" | "statefulsets" | "daemonsets") | ("batch", "cronjobs") => {
            Detail::Workload(Box::new(workload::read(body)))
        }
        ("storage.k8s.io", "storageclasses")
        | ("scheduling.k8s.io", "priorityclasses")
        | ("node.k8s.io", "runtimeclasses") => class(body),
        ("batch", "jobs") => Detail::Job(Box::new(job(body))),
        ("admissionregistration.k8s.io", "validatingwebhookconfigurations" | "mutatingwebhookconfigurations") => {
            Detail::Webhooks(body.whole.get("webhooks").items().map(|hook| hook.get("name").text()).collect())
        }
        _ => return deployer::inventory(body),
    })
}

fn node_traits(body: &Body<'_>) -> NodeTraits {
    let taints = body.spec.get("taints").items().map(|taint| taint.pick(["key", "value", "effect"]).map(Json::term));
    NodeTraits {
        labels: body.labels.members().map(|(key, value)| Tag::label(&key, &value.str())).collect(),
        taints: taints.map(|[key, value, effect]| Taint { key, value, effect }).collect(),
    }
}

fn class(body: &Body<'_>) -> Detail {
    let marks = body
        .annotations
        .pick(["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"]);
    let [global_default, overhead] = body.whole.pick(["globalDefault", "overhead"]);
    Detail::Class {
        is_default: global_default.is_true() || marks.iter().any(|mark| mark.str() == "true"),
        overhead: amounts(overhead.get("podFixed")),
    }
}

fn volume(body: &Body<'_>) -> Detail {
    let [namespace, name] = body.spec.get("claimRef").pick(["namespace", "name"]);
    let is_bound = body.status.get("phase").str() == "Bound";
    Detail::Volume { bound_to: is_bound.then(|| Resource::CLAIMS.named(&namespace.str(), &name.str())) }
}

fn quota(body: &Body<'_>) -> Quota {
    let [declared, scopes, selector] = body.spec.pick_from(&QUOTA_SPEC);
    let [hard, used] = body.status.pick_from(&QUOTA_STATUS);
    let is_enforced = declared.bytes() == hard.bytes();
    let declared = LIMITS.with(|memo| memo.read([declared]));
    let limits = if is_enforced { declared.clone() } else { LIMITS.with(|memo| memo.read([hard])) };
    Quota {
        declared,
        used: resource_list::usage(used, hard, &limits),
        hard: limits,
        scopes: self::scopes(scopes, selector),
    }
}

/// Merges a quota's `scopes` and `scopeSelector` into one sorted list.
#[inline]
pub fn scopes(names: Json<'_>, selector: Json<'_>) -> Vec<Scope> {
    if !names.exists() && !selector.exists() {
        return Vec::new();
    }
    let plain = names.texts().into_iter().map(|name| Scope { name, operator: Operator::Exists, values: Vec::new() });
    let mut scopes: Vec<_> = plain.chain(selector.get("matchExpressions").items().map(scope)).collect();
    scopes.sort();
    scopes
}

fn scope(expression: Json<'_>) -> Scope {
    let [name, operator, values] = expression.pick(["scopeName", "operator", "values"]);
    let operator = match &*operator.str() {
        "In" => Operator::In,
        "NotIn" => Operator::NotIn,
        "DoesNotExist" => Operator::DoesNotExist,
        _ => Operator::Exists,
    };
    let mut values = values.texts();
    values.sort();
    Scope { name: name.text(), operator, values }
}

fn limit_range(body: &Body<'_>) -> Amounts {
    let mut limits = Amounts::default();
    for item in body.spec.get("limits").items() {
        let subject = item.get("type").str();
        for (field, list) in item.members() {
            for (name, amount) in amounts(list).iter() {
                limits.set(&format!("{subject}.{field}.{name}").into(), amount);
            }
        }
    }
    limits
}

fn namespace(body: &Body<'_>) -> Namespace {
    let labels = body.labels.members().map(|(key, value)| Tag::label(&key, &value.str()));
    let annotations = body.annotations.members();
    let tags: Vec<_> = labels.chain(annotations.map(|(key, value)| Tag::annotation(&key, &value.str()))).collect();
    let mut namespace = Namespace {
        spec_finalizers: body.spec.get("finalizers").texts(),
        profile: tags.iter().map(|tag| tag.entry).fold(0, u64::wrapping_add),
        tags,
        labels: namespace_labels(body),
        ..Namespace::default()
    };
    for condition in conditions::all(body.status).filter(|condition| condition.status == "True") {
        match &*condition.kind {
            "NamespaceDeletionDiscoveryFailure" => namespace.undiscovered = api_services(&condition.message.str()),
            "NamespaceContentRemaining" | "NamespaceFinalizersRemaining" => {
                let earlier = namespace.remaining.map_or_else(String::new, |text| format!("{text}. "));
                namespace.remaining = Some(excerpt(&format!("{earlier}{}", condition.message.str())));
            }
            _ => {}
        }
    }
    namespace
}

/// The API server limits a label's length, but not how many there are. A log may hold anything.
fn namespace_labels(body: &Body<'_>) -> Vec<(Text, Text)> {
    const MAX_LABELS: usize = 128;
    const MAX_LABEL_BYTES: usize = 253 + 1 + 63 + 63;
    let labels = body.labels.members().map(|(key, value)| (Text::from(&*key), value.text()));
    let mut labels: Vec<_> = labels.filter(|(key, value)| key.len() + value.len() <= MAX_LABEL_BYTES).collect();
    labels.sort();
    labels.truncate(MAX_LABELS);
    labels
}

/// Takes the APIServices from `... server APIs: GROUP/VERSION: error, GROUP/VERSION: error`, which the [namespace
/// controller] puts in a condition.
///
/// [namespace controller]: https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/namespace/deletion/status_condition_utils.go
fn api_services(message: &str) -> Vec<ObjectKey> {
    let service = |word: &str| {
        let (group, version) = word.strip_suffix(':')?.split_once('/')?;
        let is_version = version.starts_with('v') && version.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_version.then(|| Resource::API_SERVICES.named("", &format!("{version}.{group}")))
    };
    let mut services: Vec<_> = message.split(' ').filter_map(service).collect();
    services.sort();
    services.dedup();
    services
}

fn job(body: &Body<'_>) -> Job {
    let holding = conditions::all(body.status).filter(|condition| condition.status == "True");
    let outcome = holding.filter_map(|condition| match &*condition.kind {
        "Complete" => Some(JobOutcome::Succeeded),
        "Failed" | "FailureTarget" => {
            Some(JobOutcome::Failed(excerpt(&format!("{}: {}", condition.reason, condition.message.str()))))
        }
        _ => None,
    });
    let annotations = body.annotations;
    let owners = products::all().owner_annotations().iter().map(|key| annotations.get(key));
    let values = body.labels.members().map(|(_, value)| value).chain(owners).filter(|value| value.exists());
    let outcome = outcome.last();
    let changes = body.status.get("conditions").items().map(|condition| condition.get("lastTransitionTime"));
    let (active_pods, lacking_pods) = workload::pods_of_job(body);
    Job {
        finished: outcome.as_ref().and_then(|_| changes.filter_map(Json::time).max()),
        active_pods,
        lacking_pods: Some(lacking_pods),
        claims: if outcome.is_none() { workload::claims(body.spec.get("template").get("spec")) } else { Vec::new() },
        outcome,
        cron_job: body
            .references
            .items()
            .find(|owner| owner.get("kind").str() == "CronJob")
            .map(|owner| owner.get("name").text()),
        is_suspended: body.spec.get("suspend").is_true(),
        hook: deployer::hook(annotations),
        // An annotation may say more after a colon.
        mentions: values.map(|value| Uid::of(value.str().split(':').next().unwrap_or_default())).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_failing_group_is_named_once() {
        let message = "Discovery failed for some groups, 2 failing: unable to retrieve the complete list of server \
                       APIs: metrics.k8s.io/v1beta1: stale GroupVersion discovery: metrics.k8s.io/v1beta1, \
                       acme.example.com/v1: Get \"https://10.0.0.1/apis\": EOF";
        let names: Vec<_> = api_services(message).iter().map(|key| key.name.clone()).collect();
        assert_eq!(names, ["v1.acme.example.com", "v1beta1.metrics.k8s.io"]);
    }
}
