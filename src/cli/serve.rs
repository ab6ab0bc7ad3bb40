//! `kubelimbo serve`: its flags, and what they come to.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::Failure;
use super::arguments::{Shared, size};
use super::flag_error::FlagError;
use crate::model::{Duration, Text};
use crate::serve::sources::Source;
use crate::serve::sources::file::FileSource;
use crate::serve::sources::webhook::WebhookSource;
use crate::serve::worker;
use crate::serve::{self, ClientAuthority, Config, CredentialFiles, ListenerConfig, cluster_name};

const DEFAULT_WEBHOOK: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 8443);

#[derive(Args)]
pub struct Serve {
    /// Take the API server's audit webhook here [default: 127.0.0.1:8443, unless there is another source]
    #[arg(long, env = "KUBELIMBO_WEBHOOK_LISTEN", value_name = "ADDR", value_parser = address)]
    webhook_listen: Option<SocketAddr>,
    /// Follow an API server's audit log file, across rotation and restarts; repeatable
    #[arg(long, env = "KUBELIMBO_FOLLOW", value_name = "PATH")]
    follow: Vec<PathBuf>,
    /// Serve metrics, probes and the API here
    #[arg(long, env = "KUBELIMBO_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// Where people reach --listen, for the links and commands in alerts [default: its own address]
    #[arg(long, env = "KUBELIMBO_EXTERNAL_URL", value_name = "URL", value_parser = external_url)]
    external_url: Option<String>,
    /// Keep the journal and snapshots here [default: $STATE_DIRECTORY, or kubelimbo in $XDG_STATE_HOME or ~/.local/state]
    #[arg(long, env = "KUBELIMBO_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// The cluster of events that name none, of followed files, and of the listing
    #[arg(long, env = "KUBELIMBO_CLUSTER", value_name = "NAME", default_value = "default", value_parser = cluster_name)]
    cluster: Text,
    /// The form of the lines on standard error
    #[arg(long, env = "KUBELIMBO_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    #[command(flatten)]
    kafka: super::kafka::Kafka,
    #[command(flatten)]
    pubsub: super::pubsub::PubSub,
    #[command(flatten)]
    listing: super::listing::Listing,
    #[command(flatten)]
    security: Security,
    #[command(flatten)]
    shared: Shared,
    /// Stop waiting for a sender, a file or a partition that is this far behind the others
    #[arg(long, env = "KUBELIMBO_SOURCE_TIMEOUT", value_name = "DURATION", default_value = "30m")]
    source_timeout: Duration,
    /// Close a connection that is idle, or has not sent its whole request, for this long
    #[arg(long, env = "KUBELIMBO_REQUEST_TIMEOUT", value_name = "DURATION", default_value = "1m", value_parser = positive)]
    request_timeout: std::time::Duration,
    /// Refuse a webhook body that is larger than this after decompression
    #[arg(long, env = "KUBELIMBO_MAX_BODY_SIZE", value_name = "BYTES", default_value = "256Mi", value_parser = size)]
    max_body_size: usize,
    /// Refuse events for further clusters once there are this many
    #[arg(long, env = "KUBELIMBO_MAX_CLUSTERS", value_name = "N", default_value_t = 100)]
    max_clusters: usize,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Security")]
struct Security {
    /// The webhook's certificate chain, in PEM; this and the files below are reloaded when they change
    #[arg(long, env = "KUBELIMBO_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, env = "KUBELIMBO_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The webhook's bearer tokens: one TOKEN, or TOKEN CLUSTER, a line
    #[arg(long, env = "KUBELIMBO_WEBHOOK_TOKEN_FILE", value_name = "FILE")]
    webhook_token_file: Option<PathBuf>,
    /// Accept client certificates from this authority, for any cluster or for one; repeatable
    #[arg(long, env = "KUBELIMBO_WEBHOOK_CLIENT_CA", value_name = "[CLUSTER=]FILE", requires = "tls_cert")]
    webhook_client_ca: Vec<ClientAuthority>,
    /// Tokens for the API and the page, each TOKEN [CLUSTER] [name=NAME] [access=read] [namespaces=A,B]; off loopback they are closed without one
    #[arg(long, env = "KUBELIMBO_API_TOKEN_FILE", value_name = "FILE")]
    api_token_file: Option<PathBuf>,
    /// Use the certificate on --listen too
    #[arg(long, env = "KUBELIMBO_API_TLS", requires = "tls_cert", value_parser = BoolishValueParser::new())]
    api_tls: bool,
    /// Off loopback, open the webhook, the API and the page where no credentials are set for them
    #[arg(long, env = "KUBELIMBO_ALLOW_UNAUTHENTICATED", value_parser = BoolishValueParser::new())]
    allow_unauthenticated: bool,
}

pub fn run(arguments: Serve) -> Result<(), Failure> {
    // A failed write would be reported with `eprintln!`, which panics when standard error is what has failed.
    let logs = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    // kube warns of each forbidden kind, and may quote what the API server has sent.
    let own = Targets::new().with_default(Level::INFO).with_target("kube_", LevelFilter::OFF);
    match arguments.log_format {
        LogFormat::Text => logs.finish().with(own).init(),
        LogFormat::Json => logs.json().flatten_event(true).finish().with(own).init(),
    }
    serve::run(arguments.into_config()?)
}

impl Serve {
    fn into_config(self) -> Result<Config, Failure> {
        let (security, listing) = (self.security, self.listing);
        let identity = security.tls_cert.zip(security.tls_key);
        let for_api = CredentialFiles {
            identity: identity.clone().filter(|_| security.api_tls),
            tokens: security.api_token_file,
            has_token_options: true,
            authorities: Vec::new(),
        };
        let for_webhook = CredentialFiles {
            identity,
            tokens: security.webhook_token_file,
            has_token_options: false,
            authorities: security.webhook_client_ca,
        };
        let config_file = self.shared.config_file()?;
        let mut sources: Vec<Box<dyn Source>> = Vec::new();
        if !self.follow.is_empty() {
            sources.push(Box::new(FileSource::new(self.follow)?));
        }
        let is_fleet = self.kafka.is_fleet();
        let readers = listing.into_config(&self.cluster, is_fleet)?;
        sources.extend(self.kafka.into_source(config_file.kafka.clone(), self.source_timeout)?);
        let push = self.pubsub.into_config();
        let needs_webhook = sources.is_empty() || push.is_some();
        if let Some(address) = self.webhook_listen.or(needs_webhook.then_some(DEFAULT_WEBHOOK)) {
            let webhook =
                WebhookSource::new(ListenerConfig { address, credentials: for_webhook }, push, self.request_timeout)?;
            if !security.allow_unauthenticated {
                webhook.refuse_unauthenticated()?;
            }
            sources.insert(0, Box::new(webhook));
        }
        Ok(Config {
            cluster: self.cluster,
            state_dir: self.state_dir.or_else(default_state_dir).ok_or(FlagError::NoStateFolder)?,
            sources,
            api: ListenerConfig { address: self.listen, credentials: for_api },
            external_url: self.external_url,
            allow_unauthenticated: security.allow_unauthenticated,
            readers,
            baseline: self.shared.baseline()?,
            worker: worker::Options {
                settings: Arc::new(self.shared.settings(config_file)),
                source_timeout: self.source_timeout,
            },
            limits: self.shared.limits(),
            max_body_bytes: self.max_body_size,
            max_clusters: self.max_clusters,
            request_timeout: self.request_timeout,
        })
    }
}

fn default_state_dir() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let states = || variable("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    variable("STATE_DIRECTORY").or_else(|| Some(states()?.join("kubelimbo")))
}

/// `:8080` is every interface, as in Go.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let spelled_out = match text.rsplit_once(':') {
        Some(("", port)) => format!("0.0.0.0:{port}"),
        Some(("localhost", port)) => format!("127.0.0.1:{port}"),
        _ => text.to_owned(),
    };
    spelled_out.parse().map_err(|_| "expected an IP address and a port, such as 127.0.0.1:8080, [::]:8080 or :8080")
}

/// An alert puts it in a command, so it must be one word for a shell.
fn external_url(text: &str) -> Result<String, &'static str> {
    let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://")).unwrap_or_default();
    let is_plain = rest.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.:/[]%".contains(letter));
    if rest.is_empty() || rest.starts_with('/') || !is_plain {
        return Err("expected a URL with no user, query or fragment, such as https://kubelimbo.example.com");
    }
    Ok(text.trim_end_matches('/').to_owned())
}

pub(super) fn positive(text: &str) -> Result<std::time::Duration, String> {
    let duration = std::time::Duration::from_secs_f64(text.parse::<Duration>()?.as_seconds());
    if duration.is_zero() { Err("it must be longer than 0".to_owned()) } else { Ok(duration) }
}
