//! The life of a finding, whatever its rule: a candidate, then open, then resolved.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::work_queue::{CandidateId, Work, WorkQueue};
use super::{Candidate, Needs, RuleContext, history};
use crate::engine::cluster::{Changes, Cluster};
use crate::engine::diagnosis::Diagnoses;
use crate::engine::facts::Moment;
use crate::engine::facts::sight;
use crate::engine::pools::Scans;
use crate::model::settings::Settings;
use crate::model::{Duration, Finding, FindingKind, Map, ObjectKey, Text, Time};

const MAX_RESOLVED: usize = 10_000;
/// An open finding's cause may change without its object being touched, so it is described again now and then.
const MIN_REVIEW_INTERVAL: Duration = Duration::seconds(15);
const MAX_REVIEW_INTERVAL: Duration = Duration::minutes(10);

#[derive(Clone, Default)]
pub struct Tracker {
    pub(super) states: BTreeMap<CandidateId, FindingState>,
    /// This indexes the states by their `review`.
    pub(super) deadlines: BTreeSet<(Time, CandidateId)>,
    /// This indexes the open findings for [`RuleContext::holding_quota`].
    pub(super) holding_quota: Map<Text, BTreeSet<ObjectKey>>,
    /// Changes to these are passed over until the given time, because their rule is throttled.
    pub(super) deferred: BTreeSet<(Time, CandidateId)>,
    pub(super) resolved: VecDeque<Arc<Finding>>,
    pub has_live_reads: bool,
    /// If this is set, it collects each finding as it opens and as it resolves.
    pub transitions: Option<Vec<Finding>>,
}

#[derive(Clone)]
pub(super) struct FindingState {
    pub(super) since: Time,
    pub(super) due: Time,
    /// When it is next looked at. A candidate that waits for an event after a gap has no such time.
    pub(super) review: Option<Time>,
    pub(super) finding: Option<Arc<Finding>>,
    /// A person has closed it. It stays quiet for as long as it holds.
    pub(super) is_dismissed: bool,
}

/// Something that will be a finding if it lasts until `due`.
pub struct Pending {
    pub kind: FindingKind,
    pub object: ObjectKey,
    pub what: &'static str,
    pub since: Time,
    pub due: Time,
}

/// A finding has opened, or has turned out never to have held.
pub struct Verdict {
    pub kind: FindingKind,
    pub object: ObjectKey,
    pub holds: bool,
}

/// What all the checks of one tick share, so that nothing is worked out twice.
struct Tick<'a> {
    diagnoses: Diagnoses<'a>,
    scans: Scans,
}

impl Tracker {
    pub fn next_deadline(&self) -> Option<Time> {
        self.deadlines.first().into_iter().chain(self.deferred.first()).map(|(at, _)| *at).min()
    }

    /// Has the next tick describe every open finding again.
    pub fn review_all(&mut self, now: Time) {
        for (id, state) in self.states.iter_mut().filter(|(_, state)| state.finding.is_some()) {
            schedule(&mut self.deadlines, id, state, Some(now));
        }
        self.deadlines.extend(std::mem::take(&mut self.deferred).into_iter().map(|(_, id)| (now, id)));
    }

    /// Has the next tick look at every candidate, because thresholds may have changed.
    pub fn reconsider_all(&mut self, now: Time) {
        for (id, state) in &mut self.states {
            schedule(&mut self.deadlines, id, state, Some(now));
        }
    }

    /// Resolves every finding and drops every candidate, because the cluster that they were about is gone.
    pub fn close_all(&mut self, now: Time) {
        for id in self.states.keys().cloned().collect::<Vec<_>>() {
            self.close(&id, now, None);
        }
        self.holding_quota.clear();
        self.deferred.clear();
    }

    /// Makes candidates again of the findings about how things stand. Each opens anew once it is seen to hold.
    pub fn doubt_all(&mut self, now: Time) {
        for id in self.states.keys().cloned().collect::<Vec<_>>() {
            let state = self.states.get_mut(&id).filter(|_| !matches!(id.0.rule().needs, Needs::Nothing));
            if let Some(finding) = state.and_then(|state| state.finding.take()) {
                self.index_held_quota(&id);
                self.resolve(Finding { until: Some(now), ..Arc::unwrap_or_clone(finding) });
            }
        }
    }

    pub fn forget_resolved_after(&mut self, at: Time) {
        self.resolved.retain(|finding| finding.until <= Some(at));
    }

    pub fn tick(&mut self, cluster: &Cluster, settings: &Settings, changes: &Changes, now: Time) -> Vec<Verdict> {
        let mut queue = WorkQueue::new(cluster, changes, &self.states);
        for deadlines in [&mut self.deadlines, &mut self.deferred] {
            while deadlines.first().is_some_and(|(at, _)| *at <= now)
                && let Some((at, id)) = deadlines.pop_first()
            {
                queue.add_due(id, at);
            }
        }
        let tick = Tick { diagnoses: Diagnoses::new(Moment { cluster, settings, now }), scans: Scans::default() };
        let mut verdicts = Vec::new();
        while let Some((id, work)) = queue.pop() {
            if settings.ignores(id.1.home()) || (!work.is_due && self.defer(&id, &tick)) {
                continue;
            }
            verdicts.extend(self.judge(&id, work, &tick));
            if self.index_held_quota(&id) {
                queue.add_held_quota(cluster, &id.1.namespace, work.changed_at);
            }
        }
        let oldest = if settings.keeps_resolved { Time::MIN } else { now - settings.retention };
        while self.resolved.front().is_some_and(|finding| finding.until < Some(oldest)) {
            self.resolved.pop_front();
        }
        verdicts
    }

    fn context<'a>(&'a self, tick: &'a Tick<'a>) -> RuleContext<'a> {
        RuleContext {
            cluster: tick.diagnoses.moment.cluster,
            settings: tick.diagnoses.moment.settings,
            now: tick.diagnoses.moment.now,
            diagnoses: &tick.diagnoses,
            scans: &tick.scans,
            holding_quota: &self.holding_quota,
            has_live_reads: self.has_live_reads,
            tracker: self,
        }
    }

    /// Under a throttle, the first change in each period is judged at once, and the others at its end.
    fn defer(&mut self, id: &CandidateId, tick: &Tick<'_>) -> bool {
        let period = (id.0.rule().tracking.throttle)(&self.context(tick), &id.1);
        period
            .is_some_and(|period| !self.deferred.insert((tick.diagnoses.moment.now.next_multiple(period), id.clone())))
    }

    fn judge(&mut self, id: &CandidateId, work: Work, tick: &Tick<'_>) -> Option<Verdict> {
        let (rule, key) = (id.0.rule(), &id.1);
        let is_open = || self.states.get(id).is_some_and(|state| state.finding.is_some());
        let is_proven = |candidate: &Candidate| {
            !candidate.is_unproven && !sight::has_lost_sight_of(tick.diagnoses.moment.cluster, key)
        };
        let Some(candidate) = (rule.check)(&self.context(tick), key).filter(|found| is_proven(found) || is_open())
        else {
            self.close(id, work.changed_at, Some(tick.diagnoses.moment.cluster));
            return None;
        };
        let is_earlier = |state: &FindingState| state.finding.is_some() && candidate.since > Some(state.due);
        if rule.tracking.reopens && self.states.get(id).is_some_and(is_earlier) {
            self.close(id, work.changed_at, Some(tick.diagnoses.moment.cluster));
        }
        let since = candidate.since.unwrap_or(work.changed_at);
        let new = FindingState { since, due: since, review: None, finding: None, is_dismissed: false };
        let mut state = self.states.remove(id).unwrap_or(new);
        let was_open = state.finding.is_some();
        let review = state.advance(id, &candidate, work, &self.context(tick));
        schedule(&mut self.deadlines, id, &mut state, review);
        if let (false, Some(finding), Some(transitions)) = (was_open, &state.finding, &mut self.transitions) {
            transitions.push(Finding::clone(finding));
        }
        let holds = state.finding.is_some();
        self.states.insert(id.clone(), state);
        (holds != was_open).then(|| Verdict { kind: rule.kind, object: key.clone(), holds })
    }

    /// `cluster` shows how it ended, if that is still known.
    fn close(&mut self, id: &CandidateId, at: Time, cluster: Option<&Cluster>) {
        let Some(mut state) = self.states.remove(id) else { return };
        schedule(&mut self.deadlines, id, &mut state, None);
        let is_withdrawn = id.0.rule().tracking.withdrawn_within.is_some_and(|limit| at - state.since < limit);
        if let Some(finding) = state.finding.filter(|_| !is_withdrawn) {
            let mut finding = Finding { until: Some(at), ..Arc::unwrap_or_clone(finding) };
            finding.history.ending = cluster.map(|cluster| history::ending(cluster, &finding, at)).unwrap_or_default();
            self.resolve(finding);
        }
    }

    fn resolve(&mut self, finding: Finding) {
        if self.resolved.len() >= MAX_RESOLVED {
            self.resolved.pop_front();
        }
        if let Some(transitions) = &mut self.transitions {
            transitions.push(finding.clone());
        }
        self.resolved.push_back(Arc::new(finding));
    }

    /// Closes the object's open findings.
    pub fn dismiss(&mut self, key: &ObjectKey, reason: &Text, by: Option<&Text>, now: Time) {
        for id in super::RuleIndex::all().map(|index| (index, key.clone())) {
            let Some(state) = self.states.get_mut(&id) else { continue };
            let Some(finding) = state.finding.take() else { continue };
            state.is_dismissed = true;
            schedule(&mut self.deadlines, &id, state, None);
            self.index_held_quota(&id);
            self.resolve(Finding {
                until: Some(now),
                dismissed: Some(reason.clone()),
                dismissed_by: by.cloned(),
                ..Arc::unwrap_or_clone(finding)
            });
        }
    }

    /// Says whether the index has changed.
    pub(super) fn index_held_quota(&mut self, id: &CandidateId) -> bool {
        let (Some(holds_quota), key) = (id.0.rule().tracking.holds_quota, &id.1) else { return false };
        if self.states.get(id).and_then(|state| state.finding.as_deref()).is_some_and(holds_quota) {
            return self.holding_quota.entry(key.namespace.clone()).or_default().insert(key.clone());
        }
        let Some(keys) = self.holding_quota.get_mut(&key.namespace) else { return false };
        let was_there = keys.remove(key);
        if keys.is_empty() {
            self.holding_quota.remove(&key.namespace);
        }
        was_there
    }

    /// There is one for each kind and object, in the order of both.
    pub fn open(&self) -> Vec<&Finding> {
        let mut findings: Vec<_> = self.states.values().filter_map(|state| state.finding.as_deref()).collect();
        findings.sort_by_key(|finding| (finding.kind, &finding.object));
        findings.dedup_by_key(|finding| (finding.kind, finding.object.clone()));
        findings
    }

    /// They come in the order that they ended.
    pub fn resolved(&self) -> impl Iterator<Item = &Finding> {
        self.resolved.iter().map(Arc::as_ref)
    }

    /// If the list of resolved findings is full, it may lack some that ended up to this time.
    pub fn resolved_dropped_until(&self) -> Option<Time> {
        self.resolved.front().filter(|_| self.resolved.len() >= MAX_RESOLVED)?.until
    }

    pub fn pending(&self) -> impl Iterator<Item = Pending> {
        let waiting = self.states.iter().filter(|(_, state)| state.finding.is_none() && !state.is_dismissed);
        waiting.map(|((index, key), state)| Pending {
            kind: index.rule().kind,
            object: key.clone(),
            what: index.rule().pending,
            since: state.since,
            due: state.due,
        })
    }
}

impl FindingState {
    /// Opens the finding or describes it again, if it is time to. Gives the time of the next look.
    fn advance(
        &mut self,
        id: &CandidateId,
        candidate: &Candidate,
        work: Work,
        context: &RuleContext<'_>,
    ) -> Option<Time> {
        let (rule, key, now, cluster) = (id.0.rule(), &id.1, context.now, context.cluster);
        let is_shown_without_controllers = |due| rule.needs.is_met_without_controllers(context, key, due);
        self.is_dismissed &= candidate.since <= Some(self.due);
        if self.is_dismissed {
            return None;
        }
        // It opened before the log was known to lack what would have ended it. It never held, so it does not resolve.
        if sight::hid_controllers_at(cluster, self.due) && !is_shown_without_controllers(self.due) {
            self.finding = None;
        }
        if self.finding.is_none() {
            self.since = candidate.since.unwrap_or(self.since);
            self.due = self.since + candidate.must_last;
            if self.due > now {
                return Some(self.due);
            }
            let is_shown = !sight::has_gap_since(cluster, candidate.rests_on)
                && (!sight::hides_controllers(cluster) || is_shown_without_controllers(self.due));
            if candidate.awaits_live_read || !is_shown {
                return sight::may_soon_show_controllers(cluster, now).then(|| now + MIN_REVIEW_INTERVAL);
            }
        } else if !work.redescribe {
            return self.review;
        }
        if let Some(finding) = (rule.describe)(context, key) {
            let history = match &self.finding {
                Some(before) => history::continued(before, &finding, now),
                None => history::begun(cluster, &finding, self.due),
            };
            self.finding = Some(Arc::new(Finding { since: self.since, history, ..finding }));
        }
        let review = now + (now - self.due).clamp(MIN_REVIEW_INTERVAL, MAX_REVIEW_INTERVAL);
        // Nothing is learnt in a silence, and one that lasts years must not cost a review for every few minutes of it.
        Some(review.max(sight::last_event(cluster).unwrap_or(now) - MAX_REVIEW_INTERVAL))
    }
}

pub(super) fn schedule(
    deadlines: &mut BTreeSet<(Time, CandidateId)>,
    id: &CandidateId,
    state: &mut FindingState,
    at: Option<Time>,
) {
    if let Some(planned) = std::mem::replace(&mut state.review, at) {
        deadlines.remove(&(planned, id.clone()));
    }
    deadlines.extend(at.map(|at| (at, id.clone())));
}
