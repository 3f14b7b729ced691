//! The graph, on small projects that say in their own text what is expected of them.

use provost_index::graph::Graph;
use provost_index::store::Index;
use provost_index::tree::Tree;
use provost_index::view::View;

/// Indexes a project in which each file starts with a line `--- PATH`, and asks about it.
pub(crate) fn with_project<T>(project: &str, ask: impl FnOnce(&View) -> T) -> T {
    let (root, store) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for (path, text) in files(project) {
        let path = root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let tree = Tree::folder(root.path()).unwrap();
    ask(&Index::open(store.path()).unwrap().refresh(&tree, &|_| ()).unwrap())
}

/// Checks the callers of the one definition whose line holds `@def`: they are the lines that hold
/// `@call` and, as guesses, those that hold `@guess`.
#[track_caller]
pub(crate) fn check(project: &str) {
    let marked = |mark: &str| {
        let mut places = Vec::new();
        for (path, text) in files(project) {
            let lines = text.lines().zip(1..).filter(|(line, _)| line.contains(mark));
            places.extend(lines.map(|(_, number)| format!("{path}:{number}")));
        }
        places.sort();
        places
    };
    let [definition] = &marked("@def")[..] else { panic!("mark one line with @def") };
    let callers = with_project(project, |view| Graph::new(view).who_calls(definition, 1).unwrap());
    let found = |guess: bool| {
        let callers = callers.iter().filter(|caller| caller.guess == guess);
        let mut places: Vec<_> = callers.map(|at| format!("{}:{}", at.path, at.line)).collect();
        places.sort();
        places
    };
    assert_eq!((found(false), found(true)), (marked("@call"), marked("@guess")), "in {project}");
}

fn files(project: &str) -> Vec<(&str, &str)> {
    let project = project.trim_start().strip_prefix("--- ").unwrap();
    project.split("\n--- ").map(|file| file.split_once('\n').unwrap_or((file, ""))).collect()
}
