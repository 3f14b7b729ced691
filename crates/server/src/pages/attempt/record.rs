//! Whether a run's record verifies, and any one event of it.

use axum::extract::State;
use maud::{Markup, html};
use provost_core::event::Entry;
use provost_core::words::count;
use provost_engine::narrate::{self, describe};
use provost_ledger::Verified;
use serde::Deserialize;

use super::{Subject, Tab, film, unreadable};
use crate::app::Shared;
use crate::extract::Path;
use crate::pages::frame::Page;
use crate::pages::parts::{Tone, card, clip, prose, sentence, spaced, text};
use crate::problem::{Problem, Reply};

/// A check reads the whole record. Up to so many events, a page's script asks for one by itself.
const CHECKED_UNASKED: u64 = 50_000;

/// How much of each end of a long text an event's page shows.
const END_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
pub(super) struct Number {
    seq: u64,
}

/// The figure that leads to a check, and that the script replaces with its result.
pub(super) fn invitation(subject: &Subject) -> Markup {
    let events = subject.look.last_seq();
    let is_unasked = events <= CHECKED_UNASKED && !subject.is_open();
    html! {
        div #proof data-check[is_unasked] {
            dt { "Record" }
            dd.value { a href={ (subject.url()) (Tab::Record.path()) } { "Verify" } }
            dd.faint { (count(events, "event")) " in the run" }
        }
    }
}

/// It is checked anew each time: damage adds no event, so nothing would outdate a kept result.
pub(super) async fn show(State(app): State<Shared>, subject: Subject) -> Page {
    let run = subject.run().clone();
    let found = app.blocking(move |app| app.engine.verify(&run, None)).await;
    let (tone, verdict, note) = match &found {
        Ok(found) if found.problems.is_empty() => {
            (Tone::Good, "Verified", format!("{}, whole and signed", count(found.events, "event")))
        }
        Ok(found) => (Tone::Bad, "Does not verify", count(found.problems.len(), "problem")),
        Err(_) => (Tone::Bad, "Not checked", "it cannot be read".to_owned()),
    };
    let body = html! {
        dl.figures {
            div #proof.(tone.class()) {
                dt { "Record" }
                dd.value { a href={ (subject.url()) (Tab::Record.path()) } { (verdict) } }
                dd.faint { (note) }
            }
        }
        (card("What was checked", match &found {
            Ok(found) => findings(&subject, found),
            Err(error) => unreadable(error),
        }))
    };
    subject.page(Tab::Record, &body)
}

fn findings(subject: &Subject, found: &Verified) -> Markup {
    let (run, ending, events) = (subject.run(), &found.ending, subject.events());
    html! {
        @for problem in &found.problems { p.alert.bad role="alert" { (sentence(&problem.message)) } }
        @for warning in &found.warnings { p.alert.wary { (sentence(warning)) } }
        @if let Some(signer) = found.signer.as_ref().filter(|_| found.problems.is_empty()) {
            dl.facts {
                dt { "Chain" }
                dd { "Each of the run's " (count(found.events, "event")) " has the hash of the one before, and each text that they name is unchanged." }
                dt { "This attempt" }
                dd { "Lies between events " (events.start()) " and " (events.end()) "." }
                dt { "Signed by" }
                dd { "Key " code { (signer.id()) } }
                dt { "Attested" }
                dd {
                    @match ending.delivered().zip(ending.verdict) {
                        Some((result, verdict)) => { "Commit " code { (text(&result.commit)) } ", " (spaced(verdict)) },
                        None if ending.is_over => { "Nothing: the run delivered no commit." },
                        None => { "Nothing yet: the record stops before the run's end." },
                    }
                }
                @if let Some(rehearsal) = &ending.reused_from {
                    dt { "Reused" }
                    dd { "Work from rehearsal " (text(rehearsal)) ", which has a record of its own." }
                }
                @if ending.before_override.is_some() {
                    dt { "Override" }
                    dd { "A person accepted the work, in event " (ending.settled.seq) "." }
                }
            }
        }
        p.faint { (prose(format_args!("`provost verify {run}` makes the same check."))) }
    }
}

/// One event as it is stored, with the text behind it.
pub(super) async fn event(
    State(app): State<Shared>,
    subject: Subject,
    Path(Number { seq }): Path<Number>,
) -> Reply<Page> {
    let run = subject.run().clone();
    if !(1..=subject.look.last_seq()).contains(&seq) {
        return Err(Problem::not_found(format!("run {run} has no event {seq}"))
            .hint("the timeline links to each of an attempt's events"));
    }
    let read = app.ledger(move |ledger| {
        let entry = ledger.entry(&run, seq)?;
        let behind = narrate::body(ledger, &entry).map(|body| body.map(|it| readable(&entry, &it)));
        Ok((entry, behind))
    });
    let (entry, behind) = read.await?;
    let stored = serde_json::to_string_pretty(&entry).unwrap_or_default();
    let body = html! {
        (card(&format!("Event {seq}"), html! {
            p.words { (clip(describe(&entry.event).1, 2000)) }
            p.crumbs {
                span { (entry.time.strftime("%F %T%.3f UTC")) }
                a href={ (subject.url()) "?view=events&from=" (seq.saturating_sub(3)) "#timeline" } { "The events around it" }
            }
            @match &behind {
                Ok(Some(words)) if !words.is_empty() => { pre { (words) } },
                Ok(_) => {},
                Err(error) => { (unreadable(error)) },
            }
        }))
        (card("As it is stored", html! { pre { (ends(&stored)) } }))
    };
    Ok(subject.page(Tab::Review, &body))
}

fn readable(entry: &Entry, body: &[u8]) -> String {
    ends(film::plain(narrate::readable(&entry.event, Some(body)).as_bytes()).trim_end())
}

/// `words` made inert, without their middle if they are very long.
fn ends(words: &str) -> String {
    if words.len() <= 2 * END_BYTES {
        return text(words);
    }
    let head = words.floor_char_boundary(END_BYTES);
    let tail = words.ceil_char_boundary(words.len() - END_BYTES);
    let gap = format!("[{} left out; `provost log --show` has them]", count(tail - head, "byte"));
    text(format_args!("{}\n\n{gap}\n\n{}", &words[..head], &words[tail..]))
}
