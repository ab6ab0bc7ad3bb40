//! Prometheus metrics. Each is declared once, in [`declared`], and the docs are checked against that list.

pub mod declared;
pub mod refusal_info;
pub mod root_info;
mod words;

use std::collections::BTreeMap;

use prometheus::TextEncoder;
use prometheus::proto::{self, LabelPair, MetricFamily, MetricType};

use crate::report::printable;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// The bounds of the histogram, in seconds.
pub const DURATION_BUCKETS: [f64; 10] = [1.0, 5.0, 15.0, 30.0, 60.0, 300.0, 900.0, 3600.0, 21_600.0, 86_400.0];
/// This holds for each metric and cluster.
const MAX_SERIES: usize = 30_000;
/// The encoder's form of a series is several times as large as its text.
const SERIES_AT_ONCE: usize = 500;

/// `labels` come after `cluster`, which every metric has.
#[derive(Clone, Copy)]
pub struct Metric {
    pub name: &'static str,
    pub kind: MetricType,
    pub labels: &'static [&'static str],
    pub help: &'static str,
}

/// A series' label values, in one allocation. Each ends with a byte that UTF-8 never has.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Labels(Box<[u8]>);

impl Labels {
    const END: u8 = 0xff;

    fn new(values: &[&str]) -> Self {
        let mut bytes = Vec::with_capacity(values.iter().map(|value| value.len() + 1).sum());
        values.iter().for_each(|value| bytes.extend(value.bytes().chain([Self::END])));
        Self(bytes.into())
    }

    fn values(&self) -> impl Iterator<Item = &str> {
        self.0.split(|byte| *byte == Self::END).flat_map(str::from_utf8)
    }
}

#[derive(Default)]
struct Value {
    /// A histogram has its sum here.
    number: f64,
    /// A histogram has its count here, and the count of each bucket.
    counts: Option<Box<(u64, [u64; DURATION_BUCKETS.len()])>>,
}

/// One cluster's series.
#[derive(Default)]
pub struct Samples {
    series: BTreeMap<&'static str, BTreeMap<Labels, Value>>,
    dropped: BTreeMap<&'static str, u64>,
}

impl Samples {
    /// Values with the same labels add up.
    pub fn add(&mut self, metric: &Metric, labels: &[&str], number: f64) {
        if let Some(value) = self.slot(metric, labels) {
            value.number += number;
        }
    }

    /// `within` counts the values up to each of [`DURATION_BUCKETS`].
    pub fn set_histogram(
        &mut self,
        metric: &Metric,
        labels: &[&str],
        sum: f64,
        count: u64,
        within: [u64; DURATION_BUCKETS.len()],
    ) {
        if let Some(value) = self.slot(metric, labels) {
            *value = Value { number: sum, counts: Some(Box::new((count, within))) };
        }
    }

    fn slot(&mut self, metric: &Metric, labels: &[&str]) -> Option<&mut Value> {
        debug_assert_eq!(labels.len(), metric.labels.len(), "{}", metric.name);
        let (series, labels) = (self.series.entry(metric.name).or_default(), Labels::new(labels));
        if series.len() >= MAX_SERIES && !series.contains_key(&labels) {
            *self.dropped.entry(metric.name).or_default() += 1;
            return None;
        }
        Some(series.entry(labels).or_default())
    }

    pub fn count_dropped(&mut self) {
        for (name, count) in std::mem::take(&mut self.dropped) {
            self.add(&declared::SERIES_DROPPED, &[name], count as f64);
        }
    }
}

/// The text format, for each cluster's samples.
pub fn encode(clusters: &[(&str, &Samples)]) -> prometheus::Result<String> {
    let mut text = String::new();
    for metric in declared::ALL {
        let mut series = clusters.iter().flat_map(|(cluster, samples)| {
            let series = samples.series.get(metric.name).into_iter().flatten();
            series.map(move |(labels, value)| sample(metric, cluster, labels, value))
        });
        let mut family = MetricFamily::default();
        family.set_name(metric.name.to_owned());
        family.set_help(metric.help.to_owned());
        family.set_field_type(metric.kind);
        // Each part comes with the metric's HELP and TYPE lines, which may stand only once.
        for repeated_lines in std::iter::once(0).chain(std::iter::repeat(2)) {
            family.set_metric(series.by_ref().take(SERIES_AT_ONCE).collect());
            if family.get_metric().is_empty() {
                break;
            }
            let part = TextEncoder.encode_to_string(std::slice::from_ref(&family))?;
            text.extend(part.splitn(repeated_lines + 1, '\n').last());
        }
    }
    Ok(text)
}

fn sample(metric: &Metric, cluster: &str, labels: &Labels, value: &Value) -> proto::Metric {
    let pairs = [("cluster", cluster)].into_iter().chain(metric.labels.iter().copied().zip(labels.values()));
    let pairs = pairs.map(|(name, value)| {
        let mut pair = LabelPair::default();
        pair.set_name(name.to_owned());
        pair.set_value(label_value(value));
        pair
    });
    let mut sample = proto::Metric::from_label(pairs.collect());
    match (metric.kind, value.counts.as_deref()) {
        (_, Some((count, within))) => sample.set_histogram(histogram(value.number, *count, within)),
        (MetricType::COUNTER, None) => {
            let mut counter = proto::Counter::default();
            counter.set_value(value.number);
            sample.set_counter(counter);
        }
        (_, None) => {
            let mut gauge = proto::Gauge::default();
            gauge.set_value(value.number);
            sample.set_gauge(gauge);
        }
    }
    sample
}

/// Alerts quote labels in terminals and chats. Text that reads like an escape is escaped too, so values stay distinct.
fn label_value(text: &str) -> String {
    printable(&text.replace(r"\u{", r"\u{5c}u{")).into_owned()
}

fn histogram(sum: f64, count: u64, within: &[u64]) -> proto::Histogram {
    let buckets = DURATION_BUCKETS.iter().zip(within).map(|(bound, count)| {
        let mut bucket = proto::Bucket::default();
        bucket.set_upper_bound(*bound);
        bucket.set_cumulative_count(*count);
        bucket
    });
    let mut histogram = proto::Histogram::default();
    histogram.set_sample_sum(sum);
    histogram.set_sample_count(count);
    histogram.set_bucket(buckets.collect());
    histogram
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn series_are_capped_and_the_overflow_is_counted() {
        let mut samples = Samples::default();
        (0..MAX_SERIES + 3).for_each(|number| samples.add(&declared::FINDINGS, &["k", "c", &number.to_string()], 1.0));
        samples.count_dropped();
        let text = encode(&[("a", &samples)]).unwrap();
        assert_eq!(text.lines().filter(|line| line.starts_with("kubelimbo_findings{")).count(), MAX_SERIES);
        assert_eq!(
            text.lines().filter(|line| line.starts_with("# ") && line.contains("kubelimbo_findings ")).count(),
            2
        );
        assert!(text.contains(r#"kubelimbo_series_dropped{cluster="a",metric="kubelimbo_findings"} 3"#));
    }

    #[test]
    fn a_label_stays_text() {
        let mut samples = Samples::default();
        samples.add(&declared::FINDINGS, &["k", "c", "a\"} 1\nup{x=\"\\"], 1.0);
        assert!(encode(&[("a", &samples)]).unwrap().ends_with("namespace=\"a\\\"} 1\\\\u{a}up{x=\\\"\\\\\"} 1\n"));
    }

    #[test]
    fn control_characters_are_escaped_and_no_two_series_become_one() {
        let mut samples = Samples::default();
        for name in ["x\x1b", r"x\u{1b}", "x\u{61c}\u{202e}é"] {
            samples.add(&declared::UNCONFIRMED, &[name], 1.0);
        }
        let text = encode(&[("a", &samples)]).unwrap();
        let values: Vec<_> = text.lines().filter_map(|line| line.split('"').nth(3)).collect();
        assert_eq!(values, [r"x\\u{1b}", r"x\\u{5c}u{1b}", r"x\\u{61c}\\u{202e}é"]);
    }

    #[test]
    fn the_manual_lists_each_metric_with_its_labels() {
        let manual = include_str!("../../../docs/reference/metrics.md");
        let rows: Vec<_> = manual.lines().filter(|line| line.starts_with("| `kubelimbo_")).collect();
        assert_eq!(rows.len(), declared::ALL.len());
        for (row, metric) in rows.iter().zip(declared::ALL) {
            let labels: Vec<_> = metric.labels.iter().map(|label| format!("`{label}`")).collect();
            let start = format!("| `{}` | {} |", metric.name, labels.join(", "));
            assert!(row.starts_with(&start), "{row}\nshould start with\n{start}");
        }
    }
}
