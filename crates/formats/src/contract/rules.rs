//! Finds a README's AI rules, and sorts their points by the heading or label above each.

use provost_core::contract::Level;

use super::markdown::{self, Block, CELL, LONGEST_LABEL, Shape};

/// One statement of the rules.
pub(super) struct Point {
    /// `None` under no label that is known.
    pub(super) topic: Option<Topic>,
    pub(super) text: String,
    pub(super) line: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Topic {
    Scope(Level),
    Reading,
    Policy,
    Invariant,
    Owner,
}

/// The points under the AI headings of `readme`, unless it has no such heading.
pub(super) fn points(readme: &str) -> Option<Vec<Point>> {
    // Most READMEs have none, and need not be parsed.
    if !readme.lines().any(|line| line.len() < 100 && is_ai_heading(line)) {
        return None;
    }
    let (mut points, mut within, mut labels) = (None::<Vec<_>>, None, Labels::default());
    for block in markdown::blocks(readme) {
        if let Shape::Heading(level) = block.shape
            && within.is_none_or(|outer| level <= outer)
        {
            within = is_ai_heading(&block.text).then_some(level);
            labels = Labels::default();
            if within.is_some() {
                points.get_or_insert_default();
            }
        } else if let (Some(_), Some(points)) = (within, &mut points) {
            points.extend(labels.sort(&block));
        }
    }
    points
}

/// Rules for an AI at work on the code, and not a product's chapter on its AI features.
fn is_ai_heading(heading: &str) -> bool {
    let words = Words::of(heading);
    words.any(&["ai", "coding agent", "coding agents"])
        && (words.any(&[
            "working with",
            "rules",
            "policy",
            "guidelines",
            "collaboration",
            "scopes",
        ]) || words.0 == " ai usage ")
}

/// The labels that a block stands under, the outermost first, each with its rank.
#[derive(Default)]
struct Labels(Vec<(usize, Topic)>);

impl Labels {
    /// Notes `block` if it is a label, and otherwise gives it its topic.
    fn sort(&mut self, Block { shape, text, line }: &Block) -> Option<Point> {
        const BELOW_HEADINGS: usize = 7;
        let rank = match *shape {
            Shape::Heading(level) => level,
            Shape::Paragraph => BELOW_HEADINGS,
            Shape::Item(depth) => BELOW_HEADINGS + depth,
            Shape::Row => BELOW_HEADINGS + 1,
        };
        self.0.retain(|(outer, _)| *outer < rank);
        let above = self.0.last().map(|(_, topic)| *topic);
        if *shape == Shape::Row {
            return Some(row(text, above, *line));
        }
        let text = tidy(text);
        let (label, rest) = text.split_once(':').map_or((&*text, ""), |(a, b)| (a, b.trim()));
        let is_heading = matches!(shape, Shape::Heading(_));
        let is_title =
            *shape == Shape::Paragraph && !text.ends_with('.') && text.split(' ').count() < 4;
        // Under a label, `Review: by the owner` is an item like any other.
        let is_item = above.is_some() && *shape != Shape::Paragraph && !rest.is_empty();
        let may_label = is_heading || is_title || (text.contains(':') && !is_item);
        let (topic, text) = match topic(label).filter(|_| may_label) {
            Some(topic) => {
                self.0.push((rank, topic));
                (Some(topic), rest)
            }
            None if is_heading || text.ends_with(':') => return None,
            None => (above, &*text),
        };
        let is_placeholder = text.starts_with('[') && text.ends_with(']');
        let is_none = ["", "none", "nothing", "n a"].contains(&Words::of(text).0.trim());
        let is_blank = is_placeholder || (is_none && !text.contains('*'));
        (!is_blank).then(|| Point { topic, text: text.to_owned(), line: *line })
    }
}

/// A row has its label in one of the first two cells, or else above its table.
fn row(text: &str, above: Option<Topic>, line: usize) -> Point {
    let mut cells: Vec<_> = text.split(CELL).map(tidy).filter(|it| !it.is_empty()).collect();
    let labelled = cells.iter().take(2).enumerate().find_map(|(at, it)| Some((at, topic(it)?)));
    let own = labelled.filter(|_| above.is_none()).map(|(at, topic)| {
        cells.remove(at);
        topic
    });
    Point { topic: own.or(above), text: cells.join(" - "), line }
}

/// `text` on one line, less the ticks and crosses before it.
fn tidy(text: &str) -> String {
    let text = text.trim_start_matches(|it: char| {
        it.is_whitespace() || !(it.is_ascii() || it.is_alphanumeric())
    });
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn topic(label: &str) -> Option<Topic> {
    let words = Words::of(label);
    let is_about_else = words.any(&["commands", "imports", "patterns", "models", "run"]);
    if is_about_else || label.contains(['`', '/']) || label.split(' ').count() > LONGEST_LABEL {
        return None;
    }
    let edits = words.any(&["modify", "modified", "edit", "change", "touch", "write"]);
    let denies = words.any(&["never", "not", "cannot", "can t", "don t"]);
    let reviews = words.any(&["review", "approval", "sign off"]);
    let is_free = reviews && !denies && words.any(&["without", "no"]);
    Some(match () {
        () if words.any(&["reading", "prereading", "read first", "must read"]) => Topic::Reading,
        () if words.any(&["protected"]) => Topic::Scope(Level::Protected),
        () if words.any(&["forbidden", "prohibited", "banned", "off limits", "not allowed"]) => {
            Topic::Scope(Level::Forbidden)
        }
        () if words.any(&["policy", "checklist"]) => Topic::Policy,
        () if is_free => Topic::Scope(Level::Allowed),
        () if reviews || words.any(&["restricted"]) => Topic::Scope(Level::Restricted),
        () if denies && (edits || words.0 == " never ") => Topic::Scope(Level::Forbidden),
        () if denies => return None,
        () if words.any(&["allowed"]) || edits && words.any(&["can", "may", "safe", "safely"]) => {
            Topic::Scope(Level::Allowed)
        }
        () if words.any(&["invariant", "invariants"]) => Topic::Invariant,
        () if words.0 == " owner " => Topic::Owner,
        () => return None,
    })
}

/// A text's words in lower case, each between spaces.
pub(super) struct Words(String);

impl Words {
    pub(super) fn of(text: &str) -> Self {
        let words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
        Self(format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase()))
    }

    /// Whether it has one of `phrases`, as whole words.
    pub(super) fn any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.contains(&format!(" {phrase} ")))
    }
}
