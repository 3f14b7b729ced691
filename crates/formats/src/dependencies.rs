//! What a tree's manifests and lock files say: which projects it has, how each is installed, and
//! which packages that brings in.

mod demands;
mod locks;
mod manager;

use std::collections::{BTreeMap, BTreeSet};

use provost_core::dependency::{Ecosystem, NewPackage, Package};
use provost_core::id::Digest;

pub use self::manager::Manager;
use self::manager::{LOCKS, ecosystem_of};
use crate::Source;

/// Folders whose files are samples, or came with somebody's package.
const FOREIGN: [&str; 7] = [
    "__fixtures__",
    "fixtures",
    "node_modules",
    "site-packages",
    "testdata",
    "third_party",
    "vendor",
];

/// Files of other package managers, which a set-up command of the user's may read.
const OTHERS: &str = "Gemfile Gemfile.lock Pipfile Pipfile.lock build.gradle build.gradle.kts \
    bun.lock composer.json composer.lock deno.json deno.lock environment.yml gradle.lockfile \
    mix.exs mix.lock packages.lock.json pdm.lock pixi.lock pixi.toml pom.xml pubspec.lock pubspec.yaml";

/// The files of one tree that installing depends on, by path.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Manifests(BTreeMap<String, String>);

/// A folder that one package manager installs, with the members of its workspace.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    /// From the top of the tree, for which it is empty.
    pub dir: String,
    /// Who installs it.
    pub manager: Manager,
    /// The path of its lock file.
    pub lock: Option<String>,
    /// The shell line that installs it, in `dir`, and leaves its lock file alone.
    pub line: String,
    /// Stands for all of its manifests, lock files and the manager's settings.
    pub inputs: Digest,
    /// Stands for the parts of those that decide which packages are installed.
    pub demands: Digest,
    /// Whether installing it runs or copies the tree's own code.
    pub runs_own_code: bool,
    /// Whether installing it would do nothing.
    pub is_empty: bool,
}

impl Manifests {
    /// Whether the file at `path` is one of them.
    pub fn include(path: &str) -> bool {
        let (dir, name) = split(path);
        (ecosystem_of(path).is_some() || OTHERS.split_whitespace().any(|other| other == name))
            && !is_foreign(dir)
    }

    /// Reads `files`, each a path and its content.
    pub fn new(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        let decoded = |(path, bytes): (String, Vec<u8>)| match Source::new(&path, &bytes) {
            Ok(source) => (path, source.text().to_owned()),
            Err(_) => (path, String::from_utf8_lossy(&bytes).into_owned()),
        };
        Self(files.into_iter().map(decoded).collect())
    }

    /// The text of the file at `path`.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.0.get(path).map(String::as_str)
    }

    /// Stands for all of them.
    pub fn digest(&self) -> Digest {
        digest(self.files())
    }

    /// Stands for the parts of them that decide which packages are installed.
    pub fn demands(&self) -> Digest {
        digest(self.files().map(|(path, text)| (path, demands::of(split(path).1, text))))
    }

    /// The projects, outer ones first.
    pub fn projects(&self) -> Vec<Project> {
        let roots = self.roots();
        let owner = |path: &str| {
            let ecosystem = ecosystem_of(path)?;
            roots.keys().rfind(|(dir, own)| *own == ecosystem && is_within(path, dir))
        };
        let project = |(root, manager): (&(&str, Ecosystem), &Manager)| {
            let files = || self.files().filter(|(path, _)| owner(path) == Some(root));
            let lock = self.lock_of(root.0, *manager);
            let manifest = self.text(&join(root.0, manager.manifest())).unwrap_or_default();
            let members = files().filter(|(path, _)| split(path).1 == manager.manifest()).count();
            let is_empty = match lock.as_deref().and_then(|lock| Some((lock, self.text(lock)?))) {
                // The members of a workspace are linked to each other even so.
                Some((lock, text)) => {
                    locks::packages(lock, text).is_empty()
                        && (members < 2 || manager.only_fetches())
                }
                None => *manager == Manager::Go || demands::direct(manifest).is_empty(),
            };
            Project {
                dir: root.0.to_owned(),
                manager: *manager,
                lock,
                line: manager.line(manifest),
                inputs: digest(files()),
                demands: digest(
                    files().map(|(path, text)| (path, demands::of(split(path).1, text))),
                ),
                runs_own_code: files().any(|(path, text)| demands::runs_code(split(path).1, text)),
                is_empty,
            }
        };
        roots.iter().map(project).collect()
    }

    /// The packages that the `package.json` at the top of `project` depends on directly.
    pub fn direct(&self, project: &Project) -> Vec<String> {
        demands::direct(self.text(&join(&project.dir, "package.json")).unwrap_or_default())
    }

    /// The packages that they hold and those of `base` do not; the wholly new ones first.
    pub fn added_since(&self, base: &Self) -> Vec<NewPackage> {
        let (before, after) = (base.packages(), self.packages());
        let gone: Vec<_> = before.difference(&after).collect();
        let new = |package: &Package| {
            let is_it =
                |old: &&&Package| (old.ecosystem, &old.name) == (package.ecosystem, &package.name);
            let was = gone.iter().rfind(is_it).map(|old| old.version.clone());
            NewPackage { package: package.clone(), was }
        };
        let mut added: Vec<_> = after.difference(&before).map(new).collect();
        added.sort_by_key(|new| new.was.is_some());
        added
    }

    fn packages(&self) -> BTreeSet<Package> {
        self.files().flat_map(|(path, text)| locks::packages(path, text)).collect()
    }

    /// Each one's path and text.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// The manager of each folder and ecosystem. A member of a workspace has no lock file, and so none.
    fn roots(&self) -> BTreeMap<(&str, Ecosystem), Manager> {
        let mut roots = BTreeMap::new();
        for (name, manager) in LOCKS {
            for (path, text) in self.files().filter(|(path, _)| split(path).1 == name) {
                let dir = split(path).0;
                let Some(manifest) = self.text(&join(dir, manager.manifest())) else { continue };
                let manager = manager.release(text);
                let chosen = roots.entry((dir, manager.ecosystem())).or_insert(manager);
                if demands::names_manager(manifest, manager.program()) {
                    *chosen = manager;
                }
            }
        }
        for (dir, _) in self.files().map(|(path, _)| split(path)).filter(|it| it.1 == "go.mod") {
            roots.insert((dir, Ecosystem::Go), Manager::Go);
        }
        if self.text("package.json").is_some() {
            roots.entry(("", Ecosystem::Npm)).or_insert(Manager::NpmUnlocked);
        }
        roots
    }

    fn lock_of(&self, dir: &str, manager: Manager) -> Option<String> {
        let names = LOCKS.iter().filter(|(_, own)| own.program() == manager.program());
        names.map(|(name, _)| join(dir, name)).find(|path| self.0.contains_key(path))
    }
}

impl Project {
    /// The path of `name` in its folder.
    pub fn path(&self, name: &str) -> String {
        join(&self.dir, name)
    }

    /// Whether `path` is its folder or lies in it.
    pub fn holds(&self, path: &str) -> bool {
        is_within(path, &self.dir)
    }

    /// Whether `other` is the same project in another tree.
    pub fn is(&self, other: &Self) -> bool {
        self.dir == other.dir && self.manager.ecosystem() == other.manager.ecosystem()
    }
}

fn digest<'a>(files: impl Iterator<Item = (&'a str, impl AsRef<[u8]>)>) -> Digest {
    Digest::of(
        files.map(|(path, text)| format!("{} {path}\0", Digest::of(text))).collect::<String>(),
    )
}

/// A path's folder and name.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

fn is_within(path: &str, dir: &str) -> bool {
    std::path::Path::new(path).starts_with(dir)
}

/// Whether `path` leads through a folder that is not the project's own.
pub(crate) fn is_foreign(path: &str) -> bool {
    path.split('/').any(|folder| FOREIGN.contains(&folder))
}
