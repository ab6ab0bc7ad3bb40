//! The quotas and LimitRanges of one namespace, as they would be once the manifests' own have been applied.

use std::collections::BTreeMap;

use crate::engine::cluster::{Cluster, Object, QuotaKey};
use crate::engine::facts::{contents, sight};
use crate::model::figures::{ManifestFigures, Shape};
use crate::model::{Amounts, BlindSpot, Detail, ObjectKey, Quantity, Resource, Scope, Text};

/// Kubernetes puts the ServiceAccount `default` and the ConfigMap `kube-root-ca.crt` into every new namespace.
const IN_EVERY_NAMESPACE: [&str; 2] = ["serviceaccounts", "configmaps"];

pub struct Limits<'a> {
    pub cluster: &'a Cluster,
    pub namespace: &'a Text,
    pub quotas: Vec<QuotaInForce>,
    /// Each has keys such as `Container.max.cpu`.
    pub ranges: BTreeMap<ObjectKey, Amounts>,
    /// The namespace is known not to exist yet.
    is_new: bool,
}

pub struct QuotaInForce {
    pub key: ObjectKey,
    pub scopes: Vec<Scope>,
    pub limits: Vec<Limit>,
    pub is_in_manifests: bool,
}

/// One key of a quota.
pub struct Limit {
    pub name: Text,
    pub counts: QuotaKey,
    pub hard: Quantity,
    pub used: Option<Quantity>,
}

impl<'a> Limits<'a> {
    pub fn new(cluster: &'a Cluster, namespace: &'a Text, manifests: &[(ObjectKey, &ManifestFigures)]) -> Self {
        let is_new = sight::exists(cluster, &ObjectKey::namespace_named(namespace)).is_no();
        let mut limits = Self { cluster, namespace, quotas: Vec::new(), ranges: BTreeMap::new(), is_new };
        let mut quotas = BTreeMap::new();
        for object in limits.existing(&Resource::QUOTAS).chain(limits.existing(&Resource::LIMIT_RANGES)) {
            match &object.detail {
                Some(Detail::LimitRange(range)) => drop(limits.ranges.insert(object.key.clone(), range.clone())),
                Some(Detail::Quota(quota)) => {
                    // A quota with no status yet is about to be enforced.
                    let hard = if quota.hard.is_empty() { &quota.declared } else { &quota.hard };
                    quotas.insert(object.key.clone(), limits.in_force(&object.key, hard, &quota.scopes));
                }
                _ => {}
            }
        }
        for (key, figures) in manifests {
            match &figures.shape {
                Shape::LimitRange(range) => drop(limits.ranges.insert(key.clone(), range.clone())),
                Shape::Quota { hard, scopes } => {
                    quotas.insert(
                        key.clone(),
                        QuotaInForce { is_in_manifests: true, ..limits.in_force(key, hard, scopes) },
                    );
                }
                _ => {}
            }
        }
        Self { quotas: quotas.into_values().collect(), ..limits }
    }

    fn in_force(&self, key: &ObjectKey, hard: &Amounts, scopes: &[Scope]) -> QuotaInForce {
        let existing =
            self.cluster.objects().get(key).filter(|object| object.quota().is_some_and(|quota| quota.scopes == scopes));
        let limits = hard.iter().filter_map(|(name, hard)| {
            let counts = QuotaKey::of(name)?;
            let charged = existing.and_then(|quota| contents::charged(self.cluster, quota, name));
            Some(Limit { name: name.clone(), hard, used: charged.or_else(|| self.count(&counts, scopes)), counts })
        });
        QuotaInForce { key: key.clone(), scopes: scopes.to_vec(), limits: limits.collect(), is_in_manifests: false }
    }

    fn count(&self, counts: &QuotaKey, scopes: &[Scope]) -> Option<Quantity> {
        if self.is_new {
            return Some(Quantity::whole(IN_EVERY_NAMESPACE.contains(&counts.resource.to_string().as_str()).into()));
        }
        contents::countable(self.cluster, self.namespace, counts, scopes)
    }

    pub fn existing(&self, resource: &Resource) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.cluster.objects().members_of_kind(self.namespace, resource)
    }

    pub fn knows_all(&self, resource: &Resource) -> bool {
        self.is_new || contents::knows_all(self.cluster, resource, self.namespace)
    }

    /// Whether any quota has a key for this resource that passes the test.
    pub fn any_limit(&self, resource: &Resource, test: impl Fn(&QuotaInForce, &Limit) -> bool) -> bool {
        self.quotas
            .iter()
            .any(|quota| quota.limits.iter().any(|limit| limit.counts.resource == *resource && test(quota, limit)))
    }

    /// The name of the one default class of this kind, or none if there is none. The error says why that is not known.
    pub fn default_class(&self, kind: &Resource) -> Result<Option<Text>, BlindSpot> {
        let classes: Vec<_> = self.cluster.objects().members_of_kind("", kind).collect();
        let is_read = |class: &&Object| matches!(class.detail, Some(Detail::Class { .. }));
        let mut defaults =
            classes.iter().filter(|class| matches!(class.detail, Some(Detail::Class { is_default: true, .. })));
        match (defaults.next(), defaults.next()) {
            (Some(_), Some(_)) => Err(BlindSpot {
                summary: format!(
                    "More than one {} is marked as the default, and the quotas treat them differently.",
                    kind.singular()
                ),
                remedy: "Name the class in the manifests.".to_owned(),
            }),
            (only, _) if contents::knows_all(self.cluster, kind, "") && classes.iter().all(is_read) => {
                Ok(only.map(|class| class.key.name.clone()))
            }
            _ => Err(self.unseen_in(kind, "the cluster", "which of them is the default")),
        }
    }

    /// A blind spot for a kind of the namespace. `hidden` is a clause, as in "which hides ...".
    pub fn unseen(&self, resource: &Resource, hidden: &str) -> BlindSpot {
        self.unseen_in(resource, &format!("namespace {}", self.namespace), hidden)
    }

    pub fn unseen_in(&self, resource: &Resource, place: &str, hidden: &str) -> BlindSpot {
        let remedy = if sight::has_past(self.cluster) {
            "Give a log that has every write to them, or a listing with --baseline, or ask the cluster with --context."
        } else {
            "Ask the cluster as a user who may list them. A dump must include them: if it has none, kubelimbo cannot \
             tell whether any exist."
        };
        BlindSpot {
            summary: format!("The {resource} of {place} are not all known, so kubelimbo cannot check {hidden}."),
            remedy: remedy.to_owned(),
        }
    }
}
