//! All of one run's result: its gates, its decisions and its bill, step by step and call by call.

use jiff::civil::Date;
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
use provost_core::{Error, Result};
use provost_ledger::{Filter, RunRow};
use serde::Serialize;

use super::spending::{By, Row, Spending, known};
use crate::cli::{Context, Exit};
use crate::show::screen::{Length, screen};
use crate::show::timeline::of_contradiction;
use crate::show::{self, FAINT, STRONG, paint};
use crate::terminal::one_line;

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    run: Summary,
    passport: &'a Passport,
    decisions: Vec<Decision<'a>>,
    contradictions: Vec<Doubt>,
    /// Unknown for an agent on its own login.
    total: Option<&'a Total>,
    by_task: Vec<Row<'a>>,
    by_lane: Vec<Row<'a>>,
    by_model: Vec<Row<'a>>,
    steps: Vec<StepReceipt>,
    receipts: Vec<Line>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    packages: Vec<Package>,
}

#[derive(Serialize)]
struct Doubt {
    task_id: Option<TaskId>,
    #[serde(flatten)]
    found: Contradiction,
}

#[derive(Serialize)]
struct Decision<'a> {
    kind: Kind,
    question: &'a str,
    label: &'a str,
    answer: &'a Answer,
}

#[derive(Serialize)]
struct Line {
    run_id: RunId,
    task_id: Option<TaskId>,
    attempt: Option<u32>,
    #[serde(flatten)]
    receipt: Receipt,
}

pub(super) fn show(context: &Context, run: &RunRow) -> Result<Exit> {
    let follower = context.engine.follow(&run.id)?;
    let state = follower.state();
    let (mut receipts, mut steps) = (Vec::new(), Steps::default());
    follower.ledger().read(&state.id, &Filter::default(), |entry| {
        steps.apply(&state.spec, &entry);
        if let Entry { event: Event::Receipt(receipt), run_id, task_id, attempt, .. } = entry {
            receipts.push(Line { run_id, task_id, attempt, receipt });
        }
    })?;
    let mut sums =
        [By::Task, By::Lane, By::Model].map(|by| Spending::new(vec![by], Date::MIN..=Date::MAX));
    sums.iter_mut().try_for_each(|sum| sum.read(follower.ledger(), run))?;
    let [by_task, by_lane, by_model] = sums.each_ref().map(Spending::rows);
    let mut contradictions = Vec::new();
    provost_engine::moments(follower.ledger(), &state.id, |moment| {
        if let What::Contradiction(found) = moment.what {
            contradictions.push(Doubt { task_id: moment.task, found });
        }
    })?;
    let decisions = state.questions.all().filter_map(|asked| {
        let (question, answer) = (&asked.question, asked.answer.as_ref()?);
        Some(Decision {
            kind: question.kind,
            question: &question.text,
            label: &question.choice(answer.key)?.label,
            answer,
        })
    });
    let report = Report {
        run: Summary { evidence: Assessment::of(state), ..follower.summary() },
        passport: &state.passport,
        decisions: decisions.collect(),
        contradictions,
        total: sums[0].unmetered.is_empty().then_some(&sums[0].total),
        by_task,
        by_lane,
        by_model,
        steps: steps.finish(),
        receipts,
        packages: follower.packages()?,
    };
    context.print(&report, || report.text(&sums));
    Ok(Exit::Done)
}

/// Shows only the packages of the run `name`.
pub(super) fn packages(context: &Context, name: &str) -> Result<Exit> {
    let run = context.engine.find(name, &context.dir)?;
    let packages = context.engine.follow(&run)?.packages()?;
    if packages.is_empty() {
        return Err(Error::input(format!("run {run} has packaged no module"))
            .hint("`provost module build SPEC` makes a package as each module's task ends"));
    }
    let document = serde_json::json!({ "run_id": run, "packages": packages });
    context.print(&document, || show::package::of_all(&packages));
    Ok(Exit::Done)
}

impl Report<'_> {
    fn text(&self, sums: &[Spending]) -> String {
        let notices = self.run.notices.iter().map(show::note).collect::<Vec<_>>().join("\n");
        let decision = |decision: &Decision<'_>| {
            format!(
                "  {}\n    {}: {}",
                one_line(decision.question, 300),
                one_line(&decision.answer.by, 60),
                one_line(decision.label, 200)
            )
        };
        let decisions = self.decisions.iter().map(decision).collect::<Vec<_>>().join("\n");
        let doubt = |Doubt { task_id, found }: &Doubt| {
            let task = task_id.as_ref().filter(|_| self.run.tasks.len() > 1);
            let task = task.map(|task| one_line(task, 30) + ": ").unwrap_or_default();
            format!("  {task}{}", of_contradiction(found).join("\n    "))
        };
        let doubts = self.contradictions.iter().map(doubt).collect::<Vec<_>>().join("\n");
        let titled = |title: &str, body: String| {
            if body.is_empty() { body } else { format!("{}\n{body}", paint(STRONG, title)) }
        };
        let excluded = |why| paint(FAINT, format!("Kept out of the history of costs: {why}."));
        let parts = [
            screen(&self.run, Length::Whole),
            notices,
            self.run.history.reason.map(excluded).unwrap_or_default(),
            titled("The agent's claims", doubts),
            titled("Decisions", decisions),
            show::package::of_all(&self.packages),
            titled("Steps", self.steps()),
            titled("Bill", paragraphs(sums.iter().map(|sum| sum.table("  ")).chain([self.bill()]))),
        ];
        paragraphs(parts.into_iter())
    }

    fn steps(&self) -> String {
        let row = |step: &StepReceipt| {
            vec![
                step.task_id.as_ref().map(|task| one_line(task, 30)).unwrap_or_default(),
                one_line(&step.step, 30),
                step.outcome.as_ref().map_or("-".to_owned(), |outcome| one_line(outcome, 30)),
                step.time_ms.map_or("-".to_owned(), |millis| show::duration(millis.into())),
                self.total.map(|_| step.total.cost_usd.to_string()).unwrap_or_default(),
            ]
        };
        show::table(&self.steps.iter().map(row).collect::<Vec<_>>(), "  ")
    }

    fn bill(&self) -> String {
        if self.receipts.is_empty() {
            return String::new();
        }
        let row = |Line { task_id, receipt, .. }: &Line| {
            let remark = receipt.error.as_deref().or((!receipt.measured).then_some("not measured"));
            vec![
                receipt.call.to_string(),
                task_id.as_ref().map(|task| one_line(task, 30)).unwrap_or_default(),
                one_line(&receipt.model, 50),
                known(receipt.tokens_in),
                known(receipt.usage.map(|usage| usage.cache_read)),
                known(receipt.tokens_out),
                receipt.cost_usd.to_string(),
                one_line(remark.unwrap_or_default(), 80),
            ]
        };
        let heading = ["call", "task", "model", "in", "cached", "out", "cost"]
            .map(|word| paint(FAINT, word))
            .to_vec();
        show::table(
            &std::iter::once(heading).chain(self.receipts.iter().map(row)).collect::<Vec<_>>(),
            "  ",
        )
    }
}

fn paragraphs(parts: impl Iterator<Item = String>) -> String {
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
