//! A contract while its files are read, and the faults that were met on the way.

use provost_core::Error;
use provost_core::contract::{Clause, Contract, Level, Reach, Reading, Statement};
use provost_core::error::Place;

use super::listing::Listing;
use super::rules::{Point, Topic};
use super::scopes::{Listed, Site};
use super::{Found, MOST_POINTS, asks, is_readme};

/// A longer statement is cut. It is for an agent to read, and the file has all of it.
const LONGEST_STATEMENT: usize = 2000;

pub(super) struct Draft<'a> {
    pub(super) contract: Contract,
    pub(super) problems: Vec<Error>,
    pub(super) obstacles: Vec<Error>,
    pub(super) warnings: Vec<Error>,
    pub(super) listing: &'a Listing<'a>,
    /// The file that is being read.
    pub(super) file: &'a str,
}

impl<'a> Draft<'a> {
    pub(super) fn new(listing: &'a Listing<'a>, file: &'a str) -> Self {
        let (problems, obstacles, warnings) = Default::default();
        Self { contract: Contract::default(), problems, obstacles, warnings, listing, file }
    }

    pub(super) fn site(&self) -> Site<'_, 'a> {
        let (listing, file) = (self.listing, self.file);
        Site { listing, file, folder: &self.contract.folder, is_readme: is_readme(file) }
    }

    pub(super) fn statement(&self, text: &str, line: usize) -> Statement {
        let mut text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        text.truncate(text.floor_char_boundary(LONGEST_STATEMENT));
        Statement { text, place: Place { path: self.file.into(), line: Some(line) } }
    }

    /// Notes a fault. A README is written for people, so each of its faults is only a warning.
    pub(super) fn fault(&mut self, error: Error, line: usize) {
        let faults = if is_readme(self.file) { &mut self.warnings } else { &mut self.problems };
        faults.push(error.at(self.file, Some(line)));
    }

    /// Notes a fault through which a ban or a requirement may be lost.
    pub(super) fn obstacle(&mut self, error: Error, line: usize) {
        if !is_readme(self.file) {
            self.obstacles.push(error.clone().at(self.file, Some(line)));
        }
        self.fault(error, line);
    }

    pub(super) fn warn(&mut self, warning: Error, line: usize) {
        self.warnings.push(warning.at(self.file, Some(line)));
    }

    /// Goes on with the AI rules of the README at `file`.
    pub(super) fn take_rules(&mut self, file: &'a str, points: Vec<Point>) {
        self.file = file;
        if let Some(first_lost) = points.get(MOST_POINTS) {
            let words = format!("AI rules past the first {MOST_POINTS} are not read");
            let hint = "name folders in place of their files, or move rules to those folders";
            self.warn(Error::input(words).hint(hint), first_lost.line);
        }
        for Point { topic, text, line } in points.into_iter().take(MOST_POINTS) {
            match topic {
                Some(topic) => self.add(topic, &text, line),
                // Free prose is passed on, and asks nothing of a gate.
                None => self.contract.change_policy.push(self.statement(&text, line)),
            }
        }
    }

    pub(super) fn add(&mut self, topic: Topic, text: &str, line: usize) {
        let said = self.statement(text, line);
        match topic {
            Topic::Scope(level) => self.add_scope(level, said, line),
            Topic::Reading => self.add_reading(&said, line),
            Topic::Policy => {
                asks::note(&mut self.contract.asks, &said);
                self.contract.change_policy.push(said);
            }
            Topic::Invariant => self.contract.invariants.push(said),
            Topic::Owner => drop(self.contract.owner.get_or_insert(said.text)),
        }
    }

    fn add_scope(&mut self, level: Level, said: Statement, line: usize) {
        let Listed { paths, is_whole } = self.site().listed(&said.text);
        let mut reaches = Vec::new();
        match self.site().scope(&paths) {
            Ok(scope) => reaches.extend((!scope.is_empty()).then_some(Reach::Paths(scope))),
            Err(error) if level == Level::Allowed => return self.fault(error, line),
            Err(error) => return self.obstacle(error, line),
        }
        if !is_whole {
            let code = said.text.split('`').skip(1).step_by(2);
            let mentioned = code.filter_map(|it| self.site().find(it));
            let likely = self.listing.suggest(&said.text, &self.contract.folder);
            let mut known: Vec<_> = paths.iter().filter_map(|it| self.site().find(it)).collect();
            let mut suggested = Vec::new();
            for glob in mentioned.chain(likely) {
                let path = glob.trim_end_matches("/**").to_owned();
                if !known.contains(&path) {
                    known.push(path);
                    suggested.push(glob);
                }
            }
            reaches.push(Reach::Prose { suggested });
        }
        for reach in reaches {
            // A README often says again what its meta file does.
            let is_known = matches!(reach, Reach::Paths(_))
                && self.contract.clauses.iter().any(|it| (it.level, &it.reach) == (level, &reach));
            if !is_known {
                self.contract.clauses.push(Clause { level, said: said.clone(), reach });
            }
        }
    }

    fn add_reading(&mut self, said: &Statement, line: usize) {
        let Listed { paths, .. } = self.site().listed(&said.text);
        if paths.is_empty() {
            self.contract.pre_reading.push(Reading { said: said.clone(), file: None });
        }
        for path in &paths {
            let found = self.site().find(path);
            if found.is_none() && !path.contains('*') {
                let warning = Error::input(format!("the pre-reading `{path}` does not exist"));
                self.warn(warning.hint("correct the path, or take it off the list"), line);
            }
            let file = found.filter(|it| self.listing.has_file(it));
            let said = if paths.len() == 1 { said.clone() } else { self.statement(path, line) };
            if file.is_none() || self.contract.pre_reading.iter().all(|it| it.file != file) {
                self.contract.pre_reading.push(Reading { said, file });
            }
        }
    }

    /// The contract, with its faults handed to `found`.
    pub(super) fn finish(mut self, found: &mut Found) -> Contract {
        let clauses = self.contract.clauses.iter();
        self.warnings.extend(clauses.filter_map(|clause| doubt(&self.contract, clause)));
        for faults in [&mut self.problems, &mut self.warnings] {
            faults.sort_by_key(|it| it.place.as_ref().map(|at| (at.path.clone(), at.line)));
        }
        found.problems.append(&mut self.problems);
        found.obstacles.append(&mut self.obstacles);
        found.warnings.append(&mut self.warnings);
        self.contract
    }
}

/// Why `clause` does less than its author may think.
fn doubt(contract: &Contract, Clause { level, said, reach }: &Clause) -> Option<Error> {
    let (name, text) = (level.name(), &said.text);
    let warning = match reach {
        Reach::Prose { suggested } => {
            let hint = match suggested.as_slice() {
                [] if contract.folder.is_empty() => {
                    "write it as a path, such as `src/auth/**`".into()
                }
                [] => format!("write it as a path, such as `{}/NAME/**`", contract.folder),
                globs => format!("write it as a path, perhaps `{}`", globs.join("`, `")),
            };
            let words = format!("this {name} scope is prose, and not enforceable: {text}");
            Error::input(words).hint(hint)
        }
        Reach::Paths(scope) if *level == Level::Allowed => {
            let covers = |it: &&Clause| {
                it.scope().is_some_and(|bound| scope.overlaps(bound) && scope.is_within(bound))
            };
            let stricter = contract.clauses.iter().filter(|it| it.level > *level).find(covers)?;
            let (name, place) = (stricter.level.name(), &stricter.said.place);
            Error::input(format!("this allowed scope has no effect, as it is {name} by {place}"))
                .hint("within one contract the stricter scope wins; narrow that one")
        }
        Reach::Paths(_) => return None,
    };
    Some(Error { place: Some(said.place.clone()), ..warning })
}
