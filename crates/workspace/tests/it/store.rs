//! Comparing, committing and publishing trees.

use std::fs;

use provost_core::change::Change;
use provost_testkit::Repo;
use provost_workspace::{Repository, Store};

use crate::fixture::{Run, shell};

#[test]
fn differences_are_counted_and_listed() {
    let run = Run::with(&[("a b", "1\n2\n"), ("link", "x\n"), ("mode", ""), ("old", "same\n")]);
    let tree = run.tree_after(
        r"printf '1\n++ 3\ndiff --git 4\n' > 'a b'; mv old renamed; chmod +x mode; ln -sf to link
          printf '\0key' > binary; echo '* -diff' > .gitattributes",
    );
    let change = |path: &str, lines: Option<(u64, u64)>| {
        let (added, removed) = lines.unzip();
        Change { path: path.into(), added, removed }
    };
    let expected = [
        change(".gitattributes", Some((1, 0))),
        change("a b", Some((2, 1))),
        change("binary", None),
        change("link", Some((1, 1))),
        change("mode", Some((0, 0))),
        change("old", Some((0, 1))),
        change("renamed", Some((1, 0))),
    ];
    assert_eq!(run.store.changes(&run.tree, &tree).unwrap(), expected);
    let added = [
        (".gitattributes", "* -diff\n"),
        ("a b", "++ 3\ndiff --git 4\n"),
        ("binary", "\0key\n"),
        ("link", "to\n"),
        ("renamed", "same\n"),
    ];
    let added = added.map(|(path, lines)| (path.to_owned(), lines.as_bytes().to_vec()));
    assert_eq!(run.store.added_lines(&run.tree, &tree).unwrap(), added);
    assert_eq!(run.store.files(&run.tree).unwrap(), ["a b", "link", "mode", "old"]);

    run.repo.write("../patch", run.store.diff(&run.tree, &tree).unwrap());
    run.repo.git(&["apply", "--index", "../patch"]);
    assert_eq!(run.repo.git(&["write-tree"]), tree.as_str());
}

#[test]
fn uncommitted_work_is_committed_without_secrets_or_provosts_own_folder() {
    let repo = Repo::with(&[("a", "1"), ("gone", ""), ("tools/x", ""), (".gitignore", "out\n")]);
    let repository = Repository::discover(repo.path()).unwrap();
    let base = repository.resolve("HEAD").unwrap();
    repo.write("tools/home/signing", "key");
    let store = Store::open(&repository, &repo.path().join("tools/home/runs/1")).unwrap();
    assert_eq!(store.commit_dirty(&base).unwrap(), base);

    shell(repo.path(), "echo 2 > a; git add a; echo 3 > a; rm gone; git init -q nested");
    shell(repo.path(), "touch out tools/new .env .env.example id_rsa");
    let mut before = repo.fingerprint();
    let tree = store.tree_of(&store.commit_dirty(&base).unwrap()).unwrap();
    let files = [".env.example", ".gitignore", "a", "tools/new", "tools/x"];
    assert_eq!(store.files(&tree).unwrap(), files);
    assert_eq!(store.read(&tree, "a").unwrap().unwrap(), b"3\n");
    let mut after = repo.fingerprint();
    for prints in [&mut before, &mut after] {
        prints.retain(|path, _| !path.starts_with("tools/home"));
    }
    assert_eq!(after, before);
}

#[test]
fn publishing_is_repeatable_and_moves_no_branch() {
    let run = Run::with(&[("a", "1")]);
    let commit = run.store.commit(&run.tree_after("echo 2 > a"), &run.base, "Count on").unwrap();
    run.repo.write(".git/refs/heads/provost/test.lock", "");
    for _ in 0..2 {
        run.store.publish(&commit, "provost/test").unwrap();
    }
    for (commit, branch) in [(&run.base, "provost/test"), (&commit, "main")] {
        assert!(run.store.publish(commit, branch).unwrap_err().message.contains("already exists"));
    }
    Store::free(&run.dir).unwrap();
    fs::remove_dir_all(&run.dir).unwrap();
    run.repo.git(&["fsck", "--strict"]);
    let log = run.repo.git(&["log", "--format=%an %ce %s", "main..provost/test"]);
    assert_eq!(log, "Ada Tester ada@example.com Count on");
}

#[test]
fn freeing_keeps_the_evidence_and_the_store_usable() {
    let run = Run::with(&[("a", "1")]);
    let tree = run.tree_after("head -c 100000 /dev/urandom > a; mkdir -p x/y; chmod 0 x/y x");
    assert!(Store::free(&run.dir).unwrap() > 100_000);
    assert_eq!(Store::free(&run.dir).unwrap(), 0);
    assert_eq!(run.changed(&tree), "a");
    run.store.workspace("0").unwrap().reset(&run.base, &tree, "again").unwrap();
    assert_eq!(run.agent("wc -c < a"), "100000");
}

#[test]
fn what_a_crash_left_half_made_is_made_again() {
    let run = Run::with(&[("a", "1"), (".gitignore", "out\n")]);
    run.repo.write("out/built", "");
    shell(
        &run.dir,
        "mv git git.draft; rm git.draft/HEAD; cd work; mv snapshot snapshot.draft
         touch snapshot.draft/files/stale; cd slots/0; rm manifest; : > checkout/a
         for index in indexes/*; do : > $index.lock; done",
    );
    let store = Store::open(&Repository::discover(run.repo.path()).unwrap(), &run.dir).unwrap();
    let workspace = store.workspace("0").unwrap();
    assert_eq!(workspace.origin(), None);
    workspace.capture().unwrap_err();
    workspace.reset(&run.base, &run.tree, "again").unwrap();
    assert_eq!(run.agent("ls . out | xargs; cat a"), ".: a out out: built\n1");
}

#[test]
fn a_base_is_checked_before_any_work() {
    let repo = Repo::with(&[(".gitattributes", "# *.a filter=old\n*.b filter=crypt\n")]);
    let absent = format!("160000,{},lib", "1".repeat(40));
    repo.git(&["update-index", "--add", "--cacheinfo", &absent]);
    repo.git(&["commit", "-m", "Pin"]);
    let run = Run::on(repo);
    let notices = run.store.check_base(&run.base).unwrap();
    assert!(matches!(&notices[..], [a, b] if a.contains("submodule lib") && b.contains("`crypt`")));
    assert_eq!(run.changed(&run.tree_after("touch lib/x new")), "new");

    let setup = "git config uploadpack.allowFilter true
                 git clone -q --filter=blob:none --no-checkout file://$PWD ../partial";
    shell(run.repo.path(), setup);
    let partial = Repository::discover(&run.repo.path().join("../partial")).unwrap();
    let store = Store::open(&partial, &run.dir.join("partial")).unwrap();
    assert!(store.check_base(&run.base).unwrap_err().message.contains("partial clone"));
}

#[test]
fn notes_spread_over_folders_in_which_git_finds_and_provost_replaces_them() {
    let run = Run::with(&[("a", "")]);
    let commit = |number| run.repo.git(&["commit-tree", "HEAD^{tree}", "-m", &format!("{number}")]);
    let commits = Vec::from_iter((0..18).map(commit).map(provost_core::id::CommitId::new));
    commits.iter().for_each(|commit| run.store.publish_note(commit, "old").unwrap());
    for commit in [&commits[0], &commits[17]] {
        run.store.publish_note(commit, "new").unwrap();
        assert_eq!(run.repo.git(&["notes", "--ref=provost", "show", commit.as_str()]), "new");
    }
    let paths = run.repo.git(&["ls-tree", "-r", "--name-only", "refs/notes/provost"]);
    assert_eq!(paths.lines().count(), 18);
    assert!(paths.lines().filter(|path| !path.contains('/')).count() <= 16, "{paths}");
}
