//! Narrows a snapshot's workloads down to those that could be a finalizer's controller, once for all like objects.
//!
//! Ranking every workload for every object would take time in proportion to the square of a cluster's size.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::by_name::{Search, is_named_after};
use super::departed;
use crate::engine::cluster::{Place, Shortlist, Survey, Vacancy};
use crate::engine::facts::permissions::{self, Reach};
use crate::model::{ObjectKey, Text};
use crate::products::{KnownFinalizer, is_common_name};

pub(super) fn of(search: &Search<'_>) -> Arc<Shortlist> {
    let vacancy = Vacancy {
        resource: search.key.resource.clone(),
        project: departed::project_of(search.key, search.finalizer).into(),
        known: search.known.map(address),
        managers: search.managers.iter().copied().cloned().collect(),
        stem: search.stem.map(Text::new),
    };
    search.survey.memos.shortlists.get_or_make(vacancy, || make(search))
}

/// Those that may serve this object's namespace.
pub(super) fn for_object<'a>(shortlist: &'a Shortlist, key: &ObjectKey) -> impl Iterator<Item = Place> + use<'a> {
    let (anywhere, local) = if key.namespace.is_empty() {
        (&shortlist.all, None)
    } else {
        (&shortlist.unconfined, shortlist.confined.get(&key.namespace))
    };
    anywhere.iter().chain(local.into_iter().flatten()).copied()
}

fn make(search: &Search<'_>) -> Shortlist {
    let Search { survey, key, finalizer, .. } = *search;
    let homes = departed::homes(survey, key, finalizer);
    let mut shortlist = Shortlist { departed: departed::shortlist(search, &homes), homes, ..Shortlist::default() };
    for place in with_a_clue(search) {
        let (user, workload) = survey.workloads.at(place);
        let served = match permissions::reach(survey, user, &key.resource) {
            // With no permission, it fits every such object or none.
            Reach::Nowhere if search.fit(user, workload, &shortlist.homes).is_none() => continue,
            Reach::Only(namespaces) => namespaces,
            Reach::Nowhere | Reach::Unbounded => workload.watched.iter().collect(),
        };
        shortlist.all.push(place);
        if served.is_empty() {
            shortlist.unconfined.push(place);
            continue;
        }
        for namespace in served.into_iter().chain([&workload.key.namespace]).collect::<BTreeSet<_>>() {
            shortlist.confined.entry(namespace.clone()).or_default().push(place);
        }
    }
    shortlist
}

/// The workloads that a name, the catalogue or a role speaks for. No other can fit.
fn with_a_clue(search: &Search<'_>) -> BTreeSet<Place> {
    let Search { survey, key, known, stem, .. } = *search;
    let workloads = &survey.workloads;
    let mut places: BTreeSet<_> = search.managers.iter().flat_map(|name| workloads.named(name)).copied().collect();
    let like_the_stem = stem.into_iter().flat_map(|stem| workloads.ending_like(stem)).copied();
    places.extend(like_the_stem.filter(|place| is_named_after(&workloads.at(*place).1.key, stem)));
    if let Some(known) = known {
        places.extend(survey.memos.catalogued.get_or_make(address(known), || catalogued(survey, known)).iter());
    }
    if !key.resource.is_built_in() {
        places.extend(permissions::reconcilers(survey, &key.resource));
    }
    places
}

fn catalogued(survey: &Survey, known: &KnownFinalizer) -> Vec<Place> {
    let is_its_controller = |place: &Place| {
        let (user, workload) = survey.workloads.at(*place);
        known.is_managed_by(user)
            || workload.names.iter().any(|name| !is_common_name(name) && known.is_controller("", name))
    };
    survey.workloads.places().filter(is_its_controller).collect()
}

fn address(known: &'static KnownFinalizer) -> usize {
    std::ptr::from_ref(known).addr()
}
