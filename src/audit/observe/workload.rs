//! Reads whether a workload still wants pods, and what those would ask for.
//!
//! The rollout's arithmetic is that of
//! <https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/deployment/rolling.go>.

use super::conditions;
use super::detail::Body;
use super::pod_charge::requirements;
use crate::audit::Json;
use crate::model::{Amounts, Resource, StatedResources, Text, Workload};

/// The keys that a LimitRange's defaults usually fill.
const DEFAULTED: [&str; 4] = ["limits.cpu", "limits.memory", "requests.cpu", "requests.memory"];

#[inline(never)] // The benchmark counts its instructions.
pub fn read(body: &Body<'_>) -> Workload {
    let (spec, status, kind) = (body.spec, body.status, &body.key.resource);
    let [desired, template, claim_templates] = spec.pick(["replicas", "template", "volumeClaimTemplates"]);
    let [present, conditions] = status.pick(["replicas", "conditions"]);
    let (desired, present) = (desired.integer().unwrap_or(1), present.integer().unwrap_or(0));
    let count = |field: &str| status.get(field).integer().unwrap_or(0);
    let (wants_more, needs_surge) = if *kind == Resource::DEPLOYMENTS {
        let is_refused = conditions::listed(conditions)
            .any(|condition| condition.kind == "ReplicaFailure" && condition.status == "True");
        (is_refused, is_refused && deployment_needs_surge(spec, status))
    } else if *kind == Resource::STATEFUL_SETS {
        (desired > present, false)
    } else if *kind == Resource::DAEMON_SETS {
        let (desired, rolling) = (count("desiredNumberScheduled"), spec.get("updateStrategy").get("rollingUpdate"));
        let lacks_nodes = desired > count("currentNumberScheduled");
        let surges = desired > count("updatedNumberScheduled") && is_above_zero(rolling.get("maxSurge"));
        (lacks_nodes || surges, surges && !lacks_nodes)
    } else {
        (!spec.get("suspend").is_true(), false)
    };
    let template =
        if *kind == Resource::CRON_JOBS { spec.get("jobTemplate").get("spec").get("template") } else { template };
    let pod = template.get("spec");
    let containers = wants_more.then(|| pod.pick(["initContainers", "containers"]));
    let (replicas, present) = match kind {
        _ if *kind == Resource::CRON_JOBS => (0, 0),
        _ if *kind == Resource::DAEMON_SETS => (count("desiredNumberScheduled"), count("currentNumberScheduled")),
        _ => (desired, present),
    };
    Workload {
        wants_more,
        needs_surge,
        containers: containers.map(stated_keys).unwrap_or_default(),
        replicas: pod_count(replicas),
        lacking_pods: pod_count(replicas.saturating_sub(present)),
        claims: claims(pod),
        claim_templates: claim_templates.items().map(|claim| claim.get("metadata").get("name").text()).collect(),
        template: containers.and_then(|lists| stated(lists, |_, resources| with_implied_requests(resources))),
    }
}

pub fn claims(pod: Json<'_>) -> Vec<Text> {
    let claims = pod.get("volumes").items().map(|volume| volume.get("persistentVolumeClaim").get("claimName"));
    claims.filter(|name| name.exists()).map(Json::text).collect()
}

/// How many pods a Job has, and how many more it would run. With no `completions`, one success ends the work.
pub fn pods_of_job(body: &Body<'_>) -> (u32, u32) {
    let [active, succeeded] = body.status.pick(["active", "succeeded"]).map(|count| count.integer().unwrap_or(0));
    let [parallelism, completions] = body.spec.pick(["parallelism", "completions"]).map(Json::integer);
    let left = completions.map_or(if succeeded > 0 { 0 } else { i64::MAX }, |all| all.saturating_sub(succeeded));
    (pod_count(active), pod_count(parallelism.unwrap_or(1).min(left).saturating_sub(active)))
}

fn pod_count(count: i64) -> u32 {
    count.max(0).try_into().unwrap_or(u32::MAX)
}

fn stated_keys(lists: [Json<'_>; 2]) -> Vec<(Text, Vec<Text>)> {
    let containers = lists.into_iter().flat_map(Json::items);
    let keys = |container: Json<'_>| with_implied_requests(requirements(container.get("resources")));
    containers.map(|container| (container.get("name").text(), keys(container).names().cloned().collect())).collect()
}

fn deployment_needs_surge(spec: Json<'_>, status: Json<'_>) -> bool {
    let [pods, updated, available] =
        status.pick(["replicas", "updatedReplicas", "availableReplicas"]).map(|count| count.integer().unwrap_or(0));
    let (strategy, desired) = (spec.get("strategy"), spec.get("replicas").integer().unwrap_or(1));
    let [surge, unavailable] = strategy.get("rollingUpdate").pick(["maxSurge", "maxUnavailable"]);
    let may_lack = match unavailable.str().strip_suffix('%').map(str::parse::<i64>) {
        Some(percent) => desired.saturating_mul(percent.unwrap_or(0)) / 100,
        None => unavailable.integer().unwrap_or(0),
    };
    // With no surge, the controller lets one pod go whatever `maxUnavailable` comes to.
    let may_lack = if is_above_zero(surge) { may_lack } else { may_lack.max(1) };
    // New pods that never become available would stall it under any quota.
    let new_pods_work = updated == 0 || available >= pods;
    strategy.get("type").str() != "Recreate"
        && pods > updated
        && available <= desired.saturating_sub(may_lack)
        && new_pods_work
}

fn is_above_zero(count_or_percent: Json<'_>) -> bool {
    count_or_percent.scalar().trim_end_matches('%').parse().is_ok_and(|number: u64| number > 0)
}

/// The API server gives a container that has only a limit the same request, before any LimitRange is asked.
fn with_implied_requests(mut resources: Amounts) -> Amounts {
    for (name, limit) in resources.clone().iter() {
        let request = name.strip_prefix("limits.").map(|resource| Text::from(["requests.", resource].concat()));
        if let Some(request) = request.filter(|request| resources.get(request).is_none()) {
            resources.set(&request, limit);
        }
    }
    resources
}

/// A stored pod has its defaults already. The annotation reads `LimitRanger plugin set: cpu, memory request for
/// container app; memory limit for init container unpack`.
#[inline(never)] // The benchmark counts its instructions.
pub fn stated_in_pod(annotation: Json<'_>, init: Json<'_>, regular: Json<'_>) -> Option<StatedResources> {
    let annotation = annotation.str();
    let clauses = annotation.strip_prefix("LimitRanger plugin set: ")?.split("; ");
    let defaults: Vec<_> = clauses.filter_map(|clause| clause.split_once(" for ")).collect();
    stated([init, regular], |container, resources| {
        let given =
            || defaults.iter().filter(|(_, name)| *name == container).filter_map(|(what, _)| what.rsplit_once(' '));
        let is_default = |key: &str| {
            key.split_once("s.").is_some_and(|(side, resource)| {
                given().any(|(names, given_side)| given_side == side && names.split(", ").any(|name| name == resource))
            })
        };
        resources.iter().filter(|(key, _)| !is_default(key)).map(|(key, amount)| (key.clone(), amount)).collect()
    })
}

/// `own` gives what a container's author stated. It is `None` unless some container is incomplete and some key is stated.
fn stated([init, regular]: [Json<'_>; 2], own: impl Fn(&str, Amounts) -> Amounts) -> Option<StatedResources> {
    init.items().chain(regular.items()).nth(1)?;
    let (mut found, mut peak) = (StatedResources::default(), Amounts::default());
    for (container, is_init) in init.items().map(|one| (one, true)).chain(regular.items().map(|one| (one, false))) {
        let [name, resources, restart] = container.pick(["name", "resources", "restartPolicy"]);
        let title = [if is_init { "init container " } else { "container " }, &name.text()].concat();
        let mut resources = own(&title, requirements(resources));
        if DEFAULTED.iter().any(|key| resources.get(key).is_none()) {
            found.incomplete.push((title.into(), resources.names().cloned().collect()));
        }
        if is_init && restart.str() != "Always" {
            resources.add_all(&found.total);
            peak.raise_to(&resources);
        } else {
            found.total.add_all(&resources);
        }
    }
    found.total.raise_to(&peak);
    (!found.incomplete.is_empty() && !found.total.is_empty()).then_some(found)
}
