//! The steps of a PEG folder: drafting, measuring and calling out.

mod files;
mod words;

use provost_core::connector::{Arguments, Connector, Kind};
use provost_core::event::Event;
use provost_core::knowledge::Knowledge;
use provost_core::kpi::Kpi;
use provost_core::peg::blanks::Blanks;
use provost_core::peg::outcome::{SCORE_PASSED, VALIDATION_FAILED};
use provost_core::peg::{Act, Draft, Peg, Stage, Turn, Verdict};
use provost_core::score::metric::SELECTOR_ACCURACY;
use provost_core::workflow::outcome::SUCCESS;
use provost_core::{Error, Result};
use serde_json::json;

use super::{Cut, Findings, Step};
use crate::score::{Scoring, Text};

impl Step {
    pub(super) async fn act(&self, act: Act, findings: &mut Findings) -> Result<&'static str, Cut> {
        let peg = self.run.spec.peg.as_ref().ok_or_else(|| Error::work("it has no PEG folder"))?;
        match act {
            Act::Build(named) => self.build(peg, named, findings).await?,
            Act::Repair => self.repair(peg, findings).await?,
            Act::Validate => return Ok(self.validate(findings)?),
            Act::Score => return self.judge(peg, findings).await,
            Act::Call(name) => self.call_out(peg, name, findings).await?,
            Act::Log => self.write_logbook(peg, findings).await?,
            Act::Export => self.export(peg, findings).await?,
            Act::Accept => self.accept(findings).await?,
            // These are settled with no effect.
            Act::Given | Act::Choose | Act::Guard => {}
        }
        Ok(SUCCESS)
    }

    async fn build(
        &self,
        peg: &Peg,
        named: Option<String>,
        findings: &mut Findings,
    ) -> Result<(), Cut> {
        let name =
            named.or_else(|| self.task.route.prompt().map(str::to_owned)).unwrap_or_default();
        let body = peg.macros.get(&name).ok_or_else(|| lacks("macro", &name))?;
        let connector = peg.connectors.get(&body.uses).ok_or_else(|| lacks("connector", &name))?;
        let turns = self.conversation(peg, &body.template).await?;
        self.draft(Some(name), (&body.uses, connector), &turns, findings).await
    }

    async fn repair(&self, peg: &Peg, findings: &mut Findings) -> Result<(), Cut> {
        self.latest_draft()?;
        let chat = peg.repairer().ok_or_else(|| Error::work("the folder has no chat connector"))?;
        let turns = self.conversation(peg, &[Turn::new("user", words::REPAIR)]).await?;
        self.draft(None, chat, &turns, findings).await
    }

    async fn draft(
        &self,
        by: Option<String>,
        (name, connector): (&String, &Connector),
        turns: &[Turn],
        findings: &mut Findings,
    ) -> Result<(), Cut> {
        let number = self.task.drafts.written.len() as u32 + 1;
        let begun = vec![Event::Peg(Stage::Begun { number, by: by.clone() })];
        self.run.journal.record(Some(self.task.card.id.clone()), begun, Vec::new()).await?;
        let text = self.call_connector(name, connector, chat(turns)).await?;
        findings.events.push(Event::Peg(Stage::Drafted { by, text: text.trim().to_owned() }));
        Ok(())
    }

    fn validate(&self, findings: &mut Findings) -> Result<&'static str> {
        let flaws = flaws(&self.run.spec.knowledge, &self.latest_draft()?.text);
        if flaws.is_empty() {
            return Ok(SUCCESS);
        }
        self.note_verdict(Verdict::Flawed(flaws), findings);
        Ok(VALIDATION_FAILED)
    }

    async fn judge(&self, peg: &Peg, findings: &mut Findings) -> Result<&'static str, Cut> {
        if self.validate(findings)? == VALIDATION_FAILED {
            return Ok(VALIDATION_FAILED);
        }
        let draft = self.latest_draft()?;
        let yardstick = peg.yardstick.as_ref().ok_or_else(|| lacks("score model", "PEG"))?;
        let mut model = yardstick.model.clone();
        let required = draft.by.as_ref().and_then(|name| peg.macros.get(name)?.required_score);
        model.minimum = model.minimum.max(required.unwrap_or(0.0));
        let first = self.task.drafts.written.first();
        let selector = match first.is_some_and(|first| first.by == draft.by) {
            true => (SELECTOR_ACCURACY, 1.0, "the first macro that was picked made it".into()),
            false => (SELECTOR_ACCURACY, 0.0, "the first macro that was picked fell short".into()),
        };
        let (text, intent) = (&draft.text, Some(self.task.card.goal.as_str()));
        let text = Text { name: "draft.md", text, intent, given: vec![selector] };
        let scoring = Scoring::by(yardstick, &model, &self.run.spec.knowledge);
        let report = self.score(&scoring, &text).await?;
        let outcome = if report.pass { SCORE_PASSED } else { VALIDATION_FAILED };
        self.note_verdict(Verdict::Scored(report), findings);
        Ok(outcome)
    }

    /// A verdict is also the task's gate, and what the router and the loop guard learn from.
    fn note_verdict(&self, verdict: Verdict, findings: &mut Findings) {
        let (tree, changes, protected) = (self.task.tree.clone(), Vec::new(), Vec::new());
        let tested = matches!(&verdict, Verdict::Scored(report) if !report.tests.is_empty());
        findings.events.extend([
            Event::Rated { score: verdict.score(), passed: verdict.has_passed() },
            Event::Gated { tree, kpis: vec![kpi(&verdict)], changes, protected, tested },
            Event::Peg(Stage::Judged { verdict }),
        ]);
    }

    /// A chat is sent the draft, or else the goal. Any other connector takes what `--set` gives.
    async fn call_out(&self, peg: &Peg, name: String, findings: &mut Findings) -> Result<(), Cut> {
        let connector = peg.connectors.get(&name).ok_or_else(|| lacks("connector", &name))?;
        let text = match self.task.drafts.latest() {
            Some(draft) => Blanks::OfPrompt.fill(&draft.text, &peg.values).map_err(|error| {
                Error::work(format!("the draft is not sent to {name}, since {error}"))
            })?,
            None => self.task.card.goal.clone(),
        };
        let arguments = match connector.kind {
            Kind::Chat => chat(&[Turn::new("user", text)]),
            Kind::Github | Kind::Http => peg.arguments(connector, &text),
        };
        let text = self.call_connector(&name, connector, arguments).await?;
        findings.events.push(Event::Peg(Stage::Replied { connector: name, text }));
        Ok(())
    }

    fn latest_draft(&self) -> Result<&Draft> {
        let step = self.task.step.as_ref().map_or("", |(name, _)| name);
        let too_early = || Error::work(format!("the graph comes to `{step}` before any draft"));
        self.task.drafts.latest().ok_or_else(too_early)
    }
}

fn chat(turns: &[Turn]) -> Arguments {
    Arguments::from_iter([("messages".to_owned(), json!(turns))])
}

fn flaws(knowledge: &Knowledge, text: &str) -> Vec<String> {
    let broken = knowledge.check_text(text).into_iter().filter_map(|(rule, breaches)| {
        Some(format!("it breaks the rule {}: {}", rule.topic, breaches.first()?.text))
    });
    text.is_empty().then(|| "it is empty".to_owned()).into_iter().chain(broken).collect()
}

fn kpi(verdict: &Verdict) -> Kpi {
    match verdict {
        Verdict::Flawed(flaws) => Kpi::none_of("flaws", flaws.len(), flaws.join("; ")),
        Verdict::Scored(report) => {
            let (total, least) = (report.total_weighted_score, report.ci_threshold);
            let short = report.metrics.iter().filter(|metric| metric.value < 1.0);
            let mut parts = vec![format!("{total}, with {least} needed")];
            parts.extend(short.map(|metric| format!("{} {}", metric.name, metric.value)));
            parts.extend(report.waived.iter().map(|name| format!("{name} left out")));
            Kpi::at_least("score", total, least, parts.join("; "))
        }
    }
}

/// The start of a run rules these out.
fn lacks(what: &str, name: &str) -> Error {
    Error::work(format!("the run has no {what} for `{name}`"))
}
