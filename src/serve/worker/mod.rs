//! One cluster in a server: its journal, its engine and the view that it publishes.
//!
//! ```text
//! sources ──▶ inbox ──▶ journal thread ──▶ queue ──▶ engine thread ──▶ View ──▶ scrapes, API
//!                          │ sync, then acknowledge      │ snapshots
//! ```
//!
//! Both channels are bounded, so a slow engine or disk reaches the sources as [`Rejection::Busy`]. Readers only ever
//! load the latest view, and never wait for the writer.

mod clocks;
mod encoding;
mod engine_loop;
mod entry;
mod finding_logger;
pub mod handover;
mod journal_writer;
mod listing_guard;
mod origin;
pub mod registry;
mod samples;
#[cfg(test)]
mod simulation;
mod state;
mod statistics;
mod stored;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod upgrade_tests;
mod view;
mod watching;
mod watermarks;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::thread::JoinHandle;

use arc_swap::ArcSwap;
use crossbeam_channel::{Sender, TrySendError};
use tokio::sync::oneshot;

use self::engine_loop::{EngineLoop, Task};
pub use self::entry::{Events, JournalEntry, Loss, SourceBatch, SourceCheckpoint, SourceId};
use self::journal_writer::JournalWriter;
pub use self::origin::Arrival;
use self::origin::{Admission, Origin};
pub use self::state::{Preview, State};
use self::statistics::Statistics;
pub use self::view::{Status, View, WatchStatus};
use crate::model::settings::Settings;
use crate::model::{Duration, Text};
use crate::report::printable;
use crate::serve::metrics::Samples;
use crate::serve::state::{ClusterDir, EncodedEntry, Journal, StateError};

const INBOX_BATCHES: usize = 64;
const QUEUE_BATCHES: usize = 32;

/// What every cluster of a server shares.
#[derive(Clone)]
pub struct Options {
    pub settings: Arc<Settings>,
    /// How far a source may lag before it is no longer waited for.
    pub source_timeout: Duration,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Rejection {
    Busy,
    /// The journal cannot be written, or the server is stopping.
    Unavailable,
}

/// Whose some events are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    Own,
    /// They are this cluster's, and those that it had admitted before were not.
    TakenOver,
    Foreign,
}

enum Command {
    /// With no record, the journal's thread encodes the entry.
    Append {
        entry: JournalEntry,
        record: Option<EncodedEntry>,
        done: oneshot::Sender<Result<(), Rejection>>,
    },
    Run(Task),
    Stop,
}

impl Command {
    fn append(entry: JournalEntry, record: Option<EncodedEntry>) -> (Self, Receipt) {
        let (done, receipt) = oneshot::channel();
        (Self::Append { entry, record, done }, Receipt(receipt))
    }
}

pub struct ClusterWorker {
    pub name: Text,
    inbox: Sender<Command>,
    view: Arc<ArcSwap<View>>,
    can_write: Arc<AtomicBool>,
    /// It changes only once the journal has the change.
    origin: RwLock<Option<Origin>>,
    /// What a source measures of its own work for this cluster.
    pub source_samples: ArcSwap<Samples>,
    threads: std::sync::Mutex<Vec<JoinHandle<()>>>,
}

impl ClusterWorker {
    /// Recovers the state, and returns once it is ready. With `has_live_reads`, stuck deletions wait to be confirmed.
    pub fn start(
        name: &str,
        cluster_dir: ClusterDir,
        options: &Options,
        has_live_reads: bool,
    ) -> Result<Self, StateError> {
        let mut state = State::new();
        let first = cluster_dir.load(&mut state)?;
        state.configure(options, has_live_reads);
        let journal = Journal::recover(cluster_dir.clone(), first, |entry| {
            state.apply(stored::load_entry(entry)?);
            state.take_transitions();
            Ok(())
        })?;
        let ((inbox, commands), (queue, tasks)) =
            (crossbeam_channel::bounded(INBOX_BATCHES), crossbeam_channel::bounded(QUEUE_BATCHES));
        // The lister will find out afresh whether the credentials are still another cluster's.
        state.listing_guard.take_mismatch();
        let origin = RwLock::new(state.origin());
        let engine_loop = EngineLoop::new(name.into(), state, cluster_dir);
        let (view, can_write) = (engine_loop.view(), Arc::new(AtomicBool::new(true)));
        let journal_writer = JournalWriter { name: name.into(), journal, queue, can_write: can_write.clone() };
        let threads = vec![
            std::thread::spawn(move || journal_writer.run(&commands)),
            std::thread::spawn(move || engine_loop.run(&tasks)),
        ];
        Ok(Self {
            name: name.into(),
            inbox,
            view,
            can_write,
            origin,
            source_samples: ArcSwap::default(),
            threads: threads.into(),
        })
    }

    /// Stands for a cluster that is set aside. It has no thread, touches no file, and rejects all that it is asked.
    fn stopped(name: &str, cluster_dir: ClusterDir, options: &Options) -> Self {
        let mut state = State::new();
        state.configure(options, false);
        Self {
            name: name.into(),
            inbox: crossbeam_channel::bounded(0).0,
            view: EngineLoop::new(name.into(), state, cluster_dir).view(),
            can_write: Arc::default(),
            origin: RwLock::default(),
            source_samples: ArcSwap::default(),
            threads: std::sync::Mutex::default(),
        }
    }

    /// Says whether these events are this cluster's. The first ones decide whose are, which blocks until it is stored.
    pub fn claim(&self, arrival: Arrival<'_>) -> Result<Claim, Rejection> {
        let admit = |held: Option<&Origin>| origin::admit(&self.name, held, arrival, !self.view().has_events);
        match admit(self.origin.read().unwrap_or_else(PoisonError::into_inner).as_ref()) {
            Admission::Admitted => return Ok(Claim::Own),
            Admission::Foreign => return Ok(Claim::Foreign),
            Admission::Binds(_) => {}
        }
        let mut held = self.origin.write().unwrap_or_else(PoisonError::into_inner);
        let origin = match admit(held.as_ref()) {
            Admission::Admitted => return Ok(Claim::Own),
            Admission::Foreign => return Ok(Claim::Foreign),
            Admission::Binds(origin) => origin,
        };
        self.submit_patiently(origin.to_entry())?.wait()?;
        let Some(former) = held.replace(origin).and_then(|former| former.name) else { return Ok(Claim::Own) };
        let (cluster, former, now) = (&self.name, printable(&former), arrival.envelope.map(|name| printable(name)));
        tracing::error!(%cluster, %former, now = now.as_deref(), "another cluster's events had been taken for this one's");
        Ok(Claim::TakenOver)
    }

    /// This is like [`Self::submit`], for events that [`Self::claim`] has admitted. Another origin may have come since.
    pub fn submit_claimed(&self, envelope: Option<&Text>, entry: JournalEntry) -> Result<Receipt, Rejection> {
        let held = self.origin.read().unwrap_or_else(PoisonError::into_inner);
        if envelope.is_some() && held.as_ref().and_then(|origin| origin.name.as_ref()) != envelope {
            return Err(Rejection::Busy);
        }
        self.submit(entry)
    }

    /// Encodes the entry on this thread and queues it. The receiver hears once it is on disk.
    pub fn submit(&self, entry: JournalEntry) -> Result<Receipt, Rejection> {
        let record = entry.encode().map_err(|_| Rejection::Unavailable)?;
        let (command, receipt) = Command::append(entry, Some(record));
        self.send(command).map(|()| receipt)
    }

    /// This suits a source with one thread. It leaves the encoding to the journal's, and blocks while the inbox is
    /// full.
    pub fn submit_patiently(&self, entry: JournalEntry) -> Result<Receipt, Rejection> {
        let (command, receipt) = Command::append(entry, None);
        self.inbox.send(command).map(|()| receipt).map_err(|_| Rejection::Unavailable)
    }

    /// This is like [`Self::submit`], but it waits for room in the inbox, and then until the entry is on disk.
    pub async fn store(&self, entry: JournalEntry) -> Result<(), Rejection> {
        let (command, receipt) = Command::append(entry, None);
        self.send_when_possible(command).await;
        receipt.synced().await
    }

    /// Runs `read` on the engine's thread, after all that has been acknowledged.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&State) -> T + Send + 'static,
    ) -> Result<T, Rejection> {
        let (reply, answer) = oneshot::channel();
        self.send_when_possible(Command::Run(Task::Read(Box::new(move |state| drop(reply.send(read(state))))))).await;
        answer.await.map_err(|_| Rejection::Unavailable)
    }

    /// This is like [`Self::read`], for a thread outside the runtime.
    pub fn read_blocking<T: Send + 'static>(
        &self,
        read: impl FnOnce(&State) -> T + Send + 'static,
    ) -> Result<T, Rejection> {
        let (reply, answer) = oneshot::channel();
        let _ = self.inbox.send(Command::Run(Task::Read(Box::new(move |state| drop(reply.send(read(state)))))));
        answer.blocking_recv().map_err(|_| Rejection::Unavailable)
    }

    /// This is like [`Self::read`], with every finding up to date.
    pub async fn preview<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Preview<'_>, &Status) -> T + Send + 'static,
    ) -> Result<T, Rejection> {
        let (reply, answer) = oneshot::channel();
        let task = Task::Preview(Box::new(move |preview, status| drop(reply.send(read(preview, status)))));
        self.send_when_possible(Command::Run(task)).await;
        answer.await.map_err(|_| Rejection::Unavailable)
    }

    /// The change takes effect before any entry that is submitted later.
    pub async fn set_status(&self, change: impl FnOnce(&mut Status) + Send + 'static) {
        self.send_when_possible(Command::Run(Task::SetStatus(Box::new(change)))).await;
    }

    /// A view that has all that has been acknowledged, or the latest if the engine is too busy for that.
    pub async fn fresh_view(&self) -> Arc<View> {
        let (published, signal) = oneshot::channel();
        if self.send(Command::Run(Task::Publish(published))).is_ok() {
            let _ = tokio::time::timeout(std::time::Duration::from_secs(2), signal).await;
        }
        self.view()
    }

    pub fn view(&self) -> Arc<View> {
        self.view.load_full()
    }

    /// Whether the last write to the journal succeeded.
    pub fn can_write(&self) -> bool {
        self.can_write.load(Ordering::Relaxed)
    }

    pub fn is_running(&self) -> bool {
        self.threads.lock().is_ok_and(|threads| !threads.iter().any(JoinHandle::is_finished))
    }

    /// Applies what is queued, and writes a snapshot.
    pub fn stop(&self) {
        let _ = self.inbox.send(Command::Stop);
        let threads = self.threads.lock().map(|mut threads| std::mem::take(&mut *threads));
        threads.unwrap_or_default().into_iter().for_each(|thread| drop(thread.join()));
    }

    /// Events come first, so this waits for as long as the inbox is full of them.
    async fn send_when_possible(&self, mut command: Command) {
        while let Err(TrySendError::Full(returned)) = self.inbox.try_send(command) {
            command = returned;
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    }

    fn send(&self, command: Command) -> Result<(), Rejection> {
        self.inbox.try_send(command).map_err(|error| match error {
            TrySendError::Full(_) => Rejection::Busy,
            TrySendError::Disconnected(_) => Rejection::Unavailable,
        })
    }
}

pub struct Receipt(oneshot::Receiver<Result<(), Rejection>>);

impl Receipt {
    /// Blocks, so it must be called outside the runtime.
    pub fn wait(self) -> Result<(), Rejection> {
        self.0.blocking_recv().unwrap_or(Err(Rejection::Unavailable))
    }

    pub async fn synced(self) -> Result<(), Rejection> {
        self.0.await.unwrap_or(Err(Rejection::Unavailable))
    }
}
