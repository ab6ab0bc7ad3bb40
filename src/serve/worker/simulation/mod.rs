//! A control plane's life, against a worker's state. `docs/development.md` says how to run more seeds.
//!
//! Three API servers run for 30 days of event time. Every few hours one of them skews, stalls, drops a batch or is
//! replaced, or kubelimbo is down, restarts or is restored from a backup. All of this must hold:
//!
//! - No healthy deletion is ever a finding.
//! - A stuck one is open or unconfirmed within 53 minutes: the SLO, the reorder window, the source timeout and 5 more.
//!   It has 6 more if its delete arrives later than that or kubelimbo is down then.
//! - Over two thirds of the stuck ones are open.
//! - The snapshot is less than a tenth larger in the last ten days than before.

mod control_plane;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;
use std::sync::Arc;

use self::control_plane::{ControlPlane, RETRY_FOR, STEP, widget};
use super::{JournalEntry, Options, State};
use crate::engine::GapCause;
use crate::model::settings::Settings;
use crate::model::{DeletionMark, Duration, ExistenceCheck, FindingKind, ObjectKey, Verb};
use crate::serve::state::{decode, encode};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const SLO: i64 = 15 * 60;
const WINDOW: i64 = 3 * 60;
const SOURCE_TIMEOUT: i64 = 30 * 60;
/// A stuck deletion is listed this long after its SLO and the window, at the latest. It is the source timeout, and
/// five minutes for batching and for correcting a clock.
const BOUND: i64 = SOURCE_TIMEOUT + 5 * 60;
const MAX_OUTAGE: i64 = 10 * 60;

struct Deletion {
    key: ObjectKey,
    mark: Option<DeletionMark>,
    began: i64,
    ends: i64,
    /// The second at which it must be listed, if it is stuck and its delete has reached the state.
    deadline: Option<i64>,
}

#[derive(Debug, Default)]
struct Outcome {
    healthy: usize,
    opened: usize,
    unconfirmed: usize,
    /// Their delete was itself among the events that were lost, so nothing could list them.
    never_logged: usize,
    /// The length of a snapshot at the end of each day.
    snapshot_bytes: Vec<usize>,
}

struct Simulation {
    seed: u64,
    control_plane: ControlPlane,
    state: State,
    deletions: Vec<Deletion>,
    /// The stuck deletions whose delete the state has been given, and when.
    delivered: BTreeMap<ObjectKey, i64>,
    backup: Option<Backup>,
    down_until: i64,
    next_fault: i64,
    outcome: Outcome,
}

struct Backup {
    taken: i64,
    restored: i64,
    snapshot: Vec<u8>,
}

fn load(snapshot: Option<Vec<u8>>) -> State {
    let mut state = State::new();
    if let Some(snapshot) = snapshot {
        decode(Cursor::new(snapshot), &mut state).unwrap();
    }
    let settings = Arc::new(Settings { retention: Duration::seconds(DAY), ..Settings::default() });
    state.configure(&Options { settings, source_timeout: Duration::seconds(SOURCE_TIMEOUT) }, false);
    state
}

impl Simulation {
    fn run(seed: u64, days: i64) -> Outcome {
        let (deletions, delivered, outcome) = Default::default();
        let (control_plane, state) = (ControlPlane::new(seed), load(None));
        let mut it = Self {
            seed,
            control_plane,
            state,
            deletions,
            delivered,
            backup: None,
            down_until: 0,
            next_fault: HOUR,
            outcome,
        };
        while it.control_plane.now < days * DAY {
            it.disturb();
            it.work();
            it.deliver();
            it.check();
        }
        it.outcome
    }

    fn snapshot(&self) -> Vec<u8> {
        encode(&self.state, Vec::new()).unwrap()
    }

    /// One fault follows another, with a pause in which deletions can be confirmed.
    fn disturb(&mut self) {
        let now = self.control_plane.now;
        if let Some(backup) = self.backup.take_if(|backup| backup.restored <= now) {
            self.state = load(Some(backup.snapshot));
            self.state.apply(JournalEntry::Interruption(GapCause::Outage));
            self.delivered.retain(|_, at| *at <= backup.taken);
            self.down_until = now + STEP;
        }
        if now < self.next_fault {
            return;
        }
        let kind = self.control_plane.between(0, 19);
        self.control_plane.fault = format!("own fault {kind} at second {now}");
        let over = match kind {
            0 => {
                let restored = now + self.control_plane.between(6, MAX_OUTAGE / STEP) * STEP;
                self.backup = Some(Backup { taken: now, restored, snapshot: self.snapshot() });
                restored
            }
            1 => {
                self.state = load(Some(self.snapshot()));
                now
            }
            2..=4 => {
                self.down_until = now + self.control_plane.between(1, MAX_OUTAGE / STEP) * STEP;
                if self.down_until - now > RETRY_FOR - 2 * STEP {
                    self.state.apply(JournalEntry::Interruption(GapCause::Outage));
                }
                self.down_until
            }
            _ => self.control_plane.start_fault(),
        };
        self.next_fault = over + self.control_plane.between(HOUR, 8 * HOUR);
    }

    /// A healthy deletion takes up to five minutes. A stuck one is released after three hours.
    fn work(&mut self) {
        let (now, plane) = (self.control_plane.now, &mut self.control_plane);
        if now % 60 == 0 {
            plane.write(&widget("busy"), Verb::Update, None, false);
        }
        if now > 0 && now % 240 == 0 {
            let is_stuck = plane.between(0, 19) == 0;
            let key = widget(&format!("{}-{now}", if is_stuck { "stuck" } else { "healthy" }));
            let mark = plane.write(&key, Verb::Delete, None, true);
            let ends = now + if is_stuck { 3 * HOUR } else { plane.between(1, 30) * STEP };
            let deadline = is_stuck.then_some(now + SLO + WINDOW + BOUND);
            self.outcome.healthy += usize::from(!is_stuck);
            self.deletions.push(Deletion { key, mark, began: now, ends, deadline });
        }
        for Deletion { key, mark, .. } in self.deletions.extract_if(.., |deletion| deletion.ends <= now) {
            plane.write(&key, Verb::Update, mark, false);
            self.delivered.remove(&key);
        }
    }

    fn deliver(&mut self) {
        for batch in self.control_plane.step(self.control_plane.now >= self.down_until) {
            for (request, fact) in batch.observations.iter().filter_map(|it| it.content.as_ref()) {
                if let Some(key) =
                    fact.target().filter(|key| request.verb == Verb::Delete && key.name.starts_with("stuck"))
                {
                    self.delivered.entry(key.clone()).or_insert(self.control_plane.now);
                }
            }
            self.state.apply(JournalEntry::of_batch(batch));
        }
    }

    fn check(&mut self) {
        let (seed, now, fault) = (self.seed, self.control_plane.now, &self.control_plane.fault);
        for finding in self.state.take_transitions().iter().filter(|it| it.kind == FindingKind::StuckDeletion) {
            assert!(
                finding.object.name.starts_with("stuck"),
                "seed {seed}, second {now}, after {fault}: {}",
                finding.summary
            );
        }
        for deletion in self.deletions.iter_mut().filter(|it| it.deadline.is_some_and(|deadline| deadline <= now)) {
            let (key, began) = (&deletion.key, deletion.began);
            // Nothing can be listed while the server is down, or before its delete has come.
            let ready = self
                .delivered
                .get(key)
                .map_or(began + HOUR + WINDOW, |at| at + 2 * WINDOW)
                .max(self.down_until + 2 * WINDOW);
            if now < ready {
                continue;
            }
            let (is_open, is_unconfirmed) = self.state.preview(|preview| {
                let is_open = preview.query.open_findings().iter().any(|finding| finding.object == *key);
                (is_open, preview.query.unconfirmed().any(|it| it.object == *key))
            });
            let is_listed = is_open || is_unconfirmed;
            assert!(
                is_listed || !self.delivered.contains_key(key),
                "seed {seed}, second {now}, after {fault}: {key} is not listed"
            );
            self.outcome.opened += usize::from(is_open);
            self.outcome.unconfirmed += usize::from(is_unconfirmed);
            self.outcome.never_logged += usize::from(!is_listed);
            deletion.deadline = None;
        }
        if now % DAY == 0 {
            self.settle();
            self.outcome.snapshot_bytes.push(self.snapshot().len());
        }
    }

    /// Once a day, somebody asks after each unconfirmed deletion.
    fn settle(&mut self) {
        let live: BTreeSet<_> = self.deletions.iter().map(|deletion| &deletion.key).collect();
        let at = self.control_plane.time();
        let gone =
            self.state.query().unconfirmed().map(|it| it.object).filter(|key| !live.contains(key)).collect::<Vec<_>>();
        let reads = gone.into_iter().map(|key| (key, ExistenceCheck::Absent { at })).collect();
        self.state.apply(JournalEntry::LiveReads(reads));
    }
}

fn live_through(seed: u64, days: i64) -> Outcome {
    let outcome = Simulation::run(seed, days);
    // Doubt must be the exception, or listing everything as unconfirmed would pass.
    assert!(outcome.opened > 2 * (outcome.unconfirmed + outcome.never_logged), "seed {seed}: {outcome:?}");
    // Every cap has been reached by the middle of a month.
    if days >= 30 {
        let (before, after) = outcome.snapshot_bytes.split_at(20);
        let largest = |days: &[usize]| days.iter().copied().max().unwrap_or(0);
        assert!(largest(after) < largest(before) * 11 / 10, "seed {seed}: {outcome:?}");
    }
    outcome
}

#[test]
fn a_month_of_faults_has_no_false_or_hidden_finding_and_state_stays_flat() {
    live_through(0, 30);
}

#[test]
fn nor_have_a_few_days_under_other_seeds() {
    for seed in 1..=4 {
        live_through(seed, 3);
    }
}

#[test]
#[ignore = "it runs for minutes; KUBELIMBO_SEEDS=FIRST..END chooses the seeds"]
fn many_months() {
    let seeds = std::env::var("KUBELIMBO_SEEDS").unwrap_or_else(|_| "0..1000".to_owned());
    let (first, end) = seeds.split_once("..").expect("KUBELIMBO_SEEDS is FIRST..END");
    let mut failed = Vec::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        match std::panic::catch_unwind(|| live_through(seed, 30)) {
            Ok(Outcome { healthy, opened, unconfirmed, never_logged, snapshot_bytes }) => println!(
                "seed {seed}: {healthy} healthy, {opened} opened, {unconfirmed} unconfirmed, {never_logged} never logged, {} bytes",
                snapshot_bytes[snapshot_bytes.len() - 1]
            ),
            Err(_) => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
