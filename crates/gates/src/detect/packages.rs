//! The packages of a repository, and which of them need which.

use std::collections::{BTreeMap, BTreeSet};

use provost_core::suite::{Suite, all_of, is_in};

use super::tree::Tree;
use super::{cargo, go, make, node, python};
use crate::scripts::joined;

/// The files that make a folder a project.
const MANIFESTS: [&str; 7] = [
    cargo::MANIFEST,
    node::MANIFEST,
    "go.mod",
    "pyproject.toml",
    "setup.py",
    "requirements.txt",
    "manage.py",
];

/// Names are looked up among the packages of one of these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Toolchain {
    Cargo,
    Go,
    Node,
    Python,
}

/// What one toolchain sees in one folder.
pub(super) struct Package {
    toolchain: Toolchain,
    /// What others depend on it as.
    pub(super) id: Option<String>,
    /// All that it depends on, from the repository or not.
    pub(super) uses: BTreeSet<String>,
    /// The paths outside its folder that its manifests mention.
    links: Vec<String>,
    pub(super) suite: Suite,
}

impl Package {
    /// The package that is `tree`, and that the first of its `manifests` stands for.
    pub(super) fn new(toolchain: Toolchain, tree: &Tree, manifests: &[&str]) -> Self {
        let texts = manifests.iter().map(|name| tree.text(name)).collect::<Vec<_>>().join("\n");
        let links = pattern!(r"(?:\.\./)+[\w@./-]+").find_iter(&texts);
        let manifest = manifests.iter().find(|name| tree.has(name) && !tree.dir.is_empty());
        let suite = Suite {
            name: Suite::name_for(&tree.dir).to_owned(),
            dir: tree.dir.clone(),
            manifest: manifest.map(|name| (*name).to_owned()),
            ..Suite::default()
        };
        let links = links.map(|link| joined(&tree.dir, link.as_str())).collect();
        Self { toolchain, id: None, uses: BTreeSet::new(), links, suite }
    }

    fn needs(&self, other: &Self) -> bool {
        let dir = &other.suite.dir;
        let is_linked = |link: &String| !dir.is_empty() && (link == dir || is_in(dir, link));
        let is_used = |id: &String| self.toolchain == other.toolchain && self.uses.contains(id);
        *dir != self.suite.dir && (other.id.iter().any(is_used) || self.links.iter().any(is_linked))
    }
}

/// Whether there is a project in some folder below the root.
pub(super) fn may_be_several(files: &[String]) -> bool {
    let mut names = files.iter().filter_map(|file| Some(file.rsplit_once('/')?.1));
    names.any(|name| MANIFESTS.contains(&name))
}

/// A suite for each folder that has a package, in order.
pub(super) fn of(root: &Tree) -> Vec<Suite> {
    let is_telling = |file: &&str| {
        let name = file.rsplit('/').next().unwrap_or(file);
        MANIFESTS.contains(&name)
            || pattern!(r"^(tsconfig\.json|setup\.cfg|\.?mypy\.ini)$").is_match(name)
    };
    root.load(root.files.iter().copied().filter(is_telling));

    let mut packages = project(root, &[]);
    let members: Vec<_> = packages.iter().map(|package| package.suite.dir.clone()).collect();
    let members: Vec<_> = members.into_iter().filter(|dir| !dir.is_empty()).collect();
    let others = projects_below(&root.without(&members), members.is_empty());
    // Below a project that has its way to test are its samples and its tools.
    if !others.is_empty() && is_bare(root, &[members.as_slice(), &others].concat()) {
        packages = project(root, &others);
        // A workspace has left such a package out on purpose.
        let with_members = packages.iter().filter(|package| !package.suite.dir.is_empty());
        let settled: Vec<_> = with_members.map(|package| package.toolchain).collect();
        let beside = others.iter().flat_map(|dir| project(&root.at(dir), &[]));
        packages.extend(beside.filter(|package| !settled.contains(&package.toolchain)));
    }
    // A label could not hold such a folder. Its files are then shared, and reach all suites.
    packages.retain(|package| !pattern!(r": |/\]|\p{Cc}").is_match(&package.suite.dir));
    by_folder(&packages)
}

/// The packages of the project at `tree`, which has no say in the folders of `others`.
fn project(tree: &Tree, others: &[String]) -> Vec<Package> {
    let mut packages = cargo::packages(tree);
    packages.extend(node::packages(tree));
    packages.extend(go_module(&tree.without(others)));
    let is_alone = packages.iter().all(|package| package.suite.command.is_none());
    packages.extend(python::packages(tree, others, is_alone));
    packages
}

fn go_module(tree: &Tree) -> Option<Package> {
    let text = Some(tree.text("go.mod")).filter(|_| tree.has("go.mod"))?;
    let mut package = Package::new(Toolchain::Go, tree, &["go.mod"]);
    package.id = pattern!(r"(?m)^module +(\S+)").captures(&text).map(|found| found[1].to_owned());
    package.uses.extend(text.split_whitespace().map(str::to_owned));
    package.suite.command = go(tree);
    Some(package)
}

/// Whether the root names no way to test, and leaves that to its `folders`.
fn is_bare(root: &Tree, folders: &[String]) -> bool {
    let rest = root.without(folders);
    let own = [cargo::suite(root), node::suite(root), go(root), make(root)];
    own.iter().all(Option::is_none) && !python::is_tested_from(&rest)
}

/// The folders such as `backend` and `apps/web` that are projects of their own.
///
/// Python needs no manifest, so beside another project its tests are sign enough if `is_lenient`.
fn projects_below(tree: &Tree, is_lenient: bool) -> Vec<String> {
    let is_near = |dir: &&str| dir.matches('/').count() < 2 && !is_aside(dir);
    let manifests = tree.files.iter().filter_map(|file| file.rsplit_once('/'));
    let manifests = manifests.filter(|(_, name)| MANIFESTS.contains(name));
    let all: BTreeSet<_> = manifests.map(|(dir, _)| dir).filter(is_near).collect();
    let outermost = all.iter().filter(|dir| !all.iter().any(|outer| is_in(outer, dir)));
    let mut dirs: Vec<_> = outermost.map(|dir| (*dir).to_owned()).collect();
    if is_lenient && !dirs.is_empty() && !python::is_at_root(tree) {
        let rest = tree.without(&dirs);
        let tested = python::test_files(&rest).into_iter();
        let tested: BTreeSet<_> = tested.filter_map(|file| Some(file.split_once('/')?.0)).collect();
        let is_free = |top: &&str| is_near(top) && !all.iter().any(|dir| is_in(top, dir));
        dirs.extend(tested.into_iter().filter(is_free).map(str::to_owned));
    }
    dirs.retain(|dir| !python::is_imported_from_above(&tree.at(dir)));
    dirs
}

/// Whether a folder holds what is shown, copied or tested, and is no product itself.
pub(super) fn is_aside(dir: &str) -> bool {
    pattern!(
        r"(?ix) (^|/) ( \.[^/]+ | (example|sample|demo|template|playground|doc|test|(__)?fixture)s?(__)?
            | testdata | fuzz | vendor | third[-_]party | node_modules ) (/|$)"
    )
    .is_match(dir)
}

/// Joins the packages that share a folder, and links each to those that it needs.
fn by_folder(packages: &[Package]) -> Vec<Suite> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for package in packages {
        folders.entry(&package.suite.dir).or_default().push(package);
    }
    let joined = |together: Vec<&Package>| {
        let lines = |line: fn(&Suite) -> Option<String>| {
            all_of(&together.iter().filter_map(|it| line(&it.suite)).collect::<Vec<_>>())
        };
        let is_needed = |other: &&Package| together.iter().any(|own| own.needs(other));
        let needed = packages.iter().filter(is_needed).map(|it| &it.suite.name);
        let mut suite = Suite {
            needs: together.iter().flat_map(|it| &it.suite.needs).chain(needed).cloned().collect(),
            command: lines(|suite| suite.command.clone()),
            typecheck: lines(|suite| suite.typecheck.clone()),
            build: lines(|suite| suite.build.clone()),
            ..together[0].suite.clone()
        };
        let runs = |it: &&Package| it.suite.command.is_some() || it.suite.typecheck.is_some();
        if together.iter().skip(1).any(runs) {
            suite.paths = Default::default();
        }
        suite
    };
    folders.into_values().map(joined).collect()
}
