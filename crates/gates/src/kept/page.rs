//! Tells the lines of a page apart: people's text, facts from the code, and requests for prose.

use std::ops::Range;

use provost_core::id::Digest;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

const OPENING: &str = "<!-- provost:facts ";
const CLOSING: &str = "<!-- /provost:facts -->";
/// What a request begins with, after the sign of a comment.
pub const REQUEST: &str = "provost:write";

/// A Markdown file. A meta file will do too, for its lines and its requests.
#[derive(Debug)]
pub struct Page<'t> {
    /// Its lines.
    pub lines: Vec<Line<'t>>,
    /// Its headings, but for those in quotes and lists.
    pub headings: Vec<Heading>,
    /// Its blocks of facts.
    pub blocks: Vec<Block<'t>>,
}

/// One line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Line<'t> {
    /// Without its ending and the spaces before that.
    pub text: &'t str,
    /// What it is to a reader.
    pub role: Role,
}

/// What a line is to a reader.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// Nothing.
    Blank,
    /// Text that is shown.
    Text,
    /// A line of a code block.
    Code,
    /// A line of a comment.
    Hidden,
    /// A line of a block of facts that nobody has edited.
    Fact,
    /// A request for prose.
    Request,
}

/// One heading.
#[derive(Debug)]
pub struct Heading {
    /// From 1.
    pub level: usize,
    /// Its words.
    pub text: String,
    /// The lines that it takes, from 0.
    pub lines: Range<usize>,
}

/// Facts between two comments. The first holds their checksum, so that an edit shows.
#[derive(Debug)]
pub struct Block<'t> {
    /// Which facts.
    pub name: &'t str,
    /// Its lines with both comments, from 0.
    pub lines: Range<usize>,
    /// Whether somebody has changed it, which makes it their text.
    pub is_edited: bool,
}

/// The block `name` that holds `facts`.
pub fn block(name: &str, facts: &str) -> String {
    format!("{OPENING}{name} {} -->\n\n{}\n\n{CLOSING}", checksum(facts.lines()), facts.trim_end())
}

/// Only letters and digits count, since a formatter pads tables and changes bullets.
fn checksum<'l>(lines: impl Iterator<Item = &'l str>) -> String {
    let words: String = lines.flat_map(str::chars).filter(|it| it.is_alphanumeric()).collect();
    Digest::of(words).to_string().chars().take(8).collect()
}

impl<'t> Page<'t> {
    /// Reads `text`, whose lines end in line feeds.
    pub fn new(text: &'t str) -> Self {
        let line = |text: &'t str| match text.trim_end() {
            "" => Line { text: "", role: Role::Blank },
            text => Line { text, role: Role::Text },
        };
        let lines = text.lines().map(line).collect();
        let mut page = Self { lines, headings: Vec::new(), blocks: Vec::new() };
        page.read_markdown(text);
        page.read_marks();
        page
    }

    /// The lines under a heading, up to the next one of its level or above.
    pub fn body(&self, heading: &Heading) -> Range<usize> {
        let mut later = self.headings.iter().filter(|it| it.lines.start >= heading.lines.end);
        let next = later.find(|it| it.level <= heading.level);
        heading.lines.end..next.map_or(self.lines.len(), |it| it.lines.start)
    }

    /// Whether one of `lines` has this role.
    pub fn has(&self, lines: Range<usize>, role: Role) -> bool {
        self.lines[lines].iter().any(|line| line.role == role)
    }

    /// Whether somebody has written something to read under `heading`.
    pub fn is_written(&self, heading: &Heading) -> bool {
        let is_heading = |at: &usize| self.headings.iter().any(|it| it.lines.contains(at));
        let shown = |at: &usize| matches!(self.lines[*at].role, Role::Text | Role::Code);
        self.body(heading).filter(shown).any(|at| !is_heading(&at))
    }

    /// The lines with this role, from 0.
    pub fn positions(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.lines.len()).filter(move |at| self.lines[*at].role == role)
    }

    fn read_markdown(&mut self, text: &str) {
        let ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line_of = |offset: usize| ends.partition_point(|end| *end < offset);
        let (mut depth, mut heading) = (0_usize, None);
        let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
            let last = line_of(span.end.saturating_sub(1));
            let lines = line_of(span.start)..self.lines.len().min(last + 1);
            match &event {
                Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                    heading = Some(Heading { level: *level as usize, text: String::new(), lines });
                }
                Event::End(TagEnd::Heading(_)) => self.headings.extend(heading.take()),
                Event::Text(words) | Event::Code(words) => {
                    heading.iter_mut().for_each(|heading| heading.text += words);
                }
                Event::Start(Tag::CodeBlock(_)) => self.mark(lines, Role::Code),
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                    let html = &text[span.clone()];
                    // The lines that a comment shares with other text are still shown.
                    for found in pattern!(r"(?ms)<!--.*?(-->|\z)").find_iter(html) {
                        let (start, end) = (span.start + found.start(), span.start + found.end());
                        let mut hidden = line_of(start)..self.lines.len().min(line_of(end - 1) + 1);
                        let (before, after) = (text[..start].rsplit('\n'), text[end..].split('\n'));
                        let is_shared = |rest: Option<&str>| rest.is_some_and(|it| it.trim() != "");
                        hidden.start += usize::from(is_shared({ before }.next()));
                        hidden.end -= usize::from(is_shared({ after }.next()));
                        self.mark(hidden, Role::Hidden);
                    }
                }
                _ => {}
            }
            match event {
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                _ => {}
            }
        }
    }

    /// A block that is never closed is none, so that no text is taken for facts.
    fn read_marks(&mut self) {
        let mut open = None;
        for at in 0..self.lines.len() {
            let Line { text, role } = self.lines[at];
            let comment = text.strip_prefix("<!-- ").or_else(|| text.strip_prefix("# "));
            if role == Role::Code {
                continue;
            } else if comment.is_some_and(|it| it.starts_with(REQUEST)) {
                self.lines[at].role = Role::Request;
            } else if let Some(rest) = text.strip_prefix(OPENING) {
                let mut words = rest.split(' ');
                open = words.next().zip(words.next()).map(|(name, sum)| (at, name, sum));
            } else if let Some((start, name, sum)) = open.take_if(|_| text == CLOSING) {
                let is_edited = checksum(self.lines[start + 1..at].iter().map(|it| it.text)) != sum;
                if !is_edited && self.lines[start].role == Role::Hidden {
                    self.mark(start..at + 1, Role::Fact);
                }
                self.blocks.push(Block { name, lines: start..at + 1, is_edited });
            }
        }
    }

    fn mark(&mut self, lines: Range<usize>, role: Role) {
        let lines = self.lines.get_mut(lines).unwrap_or_default();
        lines.iter_mut().filter(|it| it.role != Role::Blank).for_each(|it| it.role = role);
    }
}
