//! `kubelimbo serve`. This file only wires it: sources feed a worker for each cluster, and the API reads their views.

mod http;
mod identity;
mod inspector;
mod lister;
mod log_limit;
mod metrics;
mod readers;
pub mod sources;
mod state;
mod watcher;
pub mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;

pub use self::http::api::{Dismissal, ExplainQuery};
use self::http::credentials::Authenticator;
pub use self::http::credentials::{ClientAuthority, CredentialFiles, cryptography};
pub use self::http::listener::ListenerConfig;
use self::http::{api, listener};
pub use self::readers::{ClusterCredentials, ReaderConfig};
pub use self::sources::property::Property;
use self::sources::{Router, Source, SourceContext};
pub use self::worker::registry::cluster_name;
use self::worker::registry::{self, Registry};
use self::worker::{ClusterWorker, JournalEntry};
use crate::audit::Limits;
use crate::engine;
use crate::model::{Listing, Text};

/// This is within the 30 seconds that a pod gets by default, with time left for the snapshots.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

/// What went wrong, in words for the user.
type Failure = Box<dyn std::error::Error + Send + Sync>;

pub struct Config {
    pub cluster: Text,
    pub state_dir: PathBuf,
    pub sources: Vec<Box<dyn Source>>,
    pub api: ListenerConfig,
    /// Where people reach the page, if that is not the address of `api`.
    pub external_url: Option<String>,
    pub allow_unauthenticated: bool,
    pub readers: ReaderConfig,
    pub baseline: Vec<Listing>,
    pub worker: worker::Options,
    pub limits: Limits,
    pub max_body_bytes: usize,
    pub max_clusters: usize,
    pub request_timeout: Duration,
}

/// Returns once SIGTERM or SIGINT has come and everything that was accepted is on disk.
pub fn run(config: Config) -> Result<(), Failure> {
    // A watch holds a connection for each kind, and the usual soft limit is 1,024 files. It may do without.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // Decoding is the blocking work. More threads than cores would only hold more bodies in memory.
    let runtime = tokio::runtime::Builder::new_multi_thread().max_blocking_threads(cores + 1).enable_all().build()?;
    let outcome = runtime.block_on(serve(config));
    runtime.shutdown_background();
    outcome
}

async fn serve(config: Config) -> Result<(), Failure> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    config.api.check("--listen")?;
    for source in &config.sources {
        source.check()?;
    }
    let authenticator = Authenticator::open(config.api.credentials.clone())?;
    let readers = config.readers.connect().await?;
    let for_snapshots = engine::Options { settings: config.worker.settings.clone(), ..engine::Options::default() };
    let registry = Arc::new(Registry::open(registry::Config {
        state_dir: config.state_dir,
        cluster: config.cluster,
        with_live_reads: config.readers.credentials.into_keys().collect(),
        max_clusters: config.max_clusters,
        worker: config.worker,
    })?);
    if !registry.is_set_aside(registry.default_name()) {
        store_baseline(&registry.default_cluster(), config.baseline).await?;
    }

    let (stop, stopping) = watch::channel(false);
    let context = SourceContext {
        router: Router::new(registry.clone()),
        limits: config.limits,
        max_body_bytes: config.max_body_bytes,
        stopping: stopping.clone(),
    };
    let mut tasks = JoinSet::new();
    let directions = config.sources.iter().map(|source| source.directions()).collect();
    for source in config.sources {
        tasks.spawn(source.start(context.clone())?);
    }
    let is_open = config.allow_unauthenticated || config.api.address.ip().is_loopback();
    let socket = config.api.bind("--listen")?;
    let url = config.external_url.map_or_else(|| config.api.local_url(&socket), Ok)?;
    let routes = api::routes(registry.clone(), authenticator.clone(), is_open, url, directions);
    tasks.spawn(async move {
        listener::serve(socket, authenticator, routes, config.request_timeout, stopping).await;
        Ok(())
    });
    for reader in readers {
        tokio::spawn(reader.run(registry.clone(), for_snapshots.clone()));
    }

    let outcome = tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        Some(Ok(outcome)) = tasks.join_next() => outcome,
    };
    tracing::info!("draining");
    stop.send_replace(true);
    if tokio::time::timeout(STOP_TIMEOUT, tasks.join_all()).await.is_err() {
        tracing::warn!("a source does not answer; stopping without it");
    }
    for worker in registry.all() {
        worker.stop();
    }
    tracing::info!("stopped");
    outcome
}

/// The same flag is given at every start, and once there are events the file is older than the state.
async fn store_baseline(worker: &ClusterWorker, baseline: Vec<Listing>) -> Result<(), &'static str> {
    if !baseline.is_empty() && worker.view().has_events {
        tracing::info!("the baseline is not used, because the state directory already has events");
        return Ok(());
    }
    for listing in baseline {
        worker
            .store(JournalEntry::Listing(listing))
            .await
            .map_err(|_| "the baseline cannot be written to the journal")?;
    }
    Ok(())
}
