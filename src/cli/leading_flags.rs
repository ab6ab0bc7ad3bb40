//! Lets flags come before the command, as in `kubectl limbo -n shop scan`, by moving the command to the front.
//!
//! clap's global flags would not do: `-n` and `--kubeconfig` have a meaning and a default of their own in each command.

use std::ffi::OsString;

use clap::{Arg, Command};

/// Gives `None` where clap should see the words as they are: for `--help`, `--version` or a flag that no command has.
pub fn command_first(program: &Command, words: &[OsString]) -> Option<Vec<OsString>> {
    let mut rest = words.iter().cloned();
    let (name, mut flags) = (rest.next()?, Vec::new());
    // A flag such as `--from` takes every word after it. Joined to each value, it cannot swallow the command's objects.
    let mut list_flag: Option<&str> = None;
    while let Some(word) = rest.next() {
        let text = word.to_string_lossy();
        if text.starts_with('-') && text != "-" {
            let awaiting = flag_awaiting_value(program, &text)?;
            let takes_list = |flag: &&Arg| flag.get_num_args().is_some_and(|range| range.max_values() > 1);
            list_flag = awaiting.filter(takes_list).and_then(Arg::get_long);
            match (list_flag, awaiting) {
                (Some(long), _) => flags.push(joined(long, &rest.next()?)),
                (None, Some(_)) => flags.extend([word, rest.next()?]),
                (None, None) => flags.push(word),
            }
        } else if let Some(long) = list_flag.filter(|_| program.find_subcommand(&word).is_none()) {
            flags.push(joined(long, &word));
        } else {
            return Some([name, word].into_iter().chain(flags).chain(rest).collect());
        }
    }
    // With no command, the list of commands is the best answer.
    Some(vec![name])
}

/// The inner option has the flag if the next word is its value. The outer one is `None` for an unknown flag.
fn flag_awaiting_value<'a>(program: &'a Command, word: &str) -> Option<Option<&'a Arg>> {
    let flags = || program.get_subcommands().flat_map(Command::get_arguments);
    let takes_next_word = |flag: &&Arg| flag.get_action().takes_values() && !flag.is_require_equals_set();
    if let Some(long) = word.strip_prefix("--") {
        let name = long.split('=').next()?;
        let flag = flags().find(|flag| flag.get_long() == Some(name))?;
        return Some(Some(flag).filter(takes_next_word).filter(|_| name == long));
    }
    let mut letters = word.chars().skip(1).peekable();
    while let Some(letter) = letters.next() {
        let flag = flags().find(|flag| flag.get_short() == Some(letter))?;
        if takes_next_word(&flag) {
            return Some(letters.peek().is_none().then_some(flag));
        }
    }
    Some(None)
}

fn joined(long: &str, value: &OsString) -> OsString {
    let mut word = OsString::from(format!("--{long}="));
    word.push(value);
    word
}
