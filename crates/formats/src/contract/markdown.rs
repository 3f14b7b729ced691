//! A README as a flat list of headings, paragraphs and list items, each with its line.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Some text with no markup but the backticks around code.
pub(super) struct Block {
    pub(super) shape: Shape,
    pub(super) text: String,
    pub(super) line: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Heading(usize),
    Paragraph,
    /// An item of a list at this depth, from 1. A line of fenced code is one too.
    Item(usize),
    /// A row of a table, with [`CELL`] after each cell.
    Row,
}

pub(super) const CELL: char = '\t';

/// A line that opens with no more words than this and a colon starts a block of its own.
pub(super) const LONGEST_LABEL: usize = 10;

pub(super) fn blocks(text: &str) -> Vec<Block> {
    let starts: Vec<usize> = text.match_indices('\n').map(|(end, _)| end + 1).collect();
    let line_at = |offset: usize| starts.partition_point(|start| *start <= offset) + 1;
    let (mut blocks, mut depth, mut is_code) = (Vec::<Block>::new(), 0, false);
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS;
    for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
        let line = line_at(span.start);
        let open = |shape| Block { shape, text: String::new(), line };
        let mut add = |words: &str| blocks.last_mut().map(|block| block.text.push_str(words));
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                blocks.push(open(Shape::Heading(level as usize)));
            }
            Event::Start(Tag::Paragraph) if depth == 0 => blocks.push(open(Shape::Paragraph)),
            Event::Start(Tag::List(_)) => depth += 1,
            Event::End(TagEnd::List(_)) => depth -= 1,
            Event::Start(Tag::Item) => blocks.push(open(Shape::Item(depth))),
            Event::Start(Tag::TableHead | Tag::TableRow) => blocks.push(open(Shape::Row)),
            Event::End(TagEnd::TableHead) => drop(blocks.pop()),
            Event::End(TagEnd::TableCell) => drop(add(&CELL.to_string())),
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(code) if is_code => {
                let item = |(text, line): (&str, _)| Block {
                    text: text.to_owned(),
                    line,
                    ..open(Shape::Item(depth + 1))
                };
                blocks.extend(code.lines().zip(line..).map(item));
            }
            Event::Text(words) => drop(add(&words)),
            Event::Code(code) => drop(add(&format!("`{code}`"))),
            // The underscores of `__init__.py` and the stars of `a/*/b/*` are no emphasis.
            Event::Start(Tag::Strong | Tag::Emphasis)
            | Event::End(TagEnd::Strong | TagEnd::Emphasis) => {
                let (before, after) = (&text[..span.start], &text[span.end..]);
                let has_ending =
                    after.strip_prefix('.').is_some_and(|it| it.starts_with(char::is_alphabetic));
                if before.ends_with('/') || has_ending {
                    let is_strong =
                        matches!(event, Event::Start(Tag::Strong) | Event::End(TagEnd::Strong));
                    add(&text[span.start..][..1 + usize::from(is_strong)]);
                }
            }
            Event::SoftBreak | Event::HardBreak if depth == 0 && has_label(&text[span.end..]) => {
                blocks.push(Block { line: line + 1, ..open(Shape::Paragraph) });
            }
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph) => drop(add(" ")),
            _ => {}
        }
    }
    blocks.retain(|block| !block.text.trim().is_empty());
    blocks
}

fn has_label(rest: &str) -> bool {
    let label = rest.lines().next().and_then(|line| line.split_once(':'));
    label.is_some_and(|(label, _)| {
        label.split_whitespace().count() <= LONGEST_LABEL / 2
            && !label.starts_with(char::is_lowercase)
    })
}
