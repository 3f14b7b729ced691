//! A file from which pieces are taken, and the three forms in which a piece is written.

use std::fmt::Write;
use std::sync::Arc;

use provost_core::mask::Masker;

use super::citation::{self, MARK};
use super::{CLOSING, Form, Piece};
use crate::chunk::Lines;
use crate::facts::{Definition, Facts, Kind};
use crate::view::View;

/// Bytes of a line beyond which its piece is data rather than code, and is only cited.
const LONGEST_LINE: usize = 400;

pub(super) struct Source {
    path: String,
    pub(super) text: String,
    facts: Arc<Facts>,
    /// The first and last line of each secret. One may be longer than a piece, so they are looked
    /// for in the whole file.
    secrets: Vec<(u32, u32)>,
}

impl Source {
    pub(super) fn read(view: &View, path: &str, masker: &Masker) -> Option<Self> {
        let id = view.find(path).filter(|_| !path.contains(char::is_control))?;
        let text = view.text(id)?;
        let lines = Lines::new(&text);
        let secrets = (masker.find(text.as_bytes()).iter())
            .map(|secret| (lines.line_of(secret.range.start), lines.line_of(secret.range.end - 1)))
            .collect();
        Some(Self { path: path.to_owned(), facts: view.facts(id), text, secrets })
    }

    /// The innermost definition or heading that holds all these lines.
    pub(super) fn around(&self, first: u32, last: u32) -> Option<&Definition> {
        let holds = |it: &&Definition| it.first_line <= first && last <= it.last_line;
        self.facts.definitions.iter().filter(holds).min_by_key(|it| it.last_line - it.first_line)
    }

    /// These lines in `form`, or `None` if they must not be sent or do not suit it.
    pub(super) fn piece(&self, (line, last_line): (u32, u32), form: Form) -> Option<Piece> {
        if self.secrets.iter().any(|&(first, last)| first <= last_line && line <= last) {
            return None;
        }
        let body = Lines::new(&self.text).text(line, last_line);
        let opening = body.lines().next()?;
        let definition = self.around(line, last_line);
        let place = match definition.filter(|it| it.kind != Kind::Heading) {
            Some(definition) => citation::of_definition(&self.facts, definition),
            None => citation::of_lines(line, last_line, opening),
        };
        let citation = format!("{}{MARK}{place}", self.path);
        let mut text = citation.clone();
        match form {
            Form::Snippet if body.lines().any(|line| line.len() > LONGEST_LINE) => return None,
            Form::Snippet => {
                let _ = write!(text, ", lines {line}-{last_line}");
                for (number, line) in (line..).zip(body.lines()) {
                    let _ = write!(text, "\n{number}\t{line}");
                }
            }
            Form::Summary => {
                let Definition { signature, summary, .. } = *definition?;
                let _ = write!(text, ", {}", self.facts.string(signature));
                text.extend(summary.map(|summary| format!(" - {}", self.facts.string(summary))));
            }
            Form::Citation => {}
        }
        let path = self.path.clone();
        (!text.contains(CLOSING)).then_some(Piece {
            citation,
            path,
            line,
            last_line,
            form,
            depth: 0,
            text,
        })
    }
}
