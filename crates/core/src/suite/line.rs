//! The shell lines that the gates put together, and how each reads to a person.

use super::{Batch, Part, Role};

const OPENS_ALL: &str = "s=0; ";
const JOINS_ALL: &str = " || s=$?; ";
const CLOSES_ALL: &str = " || s=$?; exit $s";

/// Has runners go on after a failure, and be brief about each.
const OPENS_PLANTED: &str =
    "export RUST_BACKTRACE=0 PYTEST_ADDOPTS=\"$PYTEST_ADDOPTS --maxfail=0 --tb=line\"; ";

/// A line that runs all `commands`, and fails if any does.
pub fn all_of(commands: &[String]) -> Option<String> {
    match commands {
        [] => None,
        [only] => Some(only.clone()),
        _ => Some(format!("{OPENS_ALL}{}{CLOSES_ALL}", commands.join(JOINS_ALL))),
    }
}

/// `line`, for a tree in which every test is meant to fail.
pub fn with_failures_planted(line: &str) -> String {
    format!("{OPENS_PLANTED}{line}")
}

/// A test command in a few words: a plain line as it is, and a batch by its suites or builds.
pub fn describe(line: &str) -> String {
    if let Some(line) = line.strip_prefix(OPENS_PLANTED) {
        return format!("(with failures planted) {}", describe(line));
    }
    if let Some(batch) = Batch::parse(line) {
        return of_batch(&batch);
    }
    let commands = line.strip_prefix(OPENS_ALL).and_then(|line| line.strip_suffix(CLOSES_ALL));
    commands.map_or_else(|| line.to_owned(), |commands| commands.replace(JOINS_ALL, "; "))
}

fn of_batch(batch: &Batch) -> String {
    const MOST_SHOWN: usize = 30;
    if let [only] = &batch.parts[..]
        && only.dir.is_empty()
    {
        return describe(&only.command);
    }
    let word = |part: &Part| format!("{} {}", part.label(), describe(&part.command));
    let role = if batch.suites().next().is_some() { Role::Suite } else { Role::Build };
    let parts = || batch.parts.iter().filter(|part| part.role == role);
    let mut words: Vec<_> = parts().take(MOST_SHOWN).map(word).collect();
    words.extend(match parts().count() - words.len() {
        0 => None,
        more => Some(format!("and {more} more")),
    });
    words.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::Suite;

    #[test]
    fn a_line_is_described_without_what_the_gates_wrap_around_it() {
        let both = all_of(&["mypy".to_owned(), "pyright".to_owned()]).unwrap();
        let within = |dir: &str| {
            let (name, dir, command) = (Suite::name_for(dir).into(), dir.into(), both.clone());
            Batch { parts: vec![Part { role: Role::Suite, name, dir, manifest: None, command }] }
                .to_string()
        };
        for (line, words) in [
            ("s=0; make test".to_owned(), "s=0; make test"),
            (both.clone(), "mypy; pyright"),
            (within(""), "mypy; pyright"),
            (within("api"), "[api/] mypy; pyright"),
            (with_failures_planted(&within("api")), "(with failures planted) [api/] mypy; pyright"),
        ] {
            assert_eq!(describe(&line), words);
        }
    }
}
