//! A question is put to the last view while the tree is checked. No outdated answer gets out.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::Duration;

use provost_index::tree::Tree;
use provost_index::view::{Key, View};

use crate::project::Project;

const FILES: [(&str, &str); 10] = [
    (".git/index", "one"),
    (".git/info/exclude", ""),
    (".gitignore", "*.log\n"),
    ("top.md", "# Top\n"),
    ("tracked.log", "tracked"),
    ("loose.log", "loose"),
    ("a/b/.gitignore", ".gitignore\n"),
    ("a/b/c/.gitignore", "*.tmp\n"),
    ("a/b/c/deep.md", "# Deep\n"),
    ("a/b/c/zero.bin", "\0"),
];

/// The tree, in which git tracks `loose.log` once its index says "two".
fn tree(project: &Project) -> Tree {
    let list = project.path(".git/index");
    project.tree().tracking(move || {
        let loose = (fs::read(&list).unwrap() == b"two").then_some("loose.log");
        Ok(loose.into_iter().chain(["tracked.log"]).map(String::from).collect())
    })
}

fn contents(view: &View) -> Vec<(String, Key)> {
    view.files().iter().map(|file| (file.path.clone(), file.key)).collect()
}

/// What a question is shown in the end, and how often it is put.
fn ask(project: &Project, tree: &Tree) -> (Vec<(String, Key)>, u32) {
    std::thread::sleep(Duration::from_millis(50));
    let mut times = 0;
    let question = |view: &View| {
        times += 1;
        contents(view)
    };
    (project.index.ask(tree, &|_| (), question).unwrap(), times)
}

/// The tree that `change` gives is answered for as by a new index, and so is the old one after it.
#[track_caller]
fn check(change: impl FnOnce(&Project, Tree) -> Tree) {
    let project = Project::with(&FILES);
    let (before, _) = ask(&project, &tree(&project));
    let changed = change(&project, tree(&project));
    for (tree, differs) in [(changed, true), (tree(&project), false)] {
        let right = contents(&Project::with(&[]).index.refresh(&tree, &|_| ()).unwrap());
        assert!(!differs || right != before, "nothing has changed");
        assert_eq!(ask(&project, &tree).0, right);
        assert_eq!(ask(&project, &tree), (right, 1), "an unchanged tree is asked once");
    }
}

#[test]
fn a_write_to_any_file_that_matters_is_seen() {
    for (path, text) in [
        ("a/b/c/deep.md", "# Peed\n"),
        ("a/b/c/zero.bin", "0"),
        ("a/b/c/new.md", "# New\n"),
        ("a/b/c/pyvenv.cfg", ""),
        ("a/.gitignore", "c/\n"),
        ("a/b/.gitignore", ".gitignore\ndeep.md\n"),
        (".git/info/exclude", "deep.md\n"),
        (".git/index", "two"),
        ("tracked.log", "dekcart"),
    ] {
        check(|project, tree| {
            project.write(path, text);
            tree
        });
    }
}

#[test]
fn a_folder_that_became_a_link_to_itself_is_not_followed() {
    check(|project, tree| {
        fs::rename(project.path("a/b"), project.path(".git/b")).unwrap();
        symlink("../.git/b", project.path("a/b")).unwrap();
        tree
    });
}

#[test]
fn what_is_kept_from_a_tree_is_not_shown_from_its_last_view() {
    check(|_, tree| tree.without(|path| path == "top.md"));
    check(|_, tree| tree.without(|path| path == "tracked.log"));
    check(|project, tree| tree.without_folder(&project.path("a/b")));
    check(|project, _| project.tree());
}
