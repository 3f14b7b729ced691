//! The engine as the doors of one sandbox see it: policy, budget and ledger.

mod course;
mod leave;
mod outside;

mod class;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use provost_core::Result;
use provost_core::activity::{Activity, Exec};
use provost_core::authority::{Authority, Halted, Standing, Verdict};
use provost_core::budget::{Quote, Reservation, Settlement};
use provost_core::cap::Cap;
use provost_core::event::Event;
use provost_core::id::{LaneName, QuestionId, TaskId};
use provost_core::mask::{Blob, Masker};
use provost_core::money::Usd;
use provost_core::policy::{Exempt, Request};
use provost_core::provider::UsageLimit;
use provost_core::question::{Meaning, Question};
use provost_core::runway::{self, Clearance};
use provost_core::spec::OnViolation;
use provost_core::state::{Ruling, TaskState};
use tokio_util::sync::CancellationToken;

use crate::fresh::Bell;
use crate::journal::Scribe;
use crate::judge::Judge;
use crate::purse::{self, Bid, Outcome, Purse};
use crate::run::Run;

/// The authority of one attempt, or of one run of a gate's command.
pub(crate) struct Warden {
    run: Arc<Run>,
    task: TaskId,
    lane: LaneName,
    judge: Judge,
    /// A gate's commands are the user's own, and are only recorded.
    is_gate: bool,
    /// Fires once a request was halted, and when the sandbox is done with.
    pub(crate) over: CancellationToken,
    question: OnceLock<QuestionId>,
    course: course::Course,
    pub(crate) bell: Bell,
}

/// What one look at the state says of a request.
enum Look<T> {
    Ready(T),
    /// It waits for other calls.
    Later,
    /// It waits for a person.
    Ask(QuestionId),
}

/// What a person decided.
struct Decision {
    means: Meaning,
    /// The option and their own words, for the agent.
    words: String,
}

impl Warden {
    /// `exempt` holds the agent's own programs, and is `None` in a gate.
    pub(crate) fn new(run: &Arc<Run>, task: &TaskState, exempt: Option<Exempt>) -> Arc<Self> {
        let is_gate = exempt.is_none();
        let attempt = task.attempts + u32::from(!is_gate && task.workspace.is_none());
        let (rules, attempt) = (&run.spec.lanes[&task.card.lane], (&task.card.id, attempt));
        let rules = if is_gate { rules } else { &crate::login::agents_lane(&run.spec, rules) };
        let agent = task.route.arm().map_or(run.spec.agent.subject(), |arm| &arm.agent);
        let exempt = exempt.unwrap_or_default();
        let judge = Judge::of_agent(agent, &run.id, &run.spec, rules, attempt, exempt);
        let course = course::Course::of(task);
        let (task, lane) = (task.card.id.clone(), task.card.lane.clone());
        Arc::new(Self {
            run: Arc::clone(run),
            task,
            lane,
            judge,
            is_gate,
            over: CancellationToken::new(),
            question: OnceLock::new(),
            course,
            bell: Bell::default(),
        })
    }

    /// The question that nobody was there to answer.
    pub(crate) fn unanswered(&self) -> Option<QuestionId> {
        self.question.get().copied()
    }

    fn purse(&self) -> Purse {
        let (journal, home) = (self.run.journal.clone(), self.run.engine.home.clone());
        Purse { journal, home, task: self.task.clone(), lane: self.lane.clone() }
    }

    async fn enqueue(&self, event: Event, blobs: Vec<Blob>) -> Result<(), Halted> {
        let (journal, task) = (&self.run.journal, self.task.clone());
        let queued = match self.is_gate && event.is_trace() {
            true => journal.enqueue_apart(task, event).await,
            false => journal.enqueue(task, event, blobs).await,
        };
        queued.map_err(|_| self.halt())
    }

    fn halt(&self) -> Halted {
        self.over.cancel();
        Halted
    }

    /// Looks at the state again after each change of it, until the request is settled or halted.
    async fn hold<T, F>(&self, look: F) -> Result<T, Halted>
    where
        T: Send + 'static,
        F: Fn(&mut Scribe<'_>, &TaskId) -> Result<Look<T>> + Send + Sync + 'static,
    {
        let look = Arc::new(look);
        let mut attended = self.run.attended.clone();
        let mut question = None;
        while !self.over.is_cancelled() {
            let mut changes = self.run.journal.changes();
            let (look, task) = (Arc::clone(&look), self.task.clone());
            let is_leaving = self.run.winding_down.is_cancelled();
            let seen = self.run.journal.update(move |scribe| {
                // Once the run winds down, nothing new begins.
                let halted = is_leaving || scribe.state().halt.is_some();
                if halted { Ok(None) } else { look(scribe, &task).map(Some) }
            });
            question = match seen.await {
                Ok(Some(Look::Ready(answer))) => return Ok(answer),
                Ok(Some(Look::Later)) => None,
                Ok(Some(Look::Ask(id))) => Some(id),
                Ok(None) | Err(_) => break,
            };
            tokio::select! {
                biased;
                _ = attended.wait_for(|attended| !attended), if question.is_some() => break,
                () = self.over.cancelled() => break,
                changed = changes.changed() => if changed.is_err() { break },
                () = tokio::time::sleep(purse::GLANCE) => {}
            }
        }
        if let Some(id) = question {
            self.question.get_or_init(|| id);
        }
        Err(self.halt())
    }

    /// Gets a person's word on `question`, from the record if it is there.
    async fn consult(&self, question: Question) -> Result<Decision, Halted> {
        self.hold(move |scribe, task| consult(scribe, task, &question)).await
    }

    /// Whether a request that breaks a rule may go ahead all the same.
    async fn is_excused(&self, question: Question, reason: &str) -> Result<bool, Halted> {
        match self.run.spec.on_violation {
            OnViolation::Ask => Ok(matches!(
                self.consult(question).await?.means,
                Meaning::AllowOnce | Meaning::Grant(_)
            )),
            OnViolation::Refuse => Ok(false),
            OnViolation::Stop => {
                let stop =
                    Event::StopRequested { by: "policy".to_owned(), reason: reason.to_owned() };
                let _ =
                    self.run.journal.record(Some(self.task.clone()), vec![stop], Vec::new()).await;
                Err(self.halt())
            }
        }
    }
}

fn consult(scribe: &mut Scribe<'_>, task: &TaskId, question: &Question) -> Result<Look<Decision>> {
    Ok(match scribe.state().questions.ruling(question) {
        Ruling::Granted => {
            Look::Ready(Decision { means: Meaning::AllowOnce, words: String::new() })
        }
        Ruling::Open(id) => Look::Ask(id),
        Ruling::Answered(id, choice, answer) => {
            let own_words =
                answer.text.as_ref().map(|text| format!("\n{text}")).unwrap_or_default();
            let decision = Decision {
                means: choice.means.clone(),
                words: match answer.instead_of(choice) {
                    Some(words) => format!("In place of the options: {words}"),
                    None => format!("{}: {}{own_words}", choice.key, choice.label),
                },
            };
            if matches!(decision.means, Meaning::AllowOnce | Meaning::Cap(_)) {
                scribe.push(Some(task), Event::AnswerUsed { id })?;
            }
            Look::Ready(decision)
        }
        Ruling::Unasked => {
            let id = scribe.state().questions.next_id();
            scribe.push(Some(task), Event::QuestionOpened { id, question: question.clone() })?;
            Look::Ask(id)
        }
    })
}

/// No reservation means that the attempt is to end, and to go on with another model.
fn reserve(scribe: &mut Scribe<'_>, task: &TaskId, bid: &Bid) -> Result<Look<Option<Reservation>>> {
    match runway::clearance(scribe.state(), task) {
        Clearance::Go => {}
        Clearance::Later => return Ok(Look::Later),
        Clearance::Ask(id) => return Ok(Look::Ask(id)),
        Clearance::Restart => return Ok(Look::Ready(None)),
    }
    let spec = Arc::clone(&scribe.state().spec);
    if let Some(question) = spec.conditions.on_tokens(scribe.state()) {
        if spec.conditions.stops_at_limit {
            return stop_at(scribe, "it used up its approved tokens");
        }
        if let Look::Ask(id) = consult(scribe, task, &question)? {
            return Ok(Look::Ask(id));
        }
    }
    Ok(match bid.place(scribe)? {
        Outcome::Reserved(reservation) => Look::Ready(Some(reservation)),
        Outcome::Later => Look::Later,
        Outcome::UsedUp(pot) if spec.conditions.stops_at_limit && pot.cap == Cap::Run => {
            stop_at(scribe, "it reached its cap")?
        }
        Outcome::UsedUp(pot) => {
            let needed = bid.quote.worst(bid.quote.output_least);
            match consult(scribe, task, &Question::budget(&pot, needed))? {
                Look::Ask(id) => Look::Ask(id),
                _ => Look::Later,
            }
        }
    })
}

/// Ends a run whose approval leaves nothing to ask. The next look finds it halted.
fn stop_at<T>(scribe: &mut Scribe<'_>, limit: &str) -> Result<Look<T>> {
    let stop = Event::StopRequested { by: "budget".to_owned(), reason: limit.to_owned() };
    scribe.push(None, stop).map(|()| Look::Later)
}

#[async_trait]
impl Authority for Warden {
    fn masker(&self) -> &Masker {
        &self.run.masker
    }

    async fn record(&self, activity: Activity, blobs: Vec<Blob>) -> Result<(), Halted> {
        // A command that was killed for want of an answer has no result: it is run again later.
        if self.over.is_cancelled()
            && matches!(activity, Activity::ToolCall { .. } | Activity::ToolResult { .. })
        {
            return Err(Halted);
        }
        self.run
            .journal
            .record(Some(self.task.clone()), vec![activity.into()], blobs)
            .await
            .map_err(|_| self.halt())
    }

    async fn observe(&self, activity: Activity, blobs: Vec<Blob>) -> Result<(), Halted> {
        self.bell.hear(&activity);
        self.enqueue(activity.into(), blobs).await
    }

    async fn admit(&self, exec: Exec, standing: Standing) -> Result<Verdict<Standing>, Halted> {
        let (judgement, standing) = match self.is_gate {
            true => (None, standing),
            false => self.judge.rules.judge_exec(&exec, standing),
        };
        let verdict = match &judgement {
            Some(judgement) => self.enforce(judgement).await,
            None => Ok(Verdict::Allow(())),
        };
        let allowed = verdict == Ok(Verdict::Allow(()));
        let rule = judgement.filter(|it| !it.allows()).map(|it| it.reason());
        self.observe(Activity::Exec { exec, allowed, rule }, Vec::new()).await?;
        Ok(match verdict? {
            Verdict::Allow(()) => Verdict::Allow(standing),
            Verdict::Deny(reason) => Verdict::Deny(reason),
        })
    }

    async fn permit(&self, request: Request) -> Result<Verdict, Halted> {
        self.enforce(&self.judge.rules.judge(&request)).await
    }

    fn allows(&self, request: &Request) -> bool {
        self.judge.rules.judge(request).allows()
    }

    async fn release_masked(&self, name: &str) -> Result<(), Halted> {
        let reason = format!("the secret {name} was about to go to the model");
        self.is_excused(Question::secret(name), &reason).await.map(drop)
    }

    async fn has_room(&self, amount: Usd) -> bool {
        self.purse().has_room(amount).await
    }

    async fn reserve(&self, mut quote: Quote, request: Blob) -> Result<Reservation, Halted> {
        let _turn = self.ration(&mut quote).await?;
        let (bid, gateway) = (self.purse().bid(quote, request), self.run.gateway.clone());
        let reserved = self.hold(move |scribe, task| {
            if !bid.is_in_line() {
                crate::runway::check(scribe, &gateway)?;
            }
            reserve(scribe, task, &bid)
        });
        reserved.await?.ok_or_else(|| self.halt())
    }

    async fn settle(&self, reservation: Reservation, how: Settlement) -> Result<(), Halted> {
        if matches!(how, Settlement::Replied { .. }) {
            self.course.replied();
        }
        self.purse().settle(reservation, how).await.map_err(|_| self.halt())
    }

    async fn outage(
        &self,
        model: &provost_core::id::ModelName,
        reason: &str,
    ) -> Result<(), Halted> {
        self.note_outage(model, reason).await
    }

    async fn review(&self, latest: &[provost_core::loops::Exchange]) -> Result<(), Halted> {
        self.guard(latest).await
    }

    async fn limit_reached(&self, limit: UsageLimit) -> Result<(), Halted> {
        self.avoid(&limit.model, &limit.message, true).await?;
        self.over.run_until_cancelled(crate::limit::reach(&self.run, &self.task, limit)).await;
        Err(self.halt())
    }

    async fn ask(&self, key: &str, text: &str, options: Vec<String>) -> Result<String, Halted> {
        let question = Question::clarify(format!("clarify:{}:{key}", self.task), text, options);
        Ok(self.consult(question).await?.words)
    }

    async fn change_class(&self, key: &str, lane: &str, why: &str) -> Result<String, Halted> {
        self.ask_class(key, lane, why).await
    }

    async fn test_limit(&self) -> Option<std::time::Duration> {
        self.run.test_limit(&self.task).await
    }

    async fn told(&self) -> Result<Vec<String>, Halted> {
        self.hold(|scribe, task| Ok(Look::Ready(scribe.state().told(task)))).await
    }
}
