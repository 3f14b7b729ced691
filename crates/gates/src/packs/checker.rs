//! Holds files to one pack.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use provost_core::kpi::Evidence;
use provost_core::pack::{self, Pack, Rule, Severity};
use provost_core::{Error, Result};
use provost_index::language::{Language as Kind, is_test};

use super::program::{NO_GUESS, Part, Program};
use super::scan::{Scan, Tree};
use super::{Files, grammar};

/// Stands for a rule's id where a file is past a limit.
const UNCHECKED: &str = "unchecked";
const LONGEST_QUOTE: usize = 100;

/// A pack whose queries are compiled.
pub struct Checker<'p> {
    pack: &'p Pack,
    programs: BTreeMap<Kind, Program>,
}

/// A line that breaks a rule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// The rule's id.
    pub rule: String,
    /// Its weight.
    pub severity: Severity,
    /// The file.
    pub path: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The first line of the node that was found.
    pub code: String,
    /// The rule's id, what is wrong, and what to do instead.
    pub advice: String,
}

impl<'p> Checker<'p> {
    /// Fails with the first fault of the pack's queries.
    pub fn new(pack: &'p Pack) -> Result<Self> {
        let checker = Self::despite_faults(pack);
        let first = checker.faults().next();
        first.map_or(Ok(checker), Err)
    }

    pub(super) fn despite_faults(pack: &'p Pack) -> Self {
        let compile = |(kind, grammar)| (kind, Program::compile(pack, grammar));
        Self { pack, programs: grammar::all(pack).into_iter().map(compile).collect() }
    }

    /// One for each query that none of the pack's grammars can run.
    pub(super) fn faults(&self) -> impl Iterator<Item = Error> {
        let terms = self.pack.terms.iter().map(|(name, query)| ("term", name, query));
        let rules = self.pack.rules.iter().map(|rule| ("rule", &rule.id, &rule.query));
        terms.chain(rules).enumerate().filter_map(|(part, (noun, name, query))| {
            let flaws = self.programs.values().map(|program| program.flaws.get(&part));
            let flaws = flaws.collect::<Option<Vec<_>>>()?;
            // That of the grammar for which the query seems to be meant.
            let flaw = flaws.into_iter().max_by_key(|it| (it.hint != NO_GUESS, it.row))?;
            let error = Error::input(format!("in the {noun} `{name}`, {}", flaw.what));
            Some(error.at(&self.pack.file, Some(query.line + flaw.row)).hint(&flaw.hint))
        })
    }

    /// The findings in `files`, by path and line. `all` gives the repository's files, and is
    /// called only if a rule has to look beyond the file at hand.
    pub fn check(&self, files: &Files, all: &dyn Fn() -> Result<Files>) -> Result<Vec<Finding>> {
        let others = OnceCell::new();
        let tree = || {
            let read = || Ok(Vec::from_iter(self.scans(&all()?)));
            others.get_or_init(read).as_deref().unwrap_or_default()
        };
        let paths = self.pack.except.partition(files.keys().map(String::as_str)).1;
        let judged = Vec::from_iter(self.rules().map(|(_, rule)| paths_of(rule, &paths)));
        let mut found = Vec::new();
        for scan in self.scans(files) {
            let is_for = |paths: &&Vec<&str>| paths.binary_search(&scan.path.as_str()).is_ok();
            let rules = self.rules().zip(&judged).filter(|(_, paths)| is_for(paths));
            found.extend(findings(&scan, rules.map(|(rule, _)| rule), &tree));
        }
        others.into_inner().unwrap_or(Ok::<_, Error>(Vec::new()))?;
        Ok(found)
    }

    /// What `rule` finds in `code` beside a file `given`, by any of the grammars.
    pub(super) fn try_out(&self, rule: &str, code: &str, given: &str) -> Vec<Finding> {
        let Some((part, rule)) = self.rules().find(|(_, own)| own.id == rule) else {
            return Vec::new();
        };
        let run = |program| {
            let others = [Scan::new(program, "given", given.as_bytes())];
            let scan = Scan::new(program, "example", code.as_bytes());
            findings(&scan, [(part, rule)].into_iter(), &|| &others[..])
        };
        self.programs.values().flat_map(run).collect()
    }

    fn rules(&self) -> impl Iterator<Item = (Part, &'p Rule)> {
        (self.pack.terms.len()..).zip(&self.pack.rules)
    }

    fn scans<'s>(&'s self, files: &Files) -> impl Iterator<Item = Scan<'s>> {
        files.iter().filter_map(|(path, bytes)| {
            Some(Scan::new(self.programs.get(&grammar::kind(self.pack, path)?)?, path, bytes))
        })
    }
}

impl Finding {
    /// As a KPI shows it.
    pub fn evidence(&self) -> Evidence {
        let quote = &self.code[..self.code.floor_char_boundary(LONGEST_QUOTE)];
        let quote = if quote.is_empty() { String::new() } else { format!(" (`{quote}`)") };
        Evidence::new(&self.path, self.line, format!("{}{quote}", self.advice))
    }

    /// What stays the same when it moves or is spaced anew.
    pub(super) fn identity(&self) -> (String, String) {
        (self.rule.clone(), self.code.split_whitespace().collect())
    }
}

/// Those of `paths` that `rule` is for, in their order.
fn paths_of<'f>(rule: &Rule, paths: &[&'f str]) -> Vec<&'f str> {
    let of_kind = paths.iter().copied().filter(|path| match rule.files {
        pack::Files::All => true,
        pack::Files::Code => !is_test(path),
        pack::Files::Tests => is_test(path),
    });
    let paths = rule.except.partition(of_kind).1;
    if rule.paths.is_empty() { paths } else { rule.paths.partition(paths).0 }
}

/// At most one for each rule and line.
fn findings<'r, 's>(
    scan: &Scan<'s>,
    rules: impl Iterator<Item = (Part, &'r Rule)>,
    tree: Tree<'_, 's>,
) -> Vec<Finding> {
    let finding = |rule: &str, severity, line, code: &str, advice| Finding {
        rule: rule.to_owned(),
        severity,
        path: scan.path.clone(),
        line,
        code: code.lines().next().unwrap_or_default().trim().to_owned(),
        advice,
    };
    let mut rules = rules.peekable();
    if rules.peek().is_some() && !scan.is_readable() {
        let advice = "the file is over 1 MiB, or takes over 30 s to check; split it, or list it under the pack's `except`";
        return vec![finding(UNCHECKED, Severity::Error, 1, "", format!("{UNCHECKED}: {advice}"))];
    }
    let mut found = Vec::new();
    for (part, rule) in rules {
        found.extend(scan.spots(part, tree).all().iter().map(|spot| {
            finding(&rule.id, rule.severity, spot.line, spot.text(&scan.text), rule.to_string())
        }));
    }
    found.dedup_by(|next, first| next.line == first.line && next.rule == first.rule);
    found.sort_by_key(|finding| finding.line);
    found
}
