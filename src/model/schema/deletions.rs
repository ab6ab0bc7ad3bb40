//! Deletions, and the clean-up Jobs and failed requests that bear on them.

use serde::{Deserialize, Serialize};

use super::{
    ApiError, Charge, DeletionMark, Evidence, JobOutcome, Likeness, ObjectKey, Remedy, Request, StatusReport, Time, Uid,
};
use crate::model::Text;

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    pub mark: DeletionMark,
    pub due: Time,
    pub request: Option<Request>,
    pub first_seen: Request,
    pub is_predicted: bool,
    pub held_by: Vec<Text>,
    pub report: Option<(Request, StatusReport)>,
    pub earlier_report: Option<Text>,
    pub new_dependents: Option<NewDependents>,
    pub warnings: Vec<(Request, Text)>,
    pub cleanup_jobs: Vec<CleanupJob>,
    pub is_past_charging: bool,
    pub is_checked: bool,
    pub is_confirmed: bool,
    pub live_diagnosis: Option<LiveDiagnosis>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct LiveDiagnosis {
    pub at: Time,
    pub finalizers: Vec<Text>,
    pub cause: Text,
    pub roots: Vec<ObjectKey>,
    pub waits_on: Vec<ObjectKey>,
    pub reason: String,
    pub remedy: Remedy,
    pub evidence: Vec<Evidence>,
    pub is_observed: bool,
    pub likeness: Likeness,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct CleanupJob {
    pub job: ObjectKey,
    pub started: Request,
    pub is_certain: bool,
    pub outcome: Option<(Request, JobOutcome)>,
    pub failure: Option<FailedRequest>,
    pub awaited: Vec<ObjectKey>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DeletionCounts {
    pub within_slo: u64,
    pub breached: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct FailedRequest {
    pub request: Request,
    pub error: ApiError,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct FinishedDeletion {
    pub key: ObjectKey,
    pub requested: Option<Request>,
    pub held_by: Vec<Text>,
    pub due: Option<Time>,
    pub ended: Request,
    #[serde(default)]
    pub uid: Option<Uid>,
    #[serde(default)]
    pub owner: Option<Uid>,
    #[serde(default)]
    pub release: Option<ObjectKey>,
    #[serde(default)]
    pub last_edit: Option<Request>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NewDependents {
    pub count: u32,
    pub latest: ObjectKey,
    pub request: Request,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct KnownCleanup {
    pub owner: ObjectKey,
    pub chart: Text,
    pub finalizers: Vec<Text>,
    pub job: ObjectKey,
    pub is_in_workplace: bool,
    pub started: Request,
    pub charge: Option<Charge>,
}
