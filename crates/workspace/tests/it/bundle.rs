//! Code that goes from a user's repository to a mirror elsewhere, and back.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use provost_core::fleet::{Contents, Shipment};
use provost_core::id::{CommitId, Digest, TreeId};
use provost_core::{Error, Result};
use provost_testkit::Repo;
use provost_workspace::{Freight, Store, Tips, Transplant};

use crate::fixture::{Run, shell};

/// Stands in for the ledger.
#[derive(Default)]
struct Depot {
    shipments: Vec<Shipment>,
    blobs: HashMap<Digest, Vec<u8>>,
    /// How many blobs have been read.
    reads: RefCell<usize>,
}

impl Depot {
    fn of(home: &Run) -> Self {
        Self::with(home, &Tips::default()).0
    }

    fn with(home: &Run, others: &Tips) -> (Self, Option<usize>) {
        let (freight, commits) = home.store.bundle_base(&home.base, others).unwrap();
        let mut depot = Self::default();
        depot.take(freight);
        (depot, commits)
    }

    /// Returns how many bytes that was.
    fn take(&mut self, freight: Freight) -> u64 {
        let mut bytes = 0;
        for (shipment, blob) in freight.map(Result::unwrap) {
            bytes += shipment.bytes;
            self.blobs.insert(blob.digest().clone(), blob.bytes().to_vec());
            self.shipments.push(shipment);
        }
        bytes
    }

    fn read(&self, blob: &Digest) -> Result<Vec<u8>> {
        *self.reads.borrow_mut() += 1;
        self.blobs.get(blob).cloned().ok_or_else(|| Error::machine("no such blob"))
    }

    fn worker(&self) -> Run {
        Run::away(|dir| Store::mirror(dir, &self.shipments, &|blob| self.read(blob)).unwrap())
    }

    fn bring(&self, store: &Store) -> Result<()> {
        store.receive(&self.shipments, &|blob| self.read(blob))
    }

    /// Does `script` on one worker, commits it on a second, and lands it at `home`.
    fn round_trip(&mut self, home: &Run, script: &str) -> CommitId {
        let first = self.worker();
        let tree = first.tree_after(script);
        let known = tips([&home.base], []);
        self.take(first.store.bundle(&tips([], [&tree]), &known).unwrap());
        let second = self.worker();
        let commit = second.store.commit(&tree, &home.base, "Do the work").unwrap();
        self.take(second.store.bundle(&tips([&commit], []), &tips([&home.base], [&tree])).unwrap());
        self.bring(&home.store).unwrap();
        home.store.publish(&commit, "provost/test").unwrap();
        home.repo.git(&["fsck", "--full", "--no-dangling"]);
        commit
    }
}

fn tips<const C: usize, const T: usize>(commits: [&CommitId; C], trees: [&TreeId; T]) -> Tips {
    Tips {
        commits: commits.into_iter().cloned().collect(),
        trees: trees.into_iter().cloned().collect(),
    }
}

/// Writes a file that cannot be compressed.
fn noise(dir: &Path, name: &str, mib: u32) {
    shell(dir, &format!("head -c {mib}M /dev/urandom > {name}"));
}

#[test]
fn a_mirror_shows_what_the_repository_does_at_its_path() {
    for format in ["sha1", "sha256"] {
        let repo = Repo::init(&[&format!("--object-format={format}")]);
        repo.write("a.txt", "one\n");
        repo.commit_all("First");
        repo.git(&["tag", "-am", "Release", "v1.0"]);
        shell(repo.path(), "ln -s a.txt link; printf x > 'ü \"b\"'; chmod +x ü*");
        repo.commit_all("Second");
        repo.git(&["config", "core.autocrlf", "true"]);
        repo.git(&["config", "user.name", "Zoë \"Z\" O'Neil"]);
        repo.write(".git/info/exclude", "*.private\n");
        let home = Run::on(repo);
        let mut depot = Depot::of(&home);

        let look = "pwd; git describe; git log --format='%H %s'; git config user.name; ls -l ü* link \
                    | cut -c1-4; od -c a.txt; touch x.private; git status -s";
        assert_eq!(depot.worker().agent(look), home.agent(look));
        depot.round_trip(&home, "echo new > new.txt; touch x.private; rm link");
        let shown = home.repo.git(&["show", "--format=%an", "--name-status", "provost/test"]);
        assert_eq!(shown, "Zoë \"Z\" O'Neil\n\nD\tlink\nA\tnew.txt");
    }
}

#[test]
fn nothing_travels_but_the_base_and_its_history() {
    let repo = Repo::with(&[(".gitignore", ".env\ntarget\n")]);
    shell(repo.path(), "mkdir target; echo 1 > target/built; echo 2 > .env");
    repo.git(&["remote", "add", "origin", "https://user:hunter22@example.invalid/x.git"]);
    repo.git(&["switch", "-c", "side"]);
    repo.write("on-a-branch", "3\n");
    repo.commit_all("Aside");
    repo.git(&["tag", "aside"]);
    repo.git(&["switch", "-"]);
    repo.write("stashed", "4\n");
    repo.git(&["stash", "-u"]);
    repo.write("untracked", "5\n");
    let home = Run::on(repo);
    let depot = Depot::of(&home);

    let all = "git cat-file --batch-all-objects --batch-check='%(objectname)'; git tag; ls -A";
    let reached =
        "git rev-list --objects --no-object-names HEAD | sort; echo .git; echo .gitignore";
    assert_eq!(depot.worker().agent(all), home.agent(reached));
    assert!(depot.blobs.values().all(|blob| !String::from_utf8_lossy(blob).contains("hunter22")));
}

#[test]
fn a_large_base_goes_in_parts_and_a_step_ships_only_what_it_made() {
    let repo = Repo::with(&[("small", "1\n")]);
    noise(repo.path(), "large", 9);
    repo.commit_all("Add a large file");
    let home = Run::on(repo);
    let mut depot = Depot::of(&home);
    let contents: Vec<_> = depot.shipments.iter().map(|it| it.contents).collect();
    assert_eq!(contents, [Contents::Part, Contents::Part, Contents::Bundle, Contents::Outline]);
    assert_eq!(Depot::of(&home).shipments, depot.shipments, "a later run shares every blob");

    let (maker, other) = (depot.worker(), depot.worker());
    let tree = maker.tree_after("echo 2 > small; mv large moved");
    // A commit that is known, and has yet to come here, is no obstacle.
    let known = tips([&home.base, &CommitId::new("1".repeat(40))], []);
    let bytes = depot.take(maker.store.bundle(&tips([], [&tree]), &known).unwrap());
    assert!((1..1000).contains(&bytes), "{bytes}");
    assert_eq!(maker.store.bundle(&tips([], [&home.tree]), &known).unwrap().count(), 0);

    depot.reads.take();
    for store in [&maker.store, &other.store, &other.store, &home.store] {
        depot.bring(store).unwrap();
    }
    assert_eq!(depot.reads.take(), 2, "each reads only what it lacks, once");
    assert_eq!(other.read(&tree, "small"), "2\n");
}

#[test]
fn git_itself_reads_the_bundles() {
    let home = Run::with(&[("a", "1\n")]);
    let mut depot = Depot::of(&home);
    let commit = home.store.commit(&home.tree_after("echo 2 > a"), &home.base, "Two").unwrap();
    depot.take(home.store.bundle(&tips([&commit], []), &tips([&home.base], [])).unwrap());
    let clone = Repo::new();
    for shipment in depot.shipments.iter().filter(|it| it.contents == Contents::Bundle) {
        clone.write("bundle", &depot.blobs[&shipment.blob]);
        clone.git(&["fetch", "bundle", "refs/provost/*:refs/provost/*"]);
    }
    assert_eq!(clone.git(&["show", &format!("{commit}:a")]), "2");
}

#[test]
fn heavy_history_is_cut_but_not_what_a_rebase_needs() {
    let repo = Repo::new();
    repo.git(&["config", "core.compression", "0"]);
    noise(repo.path(), "removed", 33);
    repo.commit_all("Add too much");
    repo.git(&["tag", "ancient"]);
    repo.git(&["rm", "removed"]);
    let fork = CommitId::new(repo.commit_all("Fork here"));
    repo.git(&["switch", "-c", "work"]);
    repo.write("work", "1\n");
    let head = CommitId::new(repo.commit_all("Work"));
    repo.git(&["switch", "-"]);
    for number in 0..12 {
        repo.write("count", number.to_string());
        repo.commit_all("Count");
    }
    let home = Run::on(repo);

    let (mut depot, commits) = Depot::with(&home, &Tips::default());
    assert_eq!(commits, Some(10));
    assert_eq!(depot.worker().agent("git fsck; git rev-list --count HEAD; git tag"), "10");
    depot.round_trip(&home, "echo 1 > new");

    let (depot, commits) = Depot::with(&home, &tips([&fork, &head], []));
    assert_eq!(commits, Some(14));
    let worker = depot.worker();
    let revision = |commit: &CommitId| provost_core::spec::Revision {
        tree: worker.store.tree_of(commit).unwrap(),
        commit: commit.clone(),
    };
    let transplant =
        Transplant { fork: &fork, head: &revision(&head), onto: &revision(&home.base) };
    assert_eq!(worker.changed(&worker.store.transplanted(transplant).unwrap().tree), "work");
}

#[test]
fn shallow_and_partial_clones_travel() {
    for (option, commits) in [("--depth=2", "2"), ("--filter=blob:none", "1")] {
        let repo = Repo::new();
        for text in ["1", "2", "3"] {
            repo.write("a", text);
            repo.commit_all(text);
        }
        repo.git(&["config", "uploadpack.allowFilter", "true"]);
        let (url, clone) = (format!("file://{}", repo.path().display()), repo.path().join("clone"));
        repo.git(&["clone", "--quiet", option, &url, "clone"]);
        let worker = Depot::of(&Run::at(repo, &clone)).worker();
        assert_eq!(worker.agent("git fsck; git rev-list --count HEAD"), commits, "{option}");
    }
}

#[test]
fn nested_submodules_travel_at_their_pinned_commits() {
    let inner = Repo::with(&[("data", "pinned\n")]);
    let (outer, repo) = (Repo::with(&[("older", "")]), Repo::new());
    for (parent, child, path) in [(&outer, &inner, "inner"), (&repo, &outer, "deps/outer")] {
        parent.git(&["submodule", "add", child.path().to_str().unwrap(), path]);
        parent.commit_all("Add a submodule");
    }
    repo.git(&["submodule", "update", "--init", "--recursive"]);
    let home = Run::on(repo);
    let mut depot = Depot::of(&home);
    let look = "cat deps/outer/inner/data; git status -s; git -C deps/outer log --format=%s";
    assert_eq!(depot.worker().agent(look), "pinned\nAdd a submodule");
    depot.round_trip(&home, "cp deps/outer/inner/data copy");
    assert_eq!(home.repo.git(&["show", "provost/test:copy"]), "pinned");
}

#[test]
fn lfs_files_travel_both_ways_without_their_old_versions() {
    let repo = Repo::new();
    repo.git(&["lfs", "install", "--local"]);
    repo.git(&["lfs", "track", "*.bin"]);
    for text in ["superseded\n", "large\n"] {
        repo.write("old.bin", text);
        repo.commit_all("Change a large file");
    }
    let home = Run::on(repo);
    let mut depot = Depot::of(&home);
    assert!(depot.blobs.values().all(|blob| !String::from_utf8_lossy(blob).contains("superseded")));
    assert_eq!(depot.worker().agent("rm old.bin; git checkout -q .; cat old.bin"), "large");
    depot.round_trip(&home, "cat old.bin old.bin > new.bin");
    home.repo.git(&["switch", "provost/test"]);
    assert_eq!(home.repo.read("new.bin"), "large\nlarge\n");
}

#[test]
fn a_shipment_that_failed_to_arrive_is_fetched_again() {
    let home = Run::with(&[("a", "1\n")]);
    let mut depot = Depot::of(&home);
    let (maker, other) = (depot.worker(), depot.worker());
    let tree = maker.tree_after("echo 2 > a");
    depot.take(maker.store.bundle(&tips([], [&tree]), &tips([&home.base], [])).unwrap());
    let cut_short = |blob: &Digest| depot.read(blob).map(|it| it[..it.len() - 25].to_vec());
    other.store.receive(&depot.shipments, &cut_short).unwrap_err();
    depot.bring(&other.store).unwrap();
    assert_eq!(other.read(&tree, "a"), "2\n");

    let dir = tempfile::tempdir().unwrap();
    let unfinished = Store::mirror(dir.path(), &depot.shipments[..1], &|blob| depot.read(blob));
    assert_eq!(unfinished.unwrap_err().message, "the run's code has not been shipped");
}
