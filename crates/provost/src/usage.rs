//! Reads the command line, and has what people are shown of it: help, examples and mistakes.

mod examples;
mod mistakes;
mod overview;

use clap::error::ErrorKind;
use clap::{Command, CommandFactory, FromArgMatches, Parser};
use provost_core::Result;

use crate::cli::Cli;

/// Reads this process's arguments. If they ask for help or the version, prints that and exits.
pub(crate) fn parse() -> Result<Cli> {
    // A right call does not pay for laying out the help.
    Cli::try_parse().or_else(|_| {
        let parsed = command().try_get_matches().and_then(|it| Cli::from_arg_matches(&it));
        parsed.map_err(|error| match error.kind() {
            ErrorKind::DisplayHelp
            | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
            | ErrorKind::DisplayVersion => error.exit(),
            _ => mistakes::explain(&error, &mistakes::called(std::env::args_os())),
        })
    })
}

/// Whether a call that could not be read has `--json` among its options.
pub(crate) fn asks_for_json() -> bool {
    std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json")
}

/// The command line with all of its help.
pub(crate) fn command() -> Command {
    let root = crate::commands::Command::all_in(Cli::command().bin_name("provost"));
    overview::add_to(root.mut_subcommands(|command| with_help(command, "provost")))
}

fn with_help(command: Command, parent: &str) -> Command {
    let name = format!("{parent} {}", command.get_name());
    let mut command = command
        .mut_args(|arg| if arg.get_env().is_some() { arg.hide_env_values(true) } else { arg })
        .mut_subcommands(|command| with_help(command, &name));
    if examples::of(&name).next().is_some() {
        command = command.after_help(section("Examples", examples::of(&name)));
    }
    command
}

/// A heading with lines under it, in the style of clap's own.
fn section(heading: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let heading = crate::show::paint(crate::show::STRONG.underline(), format_args!("{heading}:"));
    lines.into_iter().fold(heading, |text, line| text + "\n  " + line.as_ref())
}
