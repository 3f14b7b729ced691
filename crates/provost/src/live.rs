//! Shows a run as it goes on, and takes answers and signals from the terminal.
//!
//! It only reads the ledger, so it is the same whether this process drives the run or not.

mod board;
mod prompt;

use std::time::Duration;

use provost_core::event::Event;
use provost_core::spec::Agent;
use provost_core::status::PauseReason;
use provost_core::summary::Summary;
use provost_core::{Doing, Result};
use provost_engine::{Driver, Follower};
use provost_fleet::carry;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;

use self::board::Board;
use self::prompt::Prompt;
use crate::cli::{Context, Exit};
use crate::show::screen::{Length, screen};
use crate::{show, terminal};

const REFRESH: Duration = Duration::from_millis(100);

/// The view of one run.
struct View<'a> {
    context: &'a Context,
    follower: Follower,
    board: Board,
    prompt: Prompt,
}

/// What Ctrl-C does to the run.
#[derive(Clone, Copy)]
enum CtrlC {
    Stops,
    Pauses,
    /// The run is a fleet's, and goes on.
    Leaves,
}

/// Drives a run to its rest in front of the user, and returns how it stands then.
pub(crate) async fn drive(context: &Context, driver: Driver) -> Result<Summary> {
    let follower = context.engine.follow(driver.id())?;
    let ctrl_c = if driver.is_for_fleet() { CtrlC::Leaves } else { CtrlC::Stops };
    View::new(context, follower).carry(|attended| carry(driver, attended), ctrl_c).await
}

/// Follows a run that another process drives, until it rests or the user leaves with Ctrl-C.
pub(crate) async fn attach(context: &Context, follower: Follower) -> Result<Summary> {
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut view = View::new(context, follower);
    let is_on_fleet = view.follower.state().is_on_fleet();
    if is_on_fleet && view.follower.is_live() {
        let (engine, id) = (context.engine.clone(), view.follower.state().id.clone());
        let accompany = move |attended| async move { engine.accompany(&id, attended).await };
        return view.carry(accompany, CtrlC::Leaves).await;
    }
    while view.follower.is_live() {
        tokio::select! {
            _ = interrupt.recv() => return view.finish(),
            () = tokio::time::sleep(REFRESH) => view.refresh()?,
        }
    }
    view.catch_up()?;
    let run = view.follower.summary();
    // It paused only because nobody was there to answer, and now somebody is.
    if run.pause_reason == Some(PauseReason::Question) && view.prompt.is_attended() {
        let driver = context.engine.resume(&run.run_id, None)?;
        let ctrl_c = if is_on_fleet { CtrlC::Leaves } else { CtrlC::Pauses };
        return view.carry(|attended| carry(driver, attended), ctrl_c).await;
    }
    view.finish()
}

/// Prints the screen that a run ends in, and gives its exit status.
pub(crate) fn conclude(context: &Context, run: &Summary) -> Exit {
    conclude_as(context, run, run)
}

/// The same, with `document` as what `--json` prints.
pub(crate) fn conclude_as(
    context: &Context,
    run: &Summary,
    document: &impl serde::Serialize,
) -> Exit {
    terminal::err("");
    context.print(document, || screen(run, Length::OneScreen));
    if let Some(error) = &run.error {
        terminal::err(format_args!("\n{}", show::error(error)));
    }
    if let Some(error) = &run.shared.error {
        terminal::err(format_args!("\n{}", show::error(error)));
        return Exit::Fault;
    }
    run.into()
}

/// Says which run this is, and what the user should know of it.
pub(crate) fn introduce(run: &Summary) {
    let name = show::paint(show::STRONG, format!("run {}", run.run_id));
    terminal::err(format_args!("{name}: {}", purpose(run)));
    for notice in &run.notices {
        terminal::err(show::note(notice));
    }
}

fn purpose(run: &Summary) -> String {
    let base = run.base.short();
    let agent = match &run.agent {
        _ if !run.choices.is_empty() => show::routing::choices(&run.choices),
        Agent::Builtin { model } => terminal::inert(model),
        Agent::Watched { argv, .. } => format!("`{}`", terminal::one_line(argv.join(" "), 50)),
        Agent::Profile(agent) => terminal::inert(format!("{} on {}", agent.name, agent.model)),
        Agent::Command { line } => format!("`{}`", terminal::one_line(line, 50)),
        Agent::Commits(commits) => {
            return format!("gating {base}..{}", commits.head.commit.short());
        }
    };
    let cap = run.cap_usd.map(|cap| format!(", cap {cap}")).unwrap_or_default();
    if let Some(planning) = show::plan::unstarted(run) {
        return format!("planning from {base} with {}{cap}", terminal::inert(&planning.model));
    }
    let work = show::sequel::purpose(run)
        .or_else(|| show::rehearsal::purpose(run))
        .unwrap_or_else(|| format!("{} from {base}", show::count(run.tasks.len(), "task")));
    format!("{work} with {agent}{cap}")
}

fn listen(kind: SignalKind) -> Result<Signal> {
    signal(kind).doing("listen for signals")
}

impl<'a> View<'a> {
    fn new(context: &'a Context, follower: Follower) -> Self {
        introduce(&follower.summary());
        Self { context, follower, board: Board::new(), prompt: Prompt::new() }
    }

    /// Shows the run while `work` sees it to its rest, and tells that whether anyone attends.
    async fn carry<F>(
        mut self,
        work: impl FnOnce(watch::Receiver<bool>) -> F,
        ctrl_c: CtrlC,
    ) -> Result<Summary>
    where
        F: Future<Output = Result<Vec<String>>> + Send + 'static,
    {
        // Listening for a hang-up is what keeps a closed terminal from ending the process.
        let [mut interrupt, mut terminate, mut hangup] = [
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
        ];
        let (engine, id) = (&self.context.engine, self.follower.state().id.clone());
        let (attend, attended) = watch::channel(self.prompt.is_attended());
        let mut driving = tokio::spawn(work(attended));
        let mut halting = false;
        let warnings = loop {
            let signalled = tokio::select! {
                done = &mut driving => break done.doing("drive the run")?,
                _ = interrupt.recv() => Some("it was interrupted"),
                _ = terminate.recv() => Some("its process was told to end"),
                _ = hangup.recv() => {
                    self.prompt.hang_up();
                    None
                }
                () = tokio::time::sleep(REFRESH) => None,
            };
            match (signalled, ctrl_c) {
                // A second signal does not wait. It leaves what a crash does, which can be resumed.
                (Some(_), _) if halting => {
                    drop(self.prompt);
                    std::process::exit(130)
                }
                (Some(_), CtrlC::Pauses) => halting = engine.pause(&id).is_ok(),
                (Some(_), CtrlC::Leaves) if self.follower.state().is_on_fleet() => {
                    terminal::err(show::note(format_args!(
                        "the run goes on; `provost stop {id}` ends it"
                    )));
                    return self.finish();
                }
                (Some(reason), _) => halting = engine.stop(&id, reason).is_ok(),
                (None, _) => {}
            }
            // A view that fails must not take the run down with it.
            let _ = self.refresh();
            attend.send_replace(self.prompt.is_attended());
        };
        let summary = self.finish();
        for warning in warnings? {
            terminal::err(show::note(warning));
        }
        tokio::select! {
            settled = crate::commands::push::settle(engine, summary?) => settled,
            // The run is over, and `provost push` does what is left.
            _ = interrupt.recv() => std::process::exit(130),
            _ = terminate.recv() => std::process::exit(130),
        }
    }

    fn catch_up(&mut self) -> Result<()> {
        let asks = self.prompt.is_attended();
        self.follower.poll(true, |entry, state| {
            // The prompt shows the question in full.
            if !(asks && matches!(entry.event, Event::QuestionOpened { .. })) {
                self.board.take(entry, state);
            }
        })?;
        Ok(())
    }

    fn refresh(&mut self) -> Result<()> {
        self.catch_up()?;
        let asking =
            self.prompt.attend(&self.context.engine, self.follower.state(), &mut self.board);
        if !asking {
            self.board.draw(self.follower.state());
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Summary> {
        self.catch_up()?;
        self.prompt.withdraw();
        self.board.clear();
        Ok(self.follower.summary())
    }
}
