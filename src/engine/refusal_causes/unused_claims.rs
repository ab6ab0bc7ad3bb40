//! `unused_claims`: the request would fit without claims that no pod mounts.
//!
//! For example, a StatefulSet is scaled down and its claims stay. They may hold data, so the command only reads.
//!
//! See <https://kubernetes.io/docs/concepts/workloads/controllers/statefulset/#persistentvolumeclaim-retention>.

use super::{Case, Explanation, words};
use crate::engine::cluster::Object;
use crate::engine::facts::holders;
use crate::engine::facts::quota_refusals::Refused;
use crate::model::wording::{count, list, remedy};
use crate::model::{Cause, HolderState, Resource};

/// The workloads that are about to make a pod. Their claims are waiting for it, and are not unused.
pub(super) fn claimants<'a>(refused: &Refused<'a>) -> Vec<&'a Object> {
    let mut workloads = holders::workloads_in(refused.moment.cluster, &refused.key().namespace);
    workloads
        .retain(|it| it.wants_more(&Resource::PODS) == Some(true) || refused.streak.workload.as_ref() == Some(&it.key));
    workloads
}

pub(super) fn explain(case: &Case<'_>) -> Option<Explanation> {
    let (idle, refused) = (case.held_idle(HolderState::Unused)?, case.refused);
    let mut keys: Vec<_> = idle.holdings.iter().map(|claim| &claim.object.key).collect();
    keys.sort();
    let why =
        format!("{} is held by {} that no pod mounts: {}.", idle.held, count(keys.len(), "claim"), words::names(&keys));
    let mut users = holders::workloads_in(refused.moment.cluster, &refused.key().namespace);
    users.retain(|workload| keys.iter().take(words::MAX_IN_COMMAND).any(|claim| holders::would_mount(workload, claim)));
    let users = list(users.iter().map(|workload| &workload.key));
    let again = if users.is_empty() { String::new() } else { format!(" A new pod of {users} would mount one again.") };
    let (command, note) = words::for_each("describe", &keys);
    let advice = format!(
        "A claim may hold data, and deleting the claim can destroy it for good.{again} Delete only the claims that \
         their owners no longer need, or raise the quota by {}.{note}{}",
        refused.short,
        words::retry_note(refused)
    );
    Some(Explanation::of_idle(Cause::UnusedClaims, why, remedy(advice, command), &idle))
}
