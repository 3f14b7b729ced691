//! All that the drafts of one tree are made from.

use std::collections::{BTreeMap, BTreeSet};

use provost_core::Result;
use provost_core::contract::{Contract, Contracts, META_FILE};
use provost_core::id::TreeId;
use provost_core::lane::Forbidden;
use provost_core::writing::Writing;
use provost_formats::templates::{Part, Templates, Topic};
use provost_gates::docs::{Project, Template, gist};
use provost_workspace::Store;

use super::draft::{Entry, Outline, draft};
use super::facts::Facts;
use super::markup::{one_line, words};
use super::{meta, subsystems};

const README: &str = "README.md";
/// The request in a section that no template knows.
const ANY: &str = "Write this section.";

/// A tree, with the files that are to be added to it.
pub(super) struct Survey {
    pub(super) project: Project,
    pub(super) contracts: Contracts,
    pub(super) templates: Templates,
    pub(super) writing: Writing,
    /// The files that an agent may see, and those that are to be written.
    pub(super) paths: BTreeSet<String>,
    /// The folder of each subsystem, with its README, which need not exist.
    pub(super) subsystems: BTreeMap<String, String>,
    /// The command that runs the tests, if it is fit to show.
    pub(super) test: Option<String>,
}

impl Survey {
    /// `tree`, less what is `hidden` from an agent.
    pub(super) fn of(store: &Store, tree: &TreeId, hidden: &Forbidden) -> Result<Self> {
        let (project, files) = (Project::at(store, tree)?, store.files(tree)?);
        let test = provost_gates::detect(&files, &|path| store.read(tree, path).ok().flatten());
        let mut survey = Self {
            contracts: contracts(store, tree)?,
            project,
            templates: Templates::builtin()?,
            writing: Writing::default(),
            paths: files.into_iter().filter(|path| !hidden.covers(path.as_ref())).collect(),
            subsystems: BTreeMap::new(),
            test: test.filter(|line| !line.contains(['\n', ';'])),
        };
        let declared = survey.contracts.iter().filter(|it| it.meta.is_some());
        let declared = declared.map(|it| it.folder.clone()).filter(|folder| !folder.is_empty());
        let found = subsystems::of(survey.paths.iter().map(String::as_str));
        let with_readme = |folder: String| (folder.clone(), survey.readme_of(&folder));
        survey.subsystems = found.into_iter().chain(declared).map(with_readme).collect();
        Ok(survey)
    }

    /// The same, once `pages` and their meta files are there.
    pub(super) fn expecting(mut self, pages: &[String], writing: Writing) -> Self {
        let metas: Vec<_> = pages.iter().filter_map(|page| self.new_meta(page)).collect();
        self.paths.extend(pages.iter().cloned().chain(metas));
        Self { writing, ..self }
    }

    /// The README of `folder`: the one that its contract names, the one that it has, or a new one.
    pub(super) fn readme_of(&self, folder: &str) -> String {
        let declared = self.contracts.iter().find(|it| it.folder == folder).map(|it| &it.readme);
        let usual = within(folder, README);
        declared.map_or_else(|| self.spelt(&usual).unwrap_or(&usual), String::as_str).to_owned()
    }

    /// Where the project has the page on `topic`.
    pub(super) fn place_of(&self, topic: &Topic) -> Option<&str> {
        [&topic.path].into_iter().chain(&topic.also).find_map(|path| self.spelt(path))
    }

    pub(super) fn contract_of(&self, readme: &str) -> Option<&Contract> {
        self.contracts.iter().find(|it| it.readme == readme)
    }

    /// The meta file that `page` is to get. One that exists is policy, and is never touched.
    pub(super) fn new_meta(&self, page: &str) -> Option<String> {
        let has_one = self.contract_of(page).is_some_and(|it| it.meta.is_some());
        (!has_one && self.topic(page).is_none()).then(|| beside(page, META_FILE))
    }

    pub(super) fn facts<'s>(&'s self, page: &'s str) -> Facts<'s> {
        let folder = match (self.contract_of(page), self.topic(page)) {
            (_, Some(_)) => "",
            (Some(contract), None) => &contract.folder,
            (None, None) => folder_of(page),
        };
        Facts { survey: self, page, folder }
    }

    /// `page` and its new meta file as an agent is to find them, given what is `saved` of it.
    pub(super) fn draft(&self, page: &str, saved: &[u8]) -> Result<BTreeMap<String, String>> {
        let facts = self.facts(page);
        let outline = match self.topic(page) {
            Some(topic) => {
                // A page of the project's own making keeps its own headings.
                let is_required = saved.trim_ascii().is_empty();
                let parts = topic.parts.iter().filter(|_| is_required).cloned();
                let entries = parts.map(|part| Entry { part, aliases: Vec::new(), is_required });
                Outline { title: topic.title.clone(), entries: entries.collect(), is_readme: false }
            }
            None => self.outline(page, facts.folder),
        };
        let meta = self.new_meta(page).map(|path| (path, meta::new(&facts)));
        let text = draft(page, saved, &outline, &facts)?;
        Ok([(page.to_owned(), text)].into_iter().chain(meta).collect())
    }

    /// The sections of a README: its template's, or those that its meta file requires.
    fn outline(&self, readme: &str, folder: &str) -> Outline {
        let contract = self.contract_of(readme).filter(|it| it.meta.is_some());
        let template =
            contract.and_then(|it| it.kind).map_or(usual_template(readme), Template::from);
        let Templates { root, subsystem, .. } = &self.templates;
        let parts = if template == Template::Root { [root, subsystem] } else { [subsystem, root] };
        let entry = |key: &str, heading: Option<&str>, description: Option<&str>, is_required| {
            let usual = template.headings(key, None);
            let is_usual = |part: &&Part| usual.iter().any(|it| gist(it) == gist(&part.heading));
            let part = parts.into_iter().flatten().find(is_usual);
            let mut aliases = template.headings(key, heading);
            let part = Part {
                heading: capitalised(&one_line(&aliases.remove(0))),
                ask: description
                    .map(words)
                    .or(part.map(|it| it.ask.clone()))
                    .unwrap_or(ANY.to_owned()),
                facts: part.map(|it| it.facts.clone()).unwrap_or_default(),
            };
            Entry { part, aliases, is_required }
        };
        let entries = match contract.and_then(|it| it.sections.as_ref()) {
            Some(listed) => (listed.iter())
                .map(|it| {
                    entry(&it.key, it.heading.as_deref(), it.description.as_deref(), it.required)
                })
                .collect(),
            // A new meta file lists the sections, and so allows their shorter headings.
            None => (template.sections().iter())
                .map(|it| entry(it.key, contract.map(|_| it.heading), None, true))
                .collect(),
        };
        let name = contract.and_then(|it| it.name.as_deref()).unwrap_or(name_of(folder));
        let title = match template {
            Template::Root => words(&self.writing.project),
            Template::Subsystem => format!("{} Subsystem", words(&capitalised(name))),
            Template::Component => words(&capitalised(name)),
        };
        Outline { title, entries, is_readme: true }
    }

    fn topic(&self, page: &str) -> Option<&Topic> {
        let is_at = |path: &String| path.eq_ignore_ascii_case(page);
        let mut topics = self.templates.pages.iter();
        let topic = topics.find(|it| is_at(&it.path) || it.also.iter().any(is_at));
        topic.filter(|_| self.contract_of(page).is_none_or(|it| it.meta.is_none()))
    }

    /// The file at `path` as the tree spells its name.
    fn spelt(&self, path: &str) -> Option<&str> {
        let is_alike =
            |it: &&String| it.eq_ignore_ascii_case(path) && folder_of(it) == folder_of(path);
        self.paths.get(path).or_else(|| self.paths.iter().find(is_alike)).map(String::as_str)
    }
}

/// The contracts of `tree`.
pub(super) fn contracts(store: &Store, tree: &TreeId) -> Result<Contracts> {
    let files = store.files(tree)?;
    let sources =
        files.iter().map(String::as_str).filter(|it| provost_formats::contract::is_source(it));
    let sources = store.read_all(tree, sources)?.into_iter().collect();
    Ok(provost_formats::contract::read(&files, sources).contracts)
}

/// The template that the place of a README suggests.
pub(super) fn usual_template(readme: &str) -> Template {
    if folder_of(readme).is_empty() { Template::Root } else { Template::Subsystem }
}

fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(super) fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The file `name` in the folder of `path`.
pub(super) fn beside(path: &str, name: &str) -> String {
    within(folder_of(path), name)
}

fn within(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
