//! Each namespace's deletions, and the share of them that met their SLO.

use serde::Serialize;

use super::table::write_overflow;
use super::terminal::TerminalText;
use crate::engine::Query;
use crate::model::Text;
use crate::model::wording::count;

const MAX_ROWS: usize = 12;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AttainmentRow {
    pub namespace: Text,
    pub deletions: u64,
    pub breached: u64,
    pub attainment: f64,
}

/// The most breaches come first. A listing shows no deletion that has finished, so it has no rows.
pub fn rows(query: &Query<'_>, namespace: Option<&str>) -> Vec<AttainmentRow> {
    let mut rows = Vec::new();
    for (name, counts) in query.deletion_counts().filter(|_| query.listed_objects().is_none() || query.is_watching()) {
        let deletions = counts.within_slo + counts.breached;
        if deletions > 0 && namespace.is_none_or(|wanted| wanted == name) {
            let attainment = counts.within_slo as f64 / deletions as f64;
            rows.push(AttainmentRow { namespace: name.clone(), deletions, breached: counts.breached, attainment });
        }
    }
    rows.sort_by_key(|row| std::cmp::Reverse(row.breached));
    rows
}

impl AttainmentRow {
    pub fn label(&self) -> &str {
        if self.namespace.is_empty() { "(cluster-scoped)" } else { &self.namespace }
    }

    /// It is rounded down, so that a breach never reads as 100%.
    pub fn percentage(&self) -> String {
        let tenths = (self.deletions - self.breached) * 1000 / self.deletions;
        format!("{}.{}%", tenths / 10, tenths % 10)
    }

    pub fn sentence(&self) -> String {
        let (all, breached) = (count(self.deletions as usize, "deletion"), self.breached);
        format!("{all}, {breached} past the SLO, {} within it", self.percentage())
    }
}

/// Only the namespaces that have had a breach.
pub fn write(out: &mut TerminalText, rows: &[AttainmentRow]) {
    let breached: Vec<_> = rows.iter().filter(|row| row.breached > 0).collect();
    if breached.is_empty() {
        return;
    }
    out.blank();
    out.figures("DELETION SLO", ["DELETIONS", "LATE", "ON TIME"]);
    for row in breached.iter().take(MAX_ROWS) {
        let figures = [row.deletions.to_string(), row.breached.to_string(), row.percentage()];
        out.figures(&format!("  {}", row.label()), figures.each_ref().map(String::as_str));
    }
    write_overflow(out, "  ", breached.len(), MAX_ROWS);
}
