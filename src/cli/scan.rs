//! `scan`: a report on the current context's cluster, and a gate on it. A flag can choose another source.

use std::process::ExitCode;

use clap::Args;

use super::live::Scanned;
use super::replay::{self, Period};
use super::reporting::Reporting;
use super::source::{Source, SourceError, Sources};
use super::{FINDINGS, Failure, UNUSABLE, console, findings};
use crate::report::Report;

#[derive(Args)]
pub struct Scan {
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    period: Period,
    #[command(flatten)]
    sources: Sources,
}

pub fn run(Scan { reporting, period, sources }: &Scan) -> Result<ExitCode, Failure> {
    match sources.choose()? {
        Source::Files => replay::report(sources.files(), reporting, period),
        _ if period.since.is_some() => Err(SourceError::PeriodWithoutFiles.into()),
        Source::Server => findings::report(&sources.remote, sources.reading.cluster.as_deref(), reporting),
        Source::Cluster => report(sources, reporting),
    }
}

fn report(sources: &Sources, reporting: &Reporting) -> Result<ExitCode, Failure> {
    let namespace = reporting.namespace();
    let scanned = sources.connection.scan(namespace, &sources.shared)?;
    let query = scanned.engine.query();
    let mut unknown_namespace = namespace.filter(|name| !query.has_namespace(name));
    if let Some(spot) = unknown_namespace.and_then(|name| scanned.unread_namespace(name)) {
        console::warning(&scanned.sentence(&spot));
        unknown_namespace = None;
    }
    if let Some(name) = unknown_namespace {
        console::warning(&format!("nothing was listed in namespace {name}; check its spelling"));
    }
    let report = Report::for_format(reporting.output, &query, &scanned.origin, namespace);
    console::print(&reporting.output.render(&report)?)?;
    let fails = reporting.fails(&query, &report, unknown_namespace);
    let is_blind = reporting.is_gate() && lacks_needed_reads(&scanned, namespace);
    Ok(match (fails, is_blind) {
        (true, _) => ExitCode::from(FINDINGS),
        (false, true) => ExitCode::from(UNUSABLE),
        (false, false) => ExitCode::SUCCESS,
    })
}

/// Says on standard error what the gate could not see, and gives whether it needed any of that.
fn lacks_needed_reads(scanned: &Scanned, namespace: Option<&str>) -> bool {
    let (query, mut lacks_any) = (scanned.engine.query(), false);
    for omission in &scanned.omissions {
        let spot = &omission.blind_spot;
        let acceptance = |now| query.settings().accepted.of_blind_spot(&scanned.origin.cluster, spot, now);
        if query.judged().and_then(acceptance).is_some() {
            continue;
        }
        match scanned.needed_of(omission, namespace) {
            Some(needed) => {
                console::error(&format!("the gate could not see all that it needs. {}", scanned.sentence(&needed)));
                lacks_any = true;
            }
            None => console::warning(&spot.summary),
        }
    }
    lacks_any
}
