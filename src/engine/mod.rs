//! Observations in, findings out. The engine has no file, socket or clock, and uses nothing but [`crate::model`]
//! and [`crate::products`].
//!
//! A caller repeats these steps:
//!
//! 1. [`Engine::handle`] takes each [`Input`]. Observations then wait for the reorder window.
//! 2. [`Engine::advance`] applies those that the slowest source has passed.
//! 3. [`Engine::poll_event`] gives what that opened, resolved and counted, until it gives `None`.
//!
//! [`Engine::preview`] answers questions between the steps. At the end of a log, [`Engine::finish`] applies all that
//! still waits, and [`Engine::query`] then has the result.
//!
//! Changes are judged at the end of each second of event time. The result therefore depends on the events alone, and
//! never on how they were batched or when somebody looked.

mod attainment;
mod causes;
mod cluster;
mod diagnosis;
mod events;
mod facts;
pub mod fit;
mod input;
mod order;
mod pools;
mod preflight;
mod query;
mod refusal_causes;
mod rules;
mod snapshot;
mod stored;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::VecDeque;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use self::attainment::Attainment;
pub use self::attainment::DeletionCounts;
pub use self::cluster::{Cadence, GapCause};
use self::cluster::{Changes, Cluster, Discontinuity, LISTING_SLACK};
pub use self::diagnosis::Delete;
use self::events::Events;
use self::facts::sight;
pub use self::input::{Event, Gap, Input};
use self::order::ReorderBuffer;
pub use self::order::{MAX_UNCONFIRMED_JUMP, Watermark, move_to};
pub use self::pools::Pool;
pub use self::query::*;
use self::rules::Tracker;
pub use crate::model::Counts;
use crate::model::settings::Settings;
use crate::model::{ExistenceCheck, Listing, ListingScope, ObjectKey, Observation, Text, Time};

#[derive(Clone, Default)]
pub struct Options {
    pub settings: Arc<Settings>,
    /// A stuck deletion does not open until an [`Input::LiveRead`] has come for it.
    pub has_live_reads: bool,
    /// The caller calls [`Engine::poll_event`], so events are kept for it.
    pub emits_events: bool,
    /// The finished deletions of objects with these names are dropped last, so that a long log cannot push them out.
    pub pinned_names: Option<Vec<Text>>,
}

#[derive(Default)]
pub struct Engine {
    settings: Arc<Settings>,
    reorder_buffer: ReorderBuffer,
    cluster: Cluster,
    tracker: Tracker,
    events: Events,
    attainment: Attainment,
    /// What the API server has said directly. Each answer waits until the log has caught up with it.
    answers: VecDeque<(Time, Answer)>,
    /// Findings have been judged up to this time.
    judged: Option<Time>,
    /// Deadlines were worked out under the release and the settings that have this digest.
    settings_digest: u64,
}

enum Answer {
    Listing(Listing),
    Absent(ObjectKey),
}

impl Answer {
    fn is_from_file(&self) -> bool {
        matches!(self, Self::Listing(listing) if listing.scope != ListingScope::Exact)
    }
}

impl Engine {
    pub fn new(options: &Options) -> Self {
        let mut engine = Self::default();
        engine.configure(options);
        engine
    }

    /// Makes a loaded engine ready, under options that may differ from those that it was saved with.
    pub fn configure(&mut self, options: &Options) {
        let Options { settings, has_live_reads, emits_events, pinned_names: _ } = options;
        self.settings = settings.clone();
        self.tracker.has_live_reads = *has_live_reads;
        self.tracker.transitions = emits_events.then(Vec::new);
        self.cluster.configure(options);
        let digest = xxh3_64(
            format!("{} {has_live_reads} {settings:?} {}", env!("CARGO_PKG_VERSION"), crate::products::all().digest)
                .as_bytes(),
        );
        // Under the same settings a restart must leave no trace, not even an early review.
        if std::mem::replace(&mut self.settings_digest, digest) != digest {
            self.tracker.reconsider_all(self.cluster.objects().now());
        }
    }

    #[inline]
    pub fn handle(&mut self, input: Input) {
        match input {
            Input::Observation(observation, watermark) => {
                let at = observation.at;
                if self.reorder_buffer.admit(observation, watermark, self.settings.reorder_window) {
                    self.set_back(at);
                }
            }
            Input::Malformed(count) => self.reorder_buffer.counts.malformed += count,
            Input::Reordered(count) => self.reorder_buffer.counts.late = count,
            Input::Gap(Gap { from, to, cause }) => self.cluster.record_gap(from, to, cause),
            Input::OngoingGap(Gap { from, to, cause }) => self.cluster.extend_gap(from, to, cause),
            Input::GapWithdrawn(Gap { from, to, .. }) => self.cluster.withdraw_gap(from, to),
            Input::PartialExport(spot) => self.cluster.note_partial_export(spot),
            Input::AnswersWithdrawn => self.answers.retain(|(_, answer)| answer.is_from_file()),
            Input::Listing(listing) => self.admit_listing(listing),
            Input::LiveRead(key, check) => self.admit_live_read(key, check),
            Input::Dismissal { key, reason, by } => self.dismiss(&key, &reason, by.as_ref()),
        }
    }

    /// Handles an observation, and moves its source's watermark up to it as far as its time can be believed.
    pub fn handle_from(&mut self, source: &mut Watermark, observation: Observation) {
        let at = observation.at;
        self.handle(Input::Observation(observation, *source));
        if let Some(believed) = self.reorder_buffer.believed(at) {
            source.0 = source.0.max(believed);
        }
    }

    /// Applies what is a whole reorder window old by the slowest source.
    pub fn advance(&mut self, slowest: Watermark) {
        self.apply_until(self.settled_by(slowest));
    }

    /// Does as [`Self::advance`], and then passes the whole seconds since the last event.
    pub fn catch_up(&mut self, slowest: Watermark) {
        self.advance(slowest);
        let limit = self.settled_by(slowest);
        let Some(last) = sight::last_event(&self.cluster) else { return };
        // A deadline that falls in a gap must not pass before the gap is known.
        let is_covered = self.reorder_buffer.next_time().is_some_and(|next| !sight::is_gap_until(&self.cluster, next));
        let now = if is_covered { limit.max(last) } else { last }.max(self.cluster.objects().now());
        self.apply_answers(now, now - LISTING_SLACK);
        self.tick_until(now);
        self.judged = self.judged.max(Some(now));
    }

    /// No more will come. It applies everything, and judges at the clock or at `at`, which must not be before it.
    pub fn finish(&mut self, at: Option<Time>) {
        self.reorder_buffer.close();
        let Some(clock) = self.reorder_buffer.clock() else { return };
        self.apply_until(clock);
        let now = at.unwrap_or(clock);
        if now - clock > self.settings.reorder_window {
            self.cluster.advance_log(now);
        }
        self.apply_answers(now, self.answers.back().map_or(now, |(at, _)| *at));
        self.conclude(now);
    }

    /// The state as of the last second that was judged.
    pub fn query(&self) -> Query<'_> {
        Query::new(self)
    }

    /// Shows `read` the state with every finding up to date. The second is not over, so that is then taken back.
    pub fn preview<T>(&mut self, read: impl FnOnce(&Query<'_>) -> T) -> T {
        let (tracker, attainment) = (self.tracker.clone(), self.attainment.clone());
        let now = self.judged.unwrap_or(Time::MIN);
        let (changes, undo) = self.cluster.preview(now);
        self.tracker.review_all(now);
        self.judge(&changes, now);
        let result = read(&self.query());
        (self.tracker, self.attainment) = (tracker, attainment);
        self.cluster.undo(undo);
        result
    }

    fn admit_listing(&mut self, listing: Listing) {
        // A listing that the log never caught up with is replaced by the next.
        self.answers.retain(|(_, it)| !matches!(it, Answer::Listing(waiting) if waiting.resource == listing.resource));
        self.await_log(listing.at, Answer::Listing(listing));
    }

    fn admit_live_read(&mut self, key: ObjectKey, check: ExistenceCheck) {
        let known = self.cluster.objects().get_even_if_presumed_gone(&key).and_then(|object| object.uid);
        let is_same = |uid| known.is_none() || known == uid;
        let absent_at = match check {
            ExistenceCheck::Inspected(state, diagnosis) if is_same(state.uid) => {
                return self.cluster.note_inspected(*state, diagnosis, &self.settings);
            }
            ExistenceCheck::Present { uid, .. } if is_same(uid) => return self.cluster.note_present(&key, None),
            ExistenceCheck::Unanswered => return self.cluster.note_unanswered(&key),
            ExistenceCheck::Inspected(_, diagnosis) => diagnosis.at,
            ExistenceCheck::Present { at, .. } | ExistenceCheck::Absent { at } => at,
        };
        // Its end may be among the events that still wait, and those say who ended it.
        if !self.cluster.confirm_presumption(&key) && !self.is_known_absent(&key) {
            self.await_log(absent_at, Answer::Absent(key));
        }
    }

    fn is_known_absent(&self, key: &ObjectKey) -> bool {
        self.answers.iter().any(|(_, answer)| matches!(answer, Answer::Absent(absent) if absent == key))
    }

    fn await_log(&mut self, at: Time, answer: Answer) {
        self.answers.insert(self.answers.partition_point(|(other, _)| *other <= at), (at, answer));
    }

    /// The finding may have been seen in a preview, so this judges as far for good.
    fn dismiss(&mut self, key: &ObjectKey, reason: &Text, by: Option<&Text>) {
        let Some(now) = self.judged else { return };
        self.conclude(now);
        self.tracker.dismiss(key, reason, by, now);
    }

    fn settled_by(&self, slowest: Watermark) -> Time {
        self.reorder_buffer.believed(slowest.0).unwrap_or(Time::MIN) - self.settings.reorder_window
    }

    fn conclude(&mut self, now: Time) {
        self.tick_until(now);
        self.tracker.review_all(now);
        self.tick(now);
    }

    fn apply_until(&mut self, limit: Time) {
        while let Some(mut observation) = self.reorder_buffer.release(limit) {
            let at = observation.at;
            // What the last second before a gap showed is judged without that gap.
            if let Some(last) = sight::last_event(&self.cluster).filter(|_| sight::is_gap_until(&self.cluster, at)) {
                self.tick_until(last.whole_second_up());
            }
            if self.cluster.advance_log(at) {
                self.tracker.reconsider_all(at);
            }
            self.apply_answers(at, at - LISTING_SLACK);
            self.tick_until(at);
            match self.cluster.check_history(&mut observation, &self.settings) {
                Some(Discontinuity::Restored) => self.tracker.doubt_all(at),
                Some(Discontinuity::Rebuilt) => self.tracker.close_all(at),
                None => {}
            }
            self.cluster.apply(observation, &self.settings);
            self.count_finished();
        }
    }

    /// The clock had followed a wrong time. The state is dated by it throughout, so it cannot be kept.
    fn set_back(&mut self, to: Time) {
        self.tracker.close_all(self.judged.unwrap_or(to));
        self.tracker.forget_resolved_after(to);
        self.cluster.start_afresh(to);
        self.cluster.record_gap(to, to, GapCause::ClockReset);
        self.answers.clear();
        self.events.unjudged.clear();
        self.judged = None;
    }

    /// Applies the answers that were given up to `limit`, as of `now` at the latest.
    fn apply_answers(&mut self, now: Time, limit: Time) {
        while let Some((at, answer)) = self.answers.pop_front_if(|(at, _)| *at <= limit) {
            match answer {
                Answer::Absent(key) => self.cluster.note_not_found(&key, at),
                Answer::Listing(listing) => {
                    // A file has no time of its own. One that seems older than the log is taken to be of its start.
                    let start = sight::first_event(&self.cluster).filter(|_| listing.scope != ListingScope::Exact);
                    let listing = listing.moved_to(at.max(start.unwrap_or(at)).min(now));
                    self.tick_until(listing.at);
                    self.cluster.apply_listing(listing, &self.settings);
                }
            }
            self.count_finished();
        }
    }

    fn tick_until(&mut self, limit: Time) {
        // Most events come in the same second as the one before.
        if self.cluster.objects().now().whole_second_up() > limit {
            return;
        }
        // A rule would drop its candidate for a gap that may be withdrawn within seconds.
        let limit = sight::provisional_gap_start(&self.cluster).map_or(limit, |at| limit.min(at.whole_second_up()));
        while let Some(next) = self.cluster.next_tick().into_iter().chain(self.tracker.next_deadline()).min() {
            let next = next.max(self.cluster.objects().now()).whole_second_up();
            if next > limit {
                break;
            }
            self.tick(next);
        }
    }

    fn tick(&mut self, now: Time) {
        let changes = self.cluster.tick(now, &self.settings);
        self.judge(&changes, now);
        self.judged = self.judged.max(Some(now));
    }

    fn judge(&mut self, changes: &Changes, now: Time) {
        for verdict in self.tracker.tick(&self.cluster, &self.settings, changes, now) {
            self.attainment.count_verdict(&verdict);
        }
    }

    fn count_finished(&mut self) {
        if !self.cluster.has_finished() {
            return;
        }
        for finished in self.cluster.drain_finished() {
            self.attainment.count_finished(&finished, &self.settings);
        }
    }
}
