//! `held_by_pending`: the request would fit without pods that cannot start.
//!
//! A pod is charged from its creation. For example, one asks for more CPU than any node has, and is never scheduled.
//!
//! See <https://github.com/kubernetes/kubernetes/issues/14416>.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Case, Explanation, words};
use crate::engine::facts::holders;
use crate::model::wording::{count, kubectl, list, remedy};
use crate::model::{Cause, Confidence, HolderState, Resource};

/// A kubelet gives this reason both for a volume that cannot be mounted and for an image that is slow to pull.
const NO_REASON: &str = "ContainerCreating";

pub(super) fn explain(case: &Case<'_>) -> Option<Explanation> {
    let (idle, moment) = (case.held_idle(HolderState::Pending)?, case.refused.moment);
    let (mut pods, held) = (idle.holdings.clone(), &idle.held);
    pods.sort_by_key(|pod| (Reverse(pod.amounts.iter().map(|(_, amount)| amount).max()), &pod.object.key));
    let largest = pods.first()?.object;
    let obstacle = largest.pod()?.obstacle.as_ref()?;
    if !case.needs_words {
        return Some(Explanation::without_words(Cause::HeldByPending, &idle));
    }
    let keys: Vec<_> = pods.iter().map(|pod| &pod.object.key).collect();
    let is_certain = pods.iter().filter_map(|pod| pod.object.pod()?.obstacle.as_ref()).all(|it| it.reason != NO_REASON);
    let quote = if obstacle.message.is_empty() { String::new() } else { format!(" (\"{}\")", obstacle.message) };
    let why = match (&keys[..], is_certain) {
        ([only], true) => {
            format!("{held} is held by {only}, which cannot start. The reason is {}{quote}.", obstacle.reason)
        }
        ([only], false) => format!("{held} is held by {only}, which has not started. It is still in {NO_REASON}."),
        _ => format!(
            "{held} is held by {} that {}: {}. For the first, the reason is {}{quote}.",
            count(keys.len(), "pod"),
            if is_certain { "cannot start" } else { "have not started" },
            words::names(&keys),
            obstacle.reason
        ),
    };
    let owners: BTreeSet<_> = pods.iter().map(|pod| holders::holder_of(moment.cluster, pod.object)).collect();
    let workloads = list(owners.iter().filter(|owner| !owner.is(&Resource::PODS)));
    let (retry, describe) = (words::retry_note(case.refused), kubectl("describe", &largest.key, ""));
    let (subject, object) = if keys.len() == 1 { ("the pod", "it") } else { ("the pods", "them") };
    let remedy = if !is_certain {
        remedy(
            format!(
                "The pod's Events show whether it is still pulling an image, or cannot mount a volume. Fix what they name.{retry}"
            ),
            describe,
        )
    } else if pods.iter().any(|pod| holders::is_managed(pod.object)) {
        let owner = if workloads.is_empty() { format!("whatever created {object}") } else { workloads };
        remedy(
            format!(
                "Fix what stops {subject} from starting, or scale down {owner}. Deleting a pod does not help, \
                     since it would be recreated.{retry}"
            ),
            describe,
        )
    } else {
        let (command, note) = words::for_each("delete", &keys);
        remedy(
            format!(
                "Fix what stops {subject} from starting, or delete {object}. A pod with no owner is not recreated, so \
                 save its manifest first.{note}{retry}"
            ),
            command,
        )
    };
    let evidence = vec![largest.last_write.cite(format!("{} is Pending: {}", largest.key, obstacle.reason))];
    let explanation = Explanation::of_idle(Cause::HeldByPending, why, remedy, &idle);
    Some(Explanation { evidence, confidence: Confidence::observed_if(is_certain), ..explanation })
}
