//! Keeps a digest of each object, so that the journal gets only the changes that a rule could notice.

use std::collections::{BTreeMap, VecDeque};

use xxhash_rust::xxh3::xxh3_64;

use super::heartbeat::Outage;
use crate::model::snapshot::Note;
use crate::model::{Duration, Map, ObjectKey, Resource, Stored, Time, WatchChange, WatchedItem};

/// Events are capped only by their age, so the oldest give way. Refusals have as many places again, for themselves.
const MAX_EVENTS: usize = 15_000;
/// A leader renews every few seconds. Until it has missed that, when it last did so is of no interest.
const FRESH_RENEWAL: Duration = Duration::seconds(12);
/// Nobody can renew a Lease while the API server is down, and a leader that has lost its own needs time to restart.
const TIME_TO_RECOVER: Duration = Duration::seconds(60);

#[derive(Default)]
pub struct Mirror {
    /// These have yet to be journalled.
    pub changes: Vec<WatchChange>,
    kinds: BTreeMap<Resource, Kind>,
    /// A Lease changes by the passing of time, so each is kept whole.
    leases: BTreeMap<ObjectKey, WatchedItem>,
    /// The Events that quote a refusal and the others, each in the order of their coming.
    refusals: VecDeque<ObjectKey>,
    other_events: VecDeque<ObjectKey>,
}

#[derive(Default)]
struct Kind {
    digests: Map<ObjectKey, u64>,
    /// While a list runs, these are the objects that it has yet to show.
    unlisted: Map<ObjectKey, u64>,
    /// A list has ended, and no other has begun. An object that is new now is shown as it was created.
    is_watched: bool,
}

impl Mirror {
    pub fn begin_list(&mut self, resource: &Resource) {
        let kind = self.kinds.entry(resource.clone()).or_default();
        kind.is_watched = false;
        kind.unlisted.extend(kind.digests.drain());
        if *resource == Resource::LEASES {
            self.leases.clear();
        }
    }

    pub fn end_list(&mut self, resource: &Resource) {
        let kind = self.kinds.entry(resource.clone()).or_default();
        (kind.unlisted, kind.is_watched) = (Map::default(), true);
        let mut keys: Vec<_> = kind.digests.keys().cloned().collect();
        keys.extend(self.leases.keys().filter(|key| key.is(resource) && !kind.digests.contains_key(*key)).cloned());
        keys.sort();
        self.changes.push(WatchChange::Listed { resource: resource.clone(), keys });
    }

    pub fn has(&self, key: &ObjectKey) -> bool {
        self.kinds
            .get(&key.resource)
            .is_some_and(|kind| kind.digests.contains_key(key) || kind.unlisted.contains_key(key))
    }

    pub fn put(&mut self, item: WatchedItem) {
        if item.key.is(&Resource::LEASES) {
            self.leases.insert(item.key.clone(), item);
        } else if item.listed.is_some() {
            self.put_if_changed(item, None);
        } else if !item.notes.is_empty() {
            self.put_event(item);
        }
    }

    fn put_event(&mut self, event: WatchedItem) {
        if !self.has(&event.key) {
            let is_refusal = event.notes.iter().any(|note| matches!(note, Note::Refusal(..)));
            let queue = if is_refusal { &mut self.refusals } else { &mut self.other_events };
            queue.push_back(event.key.clone());
            if queue.len() > MAX_EVENTS
                && let Some(oldest) = queue.pop_front()
            {
                self.delete(oldest);
            }
        }
        self.put_if_changed(event, None);
    }

    pub fn delete(&mut self, key: ObjectKey) {
        self.leases.remove(&key);
        let Some(kind) = self.kinds.get_mut(&key.resource) else { return };
        if kind.digests.remove(&key).or_else(|| kind.unlisted.remove(&key)).is_some() {
            self.changes.push(WatchChange::Deleted(key));
        }
    }

    /// The kind is no longer served.
    pub fn forget(&mut self, resource: &Resource) {
        self.kinds.remove(resource);
        self.leases.retain(|key, _| !key.is(resource));
    }

    /// `now` is the time as of which the Leases are known.
    pub fn review_leases(&mut self, now: Time, outage: Option<Outage>) {
        for mut item in self.leases.values().cloned().collect::<Vec<_>>() {
            for note in &mut item.notes {
                if let Note::Lease(lease) = note {
                    let is_excused =
                        outage.is_some_and(|outage| lease.expires > outage.from && now < outage.to + TIME_TO_RECOVER);
                    lease.is_expired = lease.expires < now && !is_excused;
                }
            }
            self.put_if_changed(item, Some(now));
        }
    }

    pub fn count_objects(&self) -> usize {
        let objects = self.kinds.iter().filter(|(resource, _)| crate::kube_api::is_listed(resource));
        objects.map(|(_, kind)| kind.digests.len()).sum()
    }

    fn put_if_changed(&mut self, item: WatchedItem, now: Option<Time>) {
        let (kind, digest) = (self.kinds.entry(item.key.resource.clone()).or_default(), digest_of(&item, now));
        let before = kind.digests.insert(item.key.clone(), digest).or_else(|| kind.unlisted.remove(&item.key));
        if before.is_none() && kind.is_watched && now.is_none() {
            self.changes.push(WatchChange::Created(item));
        } else if before != Some(digest) {
            self.changes.push(WatchChange::Present(item));
        }
    }
}

/// It leaves out the version, and the time of a Lease's renewal while that is fresh.
fn digest_of(item: &WatchedItem, now: Option<Time>) -> u64 {
    let mut saved = item.save();
    if let Some(listed) = &mut saved.listed {
        listed.state.version = None;
    }
    for (note, saved) in item.notes.iter().zip(&mut saved.notes) {
        if let (Note::Lease(lease), crate::model::schema::Note::Lease(saved)) = (note, saved)
            && now < Some(lease.renewed + FRESH_RENEWAL)
        {
            (saved.renewed, saved.expires) = (0, 0);
        }
    }
    // Plain data always has a form in MessagePack.
    xxh3_64(&rmp_serde::to_vec(&saved).unwrap_or_default())
}
