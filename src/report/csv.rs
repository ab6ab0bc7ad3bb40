//! The report for a spreadsheet. The columns are a promise to scripts, so new ones go at the end.

use super::{AttainmentRow, Report, printable};
use crate::model::{BlindSpot, Finding, FindingKind, ObjectKey, QuotaRefusal, Risk, Time};

const HEADER: &str = "cluster,state,kind,cause,resource,namespace,name,roots,amounts,since,until,confidence,summary,remedy,command,reason,deletions,breached";
/// A cell that starts with one of these is a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[derive(Default)]
struct Row<'a> {
    state: &'static str,
    kind: String,
    cause: String,
    object: Option<&'a ObjectKey>,
    roots: &'a [ObjectKey],
    amounts: String,
    since: Option<Time>,
    until: Option<Time>,
    confidence: String,
    summary: &'a str,
    remedy: &'a str,
    command: &'a str,
    reason: &'a str,
    attainment: Option<&'a AttainmentRow>,
}

/// Blind spots have rows too, so that a log which shows nothing does not look like a healthy one.
pub fn csv(report: &Report) -> String {
    let mut rows = Vec::new();
    rows.extend(report.findings.iter().map(|finding| Row::of_finding("open", finding)));
    rows.extend(report.resolved.iter().map(|finding| Row::of_finding("resolved", finding)));
    rows.extend(report.unconfirmed.iter().map(|deletion| Row {
        state: "unconfirmed",
        kind: FindingKind::StuckDeletion.to_string(),
        object: Some(&deletion.object),
        since: Some(deletion.since),
        summary: &deletion.summary,
        command: &deletion.command,
        ..Row::default()
    }));
    rows.extend(report.merely_pending().map(|pending| match &pending.forecast {
        Some(finding) => Row::of_finding("pending", finding),
        None => Row {
            state: "pending",
            kind: pending.kind.to_string(),
            object: Some(&pending.object),
            since: Some(pending.since),
            summary: &pending.summary,
            ..Row::default()
        },
    }));
    rows.extend(report.risks.iter().map(Row::of_risk));
    rows.extend(report.refusals.iter().map(Row::of_refusal));
    rows.extend(report.blind_spots.iter().map(|spot| Row::of_blind_spot("blind_spot", spot)));
    for accepted in &report.accepted.findings {
        rows.push(Row { reason: &accepted.reason, ..Row::of_finding("accepted", &accepted.item) });
    }
    for accepted in &report.accepted.blind_spots {
        rows.push(Row { reason: &accepted.reason, ..Row::of_blind_spot("accepted_blind_spot", &accepted.item) });
    }
    rows.extend(report.deletion_slo.iter().map(|attainment| Row {
        state: "deletion_slo",
        attainment: Some(attainment),
        ..Row::default()
    }));
    write_records(HEADER, rows.iter().map(|row| row.cells(&report.origin.cluster)))
}

/// The cells that hold text must have passed through [`cell`].
pub(super) fn write_records(
    header: &str,
    records: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) -> String {
    let write = || -> csv::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(header.split(','))?;
        records.into_iter().try_for_each(|record| writer.write_record(record))?;
        writer.into_inner().map_err(|error| error.into_error().into())
    };
    // Writing rows of one length to memory cannot fail.
    String::from_utf8(write().unwrap_or_default()).unwrap_or_default()
}

impl<'a> Row<'a> {
    fn of_finding(state: &'static str, finding: &'a Finding) -> Self {
        Self {
            state,
            kind: finding.kind.to_string(),
            cause: finding.cause.to_string(),
            object: Some(&finding.object),
            roots: &finding.roots,
            amounts: finding.amounts.to_string(),
            since: Some(finding.since),
            until: finding.until,
            confidence: finding.confidence.to_string(),
            summary: &finding.summary,
            remedy: &finding.remedy.advice,
            command: &finding.remedy.command,
            reason: finding.dismissed.as_deref().unwrap_or_default(),
            attainment: None,
        }
    }

    fn of_risk(risk: &'a Risk) -> Self {
        Self {
            state: "risk",
            cause: risk.cause.to_string(),
            object: Some(&risk.object),
            roots: &risk.roots,
            since: Some(risk.since),
            confidence: risk.confidence.to_string(),
            summary: &risk.summary,
            remedy: &risk.remedy.advice,
            command: &risk.remedy.command,
            ..Self::default()
        }
    }

    fn of_refusal(refusal: &'a QuotaRefusal) -> Self {
        Self {
            state: "refusal",
            cause: refusal.cause.to_string(),
            object: Some(refusal.workload.as_ref().unwrap_or(&refusal.quota)),
            roots: &refusal.roots,
            amounts: refusal.short.to_string(),
            since: Some(refusal.since),
            confidence: refusal.confidence.to_string(),
            summary: &refusal.summary,
            remedy: &refusal.remedy.advice,
            command: &refusal.remedy.command,
            ..Self::default()
        }
    }

    fn of_blind_spot(state: &'static str, spot: &'a BlindSpot) -> Self {
        Self { state, summary: &spot.summary, remedy: &spot.remedy, ..Self::default() }
    }

    fn cells(&self, cluster: &str) -> [String; 18] {
        let of_object = |part: fn(&ObjectKey) -> String| cell(&self.object.map(part).unwrap_or_default());
        let roots: Vec<_> = self.roots.iter().map(ToString::to_string).collect();
        [
            cell(cluster),
            cell(self.state),
            cell(&self.kind),
            cell(&self.cause),
            of_object(|key| key.resource.to_string()),
            self.attainment.map_or_else(|| of_object(|key| key.namespace.to_string()), |row| cell(&row.namespace)),
            of_object(|key| key.name.to_string()),
            cell(&roots.join(", ")),
            cell(&self.amounts),
            self.since.map(Time::brief).unwrap_or_default(),
            self.until.map(Time::brief).unwrap_or_default(),
            cell(&self.confidence),
            cell(self.summary),
            cell(self.remedy),
            cell(self.command),
            cell(self.reason),
            self.attainment.map(|row| row.deletions.to_string()).unwrap_or_default(),
            self.attainment.map(|row| row.breached.to_string()).unwrap_or_default(),
        ]
    }
}

/// A leading apostrophe keeps a spreadsheet from taking text for anything else.
pub(super) fn cell(text: &str) -> String {
    let mut guarded = String::new();
    // Where the decimal mark is a comma, a spreadsheet starts a new cell at each semicolon.
    for (index, part) in printable(text).split_inclusive(';').enumerate() {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(FORMULA_STARTS);
        if is_formula || (index == 0 && looks_like_a_value(part)) {
            guarded.push('\'');
        }
        guarded.push_str(part);
    }
    guarded
}

/// Names such as `007`, `1e5`, `true` and `mar-1` would become numbers, truth values and dates.
fn looks_like_a_value(text: &str) -> bool {
    let text = text.to_lowercase();
    let (word, rest) = text.split_at(text.find(|letter: char| !letter.is_alphabetic()).unwrap_or(text.len()));
    let is_month = word.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(word));
    let is_date = is_month && !rest.is_empty() && !rest.contains(char::is_alphabetic);
    word.is_empty() || is_date || text == "true" || text == "false"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_spreadsheet_would_evaluate_is_marked_as_text() {
        for text in ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "＝1", "007", "1e5", "TRUE", "mar-1", "sept1", "'quoted"] {
            assert_eq!(cell(text), format!("'{text}"));
        }
        for text in ["", "shop", "market-1", "may", "kubectl -n shop get pods"] {
            assert_eq!(cell(text), text);
        }
    }

    #[test]
    fn text_cannot_start_another_cell_or_row() {
        assert!(write_records(HEADER, [Row::default().cells("a\",=1")]).ends_with("\n\"a\"\",=1\",,,,,,,,,,,,,,,,,\n"));
        assert_eq!(cell("a;=1; b"), "a;'=1; b");
        assert_eq!(cell("a\n=1\t=2"), r"a\u{a}=1\u{9}=2");
    }
}
