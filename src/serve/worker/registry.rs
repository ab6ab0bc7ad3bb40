//! The clusters of one server. They share nothing but the state directory.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use arc_swap::ArcSwap;
use dashmap::DashMap;

use crate::model::Text;
use crate::serve::state::{ClusterDir, StateDir, StateError};
use crate::serve::worker::handover::Handover;
use crate::serve::worker::{ClusterWorker, Options};

pub struct Registry {
    workers: DashMap<Text, Arc<ClusterWorker>>,
    /// The clusters whose state could not be recovered, each with the reason. They have no worker.
    set_aside: DashMap<Text, String>,
    /// The one named by `--cluster`. If it is set aside, this rejects all that it is asked.
    default_cluster: ArcSwap<ClusterWorker>,
    default_name: Text,
    /// This is locked while a cluster is added, so that the cap is exact.
    store: std::sync::Mutex<StateDir>,
    options: Options,
    with_live_reads: BTreeSet<Text>,
    max_clusters: usize,
    /// Requests to the webhook, by cluster and status.
    pub requests: DashMap<(Text, u16), u64>,
    pub handover: Handover,
}

#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    #[error("this server already has its {0} clusters (--max-clusters)")]
    Full(usize),
    #[error("cluster {0} is set aside, because its stored state cannot be loaded; the server's log says why")]
    SetAside(Text),
    #[error(transparent)]
    StateDir(#[from] StateError),
}

impl RegistryError {
    /// Whether trying again is of no use until the server is restarted.
    pub fn is_lasting(&self) -> bool {
        matches!(self, Self::Full(_) | Self::SetAside(_))
    }
}

/// A cluster whose state could not be recovered.
pub struct SetAside {
    pub name: Text,
    pub reason: String,
}

/// A snapshot that this release has been seen to load, so that nothing is thrown away for one that it cannot.
pub struct ReadableSnapshot(Vec<u8>);

#[cfg(any(feature = "kafka", test))]
impl ReadableSnapshot {
    pub fn check(bytes: Vec<u8>) -> Result<Self, crate::serve::state::DecodeError> {
        crate::serve::state::decode(std::io::Cursor::new(&bytes), &mut super::State::new())?;
        Ok(Self(bytes))
    }
}

/// It becomes a folder's name and a label.
pub fn cluster_name(text: &str) -> Result<Text, &'static str> {
    let is_valid = text.len() <= 200
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(is_allowed_in_name);
    is_valid
        .then(|| text.into())
        .ok_or("a cluster's name is 1 to 200 letters, digits, '-', '_' or '.', and starts with a letter or digit")
}

pub fn is_allowed_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_.".contains(character)
}

pub struct Config {
    pub state_dir: PathBuf,
    /// The cluster of events that name none.
    pub cluster: Text,
    /// Someone reads these clusters' API servers, so their stuck deletions wait to be confirmed.
    pub with_live_reads: BTreeSet<Text>,
    pub max_clusters: usize,
    pub worker: Options,
}

impl Registry {
    /// Recovers every cluster in the state directory. One that cannot be recovered is set aside, with its files left
    /// as they are. It fails if that leaves nothing to serve.
    pub fn open(config: Config) -> Result<Self, StateError> {
        let (mut store, options) = (StateDir::open(&config.state_dir)?, config.worker.clone());
        let mut names: BTreeSet<_> = store.cluster_names()?.iter().filter_map(|name| cluster_name(name).ok()).collect();
        names.insert(config.cluster.clone());
        let (workers, mut failures) = (DashMap::new(), Vec::new());
        for name in names {
            match recover(&store, &name, &options, config.with_live_reads.contains(&name)) {
                Ok(worker) => drop(workers.insert(name, Arc::new(worker))),
                // The release that wrote it can still read it, so the upgrade must not go ahead.
                Err(error @ StateError::Incompatible { .. }) if store.is_outdated() => return Err(error),
                Err(error) => failures.push((name, error)),
            }
        }
        let has_sound_cluster = workers.iter().any(|worker| worker.name != config.cluster || worker.view().is_in_use());
        if !has_sound_cluster && !failures.is_empty() {
            return Err(failures.swap_remove(0).1);
        }
        let default_cluster = match workers.get(&config.cluster) {
            Some(worker) => worker.clone(),
            None => Arc::new(ClusterWorker::stopped(&config.cluster, store.cluster_dir(&config.cluster)?, &options)),
        };
        let set_aside = DashMap::new();
        for (name, error) in failures {
            tracing::error!(cluster = %name, %error, "set a cluster aside; the others are served");
            set_aside.insert(name, error.to_string());
        }
        store.upgrade()?;
        tracing::info!(state_dir = %config.state_dir.display(), clusters = workers.len(), "recovered the state");
        Ok(Self {
            workers,
            set_aside,
            default_cluster: default_cluster.into(),
            default_name: config.cluster.clone(),
            store: store.into(),
            options,
            with_live_reads: config.with_live_reads,
            max_clusters: config.max_clusters,
            requests: DashMap::new(),
            handover: Handover::default(),
        })
    }

    pub fn default_cluster(&self) -> Arc<ClusterWorker> {
        self.default_cluster.load_full()
    }

    pub fn default_name(&self) -> &Text {
        &self.default_name
    }

    pub fn get(&self, name: &str) -> Option<Arc<ClusterWorker>> {
        self.workers.get(name).map(|worker| worker.clone())
    }

    pub fn is_set_aside(&self, name: &str) -> bool {
        self.set_aside.contains_key(name)
    }

    /// The clusters that are set aside, in the order of their names.
    pub fn all_set_aside(&self) -> Vec<SetAside> {
        let entries = self.set_aside.iter();
        let mut all: Vec<_> =
            entries.map(|it| SetAside { name: it.key().clone(), reason: it.value().clone() }).collect();
        all.sort_by(|one, other| one.name.cmp(&other.name));
        all
    }

    /// Where every sender names its cluster, the one of `--cluster` is never used, and does not count.
    fn is_full(&self) -> bool {
        let is_default_unused = self.get(&self.default_name).is_some_and(|worker| !worker.view().is_in_use());
        self.workers.len() + self.set_aside.len() - usize::from(is_default_unused) >= self.max_clusters
    }

    /// It may touch the disk.
    pub fn get_or_add(&self, name: &Text) -> Result<Arc<ClusterWorker>, RegistryError> {
        if let Some(worker) = self.get(name) {
            return Ok(worker);
        }
        let store = self.store.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        match self.get(name) {
            Some(worker) => Ok(worker),
            None if self.is_set_aside(name) => Err(RegistryError::SetAside(name.clone())),
            None if self.is_full() => Err(RegistryError::Full(self.max_clusters)),
            None => {
                let worker = Arc::new(self.start(name, store.cluster_dir(name)?)?);
                self.workers.insert(name.clone(), worker.clone());
                tracing::info!(cluster = %name, "added a cluster");
                Ok(worker)
            }
        }
    }

    /// Throws away what is here of a cluster that has moved, and starts it from a snapshot if it has moved here.
    pub fn replace(&self, name: &Text, snapshot: Option<&ReadableSnapshot>) -> Result<(), RegistryError> {
        let store = self.store.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        if let Some((_, worker)) = self.workers.remove(name) {
            worker.stop();
        }
        store.remove(name)?;
        self.set_aside.remove(name);
        if snapshot.is_some() || *name == self.default_name {
            let cluster_dir = store.cluster_dir(name)?;
            snapshot.map_or(Ok(()), |snapshot| cluster_dir.install(&snapshot.0))?;
            let worker = Arc::new(self.start(name, cluster_dir)?);
            if *name == self.default_name {
                self.default_cluster.store(worker.clone());
            }
            self.workers.insert(name.clone(), worker);
        }
        Ok(())
    }

    fn start(&self, name: &Text, cluster_dir: ClusterDir) -> Result<ClusterWorker, StateError> {
        ClusterWorker::start(name, cluster_dir, &self.options, self.with_live_reads.contains(name))
    }

    /// Every worker, in the order of their names.
    pub fn all(&self) -> Vec<Arc<ClusterWorker>> {
        let mut workers: Vec<_> = self.workers.iter().map(|worker| worker.clone()).collect();
        workers.sort_by(|one, other| one.name.cmp(&other.name));
        workers
    }
}

/// A bug that one cluster's state brings out must not stop the others at every start.
fn recover(store: &StateDir, name: &str, options: &Options, has_live_reads: bool) -> Result<ClusterWorker, StateError> {
    let start = || ClusterWorker::start(name, store.cluster_dir(name)?, options, has_live_reads);
    catch_unwind(AssertUnwindSafe(start)).unwrap_or_else(|_| Err(StateError::Panicked(store.path_of(name))))
}
