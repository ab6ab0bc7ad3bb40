//! Writes `docs/reference/commands.md` from the definitions of the flags, and tests the examples of each `--help`.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, Command, CommandFactory};

use super::arguments::Arguments;
use super::leading_flags::command_first;
use super::object_words::Words;

const PAGE: &str = "docs/reference/commands.md";
const TABLE_HEAD: &str = "| Flag | Meaning | Default | Variable |\n|---|---|---|---|\n";

/// The rules that no single flag's help can give.
const GRAMMAR: &str = "\
A flag may come before or after the command. A flag beats its variable, and the variables of every other source.

## Naming objects

`explain`, `preflight` and `dismiss` name objects as kubectl does.

| Form | Example | Works with |
|---|---|---|
| `TYPE NAME...` | `ns shop`, `deploy,svc web api` | Any source |
| `TYPE/NAME...` | `ns/shop pvc/data`, `pool/tenant-a` | Any source |
| `-f` or `-k`, with `-l` to pick among the manifests | `-R -f manifests/` | Any source; not `dismiss` |
| `TYPE -l LABELS`, `TYPE --all` | `deploy,pvc -l app=web -A` | A cluster, or a dump with every object of the type; not `dismiss` |
| `TYPE --field-selector FIELDS`, or a category | `all -l app=web` | A cluster; not `dismiss` |

A type is a plural, a singular, a kind or a short name, and may end in `.GROUP` or `.VERSION.GROUP`. Only a cluster or a
dump knows the short names of custom resources. In a dump, `-l` and `--all` look in `default` unless `-n` or `-A` is given.

## Choosing a source

`scan`, `explain`, `preflight` and `quotas` take any one of these. `replay` reads only logs and dumps, and `findings` and
`dismiss` only ask a server.

| Source | Flags |
|---|---|
| A live cluster | None, or `--context` and `--kubeconfig` |
| An audit log | `--from`, with `--baseline` for what is older than the log |
| A dump | `--baseline` alone |
| A kubelimbo server, which uses its own thresholds and config file | `--server` |

YAML has the same fields as JSON. Answers for several objects or clusters are a stream of JSON values or YAML documents.
";

fn page() -> String {
    let program = Arguments::command();
    let mut page = format!(
        "# Commands\n\n<!-- Generated from src/cli. To update it: INSTA_UPDATE=always cargo test --features kafka --bins cli::reference -->\n\n\
         {GRAMMAR}"
    );
    // Each row of a table, with the commands that have it, in the order in which they first come.
    let mut rows: Vec<(String, Vec<&str>)> = Vec::new();
    for command in program.get_subcommands() {
        for row in command.get_arguments().filter(|flag| !flag.is_hide_set()).map(row) {
            match rows.iter_mut().find(|(known, _)| *known == row) {
                Some((_, commands)) => commands.push(command.get_name()),
                None => rows.push((row, vec![command.get_name()])),
            }
        }
    }
    let table = |commands: &[&str]| -> String {
        let own: String = rows.iter().filter(|(_, all)| all == commands).map(|(row, _)| row.as_str()).collect();
        if own.is_empty() { own } else { format!("\n{TABLE_HEAD}{own}") }
    };
    let mut groups: Vec<&[&str]> = Vec::new();
    for (_, commands) in rows.iter().filter(|(_, commands)| commands.len() > 1) {
        if !groups.contains(&&commands[..]) {
            groups.push(commands);
        }
    }
    for command in program.get_subcommands() {
        let name = command.get_name();
        page += &format!("\n## {name}\n\n{}.\n{}", command.get_about().unwrap(), notes(command));
        page += &table(&[name]);
        if groups.iter().any(|commands| commands.contains(&name)) {
            page += "\nIt also takes the [shared flags](#shared-flags) that name it.\n";
        }
    }
    page += "\n## Shared flags\n";
    for commands in groups {
        page += &format!("\n### Flags of {}\n{}", commands.join(", "), table(commands));
    }
    page
}

/// What its help says after the flags.
fn notes(command: &Command) -> String {
    let paragraph = |text: &str| match text.strip_prefix("Examples:\n") {
        Some(examples) => format!("\n```sh\n{}\n```\n", textwrap::dedent(examples).trim_end()),
        None => format!("\n{}\n", with_flags_as_code(text)),
    };
    command.get_after_help().unwrap().to_string().split("\n\n").map(paragraph).collect()
}

fn with_flags_as_code(text: &str) -> String {
    let mut is_in_code = false;
    let words = text.split(' ').map(|word| {
        let flag = word.trim_end_matches([',', '.', ';']);
        let is_flag = !is_in_code && flag.starts_with('-') && !flag.contains('\'');
        is_in_code ^= word.matches('`').count() % 2 == 1;
        if is_flag { word.replacen(flag, &format!("`{flag}`"), 1) } else { word.to_owned() }
    });
    words.collect::<Vec<_>>().join(" ")
}

fn row(flag: &Arg) -> String {
    let takes_values = flag.get_action().takes_values();
    let mut name: Vec<_> = flag.get_short().map(|short| format!("-{short},")).into_iter().collect();
    name.extend(flag.get_long().map(|long| format!("--{long}")));
    if takes_values && !flag.is_require_equals_set() {
        name.extend(flag.get_value_names().into_iter().flatten().map(ToString::to_string));
    }
    let help = flag.get_help().unwrap_or_else(|| panic!("{} has no help", flag.get_id())).to_string();
    let defaults: Vec<_> = flag.get_default_values().iter().map(|value| format!("`{}`", value.display())).collect();
    let (meaning, default) = match help.split_once(" [default: ") {
        Some((meaning, default)) => (meaning, default.trim_end_matches(']').to_owned()),
        None => (help.as_str(), defaults.join(", ")),
    };
    let mut meaning = with_flags_as_code(meaning);
    let values = flag.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
    let values: Vec<_> = values
        .map(|value| match value.get_help() {
            Some(help) => format!("`{}` ({})", value.get_name(), with_flags_as_code(&help.to_string())),
            None => format!("`{}`", value.get_name()),
        })
        .collect();
    if takes_values && !flag.is_require_equals_set() && !values.is_empty() {
        meaning += &format!(". One of {}", values.join(", "));
    }
    let variable = flag.get_env().map(|name| format!("`{}`", name.display())).unwrap_or_default();
    let cells = [format!("`{}`", name.join(" ")), meaning, with_flags_as_code(&default), variable];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

#[test]
fn the_page_is_what_the_flags_give() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(PAGE);
    if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        std::fs::write(&path, page()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == page();
    assert!(
        is_current,
        "{PAGE} is out of date; run INSTA_UPDATE=always cargo test --features kafka --bins cli::reference"
    );
}

#[test]
fn every_help_has_examples_that_parse() {
    Arguments::command().debug_assert();
    // The caller's own variables must change nothing.
    let program = Arguments::command().mut_subcommands(|command| command.mut_args(|flag| flag.env(None)));
    for command in program.get_subcommands().chain([&program]) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples: Vec<_> = help.lines().filter(|line| line.starts_with("  kubelimbo ")).collect();
        assert!(!examples.is_empty(), "{} has no example", command.get_name());
        for example in examples {
            assert!(example.len() <= 100, "the help would wrap: {example}");
            let words = shlex::split(example.split(" > ").next().unwrap()).unwrap();
            let words = command_first(&program, &words.into_iter().map(OsString::from).collect::<Vec<_>>()).unwrap();
            let matches =
                program.clone().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
            let (name, flags) = matches.subcommand().unwrap();
            assert!([name, "kubelimbo"].contains(&command.get_name()), "{example}");
            let objects = flags.try_get_many::<String>("objects").ok().flatten().into_iter().flatten();
            assert!(Words::parse(&objects.cloned().collect::<Vec<_>>()).is_ok(), "{example}");
        }
    }
}
