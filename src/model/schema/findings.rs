//! Findings, and the candidates that may become them.

use serde::{Deserialize, Serialize};

use super::{Amounts, ObjectKey, Time};
use crate::model::Text;

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct FindingState {
    pub since: Time,
    pub due: Time,
    pub review: Option<Time>,
    pub finding: Option<Finding>,
    pub is_dismissed: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub kind: Text,
    pub cause: Text,
    pub object: ObjectKey,
    pub roots: Vec<ObjectKey>,
    pub waits_on: Vec<ObjectKey>,
    pub amounts: Amounts,
    pub denials: u64,
    pub since: Time,
    pub until: Option<Time>,
    pub dismissed: Option<Text>,
    pub dismissed_by: Option<Text>,
    pub confidence: Text,
    pub summary: String,
    pub brief: Option<String>,
    pub remedy: Remedy,
    pub evidence: Vec<Evidence>,
    pub group: GroupKey,
    #[serde(default)]
    pub history: History,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct History {
    pub due: Option<Time>,
    pub background: Vec<Evidence>,
    pub earlier_causes: Vec<EarlierCause>,
    pub involved: Vec<ObjectKey>,
    pub ending: Vec<Evidence>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct EarlierCause {
    pub cause: Text,
    pub summary: String,
    pub until: Time,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Remedy {
    pub advice: String,
    pub command: String,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    pub audit_id: Text,
    pub at: Time,
    pub user: Text,
    pub note: String,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum GroupKey {
    #[default]
    Object,
    Collection(Likeness),
    Namespace,
    Roots(Likeness),
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Likeness {
    pub finalizers: Vec<Text>,
    pub user: Option<Text>,
    pub quoted: Option<Text>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct BlindSpot {
    pub summary: String,
    pub remedy: String,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Candidate {
    pub rule: Text,
    pub object: ObjectKey,
    pub state: FindingState,
}

/// A check that a throttle has put off.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DeferredCheck {
    pub rule: Text,
    pub object: ObjectKey,
    pub until: Time,
}
