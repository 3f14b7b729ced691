//! What an install gets: crates that stand alone, and help that holds for the program.
//!
//! `scripts/check-install` really installs. These tests catch the usual causes of its failing.

use std::fs;
use std::path::{Component, Path, PathBuf};

use provost_testkit::Repo;
use serde_json::json;

use crate::project::root;
use crate::user::User;

fn manifest(folder: &Path) -> toml::Table {
    fs::read_to_string(folder.join("Cargo.toml")).unwrap().parse().unwrap()
}

fn is_published(folder: &Path) -> bool {
    manifest(folder)["package"].get("publish").and_then(toml::Value::as_bool) != Some(false)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match path.is_dir() {
        true => entries(&path).flat_map(sources).collect(),
        false => Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then_some(path)),
    }
}

/// Whether a path that is written in `source` leads to something that is packaged with it.
fn stays_inside(source: &Path, written: &str) -> bool {
    let mut reached = source.parent().unwrap().to_owned();
    Path::new(written).components().all(|step| match step {
        Component::ParentDir => reached.pop(),
        Component::RootDir => false,
        step => {
            reached.push(step);
            !reached.starts_with("tests")
        }
    })
}

#[test]
fn a_published_crate_includes_only_its_own_files() {
    let mut seen = 0;
    for folder in entries(&root().join("crates")).filter(|it| is_published(it)) {
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            assert!(folder.join(licence).is_file(), "{folder:?} has no link to {licence}");
        }
        let script = fs::read_to_string(folder.join("build.rs")).unwrap_or_default();
        assert!(!script.contains("\".."), "the build script of {folder:?} leaves its folder");
        for path in sources(folder.join("src")) {
            let (text, source) = (fs::read_to_string(&path).unwrap(), path.strip_prefix(&folder));
            let uses = ["include_str!(", "include_bytes!(", "\ninclude!(", "\n#[path = "];
            for rest in uses.iter().flat_map(|start| text.split(start).skip(1)) {
                let written = rest.split('"').nth(1).unwrap();
                assert!(stays_inside(source.clone().unwrap(), written), "{path:?}: {written}");
                seen += 1;
            }
            let names_the_checkout = text.contains("env!(\"CARGO_MANIFEST_DIR\")");
            assert!(!names_the_checkout || folder.ends_with("testkit"), "{path:?}");
        }
    }
    assert!(seen > 20, "only {seen} includes were found");
    assert!(!stays_inside(Path::new("src/a/b.rs"), "../../../core/src/prices.txt"));
}

#[test]
fn every_crate_can_be_packaged() {
    let shared = &manifest(&root())["workspace"]["dependencies"];
    for folder in entries(&root().join("crates")) {
        let own = manifest(&folder);
        let tables = ["dependencies", "build-dependencies"].map(|kind| own.get(kind));
        for (name, entry) in tables.into_iter().flatten().flat_map(|it| it.as_table().unwrap()) {
            let (entry, from) = match entry.get("workspace") {
                Some(_) => (&shared[name], root()),
                None => (entry, folder.clone()),
            };
            let Some(path) = entry.get("path").and_then(toml::Value::as_str) else { continue };
            assert!(entry.get("version").is_some(), "{folder:?} needs a version of {name}");
            assert!(is_published(&from.join(path)), "{folder:?} uses the unpublished {name}");
        }
    }
}

#[test]
fn the_packaged_apparmor_profile_is_the_one_that_doctor_prints() {
    let packaged = fs::read_to_string(root().join("packaging/apparmor/usr.bin.provost")).unwrap();
    let rules = packaged.lines().filter(|line| !line.starts_with('#'));
    assert_eq!(
        rules.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "),
        provost_sandbox::apparmor_profile(Path::new("/usr/bin/provost"))
    );
}

#[test]
fn a_wrong_call_is_an_error_like_any_other() {
    let mut user = User::new(Repo::new());
    insta::assert_snapshot!(user.provost(&["stats\u{1b}", "last"]).exits(2).stderr, @r"
    error: `provost` has no command `stats�`
    hint: did you mean `status`?
    ");
    user.set("PROVOST_BUDGET", "lots");
    let error = &user.json(&["run", "Fix it"], 2)["error"];
    assert_eq!(
        error["message"],
        json!("`--budget <USD>` cannot be `lots`; it comes from PROVOST_BUDGET")
    );
}
