//! One row of a timeline, from a folded moment or from a single event.

use provost_core::activity::{Activity, Exit};
use provost_core::budget::Receipt;
use provost_core::event::{Entry, Event};
use provost_core::id::Digest;
use provost_core::kpi::Kpi;
use provost_core::policy::{Action, Outcome};
use provost_core::timeline::{Actor, Command, Files, Moment, Stamp, What, Words};
use provost_core::words::{count, duration};
use provost_engine::MCP_CALL;
use provost_engine::narrate::{Weight, describe};
use serde::Deserialize;

use crate::pages::parts::Tone;

/// What a reader may want to see alone. A row can be of several kinds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Model,
    Commands,
    Files,
    Network,
    Denials,
    Gates,
}

impl Kind {
    /// Each one, with its name in an address and on a page.
    pub(super) const ALL: [(Self, &str, &str); 6] = [
        (Self::Model, "model", "Model calls"),
        (Self::Commands, "commands", "Commands"),
        (Self::Files, "files", "Files"),
        (Self::Network, "network", "Network"),
        (Self::Denials, "denials", "Denials"),
        (Self::Gates, "gates", "Gates"),
    ];
}

/// Its words are not yet made inert.
#[derive(Debug, Clone)]
pub(super) struct Row {
    pub(super) at: Stamp,
    pub(super) kinds: Vec<Kind>,
    pub(super) who: &'static str,
    pub(super) tone: Tone,
    pub(super) head: String,
    /// Whether `head` is a command.
    pub(super) is_typed: bool,
    /// How that ended.
    pub(super) exit: Option<Exit>,
    /// Its time or its bill.
    pub(super) note: String,
    /// What came of it.
    pub(super) lines: Vec<String>,
    /// What it printed, and the event that names that.
    pub(super) output: Option<(u64, Digest)>,
}

impl Row {
    fn new(at: Stamp, who: &'static str, head: String) -> Self {
        let (kinds, note, lines) = Default::default();
        let (tone, is_typed) = (Tone::Plain, false);
        Self { at, kinds, who, tone, head, is_typed, exit: None, note, lines, output: None }
    }

    /// The row of an event as it stands.
    pub(super) fn of_entry(entry: &Entry) -> Self {
        // The programs of a gate belong to no attempt.
        let actor = if entry.attempt.is_some() { Actor::Agent } else { Actor::Gate };
        Self::of_event(Stamp { seq: entry.seq, time: entry.time }, &entry.event, actor).1
    }

    /// The row of a moment, unless that is book-keeping.
    pub(super) fn of_moment(Moment { at, actor, what, .. }: Moment) -> Option<Self> {
        let row = |head| Self::new(at, name(actor), head);
        let mut row = match what {
            What::Agent(line) => Self {
                kinds: vec![Kind::Commands],
                is_typed: true,
                note: "the agent's own program".to_owned(),
                ..row(line)
            },
            What::Command(command) => row(String::new()).with_command(command, actor),
            What::Files(files) => {
                Self { kinds: vec![Kind::Files], lines: changes(&files), ..row(String::new()) }
            }
            What::Turn(words, receipt) => Self::of_turn(at, words, *receipt),
            What::Contradiction(found) => Self {
                tone: Tone::Bad,
                lines: vec![format!("contradicted by the record: {}", found.record)],
                ..Self::new(at, "claim", format!("“{}”", found.claim))
            },
            What::Event(event) => {
                let (weight, mut row) = Self::of_event(at, &event, actor);
                // Its last words have a place of their own.
                if matches!(*event, Event::AttemptEnded { cut_short: None, .. }) {
                    "the agent finished".clone_into(&mut row.head);
                }
                is_told(&event, weight, actor).then_some(row)?
            }
        };
        row.kinds.extend((actor == Actor::Gate && row.who == name(actor)).then_some(Kind::Gates));
        Some(row)
    }

    fn with_command(mut self, command: Command, actor: Actor) -> Self {
        let Command { line, end, started, programs, failures, files, hosts } = command;
        (self.head, self.is_typed, self.exit) = (line, true, end.map(|(exit, _)| exit));
        self.note = end.map_or_else(
            || "no exit on record".to_owned(),
            |(_, time)| duration(time.duration_since(self.at.time).unsigned_abs().as_millis()),
        );
        self.kinds.push(Kind::Commands);
        if actor == Actor::Gate {
            return self;
        }
        self.kinds.extend((!files.is_empty()).then_some(Kind::Files));
        self.kinds.extend((!hosts.is_empty()).then_some(Kind::Network));
        if started > 0 {
            let names = programs.into_iter().map(|(name, times)| match times {
                1 => name,
                _ => format!("{name} ×{times}"),
            });
            let names = names.collect::<Vec<_>>().join(", ");
            self.lines.push(format!("{}: {names}", count(started, "program")));
        }
        self.lines.extend(failures.iter().map(|(line, exit)| format!("{line}: {exit}")));
        self.lines.extend(changes(&files));
        self.lines.extend(hosts.iter().map(|host| format!("connected to {host}")));
        self
    }

    fn of_turn(at: Stamp, Words { text, tools }: Words, receipt: Receipt) -> Self {
        Self {
            kinds: vec![Kind::Model],
            tone: if receipt.error.is_some() { Tone::Bad } else { Tone::Busy },
            note: describe(&Event::Receipt(receipt)).1,
            lines: tools.iter().map(|(tool, gist)| format!("→ {tool} {gist}")).collect(),
            ..Self::new(at, "model", text.trim().to_owned())
        }
    }

    fn of_event(at: Stamp, event: &Event, actor: Actor) -> (Weight, Self) {
        let (weight, words) = describe(event);
        let (who, tone, kinds) = class(event, actor);
        let output = match event {
            Event::Activity(
                Activity::Output { text, bytes: 1.. }
                | Activity::ToolResult { text, ok: false, .. },
            )
            | Event::Tested { output: text, .. } => Some((at.seq, text.clone())),
            _ => None,
        };
        (weight, Self { tone, kinds, output, ..Self::new(at, who, words) })
    }
}

fn name(actor: Actor) -> &'static str {
    match actor {
        Actor::Agent => "agent",
        Actor::Gate => "gate",
        Actor::Service => "service",
    }
}

/// Who speaks in `event`, in which tone, and its kinds.
fn class(event: &Event, actor: Actor) -> (&'static str, Tone, Vec<Kind>) {
    let denied = |kind| ("denied", Tone::Bad, vec![Kind::Denials, kind]);
    let done = |kind| (name(actor), Tone::Plain, vec![kind]);
    let gate = |tone| (name(Actor::Gate), tone, vec![Kind::Gates]);
    let model = || ("model", Tone::Busy, vec![Kind::Model]);
    match event {
        Event::Activity(activity) => match activity {
            Activity::Exec { allowed: false, .. } => denied(Kind::Commands),
            Activity::Net { allowed: false, .. } => denied(Kind::Network),
            Activity::CallRefused { .. } => denied(Kind::Model),
            Activity::Exec { .. } | Activity::Exit { .. } | Activity::Output { .. } => {
                done(Kind::Commands)
            }
            Activity::File { .. } | Activity::PatchStaged { .. } => done(Kind::Files),
            Activity::Net { .. } => done(Kind::Network),
            Activity::Prompt { .. } | Activity::ModelReply { .. } => model(),
            Activity::Service { .. } => (name(Actor::Service), Tone::Plain, Vec::new()),
            Activity::ToolResult { ok: false, .. } => (name(actor), Tone::Wary, Vec::new()),
            _ => (name(actor), Tone::Plain, Vec::new()),
        },
        Event::Decision(it) if matches!(it.outcome, Outcome::Refused | Outcome::Held) => {
            denied(match it.action {
                Action::Read | Action::Write => Kind::Files,
                Action::Connect => Kind::Network,
                Action::Model => Kind::Model,
                Action::Tool | Action::Command => Kind::Commands,
            })
        }
        Event::ModelCall { .. } | Event::Receipt(_) => model(),
        Event::Gated { kpis, .. } if kpis.iter().any(Kpi::blocks) => gate(Tone::Bad),
        Event::Gated { .. } => gate(Tone::Good),
        Event::Tested { .. } => gate(Tone::Plain),
        Event::QuestionOpened { .. } => ("provost", Tone::Wary, Vec::new()),
        _ => ("provost", Tone::Plain, Vec::new()),
    }
}

/// Whether `event` has a row of its own among folded moments.
fn is_told(event: &Event, weight: Weight, actor: Actor) -> bool {
    let Event::Activity(activity) = event else { return weight > Weight::Detail };
    match activity {
        // The model's turn has shown the others.
        Activity::ToolCall { call_id, .. } => call_id.starts_with(MCP_CALL),
        // Programs probe for sockets that are not there, and no rule had a say in that.
        Activity::Net { port, .. } => port.is_some(),
        Activity::Service { .. } => actor == Actor::Service,
        Activity::ToolResult { ok, .. } => !ok,
        Activity::Output { bytes, .. } => *bytes > 0,
        _ => weight > Weight::Detail,
    }
}

fn changes(Files { changed, more, other }: &Files) -> Vec<String> {
    let named = changed.iter().map(|(path, op)| format!("{} {path}", op.verb()));
    let more = (*more > 0).then(|| format!("and {}", count(*more, "more change")));
    let other = (*other > 0)
        .then(|| format!("{} to temporary files and build output", count(*other, "change")));
    named.chain(more).chain(other).collect()
}
