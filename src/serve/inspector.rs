//! Reads the deletions that are overdue or in doubt, and journals what the rules make of them.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::identity::{self, IdentityError};
use crate::engine::{self, Engine, Mismatch};
use crate::kube_api::{Api, Discovery, Inspection, Presence, RequestError, Unread, advise_grant};
use crate::model::snapshot::Note;
use crate::model::wording::list;
use crate::model::{BlindSpot, ExistenceCheck, ObjectKey, ObjectState};
use crate::products::is_sensitive;
use crate::serve::worker::{ClusterWorker, JournalEntry};

const POLL: Duration = Duration::from_millis(250);
const MAX_SUBJECTS: usize = 200;
/// A namespace may hold any number of stuck objects. Those beyond this are read as subjects of later rounds.
const MAX_OTHERS: usize = 2_000;
/// An API server that cannot be reached must not keep findings shut for ever.
const MAX_TRIES: usize = 3;
const RETRY_AFTER: Duration = Duration::from_secs(1);
const MAX_DISCOVERY_AGE: Duration = Duration::from_secs(60);
const MIN_REFRESH: Duration = Duration::from_secs(5);
const MAX_REFRESH: Duration = Duration::from_secs(5 * 60);

pub struct Inspector {
    api: Api,
    worker: Arc<ClusterWorker>,
    /// These are for an engine that has only a snapshot.
    options: engine::Options,
    discovery: Option<(Instant, Discovery)>,
}

#[derive(Default)]
struct Round {
    answers: Vec<(ObjectKey, ExistenceCheck)>,
    unread: Unread,
    /// Another try may answer more.
    has_failed: bool,
    /// A version has stopped being served since it was discovered.
    is_discovery_stale: bool,
    has_listed_controllers: bool,
    mismatch: Option<Mismatch>,
}

impl Inspector {
    pub fn new(api: Api, worker: Arc<ClusterWorker>, options: engine::Options) -> Self {
        Self { api, worker, options, discovery: None }
    }

    pub async fn run(mut self) {
        let slo = Duration::from_secs_f64(self.options.settings.deletion_slo.as_seconds().max(0.0));
        let refresh = (slo / 3).clamp(MIN_REFRESH, MAX_REFRESH);
        let (mut next_refresh, mut last_refreshed) = (Instant::now() + refresh, None);
        loop {
            sleep(POLL).await;
            let is_refresh = Instant::now() >= next_refresh;
            if !is_refresh && self.worker.view().awaiting_live_read.is_empty() {
                continue;
            }
            let view = self.worker.fresh_view().await;
            let mut subjects: Vec<_> = view.awaiting_live_read.iter().take(MAX_SUBJECTS).cloned().collect();
            if is_refresh {
                // If there are too many for one round, they take turns.
                let rest = view.overdue.iter().filter(|key| Some(*key) > last_refreshed.as_ref());
                let turn: Vec<_> = rest.take(MAX_SUBJECTS).cloned().collect();
                last_refreshed = turn.last().filter(|last| Some(*last) != view.overdue.last()).cloned();
                next_refresh = Instant::now() + if last_refreshed.is_some() { refresh / 10 } else { refresh };
                subjects.extend(turn);
            }
            subjects.sort();
            subjects.dedup();
            let Round { answers, unread, has_listed_controllers, mismatch, .. } =
                self.inspect_patiently(&subjects, |key| view.overdue.contains(key)).await;
            let blind_spot = mismatch.as_ref().map(Mismatch::blind_spot).or_else(|| blind_spot(&unread));
            if (is_refresh || blind_spot.is_some()) && blind_spot != view.status.live_read_blind_spot {
                self.worker.set_status(move |status| status.live_read_blind_spot = blind_spot).await;
            }
            // If the journal refuses them, they are asked for again.
            let is_stored = answers.is_empty() || self.worker.store(JournalEntry::LiveReads(answers)).await.is_ok();
            if has_listed_controllers || mismatch.is_some() || !is_stored {
                sleep(refresh / 10).await;
            }
        }
    }

    async fn inspect_patiently(&mut self, subjects: &[ObjectKey], is_overdue: impl Fn(&ObjectKey) -> bool) -> Round {
        if subjects.is_empty() {
            return Round::default();
        }
        for _ in 1..MAX_TRIES {
            let round = self.inspect(subjects, &is_overdue).await;
            if !round.has_failed && !round.is_discovery_stale {
                return round;
            }
            self.discovery = None;
            sleep(RETRY_AFTER).await;
        }
        self.inspect(subjects, &is_overdue).await
    }

    async fn inspect(&mut self, subjects: &[ObjectKey], is_overdue: impl Fn(&ObjectKey) -> bool) -> Round {
        let mut round = Round::default();
        let is_usable = |(at, discovery): &(Instant, Discovery)| {
            at.elapsed() < MAX_DISCOVERY_AGE
                && subjects.iter().all(|key| discovery.endpoints.contains_key(&key.resource))
        };
        let known = self.discovery.take().filter(is_usable);
        // Which cluster answers is checked as often as what it serves.
        let is_identified = known.is_some();
        let known = match known {
            Some(known) => Ok(known),
            None => self.api.discover().await.map(|discovery| (Instant::now(), discovery)),
        };
        let (_, discovery) = match known {
            Ok(known) => &*self.discovery.insert(known),
            Err(error) => {
                tracing::warn!(cluster = %self.worker.name, %error, "cannot confirm a stuck deletion");
                round.has_failed = true;
                for key in subjects {
                    round.leave_unanswered(key, &error, is_overdue(key));
                }
                return round;
            }
        };
        if !is_identified && let Err(error) = identity::check(&self.api, discovery, &self.worker).await {
            // The next round must ask again.
            self.discovery = None;
            round.refuse(subjects, error, is_overdue);
            return round;
        }
        let mut inspection = Inspection::begin(&self.api, discovery, subjects).await;
        inspection.widen(|snapshot| Engine::of_snapshot(&self.options, snapshot).query().controller_namespaces()).await;
        (round.unread, round.has_listed_controllers) = (inspection.unread(), inspection.has_controllers);
        let mut snapshot = inspection.snapshot();
        let ties = self.worker.read(|state| state.ties().to_vec()).await.unwrap_or_default();
        snapshot.notes.extend(ties.into_iter().map(Note::Tie));
        let engine = Engine::of_snapshot(&self.options, snapshot);
        let (query, mut others) = (engine.query(), inspection.terminating());
        let inspected = |state: &ObjectState| {
            Some(ExistenceCheck::Inspected(Box::new(state.clone()), Box::new(query.live_diagnosis(&state.key)?)))
        };
        let mut is_reachable = false;
        for key in subjects {
            let answer = match inspection.presence(key) {
                Presence::Present(state, at) if state.mark.is_some() => {
                    others.remove(key).and_then(inspected).unwrap_or(ExistenceCheck::Present { uid: state.uid, at })
                }
                // An object that is not terminating is a new one under the old name.
                Presence::Present(_, at) | Presence::Absent(at) => {
                    others.remove(key);
                    ExistenceCheck::Absent { at }
                }
                Presence::Unknown(error) => {
                    others.remove(key);
                    let is_served = discovery.endpoints.contains_key(&key.resource);
                    round.has_failed |= is_served && !matches!(error, RequestError::Forbidden);
                    round.is_discovery_stale |= is_served && matches!(error, RequestError::NotServed);
                    round.leave_unanswered(key, error, is_overdue(key));
                    continue;
                }
            };
            is_reachable = true;
            round.answers.push((key.clone(), answer));
        }
        // One kind that stays broken must not triple the reads of all others. A refresh asks about it again.
        round.has_failed &= !is_reachable || !round.has_listed_controllers;
        let others = others.into_iter().take(MAX_OTHERS);
        round.answers.extend(others.filter_map(|(key, state)| Some((key.clone(), inspected(state)?))));
        round
    }
}

impl Round {
    /// It is not known that the right cluster would answer, so the log alone decides.
    fn refuse(&mut self, subjects: &[ObjectKey], error: IdentityError, is_overdue: impl Fn(&ObjectKey) -> bool) {
        let failure = RequestError::Failed(error.to_string());
        for key in subjects {
            self.leave_unanswered(key, &failure, is_overdue(key));
        }
        match error {
            IdentityError::Other(mismatch) => self.mismatch = Some(mismatch),
            IdentityError::Unreadable(_) | IdentityError::Stopped => self.has_failed = true,
        }
    }

    /// A kind that cannot be read is a fault only while one of its objects is known to be overdue.
    fn leave_unanswered(&mut self, key: &ObjectKey, error: &RequestError, is_overdue: bool) {
        if is_overdue && !is_sensitive(&key.resource) {
            self.unread.add(&key.resource, error);
        }
        self.answers.push((key.clone(), ExistenceCheck::Unanswered));
    }
}

fn blind_spot(unread: &Unread) -> Option<BlindSpot> {
    let forbidden = unread.forbidden.iter().map(|resource| format!("{resource} (forbidden)"));
    let what = list(unread.failures().chain(forbidden));
    let fix = if unread.failed.is_empty() { "" } else { "Fix what the message names. " };
    (!what.is_empty()).then(|| BlindSpot {
        summary: format!("A deletion is overdue, and {what} cannot be read. That may hide its cause, or its end."),
        remedy: format!("{fix}{}", advise_grant(&unread.forbidden)).trim_end().to_owned(),
    })
}
