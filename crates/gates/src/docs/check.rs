//! Holds every page against the code, and weighs each false claim by the page that makes it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use provost_core::Error;
use provost_core::contract::{Contract, Contracts};
use provost_index::language::{self, Language};

use super::code::Code;
use super::page::Page;
use super::paths::Paths;
use super::project::{Project, is_readme, is_set_aside};
use super::sections;

/// What a check of the docs found.
#[derive(Debug, Default)]
pub struct Report {
    /// The pages that it read.
    pub pages: Vec<String>,
    /// Where the docs and the code disagree.
    pub problems: Vec<Error>,
    /// Where they may.
    pub warnings: Vec<Error>,
}

/// Something that a page says and the project does not bear out.
pub(super) struct Claim {
    /// What a comment has to name to exempt it.
    name: String,
    line: usize,
    pub(super) doubt: Doubt,
    fault: Error,
}

/// How likely a page is to speak of something else than its project, such as the reader's own code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    None,
    Some,
    Much,
    /// Even if it is of the project, nobody goes wrong by it.
    Harmless,
}

pub(super) struct Checker<'p> {
    pub(super) project: &'p Project,
    pub(super) contracts: &'p Contracts,
    pub(super) code: Code<'p>,
    pub(super) paths: Paths<'p>,
    pub(super) flag_prefixes: Vec<&'p str>,
    /// Every Markdown file, since a link may lead into any.
    pages: BTreeMap<&'p str, OnceCell<Page<'p>>>,
    /// The READMEs that are contracts, all of whose names are taken to be the project's.
    binding: BTreeSet<&'p str>,
}

/// Holds the docs of `project` against its code and its `contracts`.
pub fn check(project: &Project, contracts: &Contracts) -> Report {
    let checker = Checker::new(project, contracts);
    let mut report = Report::default();
    for path in project.paths().filter(|path| checker.is_page(path)) {
        if let Some(page) = checker.page(path) {
            checker.check_page(page, &mut report);
        }
    }
    for contract in contracts.iter() {
        checker.check_contract(contract, &mut report);
    }
    if report.pages.is_empty() && contracts.is_empty() {
        let fault = Error::input("the project has no README.md that can be read");
        report.problems.push(fault.at("README.md", None).hint("`provost docs write` drafts one"));
    }
    checker.undocumented(&mut report);
    for faults in [&mut report.problems, &mut report.warnings] {
        faults.sort_by_key(|it| it.place.clone().map(|place| (place.path, place.line)));
    }
    report
}

impl<'p> Checker<'p> {
    fn new(project: &'p Project, contracts: &'p Contracts) -> Self {
        let flag_prefixes =
            Vec::from_iter(contracts.iter().filter_map(|it| it.asks.flag_prefix.as_deref()));
        let markdown = project.paths().filter(|path| Language::of(path) == Language::Markdown);
        let mut checker = Self {
            project,
            contracts,
            code: Code::of(project, &flag_prefixes),
            paths: Paths::of(project),
            flag_prefixes,
            pages: markdown.map(|path| (path, OnceCell::new())).collect(),
            binding: BTreeSet::new(),
        };
        let is_binding = |path: &&str| {
            let follows = |page| sections::follows(page, sections::usual(path));
            checker.contract_of(path).is_some_and(|it| it.meta.is_some())
                || is_readme(path) && checker.page(path).is_some_and(follows)
        };
        checker.binding = project.paths().filter(is_binding).collect();
        checker
    }

    pub(super) fn page(&self, path: &str) -> Option<&Page<'p>> {
        let (path, page) = self.pages.get_key_value(path)?;
        let text = self.project.text(path)?;
        Some(page.get_or_init(|| Page::read(path, text)))
    }

    /// Whether the code has `word`. For a contract, a comment or a test is not enough.
    pub(super) fn knows(&self, page: &Page<'_>, word: &str) -> bool {
        let is_of_tests = word.to_lowercase().starts_with("test");
        match self.binding.contains(page.path) && !is_of_tests {
            true => self.code.uses(word),
            false => self.code.mentions(word),
        }
    }

    /// Whether `page` is likelier to describe this code than to guide a user of it.
    pub(super) fn is_of_the_code(&self, page: &Page<'_>) -> bool {
        is_readme(page.path) || self.contracts.iter().any(|it| it.meta.is_some())
    }

    fn contract_of(&self, readme: &str) -> Option<&'p Contract> {
        self.contracts.iter().find(|it| it.readme == readme)
    }

    fn is_page(&self, path: &str) -> bool {
        let is_manual = pattern!(r"(?i)^(docs?/|(architecture|contributing)\.md$)").is_match(path);
        let is_a_tools = path.starts_with('.');
        self.contract_of(path).is_some()
            || (is_readme(path) || is_manual)
                && !(is_a_tools || is_set_aside(path) || language::is_test(path))
    }

    fn check_page(&self, page: &Page<'_>, report: &mut Report) {
        report.pages.push(page.path.to_owned());
        report.problems.extend(sections::faults(page, self.contract_of(page.path)));
        let mut claims = self.links(page);
        if !is_of_another_time(page.path) {
            let named = [self.named_paths(page), self.symbols(page), self.named_variables(page)];
            let is_current = |it: &Claim| !page.over(it.line).any(is_of_another_time);
            claims.extend(named.into_iter().flatten().filter(is_current));
        }
        claims.sort_by_key(|it| (it.doubt, it.line));
        let mut seen = BTreeSet::new();
        claims.retain(|it| !page.ignores(&it.name) && seen.insert(it.fault.message.clone()));
        let is_binding = self.binding.contains(page.path);
        for Claim { line, doubt, fault, .. } in claims {
            let faults = match (doubt, is_binding) {
                (Doubt::None, _) | (Doubt::Some | Doubt::Much, true) => &mut report.problems,
                (Doubt::Some, false) if !self.is_of_the_code(page) => continue,
                (Doubt::Some, false) | (Doubt::Harmless, true) => &mut report.warnings,
                (Doubt::Much | Doubt::Harmless, false) => continue,
            };
            faults.push(fault.at(page.path, Some(line)));
        }
    }

    fn check_contract(&self, contract: &Contract, report: &mut Report) {
        let readme = &contract.readme;
        if self.project.text(readme).is_none() {
            let (what, hint) = match self.project.has_file(readme) {
                true => ("cannot be read", "it must be a text file of at most 2 MiB, and no link"),
                false => ("does not exist", "write it, or correct `location`"),
            };
            let fault = Error::input(format!("its README, `{readme}`, {what}")).hint(hint);
            report.problems.push(fault.at(contract.file(), Some(1)));
        }
    }
}

/// Whether a page or a section tells of what was or will be, and so may name what is not.
pub(super) fn is_of_another_time(name: &str) -> bool {
    let other = pattern!(
        r"(?ix)\b( change[-_\ ]?log | release[-_\ ]notes | roadmap | adrs? | rfcs? | migration[-_\ ]guide
                 | migrating | upgrading | deprecated | removed | planned | future | non-goals )\b"
    );
    other.is_match(name)
}

impl Claim {
    pub(super) fn new(
        name: &str,
        line: usize,
        doubt: Doubt,
        message: String,
        hint: impl Into<String>,
    ) -> Self {
        Self { name: name.to_owned(), line, doubt, fault: Error::input(message).hint(hint) }
    }

    /// The same, with at least this `doubt`.
    pub(super) fn doubted(self, doubt: Doubt) -> Self {
        Self { doubt: self.doubt.max(doubt), ..self }
    }
}
