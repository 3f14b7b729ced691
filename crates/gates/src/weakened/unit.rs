//! Test code in the pieces that are compared.

use std::collections::HashSet;

use super::checks::{self, Functions};
use crate::source::{Check, Code, Effect, Line, Source, Test};

/// A test, or test code that no test of the change is seen to use.
pub(super) struct Unit<'a> {
    pub(super) path: &'a str,
    pub(super) test: Option<&'a Test>,
    fingerprint: u64,
    pub(super) checks: Vec<Check>,
}

pub(super) fn units<'a>(sources: &[(&'a str, &'a Source)]) -> Vec<Unit<'a>> {
    let functions_of =
        |source: &'a Source| source.functions.iter().map(|(name, code)| (name.as_str(), code));
    let all: Functions = sources.iter().flat_map(|(_, source)| functions_of(source)).collect();
    let mut units = Vec::new();
    for &(path, source) in sources {
        let mut functions = all.clone();
        functions.extend(functions_of(source));
        let unit = |test: Option<&'a Test>, code: &Code| {
            let mut checks = checks::made_by(code, &functions);
            if let Some(test) = test.filter(|_| checks.is_empty()) {
                let line = Line { number: test.line, text: test.name().to_owned() };
                let claim = checks::mere_run(code, &functions);
                checks.push(Check { line, claim, guards: Vec::new(), repeats: false });
            }
            Unit { path, test, fingerprint: code.fingerprint, checks }
        };
        units.extend(source.tests.iter().map(|test| unit(Some(test), &test.code)));
        // The others are judged where they are called.
        let codes = source
            .tests
            .iter()
            .map(|test| &test.code)
            .chain(source.functions.iter().map(|it| &it.1));
        let called: HashSet<_> = codes
            .chain([&source.top])
            .flat_map(|code| &code.calls)
            .map(|call| &call.name)
            .collect();
        let others = source.functions.iter().filter(|(name, _)| !called.contains(name));
        let others = others.map(|(_, code)| code).chain([&source.top]).map(|code| unit(None, code));
        units.extend(others.filter(|unit| !unit.checks.is_empty()));
    }
    units
}

impl Unit<'_> {
    pub(super) fn answers_to(&self, name: &str) -> bool {
        self.test.is_some_and(|test| test.answers_to(self.path, name))
    }

    pub(super) fn is_unchanged_in(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
            && self.can_pass_to(other)
            && self.checks.len() == other.checks.len()
            && self.checks.iter().zip(&other.checks).all(|(old, new)| checks::is_same(old, new))
    }

    /// A function that nothing is seen to call cannot take over from a test.
    pub(super) fn can_pass_to(&self, heir: &Self) -> bool {
        self.test.is_none() || heir.test.is_some()
    }

    pub(super) fn is_namesake(&self, other: &Self) -> bool {
        self.path == other.path && self.test.map(|it| &it.names) == other.test.map(|it| &it.names)
    }

    pub(super) fn is_skipped(&self) -> bool {
        self.test.is_some_and(|test| test.mark(Effect::Skips).is_some())
    }

    /// For a test that the runner did not name.
    pub(super) fn name(&self) -> String {
        let names = self.test.iter().flat_map(|test| &test.names).filter(|name| !name.is_empty());
        names.fold(self.path.to_owned(), |whole, name| format!("{whole}::{name}"))
    }
}
