//! Chooses what answers a question: a live cluster, a server, or files. Nothing else makes that choice.

use std::path::PathBuf;
use std::sync::LazyLock;

use clap::Args;

use super::arguments::{Reading, Shared};
use super::client::Remote;
use super::connection::Connection;
use super::files::Files;

pub const SOURCE_HEADING: &str = "Source";

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Cluster,
    Server,
    /// A log, a dump, or both.
    Files,
}

/// The flags of a command that can ask any source.
#[derive(Args)]
pub struct Sources {
    /// Read audit logs: files, folders of them, or - for standard input; plain, gzip or zstd
    #[arg(long, env = "KUBELIMBO_FROM", num_args = 1.., value_name = "PATH", help_heading = SOURCE_HEADING)]
    pub from: Vec<PathBuf>,
    #[command(flatten)]
    pub remote: Remote,
    #[command(flatten)]
    pub connection: Connection,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error("{0} and {1} choose different sources; give one, not both")]
    Conflict(String, String),
    #[error("--token-file needs --server; to give a Kubernetes API server a token, use --token")]
    TokenWithoutServer,
    #[error(
        "--at needs --from or --baseline, because a cluster or a server knows only the present; is KUBELIMBO_AT set?"
    )]
    PastWithoutFiles,
    #[error("--since needs --from, because only a log's report can be cut to a period")]
    PeriodWithoutFiles,
    #[error(
        "--cluster needs --server or --from; to pick a cluster from your kubeconfig, use --context, and unset \
         KUBELIMBO_CLUSTER if it is set"
    )]
    NameOfLiveCluster,
}

/// A flag or a variable that has been given.
pub struct Given {
    /// The name of its field.
    pub id: String,
    /// Such as `--server` or `KUBELIMBO_SERVER`.
    pub spelling: String,
    pub is_flag: bool,
}

impl Sources {
    pub fn files(&self) -> Files<'_> {
        Files::new(&self.from, &self.reading, &self.shared)
    }

    /// [`check`] has made sure that no two options choose differently.
    pub fn choose(&self) -> Result<Source, SourceError> {
        if !self.from.is_empty() || !self.shared.baseline.is_empty() {
            Ok(Source::Files)
        } else if self.reading.at.is_some() {
            Err(SourceError::PastWithoutFiles)
        } else if self.remote.server.is_some() {
            Ok(Source::Server)
        } else if self.reading.cluster.is_some() {
            Err(SourceError::NameOfLiveCluster)
        } else {
            Ok(Source::Cluster)
        }
    }
}

/// The sources that an option is of use with. It is `None` if the option has nothing to do with the source.
pub fn served_by(id: &str) -> Option<&'static [Source]> {
    static CONNECTION: LazyLock<clap::Command> = LazyLock::new(|| Connection::augment_args(clap::Command::new("")));
    let is_connection_flag = || CONNECTION.get_arguments().any(|argument| argument.get_id() == id);
    match id {
        "server" | "token_file" => Some(&[Source::Server]),
        "from" | "baseline" | "at" | "since" => Some(&[Source::Files]),
        "cluster" => Some(&[Source::Server, Source::Files]),
        _ => is_connection_flag().then_some(&[Source::Cluster]),
    }
}

/// Refuses options that choose different sources. The variables that flags override must have been left out.
pub fn check(options: &[Given]) -> Result<(), SourceError> {
    let mut choices = options.iter().filter_map(|option| Some((option, option.choice()?)));
    let Some((first, source)) = choices.next() else { return Ok(()) };
    if let Some((second, _)) = choices.find(|(_, other)| *other != source) {
        return Err(SourceError::Conflict(first.spelling.clone(), second.spelling.clone()));
    }
    if source == Source::Server && !options.iter().any(|option| option.id == "server") {
        return Err(SourceError::TokenWithoutServer);
    }
    Ok(())
}

impl Given {
    fn choice(&self) -> Option<Source> {
        let chooses = match self.id.as_str() {
            "server" | "from" | "baseline" | "kubeconfig" | "context" => true,
            // These only narrow what a source is asked.
            "at" | "since" | "cluster" => false,
            // A credential or a timeout may stay in the environment for when its source is used.
            _ => self.is_flag,
        };
        served_by(&self.id).filter(|_| chooses)?.first().copied()
    }
}
