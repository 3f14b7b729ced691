//! Reading the user's repository.

use std::path::Path;

use provost_core::error::Blame;
use provost_testkit::Repo;
use provost_workspace::Repository;
use tempfile::TempDir;

use crate::fixture::{Run, shell};

fn open(repo: &Repo) -> Repository {
    Repository::discover(repo.path()).unwrap()
}

#[test]
fn what_cannot_be_worked_on_is_named() {
    let check = |dir: &Path, words: &str| {
        let error = Repository::discover(dir).unwrap_err();
        assert_eq!(error.blame, Blame::Input);
        assert!(error.message.contains(words), "{error}");
    };
    let plain = TempDir::new().unwrap();
    check(plain.path(), "is not in a git repository");
    check(&plain.path().join("gone"), "does not exist");
    check(Repo::init(&["--bare"]).path(), "bare repository");
    check(Repo::new().path(), "has no commit yet");
}

#[test]
fn every_kind_of_checkout_goes_from_base_to_branch() {
    let identity = "-c user.name=Ada -c user.email=ada@example.com";
    let clone = |options: &str| format!("git clone -q {identity} {options} ../other");
    for (format, setup, place, commits) in [
        ("sha1", "true".to_owned(), "repo/src", "3"),
        ("sha256", "true".to_owned(), "repo", "3"),
        ("sha1", "git switch -q --detach".to_owned(), "repo", "3"),
        ("sha1", "git update-index --split-index".to_owned(), "repo", "3"),
        ("sha1", "git sparse-checkout set docs".to_owned(), "repo", "3"),
        ("sha1", "git worktree add -qb side '../a: b'".to_owned(), "a: b", "3"),
        ("sha1", clone("--depth 1 file://$PWD"), "other", "2"),
        ("sha1", clone("--shared ."), "other", "3"),
    ] {
        let repo = Repo::init(&[&format!("--object-format={format}")]);
        for version in ["1\n", "2\n"] {
            repo.write("src/a", version);
            repo.commit_all("Count");
        }
        shell(repo.path(), &setup);
        let place = repo.path().with_file_name(place);
        let run = Run::at(repo, &place);
        let seen = run.agent("echo 3 >> src/a; git commit -qam More; git rev-list --count HEAD");
        assert_eq!(seen, commits, "{setup}");
        run.deliver(&run.workspace.capture().unwrap());
        assert_eq!(shell(&place, "git fsck --no-dangling; git show provost/test:src/a"), "2\n3");
    }
}

#[test]
fn revisions_resolve_to_commits() {
    let repo = Repo::with(&[("a", "1")]);
    let first = repo.git(&["rev-parse", "HEAD"]);
    repo.git(&["tag", "-am", "One", "v1"]);
    repo.commit_all("Second");
    for rev in ["v1", "HEAD~", ":/Start", &first[..8]] {
        assert_eq!(open(&repo).resolve(rev).unwrap().as_str(), first);
    }
    for rev in ["", "nope", "--all", "^HEAD", "HEAD:a", "v1..HEAD", &"1".repeat(40)] {
        assert_eq!(open(&repo).resolve(rev).unwrap_err().blame, Blame::Input, "{rev}");
    }
}

#[test]
fn dirty_paths_and_secret_files_are_listed_without_a_write() {
    let ignored = ".env*\n!.env.example\nnode_modules/\n";
    let repo = Repo::with(&[
        ("a", ""),
        ("b", ""),
        ("c", ""),
        (".env.example", ""),
        (".gitignore", ignored),
    ]);
    for path in ["a", "new/é b", ".env", "new/.env.local", ".env.sample", "node_modules/x/.env"] {
        repo.write(path, "x");
    }
    shell(repo.path(), "git mv b moved; touch -d 2001-01-01 c");
    let before = repo.fingerprint();
    assert_eq!(open(&repo).dirty().unwrap(), ["a", "b", "moved", "new/é b"]);
    let secrets = [".env", "new/.env.local"].map(|path| repo.path().join(path));
    assert_eq!(open(&repo).secret_files().unwrap(), secrets);
    assert_eq!(repo.fingerprint(), before);
}

#[test]
fn a_new_branch_needs_a_valid_and_free_name() {
    let repo = Repo::with(&[]);
    repo.git(&["branch", "fix/one"]);
    let repository = open(&repo);
    for name in ["fix/two", "fix/one-more", "mai"] {
        repository.check_new_branch(name).unwrap();
    }
    for (name, words) in [
        ("main", "already exists"),
        ("main/x", "beside `main`"),
        ("fix", "beside `fix/one`"),
        ("a..b", "not a valid"),
        ("-x", "not a valid"),
        ("HEAD", "not a valid"),
        ("", "not a valid"),
    ] {
        assert!(repository.check_new_branch(name).unwrap_err().message.contains(words), "{name}");
    }
}

#[test]
fn settings_are_read_from_the_commit() {
    let repo = Repo::with(&[("lanes/a.yaml", "a\n"), ("lanes/deep/b.yaml", "b"), ("top", "")]);
    repo.write("lanes/a.yaml", "edited");
    let repository = open(&repo);
    let head = repository.resolve("HEAD").unwrap();
    let lanes = repository.read_dir_at(&head, "lanes").unwrap();
    assert_eq!(lanes, [("lanes/a.yaml".to_owned(), b"a\n".to_vec())]);
    assert_eq!(repository.read_dir_at(&head, "none").unwrap(), []);
    assert_eq!(repository.read_at(&head, "top").unwrap(), Some(Vec::new()));
    for path in ["none", "lanes", "lanes/", "t*"] {
        assert_eq!(repository.read_at(&head, path).unwrap(), None);
    }
}

#[test]
fn the_identity_is_the_users_or_a_stated_fallback() {
    let repo = Repo::with(&[]);
    assert_eq!(open(&repo).identity().to_string(), "Ada Tester <ada@example.com>");
    repo.git(&["config", "user.name", ""]);
    assert!(open(&repo).identity().is_fallback());
}

#[test]
fn settings_that_only_seem_small_in_git_are_refused() {
    let repo = Repo::with(&[("a", "1")]);
    shell(repo.path(), "truncate -s 65M provost.toml");
    repo.commit_all("Grow");
    let repository = open(&repo);
    let error =
        repository.read_at(&repository.resolve("HEAD").unwrap(), "provost.toml").unwrap_err();
    assert_eq!(error.message, "the files to be read from git have over 64 MiB");
    assert_eq!(error.place.unwrap().path, Path::new("provost.toml"));
}
