//! Finds the commands that test a tree, and the variables to run them with.

mod cargo;
mod node;
mod packages;
mod python;
mod tree;

use provost_core::suite::{Batch, MOST_SUITES, Suite, all_of};

use self::tree::{ReadAll, Texts, Tree};

/// The shell line that runs every test suite at the root of a commit, or failing those, below it.
///
/// `files` are the commit's paths, and `read` gives the content of one.
pub fn detect(files: &[String], read: &dyn Fn(&str) -> Option<Vec<u8>>) -> Option<String> {
    let read_all =
        |paths: &[String]| paths.iter().filter_map(|it| Some((it.clone(), read(it)?))).collect();
    let texts = Texts::new(&read_all);
    let tree = Tree::new(files, &texts);
    let mut suites: Vec<_> =
        [cargo::suite(&tree), node::suite(&tree), go(&tree)].into_iter().flatten().collect();
    // Python tests deep in another language's project are its samples or its tools.
    if suites.is_empty() || python::is_at_root(&tree) {
        suites.extend(python::suites(&tree));
    }
    all_of(&suites).or_else(|| make(&tree)).or_else(|| {
        let suites = detect_suites(files, &read_all);
        Batch::testing(&suites, &Vec::from_iter(&suites)).map(|batch| batch.to_string())
    })
}

/// The packages of a monorepo.
///
/// There are none where one command at the root runs all tests, or where they are too many.
pub fn detect_suites(files: &[String], read_all: ReadAll<'_>) -> Vec<Suite> {
    if !packages::may_be_several(files) {
        return Vec::new();
    }
    let suites = packages(files, read_all);
    let is_tested_below = |suite: &Suite| !suite.dir.is_empty() && suite.command.is_some();
    if suites.iter().any(is_tested_below) && suites.len() <= MOST_SUITES {
        suites
    } else {
        Vec::new()
    }
}

/// The packages of any repository, be it one.
pub(crate) fn packages(files: &[String], read_all: ReadAll<'_>) -> Vec<Suite> {
    packages::of(&Tree::new(files, &Texts::new(read_all)))
}

/// Variables that make runners name each test in plain text, and not wait for a person or a network.
pub fn environment() -> Vec<(String, String)> {
    [
        ("CI", "true"),
        ("NO_COLOR", "1"),
        ("CARGO_NET_OFFLINE", "true"),
        ("CARGO_TERM_COLOR", "never"),
        ("CARGO_TERM_QUIET", "false"),
        ("NEXTEST_STATUS_LEVEL", "skip"),
        // A `-q` cancels the `-v`; the closing list then still names the tests.
        ("PYTEST_ADDOPTS", "-v -rfEpxX --color=no"),
        ("PYTHONUNBUFFERED", "1"),
        ("GOFLAGS", "-v"),
        ("GOPROXY", "off"),
        ("NPM_CONFIG_UPDATE_NOTIFIER", "false"),
    ]
    .map(|(name, value)| (name.to_owned(), value.to_owned()))
    .into()
}

fn go(tree: &Tree) -> Option<String> {
    let has_tests = tree.files.iter().any(|file| file.ends_with("_test.go"));
    (tree.has("go.mod") && has_tests).then(|| "go test ./...".to_owned())
}

fn make(tree: &Tree) -> Option<String> {
    let name = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| tree.has(name))?;
    let text = tree.text(name);
    let targets: Vec<_> = pattern!(r"(?m)^([^\t#:=\n]+)::?(?:[^:=]|$)")
        .captures_iter(&text)
        .flat_map(|rule| rule.extract::<1>().1[0].split_whitespace())
        .collect();
    ["test", "check"]
        .iter()
        .find(|target| targets.contains(target))
        .map(|target| format!("make {target}"))
}
