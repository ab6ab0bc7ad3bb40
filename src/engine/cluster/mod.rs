//! The state of one cluster, rebuilt from observations. It has one writer, and no I/O, clock or lock.
//!
//! ```text
//! NamespaceState ─▶ Object ─▶ Finalizer ─▶ FinalizerController ─▶ Account ─▶ workload ─▶ pods
//!       │             └─▶ Deletion ─▶ CleanupJob
//!       └─▶ NamespaceUsage ◀─ QuotaDrift, which compares a ResourceQuota's `status.used` with it
//! ```
//!
//! Each observation costs work in proportion to what it touches, and notes that in [`Changes`] for the rules.

mod apply;
mod coverage;
mod deletions;
mod finalizers;
mod objects;
pub mod quota;
mod stored;
mod survey;
mod watch;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

pub use self::apply::deletes::FinishedDeletion;
pub use self::apply::listings::LISTING_SLACK;
use self::apply::listings::Listings;
pub use self::apply::writes::ends_by_status_write;
pub use self::coverage::inference::Quoted;
pub use self::coverage::{Cadence, Coverage, Discontinuity, GapCause, ResourceCoverage};
pub use self::deletions::cleanup_jobs::CleanupJob;
pub use self::deletions::deletion::Deletion;
pub use self::deletions::failed_requests::FailedRequest;
pub use self::deletions::known_cleanups::KnownCleanup;
pub use self::finalizers::accounts::Account;
use self::finalizers::accounts::Accounts;
pub use self::finalizers::controllers::Controllers;
pub use self::finalizers::controllers::FinalizerController;
use self::finalizers::controllers::FinalizerControllers;
pub use self::finalizers::forced_removals::{ForcedRemoval, ForcedRemovals};
pub use self::finalizers::liveness::{Absence, Liveness, SignOfLife};
pub use self::objects::object::{Finalizer, Object, Origin};
use self::objects::tombstones::Tombstones;
pub use self::objects::{Changes, Link, Objects, is_kubernetes_own};
use self::quota::controller::QuotaController;
pub use self::quota::drift::{Denial, QuotaDrift};
pub use self::quota::key::{QuotaKey, selects};
pub use self::quota::streaks::RefusalStreak;
pub use self::quota::usage::ObjectCharge;
pub use self::survey::{Place, Shortlist, Survey, Traces, Vacancy};
pub use self::watch::WatchMemory;
use crate::model::{Duration, Map, ObjectKey, Request, Text, Time};

/// API servers' clocks differ a little, so events that are closer than this may have happened in either order.
const SKEW: Duration = Duration::seconds(1);

/// Other layers only read it. The engine changes it through the methods in `apply/`.
#[derive(Default)]
pub struct Cluster {
    objects: Objects,
    coverage: Coverage,
    /// Finalizers that were forced off.
    forced_removals: ForcedRemovals,
    /// Load balancers that outlived their Services.
    leaks: ForcedRemovals,
    /// The latest finished deletions, oldest first.
    finished_deletions: VecDeque<FinishedDeletion>,
    /// Those that were seen to finish during the present input. The engine counts and clears them.
    just_finished: Vec<FinishedDeletion>,
    /// The finished deletions of objects with these names are dropped last, so that a long log cannot push them out.
    pinned_names: Option<Vec<Text>>,
    listings: Listings,
    /// It is set if there is a snapshot and no log.
    survey: Option<Box<Survey>>,
    /// It is set if watches keep that snapshot up to date.
    watch: Option<Box<WatchMemory>>,
    /// If set, it collects what has happened, for a server to count.
    occurrences: Option<Vec<Occurrence>>,
    /// Children first shown by a listing: each with its namespace, and when it was made.
    backdated: Vec<(ObjectKey, Text, Time)>,
    quota_controller: QuotaController,
    quota_drift: Map<ObjectKey, QuotaDrift>,
    accounts: Accounts,
    /// The latest deletions of workloads, roles and bindings, which may turn out to be the root of something.
    deleted_roots: VecDeque<(ObjectKey, Arc<Request>)>,
    controllers: FinalizerControllers,
    tombstones: Tombstones,
    /// The latest Jobs that programs have created, in case the deletes behind them are logged later.
    new_jobs: Vec<ObjectKey>,
    timers: BTreeSet<(Time, Timer)>,
}

pub enum Occurrence {
    Finished(FinishedDeletion),
    Denied { quota: ObjectKey, denial: Denial },
}

/// Something that changes with time alone. Each is checked again when it fires, so a stale one does no harm.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    /// Kubernetes stops charging for a pod that is long past its grace period.
    StopCharging(ObjectKey),
    /// An object that is probably gone has not been seen again.
    Forget(ObjectKey),
    /// A quota has had time to agree with its namespace's usage.
    Reconcile(Text),
    /// A forced removal may have passed the retention.
    Age(ObjectKey),
}

impl Cluster {
    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    pub fn forced_removals(&self) -> &ForcedRemovals {
        &self.forced_removals
    }

    pub fn leaks(&self) -> &ForcedRemovals {
        &self.leaks
    }

    pub fn finished_deletions(&self) -> &VecDeque<FinishedDeletion> {
        &self.finished_deletions
    }

    /// Only `facts/` may ask for this and the next three.
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    pub fn listings(&self) -> &Listings {
        &self.listings
    }

    pub fn survey(&self) -> Option<&Survey> {
        self.survey.as_deref()
    }

    pub fn watch(&self) -> Option<&WatchMemory> {
        self.watch.as_deref()
    }

    /// The earliest time at which [`Self::tick`] has work, if there is any.
    pub fn next_tick(&self) -> Option<Time> {
        self.objects.changed_at().or(self.timers.first().map(|(at, _)| *at))
    }

    /// Whether the log shows everything that has ever been put in this namespace.
    pub fn has_whole_history(&self, namespace: &str) -> bool {
        let created = self.objects.namespace_state(namespace).and_then(|namespace_state| namespace_state.created);
        created.is_some_and(|at| self.coverage.is_unbroken_since(at))
    }
}

/// Moves or adds `item` to the end, and drops the oldest to keep `most`.
fn remember<T>(list: &mut Vec<T>, item: T, most: usize, is_same: impl Fn(&T, &T) -> bool) {
    list.retain(|known| !is_same(known, &item));
    if list.len() >= most {
        list.remove(0);
    }
    list.push(item);
}

fn keys<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Vec<ObjectKey> {
    objects.into_iter().map(|object| object.key.clone()).collect()
}
