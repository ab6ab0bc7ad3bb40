//! `replay`: a report on a log or a dump, and a gate on it.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::arguments::{Reading, Shared};
use super::files::{Files, FromFiles};
use super::reporting::Reporting;
use super::source::SOURCE_HEADING;
use super::{FINDINGS, Failure, console};
use crate::report::{Report, Since};

#[derive(Args)]
pub struct Replay {
    /// Audit log files, folders of them, or - for standard input; plain, gzip or zstd
    #[arg(required_unless_present_any = ["baseline", "from"], value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    period: Period,
    /// The same as PATH, as the other commands write it
    #[arg(long, env = "KUBELIMBO_FROM", num_args = 1.., value_name = "PATH", help_heading = SOURCE_HEADING)]
    from: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Args)]
pub struct Period {
    /// Leave out findings that had ended by this time, or this long before the end of the log, such as 24h
    #[arg(long, env = "KUBELIMBO_SINCE", value_name = "TIME|DURATION")]
    pub since: Option<Since>,
}

pub fn run(Replay { paths, reporting, period, from, reading, shared }: &Replay) -> Result<ExitCode, Failure> {
    report(Files::new(&[&paths[..], from].concat(), reading, shared), reporting, period)
}

pub fn report(files: Files<'_>, reporting: &Reporting, period: &Period) -> Result<ExitCode, Failure> {
    let namespace = reporting.namespace();
    let FromFiles { engine, origin, unknown_namespace, .. } = Files { namespace, ..files }.read()?;
    let mut report = Report::for_format(reporting.output, &engine.query(), &origin, namespace);
    if let Some(since) = period.since {
        report.keep_since(since);
    }
    console::print(&reporting.output.render(&report)?)?;
    let fails = reporting.fails(&engine.query(), &report, unknown_namespace.as_deref());
    let partial_export = engine.query().partial_export().filter(|_| reporting.is_gate()).cloned();
    // Freeing a large cluster's state object by object would only delay the exit.
    std::mem::forget(engine);
    match partial_export {
        _ if fails => Ok(ExitCode::from(FINDINGS)),
        Some(spot) => Err(format!("the gate could not see all that it needs. {} {}", spot.summary, spot.remedy).into()),
        None => Ok(ExitCode::SUCCESS),
    }
}
