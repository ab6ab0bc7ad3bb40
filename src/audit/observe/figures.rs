//! Reduces a manifest to the figures that admission goes by, with the defaults that the API server gives its spec.

use super::detail::{self, Body};
use super::{charge, deployer, pod_charge};
use crate::audit::{Json, JsonError};
use crate::model::figures::{
    ClaimFigures, ContainerFigures, ContainerRole, LabelRequirement, ManifestFigures, Placement, PodCount, PodFigures,
    Shape, Toleration, UpdateStrategy, WorkloadFigures,
};
use crate::model::{Amounts, Detail, Hook, ObjectKey, Operator, Quantity, Resource, Text};

const DEFAULT_HISTORY_LIMIT: u32 = 10;

#[derive(Debug, thiserror::Error)]
pub enum FiguresError {
    #[error(transparent)]
    Json(#[from] JsonError),
    #[error("it has no apiVersion, no kind or no metadata.name")]
    Unnamed,
    #[error("its pod has no container")]
    NoContainer,
    #[error("{0} is {1}, which is not a quantity of zero or more")]
    NotQuantity(Text, Text),
    #[error("{0} is not a count")]
    NotCount(Text),
    /// It has the manifest's kind and name.
    #[error("{0}: {1}")]
    In(String, Box<Self>),
}

/// Returns `None` for a manifest that is not applied, which is a hook for a delete.
pub fn read_figures(manifest: Json<'_>) -> Result<Option<ManifestFigures>, FiguresError> {
    let [version, kind, metadata] = manifest.pick(["apiVersion", "kind", "metadata"]);
    let [name, prefix, namespace, annotations] = metadata.pick(["name", "generateName", "namespace", "annotations"]);
    let (version, kind, is_generated) = (version.str(), kind.text(), name.str().is_empty());
    let name = if is_generated { prefix } else { name }.text();
    if version.is_empty() || kind.is_empty() || name.is_empty() {
        return Err(FiguresError::Unnamed);
    }
    let hook = deployer::hook(annotations);
    if hook == Some(Hook::OnDelete) {
        return Ok(None);
    }
    let group = version.rsplit_once('/').map_or("", |(group, _)| group);
    let key = Resource::guess(group, &kind).named("", &name);
    Ok(Some(ManifestFigures {
        shape: shape(&body(&key, manifest))
            .map_err(|error| FiguresError::In(format!("{kind} {name}"), error.into()))?,
        group: group.into(),
        kind,
        namespace: Some(namespace.text()).filter(|name| !name.is_empty()),
        name,
        is_recreated: is_generated || hook.is_some(),
    }))
}

/// A manifest's status is never applied, so it is left out.
fn body<'a>(key: &'a ObjectKey, whole: Json<'a>) -> Body<'a> {
    let [metadata, spec] = whole.pick(["metadata", "spec"]);
    let ([annotations, labels], absent) = (metadata.pick(["annotations", "labels"]), whole.absent());
    Body { key, whole, annotations, labels, spec, managed_fields: absent, references: absent, status: absent }
}

fn shape(body: &Body<'_>) -> Result<Shape, FiguresError> {
    Ok(match body.key.resource.parts() {
        ("", "pods") => Shape::Pod(Box::new(pod_figures(body.key, body.spec)?)),
        ("", "persistentvolumeclaims") => Shape::Claim(claim(body.key, body.whole, body.whole.absent())?),
        ("batch", "cronjobs") => {
            let mut job = workload(body.key, body.spec.get("jobTemplate").get("spec"))?;
            if body.spec.get("suspend").is_true() {
                job.strategy = UpdateStrategy::Paused;
            }
            Shape::Workload(Box::new(job))
        }
        ("apps", "deployments" | "statefulsets" | "daemonsets" | "replicasets")
        | ("batch", "jobs")
        | ("", "replicationcontrollers") => Shape::Workload(Box::new(workload(body.key, body.spec)?)),
        _ => match detail::read(body) {
            Some(Detail::Service { charge, .. } | Detail::Claim(charge)) => {
                Shape::Charged(charge.amounts.clone().positive())
            }
            Some(Detail::Quota(quota)) => {
                check_quantities(body.spec.get("hard"))?;
                Shape::Quota { hard: quota.declared, scopes: quota.scopes }
            }
            Some(Detail::LimitRange(limits)) => {
                body.spec
                    .get("limits")
                    .items()
                    .flat_map(Json::members)
                    .try_for_each(|(_, list)| check_quantities(list))?;
                Shape::LimitRange(with_implied_defaults(limits))
            }
            _ => Shape::Counted,
        },
    })
}

/// The API server fills in a LimitRange's container defaults from its other fields, in this order.
fn with_implied_defaults(mut limits: Amounts) -> Amounts {
    for (from, to) in [("max", "default"), ("default", "defaultRequest"), ("min", "defaultRequest")] {
        for (name, amount) in limits.clone().iter() {
            let implied =
                name.strip_prefix(&format!("Container.{from}.")).map(|resource| format!("Container.{to}.{resource}"));
            if let Some(implied) = implied.filter(|implied| limits.get(implied).is_none()) {
                limits.set(&implied.into(), amount);
            }
        }
    }
    limits
}

fn workload(key: &ObjectKey, spec: Json<'_>) -> Result<WorkloadFigures, FiguresError> {
    let (kind, template) = (key.resource.plural.as_str(), spec.get("template").get("spec"));
    let replicas = if matches!(kind, "jobs" | "cronjobs") {
        let parallelism = number(spec.get("parallelism"))?.unwrap_or(1);
        Some(parallelism.min(number(spec.get("completions"))?.unwrap_or(parallelism)))
    } else {
        number(spec.get("replicas"))?
    };
    let templates = spec.get("volumeClaimTemplates").items();
    Ok(WorkloadFigures {
        pod: pod_figures(key, template)?,
        replicas,
        strategy: strategy(kind, spec)?,
        claim_templates: templates
            .map(|template| claim(key, template, template.get("metadata").get("name")))
            .collect::<Result<_, _>>()?,
        first_ordinal: number(spec.get("ordinals").get("start"))?.unwrap_or(0),
        history_limit: number(spec.get("revisionHistoryLimit"))?.unwrap_or(DEFAULT_HISTORY_LIMIT),
        placement: (kind == "daemonsets").then(|| placement(template)),
    })
}

fn strategy(kind: &str, spec: Json<'_>) -> Result<UpdateStrategy, FiguresError> {
    let strategy = spec.get(if kind == "deployments" { "strategy" } else { "updateStrategy" });
    let [surge, unavailable, partition] =
        strategy.get("rollingUpdate").pick(["maxSurge", "maxUnavailable", "partition"]);
    let rolling = |usual_surge, usual_unavailable| -> Result<_, FiguresError> {
        Ok(UpdateStrategy::Rolling {
            surge: pod_count(surge)?.unwrap_or(usual_surge),
            unavailable: pod_count(unavailable)?.unwrap_or(usual_unavailable),
        })
    };
    Ok(match (kind, &*strategy.get("type").str()) {
        _ if spec.get("paused").is_true() || spec.get("suspend").is_true() => UpdateStrategy::Paused,
        (_, "OnDelete") | ("replicasets" | "replicationcontrollers", _) => UpdateStrategy::OnDelete,
        ("deployments", "" | "RollingUpdate") => rolling(PodCount::Percent(25), PodCount::Percent(25))?,
        ("daemonsets", _) => rolling(PodCount::Pods(0), PodCount::Pods(1))?,
        ("statefulsets", _) => UpdateStrategy::OneByOne { partition: number(partition)?.unwrap_or(0) },
        _ => UpdateStrategy::Recreate,
    })
}

fn pod_figures(key: &ObjectKey, spec: Json<'_>) -> Result<PodFigures, FiguresError> {
    let mut containers = Vec::new();
    for (list, role) in [("initContainers", ContainerRole::Init), ("containers", ContainerRole::Main)] {
        for container in spec.get(list).items() {
            let [name, resources, restart] = container.pick(["name", "resources", "restartPolicy"]);
            let role =
                if role == ContainerRole::Init && restart.str() == "Always" { ContainerRole::Sidecar } else { role };
            containers.push(ContainerFigures { name: name.text(), role, resources: requirements(resources)? });
        }
    }
    if containers.is_empty() {
        return Err(FiguresError::NoContainer);
    }
    let volumes = spec
        .get("volumes")
        .items()
        .map(|volume| (volume.get("ephemeral").get("volumeClaimTemplate"), volume.get("name")));
    Ok(PodFigures {
        containers,
        pod_level: requirements(spec.get("resources"))?,
        has_deadline: spec.get("activeDeadlineSeconds").exists(),
        cross_namespace_affinity: pod_charge::crosses_namespaces(spec.get("affinity")),
        priority_class: spec.get("priorityClassName").text(),
        runtime_class: spec.get("runtimeClassName").text(),
        claims: volumes
            .filter(|(template, _)| template.exists())
            .map(|(template, name)| claim(key, template, name))
            .collect::<Result<_, _>>()?,
    })
}

fn claim(key: &ObjectKey, claim: Json<'_>, name: Json<'_>) -> Result<ClaimFigures, FiguresError> {
    let body = body(key, claim);
    check_quantities(body.spec.get("resources").get("requests"))?;
    let classes = [body.spec.get("storageClassName"), body.annotations.get("volume.beta.kubernetes.io/storage-class")];
    Ok(ClaimFigures::new(name.text(), charge::volume_claim(&body), !classes.into_iter().any(Json::is_string)))
}

fn placement(spec: Json<'_>) -> Placement {
    let labels = spec.get("nodeSelector").members();
    let selector: Vec<_> = labels
        .map(|(key, value)| LabelRequirement { key: (*key).into(), operator: Operator::In, values: vec![value.text()] })
        .collect();
    let term = |term: Json<'_>| {
        let expressions = term.get("matchExpressions").items().map(label_requirement);
        let requirements = expressions.chain(selector.iter().cloned().map(Some)).collect::<Option<Vec<_>>>();
        requirements.filter(|_| term.get("matchFields").items().next().is_none())
    };
    let required = spec.get("affinity").get("nodeAffinity").get("requiredDuringSchedulingIgnoredDuringExecution");
    let terms = if required.exists() {
        required.get("nodeSelectorTerms").items().map(term).collect()
    } else {
        Some(vec![selector.clone()])
    };
    let toleration = |toleration: Json<'_>| {
        let [key, operator, value, effect] = toleration.pick(["key", "operator", "value", "effect"]).map(Json::text);
        Toleration { key, value: (operator != "Exists").then_some(value), effect }
    };
    let mut tolerations: Vec<_> = spec.get("tolerations").items().map(toleration).collect();
    // The DaemonSet controller adds these to every pod.
    let unschedulable =
        ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"].map(|key| (key, "NoSchedule"));
    let network = spec.get("hostNetwork").is_true().then_some(("network-unavailable", "NoSchedule"));
    for (key, effect) in
        [("not-ready", "NoExecute"), ("unreachable", "NoExecute")].into_iter().chain(unschedulable).chain(network)
    {
        tolerations.push(Toleration {
            key: format!("node.kubernetes.io/{key}").into(),
            value: None,
            effect: effect.into(),
        });
    }
    Placement { terms: terms.filter(|_| spec.get("nodeName").str().is_empty()), tolerations }
}

fn label_requirement(expression: Json<'_>) -> Option<LabelRequirement> {
    let [key, operator, values] = expression.pick(["key", "operator", "values"]);
    let operator = match &*operator.str() {
        "In" => Operator::In,
        "NotIn" => Operator::NotIn,
        "Exists" => Operator::Exists,
        "DoesNotExist" => Operator::DoesNotExist,
        _ => return None,
    };
    Some(LabelRequirement { key: key.text(), operator, values: values.texts() })
}

fn requirements(resources: Json<'_>) -> Result<Amounts, FiguresError> {
    resources.pick(["requests", "limits"]).into_iter().try_for_each(check_quantities)?;
    Ok(pod_charge::requirements(resources))
}

/// To skip a quantity that cannot be read would be to say that it fits.
fn check_quantities(list: Json<'_>) -> Result<(), FiguresError> {
    let is_bad = |value: Json<'_>| {
        value.exists() && Quantity::parse(&value.scalar()).is_none_or(|amount| amount < Quantity::ZERO)
    };
    match list.members().find(|(_, value)| is_bad(*value)) {
        Some((name, value)) => Err(FiguresError::NotQuantity(super::excerpt(&name), super::excerpt(value.raw()))),
        None => Ok(()),
    }
}

fn number(value: Json<'_>) -> Result<Option<u32>, FiguresError> {
    let count = value.integer().and_then(|count| u32::try_from(count).ok());
    if value.exists() && count.is_none() { Err(FiguresError::NotCount(super::excerpt(value.raw()))) } else { Ok(count) }
}

fn pod_count(value: Json<'_>) -> Result<Option<PodCount>, FiguresError> {
    match value.str().strip_suffix('%').and_then(|percent| percent.parse().ok()) {
        Some(percent) => Ok(Some(PodCount::Percent(percent))),
        None => Ok(number(value)?.map(PodCount::Pods)),
    }
}
