//! Reads the text that test runners print, and the reports that they write.
//!
//! One command may start several runners, and a test may print what looks like another runner's
//! report. So the output is read once from the top, and the reader that recognises a line takes
//! the whole report that the line belongs to.

mod cargo;
mod go;
mod javascript;
mod junit;
mod python;
mod tap;

use std::borrow::Cow;

use crate::suite::{Counts, Suite, Suites};

const QUOTED_CHARS: usize = 300;

/// All that an output says.
#[derive(Default)]
pub(crate) struct Report {
    pub(crate) suites: Vec<Suite>,
    /// The line that tells of a missing runner or dependency.
    pub(crate) missing: Option<String>,
    /// The shell's last word on a program that it did not find.
    pub(crate) not_found: Option<String>,
    /// The lines that tell of code that did not compile.
    pub(crate) build_errors: Vec<String>,
}

/// A place in the output.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    /// The lines since the last report, for runners that can only be told by their last lines.
    before: &'a [&'a str],
    line: &'a str,
    /// `line` and all after it.
    rest: &'a [&'a str],
    ends: Ends,
}

/// How long [`Cursor::rest`] has to be to hold a line that can end a report. A reader that sought
/// one from each line that might begin a report would take quadratic time.
#[derive(Clone, Copy)]
struct Ends {
    jest: usize,
    tap: usize,
}

impl Ends {
    fn of(lines: &[&str]) -> Self {
        let last = |ends: fn(&str) -> bool| {
            lines.iter().rev().position(|line| ends(line)).map_or(usize::MAX, |after| after + 1)
        };
        Self { jest: last(javascript::is_jest_totals), tap: last(tap::is_plan_or_failure) }
    }
}

/// A report, and how many lines of [`Cursor::rest`] it takes.
type Found = Option<(Suite, usize)>;

const READERS: &[fn(Cursor) -> Found] = &[
    cargo::libtest,
    cargo::nextest,
    python::pytest,
    python::unittest,
    go::package,
    tap::tap,
    tap::node_spec,
    javascript::jest,
    javascript::vitest,
    javascript::mocha,
    javascript::ava,
    javascript::uvu,
    javascript::none_found,
];

pub(crate) fn read(output: &str) -> Report {
    let output = plain(output);
    let lines: Vec<_> = output.lines().map(str::trim_end).collect();
    let (mut report, mut suites, ends) = (Report::default(), Suites::default(), Ends::of(&lines));
    let (mut start, mut at) = (0, 0);
    while let Some(&line) = lines.get(at) {
        let cursor = Cursor { before: &lines[start..at], line, rest: &lines[at..], ends };
        if let Some((suite, length)) = READERS.iter().find_map(|reader| reader(cursor)) {
            if !suites.add(suite) {
                break;
            }
            at += length.max(1);
            start = at;
            continue;
        }
        if report.missing.is_none() && tells_of_something_missing(line) {
            report.missing = Some(line.chars().take(QUOTED_CHARS).collect());
        } else if pattern!(r"^\S+: (line )?([0-9]+: )?(eval: )?\S+: (command )?not found$")
            .is_match(line)
        {
            report.not_found = Some(line.chars().take(QUOTED_CHARS).collect());
        } else if let Some(error) = pattern!(r"^error: (could not compile .*)").captures(line) {
            report.build_errors.push(error[1].to_owned());
        }
        at += 1;
    }
    report.suites = suites.list;
    if report.suites.is_empty() {
        let counts = || lines.iter().rev().find_map(|line| closing_counts(line));
        report.suites.extend(junit::printed(&output).or_else(counts));
    }
    report
}

/// The report in a file, if it is JUnit XML or TAP.
pub(crate) fn read_file(path: &str, text: &str) -> Option<Suite> {
    if text.trim_start().starts_with('<') {
        return junit::read(path, text);
    }
    let text = plain(text);
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let (mut streams, mut at, ends) = (Suites::default(), 0, Ends::of(&lines));
    while let Some(&line) = lines.get(at) {
        let Some((stream, length)) =
            tap::tap(Cursor { before: &[], line, rest: &lines[at..], ends })
        else {
            at += 1;
            continue;
        };
        if !streams.add(stream) {
            break;
        }
        at += length.max(1);
    }
    let mut whole = None::<Suite>;
    for stream in streams.list {
        let whole = whole.get_or_insert_default();
        stream.tests.into_iter().for_each(|(name, outcome)| whole.add(name, outcome));
        whole.faults.extend(stream.faults.iter().map(|fault| format!("{path}: {fault}")));
    }
    whole
}

/// Whether `text` is XML, and no report.
pub(crate) fn is_other_xml(text: &str) -> bool {
    junit::root(text).is_some_and(|root| !junit::ROOTS.contains(&root.as_str()))
}

/// `output` without colours and other terminal codes.
pub(crate) fn plain(output: &str) -> Cow<'_, str> {
    pattern!(r"\x1b(\[[0-9;?]*[ -/]*[@-~]|\(B)").replace_all(output, "")
}

fn tells_of_something_missing(line: &str) -> bool {
    pattern!(
        r#"(?x)
          ^(make\S*|\S*env):\ \S+:\ No\ such\ file\ or\ directory$
        | ^\S*python[0-9.]*:\ No\ module\ named\ \S+$
        | ^ModuleNotFoundError:\ No\ module\ named\ '_?pytest'
        | ^Error[^:]*:\ Cannot\ find\ (module|package)\ '([^./\#]|[^']*/node_modules/)
        | ^npm\ (error|ERR!)\ (Missing\ script|code\ (ENOTCACHED|ENOTFOUND|EAI_AGAIN))
        | ^error:\ (no\ matching\ package\ named|failed\ to\ download|no\ such\ command)
        | ^error:\ (failed\ to\ get\ `.*`\ as\ a\ dependency|linker\ `.*`\ not\ found)
        | ^error:\ (rustup\ could\ not\ choose|toolchain\ '.*'\ is\ not\ installed)
        | ^As\ a\ reminder,\ you're\ using\ offline\ mode
        | ^(go:|\S+\.go:[0-9:]+)\ .*(lookup\ disabled\ by\ GOPROXY|dial\ tcp|toolchain\ not\ available)
        "#
    )
    .is_match(line)
}

/// The line with which many scripts end: `41 passed, 1 failed`.
fn closing_counts(line: &str) -> Option<Suite> {
    pattern!(r"^(\S+: )?[0-9]+ passed, [0-9]+ failed(, [0-9]+ skipped)?$").find(line)?;
    let mut suite = Suite::default();
    suite.totals(counts(line, &["skipped"]));
    Some(suite)
}

/// The totals in a line such as `3 passed, 1 failed, 2 ignored`.
fn counts(line: &str, skipped: &[&str]) -> Counts {
    Counts {
        passed: count(line, &["passed"]),
        failed: count(line, &["failed"]),
        skipped: count(line, skipped),
    }
}

/// The sum of the numbers that stand right before any of `words`.
fn count(line: &str, words: &[&str]) -> usize {
    pattern!(r"([0-9]+) (?:tests? )?([a-z]+)")
        .captures_iter(line)
        .filter(|found| words.contains(&&found[2]))
        .map(|found| number(&found[1]))
        .sum()
}

/// Numbers are held to 32 bits, so that no sum of them overflows.
fn number(digits: &str) -> usize {
    digits.parse::<u32>().map_or(0, |number| number as usize)
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
