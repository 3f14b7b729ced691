//! Finds the folders of a tree that deserve a README of their own.

use std::collections::BTreeMap;

use provost_index::language::{Language, is_test};

const MANIFESTS: [&str; 7] = [
    "Cargo.toml",
    "build.gradle",
    "go.mod",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.py",
];
/// Folders of samples and of other people's code.
const FOREIGN: &str =
    "example examples fixtures node_modules samples third-party third_party vendor vendored";
/// Folders whose code serves the product, and is no part of it.
const ASIDE: &str = "bench benches benchmarks dist doc docs migrations scripts static test";
/// Folders that only hold others.
const SHELVES: &str = "apps cmd crates internal lib libs modules packages pkg services src";
/// Files that make a folder a package, and need not hold any code.
const FRONTS: [&str; 4] = ["__init__", "index", "lib", "mod"];

/// Whether `path` is a source file of the product itself.
pub(super) fn is_source(path: &str) -> bool {
    let is_aside = |folder: &str| folder.starts_with('.') || is_among(ASIDE, folder);
    Language::of(path).is_code()
        && !(is_test(path) || is_foreign(path) || path.rsplit('/').skip(1).any(is_aside))
}

/// Whether `path` lies in a folder of samples or of other people's code.
pub(super) fn is_foreign(path: &str) -> bool {
    path.rsplit('/').skip(1).any(|folder| is_among(FOREIGN, folder))
}

/// Each package with a manifest, and else each folder of code at the first level that has a choice.
pub(super) fn of<'p>(paths: impl IntoIterator<Item = &'p str>) -> Vec<String> {
    let is_manifest =
        |path: &str| path.rsplit('/').next().is_some_and(|it| MANIFESTS.contains(&it));
    let telling = paths.into_iter().filter(|path| is_source(path) || is_manifest(path));
    let (mut found, mut open) = (Vec::new(), vec![(String::new(), Folder::of(telling), true)]);
    while let Some((above, folder, is_whole)) = open.pop() {
        let is_whole = is_whole && folder.folders.len() == 1;
        for (name, paths) in folder.folders {
            let (path, inner) = (format!("{above}{name}"), Folder::of(paths));
            let is_front =
                |file: &&str| file.split('.').next().is_some_and(|it| FRONTS.contains(&it));
            let is_shelf = is_among(SHELVES, name);
            let holds_others = match inner.folders.len() {
                0 => is_shelf && is_whole,
                1 => inner.files.iter().all(is_front) || is_shelf && is_whole,
                _ => inner.files.iter().all(is_front) || is_whole,
            };
            if holds_others && !inner.files.iter().any(|file| is_manifest(file)) {
                open.push((path + "/", inner, is_whole));
            } else {
                found.push(path);
            }
        }
    }
    found.sort_unstable();
    found
}

/// The files of a folder, and the folders in it that have code, each with the paths in it.
struct Folder<'p> {
    files: Vec<&'p str>,
    folders: BTreeMap<&'p str, Vec<&'p str>>,
}

impl<'p> Folder<'p> {
    fn of(paths: impl IntoIterator<Item = &'p str>) -> Self {
        let (mut files, mut folders) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for path in paths {
            match path.split_once('/') {
                Some((folder, rest)) => folders.entry(folder).or_default().push(rest),
                None => files.push(path),
            }
        }
        folders.retain(|_, paths| paths.iter().any(|path| Language::of(path).is_code()));
        Self { files, folders }
    }
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|it| it.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    #[test]
    fn subsystems_are_found_in_the_usual_layouts() {
        for (files, wanted) in [
            ("calc.py test_calc.py", ""),
            ("src/main.rs src/lib.rs Cargo.toml", ""),
            ("api/a.py api/v1/b.py memory/c.py tests/d.py docs/conf.py .github/e.js", "api memory"),
            (
                "api/a.py core/__init__.py core/agents/b.py core/tools/c.py",
                "api core/agents core/tools",
            ),
            ("src/shop/app.py src/shop/cart/a.py src/shop/pay/b.py", "src/shop/cart src/shop/pay"),
            ("shop/__init__.py shop/cart.py setup.py", "shop"),
            (
                "crates/a/Cargo.toml crates/a/src/x/y.rs crates/b/Cargo.toml crates/b/src/lib.rs",
                "crates/a crates/b",
            ),
            ("cmd/tool/main.go internal/db/db.go vendor/x/x.go", "cmd/tool internal/db"),
            (
                "src/main/java/org/shop/cart/A.java src/main/java/org/shop/pay/B.java",
                "src/main/java/org/shop/cart src/main/java/org/shop/pay",
            ),
            ("web/package.json examples/a/package.json examples/a/a.js", ""),
        ] {
            assert_eq!(super::of(files.split(' ')).join(" "), wanted, "{files}");
        }
    }
}
