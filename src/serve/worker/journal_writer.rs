//! The journal's thread. Nothing reaches the engine, or is acknowledged, before it is on disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam_channel::{Receiver, Sender};

use super::{Command, INBOX_BATCHES, Rejection, Task};
use crate::model::Text;
use crate::serve::state::Journal;

/// A journal of this size takes a second or two to replay at start-up.
const SNAPSHOT_AFTER_BYTES: u64 = 128 << 20;

pub struct JournalWriter {
    pub name: Text,
    pub journal: Journal,
    pub queue: Sender<Task>,
    pub can_write: Arc<AtomicBool>,
}

impl JournalWriter {
    pub(super) fn run(mut self, commands: &Receiver<Command>) {
        while let Ok(first) = commands.recv() {
            // One sync serves everything that has arrived meanwhile.
            let mut group: Vec<_> = [first].into_iter().chain(commands.try_iter().take(INBOX_BATCHES)).collect();
            let is_written = self.write(&mut group);
            let (mut tasks, mut is_stopping) = (Vec::new(), false);
            for command in group {
                match command {
                    Command::Append { entry, done, .. } => {
                        let _ = done.send(if is_written { Ok(()) } else { Err(Rejection::Unavailable) });
                        tasks.extend(is_written.then_some(Task::Apply(entry)));
                    }
                    Command::Run(task) => tasks.push(task),
                    Command::Stop => is_stopping = true,
                }
            }
            if is_stopping || self.journal.weight() >= SNAPSHOT_AFTER_BYTES {
                match self.journal.rotate() {
                    Ok(number) => tasks.push(Task::Snapshot(number)),
                    Err(error) => tracing::warn!(cluster = %self.name, %error, "cannot start a new journal"),
                }
            }
            if tasks.into_iter().try_for_each(|task| self.queue.send(task)).is_err() || is_stopping {
                return;
            }
        }
    }

    fn write(&mut self, group: &mut [Command]) -> bool {
        let records = group.iter_mut().filter_map(|command| match command {
            Command::Append { entry, record, .. } => Some(record.take().map_or_else(|| entry.encode(), Ok)),
            _ => None,
        });
        let Ok(records) = records.collect::<Result<Vec<_>, _>>() else { return false };
        if records.is_empty() {
            return true;
        }
        let result = self.journal.append(records.iter());
        match (&result, self.can_write.swap(result.is_ok(), Ordering::Relaxed)) {
            (Err(error), true) => {
                tracing::error!(cluster = %self.name, %error, "cannot write the journal; refusing events until it can")
            }
            (Ok(()), false) => tracing::info!(cluster = %self.name, "the journal can be written again"),
            _ => {}
        }
        result.is_ok()
    }
}
