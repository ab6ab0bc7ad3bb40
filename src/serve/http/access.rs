//! Who is asking, and which clusters and namespaces they may see or change. Every route goes through here.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};

use super::api::Api;
use super::error::HttpError;
use super::tokens::Scope;
use crate::model::Text;
use crate::model::wording::list;
use crate::report::Report;
use crate::report::tenant::Tenant;
use crate::serve::worker::registry::{Registry, SetAside};
use crate::serve::worker::{ClusterWorker, View};

pub struct Caller {
    registry: Arc<Registry>,
    scopes: Vec<Scope>,
}

/// A cluster, and the part of it that a caller is given.
pub struct Target {
    pub worker: Arc<ClusterWorker>,
    /// This is `None` for the whole cluster.
    pub namespaces: Option<BTreeSet<Text>>,
    pub token_name: Option<Text>,
}

/// A report that the caller may see.
pub enum GrantedReport {
    Published(Arc<View>),
    Narrowed(Box<Report>),
}

impl Deref for GrantedReport {
    type Target = Report;

    fn deref(&self) -> &Report {
        match self {
            Self::Published(view) => &view.report,
            Self::Narrowed(report) => report,
        }
    }
}

impl Caller {
    pub fn new(api: &Api, headers: &HeaderMap) -> Result<Self, HttpError> {
        if !api.authenticator.authenticates() {
            let hint = "off loopback this needs a token; start the server with --api-token-file";
            return api.is_open.then(|| Self::unlimited(api)).ok_or(HttpError(StatusCode::UNAUTHORIZED, hint.into()));
        }
        let scopes = api.authenticator.scopes_of_token(headers);
        if scopes.is_empty() {
            return Err(HttpError(StatusCode::UNAUTHORIZED, "a valid token is needed".to_owned()));
        }
        Ok(Self { registry: api.registry.clone(), scopes })
    }

    pub fn unlimited(api: &Api) -> Self {
        Self { registry: api.registry.clone(), scopes: vec![Scope::default()] }
    }

    /// The same caller, with only those of its token's lines that pass.
    pub fn limited_to(mut self, passes: impl Fn(&Scope) -> bool, refusal: &str) -> Result<Self, HttpError> {
        self.scopes.retain(passes);
        if self.scopes.is_empty() { Err(HttpError(StatusCode::FORBIDDEN, refusal.to_owned())) } else { Ok(self) }
    }

    pub fn workers(&self) -> Vec<Arc<ClusterWorker>> {
        let mut workers = self.registry.all();
        workers.retain(|worker| self.scopes_in(&worker.name).next().is_some());
        workers
    }

    /// Where every sender names its cluster, the one of `--cluster` is not a blind cluster but none at all.
    pub fn workers_in_use(&self) -> Vec<Arc<ClusterWorker>> {
        let mut workers = self.workers();
        if workers.len() + self.set_aside().len() > 1 {
            workers.retain(|worker| worker.name != *self.registry.default_name() || worker.view().is_in_use());
        }
        workers
    }

    pub fn set_aside(&self) -> Vec<SetAside> {
        let mut set_aside = self.registry.all_set_aside();
        set_aside.retain(|it| self.scopes_in(&it.name).next().is_some());
        for it in set_aside.iter_mut().filter(|it| self.namespaces_in(&it.name).is_some()) {
            // The loader's error may quote what is stored.
            it.reason = "its stored state cannot be loaded".to_owned();
        }
        set_aside
    }

    pub fn cluster_names(&self) -> Vec<Text> {
        let served = self.workers_in_use().into_iter().map(|worker| worker.name.clone());
        let names: BTreeSet<_> = served.chain(self.set_aside().into_iter().map(|it| it.name)).collect();
        names.into_iter().collect()
    }

    /// The cluster that a request may and does ask about.
    pub fn target(&self, cluster: Option<&str>) -> Result<Target, HttpError> {
        let cluster = cluster.filter(|name| !name.is_empty());
        let default_name = self.registry.default_name();
        let (granted, set_aside) = (self.workers(), self.set_aside());
        let asked = set_aside.iter().find(|it| it.name == cluster.unwrap_or(default_name));
        if let Some(SetAside { name, reason }) =
            asked.or(set_aside.first().filter(|_| cluster.is_none() && granted.is_empty()))
        {
            return Err(HttpError(StatusCode::SERVICE_UNAVAILABLE, format!("cluster {name} is set aside: {reason}")));
        }
        let in_use = self.workers_in_use();
        let found = match (cluster, &in_use[..]) {
            (Some(name), _) => granted.iter().find(|worker| worker.name == name),
            // The one cluster that is left must not answer for one that is set aside.
            (None, [only]) if set_aside.is_empty() => Some(only),
            (None, _) => in_use.iter().find(|worker| worker.name == *default_name),
        };
        let names = || list(granted.iter().map(|worker| &worker.name).chain(set_aside.iter().map(|it| &it.name)));
        found
            .map(|worker| self.part_of(worker.clone()))
            .ok_or_else(|| HttpError(StatusCode::NOT_FOUND, format!("name one of this server's clusters: {}", names())))
    }

    /// The cluster is chosen as for a read, so that a request with no name means the same one to both.
    pub fn target_to_change(self, cluster: Option<&str>) -> Result<Target, HttpError> {
        let worker = self.target(cluster)?.worker;
        let may_write = |scope: &Scope| !scope.is_read_only && covers(scope, &worker.name);
        let writer = self.limited_to(may_write, "this token may only read")?;
        Ok(writer.part_of(worker))
    }

    pub fn part_of(&self, worker: Arc<ClusterWorker>) -> Target {
        let token_name = self.scopes_in(&worker.name).find_map(|scope| scope.name.clone());
        Target { namespaces: self.namespaces_in(&worker.name), token_name, worker }
    }

    fn scopes_in(&self, cluster: &Text) -> impl Iterator<Item = &Scope> {
        self.scopes.iter().filter(move |scope| covers(scope, cluster))
    }

    /// It is `None` if any line gives the whole cluster.
    fn namespaces_in(&self, cluster: &Text) -> Option<BTreeSet<Text>> {
        let mut namespaces = BTreeSet::new();
        for scope in self.scopes_in(cluster) {
            namespaces.extend(scope.namespaces.clone()?);
        }
        Some(namespaces)
    }
}

fn covers(scope: &Scope, cluster: &Text) -> bool {
    scope.cluster.as_ref().is_none_or(|only| only == cluster)
}

impl Target {
    /// The answer does not depend on whether that namespace exists.
    pub fn check_namespace(&self, asked: Option<&str>) -> Result<(), HttpError> {
        match (&self.namespaces, asked) {
            (Some(own), Some(asked)) if !asked.is_empty() && !own.contains(asked) => {
                Err(HttpError(StatusCode::FORBIDDEN, format!("this token is only for namespace {}", list(own))))
            }
            _ => Ok(()),
        }
    }

    pub async fn report(&self, namespace: Option<String>) -> Result<GrantedReport, HttpError> {
        self.check_namespace(namespace.as_deref())?;
        if self.namespaces.is_none() && namespace.is_none() {
            return Ok(GrantedReport::Published(self.worker.fresh_view().await));
        }
        let (cluster, own, token_name) = (self.worker.name.clone(), self.namespaces.clone(), self.token_name.clone());
        let report = self.worker.preview(move |preview, status| {
            if let Some(reason) = &status.withheld {
                return Report::withheld(&cluster, reason.clone());
            }
            let mut report = Report::new(preview.query, &cluster, namespace.as_deref());
            report.listing_failed = status.has_failed_listing(&cluster, preview.query);
            if let Some(own) = &own {
                return Tenant::new(preview.query, own, token_name.as_ref()).part_of(report);
            }
            report.blind_spots.extend(preview.source_blind_spots().chain(status.read_blind_spots(preview.query)));
            report.accept(&preview.query.settings().accepted);
            report
        });
        Ok(GrantedReport::Narrowed(Box::new(report.await?)))
    }
}
