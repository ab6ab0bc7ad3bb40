//! What watches report, and what is kept of that besides objects.

use serde::{Deserialize, Serialize};

use super::{BlindSpot, ErrorReason, Listed, ObjectKey, QuotedRefusal, Resource, Tag, Time, Uid};
use crate::model::Text;

/// The records that follow it in a snapshot are those of the engine that watches.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct WatchMemory {
    pub omissions: Vec<Omission>,
    pub ties: Vec<Tie>,
    pub admissions: Vec<((Uid, Resource), Time)>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct WatchUpdate {
    pub at: Time,
    pub changes: Vec<WatchChange>,
    pub is_current: bool,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum WatchChange {
    Created(WatchedItem),
    Present(WatchedItem),
    Deleted(ObjectKey),
    Listed { resource: Resource, keys: Vec<ObjectKey> },
    Served { kinds: Vec<(Text, Resource)>, omissions: Vec<Omission> },
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct WatchedItem {
    pub key: ObjectKey,
    pub listed: Option<Listed>,
    pub notes: Vec<Note>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Tie {
    pub resource: Resource,
    pub finalizer: Text,
    pub namespace: Text,
    pub workloads: Vec<(Text, ObjectKey)>,
    pub at: Time,
    #[serde(default)]
    pub bindings: Vec<ObjectKey>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Omission {
    pub reason: Omitted,
    pub blind_spot: BlindSpot,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum Omitted {
    Forbidden(Vec<Resource>),
    Confined { kinds: Vec<Resource>, namespace: String },
    Failed(Vec<(Resource, String)>),
    Undiscovered(Vec<String>),
}

impl Default for Omitted {
    fn default() -> Self {
        Self::Forbidden(Vec::new())
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum Note {
    Workload(NotedWorkload),
    Role(ObjectKey, Vec<AccessRule>),
    Binding(NotedBinding),
    Lease(HeldLease),
    Warning(NotedWarning),
    Mention(ObjectKey, Time),
    Reachable(ObjectKey),
    JobCreated(ObjectKey, Time),
    Refusal(Uid, QuotedRefusal),
    Home { group: Text, namespace: Text },
    Namesake { workload: ObjectKey, binding: ObjectKey },
    Labels(ObjectKey, Vec<Tag>),
    Balanced(Uid),
    Tie(Tie),
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NotedWorkload {
    pub key: ObjectKey,
    pub service_account: Text,
    pub names: Vec<Text>,
    pub watched: Vec<Text>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct AccessRule {
    pub groups: Vec<Text>,
    pub resources: Vec<Text>,
    pub verbs: Vec<Text>,
    pub names: Vec<Text>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NotedBinding {
    pub key: ObjectKey,
    pub role: ObjectKey,
    pub subjects: Vec<Text>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct HeldLease {
    pub key: ObjectKey,
    pub holder: Text,
    pub renewed: Time,
    pub expires: Time,
    pub is_expired: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NotedWarning {
    pub about: Uid,
    pub at: Time,
    pub reporters: Vec<Text>,
    pub message: Text,
    pub refusal: Option<ErrorReason>,
}
