//! Finds the objects that `-l`, `--field-selector` or `--all` stand for. A source that may have missed one is an error,
//! since a verdict on some of them says nothing of the rest.

use std::collections::BTreeSet;

use super::Failure;
use super::connection::Connection;
use crate::kube_api::{Context, Discovery, Dump, LabelSelector, RequestError, is_listed};
use crate::model::wording::list;
use crate::model::{ListingScope, ObjectKey, Resource};
use crate::report::Selector;

pub struct Matching {
    /// The flag that asked, for messages.
    pub flag: &'static str,
    pub types: Vec<String>,
    pub labels: LabelSelector,
    pub fields: Option<String>,
    /// It is empty for every namespace, and `None` for the default one.
    pub namespace: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum MatchError {
    #[error(
        "{0} needs a live cluster or a dump, because {1} does not keep every object and its labels; name the objects, \
         or give their manifests with -f"
    )]
    NoListing(&'static str, &'static str),
    #[error("--field-selector needs a live cluster, because only an API server knows the fields that it selects by")]
    FieldsOfDump,
    #[error("the type `all` needs a live cluster; name the types, as in `deploy,svc`")]
    CategoryOfDump,
    #[error("the dump does not show that it has all {1}, so {0} may miss some; name the objects, or dump them with -A")]
    PartialDump(&'static str, Resource),
    #[error("nothing matches in namespace default, but something does in {0}; name the namespace with -n, or use -A")]
    Elsewhere(String),
    #[error("nothing matches, because no namespace {0} is known; check --namespace, or add --ignore-not-found")]
    UnknownNamespace(String),
    #[error("no type called {0} is known to be served; `kubectl api-resources` lists them")]
    UnknownType(String),
    #[error("the type {0} is ambiguous: it may be {1}")]
    AmbiguousType(String, String),
    #[error("kubelimbo does not follow Events, so it cannot say what becomes of them")]
    Events,
    #[error("API discovery fails for {0}, so it is not known which types `all` stands for; name the types")]
    Undiscovered(String),
    #[error("cannot tell which {1} {0} stands for, because listing them failed: {2}")]
    Unlisted(&'static str, Resource, RequestError),
}

impl Matching {
    /// `source` is what was chosen in place of a cluster or a dump.
    pub fn refused_by(&self, source: &'static str) -> MatchError {
        if self.fields.is_some() { MatchError::FieldsOfDump } else { MatchError::NoListing(self.flag, source) }
    }

    /// The API server does the matching, as it would for kubectl.
    pub fn in_cluster(&self, connection: &Connection) -> Result<Vec<ObjectKey>, Failure> {
        tokio::runtime::Runtime::new()?.block_on(async {
            let context = connection.open().await?;
            let discovery = super::live::discover(&context).await?;
            let Context { api, namespace, .. } = &context;
            let namespace = self.namespace.as_ref().unwrap_or(namespace);
            let mut keys = Vec::new();
            for resource in self.resources(&discovery)? {
                let found = api.select(&discovery, &resource, namespace, &self.labels, self.fields.as_deref()).await;
                keys.extend(found.map_err(|error| MatchError::Unlisted(self.flag, resource, error))?);
            }
            Ok(keys)
        })
    }

    /// The dump must have been read with these labels.
    pub fn in_dump(&self, dump: &Dump) -> Result<Vec<ObjectKey>, MatchError> {
        if self.fields.is_some() {
            return Err(MatchError::FieldsOfDump);
        }
        if self.types.iter().any(|word| word == "all") {
            return Err(MatchError::CategoryOfDump);
        }
        let resources = self.resources(&dump.discovery)?;
        let is_whole = |resource: &Resource| {
            let mut listings = dump.snapshot.listings.iter();
            listings.any(|listing| listing.resource == *resource && listing.scope != ListingScope::Part)
        };
        if let Some(resource) = resources.iter().find(|resource| !is_whole(resource)) {
            return Err(MatchError::PartialDump(self.flag, resource.clone()));
        }
        let namespace = self.namespace.as_deref().unwrap_or("default");
        let is_in_scope =
            |key: &&ObjectKey| namespace.is_empty() || key.namespace.is_empty() || key.namespace == namespace;
        let of_types = dump.selected.iter().filter(|key| resources.contains(&key.resource));
        let (found, elsewhere): (Vec<_>, Vec<_>) = of_types.partition(is_in_scope);
        // A dump does not say which namespace the user's kubectl would use, so `default` is only a guess.
        if self.namespace.is_none() && found.is_empty() && !elsewhere.is_empty() {
            let namespaces: BTreeSet<_> = elsewhere.iter().map(|key| &key.namespace).collect();
            return Err(MatchError::Elsewhere(list(namespaces)));
        }
        Ok(found.into_iter().cloned().collect())
    }

    fn resources(&self, discovery: &Discovery) -> Result<BTreeSet<Resource>, MatchError> {
        let mut resources = BTreeSet::new();
        for word in &self.types {
            let (meant, members) = (resources_called(discovery, word), discovery.category(word));
            match meant[..] {
                [resource] if is_listed(resource) => resources.extend([resource.clone()]),
                [resource, ..] if !is_listed(resource) => return Err(MatchError::Events),
                [] if members.is_empty() => return Err(MatchError::UnknownType(word.clone())),
                [] if !discovery.unavailable.is_empty() => {
                    return Err(MatchError::Undiscovered(list(&discovery.unavailable)));
                }
                [] => resources.extend(members.into_iter().cloned()),
                _ => return Err(MatchError::AmbiguousType(word.clone(), list(meant))),
            }
        }
        Ok(resources)
    }
}

/// Every resource that a word may stand for. As in kubectl, Kubernetes' own beat custom ones of the same name.
pub fn resources_called<'a>(discovery: &'a Discovery, word: &str) -> Vec<&'a Resource> {
    let selector = Selector { resource: word.to_owned(), name: Default::default() };
    let is_meant = |resource: &&Resource| selector.names_kind(resource) || discovery.is_called(resource, word);
    let mut meant: Vec<_> = discovery.endpoints.keys().filter(is_meant).collect();
    let rank = |resource: &Resource| (!resource.is_built_in(), !resource.group.is_empty());
    let best = meant.iter().map(|resource| rank(resource)).min();
    meant.retain(|resource| Some(rank(resource)) == best);
    meant
}
