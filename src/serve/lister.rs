//! Lists a cluster now and then, which shows what is older than the log and heals what it has lost.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::identity::{self, IdentityError, log_mismatch};
use crate::kube_api::{Api, ListRequest, MAX_LIST_TRIES, RequestError, advise_grant, is_listed, place_in_order};
use crate::model::wording::list;
use crate::model::{BlindSpot, Listed, Listing, ListingScope, ObjectKey, Resource};
use crate::products::{holds_credentials, is_sensitive};
use crate::serve::worker::{ClusterWorker, JournalEntry, State, View};

const RETRY_AFTER: Duration = Duration::from_secs(15);
/// Every kind is listed again, and one may stay broken for months.
const RETRY_FAILED_KINDS_AFTER: Duration = Duration::from_secs(10 * 60);
/// A log that has not been given a whole listing would resolve what the watch has found. But a kind may stay broken.
const MAX_TAKEOVER_DELAY: Duration = Duration::from_secs(10 * 60);
const POLL: Duration = Duration::from_secs(1);

enum ListError {
    Identity(IdentityError),
    Request(RequestError),
    /// The fault is this server's own, as with a full disk.
    NotStored,
}

impl From<RequestError> for ListError {
    fn from(error: RequestError) -> Self {
        Self::Request(error)
    }
}

/// What a listing had to leave out.
#[derive(Default)]
struct Unlisted {
    forbidden: Vec<Resource>,
    failed: Vec<String>,
    /// One of those is more than a dead APIService, which a watch cannot read either.
    has_failed_list: bool,
}

pub async fn relist(api: Api, worker: Arc<ClusterWorker>, every: Duration) {
    let mut first_try_at_takeover = None;
    loop {
        while worker.view().is_only_watched() {
            sleep(POLL).await;
        }
        worker.set_status(|status| status.needs_listing = false).await;
        let began_with_events = worker.view().has_events;
        let outcome = list_everything(&api, &worker).await;
        let is_whole = outcome.as_ref().is_ok_and(|unlisted| !unlisted.has_failed_list);
        let is_same_cluster = !matches!(outcome, Err(ListError::Identity(IdentityError::Other(_))));
        let is_by_choice = outcome.as_ref().is_ok_and(|unlisted| unlisted.failed.is_empty());
        let (blind_spot, pause) = match outcome {
            Ok(unlisted) if unlisted.failed.is_empty() => (unlisted.blind_spot(), every),
            Ok(unlisted) => (unlisted.blind_spot(), every.min(RETRY_FAILED_KINDS_AFTER)),
            Err(ListError::NotStored) => {
                tracing::warn!(cluster = %worker.name, "cannot store a listing");
                let summary =
                    "A listing of the cluster could not be written to the journal, so lost events are not healed.";
                let remedy = "Check that the state directory has room and can be written. It is tried again shortly.";
                (Some(BlindSpot { summary: summary.to_owned(), remedy: remedy.to_owned() }), every.min(RETRY_AFTER))
            }
            Err(ListError::Identity(IdentityError::Other(mismatch))) => {
                log_mismatch(&worker.name, &mismatch);
                (Some(mismatch.blind_spot()), every.min(RETRY_AFTER))
            }
            Err(ListError::Identity(error)) => {
                tracing::warn!(cluster = %worker.name, %error, "cannot list the cluster");
                let remedy = "Check that the API server answers `kubectl get namespace kube-system`.";
                (Some(cannot_list(&format!("anything ({error})"), remedy)), every.min(RETRY_AFTER))
            }
            Err(ListError::Request(error)) => {
                tracing::warn!(cluster = %worker.name, %error, "cannot list the cluster");
                let remedy = "Check the credentials, and that the API server can be reached.";
                (Some(cannot_list(&format!("anything ({error})"), remedy)), every.min(RETRY_AFTER))
            }
        };
        worker
            .set_status(move |status| {
                // If this listing has been withdrawn meanwhile, the blind spot says why.
                if !status.needs_listing {
                    status.is_listing_blind_spot_expected = is_by_choice && blind_spot.is_some();
                    status.listing_blind_spot = blind_spot;
                }
            })
            .await;
        if began_with_events && worker.view().has_watch {
            let has_waited = first_try_at_takeover.get_or_insert_with(Instant::now).elapsed() > MAX_TAKEOVER_DELAY;
            if is_whole || !is_same_cluster || has_waited {
                take_over_from_watch(&worker, is_same_cluster).await;
            }
        }
        let (soonest, next) = (Instant::now() + pause.min(RETRY_AFTER), Instant::now() + pause);
        // A watch has dropped a listing that began before it, so a stream that comes later needs another.
        let is_due = |view: &View| {
            Instant::now() >= if view.status.needs_listing || view.has_watch { soonest } else { next }
                || (view.has_watch && !began_with_events)
        };
        while !is_due(&worker.view()) {
            sleep(POLL.min(pause)).await;
        }
        // The next listing would replace this one before the log had caught up with it.
        while worker.read(|state| state.query().has_waiting_listing()).await == Ok(true) {
            sleep(every.min(RETRY_AFTER)).await;
        }
    }
}

/// The watch has stood in for the log so far. Once that has caught up with its listing, it knows all that the watch does.
async fn take_over_from_watch(worker: &ClusterWorker, is_same_cluster: bool) {
    let has_caught_up = |state: &State| state.query().judged().is_some() && !state.query().has_waiting_listing();
    while is_same_cluster && worker.read(has_caught_up).await == Ok(false) {
        sleep(POLL).await;
    }
    if worker.view().has_watch && worker.store(JournalEntry::WatchEnded { is_kept: is_same_cluster }).await.is_ok() {
        tracing::info!(cluster = %worker.name, "the audit stream has taken over from the watch");
    }
}

fn cannot_list(what: &str, remedy: &str) -> BlindSpot {
    let summary = format!(
        "The API server does not list {what}. Those are known from the log alone, and lost events are not healed."
    );
    BlindSpot { summary, remedy: remedy.to_owned() }
}

impl Unlisted {
    fn blind_spot(self) -> Option<BlindSpot> {
        const FIX: &str = "Fix the error, or the APIService that `kubectl get apiservices` shows as unavailable.";
        let remedy = match (self.forbidden.is_empty(), self.failed.is_empty()) {
            (true, true) => return None,
            (false, true) => format!("Ignore this if they do not matter. {}", advise_grant(&self.forbidden)),
            (true, false) => FIX.to_owned(),
            (false, false) => format!("{FIX} {}", advise_grant(&self.forbidden)),
        };
        let forbidden = self.forbidden.iter().map(|resource| format!("{resource} (forbidden)"));
        Some(cannot_list(&list(self.failed.into_iter().chain(forbidden)), &remedy))
    }
}

async fn list_everything(api: &Api, worker: &ClusterWorker) -> Result<Unlisted, ListError> {
    let discovery = api.discover().await?;
    identity::check(api, &discovery, worker).await.map_err(ListError::Identity)?;
    let mut endpoints: Vec<_> = discovery.endpoints.into_iter().filter(|(resource, _)| is_listed(resource)).collect();
    endpoints.sort_by_key(|(resource, _)| place_in_order(resource));
    let (mut unlisted, mut objects) = (Unlisted::default(), 0);
    unlisted.failed.extend(discovery.unavailable.iter().map(|version| format!("{version} (discovery fails)")));
    for (resource, endpoint) in endpoints {
        if worker.view().is_only_watched() {
            return Ok(unlisted);
        }
        let request = ListRequest::new(&resource, &endpoint);
        let mut outcome = list_resource(api, worker, &request).await;
        for _ in 1..MAX_LIST_TRIES {
            if matches!(outcome, Err(ListError::Request(RequestError::Expired))) {
                outcome = list_resource(api, worker, &request).await;
            }
        }
        match outcome {
            Ok(count) => objects += count,
            Err(error @ (ListError::NotStored | ListError::Identity(_))) => return Err(error),
            // Withholding these is the advice, so it is nothing to warn of.
            Err(ListError::Request(RequestError::Forbidden))
                if holds_credentials(&resource) || is_sensitive(&resource) => {}
            Err(ListError::Request(RequestError::Forbidden)) => unlisted.forbidden.push(resource),
            Err(ListError::Request(error)) => {
                unlisted.failed.push(format!("{resource} ({error})"));
                unlisted.has_failed_list = true;
            }
        }
    }
    let left_out = unlisted.forbidden.len() + unlisted.failed.len();
    tracing::info!(cluster = %worker.name, objects, unlisted = left_out, "listed the cluster");
    Ok(unlisted)
}

async fn list_resource(api: &Api, worker: &ClusterWorker, request: &ListRequest<'_>) -> Result<usize, ListError> {
    let mut page = api.page(request, "").await?;
    // Every page is of the first one's moment.
    let (at, mut items, mut unchanged) = (page.at, Vec::new(), Vec::new());
    loop {
        let listed = page.items;
        let (changed, same) = worker.read(move |state| sift(state, listed)).await.map_err(|_| ListError::NotStored)?;
        items.extend(changed);
        unchanged.extend(same);
        if page.next.is_empty() {
            break;
        }
        page = api.page(request, &page.next).await?;
    }
    let count = items.len() + unchanged.len();
    let listing = Listing { at, resource: request.resource.clone(), items, unchanged, scope: ListingScope::Exact };
    worker.store(JournalEntry::Listing(listing)).await.map_err(|_| ListError::NotStored)?;
    Ok(count)
}

/// A listing waits in memory for the reorder window, so what the state already has is kept as a key alone.
fn sift(state: &State, page: Vec<Listed>) -> (Vec<Listed>, Vec<ObjectKey>) {
    let query = state.query();
    let (unchanged, changed): (Vec<_>, _) = page.into_iter().partition(|item| query.is_current(&item.state));
    (changed, unchanged.into_iter().map(|item| item.state.key).collect())
}
