//! How what watches report is stored.

use super::stored;
use crate::model::snapshot::{AccessRule, Binding, HeldLease, Note, Omission, Omitted, Warning, Workload};
use crate::model::{Tie, WatchChange, WatchUpdate, WatchedItem};

stored! { struct WatchUpdate { at, changes, is_current } }
stored! {
    enum WatchChange { Created(it), Present(it), Deleted(it), Listed { resource, keys }, Served { kinds, omissions } }
}
stored! { struct WatchedItem { key, listed, notes } }
stored! { struct Tie { resource, finalizer, namespace, workloads, bindings, at } }
stored! { struct Omission { reason, blind_spot } }
stored! { enum Omitted { Forbidden(it), Confined { kinds, namespace }, Failed(it), Undiscovered(it) } }
stored! {
    enum Note {
        Workload(it),
        Role(key, rules),
        Binding(it),
        Lease(it),
        Warning(it),
        Mention(workload, at),
        Reachable(it),
        JobCreated(job, at),
        Refusal(asker, quoted),
        Home { group, namespace },
        Namesake { workload, binding },
        Labels(key, tags),
        Balanced(it),
        Tie(it),
    }
}
stored! { struct Workload as NotedWorkload { key, service_account, names, watched } }
stored! { struct AccessRule { groups, resources, verbs, names } }
stored! { struct Binding as NotedBinding { key, role, subjects } }
stored! { struct HeldLease { key, holder, renewed, expires, is_expired } }
stored! { struct Warning as NotedWarning { about, at, reporters, message, refusal } }
