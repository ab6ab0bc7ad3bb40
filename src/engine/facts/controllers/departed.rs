//! Finds an operator that has been uninstalled, in a snapshot.
//!
//! Events, a Lease and cluster-wide bindings still name its workload. Its CRDs and webhooks still name its namespace.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::by_name::{Search, is_named_after};
use crate::engine::cluster::{Cluster, Finalizer, Shortlist, Survey, Traces};
use crate::engine::facts::permissions::{self, Permission};
use crate::engine::facts::sight;
use crate::model::{Evidence, ObjectKey, Resource, ServiceAccount, Text, Time};
use crate::products::is_common_name;

/// Much else comes and goes in these, so having run there says nothing.
const CROWDED: [&str; 2] = ["default", "kube-system"];

pub(super) struct Departed<'a> {
    pub workload: &'a ObjectKey,
    /// More than its namespace ties it to the finalizer.
    pub is_identified: bool,
}

/// How well a workload that has gone fits a finalizer. An earlier field outweighs all later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// Its Lease is named after the finalizer's project.
    has_projects_lease: bool,
    /// It has the name of the finalizer's program, or one that the catalogue has for its account.
    is_named: bool,
    /// A controller is elected, and a webhook beside it is not.
    was_elected: bool,
    /// Its name has the program's in it.
    is_alike: bool,
    is_beside_the_object: bool,
    /// Its name has the first word of the object's API group, as one of a project's several providers does.
    names_the_group: bool,
}

/// The one workload that has gone and is the likeliest to have removed the finalizer.
pub(super) fn controller<'a>(search: &Search<'_>, shortlist: &'a Shortlist) -> Option<Departed<'a>> {
    let (survey, key, updaters) = (search.survey, search.key, OnceCell::new());
    let fitting = shortlist.departed.iter().filter_map(|workload| {
        let traces = survey.departed.get(workload).filter(|traces| has_gone(search.cluster, workload, traces))?;
        let Clues { fit, is_catalogued, had_the_role, looks_the_part } = Clues::of(search, workload, traces);
        let namespace = workload.namespace.as_str();
        let is_home = shortlist.homes.contains(namespace);
        let is_near = || {
            is_home
                || fit.is_beside_the_object
                || updaters.get_or_init(|| permissions::homes_of_updaters(survey, key)).contains(namespace)
        };
        // Several installations may serve one of Kubernetes' own kinds, as storage drivers do.
        let is_only_one = !key.resource.is_built_in() || is_home || fit.is_beside_the_object;
        let is_identified = (is_catalogued && is_only_one) || fit.has_projects_lease || (fit.is_alike && is_near());
        let stands_out =
            is_home && looks_the_part && !CROWDED.contains(&namespace) && !has_updater_in(survey, namespace, key);
        (is_identified || had_the_role || stands_out).then_some((fit, Departed { workload, is_identified }))
    });
    the_best(fitting.collect())
}

/// The workloads with traces that [`controller`] could pick for any object of the kind, once they have gone.
pub(super) fn shortlist(search: &Search<'_>, homes: &BTreeSet<Text>) -> Vec<ObjectKey> {
    let may_fit = |(workload, traces): &(&ObjectKey, &Traces)| {
        let Clues { fit, is_catalogued, had_the_role, looks_the_part } = Clues::of(search, workload, traces);
        let may_stand_out = looks_the_part && homes.contains(&workload.namespace);
        is_catalogued || fit.has_projects_lease || fit.is_alike || had_the_role || may_stand_out
    };
    search.survey.departed.iter().filter(may_fit).map(|(workload, _)| workload.clone()).collect()
}

/// What speaks for a workload that has gone.
struct Clues {
    fit: Fit,
    is_catalogued: bool,
    had_the_role: bool,
    looks_the_part: bool,
}

impl Clues {
    fn of(search: &Search<'_>, workload: &ObjectKey, traces: &Traces) -> Self {
        let Search { survey, key, known, stem, .. } = *search;
        let (project, name, user) = (project_of(key, search.finalizer), &*workload.name, account_of(workload).user());
        let programs = || search.managers.iter().filter(|program| !is_common_name(program));
        let is_catalogued = known.is_some_and(|known| known.is_controller(&user, name));
        let fit = Fit {
            has_projects_lease: traces
                .lease
                .as_ref()
                .is_some_and(|(lease, _)| Resource::project_of(&lease.name) == project),
            is_named: is_catalogued || programs().any(|program| *program == name),
            was_elected: traces.lease.is_some(),
            is_alike: programs().any(|program| name.contains(program.as_str())) || is_named_after(workload, stem),
            is_beside_the_object: workload.namespace == key.namespace,
            names_the_group: name.split('-').any(|word| key.resource.group.split('.').next() == Some(word)),
        };
        let had_the_role = !key.resource.is_built_in() && permissions::reconciles(survey, &user, &key.resource);
        // A cache or a database may have gone from the operator's namespace too.
        let telling_words = [project.split('.').next().unwrap_or(project), "operator", "controller", "manager"];
        let looks_the_part = fit.was_elected
            || traces.binding.is_some()
            || fit.names_the_group
            || telling_words.iter().any(|word| name.contains(word));
        Self { fit, is_catalogued, had_the_role, looks_the_part }
    }
}

/// A chart names its other workloads after the main one. Any other tie leaves it open.
fn the_best(mut fitting: Vec<(Fit, Departed<'_>)>) -> Option<Departed<'_>> {
    fitting.sort_by_key(|(fit, departed)| (Reverse(*fit), departed.workload.name.len()));
    let mut ranked = fitting.into_iter();
    let (best, first) = ranked.next()?;
    let is_its_helper = |other: &ObjectKey| {
        other.namespace == first.workload.namespace && other.name.starts_with(first.workload.name.as_str())
    };
    ranked.all(|(fit, other)| fit < best || is_its_helper(other.workload)).then_some(first)
}

/// A binding alone is too little while its account is there, since that may be used from outside the cluster.
fn has_gone(cluster: &Cluster, workload: &ObjectKey, traces: &Traces) -> bool {
    let is_named = traces.event.is_some() || traces.lease.is_some();
    sight::exists(cluster, workload).is_no()
        && (is_named || sight::exists(cluster, &account_of(workload).key()).is_no())
}

/// Most charts name an operator's account after its workload.
pub(super) fn account_of(workload: &ObjectKey) -> ServiceAccount<'_> {
    ServiceAccount { namespace: &workload.namespace, name: &workload.name }
}

fn has_updater_in(survey: &Survey, namespace: &str, key: &ObjectKey) -> bool {
    let mut there = survey.workloads.in_namespace(namespace).iter().map(|place| survey.workloads.at(*place));
    there.any(|(user, _)| permissions::to_update(survey, user, key) >= Permission::General)
}

/// A custom resource belongs to its API group's project. On Kubernetes' own kinds, only the finalizer's name tells.
pub(super) fn project_of<'a>(key: &'a ObjectKey, finalizer: &'a Finalizer) -> &'a str {
    let domain = finalizer.name.split('/').next().unwrap_or_default();
    Resource::project_of(if key.resource.is_built_in() { domain } else { &key.resource.group })
}

/// The namespaces that CRDs and webhooks give for the finalizer's operator.
pub(super) fn homes(survey: &Survey, key: &ObjectKey, finalizer: &Finalizer) -> BTreeSet<Text> {
    let project = project_of(key, finalizer);
    let is_its = |group: &Text| {
        if key.resource.is_built_in() { Resource::project_of(group) == project } else { *group == key.resource.group }
    };
    survey.homes.iter().filter(|(group, _)| is_its(group)).map(|(_, namespace)| namespace.clone()).collect()
}

/// What a snapshot still shows of a workload that has gone.
pub fn traces_of(cluster: &Cluster, workload: &ObjectKey, now: Time) -> Vec<Evidence> {
    let Some(traces) = cluster.survey().and_then(|survey| survey.departed.get(workload)) else { return Vec::new() };
    let event =
        traces.event.map(|at| Evidence::listed(at, format!("an Event mentions {workload}, so it existed then")));
    let lease = traces
        .lease
        .iter()
        .map(|(lease, at)| Evidence::listed(*at, format!("a pod of {workload} last renewed {lease}")));
    let binding = traces.binding.iter().map(|binding| {
        Evidence::listed(now, format!("{binding} is for a service account that is named after {workload}"))
    });
    event.into_iter().chain(lease).chain(binding).collect()
}
