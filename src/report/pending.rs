//! What will be a finding if it lasts, with its cause where one is known already.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};

use super::Report;
use super::root_causes::root_causes;
use super::table::{write_entries, write_overflow};
use super::terminal::{PLAIN, TerminalText};
use crate::engine::Pending;
use crate::model::wording::count;
use crate::model::{Cause, Confidence, Evidence, Finding, FindingKind, ObjectKey, Time};

const MAX_ROWS: usize = 12;

#[derive(Clone, Serialize)]
pub struct PendingRow {
    pub kind: FindingKind,
    pub object: ObjectKey,
    pub since: Time,
    pub due: Time,
    pub summary: String,
    /// The finding that it would become.
    #[serde(flatten, serialize_with = "forecast")]
    pub forecast: Option<Finding>,
}

/// These names are a promise to scripts.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ForecastFields<'a> {
    cause: Cause,
    roots: &'a [ObjectKey],
    waits_on: &'a [ObjectKey],
    confidence: Confidence,
    why: &'a str,
    remedy: String,
    command: &'a str,
    evidence: &'a [Evidence],
}

fn forecast<S: Serializer>(forecast: &Option<Finding>, serializer: S) -> Result<S::Ok, S::Error> {
    let fields = forecast.as_ref().map(|finding| ForecastFields {
        cause: finding.cause,
        roots: &finding.roots,
        waits_on: &finding.waits_on,
        confidence: finding.confidence,
        why: &finding.summary,
        remedy: format!("{} Run: {}", finding.remedy.advice, finding.remedy.command),
        command: &finding.remedy.command,
        evidence: &finding.evidence,
    });
    fields.serialize(serializer)
}

impl PendingRow {
    pub fn new(Pending { kind, object, what, since, due }: Pending, forecast: Option<Finding>) -> Self {
        Self { summary: format!("{object} {what}"), kind, object, since, due, forecast }
    }

    /// A namespace may wait on thousands of objects.
    pub fn abridged(&self, most_keys: usize) -> Self {
        let mut row = self.clone();
        if let Some(finding) = &mut row.forecast {
            finding.roots.truncate(most_keys);
            finding.waits_on.truncate(most_keys);
        }
        row
    }
}

impl Report {
    /// What is pending, and is not listed as unconfirmed too.
    pub(super) fn merely_pending(&self) -> impl Iterator<Item = &PendingRow> {
        let unconfirmed: BTreeSet<_> = self.unconfirmed.iter().map(|row| &row.object).collect();
        self.pending
            .iter()
            .filter(move |row| row.kind != FindingKind::StuckDeletion || !unconfirmed.contains(&row.object))
    }

    /// The forecasts that no refusal tells of already, and the other rows, oldest first.
    pub(super) fn pending_by_cause(&self) -> (Vec<Finding>, Vec<&PendingRow>) {
        let refused: BTreeSet<_> = self.refusals.iter().map(|refusal| (&refusal.quota, refusal.cause)).collect();
        let (mut forecasts, mut others) = (Vec::new(), Vec::new());
        for row in self.merely_pending() {
            match row.forecast.as_ref().filter(|finding| !refused.contains(&(&finding.object, finding.cause))) {
                Some(finding) => forecasts.push(finding.clone()),
                None => others.push(row),
            }
        }
        others.sort_by_key(|row| row.since);
        (forecasts, others)
    }
}

/// What a report with no open finding leads with, if something is known to be wrong all the same.
pub fn headline(forecasts: &[Finding]) -> Option<String> {
    let causes = count(root_causes(forecasts).len(), "root cause");
    let verb = if forecasts.len() == 1 { "is" } else { "are" };
    match forecasts {
        [] => None,
        _ if forecasts.iter().all(|finding| finding.kind == FindingKind::StuckDeletion) => {
            Some(format!("{} {verb} held up by {causes}; no findings yet", count(forecasts.len(), "deletion")))
        }
        _ => Some(format!("{} from {causes}; no findings yet", count(forecasts.len(), "pending problem"))),
    }
}

pub fn write(out: &mut TerminalText, report: &Report, forecasts: &[Finding], others: &[&PendingRow], now: Time) {
    if forecasts.is_empty() && others.is_empty() {
        return;
    }
    out.heading("PENDING");
    let why = if report.listed_objects.is_some() {
        "These are not findings yet, because they are not known to have lasted long enough. To count them as findings \
         now, pass --deletion-slo 0s and --grace 0s."
    } else {
        "These are not findings yet, because they have not lasted long enough. --deletion-slo, --grace or the config \
         file sets how long that is."
    };
    out.text(PLAIN, "  ", why);
    for row in others.iter().take(MAX_ROWS) {
        let progress = if row.due > now {
            format!("{} of {}", now - row.since, row.due - row.since)
        } else {
            "not confirmed".to_owned()
        };
        out.row("  - ", &row.summary, &progress);
    }
    write_overflow(out, "  ", others.len(), MAX_ROWS);
    write_entries(out, &root_causes(forecasts), now);
}
