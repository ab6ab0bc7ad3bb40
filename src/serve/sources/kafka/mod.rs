//! Kafka as a source. `docs/reference/kafka.md` says what it promises.
//!
//! ```text
//! partition ─▶ Reader ─┐                       ┌─▶ worker of cluster A
//! partition ─▶ Reader ─┼─ merge ─▶ Dispatcher ─┼─▶ worker of cluster B
//! partition ─▶ Reader ─┘  by event time        └─▶ ...
//! ```
//!
//! One thread does all of this, in a [`Session`]. Where to read is decided by the state, never by the group's offsets
//! alone. In a [`fleet`], that state follows its partition from process to process.

mod assignment;
mod checkpoint_topic;
mod client;
mod compaction;
mod dispatch;
mod fleet;
mod message;
mod partition;
mod reader;
mod retention_gaps;
mod session;
mod status;

use std::collections::BTreeMap;
use std::time::Duration;

use crossbeam_channel::Receiver;
use rdkafka::error::KafkaError;
use tokio::runtime::Handle;

pub use self::message::Naming;
use self::session::Session;
use super::{Running, Source, SourceContext, SourceError, on_thread};
use crate::model::Text;
use crate::serve::Property;
use crate::serve::worker::handover::CheckpointRequest;
use crate::serve::worker::registry::{Registry, RegistryError};
use crate::serve::worker::{Events, JournalEntry, Rejection, SourceId, State};

/// One request to a broker may take this long.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

pub struct KafkaSource {
    pub topics: Vec<Text>,
    pub group: String,
    /// These go to librdkafka: the brokers, security, and the user's own.
    pub properties: BTreeMap<String, Property>,
    pub naming: Option<Naming>,
    pub state_topic: Option<String>,
    pub checkpoint_interval: Duration,
    /// How long a partition may go without a cluster's events before it yields that cluster to another.
    pub claim_timeout: Duration,
}

/// What ends a session, in words for the user.
#[derive(Debug, thiserror::Error)]
enum Failure {
    /// Trying again with the same settings will not help.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Passing(String),
}

/// The server, as the consumer's thread sees it.
struct KafkaContext {
    options: KafkaSource,
    server: SourceContext,
    runtime: Handle,
    /// Only a fleet gets any.
    checkpoint_requests: Receiver<CheckpointRequest>,
}

impl Source for KafkaSource {
    fn directions(&self) -> String {
        "Ship the audit log to a Kafka topic that --kafka-topic names.".to_owned()
    }

    /// It runs until the server stops, unless Kafka refuses it from the start.
    fn start(self: Box<Self>, server: SourceContext) -> Result<Running, SourceError> {
        let kafka = KafkaContext::new(*self, server, Handle::current());
        Ok(on_thread("Kafka consumer", move || Ok(supervise(&kafka)?)))
    }
}

/// Each session starts from what is stored, so whatever a failed one had in hand is simply read again.
fn supervise(kafka: &KafkaContext) -> Result<(), Failure> {
    let mut has_worked = false;
    while !kafka.is_stopping() {
        let outcome = Session::open(kafka).and_then(|mut session| {
            let outcome = session.run();
            has_worked |= session.has_joined;
            outcome
        });
        match outcome {
            Ok(()) => break,
            Err(failure @ Failure::Refused(_)) if !has_worked => return Err(failure),
            Err(error) => tracing::error!(%error, "cannot consume from Kafka; trying again"),
        }
        let mut stopping = kafka.server.stopping.clone();
        let _ = kafka.runtime.block_on(async { tokio::time::timeout(PAUSE_AFTER_FAILURE, stopping.changed()).await });
    }
    Ok(())
}

impl KafkaContext {
    fn new(options: KafkaSource, server: SourceContext, runtime: Handle) -> Self {
        let checkpoint_requests = match options.state_topic {
            Some(_) => server.router.registry().handover.subscribe(),
            None => crossbeam_channel::never(),
        };
        Self { options, server, runtime, checkpoint_requests }
    }

    fn is_stopping(&self) -> bool {
        self.server.is_stopping()
    }

    fn registry(&self) -> &Registry {
        self.server.router.registry()
    }

    fn is_fleet(&self) -> bool {
        self.options.state_topic.is_some()
    }

    /// A process with a full disk stays out of the group, or each of its tries would move the others' clusters.
    fn probe_journals(&self) -> Result<(), Rejection> {
        let mut failing = self.registry().all().into_iter().filter(|worker| !worker.can_write());
        failing.try_for_each(|worker| worker.submit_patiently(JournalEntry::Events(Events::default()))?.wait())
    }

    fn read<T: Send + 'static>(
        &self,
        cluster: &Text,
        task: impl FnOnce(&State) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let worker = self.registry().get(cluster).ok_or(Rejection::Unavailable)?;
        Ok(worker.read_blocking(task)?)
    }
}

/// Whether the cluster has had events from Kafka.
fn has_offsets(state: &State) -> bool {
    state.checkpoints().keys().any(|source| source.kind == SourceId::KAFKA)
}

impl Failure {
    /// Names the step in an error.
    fn of(step: impl std::fmt::Display) -> impl FnOnce(KafkaError) -> Self {
        move |error| {
            let is_refusal = error.rdkafka_error_code().is_some_and(client::is_refusal);
            (if is_refusal { Self::Refused } else { Self::Passing })(format!("cannot {step}: {error}"))
        }
    }
}

impl From<Rejection> for Failure {
    fn from(_: Rejection) -> Self {
        Self::Passing("the journal takes no events".to_owned())
    }
}

impl From<RegistryError> for Failure {
    fn from(error: RegistryError) -> Self {
        Self::Passing(error.to_string())
    }
}
