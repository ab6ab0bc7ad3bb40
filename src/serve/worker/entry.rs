//! The entries of the journal. Nothing else changes a cluster's stored state.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::GapCause;
use crate::model::{BlindSpot, ExistenceCheck, Listing, ObjectKey, Observation, Text, Time, WatchUpdate};

pub enum JournalEntry {
    Events(Events),
    Listing(Listing),
    LiveReads(Vec<(ObjectKey, ExistenceCheck)>),
    Dismissal {
        key: ObjectKey,
        reason: Text,
        by: Option<Text>,
    },
    /// Events have been lost, up to whichever come next.
    Interruption(GapCause),
    Watch(WatchUpdate),
    /// What the watch has found goes to the log, or is dropped.
    WatchEnded {
        is_kept: bool,
    },
}

/// One cluster's events from any number of sources. Nothing is judged until all of them are in.
#[derive(Default)]
pub struct Events {
    pub batches: Vec<SourceBatch>,
    /// Some of the cluster's events up to this time will never come.
    pub incomplete_until: Option<Time>,
    pub loss: Option<Loss>,
}

/// The checkpoint is stored in the same entry as its events, so the two cannot disagree.
pub struct SourceBatch {
    pub source: SourceId,
    pub observations: Vec<Observation>,
    pub malformed: u64,
    pub checkpoint: Option<SourceCheckpoint>,
}

/// A source's own account of events that it has lost.
#[derive(Clone)]
pub struct Loss {
    /// The time of the first event after them.
    pub until: Time,
    pub blind_spot: BlindSpot,
}

/// One sender, file or partition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceId {
    /// The `source` label of metrics.
    pub kind: Text,
    pub name: Text,
}

/// Where a source is to resume. Only that source knows what is in it.
#[derive(Clone)]
pub struct SourceCheckpoint(pub(super) String);

#[derive(Debug, thiserror::Error)]
#[error("the stored position of {} {} cannot be read: {}", .0.kind, .0.name, .1)]
pub struct CheckpointError(SourceId, serde_json::Error);

impl JournalEntry {
    pub fn of_batch(batch: SourceBatch) -> Self {
        Self::Events(Events { batches: vec![batch], ..Events::default() })
    }
}

impl SourceId {
    /// It is named by the sender's address.
    pub const WEBHOOK: &str = "webhook";
    /// It is named by its absolute path.
    pub const FILE: &str = "file";
    /// It is named `TOPIC/PARTITION`.
    pub const KAFKA: &str = "kafka";
    /// It is named by its Lease, however its events arrive.
    pub const API_SERVER: &str = "apiserver";
    /// It is no source. Its checkpoint says whose events the cluster holds.
    pub const ORIGIN: &str = "origin";

    pub fn new(kind: &str, name: impl Into<Text>) -> Self {
        Self { kind: kind.into(), name: name.into() }
    }
}

impl SourceCheckpoint {
    pub fn encode(position: &impl Serialize) -> Self {
        // A struct of numbers and strings always has a JSON form.
        Self(serde_json::to_string(position).unwrap_or_default())
    }

    pub fn decode<T: DeserializeOwned>(&self, source: &SourceId) -> Result<T, CheckpointError> {
        serde_json::from_str(&self.0).map_err(|error| CheckpointError(source.clone(), error))
    }
}
