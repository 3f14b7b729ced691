//! A run's store and one workspace on a test repository, with a shell to play the agent.

use std::path::{Path, PathBuf};
use std::process::Command;

use provost_core::id::{CommitId, TreeId};
use provost_testkit::Repo;
use provost_workspace::{Repository, Store, Workspace};
use tempfile::TempDir;

/// Mounts a layout as the sandbox does, in a root that has neither the user's `.git` nor the store.
const ENTER: &str = r#"
new=$1 root=$2 script=$6
mount -t tmpfs none "$new"
for dir in bin dev etc lib lib64 opt proc usr; do
    if [ -e "/$dir" ]; then mkdir "$new/$dir"; mount --rbind "/$dir" "$new/$dir"; fi
done
mkdir -p "$new/tmp" "$new$root"
mount -t overlay -o "userxattr,lowerdir=$3,upperdir=$4,workdir=$5" none "$new$root"
shift 6
while [ $# -gt 0 ]; do
    mkdir -p "$new$2"; mount --bind "$1" "$new$2"; mount -o remount,bind,ro "$new$2"; shift 2
done
exec unshare --root="$new" --wd="$root" sh -ec "$script"
"#;

pub(crate) struct Run {
    pub(crate) repo: Repo,
    pub(crate) store: Store,
    pub(crate) workspace: Workspace,
    pub(crate) base: CommitId,
    pub(crate) tree: TreeId,
    pub(crate) dir: PathBuf,
    home: TempDir,
}

impl Run {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        Self::on(Repo::with(files))
    }

    pub(crate) fn on(repo: Repo) -> Self {
        let root = repo.path().to_owned();
        Self::at(repo, &root)
    }

    /// Starts from `checkout`, which is `repo` or made from it.
    pub(crate) fn at(repo: Repo, checkout: &Path) -> Self {
        let home = TempDir::new().unwrap();
        let dir = home.path().join("run");
        let store = Store::open(&Repository::discover(checkout).unwrap(), &dir).unwrap();
        Self::of(repo, store, home)
    }

    /// Starts on another machine, from the store that `open` makes in a folder.
    pub(crate) fn away(open: impl FnOnce(&Path) -> Store) -> Self {
        let home = TempDir::new().unwrap();
        Self::of(Repo::new(), open(&home.path().join("run")), home)
    }

    fn of(repo: Repo, store: Store, home: TempDir) -> Self {
        let (base, dir) = (store.repository().resolve("HEAD").unwrap(), home.path().join("run"));
        let (tree, workspace) = (store.tree_of(&base).unwrap(), store.workspace("0").unwrap());
        let run = Self { repo, store, workspace, base, tree, dir, home };
        run.reset(&run.tree);
        run
    }

    pub(crate) fn reset(&self, tree: &TreeId) {
        self.workspace.reset(&self.base, tree, "provost/test").unwrap();
    }

    pub(crate) fn checkout(&self) -> PathBuf {
        self.workspace.layout().upper
    }

    /// Runs a script inside the mounted workspace.
    #[track_caller]
    pub(crate) fn agent(&self, script: &str) -> String {
        let layout = self.workspace.layout();
        let new_root = TempDir::new_in(self.home.path()).unwrap();
        let mut command = Command::new("unshare");
        command.args(["-Urm", "sh", "-ec", ENTER, "sh"]).arg(new_root.path());
        command.args([layout.root, layout.lower, layout.upper, layout.work]).arg(script);
        for bind in layout.binds {
            assert!(!bind.writable);
            command.args([bind.source, bind.target]);
        }
        quietly(command)
    }

    /// The tree that a script leaves, starting from the base.
    #[track_caller]
    pub(crate) fn tree_after(&self, script: &str) -> TreeId {
        self.reset(&self.tree);
        self.agent(script);
        self.workspace.capture().unwrap()
    }

    /// The paths in which `tree` differs from the base, joined by spaces.
    pub(crate) fn changed(&self, tree: &TreeId) -> String {
        let changes = self.store.changes(&self.tree, tree).unwrap();
        changes.into_iter().map(|change| change.path).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn read(&self, tree: &TreeId, path: &str) -> String {
        String::from_utf8(self.store.read(tree, path).unwrap().unwrap()).unwrap()
    }

    pub(crate) fn deliver(&self, tree: &TreeId) -> CommitId {
        let commit = self.store.commit(tree, &self.base, "Do the work").unwrap();
        self.store.publish(&commit, "provost/test").unwrap();
        commit
    }
}

/// Runs a script on the host, as the user would.
#[track_caller]
pub(crate) fn shell(dir: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(dir);
    quietly(command)
}

#[track_caller]
fn quietly(mut command: Command) -> String {
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    let output = command.env("LC_ALL", "C").env("HOME", "/nonexistent").output().unwrap();
    let (said, complaint) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(
        output.status.success() && complaint.is_empty(),
        "{said}{complaint}\nhint: these tests need user namespaces, unshare and git-lfs"
    );
    said.trim_end().to_owned()
}
