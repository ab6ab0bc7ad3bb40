//! Reads from an API server. It can send only a GET, and a DELETE that is a dry run.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{Request, Response, StatusCode, header};
use kube::api::{GetParams, ListParams};
use kube::client::Body;
use kube::core::Request as Collection;

use super::access::{Answer, Session};
use super::discovery::{Endpoint, is_listed};
use super::rate_limit::RateLimit;
use super::retry::Retries;
use super::{listed, notes};
use crate::audit::observe::excerpt;
use crate::audit::{Json, Scanner};
use crate::model::snapshot::Note;
use crate::model::{Listed, ObjectKey, Resource, Text, Time};
use crate::products::is_read_in_full;
use crate::products::is_sensitive;

/// A list that outlasts etcd's compaction has to start again.
pub const MAX_LIST_TRIES: usize = 3;
const PAGE_SIZE: u32 = 500;
const TIMEOUT: Duration = Duration::from_secs(60);
/// The API server's own limit on nesting.
pub(super) const MAX_LEVELS: u32 = 10_000;

#[derive(Clone, Debug, thiserror::Error)]
pub enum RequestError {
    #[error("forbidden")]
    Forbidden,
    #[error("the list changed too much while it was being read (410 Gone); try again")]
    Expired,
    #[error("the API server no longer serves this version of the resource")]
    NotServed,
    #[error("{0}")]
    Failed(String),
}

pub(super) fn failed(error: impl ToString) -> RequestError {
    RequestError::Failed(error.to_string())
}

#[derive(Clone)]
pub struct Api {
    session: Arc<Session>,
    /// For each try of a request.
    timeout: Duration,
    rate_limit: Option<Arc<RateLimit>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Filter {
    None,
    Name(Text),
    Fields(String),
    Labels(String),
}

#[derive(Clone, Copy)]
pub struct ListRequest<'a> {
    pub resource: &'a Resource,
    pub endpoint: &'a Endpoint,
    /// It is empty for all namespaces.
    pub namespace: &'a str,
    pub filter: &'a Filter,
    /// More than metadata is wanted. That is never asked of a Secret or a ConfigMap.
    pub is_whole: bool,
    pub has_notes: bool,
}

impl<'a> ListRequest<'a> {
    pub fn new(resource: &'a Resource, endpoint: &'a Endpoint) -> Self {
        Self {
            resource,
            endpoint,
            namespace: "",
            filter: &Filter::None,
            is_whole: is_read_in_full(resource),
            has_notes: false,
        }
    }
}

pub struct ListPage {
    pub at: Time,
    pub items: Vec<Listed>,
    pub notes: Vec<Note>,
    /// The `continue` token, which is empty on the last page.
    pub next: String,
}

impl ListRequest<'_> {
    pub(super) fn wants_body(&self) -> bool {
        self.is_whole && !is_sensitive(self.resource)
    }
}

impl ListPage {
    pub(super) fn empty(at: Time) -> Self {
        Self { at, items: Vec::new(), notes: Vec::new(), next: String::new() }
    }

    pub(super) fn add(&mut self, request: &ListRequest<'_>, item: Json<'_>) {
        if request.has_notes && request.wants_body() {
            notes::read(request.resource, item, Some(self.at), &mut self.notes);
        } else if request.has_notes {
            notes::read_metadata(request.resource, item, &mut self.notes);
        }
        if is_listed(request.resource)
            && let Some(mut item) = listed(request.resource, item)
        {
            item.state.kind = request.endpoint.kind.clone();
            item.state.detail.take_if(|_| !request.wants_body());
            self.items.push(item);
        }
    }
}

pub(super) struct Reply {
    pub(super) status: StatusCode,
    pub(super) at: Time,
    pub(super) body: String,
}

impl Reply {
    fn new(answer: Answer) -> Result<Self, RequestError> {
        let Answer { status, headers, delay, body } = answer;
        if status == StatusCode::FORBIDDEN {
            return Err(RequestError::Forbidden);
        }
        // Audit events are stamped by the same clock, and ours may be wrong.
        let date = headers.get(header::DATE).and_then(|date| Time::from_http_date(date.to_str().ok()?));
        // A proxy's error may have no date, and its status says more than that.
        let at = date.ok_or_else(|| Self::undated(status))?;
        // A slow answer shows an earlier moment than its date, and lacks what was made meanwhile.
        let at = at - crate::model::Duration::seconds(delay.as_secs().cast_signed());
        Ok(Self { status, at, body: String::from_utf8(body.into()).map_err(failed)? })
    }

    fn undated(status: StatusCode) -> RequestError {
        if status.is_success() {
            failed("the reply has no Date header, which kubelimbo tells the time by; does a proxy remove it?")
        } else {
            failed(status)
        }
    }

    /// As [`Self::successful`], but the server's message about a Secret or a ConfigMap is dropped. It may quote one.
    pub(super) fn about(mut self, resource: &Resource) -> Result<Self, RequestError> {
        if is_sensitive(resource) && !self.status.is_success() {
            self.body.clear();
        }
        self.successful()
    }

    pub(super) fn successful(self) -> Result<Self, RequestError> {
        match self.status {
            status if status.is_success() => Ok(self),
            StatusCode::GONE => Err(RequestError::Expired),
            StatusCode::UNAUTHORIZED => {
                Err(failed("the API server does not accept these credentials (401); log in again"))
            }
            status => Err(match self.status_field("/message") {
                Some(message) => failed(format!("{status}: {}", excerpt(&message))),
                None => failed(status),
            }),
        }
    }

    fn status_field(&self, pointer: &str) -> Option<String> {
        let status: serde_json::Value = serde_json::from_str(&self.body).ok()?;
        status.pointer(pointer)?.as_str().map(str::to_owned)
    }
}

impl Api {
    pub(super) fn new(session: Session, timeout: Option<Duration>) -> Self {
        Self { session: Arc::new(session), timeout: timeout.unwrap_or(TIMEOUT), rate_limit: None }
    }

    /// The same connection, for requests that share a limit.
    pub fn limited(&self, per_second: u32) -> Self {
        Self { rate_limit: Some(Arc::new(RateLimit::new(per_second))), ..self.clone() }
    }

    pub async fn page(&self, request: &ListRequest<'_>, token: &str) -> Result<ListPage, RequestError> {
        let mut page = ListPage::empty(Time::MIN);
        let mut add = |at, item: Json<'_>| {
            page.at = at;
            page.add(request, item);
        };
        let (at, next) = self.each_in_page(request, token, &mut add).await?;
        Ok(ListPage { at, next, ..page })
    }

    /// Gives the page's time and its `continue` token. `read` gets that time too.
    pub(super) async fn each_in_page(
        &self,
        request: &ListRequest<'_>,
        token: &str,
        read: &mut (dyn FnMut(Time, Json<'_>) + Send),
    ) -> Result<(Time, String), RequestError> {
        let parameters = ListParams::default().limit(PAGE_SIZE).continue_token(token);
        let parameters = match request.filter {
            Filter::None | Filter::Name(_) => parameters,
            Filter::Fields(fields) => parameters.fields(fields),
            Filter::Labels(labels) => parameters.labels(labels),
        };
        let list = if request.wants_body() { Collection::list } else { Collection::list_metadata };
        let reply =
            self.send(&list(&collection(request), &parameters).map_err(failed)?).await?.about(request.resource)?;
        let mut scanner = Scanner::new(MAX_LEVELS);
        let document = scanner.scan(&reply.body).map_err(failed)?;
        let [metadata, items] = document.root().pick(["metadata", "items"]);
        if !items.exists() && !metadata.exists() {
            return Err(failed("the answer is not a list"));
        }
        items.items().for_each(|item| read(reply.at, item));
        Ok((reply.at, metadata.get("continue").str().into_owned()))
    }

    pub(super) async fn every_page(&self, request: &ListRequest<'_>) -> Result<ListPage, RequestError> {
        let (mut all, mut tries) = (self.page(request, "").await?, 1);
        while !all.next.is_empty() {
            match self.page(request, &all.next).await {
                Ok(page) => {
                    all.items.extend(page.items);
                    all.notes.extend(page.notes);
                    all.next = page.next;
                }
                Err(RequestError::Expired) if tries < MAX_LIST_TRIES => {
                    (all, tries) = (self.page(request, "").await?, tries + 1)
                }
                Err(error) => return Err(error),
            }
        }
        Ok(all)
    }

    /// One object, as a list that is empty if it does not exist.
    pub(super) async fn object(&self, request: &ListRequest<'_>, name: &str) -> Result<ListPage, RequestError> {
        let get = if request.wants_body() { Collection::get } else { Collection::get_metadata };
        let reply = self.send(&get(&collection(request), name, &GetParams::default()).map_err(failed)?).await?;
        let mut page = ListPage::empty(reply.at);
        if reply.status == StatusCode::NOT_FOUND {
            // A version that is no longer served gives a 404 too, but one that names no object.
            let names_it = reply.status_field("/details/name").is_some_and(|name| !name.is_empty());
            return if names_it { Ok(page) } else { Err(RequestError::NotServed) };
        }
        let (reply, mut scanner) = (reply.about(request.resource)?, Scanner::new(MAX_LEVELS));
        let document = scanner.scan(&reply.body).map_err(failed)?;
        if document.root().get("metadata").get("name").str() != name {
            return Err(failed("the answer is not that object"));
        }
        page.add(request, document.root());
        Ok(page)
    }

    /// Only the path and the wanted form are taken from it, so nothing but a GET can be sent.
    async fn send(&self, request: &Request<Vec<u8>>) -> Result<Reply, RequestError> {
        let accept = request.headers().get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
        self.get(&request.uri().to_string(), accept.unwrap_or("application/json")).await
    }

    /// Gives the status and the body of the answer.
    pub(super) async fn dry_run_delete(
        &self,
        endpoint: &Endpoint,
        key: &ObjectKey,
    ) -> Result<(StatusCode, Vec<u8>), RequestError> {
        let request = ListRequest { namespace: &key.namespace, ..ListRequest::new(&key.resource, endpoint) };
        let name = percent_encoding::utf8_percent_encode(&key.name, percent_encoding::NON_ALPHANUMERIC);
        let path = format!("{}/{name}", collection(&request).url_path);
        // A delete may answer with the object, and only its metadata is wanted.
        let accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
        let answer = self.session.dry_run_delete(&path, accept, self.timeout).await.map_err(failed)?;
        Ok((answer.status, answer.body.into()))
    }

    /// Opens a watch. Only a GET can be sent this way too.
    pub(super) async fn stream(&self, path: &str, accept: &str) -> Result<Response<Body>, RequestError> {
        self.session.stream(path, accept, self.timeout).await.map_err(failed)
    }

    pub(super) async fn get_once(&self, path: &str, accept: &str) -> Result<Reply, RequestError> {
        Reply::new(self.session.get(path, accept, self.timeout).await.map_err(failed)?)
    }

    pub(super) async fn get(&self, path: &str, accept: &str) -> Result<Reply, RequestError> {
        let mut retries = Retries::default();
        loop {
            if let Some(limit) = &self.rate_limit {
                limit.wait().await;
            }
            let outcome = self.session.get(path, accept, self.timeout).await;
            match retries.pause_after(&outcome) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Reply::new(outcome.map_err(failed)?),
            }
        }
    }
}

pub(super) fn collection(ListRequest { resource, endpoint, namespace, .. }: &ListRequest<'_>) -> Collection {
    let is_global = namespace.is_empty() || !endpoint.is_namespaced;
    // A namespace from a log must stay one segment of the path, and kube does not escape it.
    let namespace = percent_encoding::utf8_percent_encode(namespace, percent_encoding::NON_ALPHANUMERIC);
    let scope = if is_global { String::new() } else { format!("/namespaces/{namespace}") };
    Collection::new(format!("{}{scope}/{}", endpoint.prefix, resource.plural))
}
