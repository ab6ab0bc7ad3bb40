//! How a worker's state and its journal's entries are stored.

use super::clocks::{Clocks, ServerClock};
use super::statistics::{Deletions, Statistics};
use super::watermarks::{Progress, Watermarks};
use super::{Events, JournalEntry, Loss, SourceBatch, SourceCheckpoint, SourceId, State};
use crate::model::schema::{self, Record};
use crate::model::{Incompatible, Stored, stored};
use crate::serve::state::Snapshot;

stored! {
    enum JournalEntry {
        Events(it),
        Listing(it),
        LiveReads(it),
        Dismissal { key, reason, by },
        Interruption(it),
        Watch(it),
        WatchEnded { is_kept },
    }
}
stored! { struct Progress { first, watermark, has_heartbeat, is_successor, renewals, cadence } }
stored! { struct ServerClock { newest, error, writes } }
stored! { struct Events { batches, incomplete_until, loss } }
stored! { struct SourceBatch { source, observations, malformed, checkpoint } }
stored! { struct Loss { until, blind_spot } }
stored! { struct SourceId { kind, name } }
stored! { struct Statistics { events, deletions, denials } }
stored! { struct Deletions as DeletionStatistics { decided, breaches, finished, seconds, within } }
stored! { struct SourceCheckpoint(String) }

impl Snapshot for State {
    fn save(&self, put: &mut dyn FnMut(Record)) {
        let Self {
            engine,
            watermarks,
            clocks: Clocks { by_server },
            interruption,
            statistics,
            checkpoints,
            file_starts,
            latest_loss,
            transitions: _,
            watch,
            ties,
            listing_guard: _,
            engine_options: _,
        } = self;
        let Watermarks { by_source, timeout: _ } = watermarks;
        put(Record::Worker(schema::Worker {
            watermarks: by_source.save(),
            clocks: by_server.save(),
            interruption: interruption.save(),
            statistics: statistics.save(),
            checkpoints: checkpoints.save(),
            file_starts: file_starts.save(),
            latest_loss: latest_loss.save(),
            ties: ties.save(),
        }));
        engine.save(put);
        if let Some(watch) = watch {
            watch.save_watching(put);
        }
    }

    fn load(&mut self, record: Record) -> Result<(), Incompatible> {
        if matches!(record, Record::Watch(_)) {
            self.watch = Some(Box::default());
        }
        let Record::Worker(worker) = record else {
            return self.watch.as_deref_mut().unwrap_or(&mut self.engine).load(record);
        };
        let schema::Worker {
            watermarks,
            clocks,
            interruption,
            statistics,
            checkpoints,
            file_starts,
            latest_loss,
            ties,
        } = worker;
        for (source, checkpoint) in &checkpoints {
            check_keys(source, checkpoint)?;
        }
        self.watermarks.by_source = Stored::load(watermarks)?;
        self.clocks.by_server = Stored::load(clocks)?;
        self.interruption = Stored::load(interruption)?;
        self.statistics = Stored::load(statistics)?;
        self.checkpoints = Stored::load(checkpoints)?;
        self.file_starts = Stored::load(file_starts)?;
        self.latest_loss = Stored::load(latest_loss)?;
        self.ties = Stored::load(ties)?;
        Ok(())
    }
}

/// Loads an entry, and holds its checkpoints to the schema as a snapshot's are.
pub fn load_entry(entry: schema::JournalEntry) -> Result<JournalEntry, Incompatible> {
    if let schema::JournalEntry::Events(events) = &entry {
        for batch in &events.batches {
            if let Some(checkpoint) = &batch.checkpoint {
                check_keys(&batch.source, checkpoint)?;
            }
        }
    }
    JournalEntry::load(entry)
}

/// A source writes its own JSON. This keeps it from changing that without the schema, whose changes are tested.
fn check_keys(source: &schema::SourceId, checkpoint: &str) -> Result<(), Incompatible> {
    let parsed = match source.kind.as_str() {
        SourceId::FILE => serde_json::from_str::<schema::FilePosition>(checkpoint).map(drop),
        SourceId::KAFKA => serde_json::from_str::<schema::Cursor>(checkpoint).map(drop),
        SourceId::ORIGIN => serde_json::from_str::<schema::ClusterOrigin>(checkpoint).map(drop),
        _ => Ok(()),
    };
    parsed.map_err(|error| Incompatible(format!("the position of {} {}: {error}", source.kind, source.name)))
}
