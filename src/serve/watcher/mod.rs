//! Feeds a cluster that has no audit stream from watches of its API server.
//!
//! ```text
//! a task for each kind ──▶ Feeds ──▶ Mirror ──▶ journal ──▶ the engine that watches
//! ```
//!
//! Findings are judged only while the API server answers and no kind is being listed. So an outage, of either side,
//! stops the clock, and what ended during it is never taken to be overdue.

mod feeds;
mod heartbeat;
mod mirror;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use self::feeds::Feeds;
use self::heartbeat::Heartbeat;
use self::mirror::Mirror;
use super::worker::{ClusterWorker, JournalEntry, Rejection, WatchStatus};
use crate::kube_api::watch::{Contents, Signal};
use crate::kube_api::{Api, Discovery};
use crate::model::snapshot::{Omission, Omitted};
use crate::model::wording::list;
use crate::model::{BlindSpot, Resource, Text, Time, WatchChange, WatchUpdate};

/// A stream that works has usually sent something by then.
const FIRST_EVENT_WAIT: Duration = Duration::from_secs(5);
const STEP: Duration = Duration::from_millis(500);
/// Each update is synced to disk, so changes wait this long for others.
const UPDATE_INTERVAL: Duration = Duration::from_secs(2);
/// Time must pass even when nothing changes.
const IDLE_UPDATE_INTERVAL: Duration = Duration::from_secs(5);
const MAX_CHANGES: usize = 2_000;
const QUEUED_SIGNALS: usize = 1_000;
/// Discovery follows a CRD or an APIService after a moment, so it is repeated for this long.
const DISCOVERY_LAG: Duration = Duration::from_secs(6);
const MIN_DISCOVERY_INTERVAL: Duration = Duration::from_secs(2);
/// This finds new kinds where CRDs may not be watched.
const MAX_DISCOVERY_INTERVAL: Duration = Duration::from_secs(60);
/// Being behind for longer than this is a blind spot.
const MAX_LAG: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_secs(15);
/// A time that goes back further than this shows that the last was wrong. Findings then wait until it has come again.
const MAX_CLOCK_DIFFERENCE: crate::model::Duration = crate::model::Duration::seconds(30);
/// That would take too long, so the state that was dated by the wrong time is dropped.
const MAX_CLOCK_WAIT: crate::model::Duration = crate::model::Duration::minutes(60);
/// For this long after it has started, an API server's discovery may lack kinds.
const DISCOVERY_WARM_UP: Duration = Duration::from_secs(90);
const WARM_UP_DISCOVERY_INTERVAL: Duration = Duration::from_secs(10);

/// Returns once the cluster's log has taken over, or at once if it has had a log all along.
pub async fn run(api: Api, worker: Arc<ClusterWorker>, retry_forbidden: Duration) {
    if !worker.view().has_watch {
        sleep(FIRST_EVENT_WAIT).await;
    }
    while is_wanted(&worker) {
        // What the journal has refused is missing from the state, so everything is listed again.
        if Watcher::run(&api, &worker, retry_forbidden).await.is_err() {
            let summary = "What the watches report cannot be written to the journal, so no finding opens or resolves.";
            let remedy = "Check that the state directory has room and can be written. It is tried again shortly.";
            let fault = Some(BlindSpot { summary: summary.to_owned(), remedy: remedy.to_owned() });
            worker.set_status(move |status| status.watch.fault = fault).await;
            sleep(RETRY_AFTER).await;
        }
    }
}

fn is_wanted(worker: &ClusterWorker) -> bool {
    let view = worker.view();
    view.has_watch || !view.has_events
}

#[derive(PartialEq)]
struct Served {
    kinds: Vec<(Text, Resource)>,
    blind_spots: Vec<BlindSpot>,
}

struct Watcher<'a> {
    api: &'a Api,
    worker: &'a ClusterWorker,
    heartbeat: Heartbeat,
    feeds: Feeds,
    mirror: Mirror,
    contents: Contents,
    /// It is `None` until it has succeeded. An error is that of the latest try.
    discovery: Option<Discovery>,
    discovery_error: Option<String>,
    discovered: Option<Instant>,
    /// When a CRD or an APIService last changed.
    kinds_changed: Option<Instant>,
    are_targets_stale: bool,
    /// What the journal was last told of the kinds that are served.
    reported: Option<Served>,
    status: Option<WatchStatus>,
    updated: Instant,
    last_current: Option<Instant>,
    /// The latest time that the state has.
    latest: Time,
    leases_listed: Time,
    /// Since when the API server has been ready.
    ready_since: Instant,
    /// The heartbeat's count of breaks that the feeds have started over for.
    breaks: u64,
}

impl<'a> Watcher<'a> {
    async fn run(api: &'a Api, worker: &'a ClusterWorker, retry_forbidden: Duration) -> Result<(), Rejection> {
        let (sender, mut signals) = mpsc::channel(QUEUED_SIGNALS);
        let mut watcher = Self {
            api,
            worker,
            heartbeat: Heartbeat::start(api.clone()),
            feeds: Feeds::new(api.clone(), sender, retry_forbidden),
            mirror: Mirror::default(),
            contents: Contents::default(),
            discovery: None,
            discovery_error: None,
            discovered: None,
            kinds_changed: None,
            are_targets_stale: false,
            reported: None,
            status: None,
            updated: Instant::now(),
            last_current: None,
            leases_listed: Time::MIN,
            ready_since: Instant::now(),
            breaks: 0,
            latest: worker.read(|state| state.watched_until()).await?.unwrap_or(Time::MIN),
        };
        // What was stored may be old.
        watcher.show_status().await;
        let mut steps = interval(STEP);
        steps.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while is_wanted(worker) {
            tokio::select! {
                Some((number, signal)) = signals.recv() => watcher.receive(number, signal).await?,
                _ = steps.tick() => {
                    if watcher.is_clock_behind_by(MAX_CLOCK_WAIT) {
                        tracing::warn!(cluster = %worker.name, "the API server's clock has been set back; starting afresh");
                        return worker.store(JournalEntry::WatchEnded { is_kept: false }).await;
                    }
                    watcher.keep_up().await;
                    // What has arrived meanwhile belongs to the moment that is about to be judged.
                    for _ in 0..signals.len() {
                        let Ok((number, signal)) = signals.try_recv() else { break };
                        watcher.receive(number, signal).await?;
                    }
                    watcher.update_if_due().await?;
                }
            }
        }
        Ok(())
    }

    async fn receive(&mut self, number: u64, signal: Signal) -> Result<(), Rejection> {
        let Some(resource) = self.feeds.hear(number, &signal) else { return Ok(()) };
        let queued = self.mirror.changes.len();
        match signal {
            Signal::Listing => {
                if resource == Resource::LEASES {
                    self.leases_listed = self.heartbeat.time().unwrap_or(Time::MIN);
                }
                self.mirror.begin_list(&resource);
            }
            Signal::Listed => self.mirror.end_list(&resource),
            Signal::Present(item) => {
                self.are_targets_stale |= item.listed.as_ref().is_some_and(|listed| self.contents.note(&listed.state));
                self.mirror.put(item);
            }
            Signal::Deleted(item) => self.mirror.delete(item.key),
            Signal::Watching | Signal::Stopped(_) => return Ok(()),
        }
        if resource == Resource::CRDS || resource == Resource::API_SERVICES {
            self.kinds_changed = Some(Instant::now());
        } else if self.mirror.changes.len() > queued && self.last_current.is_some() {
            self.feeds.note_change_of(&resource);
        }
        if self.mirror.changes.len() >= MAX_CHANGES { self.update(false).await } else { Ok(()) }
    }

    /// Starts and stops feeds as kinds come, go and fail.
    async fn keep_up(&mut self) {
        let Some(confirmed) = self.heartbeat.ready_at() else {
            self.feeds.note_outage();
            (self.discovered, self.ready_since) = (None, Instant::now());
            return;
        };
        if std::mem::replace(&mut self.breaks, self.heartbeat.breaks()) != self.breaks {
            self.feeds.start_over();
        }
        let since_discovery = self.discovered.map_or(Duration::MAX, |at| at.elapsed());
        let is_changing = self.kinds_changed.is_some_and(|at| at.elapsed() < DISCOVERY_LAG);
        let interval = if is_changing || self.discovery_error.is_some() {
            MIN_DISCOVERY_INTERVAL
        } else if self.ready_since.elapsed() < DISCOVERY_WARM_UP {
            WARM_UP_DISCOVERY_INTERVAL
        } else {
            MAX_DISCOVERY_INTERVAL
        };
        if since_discovery > interval {
            self.discover().await;
        }
        if let Some(discovery) = self.discovery.as_ref().filter(|_| self.are_targets_stale) {
            self.are_targets_stale = false;
            for resource in self.feeds.aim_at(self.contents.targets(discovery), discovery, &self.mirror) {
                self.mirror.forget(&resource);
            }
        }
        self.feeds.restart_due(confirmed);
    }

    async fn discover(&mut self) {
        match self.api.discover().await {
            Ok(discovery) => {
                (self.discovery, self.discovery_error, self.are_targets_stale) = (Some(discovery), None, true)
            }
            Err(error) => self.discovery_error = Some(error.to_string()),
        }
        self.discovered = Some(Instant::now());
    }

    fn is_clock_behind_by(&self, difference: crate::model::Duration) -> bool {
        self.heartbeat.time().is_some_and(|now| self.latest - now > difference)
    }

    async fn update_if_due(&mut self) -> Result<(), Rejection> {
        let is_current = self.heartbeat.ready_at().is_some()
            && self.breaks == self.heartbeat.breaks()
            && !self.is_clock_behind_by(MAX_CLOCK_DIFFERENCE)
            && self.discovery.is_some()
            && !self.are_targets_stale
            && self.feeds.waiting_for().next().is_none();
        let pause = if self.mirror.changes.is_empty() { IDLE_UPDATE_INTERVAL } else { UPDATE_INTERVAL };
        let is_first = self.last_current.is_none();
        if is_current && (is_first || self.last_current.is_some_and(|at| at.elapsed() >= pause)) {
            self.update(true).await?;
            self.last_current = Some(Instant::now());
            if is_first {
                let (objects, kinds) = (self.mirror.count_objects(), self.feeds.count_readable());
                tracing::info!(cluster = %self.worker.name, objects, kinds, "there is no audit stream; watching the cluster");
            }
        } else if !is_current && !self.mirror.changes.is_empty() && self.updated.elapsed() >= UPDATE_INTERVAL {
            self.update(false).await?;
        }
        self.show_status().await;
        Ok(())
    }

    async fn update(&mut self, is_current: bool) -> Result<(), Rejection> {
        self.latest = self.latest.max(self.heartbeat.time().unwrap_or(Time::MIN));
        if is_current {
            let leases_as_of = if self.feeds.is_live(&Resource::LEASES) { self.latest } else { self.leases_listed };
            self.mirror.review_leases(leases_as_of, self.heartbeat.last_outage());
            self.report_served();
        }
        let update = WatchUpdate { at: self.latest, changes: std::mem::take(&mut self.mirror.changes), is_current };
        self.updated = Instant::now();
        self.worker.store(JournalEntry::Watch(update)).await
    }

    fn report_served(&mut self) {
        let Some(discovery) = &self.discovery else { return };
        let (kinds, mut omissions) = (self.feeds.kinds(), self.feeds.unread().omissions(discovery));
        for omission in omissions.iter_mut().filter(|omission| matches!(omission.reason, Omitted::Failed(_))) {
            "Fix what the message names. kubelimbo tries again every minute."
                .clone_into(&mut omission.blind_spot.remedy);
        }
        let report = Some(Served { kinds: kinds.clone(), blind_spots: Omission::blind_spots(&omissions) });
        if report != self.reported {
            self.reported = report;
            self.mirror.changes.push(WatchChange::Served { kinds, omissions });
        }
    }

    async fn show_status(&mut self) {
        let is_behind = self.last_current.is_none_or(|at| at.elapsed() > MAX_LAG);
        let fault = is_behind.then(|| self.reason_for_lag());
        let status = WatchStatus { fault, remark: self.feeds.polling_blind_spot() };
        if self.status.as_ref() != Some(&status) {
            let was_sound = self.status.as_ref().is_some_and(|before| before.fault.is_none());
            if let Some(fault) = status.fault.as_ref().filter(|_| was_sound) {
                tracing::warn!(cluster = %self.worker.name, reason = fault.summary, "the watch is behind");
            }
            self.status = Some(status.clone());
            self.worker.set_status(move |shown| shown.watch = status).await;
        }
    }

    fn reason_for_lag(&self) -> BlindSpot {
        let (why, remedy) = match self.heartbeat.error().or_else(|| self.discovery_error.clone()) {
            Some(error) => (
                format!("The API server cannot be read ({error})."),
                "Check the credentials, and that the API server can be reached.",
            ),
            None if self.is_clock_behind_by(MAX_CLOCK_DIFFERENCE) => (
                format!("The API server's clock has gone back from {}.", self.latest.brief()),
                "Check the API servers' clocks. This ends when that time has come again.",
            ),
            None => (
                match list(self.feeds.waiting_for()) {
                    kinds if kinds.is_empty() => "The watch is starting.".to_owned(),
                    kinds => format!("The watch is waiting for a list of {kinds}."),
                },
                "Wait for that to end.",
            ),
        };
        let summary = format!("{why} No finding opens or resolves meanwhile, and what is shown may be out of date.");
        BlindSpot { summary, remedy: remedy.to_owned() }
    }
}
