//! What a model-broker file demands of a lane's calls and tasks.

use serde::{Deserialize, Serialize};

use crate::budget::Quote;
use crate::money::Usd;
use crate::state::{RunState, TaskState};

/// The limits of one lane. What is `None` is left as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// The temperature of each call.
    pub temperature: Option<f64>,
    /// The most output tokens of each.
    pub max_tokens: Option<u32>,
    /// How long each may take.
    pub timeout_seconds: Option<u32>,
    /// Whether calls must not ask for a prompt cache.
    pub is_uncached: bool,
    /// The most that one task may cost.
    pub task_usd: Option<Usd>,
    /// The prompt and output tokens after which a task makes no further call.
    pub task_tokens: Option<u32>,
}

/// What a task's limits leave for a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Allowance {
    /// So many output tokens.
    Output(u64),
    /// Its other calls may give money back.
    Later,
    /// Nothing, for this reason.
    Spent(String),
}

impl Terms {
    /// Whether they limit a task as a whole.
    pub fn ration(&self) -> bool {
        self.task_usd.is_some() || self.task_tokens.is_some()
    }

    /// What they leave for the call of `task` that has this quote.
    pub fn allowance(&self, state: &RunState, task: &TaskState, quote: &Quote) -> Allowance {
        let spent = |limit: String| {
            Allowance::Spent(format!("the model broker gives a task of {} {limit}", task.card.lane))
        };
        if let Some(most) = self.task_tokens.filter(|most| task.route.tokens >= u64::from(*most)) {
            return spent(format!("{most} tokens, and it has used {}", task.route.tokens));
        }
        let Some(most) = self.task_usd.into_iter().chain(task.job.budget).min() else {
            return Allowance::Output(quote.output_wanted);
        };
        let is_own = |call: &&crate::state::OpenCall| call.task.as_ref() == Some(&task.card.id);
        let reserved: Usd = state.spend.open.values().filter(is_own).map(|it| it.reserved).sum();
        let (taken, least) = (task.spent + reserved, quote.worst(quote.output_least));
        if taken + quote.worst(quote.output_wanted) <= most {
            Allowance::Output(quote.output_wanted)
        } else if reserved > Usd::ZERO {
            Allowance::Later
        } else if taken + least <= most {
            let output = (most - taken - quote.input).buys(quote.output_price);
            Allowance::Output(output.max(quote.output_least))
        } else {
            let limit = format!("{most}; it has spent {taken}, and its next call needs {least}");
            match task.job.budget == Some(most) {
                true => Allowance::Spent(format!("its job card gives it {limit}")),
                false => spent(limit),
            }
        }
    }
}
