//! The sections of a snapshot. Each is a run of records of one type, so a large one is never in memory as a whole.

use serde::{Deserialize, Deserializer, Serialize};

use super::*;
use crate::model::Text;

/// A section's name and version.
pub type Section<'a> = (&'a str, u32);

macro_rules! sections {
    ($($name:literal version $version:literal: $variant:ident($record:ty),)*) => {
        /// One record of a snapshot. Its variant is not stored, since its section says as much.
        #[derive(Serialize)]
        #[serde(untagged)]
        pub enum Record {
            $($variant($record),)*
        }

        impl Record {
            pub fn section(&self) -> Section<'static> {
                match self {
                    $(Self::$variant(_) => ($name, $version),)*
                }
            }

            /// Reads the section's next record, or the `None` that ends it.
            pub fn next_in<'de, D: Deserializer<'de>>(section: Section<'_>, input: D) -> Result<Option<Self>, D::Error> {
                match section {
                    $(($name, $version) => Ok(Option::deserialize(input)?.map(Self::$variant)),)*
                    _ => Err(serde::de::Error::custom("unknown section or version")),
                }
            }

            #[cfg(test)]
            pub fn types(generator: &mut schemars::SchemaGenerator) -> Vec<(Section<'static>, schemars::Schema)> {
                vec![$((($name, $version), generator.subschema_for::<$record>()),)*]
            }
        }
    };
}

sections! {
    "worker" version 1: Worker(Worker),
    "engine" version 1: Engine(Engine),
    "answers" version 1: Answer(Answer),
    "deletion_counts" version 1: DeletionCounts((Text, DeletionCounts)),

    "order" version 1: ReorderBuffer(ReorderBuffer),
    "seen_events" version 1: SeenEvents(SeenEvents),
    "waiting" version 1: Waiting(Observation),

    "cluster" version 1: Cluster(Cluster),
    "coverage" version 1: Coverage(Coverage),
    "finalizers" version 1: Finalizers(Finalizers),
    "finished_deletions" version 1: FinishedDeletion(FinishedDeletion),
    "quota_drift" version 1: QuotaDrift((ObjectKey, QuotaDrift)),
    "tombstones" version 1: Tombstone(Tombstone),

    "inventory" version 1: Inventory(Inventory),
    "namespaces" version 1: Namespace(NamespaceState),
    "objects" version 1: Object(Object),

    "candidates" version 1: Candidate(Candidate),
    "deferred_checks" version 1: DeferredCheck(DeferredCheck),
    "resolved" version 1: Resolved(Finding),

    "watch" version 1: Watch(WatchMemory),
    "notes" version 1: Notes((ObjectKey, Vec<Note>)),
}
