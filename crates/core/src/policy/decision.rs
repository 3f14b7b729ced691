//! What the rules say of one request, and the record of what came of it.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Action, Effect, Ground, Origin, thread};
use crate::contract::Ruling;
use crate::id::{LaneName, RunId, TaskId};

/// What the rules say of one request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Judgement {
    /// Who asks.
    pub subject: String,
    /// The lane that they work in.
    pub lane: LaneName,
    /// What kind of thing they ask.
    pub action: Action,
    /// The tool, program, path, host or model.
    pub resource: String,
    /// The whole command, or a tool's arguments.
    pub detail: String,
    /// The rule that decides.
    pub rule: Ground,
    /// What that rule says, if it is a contract's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contract: Option<Ruling>,
}

/// One decision, as the ledger keeps it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// Who asked.
    pub subject: String,
    /// What kind of thing they asked.
    pub action: Action,
    /// The tool, program, path, host or model.
    pub resource: String,
    /// The rule that decided.
    pub rule: Ground,
    /// What came of it.
    pub outcome: Outcome,
    /// The same for all of one attempt.
    pub correlation_id: Uuid,
    /// The same for all of one task.
    pub thread_id: Uuid,
}

/// What came of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The rule allowed it.
    Allowed,
    /// The rule denied it, and a person let it through.
    Excused,
    /// It was turned down.
    Refused,
    /// Its attempt was halted before anyone had answered.
    Held,
}

impl Decision {
    /// Whether it is a block that no other event tells of.
    pub fn is_news(&self) -> bool {
        self.outcome != Outcome::Allowed
            && matches!(self.action, Action::Tool | Action::Read | Action::Write)
    }
}

impl Judgement {
    /// Whether the rule lets it through.
    pub fn allows(&self) -> bool {
        self.rule.effect == Effect::Allow
    }

    /// Whether no answer could lift it: a lane's bounds on paths and a contract's bans hold.
    pub fn is_final(&self) -> bool {
        let is_path = matches!(self.action, Action::Read | Action::Write);
        !self.allows() && is_path && matches!(self.rule.origin, Origin::Lane | Origin::Contract)
    }

    /// Whether a contract has a person approve the change before it is delivered.
    pub fn needs_approval(&self) -> bool {
        self.contract.as_ref().is_some_and(|ruling| ruling.level.needs_approval())
    }

    /// The verdict, with the place of the rule.
    pub fn reason(&self) -> String {
        let Self { lane, resource, rule, .. } = self;
        if let Some(ruling) = &self.contract {
            let more = if self.needs_approval() { ": a change needs approval" } else { "" };
            return format!("`{resource}` is {ruling}{more}");
        }
        let verdict = match (rule.effect, rule.origin) {
            (Effect::Allow, _) => "allowed",
            (Effect::Deny, Origin::Default) => "not allowed",
            (Effect::Deny, _) => "denied",
        };
        let place = rule.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        match rule.origin {
            Origin::Lane | Origin::Default => {
                format!("`{resource}` is {verdict} in lane {lane}{place}")
            }
            _ => format!("`{resource}` is {verdict} by {rule}"),
        }
    }

    /// Its record.
    pub fn decision(&self, outcome: Outcome, run: &RunId, task: &TaskId, attempt: u32) -> Decision {
        Decision {
            subject: self.subject.clone(),
            action: self.action,
            resource: self.resource.clone(),
            rule: self.rule.clone(),
            outcome,
            correlation_id: thread::correlation_id(run, Some(task), Some(attempt)),
            thread_id: thread::thread_id(run, Some(task)),
        }
    }
}
