//! An engine that is fed by watches of the API server, and how it hands over to one that has a log.

use super::Engine;
use super::facts::controllers;
use crate::model::schema::Record;
use crate::model::{Duration, Tie, WatchUpdate};

/// An open finding's cause may change without its object being touched, so it is described again this often.
const REVIEW_INTERVAL: Duration = Duration::seconds(10);

impl Engine {
    /// Watches of different kinds overtake each other, so findings are judged only when all are current. Time stands
    /// still in between, and through an outage.
    pub fn follow(&mut self, WatchUpdate { at, changes, is_current }: WatchUpdate) {
        self.cluster.apply_watched(at, changes, &self.settings);
        self.count_finished();
        if !is_current {
            return;
        }
        if self.cluster.settle_watched() {
            let ties = controllers::ties(&self.cluster);
            self.cluster.remember_ties(ties);
        }
        let now = self.cluster.objects().now();
        if self.judged.map(|judged| judged.next_multiple(REVIEW_INTERVAL)) != Some(now.next_multiple(REVIEW_INTERVAL)) {
            self.tracker.review_all(now);
        }
        self.tick(now);
    }

    /// Takes over the findings of the engine that watched until this one had caught up, with their age. It gives what
    /// that one knew of controllers.
    pub fn succeed(&mut self, watching: Self) -> Vec<Tie> {
        let Some(now) = self.judged else { return Vec::new() };
        self.tracker.inherit(watching.tracker, now);
        self.attainment = watching.attainment;
        self.cluster.inherit(watching.cluster)
    }

    /// As [`Self::save`], for an engine that watches. The first record says that it is one.
    pub fn save_watching(&self, put: &mut dyn FnMut(Record)) {
        self.cluster.save_watch(put);
        self.save(put);
    }
}
