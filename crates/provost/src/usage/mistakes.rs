//! Puts a wrong call into the form of every other error: what is wrong, and what to do.

use std::error::Error as _;
use std::ffi::OsString;
use std::num::{IntErrorKind, ParseIntError};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, Command};
use provost_core::Error;
use provost_core::error::did_you_mean;

use super::examples;

/// What other tools call things, and what Provost has for them.
const OTHER_NAMES: &[(&[&str], &str)] = &[
    (&["ls", "list", "ps"], "`provost runs` lists the runs"),
    (&["show", "info", "inspect"], "`provost status last` shows a run"),
    (&["cancel", "kill", "abort"], "`provost stop last` ends a run"),
    (&["continue"], "`provost resume last` goes on with a paused run"),
    (&["merge", "apply"], "the work is a branch for `git merge`; `provost status last` names it"),
    (&["clean", "prune", "rm"], "`provost gc` frees disk space"),
    (
        &["config", "settings"],
        "`provost init` writes a settings file, and `provost check` checks it",
    ),
    (&["version", "-v"], "`provost --version` prints the version"),
    (&["--dry-run"], "`provost estimate` gives the likely cost, and starts no work"),
    (&["--cap", "--cost", "--max-cost", "--max-budget-usd"], "the cap is `--budget USD`"),
];

/// The innermost command that a call names.
pub(super) fn called(call: impl IntoIterator<Item = OsString>) -> Command {
    let mut command = super::command();
    command.build();
    let mut words = call.into_iter().skip(1);
    while let Some(word) = words.next() {
        if word == "-C" {
            words.next();
        } else if let Some(inner) = command.find_subcommand(&word).filter(|_| word != "help") {
            command = inner.clone();
        } else if word == "--" {
            break;
        }
    }
    command
}

pub(super) fn explain(error: &clap::Error, command: &Command) -> Error {
    let name = command.get_bin_name().unwrap_or("provost");
    let context = |kind| error.get(kind).map(ContextValue::to_string).unwrap_or_default();
    let arg = context(ContextKind::InvalidArg);
    let (message, hint) = match error.kind() {
        ErrorKind::InvalidSubcommand => {
            let word = context(ContextKind::InvalidSubcommand);
            (format!("`{name}` has no command `{word}`"), for_command(&word, command))
        }
        ErrorKind::UnknownArgument if arg.starts_with('-') => {
            (format!("`{name}` has no option `{arg}`"), for_option(&arg, command))
        }
        ErrorKind::UnknownArgument => {
            (format!("`{name}` does not expect `{arg}`"), for_extra_word(name, command))
        }
        ErrorKind::MissingRequiredArgument => (format!("`{name}` needs {arg}"), example(name)),
        ErrorKind::InvalidValue | ErrorKind::ValueValidation => {
            let value = context(ContextKind::InvalidValue);
            let message = match value.is_empty() {
                true => format!("`{arg}` needs a value"),
                false => format!("`{arg}` cannot be `{value}`"),
            };
            (message + &source_of(&arg, &value, command), for_value(error, &value))
        }
        _ => (own_words(error), None),
    };
    Error::input(message).hint(hint.unwrap_or_else(|| format!("see `{name} --help`")))
}

fn for_command(word: &str, command: &Command) -> Option<String> {
    let names = command.get_subcommands().map(Command::get_name);
    match command.get_bin_name() {
        Some("provost") if word.contains(' ') => example("provost run"),
        Some("provost") => other_name(word).or_else(|| typo(word, names)),
        _ => command.has_subcommands().then(|| did_you_mean(word, names)),
    }
}

fn for_option(option: &str, command: &Command) -> Option<String> {
    let longs = command.get_arguments().filter_map(Arg::get_long);
    let longs: Vec<String> = longs.map(|long| format!("--{long}")).collect();
    let is_for_work = command.get_arguments().any(|arg| arg.get_id() == "budget");
    other_name(option)
        .filter(|_| is_for_work == option.starts_with("--"))
        .or_else(|| typo(option, longs.iter().map(String::as_str)))
}

fn for_extra_word(name: &str, command: &Command) -> Option<String> {
    let takes_text = |arg: &Arg| ["task", "text"].contains(&arg.get_id().as_str());
    match command.get_positionals().any(takes_text) {
        true => Some("put quotes around a text of several words".to_owned()),
        false => example(name),
    }
}

fn for_value(error: &clap::Error, value: &str) -> Option<String> {
    let Some(cause) = error.source() else {
        return match error.get(ContextKind::ValidValue)? {
            ContextValue::Strings(known) if !known.is_empty() => {
                Some(did_you_mean(value, known.iter().map(String::as_str)))
            }
            _ => None,
        };
    };
    Some(match cause.downcast_ref().map(ParseIntError::kind) {
        Some(IntErrorKind::Zero) => "expected 1 or more".to_owned(),
        Some(IntErrorKind::PosOverflow) => "expected a smaller number".to_owned(),
        Some(_) => "expected a whole number, such as 3".to_owned(),
        None => cause.to_string(),
    })
}

/// Names the variable that a value came from, since the call itself does not show it.
fn source_of(shown: &str, value: &str, command: &Command) -> String {
    let variable = command.get_arguments().find(|arg| arg.to_string() == shown);
    let variable = variable.and_then(Arg::get_env);
    variable
        .filter(|name| std::env::var_os(name).is_some_and(|set| set == value))
        .map(|name| format!("; it comes from {}", name.display()))
        .unwrap_or_default()
}

fn example(command: &str) -> Option<String> {
    examples::of(command).next().map(|example| format!("for example: {example}"))
}

fn other_name(word: &str) -> Option<String> {
    OTHER_NAMES.iter().find(|(names, _)| names.contains(&word)).map(|(_, hint)| (*hint).to_owned())
}

/// Only a likely typo is named: the whole list is better read in the help.
fn typo<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    Some(did_you_mean(word, known)).filter(|hint| hint.ends_with('?'))
}

/// The first paragraph of clap's message, on one line.
fn own_words(error: &clap::Error) -> String {
    let text = error.to_string();
    let first = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    first.split_whitespace().collect::<Vec<_>>().join(" ").replace('\'', "`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_call_is_told_what_is_wrong_and_what_to_do() {
        let cases = include_str!("mistakes.txt").split("\n\n");
        for (call, expected) in cases.map(|case| case.trim().split_once('\n').unwrap()) {
            let words = shlex::split(call).unwrap();
            let error = crate::usage::command().try_get_matches_from(&words).unwrap_err();
            let error = explain(&error, &called(words.into_iter().map(OsString::from)));
            assert_eq!(format!("{}\n{}", error.message, error.hint.unwrap()), expected, "{call}");
        }
    }
}
