//! A cluster's state, as samples.

use super::state::Preview;
use super::{Statistics, Status};
use crate::engine::Query;
use crate::model::{FindingKind, QuotaRefusal, Time};
use crate::report::Report;
use crate::serve::metrics::declared::*;
use crate::serve::metrics::{Samples, refusal_info, root_info};

pub fn measure(preview: &Preview<'_>, report: &Report, status: &Status) -> Samples {
    let mut samples = Samples::default();
    findings(&mut samples, report);
    for risk in &report.risks {
        samples.add(&RISKS, &[&risk.cause.to_string(), risk.object.home()], 1.0);
    }
    roots(&mut samples, preview.query, report);
    quotas(&mut samples, preview.query);
    // These come second, so that a cap on series drops them before any limit or usage.
    for ([namespace, quota, resource], state, amount) in report.idle_figures() {
        samples.add(&QUOTA, &[namespace, quota, resource, &state.to_string()], amount.as_float());
    }
    for QuotaRefusal { quota, cause, .. } in &report.refusals {
        samples.add(&REFUSALS, &[&quota.namespace, &quota.name, &cause.to_string()], 1.0);
    }
    refusal_info::add(&mut samples, &report.findings, &report.refusals);
    report.pool_figures().for_each(|(labels, amount)| samples.add(&POOL, &labels, amount.as_float()));
    counters(&mut samples, preview.statistics);
    pipeline(&mut samples, preview, report);
    let mut expected = preview.query.expected_blind_spots();
    expected.extend(status.expected_blind_spot(preview.query).cloned());
    // An accepted one is in neither count, or it would cancel out one that is not expected.
    let expected = expected.iter().filter(|spot| report.blind_spots.contains(spot)).count();
    samples.add(&EXPECTED_BLIND_SPOTS, &[], expected as f64);
    samples.count_dropped();
    samples
}

fn findings(samples: &mut Samples, report: &Report) {
    for deletion in &report.unconfirmed {
        samples.add(&UNCONFIRMED, &[deletion.object.home()], 1.0);
    }
    for finding in &report.findings {
        let (object, cause) = (&finding.object, finding.cause.to_string());
        samples.add(&FINDINGS, &[&finding.kind.to_string(), &cause, object.home()], 1.0);
        if finding.kind == FindingKind::PhantomReservation && finding.denials > 0 {
            samples.add(&PHANTOM_DENIED, &[&cause, &object.namespace, &object.name], finding.denials as f64);
        }
        let metric = match finding.kind {
            FindingKind::Overcommit => &OVERCOMMITTED,
            FindingKind::PhantomReservation => &PHANTOM_RESERVED,
            _ => continue,
        };
        for (resource, amount) in finding.amounts.iter() {
            samples.add(metric, &[&cause, &object.namespace, &object.name, resource], amount.as_float());
        }
    }
}

fn roots(samples: &mut Samples, query: &Query<'_>, report: &Report) {
    let Some(now) = query.judged() else { return };
    let roots = query.stuck_roots(&report.findings);
    root_info::add(samples, query, roots.iter().map(|it| (it.oldest, &it.root)), &report.findings);
    for stuck in roots {
        let (cause, resource) = (stuck.cause.to_string(), stuck.root.resource.to_string());
        let labels = [cause.as_str(), &resource, &stuck.root.namespace, &stuck.root.name];
        samples.add(&STUCK, &labels, stuck.deletions as f64);
        samples.add(&STUCK_AGE, &labels, (now - stuck.oldest).as_seconds().max(0.0));
    }
}

fn quotas(samples: &mut Samples, query: &Query<'_>) {
    for quota in query.quotas().filter(|quota| !query.settings().ignores(&quota.key.namespace)) {
        let (key, Some(hard), Some(body)) = (&quota.key, &quota.hard, &quota.body) else { continue };
        // Prometheus sees no increase in a counter that first appears at 1, and the first denial may be the only one.
        for is_phantom in ["false", "true"] {
            samples.add(&DENIALS, &[&key.namespace, &key.name, is_phantom], 0.0);
        }
        for (resource, hard) in hard.iter() {
            let used = quota.used.as_ref().and_then(|used| used.get(resource));
            for (kind, amount) in [("hard", Some(hard)), ("used", used), ("observed", body.observed.get(resource))] {
                if let Some(amount) = amount {
                    samples.add(&QUOTA, &[&key.namespace, &key.name, resource, kind], amount.as_float());
                }
            }
        }
    }
}

fn counters(samples: &mut Samples, statistics: &Statistics) {
    for (resource, deletions) in &statistics.deletions {
        let resource = resource.to_string();
        samples.add(&DELETIONS, &[&resource], deletions.decided as f64);
        samples.add(&BREACHES, &[&resource], deletions.breaches as f64);
        samples.set_histogram(
            &DELETION_DURATION,
            &[&resource],
            deletions.seconds,
            deletions.finished,
            deletions.within,
        );
    }
    for (quota, counts) in &statistics.denials {
        for (is_phantom, count) in ["false", "true"].into_iter().zip(counts) {
            samples.add(&DENIALS, &[&quota.namespace, &quota.name, is_phantom], *count as f64);
        }
    }
    for (source, counts) in &statistics.events {
        let outcomes = [
            ("accepted", counts.events - counts.late),
            ("late", counts.late),
            ("duplicate", counts.duplicates),
            ("malformed", counts.malformed),
        ];
        outcomes.into_iter().for_each(|(outcome, count)| samples.add(&EVENTS, &[source, outcome], count as f64));
    }
}

fn pipeline(samples: &mut Samples, preview: &Preview<'_>, report: &Report) {
    let query = preview.query;
    let seconds = |time: Time| time.micros() as f64 / 1e6;
    for (metric, time) in [(&LAST_EVENT, query.clock()), (&JUDGED, query.judged())] {
        if let Some(time) = time {
            samples.add(metric, &[], seconds(time));
        }
    }
    for (source, lag) in preview.watermarks.lags() {
        samples.add(&SOURCE_LAG, &[&source.kind, &source.name], lag.as_seconds());
    }
    samples.add(&BLIND_SPOTS, &[], report.blind_spots.len() as f64);
    samples.add(&CORRECTIONS, &[], query.corrections() as f64);
}
