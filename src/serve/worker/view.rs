//! What readers see of a cluster. A view never changes, and is replaced whole.

use std::collections::BTreeSet;
use std::time::Instant;

use super::samples;
use super::state::Preview;
use crate::engine::{Engine, Query};
use crate::model::{BlindSpot, ObjectKey};
use crate::report::Report;
use crate::serve::metrics::Samples;

/// No more are asked about at a time.
const MAX_LIVE_READS: usize = 200;

pub struct View {
    pub has_events: bool,
    /// Watches feed the cluster, and no log has taken over yet.
    pub has_watch: bool,
    pub report: Report,
    pub samples: Samples,
    /// These overdue deletions wait for the API server to confirm them.
    pub awaiting_live_read: Vec<ObjectKey>,
    /// These are read again now and then.
    pub overdue: BTreeSet<ObjectKey>,
    pub status: Status,
}

/// What holds only for this process, and is therefore not stored.
#[derive(Clone, Default)]
pub struct Status {
    /// Why nothing may be said of this cluster at present.
    pub withheld: Option<BlindSpot>,
    /// What the lister cannot see at present.
    pub listing_blind_spot: Option<BlindSpot>,
    /// The lister lacks only what it has not been granted.
    pub is_listing_blind_spot_expected: bool,
    pub watch: WatchStatus,
    /// The last listing has been withdrawn, so the next should not wait for its interval.
    pub needs_listing: bool,
    /// What cannot be read about a deletion that is overdue.
    pub live_read_blind_spot: Option<BlindSpot>,
    /// When events last reached this process.
    pub last_delivery: Option<Instant>,
}

#[derive(Clone, Default, PartialEq)]
pub struct WatchStatus {
    /// Why the watch is behind.
    pub fault: Option<BlindSpot>,
    /// What makes it slower than it could be.
    pub remark: Option<BlindSpot>,
}

impl Status {
    /// What keeps the cluster from being read at present, by the watches if they are shown and else by the lister.
    pub fn read_fault(&self, query: &Query<'_>) -> Option<&BlindSpot> {
        let has_events = !query.is_watching() && query.clock().is_some();
        let of_watch = self.watch.fault.as_ref().filter(|_| !has_events);
        of_watch.or(self.listing_blind_spot.as_ref().filter(|_| !query.is_watching()))
    }

    /// The blind spots of reading the cluster that are no sign of a fault.
    pub fn expected_blind_spot(&self, query: &Query<'_>) -> Option<&BlindSpot> {
        if query.is_watching() {
            return self.watch.remark.as_ref();
        }
        self.listing_blind_spot.as_ref().filter(|_| self.is_listing_blind_spot_expected)
    }

    pub fn read_blind_spots(&self, query: &Query<'_>) -> impl Iterator<Item = BlindSpot> {
        let remark = self.watch.remark.as_ref().filter(|_| query.is_watching());
        self.read_fault(query).into_iter().chain(remark).cloned()
    }

    /// Whether reading has failed in a way that the config file does not accept. Forbidden kinds do not count.
    pub fn has_failed_listing(&self, cluster: &str, query: &Query<'_>) -> bool {
        let fault = self.read_fault(query).filter(|fault| Some(*fault) != self.expected_blind_spot(query));
        let acceptance = |spot| query.settings().accepted.of_blind_spot(cluster, spot, query.judged()?);
        fault.into_iter().chain(query.failed_reads()).any(|spot| acceptance(spot).is_none())
    }
}

impl View {
    pub fn is_only_watched(&self) -> bool {
        self.has_watch && !self.has_events
    }

    /// Whether anything has been heard of the cluster.
    pub fn is_in_use(&self) -> bool {
        self.has_events || self.has_watch
    }

    pub(super) fn new(name: &str, preview: &Preview<'_>, status: Status) -> Self {
        let Preview { has_events, has_watch, .. } = *preview;
        if let Some(reason) = &status.withheld {
            let mut report = Report::new(&Engine::default().query(), name, None);
            report.blind_spots = vec![reason.clone()];
            return Self {
                has_events,
                has_watch,
                report,
                samples: Samples::default(),
                awaiting_live_read: Vec::new(),
                overdue: BTreeSet::new(),
                status,
            };
        }
        let mut report = Report::new(preview.query, name, None);
        report.blind_spots.extend(preview.source_blind_spots().chain(status.read_blind_spots(preview.query)));
        report.blind_spots.extend(status.live_read_blind_spot.clone());
        report.listing_failed = status.has_failed_listing(name, preview.query);
        // The lister and the inspector may both have found that the credentials are another cluster's.
        report.blind_spots.dedup();
        report.accept(&preview.query.settings().accepted);
        Self {
            has_events,
            has_watch,
            samples: samples::measure(preview, &report, &status),
            report,
            awaiting_live_read: preview.query.awaiting_live_read().take(MAX_LIVE_READS).collect(),
            overdue: preview.query.overdue(),
            status,
        }
    }
}
