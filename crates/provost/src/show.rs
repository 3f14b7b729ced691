//! Words and lays out what people read. All text from outside passes through `terminal::inert`.

pub(crate) mod estimate;
pub(crate) mod evidence;
pub(crate) mod graph;
pub(crate) mod junit;
pub(crate) mod kpis;
pub(crate) mod limit;
pub(crate) mod markdown;
pub(crate) mod package;
pub(crate) mod packages;
pub(crate) mod plan;
pub(crate) mod rehearsal;
pub(crate) mod routing;
pub(crate) mod runway;
pub(crate) mod screen;
pub(crate) mod sequel;
pub(crate) mod share;
pub(crate) mod timeline;
mod workers;

use std::fmt::{Display, Write as _};

use anstyle::{AnsiColor, Style};
use provost_core::Error;
use provost_core::summary::OpenQuestion;
pub(crate) use provost_core::words::{count, duration};

use crate::terminal::inert;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const WARY: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();

/// `text` in a style, which is dropped again where the output is no terminal.
pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// What happened, where, and what to do.
pub(crate) fn error(error: &Error) -> String {
    remark(&paint(BAD, "error:"), error)
}

pub(crate) fn warning(warning: &Error) -> String {
    remark(&paint(WARY, "warning:"), warning)
}

fn remark(label: &str, error: &Error) -> String {
    let mut text = format!("{label} {}", inert(&error.message));
    if let Some(place) = &error.place {
        let _ = write!(text, "\n  --> {}", inert(place));
    }
    if let Some(hint) = &error.hint {
        let _ = write!(text, "\n{} {}", paint(STRONG, "hint:"), inert(hint));
    }
    text
}

pub(crate) fn note(text: impl Display) -> String {
    format!("{} {}", paint(WARY, "note:"), inert(text))
}

/// A question with its options. `named` puts its task in front.
pub(crate) fn question(question: &OpenQuestion, named: bool) -> String {
    let task = question
        .task_id
        .as_ref()
        .filter(|_| named)
        .map(|task| format!(" {} (task {})", question.id, inert(task)));
    let mut text = format!(
        "{} {}",
        paint(WARY, format!("question{}:", task.unwrap_or_default())),
        inert(&question.text)
    );
    for option in &question.options {
        let _ = write!(text, "\n  {}  {}", paint(STRONG, option.key), inert(&option.label));
    }
    text
}

/// Rows with their columns lined up.
pub(crate) fn table(rows: &[Vec<String>], indent: &str) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| console::measure_text_width(cell))
            .max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| console::pad_str(cell, *width, console::Alignment::Left, None));
        format!("{indent}{}", cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
