//! Words what the code says of one folder, as Markdown for one page.

mod code;

use std::collections::BTreeSet;

use provost_core::contract::META_FILE;
use provost_formats::templates::List;
use provost_index::language::{Language, is_test};

use super::markup::{code, link, list, words};
use super::subsystems::is_foreign;
use super::survey::{Survey, beside, folder_of, name_of};

/// The facts that a README must have to pass `docs check`.
pub(super) const VARIABLES: &str = "variables";
const MOST_LISTED: usize = 40;

type Wording = fn(&Facts<'_>) -> Option<String>;

/// The facts that are more than a list of files.
pub(super) const WORDED: [(&str, Wording); 12] = [
    ("api", |it| it.api()),
    ("components", |it| it.components()),
    ("contract", |it| it.contract()),
    ("contracts", |it| it.contracts()),
    ("layout", |it| it.layout()),
    ("models", |it| it.models()),
    ("pages", |it| it.pages()),
    ("routes", |it| it.routes()),
    ("subsystems", |it| it.subsystems()),
    ("test_command", |it| it.test_command()),
    ("tests", |it| it.tests()),
    (VARIABLES, |it| it.variables()),
];

/// The facts of `folder`, with links from `page`.
pub(super) struct Facts<'s> {
    pub(super) survey: &'s Survey,
    pub(super) page: &'s str,
    pub(super) folder: &'s str,
}

impl Facts<'_> {
    /// Those with this name, if there are any.
    pub(super) fn named(&self, name: &str) -> Option<String> {
        match WORDED.iter().find(|(own, _)| *own == name) {
            Some((_, word)) => word(self),
            None => self.files(self.survey.templates.lists.get(name)?),
        }
    }

    /// The files in the folder, each with its path from there.
    fn paths(&self) -> impl Iterator<Item = (&str, &str)> {
        self.survey.paths.iter().filter_map(|path| match self.folder {
            "" => Some((path.as_str(), path.as_str())),
            folder => Some((path.as_str(), path.strip_prefix(folder)?.strip_prefix('/')?)),
        })
    }

    fn files(&self, List { lead, files }: &List) -> Option<String> {
        let mut found = files.partition(self.paths().map(|(path, _)| path)).0;
        found.retain(|path| !is_test(path) && !is_foreign(path) && name_of(path) != "__init__.py");
        list(lead, found.into_iter().map(code).collect(), MOST_LISTED)
    }

    /// Its folders, and then its source files.
    fn layout(&self) -> Option<String> {
        let mut entries = BTreeSet::new();
        for (path, inside) in self.paths().filter(|(_, inside)| !inside.starts_with('.')) {
            match inside.split_once('/') {
                // A folder that only this command has filled is no part of a subsystem.
                Some(_) if !self.folder.is_empty() && !Language::of(path).is_code() => false,
                Some((_, rest)) => entries.insert((false, &path[..path.len() - rest.len()])),
                None => Language::of(path).is_code() && entries.insert((true, path)),
            };
        }
        list("It holds", entries.into_iter().map(|(_, path)| code(path)).collect(), MOST_LISTED)
    }

    fn subsystems(&self) -> Option<String> {
        let entry = |(folder, readme): (&String, &String)| match self.survey.paths.contains(readme)
        {
            true => link(folder, self.page, readme),
            false => code(&format!("{folder}/")),
        };
        list("The subsystems are", self.survey.subsystems.iter().map(entry).collect(), usize::MAX)
    }

    fn pages(&self) -> Option<String> {
        let pages =
            self.survey.templates.pages.iter().filter_map(|topic| {
                Some(link(&topic.title, self.page, self.survey.place_of(topic)?))
            });
        list("More is in", pages.collect(), usize::MAX)
    }

    /// It points to the rules, since a copy of them here would be a second contract.
    fn contract(&self) -> Option<String> {
        let own = self.survey.contract_of(self.page).and_then(|it| it.meta.clone());
        let meta = own.unwrap_or_else(|| beside(self.page, META_FILE));
        let meta = self.survey.paths.contains(&meta).then(|| link(META_FILE, self.page, &meta))?;
        Some(format!("The rules for agents, and the owner to ask, are in {meta}."))
    }

    fn contracts(&self) -> Option<String> {
        let metas = self.paths().map(|(path, _)| path).filter(|path| name_of(path) == META_FILE);
        let entry = |meta: &str| {
            let owner = match self.survey.contracts.iter().find(|it| it.file() == meta) {
                Some(contract) => contract.owner.as_ref(),
                None => {
                    let mut owners = self.survey.writing.owners.iter();
                    owners.find(|(readme, _)| folder_of(readme) == folder_of(meta)).map(|it| it.1)
                }
            };
            let owner = owner.map(|owner| format!(", owned by {}", words(owner)));
            link(meta, self.page, meta) + &owner.unwrap_or_default()
        };
        let metas = metas.filter(|path| !is_test(path)).map(entry);
        list("What an agent may change is set in", metas.collect(), usize::MAX)
    }

    fn test_command(&self) -> Option<String> {
        Some(format!("The tests run with {}.", code(self.survey.test.as_ref()?)))
    }

    /// Those in the folder, and those elsewhere that are named after it.
    fn tests(&self) -> Option<String> {
        let name = name_of(self.folder);
        let is_named = |path: &&str| {
            path.split('/').any(|part| part == name)
                || name_of(path).split(['_', '.', '-']).any(|word| word == name)
        };
        let tests = self.survey.paths.iter().map(String::as_str).filter(is_named);
        let tests = tests.filter(|path| is_test(path) && Language::of(path).is_code());
        list("Its test files are", tests.map(code).collect(), MOST_LISTED)
    }
}
