//! Tombstones, so that an event that is logged or delivered late cannot bring an object back.

use std::collections::VecDeque;

use crate::model::{Duration, Map, ObjectKey, Request, Time, Uid, Verb};

const KEPT_FOR: Duration = Duration::minutes(60);
const MAX_ENTRIES: usize = 200_000;

#[derive(Default)]
pub struct Tombstones {
    pub(super) by_uid: Map<Uid, Tombstone>,
    pub(super) oldest_first: VecDeque<(Uid, Time)>,
}

#[derive(Clone, Copy)]
pub(super) struct Tombstone {
    pub(super) at: Time,
    /// This is set if the end was only predicted. A later version then proves the prediction wrong.
    pub(super) last_version: Option<u64>,
}

impl Tombstones {
    pub fn insert(&mut self, uid: Uid, at: Time, last_version: Option<u64>) {
        while let Some(&(oldest, then)) = self.oldest_first.front()
            && (self.oldest_first.len() >= MAX_ENTRIES || at - then > KEPT_FOR)
        {
            self.oldest_first.pop_front();
            if self.by_uid.get(&oldest).is_some_and(|tombstone| tombstone.at == then) {
                self.by_uid.remove(&oldest);
            }
        }
        self.by_uid.insert(uid, Tombstone { at, last_version });
        self.oldest_first.push_back((uid, at));
    }

    /// A response has shown the end that was only predicted.
    pub fn confirm(&mut self, uid: Option<Uid>) {
        if let Some(tombstone) = uid.and_then(|uid| self.by_uid.get_mut(&uid)) {
            tombstone.last_version = None;
        }
    }

    pub fn holds(&self, uid: Option<Uid>, version: Option<u64>) -> bool {
        let tombstone = uid.and_then(|uid| self.by_uid.get(&uid));
        tombstone.is_some_and(|tombstone| tombstone.last_version.is_none() || version <= tombstone.last_version)
    }

    /// Whether a request that gives only a name was about an object that has since gone.
    pub fn holds_name(&self, key: &ObjectKey, request: &Request) -> bool {
        let moment = if request.verb == Verb::Create { request.at } else { request.began };
        self.by_uid.get(&Uid::of_name(key)).is_some_and(|tombstone| moment < tombstone.at)
    }
}
