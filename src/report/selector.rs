//! `RESOURCE/NAME`, written as loosely as kubectl allows.

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::engine::Query;
use crate::model::wording::list;
use crate::model::{ObjectKey, Resource, Text};
use crate::products;

#[derive(Clone, Debug)]
pub struct Selector {
    /// The kind, as it was typed but in lower case.
    pub resource: String,
    pub name: Text,
}

impl FromStr for Selector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('/').filter(|(resource, name)| !resource.is_empty() && !name.is_empty());
        let (resource, name) =
            parts.ok_or("expected RESOURCE/NAME, such as namespace/shop, pvc/data or pool/tenant-a")?;
        Ok(Self { resource: resource.to_lowercase(), name: name.into() })
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}", self.resource, self.name)
    }
}

impl Selector {
    /// The one object that is meant, live or gone. The error says what comes closest.
    pub fn resolve(&self, query: &Query<'_>, namespace: Option<&str>) -> Result<ObjectKey, String> {
        self.resolve_among(query, namespace, |_| true)
    }

    /// This is like [`Self::resolve`], as if there were no objects but those that are visible.
    pub fn resolve_among(
        &self,
        query: &Query<'_>,
        namespace: Option<&str>,
        is_visible: impl Fn(&ObjectKey) -> bool,
    ) -> Result<ObjectKey, String> {
        let pools = query.pools();
        let named: BTreeSet<_> = pools
            .iter()
            .filter(|it| it.name == self.name || it.object.name == self.name)
            .map(|it| &it.object)
            .collect();
        let is_pool = |key: &ObjectKey| {
            let is_declared = || query.declared_namespace(key).is_some_and(|it| *it == self.name);
            self.resource == "pool" && (named.contains(key) || is_declared())
        };
        let findings = query.open_findings().into_iter().chain(query.resolved_findings());
        let known = findings.flat_map(|finding| finding.roots.iter().chain([&finding.object]));
        let known = known.chain(query.known_keys()).chain(query.waiting_keys(&self.name));
        let known: Vec<_> = known.chain(pools.iter().map(|pool| &pool.object)).collect();
        let known = known.into_iter();
        let is_there = |key: &ObjectKey| namespace.is_none_or(|name| key.namespace.is_empty() || key.namespace == name);
        let is_meant = |key: &&ObjectKey| is_pool(key) || self.names(key) && is_there(key);
        let mut exact: BTreeSet<_> = known.clone().filter(is_meant).filter(|key| is_visible(key)).collect();
        // As in kubectl, `services` and `nodes` are the core group's, which has no name to be told apart by.
        if exact.iter().any(|key| key.resource.group.is_empty() && !is_pool(key)) {
            exact.retain(|key| key.resource.group.is_empty());
        }
        match Vec::from_iter(exact.iter().copied())[..] {
            [key] => Ok(ObjectKey::clone(key)),
            [] => {
                let is_near = |key: &&ObjectKey| {
                    key.name == self.name
                        || strsim::osa_distance(&key.name, &self.name) <= 2 && self.names_kind(&key.resource)
                };
                let near: BTreeSet<_> = known.filter(is_near).filter(|key| is_visible(key)).collect();
                let mut near = Vec::from_iter(near);
                near.sort_by_key(|key| key.name != self.name);
                let place = namespace.map_or_else(String::new, |name| format!(" in namespace {name}"));
                let hint = if near.is_empty() { String::new() } else { format!("; it has {}", list(near)) };
                Err(format!("{} has no {}/{}{place}{hint}", query.source(), self.resource, self.name))
            }
            _ => {
                let spelled = exact.iter().map(|key| match key.namespace.as_str() {
                    "" => format!("{}/{}", key.resource, key.name),
                    namespace => format!("{}/{} -n {namespace}", key.resource, key.name),
                });
                Err(format!("{}/{} is ambiguous: it may be {}", self.resource, self.name, list(spelled)))
            }
        }
    }

    fn names(&self, key: &ObjectKey) -> bool {
        key.name == self.name && self.names_kind(&key.resource)
    }

    pub fn names_kind(&self, resource: &Resource) -> bool {
        let (word, group) = self.resource.split_once('.').unwrap_or((&self.resource, ""));
        let plural = resource.plural.as_str();
        let is_spelled_out = matches!(plural.strip_prefix(word), Some("" | "s" | "es")) || word == resource.singular();
        (is_spelled_out || products::all().is_short_name(word, plural)) && resource.is_in_group_called(group)
    }
}
