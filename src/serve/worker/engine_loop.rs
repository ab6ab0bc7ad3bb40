//! The engine's thread: the one writer of a cluster's state.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use crossbeam_channel::{Receiver, RecvTimeoutError};
use tokio::sync::oneshot;

use super::finding_logger::FindingLogger;
use super::state::Preview;
use super::{JournalEntry, State, Status, View};
use crate::model::Text;
use crate::serve::identity::log_mismatch;
use crate::serve::state::ClusterDir;

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
/// A large view is published less often, so that it takes no more than this share of the thread's time.
const PAUSE_PER_WORK: u32 = 5;

type PreviewReader = Box<dyn FnOnce(&Preview<'_>, &Status) + Send>;

pub enum Task {
    Apply(JournalEntry),
    Read(Box<dyn FnOnce(&State) + Send>),
    Preview(PreviewReader),
    SetStatus(Box<dyn FnOnce(&mut Status) + Send>),
    Publish(oneshot::Sender<()>),
    Snapshot(u64),
}

pub struct EngineLoop {
    name: Text,
    state: State,
    status: Status,
    cluster_dir: ClusterDir,
    view: Arc<ArcSwap<View>>,
    finding_logger: FindingLogger,
    is_stale: bool,
    next_view: Instant,
    /// Readers who wait for the next view.
    waiting: Vec<oneshot::Sender<()>>,
}

impl EngineLoop {
    pub fn new(name: Text, mut state: State, cluster_dir: ClusterDir) -> Self {
        let view =
            Arc::new(ArcSwap::from_pointee(state.preview(|preview| View::new(&name, preview, Status::default()))));
        // What the journal's replay opened and resolved was logged when it first happened.
        state.take_transitions();
        let finding_logger = FindingLogger::new(name.clone(), &view.load());
        Self {
            name,
            state,
            status: Status::default(),
            cluster_dir,
            view,
            finding_logger,
            is_stale: false,
            next_view: Instant::now(),
            waiting: Vec::new(),
        }
    }

    pub fn view(&self) -> Arc<ArcSwap<View>> {
        self.view.clone()
    }

    pub fn run(mut self, tasks: &Receiver<Task>) {
        loop {
            let task =
                if self.is_stale { tasks.recv_deadline(self.next_view) } else { tasks.recv().map_err(Into::into) };
            match task {
                Ok(task) => self.perform(task),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if self.is_stale && Instant::now() >= self.next_view {
                self.publish();
            }
            if !self.is_stale {
                self.waiting.drain(..).for_each(|reader| reader.send(()).unwrap_or_default());
            }
            self.announce();
        }
    }

    fn perform(&mut self, task: Task) {
        match task {
            Task::Apply(entry) => {
                let is_news = match &entry {
                    JournalEntry::Events(events) => events.batches.iter().any(|batch| !batch.observations.is_empty()),
                    JournalEntry::Watch(update) => update.is_current,
                    _ => false,
                };
                if is_news {
                    self.status.last_delivery = Some(Instant::now());
                }
                self.state.apply(entry);
                if let Some(mismatch) = self.state.listing_guard.take_mismatch() {
                    log_mismatch(&self.name, &mismatch);
                    self.status.listing_blind_spot = Some(mismatch.blind_spot());
                    (self.status.is_listing_blind_spot_expected, self.status.needs_listing) = (false, true);
                }
            }
            Task::Read(read) => return read(&self.state),
            Task::Preview(read) => self.state.preview(|preview| read(preview, &self.status)),
            Task::SetStatus(change) => change(&mut self.status),
            Task::Publish(reader) => return self.waiting.push(reader),
            Task::Snapshot(number) => {
                if let Err(error) = self.cluster_dir.save(&self.state, number) {
                    tracing::warn!(cluster = %self.name, %error, "cannot write a snapshot; the journal is kept instead");
                }
                return;
            }
        }
        self.is_stale = true;
    }

    fn announce(&mut self) {
        for finding in self.state.take_transitions().iter().filter(|_| self.status.withheld.is_none()) {
            self.finding_logger.announce(finding);
        }
    }

    fn publish(&mut self) {
        let began = Instant::now();
        let view = self.state.preview(|preview| View::new(&self.name, preview, self.status.clone()));
        self.announce();
        self.finding_logger.follow(&view);
        self.view.store(Arc::new(view));
        self.is_stale = false;
        self.next_view = Instant::now() + SHORTEST_PAUSE.max(began.elapsed() * PAUSE_PER_WORK);
    }
}
