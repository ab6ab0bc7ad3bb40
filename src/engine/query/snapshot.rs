//! Questions about an engine that has a snapshot and no log.

use super::Query;
use crate::engine::facts::sight;
use crate::model::BlindSpot;

impl<'a> Query<'a> {
    /// How many objects the snapshot has. It is `None` if there is a log.
    pub fn listed_objects(&self) -> Option<usize> {
        sight::listed_objects(&self.engine.cluster)
    }

    /// Whether watches keep the snapshot up to date.
    pub fn is_watching(&self) -> bool {
        sight::is_watching(&self.engine.cluster)
    }

    /// What the snapshot had to leave out.
    pub fn unread(&self) -> &'a [BlindSpot] {
        sight::unread(&self.engine.cluster)
    }

    /// Those of them that are for a read that failed. A forbidden kind is not one.
    pub fn failed_reads(&self) -> impl Iterator<Item = &'a BlindSpot> + use<'a> {
        sight::failed_reads(&self.engine.cluster)
    }

    /// What to call all that is known of the cluster, in a sentence.
    pub fn source(&self) -> &'static str {
        sight::source_name(&self.engine.cluster)
    }
}
