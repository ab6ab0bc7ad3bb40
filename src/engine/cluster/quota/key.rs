//! What a ResourceQuota's keys and scopes select.
//!
//! Kubernetes' side of this is in
//! <https://github.com/kubernetes/kubernetes/blob/master/pkg/quota/v1/evaluator/core/pods.go>.

use super::usage::ObjectCharge;
use crate::engine::cluster::Object;
use crate::model::{Operator, Quantity, Resource, Scope, Text, Traits};

/// The meaning of one key of `hard`.
#[derive(Clone, Debug, PartialEq)]
pub struct QuotaKey {
    pub resource: Resource,
    /// The charge to add up. `None` counts the objects.
    pub amount: Option<Text>,
}

impl QuotaKey {
    /// This is `None` for a key that Kubernetes does not track.
    pub fn of(key: &str) -> Option<Self> {
        let count = |resource| Some(Self { resource, amount: None });
        let sum = |resource, name: &str| Some(Self { resource, amount: Some(name.into()) });
        match key {
            "configmaps"
            | "secrets"
            | "replicationcontrollers"
            | "resourcequotas"
            | "services"
            | "persistentvolumeclaims" => count(Resource::new("", key)),
            "services.loadbalancers" | "services.nodeports" => sum(Resource::SERVICES, key),
            "pods" | "limits.cpu" | "limits.memory" | "limits.ephemeral-storage" => sum(Resource::PODS, key),
            _ if key.starts_with("count/") => count(Resource::parse(&key["count/".len()..])),
            _ if key == "requests.storage" || key.contains(".storageclass.storage.k8s.io/") => {
                sum(Resource::CLAIMS, key)
            }
            _ if key.ends_with(".deviceclass.resource.k8s.io/devices") => sum(Resource::RESOURCE_CLAIMS, key),
            _ if key.starts_with("requests.") => sum(Resource::PODS, key),
            _ if matches!(key, "cpu" | "memory" | "ephemeral-storage") || key.starts_with("hugepages-") => {
                sum(Resource::PODS, &format!("requests.{key}"))
            }
            _ => None,
        }
    }

    /// What one object adds to this key of a quota with these scopes.
    pub fn share_of(&self, object: &Object, scopes: &[Scope]) -> Quantity {
        if object.key.is(&self.resource) {
            self.share_of_charge(&ObjectCharge::of(object), scopes)
        } else {
            Quantity::ZERO
        }
    }

    pub fn share_of_charge(&self, entry: &ObjectCharge, scopes: &[Scope]) -> Quantity {
        if !selects(scopes, &self.resource, entry.traits()) {
            return Quantity::ZERO;
        }
        match &self.amount {
            None => Quantity::whole(1),
            Some(name) => entry.amounts().map_or(Quantity::ZERO, |amounts| amounts.get_or_zero(name)),
        }
    }
}

/// Scopes are ANDed, and each applies to one kind only.
#[inline]
pub fn selects(scopes: &[Scope], resource: &Resource, traits: &Traits) -> bool {
    scopes.is_empty() || all_select(scopes, resource, traits)
}

fn all_select(scopes: &[Scope], resource: &Resource, traits: &Traits) -> bool {
    let is_pod = *resource == Resource::PODS;
    scopes.iter().all(|scope| match scope.name.as_str() {
        "Terminating" => is_pod && traits.has_deadline,
        "NotTerminating" => is_pod && !traits.has_deadline,
        "BestEffort" => is_pod && traits.best_effort,
        "NotBestEffort" => is_pod && !traits.best_effort,
        "CrossNamespacePodAffinity" => is_pod && traits.cross_namespace_affinity,
        "PriorityClass" => is_pod && selects_class(scope, &traits.classes),
        "VolumeAttributesClass" => *resource == Resource::CLAIMS && selects_class(scope, &traits.classes),
        _ => false,
    })
}

fn selects_class(scope: &Scope, classes: &[Text]) -> bool {
    match scope.operator {
        Operator::Exists => !classes.is_empty(),
        Operator::DoesNotExist => classes.is_empty(),
        Operator::In => classes.iter().any(|class| scope.values.contains(class)),
        Operator::NotIn => classes.is_empty() || classes.iter().any(|class| !scope.values.contains(class)),
    }
}
