//! Flags and arguments that each parse, but cannot be used as they are given.

use std::io;
use std::path::PathBuf;

use crate::model::Text;

#[derive(Debug, thiserror::Error)]
pub enum FlagError {
    #[error("preflight cannot tell what --force would leave running; leave it out to ask about the plain delete")]
    ForcedDelete,
    #[error("a server's report does not say which namespaces exist; leave unknown-namespace out of --fail-on")]
    UnknownNamespaceOfServer,
    #[error("only one of --filename, --hooks and --from can read standard input")]
    StandardInputTwice,
    #[error("--dry-run=server needs a live cluster; it does not work with --from, --baseline or --server")]
    DryRunWithoutCluster,
    #[error("give --certificate-authority or --insecure-skip-tls-verify, not both")]
    AuthorityAndInsecure,
    #[error("--kubeconfig, --kubeconfig-dir and --in-cluster give cluster {0} credentials more than once")]
    CredentialsTwice(Text),
    #[error("--kubeconfig-dir {0}: {1}")]
    KubeconfigFolder(PathBuf, FolderError),
    #[error("there is no home folder to keep state in; give --state-dir")]
    NoStateFolder,
}

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("{0}: {1}")]
    BadName(String, &'static str),
    #[error("it has no file")]
    Empty,
}
