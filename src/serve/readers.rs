//! Keeps a lister, a watcher and an inspector running for each cluster that has credentials, for as long as it is served here.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::sleep;

use super::inspector::Inspector;
use super::worker::registry::Registry;
use super::{lister, watcher};
use crate::engine;
use crate::kube_api::{Api, Context, ContextError, Overrides};
use crate::model::Text;

const POLL: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
#[error("cluster {0}: {1}")]
pub struct ConnectError(Text, Box<ContextError>);

pub enum ClusterCredentials {
    /// The pod's own service account.
    InCluster,
    /// With no file, it is the one that kubectl would read. With no context, it is the current one.
    Kubeconfig { file: Option<PathBuf>, context: Option<String> },
}

pub struct ReaderConfig {
    pub credentials: BTreeMap<Text, ClusterCredentials>,
    pub relist_interval: Duration,
    /// Requests a second to each cluster, for all but listings.
    pub read_rate: u32,
    /// Other processes share the clusters, so one is read only while its events come here.
    pub is_fleet: bool,
}

pub struct Reader {
    cluster: Text,
    api: Api,
    relist_interval: Duration,
    read_rate: u32,
    is_fleet: bool,
}

impl ReaderConfig {
    pub async fn connect(&self) -> Result<Vec<Reader>, ConnectError> {
        let Self { relist_interval, read_rate, is_fleet, .. } = *self;
        let mut readers = Vec::new();
        for (cluster, credentials) in &self.credentials {
            let context = match credentials {
                ClusterCredentials::InCluster => Context::in_cluster(&Overrides::default()).await,
                ClusterCredentials::Kubeconfig { file, context } => {
                    Context::open(file.as_deref(), context.as_deref(), &Overrides::default()).await
                }
            };
            let api = context.map_err(|error| ConnectError(cluster.clone(), error.into()))?.api;
            readers.push(Reader { cluster: cluster.clone(), api, relist_interval, read_rate, is_fleet });
        }
        Ok(readers)
    }
}

impl Reader {
    /// `options` are for an engine that has only a snapshot.
    pub async fn run(self, registry: Arc<Registry>, options: engine::Options) {
        let Self { cluster, api, relist_interval, read_rate, is_fleet } = self;
        if !is_fleet && let Err(error) = tokio::task::block_in_place(|| registry.get_or_add(&cluster)) {
            tracing::error!(%cluster, %error, "cannot add a cluster that has credentials");
        }
        let served = || {
            registry.get(&cluster).filter(|worker| {
                let view = worker.view();
                !is_fleet || (view.has_events && view.status.withheld.is_none())
            })
        };
        loop {
            let Some(worker) = served() else {
                sleep(POLL).await;
                continue;
            };
            // Dropping the set stops them.
            let mut tasks = JoinSet::new();
            tasks.spawn(lister::relist(api.clone(), worker.clone(), relist_interval));
            tasks.spawn(watcher::run(api.clone(), worker.clone(), relist_interval));
            tasks.spawn(Inspector::new(api.limited(read_rate), worker.clone(), options.clone()).run());
            while served().is_some_and(|current| Arc::ptr_eq(&current, &worker)) {
                sleep(POLL).await;
            }
        }
    }
}
