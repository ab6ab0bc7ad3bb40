//! Objects that the delete would leave, and that someone must deal with first.
//!
//! They never go into the order, because nobody asked to delete them. Each comes with what deleting it would destroy.

use std::collections::BTreeMap;

use crate::engine::cluster::{Cluster, Object};
use crate::engine::diagnosis::{Dependence, Need, Precedence};
use crate::engine::facts::plan::Plan;
use crate::model::wording::{kinds, kubectl};
use crate::model::{ObjectKey, Phase, Prerequisite, Resource};

/// There is one for each object, in the order of their keys.
pub fn of(cluster: &Cluster, needs: &[Need]) -> Vec<Prerequisite> {
    let mut by_object = BTreeMap::new();
    for need in needs {
        by_object.entry(&need.precedence.first).or_insert(need);
    }
    let plans = Plan::for_each(cluster, by_object.keys().copied());
    by_object.values().zip(plans).map(|(need, plan)| prerequisite(need, &plan)).collect()
}

/// `plan` is what deleting the prerequisite itself would take.
fn prerequisite(need: &Need, plan: &Plan<'_>) -> Prerequisite {
    let Precedence { first: key, then: needed } = &need.precedence;
    let object = plan.cluster().objects().get(key);
    // An operator marks Kubernetes' own kinds to keep track of them, and they are seldom meant to go with it.
    let is_only_marked = need.dependence == Dependence::Stranded && key.resource.is_built_in();
    let keep = format!("Keep {needed}.");
    let (why, choices) = match need.dependence {
        Dependence::User => (
            format!("It uses {needed}, which cannot finish deleting until that use stops."),
            vec![keep, stop_using(object)],
        ),
        Dependence::Caller => (
            format!("The API server calls {needed} for it, and those calls would fail after this delete."),
            vec![
                keep,
                "Point it at another backend.".to_owned(),
                "Delete it, if you are uninstalling its product too.".to_owned(),
            ],
        ),
        Dependence::Stranded => {
            let last = if is_only_marked {
                "Remove whatever makes the controller manage this object, so that the controller takes its finalizer \
                 off."
            } else {
                "Delete it while its controller still works, if nobody needs it any more."
            };
            let elsewhere = "First install another copy of the controller, which this delete does not remove.";
            let fate = if need.is_certain { "would hang" } else { "may hang" };
            (format!("Deleting it later {fate}: {}.", need.reason), vec![keep, elsewhere.into(), last.into()])
        }
    };
    let deletes: Vec<_> = plan.objects().map(|object| object.key.clone()).collect();
    Prerequisite {
        object: key.clone(),
        why,
        choices,
        destroys: destroys(need.dependence, key, &deletes),
        deletes,
        command: kubectl("describe", key, ""),
        must_go: !is_only_marked,
    }
}

fn stop_using(user: Option<&Object>) -> String {
    match user.and_then(Object::pod).filter(|pod| pod.phase != Phase::Finished).and_then(|pod| pod.workload.as_ref()) {
        Some(workload) => format!(
            "Change {workload} to do without it, or scale that workload down. Deleting only the \
                                   pod does not help, since it would be replaced."
        ),
        None => "Delete it, if nobody needs it any more.".to_owned(),
    }
}

fn destroys(dependence: Dependence, key: &ObjectKey, deletes: &[ObjectKey]) -> String {
    let mut text = match dependence {
        Dependence::Caller if key.is(&Resource::API_SERVICES) => "Deleting it removes that API for every client.",
        Dependence::Caller => "Deleting it turns off all of its webhooks, for the whole cluster.",
        _ if key.is(&Resource::NAMESPACES) => "Deleting it destroys everything in the namespace.",
        _ if key.is(&Resource::PODS) => "Deleting it stops the pod, and loses its logs and its temporary files.",
        Dependence::User | Dependence::Stranded => {
            "Deleting it makes its controller clean up whatever it manages for it, which may be data or machines \
             outside the cluster."
        }
    }
    .to_owned();
    if let [_, along @ ..] = deletes
        && !along.is_empty()
    {
        text += &format!(" It also deletes {}.", kinds(along));
    }
    if deletes.iter().any(|key| key.is(&Resource::CLAIMS) || key.is(&Resource::VOLUMES)) {
        text += " The data on the volumes may be lost.";
    }
    text
}
