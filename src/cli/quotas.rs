//! `quotas`: how full each quota is, from any source.

use std::process::ExitCode;

use clap::Args;

use super::files::Files;
use super::source::{Source, Sources};
use super::{Failure, console};
use crate::report::{QuotaOverview, QuotasFormat, Report};

#[derive(Args)]
pub struct Quotas {
    /// Add up the namespaces that have the same value of this label
    #[arg(long, env = "KUBELIMBO_BY_LABEL", value_name = "KEY")]
    by_label: Option<String>,
    /// Show only this namespace's quotas, and the shared budgets (pools) that it draws on
    #[arg(short, long, env = "KUBELIMBO_NAMESPACE", value_name = "NS")]
    namespace: Option<String>,
    /// Report on every namespace, even with -n. Without -n, that is the default
    #[arg(short = 'A', long, env = "KUBELIMBO_ALL_NAMESPACES", value_parser = clap::builder::BoolishValueParser::new())]
    all_namespaces: bool,
    /// The output format
    // It has no variable, because KUBELIMBO_OUTPUT may name a form that only reports have.
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: QuotasFormat,
    #[command(flatten)]
    sources: Sources,
}

pub fn run(arguments: &Quotas) -> Result<ExitCode, Failure> {
    let namespace = arguments.namespace.as_deref().filter(|name| !name.is_empty() && !arguments.all_namespaces);
    let by_label = arguments.by_label.as_deref().filter(|key| !key.is_empty());
    let Sources { remote, connection, reading, shared, .. } = &arguments.sources;
    let (engine, origin) = match arguments.sources.choose()? {
        Source::Server => {
            let asked = [("cluster", reading.cluster.as_deref()), ("namespace", namespace), ("by-label", by_label)];
            let query: Vec<_> = asked.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
            console::print(&remote.rendered("quotas", &query, arguments.output.into())?)?;
            return Ok(ExitCode::SUCCESS);
        }
        Source::Cluster => {
            let scanned = connection.scan(namespace, shared)?;
            (scanned.engine, scanned.origin)
        }
        Source::Files => {
            let read = Files { namespace, ..arguments.sources.files() }.read()?;
            (read.engine, read.origin)
        }
    };
    let query = engine.query();
    if let Some(name) = namespace.filter(|name| !query.has_namespace(name)) {
        console::warning(&format!("nothing was seen in namespace {name}; check its spelling"));
    }
    let report = Report::of(&query, &origin, namespace);
    console::print(&QuotaOverview::new(&report, by_label).render(arguments.output)?)?;
    Ok(ExitCode::SUCCESS)
}
