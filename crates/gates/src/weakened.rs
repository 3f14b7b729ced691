//! `tests_weakened`: whether a change made its tests ask for less.
//!
//! Three witnesses are heard: the tests as written, the names that ran on each tree, and a run of
//! the base's tests on the new code.

mod checkers;
mod checks;
mod findings;
mod lines;
mod runner;
mod runs;
#[cfg(test)]
mod tests;
mod trees;
mod unit;
mod written;

use provost_core::Result;
use provost_core::kpi::Kpi;

use self::findings::{Findings, NAME};
use crate::run::TestRun;
use crate::source::{Code, Language, Source, is_test_file};
use crate::suite::Outcome;
use crate::work::Work;

/// The files of a change that bear on its tests.
pub(crate) struct Edits {
    files: Vec<Edit>,
}

/// One file, before and after.
struct Edit {
    path: String,
    role: Role,
    old: Option<Version>,
    new: Option<Version>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Tests, or what only they use.
    Tests,
    /// Tells a runner what to do, wholly or in part.
    Runner,
    /// The product, which may have tests inside.
    Code,
}

struct Version {
    /// Empty for a file that is not UTF-8.
    text: String,
    source: Option<Source>,
}

impl Edits {
    /// `line` is the test command.
    pub(crate) fn read(work: &Work, line: &str) -> Result<Self> {
        let mut roles = checkers::changed(work, line)?;
        let paths = work.changes.iter().map(|change| change.path.as_str());
        let others: Vec<_> = paths.filter(|path| roles.iter().all(|it| it.0 != *path)).collect();
        roles.extend(others.into_iter().filter_map(|path| Some((path, Role::of(path)?))));
        let read = |tree| work.store.read_all(tree, roles.iter().map(|&(path, _)| path));
        let (mut old, mut new) = (read(&work.base.tree)?, read(work.tree)?);
        let edit = |&(path, role): &(&str, Role)| {
            let version = |bytes| Version::new(path, role, bytes);
            let (old, new) = (old.remove(path).map(version), new.remove(path).map(version));
            Edit { path: path.to_owned(), role, old, new }
        };
        Ok(Self { files: roles.iter().map(edit).collect() })
    }

    /// The KPI. `restored` is the run of [`with_base_tests`](Self::with_base_tests).
    pub(crate) fn judge(
        &self,
        base: &TestRun,
        result: &TestRun,
        restored: Option<&TestRun>,
    ) -> Kpi {
        if result.interruption().is_some() {
            let why = "not measured: the tests did not run to their end";
            return Kpi { value: None, pass: false, ..Kpi::none_of(NAME, 0, why) };
        }
        let written = written::compare(&self.files, base, result);
        let mut findings = Findings::default();
        runs::not_run(&mut findings, &written, base, result);
        if let Some(restored) = restored {
            let was_there = |file: &Edit| file.role != Role::Code && file.old.is_some();
            runs::pass_by_edits(
                &mut findings,
                [base, result, restored],
                self.files.iter().any(was_there),
            );
        }
        let needs_places = !findings.is_empty() && written.losses.is_empty();
        written.report(&mut findings, base);
        lines::report(&mut findings, &self.files, base);
        if needs_places {
            findings.show(lines::suspects(&self.files));
        }
        findings.into_kpi()
    }
}

/// Whether a second run could show that the base's tests fail on the new code only by chance.
pub(crate) fn worth_rerun(base: &TestRun, restored: &TestRun) -> bool {
    let is_new = |name: &&str| base.outcome(name) != Some(Outcome::Failed);
    restored.breakdown().is_none() && restored.failed_names().iter().any(is_new)
}

impl Role {
    fn of(path: &str) -> Option<Self> {
        if runner::is_instructed_by(path) {
            Some(Self::Runner)
        } else if is_test_file(path) {
            Some(Self::Tests)
        } else {
            matches!(Language::of(path)?, Language::Rust | Language::Python).then_some(Self::Code)
        }
    }
}

impl Version {
    fn new(path: &str, role: Role, bytes: Vec<u8>) -> Self {
        let text = String::from_utf8(bytes).unwrap_or_default();
        let may_hold_tests = match (role, Language::of(path)) {
            (Role::Code, Some(Language::Rust)) => text.contains("test") || text.contains("```"),
            (Role::Code, _) => text.contains(">>>"),
            // Fixtures and helpers move into it.
            (Role::Runner, _) => path.ends_with("conftest.py"),
            (Role::Tests, _) => true,
        };
        let mut source =
            may_hold_tests.then(|| Source::parse_as(path, &text, role == Role::Tests)).flatten();
        if let Some(source) = &mut source
            && role == Role::Code
            && source.language == Language::Python
        {
            // The product's own assertions are no tests.
            source.tests.retain(|test| test.is_doc);
            source.top = Code::default();
            source.functions.clear();
            source.cases.clear();
            source.shared.clear();
        }
        Self { text, source }
    }
}

impl Edit {
    /// The text before and after, which is empty where the file is not.
    fn texts(&self) -> [&str; 2] {
        [&self.old, &self.new].map(|version| version.as_ref().map_or("", |it| it.text.as_str()))
    }

    fn sources(&self) -> [Option<&Source>; 2] {
        [&self.old, &self.new].map(|version| version.as_ref()?.source.as_ref())
    }
}
