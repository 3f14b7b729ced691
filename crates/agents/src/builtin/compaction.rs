//! Decides what leaves a conversation that has grown too long.
//!
//! Each compaction costs a miss of the prompt cache, so it comes late and takes much. A turn is
//! kept, cleared of its long results or dropped whole, and never rewritten: calls keep their
//! results, and thinking keeps its signature.

use std::collections::BTreeSet;
use std::fmt::Write;

use provost_core::window::tokens;
use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use super::prompt;
use super::reply::Reply;

/// How full the room may get, and how full a compaction leaves it, in percent.
const FULL: u64 = 90;
const AFTERWARDS: u64 = 40;

/// The most by which a provider's count is believed to exceed the estimate, in percent.
const MOST_DENSITY: u64 = 400;

/// How many changed files the note names.
const MOST_FILES: usize = 100;

/// One compaction, as it is recorded. Turns are counted from the task's first reply.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Compaction {
    /// So many turns have lost their long results.
    pub(super) cleared: usize,
    /// So many of those are left out whole.
    pub(super) dropped: usize,
    /// What the model is told.
    pub(super) note: String,
}

/// The estimated tokens of a conversation's parts.
struct Weights {
    /// What is never taken out: the tools, the instructions and all that the user said.
    fixed: u64,
    pack: u64,
    /// Each turn as it is, and without its long results.
    turns: Vec<(u64, u64)>,
}

impl Compaction {
    /// The compaction that is due, if a request with `tools` tokens of tools is near `room`.
    pub(super) fn due(conversation: &Conversation, tools: u64, room: u64) -> Option<Self> {
        let weights = Weights::of(conversation, tools);
        let room = room.saturating_mul(100) / weights.density(conversation);
        let (size, full) = (weights.whole(), room / 100 * FULL);
        if size <= full {
            return None;
        }
        let spare = (room / 100 * AFTERWARDS).saturating_sub(weights.fixed);
        // If the rest is too long by itself, cutting at every step would gain nothing.
        Self::first(conversation, &weights, spare, |left| left <= full && left <= size - size / 5)
    }

    /// The compaction after a provider's refusal, which halves what can go. `None` if nothing can.
    pub(super) fn forced(conversation: &Conversation) -> Option<Self> {
        let weights = Weights::of(conversation, 0);
        let size = weights.whole();
        Self::first(conversation, &weights, (size - weights.fixed) / 2, |left| left < size)
    }

    /// Leaves about `spare` tokens of turns, half of them whole. The last turn stays whole as
    /// well, unless what is then left does not `suffice`.
    fn first(
        conversation: &Conversation,
        weights: &Weights,
        spare: u64,
        suffices: impl Fn(u64) -> bool,
    ) -> Option<Self> {
        let (turns, before) = (&weights.turns, conversation.compaction());
        [1, 0].into_iter().find_map(|least| {
            let whole = fitting(turns.iter().map(|turn| turn.0), spare / 2).max(least);
            let cleared = turns.len().saturating_sub(whole).max(before.cleared).min(turns.len());
            let brief = fitting(turns[..cleared].iter().map(|turn| turn.1), spare / 2);
            let dropped = (cleared - brief).max(before.dropped).min(cleared);
            let kept = turns[dropped..cleared].iter().map(|turn| turn.1);
            let left: u64 = kept.chain(turns[cleared..].iter().map(|turn| turn.0)).sum();
            let note = || note(conversation, dropped);
            suffices(weights.fixed + left).then(|| Self { cleared, dropped, note: note() })
        })
    }
}

impl Weights {
    fn of(conversation: &Conversation, tools: u64) -> Self {
        let pack = conversation.pack().map_or(0, tokens);
        let said: u64 = conversation.said().chain(conversation.system()).map(tokens).sum();
        let dropped = conversation.compaction().dropped;
        let turns = conversation.turns().enumerate();
        let turns = turns.map(|(at, turn)| if at < dropped { (0, 0) } else { weigh(turn) });
        Self { fixed: tools + said - pack, pack, turns: turns.collect() }
    }

    fn whole(&self) -> u64 {
        self.fixed + self.pack + self.turns.iter().map(|turn| turn.0).sum::<u64>()
    }

    /// The provider's count of the last request, in percent of the estimate.
    fn density(&self, conversation: &Conversation) -> u64 {
        let estimate = self.whole() - self.turns.last().map_or(0, |turn| turn.0);
        let counted = conversation.counted().saturating_mul(100);
        (counted / estimate.max(1)).clamp(100, MOST_DENSITY)
    }
}

fn weigh(turn: &Reply) -> (u64, u64) {
    let (mut whole, mut cleared) = (turn.tokens, turn.tokens);
    for call in &turn.calls {
        let result = call.result.as_ref().map_or(0, |(_, text)| tokens(text));
        whole += result;
        cleared += if call.can_be_cleared() { tokens(prompt::ELIDED) } else { result };
    }
    (whole, cleared)
}

/// How many of the last `weights` fit into `room`.
fn fitting(weights: impl DoubleEndedIterator<Item = u64>, room: u64) -> usize {
    let left = weights.rev().scan(room, |left, weight| {
        *left = left.checked_sub(weight)?;
        Some(())
    });
    left.count()
}

/// Says what happened, with what cannot be had again by reading.
fn note(conversation: &Conversation, dropped: usize) -> String {
    let mut note = prompt::COMPACTED.to_owned();
    let calls = |turns| conversation.turns().take(turns).flat_map(|turn| &turn.calls);
    let applied = calls(usize::MAX).filter(|call| matches!(call.result, Some((true, _))));
    let staged = applied.flat_map(|call| call.staged.iter().flatten());
    let files: BTreeSet<&str> = staged.map(|file| file.path.as_str()).collect();
    if !files.is_empty() {
        let named = Vec::from_iter(files.iter().copied().take(MOST_FILES));
        let more = if files.len() > MOST_FILES { " and more" } else { "" };
        let _ = write!(note, "\nYou have patched: {}{more}.", named.join(", "));
    }
    for call in calls(dropped).filter(|call| call.is_question()) {
        if let Some((true, answer)) = &call.result {
            let _ = write!(note, "\nYou asked {}, and the user answered: {answer}", call.input());
        }
    }
    note
}
