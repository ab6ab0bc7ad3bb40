//! `version`: what this binary is.

use std::process::ExitCode;

use clap::Args;

use super::{Failure, console, output};
use crate::report::Format;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Args)]
pub struct Version {
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    #[arg(value_parser = output::among(&[Format::Table, Format::Json, Format::Yaml]))]
    output: Format,
}

pub fn run(arguments: &Version) -> Result<ExitCode, Failure> {
    let json = format!("{:#}\n", serde_json::json!({"version": VERSION, "kafka": cfg!(feature = "kafka")}));
    console::print(&match arguments.output {
        Format::Json => json,
        Format::Yaml => crate::report::yaml(&json)?,
        _ => format!("kubelimbo {VERSION}\n"),
    })?;
    Ok(ExitCode::SUCCESS)
}
