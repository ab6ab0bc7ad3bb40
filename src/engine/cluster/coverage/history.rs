//! Events that do not go on from what is known: a backfill, a restored etcd, and a cluster that was made anew.

use super::GapCause;
use crate::engine::cluster::Cluster;
use crate::model::settings::Settings;
use crate::model::{Duration, Fact, ObjectState, Observation, Request, Resource, Time, Verb};

/// Clocks that differ, and slow requests, put writes out of order by less than this.
const MAX_DISORDER: Duration = Duration::minutes(4);
/// Old events that are this close together belong to one backfill.
const BACKFILL_STEP: Duration = Duration::minutes(10);
/// One write that changed nothing may answer with an old version, so it takes this many.
const REGRESSIONS_OF_A_RESTORE: u8 = 2;

/// What makes the findings so far doubtful, or void.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Discontinuity {
    Restored,
    Rebuilt,
}

/// How far `resourceVersion`s have got.
#[derive(Default)]
pub struct Versions {
    pub(super) highest: u64,
    /// The highest at a recent time. It becomes `settled` once [`MAX_DISORDER`] has passed.
    pub(super) recent: Option<(Time, u64)>,
    /// Every write from now on gets a higher version than this.
    pub(super) settled: u64,
    /// How many writes in a row have not.
    pub(super) regressions: u8,
    pub(super) restored: Option<Time>,
}

impl Versions {
    fn note(&mut self, version: u64, at: Time) {
        if self.recent.is_none_or(|(then, _)| at - then > MAX_DISORDER) {
            self.settled = self.recent.map_or(0, |(_, version)| version);
            self.recent = Some((at, self.highest));
        }
        self.highest = self.highest.max(version);
        if version > self.settled {
            self.regressions = 0;
        }
    }
}

impl Cluster {
    /// Call this before [`Cluster::apply`]. It puts aside whatever the observation shows to be out of date.
    pub fn check_history(&mut self, observation: &mut Observation, settings: &Settings) -> Option<Discontinuity> {
        let at = observation.at;
        let (request, fact) = observation.content.as_mut()?;
        let lateness = self.coverage.last.map_or(Duration::ZERO, |last| last - at);
        // A deletion that it shows would be overdue before its end has had time to come.
        if lateness.as_seconds() > settings.deletion_slo.max(MAX_DISORDER).as_seconds() / 2.0 {
            if fact.target().is_some() {
                self.note_backfill(at);
            }
            return None;
        }
        let Fact::Stored { state, .. } = fact else { return None };
        if self.is_rebuilt(state, request) {
            self.start_afresh(at);
            return Some(Discontinuity::Rebuilt);
        }
        let is_restored = lateness == Duration::ZERO && self.is_restored(state, request);
        if is_restored {
            self.forget_versions(at);
        }
        if let Some(version) = state.version {
            self.coverage.versions.note(version, at);
        }
        self.reconcile_mark(state, request);
        is_restored.then_some(Discontinuity::Restored)
    }

    /// Forgets the cluster, as if the log began at this time.
    pub fn start_afresh(&mut self, at: Time) {
        let has_live_reads = self.listings.has_live_reads;
        *self =
            Self { pinned_names: self.pinned_names.take(), occurrences: self.occurrences.take(), ..Self::default() };
        self.listings.has_live_reads = has_live_reads;
        self.coverage.advance(at);
    }

    fn note_backfill(&mut self, at: Time) {
        let goes_on = |end: &Time| self.coverage.gap_cause == Some(GapCause::Backfill) && at - *end < BACKFILL_STEP;
        let from = self.coverage.gaps.last().map(|(_, end)| *end).filter(goes_on).map_or(at, |end| end.min(at));
        self.coverage.extend_gap(from, at.next_second(), GapCause::Backfill);
    }

    /// `kube-system` cannot be deleted, so its UID is the cluster's.
    fn is_rebuilt(&self, state: &ObjectState, request: &Request) -> bool {
        if !state.key.is(&Resource::NAMESPACES) || state.key.name != "kube-system" {
            return false;
        }
        match self.objects.get(&state.key).and_then(|known| known.uid) {
            Some(uid) => state.uid.is_some_and(|shown| shown != uid),
            None => {
                request.verb == Verb::Create && self.coverage.first.is_some_and(|it| request.at - it > MAX_DISORDER)
            }
        }
    }

    fn is_restored(&mut self, state: &ObjectState, request: &Request) -> bool {
        let Some(version) = state.version.filter(|_| request.verb != Verb::Delete) else { return false };
        let known = self.objects.get(&state.key).filter(|known| known.uid.is_some() && known.uid == state.uid);
        let mut is_regression = request.verb == Verb::Create && known.is_none();
        if let Some(known) = known.filter(|known| known.version.is_some()) {
            let is_long_after = request.began - known.last_write.at > MAX_DISORDER;
            // Nothing else takes a deletionTimestamp off. This shows a restore that bumped the revision, too.
            let is_unmarked = state.mark.is_none() && known.deletion.as_ref().is_some_and(|it| !it.is_predicted);
            is_regression = Some(version) < known.version;
            if (is_regression && is_long_after) || (is_unmarked && Some(version) > known.version) {
                return true;
            }
        }
        let versions = &mut self.coverage.versions;
        versions.regressions += u8::from(is_regression && version < versions.settled);
        versions.regressions >= REGRESSIONS_OF_A_RESTORE
    }

    /// Any object may now be as it was at the backup, whose time is unknown. So all that was seen is before a gap.
    fn forget_versions(&mut self, at: Time) {
        let keys: Vec<_> = self.objects.iter().map(|object| object.key.clone()).collect();
        for key in keys {
            self.objects.annotate(&key, |object| object.version = None);
        }
        self.tombstones = Default::default();
        let from = self.coverage.versions.recent.map_or(at, |(then, _)| then);
        self.coverage.versions = Versions { restored: Some(at), ..Versions::default() };
        self.coverage.record_gap(from, at, GapCause::Restore);
    }

    /// A restore undoes a deletion. Otherwise it keeps the time that it began at, which may have been corrected.
    fn reconcile_mark(&mut self, state: &mut ObjectState, request: &Request) {
        let restored = self.coverage.versions.restored;
        if state.mark.is_none() && restored.is_none() {
            return;
        }
        let known = self.objects.get(&state.key).filter(|known| known.uid == state.uid);
        let deletion = known.and_then(|known| known.deletion.as_deref()).filter(|deletion| !deletion.is_predicted);
        match (&mut state.mark, deletion) {
            (None, Some(deletion)) if Some(deletion.first_seen.at) < restored => {
                self.objects.edit(&state.key, |object| object.deletion = None);
            }
            (Some(mark), Some(deletion)) => {
                let (shown, began) = (mark.set_at(), deletion.mark.set_at());
                if shown.max(began) - shown.min(began) > Duration::minutes(1) {
                    mark.due = began + mark.grace();
                }
            }
            (Some(mark), None) if mark.set_at() - request.at > MAX_DISORDER => mark.due = request.at + mark.grace(),
            _ => {}
        }
    }
}
