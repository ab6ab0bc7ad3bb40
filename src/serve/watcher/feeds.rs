//! Keeps a task following each kind, and decides what it means when one stops.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;

use super::mirror::Mirror;
use crate::kube_api::watch::{Outlet, Signal, Stop, Target};
use crate::kube_api::{Api, Discovery, RequestError, Unread};
use crate::model::wording::list;
use crate::model::{BlindSpot, Resource, Text};
use crate::products::is_sensitive;

const CONCURRENT_LISTS: usize = 4;
/// Kinds that have been given up are tried beside those, so that many broken ones cannot hold up the clock.
const CONCURRENT_RETRIES: usize = 2;
/// It doubles with each failure.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const MAX_RETRY: Duration = Duration::from_secs(60);
/// A kind that has worked holds up the clock for this long before it is given up as a blind spot.
const PATIENCE: Duration = Duration::from_secs(20);
/// A kind that cannot be watched is listed again after this many times as long as its list took, within these bounds.
const POLL_FACTOR: u32 = 20;
const MIN_POLL: Duration = Duration::from_secs(30);
const MAX_POLL: Duration = Duration::from_secs(5 * 60);
/// However often roles change, a forbidden kind is not tried more often than this.
const MIN_FORBIDDEN_RETRY: Duration = Duration::from_secs(30);

pub struct Feeds {
    api: Api,
    sender: mpsc::Sender<(u64, Signal)>,
    lists: Arc<Semaphore>,
    retries: Arc<Semaphore>,
    retry_forbidden: Duration,
    by_resource: BTreeMap<Resource, Feed>,
    /// The kind of each task that runs.
    by_number: BTreeMap<u64, Resource>,
    last_number: u64,
    tasks: JoinSet<()>,
}

struct Feed {
    target: Target,
    standing: Standing,
    task: Option<(u64, AbortHandle)>,
    started: Instant,
    /// When to start a task again, if none runs.
    due: Instant,
    failures: u32,
    has_been_listed: bool,
    /// Its CRD has been seen.
    is_custom: bool,
    /// The present task has finished a list.
    is_listed: bool,
    /// The present task has had a watch accepted.
    is_watching: bool,
    /// It is listed now and then in place of a watch. The value says whether its watch is forbidden.
    polling: Option<bool>,
}

enum Standing {
    /// What is known of it may be out of date, and that should soon be mended. The clock waits.
    Behind,
    /// The same, after this error. The whole API server may be down, which the next heartbeat will show.
    Failing {
        error: RequestError,
        since: Instant,
    },
    Current,
    /// The clock goes on without it.
    Unreadable(RequestError),
}

impl Feeds {
    pub fn new(api: Api, sender: mpsc::Sender<(u64, Signal)>, retry_forbidden: Duration) -> Self {
        let (lists, tasks) = (Arc::new(Semaphore::new(CONCURRENT_LISTS)), JoinSet::new());
        let (retries, (by_resource, by_number)) = (Arc::new(Semaphore::new(CONCURRENT_RETRIES)), Default::default());
        Self { api, sender, lists, retries, retry_forbidden, by_resource, by_number, last_number: 0, tasks }
    }

    /// Follows these from now on, and gives the kinds that have gone.
    ///
    /// Discovery may lack a kind for a while, as after a restart of the API server. So a kind goes only with its CRD, or
    /// else once it cannot be read.
    pub fn aim_at(&mut self, targets: Vec<Target>, discovery: &Discovery, mirror: &Mirror) -> Vec<Resource> {
        let has_definition = |resource: &Resource| mirror.has(&Resource::CRDS.named("", &resource.to_string()));
        let mut former = std::mem::take(&mut self.by_resource);
        for mut target in targets {
            let mut feed = former.remove(&target.resource).unwrap_or_else(|| Feed::new(target.clone()));
            feed.is_custom |= has_definition(&target.resource);
            target.is_whole |= feed.target.is_whole;
            if feed.target != target {
                feed.target = target;
                feed.start_over(&mut self.by_number);
            }
            self.by_resource.insert(feed.target.resource.clone(), feed);
        }
        let mut gone = Vec::new();
        for (resource, mut feed) in former {
            let is_unreadable = matches!(feed.standing, Standing::Unreadable(_));
            let has_gone = if feed.is_custom { !has_definition(&resource) } else { is_unreadable };
            if has_gone || !feed.has_been_listed || discovery.has_failed_for(&resource) {
                feed.stop(&mut self.by_number);
                gone.push(resource);
            } else {
                self.by_resource.insert(resource, feed);
            }
        }
        gone
    }

    /// Every watch may have been cut off without a word, so each kind is listed again.
    pub fn start_over(&mut self) {
        for feed in self.by_resource.values_mut().filter(|feed| !matches!(feed.standing, Standing::Unreadable(_))) {
            feed.start_over(&mut self.by_number);
        }
    }

    /// The API server was asked at `confirmed`, and was ready. So a kind that failed before then has a fault of its own.
    pub fn restart_due(&mut self, confirmed: Instant) {
        while self.tasks.try_join_next().is_some() {}
        for feed in self.by_resource.values_mut() {
            let patience = if feed.has_been_listed { PATIENCE } else { Duration::ZERO };
            feed.standing = match std::mem::replace(&mut feed.standing, Standing::Behind) {
                Standing::Failing { error, since } if confirmed > since + patience => Standing::Unreadable(error),
                other => other,
            };
            if feed.task.is_none() && feed.due <= Instant::now() {
                self.last_number += 1;
                let outlet = Outlet { number: self.last_number, sender: self.sender.clone() };
                let is_given_up = matches!(feed.standing, Standing::Unreadable(_));
                let permits = if is_given_up { self.retries.clone() } else { self.lists.clone() };
                let task = self.tasks.spawn(self.api.clone().follow(feed.target.clone(), permits, outlet));
                self.by_number.insert(self.last_number, feed.target.resource.clone());
                (feed.task, feed.started) = (Some((self.last_number, task)), Instant::now());
                (feed.is_listed, feed.is_watching) = (false, false);
            }
        }
    }

    /// What fails while the API server is down says nothing of its kind, and is tried as soon as that is back.
    pub fn note_outage(&mut self) {
        for feed in self.by_resource.values_mut() {
            let is_idle = feed.task.is_none() && matches!(feed.standing, Standing::Current);
            if is_idle || matches!(feed.standing, Standing::Failing { .. }) {
                (feed.standing, feed.failures, feed.due) = (Standing::Behind, 0, Instant::now());
            }
        }
    }

    /// A change to the cluster's roles may have granted what was forbidden.
    pub fn note_change_of(&mut self, changed: &Resource) {
        if *changed != Resource::CLUSTER_ROLES && *changed != Resource::CLUSTER_ROLE_BINDINGS {
            return;
        }
        // Secrets are withheld on purpose, and asking for them may alarm someone.
        for feed in self.by_resource.values_mut().filter(|feed| !is_sensitive(&feed.target.resource)) {
            if matches!(feed.standing, Standing::Unreadable(RequestError::Forbidden)) {
                feed.due = feed.due.min((feed.started + MIN_FORBIDDEN_RETRY).max(Instant::now() + FIRST_RETRY));
            }
        }
    }

    /// Gives the signal's kind, unless its task has been stopped since.
    pub fn hear(&mut self, number: u64, signal: &Signal) -> Option<Resource> {
        let resource = self.by_number.get(&number)?.clone();
        let feed = self.by_resource.get_mut(&resource)?;
        match signal {
            Signal::Listing if feed.polling.is_none() => feed.fall_behind(),
            Signal::Listed => (feed.standing, feed.has_been_listed, feed.is_listed) = (Standing::Current, true, true),
            Signal::Watching => feed.is_watching = true,
            Signal::Stopped(stop) => {
                feed.stop(&mut self.by_number);
                feed.note_stop(stop, self.retry_forbidden);
            }
            Signal::Listing | Signal::Present(_) | Signal::Deleted(_) => {}
        }
        if feed.is_watching {
            feed.polling = None;
        }
        Some(resource)
    }

    /// The kinds that hold up the clock.
    pub fn waiting_for(&self) -> impl Iterator<Item = &Resource> {
        let is_behind = |feed: &&Feed| matches!(feed.standing, Standing::Behind | Standing::Failing { .. });
        self.by_resource.values().filter(is_behind).map(|feed| &feed.target.resource)
    }

    /// Whether changes to this kind are seen as they happen.
    pub fn is_live(&self, resource: &Resource) -> bool {
        self.by_resource
            .get(resource)
            .is_some_and(|feed| feed.is_watching && matches!(feed.standing, Standing::Current))
    }

    /// Each kind's name and resource.
    pub fn kinds(&self) -> Vec<(Text, Resource)> {
        self.by_resource.values().map(|feed| (feed.target.kind().clone(), feed.target.resource.clone())).collect()
    }

    pub fn count_readable(&self) -> usize {
        self.by_resource.values().filter(|feed| matches!(feed.standing, Standing::Current)).count()
    }

    pub fn unread(&self) -> Unread {
        let mut unread = Unread::default();
        for (resource, feed) in &self.by_resource {
            if let Standing::Unreadable(error) = &feed.standing {
                unread.add(resource, error);
            }
        }
        unread
    }

    pub fn polling_blind_spot(&self) -> Option<BlindSpot> {
        let forbidden = self.by_resource.iter().filter(|(_, feed)| feed.polling == Some(true));
        let kinds = list(forbidden.map(|(resource, _)| resource));
        (!kinds.is_empty()).then(|| BlindSpot {
            summary: format!(
                "kubelimbo may list {kinds}, but may not watch them. It lists them again and again instead, which loads \
                 the API server, and sees a change up to five minutes late."
            ),
            remedy: "Add the verb `watch` to each rule of its role that has `list`.".to_owned(),
        })
    }
}

impl Feed {
    fn new(target: Target) -> Self {
        let now = Instant::now();
        Self {
            target,
            standing: Standing::Behind,
            task: None,
            started: now,
            due: now,
            failures: 0,
            has_been_listed: false,
            is_custom: false,
            is_listed: false,
            is_watching: false,
            polling: None,
        }
    }

    fn stop(&mut self, by_number: &mut BTreeMap<u64, Resource>) {
        if let Some((number, task)) = self.task.take() {
            task.abort();
            by_number.remove(&number);
        }
    }

    fn start_over(&mut self, by_number: &mut BTreeMap<u64, Resource>) {
        self.stop(by_number);
        self.fall_behind();
        (self.due, self.is_watching) = (Instant::now(), false);
    }

    fn fall_behind(&mut self) {
        if matches!(self.standing, Standing::Current) {
            self.standing = Standing::Behind;
        }
    }

    fn note_stop(&mut self, stop: &Stop, retry_forbidden: Duration) {
        let (now, lasted) = (Instant::now(), self.started.elapsed());
        if lasted > MAX_RETRY && self.is_watching {
            self.failures = 0;
        }
        let has_only_listed = self.is_listed && !self.is_watching;
        self.is_watching = false;
        let poll = (lasted * POLL_FACTOR).clamp(MIN_POLL, MAX_POLL).min(retry_forbidden);
        let error = match stop {
            // Its lists keep working, and its watches keep failing.
            Stop::Broken(_) if has_only_listed && self.failures > 0 => {
                (self.polling, self.due) = (Some(false), now + poll);
                return;
            }
            // A watch that is refused after it has run has left a hole, so the next list comes at once.
            Stop::ListOnly { .. } if lasted > MIN_POLL && self.polling.is_none() => {
                self.fall_behind();
                self.polling = Some(false);
                self.due = now;
                return;
            }
            Stop::ListOnly { is_forbidden } => {
                self.polling = Some(*is_forbidden);
                self.due = now + poll;
                return;
            }
            Stop::Broken(error) => error.clone(),
        };
        let is_forbidden = matches!(error, RequestError::Forbidden);
        self.due = now + FIRST_RETRY.saturating_mul(2_u32.saturating_pow(self.failures)).min(MAX_RETRY);
        self.failures = self.failures.saturating_add(1);
        self.standing = match self.standing {
            Standing::Unreadable(_) => Standing::Unreadable(error),
            _ if is_forbidden && !self.has_been_listed => Standing::Unreadable(error),
            Standing::Failing { since, .. } => Standing::Failing { error, since },
            Standing::Behind | Standing::Current => Standing::Failing { error, since: now },
        };
        if is_forbidden && matches!(self.standing, Standing::Unreadable(_)) {
            self.due = now + retry_forbidden;
        }
    }
}
