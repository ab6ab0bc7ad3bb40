//! The conditions under which a report fails a build.

use clap::ValueEnum;

use super::console;
use crate::engine::Query;
use crate::model::wording::count;
use crate::report::Report;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    /// A finding is open
    Findings,
    /// An object is still terminating, even if it is not yet late
    PendingDeletions,
    /// Something would hang or leak if it were deleted
    Risks,
    /// The log has no successful write, the cluster or the dump has no object, or the server has judged nothing
    EmptyLog,
    /// Nothing is known of the namespace in -n. A server cannot answer this
    UnknownNamespace,
}

/// What the conditions ask of a report, whichever source it is from.
pub struct Tally {
    pub findings: usize,
    pub deletions: usize,
    pub risks: usize,
    /// How the source is empty, if it is.
    pub emptiness: Option<&'static str>,
    /// The sentence that says so, if nothing is known of the namespace.
    pub unknown_namespace: Option<String>,
}

impl Tally {
    pub fn of(query: &Query<'_>, report: &Report, unknown_namespace: Option<&str>) -> Self {
        Self {
            findings: report.findings.len(),
            deletions: report.unaccepted_deletions(),
            risks: report.risks.len(),
            emptiness: match query.listed_objects() {
                Some(objects) => (objects == 0).then_some("the listing has no object"),
                None => (!query.has_writes()).then_some("the log shows no successful write"),
            },
            unknown_namespace: unknown_namespace
                .map(|name| format!("{} shows nothing of namespace {name}", query.source())),
        }
    }

    /// Says on standard error which of the conditions hold, and gives whether any does.
    pub fn fails(&self, conditions: &[FailOn]) -> bool {
        let reasons: Vec<_> = conditions.iter().filter_map(|condition| self.reason(*condition)).collect();
        for reason in &reasons {
            console::error(reason);
        }
        !reasons.is_empty()
    }

    fn reason(&self, condition: FailOn) -> Option<String> {
        let counted = |number: usize, noun| (number > 0).then(|| count(number, noun));
        let reason = match condition {
            FailOn::Findings => counted(self.findings, "open finding"),
            FailOn::PendingDeletions => counted(self.deletions, "unfinished deletion"),
            FailOn::Risks => counted(self.risks, "risk"),
            FailOn::EmptyLog => self.emptiness.map(str::to_owned),
            FailOn::UnknownNamespace => self.unknown_namespace.clone(),
        };
        Some(format!("--fail-on {}: {}", condition.to_possible_value()?.get_name(), reason?))
    }
}
