//! Finds where the work of an ended run stands now, and checks that another run can go on from it.

use provost_core::id::{CommitId, RunId};
use provost_core::lineage::Berth;
use provost_core::spec::Revision;
use provost_core::state::{Phase, RunState};
use provost_core::suite::quote_if_odd;
use provost_core::{Error, Result};
use provost_ledger::Ledger;
use provost_workspace::Repository;

use crate::follow::Fold;
use crate::{Engine, lineage};

/// A branch, with the runs that led to it.
pub(super) struct Earlier {
    pub(super) repository: Repository,
    pub(super) branch: String,
    /// Whether there is a branch of that name yet.
    pub(super) exists: bool,
    /// The work so far, with the user's own commits.
    pub(super) head: Revision,
    /// The last run that put work on it, or else the first.
    pub(super) author: RunState,
    /// A follow-up since then that changed no file, and so has only its conversation to leave.
    pub(super) speaker: Option<RunState>,
    pub(super) notices: Vec<String>,
}

impl Engine {
    /// The work of `run`, on its own branch or on the one that the user has `named`.
    pub(super) fn earlier(&self, run: &RunId, named: Option<&str>) -> Result<Earlier> {
        let ledger = self.ledger()?;
        let mut state = ended(&ledger, run)?;
        if self.land_if_due(&ledger, &state) {
            state = ended(&ledger, run)?;
        }
        for later in lineage::sequels(&ledger, &state, named.unwrap_or(state.branch()))? {
            self.land_if_due(&ledger, &later);
        }
        let repository = Repository::discover(&state.spec.repository)?;
        let own = self.masker(Some(&repository), &state.spec).restore(state.branch());
        let branch = named.unwrap_or(&own).to_owned();
        let tip = repository.branch(&branch)?;
        let head = match (&tip, left_at(&state)) {
            (Some(tip), _) if branch == own => tip.clone(),
            (Some(tip), Some(left)) if repository.holds(tip, left)? => tip.clone(),
            (Some(_), _) => {
                return Err(Error::input(format!(
                    "the branch {branch} lacks the work of run {run}"
                ))
                .hint("give --branch a new name, or a branch that has that work"));
            }
            (None, Some(left)) if branch == own => {
                let restore = format!("git branch {} {}", quote_if_odd(&own), left.short());
                return Err(Error::input(format!("the branch {own} of run {run} is gone"))
                    .hint(format!("`{restore}` brings it back, and --branch names another")));
            }
            (None, left) => {
                repository.check_new_branch(&branch)?;
                let last = left.map(|_| repository.branch(&own)).transpose()?.flatten();
                let last = last.as_ref().or(left).unwrap_or(&state.spec.base.commit);
                repository.resolve(last.as_str()).map_err(|error| {
                    error.hint(format!("git does not have the commits of run {run}; start anew"))
                })?
            }
        };

        let mut author = author_up_to(&ledger, &repository, state.clone(), &head)?;
        let mut notices = Vec::new();
        let mut is_latest = true;
        for later in lineage::sequels(&ledger, &author, &branch)?.into_iter().rev() {
            let id = &later.id;
            if !matches!(later.phase, Phase::Ended(_)) {
                return Err(Error::input(format!("run {id} is still at work on {branch}")).hint(
                    format!("`provost resume {id}` finishes it, `provost stop {id}` ends it"),
                ));
            }
            if let Some(result) = &later.result
                && repository.holds(&head, &result.revision.commit)?
            {
                is_latest &= later.started < state.started;
                author = later;
            }
        }
        let speaker =
            (is_latest && author.id != state.id && state.spec.rebase().is_none()).then_some(state);
        if speaker.is_none() && author.id != *run {
            notices.push(format!("going on from run {}, whose work {branch} holds", author.id));
            ended(&ledger, &author.id)?;
        }
        let head = Revision { tree: repository.tree_of(&head)?, commit: head };
        Ok(Earlier { repository, branch, exists: tip.is_some(), head, author, speaker, notices })
    }
}

impl Earlier {
    /// The run whose agent, settings and conversation carry on.
    pub(super) fn last(&self) -> &RunState {
        self.speaker.as_ref().unwrap_or(&self.author)
    }

    /// How the branch stands. Fails if moving it would disturb work that the user has in hand.
    pub(super) fn berth(&self) -> Result<Berth> {
        Ok(match self.exists {
            true if self.repository.check_movable(&self.branch)? => Berth::CheckedOut,
            true => Berth::Idle,
            false => Berth::New,
        })
    }
}

/// The state of a run that has ended, and whose record can be believed.
fn ended(ledger: &Ledger, run: &RunId) -> Result<RunState> {
    if let Some(problem) = ledger.verify(run, None)?.problems.first() {
        let message = format!("the record of run {run} is damaged: {}", problem.message);
        return Err(Error::work(message).hint("restore the ledger from a backup"));
    }
    let state = Fold::load(ledger, run)?.state;
    crate::peg::refuse(&state.spec, "continued or rebased")?;
    let agent = &state.spec.agent;
    if agent.is_watched() || agent.commits().is_some() {
        let what = if agent.is_watched() { "is a watch" } else { "only gated commits" };
        return Err(Error::input(format!("run {run} {what}, and has no branch to go on with"))
            .hint("name a run of `provost run`; `provost runs` lists them"));
    }
    if !matches!(state.phase, Phase::Ended(_)) {
        return Err(Error::input(format!("run {run} has not ended")).hint(format!(
            "`provost tell {run} TEXT` reaches its agent, and `provost resume {run}` goes on with it"
        )));
    }
    if state.spec.planning.is_some() {
        return Err(Error::input(format!(
            "run {run} only planned, and has no branch to go on with"
        ))
        .hint(format!("`provost status {run}` names its plan file, if it made one")));
    }
    Ok(state)
}

/// The commit at which a run left its branch, if there was one.
fn left_at(state: &RunState) -> Option<&CommitId> {
    let found = state.spec.sequel().filter(|sequel| sequel.berth != Berth::New);
    let delivered = state.result.as_ref().map(|result| &result.revision);
    delivered.or(found.map(|sequel| &sequel.head)).map(|revision| &revision.commit)
}

/// Goes back from `run` past those that changed no file, and past rebases that the user undid.
fn author_up_to(
    ledger: &Ledger,
    repository: &Repository,
    mut run: RunState,
    head: &CommitId,
) -> Result<RunState> {
    while let Some(sequel) = run.spec.sequel() {
        let is_undone = |commit: &CommitId| {
            let is_back = repository.holds(head, &sequel.head.commit)?;
            Ok::<_, Error>(sequel.rebase.is_some() && is_back && !repository.holds(head, commit)?)
        };
        let result = run.result.as_ref().map(|result| &result.revision.commit);
        if !result.map_or(Ok(true), is_undone)? || ledger.spec(&sequel.of)?.is_none() {
            break;
        }
        run = Fold::load(ledger, &sequel.of)?.state;
    }
    Ok(run)
}
