//! kubelimbo finds phantom quota reservations, overcommit and stuck deletions in Kubernetes audit logs.
//!
//! Its interface is the command line and the JSON report. `docs/architecture.md` describes the modules.

#![cfg_attr(not(feature = "kafka"), allow(dead_code, unused_imports, reason = "the stored format is the same in both"))]
// These macros panic when the reader has gone or the disk is full.
#![cfg_attr(not(test), warn(clippy::print_stdout, clippy::print_stderr, clippy::dbg_macro))]

mod audit;
mod cli;
mod engine;
#[cfg(test)]
mod fuzzing;
mod kube_api;
#[cfg(test)]
mod layers;
mod model;
mod products;
mod replay;
mod report;
mod serve;
#[cfg(test)]
mod testing;

use std::process::ExitCode;

// Observations are made on one thread and freed on another, which the system allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    cli::run()
}
