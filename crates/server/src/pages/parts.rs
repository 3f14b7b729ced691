//! The small pieces that pages are made of.

use std::fmt::Display;

use jiff::Timestamp;
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use provost_core::id::{RunId, TaskId};
use provost_core::status::{RunStatus, TaskStatus};
use provost_core::summary::Summary;
/// All text from outside passes through this. The markup escapes it, too.
pub(super) use provost_core::words::inert as text;

/// What a colour says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Good,
    Wary,
    Bad,
    Busy,
    Plain,
}

impl Tone {
    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Wary => "wary",
            Self::Bad => "bad",
            Self::Busy => "busy",
            Self::Plain => "plain",
        }
    }

    pub(super) fn of_task(status: TaskStatus) -> Self {
        match status {
            TaskStatus::Completed => Self::Good,
            TaskStatus::Running => Self::Busy,
            TaskStatus::Paused | TaskStatus::NeedsReview => Self::Wary,
            TaskStatus::Failed | TaskStatus::Terminated => Self::Bad,
            TaskStatus::Queued | TaskStatus::Blocked | TaskStatus::Dropped => Self::Plain,
        }
    }
}

/// [`text`] on one line of at most so many characters.
pub(super) fn clip(words: impl Display, most: usize) -> String {
    let line = text(words).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.chars().nth(most) {
        Some(_) => line.chars().take(most.saturating_sub(1)).chain(['…']).collect(),
        None => line,
    }
}

/// [`text`] in which what stands between backticks is code. It is not for what a person approves,
/// since a command may have backticks of its own.
pub(super) fn prose(words: impl Display) -> Markup {
    let words = text(words);
    let pieces: Vec<_> = words.split('`').collect();
    let is_plain = pieces.len().is_multiple_of(2) || words.contains("``");
    html! {
        @if is_plain { (words) } @else {
            @for (index, piece) in pieces.iter().enumerate() {
                @if index.is_multiple_of(2) { (piece) } @else { code { (piece) } }
            }
        }
    }
}

/// [`prose`] that begins with a capital.
pub(super) fn sentence(words: impl Display) -> Markup {
    let mut words = words.to_string();
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    prose(words)
}

pub(super) fn badge(tone: Tone, words: impl Display) -> Markup {
    html! { span.badge.(tone.class()) { (text(words)) } }
}

/// A run's status, or what matters more than that.
pub(super) fn run_badge(run: &Summary) -> Markup {
    let tone = match run.status {
        RunStatus::Running | RunStatus::Paused if run.question.is_some() => {
            return badge(Tone::Wary, "needs an answer");
        }
        RunStatus::Completed if run.overridden.is_some() => {
            return badge(Tone::Wary, "completed by override");
        }
        RunStatus::Completed => Tone::Good,
        RunStatus::Running => Tone::Busy,
        RunStatus::Paused => Tone::Plain,
        RunStatus::NeedsReview => Tone::Wary,
        RunStatus::Failed | RunStatus::Terminated => Tone::Bad,
    };
    badge(tone, spaced(run.status))
}

pub(super) fn task_badge(status: TaskStatus) -> Markup {
    badge(Tone::of_task(status), spaced(status))
}

/// A name from JSON, as words.
pub(super) fn spaced(name: impl Display) -> String {
    name.to_string().replace('_', " ")
}

/// In UTC, until the script puts it in the reader's own time.
pub(super) fn time(when: Timestamp) -> Markup {
    html! { time datetime=(when.strftime("%FT%TZ")) { (when.strftime("%F %R UTC")) } }
}

/// A section with a heading, which also gives it its id.
pub(super) fn card(title: &str, body: Markup) -> Markup {
    let id = title.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    html! { section.card id=(id) { h2 { (title) } (body) } }
}

/// One of the large numbers in a `dl.figures`.
pub(super) fn figure(label: &str, value: impl Display, note: impl Display) -> Markup {
    html! { div { dt { (label) } dd.value { (text(value)) } dd.faint { (text(note)) } } }
}

/// What stands where there is nothing yet.
pub(super) fn empty(title: &str, hint: impl Display) -> Markup {
    html! { div.empty { p { strong { (title) } } p { (prose(hint)) } } }
}

/// A table that scrolls where it does not fit. A head that begins with `>` stands over numbers.
pub(super) fn table(heads: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll {
            table {
                thead { tr {
                    @for head in heads {
                        th.number[head.starts_with('>')] scope="col" { (head.trim_start_matches('>')) }
                    }
                } }
                tbody { (rows) }
            }
        }
    }
}

/// `name` as one piece of a path or a query.
pub(super) fn encoded(name: &str) -> impl Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(name, RESERVED)
}

pub(super) fn run_url(run: &RunId) -> String {
    format!("/runs/{}", encoded(run.as_str()))
}

pub(super) fn attempt_url(run: &RunId, task: &TaskId, attempt: u32) -> String {
    format!("{}/tasks/{}/attempts/{attempt}", run_url(run), encoded(task.as_str()))
}
