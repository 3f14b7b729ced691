//! Questions: one decision for a person, and what each answer means for the run.

use serde::{Deserialize, Serialize};

use crate::cap::{Cap, Pot, Raise};
use crate::id::{LaneName, TaskId};
use crate::money::Usd;
use crate::policy::{Action, Judgement, Origin};
use crate::runway::Remedy;
use crate::workflow::{Way, outcome};

/// One decision for a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// What raised it.
    pub kind: Kind,
    /// What it is about. A later request with the same subject gets the same answer.
    pub subject: String,
    /// What the person reads.
    pub text: String,
    /// The options, keyed A, B and C. Only the runway's question has a D.
    pub options: Vec<Choice>,
}

/// What raised a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The agent finds its task unclear.
    Clarify,
    /// A lane blocks a command.
    Command,
    /// No rule allows a host.
    Host,
    /// A policy blocks a tool, a path or a model.
    Policy,
    /// A secret is on its way to a model.
    Secret,
    /// The work changes a protected file.
    ProtectedFile,
    /// The agent wants its task in another class.
    Class,
    /// No call fits under the cap.
    Budget,
    /// The run is heading far past its cap.
    Runway,
    /// The agent did not resolve a conflict.
    Conflict,
    /// A task's rounds get nowhere, even with another approach.
    Loop,
    /// A plan waits for approval.
    Plan,
    /// The agent wants its locked TODO list changed.
    Todo,
    /// A workflow has a human step.
    Step,
}

/// One option of a question.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// Its letter.
    pub key: char,
    /// What the person reads.
    pub label: String,
    /// What choosing it does.
    pub means: Meaning,
}

/// What an answer does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// Lets the next request with this subject through.
    AllowOnce,
    /// Lets everything through that needs this grant, for the rest of the run.
    Grant(String),
    /// Turns the request down; the work goes on.
    Refuse,
    /// Ends the run, keeping the work so far.
    Stop,
    /// Raises a cap.
    Cap(Raise),
    /// Makes the rest of the run cheaper.
    Remedy(Remedy),
    /// Ends a workflow's step with this outcome.
    Outcome(String),
    /// Moves the task to this lane.
    Lane(LaneName),
    /// Goes back to the agent as words.
    Reply,
}

/// A person's answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The option that they chose.
    pub key: char,
    /// Their own words, for the agent.
    pub text: Option<String>,
    /// Who they are.
    pub by: String,
}

/// What an answer's words begin with if they replace the option that it names.
pub const INSTEAD: &str = "instead:";

impl Answer {
    /// The words that replace `choice`. Only an option that is itself just words can be replaced.
    pub fn instead_of(&self, choice: &Choice) -> Option<&str> {
        let words = self.text.as_deref()?.strip_prefix(INSTEAD)?.trim();
        (choice.means == Meaning::Reply && !words.is_empty()).then_some(words)
    }
}

/// The grant under which every secret is masked without a question.
pub const ANY_SECRET: &str = "secret:*";

impl Question {
    fn new(
        kind: Kind,
        subject: String,
        text: String,
        options: impl IntoIterator<Item = (String, Meaning)>,
    ) -> Self {
        let options = ('A'..='C')
            .zip(options)
            .map(|(key, (label, means))| Choice { key, label, means })
            .collect();
        Self { kind, subject, text, options }
    }

    /// The option with this key.
    pub fn choice(&self, key: char) -> Option<&Choice> {
        self.options.iter().find(|choice| choice.key == key)
    }

    /// The grants that its options can give.
    pub fn grants(&self) -> impl Iterator<Item = &str> {
        self.options.iter().filter_map(|choice| match &choice.means {
            Meaning::Grant(grant) => Some(grant.as_str()),
            _ => None,
        })
    }

    /// The agent's own question.
    pub fn clarify(subject: String, text: &str, options: Vec<String>) -> Self {
        let options = options.into_iter().map(|label| (label, Meaning::Reply));
        Self::new(Kind::Clarify, subject, text.to_owned(), options)
    }

    /// The agent's wish to go on in another class.
    pub fn class(subject: String, from: &LaneName, to: &LaneName, reason: &str) -> Self {
        Self::new(
            Kind::Class,
            subject,
            format!("The agent wants to change its task's class from {from} to {to}: {reason}"),
            [
                (format!("Go on as {to}"), Meaning::Lane(to.clone())),
                (format!("Stay with {from}"), Meaning::Refuse),
            ],
        )
    }

    /// A request that the rules block.
    pub fn blocked(task: &TaskId, judgement: &Judgement) -> Self {
        const LONGEST: usize = 300;
        let Judgement { lane, action, resource, detail, rule, .. } = judgement;
        let (kind, name, whole) = match action {
            Action::Command => (Kind::Command, "command", detail.clone()),
            Action::Connect => (Kind::Host, action.name(), resource.clone()),
            _ => (Kind::Policy, action.name(), format!("{resource} {detail}").trim_end().into()),
        };
        let shown: String = whole.chars().take(LONGEST).collect();
        let more = if shown.len() < whole.len() { "…" } else { "" };
        // Lifting a deny rule for one command must not lift the program's other deny rules.
        let (grant, what) = match action {
            Action::Command if rule.origin != Origin::Default => {
                (format!("command:{lane}:{whole}"), "this command".to_owned())
            }
            Action::Command => (format!("program:{lane}:{resource}"), format!("`{resource}`")),
            _ => (format!("{name}:{lane}:{resource}"), format!("`{resource}`")),
        };
        let once = ("Allow it once".into(), Meaning::AllowOnce);
        let always = (format!("Allow {what} for the rest of the run"), Meaning::Grant(grant));
        let refuse = ("Refuse it and let the agent go on".into(), Meaning::Refuse);
        let options = match action {
            // A change is judged again when it is delivered, so once would not do.
            Action::Write => [always, ("Stop the run".into(), Meaning::Stop), refuse],
            _ => [once, always, refuse],
        };
        let text =
            format!("{}. May the agent {} `{shown}{more}`?", judgement.reason(), action.verb());
        Self::new(kind, format!("{name}:{task}:{whole}"), text, options)
    }

    /// A secret on its way to a model.
    pub fn secret(name: &str) -> Self {
        let subject = format!("secret:{name}");
        Self::new(
            Kind::Secret,
            subject.clone(),
            format!(
                "The secret {name} is in text that is about to go to the model. Nothing has been sent. Go on with it masked?"
            ),
            [
                ("Mask it and go on".into(), Meaning::Grant(subject)),
                ("Stop the run".into(), Meaning::Stop),
                (
                    "Mask it, and any other secret without asking".into(),
                    Meaning::Grant(ANY_SECRET.into()),
                ),
            ],
        )
    }

    /// Changes to protected files, by one attempt.
    pub fn protected(task: &TaskId, attempt: u32, paths: &[String]) -> Self {
        Self::new(
            Kind::ProtectedFile,
            format!("protected:{task}:{attempt}"),
            format!(
                "The work changes protected files: {}. Accept those changes?",
                paths.join(", ")
            ),
            [
                ("Accept them".into(), Meaning::Outcome(outcome::PASSED.into())),
                ("Have the agent take them back".into(), Meaning::Outcome(outcome::FAILED.into())),
                ("Leave the task for review".into(), Meaning::Outcome(outcome::REVIEW.into())),
            ],
        )
    }

    /// The cap that its options can raise.
    pub fn cap(&self) -> Option<&Cap> {
        self.options.iter().find_map(|choice| match &choice.means {
            Meaning::Cap(raise) => Some(&raise.of),
            _ => None,
        })
    }

    /// No call fits in `pot`. The least that the next one needs is `needed`.
    pub fn budget(pot: &Pot, needed: Usd) -> Self {
        let (cap, limit, spent) = (&pot.cap, pot.limit, pot.spent);
        let half_more = limit + Usd::from_nanos(limit.nanos() / 2);
        let higher = half_more.max(spent + needed + needed).ceil_to_cents();
        let raise = |cap_usd: Usd| {
            (format!("Raise {cap} to {cap_usd}"), Meaning::Cap(Raise { of: cap.clone(), cap_usd }))
        };
        let (budget, request) = match cap {
            Cap::Run => ("The budget".to_owned(), "Raise the cap?"),
            Cap::Lane(lane) => (format!("The budget of lane {lane}"), "Raise its cap?"),
            Cap::Day(_) => (
                "The daily budget of all runs".to_owned(),
                "Resume tomorrow, or raise the cap for this run?",
            ),
        };
        Self::new(
            Kind::Budget,
            format!("budget:{cap}:{}", limit.nanos()),
            format!(
                "{budget} is used up: {spent} of {limit} is spent, and the next model call needs {needed}. {request}"
            ),
            [
                raise(higher),
                raise(higher + higher),
                ("Stop and keep the work so far".into(), Meaning::Stop),
            ],
        )
    }

    /// A run has `used` the `most` tokens that were approved for it.
    pub fn tokens(used: u64, most: u64) -> Self {
        let subject = "budget:tokens".to_owned();
        Self::new(
            Kind::Budget,
            subject.clone(),
            format!("The approved tokens are used up: {used} of {most}. Go on past them?"),
            [
                ("Go on, under the cap on dollars alone".into(), Meaning::Grant(subject)),
                ("Stop and keep the work so far".into(), Meaning::Stop),
            ],
        )
    }

    /// A conflict that the agent did not resolve.
    pub fn conflict(subject: String, paths: &[String]) -> Self {
        Self::new(
            Kind::Conflict,
            subject,
            format!(
                "The work conflicts with other work in {}, and the agent has not resolved that. What now?",
                paths.join(", ")
            ),
            [
                ("Let the agent try again".into(), Meaning::Outcome(outcome::AGAIN.into())),
                (
                    "Keep this task's side of each conflict, and gate that".into(),
                    Meaning::Outcome(outcome::KEEP.into()),
                ),
                ("Leave the task for review".into(), Meaning::Outcome(outcome::REVIEW.into())),
            ],
        )
    }

    /// A workflow's human step.
    pub fn step(subject: String, text: &str, ways: &[Way]) -> Self {
        let options =
            ways.iter().map(|way| (way.label.clone(), Meaning::Outcome(way.outcome.clone())));
        Self::new(Kind::Step, subject, text.to_owned(), options)
    }
}
