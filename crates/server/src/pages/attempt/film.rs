//! Plays output on a virtual terminal, and keeps what its screen showed.
//!
//! Escape sequences end here. What leaves is characters, and class names out of a fixed set.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use avt::ansi::Function;
use avt::{Cell, Color, Parser, Pen, Terminal};
use maud::{Markup, html};
use provost_core::{Error, Result};
use provost_engine::narrate::{Cue, Playback};

use crate::pages::parts::text;

/// A longer recording shows only every so many of its steps.
const MOST_FRAMES: usize = 1500;

/// Columns and rows. A larger terminal is played at this size.
const LARGEST: (u16, u16) = (320, 120);

/// The bytes and the lines that one step may print, so that a long output scrolls by.
const STEP: (usize, usize) = (1024, 4);

/// The least and the most time between two steps that print lines, in milliseconds.
const PAUSE: (u64, u64) = (40, 2000);

/// A few bytes can ask a terminal for much work.
const PATIENCE: Duration = Duration::from_secs(10);

/// What a terminal showed, over time.
#[derive(Default)]
pub(super) struct Film {
    /// Each row that was ever on the screen, once.
    pub(super) rows: Vec<Markup>,
    pub(super) frames: Vec<Frame>,
    /// Whether it stops before the recording does.
    pub(super) is_cut: bool,
    numbers: HashMap<String, usize>,
}

pub(super) struct Frame {
    /// When it is shown, with long waits made short.
    pub(super) millis: u64,
    /// The numbers of its rows, but for the blank ones at the bottom.
    pub(super) rows: Vec<usize>,
}

enum Step<'a> {
    Print(&'a str),
    Resize(u16, u16),
}

impl Film {
    /// Plays `cues`, each of which comes so many milliseconds after the one before.
    pub(super) fn of(cues: &[(u64, Cue)]) -> Result<Self> {
        let (columns, rows) = Playback::USUAL_SIZE;
        let mut terminal = Terminal::new(columns.into(), rows.into())
            .map_err(|why| Error::machine(why.to_string()))?;
        let total = cues.iter().map(|(_, cue)| steps(cue).count()).sum::<usize>();
        let (stride, began) = (total.div_ceil(MOST_FRAMES), Instant::now());
        let (mut film, mut millis, mut taken) = (Self::default(), 0, 0_usize);
        'playing: for (pause, cue) in cues {
            millis += (*pause).min(PAUSE.1);
            for step in steps(cue) {
                match step {
                    Step::Print(text) => {
                        terminal.feed(text);
                        millis += if text.ends_with('\n') { PAUSE.0 } else { 0 };
                    }
                    Step::Resize(columns, rows) => {
                        terminal.resize(columns.min(LARGEST.0).into(), rows.min(LARGEST.1).into());
                    }
                }
                taken += 1;
                if taken.is_multiple_of(stride) {
                    film.shoot(&terminal, millis);
                }
                if began.elapsed() > PATIENCE {
                    film.is_cut = true;
                    break 'playing;
                }
            }
        }
        film.shoot(&terminal, millis);
        Ok(film)
    }

    fn shoot(&mut self, terminal: &Terminal, millis: u64) {
        let mut screen: Vec<_> = terminal.screen().visible_rows().map(inked).collect();
        while screen.pop_if(|cells| cells.is_empty()).is_some() {}
        let rows: Vec<_> = screen.into_iter().map(|cells| self.number(cells)).collect();
        if self.frames.last().map_or(!rows.is_empty(), |last| last.rows != rows) {
            self.frames.push(Frame { millis, rows });
        }
    }

    fn number(&mut self, cells: &[Cell]) -> usize {
        let row = html! {
            div {
                @for run in cells.chunk_by(|a, b| a.pen() == b.pen()) {
                    @let letters = run.iter().filter(|cell| cell.width() > 0).map(Cell::char);
                    @let letters = text(letters.collect::<String>());
                    @if let Some(pen) = run.first().map(Cell::pen).filter(|pen| !pen.is_default()) {
                        span class=(classes(pen)) { (letters) }
                    } @else { (letters) }
                }
            }
        };
        *self.numbers.entry(row.0.clone()).or_insert_with(|| {
            self.rows.push(row);
            self.rows.len() - 1
        })
    }
}

fn steps(cue: &Cue) -> impl Iterator<Item = Step<'_>> {
    let (mut rest, size) = match cue {
        Cue::Print(text) => (text.as_str(), None),
        Cue::Resize(columns, rows) => ("", Some(Step::Resize(*columns, *rows))),
    };
    size.into_iter().chain(std::iter::from_fn(move || {
        let most = &rest[..rest.floor_char_boundary(STEP.0)];
        let end = most.match_indices('\n').nth(STEP.1 - 1).map_or(most.len(), |(at, _)| at + 1);
        let step;
        (step, rest) = rest.split_at(end);
        (end > 0).then_some(Step::Print(step))
    }))
}

/// A row up to its last cell that shows.
fn inked(row: &avt::Row) -> &[Cell] {
    let shows = |cell: &Cell| {
        cell.char() != ' ' || cell.pen().background().is_some() || cell.pen().is_inverse()
    };
    &row.cells()[..row.cells().iter().rposition(shows).map_or(0, |last| last + 1)]
}

fn classes(pen: &Pen) -> String {
    let styles = [
        (pen.is_bold(), "bold"),
        (pen.is_faint(), "dim"),
        (pen.is_italic(), "italic"),
        (pen.is_underline(), "under"),
        (pen.is_inverse(), "inverse"),
    ];
    let colours = [('f', pen.foreground()), ('b', pen.background())].into_iter();
    let colours = colours.filter_map(|(layer, colour)| Some(format!("{layer}{}", basic(colour?))));
    let styles = styles.into_iter().filter(|(has, _)| *has).map(|(_, name)| name.to_owned());
    colours.chain(styles).collect::<Vec<_>>().join(" ")
}

/// The closest of the 16 basic colours, since a page may have no style of its own.
fn basic(colour: Color) -> u8 {
    let rgb = match colour {
        Color::Indexed(index @ ..16) => return index,
        Color::Indexed(grey @ 232..) => [8 + (grey - 232) * 10; 3],
        Color::Indexed(cube) => [36, 6, 1].map(|unit| (cube - 16) / unit % 6 * 51),
        Color::RGB(rgb) => [rgb.r, rgb.g, rgb.b],
    };
    let (low, high) = (rgb.into_iter().fold(255, u8::min), rgb.into_iter().fold(0, u8::max));
    if high - low < 48 {
        return [0, 8, 7, 15][usize::from(high / 64)];
    }
    let lit = rgb.into_iter().zip([1, 2, 4]).filter(|(part, _)| *part > low.midpoint(high));
    lit.map(|(_, bit)| bit).sum::<u8>() + if high > 220 { 8 } else { 0 }
}

/// `output` without its escape sequences, and without what a return made way for.
pub(super) fn plain(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output);
    let (mut plain, mut line, mut has_returned) = (String::new(), 0, false);
    for function in Parser::new().feed(&output) {
        match function {
            Function::Print(text) => {
                plain.truncate(if std::mem::take(&mut has_returned) { line } else { plain.len() });
                plain.push_str(&text);
            }
            Function::Ht => plain.push('\t'),
            Function::Cr => has_returned = true,
            Function::Lf => {
                plain.push('\n');
                (line, has_returned) = (plain.len(), false);
            }
            _ => {}
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_screen(printed: &str) -> String {
        let film = Film::of(&[(0, Cue::Print(printed.to_owned()))]).unwrap();
        let rows = film.frames.last().map(|frame| frame.rows.clone()).unwrap_or_default();
        rows.into_iter().map(|row| film.rows[row].0.as_str()).collect()
    }

    #[test]
    fn only_characters_and_known_classes_leave_the_terminal() {
        for (printed, shown) in [
            ("", ""),
            ("<script>&", "<div>&lt;script&gt;&amp;</div>"),
            ("10%\r99%\r\n\r\nok", "<div>99%</div><div></div><div>ok</div>"),
            ("gone\x1b[2J\x1b[Hnew", "<div>new</div>"),
            ("\x1b[1;31mred\x1b[0m.", r#"<div><span class="f1 bold">red</span>.</div>"#),
            ("\x1b[38;2;0;160;0;48;5;196mx", r#"<div><span class="f2 b9">x</span></div>"#),
            ("\x1b]0;title\x07\x1b]52;c;eA==\x07a", "<div>a</div>"),
            ("\x1b]8;;javascript:go()\x1b\\link\x1b]8;;\x1b\\", "<div>link</div>"),
            ("界x", "<div>界x</div>"),
        ] {
            assert_eq!(last_screen(printed), shown, "{printed:?}");
        }
        assert!(!last_screen("a\u{202e}b").contains('\u{202e}'));
    }

    #[test]
    fn a_long_recording_has_few_frames_short_waits_and_its_true_end() {
        let mut cues = vec![(0, Cue::Resize(8, 2))];
        cues.extend((0..5000).map(|number| (3_600_000, Cue::Print(format!("\r{number}")))));
        let film = Film::of(&cues).unwrap();
        let last = film.frames.last().unwrap();
        assert!((MOST_FRAMES / 2..=MOST_FRAMES + 1).contains(&film.frames.len()));
        assert_eq!(last.millis, 5000 * PAUSE.1);
        assert_eq!(film.rows[last.rows[0]].0, "<div>4999</div>");
    }

    #[test]
    fn an_excerpt_has_no_escape_sequences() {
        assert_eq!(plain(b"\x1b[32mok\x1b[0m\t1\r\n1%\r100%\n\xff"), "ok\t1\n100%\n\u{fffd}");
    }
}
