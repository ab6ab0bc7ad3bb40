//! The flags that `scan`, `replay` and `findings` share: what the report covers, its format, and when it fails a build.

use clap::Args;
use clap::builder::BoolishValueParser;

use super::fail_on::{self, FailOn};
use crate::engine::Query;
use crate::report::{Format, Report};

#[derive(Args)]
pub struct Reporting {
    /// The output format
    #[arg(short, long, env = "KUBELIMBO_OUTPUT", value_name = "FORMAT", default_value = "table")]
    pub output: Format,
    /// Report only what is in this namespace, or is caused by something in it
    #[arg(short, long, env = "KUBELIMBO_NAMESPACE", value_name = "NS")]
    namespace: Option<String>,
    /// Report on every namespace, even with -n. Without -n, that is the default
    #[arg(short = 'A', long, env = "KUBELIMBO_ALL_NAMESPACES", value_parser = BoolishValueParser::new())]
    all_namespaces: bool,
    /// Exit with status 1 if any of these is true; separate them with commas
    #[arg(long, env = "KUBELIMBO_FAIL_ON", value_name = "CONDITION", value_delimiter = ',')]
    pub fail_on: Vec<FailOn>,
    /// Exit with status 1 if a finding is open, as --fail-on findings does
    #[arg(long, env = "KUBELIMBO_FAIL_ON_FINDINGS", value_parser = BoolishValueParser::new())]
    pub fail_on_findings: bool,
}

impl Reporting {
    /// An unset variable in a script must not hide every finding.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|name| !name.is_empty() && !self.all_namespaces)
    }

    pub fn is_gate(&self) -> bool {
        self.fail_on_findings || !self.fail_on.is_empty()
    }

    pub fn fails(&self, query: &Query<'_>, report: &Report, unknown_namespace: Option<&str>) -> bool {
        let tally = fail_on::Tally::of(query, report, unknown_namespace);
        tally.fails(&self.fail_on) || (self.fail_on_findings && tally.findings > 0)
    }
}
