//! All of one run's result: its gates, its decisions and its bill, step by step and call by call.

mod spending;

use jiff::civil::Date;
use provost_core::Result;
use provost_core::bill::{StepReceipt, Steps, Total};
use provost_core::budget::Receipt;
use provost_core::event::{Entry, Event};
use provost_core::evidence::Assessment;
use provost_core::id::{RunId, TaskId};
use provost_core::module::package::Package;
use provost_core::question::{Answer, Kind};
use provost_core::spec::Passport;
use provost_core::summary::Summary;
use provost_core::timeline::{Contradiction, What};
use provost_ledger::{Filter, PublicKey, RunRow, Verified};
use serde::Serialize;

pub use self::spending::{By, Row, Spending};
use crate::Follower;

/// A run as `report --json` shows it.
#[derive(Serialize)]
pub struct Report {
    /// How it stands.
    #[serde(flatten)]
    pub run: Summary,
    /// How things stood at its start.
    pub passport: Passport,
    /// Its questions that were answered.
    pub decisions: Vec<Decision>,
    /// What its agents claimed against the record.
    pub contradictions: Vec<Doubt>,
    /// All its calls. Unknown for an agent on its own login.
    pub total: Option<Total>,
    /// The same by task.
    pub by_task: Spending,
    /// By lane.
    pub by_lane: Spending,
    /// By model.
    pub by_model: Spending,
    /// Each step.
    pub steps: Vec<StepReceipt>,
    /// Each call.
    pub receipts: Vec<Line>,
    /// The modules that it built.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<Package>,
}

/// A claim that the record contradicts.
#[derive(Serialize)]
pub struct Doubt {
    /// The task whose agent made it.
    pub task_id: Option<TaskId>,
    /// The claim, and what speaks against it.
    #[serde(flatten)]
    pub found: Contradiction,
}

/// A question with its answer.
#[derive(Serialize)]
pub struct Decision {
    /// What raised it.
    pub kind: Kind,
    /// The question.
    pub question: String,
    /// What the chosen option stands for.
    pub label: String,
    /// The answer.
    pub answer: Answer,
}

/// One call of a bill.
#[derive(Serialize)]
pub struct Line {
    /// Its run.
    pub run_id: RunId,
    /// Its task.
    pub task_id: Option<TaskId>,
    /// Its attempt.
    pub attempt: Option<u32>,
    /// What it cost.
    #[serde(flatten)]
    pub receipt: Receipt,
}

impl Follower {
    /// The run's report. It reads the whole record.
    pub fn report(&self) -> Result<Report> {
        let (state, ledger) = (self.state(), self.ledger());
        let (mut receipts, mut steps) = (Vec::new(), Steps::default());
        ledger.read(&state.id, &Filter::default(), |entry| {
            steps.apply(&state.spec, &entry);
            if let Entry { event: Event::Receipt(receipt), run_id, task_id, attempt, .. } = entry {
                receipts.push(Line { run_id, task_id, attempt, receipt });
            }
        })?;
        let run = RunRow { id: state.id.clone(), repository: state.spec.repository.clone() };
        let sum = |by| {
            let mut sum = Spending::new(vec![by], Date::MIN..=Date::MAX);
            sum.read(ledger, &run).map(|()| sum)
        };
        let by_task = sum(By::Task)?;
        let mut contradictions = Vec::new();
        crate::moments(ledger, &state.id, |moment| {
            if let What::Contradiction(found) = moment.what {
                contradictions.push(Doubt { task_id: moment.task, found });
            }
        })?;
        let decisions = state.questions.all().filter_map(|asked| {
            let (question, answer) = (&asked.question, asked.answer.clone()?);
            let label = question.choice(answer.key)?.label.clone();
            Some(Decision { kind: question.kind, question: question.text.clone(), label, answer })
        });
        Ok(Report {
            run: Summary { evidence: Assessment::of(state), ..self.summary() },
            passport: state.passport.clone(),
            decisions: decisions.collect(),
            contradictions,
            total: by_task.unmetered.is_empty().then(|| by_task.total.clone()),
            by_task,
            by_lane: sum(By::Lane)?,
            by_model: sum(By::Model)?,
            steps: steps.finish(),
            receipts,
            packages: self.packages()?,
        })
    }
}

/// What `verify --json` shows. The key is `pinned` unless it came with the record that it signs.
pub fn verification(found: &Verified, pinned: bool) -> serde_json::Value {
    let ok = found.problems.is_empty();
    let delivered = found.ending.delivered().filter(|_| ok);
    serde_json::json!({
        "ok": ok,
        "problems": found.problems,
        "warnings": found.warnings,
        "run_id": found.run_id,
        "events": found.events,
        "key_id": found.signer.as_ref().map(PublicKey::id),
        "pinned": pinned,
        "commit": delivered.map(|result| &result.commit),
        "same_tree": if ok { found.same_tree.as_slice() } else { &[] },
        "verdict": delivered.and(found.ending.verdict),
        "reused_from": found.ending.reused_from.as_ref().filter(|_| ok),
        "overridden": delivered.and(found.ending.before_override.as_ref()).is_some(),
    })
}
