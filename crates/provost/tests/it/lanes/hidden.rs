//! The paths that a lane denies: out of the agent's reach, and unchanged on the branch.

use provost_testkit::Repo;

use super::{by_command, changed, failed};
use crate::stage::owner;

const LANE: (&str, &str) =
    (".provost/lanes/shy.yaml", "file_globs: {deny: ['**/.env*', '**/secrets/**', '*.dump']}\n");

/// Writes down every file and every git object that the agent can read.
const LOOK: &str = "{ find . -name .git -prune -o -type f -print0 | xargs -0 cat; \
    git cat-file --batch-all-objects --batch; git log --format=%s; git status -s; } > /tmp/seen 2>&1; \
    cp /tmp/seen seen";

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn they_reach_the_gates_and_the_branch_but_not_the_agent() {
    let user = owner(&[
        LANE,
        ("secrets/db", "tracked-plum\n"),
        ("secrets/db.example", "inside-plum\n"),
        (".env.example", "a template\n"),
        (".gitignore", "*.dump\nbuild\n"),
    ]);
    let module = Repo::with(&[("secrets/key", "module-plum\n"), ("lib.txt", "a library\n")]);
    let add = ["-c", "protocol.file.allow=always", "submodule", "add"];
    user.repo.git(&[&add[..], &[module.path().to_str().unwrap(), "lib"]].concat());
    user.repo.commit_all("Add a submodule");
    user.repo.git(&["tag", "v1"]);
    user.repo.write("users.dump", "ignored-plum\n");
    user.repo.write("build/out", "a build\n");

    // A test command that cannot start would pause the run.
    let gate = "test -f secrets/db -a -f users.dump -a -f lib/secrets/key || no-such-program";
    let line = format!("rm shared.txt; {LOOK}");
    let run = user.json(&[&by_command("shy", &line)[..], &["--test", gate]].concat(), 0);
    let seen = user.delivered(&run, "seen");
    for words in ["plum", "fatal", "error"] {
        assert!(!seen.contains(words), "{words} in {seen}");
    }
    for words in ["a template", "a library", "a build", " D shared.txt"] {
        assert!(seen.contains(words), "no {words} in {seen}");
    }
    assert_eq!(changed(&run), ["seen", "shared.txt"]);
    assert!(run["notices"].to_string().contains("see no history"));

    let line = "mkdir secrets; echo mine | tee secrets/db secrets/new .env.example";
    let run = user.json(&by_command("shy", line), 1);
    assert_eq!((failed(&run), changed(&run)), (vec!["scope_drift"], vec![".env.example"]));

    let twice = format!("test $PROVOST_ATTEMPT = 2 || {{ {line}; }}");
    let run = user.json(&[&by_command("shy", &twice)[..], &["--attempts", "2"]].concat(), 0);
    assert_eq!(changed(&run), [".env.example"]);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn history_is_cut_only_where_git_holds_one() {
    let dropped_stash: fn(&Repo) = |repo| {
        repo.git(&["stash", "--include-untracked"]);
        repo.git(&["stash", "drop"]);
    };
    let deleted: fn(&Repo) = |repo| {
        repo.commit_all("Add it");
        repo.git(&["rm", "-r", "secrets"]);
        repo.git(&["commit", "-m", "Remove it"]);
    };
    let staged: fn(&Repo) = |repo| drop(repo.git(&["add", "secrets"]));
    for (hide, has_history) in
        [(dropped_stash, false), (deleted, false), (staged, false), (|_| (), true)]
    {
        let user = owner(&[LANE]);
        user.repo.git(&["commit", "--allow-empty", "-m", "An old subject"]);
        user.repo.write("secrets/old", "plum\n");
        hide(&user.repo);
        let seen = user.delivered(&user.json(&by_command("shy", LOOK), 0), "seen");
        assert!(!seen.contains("plum"), "{seen}");
        assert_eq!(seen.contains("An old subject"), has_history, "{seen}");
    }
}
