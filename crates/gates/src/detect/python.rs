//! Python's packages, their type checkers, and the choice between pytest and unittest.
//!
//! The lines say `python3`, which every virtual environment and every system has.

use std::collections::BTreeSet;

use provost_core::suite::{all_of, quote};
use serde_json::Value;

use super::packages::{Package, Toolchain};
use super::tree::{Tree, entries, strings};

const SETTINGS: [&str; 5] = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini"];
const PYPROJECT: &str = "pyproject.toml";
const MANIFESTS: [&str; 4] = [PYPROJECT, "setup.py", "requirements.txt", "manage.py"];
/// So many tell how the rest are written.
const FILES_TO_READ: usize = 50;

/// Whether the tree is a Python project, whatever else it is.
pub(super) fn is_at_root(tree: &Tree) -> bool {
    SETTINGS.iter().any(|name| tree.has(name))
        || test_files(tree).iter().any(|file| matches!(split(file).0, "" | "test" | "tests"))
}

/// Whether the tree has tests of its own, or tells pytest where to find some.
pub(super) fn is_tested_from(tree: &Tree) -> bool {
    is_at_root(tree) && (!test_files(tree).is_empty() || prefers_pytest(tree))
}

/// Whether a folder's tests take it for a package, so that they run from the folder above.
pub(super) fn is_imported_from_above(tree: &Tree) -> bool {
    let name = split(&tree.dir).1;
    let import = pattern!(r"(?m)^(?:from|import) (\w+)");
    let imports_it = |text: &String| import.captures_iter(text).any(|found| &found[1] == name);
    let holds_it = [name.to_owned(), format!("src/{name}")]
        .iter()
        .any(|inner| tree.has(&format!("{inner}.py")) || !tree.at(inner).files.is_empty());
    !holds_it && samples(tree, &test_files(tree)).iter().any(imports_it)
}

/// The packages of the project at `root`, which has no say in the folders of `others`.
///
/// Tests deep in it count only if it `is_alone`, with no other language's tests.
pub(super) fn packages(root: &Tree, others: &[String], is_alone: bool) -> Vec<Package> {
    let manifest = root.data(PYPROJECT);
    let workspace = &manifest["tool"]["uv"]["workspace"];
    let [mut members, excluded] =
        ["members", "exclude"].map(|key| root.folders(&strings(&workspace[key]), PYPROJECT));
    members.retain(|dir| !excluded.contains(dir));

    let member = |dir: &String| {
        let tree = root.at(dir);
        let mut package = package(&tree, suites(&tree));
        package.suite.typecheck = typecheck(&tree, &tree).or_else(|| typecheck(&tree, root));
        package
    };
    let mut packages: Vec<_> = members.iter().map(member).collect();

    let apart = [&members, &excluded, others].concat();
    let rest = root.without(&apart);
    let mut lines = if is_alone || is_at_root(&rest) { suites(&rest) } else { Vec::new() };
    let has_python = |dir: &&String| !test_files(&root.at(dir)).is_empty();
    let ignore = |dir| format!("-m pytest --ignore={}", quote(dir));
    for dir in apart.iter().filter(has_python) {
        lines.iter_mut().for_each(|line| *line = line.replace("-m pytest", &ignore(dir)));
    }
    let mut own = package(&rest, lines);
    let has_code = rest.files.iter().any(|file| file.ends_with(".py"));
    let lists_files = mypy_settings(root).is_some_and(|(_, lists_files)| lists_files);
    own.suite.typecheck = typecheck(root, root).filter(|_| has_code || lists_files);
    let runs = own.suite.command.is_some() || own.suite.typecheck.is_some();
    packages
        .extend((runs || !root.dir.is_empty() && has_code && members.is_empty()).then_some(own));
    packages
}

fn package(tree: &Tree, lines: Vec<String>) -> Package {
    let normal = |name: &str| {
        let name = pattern!(r"^[\w.-]*").find(name.trim()).map_or("", |name| name.as_str());
        pattern!(r"[-_.]+").replace_all(name, "-").to_lowercase()
    };
    let manifest = tree.data(PYPROJECT);
    let (project, uv) = (&manifest["project"], &manifest["tool"]["uv"]);
    let groups = [&project["optional-dependencies"], &manifest["dependency-groups"]];
    let groups = groups.into_iter().flat_map(entries).map(|(_, list)| list);
    let lists: Vec<&Value> =
        groups.chain([&project["dependencies"], &uv["dev-dependencies"]]).collect();

    let mut package = Package::new(Toolchain::Python, tree, &MANIFESTS);
    package.id = project["name"].as_str().map(normal);
    package.uses.extend(lists.into_iter().flat_map(strings).map(normal));
    package.uses.extend(entries(&uv["sources"]).map(|(name, _)| normal(name)));
    package.suite.command = all_of(&lines);
    package
}

/// The checkers that `settings` sets up, for the code of `tree`, which is in it.
fn typecheck(tree: &Tree, settings: &Tree) -> Option<String> {
    let up = tree.way_up_to(settings);
    let code = if tree.at("src").files.is_empty() { "." } else { "src" };
    let mypy = mypy_settings(settings).and_then(|(file, lists_files)| match up.as_str() {
        "" if lists_files => Some("mypy".to_owned()),
        "" => Some(format!("mypy {code}")),
        _ => (!lists_files).then(|| format!("mypy --config-file {up}{file} {code}")),
    });
    let has_pyright = settings.has("pyrightconfig.json")
        || settings.data(PYPROJECT)["tool"]["pyright"].is_object();
    let pyright = has_pyright.then(|| match up.as_str() {
        "" => "pyright".to_owned(),
        _ => format!("pyright --project {up} {code}"),
    });
    all_of(&Vec::from_iter(mypy.into_iter().chain(pyright)))
}

/// The file that sets mypy up, and whether it says what to check.
fn mypy_settings(tree: &Tree) -> Option<(&'static str, bool)> {
    let section = pattern!(r"(?m)^\[(?:tool\.)?mypy\].*\n?((?:[^\[\n].*\n?|\n)*)");
    ["mypy.ini", ".mypy.ini", PYPROJECT, "setup.cfg"].into_iter().find_map(|file| {
        let text = tree.text(file);
        let keys = section.captures(&text)?;
        Some((file, pattern!(r"(?m)^\s*(files|packages|modules) *=").is_match(&keys[1])))
    })
}

fn prefers_pytest(tree: &Tree) -> bool {
    tree.has("pytest.ini") || SETTINGS.iter().any(|name| tree.text(name).contains("pytest"))
}

/// The texts of the first of `files`.
fn samples(tree: &Tree, files: &[&str]) -> Vec<String> {
    let files = || files.iter().copied().take(FILES_TO_READ);
    tree.load(files());
    files().map(|file| tree.text(file)).collect()
}

pub(super) fn suites(tree: &Tree) -> Vec<String> {
    // Django's tests need its settings and a database, which only its own runner sets up.
    let is_django = tree.text("manage.py").contains("DJANGO_SETTINGS_MODULE")
        && tree.files.iter().any(|file| pattern!(r"(^|/)test[^/]*\.py$").is_match(file))
        && !tree.files.iter().any(|file| split(file).1 == "conftest.py");
    if is_django && !prefers_pytest(tree) {
        return vec!["python3 manage.py test --noinput -v 2".to_owned()];
    }
    let files = test_files(tree);
    if files.is_empty() {
        return Vec::new();
    }
    let pytest_only = pattern!(
        r"(?m)^((import|from) pytest\b|(async )?def test|class Test[A-Za-z0-9_]*(\((object)?\))?:)"
    );
    let texts = samples(tree, &files);
    let needs_pytest = tree.files.iter().any(|file| split(file).1 == "conftest.py")
        || texts.iter().any(|text| pytest_only.is_match(text))
        || !texts.iter().any(|text| text.contains("unittest") || text.contains("TestCase"));
    let prefers_pytest = prefers_pytest(tree);

    // Without this, a `src` layout imports an installed copy, or nothing.
    let has_src = !tree.has("src/__init__.py")
        && tree.files.iter().any(|file| file.starts_with("src/") && file.ends_with(".py"));
    let python = if has_src { "PYTHONPATH=src python3" } else { "python3" };
    let pytest = format!("{python} -m pytest");
    if needs_pytest {
        return vec![pytest];
    }
    let discoveries: BTreeSet<_> = files.iter().map(|file| discovery(tree, file)).collect();
    let unittest: Vec<_> =
        discoveries.iter().map(|options| format!("{python} -m unittest{options} -v")).collect();
    match unittest.as_slice() {
        [only] if prefers_pytest => {
            vec![format!(
                "if python3 -c 'import pytest' 2>/dev/null; then {pytest}; else {only}; fi"
            )]
        }
        _ if prefers_pytest => vec![pytest],
        _ => unittest,
    }
}

pub(super) fn test_files<'a>(tree: &Tree<'a>) -> Vec<&'a str> {
    let foreign = pattern!(r"(^|/)(\.[^/]+|fixtures|testdata|vendor|node_modules|site-packages)/");
    let is_test = |file: &&str| {
        let (folder, name) = split(file);
        let Some(stem) = name.strip_suffix(".py").filter(|_| !foreign.is_match(file)) else {
            return false;
        };
        stem.starts_with("test_")
            || stem.ends_with("_test")
            || (stem.starts_with("test")
                && matches!(folder, "" | "test" | "tests")
                && tree.text(file).contains("TestCase"))
    };
    tree.files.iter().copied().filter(is_test).collect()
}

/// The options with which unittest finds `file`: it only descends into packages.
fn discovery(tree: &Tree, file: &str) -> String {
    let (mut start, name) = split(file);
    while !start.is_empty() && tree.has(&format!("{start}/__init__.py")) {
        start = split(start).0;
    }
    let mut options = String::new();
    if pattern!(r"^[A-Za-z0-9_][A-Za-z0-9_./-]*$").is_match(start) {
        options += &format!(" -s {start}");
    } else if !start.is_empty() {
        options += &format!(" -s {}", quote(&format!("./{start}")));
    }
    if !name.starts_with("test") {
        options += " -p '*_test.py'";
    }
    if options.is_empty() { options } else { format!(" discover{options}") }
}

/// A path's folder and name.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
