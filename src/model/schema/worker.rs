//! What a server keeps for a cluster besides the engine.

use serde::{Deserialize, Serialize};

use super::{Cadence, Counts, GapCause, Loss, ObjectKey, Resource, SourceId, Tie, Time};
use crate::model::Text;

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Statistics {
    pub events: Vec<(Text, Counts)>,
    pub deletions: Vec<(Resource, DeletionStatistics)>,
    pub denials: Vec<(ObjectKey, [u64; 2])>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DeletionStatistics {
    pub decided: u64,
    pub breaches: u64,
    pub finished: u64,
    pub seconds: f64,
    pub within: [u64; 10],
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Worker {
    pub watermarks: Vec<(SourceId, Progress)>,
    pub clocks: Vec<(Text, ServerClock)>,
    pub interruption: Option<GapCause>,
    pub statistics: Statistics,
    /// Each is JSON that its source has written.
    pub checkpoints: Vec<(SourceId, String)>,
    pub file_starts: Option<Vec<(Text, Time)>>,
    pub latest_loss: Option<Loss>,
    #[serde(default)]
    pub ties: Vec<Tie>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Progress {
    pub first: Time,
    pub watermark: Time,
    pub has_heartbeat: bool,
    pub is_successor: bool,
    pub renewals: Vec<Time>,
    pub cadence: Cadence,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ServerClock {
    pub newest: Option<Time>,
    pub error: Option<(Time, Time)>,
    pub writes: Vec<(Time, u64)>,
}
