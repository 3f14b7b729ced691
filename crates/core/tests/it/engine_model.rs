//! Plays the engine's part against `decide`, with outcomes, crashes and answers drawn at random,
//! and checks what must hold however things fall.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use proptest::prelude::*;
use provost_core::Error;
use provost_core::budget::{Quote, Settlement};
use provost_core::cap::{Cap, Fit, Pot};
use provost_core::decide::{self, Action, Effect, Work, is_waiting};
use provost_core::event::{Entry, Event};
use provost_core::id::{CommitId, Digest, LaneName, ModelName, RunId, TaskId, TreeId};
use provost_core::kpi::Kpi;
use provost_core::limits::Limits;
use provost_core::money::Usd;
use provost_core::plan::{Plan, Task};
use provost_core::question::{Answer, Meaning};
use provost_core::review::{Exclusion, Overruled};
use provost_core::spec::{Agent, Revision, RunSpec};
use provost_core::state::{Phase, Progress, RunState};
use provost_core::status::{RunStatus, TaskStatus};
use provost_core::summary::Summary;
use provost_core::todo::{Amendment, List, MOST_DRAFTS, Origin, Stage};

const CAP: u64 = 1_000_000_000;

/// A run in a world that `dice` decides. Once they are used up, all goes well.
struct World {
    state: RunState,
    log: Vec<Entry>,
    in_flight: Vec<(Option<TaskId>, Effect)>,
    dice: std::vec::IntoIter<u8>,
    passed: BTreeSet<TreeId>,
}

fn revision(name: impl ToString) -> Revision {
    Revision { commit: CommitId::new(name.to_string()), tree: TreeId::new(name.to_string()) }
}

fn entry(seq: usize, task_id: Option<TaskId>, event: Event) -> Entry {
    Entry {
        seq: seq as u64,
        time: Timestamp::UNIX_EPOCH,
        run_id: RunId::new("run"),
        task_id,
        attempt: None,
        prev: None,
        event,
    }
}

impl World {
    fn new(tasks: Vec<Task>, jobs: u32, dice: Vec<u8>) -> Self {
        let lane = provost_formats::lane::builtin(Limits::default()).unwrap();
        let plan = Plan::new(tasks, &[lane.name.as_str()]).unwrap();
        let agent = Agent::Command { line: "agent".to_owned() };
        let spec = RunSpec {
            branch: "branch".to_owned(),
            cap_usd: Some(Usd::from_nanos(CAP)),
            attempts: 2,
            todo: dice.len() % 2 == 1,
            jobs,
            max_steps: 10,
            workflows: BTreeMap::from([(
                lane.workflow.clone(),
                provost_formats::workflow::builtin().unwrap().workflow,
            )]),
            lanes: BTreeMap::from([(lane.name.clone(), lane)]),
            ..RunSpec::new("/repo".into(), revision("base"), plan, agent)
        };
        let first = entry(1, None, crate::started(spec));
        Self {
            state: RunState::new(&first).unwrap(),
            log: vec![first],
            in_flight: Vec::new(),
            dice: dice.into_iter(),
            passed: BTreeSet::new(),
        }
    }

    fn roll(&mut self, sides: usize) -> usize {
        usize::from(self.dice.next().unwrap_or(0)) % sides
    }

    /// Records events as the ledger would: through their stored form.
    fn record(&mut self, task: Option<&TaskId>, events: impl IntoIterator<Item = Event>) {
        for event in events {
            let stored =
                serde_json::to_string(&entry(self.log.len() + 1, task.cloned(), event)).unwrap();
            self.log.push(serde_json::from_str(&stored).unwrap());
            self.state.apply(self.log.last().unwrap());
        }
    }

    fn act(&mut self, action: Action) {
        self.check(&action);
        self.record(action.task.as_ref(), action.intent);
        self.in_flight.extend(action.effect.map(|effect| (action.task, effect)));
    }

    fn check(&self, action: &Action) {
        let state = &self.state;
        let Some(task) = action.task.as_ref().map(|id| state.task(id.as_str()).unwrap()) else {
            return;
        };
        assert!(!matches!(task.progress, Progress::Ended(_)), "an ended task is taken up again");
        if matches!(action.intent[0], Event::TaskStarted { .. }) {
            assert!(
                task.card.deps.iter().all(|dep| state.task(dep.as_str()).unwrap().commit.is_some())
            );
            assert!(state.active().all(|other| !other.card.scope.overlaps(&task.card.scope)));
        }
        if let Some(Effect::Step(work, _)) = &action.effect {
            assert!(state.halt.is_none() && task.commit.is_none());
            assert!(self.in_flight.len() < state.spec.jobs as usize);
            if *work == Work::Deliver {
                assert!(self.passed.contains(&task.tree), "ungated work is delivered");
                assert!(
                    !self
                        .in_flight
                        .iter()
                        .any(|(_, effect)| matches!(effect, Effect::Step(Work::Deliver, _)))
                );
            }
        }
    }

    fn run(&mut self) -> RunStatus {
        for _ in 0..10_000 {
            while let Some(action) = decide::next(&self.state, false) {
                self.act(action);
            }
            if [41, 150].contains(&self.log.len()) {
                let json = serde_json::to_string(&self.state).unwrap();
                assert!(serde_json::from_str::<RunState>(&json).unwrap() == self.state, "{json}");
            }
            let spend = &self.state.spend;
            assert!((spend.settled + spend.reserved()).nanos() <= CAP, "the cap is broken");
            match (self.state.phase, self.roll(40)) {
                (Phase::Ended(status), _) => return status,
                (Phase::Paused(_), _) | (_, 1 | 2) => self.resume(),
                (_, 3) => self.record(None, [Event::PauseRequested { by: "user".to_owned() }]),
                (_, 4..=12) => self.call_model(),
                _ => self.finish_one(),
            }
        }
        panic!("the run does not end");
    }

    /// All that a new process has is the log.
    fn resume(&mut self) {
        let before = serde_json::to_value(Summary::of(&self.state, false)).unwrap();
        self.in_flight.clear();
        self.state = RunState::new(&self.log[0]).unwrap();
        self.log[1..].iter().for_each(|entry| self.state.apply(entry));
        assert_eq!(serde_json::to_value(Summary::of(&self.state, false)).unwrap(), before);

        let reserved = self.state.spend.settled + self.state.spend.reserved();
        for action in decide::resume(&self.state, "user") {
            self.record(action.task.as_ref(), action.intent);
        }
        assert_eq!((self.state.spend.settled, self.state.spend.open.len()), (reserved, 0));
        for asked in self.state.questions.unanswered().cloned().collect::<Vec<_>>() {
            // Nobody stops these runs, so each task has to come to its own end.
            let (id, mut options) = (asked.id, asked.question.options);
            options.retain(|choice| choice.means != Meaning::Stop);
            let key = options[self.roll(options.len())].key;
            let answer = Answer { key, text: None, by: "user".to_owned() };
            self.record(None, [Event::QuestionAnswered { id, answer }]);
        }
        assert!(self.state.active().all(|task| !is_waiting(&self.state, task)));
    }

    fn call_model(&mut self) {
        let Some((task, _)) = self.in_flight.iter().find(|(task, _)| task.is_some()).cloned()
        else {
            return;
        };
        if let Some(open) =
            self.state.spend.open.values().next().cloned().filter(|_| self.roll(2) == 0)
        {
            let how = [Settlement::Refused(String::new()), Settlement::Broken(String::new())]
                [self.roll(2)]
            .clone();
            return self.record(
                open.task.as_ref(),
                [Event::Receipt(open.receipt(LaneName::new("lane"), &how, None))],
            );
        }
        let (model, price) = (ModelName::new("a/b"), Usd::from_nanos(10 * CAP));
        let quote = Quote {
            model: model.clone(),
            input: Usd::from_nanos(CAP / 20),
            output_price: price,
            output_wanted: 30_000,
            output_least: 100,
        };
        let (spend, limit) = (&self.state.spend, self.state.spend.cap.unwrap());
        let pot = Pot { cap: Cap::Run, limit, spent: spend.settled, held: spend.reserved() };
        if let Fit::Now { output_limit } = Fit::of(&quote, &[pot]) {
            let (call, reserved_usd) = (self.state.spend.next_call(), quote.worst(output_limit));
            self.record(
                task.as_ref(),
                [Event::ModelCall {
                    call,
                    model,
                    reserved_usd,
                    output_limit,
                    request: Digest::of(""),
                }],
            );
        }
    }

    fn finish_one(&mut self) {
        assert!(!self.in_flight.is_empty(), "the run waits for nothing");
        let which = self.roll(self.in_flight.len());
        let (id, work) = match self.in_flight.remove(which) {
            (Some(id), Effect::Step(work, _)) => (id, work),
            (_, Effect::Publish(status)) => return self.record(None, [Event::RunEnded { status }]),
            (None, effect) => panic!("{effect:?} has no task"),
        };
        let task = self.state.task(id.as_str()).unwrap().clone();
        let (new, tip) = (revision(self.log.len()), self.state.tip.clone());
        let finished = |outcome: &str| Event::StepFinished { outcome: outcome.to_owned() };
        let gated = |pass: bool, protected: bool| Event::Gated {
            tree: task.tree.clone(),
            kpis: vec![Kpi::none_of("faults", usize::from(!pass), "")],
            changes: Vec::new(),
            protected: Vec::from_iter(protected.then(|| "INVARIANTS.md".to_owned())),
            tested: true,
        };
        if self.state.spec.todo && matches!(work, Work::Attempt | Work::Gates | Work::Deliver) {
            assert_ne!(task.todo.list.is_some(), task.is_drafting(), "work without a list");
            assert!(task.todo.proposal.is_none(), "a widening was left undecided");
        }
        let events = match (work, self.roll(12)) {
            (_, 11) => vec![Event::StepFailed { error: Error::machine("a fault") }],
            (Work::Attempt, 10) => vec![Event::StepFailed { error: Error::work("a fault") }],
            (Work::Todo, roll) if task.todo.list.is_some() => {
                let amendment = Amendment { add: Vec::new(), drop: Vec::new() };
                let (held, words) = ((roll > 5).then(|| "a policy".to_owned()), String::new());
                vec![Event::Todo(Stage::Proposed { amendment, held, words }), finished("passed")]
            }
            (Work::Todo, 1..=4) if task.todo.drafts < MOST_DRAFTS => {
                let flaws = vec![Error::input("a flaw")];
                vec![Event::Todo(Stage::Refused { flaws }), finished("failed")]
            }
            (Work::Todo, _) => {
                assert_eq!(task.tree, task.base.tree, "a draft's edit was kept");
                let list = List { origin: Origin::Agent, tree: task.tree.clone(), items: vec![] };
                vec![Event::Todo(Stage::Locked { sha256: list.digest(), list }), finished("passed")]
            }
            (Work::Attempt, _) => vec![
                Event::AttemptStarted {
                    number: task.attempts + 1,
                    workspace: 0,
                    tree: task.tree.clone(),
                },
                Event::AttemptEnded {
                    tree: new.tree,
                    cut_short: None,
                    summary: r#"{"todo": []}"#.to_owned(),
                    message: None,
                    diff: None,
                },
                finished("success"),
            ],
            (Work::Gates, 1..=4) if task.conflict.is_some() => vec![finished("conflict")],
            (Work::Gates, 1..=4) => vec![gated(false, false), finished("failed")],
            (Work::Gates, roll) => {
                self.passed.insert(task.tree.clone());
                vec![gated(true, roll == 5), finished("passed")]
            }
            (Work::Deliver, 1..=5) if tip != task.base => {
                vec![
                    Event::Rebased {
                        onto: tip,
                        tree: new.tree,
                        conflicts: vec!["file".to_owned()],
                    },
                    finished("conflict"),
                ]
            }
            (Work::Deliver, _) => vec![Event::Delivered { result: new }, finished("delivered")],
            (Work::KeepOwnSide, _) => {
                vec![Event::OwnSideKept { tree: new.tree }, finished("success")]
            }
            (
                Work::Baseline
                | Work::Run(_)
                | Work::Plugin(_)
                | Work::CheckPlan
                | Work::Peg(_)
                | Work::Module(_)
                | Work::RereadPlan,
                _,
            ) => {
                vec![finished("success")]
            }
        };
        self.record(Some(&id), events);
    }
}

/// Up to eight tasks, each depending on some of those before it.
fn tasks() -> impl Strategy<Value = Vec<Task>> {
    prop::collection::vec((any::<(u8, u8)>(), 0..4_usize, 0..3_u8), 1..=8).prop_map(|drawn| {
        let id = |number: usize| TaskId::new(format!("t{number}"));
        let task =
            |(number, ((some, others), scope, priority)): (usize, ((u8, u8), usize, u8))| Task {
                id: id(number),
                goal: "goal".to_owned(),
                lane: LaneName::new("Code-Impl"),
                deps: (0..number).filter(|dep| (some & others) >> dep & 1 == 1).map(id).collect(),
                scope: ["a/**", "a/b", "c/**"]
                    .get(scope)
                    .map(|glob| glob.to_string())
                    .into_iter()
                    .collect::<Vec<_>>()
                    .try_into()
                    .unwrap(),
                priority: priority.into(),
                criticality: Default::default(),
                size: Default::default(),
                tests: Vec::new(),
                acceptance: Vec::new(),
                creates: Vec::new(),
                todo: Vec::new(),
            };
        drawn.into_iter().enumerate().map(task).collect()
    })
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn every_run_ends_and_only_a_failure_blocks(tasks in tasks(), jobs in 1..5_u32, dice in prop::collection::vec(any::<u8>(), 0..400)) {
        let mut world = World::new(tasks, jobs, dice);
        let status = world.run();
        let state = &world.state;
        for task in &state.tasks {
            let deliveries = world.log.iter().filter(|entry| entry.task_id.as_ref() == Some(&task.card.id) && matches!(entry.event, Event::Delivered { .. }));
            prop_assert_eq!(deliveries.count(), usize::from(task.progress == Progress::Ended(TaskStatus::Completed)));
            let lacks_a_dependency = task.card.deps.iter().any(|dep| state.task(dep.as_str()).unwrap().commit.is_none());
            prop_assert_eq!(task.progress == Progress::Ended(TaskStatus::Blocked), lacks_a_dependency);
            prop_assert!(matches!(task.progress, Progress::Ended(_)));
        }
        prop_assert_eq!(status == RunStatus::Completed, state.tasks.iter().all(|task| task.commit.is_some()));
    }

    #[test]
    fn only_measured_work_that_passed_enters_the_history_whatever_a_person_accepts(tasks in tasks(), dice in prop::collection::vec(any::<u8>(), 0..200)) {
        let mut world = World::new(tasks, 2, dice);
        prop_assert!(!Summary::of(&world.state, true).history.eligible);
        let status = world.run();
        let run = Summary::of(&world.state, false);
        let has_failed = run.tasks.iter().flat_map(|task| &task.kpis).any(Kpi::blocks);
        prop_assert_eq!(has_failed, run.history.reason == Some(Exclusion::FailedKpi));
        prop_assert_eq!(run.history.eligible, status == RunStatus::Completed && run.unmeasured_usd == Usd::ZERO);

        let overruled = run.tasks.iter().map(|task| Overruled { task_id: task.task_id.clone(), kpis: Vec::new() }).collect();
        world.record(None, [Event::Overridden { by: "user".to_owned(), reason: "fine".to_owned(), overruled }]);
        let accepted = Summary::of(&world.state, false);
        prop_assert_eq!((accepted.status, accepted.history), (RunStatus::Completed, run.history));
    }

    #[test]
    fn when_all_goes_well_every_task_is_accepted_at_its_first_attempt(tasks in tasks(), jobs in 1..5_u32) {
        let mut world = World::new(tasks, jobs, Vec::new());
        prop_assert_eq!(world.run(), RunStatus::Completed);
        prop_assert!(world.state.tasks.iter().all(|task| task.attempts == 1));
    }
}
