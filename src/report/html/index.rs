//! A server's clusters, worst first.

use std::cmp::Reverse;

use serde::Serialize;

use crate::model::{Duration, Text, Time};
use crate::report::Report;
use crate::report::root_causes::root_causes;

/// `KubelimboStreamStalled` waits for as long.
pub const STALLED_AFTER: Duration = Duration::minutes(15);

#[derive(Serialize)]
pub struct Index {
    clusters: Vec<ClusterRow>,
}

/// The counts are `None` for a cluster that is not watched.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterRow {
    name: Text,
    findings: Option<usize>,
    risks: Option<usize>,
    blind_spots: Option<usize>,
    as_of: Option<Time>,
    denials: Option<usize>,
    state: StreamState,
    /// The finding nearest to its worst root cause, or why it is not watched.
    summary: Option<String>,
}

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StreamState {
    Unwatched,
    Stalled,
    WaitingForEvents,
    WaitingForWindow,
    Live,
}

impl StreamState {
    pub(super) fn of(report: &Report, now: Time) -> Self {
        match report.as_of {
            None => Self::WaitingForEvents,
            Some(newest) if now - newest > STALLED_AFTER => Self::Stalled,
            Some(_) if report.is_watched => Self::Live,
            Some(_) if report.log_start.is_none() || report.judged_at < report.log_start => Self::WaitingForWindow,
            Some(_) => Self::Live,
        }
    }
}

impl Index {
    /// What turns requests away comes first, then other findings, and then what cannot be vouched for.
    pub fn new(mut clusters: Vec<ClusterRow>) -> Self {
        clusters.sort_by_cached_key(|it| {
            let is_denying = it.denials.unwrap_or(0) > 0;
            let findings = it.findings.unwrap_or(0);
            (Reverse((is_denying, findings)), it.state, Reverse((it.risks, it.blind_spots)), it.name.clone())
        });
        Self { clusters }
    }
}

impl ClusterRow {
    pub fn new(report: &Report, now: Time) -> Self {
        let worst = root_causes(&report.findings).first().map(|root_cause| root_cause.lead);
        Self {
            name: report.origin.cluster.as_str().into(),
            findings: Some(report.findings.len()),
            risks: Some(report.risks.len()),
            blind_spots: Some(report.blind_spots.len()),
            as_of: report.as_of,
            denials: Some(report.findings.iter().map(|finding| finding.denials).sum()),
            state: StreamState::of(report, now),
            summary: worst.map(|finding| finding.summary.clone()),
        }
    }

    pub fn unwatched(name: Text, reason: String) -> Self {
        Self {
            name,
            findings: None,
            risks: None,
            blind_spots: None,
            as_of: None,
            denials: None,
            state: StreamState::Unwatched,
            summary: Some(reason),
        }
    }
}
