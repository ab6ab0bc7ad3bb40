//! Remembers which workloads serve each finalizer while they are there. Once an operator has been uninstalled, its
//! traces last about an hour, and a snapshot alone could no longer name it.

use std::collections::BTreeMap;

use super::by_name;
use crate::engine::cluster::{Cluster, Finalizer, FinalizerController, Link, Object, Survey};
use crate::engine::facts::{permissions, sight};
use crate::model::{ObjectKey, Resource, Tie};

const MAX_BINDINGS: usize = 4;

/// The workloads that used to serve the finalizer, if all have left and nothing has taken their place. `likeliest` is
/// what the present alone suggests.
pub(super) fn former(
    cluster: &Cluster,
    survey: &Survey,
    object: &Object,
    finalizer: &Finalizer,
    likeliest: &[FinalizerController],
) -> Option<Vec<FinalizerController>> {
    let tie = tie_of(survey, object, finalizer)?;
    let have_left = tie.workloads.iter().all(|(user, workload)| {
        sight::exists(cluster, workload).is_no() || permissions::may_finalize(cluster, user, &object.key).is_no()
    });
    // Any workload that was there already had lost to them.
    let mut present = likeliest.iter().filter_map(|controller| cluster.objects().get(controller.workload.as_ref()?));
    let has_successor = present.any(|workload| workload.first.at > tie.at);
    let controllers = tie.workloads.iter().map(|(user, workload)| FinalizerController {
        user: user.clone(),
        workload: Some(workload.clone()),
        only_in: None,
    });
    (have_left && !has_successor && sight::listed_at(cluster, &Resource::PODS).is_some()).then(|| controllers.collect())
}

/// A binding that let the finalizer's controller update the object, and has gone.
pub fn lost_binding<'a>(cluster: &'a Cluster, object: &Object, finalizer: &Finalizer) -> Option<&'a ObjectKey> {
    let tie = tie_of(cluster.survey()?, object, finalizer)?;
    tie.bindings.iter().find(|binding| sight::exists(cluster, binding).is_no())
}

/// What to remember now. A tie lasts for as long as an object in its namespace has its finalizer.
pub fn ties(cluster: &Cluster) -> Vec<Tie> {
    let Some(survey) = cluster.survey() else { return Vec::new() };
    let (objects, mut ties) = (cluster.objects(), BTreeMap::new());
    for object in objects.one_of_each_guarded_group().chain(objects.linked(&Link::Terminating)) {
        for finalizer in object.finalizers.iter().filter(|finalizer| !finalizer.is_built_in(&object.key)) {
            let place = (&object.key.resource, &finalizer.name, &object.key.namespace);
            ties.entry(place).or_insert_with(|| renewed_tie(cluster, survey, object, finalizer));
        }
    }
    ties.into_values().flatten().collect()
}

fn renewed_tie(cluster: &Cluster, survey: &Survey, object: &Object, finalizer: &Finalizer) -> Option<Tie> {
    let likeliest = by_name::likeliest(cluster, survey, object, finalizer);
    if likeliest.is_empty() || former(cluster, survey, object, finalizer, &likeliest).is_some() {
        return tie_of(survey, object, finalizer).cloned();
    }
    let bindings =
        likeliest.iter().flat_map(|controller| permissions::allowing_bindings(survey, &controller.user, &object.key));
    let bindings = bindings.take(MAX_BINDINGS).cloned().collect();
    let workloads = likeliest.into_iter().filter_map(|controller| Some((controller.user, controller.workload?)));
    Some(Tie {
        resource: object.key.resource.clone(),
        finalizer: finalizer.name.clone(),
        namespace: object.key.namespace.clone(),
        workloads: workloads.collect(),
        bindings,
        at: cluster.objects().now(),
    })
}

fn tie_of<'a>(survey: &'a Survey, object: &Object, finalizer: &Finalizer) -> Option<&'a Tie> {
    survey.ties.get(&(object.key.resource.clone(), finalizer.name.clone(), object.key.namespace.clone()))
}
