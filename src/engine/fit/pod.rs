//! What a pod would be charged, and whether it would get as far as the quotas' arithmetic.
//!
//! The steps are the API server's, in its order: defaulting, the admission plugins that change a pod, validation, the
//! LimitRanges' bounds, and the [quota evaluator's] constraints.
//!
//! [quota evaluator's]: https://github.com/kubernetes/kubernetes/blob/master/pkg/quota/v1/evaluator/core/pods.go

use super::limit_range::{self, Subject};
use super::limits::Limits;
use super::{FitCause, FitProblem, NamespaceFit};
use crate::engine::cluster::selects;
use crate::model::figures::{ContainerFigures, ContainerRole, PodFigures};
use crate::model::wording::{kubectl, list, remedy};
use crate::model::{Amounts, BlindSpot, Charge, Detail, ObjectKey, Quantity, Resource, Text, Traits, Verdict};

/// A quota that has one of these refuses a container that does not set it. They also decide a pod's quality of service.
const COMPUTE: [&str; 4] = ["requests.cpu", "requests.memory", "limits.cpu", "limits.memory"];

/// `owner` is the manifest that it comes from.
pub fn admit(limits: &Limits<'_>, owner: &ObjectKey, pod: &PodFigures, fit: &mut NamespaceFit) -> Charge {
    let mut containers = pod.containers.clone();
    containers.iter_mut().for_each(|container| request_the_limits(&mut container.resources));
    let pod_level = with_default_requests(&pod.pod_level, &containers);
    let mut doubts: Vec<_> = containers
        .iter_mut()
        .filter_map(|container| limit_range::give_defaults(limits, &mut container.resources))
        .collect();
    if !limits.knows_all(&Resource::LIMIT_RANGES) {
        doubts.push(limits.unseen(&Resource::LIMIT_RANGES, "their defaults and their bounds"));
    }
    let mut amounts = total(&containers);
    pod_level.iter().for_each(|(name, amount)| amounts.set(name, amount));
    let class = priority_class(limits, pod).unwrap_or_else(|spot| {
        doubts.push(spot);
        None
    });
    let traits = Traits {
        has_deadline: pod.has_deadline,
        best_effort: !COMPUTE.iter().any(|key| amounts.get_or_zero(key).is_positive()),
        cross_namespace_affinity: pod.cross_namespace_affinity,
        classes: Vec::from_iter(class),
    };

    let earlier_problems = fit.problems.len();
    fit.problems.extend(invalid(limits, owner, &containers, &pod_level));
    let each = containers.iter().map(|container| Subject {
        kind: "Container",
        title: title(container),
        resources: &container.resources,
    });
    let whole = Subject { kind: "Pod", title: "the pod".to_owned(), resources: &amounts };
    limit_range::check(limits, owner, &each.chain([whole]).collect::<Vec<_>>(), fit);
    // A pod that states its own resources need not state its containers'.
    if pod_level.is_empty() {
        fit.problems.extend(unspecified(limits, owner, &containers, &traits));
    }
    for spot in doubts {
        fit.problems[earlier_problems..].iter_mut().for_each(|problem| problem.verdict = Verdict::Unknown);
        fit.doubt(spot);
    }
    add_overhead(limits, pod, &mut amounts, fit);
    amounts.set(&Text::new_inline("pods"), Quantity::whole(1));
    Charge { amounts, traits }
}

fn title(container: &ContainerFigures) -> String {
    format!("{}container {}", if container.role == ContainerRole::Main { "" } else { "init " }, container.name)
}

/// A limit with no request is the request too. That comes before any LimitRange's default.
fn request_the_limits(resources: &mut Amounts) {
    for (name, limit) in resources.clone().iter() {
        let request = name.strip_prefix("limits.").map(|resource| Text::from(format!("requests.{resource}")));
        if let Some(request) = request.filter(|request| resources.get(request).is_none()) {
            resources.set(&request, limit);
        }
    }
}

/// A pod with limits of its own requests what its containers do, or else those limits.
fn with_default_requests(stated: &Amounts, containers: &[ContainerFigures]) -> Amounts {
    let mut pod_level = stated.clone();
    if stated.names().any(|name| name.starts_with("limits.")) {
        for (name, amount) in
            total(containers).iter().filter(|(name, _)| matches!(name.as_str(), "requests.cpu" | "requests.memory"))
        {
            pod_level.set(name, stated.get(name).unwrap_or(amount));
        }
        request_the_limits(&mut pod_level);
    }
    pod_level
}

/// Init containers run one at a time, each beside the sidecars that started before it.
fn total(containers: &[ContainerFigures]) -> Amounts {
    let (mut total, mut peak) = (Amounts::default(), Amounts::default());
    for container in containers {
        if container.role == ContainerRole::Init {
            let mut running = container.resources.clone();
            running.add_all(&total);
            peak.raise_to(&running);
        } else {
            total.add_all(&container.resources);
        }
    }
    total.raise_to(&peak);
    total
}

fn priority_class(limits: &Limits<'_>, pod: &PodFigures) -> Result<Option<Text>, BlindSpot> {
    let matters =
        limits.any_limit(&Resource::PODS, |quota, _| quota.scopes.iter().any(|scope| scope.name == "PriorityClass"));
    if pod.priority_class.is_empty() && matters {
        return limits.default_class(&Resource::new("scheduling.k8s.io", "priorityclasses"));
    }
    Ok(Some(pod.priority_class.clone()).filter(|name| !name.is_empty()))
}

/// A RuntimeClass's overhead adds to requests, and to those limits that are set.
fn add_overhead(limits: &Limits<'_>, pod: &PodFigures, amounts: &mut Amounts, fit: &mut NamespaceFit) {
    if pod.runtime_class.is_empty() || !limits.any_limit(&Resource::PODS, |_, _| true) {
        return;
    }
    let key = Resource::new("node.k8s.io", "runtimeclasses").named("", &pod.runtime_class);
    let Some(Detail::Class { overhead, .. }) =
        limits.cluster.objects().get(&key).and_then(|class| class.detail.as_ref())
    else {
        return fit.doubt(BlindSpot {
            summary: format!("Nothing shows {key}, so the overhead that it adds to pods is not counted."),
            remedy: "Create it first, or ask as a user who may list runtimeclasses.".to_owned(),
        });
    };
    for (resource, amount) in overhead.iter() {
        amounts.add(&format!("requests.{resource}").into(), amount);
        let limit = Text::from(format!("limits.{resource}"));
        if amounts.get_or_zero(&limit).is_positive() {
            amounts.add(&limit, amount);
        }
    }
}

/// Validation comes after the defaults, so a default can make a pod invalid.
fn invalid(
    limits: &Limits<'_>,
    owner: &ObjectKey,
    containers: &[ContainerFigures],
    pod_level: &Amounts,
) -> Option<FitProblem> {
    let of_containers =
        containers.iter().find_map(|container| request_above_limit(&title(container), &container.resources));
    let (key, fault) = of_containers
        .or_else(|| request_above_limit("the pod", pod_level))
        .or_else(|| above_pod_level(containers, pod_level))?;
    let giver = limit_range::giver(limits, &key);
    let default =
        giver.map_or_else(String::new, |range| format!(" A container that leaves out {key} gets it from {range}."));
    let command = giver.map_or_else(
        || "kubectl explain pod.spec.containers.resources".to_owned(),
        |range| kubectl("describe", range, ""),
    );
    Some(FitProblem {
        verdict: Verdict::Blocked,
        cause: FitCause::ResourcesInvalid,
        objects: vec![owner.clone()],
        root: giver.unwrap_or(owner).clone(),
        summary: format!("The API server refuses the pod of {owner} as invalid: {fault}.{default}"),
        remedy: remedy(format!("Set {key} in the manifest, so that its requests and limits agree."), command),
    })
}

/// Gives the key that is too low, and a clause that says so.
fn request_above_limit(title: &str, resources: &Amounts) -> Option<(Text, String)> {
    resources.iter().find_map(|(name, limit)| {
        let resource = name.strip_prefix("limits.")?;
        let request = resources.get(&format!("requests.{resource}")).filter(|request| *request > limit)?;
        let [request, limit] = [request, limit].map(|amount| amount.spelled_for(resource));
        Some((name.clone(), format!("{title} requests {request} {resource}, above its limit of {limit}")))
    })
}

/// The containers' requests together, and each main container's limits, must be within the pod's own.
fn above_pod_level(containers: &[ContainerFigures], pod_level: &Amounts) -> Option<(Text, String)> {
    let together = total(containers);
    pod_level.iter().find_map(|(name, own)| {
        let main = containers.iter().filter(|container| container.role == ContainerRole::Main);
        let asked = if name.starts_with("requests.") {
            together.get(name)
        } else {
            main.filter_map(|container| container.resources.get(name)).max()
        };
        let [asked, own] = [asked.filter(|asked| *asked > own)?, own].map(|amount| amount.spelled_for(name));
        Some((name.clone(), format!("its containers have {name}={asked}, above the pod's own {own}")))
    })
}

fn unspecified(
    limits: &Limits<'_>,
    owner: &ObjectKey,
    containers: &[ContainerFigures],
    traits: &Traits,
) -> Option<FitProblem> {
    limits.quotas.iter().filter(|quota| selects(&quota.scopes, &Resource::PODS, traits)).find_map(|quota| {
        let is_limited = |key: &&str| quota.limits.iter().any(|limit| limit.counts.amount.as_deref() == Some(*key));
        let is_lacking = |key: &&str| containers.iter().any(|container| container.resources.get(key).is_none());
        let missing: Vec<_> = COMPUTE.into_iter().filter(is_limited).filter(is_lacking).collect();
        let lacking =
            containers.iter().filter(|container| missing.iter().any(|key| container.resources.get(key).is_none()));
        let advice = "Set them on every container, init containers too, or add a LimitRange with defaults.";
        (!missing.is_empty()).then(|| FitProblem {
            verdict: Verdict::Blocked,
            cause: FitCause::ResourcesUnspecified,
            objects: vec![owner.clone()],
            root: quota.key.clone(),
            summary: format!(
                "{} requires every container to set {}, and {owner} leaves that out of {}.",
                quota.key,
                list(&missing),
                list(lacking.map(title))
            ),
            remedy: remedy(advice, kubectl("describe", &quota.key, "")),
        })
    })
}
