//! `provost log`

mod select;

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use jiff::tz::TimeZone;
use provost_core::activity::Activity;
use provost_core::event::{Entry, Event};
use provost_core::id::RunId;
use provost_core::timeline::{Actor, Contradiction, Moment, Timeline, What, in_workspace};
use provost_core::{Doing, Error, Result};
use provost_engine::narrate::{body, narrate, readable};
use provost_ledger::{Filter, Ledger};
use rustix::event::{PollFd, PollFlags, Timespec};

use self::select::Selection;
use crate::cli::{Context, Exit, RunArg};
use crate::show::{self, timeline::Page};
use crate::terminal;

/// How long `--follow` waits between two looks at the ledger.
const BEAT: Duration = Duration::from_millis(100);

/// Show what the agent did, command by command; with --json, one event a line
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Every event, down to each program that started
    #[arg(long)]
    all: bool,
    /// Go on until the run ends or pauses
    #[arg(long, short)]
    follow: bool,
    /// Print the body of one event: a command's output, a prompt, a reply or the tests' output
    #[arg(long, value_name = "SEQ", conflicts_with_all = ["all", "follow", "filters"])]
    show: Option<u64>,
    #[command(flatten)]
    filters: select::Args,
}

/// How the events are laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    Folded,
    Flat,
    Json,
}

struct Printer<'a, W> {
    ledger: &'a Ledger,
    view: View,
    all: bool,
    selection: Selection,
    page: Page,
    timeline: Timeline,
    out: W,
    has_printed: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (id, ledger) = (context.find(&self.run)?, context.engine.ledger()?);
        if let Some(seq) = self.show {
            return show_body(context, &ledger, &ledger.entry(&id, seq)?);
        }
        let first = ledger.entry(&id, 1)?;
        let Event::RunStarted { spec, .. } = &first.event else {
            return Err(damaged(&id, 1, "it is not the run's start"));
        };
        let zone = TimeZone::system();
        let mut tasks: Vec<_> = spec.plan.tasks().iter().map(|task| task.id.clone()).collect();
        if spec.planning.is_some() {
            let planning = context.engine.follow(&id)?.summary().planning;
            let planned = planning.iter().flat_map(|it| &it.plan).flat_map(|plan| plan.tasks());
            tasks.extend(planned.map(|task| task.id.clone()));
        }
        if spec.intake.is_some() {
            let follower = context.engine.follow(&id)?;
            tasks.extend(follower.state().tasks.iter().map(|task| task.card.id.clone()));
        }
        let selection = self.filters.select(&tasks, first.time, &zone)?;
        let view = match (context.json, self.all || selection.picks_events()) {
            (true, _) => View::Json,
            (false, true) => View::Flat,
            (false, false) => View::Folded,
        };
        let out: Box<dyn Write> = match view {
            View::Json => Box::new(io::stdout().lock()),
            View::Folded | View::Flat => Box::new(anstream::stdout().lock()),
        };
        let mut printer = Printer {
            ledger: &ledger,
            view,
            all: self.all,
            selection,
            page: Page::new(zone, &tasks, spec.planning.is_some()),
            timeline: Timeline::default(),
            out: BufWriter::new(out),
            has_printed: false,
        };
        let mut follower = self.follow.then(|| context.engine.follow(&id)).transpose()?;
        let is_live = || match &mut follower {
            Some(follower) => follower.poll(false, |_, _| ()).map(|()| follower.is_live()),
            None => Ok(false),
        };
        match printer.print(&id, is_live) {
            Err(_) if reader_left(Duration::ZERO) => Ok(Exit::Done),
            Err(error) => Err(error),
            Ok(()) => {
                if !printer.has_printed {
                    terminal::err(show::note("no event of this run fits the filters"));
                }
                Ok(Exit::Done)
            }
        }
    }
}

impl<W: Write> Printer<'_, W> {
    fn print(&mut self, run: &RunId, mut is_live: impl FnMut() -> Result<bool>) -> Result<()> {
        let (ledger, mut after) = (self.ledger, 0);
        loop {
            // Asked first: once the run rests, all that it wrote is there to read.
            let goes_on = is_live()?;
            let rest = Filter { after, task: None, trace: true };
            ledger.read_stored(run, &rest, |seq, stored| {
                after = seq;
                self.event(&parse(run, seq, stored)?, stored).doing("print the log")
            })?;
            self.out.flush().doing("print the log")?;
            if !goes_on || reader_left(BEAT) {
                break;
            }
        }
        let unfinished = self.timeline.finish();
        self.moments(&unfinished).and_then(|()| self.out.flush()).doing("print the log")
    }

    fn event(&mut self, entry: &Entry, stored: &[u8]) -> io::Result<()> {
        let moments = narrate(&mut self.timeline, self.ledger, entry);
        let actor = self.timeline.actor(&entry.task_id);
        let doubt = moments.iter().find_map(contradiction);
        let is_wanted =
            (self.all || self.selection.names_paths() || !is_background(&entry.event, actor))
                && self.selection.takes(entry, stored);
        match self.view {
            View::Json => match doubt.zip(stored.strip_suffix(b"}")) {
                Some((doubt, open)) if is_wanted || self.selection.takes_doubt(entry) => {
                    let doubt = serde_json::to_vec(doubt)?;
                    self.line(&[open, b",\"contradiction\":", &doubt, b"}"].concat())?;
                }
                _ if is_wanted => self.line(stored)?,
                _ => {}
            },
            View::Flat if is_wanted => self.line(self.page.entry(entry, actor).as_bytes())?,
            View::Flat | View::Folded => {}
        }
        self.moments(&moments)
    }

    fn moments(&mut self, moments: &[Moment]) -> io::Result<()> {
        let is_shown = |moment: &&Moment| {
            self.selection.covers(moment.task.as_ref(), moment.at.time)
                && match self.view {
                    View::Folded => true,
                    View::Flat => contradiction(moment).is_some() && self.selection.wants_doubts(),
                    View::Json => false,
                }
        };
        let texts: Vec<_> =
            moments.iter().filter(is_shown).filter_map(|it| self.page.moment(it)).collect();
        texts.iter().try_for_each(|text| self.line(text.as_bytes()))
    }

    fn line(&mut self, line: &[u8]) -> io::Result<()> {
        self.has_printed = true;
        self.out.write_all(line)?;
        self.out.write_all(b"\n")
    }
}

fn contradiction(moment: &Moment) -> Option<&Contradiction> {
    match &moment.what {
        What::Contradiction(contradiction) => Some(contradiction),
        _ => None,
    }
}

/// Whether only `--all` lists it: the trace of a gate or a service, or a file outside the workspace.
fn is_background(event: &Event, actor: Actor) -> bool {
    match event {
        _ if actor != Actor::Agent => event.is_trace(),
        Event::Activity(Activity::File { path, from, .. }) => {
            !std::iter::once(path).chain(from).any(|path| in_workspace(path))
        }
        _ => false,
    }
}

/// Whether the other end of stdout is closed, or closes within `patience`.
fn reader_left(patience: Duration) -> bool {
    let stdout = io::stdout();
    let timeout = Timespec::try_from(patience).unwrap_or_default();
    rustix::event::poll(&mut [PollFd::new(&stdout, PollFlags::empty())], Some(&timeout)) == Ok(1)
}

fn show_body(context: &Context, ledger: &Ledger, entry: &Entry) -> Result<Exit> {
    let blob = body(ledger, entry)?;
    let plain = blob.as_deref().map(String::from_utf8_lossy);
    context.print(&serde_json::json!({ "event": entry, "body": plain }), || {
        terminal::inert(readable(&entry.event, blob.as_deref()).trim_end())
    });
    Ok(Exit::Done)
}

fn parse(run: &RunId, seq: u64, stored: &[u8]) -> Result<Entry> {
    serde_json::from_slice(stored).map_err(|cause| damaged(run, seq, cause))
}

fn damaged(run: &RunId, seq: u64, why: impl std::fmt::Display) -> Error {
    Error::machine(format!("cannot read event {seq} of run {run}: {why}")).hint(format!(
        "`provost verify {run}` tells whether it is damaged; if not, upgrade Provost"
    ))
}
