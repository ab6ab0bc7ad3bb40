//! Whether an object that a question names is known not to exist, for `--ignore-not-found`. Doubt is never absence.

use std::collections::BTreeSet;

use super::{Asked, Manifest, Question};
use crate::model::{ObjectKey, Resource};
use crate::report::Selector;

impl Question {
    pub(super) fn skips_object(&self, asked: &Asked<'_>, object: &str) -> bool {
        let Some(selector) = object.parse::<Selector>().ok().filter(|_| self.ignore_not_found) else { return false };
        let query = asked.query;
        if self.resolve(asked, object).is_ok_and(|key| query.object(&key).is_some()) {
            return false;
        }
        let namespace = self.namespace.as_deref().or(self.default_namespace.as_deref());
        let known = query.known_keys().chain(query.waiting_keys(&selector.name));
        let of_kind: Vec<_> = known.filter(|key| asked.shows(key) && selector.names_kind(&key.resource)).collect();
        let is_there = |key: &ObjectKey| namespace.is_none_or(|name| key.namespace.is_empty() || key.namespace == name);
        let namesakes = of_kind.iter().filter(|key| key.name == selector.name && is_there(key));
        let mut meant: BTreeSet<_> = namesakes.map(|key| ObjectKey::clone(key)).collect();
        if meant.is_empty() {
            // Others of its kind show whether it has a namespace. With none, the proof must cover the whole cluster.
            let places: BTreeSet<_> = of_kind.iter().map(|key| (&key.resource, key.namespace.is_empty())).collect();
            for (resource, is_global) in places {
                meant.insert(
                    resource.clone().named(namespace.filter(|_| !is_global).unwrap_or_default(), &selector.name),
                );
            }
        }
        if meant.is_empty() {
            meant.insert(Resource::parse(&selector.resource).named("", &selector.name));
        }
        meant.iter().all(|key| asked.shows(key) && query.is_absent(key))
    }

    /// A manifest does not say whether its kind has namespaces, so it must be absent either way.
    pub(super) fn skips_manifest(&self, asked: &Asked<'_>, manifest: &Manifest) -> bool {
        if !self.ignore_not_found || self.find(asked.query, manifest).is_some() {
            return false;
        }
        let (query, resource) = (asked.query, Resource::guess(&manifest.group, &manifest.kind));
        // With no namespace named anywhere, the object that is meant may be in any.
        let is_placed = manifest.namespace.is_some() || self.namespace.is_some() || self.default_namespace.is_some();
        let is_namesake = |key: &ObjectKey| key.is(&resource) && key.name == manifest.name.as_str() && asked.shows(key);
        if !is_placed && query.known_keys().any(|key| is_namesake(key) && query.object(key).is_some()) {
            return false;
        }
        let keys = [manifest.namespace.as_deref().unwrap_or(self.namespace()), ""]
            .map(|namespace| resource.clone().named(namespace, &manifest.name));
        let has_gone =
            |key: &ObjectKey| asked.shows(key) && query.finished_deletion(key).is_some() && query.is_absent(key);
        keys.iter().any(has_gone) || keys.iter().all(|key| asked.shows(key) && query.is_absent(key))
    }
}
