//! An engine that has only a snapshot of its cluster, and no log.

use super::{Engine, Options};
use crate::model::snapshot::Snapshot;

impl Engine {
    /// It is judged at the snapshot's time, and takes no further input.
    pub fn of_snapshot(options: &Options, snapshot: Snapshot) -> Self {
        let (mut engine, at) = (Self::new(options), snapshot.at);
        engine.cluster.apply_snapshot(snapshot, &engine.settings);
        engine.conclude(at);
        engine
    }
}
