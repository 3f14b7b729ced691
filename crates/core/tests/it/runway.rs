//! When a run pauses early and when it does not, on simulated runs; and what it then offers.
//!
//! Each task is estimated at a dollar.

use std::collections::VecDeque;
use std::f64::consts::TAU;
use std::time::Duration;

use jiff::Timestamp;
use provost_core::budget::Settlement;
use provost_core::estimate::{Estimator, Subject, Workload};
use provost_core::event::{Entry, Event};
use provost_core::id::{Digest, ModelName, RunId, TaskId};
use provost_core::limits::Limits;
use provost_core::money::Usd;
use provost_core::price::Prices;
use provost_core::question::{Answer, Question};
use provost_core::runway::{self, Cheaper, Runway};
use provost_core::spec::RunSpec;
use provost_core::state::{Progress, RunState};
use provost_core::status::TaskStatus;
use serde_json::{Value, from_value, json};

/// A run whose every call takes a minute.
#[derive(Clone)]
struct Run {
    state: RunState,
    /// The tasks at work, each with what it has yet to spend.
    at_work: VecDeque<(TaskId, f64)>,
    cheaper: Vec<Cheaper>,
}

fn entry(minutes: u64, task_id: Option<TaskId>, event: Event) -> Entry {
    let (time, run_id) = (Timestamp::from_second(minutes as i64 * 60).unwrap(), RunId::new("run"));
    Entry { seq: 1, time, run_id, task_id, attempt: None, prev: None, event }
}

impl Run {
    fn new(tasks: usize, jobs: usize, cap: f64) -> Self {
        Self::of(&vec![json!({}); tasks], jobs, cap)
    }

    /// Task `tN` has the keys of `tasks[N]`.
    fn of(tasks: &[Value], jobs: usize, cap: f64) -> Self {
        let task = |(number, keys): (usize, &Value)| {
            let mut task = json!({
                "id": format!("t{number}"), "goal": "goal", "lane": "A", "deps": [], "scope": [],
                "priority": 0.5,
            });
            task.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
            from_value(task).unwrap()
        };
        let plan = provost_core::plan::Plan::new(
            tasks.iter().enumerate().map(task).collect(),
            &["A", "B"],
        );
        let lane = provost_formats::lane::builtin(Limits::default()).unwrap();
        let workflow = provost_formats::workflow::builtin().unwrap().workflow;
        let mut spec: RunSpec = from_value(json!({
            "repository": "/repo", "base": {"commit": "c", "tree": "t"}, "branch": "b",
            "plan": plan.unwrap(), "agent": {"type": "builtin", "model": "a/dear"},
            "attempts": 1, "jobs": jobs, "max_steps": 9, "on_violation": "ask",
            "lanes": {"A": lane, "B": lane}, "workflows": {lane.workflow.clone(): workflow},
        }))
        .unwrap();
        let estimator = Estimator::new(Subject::of(&spec.agent, None), []);
        let expected = estimator.expected(&Workload::of(&spec)).unwrap();
        let scale = expected.mean(&spec.plan.tasks()[0]).recip();
        (spec.expected, spec.cap_usd) = (Some(expected.scaled(scale)), Usd::try_from(cap).ok());
        let passport = json!({
            "provider_matrix_json": {}, "env_snapshot": {}, "prd_sha256": "", "git_commit": "c",
            "allowlist_policy_version": "",
        });
        let started =
            Event::RunStarted { spec: spec.into(), passport: from_value(passport).unwrap() };
        let state = RunState::new(&entry(0, None, started)).unwrap();
        Self { state, at_work: VecDeque::new(), cheaper: Vec::new() }
    }

    fn record(&mut self, task: Option<&TaskId>, event: Event) {
        self.state.apply(&entry(self.state.spend.calls, task.cloned(), event));
    }

    /// Works until it ends or asks. The tasks take turns, with calls of at most `call`.
    fn work(&mut self, call: f64, mut cost: impl FnMut(&str) -> f64) -> Option<Question> {
        loop {
            let has_room = self.at_work.len() < self.state.spec.jobs as usize;
            let next = self.state.ready().next().filter(|_| has_room).map(|it| it.card.id.clone());
            if next.is_none() && self.at_work.is_empty() {
                return None;
            }
            if let Some(events) = runway::check(&self.state, || self.cheaper.clone()) {
                events.into_iter().for_each(|event| self.record(None, event));
                return self.state.questions.unanswered().next().map(|it| it.question.clone());
            }
            match next {
                Some(task) => self.start(cost(task.as_str()), task),
                None => self.call(call),
            }
        }
    }

    fn start(&mut self, cost: f64, task: TaskId) {
        let base = self.state.tip.clone();
        let tree = base.tree.clone();
        self.record(Some(&task), Event::TaskStarted { base });
        self.record(Some(&task), Event::AttemptStarted { number: 1, workspace: 0, tree });
        self.at_work.push_back((task, cost));
    }

    fn call(&mut self, most: f64) {
        let (task, left) = self.at_work.pop_front().unwrap();
        let (call, model) = (self.state.spend.next_call(), self.state.spec.agent.model().cloned());
        let (reserved_usd, request) = (Usd::try_from(left.min(most)).unwrap(), Digest::new(""));
        let model = model.unwrap();
        self.record(
            Some(&task),
            Event::ModelCall { call, model, reserved_usd, output_limit: 1, request },
        );
        let open = &self.state.spend.open[&call];
        let receipt =
            open.receipt(open.lane.clone().unwrap(), &Settlement::Broken(String::new()), None);
        self.record(Some(&task), Event::Receipt(receipt));
        if left > most + 1e-9 {
            self.at_work.push_back((task, left - most));
        } else {
            self.record(
                Some(&task),
                Event::TaskEnded { status: TaskStatus::Completed, reason: None },
            );
        }
    }

    fn answer(&mut self, key: char) {
        let id = runway::open_question(&self.state).unwrap();
        let answer = Answer { key, text: None, by: "user".to_owned() };
        self.record(None, Event::QuestionAnswered { id, answer });
    }

    fn share_spent(&self) -> f64 {
        f64::from(self.state.spend.settled) / f64::from(self.state.spend.cap.unwrap())
    }

    fn runway(&self) -> Runway {
        Runway::of(&self.state, self.state.worked)
    }
}

fn options(question: &Question) -> String {
    let lines = question.options.iter().map(|it| format!("{} {}", it.key, it.label));
    lines.collect::<Vec<_>>().join("\n")
}

/// A cost with a mean of 1, whose logarithm has the standard deviation of real tasks'.
fn scattered(dice: &mut fastrand::Rng) -> f64 {
    let normal = (-2.0 * (1.0 - dice.f64()).ln()).sqrt() * (TAU * dice.f64()).cos();
    (0.65 * normal - 0.65 * 0.65 / 2.0).exp()
}

#[test]
fn tasks_at_three_times_their_estimate_pause_before_half_the_cap_is_gone() {
    let plans = [(5, 1), (6, 1), (6, 2), (8, 2), (10, 1), (12, 4), (20, 4), (40, 8), (64, 16)];
    for (tasks, jobs) in plans {
        for (room, call) in [1.3, 1.5, 1.7, 2.0].into_iter().flat_map(|it| [(it, 0.1), (it, 1.0)]) {
            let mut run = Run::new(tasks, jobs, tasks as f64 * room);
            let asked = run.work(call, |_| 3.0);
            let case = (tasks, jobs, room, call, run.share_spent());
            assert!(asked.is_some() && run.share_spent() < 0.5, "{case:?}");
            assert!(run.runway().projected_overrun_pct.unwrap() > 25.0, "{case:?}");
        }
    }
}

#[test]
fn equal_tasks_that_fit_their_cap_never_pause_however_wrong_their_estimate() {
    for (tasks, jobs) in [(2, 1), (2, 2), (4, 4), (5, 4), (9, 4), (30, 1), (30, 8)] {
        for cost in [0.001, 0.3, 1.0, 1.3, 3.0, 40.0] {
            for calls in [1.0, 7.0] {
                let mut run = Run::new(tasks, jobs, tasks as f64 * cost);
                assert_eq!(
                    run.work(cost / calls, |_| cost),
                    None,
                    "{:?}",
                    (tasks, jobs, cost, calls)
                );
            }
        }
    }
}

/// Prints the table of docs/runway.md, under `--nocapture`.
#[test]
#[expect(clippy::print_stdout, reason = "the docs quote these figures")]
fn scattered_tasks_seldom_pause_a_run_on_course_and_mostly_pause_one_that_is_not() {
    let mut dice = fastrand::Rng::with_seed(7);
    let percents = [(5, 1, 5, 50), (10, 1, 4, 75), (10, 4, 2, 40), (20, 4, 1, 85), (40, 4, 1, 97)];
    for (tasks, jobs, most_needless, least_caught) in percents {
        // A small plan is quick to play, and its share of needless pauses is the one that matters.
        let (cap, runs) = (tasks as f64 * 1.5, if tasks == 5 { 2000 } else { 200 });
        let fresh = Run::new(tasks, jobs, cap);
        let (mut needless, mut caught) = (0, 0);
        for _ in 0..runs {
            let draw = || Vec::from_iter((0..tasks).map(|_| scattered(&mut dice)));
            let costs =
                std::iter::repeat_with(draw).find(|it| it.iter().sum::<f64>() <= cap).unwrap();
            let cost = |task: &str| costs[task[1..].parse::<usize>().unwrap()];
            needless += usize::from(fresh.clone().work(0.25, cost).is_some());
            let mut dear = fresh.clone();
            let asked = dear.work(0.5, |task| 3.0 * cost(task));
            caught += usize::from(asked.is_some() && dear.share_spent() < 0.5);
        }
        println!(
            "{tasks} tasks, {jobs} at once: {needless} needless and {caught} timely of {runs}"
        );
        assert!(needless * 100 <= most_needless * runs && caught * 100 >= least_caught * runs);
    }
}

#[test]
fn the_figures_follow_the_runs_own_tasks_and_its_recent_rate() {
    let mut run = Run::new(10, 1, 8.0);
    let Runway { projected_overrun_pct, t_minus_depletion_min, projection } = run.runway();
    assert_eq!((projected_overrun_pct, t_minus_depletion_min), (Some(25.0), None));
    assert_eq!(projection.unwrap().tasks_seen, 0);

    run.start(0.5, TaskId::new("t0"));
    run.call(0.25);
    run.call(0.25);
    let Runway { projected_overrun_pct, t_minus_depletion_min, projection } = run.runway();
    assert_eq!((projected_overrun_pct, t_minus_depletion_min), (Some(0.0), Some(30.0)));
    assert_eq!(projection.unwrap().total_usd.to_string(), "$5.00");
    let idle = Runway::of(&run.state, Duration::from_secs(13 * 60));
    assert_eq!(idle.t_minus_depletion_min, None);
}

#[test]
fn a_single_task_is_left_to_its_cap_and_a_cap_below_a_true_estimate_is_not() {
    assert_eq!(Run::new(1, 1, 10.0).work(0.1, |_| 30.0), None);
    let mut run = Run::new(40, 4, 15.0);
    let text = run.work(0.25, |_| 1.0).unwrap().text;
    assert!(run.share_spent() < 0.5 && text.contains("the cap is below that"), "{text}");
}

#[test]
fn an_accepted_overrun_is_asked_about_again_only_once_it_has_worsened() {
    for key in ['A', 'B'] {
        let mut run = Run::new(40, 1, 60.0);
        assert!(options(&run.work(3.0, |_| 3.0).unwrap()).contains("B Go on until the cap"));
        run.answer(key);
        assert_eq!(run.clone().work(3.0, |_| 3.3), None);
        assert!(run.work(3.0, |_| 12.0).is_some());
    }
}

#[test]
fn the_offered_model_is_the_dearest_that_fits_and_the_old_pace_does_not_count_against_it() {
    let mut run = Run::new(20, 2, 40.0);
    let on = |(name, ratio)| Cheaper { model: ModelName::new(name), ratio };
    run.cheaper = [("a/middling", 0.8), ("a/cheap", 0.4), ("a/tiny", 0.1)].map(on).into();
    assert!(
        options(&run.work(1.0, |_| 3.0).unwrap()).contains("B Move to the cheaper model a/cheap,")
    );
    run.answer('B');
    assert_eq!(run.state.spec.agent.model().unwrap().as_str(), "a/cheap");
    assert_eq!(run.runway().projected_overrun_pct, Some(0.0));
    assert_eq!(run.clone().work(1.0, |_| 1.2), None);
    assert!(run.work(1.0, |_| 4.0).is_some());
}

#[test]
fn only_the_lane_that_overruns_is_named_and_capped() {
    let tasks =
        Vec::from_iter((0..20).map(|at| json!({"lane": if at % 2 == 0 { "A" } else { "B" }})));
    let mut run = Run::of(&tasks, 1, 30.0);
    let cost = |task: &str| if task.ends_with(['0', '2', '4', '6', '8']) { 9.0 } else { 0.2 };
    let question = run.work(1.0, cost).unwrap();
    assert!(question.text.contains("Lanes that overrun:\n  A: "), "{}", question.text);
    assert!(options(&question).contains("B Lower lane caps"), "{}", options(&question));
    run.answer('B');
    assert!(run.runway().projected_overrun_pct.unwrap() < 0.2);
}

#[test]
fn the_least_urgent_tasks_are_dropped_with_those_that_need_them_until_the_rest_fits() {
    let mut tasks = vec![json!({}); 10];
    tasks[3] = json!({"priority": 0.1});
    tasks[4] = json!({"priority": 0.9, "deps": ["t3"]});
    let mut run = Run::of(&tasks, 1, 18.0);
    let offered = options(&run.work(3.0, |_| 3.0).unwrap());
    assert!(
        offered.contains("C Drop 4 of the 10 tasks, for about $18.00 in all: t3, t4, t8, t9"),
        "{offered}"
    );
    run.answer('C');
    assert_eq!(run.work(3.0, |_| 3.0), None);
    assert!(run.state.tasks.iter().all(|task| matches!(task.progress, Progress::Ended(_))));
    assert_eq!(run.share_spent(), 1.0);
}

#[test]
fn cheaper_models_are_the_providers_usual_ones_and_the_users_own() {
    let price = |input: f64| from_value(json!({"input": input, "output": input * 5.0})).unwrap();
    let own = [("openai/big", 9.0), ("openai/small", 0.5), ("openai/free", 0.0)];
    let prices =
        Prices::shipped().with(own.map(|(name, it)| (ModelName::new(name), price(it))).into());
    for (model, cheaper) in [
        ("anthropic/claude-opus-4-5", "claude-sonnet-4-6 claude-haiku-4-5"),
        ("anthropic/claude-sonnet-4-6", "claude-haiku-4-5"),
        ("anthropic/claude-haiku-4-5", ""),
        ("openai/gpt-6.2-sol", "gpt-6.1-terra free"),
        ("openai/big", "small free"),
        ("openai/free", ""),
    ] {
        let found = Cheaper::than(&ModelName::new(model), &prices);
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.model.model())).join(" "), cheaper);
    }
}
