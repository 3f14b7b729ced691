//! Lays out a timeline: the time, the event's number, who acted, and what is folded under it.

use anstyle::Style;
use jiff::tz::TimeZone;
use provost_core::activity::{Activity, Exit, FileOp};
use provost_core::budget::Receipt;
use provost_core::event::{Entry, Event};
use provost_core::id::TaskId;

use provost_core::timeline::{Actor, Command, Contradiction, Files, Moment, Stamp, What, Words};
use provost_engine::narrate::{Weight, describe};

use super::{BAD, FAINT, GOOD, STRONG, count, duration, paint};
use crate::terminal::one_line;

const WIDTH: usize = 200;
const TASK_WIDTH: usize = 24;

/// How many lines of a model's words, or files of one kind of change, are shown.
const SHOWN: usize = 8;

/// What all lines of one log have in common.
pub(crate) struct Page {
    zone: TimeZone,
    /// None for a run of one task, which need not be named.
    task_width: Option<usize>,
}

impl Page {
    /// A run that plans may come to have more `tasks`.
    pub(crate) fn new(zone: TimeZone, tasks: &[TaskId], plans: bool) -> Self {
        let widths = tasks.iter().map(|task| task.as_str().chars().count().min(TASK_WIDTH));
        Self { zone, task_width: widths.max().filter(|_| plans || tasks.len() > 1) }
    }

    /// One event, as it stands.
    pub(crate) fn entry(&self, entry: &Entry, actor: Actor) -> String {
        let mut words = one_line(describe(&entry.event).1, 2 * WIDTH);
        if let Event::Activity(Activity::Exec { exec, .. }) = &entry.event {
            words += &paint(FAINT, format!("  pid {}, from {}", exec.pid, exec.ppid));
        }
        let at = Stamp { seq: entry.seq, time: entry.time };
        self.block(at, entry.task_id.as_ref(), speaker(&entry.event, actor), &[words])
    }

    /// One moment, unless it is book-keeping.
    pub(crate) fn moment(&self, moment: &Moment) -> Option<String> {
        let (who, lines) = match &moment.what {
            What::Agent(line) => {
                (name(Actor::Agent), vec![format!("started: {}", one_line(line, WIDTH))])
            }
            What::Command(command) => (name(moment.actor), of_command(command, moment)),
            What::Files(files) => (name(moment.actor), of_files(files)),
            What::Turn(words, receipt) => (("model", Style::new()), of_turn(words, receipt)),
            What::Contradiction(found) => (("claim", BAD), of_contradiction(found).to_vec()),
            What::Event(event) => (speaker(event, moment.actor), vec![of_event(event, moment)?]),
        };
        Some(self.block(moment.at, moment.task.as_ref(), who, &lines))
    }

    fn block(
        &self,
        at: Stamp,
        task: Option<&TaskId>,
        who: (&str, Style),
        lines: &[String],
    ) -> String {
        let time = at.time.to_zoned_datetime(self.zone.clone());
        let task = self.task_width.map_or_else(String::new, |width| {
            format!("{:width$}  ", task.map(|task| one_line(task, TASK_WIDTH)).unwrap_or_default())
        });
        let stamp = format!("{} {:>5}", time.strftime("%T"), at.seq);
        let margin =
            format!("{}  {task}{}  ", paint(FAINT, stamp), paint(who.1, format!("{:7}", who.0)));
        let indent = format!("\n{:1$}", "", console::measure_text_width(&margin) + 2);
        margin + &lines.join(&indent)
    }
}

fn name(actor: Actor) -> (&'static str, Style) {
    match actor {
        Actor::Agent => ("agent", STRONG),
        Actor::Gate => ("gate", FAINT),
        Actor::Service => ("service", FAINT),
    }
}

fn speaker(event: &Event, actor: Actor) -> (&'static str, Style) {
    match event {
        Event::Activity(
            Activity::Exec { allowed: false, .. }
            | Activity::Net { allowed: false, .. }
            | Activity::CallRefused { .. },
        ) => ("DENIED", BAD),
        Event::ModelCall { .. }
        | Event::Receipt(_)
        | Event::Activity(Activity::ModelReply { .. }) => ("model", Style::new()),
        Event::Activity(Activity::Service { .. }) => name(Actor::Service),
        Event::Activity(_) => name(actor),
        Event::Tested { .. } | Event::Gated { .. } => name(Actor::Gate),
        _ => ("provost", FAINT),
    }
}

fn of_event(event: &Event, moment: &Moment) -> Option<String> {
    let pointer = || paint(FAINT, format!("  --show {}", moment.at.seq));
    let (weight, words) = describe(event);
    let words = one_line(words, 2 * WIDTH);
    match event {
        Event::Activity(Activity::ToolCall { call_id, .. })
            if call_id.starts_with(provost_engine::MCP_CALL) =>
        {
            Some(words + &pointer())
        }
        // The model's turn has shown these.
        Event::Activity(Activity::ToolCall { .. }) => None,
        // Programs probe for sockets that are not there, and no rule had a say in that.
        Event::Activity(Activity::Net { port: None, .. }) => None,
        Event::AttemptEnded { cut_short: None, .. } => Some("the agent finished".to_owned()),
        Event::Activity(Activity::Service { .. }) => {
            (moment.actor == Actor::Service).then_some(words)
        }
        Event::Activity(Activity::Net { allowed: true, .. }) => Some(words),
        Event::Activity(Activity::ToolResult { ok: false, .. }) | Event::Tested { .. } => {
            Some(words + &pointer())
        }
        Event::Activity(Activity::Output { bytes: 1.., .. }) => {
            Some(paint(FAINT, words) + &pointer())
        }
        _ if speaker(event, moment.actor).1 == BAD => Some(paint(BAD, words)),
        _ => (weight > Weight::Detail).then_some(words),
    }
}

fn of_command(command: &Command, moment: &Moment) -> Vec<String> {
    let end = command.end.map_or_else(
        || paint(FAINT, "no exit on record"),
        |(exit, time)| {
            let millis = time.duration_since(moment.at.time).as_millis().max(0).cast_unsigned();
            format!("{} {}", status(exit), paint(FAINT, duration(millis)))
        },
    );
    let mut lines = vec![format!("$ {}  {end}", paint(STRONG, one_line(&command.line, WIDTH)))];
    if moment.actor == Actor::Gate {
        return lines;
    }
    if command.started > 0 {
        let names = command.programs.iter().map(|(name, times)| match times {
            1 => name.clone(),
            _ => format!("{name} ×{times}"),
        });
        let names = one_line(names.collect::<Vec<_>>().join(", "), WIDTH);
        lines.push(paint(FAINT, format!("{}: {names}", count(command.started, "program"))));
    }
    let failure =
        |(line, exit): &(String, Exit)| format!("{}  {}", one_line(line, WIDTH), status(*exit));
    lines.extend(command.failures.iter().map(failure));
    lines.extend(of_files(&command.files));
    lines
        .extend(command.hosts.iter().map(|host| format!("connected to {}", one_line(host, WIDTH))));
    lines
}

fn status(exit: Exit) -> String {
    match exit {
        Exit::Code(0) => paint(GOOD, "exit 0"),
        Exit::Code(code) => paint(BAD, format!("exit {code}")),
        Exit::Signal(_) => paint(BAD, exit),
    }
}

fn of_files(files: &Files) -> Vec<String> {
    let ops = [FileOp::Create, FileOp::Write, FileOp::Rename, FileOp::Delete, FileOp::Chmod];
    let (mut lines, mut more) = (Vec::new(), files.more);
    for op in ops {
        let mut paths = files.changed.iter().filter(|(_, done)| **done == op);
        let named: Vec<_> =
            paths.by_ref().take(SHOWN).map(|(path, _)| one_line(path, 100)).collect();
        more += paths.count() as u64;
        lines.extend((!named.is_empty()).then(|| format!("{} {}", op.verb(), named.join(", "))));
    }
    lines.extend((more > 0).then(|| format!("and {}", count(more, "more change"))));
    let other = || format!("{} to temporary files and build output", count(files.other, "change"));
    lines.extend((files.other > 0).then(|| paint(FAINT, other())));
    lines
}

fn of_turn(words: &Words, receipt: &Receipt) -> Vec<String> {
    let bill = one_line(describe(&Event::Receipt(receipt.clone())).1, WIDTH);
    let mut lines = vec![paint(if receipt.error.is_some() { BAD } else { FAINT }, bill)];
    let mut said = words.text.lines().filter(|line| !line.trim().is_empty());
    lines.extend(said.by_ref().take(SHOWN).map(|line| one_line(line, 2 * WIDTH)));
    let rest = said.count();
    lines.extend((rest > 0).then(|| paint(FAINT, format!("… {}", count(rest, "more line")))));
    let call = |(tool, gist): &(String, String)| one_line(format!("→ {tool} {gist}"), WIDTH);
    lines.extend(words.tools.iter().map(call));
    lines
}

/// The claim, and then the record.
pub(crate) fn of_contradiction(found: &Contradiction) -> [String; 2] {
    let event = found.exec_seq.map(|seq| format!(" (event {seq})")).unwrap_or_default();
    [
        format!(
            "{} \"{}\"",
            paint(BAD, "contradicted by the record:"),
            one_line(&found.claim, WIDTH)
        ),
        format!("{}{event}", one_line(&found.record, WIDTH)),
    ]
}
