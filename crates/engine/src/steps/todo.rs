//! What a TODO list adds to a task's steps: its check, its widening, and its gate.

mod words;

use provost_core::change::Change;
use provost_core::event::Event;
use provost_core::id::TreeId;
use provost_core::kpi::Kpi;
use provost_core::planning::listed;
use provost_core::policy::{Exempt, Outcome, Request};
use provost_core::spec::Revision;
use provost_core::state::RunState;
use provost_core::todo::{Amendment, Item, List, MOST_DRAFTS, Origin, Pinned, Stage, WIDEN};
use provost_core::workflow::outcome;
use provost_core::{Error, Result};
use provost_formats::todo::{self, MOST_ITEMS, Wish};
use provost_gates::todo::{Ground, Verified, compare};
use provost_gates::{TestRun, asks};

use super::{Cut, Findings, Step};
use crate::judge::Judge;

impl Step {
    /// Verifies the items that the task has been given since the last such step.
    pub(super) async fn check_todo(&self, findings: &mut Findings) -> Result<&'static str, Cut> {
        let passed = match &self.task.todo.list {
            None => self.lock_todo(findings).await?,
            Some(list) => self.propose_widening(list, findings).await?,
        };
        Ok(if passed { outcome::PASSED } else { outcome::FAILED })
    }

    async fn lock_todo(&self, findings: &mut Findings) -> Result<bool> {
        let (task, tree) = (&self.task, self.task.tree.clone());
        let (origin, items) = match task.is_drafting() {
            true => (Origin::Agent, todo::wish(&task.summary).map(|wish| wish.items)),
            false => (Origin::Plan, Ok(task.card.todo.clone())),
        };
        let verified = match items {
            Ok(items) if items.is_empty() => Err(vec![Error::input("the TODO list is empty")]),
            Ok(items) => self.verify(items, &tree, 1).await?,
            Err(flaws) => Err(flaws),
        };
        let mut flaws = match verified {
            Ok(items) => {
                let list = List { origin, tree, items };
                findings.events.push(Event::Todo(Stage::Locked { sha256: list.digest(), list }));
                return Ok(true);
            }
            Err(flaws) => flaws,
        };
        flaws.splice(0..0, task.cut_short.clone().map(Error::work));
        let listed = listed(&flaws);
        let first = flaws.first().map(ToString::to_string).unwrap_or_default();
        // An agent may mend what a planner foresaw wrongly, but not what a person wrote.
        let is_planners = |state: &RunState| {
            state
                .planning
                .as_ref()
                .and_then(|it| it.proposal.as_ref())
                .is_some_and(|it| !it.is_edited)
        };
        if origin == Origin::Plan && !self.run.journal.read(is_planners).await? {
            let message = format!("its TODO list does not fit the files as they now are: {first}");
            return Err(Error::work(message).hint(format!("mend the plan:\n{listed}")));
        }
        findings.events.push(Event::Todo(Stage::Refused { flaws }));
        if task.todo.drafts < MOST_DRAFTS {
            return Ok(false);
        }
        let message = format!("its TODO list failed its check {MOST_DRAFTS} times: {first}");
        let hint = format!("give it a `todo` in a plan file. The last had these flaws:\n{listed}");
        Err(Error::work(message).hint(hint))
    }

    /// Reads the agent's wish to change `list`, and asks the policies about it.
    async fn propose_widening(&self, list: &List, findings: &mut Findings) -> Result<bool> {
        let read = match todo::wish(&self.task.summary) {
            Ok(wish) => self.amendment(list, &wish).await?.map(|it| (it, wish.words)),
            Err(flaws) => Err(flaws),
        };
        let (amendment, words) = match read {
            Ok((Amendment { add, drop }, _)) if add.is_empty() && drop.is_empty() => {
                let why = "the agent names nothing new".to_owned();
                findings.events.push(Event::Todo(Stage::Declined { why }));
                return Ok(false);
            }
            Ok(read) => read,
            Err(flaws) => {
                let why = format!("the change fails its check\n{}", listed(&flaws));
                let text = format!("The TODO list stays as it is, since {why}");
                findings.events.push(Event::Todo(Stage::Declined { why }));
                findings.events.push(Event::Feedback { text });
                return Ok(false);
            }
        };
        let (run, attempt) = (&self.run, (&self.task.card.id, self.task.attempts));
        let judge = Judge::new(&run.id, &run.spec, self.lane(), attempt, Exempt::default());
        let is_given = list.origin == Origin::Plan && !amendment.drop.is_empty();
        let mut held = is_given.then(|| "an item of the plan's is not its own to drop".to_owned());
        for Pinned { item, .. } in amendment.add.iter().chain(&amendment.drop) {
            let request = Request::Tool { tool_id: WIDEN.to_owned(), summary: item.file.clone() };
            let judgement = judge.rules.judge(&request);
            let outcome = if judgement.allows() { Outcome::Allowed } else { Outcome::Held };
            held = held.or((!judgement.allows()).then(|| judgement.reason()));
            findings.events.push(judge.event(&judgement, outcome));
        }
        findings.events.push(Event::Todo(Stage::Proposed { amendment, held, words }));
        Ok(true)
    }

    async fn amendment(&self, list: &List, wish: &Wish) -> Result<Result<Amendment, Vec<Error>>> {
        let has = |number: &usize| list.items.iter().any(|it| it.number == *number);
        if let Some(number) = wish.drop.iter().find(|number| !has(number)) {
            return Ok(Err(vec![Error::input(format!("the list has no item {number} to drop"))]));
        }
        let (drop, kept): (Vec<_>, Vec<_>) =
            list.items.iter().cloned().partition(|it| wish.drop.contains(&it.number));
        // Agents like to repeat the whole list.
        let is_new = |new: &&Item| kept.iter().all(|old| old.item.edit() != new.edit());
        let new = Vec::from_iter(wish.items.iter().filter(is_new).cloned());
        if kept.len() + new.len() > MOST_ITEMS {
            return Ok(Err(vec![Error::input(format!("a list has at most {MOST_ITEMS} items"))]));
        }
        let dropped = self.task.todo.widenings.iter().flat_map(|it| &it.amendment.drop);
        let last = list.items.iter().chain(dropped).map(|it| it.number).max().unwrap_or(0);
        Ok(self.verify(new, &list.tree, last + 1).await?.map(|add| Amendment { add, drop }))
    }

    async fn verify(&self, items: Vec<Item>, tree: &TreeId, first: usize) -> Result<Verified> {
        let (step, tree) = (self.clone(), tree.clone());
        self.run
            .git(move |store| {
                let (task, lane) = (&step.task.card, step.lane());
                Ground { store, tree: &tree, task, lane }.verify(&items, first)
            })
            .await
    }

    /// Holds `tree` against the task's list, if it has one.
    pub(super) async fn todo_kpis(
        &self,
        base: &Revision,
        tree: &TreeId,
        findings: &mut Findings,
    ) -> Result<Vec<Kpi>> {
        let Some(list) = self.task.todo.list.clone() else { return Ok(Vec::new()) };
        let from = self.run.spec.sequel().map_or(&base.tree, |sequel| &sequel.start).clone();
        let to = tree.clone();
        let found = self.run.git(move |store| compare(&list, store, &from, &to)).await?;
        findings.events.push(Event::Todo(Stage::Compared { closures: found.closures }));
        Ok(found.kpis.into())
    }

    /// The tests and the flag that the lane, or a contract over the changed code, asks for.
    pub(super) async fn asked_kpis(
        &self,
        base: &Revision,
        (tree, changes): (&TreeId, &[Change]),
        after: Option<&TestRun>,
    ) -> Result<Vec<Kpi>> {
        let code = asks::code_among(changes);
        let asked = self.run.spec.contracts.asks(&code);
        let by_lane = self.lane().kpis.iter().any(|it| asks::NAMES.contains(&it.name.as_str()));
        if code.is_empty() || asked.is_empty() && !by_lane {
            return Ok(Vec::new());
        }
        let (before, after) = (self.recorded_tests(&base.tree).await?, after.cloned());
        let (step, from, to) = (self.clone(), base.tree.clone(), tree.clone());
        self.run
            .git(move |store| {
                let (before, after) = (before.as_ref(), after.as_ref());
                asks::Case { store, from: &from, to: &to, before, after }
                    .measure(&asked, step.lane())
            })
            .await
    }
}
