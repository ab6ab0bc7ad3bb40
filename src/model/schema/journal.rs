//! The entries of the journal.

use serde::{Deserialize, Serialize};

use super::{BlindSpot, ExistenceCheck, GapCause, Listing, ObjectKey, Observation, Time, WatchUpdate};
use crate::model::Text;

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum JournalEntry {
    Events(Events),
    Listing(Listing),
    LiveReads(Vec<(ObjectKey, ExistenceCheck)>),
    Dismissal { key: ObjectKey, reason: Text, by: Option<Text> },
    Interruption(GapCause),
    Watch(WatchUpdate),
    WatchEnded { is_kept: bool },
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Events {
    pub batches: Vec<SourceBatch>,
    pub incomplete_until: Option<Time>,
    pub loss: Option<Loss>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct SourceBatch {
    pub source: SourceId,
    pub observations: Vec<Observation>,
    pub malformed: u64,
    pub checkpoint: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Loss {
    pub until: Time,
    pub blind_spot: BlindSpot,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct SourceId {
    pub kind: Text,
    pub name: Text,
}
