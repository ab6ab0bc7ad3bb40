//! Moves findings from the tracker of a watch to that of a log, so that connecting a stream restarts none of them.

use super::tracker::{FindingState, Tracker, schedule};
use crate::model::Time;

impl Tracker {
    /// `now` is this tracker's time, which is a reorder window behind the other's.
    pub fn inherit(&mut self, earlier: Self, now: Time) {
        let ended_since = earlier.resolved.iter().filter(|finding| finding.until > Some(now));
        for finding in ended_since {
            // The log has yet to reach its end, and must not report it a second time.
            let same = self
                .states
                .iter_mut()
                .filter(|((rule, key), _)| rule.rule().kind == finding.kind && *key == finding.object);
            for (_, state) in same {
                (state.finding, state.is_dismissed) = (None, true);
            }
        }
        // What began since is still among the events that wait.
        for (id, state) in earlier.states.into_iter().filter(|(_, state)| state.since <= now) {
            let review = self.states.get(&id).and_then(|own| own.review);
            let own = self.states.get(&id).filter(|own| own.finding.is_some() && !state.is_dismissed);
            let finding = state.finding.or_else(|| own?.finding.clone());
            self.states.insert(id, FindingState { review, finding, ..state });
        }
        for (id, state) in &mut self.states {
            schedule(&mut self.deadlines, id, state, Some(now));
        }
        for id in self.states.keys().cloned().collect::<Vec<_>>() {
            self.index_held_quota(&id);
        }
        // The watch has seen all that the log has resolved so far.
        self.resolved = earlier.resolved;
    }
}
