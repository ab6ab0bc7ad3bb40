//! The flags that give `serve` read access to its clusters.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use clap::builder::BoolishValueParser;

use super::flag_error::{FlagError, FolderError};
use super::serve::positive;
use crate::model::Text;
use crate::serve::{ClusterCredentials, ReaderConfig, cluster_name};

#[derive(Args)]
#[command(next_help_heading = "Reading the cluster")]
pub struct Listing {
    /// Read a cluster with these credentials: watch it if no audit stream comes, and else check the stream against it; repeatable
    #[arg(long, env = "KUBELIMBO_KUBECONFIG", value_name = "[CLUSTER=]FILE")]
    kubeconfig: Vec<PathBuf>,
    /// The same for the cluster of --cluster, with this context of its --kubeconfig, or else of the usual kubeconfig
    #[arg(long, value_name = "NAME", conflicts_with = "in_cluster")]
    context: Option<String>,
    /// The same for every file in this folder, each named as its cluster is
    #[arg(long, env = "KUBELIMBO_KUBECONFIG_DIR", value_name = "DIR")]
    kubeconfig_dir: Option<PathBuf>,
    /// The same for the cluster of --cluster, with this pod's service account
    #[arg(long, env = "KUBELIMBO_IN_CLUSTER", value_parser = BoolishValueParser::new())]
    in_cluster: bool,
    /// How often to list again, to make up for events that an audit stream has lost; a watch only tries forbidden kinds again
    #[arg(long, env = "KUBELIMBO_RELIST_INTERVAL", value_name = "DURATION", default_value = "30m", value_parser = positive)]
    relist_interval: Duration,
    /// The most requests a second that inspecting deletions sends to each cluster
    #[arg(long, env = "KUBELIMBO_READ_RATE", value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=1000))]
    read_rate: u32,
}

impl Listing {
    pub fn into_config(self, default_cluster: &Text, is_fleet: bool) -> Result<ReaderConfig, FlagError> {
        let mut files: Vec<_> = self.kubeconfig.into_iter().map(|argument| split(argument, default_cluster)).collect();
        if let Some(folder) = &self.kubeconfig_dir {
            files.extend(files_in(folder).map_err(|error| FlagError::KubeconfigFolder(folder.clone(), error))?);
        }
        let (mut given, mut context) = (Vec::new(), self.context);
        for (cluster, file) in files {
            let context = context.take_if(|_| cluster == *default_cluster);
            given.push((cluster, ClusterCredentials::Kubeconfig { file: Some(file), context }));
        }
        if context.is_some() {
            given.push((default_cluster.clone(), ClusterCredentials::Kubeconfig { file: None, context }));
        }
        given.extend(self.in_cluster.then(|| (default_cluster.clone(), ClusterCredentials::InCluster)));
        let mut credentials = BTreeMap::new();
        for (cluster, kubeconfig) in given {
            if credentials.insert(cluster.clone(), kubeconfig).is_some() {
                return Err(FlagError::CredentialsTwice(cluster));
            }
        }
        Ok(ReaderConfig { credentials, relist_interval: self.relist_interval, read_rate: self.read_rate, is_fleet })
    }
}

/// A file's own name may have `=` in it.
fn split(argument: PathBuf, default_cluster: &Text) -> (Text, PathBuf) {
    let parts = argument.to_str().filter(|_| !argument.exists()).and_then(|text| text.split_once('='));
    let tied = parts.and_then(|(cluster, path)| Some((cluster_name(cluster).ok()?, path.into())));
    tied.unwrap_or_else(|| (default_cluster.clone(), argument))
}

fn files_in(folder: &Path) -> Result<Vec<(Text, PathBuf)>, FolderError> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // A mounted Secret has hidden folders of its own.
        if !name.starts_with('.') {
            files.push((cluster_name(&name).map_err(|error| FolderError::BadName(name, error))?, entry.path()));
        }
    }
    if files.is_empty() { Err(FolderError::Empty) } else { Ok(files) }
}
