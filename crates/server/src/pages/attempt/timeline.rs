//! An attempt's timeline on its page: the search, one page of rows, and the ways to the others.

use std::fmt::Write as _;

use maud::{Markup, html};
use provost_core::Result;
use provost_core::activity::Exit;
use provost_core::words::count;
use serde::Deserialize;

use super::leaf::{Cursor, Excerpt, Leaf, Sieve};
use super::row::{Kind, Row};
use super::story::Stories;
use super::{Subject, unreadable};
use crate::app::Shared;
use crate::pages::parts::{self, Tone, badge, empty, encoded, text};

/// How much of a row's words, and of any other line, a page shows. Its event has the rest.
const MOST_BYTES: (usize, usize) = (2000, 400);

/// How many of a row's lines are in sight before the others are asked for.
const IN_SIGHT: usize = 8;

/// What an address asks of a timeline.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Wish {
    q: String,
    kind: Option<Kind>,
    view: View,
    from: Option<u64>,
    /// A number, or any word for the end.
    before: Option<String>,
    /// Whether to fold as far as it takes.
    fold: bool,
    /// The last event that a live page has seen.
    pub(super) after: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum View {
    #[default]
    Story,
    Events,
}

impl Wish {
    fn cursor(&self) -> Cursor {
        let before = self.before.as_ref().map(|place| place.parse().unwrap_or(u64::MAX));
        before.map_or(Cursor::From(self.from.unwrap_or_default()), Cursor::Before)
    }

    /// The address of its page at `cursor`, ending in `?` or `&`.
    fn address(&self, subject: &Subject, cursor: Cursor) -> String {
        let kind = Kind::ALL.iter().find(|(kind, ..)| Some(*kind) == self.kind);
        let place = match cursor {
            Cursor::From(0) => None,
            Cursor::From(place) => Some(("from", place.to_string())),
            Cursor::Before(u64::MAX) => Some(("before", "end".to_owned())),
            Cursor::Before(place) => Some(("before", place.to_string())),
        };
        let parameters = [
            (self.view == View::Events).then(|| ("view", "events".to_owned())),
            kind.map(|(_, name, _)| ("kind", (*name).to_owned())),
            (!self.q.is_empty()).then(|| ("q", encoded(&self.q).to_string())),
            place,
        ];
        let mut address = subject.url() + "?";
        for (name, value) in parameters.into_iter().flatten() {
            let _ = write!(address, "{name}={value}&");
        }
        address
    }

    fn link(&self, subject: &Subject, cursor: Cursor) -> String {
        format!("{}#timeline", self.address(subject, cursor).trim_end_matches(['?', '&']))
    }

    /// The address of the same page, once there is news.
    pub(super) fn live_url(&self, subject: &Subject) -> String {
        format!("{}after={}", self.address(subject, self.cursor()), subject.look.last_seq())
    }
}

pub(super) async fn card(app: &Shared, stories: &Stories, of: &Subject, wish: &Wish) -> Markup {
    let is_far =
        wish.view == View::Story && !wish.fold && stories.open(of).await.is_far(wish.cursor());
    let folded = is_far.then(|| format!("{}fold=true#timeline", wish.address(of, wish.cursor())));
    let wish = &Wish { view: if is_far { View::Events } else { wish.view }, ..wish.clone() };
    let sieve = Sieve::new(wish.kind, &wish.q);
    let rows = match leaf(app, stories, of, wish, sieve.clone()).await {
        Err(error) => unreadable(&error),
        Ok(leaf) => html! {
            @if let Some(folded) = folded {
                p.alert.wary {
                    "Many events come before these, so they are shown one by one. "
                    a href=(folded) { "Fold them" } ", which takes a while the first time."
                }
            }
            @if leaf.earlier.is_some() { (pager(of, wish, &leaf)) }
            ol.timeline { @for (row, excerpt) in &leaf.rows { (item(of, row, excerpt, &sieve)) } }
            @if leaf.is_tired {
                p.alert.wary { "The attempt is long, so the search has stopped here. The next page goes on with it." }
            } @else if leaf.rows.is_empty() && sieve.narrows() {
                (empty("Nothing fits", "Try other words, another kind, or every event."))
            } @else if leaf.rows.is_empty() {
                (empty("Nothing here", "The timeline has no rows at this place."))
            }
            (pager(of, wish, &leaf))
        },
    };
    parts::card("Timeline", html! { (controls(of, wish)) (rows) })
}

async fn leaf(
    app: &Shared,
    stories: &Stories,
    subject: &Subject,
    wish: &Wish,
    sieve: Sieve,
) -> Result<Leaf> {
    let cursor = wish.cursor();
    match wish.view {
        View::Story => {
            let mut story = stories.open(subject).await;
            app.ledger(move |ledger| Leaf::at(cursor, &mut story, ledger, &sieve)).await
        }
        View::Events => {
            let mut events = subject.clone();
            app.ledger(move |ledger| Leaf::at(cursor, &mut events, ledger, &sieve)).await
        }
    }
}

fn controls(subject: &Subject, wish: &Wish) -> Markup {
    let tab = |other: Wish, name: &str| {
        let is_current = (other.kind, other.view) == (wish.kind, wish.view);
        html! { a href=(other.link(subject, Cursor::From(0))) aria-current=[is_current.then_some("true")] { (name) } }
    };
    let chosen = Kind::ALL.iter().find(|(kind, ..)| Some(*kind) == wish.kind);
    html! {
        form.filters role="search" action={ (subject.url()) "#timeline" } {
            input type="search" name="q" value=(text(&wish.q)) aria-label="Search the timeline"
                placeholder="Search commands, files, output and the model's words";
            @if let Some((_, name, _)) = chosen { input type="hidden" name="kind" value=(name); }
            @if wish.view == View::Events { input type="hidden" name="view" value="events"; }
            button { "Search" }
        }
        div.row.apart {
            nav.tabs aria-label="Kinds" {
                (tab(Wish { kind: None, ..wish.clone() }, "All"))
                @for (kind, _, name) in Kind::ALL { (tab(Wish { kind: Some(kind), ..wish.clone() }, name)) }
            }
            nav.tabs aria-label="Detail" {
                (tab(Wish { view: View::Story, ..wish.clone() }, "Folded"))
                (tab(Wish { view: View::Events, ..wish.clone() }, "Every event"))
            }
        }
    }
}

fn pager(subject: &Subject, wish: &Wish, Leaf { earlier, later, .. }: &Leaf) -> Markup {
    let ways = [
        (earlier.and(Some(Cursor::From(0))), "first", "Start"),
        (*earlier, "prev", "Earlier"),
        (*later, "next", "Later"),
        (later.and(Some(Cursor::Before(u64::MAX))), "last", "End"),
    ];
    html! {
        @if earlier.is_some() || later.is_some() {
            nav.row aria-label="Pages of the timeline" {
                @for (cursor, relation, name) in ways {
                    @if let Some(cursor) = cursor {
                        a.button rel=(relation) href=(wish.link(subject, cursor)) { (name) }
                    }
                }
            }
        }
    }
}

fn item(subject: &Subject, row: &Row, excerpt: &Excerpt, sieve: &Sieve) -> Markup {
    let event = |seq| format!("{}/events/{seq}", subject.url());
    let line = |words: &String| marked(words, MOST_BYTES.1, sieve);
    let (in_sight, rest) = row.lines.split_at(row.lines.len().min(IN_SIGHT));
    let has_finds = rest.iter().any(|line| !sieve.finds(line).is_empty());
    html! {
        li.(row.tone.class()) {
            a.when href=(event(row.at.seq)) title={ "Event " (row.at.seq) ", " (row.at.time.strftime("%F %T UTC")) } {
                (clock(row.at.time.duration_since(subject.attempt.began).as_secs()))
            }
            span.who { (row.who) }
            div.what {
                @if row.is_typed {
                    code.typed { (marked(&row.head, MOST_BYTES.0, sieve)) } " "
                } @else if !row.head.is_empty() {
                    p.words { (marked(&row.head, MOST_BYTES.0, sieve)) }
                }
                @match row.exit {
                    Some(Exit::Code(0)) => { (badge(Tone::Good, "exit 0")) " " },
                    Some(Exit::Code(code)) => { (badge(Tone::Bad, format_args!("exit {code}"))) " " },
                    Some(signal) => { (badge(Tone::Bad, signal)) " " },
                    None => {},
                }
                @if !row.note.is_empty() { small { (line(&row.note)) } }
                @for words in in_sight { p.effect { (line(words)) } }
                @if !rest.is_empty() {
                    details open[has_finds] {
                        summary { (count(rest.len(), "more line")) }
                        @for words in rest { p.effect { (line(words)) } }
                    }
                }
                @if let Some((seq, _)) = row.output.as_ref().filter(|_| excerpt.of > 0) {
                    pre { @for words in &excerpt.lines { (line(words)) "\n" } }
                    @if excerpt.of > excerpt.lines.len() {
                        a.more href=(event(*seq)) { "All " (excerpt.of) " lines" }
                    }
                }
            }
        }
    }
}

/// The time since the agent began, such as `2:05` or `1:02:05`.
pub(super) fn clock(seconds: i64) -> String {
    let (sign, seconds) = (if seconds < 0 { "−" } else { "" }, seconds.unsigned_abs());
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{sign}{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{sign}{hours}:{minutes:02}:{seconds:02}"),
    }
}

/// About `most` bytes of `words`, around the first place that the search finds.
fn marked(words: &str, most: usize, sieve: &Sieve) -> Markup {
    let words = text(words);
    let first = sieve.finds(&words).into_iter().next().filter(|found| found.end > most);
    let start = words.floor_char_boundary(first.map_or(0, |it| it.start.saturating_sub(most / 4)));
    let end = words.floor_char_boundary(start + most);
    let (shown, mut pieces, mut done) = (&words[start..end], Vec::new(), 0);
    for found in sieve.finds(shown) {
        pieces.push((&shown[done..found.start], &shown[found.clone()]));
        done = found.end;
    }
    html! {
        @if start > 0 { "…" }
        @for (before, found) in pieces { (before) mark { (found) } }
        (&shown[done..])
        @if end < words.len() { "…" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_search_finds_is_marked_in_sight_and_stays_text() {
        let shown = |words: &str, q| marked(words, 16, &Sieve::new(None, q)).into_string();
        assert_eq!(shown("a <B> \x1b", "<b>"), "a <mark>&lt;B&gt;</mark> \u{fffd}");
        assert_eq!(shown(&"é".repeat(20), ""), "éééééééé…");
        assert_eq!(shown(&format!("{}x", "é".repeat(20)), "X"), "…éé<mark>x</mark>");
    }
}
