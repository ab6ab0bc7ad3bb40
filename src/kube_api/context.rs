//! Finds the cluster that kubectl would talk to.

use std::env;
use std::path::{Path, PathBuf};

use super::Api;
use super::access::{AccessError, Kubeconfig, KubeconfigError, Overrides, Profile, Session};

pub struct Context {
    pub api: Api,
    pub name: String,
    /// Its URL, without any login.
    pub server: String,
    pub namespace: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ContextError {
    #[error("there is no kubeconfig at {0}; name one with --kubeconfig or KUBECONFIG")]
    NoKubeconfig(String),
    #[error(transparent)]
    Kubeconfig(#[from] KubeconfigError),
    #[error("--in-cluster: {0}; is this a pod?")]
    NoServiceAccount(#[from] kube::config::InClusterError),
    #[error("context {name}: {error}")]
    Unusable { name: String, error: AccessError },
}

impl Context {
    /// It takes the given file, else those in `KUBECONFIG`, else `~/.kube/config`, else the pod's service account.
    pub async fn open(
        kubeconfig: Option<&Path>,
        context: Option<&str>,
        overrides: &Overrides,
    ) -> Result<Self, ContextError> {
        let paths = kubeconfig.map_or_else(usual_paths, |path| vec![path.to_owned()]);
        let present: Vec<_> = paths.iter().filter(|path| kubeconfig.is_some() || path.exists()).cloned().collect();
        if !present.is_empty() {
            return Self::new(Kubeconfig::read(&present)?.profile(context, overrides)?, overrides).await;
        }
        if context.is_none() && overrides.user.is_none() && env::var_os("KUBERNETES_SERVICE_HOST").is_some() {
            return Self::in_cluster(overrides).await;
        }
        let place = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        Err(ContextError::NoKubeconfig(if place.is_empty() { "~/.kube/config".to_owned() } else { place }))
    }

    pub async fn in_cluster(overrides: &Overrides) -> Result<Self, ContextError> {
        Self::new(Profile::in_cluster(overrides)?, overrides).await
    }

    async fn new(profile: Profile, overrides: &Overrides) -> Result<Self, ContextError> {
        let session = Session::open(&profile).await;
        let Profile { name, namespace, .. } = profile;
        let session = session.map_err(|error| ContextError::Unusable { name: name.clone(), error })?;
        Ok(Self { server: session.server(), api: Api::new(session, overrides.request_timeout), name, namespace })
    }
}

fn usual_paths() -> Vec<PathBuf> {
    match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect(),
        None => env::var_os("HOME").map(|home| Path::new(&home).join(".kube/config")).into_iter().collect(),
    }
}
