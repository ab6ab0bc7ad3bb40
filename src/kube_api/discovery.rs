//! Which resources an API server has, and where it serves them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Deserialize;

use super::client::{Api, RequestError, failed};
use crate::model::{ObjectKey, Resource, Text};

/// One request gives every group, with those of a dead APIService marked as stale. Before Kubernetes 1.27 the answer
/// is the plain list of groups.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";
const GROUP_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Discovery {
    /// Every resource that can be listed and deleted, at its preferred version.
    pub endpoints: BTreeMap<Resource, Endpoint>,
    /// Each `GROUP/VERSION` that does not answer.
    pub unavailable: Vec<String>,
    /// These are served, but cannot be both listed and deleted.
    others: BTreeSet<Resource>,
}

/// Where a resource is served.
#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub(super) prefix: String,
    pub(super) kind: Text,
    pub(super) is_namespaced: bool,
    pub(super) can_be_watched: bool,
    short_names: Vec<String>,
    categories: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Groups {
    items: Vec<AggregatedGroup>,
    groups: Vec<PlainGroup>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AggregatedGroup {
    metadata: Named,
    /// The preferred one comes first.
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PlainGroup {
    name: String,
    preferred_version: Version,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
    kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    freshness: String,
    resources: Vec<Served>,
}

/// It has the fields of both forms of discovery.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Served {
    #[serde(alias = "resource")]
    name: String,
    kind: String,
    response_kind: Option<Named>,
    namespaced: bool,
    scope: String,
    verbs: Option<Vec<String>>,
    short_names: Vec<String>,
    categories: Vec<String>,
}

/// Events are not listed. They are many, and expire by themselves even if they have a finalizer.
pub fn is_listed(resource: &Resource) -> bool {
    !matches!(resource.parts(), ("" | "events.k8s.io", "events"))
}

impl Api {
    pub async fn discover(&self) -> Result<Discovery, RequestError> {
        let (all, core) =
            tokio::join!(self.document("/apis", AGGREGATED), self.document("/api/v1", "application/json"));
        let (Groups { items, groups }, Version { resources: core, .. }) = (all?, core?);
        let mut discovery = Discovery::default();
        discovery.add("", "v1", core);
        for AggregatedGroup { metadata: Named { name: group, .. }, versions } in items {
            for Version { version, freshness, resources } in versions {
                if freshness == "Stale" {
                    discovery.unavailable.push(format!("{group}/{version}"));
                } else {
                    discovery.add(&group, &version, resources);
                }
            }
        }
        for PlainGroup { name: group, preferred_version, mut versions } in groups {
            versions.sort_by_key(|it| it.version != preferred_version.version);
            for Version { version, .. } in versions {
                let path = format!("/apis/{group}/{version}");
                match tokio::time::timeout(GROUP_TIMEOUT, self.document::<Version>(&path, "application/json")).await {
                    Ok(Ok(served)) => discovery.add(&group, &version, served.resources),
                    _ => discovery.unavailable.push(format!("{group}/{version}")),
                }
            }
        }
        Ok(discovery)
    }

    async fn document<T: for<'a> Deserialize<'a>>(&self, path: &str, accept: &str) -> Result<T, RequestError> {
        let reply = self.get(path, accept).await?.successful()?;
        serde_json::from_str(&reply.body).map_err(|error| failed(format!("{path} is not API discovery: {error}")))
    }
}

impl Discovery {
    fn add(&mut self, group: &str, version: &str, resources: Vec<Served>) {
        let prefix = if group.is_empty() { format!("/api/{version}") } else { format!("/apis/{group}/{version}") };
        for served in resources {
            let has = |verb: &&str| served.verbs.iter().flatten().any(|it| it == verb);
            if ["list", "delete"].iter().all(has) && !served.name.contains('/') {
                let can_be_watched = has(&"watch");
                self.endpoints.entry(Resource::new(group, &served.name)).or_insert(Endpoint {
                    prefix: prefix.clone(),
                    kind: served.response_kind.map_or(served.kind, |it| it.kind).into(),
                    is_namespaced: served.namespaced || served.scope == "Namespaced",
                    can_be_watched,
                    short_names: served.short_names,
                    categories: served.categories,
                });
            } else {
                self.others.insert(Resource::new(group, &served.name));
            }
        }
    }

    /// Adds a resource that a dump shows to be served. It has no path, since nothing is asked of it.
    pub(super) fn assume(&mut self, resource: &Resource, kind: &Text, is_namespaced: bool, short_names: &[Text]) {
        let short_names = short_names.iter().map(ToString::to_string).collect();
        let endpoint = Endpoint {
            prefix: String::new(),
            kind: kind.clone(),
            is_namespaced,
            can_be_watched: false,
            short_names,
            categories: Vec::new(),
        };
        self.endpoints.entry(resource.clone()).or_insert(endpoint);
    }

    /// The CRD to ask about, if a custom resource is not served although its group has not failed.
    pub(super) fn definition_of_unserved(&self, resource: &Resource) -> Option<ObjectKey> {
        let has_failed = self.has_failed_for(resource);
        let is_served = self.endpoints.contains_key(resource) || self.others.contains(resource);
        (!is_served && !has_failed && !resource.is_built_in()).then(|| Resource::CRDS.named("", &resource.to_string()))
    }

    /// Whether a version of its group does not answer.
    pub fn has_failed_for(&self, resource: &Resource) -> bool {
        self.unavailable.iter().any(|version| version.split('/').next() == Some(&resource.group))
    }

    pub fn is_namespaced(&self, resource: &Resource) -> bool {
        self.endpoints.get(resource).is_some_and(|endpoint| endpoint.is_namespaced)
    }

    pub(super) fn kinds(&self) -> Vec<(Text, Resource)> {
        self.endpoints.iter().map(|(resource, endpoint)| (endpoint.kind.clone(), resource.clone())).collect()
    }

    pub fn resource_of(&self, group: &str, kind: &str) -> Option<&Resource> {
        self.endpoints.iter().find(|(it, endpoint)| it.group == group && endpoint.kind == kind).map(|(it, _)| it)
    }

    /// The resource that a short name or a kind stands for. As in kubectl, Kubernetes' own come first. It is `None` for
    /// a kind that several groups have, since only the object's name can then tell them apart.
    pub fn resolve(&self, word: &str) -> Option<&Resource> {
        let rank = |resource: &Resource| (!resource.is_built_in(), !resource.group.is_empty());
        let meant = || self.endpoints.iter().filter(|(resource, _)| self.is_called(resource, word));
        let (best, _) = meant().min_by_key(|(resource, _)| rank(resource))?;
        let rivals =
            meant().filter(|(other, endpoint)| rank(other) == rank(best) && endpoint.kind.eq_ignore_ascii_case(word));
        (rivals.count() < 2).then_some(best)
    }

    /// Whether a word is its kind or one of its short names, with or without its group.
    pub fn is_called(&self, resource: &Resource, word: &str) -> bool {
        let (name, group) = word.split_once('.').unwrap_or((word, ""));
        let has_name = |endpoint: &Endpoint| {
            endpoint.kind.eq_ignore_ascii_case(name) || endpoint.short_names.iter().any(|short| short == name)
        };
        resource.is_in_group_called(group) && self.endpoints.get(resource).is_some_and(has_name)
    }

    /// The resources of a category, such as `all`.
    pub fn category(&self, name: &str) -> Vec<&Resource> {
        let members = self.endpoints.iter().filter(|(_, endpoint)| endpoint.categories.iter().any(|own| own == name));
        members.map(|(resource, _)| resource).collect()
    }
}
