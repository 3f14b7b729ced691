//! An attempt's terminal: its last screen, and all that the script needs to play it back.

use axum::extract::State;
use maud::{Markup, html};
use provost_core::Result;
use provost_engine::narrate::{Cue, Playback};
use provost_ledger::Ledger;

use super::film::Film;
use super::story::Teller;
use super::timeline::clock;
use super::{Subject, Tab, unreadable};
use crate::app::Shared;
use crate::pages::frame::Page;
use crate::pages::parts::{card, empty, prose};

/// How much output is played.
const MOST_BYTES: usize = 4 << 20;

pub(super) async fn show(State(app): State<Shared>, subject: Subject) -> Page {
    let own = subject.clone();
    let body = match app.ledger(move |ledger| film(ledger, &own)).await {
        Ok(film) => player(&subject, &film),
        Err(error) => unreadable(&error),
    };
    subject.page(Tab::Terminal, &card("Playback", body))
}

fn film(ledger: &Ledger, subject: &Subject) -> Result<Film> {
    let mut playback = Playback::new(subject.look.state().spec.agent.is_watched());
    let (mut teller, mut cues, mut bytes, mut latest) = (Teller::default(), Vec::new(), 0, None);
    'reading: while let Some(moments) = teller.next(ledger, subject)? {
        for moment in moments {
            let Some(cue) = playback.cue(ledger, &moment)? else { continue };
            // Commands overlap, but a recording's time never runs backwards.
            let before = latest.unwrap_or(moment.at.time);
            let pause = latest.insert(before.max(moment.at.time)).duration_since(before);
            bytes += if let Cue::Print(text) = &cue { text.len() } else { 1 };
            cues.push((pause.as_millis().try_into().unwrap_or_default(), cue));
            if bytes > MOST_BYTES {
                break 'reading;
            }
        }
    }
    cues.push((0, playback.finish()));
    let mut film = Film::of(&cues)?;
    film.is_cut |= bytes > MOST_BYTES;
    Ok(film)
}

fn player(subject: &Subject, film: &Film) -> Markup {
    let Some(last) = film.frames.last() else {
        return empty("Nothing was printed", "This attempt has no output on record.");
    };
    let frames: Vec<_> = film.frames.iter().map(|frame| (frame.millis, &frame.rows)).collect();
    let tallest = film.frames.iter().map(|frame| frame.rows.len()).max().unwrap_or_default();
    let length = clock((last.millis / 1000).cast_signed());
    let export = format!("`provost export {} --format asciicast -o run.cast`", subject.run());
    html! {
        div #player.stack data-frames=(serde_json::json!(frames)) {
            div.row.controls hidden {
                button.primary type="button" { "Play" }
                input type="range" aria-label="Position" min="0" max=(frames.len() - 1) value=(frames.len() - 1);
                span.number { span.now { (length) } " / " (length) }
                select aria-label="Speed" {
                    @for speed in [1, 2, 4, 16] { option value=(speed) { (speed) "×" } }
                }
            }
            div.screen tabindex="0" role="group" aria-label="The terminal's screen" {
                @for line in 0..tallest {
                    @match last.rows.get(line).and_then(|row| film.rows.get(*row)) {
                        Some(row) => { (row) },
                        None => { div {} },
                    }
                }
            }
            template { @for row in &film.rows { (row) } }
        }
        @if film.is_cut {
            p.alert.wary { (prose(format_args!("The recording is too long to play to its end. {export} has all of it."))) }
        }
        p.faint {
            @if subject.look.state().spec.agent.is_watched() { "What the program's terminal showed. " }
            @else { "The attempt's commands, each with its output, and the model's words. " }
            "Long waits are made short."
            @if subject.is_live() { " It is still at work: reload for more." }
        }
    }
}
