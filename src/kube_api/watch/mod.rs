//! Lists and watches one kind with kube's watcher, and reads each object as a scan does.

mod bodies;
mod client;
mod raw;

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use kube::runtime::watcher::{self, Event};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, sleep};

pub use self::bodies::Contents;
use self::client::Refusal;
use self::raw::RawObject;
use super::client::{Api, ListPage, ListRequest, MAX_LEVELS, RequestError, collection, failed};
use super::discovery::{Endpoint, is_listed};
use crate::audit::{Json, Scanner};
use crate::model::snapshot::Note;
use crate::model::{Resource, Text, Time, WatchedItem};

/// A page is in memory twice, as text and as items.
const PAGE_SIZE: u32 = 250;
/// A CRD with its schema may have a megabyte.
const CRD_PAGE_SIZE: u32 = 20;
/// One failure is mended by resuming. A second one this soon means that more is wrong.
const QUIET_PERIOD: Duration = Duration::from_secs(30);
const RESUME_AFTER: Duration = Duration::from_secs(1);
const EVENTS: Resource = crate::model::resource!("", "events");

/// One kind to follow.
#[derive(Clone, PartialEq)]
pub struct Target {
    pub resource: Resource,
    pub endpoint: Endpoint,
    /// More than metadata is wanted. That is never asked of a Secret or a ConfigMap.
    pub is_whole: bool,
}

pub enum Signal {
    /// Every object follows, and then [`Self::Listed`].
    Listing,
    Present(WatchedItem),
    Deleted(WatchedItem),
    Listed,
    /// The API server has accepted the watch.
    Watching,
    /// Nothing more will come.
    Stopped(Stop),
}

pub enum Stop {
    /// The list has worked, and the watch has been refused.
    ListOnly {
        is_forbidden: bool,
    },
    Broken(RequestError),
}

/// Where one kind's signals go. The number tells its sender from an earlier one that has been stopped.
#[derive(Clone)]
pub struct Outlet {
    pub number: u64,
    pub sender: mpsc::Sender<(u64, Signal)>,
}

impl Outlet {
    async fn send(&self, signal: Signal) {
        // The receiver stops its senders when it goes.
        let _ = self.sender.send((self.number, signal)).await;
    }
}

/// Whether anything is to be learnt from a kind. `events.k8s.io` serves the core group's Events a second time.
pub fn is_followed(resource: &Resource) -> bool {
    is_listed(resource) || *resource == EVENTS
}

impl Target {
    pub fn kind(&self) -> &Text {
        &self.endpoint.kind
    }

    fn request(&self) -> ListRequest<'_> {
        ListRequest { is_whole: self.is_whole, has_notes: true, ..ListRequest::new(&self.resource, &self.endpoint) }
    }

    fn path(&self) -> String {
        collection(&self.request()).url_path
    }

    fn config(&self) -> watcher::Config {
        let config = watcher::Config::default();
        if self.resource == Resource::CRDS {
            config.page_size(CRD_PAGE_SIZE)
        } else if self.resource == Resource::LEASES {
            // Every node renews its own every 10 seconds, and its `Ready` condition says as much.
            config.page_size(PAGE_SIZE).fields("metadata.namespace!=kube-node-lease")
        } else if self.resource == EVENTS {
            // Events get no bookmarks, so a quiet watch that ends must list again. This leaves its end to the server.
            config.page_size(PAGE_SIZE).timeout(0)
        } else {
            config.page_size(PAGE_SIZE)
        }
    }

    fn read(&self, object: Json<'_>) -> WatchedItem {
        // The time only decides whether a Lease has run out, which the receiver judges as time passes.
        let mut page = ListPage::empty(Time::MIN);
        page.add(&self.request(), object);
        let [namespace, name] = object.get("metadata").pick(["namespace", "name"]).map(Json::str);
        let listed = page.items.pop().map(Box::new);
        let key = match &listed {
            Some(listed) => listed.state.key.clone(),
            None => self.resource.clone().named(&namespace, &name),
        };
        page.notes.retain(|note| listed.is_some() || !matches!(note, Note::Labels(..)));
        WatchedItem { key, listed, notes: page.notes }
    }

    fn read_raw(&self, object: &RawObject) -> Result<WatchedItem, RequestError> {
        let mut scanner = Scanner::new(MAX_LEVELS);
        Ok(self.read(scanner.scan(object.text()).map_err(failed)?.root()))
    }
}

impl Api {
    /// The API server's time, and whether it has finished starting. Until then it may deny that a kind exists.
    pub async fn heartbeat(&self) -> Result<(Time, bool), RequestError> {
        let reply = match self.get("/readyz", "*/*").await {
            // A proxy may let through only what kubectl needs.
            Err(RequestError::Forbidden) => self.get("/api", "application/json").await?,
            reply => reply?,
        };
        let (at, status) = (reply.at, reply.status);
        if status == axum::http::StatusCode::UNAUTHORIZED {
            reply.successful()?;
        }
        Ok((at, !status.is_server_error()))
    }

    /// Runs until the kind can no longer be watched. No more lists run at once than `lists` has permits.
    pub async fn follow(self, target: Target, lists: Arc<Semaphore>, outlet: Outlet) {
        let watched = if target.endpoint.can_be_watched { self.watch(&target, &lists, &outlet).await } else { None };
        let stop = match watched {
            Some(stop) => stop,
            None => {
                let _permit = lists.acquire().await;
                let listed = self.list_once(&target, &outlet).await;
                listed.map_or_else(Stop::Broken, |()| Stop::ListOnly { is_forbidden: false })
            }
        };
        outlet.send(Signal::Stopped(stop)).await;
    }

    /// It gives `None` if the kind's lists have no version to watch from.
    async fn watch(&self, target: &Target, lists: &Semaphore, outlet: &Outlet) -> Option<Stop> {
        let api = kube::Api::<RawObject>::all_with(client::for_kind(self, target, outlet), &target.path());
        let mut events = watcher::watcher(api, target.config()).boxed();
        let (mut permit, mut last_failure) = (None, None::<Instant>);
        loop {
            let signal = match events.next().await? {
                Ok(Event::Init) => {
                    outlet.send(Signal::Listing).await;
                    drop(permit.take());
                    permit = Some(lists.acquire().await);
                    continue;
                }
                Ok(Event::InitDone) => {
                    permit = None;
                    Ok(Signal::Listed)
                }
                Ok(Event::InitApply(object) | Event::Apply(object)) => target.read_raw(&object).map(Signal::Present),
                Ok(Event::Delete(object)) => target.read_raw(&object).map(Signal::Deleted),
                Err(watcher::Error::NoResourceVersion) => return None,
                Err(error) => {
                    let is_first = last_failure.replace(Instant::now()).is_none_or(|at| at.elapsed() > QUIET_PERIOD);
                    match stop_for(error) {
                        // The watcher goes on from its last version, or lists again if that has expired.
                        Stop::Broken(RequestError::Expired) if is_first && permit.is_none() => {}
                        Stop::Broken(_) if is_first && permit.is_none() => sleep(RESUME_AFTER).await,
                        stop => return Some(stop),
                    }
                    continue;
                }
            };
            match signal {
                Ok(signal) => outlet.send(signal).await,
                Err(error) => return Some(Stop::Broken(error)),
            }
        }
    }

    async fn list_once(&self, target: &Target, outlet: &Outlet) -> Result<(), RequestError> {
        outlet.send(Signal::Listing).await;
        let mut token = String::new();
        loop {
            let mut items = Vec::new();
            (_, token) =
                self.each_in_page(&target.request(), &token, &mut |_, item| items.push(target.read(item))).await?;
            for item in items {
                outlet.send(Signal::Present(item)).await;
            }
            if token.is_empty() {
                outlet.send(Signal::Listed).await;
                return Ok(());
            }
        }
    }
}

/// kube's own messages may quote a body, so none is passed on.
fn stop_for(error: watcher::Error) -> Stop {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Service(error)) | WatchStartFailed(kube::Error::Service(error)) => {
            error.downcast::<Refusal>().map_or_else(|error| Stop::Broken(failed(error)), |refusal| refusal.0)
        }
        InitialListFailed(_) => Stop::Broken(failed("the answer is not a list")),
        WatchError(status) if status.code == 410 => Stop::Broken(RequestError::Expired),
        WatchError(status) => Stop::Broken(failed(format!("the watch ended with status {}", status.code))),
        WatchFailed(kube::Error::SerdeError(_) | kube::Error::Api(_)) => Stop::ListOnly { is_forbidden: false },
        _ => Stop::Broken(failed("the watch was cut off")),
    }
}
