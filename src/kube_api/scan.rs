//! Reads a whole cluster once.
//!
//! The first round lists every kind, most of them as metadata alone. A second round reads the bodies and Events that
//! could explain what is terminating, or that decide how a delete would go. If there is a quota, it reads the Warnings,
//! which quote its refusals.

use std::collections::{BTreeMap, BTreeSet};

use super::client::{Api, RequestError};
use super::discovery::{Discovery, is_listed};
use super::notes::{RBAC, WORKLOADS};
use super::reads::{Outcomes, Read, Unread, send_all};
use super::{put_in_order, quoted_refusals};
use crate::model::snapshot::{Omission, Omitted, Snapshot};
use crate::model::wording::list;
use crate::model::{BlindSpot, Listing, ListingScope, ObjectKey, Resource, Time};
use crate::products::is_sensitive;
use crate::products::{self, is_read_in_full};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To explain what is wrong now.
    Report,
    /// To tell what a delete would do, which takes the bodies of objects that are not yet terminating.
    Preflight,
}

/// What may not be listed everywhere is listed in `namespace`. It fails only if nothing can be read.
pub async fn scan(
    api: &Api,
    discovery: &Discovery,
    namespace: &str,
    purpose: Purpose,
) -> Result<Snapshot, RequestError> {
    let resources = || discovery.endpoints.keys();
    let is_whole = |resource: &Resource| {
        is_read_in_full(resource)
            || shows_controllers(resource)
            || *resource == Resource::CRON_JOBS
            || (purpose == Purpose::Preflight && decides_deletes(resource, discovery))
    };
    let first = resources().filter(|resource| is_listed(resource));
    let first = first.map(|resource| Read { is_whole: is_whole(resource), ..Read::list(resource, "") });
    let mut outcomes = read_where_allowed(api, discovery, first.collect(), namespace).await;
    let mut second = second_round(&outcomes, discovery, purpose);
    second.retain(|read| !is_whole(&read.resource));
    outcomes.extend(read_where_allowed(api, discovery, second, namespace).await);
    assemble(outcomes, discovery, namespace)
}

fn second_round(first: &Outcomes, discovery: &Discovery, purpose: Purpose) -> Vec<Read> {
    let (mut present, mut terminating, mut guarded) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for state in first.values().flatten().flat_map(|page| &page.items).map(|item| &item.state) {
        let resource = &state.key.resource;
        present.insert(resource);
        terminating.extend(state.mark.map(|_| resource.clone()));
        let matters = state.mark.is_some() || purpose == Purpose::Preflight;
        guarded.extend((matters && !state.finalizers.is_empty() && !resource.is_built_in()).then_some(resource));
    }
    // A custom resource's users, its host and its settings are of kinds that come from the same project.
    let is_related = |resource: &Resource| {
        present.contains(resource) && !is_sensitive(resource) && guarded.iter().any(|kind| kind.is_related_to(resource))
    };
    let wanted =
        discovery.endpoints.keys().filter(|resource| may_explain(resource, &terminating) || is_related(resource));
    let mut reads: Vec<_> = wanted.map(|resource| Read::bodies(resource, "")).collect();
    if purpose == Purpose::Preflight {
        reads.push(Read::events("", "reason=EnsuredLoadBalancer".to_owned()));
    }
    if purpose == Purpose::Preflight || !terminating.is_empty() {
        reads.extend([Read::warnings(""), Read::workload_events("")]);
    } else if present.contains(&Resource::QUOTAS) {
        reads.push(Read::warnings(""));
    }
    reads
}

pub(super) fn shows_controllers(resource: &Resource) -> bool {
    WORKLOADS.iter().chain(&RBAC).chain([&Resource::LEASES]).any(|it| it == resource)
        || *resource == Resource::ENDPOINT_SLICES
}

pub(super) fn decides_deletes(resource: &Resource, discovery: &Discovery) -> bool {
    *resource == Resource::CRDS || discovery.endpoints.keys().any(|target| products::all().may_use(resource, target))
}

pub(super) fn may_explain(resource: &Resource, terminating: &BTreeSet<Resource>) -> bool {
    let is_wanted =
        terminating.contains(resource) || terminating.iter().any(|target| products::all().may_use(resource, target));
    is_wanted && !is_sensitive(resource)
}

async fn read_where_allowed(api: &Api, discovery: &Discovery, reads: Vec<Read>, namespace: &str) -> Outcomes {
    let mut outcomes = send_all(api, discovery, reads).await;
    let mut narrower = Vec::new();
    outcomes.retain(|read, outcome| {
        if !matches!(outcome, Err(RequestError::Forbidden)) {
            return true;
        }
        if read.resource == Resource::NAMESPACES {
            // A namespace's users may usually get it, though they may not list namespaces.
            narrower.push(Read::object(&ObjectKey::namespace_named(namespace)));
        } else if discovery.is_namespaced(&read.resource) {
            narrower.push(Read { namespace: namespace.into(), ..read.clone() });
        } else {
            return true;
        }
        false
    });
    outcomes.extend(send_all(api, discovery, narrower).await);
    outcomes
}

fn assemble(outcomes: Outcomes, discovery: &Discovery, namespace: &str) -> Result<Snapshot, RequestError> {
    let (mut listings, mut notes, mut at) = (BTreeMap::new(), Vec::new(), Time::MIN);
    let (mut partial, mut unread) = (BTreeSet::new(), Unread::default());
    // A read of bodies sorts after that of the same metadata, and so replaces it if it has succeeded.
    for (read, outcome) in outcomes {
        let page = match outcome {
            Ok(page) => page,
            Err(error) => {
                unread.add(&read.resource, &error);
                continue;
            }
        };
        at = at.max(page.at);
        notes.extend(page.notes);
        let scope = if read.is_complete() { ListingScope::Exact } else { ListingScope::Part };
        if !read.namespace.is_empty() || (read.resource == Resource::NAMESPACES && !read.is_complete()) {
            partial.insert(read.resource.clone());
        }
        if is_listed(&read.resource) {
            let resource = read.resource.clone();
            listings.insert(
                read.resource,
                Listing { at: page.at, resource, items: page.items, unchanged: Vec::new(), scope },
            );
        }
    }
    if listings.is_empty() {
        return Err(RequestError::Failed(unread.failures().next().unwrap_or_else(|| {
            format!("this user may list nothing, not even in namespace {namespace}; name another with -n")
        })));
    }
    let mut listings: Vec<_> = listings.into_values().collect();
    put_in_order(&mut listings);
    quoted_refusals::attach(&mut listings, &notes);
    let narrowed = (!partial.is_empty()).then(|| BlindSpot {
        summary: format!(
            "This user may list {} only in namespace {namespace}, which hides all that is elsewhere.",
            list(&partial)
        ),
        remedy: "Scan as a user who may list them in every namespace.".to_owned(),
    });
    let reason = Omitted::Confined { kinds: partial, namespace: namespace.to_owned() };
    let narrowed = narrowed.map(|blind_spot| Omission { reason, blind_spot });
    let omissions: Vec<_> = narrowed.into_iter().chain(unread.omissions(discovery)).collect();
    let blind_spots = Omission::blind_spots(&omissions);
    Ok(Snapshot { at, listings, kinds: discovery.kinds(), notes, blind_spots, omissions })
}
