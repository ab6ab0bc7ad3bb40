//! Parses the command line so that a flag beats a variable.
//!
//! clap knows that only of a flag and its own variable. Here `--context` also beats `KUBELIMBO_SERVER`, and an object on
//! the command line beats `KUBELIMBO_RELEASE`. A first parse finds what was typed, and the second ignores what that
//! overrides.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, CommandFactory, FromArgMatches};

use super::arguments::Arguments;
use super::object_words::Words;
use super::source::{self, Given, Source, SourceError};

/// A variable, and the flags that override it although they do not choose another source.
const RIVALS: [(&str, &[&str]); 7] = [
    ("filename", &["objects", "kustomize", "release", "add"]),
    ("release", &["objects", "kustomize", "filename", "add", "apply"]),
    ("add", &["objects", "kustomize", "filename", "release", "apply"]),
    ("apply", &["objects", "release", "add"]),
    ("namespace", &["all_namespaces"]),
    ("all_namespaces", &["namespace"]),
    // A dump that is named alone must not be mixed with a log that may be another cluster's.
    ("from", &["baseline", "paths"]),
];

/// As clap does, it exits after bad usage or `--help`.
pub fn parse(words: Vec<OsString>) -> Result<Arguments, SourceError> {
    let mut command = Arguments::command();
    let first = command.clone().ignore_errors(true).try_get_matches_from(&words).unwrap_or_default();
    // `serve` takes several sources at once.
    let asking = first.subcommand().filter(|(name, _)| *name != "serve");
    let mut given = Vec::new();
    if let Some((name, typed)) = asking {
        let flags: Vec<_> = typed.ids().map(clap::Id::as_str).filter(|id| is_typed(typed, id)).collect();
        command = command.mut_subcommand(name, |subcommand| {
            subcommand.mut_args(|argument| {
                let is_flag = flags.contains(&argument.get_id().as_str());
                let is_ignored = is_overridden(&argument, name, &flags, typed);
                let argument = if is_ignored { argument.env(None) } else { argument };
                given.extend(as_given(&argument, is_flag));
                argument
            })
        });
    }
    let arguments = Arguments::from_arg_matches(&command.get_matches_from(words)).unwrap_or_else(|error| error.exit());
    if matches!(asking, Some(("scan" | "explain" | "preflight" | "quotas", _))) {
        source::check(&given)?;
    }
    Ok(arguments)
}

fn is_typed(matches: &ArgMatches, id: &str) -> bool {
    matches.value_source(id) == Some(ValueSource::CommandLine)
}

/// Whether to ignore this argument's variable.
fn is_overridden(argument: &Arg, subcommand: &str, flags: &[&str], typed: &ArgMatches) -> bool {
    let id = argument.get_id().as_str();
    let (sources, rivals) = (source::served_by(id), RIVALS.iter().find(|(variable, _)| *variable == id));
    // `KUBELIMBO_SERVER= kubelimbo ...` is how a script unsets a variable for one command.
    if (sources.is_some() || rivals.is_some()) && variable_of(argument).is_some_and(|value| value.is_empty()) {
        return true;
    }
    // `scan` itself asks for the live cluster, so only a flag can send it elsewhere.
    let leaves_cluster = flags.iter().any(|flag| ["from", "baseline", "server"].contains(flag));
    if subcommand == "scan" && !leaves_cluster && sources.is_some_and(|own| !own.contains(&Source::Cluster)) {
        return true;
    }
    // A pool cannot be asked about without an amount.
    if id == "add" && names_pool(typed) {
        return false;
    }
    let chooses_another = |flag: &&str| match (sources, source::served_by(flag)) {
        (Some(own), Some(chosen)) => !own.iter().any(|source| chosen.contains(source)),
        _ => false,
    };
    flags.iter().any(chooses_another) || rivals.is_some_and(|(_, rivals)| rivals.iter().any(|id| flags.contains(id)))
}

fn names_pool(typed: &ArgMatches) -> bool {
    let words: Vec<_> = typed.try_get_many::<String>("objects").ok().flatten().into_iter().flatten().cloned().collect();
    let objects = Words::parse(&words).and_then(Words::into_named).unwrap_or_default();
    !objects.is_empty() && objects.iter().all(|object| object.resource == "pool")
}

fn variable_of(argument: &Arg) -> Option<OsString> {
    std::env::var_os(argument.get_env()?)
}

fn as_given(argument: &Arg, is_flag: bool) -> Option<Given> {
    let spelling = if is_flag {
        format!("--{}", argument.get_long()?)
    } else {
        variable_of(argument).and(argument.get_env())?.to_string_lossy().into_owned()
    };
    Some(Given { id: argument.get_id().to_string(), spelling, is_flag })
}
