//! Progress: on a terminal one live line per task, and elsewhere plain lines for a log.

use std::collections::HashMap;

use console::Term;
use provost_core::activity::Activity;
use provost_core::decide::is_waiting;
use provost_core::event::{Entry, Event};
use provost_core::id::TaskId;
use provost_core::login::Spent;
use provost_core::question::Kind;
use provost_core::runway::Runway;
use provost_core::spec::Agent;
use provost_core::state::{RunState, TaskState};
use provost_core::timeline::{Actor, Timeline};
use provost_engine::narrate::{Weight, describe};

use crate::show::{self, FAINT, STRONG, paint};
use crate::terminal::{self, one_line};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const LONGEST_LINE: usize = 240;

pub(super) struct Board {
    /// `None` where lines cannot be redrawn.
    term: Option<Term>,
    drawn: usize,
    frame: usize,
    last_action: HashMap<TaskId, String>,
    /// Tells the commands from all that they start. It begins with the first entry.
    timeline: Option<Timeline>,
    /// Lines that wait to be printed above the live ones.
    pending: Vec<String>,
}

impl Board {
    pub(super) fn new() -> Self {
        let term = Some(Term::stderr()).filter(|term| term.is_term() && !console::is_dumb());
        let (last_action, pending) = Default::default();
        Self { term, drawn: 0, frame: 0, last_action, timeline: None, pending }
    }

    /// The command that begins with `entry` and whose it is, unless a tool call has told of it.
    fn command(&mut self, entry: &Entry, state: &RunState) -> Option<(Actor, String)> {
        let timeline = self.timeline.get_or_insert_with(|| Timeline::of(&state.spec));
        timeline.push(entry, None);
        let actor = timeline.actor(&entry.task_id);
        let is_told = actor == Actor::Agent && matches!(state.spec.agent, Agent::Builtin { .. });
        timeline.begun_with(entry).filter(|_| !is_told).map(|line| (actor, format!("$ {line}")))
    }

    /// Takes note of an entry, with the state after it.
    pub(super) fn take(&mut self, entry: &Entry, state: &RunState) {
        let (weight, mut words) = describe(&entry.event);
        let command = self.command(entry, state);
        let task = entry.task_id.as_ref().and_then(|id| state.task(id.as_str()));
        let mut is_tool = matches!(entry.event, Event::Activity(Activity::ToolCall { .. }));
        match (&entry.event, task) {
            (Event::Notice { text }, _) => return self.pending.push(show::note(text)),
            // Nobody was asked, so nobody has seen it yet.
            (Event::Planned { .. }, _) if state.plan_answer().is_none() => {
                self.pending.extend(show::plan::of_run(state));
            }
            // The screen that the run pauses in has the rest.
            (Event::QuestionOpened { question, .. }, _) if question.kind == Kind::Runway => {
                words.truncate(words.find('\n').unwrap_or(words.len()));
            }
            (Event::Tested { tree, .. }, Some(task)) if *tree == task.base.tree => {
                words = format!("baseline {words}");
            }
            (Event::StepStarted { .. } | Event::TaskEnded { .. }, Some(task)) => {
                self.last_action.remove(&task.card.id);
            }
            (Event::Activity(Activity::ToolCall { .. }), Some(task)) => {
                self.last_action.insert(task.card.id.clone(), words.clone());
            }
            (_, Some(task)) if let Some((actor, line)) = command => {
                is_tool = actor == Actor::Agent && matches!(state.spec.agent, Agent::Profile(_));
                self.last_action.insert(task.card.id.clone(), line.clone());
                words = line;
            }
            _ => {}
        }
        if weight == Weight::Milestone || (is_tool && self.term.is_none()) {
            let name = task
                .filter(|_| state.tasks.len() > 1)
                .map(|task| format!("{}: ", one_line(&task.card.id, 30)));
            let stamp = format!(
                "{:>7} {:>8}",
                show::duration(state.worked_at(entry.time).as_millis()),
                amount(Spent::counted(state, state.spend.settled))
            );
            self.pending.push(format!(
                "{}  {}{}",
                paint(FAINT, stamp),
                name.unwrap_or_default(),
                one_line(words, LONGEST_LINE)
            ));
        }
    }

    /// Removes the live lines, and prints what waits.
    pub(super) fn clear(&mut self) {
        if let Some(term) = self.term.as_ref().filter(|_| self.drawn > 0) {
            let _ = term.clear_last_lines(std::mem::take(&mut self.drawn));
        }
        self.pending.drain(..).for_each(terminal::err);
    }

    pub(super) fn draw(&mut self, state: &RunState) {
        self.clear();
        let Some((rows, columns)) = self.term.as_ref().map(Term::size) else { return };
        self.frame += 1;
        let cap = state.spend.cap.map(|cap| format!(" of {cap}")).unwrap_or_default();
        let worked = state.worked_at(jiff::Timestamp::now());
        let mut total = format!(
            "  {}{cap} · {}",
            Spent::counted(state, state.spend.settled).phrase(),
            show::duration(worked.as_millis())
        );
        if state.tasks.len() > 1 {
            total += &format!(
                " · {} of {} tasks accepted",
                state.tasks.iter().filter(|task| task.commit.is_some()).count(),
                state.tasks.len()
            );
        }
        for phrase in show::runway::phrases(&Runway::of(state, worked)) {
            total += &format!(" · {phrase}");
        }
        let tasks = state
            .active()
            .take(usize::from(rows).saturating_sub(3))
            .map(|task| self.row(state, task));
        let text = show::table(&tasks.collect::<Vec<_>>(), "") + "\n" + &paint(STRONG, total);
        let lines: Vec<_> = text
            .lines()
            .map(|line| console::truncate_str(line, usize::from(columns).saturating_sub(1), "…"))
            .collect();
        self.drawn = lines.len();
        terminal::err(lines.join("\n"));
    }

    fn row(&self, state: &RunState, task: &TaskState) -> Vec<String> {
        let step = match task.step.as_ref().map_or("", |(name, _)| name) {
            _ if let Some(limit) = state.usage_limit() => {
                format!("paused {}", show::limit::at(limit))
            }
            _ if is_waiting(state, task) => "waits for an answer".to_owned(),
            "attempt" => format!("attempt {}", task.attempts.max(1)),
            name => one_line(name, 20),
        };
        let action = self
            .last_action
            .get(&task.card.id)
            .map(|action| one_line(action, LONGEST_LINE))
            .unwrap_or_default();
        let name =
            format!("{} {}", SPINNER[self.frame % SPINNER.len()], one_line(&task.card.id, 24));
        vec![name, step, amount(Spent::counted(state, task.spent)), paint(FAINT, action)]
    }
}

/// What a column of amounts shows.
fn amount(spent: Spent) -> String {
    spent.usd().map_or_else(|| "-".to_owned(), |usd| usd.to_string())
}
