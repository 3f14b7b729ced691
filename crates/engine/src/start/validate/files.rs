//! Finds the files to validate, and tells what kind each is.

use std::fs;
use std::path::{Path, PathBuf};

use provost_core::Result;
use provost_core::id::CommitId;
use provost_formats::{Source, contract, knowledge};
use provost_workspace::Repository;

use crate::Home;
use crate::knowledge::OWN_FOLDER;
use crate::start::packs::PACKS_DIR;
use crate::start::policies::POLICIES_DIR;
use crate::start::rules::{LANES_DIR, SETTINGS_FILE, WORKFLOWS_DIR, sources};
use crate::start::source::read_source;

const FOLDERS: [(&str, Kind); 4] = [
    (LANES_DIR, Kind::Lane),
    (POLICIES_DIR, Kind::Policy),
    (WORKFLOWS_DIR, Kind::Workflow),
    (PACKS_DIR, Kind::Pack),
];
const DATA: &[&str] = &["yaml", "yml", "json"];
const KNOWLEDGE: [knowledge::Kind; 2] = [knowledge::Kind::Facts, knowledge::Kind::Rules];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Settings,
    Lane,
    Policy,
    Workflow,
    Profile,
    Plan,
    Pack,
    Broker,
    /// A README or its meta file, which is read together with the others of its tree.
    Contract,
    Knowledge(knowledge::Kind),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    User,
    Repository,
    /// It was named, and lies where no run looks.
    Nobody,
}

pub(super) struct File {
    pub(super) kind: Kind,
    pub(super) owner: Owner,
    /// As messages show it.
    pub(super) path: PathBuf,
    pub(super) source: Result<Source>,
}

impl File {
    pub(super) fn text(&self) -> &str {
        self.source.as_ref().map_or("", Source::text)
    }

    pub(super) fn stem(&self) -> &str {
        self.path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
    }

    fn read(kind: Kind, owner: Owner, root: &Path, path: PathBuf) -> Self {
        Self { kind, owner, source: read_source(root, &path), path }
    }
}

pub(super) fn of_user(home: &Home) -> Vec<File> {
    let (root, config) = (Path::new(""), home.config_file());
    let policies = listed(root, &config.with_file_name("policies"), DATA);
    let profiles = listed(root, &home.profiles_dir(), &["toml"]);
    (config.exists().then_some((Kind::Settings, config)).into_iter())
        .chain(policies.into_iter().map(|path| (Kind::Policy, path)))
        .chain(profiles.into_iter().map(|path| (Kind::Profile, path)))
        .map(|(kind, path)| File::read(kind, Owner::User, root, path))
        .collect()
}

pub(super) fn on_disk(root: &Path) -> Vec<File> {
    let settings =
        root.join(SETTINGS_FILE).exists().then(|| (Kind::Settings, SETTINGS_FILE.into()));
    let others = FOLDERS.into_iter().flat_map(|(dir, kind)| {
        listed(root, Path::new(dir), DATA).into_iter().map(move |path| (kind, path))
    });
    let broker = crate::start::routing::BROKER_FILE;
    let broker = root.join(broker).exists().then(|| (Kind::Broker, broker.into()));
    let all = settings.into_iter().chain(others).chain(broker).chain(knowledge_in(root));
    all.map(|(kind, path)| File::read(kind, Owner::Repository, root, path)).collect()
}

pub(super) fn at_commit(repository: &Repository, commit: &CommitId) -> Result<Vec<File>> {
    let mut all = Vec::new();
    if let Some(bytes) = repository.read_at(commit, SETTINGS_FILE)? {
        all.push((Kind::Settings, Source::new(SETTINGS_FILE, &bytes)?));
    }
    for (dir, kind) in FOLDERS {
        all.extend(sources(repository, commit, dir)?.into_iter().map(|source| (kind, source)));
    }
    for (kind, path) in knowledge_in(repository.root()) {
        if let Some(bytes) = repository.read_at(commit, &path.to_string_lossy())? {
            all.push((kind, Source::new(path, &bytes)?));
        }
    }
    let file = |(kind, source): (Kind, Source)| File {
        kind,
        owner: Owner::Repository,
        path: source.path().to_owned(),
        source: Ok(source),
    };
    Ok(all.into_iter().map(file).collect())
}

/// Adds the file at `real` to `files` unless it is among them, and returns the path that it goes by.
pub(super) fn name(files: &mut Vec<File>, root: &Path, real: &Path) -> PathBuf {
    let is_it = |file: &&File| root.join(&file.path).canonicalize().is_ok_and(|path| path == real);
    if let Some(file) = files.iter().find(is_it) {
        return file.path.clone();
    }
    let path = real.strip_prefix(root).unwrap_or(real);
    let file = File::read(Kind::Lane, Owner::Nobody, root, path.to_owned());
    files.push(File { kind: kind_of(real, file.text()), ..file });
    path.to_owned()
}

/// The files of facts and rules that the working tree has.
fn knowledge_in(root: &Path) -> impl Iterator<Item = (Kind, PathBuf)> {
    let paths = listed(root, Path::new(OWN_FOLDER), &["json"]).into_iter();
    paths.filter_map(|path| Some((knowledge_kind(&path)?, path)))
}

fn knowledge_kind(path: &Path) -> Option<Kind> {
    let name = path.file_name()?;
    KNOWLEDGE.into_iter().find(|kind| name.eq_ignore_ascii_case(kind.file())).map(Kind::Knowledge)
}

/// By its folder, or else by its name or its keys.
fn kind_of(path: &Path, text: &str) -> Kind {
    let is_in = |folder: &str| path.parent().is_some_and(|parent| parent.ends_with(folder));
    let has = |key: &str| {
        let is_key = |line: &str| {
            let rest = line.trim_start_matches(|c: char| c.is_whitespace() || c == '-');
            rest.strip_prefix(key).is_some_and(|rest| rest.trim_start().starts_with([':', '=']))
        };
        text.lines().any(is_key) || text.contains(&format!("\"{key}\":"))
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_rules = has("ai_collaboration") || has("aicollaboration");
    if contract::is_source(&name) || name.contains(".meta.") || has_rules {
        return Kind::Contract;
    }
    if has_ending(path, &["toml"]) {
        let is_profile = is_in("agents") || has("program") || has("headless");
        return if is_profile { Kind::Profile } else { Kind::Settings };
    }
    let folders = [
        ("lanes", Kind::Lane),
        ("policies", Kind::Policy),
        ("workflows", Kind::Workflow),
        ("packs", Kind::Pack),
    ];
    let keys = [
        ("query", Kind::Pack),
        ("default_provider", Kind::Broker),
        ("tasks", Kind::Plan),
        ("nodes", Kind::Workflow),
        ("policies", Kind::Policy),
        ("effect", Kind::Policy),
        ("lane", Kind::Lane),
    ];
    let usual = if has_ending(path, &["json"]) { Kind::Plan } else { Kind::Lane };
    (folders.into_iter().find(|(folder, _)| is_in(folder)))
        .or_else(|| Some(("", knowledge_kind(path).filter(|_| text.contains("_items\""))?)))
        .or_else(|| keys.into_iter().find(|(key, _)| has(key)))
        .map_or(usual, |(_, kind)| kind)
}

/// The files in `dir`, under `root`, that have one of these endings.
fn listed(root: &Path, dir: &Path, endings: &[&str]) -> Vec<PathBuf> {
    let entries = fs::read_dir(root.join(dir)).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| dir.join(entry.file_name())).collect();
    paths.retain(|path| has_ending(path, endings) && root.join(path).is_file());
    paths.sort();
    paths
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|it| own.eq_ignore_ascii_case(it)))
}
