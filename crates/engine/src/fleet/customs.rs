//! What stays behind when code travels: secrets, ignored folders and the key that signs commits.
//!
//! The ledger masks all that it stores, but cannot see into a bundle. What the user has committed
//! travels as it would with `git push`. Every other file is looked at here, before it is packed.

use provost_core::id::TreeId;
use provost_core::mask::{Masker, mask_of};
use provost_core::spec::RunSpec;
use provost_core::state::TaskState;
use provost_core::{Error, Result};
use provost_workspace::Store;

use crate::leaks;
use crate::run::Run;
use crate::steps::found_by;

/// Ignored folders that tests are known to depend on.
const INSTALLED: [&str; 4] = [".venv", "venv", "node_modules", "vendor"];

/// Fails if the user's uncommitted work adds a secret.
pub(crate) fn check_base(store: &Store, masker: &Masker, spec: &RunSpec) -> Result<()> {
    let committed = store.tree_of(&store.committed_base(&spec.base.commit)?)?;
    check_change(store, masker, (&committed, &spec.base.tree), "your uncommitted work")
        .map_err(|error| error.hint("take it out, or start without --include-dirty"))
}

/// The same, and if the work that `tasks` have done on this machine does.
pub(super) fn check(Run { store, spec, masker, .. }: &Run, tasks: &[TaskState]) -> Result<()> {
    check_base(store, masker, spec)?;
    tasks.iter().filter(|task| task.has_loose_work()).try_for_each(|task| {
        let whose = format!("the work on task {}", task.card.id);
        check_change(store, masker, (found_by(spec, task), &task.tree), &whose)
            .map_err(|error| error.hint("finish the run on this machine"))
    })
}

fn check_change(
    store: &Store,
    masker: &Masker,
    (from, to): (&TreeId, &TreeId),
    whose: &str,
) -> Result<()> {
    let found = if from == to { None } else { leaks::secrets(store, masker, from, to)? };
    found.map_or(Ok(()), |found| {
        Err(Error::input(format!("{whose} adds {found}, which would travel to the workers")))
    })
}

/// Notices of what workers lack. History may have been cut to some number of `commits`.
pub(super) fn differences(
    Run { store, spec, .. }: &Run,
    commits: Option<usize>,
) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    if spec.lanes.values().any(|lane| lane.setup.is_none())
        && let Some(folder) = store.ignored_folders(&INSTALLED)?.first()
    {
        notices.push(format!(
            "workers do not get ignored folders such as {}: they install from lock files, or by \
             the lane's `setup` command",
            folder.display()
        ));
    }
    if store.repository().signs()? {
        notices.push("commits are made on the workers, and are not signed with your key".into());
    }
    notices.extend(commits.map(|most| format!("workers get {most} of the history's commits")));
    Ok(notices)
}

/// The `tree` that an agent left for `task`. On a worker, each secret that it adds is replaced by
/// its mask, which the gates refuse just as they would the secret.
pub(crate) async fn clear(run: &Run, task: &TaskState, tree: TreeId) -> Result<TreeId> {
    if !run.is_errand() || tree == task.tree {
        return Ok(tree);
    }
    let (from, masker) = (found_by(&run.spec, task).clone(), run.masker.clone());
    run.git(move |store| masked(store, &masker, &from, tree)).await
}

fn masked(store: &Store, masker: &Masker, from: &TreeId, to: TreeId) -> Result<TreeId> {
    let leaks = leaks::added(store, masker, from, &to)?;
    if leaks.is_empty() {
        return Ok(to);
    }
    let paths: Vec<_> = leaks.iter().map(leaks::Leak::path).collect();
    let before = store.read_all(from, paths.iter().copied())?;
    let files = store.read_all(&to, paths.iter().copied())?.into_iter().map(|(path, bytes)| {
        let old = before.get(&path);
        let bytes = mask_new(masker, &bytes, old.map_or(&[], Vec::as_slice));
        (if old.is_some() { path } else { masker.mask(&path).into_owned() }, bytes)
    });
    // What is no regular file, such as a link, is simply taken back.
    store.with_files(&store.revert(&to, from, &paths)?, &files.collect())
}

/// `bytes`, with a mask for each secret that the `old` file did not have.
fn mask_new(masker: &Masker, bytes: &[u8], old: &[u8]) -> Vec<u8> {
    let (mut masked, mut done) = (Vec::new(), 0);
    for found in masker.find(bytes) {
        let secret = &bytes[found.range.clone()];
        if !old.windows(secret.len()).any(|window| window == secret) {
            masked
                .extend([&bytes[done..found.range.start], mask_of(found.name).as_bytes()].concat());
            done = found.range.end;
        }
    }
    masked.extend(&bytes[done..]);
    masked
}
