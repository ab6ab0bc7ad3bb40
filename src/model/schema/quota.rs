//! How far each ResourceQuota's status has drifted, and why.

use serde::{Deserialize, Serialize};

use super::{Amounts, FailedRequest, ObjectKey, Quantity, Request, Resource, Time};
use crate::model::Text;

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct QuotaDrift {
    pub entries: Vec<KeyDrift>,
    pub recounted: Option<Time>,
    pub denials: Vec<Denial>,
    pub tallies: Vec<DenialTally>,
    pub denial_count: u64,
    pub drift_denial_count: u64,
    #[serde(default)]
    pub streaks: Vec<RefusalStreak>,
    #[serde(default)]
    pub lowered: Option<Lowering>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct KeyDrift {
    pub key: Text,
    pub state: DriftState,
    pub observed: Option<Quantity>,
    pub release: Option<DriftCause>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum DriftState {
    Agrees,
    Differs {
        since: Time,
    },
    Drifts {
        since: Time,
        drift_cause: DriftCause,
    },
    #[default]
    Unknown,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DriftCause {
    pub at: Time,
    pub request: Request,
    pub reason: DriftReason,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum DriftReason {
    #[default]
    Released,
    FailedWrite,
    PastGrace,
    Shrunk,
    Listed,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DenialTally {
    pub at: Time,
    pub shortfall: Amounts,
    pub count: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Denial {
    pub failure: FailedRequest,
    pub drift: Amounts,
}

/// The part of a namespace's usage that its objects do not show.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ResourceUsage {
    pub resource: Resource,
    pub unnamed: i64,
    pub drift_cause: Option<DriftCause>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct QuotaController {
    pub last_recount: Option<Time>,
    pub failed_reads: Vec<FailedRequest>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RefusalStreak {
    pub workload: Option<ObjectKey>,
    pub asker: Option<ObjectKey>,
    pub resource: Resource,
    pub since: Time,
    pub last: Time,
    pub heard: Time,
    pub count: u64,
    pub request: Option<Request>,
    pub message: Text,
    pub needs: Amounts,
    pub used: Amounts,
    pub limited: Amounts,
    pub same_usage_since: Time,
    pub listed_excess: Amounts,
    #[serde(default)]
    pub first: Option<Request>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Lowering {
    pub request: Request,
    pub from: Amounts,
}
