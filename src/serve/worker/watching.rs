//! The life of the engine that watches: it begins while there are no events, and ends when a log takes over.

use super::State;
use crate::engine::{self, Input};
use crate::model::{Listing, ListingScope, Tie, Time, WatchUpdate};

impl State {
    /// The time that the watch has reached, if there is one.
    pub fn watched_until(&self) -> Option<Time> {
        self.watch.as_ref()?.query().judged()
    }

    pub fn ties(&self) -> &[Tie] {
        &self.ties
    }

    pub(super) fn has_events(&self) -> bool {
        self.query().clock().is_some()
    }

    /// Without credentials nothing keeps it up to date. It is kept all the same, in case they come back.
    pub(super) fn shows_watch(&self) -> bool {
        self.engine_options.has_live_reads && self.watched_until().is_some()
    }

    /// A listing for a log that may never come would only take memory, and grow old.
    pub(super) fn has_use_for(&self, listing: &Listing) -> bool {
        self.watch.is_none() || self.has_events() || listing.scope != ListingScope::Exact
    }

    pub(super) fn configure_watch(&mut self) {
        if let Some(watch) = &mut self.watch {
            watch.configure(&engine::Options { has_live_reads: false, ..self.engine_options.clone() });
        }
    }

    pub(super) fn apply_watched(&mut self, update: WatchUpdate) {
        if self.watch.is_none() && !self.has_events() {
            self.engine.handle(Input::AnswersWithdrawn);
            self.watch = Some(Box::default());
            self.configure_watch();
        }
        if let Some(watch) = &mut self.watch {
            watch.follow(update);
        }
    }

    pub(super) fn end_watch(&mut self, is_kept: bool) {
        if self.watch.is_none() {
            return;
        }
        self.catch_up();
        if let Some(watch) = self.watch.take().filter(|_| is_kept) {
            self.ties = self.engine.succeed(*watch);
        }
    }
}
