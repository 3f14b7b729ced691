//! Does a run's work again from its recorded replies, with no model, and compares each step.

mod stand_in;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use provost_agents::{Assignment, Cues, Interruption, Model, Outlook, Recorded, Stop, builtin};
use provost_core::activity::Activity;
use provost_core::event::{Entry, Event};
use provost_core::freshness::Criticality;
use provost_core::id::{ModelName, RunId, TaskId, TreeId};
use provost_core::lane::Forbidden;
use provost_core::mask::Masker;
use provost_core::money::Usd;
use provost_core::policy::{Decision, Outcome};
use provost_core::spec::Agent;
use provost_core::state::{Phase, RunState, TaskState};
use provost_core::{Doing, Error, Result};
use provost_ledger::{Filter, Ledger};
use provost_sandbox::{Host, Sandbox, Spec};
use provost_workspace::{Conflicts, Store};
use serde::Serialize;

use self::stand_in::StandIn;
use crate::fresh::{Bell, Place, SharedIndex};
use crate::setup::{self, Chooser, Held};
use crate::{Engine, steps};

/// What a replay found.
#[derive(Debug, Clone, Serialize)]
pub struct Replayed {
    /// The run.
    pub run_id: RunId,
    /// Whether every step gave the recorded tree.
    pub ok: bool,
    /// The tree that the run ended with, when the replay reached it.
    pub tree: Option<TreeId>,
    /// How many attempts and merges were done again.
    pub steps: usize,
    /// The rehearsal whose work was taken as recorded, since its own record has those steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reused_from: Option<RunId>,
    /// The first step that went another way.
    pub difference: Option<String>,
    /// Always zero: no model is called.
    pub spend_usd: Usd,
}

struct Replay<'a> {
    engine: &'a Engine,
    ledger: &'a Ledger,
    store: Store,
    host: Host,
    index: SharedIndex,
    masker: Arc<Masker>,
    model: ModelName,
    /// The command lines that each task was refused.
    refused: HashMap<TaskId, HashSet<Vec<String>>>,
    /// The blocks that each attempt met, and that were settled.
    blocks: HashMap<(TaskId, u32), Vec<Decision>>,
    /// The tree that each task's latest attempt began on, before any checkpoint.
    began_on: HashMap<TaskId, (u32, TreeId)>,
}

impl Engine {
    /// Replays an ended run of the built-in agent. It records nothing and changes no branch.
    pub async fn replay(&self, run: &RunId) -> Result<Replayed> {
        let _lock = self.lock(run)?;
        let follower = self.follow(run)?;
        let (end, ledger) = (follower.state(), follower.ledger());
        crate::watch::refuse(&end.spec, "replayed")?;
        crate::peg::refuse(&end.spec, "replayed")?;
        let mut tries = end.tasks.iter().flat_map(|task| &task.route.tries);
        let is_own = tries.all(|it| it.arm.is_builtin());
        let (Agent::Builtin { model }, true) = (&end.spec.agent, is_own) else {
            return Err(Error::input(format!("run {run} did not use the built-in agent"))
                .hint(format!("`provost replay {run} --live` runs it again")));
        };
        if !matches!(end.phase, Phase::Ended(_)) {
            return Err(Error::input(format!("run {run} has not ended"))
                .hint(format!("`provost resume {run}` goes on with it")));
        }
        let mut replayed = Replayed {
            run_id: run.clone(),
            ok: false,
            tree: None,
            steps: 0,
            reused_from: end.tasks.iter().find_map(|task| task.reused.clone()),
            difference: None,
            spend_usd: Usd::ZERO,
        };
        if let Some(problem) = ledger.verify(run, None)?.problems.first() {
            let damage = &problem.message;
            return Ok(Replayed {
                difference: Some(format!("the record is damaged: {damage}")),
                ..replayed
            });
        }

        let store = self.store_of(end)?;
        let repository = store.repository().clone();
        let (mut entries, mut refused) = (Vec::new(), HashMap::<_, HashSet<_>>::new());
        let mut blocks = HashMap::<_, Vec<_>>::new();
        ledger.read(run, &Filter { trace: true, ..Filter::default() }, |entry| {
            match (&entry.event, &entry.task_id) {
                (Event::Activity(Activity::Exec { exec, allowed, .. }), Some(task)) => {
                    // The last word counts: a command that waited for its answer was first refused.
                    let refused = refused.entry(task.clone()).or_default();
                    let _ = if *allowed {
                        refused.remove(&exec.argv)
                    } else {
                        refused.insert(exec.argv.clone())
                    };
                }
                (Event::Decision(decision), Some(task))
                    if matches!(decision.outcome, Outcome::Excused | Outcome::Refused) =>
                {
                    let attempt = (task.clone(), entry.attempt.unwrap_or_default());
                    blocks.entry(attempt).or_default().push(decision.clone());
                }
                (Event::Activity(_) | Event::Decision(_), _) => {}
                _ => entries.push(entry),
            }
        })?;
        let mut replay = Replay {
            engine: self,
            ledger,
            store,
            index: SharedIndex::mirrored(self, &end.spec.repository, repository.root())?,
            host: self.host(&end.spec.repository),
            masker: Arc::new(self.masker(Some(&repository), &end.spec)),
            model: model.clone(),
            refused,
            blocks,
            began_on: HashMap::new(),
        };
        let walked = replay.walk(&entries, &mut replayed.steps).await;
        Store::free(&self.home.run_dir(run))?;
        replayed.difference = walked?;
        replayed.ok = replayed.difference.is_none();
        replayed.tree = replayed
            .ok
            .then(|| end.result.as_ref().map_or(&end.tip, |result| &result.revision).tree.clone());
        Ok(replayed)
    }
}

impl Replay<'_> {
    /// Does each step that made a tree again, on the state before it, up to the first difference.
    async fn walk(&mut self, entries: &[Entry], steps: &mut usize) -> Result<Option<String>> {
        let Some(mut state) = entries.first().and_then(RunState::new) else { return Ok(None) };
        for entry in &entries[1..] {
            if let Some(task) = entry.task_id.as_ref().and_then(|id| state.task(id.as_str()))
                && let Some(difference) = self.redo(&state, task, &entry.event, steps).await?
            {
                return Ok(Some(format!("task `{}`, {difference}", task.card.id)));
            }
            state.apply(entry);
        }
        Ok(None)
    }

    async fn redo(
        &mut self,
        state: &RunState,
        task: &TaskState,
        event: &Event,
        steps: &mut usize,
    ) -> Result<Option<String>> {
        let (what, recorded, got) = match (event, &task.conflict) {
            (Event::AttemptStarted { number, tree, .. }, _) if *number > task.attempts => {
                self.began_on.insert(task.card.id.clone(), (*number, tree.clone()));
                return Ok(None);
            }
            (Event::AttemptEnded { tree, .. }, _) => {
                let (got, first_other_step) = self.attempt(state, task).await?;
                (format!("attempt {}{first_other_step}", task.attempts), tree, got)
            }
            (Event::Rebased { onto, tree, .. }, _) => (
                "its merge".to_owned(),
                tree,
                self.store
                    .merge(&task.base.commit, &onto.commit, &task.tree, Conflicts::Mark)?
                    .tree,
            ),
            (Event::OwnSideKept { tree }, Some(conflict)) => {
                let merged = self.store.merge(
                    &conflict.old_base,
                    &task.base.commit,
                    &conflict.old_tree,
                    Conflicts::PreferTheirs,
                )?;
                ("its side of a conflict".to_owned(), tree, merged.tree)
            }
            (Event::TaskEnded { .. }, _) if task.workspace.is_some() && task.has_loose_work() => {
                return Ok(Some(format!(
                    "attempt {}: it was stopped half-way, which cannot be repeated",
                    task.attempts
                )));
            }
            _ => return Ok(None),
        };
        *steps += 1;
        if got == *recorded {
            return Ok(None);
        }
        let paths: Vec<String> =
            self.store.changes(recorded, &got)?.into_iter().map(|change| change.path).collect();
        Ok(Some(format!("{what}: the result differs in {}", paths.join(", "))))
    }

    /// Returns the attempt's tree, and words for its first tool call with another result.
    async fn attempt(&self, state: &RunState, task: &TaskState) -> Result<(TreeId, String)> {
        let (spec, id) = (&state.spec, &task.card.id);
        let (number, start) =
            self.began_on.get(id).cloned().unwrap_or((task.attempts, task.tree.clone()));
        let history = steps::history(self.ledger, &state.id, id)?;
        let of = |wanted: fn(u32, u32) -> bool| {
            history
                .iter()
                .filter(move |(attempt, _)| wanted(*attempt, number))
                .map(|(_, recorded)| recorded)
        };
        let (earlier, recorded): (Vec<Recorded>, Vec<Recorded>) =
            (of(|a, n| a < n).cloned().collect(), of(|a, n| a == n).cloned().collect());
        let replies =
            recorded.iter().filter(|one| matches!(one.activity, Activity::ModelReply { .. }));
        let replies: VecDeque<_> = replies
            .map(|one| serde_json::from_slice(one.body.as_deref().unwrap_or_default()))
            .collect::<Result<_, _>>()
            .doing("read a reply")?;

        let workspace = self.store.workspace("replay")?;
        let forbidden = Forbidden::new(&state.lane(task).forbidden);
        workspace.reset_hiding(&task.head().commit, &start, &spec.branch, &forbidden)?;
        let Self { engine, host, store, .. } = self;
        let (setups, lane) = (&setup::Memory::default(), state.lane(task));
        let kept =
            Chooser { engine, host, store, spec, setups, lane, work: &start }.kept(&start)?;
        workspace.lie_over(&kept.iter().map(Held::dir).collect::<Vec<_>>(), &forbidden)?;
        let limits = lane.limits;
        let stand_in = Arc::new(StandIn {
            masker: Arc::clone(&self.masker),
            refused: self.refused.get(id).cloned().unwrap_or_default(),
            blocks: Mutex::new(self.blocks.get(&(id.clone(), number)).cloned().unwrap_or_default()),
            script: [earlier.as_slice(), &recorded].concat(),
            seen: Mutex::new(earlier.clone()),
        });
        let layout = Spec {
            layout: workspace.layout(),
            scratch: workspace.scratch().to_owned(),
            limits,
            recording: spec.recording,
            env: Vec::new(),
            listen: false,
        };
        let sandbox = Arc::new(Sandbox::start(&self.host, layout, stand_in.clone()).await?);
        // A plugin may have changed files. A connector cannot have, and is not called again.
        let mut added = provost_agents::tools::Added::default();
        added.plug_in(&lane.extras, &sandbox, &self.masker).await;
        let place = Place::checkout(&self.store, &workspace, &task.base);
        let index = self.index.at(place, Criticality::High, stand_in.clone(), &Bell::default());
        let outlook = Outlook {
            index: Some(index),
            added,
            replayed: Cues::of(&recorded),
            ..Outlook::default()
        };
        let assignment = Assignment {
            model: self.model.clone(),
            brief: task.card.goal.clone(),
            root: spec.repository.clone(),
            test_command: spec.test.as_deref().map(|line| self.masker.restore(line)),
            command_timeout: Duration::from_secs(limits.command_seconds),
            outfit: state.lane(task).into(),
            max_steps: spec.max_steps,
            history: earlier.clone(),
            briefed: false,
            interruption: Interruption::Crash,
        };
        let model = Model::Recorded(replies);
        let done = builtin::run_with(assignment, outlook, model, &sandbox, &*stand_in).await;
        sandbox.close().await;
        if let Err(Stop::Fault(error)) = done {
            return Err(error);
        }
        let first_other_step =
            first_difference(&recorded, &stand_in.seen()[earlier.len()..]).unwrap_or_default();
        Ok((workspace.capture()?, first_other_step))
    }
}

/// The first tool call whose result differs. A changed verdict is a surer sign than changed
/// words, which a test's timings alone would bring about.
fn first_difference(recorded: &[Recorded], again: &[Recorded]) -> Option<String> {
    let results = |activities: &[Recorded]| -> Vec<(String, bool, String)> {
        let mut calls = HashMap::new();
        let result = |one: &Recorded| match &one.activity {
            Activity::ToolCall { call_id, tool_id, summary } => {
                calls.insert(call_id.clone(), format!("{tool_id} {summary}")).and(None)
            }
            Activity::ToolResult { call_id, ok, text } => {
                Some((calls.remove(call_id)?, *ok, text.to_string()))
            }
            _ => None,
        };
        activities.iter().filter_map(result).collect()
    };
    let (recorded, again) = (results(recorded), results(again));
    let pairs = || recorded.iter().zip(&again);
    let position = pairs()
        .position(|(then, now)| then.1 != now.1)
        .or_else(|| pairs().position(|(then, now)| then != now))?;
    Some(format!(", step {} ({})", position + 1, recorded[position].0))
}
