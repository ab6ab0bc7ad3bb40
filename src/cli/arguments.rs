//! Commands and flags. Their names are a promise to scripts.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Parser, Subcommand};

use super::config_file::{ConfigError, ConfigFile};
use super::dismiss::Dismiss;
use super::explain::Explain;
use super::findings::Findings;
use super::preflight::Preflight;
use super::quotas::Quotas;
use super::replay::Replay;
use super::scan::Scan;
use super::serve::Serve;
use super::source::SOURCE_HEADING;
use super::version::Version;
use super::{console, help};
use crate::audit::Limits;
use crate::engine;
use crate::kube_api::{BaselineError, read_baseline};
use crate::model::settings::Settings;
use crate::model::{Duration, Listing, Quantity, Time};

/// Finds out why a Kubernetes deletion is stuck or a quota refuses work, from the cluster or its audit log.
#[derive(Parser)]
#[command(name = "kubelimbo", version, max_term_width = 100, args_override_self = true, after_help = help::PROGRAM)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Report the stuck deletions and quota problems that a cluster has now
    #[command(after_help = help::SCAN)]
    Scan(Scan),
    /// Say why an object is stuck or refused, who is involved, and what to run next
    #[command(after_help = help::EXPLAIN)]
    Explain(Explain),
    /// Say before a delete whether it would hang or leak, and in what order it is safe
    #[command(after_help = help::PREFLIGHT)]
    Preflight(Preflight),
    /// Show how full each quota is, how much of that is idle, and what it refuses
    #[command(after_help = help::QUOTAS)]
    Quotas(Quotas),
    /// Report what went wrong in an audit log, or is wrong in a dump of a cluster
    #[command(after_help = help::REPLAY)]
    Replay(Replay),
    /// Monitor clusters, and serve metrics, an API and a web page
    #[command(after_help = help::SERVE)]
    Serve(Box<Serve>),
    /// Print a running server's report, for one cluster or for all
    #[command(after_help = help::FINDINGS, mut_arg("server", |server| server.required(true)))]
    Findings(Findings),
    /// Close a server's finding that someone has dealt with, and record why
    #[command(after_help = help::DISMISS, mut_arg("server", |server| server.required(true)))]
    Dismiss(Dismiss),
    /// Print an audit policy that makes the API server log what kubelimbo needs
    #[command(after_help = help::POLICY)]
    Policy(Policy),
    /// Print a completion script for a shell
    #[command(after_help = help::COMPLETIONS)]
    Completions {
        /// The shell to write it for
        #[arg(value_name = "SHELL")]
        shell: clap_complete::Shell,
    },
    /// Print kubelimbo's version
    #[command(after_help = help::VERSION)]
    Version(Version),
}

#[derive(Args)]
pub struct Policy {
    /// Add kubelimbo's rules to this policy, or - for standard input. Nothing is logged in less detail than before
    #[arg(long, env = "KUBELIMBO_MERGE", value_name = "FILE")]
    pub merge: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = SOURCE_HEADING)]
pub struct Reading {
    /// Answer as of this time in a log, or say when a dump was made, such as 2026-12-25T09:41:00Z
    #[arg(long, env = "KUBELIMBO_AT", value_name = "TIME")]
    pub at: Option<Time>,
    /// The cluster to pick from a server or a log that has several, or a name for one that has none
    #[arg(long, env = "KUBELIMBO_CLUSTER", value_name = "NAME")]
    pub cluster: Option<String>,
    /// How many threads read the log [default: one for each core]
    #[arg(long, env = "KUBELIMBO_THREADS", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

impl Reading {
    pub fn threads(&self) -> NonZeroUsize {
        let asked = self.threads.and_then(|threads| NonZeroUsize::new(threads.into()));
        asked.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Thresholds and limits")]
pub struct Shared {
    /// How long an object may stay terminating before it is reported as stuck
    #[arg(long, env = "KUBELIMBO_DELETION_SLO", value_name = "DURATION", default_value_t = Settings::DELETION_SLO)]
    deletion_slo: Duration,
    /// How long a quota problem must last before it is reported
    #[arg(long, env = "KUBELIMBO_GRACE", value_name = "DURATION", default_value_t = Settings::GRACE)]
    grace: Duration,
    /// How long to wait for audit events that arrive out of order
    #[arg(long, env = "KUBELIMBO_REORDER_WINDOW", value_name = "DURATION", default_value_t = Settings::REORDER_WINDOW)]
    reorder_window: Duration,
    /// How long to report a finalizer removed by force or a leaked load balancer, and how long a server keeps resolved findings
    #[arg(long, env = "KUBELIMBO_RETENTION", value_name = "DURATION", default_value_t = Settings::RETENTION)]
    retention: Duration,
    /// A YAML file of further settings: time limits by kind, namespaces to ignore, your own operators, accepted findings
    #[arg(long, env = "KUBELIMBO_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read a dump: the output of `kubectl get KINDS -A -o json`, or a folder or an archive such as a must-gather; repeatable
    #[arg(long, env = "KUBELIMBO_BASELINE", value_name = "PATH", help_heading = SOURCE_HEADING)]
    pub baseline: Vec<PathBuf>,
    /// Skip an audit record that is larger than this
    #[arg(long, env = "KUBELIMBO_MAX_RECORD_SIZE", value_name = "BYTES", default_value = "64Mi", value_parser = size)]
    max_record_size: usize,
    /// Skip an audit record whose JSON is nested deeper than this
    #[arg(long, env = "KUBELIMBO_MAX_DEPTH", value_name = "LEVELS", default_value_t = 256)]
    max_depth: u32,
}

impl Shared {
    pub fn settings(&self, config: ConfigFile) -> Settings {
        let Self { deletion_slo, grace, reorder_window, retention, .. } = *self;
        let mut settings = Settings { deletion_slo, grace, reorder_window, retention, ..Settings::default() };
        config.apply_to(&mut settings);
        settings
    }

    pub fn engine_options(&self) -> Result<engine::Options, ConfigError> {
        Ok(engine::Options { settings: Arc::new(self.settings(self.config_file()?)), ..engine::Options::default() })
    }

    pub fn config_file(&self) -> Result<ConfigFile, ConfigError> {
        let config = self.config.as_deref().map_or_else(|| Ok(ConfigFile::default()), ConfigFile::load)?;
        crate::products::configure(config.products());
        Ok(config)
    }

    pub fn baseline(&self) -> Result<Vec<Listing>, BaselineError> {
        if self.baseline.is_empty() {
            return Ok(Vec::new());
        }
        let baseline = read_baseline(&self.baseline, self.limits())?;
        baseline.blind_spots.iter().for_each(|spot| console::warning(&spot.summary));
        Ok(baseline.listings)
    }

    pub fn limits(&self) -> Limits {
        Limits { record_bytes: self.max_record_size, depth: self.max_depth }
    }
}

pub fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = Quantity::parse(text.trim_end_matches('B')).and_then(Quantity::as_count).filter(|bytes| *bytes > 0);
    bytes.ok_or("expected a size such as 64Mi or 500k")
}
