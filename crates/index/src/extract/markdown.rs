//! Markdown: each heading defines the text up to the next heading of its level or a higher one.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::builder::Builder;
use crate::chunk::Lines;
use crate::facts::{Definition, DefinitionId, Facts, Kind, ScopeId};

/// The headings of a document, each inside the one above it.
pub(super) fn extract(text: &str) -> Facts {
    let lines = Lines::new(text);
    let mut builder = Builder::new(text);
    let mut open: Vec<(HeadingLevel, DefinitionId, ScopeId)> = Vec::new();
    let mut undescribed = None;
    let mut events =
        Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter();
    while let Some((event, bytes)) = events.next() {
        let inline = events.by_ref().map(|(event, _)| event);
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                let (title, line) = (plain(inline), lines.line_of(bytes.start));
                if title.is_empty() {
                    continue;
                }
                while let Some((_, ended, _)) = open.pop_if(|(above, ..)| *above >= level) {
                    builder.definition(ended).last_line = line - 1;
                }
                let id = DefinitionId(builder.facts.definitions.len() as u32);
                let heading = Definition {
                    name: builder.one_line(&title),
                    kind: Kind::Heading,
                    scope: open.last().map_or(ScopeId::FILE, |(.., body)| *body),
                    body: None,
                    line,
                    first_line: line,
                    last_line: lines.count(),
                    signature: builder.one_line(&format!("{} {title}", "#".repeat(level as usize))),
                    summary: None,
                    gives: None,
                    arity: None,
                    takes: Default::default(),
                    is_test: false,
                    is_declaration: false,
                    is_private: false,
                };
                builder.facts.definitions.push(heading);
                open.push((level, id, builder.body(id)));
                undescribed = Some(id);
            }
            Event::Start(Tag::Paragraph) => {
                if let Some(heading) = undescribed.take() {
                    builder.summarise(heading, &plain(inline));
                }
            }
            _ => {}
        }
    }
    builder.finish()
}

/// The rest of a heading or a paragraph, without its markup.
fn plain<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let mut text = String::new();
    for event in events {
        match event {
            Event::End(TagEnd::Heading(_) | TagEnd::Paragraph) => break,
            Event::Text(part) | Event::Code(part) => text.push_str(&part),
            Event::SoftBreak | Event::HardBreak => text.push(' '),
            _ => {}
        }
    }
    text
}
