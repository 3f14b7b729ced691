//! Performs the calls of an MCP client, under the policy and into the record of the bench.

use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use provost_core::activity::Activity;
use provost_core::id::Digest;
use serde_json::Value;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::{MCP_CALL, Questions};
use crate::Stop;
use crate::tools::{Bench, Effect, Registry, headline};

pub(super) const HALTED: &str = "The work is paused or stopped. Do not retry.";

pub(super) const CANCELLED: &str = "The client cancelled the call.";

/// The tools that are cut off when the client cancels. Any other is quick, and must end whole.
const INTERRUPTIBLE: [&str; 2] = ["run_command", "run_test"];

const NOBODY: &str = "Nobody can answer: outside `provost run`, Provost has no screen to ask on. \
    Ask the user yourself.";

/// Further calls wait their turn.
const MOST_AT_ONCE: usize = 16;

/// One use of a tool that a client waits for.
pub struct Call {
    pub(super) tool_id: String,
    pub(super) arguments: Value,
    pub(super) reply: oneshot::Sender<Result<String, String>>,
}

/// The calls that clients make, in order.
pub struct Calls {
    incoming: mpsc::Receiver<Call>,
    clerk: Clerk,
}

struct Clerk {
    registry: Arc<Registry>,
    questions: Questions,
    /// A patch is planned on the files as they stand, so no other may land in between.
    patching: Mutex<()>,
}

impl Call {
    /// Tells the client why the call was not performed.
    pub fn refuse(self, reason: String) {
        let _ = self.reply.send(Err(reason));
    }
}

impl Calls {
    pub(super) fn new(
        registry: Arc<Registry>,
        incoming: mpsc::Receiver<Call>,
        questions: Questions,
    ) -> Self {
        Self { incoming, clerk: Clerk { registry, questions, patching: Mutex::default() } }
    }

    /// Performs `first` and all later calls, and returns once no client is left.
    pub async fn perform(&mut self, bench: &Bench<'_>, first: Option<Call>) {
        self.perform_until(bench, first, |_| false).await;
    }

    /// Performs calls for as long as `work` goes on.
    pub async fn perform_during<T>(
        &mut self,
        bench: &Bench<'_>,
        work: impl Future<Output = T>,
    ) -> T {
        let mut work = std::pin::pin!(work);
        tokio::select! {
            done = &mut work => done,
            () = self.perform(bench, None) => work.await,
        }
    }

    /// Performs the calls that change nothing, and returns the first one that would.
    pub async fn perform_harmless(&mut self, bench: &Bench<'_>) -> Option<Call> {
        self.perform_until(bench, None, |it| matches!(it, Effect::Patches | Effect::Runs)).await
    }

    async fn perform_until(
        &mut self,
        bench: &Bench<'_>,
        first: Option<Call>,
        is_beyond: fn(Effect) -> bool,
    ) -> Option<Call> {
        let Self { incoming, clerk } = self;
        let mut running: FuturesUnordered<_> =
            first.into_iter().map(|call| clerk.answer(bench, call, 0)).collect();
        let mut number = 0;
        let last = loop {
            tokio::select! {
                Some(()) = running.next() => {}
                call = incoming.recv(), if running.len() < MOST_AT_ONCE => match call {
                    Some(call) if !is_beyond(clerk.effect(&call)) => {
                        number += 1;
                        running.push(clerk.answer(bench, call, number));
                    }
                    last => break last,
                },
            }
        };
        running.collect::<()>().await;
        last
    }
}

impl Clerk {
    fn effect(&self, call: &Call) -> Effect {
        self.registry.get(&call.tool_id).map_or(Effect::Reads, |tool| tool.effect)
    }

    async fn answer(&self, bench: &Bench<'_>, mut call: Call, number: u64) {
        let answer =
            self.perform(bench, &mut call, number).await.unwrap_or_else(|stop| match stop {
                Stop::Halted => Err(HALTED.to_owned()),
                Stop::Fault(error) => {
                    Err(bench.authority.masker().mask(&error.message).into_owned())
                }
            });
        let _ = call.reply.send(answer);
    }

    async fn perform(
        &self,
        bench: &Bench<'_>,
        call: &mut Call,
        number: u64,
    ) -> Result<Result<String, String>, Stop> {
        let effect = self.effect(call);
        let Call { tool_id, arguments, reply } = call;
        let call_id = match effect {
            // An agent that starts again after a pause asks again, and must find the answer.
            Effect::Asks => format!("{MCP_CALL}{}", Digest::of(arguments.to_string())),
            _ => format!("{MCP_CALL}{number}"),
        };
        let action = match (effect, self.questions) {
            (Effect::Asks, Questions::Refused) => Err(NOBODY.to_owned()),
            _ => self.registry.get(tool_id).and_then(|tool| (tool.bind)(arguments)),
        };
        let _alone = match effect {
            Effect::Patches => Some(self.patching.lock().await),
            _ => None,
        };
        let authority = bench.authority;
        authority.told().await?;
        let announced = Activity::ToolCall {
            call_id: call_id.clone(),
            tool_id: tool_id.clone(),
            summary: headline(action.as_deref().ok()),
        };
        authority.record(announced, Vec::new()).await?;
        let context = bench.context(&call_id);
        let (ok, text) = tokio::select! {
            biased;
            () = reply.closed(), if INTERRUPTIBLE.contains(&tool_id.as_str()) => {
                (false, CANCELLED.to_owned())
            }
            done = context.perform(tool_id, action) => done?,
        };
        let blob = context.release(&text).await?;
        let text = String::from_utf8_lossy(blob.bytes()).into_owned();
        let result = Activity::ToolResult { call_id, ok, text: blob.digest().clone() };
        authority.record(result, vec![blob]).await?;
        Ok(if ok { Ok(text) } else { Err(text) })
    }
}
