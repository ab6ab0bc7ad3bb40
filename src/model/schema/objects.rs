//! Objects and namespaces, as far as the log has shown them.

use serde::{Deserialize, Serialize};

use super::{
    Deletion, Detail, FailedRequest, Finalizer, ForcedRemoval, Listings, ObjectKey, Owner, Relations, Request,
    Resource, ResourceUsage, Time, Uid,
};
use crate::model::Text;

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Object {
    pub key: ObjectKey,
    pub uid: Option<Uid>,
    pub version: Option<u64>,
    pub first: Request,
    pub last_write: Request,
    pub last_seen: Time,
    pub presumed_gone: Option<Time>,
    pub finalizers: Vec<Finalizer>,
    pub owners: Vec<Owner>,
    pub detail: Option<Detail>,
    pub deletion: Option<Deletion>,
    pub extras: Option<Extras>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Extras {
    pub unseen_edit: Option<Request>,
    pub failures: Vec<FailedRequest>,
    pub stripped: Option<ForcedRemoval>,
    pub follows: Option<Request>,
    pub renewed: Option<Time>,
    pub relations: Option<Relations>,
    pub last_exit: Option<Request>,
    #[serde(default)]
    pub scaled_down: Option<Request>,
    #[serde(default)]
    pub unmounted: Option<Time>,
    #[serde(default)]
    pub scaled_up: Option<Request>,
    #[serde(default)]
    pub last_edit: Option<Request>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NamespaceDepartures {
    pub deleted: Vec<(Text, Request)>,
    pub left: Vec<NamespaceDeparture>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NamespaceDeparture {
    pub group: Text,
    pub member: ObjectKey,
    pub at: Time,
    pub uncounted_since: Option<Time>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Changes {
    pub objects: Vec<(ObjectKey, Time)>,
    pub namespaces: Vec<(Text, Time)>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum Timer {
    StopCharging(ObjectKey),
    Forget(ObjectKey),
    Reconcile(Text),
    Age(ObjectKey),
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NamespaceState {
    pub name: Text,
    pub usage: Vec<ResourceUsage>,
    pub created: Option<Time>,
    pub last_change: Option<Request>,
}

/// What is known of the objects as a whole.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Inventory {
    pub kinds: Vec<((Text, Text), Resource)>,
    pub departures: NamespaceDepartures,
    pub known_cleanups: Vec<super::KnownCleanup>,
    pub changes: Changes,
    pub now: Option<Time>,
}

/// These come oldest first.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Tombstone {
    pub uid: Uid,
    pub at: Time,
    pub last_version: Option<u64>,
    /// It no longer counts, and only keeps its place in the queue.
    pub is_superseded: bool,
}

/// The parts of a cluster that are too small for sections of their own.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    pub listings: Listings,
    pub backdated: Vec<(ObjectKey, Text, Time)>,
    pub deleted_roots: Vec<(ObjectKey, Request)>,
    pub new_jobs: Vec<ObjectKey>,
    pub timers: Vec<(Time, Timer)>,
    pub quota_controller: super::QuotaController,
}
