//! The first page of help: the commands in groups, the words that they use, and the exit statuses.

use clap::Command;

use super::section;
use crate::show::{STRONG, paint};

/// Each heading, and the command that its group starts with.
const GROUPS: &[(&str, &str)] = &[
    ("Do work", "demo"),
    ("Look at a run", "runs"),
    ("Steer a run", "attach"),
    ("After a run", "accept"),
    ("Proof", "verify"),
    ("Your project", "index"),
    ("Servers and fleets", "serve"),
    ("Set-up and upkeep", "doctor"),
];

const WORDS: &[&str] = &[
    "run   a piece of work, with its branch, its bill and its record",
    "gate  a check that the work must pass, such as your tests; a KPI is its result",
    "lane  a kind of work, with its gates and what its agent may do",
    "PRD   a document that says what to build, from which a plan of tasks is made",
];

const EXIT_STATUSES: &[&str] = &[
    "0  done, or accepted",
    "1  a gate or a check failed, or the work did not finish",
    "2  a wrong call, setting or input; nothing was started",
    "3  the run is paused, and waits for you",
    "4  the machine or a service is at fault",
];

const FIRST_STEPS: &[&str] =
    &["provost demo", "provost run \"Fix the date parser\" --budget 2", "provost run --help"];

pub(super) fn add_to(root: Command) -> Command {
    let (commands, options) = (commands(&root), section("Options", [""; 0]));
    let end = [("Words", WORDS), ("Exit status", EXIT_STATUSES), ("Start with", FIRST_STEPS)];
    root.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{commands}\n\n{options}\n{{options}}{{after-help}}"
    ))
    .after_help(end.map(|(heading, lines)| section(heading, lines)).join("\n\n"))
}

fn commands(root: &Command) -> String {
    let commands: Vec<&Command> = root.get_subcommands().filter(|it| !it.is_hide_set()).collect();
    let width = commands.iter().map(|it| it.get_name().len()).max().unwrap_or_default();
    let line = |command: &&Command| {
        let name = paint(STRONG, format_args!("{:width$}", command.get_name()));
        format!("{name}  {}", first_clause(command))
    };
    let groups = commands.chunk_by(|_, next| GROUPS.iter().all(|it| it.1 != next.get_name()));
    let sections =
        groups.zip(GROUPS).map(|(group, (heading, _))| section(heading, group.iter().map(line)));
    sections.collect::<Vec<_>>().join("\n\n")
}

/// What fits a line of the list. The command's own help has the rest.
fn first_clause(command: &Command) -> String {
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    about.split("; ").flat_map(|it| it.split(". ")).next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_listed_within_eighty_columns() {
        let root = crate::usage::command();
        let names: Vec<&str> = root.get_subcommands().map(Command::get_name).collect();
        let starts: Vec<usize> =
            GROUPS.iter().map(|it| names.iter().position(|name| *name == it.1).unwrap()).collect();
        assert!(starts[0] == 0 && starts.is_sorted(), "{starts:?}");
        for line in commands(&root).lines() {
            assert!(console::measure_text_width(line) <= 80, "{line}");
        }
    }
}
