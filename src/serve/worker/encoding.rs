//! Encodes an entry for the journal.
//!
//! An observation's stored form takes 1.7 kB, so each is encoded as soon as it is made. That takes 30% less time than
//! making them all first.

use std::io;

use serde::{Serialize, Serializer};

use super::{Events, JournalEntry, SourceBatch};
use crate::model::{Observation, Stored, schema};
use crate::serve::state::EncodedEntry;

/// This serializes as the variant of [`schema::JournalEntry`] does, since the journal has a struct's fields by their place.
#[derive(Serialize)]
enum Form<'a> {
    Events(Vec<BatchForm<'a>>, Option<schema::Time>, Option<schema::Loss>),
}

#[derive(Serialize)]
struct BatchForm<'a>(schema::SourceId, #[serde(serialize_with = "one_by_one")] &'a [Observation], u64, Option<String>);

fn one_by_one<S: Serializer>(observations: &[Observation], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(observations.iter().map(Stored::save))
}

impl JournalEntry {
    pub(super) fn encode(&self) -> io::Result<EncodedEntry> {
        match self {
            Self::Events(events) => EncodedEntry::of_form(&Form::of(events)),
            other => EncodedEntry::new(&other.save()),
        }
    }
}

impl<'a> Form<'a> {
    fn of(Events { batches, incomplete_until, loss }: &'a Events) -> Self {
        let batch = |SourceBatch { source, observations, malformed, checkpoint }: &'a SourceBatch| {
            BatchForm(source.save(), observations, *malformed, checkpoint.save())
        };
        Self::Events(batches.iter().map(batch).collect(), incomplete_until.save(), loss.save())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::{Batch, Limits, Line, Scanner};
    use crate::serve::worker::{SourceCheckpoint, SourceId};
    use crate::testing::{at, recording};

    #[test]
    fn the_bytes_are_those_of_the_schema() {
        let (text, mut decoded) = (recording("fixtures/sync-wave-order/audit.log.gz"), Batch::default());
        let lines = text.lines().map(|line| (1, Line::Whole(line.as_bytes())));
        decoded.add_all(lines, &mut Scanner::new(64), Limits { record_bytes: 1 << 20, depth: 64 });
        assert!(decoded.observations.len() > 100);
        let batches = [decoded.observations, Vec::new()].map(|observations| SourceBatch {
            source: SourceId::new(SourceId::KAFKA, "audit/0"),
            observations,
            malformed: 3,
            checkpoint: Some(SourceCheckpoint::encode(&7)),
        });
        let events = Events { batches: batches.into(), incomplete_until: Some(at(5)), loss: None };
        let bytes = rmp_serde::to_vec(&Form::of(&events)).unwrap();
        assert!(bytes == rmp_serde::to_vec(&JournalEntry::Events(events).save()).unwrap());
    }
}
