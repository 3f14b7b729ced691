//! What a terminal showed or, for a run that had none, its commands with their output.

use provost_core::Result;
use provost_core::activity::Activity;
use provost_core::event::Event;
use provost_core::timeline::{Actor, Moment, What};
use provost_core::words::inert;
use provost_ledger::Ledger;

const BOLD: &str = "\x1b[1m";
const FAINT: &str = "\x1b[2m";
const RED: &str = "\x1b[31m";
const PLAIN: &str = "\x1b[0m";

/// Turns a timeline's moments into what a terminal is given.
#[derive(Debug, Default)]
pub struct Playback {
    /// Whether the program's own bytes are all that is shown.
    is_watched: bool,
    /// The start of a character whose end is in the next chunk.
    partial: Vec<u8>,
}

/// One thing that happens to a terminal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cue {
    /// It is written to.
    Print(String),
    /// It gets so many columns and rows.
    Resize(u16, u16),
}

impl Playback {
    /// Columns and rows, where no terminal says.
    pub const USUAL_SIZE: (u16, u16) = (120, 40);

    /// One for a run of Provost's, or for a watched program.
    pub fn new(is_watched: bool) -> Self {
        Self { is_watched, partial: Vec::new() }
    }

    /// What the next moment shows.
    pub fn cue(&mut self, ledger: &Ledger, moment: &Moment) -> Result<Option<Cue>> {
        let text = match &moment.what {
            What::Event(event) => return self.stored(ledger, event),
            _ if self.is_watched => return Ok(None),
            What::Agent(line) => format!("{BOLD}$ {}{PLAIN}", inert(line)),
            What::Command(command) => {
                let who = if moment.actor == Actor::Gate { "gate " } else { "" };
                let failure = command.end.filter(|(exit, _)| !exit.success());
                let failure = failure.map(|(exit, _)| format!("{BOLD}{RED}  # {exit}{PLAIN}"));
                format!("{BOLD}{who}$ {}{PLAIN}", inert(&command.line))
                    + &failure.unwrap_or_default()
            }
            What::Turn(words, _) if !words.text.is_empty() => {
                format!("{FAINT}{}{PLAIN}", inert(&words.text))
            }
            _ => return Ok(None),
        };
        Ok(Some(lines(&text)))
    }

    /// What is left at the end.
    pub fn finish(&mut self) -> Cue {
        Cue::Print(String::from_utf8_lossy(&std::mem::take(&mut self.partial)).into_owned())
    }

    fn stored(&mut self, ledger: &Ledger, event: &Event) -> Result<Option<Cue>> {
        Ok(match event {
            Event::Activity(Activity::Resize { columns, rows }) if *columns > 0 && *rows > 0 => {
                Some(Cue::Resize(*columns, *rows))
            }
            Event::Activity(Activity::Terminal { text }) => {
                self.partial.extend(ledger.blob(text)?);
                Some(Cue::Print(take_whole_characters(&mut self.partial)))
            }
            Event::Activity(Activity::Output { text, .. }) | Event::Tested { output: text, .. } => {
                Some(lines(&String::from_utf8_lossy(&ledger.blob(text)?)))
            }
            _ => None,
        })
    }
}

/// Text that never passed a terminal, which would have put a return before each line feed.
fn lines(text: &str) -> Cue {
    Cue::Print(text.lines().flat_map(|line| [line, "\r\n"]).collect())
}

/// Decodes `bytes`, and leaves in it only the start of a character that is cut off at the end.
fn take_whole_characters(bytes: &mut Vec<u8>) -> String {
    let last = bytes.utf8_chunks().last().map(|chunk| chunk.invalid()).unwrap_or_default();
    let is_cut_off = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
    let whole = bytes.len() - if is_cut_off { last.len() } else { 0 };
    String::from_utf8_lossy(bytes.drain(..whole).as_slice()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::take_whole_characters;

    #[test]
    fn a_character_survives_any_cut_between_chunks() {
        let bytes = ["aé€🦀".as_bytes(), b"\xffz"].concat();
        for size in 1..=bytes.len() {
            let mut partial = Vec::new();
            let decode = |chunk: &[u8]| {
                partial.extend(chunk);
                take_whole_characters(&mut partial)
            };
            assert_eq!(bytes.chunks(size).map(decode).collect::<String>(), "aé€🦀\u{fffd}z");
        }
    }
}
