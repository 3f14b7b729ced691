//! The running text of a document, without its code, tables, headings, addresses and front matter.

use provost_formats::Source;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

/// A paragraph or an item of a list. It keeps its line breaks.
pub(super) struct Paragraph {
    pub(super) line: usize,
    pub(super) text: String,
}

pub(super) fn paragraphs(source: &Source) -> Vec<Paragraph> {
    let extension = source.path().extension().unwrap_or_default().to_ascii_lowercase();
    let markup = [
        pattern!(r"(?ms)\A(---\n.*?^(---|\.\.\.)|\+\+\+\n.*?^\+\+\+)[ \t]*$"),
        match extension.to_str() {
            // Directives, literal blocks, doctests, tables, fields, titles and roles.
            Some("rst") => pattern!(
                r#"(?mx) ^[\ ]*\.\.\ .* (\n([\ ].*)?$)* | ::$ (\n([\ ].*)?$)*
                | ^[\ ]*(>>>|=+\ +=).* (\n.+)* | ^[\ ]*[+|][-=\ ].*[+|]$ | ^:[\w\ -]+:\ .*
                | ^.*\n[-=~^*\#"+]{3,}$ | :[\w:]+:`[^`]*`"#
            ),
            // Delimited blocks, and the lines of titles, attributes and comments.
            Some("adoc") => pattern!(
                r"(?msx) ^----$.*?^----$ | ^\.{4}$.*?^\.{4}$ | ^\|===$.*?^\|===$ | ^////$.*?^////$
                | ^(=+\ |:[\w-]+:|\[[^\n]*\]$|//|\w+::\S)[^\n]*"
            ),
            Some("mdx") => pattern!(r"(?m)^(import|export) .*(\n.+)*"),
            _ => pattern!(r"(?ms)^\$\$$.*?^\$\$$"),
        },
    ];
    let mut text = source.text().to_owned();
    if extension == "rst" {
        // What a link says is prose, though it is in backticks.
        text = pattern!(r"\B`([^`<]+)(<[^`]*>)?`__?\b").replace_all(&text, "$1").into_owned();
    }
    let text = markup.iter().fold(text, |text, markup| blank(markup, &text));
    let mut paragraphs = markdown(&text);
    for paragraph in &mut paragraphs {
        paragraph.text = blank(pattern!(r"\b(\w+://|www\.)[^\s\[]*[\w/]"), &paragraph.text);
    }
    paragraphs
}

/// `text` without what `markup` matches, and with all its lines.
fn blank(markup: &Regex, text: &str) -> String {
    markup.replace_all(text, |found: &Captures<'_>| "\n".repeat(lines_in(&found[0]))).into_owned()
}

fn lines_in(text: &str) -> usize {
    text.matches('\n').count()
}

fn markdown(text: &str) -> Vec<Paragraph> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_GFM;
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let mut paragraphs = Vec::<Paragraph>::new();
    let mut hidden_until = 0;
    for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
        let line = || breaks.partition_point(|&at| at < span.start) + 1;
        let words = match &event {
            _ if span.start < hidden_until => continue,
            Event::Start(
                Tag::CodeBlock(_) | Tag::Table(_) | Tag::Heading { .. } | Tag::Image { .. },
            ) => {
                hidden_until = span.end;
                continue;
            }
            Event::Start(Tag::HtmlBlock) => {
                let markup = pattern!(
                    r"(?is)<!--.*?-->|<(pre|code|table|script|style|h\d)\b.*?(</(pre|code|table|script|style|h\d)>|\z)|<[^>]*>"
                );
                paragraphs
                    .push(Paragraph { line: line(), text: blank(markup, &text[span.clone()]) });
                continue;
            }
            Event::Start(Tag::Paragraph | Tag::Item) | Event::End(TagEnd::List(_)) => {
                paragraphs.push(Paragraph { line: line(), text: String::new() });
                continue;
            }
            Event::Text(words) => words.as_ref(),
            Event::SoftBreak | Event::HardBreak => "\n",
            // It is no word, but a sentence may start with it.
            Event::Code(_) => "`…`",
            _ => continue,
        };
        paragraphs.last_mut().into_iter().for_each(|open| open.text += words);
    }
    paragraphs
}
