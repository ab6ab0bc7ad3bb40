//! Reaches an API server as kubectl does: its kubeconfig, proxies, TLS and credentials.
//!
//! No error here may quote a kubeconfig, a token, a plugin's output or the login in a URL. Types that hold one of those
//! do not implement `Debug`.

mod address;
mod connector;
mod credentials;
mod kubeconfig;
mod oidc;
mod plugin;
mod proxy;
mod session;
mod tls;
mod transport;
pub mod web;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub use self::kubeconfig::{Kubeconfig, KubeconfigError, Overrides, Profile};
pub use self::session::Session;
pub use self::transport::{Answer, SendError};

const MAX_FILE_BYTES: u64 = 64 << 20;

/// Why a context cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("{field} is not a usable URL: {problem}")]
    Address { field: &'static str, problem: address::BadAddress },
    #[error("cannot read {field} {}: {error}", path.display())]
    Unreadable { field: &'static str, path: PathBuf, error: io::Error },
    #[error("{0}-data is not base64")]
    NotBase64(&'static str),
    #[error("{0} has a character that an HTTP header cannot hold")]
    NotAHeader(&'static str),
    #[error("tokenFile {} is empty", .0.display())]
    EmptyTokenFile(PathBuf),
    #[error("--as-group and --as-uid need --as; in a kubeconfig, as-groups, as-uid and as-user-extra need `as`")]
    NobodyToImpersonate,
    #[error(
        "the only auth-provider that works is oidc; use an exec plugin, such as gke-gcloud-auth-plugin or kubelogin"
    )]
    UnknownProvider,
    #[error(transparent)]
    Tls(#[from] tls::TlsError),
    #[error("cannot get credentials from the plugin {command}: {problem}")]
    Plugin { command: String, problem: plugin::PluginError },
    #[error("cannot refresh the OIDC token: {0}")]
    Oidc(#[from] oidc::OidcError),
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 64 MiB"));
    }
    Ok(bytes)
}

/// Reads the file that a field of the kubeconfig names.
fn read_named(field: &'static str, path: &Path) -> Result<Vec<u8>, AccessError> {
    read_bounded(path).map_err(|error| {
        // People paste a key where its path belongs.
        let is_content = path.as_os_str().len() > 200 || path.to_string_lossy().contains('\n');
        let path = if is_content { "(it seems to hold data, and not a path)".into() } else { path.to_owned() };
        AccessError::Unreadable { field, path, error }
    })
}
