//! All that a server stores for one cluster, and how each journal entry changes it.

use std::collections::BTreeMap;

use super::clocks::{Clocks, server_of};
use super::listing_guard::ListingGuard;
use super::origin::Origin;
use super::watermarks::{NORMAL_LAG, Watermarks};
use super::{Events, JournalEntry, Loss, Options, SourceBatch, SourceCheckpoint, SourceId, Statistics};
use crate::audit::{MAX_START_DIFFERENCE, Servers};
use crate::engine::{self, Engine, Event, Gap, GapCause, Input, Query, Watermark};
use crate::model::{BlindSpot, Duration, Fact, Finding, Observation, Tie, Time};

/// API servers hold a batch for this long, so the others may have lost events this far past the first that comes.
const BATCH_WAIT: Duration = Duration::seconds(30);

pub struct State {
    pub(super) engine: Engine,
    pub(super) watermarks: Watermarks,
    pub(super) clocks: Clocks,
    /// A loss whose end is not known until the next events come.
    pub(super) interruption: Option<GapCause>,
    pub(super) statistics: Statistics,
    pub(super) checkpoints: BTreeMap<SourceId, SourceCheckpoint>,
    /// Where the files of the first start begin, until one of them is read further.
    pub(super) file_starts: Option<Servers>,
    pub(super) latest_loss: Option<Loss>,
    pub(super) transitions: Vec<Finding>,
    /// The engine that watches feed. It is shown in place of the other until a log has caught up with it.
    pub(super) watch: Option<Box<Engine>>,
    /// What that knew of controllers when it ended, for live reads to go on from.
    pub(super) ties: Vec<Tie>,
    pub(super) listing_guard: ListingGuard,
    pub(super) engine_options: engine::Options,
}

/// A cluster with every finding up to date.
pub struct Preview<'a> {
    pub query: &'a Query<'a>,
    pub watermarks: &'a Watermarks,
    pub statistics: &'a Statistics,
    pub(super) has_events: bool,
    pub(super) has_watch: bool,
    clocks: &'a Clocks,
    latest_loss: Option<&'a Loss>,
}

impl State {
    pub(super) fn new() -> Self {
        Self {
            engine: Engine::default(),
            watermarks: Watermarks::default(),
            clocks: Clocks::default(),
            interruption: None,
            statistics: Statistics::default(),
            checkpoints: BTreeMap::new(),
            file_starts: Some(Servers::default()),
            latest_loss: None,
            transitions: Vec::new(),
            watch: None,
            ties: Vec::new(),
            listing_guard: ListingGuard::default(),
            engine_options: engine::Options::default(),
        }
    }

    pub(super) fn configure(&mut self, options: &Options, has_live_reads: bool) {
        let settings = options.settings.clone();
        self.engine_options = engine::Options { settings, has_live_reads, emits_events: true, pinned_names: None };
        self.engine.configure(&self.engine_options);
        self.configure_watch();
        self.watermarks.timeout = options.source_timeout;
    }

    pub fn query(&self) -> Query<'_> {
        self.engine.query()
    }

    pub fn checkpoints(&self) -> &BTreeMap<SourceId, SourceCheckpoint> {
        &self.checkpoints
    }

    pub(super) fn origin(&self) -> Option<Origin> {
        self.checkpoints.get(&Origin::source())?.decode(&Origin::source()).ok()
    }

    pub(super) fn apply(&mut self, entry: JournalEntry) {
        match entry {
            JournalEntry::Events(events) => self.apply_events(events),
            JournalEntry::Interruption(cause) => {
                self.interruption = Some(cause);
                // The first server to be heard again would seem to have leapt ahead of the others.
                self.clocks = Clocks::default();
            }
            JournalEntry::Listing(listing) => {
                if self.has_use_for(&listing) && self.listing_guard.admits(&listing) {
                    self.engine.handle(Input::Listing(listing));
                }
            }
            JournalEntry::LiveReads(reads) => {
                for (key, check) in reads {
                    self.engine.handle(Input::LiveRead(key, check));
                }
            }
            JournalEntry::Watch(update) => self.apply_watched(update),
            JournalEntry::WatchEnded { is_kept } => self.end_watch(is_kept),
            JournalEntry::Dismissal { key, reason, by } => {
                self.catch_up();
                if let Some(watch) = &mut self.watch {
                    watch.handle(Input::Dismissal { key: key.clone(), reason: reason.clone(), by: by.clone() });
                }
                self.engine.handle(Input::Dismissal { key, reason, by });
            }
        }
        self.poll_events();
    }

    /// How often this is called changes no finding, so it needs no journal entry.
    pub(super) fn preview<T>(&mut self, read: impl FnOnce(&Preview<'_>) -> T) -> T {
        self.catch_up();
        let (has_events, has_watch, shows_watch) = (self.has_events(), self.watch.is_some(), self.shows_watch());
        let Self { engine, watermarks, clocks, statistics, latest_loss, watch, .. } = self;
        let latest_loss = latest_loss.as_ref();
        let show = |query: &Query<'_>| {
            read(&Preview { query, watermarks, clocks, statistics, latest_loss, has_events, has_watch })
        };
        match watch {
            // It judges each moment that is whole, and what has come since may be half of one.
            Some(watch) if shows_watch => show(&watch.query()),
            _ => engine.preview(show),
        }
    }

    /// The findings that have opened or resolved since the last call.
    pub(super) fn take_transitions(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.transitions)
    }

    fn apply_events(&mut self, Events { batches, incomplete_until, loss }: Events) {
        if let Some(until) = incomplete_until {
            let first = batches.iter().filter_map(|batch| batch.observations.first()).map(|first| first.at).min();
            let slowest = Some(self.watermarks.slowest()).filter(|slowest| *slowest > Watermark::START);
            let from = slowest.map(|slowest| slowest.0).or(first).unwrap_or(until).min(until);
            self.engine.handle(Input::OngoingGap(Gap { from, to: until, cause: GapCause::LostMessages }));
        }
        for batch in batches {
            self.apply_batch(batch);
        }
        self.latest_loss = loss.or(self.latest_loss.take());
        let (is_full, window) = (self.query().is_reorder_buffer_full(), self.query().settings().reorder_window);
        let mut gaps = self.watermarks.drop_silent(is_full);
        gaps.extend(self.watermarks.missed_renewals(window));
        for gap in gaps {
            self.engine.handle(Input::Gap(gap));
        }
        self.clocks.by_server.retain(|name, _| self.watermarks.has_server(name));
        if self.listing_guard.refuses(&self.engine.query(), self.watermarks.slowest()) {
            self.engine.handle(Input::AnswersWithdrawn);
            self.end_watch(false);
        }
        self.engine.advance(self.watermarks.slowest());
        // With no credentials there is no lister to say when the log has caught up.
        if !self.engine_options.has_live_reads && self.query().judged().is_some() {
            self.end_watch(true);
        }
    }

    /// What the last origin sent was never this cluster's, so it is dropped. Sources keep their positions.
    fn change_origin(&mut self, checkpoint: Option<SourceCheckpoint>) {
        if self.origin().is_some_and(|origin| origin.leaves_nothing()) {
            self.engine = Engine::new(&self.engine_options);
            self.watermarks.by_source.clear();
            (self.clocks, self.listing_guard) = Default::default();
        }
        self.checkpoints.extend(checkpoint.map(|checkpoint| (Origin::source(), checkpoint)));
    }

    fn apply_batch(&mut self, SourceBatch { source, mut observations, malformed, checkpoint }: SourceBatch) {
        if source.kind == SourceId::ORIGIN {
            return self.change_origin(checkpoint);
        }
        if source.kind == SourceId::WEBHOOK {
            self.clocks.correct(&mut observations);
        }
        let before = self.query().counts();
        // A checkpoint or a bad record alone does not make its source one to wait for.
        if let Some(first) = observations.first().map(|observation| observation.at) {
            self.note_file_start(&source, first);
            self.end_interruption(&source, first);
            self.admit(&source, first, observations);
        }
        self.engine.handle(Input::Malformed(malformed));
        self.statistics.count_events(&source, before, self.engine.query().counts());
        if let Some(checkpoint) = checkpoint {
            self.checkpoints.insert(source, checkpoint);
        }
    }

    /// Until the last of the files begins, a server's events are missing. Each file is read once before any is
    /// read again, so all are known by then. A file that comes later has missed nothing.
    fn note_file_start(&mut self, source: &SourceId, first: Time) {
        if source.kind != SourceId::FILE {
            return;
        }
        self.file_starts.take_if(|starts| starts.has(&source.name));
        let Some(starts) = &mut self.file_starts else { return };
        let gap = |starts: &Servers| {
            starts.missing(MAX_START_DIFFERENCE).map(|(_, from, to)| Gap { from, to, cause: GapCause::LateFile })
        };
        let before = gap(starts);
        starts.note(&source.name, first);
        if let Some(after) = gap(starts).filter(|after| Some(*after) != before) {
            if let Some(before) = before {
                self.engine.handle(Input::GapWithdrawn(before));
            }
            self.engine.handle(Input::Gap(after));
        }
    }

    /// Files and partitions are read again from their checkpoints, so only the webhook loses by an outage.
    fn end_interruption(&mut self, source: &SourceId, first: Time) {
        let (Some(cause), slowest) = (self.interruption, self.watermarks.slowest()) else { return };
        let lost_by = if cause == GapCause::LostFile { SourceId::FILE } else { SourceId::WEBHOOK };
        // A retry of an old batch, or a backfill, does not tell when the loss ended.
        if source.kind != lost_by || first < slowest.0 - NORMAL_LAG {
            self.interruption.take_if(|_| source.kind != lost_by && !self.watermarks.has_kind(lost_by));
            return;
        }
        self.interruption = None;
        if slowest > Watermark::START {
            let to = if lost_by == SourceId::FILE { first } else { first.max(slowest.0) + BATCH_WAIT };
            // A stray timestamp must not put the end of the gap years away. A longer silence is a gap by itself.
            let to = to.min(slowest.0 + engine::MAX_UNCONFIRMED_JUMP);
            self.engine.handle(Input::Gap(Gap { from: slowest.0.min(first), to, cause }));
        }
    }

    fn admit(&mut self, source: &SourceId, first: Time, observations: Vec<Observation>) {
        let renewals: Vec<_> = observations.iter().filter_map(|it| Some((server_of(it)?.clone(), it.at))).collect();
        let has_heartbeat = observations.iter().any(|it| matches!(it.content, Some((_, Fact::Heartbeat(_)))));
        let (mut watermark, before) = (self.watermarks.of(source), self.query().clock());
        for observation in observations {
            self.engine.handle_from(&mut watermark, observation);
        }
        let Some(clock) = self.query().clock() else { return };
        // The clock has been set back, so how far the sources had got by it means nothing.
        if Some(clock) < before {
            self.watermarks.by_source.retain(|_, progress| progress.watermark.0 <= clock);
            self.clocks = Clocks::default();
            watermark = Watermark(clock);
        }
        // A source whose only event is still in doubt is waited for too.
        let first = first.min(clock);
        self.watermarks.note(source, first, watermark.max(Watermark(first)), has_heartbeat);
        for (server, at) in renewals.into_iter().filter(|(_, at)| *at <= clock) {
            self.watermarks.note_renewal(server, at, source);
        }
    }

    pub(super) fn catch_up(&mut self) {
        self.engine.catch_up(self.watermarks.slowest());
        self.poll_events();
    }

    fn poll_events(&mut self) {
        let shows_watch = self.shows_watch();
        while let Some(event) = self.engine.poll_event() {
            // While both engines run, they tell of the same findings and deletions.
            if !shows_watch || matches!(event, Event::QuotaDenied { .. }) {
                self.count(event);
            }
        }
        while let Some(event) = self.watch.as_mut().and_then(|watch| watch.poll_event()) {
            self.count(event);
        }
    }

    fn count(&mut self, event: Event) {
        self.statistics.count(&event);
        if let Event::FindingOpened(finding) | Event::FindingResolved(finding) = event {
            self.transitions.push(*finding);
        }
    }
}

impl Preview<'_> {
    /// What the sources cannot show, besides what the engine knows of.
    pub fn source_blind_spots(&self) -> impl Iterator<Item = BlindSpot> {
        let settings = self.query.settings();
        let is_recent = |loss: &&Loss| self.query.clock().is_none_or(|now| now - loss.until <= settings.retention);
        let loss = self.latest_loss.filter(is_recent).map(|loss| loss.blind_spot.clone());
        self.watermarks.blind_spots(settings.reorder_window).chain(self.clocks.blind_spots()).chain(loss)
    }
}
