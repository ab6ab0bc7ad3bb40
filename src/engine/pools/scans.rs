//! Keeps the cost of judging pools in proportion to change, although adding one up walks all that is in it.
//!
//! Two things do that. A large pool is added up once in a period that grows with its size, so its cost for each second
//! is constant. And the checks of one tick share their walks, through [`Scans`].

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::hash::Hash;
use std::rc::Rc;

use crate::model::{Cause, Duration, Map, ObjectKey, Text, Time, Uid};

/// A walk of no more objects than this is made on every change.
pub(super) const MAX_UNTHROTTLED: usize = 128;
const OBJECTS_PER_SECOND: usize = 64;
/// The period delays a finding, so it stops growing here.
const MAX_PERIOD: Duration = Duration::seconds(256);

/// The period in which a walk of so many objects is made at most twice.
pub(super) fn period_for(objects: usize) -> Option<Duration> {
    // A power of two keeps the ends of periods in place as a pool grows.
    let seconds = objects.div_ceil(OBJECTS_PER_SECOND).next_power_of_two();
    (objects > MAX_UNTHROTTLED).then(|| Duration::seconds(seconds as i64).min(MAX_PERIOD))
}

/// The results of walks. They hold only while the cluster does not change.
#[derive(Default)]
pub struct Scans {
    pub(super) pods: Memo<Text, UnfinishedPods>,
    pub(super) unreleased: Memo<ObjectKey, Unreleased>,
    /// Two rules ask why a quota refuses. Sharing the answer saves 0.5% of a replay.
    pub refusals: Memo<ObjectKey, Option<LeadingRefusal>>,
}

/// The refusal that a quota's finding would be about.
#[derive(Clone, Copy)]
pub struct LeadingRefusal {
    pub cause: Cause,
    pub since: Time,
    pub heard: Time,
}

/// The unfinished pods of one namespace.
#[derive(Default)]
pub(super) struct UnfinishedPods {
    pub exist: bool,
    /// One has an owner that is gone or out of sight, so it may be anybody's.
    pub has_stray: bool,
    /// The UIDs of the pods, and of the workloads that they run under.
    pub uids: BTreeSet<Uid>,
    /// The same, for the pods that are not terminating.
    pub staying: BTreeSet<Uid>,
}

/// The ended Workloads that one queue still counts.
pub(super) struct Unreleased {
    pub workloads: BTreeSet<ObjectKey>,
    pub known_since: Option<Time>,
}

pub struct Memo<K, V>(RefCell<Map<K, Rc<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Clone + Eq + Hash, V> Memo<K, V> {
    pub fn get_or(&self, key: &K, walk: impl FnOnce() -> V) -> Rc<V> {
        self.0.borrow_mut().entry(key.clone()).or_insert_with(|| Rc::new(walk())).clone()
    }
}

#[cfg(test)]
thread_local! {
    pub(super) static VISITS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// Counts one object of a walk, for the tests of how work grows.
pub(super) fn note_visit() {
    #[cfg(test)]
    VISITS.set(VISITS.get() + 1);
}
