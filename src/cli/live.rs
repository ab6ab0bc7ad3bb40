//! Reads the current context's cluster, for every command that asks it.

use super::arguments::Shared;
use super::connection::Connection;
use super::{Failure, destination};
use crate::engine::{self, Engine};
use crate::kube_api::{self, Api, Context, Discovery, Inspection, Presence, Purpose, RequestError};
use crate::model::snapshot::{Omission, Snapshot};
use crate::model::wording::without_credentials;
use crate::model::{Detail, DryRun, ObjectKey, Resource};
use crate::report::{Origin, Selector};

/// A cluster as it is now.
pub struct Scanned {
    pub engine: Engine,
    pub origin: Origin,
    pub context_namespace: String,
    pub discovery: Discovery,
    pub omissions: Vec<Omission>,
}

impl Connection {
    /// Reads the whole cluster. What this user may not list everywhere is listed in `namespace`, or the context's.
    pub fn scan(&self, namespace: Option<&str>, shared: &Shared) -> Result<Scanned, Failure> {
        self.read(None, Purpose::Report, namespace, shared)
    }

    /// Does as [`Self::scan`], and also reads what decides how a delete would go.
    pub fn scan_to_foresee(&self, namespace: Option<&str>, shared: &Shared) -> Result<Scanned, Failure> {
        self.read(None, Purpose::Preflight, namespace, shared)
    }

    /// Reads no more than it takes to explain the object. For all but a terminating namespace that is the whole cluster, since
    /// anything may be waiting for it.
    pub fn scan_for(&self, object: &Selector, namespace: Option<&str>, shared: &Shared) -> Result<Scanned, Failure> {
        if object.names_kind(&Resource::NAMESPACES) {
            self.read(Some(&object.name), Purpose::Report, Some(&object.name), shared)
        } else {
            self.scan(namespace, shared)
        }
    }

    /// Asks admission about each object's delete, and deletes nothing.
    pub fn dry_run_deletes(&self, scanned: &Scanned, objects: &[ObjectKey]) -> Result<Vec<DryRun>, Failure> {
        tokio::runtime::Runtime::new()?.block_on(async {
            Ok(kube_api::dry_run_deletes(&self.open().await?.api, &scanned.discovery, objects).await)
        })
    }

    fn read(
        &self,
        subject: Option<&str>,
        purpose: Purpose,
        namespace: Option<&str>,
        shared: &Shared,
    ) -> Result<Scanned, Failure> {
        let options = shared.engine_options()?;
        tokio::runtime::Runtime::new()?.block_on(async {
            let context = self.open().await?;
            let discovery = discover(&context).await?;
            let Context { api, name, server, namespace: context_namespace } = context;
            let origin = Origin::context(&name, &server, destination::of(self, &name));
            let describe = |error| unreadable(&name, &server, &error);
            let namespace = namespace.unwrap_or(&context_namespace);
            let inspected = match subject {
                Some(name) => inspect_namespace(&api, &discovery, name, &options).await,
                None => None,
            };
            let snapshot = match inspected {
                Some(snapshot) => snapshot,
                None => kube_api::scan(&api, &discovery, namespace, purpose).await.map_err(describe)?,
            };
            let omissions = snapshot.omissions.clone();
            let engine = Engine::of_snapshot(&options, snapshot);
            Ok(Scanned { engine, origin, context_namespace, discovery, omissions })
        })
    }
}

pub async fn discover(context: &Context) -> Result<Discovery, String> {
    context.api.discover().await.map_err(|error| unreadable(&context.name, &context.server, &error))
}

fn unreadable(context: &str, server: &str, error: &RequestError) -> String {
    let advice =
        if matches!(error, RequestError::Forbidden) { "; this user may not even ask which APIs it has" } else { "" };
    format!("cannot read context {context} at {}: {error}{advice}", without_credentials(server))
}

/// Gives `None` if only a scan can give the whole answer.
async fn inspect_namespace(
    api: &Api,
    discovery: &Discovery,
    name: &str,
    options: &engine::Options,
) -> Option<Snapshot> {
    let key = ObjectKey::namespace_named(name);
    let mut inspection = Inspection::begin(api, discovery, std::slice::from_ref(&key)).await;
    let Presence::Present(state, _) = inspection.presence(&key) else { return None };
    // Only a scan reads a live namespace's quotas and workloads, and its pool's figures come from other namespaces.
    if state.mark.is_none()
        || matches!(&state.detail, Some(Detail::Namespace(namespace)) if namespace.declaration.is_some())
    {
        return None;
    }
    inspection.widen(|snapshot| Engine::of_snapshot(options, snapshot).query().controller_namespaces()).await;
    // A scan falls back on the namespace's own workloads.
    let is_confined = inspection.unread().forbidden.contains(&Resource::DEPLOYMENTS);
    (!inspection.is_incomplete && !is_confined).then(|| inspection.snapshot())
}
