//! Ends a run: the accepted commits, then any work that was not accepted, become its branch.

use std::collections::HashSet;
use std::sync::Arc;

use provost_core::Result;
use provost_core::error::Blame;
use provost_core::event::Event;
use provost_core::id::{CommitId, RunId, TaskId, TreeId};
use provost_core::lane::Lane;
use provost_core::lineage::{Berth, Diversion};
use provost_core::spec::{Revision, RunSpec};
use provost_core::state::{RunState, TaskState};
use provost_core::status::{PauseReason, RunStatus};
use provost_workspace::{Conflicts, Moved, Store};

use super::sequel;
use crate::fleet::cargo;
use crate::leaks;
use crate::run::{Run, blocking};

/// Writes the branch and its note, and records the end. A fault pauses the run, for another try.
pub(crate) async fn publish(run: &Arc<Run>, status: RunStatus) -> Result<()> {
    let events = match write_branch(run, status).await {
        Ok(()) => {
            // Nobody resumes an ended run, so a crash after the end would leave these for good.
            // If it fails, the driver tries again and says so.
            if !run.is_errand() {
                let dir = run.engine.home.run_dir(&run.id);
                drop(blocking(move || Store::free(&dir)).await);
            }
            vec![Event::RunEnded { status }]
        }
        // A ledger that restarts is no fault of the run's, and the errand is tried again.
        Err(error) if run.is_errand() && run.engine.blames_ledger(&error) => return Err(error),
        Err(error) => {
            vec![Event::Faulted { error }, Event::RunPaused { reason: PauseReason::Fault }]
        }
    };
    run.journal.record(None, events, Vec::new()).await
}

async fn write_branch(run: &Arc<Run>, status: RunStatus) -> Result<()> {
    crate::rehearsal::conclude(run).await?;
    let chosen = run
        .journal
        .read(|state| state.result.as_ref().map(|result| result.revision.clone()))
        .await?;
    let Some(result) = (if chosen.is_some() { chosen } else { choose(run).await? }) else {
        return Ok(());
    };
    // Only the machine that submitted the run can write its branch.
    if run.is_errand() {
        return Ok(());
    }
    // The commits are not this run's, and their note may be that of the run that made them.
    if run.spec.agent.commits().is_some() {
        return Ok(());
    }
    if let Some(branch) = move_branch(run, result.commit.clone(), status).await? {
        let commit = result.commit.clone();
        run.git(move |store| store.publish(&commit, &branch)).await?;
    }
    write_note(run, result.commit).await
}

/// Moves the branch that a follow-up or a rebase found, or else names the one to create.
async fn move_branch(run: &Run, commit: CommitId, status: RunStatus) -> Result<Option<String>> {
    let (branch, from) =
        run.journal.read(|state| (state.branch().to_owned(), movable_from(state))).await?;
    let branch = run.masker.restore(&branch);
    let Some(from) = from else {
        return Ok(Some(branch));
    };
    let is_accepted = status == RunStatus::Completed;
    let moved = run.git(move |store| store.move_branch(&branch, &from, &commit, is_accepted));
    let Moved::No(why) = moved.await? else {
        return Ok(None);
    };
    let diversion = diversion(&run.id, &run.spec, &why);
    let branch = diversion.branch.clone();
    run.journal.record(None, vec![Event::Diverted(diversion)], Vec::new()).await?;
    Ok(Some(branch))
}

/// Where a follow-up or a rebase found the branch that it is to move.
pub(crate) fn movable_from(state: &RunState) -> Option<CommitId> {
    let sequel = state.spec.sequel().filter(|_| state.diverted.is_none())?;
    (sequel.berth != Berth::New).then(|| sequel.head.commit.clone())
}

/// Where the work of `run` goes if its branch has to be left alone.
pub(crate) fn diversion(run: &RunId, spec: &RunSpec, why: &str) -> Diversion {
    let reason = format!("{} was left alone: {why}", spec.branch);
    Diversion { branch: format!("provost/{run}"), reason }
}

/// Comes before the run's end is recorded, so that no crash leaves an ended run without its note.
async fn write_note(run: &Run, commit: CommitId) -> Result<()> {
    let id = run.id.clone();
    match run.ledger(move |ledger| ledger.attestation(&id)).await {
        Ok(Some(note)) => run.git(move |store| store.publish_note(&commit, &note)).await,
        Ok(None) => Ok(()),
        // No second try mends a damaged record, so the run ends without.
        Err(error) if error.blame == Blame::Work => {
            let notice = Event::Notice { text: format!("there is no attestation, as {error}") };
            run.journal.record(None, vec![notice], Vec::new()).await
        }
        Err(error) => Err(error),
    }
}

/// Makes the branch's commit, and names the tasks whose work is not in it.
async fn assemble(run: &Arc<Run>) -> Result<(Revision, Vec<TaskId>)> {
    if let Some(commits) = run.spec.agent.commits() {
        return Ok((commits.head.clone(), Vec::new()));
    }
    let loose = |tasks: &[TaskState]| {
        tasks.iter().filter(|task| task.has_loose_work()).cloned().collect::<Vec<_>>()
    };
    let (tip, loose) =
        run.journal.read(move |state| (state.tip.clone(), loose(&state.tasks))).await?;
    let loose = without_secrets(run, loose).await?;
    let shared = Arc::clone(run);
    run.git(move |_| add_loose_work(&shared, tip, &loose)).await
}

/// Records the run's result, unless there is no work at all.
async fn choose(run: &Arc<Run>) -> Result<Option<Revision>> {
    let (result, unmerged) = assemble(run).await?;
    if result == run.spec.base {
        return Ok(None);
    }
    let (from, to) = (run.spec.base.tree.clone(), result.tree.clone());
    let (changes, diff) =
        run.git(move |store| Ok((store.changes(&from, &to)?, store.diff(&from, &to)?))).await?;
    let diff = run.masker.blob(diff);
    let (mut events, mut blobs) = cargo::pack_result(run, &result).await?;
    events.push(Event::Publishing {
        result: result.clone(),
        diff: diff.digest().clone(),
        changes,
        unmerged,
    });
    blobs.push(diff);
    run.journal.record(None, events, blobs).await?;
    Ok(Some(result))
}

/// `tasks` without their changes to files that gained a secret or a mask: a branch gets pushed.
async fn without_secrets(run: &Run, mut tasks: Vec<TaskState>) -> Result<Vec<TaskState>> {
    for task in &mut tasks {
        let from = sequel::found_by(&run.spec, task).clone();
        let (to, masker) = (task.tree.clone(), run.masker.clone());
        let (tree, leaks) = run.git(move |store| leaks::undo(store, &masker, &from, &to)).await?;
        if !leaks.is_empty() {
            task.tree = tree;
            let leaks = leaks::describe(&leaks);
            let text = format!("the branch leaves out the changes to files that add {leaks}");
            let id = Some(task.card.id.clone());
            run.journal.record(id, vec![Event::Notice { text }], Vec::new()).await?;
        }
    }
    Ok(tasks)
}

/// `tree`, without those changes to `base` that `lane` never delivers.
fn deliverable(store: &Store, lane: &Lane, base: &TreeId, tree: &TreeId) -> Result<TreeId> {
    let changes = store.changes(base, tree)?;
    let withheld = lane.withheld(changes.iter().map(|change| change.path.as_str()));
    let withheld: HashSet<_> = withheld.into_iter().collect();
    store.take_back(base, tree, |path| withheld.contains(&*path.to_string_lossy()))
}

/// Commits each task's work on top of `tip`, and names the tasks whose work conflicts with that.
fn add_loose_work(
    run: &Run,
    mut tip: Revision,
    tasks: &[TaskState],
) -> Result<(Revision, Vec<TaskId>)> {
    let mut unmerged = Vec::new();
    for task in tasks {
        let Run { store, spec, .. } = run;
        let (lane, found) = (&spec.lanes[&task.card.lane], sequel::found_by(spec, task));
        let tree = deliverable(store, lane, found, &task.tree)?;
        if spec.sequel().is_some() {
            if sequel::is_worth_keeping(spec, task, &tree) {
                tip = sequel::commit(run, task, &tip, tree, false)?;
            }
            continue;
        }
        let mut merged = store.merge(&task.base.commit, &tip.commit, &tree, Conflicts::Mark)?;
        // A merge follows renames, and so may lead to such a path again.
        merged.tree = deliverable(store, lane, &tip.tree, &merged.tree)?;
        if task.conflict.is_some() || !merged.conflicts.is_empty() {
            unmerged.push(task.card.id.clone());
        } else if merged.tree != tip.tree {
            tip = sequel::commit(run, task, &tip, merged.tree, false)?;
        }
    }
    Ok((tip, unmerged))
}
