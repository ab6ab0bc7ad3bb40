//! The command line. Wiring only.

#[cfg(test)]
mod agreement;
mod arguments;
mod chart_hooks;
mod client;
mod config_file;
mod connection;
mod console;
mod destination;
mod dismiss;
mod explain;
mod fail_on;
mod figures;
mod files;
mod findings;
mod flag_error;
mod help;
mod kafka;
mod leading_flags;
mod listing;
mod live;
mod lookup;
mod manifests;
mod matching;
mod needed_reads;
mod object_words;
mod objects;
mod output;
mod policy;
mod precedence;
mod preflight;
mod pubsub;
mod quotas;
#[cfg(test)]
#[cfg(feature = "kafka")]
mod reference;
mod replay;
mod reporting;
mod scan;
mod serve;
mod source;
mod version;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;

use self::arguments::{Arguments, Command, Policy};
use crate::serve::cryptography;

const FINDINGS: u8 = 1;
const UNUSABLE: u8 = 2;

/// What went wrong, in words for the user.
type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Runs the `kubelimbo` command with this process's arguments.
pub fn run() -> ExitCode {
    // It fails only if a provider has been chosen already.
    let _ = cryptography().install_default();
    run_command().unwrap_or_else(|failure| {
        console::error(&failure.to_string());
        ExitCode::from(UNUSABLE)
    })
}

fn run_command() -> Result<ExitCode, Failure> {
    match precedence::parse(words())?.command {
        Command::Scan(arguments) => scan::run(&arguments),
        Command::Replay(arguments) => replay::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Preflight(arguments) => preflight::run(&arguments),
        Command::Quotas(arguments) => quotas::run(&arguments),
        Command::Serve(arguments) => serve::run(*arguments).map(|()| ExitCode::SUCCESS),
        Command::Findings(arguments) => findings::run(&arguments),
        Command::Dismiss(arguments) => dismiss::run(&arguments),
        Command::Policy(arguments) => run_policy(&arguments),
        Command::Completions { shell } => run_completions(shell),
        Command::Version(arguments) => version::run(&arguments),
    }
}

/// kubectl runs a plugin under the name of its file, but people know it by the words that they typed.
fn words() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    if let Some(program) =
        words.first_mut().filter(|word| Path::new(word).file_stem() == Some("kubectl-limbo".as_ref()))
    {
        *program = "kubectl limbo".into();
    }
    let has_leading_flag = words.get(1).is_some_and(|word| word.as_encoded_bytes().starts_with(b"-"));
    if !has_leading_flag {
        return words;
    }
    leading_flags::command_first(&Arguments::command(), &words).unwrap_or(words)
}

fn run_policy(arguments: &Policy) -> Result<ExitCode, Failure> {
    console::print(&arguments.merge.as_deref().map_or(Ok(policy::POLICY.to_owned()), policy::merge_file)?)?;
    Ok(ExitCode::SUCCESS)
}

fn run_completions(shell: clap_complete::Shell) -> Result<ExitCode, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "kubelimbo", &mut script);
    console::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
