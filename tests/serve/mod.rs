//! `kubelimbo serve`, as a process on loopback.

mod api;
mod backtest;
mod baseline;
mod clouds;
mod clusters;
mod command_line;
mod credentials;
mod follow;
mod gates;
mod identity;
mod isolation;
#[cfg(feature = "kafka")]
mod kafka;
mod lifecycle;
mod listing;
mod live_reads;
mod lost_work;
mod operations;
mod origins;
mod preflight;
mod refusal_metrics;
mod samples;
mod secrets;
mod stalled_sources;
mod storage;
mod teams;
mod tenant_views;
mod token_files;
mod unsettled;
mod watch;
mod webhook;
