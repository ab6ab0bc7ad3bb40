//! Reads what a pod charges to quotas.
//!
//! This mirrors the [pod quota evaluator], and [`PodRequests` and `PodLimits`], which it calls.
//!
//! [pod quota evaluator]: https://github.com/kubernetes/kubernetes/blob/master/pkg/quota/v1/evaluator/core/pods.go
//! [`PodRequests` and `PodLimits`]: https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/component-helpers/resource/helpers.go

use std::rc::Rc;
use std::sync::Arc;

use super::memo::Memo;
use super::pod::ContainerStatus;
use super::{conditions, workload};
use crate::audit::Json;
use crate::model::{Amounts, Charge, Quantity, Recent, StatedResources, Text, Traits, term};

/// A pod's containers, init containers, overhead, own resources, affinity, deadline, priority class and QoS class, and
/// the annotation that lists a LimitRange's defaults.
pub type Fields<'a> = [Json<'a>; 9];

thread_local! {
    /// Most writes to a pod leave these fields as they were: two in three in `healthy-churn`, and five in six in a log of
    /// real kubelets. Reading them takes 4,500 instructions or more.
    static DEMANDS: Memo<Rc<Demand>, 9> = Memo::of(|fields| Rc::new(Demand::of(fields)));
    static REQUIREMENTS: Memo<Amounts> = Memo::of(|[resources]| {
        let [requests, limits] = resources.pick(["requests", "limits"]);
        prefixed("limits", limits).chain(prefixed("requests", requests)).collect()
    });
    static ALLOCATIONS: Memo<Amounts> = Memo::of(|[allocated]| prefixed("requests", allocated).collect());
    /// Pods with equal charges share one copy. In a replay of 50,000 pods, each takes 380 bytes less than if their
    /// charges differ.
    static CHARGES: Recent<Arc<Charge>> = Recent::new();
}

/// What a pod asks for.
struct Demand {
    /// Init containers come first.
    containers: Vec<Container>,
    /// This holds unless a container is being resized.
    charge: Arc<Charge>,
    stated: Option<Box<StatedResources>>,
}

struct Container {
    name: Text,
    role: Role,
    wanted: Amounts,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Init,
    Sidecar,
    Regular,
}

/// Returns the charge, and what the pod's author stated if a LimitRange has added to that.
pub fn read(
    fields: Fields<'_>,
    statuses: &[ContainerStatus<'_>],
    pod_status: Json<'_>,
) -> (Arc<Charge>, Option<Box<StatedResources>>) {
    let demand = DEMANDS.with(|memo| memo.read(fields));
    let resized = |container: &Container| container.actual(statuses).filter(|actual| *actual != container.wanted);
    if demand.containers.iter().all(|container| resized(container).is_none()) {
        return (demand.charge.clone(), demand.stated.clone());
    }
    let is_infeasible =
        conditions::all(pod_status).any(|it| it.kind == "PodResizePending" && it.reason == "Infeasible");
    let total = total(&demand.containers, |container| {
        let Some(mut actual) = resized(container) else { return container.wanted.clone() };
        if !is_infeasible {
            actual.raise_to(&container.wanted);
        }
        actual
    });
    (charge(total, fields), demand.stated.clone())
}

impl Demand {
    fn of(fields @ [regular, init, .., defaults]: Fields<'_>) -> Self {
        let mut containers = Vec::new();
        for container in init.items() {
            let [name, resources, restart] = container.pick(["name", "resources", "restartPolicy"]);
            let role = if restart.str() == "Always" { Role::Sidecar } else { Role::Init };
            containers.push(Container { name: Text::new(name.str()), role, wanted: requirements(resources) });
        }
        for container in regular.items() {
            let [name, resources] = container.pick(["name", "resources"]);
            containers.push(Container {
                name: Text::new(name.str()),
                role: Role::Regular,
                wanted: requirements(resources),
            });
        }
        // With a single container there are no others that state their resources.
        let stated = (containers.len() > 1).then(|| workload::stated_in_pod(defaults, init, regular)).flatten();
        let charge = charge(total(&containers, |container| container.wanted.clone()), fields);
        Self { containers, charge, stated: stated.map(Box::new) }
    }
}

impl Container {
    /// What the kubelet has really given it, which differs from the spec during a resize.
    fn actual(&self, statuses: &[ContainerStatus<'_>]) -> Option<Amounts> {
        let is_own = |status: &&ContainerStatus<'_>| {
            status.is_init == (self.role == Role::Sidecar) && self.name == *status.name.str()
        };
        let status =
            statuses.iter().find(is_own).filter(|status| self.role != Role::Init && status.resources.exists())?;
        let mut actual = requirements(status.resources);
        actual.raise_to(&ALLOCATIONS.with(|memo| memo.read([status.allocated])));
        Some(actual)
    }
}

/// Init containers run one at a time, each beside the sidecars that started before it.
fn total(containers: &[Container], amounts_of: impl Fn(&Container) -> Amounts) -> Amounts {
    let (mut total, mut peak) = (Amounts::default(), Amounts::default());
    for container in containers {
        let mut amounts = amounts_of(container);
        if container.role == Role::Init {
            amounts.add_all(&total);
            peak.raise_to(&amounts);
        } else {
            total.add_all(&amounts);
        }
    }
    total.raise_to(&peak);
    total
}

/// `amounts` is the total of the containers.
fn charge(
    mut amounts: Amounts,
    [_, _, overhead, pod_level, affinity, deadline, priority, class, _]: Fields<'_>,
) -> Arc<Charge> {
    if pod_level.exists() {
        apply_pod_level(&mut amounts, pod_level);
    }
    let asks_for_nothing = || !amounts.iter().any(|(name, amount)| amount.is_positive() && is_cpu_or_memory(name));
    let traits = Traits {
        has_deadline: deadline.exists(),
        best_effort: if class.exists() { class.str() == "BestEffort" } else { asks_for_nothing() },
        cross_namespace_affinity: affinity.exists() && crosses_namespaces(affinity),
        classes: Some(priority.term()).filter(|name| !name.is_empty()).into_iter().collect(),
    };
    add_overhead(&mut amounts, overhead);
    amounts.set(&Text::new_inline("pods"), Quantity::whole(1));
    CHARGES.with(|recent| recent.share(Charge { amounts, traits }.into()))
}

fn apply_pod_level(amounts: &mut Amounts, resources: Json<'_>) {
    let overrides = requirements(resources);
    for (name, amount) in overrides.iter().filter(|(name, _)| is_cpu_or_memory(name) || name.contains(".hugepages-")) {
        amounts.set(name, amount);
    }
}

/// Overhead adds to requests, and to those limits that are set.
fn add_overhead(amounts: &mut Amounts, overhead: Json<'_>) {
    for (name, amount) in prefixed("requests", overhead).chain(prefixed("limits", overhead)) {
        if name.starts_with("requests.") || amounts.get_or_zero(&name).is_positive() {
            amounts.add(&name, amount);
        }
    }
}

/// Reads a `ResourceRequirements`, under the names that quotas use.
pub fn requirements(resources: Json<'_>) -> Amounts {
    REQUIREMENTS.with(|memo| memo.read([resources]))
}

fn prefixed(prefix: &str, list: Json<'_>) -> impl Iterator<Item = (Text, Quantity)> {
    list.members().filter_map(move |(name, value)| Some((term(&[prefix, ".", &name].concat()), value.quantity()?)))
}

fn is_cpu_or_memory(name: &str) -> bool {
    matches!(name, "requests.cpu" | "requests.memory" | "limits.cpu" | "limits.memory")
}

pub fn crosses_namespaces(affinity: Json<'_>) -> bool {
    affinity.pick(["podAffinity", "podAntiAffinity"]).into_iter().any(|rules| {
        let [required, preferred] = rules.pick([
            "requiredDuringSchedulingIgnoredDuringExecution",
            "preferredDuringSchedulingIgnoredDuringExecution",
        ]);
        let mut terms = required.items().chain(preferred.items().map(|weighted| weighted.get("podAffinityTerm")));
        terms.any(|term| term.get("namespaces").items().next().is_some() || term.get("namespaceSelector").exists())
    })
}
