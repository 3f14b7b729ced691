//! Job cards against the fold and `decide`, with the clock in the test's hand.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use provost_core::Result;
use provost_core::cards::requests::{self, Executor};
use provost_core::cards::{Card, Figures, Intake, Outcome, Purpose, ReportedKpi, dependencies};
use provost_core::decide::{self, Action, Effect, Work};
use provost_core::event::{Entry, Event};
use provost_core::id::{CommitId, Digest, LaneName, RunId, TaskId, TreeId};
use provost_core::kpi::Kpi;
use provost_core::limits::Limits;
use provost_core::money::Usd;
use provost_core::plan::{Plan, Task, UNSTATED_GOAL};
use provost_core::review::Exclusion;
use provost_core::scope::Scope;
use provost_core::spec::{Agent, Revision, RunSpec};
use provost_core::state::{Phase, RunState};
use provost_core::status::{PauseReason, RunStatus, TaskStatus};
use provost_core::summary::Summary;

/// A run with a cap of $2, which lingers for 10 seconds and wants a heartbeat every 30.
struct World {
    state: RunState,
    now: Timestamp,
    /// The tasks that its agent was started on, in order.
    attempts: Vec<String>,
    gates_pass: bool,
}

fn revision(name: &str) -> Revision {
    Revision { commit: CommitId::new(name), tree: TreeId::new(name) }
}

fn usd(dollars: f64) -> Usd {
    dollars.try_into().unwrap()
}

fn task(id: &str, deps: &[&str]) -> Task {
    let lane = LaneName::new("code-impl");
    let deps = deps.iter().copied().map(TaskId::new).collect();
    Task { deps, ..Task::new(TaskId::new(id), format!("Do {id}"), lane, Scope::default()) }
}

fn own(task: Task) -> Card {
    Card { task, budget_usd: usd(1.0), is_outside: false, is_refresh: false }
}

fn outside(id: &str, deps: &[&str]) -> Card {
    Card { is_outside: true, ..own(task(id, deps)) }
}

fn executor(name: &str) -> Executor {
    Executor { name: name.to_owned(), by: "token".to_owned() }
}

fn entry(time: Timestamp, task_id: Option<TaskId>, event: Event) -> Entry {
    let entry = Entry {
        seq: 1,
        time,
        run_id: RunId::new("run"),
        task_id,
        attempt: None,
        prev: None,
        event,
    };
    // As the ledger would: through the stored form.
    serde_json::from_str(&serde_json::to_string(&entry).unwrap()).unwrap()
}

impl World {
    fn new(adjust: impl FnOnce(&mut Intake)) -> Self {
        let lane = provost_formats::lane::builtin(Limits::default()).unwrap();
        let workflow = provost_formats::workflow::builtin().unwrap().workflow;
        let mut intake = Intake {
            name: None,
            project: None,
            purpose: Purpose::Baseline,
            is_outside: false,
            linger_ms: 10_000,
            heartbeat_ms: 30_000,
            energy_kwh: None,
            is_funded_by_cards: false,
            ticket: Digest::of(""),
            passport: None,
            notices: BTreeMap::new(),
        };
        adjust(&mut intake);
        let agent = Agent::Command { line: "agent".to_owned() };
        let spec = RunSpec {
            cap_usd: Some(usd(2.0)),
            attempts: 3,
            intake: Some(Box::new(intake)),
            workflows: BTreeMap::from([(lane.workflow.clone(), workflow)]),
            lanes: BTreeMap::from([(lane.name.clone(), lane)]),
            ..RunSpec::new("/repo".into(), revision("base"), Plan::default(), agent)
        };
        let now = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24);
        let first = entry(now, None, crate::started(spec));
        Self { state: RunState::new(&first).unwrap(), now, attempts: Vec::new(), gates_pass: true }
    }

    fn with(cards: impl IntoIterator<Item = Card>) -> Self {
        let mut world = Self::new(|_| ());
        cards.into_iter().for_each(|card| world.post(&card).unwrap());
        world
    }

    fn record(&mut self, task: Option<&TaskId>, events: Vec<Event>) {
        for event in events {
            self.state.apply(&entry(self.now, task.cloned(), event));
        }
    }

    /// Records `actions`, and returns the task of the first.
    fn act(&mut self, actions: Vec<Action>) -> Option<String> {
        let first = actions.first().and_then(|action| action.task.as_ref()).map(TaskId::to_string);
        actions.into_iter().for_each(|action| self.record(action.task.as_ref(), action.intent));
        first
    }

    fn post(&mut self, card: &Card) -> Result<()> {
        requests::post(&self.state, card, "client").map(|actions| drop(self.act(actions)))
    }

    fn take(&mut self, name: &str) -> Option<String> {
        self.act(requests::take(&self.state, &executor(name), None, &[]).unwrap())
    }

    fn beat(&mut self, name: &str, id: &str) -> bool {
        self.act(requests::beat(&self.state, &executor(name), &TaskId::new(id), None, None))
            .is_some()
    }

    fn bill(&mut self, name: &str, id: &str, dollars: f64, outcome: Option<Outcome>) {
        let (cost_usd, energy_kwh) = (Some(usd(dollars)), Some(dollars));
        let figures = Figures { cost_usd, energy_kwh, ..Figures::default() };
        let id = TaskId::new(id);
        self.act(requests::bill(&self.state, &executor(name), &id, figures, outcome).unwrap());
    }

    fn rate(&mut self, id: &str, pass: bool) {
        let kpi = Kpi::holds("linter_pass", pass, "reported");
        let kpi = ReportedKpi { kpi, actual: pass.to_string(), bound: "true".to_owned() };
        self.act(requests::rate(&self.state, &TaskId::new(id), kpi, "client").unwrap());
    }

    /// Lets the time pass, and then does all that there is to do.
    fn after(&mut self, seconds: i64) -> RunStatus {
        self.now += SignedDuration::from_secs(seconds);
        self.act(decide::due(&self.state, self.now));
        while let Some(Action { task, intent, effect }) = decide::next(&self.state, true) {
            self.record(task.as_ref(), intent);
            let events = match effect {
                Some(Effect::Step(work, _)) => self.work(task.as_ref().unwrap(), &work),
                Some(Effect::Publish(status)) => vec![Event::RunEnded { status }],
                None => Vec::new(),
            };
            self.record(task.as_ref(), events);
        }
        self.summary().status
    }

    fn work(&mut self, id: &TaskId, work: &Work) -> Vec<Event> {
        let finished = |outcome: &str| Event::StepFinished { outcome: outcome.to_owned() };
        match work {
            Work::Attempt => {
                self.attempts.push(id.to_string());
                vec![Event::Checkpoint { tree: TreeId::new(id.as_str()) }, finished("success")]
            }
            Work::Gates => {
                let tree = self.state.task(id.as_str()).unwrap().tree.clone();
                let kpis = vec![Kpi::holds("test_pass_rate", self.gates_pass, "measured")];
                let gated =
                    Event::Gated { tree, kpis, changes: vec![], protected: vec![], tested: true };
                vec![gated, finished(if self.gates_pass { "passed" } else { "failed" })]
            }
            Work::Deliver => {
                vec![Event::Delivered { result: revision(id.as_str()) }, finished("delivered")]
            }
            _ => vec![finished("success")],
        }
    }

    fn summary(&self) -> Summary {
        Summary::of(&self.state, true)
    }

    fn statuses(&self) -> Vec<TaskStatus> {
        self.summary().tasks.iter().map(|task| task.status).collect()
    }
}

#[test]
fn a_run_waits_for_its_first_card_and_lingers_after_its_last() {
    let mut world = World::with([]);
    assert_eq!(world.after(600), RunStatus::Running);
    for id in ["a", "b"] {
        world.post(&own(task(id, &[]))).unwrap();
        assert_eq!([world.after(0), world.after(9)], [RunStatus::Running; 2]);
    }
    assert_eq!(world.after(1), RunStatus::Completed);
    assert_eq!(world.attempts, ["a", "b"]);
    let refusal = world.post(&own(task("c", &[]))).unwrap_err();
    assert_eq!(refusal.message, "run run takes no more cards");
    // A request that is sent again still finds its card.
    world.post(&own(task("b", &[]))).unwrap();
    assert_eq!(World::with([]).after(3600), RunStatus::Terminated);
}

#[test]
fn a_closed_run_ends_with_its_last_card_and_a_stopped_one_is_not_complete() {
    let mut world = World::with([own(task("a", &[])), outside("b", &[])]);
    world.act(requests::close(&world.state, "client"));
    assert_eq!(world.after(100), RunStatus::Running);
    world.bill("x", "b", 0.0, Some(Outcome::Succeeded));
    assert_eq!(world.after(0), RunStatus::Completed);

    let mut world = World::with([own(task("a", &[]))]);
    world.after(0);
    world.record(None, vec![Event::StopRequested { by: "x".into(), reason: "y".into() }]);
    assert_eq!(world.after(0), RunStatus::Terminated);
}

#[test]
fn cards_go_by_priority_and_then_in_their_order_but_never_before_what_they_need() {
    let card = |id, priority, deps: &[&str]| own(Task { priority, ..task(id, deps) });
    let cards = [card("a", 0.1, &[]), card("b", 0.5, &[]), card("c", 0.9, &["a"])];
    let mut world =
        World::with(cards.into_iter().chain([card("d", 0.5, &[]), card("e", 0.7, &[])]));
    world.after(0);
    assert_eq!(world.attempts, ["e", "b", "d", "a", "c"]);
}

#[test]
fn a_label_that_nobody_issued_never_lets_a_card_start_too_early() {
    let earlier = [task("a", &[]), task("b", &["a"]), task("c", &[])];
    let cases: [(&[&str], &[&str]); 7] = [
        (&[], &[]),
        (&["c", "a", "a"], &["a", "c"]),
        (&["task-1"], &["a"]),
        (&["task-3"], &["c"]),
        (&["task-4"], &["b", "c"]),
        (&["task-0"], &["b", "c"]),
        (&["schema", "a"], &["a", "b", "c"]),
    ];
    for (wanted, found) in cases {
        let deps = dependencies(&task("new", wanted).deps, &earlier);
        assert_eq!(deps, task("new", found).deps, "{wanted:?}");
    }
}

#[test]
fn a_bad_card_is_refused_and_one_with_no_goal_fails_without_an_agent() {
    let mut world = World::with([own(Task { goal: UNSTATED_GOAL.to_owned(), ..task("a", &[]) })]);
    let cases = [
        (Task { lane: LaneName::new("Code-Imp"), ..task("b", &[]) }, "the unknown lane `Code-Imp`"),
        (Task { goal: "x".repeat(100_001), ..task("b", &[]) }, "is longer than"),
        (task("a", &[]), "another card has the id `a`"),
    ];
    for (task, words) in cases {
        let refusal = world.post(&own(task)).unwrap_err();
        assert!(refusal.message.contains(words), "{refusal}");
    }
    world.after(0);
    world.post(&own(task("b", &["a"]))).unwrap();
    assert_eq!(world.after(10), RunStatus::Failed);
    assert_eq!(world.statuses(), [TaskStatus::Failed, TaskStatus::Blocked]);
    assert!(world.attempts.is_empty());
}

#[test]
fn three_missed_heartbeats_free_a_card_and_its_old_holder_has_no_more_say() {
    let mut world = World::with([outside("a", &[]), outside("b", &["a"])]);
    assert_eq!((world.take("x"), world.take("y")), (Some("a".to_owned()), None));
    world.after(89);
    assert!(world.beat("x", "a") && !world.beat("y", "a") && !world.beat("x", "b"));
    world.after(89);
    assert_eq!(world.statuses(), [TaskStatus::Running, TaskStatus::Queued]);
    world.after(1);
    assert!(!world.beat("x", "a"));
    assert_eq!(world.take("y").as_deref(), Some("a"));

    world.bill("x", "a", 0.25, Some(Outcome::Failed));
    world.bill("y", "a", 0.5, Some(Outcome::Succeeded));
    world.after(0);
    let run = world.summary();
    assert_eq!(world.statuses(), [TaskStatus::Completed, TaskStatus::Queued]);
    assert_eq!(run.tasks[0].reported.executor.as_deref(), Some("y"));
    assert_eq!(
        (run.cards.unwrap().reported_usd, world.state.spend.settled),
        (usd(0.75), Usd::ZERO)
    );
    assert!(world.attempts.is_empty());
}

#[test]
fn the_agent_does_a_freed_card_that_was_not_kept_for_outside() {
    let mut world = World::with([own(task("a", &[]))]);
    world.take("x");
    world.after(89);
    assert!(world.attempts.is_empty());
    world.after(1);
    assert_eq!(world.attempts, ["a"]);
}

#[test]
fn silence_while_nobody_drives_the_run_is_held_against_nobody() {
    let mut world = World::with([outside("a", &[])]);
    world.take("x");
    world.now += SignedDuration::from_hours(1);
    world.act(decide::resume(&world.state, "server"));
    world.after(89);
    assert!(world.beat("x", "a"));
}

#[test]
fn a_commit_that_is_handed_in_is_gated_once_and_no_agent_touches_it() {
    for (gates_pass, status) in [(true, RunStatus::Completed), (false, RunStatus::NeedsReview)] {
        let mut world = World { gates_pass, ..World::with([outside("a", &[])]) };
        world.rate("a", true);
        world.bill("x", "a", 0.1, Some(Outcome::Committed { result: revision("theirs") }));
        world.after(0);
        assert_eq!(world.after(10), status);
        assert_eq!(world.state.tasks[0].gated.as_ref().unwrap().tree.as_str(), "theirs");
        assert!(world.attempts.is_empty());
    }
}

#[test]
fn a_reported_failure_means_review_and_no_lesson_even_after_the_end() {
    for is_late in [false, true] {
        let mut world = World::with([own(task("a", &[]))]);
        world.after(0);
        if is_late {
            assert_eq!(world.after(10), RunStatus::Completed);
        }
        world.rate("a", false);
        assert_eq!(world.after(10), RunStatus::NeedsReview);
        assert_eq!(world.summary().history.reason, Some(Exclusion::FailedKpi));
    }
}

#[test]
fn reported_spend_and_energy_count_against_the_caps() {
    let mut world = World::with([outside("a", &[]), outside("b", &[])]);
    world.bill("x", "a", 2.5, Some(Outcome::Succeeded));
    assert_eq!(world.take("x"), None);
    world.after(0);
    assert_eq!(world.state.phase, Phase::Paused(PauseReason::Requested));

    let mut world = World::new(|intake| intake.energy_kwh = Some(0.2));
    world.post(&outside("a", &[])).unwrap();
    world.bill("x", "a", 0.3, None);
    assert_eq!(world.after(0), RunStatus::Terminated);
    assert_eq!(world.summary().stop_reason.unwrap(), "it passed its cap of 0.2 kWh");
}

#[test]
fn each_card_adds_its_budget_to_a_run_that_cards_fund() {
    let mut world = World::new(|intake| intake.is_funded_by_cards = true);
    for id in ["a", "b", "a"] {
        world.post(&own(task(id, &[]))).unwrap();
    }
    assert_eq!(world.state.spend.cap, Some(usd(4.0)));
}
