//! Takes a project's planner from its initiative to a plan.

use std::sync::Arc;

use provost_core::id::{QuestionId, RunId};
use provost_core::money::Usd;
use provost_core::question::{INSTEAD, Kind};
use provost_core::summary::OpenQuestion;
use provost_engine::{AfterPlanning, Engine, Job, Request};

use super::Writer;
use super::course::{Course, held_up};
use super::project::{Role, Stage};
use crate::api::runs::Order;
use crate::problem::{Problem, Reply};

/// The answer to a question that the client leaves open.
const UNANSWERED: &str = "Not answered, so the planner decides this and all else that is open";

impl Course {
    /// Has the planner work until it has a plan or a question. It starts if it is not under way.
    pub(super) async fn consult(&mut self, writer: &Writer, budget: Option<Usd>) -> Reply<()> {
        let app = Arc::clone(&self.app);
        let turn = app.project_turns.take(self.id).await;
        self.refresh().await?;
        if self.has_plan() {
            return Ok(());
        }
        let look = match self.planner().filter(|run| !run.look.has_ended()) {
            Some(run) => Arc::clone(&run.look),
            None => {
                let request = self.planning(budget.or(self.left()))?;
                let begin = async move |engine: Engine| engine.start(request).await;
                self.launch(writer, (Role::Planning, budget), None, begin).await?
            }
        };
        drop(turn);
        self.await_planner(writer, &look.state().id).await
    }

    async fn await_planner(&mut self, writer: &Writer, run: &RunId) -> Reply<()> {
        let look = self.rest(writer, run).await?;
        let is_fine = self.has_plan() || (look.summary().question.is_some() && !look.has_ended());
        if is_fine { Ok(()) } else { Err(held_up("the planner", &look)) }
    }

    /// The run that makes its plan.
    pub(super) fn planning(&self, cap: Option<Usd>) -> Reply<Request> {
        let prd = Some(self.project.brief.initiative());
        let mut request = Order { prd, ..self.project.order(cap) }.request(&self.app)?;
        if let Job::Initiative(initiative) = &mut request.job {
            initiative.then = AfterPlanning::End { output: None, may_replace: false };
        }
        Ok(request)
    }

    /// The run that carries out its plan.
    pub(super) fn work(&self, cap: Option<Usd>) -> Reply<Request> {
        let proposed = self.proposal().map(|it| provost_formats::plan::write(&it.plan));
        let Some(plan) = self.project.brief.plan.clone().or(proposed) else {
            let id = self.id;
            return Err(Problem::conflict(format!("project {id} has no plan yet"))
                .hint(format!("POST /api/projects/{id}/generate-prd makes one")));
        };
        Order { plan: Some(plan), ..self.project.order(cap) }.request(&self.app)
    }

    /// What its planner waits to hear.
    pub(super) fn questions(&self) -> &[OpenQuestion] {
        let planner = self.planner().filter(|run| !run.look.has_ended());
        planner.map_or(&[], |run| &run.look.summary().questions)
    }

    /// Makes sure that it has a plan, unless that takes an answer. Returns `budget` if no planner
    /// was started under it.
    pub(super) async fn plan(
        &mut self,
        writer: &Writer,
        budget: Option<Usd>,
    ) -> Reply<Option<Usd>> {
        self.consult(writer, budget).await?;
        if let Some(question) = self.questions().first() {
            let (id, text) = (self.id, &question.text);
            return Err(Problem::conflict(format!("the planner asks: {text}"))
                .hint(format!("POST /api/projects/{id}/clarify/answer, or clarify/finalize")));
        }
        self.reach(Stage::Planning).await?;
        Ok(budget.filter(|_| self.run(&writer.ticket_for(Role::Planning).run_id()).is_none()))
    }

    /// Makes sure that it has a plan, and leaves what is unclear to the planner. Returns the
    /// questions that went unanswered.
    pub(super) async fn finalize(
        &mut self,
        writer: &Writer,
        budget: Option<Usd>,
    ) -> Reply<Vec<String>> {
        self.consult(writer, budget).await?;
        let mut unanswered = Vec::new();
        // Nobody but a person raises a cap or lets a secret through.
        while let Some(asked) = self.questions().iter().find(|it| it.kind == Kind::Clarify) {
            unanswered.push(asked.text.clone());
            self.answer(writer, Some(asked.id), UNANSWERED).await?;
        }
        self.plan(writer, None).await.map(|_| unanswered)
    }

    /// Answers a question, by default the oldest, and waits for the next one or the plan.
    pub(super) async fn answer(
        &mut self,
        writer: &Writer,
        question: Option<QuestionId>,
        words: &str,
    ) -> Reply<()> {
        let id = self.id;
        let Some(planner) = self.planner().map(|run| Arc::clone(&run.look)) else {
            return Err(Problem::conflict(format!("project {id} has asked nothing"))
                .hint(format!("POST /api/projects/{id}/clarify/start comes first")));
        };
        let (run, questions) = (&planner.state().id, &planner.state().questions);
        let asked = match question {
            Some(question) => questions.all().find(|asked| asked.id == question).ok_or_else(|| {
                Problem::unprocessable(format!("project {id} has no question {question}"))
            }),
            None => (questions.unanswered().next())
                .ok_or_else(|| Problem::conflict(format!("project {id} has no open question"))),
        };
        let asked = asked.map_err(|it| it.hint(format!("/api/projects/{id} has the open ones")))?;
        let (key, text) = choose(&asked.into(), words.trim())?;
        // A request that failed halfway may be sent again.
        if asked.answer.as_ref().is_none_or(|old| (old.key, &old.text) != (key, &text)) {
            self.app.answer(&writer.caller, run, Some(asked.id), key.into(), text).await?;
        }
        self.await_planner(writer, run).await
    }
}

/// The option that `words` name, by its letter or its label, and what they say besides. Any other
/// words are the answer itself, where the question is the planner's own.
fn choose(question: &OpenQuestion, words: &str) -> Reply<(char, Option<String>)> {
    let options = || question.options.iter();
    if let Some(option) = options().find(|it| it.label.to_lowercase() == words.to_lowercase()) {
        return Ok((option.key, None));
    }
    let (letter, more) = words.split_once([':', ')']).unwrap_or((words, ""));
    let letter = letter.trim().to_ascii_uppercase().parse().ok();
    if let Some(option) = options().find(|option| Some(option.key) == letter) {
        return Ok((option.key, Some(more.trim().to_owned()).filter(|more| !more.is_empty())));
    }
    match options().next().filter(|_| question.kind == Kind::Clarify && !words.is_empty()) {
        Some(option) => Ok((option.key, Some(format!("{INSTEAD} {words}")))),
        None => {
            let listed: Vec<_> = options().map(|it| format!("{} ({})", it.key, it.label)).collect();
            Err(Problem::unprocessable(format!(
                "question {} needs one of its options",
                question.id
            ))
            .hint(format!("answer {}", listed.join(", "))))
        }
    }
}

#[cfg(test)]
mod tests {
    use provost_core::summary::OpenOption;

    use super::*;

    #[test]
    fn an_answer_is_a_letter_a_label_or_the_clients_own_words() {
        let options = [('A', "Red"), ('B', "Blue"), ('C', "A")];
        let question = |kind| OpenQuestion {
            id: QuestionId(1),
            task_id: None,
            kind,
            text: "Which?".into(),
            options: options.map(|(key, label)| OpenOption { key, label: label.into() }).into(),
        };
        let cases = [
            (Kind::Clarify, "b", Some(('B', None))),
            (Kind::Clarify, "BLUE", Some(('B', None))),
            (Kind::Clarify, "A", Some(('C', None))),
            (Kind::Clarify, "B: but dark", Some(('B', Some("but dark")))),
            (Kind::Clarify, "B)", Some(('B', None))),
            (Kind::Clarify, "A dark green", Some(('A', Some("instead: A dark green")))),
            (Kind::Clarify, "D", Some(('A', Some("instead: D")))),
            (Kind::Clarify, "", None),
            (Kind::Budget, "b", Some(('B', None))),
            (Kind::Budget, "whatever it takes", None),
        ];
        for (kind, words, expected) in cases {
            let chosen = choose(&question(kind), words).ok();
            let chosen = chosen.as_ref().map(|(key, text)| (*key, text.as_deref()));
            assert_eq!(chosen, expected, "{words}");
        }
    }
}
