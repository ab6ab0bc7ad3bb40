//! `findings`: a running server's report, for one cluster or for all, and a gate on it.

use std::process::ExitCode;

use clap::Args;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::client::{Remote, RemoteError};
use super::fail_on::{FailOn, Tally};
use super::flag_error::FlagError;
use super::reporting::Reporting;
use super::{FINDINGS, Failure, UNUSABLE, console, output};
use crate::model::FindingKind;
use crate::report::{Format, printable};

#[derive(Args)]
pub struct Findings {
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    remote: Remote,
    /// Report this cluster alone [default: each that the token may read, worst first]
    #[arg(long, env = "KUBELIMBO_CLUSTER", value_name = "NAME")]
    cluster: Option<String>,
}

#[derive(Deserialize)]
struct Index {
    clusters: Vec<IndexEntry>,
}

#[derive(Deserialize)]
struct IndexEntry {
    name: String,
}

/// What a gate reads of a report.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Gated {
    findings: Vec<IgnoredAny>,
    risks: Vec<IgnoredAny>,
    deletions: Vec<Row>,
    #[serde(default)]
    accepted: Accepted,
    judged_at: Option<IgnoredAny>,
    #[serde(default)]
    listing_failed: bool,
}

#[derive(Default, Deserialize)]
struct Accepted {
    findings: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    object: Value,
    #[serde(default)]
    kind: String,
}

/// One cluster's answer.
struct Answer {
    text: String,
    gated: Option<Gated>,
}

pub fn run(Findings { reporting, remote, cluster }: &Findings) -> Result<ExitCode, Failure> {
    report(remote, cluster.as_deref(), reporting)
}

pub fn report(remote: &Remote, cluster: Option<&str>, reporting: &Reporting) -> Result<ExitCode, Failure> {
    if reporting.fail_on.contains(&FailOn::UnknownNamespace) {
        return Err(FlagError::UnknownNamespaceOfServer.into());
    }
    let (clusters, format) = (clusters(remote, cluster)?, reporting.output);
    if clusters.len() > 1 && format == Format::Html {
        return Err(format!("-o html shows one cluster; pick one with --cluster: {}", clusters.join(", ")).into());
    }
    let (mut is_first, mut fails, mut is_incomplete) = (true, false, false);
    for cluster in &clusters {
        let Answer { mut text, gated } = match ask(remote, cluster, reporting) {
            Ok(answer) => answer,
            // One cluster that cannot answer must not hide the others.
            Err(error) => {
                console::error(&if clusters.len() > 1 { format!("{cluster}: {error}") } else { error.to_string() });
                is_incomplete = true;
                continue;
            }
        };
        if format == Format::Table && clusters.len() > 1 {
            text = format!("CLUSTER {}\n{text}", printable(cluster));
        }
        console::print(&if is_first { text } else { output::continued(format, &text) })?;
        is_first = false;
        let Some(gated) = gated else { continue };
        if gated.tally().fails(&reporting.fail_on) || (reporting.fail_on_findings && !gated.findings.is_empty()) {
            fails = true;
        } else if let Some(doubt) = gated.doubt() {
            console::error(&format!("the gate could not see cluster {cluster}: {doubt}"));
            is_incomplete = true;
        }
    }
    Ok(match (is_incomplete, fails) {
        (true, _) => ExitCode::from(UNUSABLE),
        (false, true) => ExitCode::from(FINDINGS),
        (false, false) => ExitCode::SUCCESS,
    })
}

fn clusters(remote: &Remote, named: Option<&str>) -> Result<Vec<String>, RemoteError> {
    if let Some(name) = named.filter(|name| !name.is_empty()) {
        return Ok(vec![name.to_owned()]);
    }
    let index: Index = remote.json("clusters", &[])?;
    if index.clusters.is_empty() {
        return Err(RemoteError::NoCluster);
    }
    Ok(index.clusters.into_iter().map(|entry| entry.name).collect())
}

fn ask(remote: &Remote, cluster: &str, reporting: &Reporting) -> Result<Answer, RemoteError> {
    let mut query = vec![("cluster", cluster)];
    query.extend(reporting.namespace().map(|name| ("namespace", name)));
    let text = remote.rendered("report", &query, reporting.output)?;
    Ok(Answer { text, gated: reporting.is_gate().then(|| remote.json("report", &query)).transpose()? })
}

impl Gated {
    fn tally(&self) -> Tally {
        let stuck = FindingKind::StuckDeletion.to_string();
        let is_accepted = |deletion: &Row| {
            self.accepted.findings.iter().any(|finding| finding.kind == stuck && finding.object == deletion.object)
        };
        Tally {
            findings: self.findings.len(),
            deletions: self.deletions.iter().filter(|deletion| !is_accepted(deletion)).count(),
            risks: self.risks.len(),
            emptiness: self.judged_at.is_none().then_some("the server has judged nothing of this cluster"),
            unknown_namespace: None,
        }
    }

    /// Why a gate cannot pass, although none of its conditions holds.
    fn doubt(&self) -> Option<&'static str> {
        if self.judged_at.is_none() {
            Some("the server has judged nothing of it yet, or withholds its findings")
        } else {
            self.listing_failed.then_some("the server's last listing of it failed; its blind spots say how")
        }
    }
}
