//! Finds an object in a scanned cluster. What could not be read is never said to be missing.

use super::live::Scanned;
use super::matching::resources_called;
use crate::kube_api::{advise_grant, is_listed};
use crate::model::snapshot::{Omission, Omitted};
use crate::model::wording::list;
use crate::model::{BlindSpot, ObjectKey, Resource};
use crate::report::{Manifest, Selector};

/// [`Scanned::describe`] puts it in words.
pub enum LookupError {
    /// There is no such object, or there are several.
    NoSingleObject {
        reason: String,
    },
    Unread(BlindSpot),
}

impl Scanned {
    /// Finds an object by any name that discovery has for its kind. As in kubectl, no `namespace` means the context's.
    pub fn resolve(&self, object: &Selector, namespace: Option<&str>) -> Result<ObjectKey, LookupError> {
        let (query, namespace) = (self.engine.query(), namespace.unwrap_or(&self.context_namespace));
        let (subject, is_pool) = (object.to_string(), object.resource == "pool");
        let mut object = object.clone();
        if let Some(resource) = self.discovery.resolve(&object.resource).filter(|_| !is_pool) {
            object.resource = resource.to_string();
        }
        let mut kinds: Vec<_> = self.discovery.endpoints.keys().filter(|kind| object.names_kind(kind)).collect();
        // Another group's `services` must not stand in for the core group's, when those cannot be read.
        if kinds.iter().any(|kind| kind.group.is_empty()) {
            kinds.retain(|kind| kind.group.is_empty());
        }
        let found = object.resolve(&query, Some(namespace));
        let is_read = |key: &ObjectKey| is_pool || kinds.contains(&&key.resource) && query.object(key).is_some();
        if !found.as_ref().is_ok_and(is_read) {
            let unread = match &kinds[..] {
                _ if is_pool => self.any_unread(&subject, None),
                [] => self.undiscovered(&subject, |_| true),
                kinds => kinds.iter().find_map(|kind| self.unread_kind(&subject, kind, namespace, &object.name)),
            };
            if let Some(spot) = unread {
                return Err(LookupError::Unread(spot));
            }
        }
        found.map_err(|reason| LookupError::NoSingleObject { reason })
    }

    /// Whether its type is served and was read, and has no such object. kubectl too refuses a type that is not served.
    pub fn lacks(&self, object: &Selector, namespace: &str) -> bool {
        let (query, resources) = (self.engine.query(), resources_called(&self.discovery, &object.resource));
        let is_absent = |resource: &&Resource| {
            let home = if self.discovery.is_namespaced(resource) { namespace } else { "" };
            is_listed(resource)
                && query.object(&Resource::clone(resource).named(home, &object.name)).is_none()
                && self.unread_kind("", resource, namespace, &object.name).is_none()
        };
        object.resource != "pool" && !resources.is_empty() && resources.iter().all(is_absent)
    }

    /// Leaves out the objects that have gone since they were selected. It fails if one could not be read.
    pub fn still_there(&self, keys: Vec<ObjectKey>) -> Result<Vec<ObjectKey>, String> {
        let query = self.engine.query();
        let (present, missing): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| query.object(key).is_some());
        let unread = |key: &ObjectKey| self.unread_kind(&key.to_string(), &key.resource, &key.namespace, &key.name);
        missing.iter().find_map(unread).map_or(Ok(present), |spot| Err(self.sentence(&spot)))
    }

    /// Why a manifest's object would not have been listed, if it existed.
    pub fn unread_manifest(&self, manifest: &Manifest, namespace: &str) -> Option<BlindSpot> {
        let subject = format!("{} {}", manifest.kind, manifest.name);
        let namespace = manifest.namespace.as_deref().unwrap_or(namespace);
        match self.discovery.resource_of(&manifest.group, &manifest.kind) {
            Some(kind) => self.unread_kind(&subject, kind, namespace, &manifest.name),
            None => self.undiscovered(&subject, |group| group == manifest.group),
        }
    }

    /// Why a namespace would not have been listed, if it existed.
    pub fn unread_namespace(&self, name: &str) -> Option<BlindSpot> {
        self.unread_kind(&format!("namespace {name}"), &Resource::NAMESPACES, "", name)
    }

    /// Why something that may be of any kind, such as a Helm release, would not have been seen.
    pub fn any_unread(&self, subject: &str, namespace: Option<&str>) -> Option<BlindSpot> {
        let hides = |omission: &&Omission| match &omission.reason {
            Omitted::Confined { namespace: only, .. } => namespace != Some(only),
            Omitted::Forbidden(_) | Omitted::Failed(_) | Omitted::Undiscovered(_) => true,
        };
        let BlindSpot { summary, remedy } = &self.omissions.iter().find(hides)?.blind_spot;
        Some(BlindSpot { summary: format!("{}. {summary}", self.doubt(subject)), remedy: remedy.clone() })
    }

    fn unread_kind(&self, subject: &str, kind: &Resource, namespace: &str, name: &str) -> Option<BlindSpot> {
        let (home, refused) = if *kind == Resource::NAMESPACES {
            (name, format!("get namespace {name}"))
        } else if self.discovery.is_namespaced(kind) {
            (namespace, format!("list {kind} in namespace {namespace}"))
        } else {
            ("", format!("list {kind}"))
        };
        let (why, remedy) = self.omissions.iter().find_map(|omission| match &omission.reason {
            Omitted::Forbidden(kinds) if kinds.contains(kind) => {
                Some((format!("this user may not {refused} (forbidden)"), advise_grant([kind])))
            }
            Omitted::Confined { kinds, namespace: only } if kinds.contains(kind) && only != home => Some((
                format!("listing {kind} in the whole cluster is forbidden, so only namespace {only} was read"),
                "Give its namespace with -n, or use an account that may list them in every namespace.".to_owned(),
            )),
            Omitted::Failed(errors) => errors.get(kind).map(|error| {
                (format!("the API server fails to list {kind} ({error})"), "Fix that error, and try again.".to_owned())
            }),
            _ => None,
        })?;
        Some(BlindSpot { summary: format!("{}: {why}.", self.doubt(subject)), remedy })
    }

    fn undiscovered(&self, subject: &str, may_serve_it: impl Fn(&str) -> bool) -> Option<BlindSpot> {
        self.omissions.iter().find_map(|omission| {
            let Omitted::Undiscovered(versions) = &omission.reason else { return None };
            let mut suspects = versions.iter().filter(|version| version.split('/').next().is_some_and(&may_serve_it));
            let first = suspects.next()?;
            let suspects = list([first].into_iter().chain(suspects));
            let summary =
                format!("{}: its kind is unknown, and API discovery fails for {suspects}.", self.doubt(subject));
            Some(BlindSpot { summary, remedy: omission.blind_spot.remedy.clone() })
        })
    }

    fn doubt(&self, subject: &str) -> String {
        format!("Cannot tell whether {subject} exists in {}", self.origin.with_address())
    }

    /// A blind spot for standard error, with commands that reach this cluster.
    pub fn sentence(&self, spot: &BlindSpot) -> String {
        let mut spot = spot.clone();
        self.origin.destination.direct_blind_spot(&mut spot);
        format!("{} {}", spot.summary, spot.remedy)
    }

    pub fn describe(&self, error: &LookupError) -> String {
        match error {
            LookupError::Unread(spot) => self.sentence(spot),
            LookupError::NoSingleObject { reason } => format!("in {}, {reason}", self.origin.with_address()),
        }
    }
}
