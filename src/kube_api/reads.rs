//! Sends a set of reads side by side, and says what their failures hide.

use std::collections::{BTreeMap, BTreeSet};

use tokio::task::JoinSet;

use super::client::{Api, Filter, ListPage, ListRequest, RequestError};
use super::discovery::{Discovery, Endpoint};
use super::grant::advise_grant;
use crate::model::snapshot::{Omission, Omitted};
use crate::model::wording::list;
use crate::model::{BlindSpot, ObjectKey, Resource, Text};
use crate::products::{OwnerLabels, is_read_in_full};

const MAX_CONCURRENT_READS: usize = 8;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Read {
    pub resource: Resource,
    /// It is empty for all namespaces.
    pub namespace: Text,
    pub filter: Filter,
    pub is_whole: bool,
}

pub type Outcomes = BTreeMap<Read, Result<ListPage, RequestError>>;

impl Read {
    /// It asks for metadata alone, unless a rule needs more of every object of the kind.
    pub fn list(resource: &Resource, namespace: &str) -> Self {
        Self { is_whole: is_read_in_full(resource), ..Self::bodies(resource, namespace) }
    }

    pub fn bodies(resource: &Resource, namespace: &str) -> Self {
        Self { resource: resource.clone(), namespace: namespace.into(), filter: Filter::None, is_whole: true }
    }

    pub fn object(key: &ObjectKey) -> Self {
        Self { filter: Filter::Name(key.name.clone()), ..Self::bodies(&key.resource, &key.namespace) }
    }

    pub fn events(namespace: &str, fields: String) -> Self {
        Self { filter: Filter::Fields(fields), ..Self::bodies(&Resource::new("", "events"), namespace) }
    }

    pub fn warnings(namespace: &str) -> Self {
        Self::events(namespace, "type=Warning".to_owned())
    }

    pub fn workload_events(namespace: &str) -> Self {
        Self::events(namespace, "involvedObject.apiVersion=apps/v1".to_owned())
    }

    /// The Jobs that a deployer has labelled as its own, in whichever namespace.
    pub fn jobs_labelled_for(deployer: &ObjectKey, keys: &OwnerLabels) -> Self {
        let labels = format!("{}={},{}={}", keys.namespace, deployer.namespace, keys.name, deployer.name);
        Self { filter: Filter::Labels(labels), ..Self::bodies(&Resource::JOBS, "") }
    }

    /// Whether it gives every object of its resource.
    pub fn is_complete(&self) -> bool {
        self.namespace.is_empty() && self.filter == Filter::None
    }

    async fn send(&self, api: &Api, endpoint: &Endpoint) -> Result<ListPage, RequestError> {
        let Self { resource, namespace, filter, is_whole } = self;
        let request = ListRequest { resource, endpoint, namespace, filter, is_whole: *is_whole, has_notes: true };
        match filter {
            Filter::Name(name) => api.object(&request, name).await,
            Filter::None | Filter::Fields(_) | Filter::Labels(_) => api.every_page(&request).await,
        }
    }
}

/// A read of a resource that is not served has no outcome.
pub async fn send_all(api: &Api, discovery: &Discovery, reads: impl IntoIterator<Item = Read>) -> Outcomes {
    let (mut running, mut outcomes) = (JoinSet::new(), Outcomes::new());
    for read in reads {
        let Some(endpoint) = discovery.endpoints.get(&read.resource).cloned() else { continue };
        if running.len() >= MAX_CONCURRENT_READS {
            outcomes.extend(running.join_next().await.and_then(Result::ok));
        }
        let api = api.clone();
        running.spawn(async move {
            let outcome = read.send(&api, &endpoint).await;
            (read, outcome)
        });
    }
    outcomes.extend(running.join_all().await);
    outcomes
}

/// It is `None` if the resource is not served.
pub async fn read_object(api: &Api, discovery: &Discovery, key: &ObjectKey) -> Option<Result<ListPage, RequestError>> {
    let read = Read { is_whole: false, ..Read::object(key) };
    Some(read.send(api, discovery.endpoints.get(&key.resource)?).await)
}

/// The resources that could not be read.
#[derive(Default)]
pub struct Unread {
    pub forbidden: BTreeSet<Resource>,
    pub failed: BTreeMap<Resource, String>,
}

impl Unread {
    pub fn add(&mut self, resource: &Resource, error: &RequestError) {
        match error {
            RequestError::Forbidden => drop(self.forbidden.insert(resource.clone())),
            _ => drop(self.failed.insert(resource.clone(), error.to_string())),
        }
    }

    /// Each resource that failed, with its error.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        self.failed.iter().map(|(resource, error)| format!("{resource} ({error})"))
    }

    pub fn omissions(&self, discovery: &Discovery) -> Vec<Omission> {
        let mut all = Vec::new();
        let mut name = |reason, summary: String, remedy: &str| {
            all.push(Omission { reason, blind_spot: BlindSpot { summary, remedy: remedy.to_owned() } });
        };
        if !self.forbidden.is_empty() {
            let what = list(&self.forbidden);
            name(
                Omitted::Forbidden(self.forbidden.clone()),
                format!("This user may not list {what}, which hides any that are stuck or hold something up."),
                &advise_grant(&self.forbidden),
            );
        }
        if !self.failed.is_empty() {
            name(
                Omitted::Failed(self.failed.clone()),
                format!("The API server fails to list {}, which hides any that are stuck.", list(self.failures())),
                "Fix what the message names, and scan again.",
            );
        }
        if !discovery.unavailable.is_empty() {
            let what = list(&discovery.unavailable);
            name(
                Omitted::Undiscovered(discovery.unavailable.clone()),
                format!("API discovery fails for {what}, which hides the objects served there."),
                "`kubectl get apiservices` shows why. Bring the backend back. Delete the APIService only if that has been uninstalled for good, since its API goes with it.",
            );
        }
        all
    }
}
