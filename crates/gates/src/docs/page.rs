//! A Markdown file, as the headings, links and pieces of code that it has.

use provost_core::contract::plain;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// One page of the docs.
#[derive(Debug, Default)]
pub(super) struct Page<'p> {
    pub(super) path: &'p str,
    pub(super) headings: Vec<Heading>,
    /// Where its links and images lead.
    pub(super) links: Vec<Piece>,
    /// Its code spans.
    pub(super) spans: Vec<Piece>,
    /// Its words outside code.
    pub(super) prose: Vec<Piece>,
    pub(super) blocks: Vec<Block>,
    /// The ids that it sets itself.
    ids: Vec<String>,
    /// Whether a site's generator puts more text into it.
    is_partial: bool,
    /// What its comments exempt from the check.
    ignored: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Heading {
    pub(super) level: usize,
    pub(super) text: String,
    pub(super) line: usize,
    /// Whether anything but placeholders stands under it.
    pub(super) is_filled: bool,
}

#[derive(Debug)]
pub(super) struct Piece {
    pub(super) text: String,
    pub(super) line: usize,
}

#[derive(Debug)]
pub(super) struct Block {
    /// As its fence names it, in lower case.
    pub(super) language: String,
    pub(super) code: Piece,
}

impl<'p> Page<'p> {
    pub(super) fn read(path: &'p str, text: &str) -> Self {
        let breaks = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
        let line_at = |at: usize| 1 + breaks.partition_point(|end| *end < at);
        let is_partial = pattern!(r"(?m)^\s*(::: \w|--8<--|\{%|\{\{ ?\w|ref: )").is_match(text);
        let mut page = Self { path, is_partial, ..Self::default() };
        let (mut in_heading, mut in_block, mut in_metadata) = (false, false, false);
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_FOOTNOTES
            | Options::ENABLE_HEADING_ATTRIBUTES
            | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
            let line = line_at(span.start);
            let piece = |text: &str| Piece { text: text.to_owned(), line };
            if let (Event::Text(words) | Event::Code(words), true) = (&event, in_heading) {
                page.headings.last_mut().into_iter().for_each(|it| it.text += words);
            }
            match event {
                Event::Start(Tag::MetadataBlock(_)) => in_metadata = true,
                Event::End(TagEnd::MetadataBlock(_)) => in_metadata = false,
                _ if in_metadata => {}
                Event::Start(Tag::Heading { level, id, .. }) => {
                    let (level, text) = (level as usize, String::new());
                    page.headings.push(Heading { level, text, line, is_filled: false });
                    page.ids.extend(id.map(String::from));
                    in_heading = true;
                }
                Event::End(TagEnd::Heading(_)) => in_heading = false,
                Event::Start(Tag::CodeBlock(kind)) => {
                    let (info, line) = match &kind {
                        CodeBlockKind::Fenced(info) => (&**info, line + 1),
                        CodeBlockKind::Indented => ("indented", line),
                    };
                    let language = info.split([' ', ',']).next().unwrap_or_default().to_lowercase();
                    page.blocks.push(Block { language, code: Piece { text: String::new(), line } });
                    in_block = true;
                }
                Event::End(TagEnd::CodeBlock) => in_block = false,
                Event::Text(code) if in_block => {
                    page.blocks.last_mut().into_iter().for_each(|it| it.code.text += &code);
                }
                Event::Text(words) => page.prose.push(piece(&words)),
                Event::Code(code) => page.spans.push(piece(code.trim())),
                Event::Start(
                    Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
                ) if link_type != pulldown_cmark::LinkType::Email => {
                    page.links.push(piece(&dest_url));
                }
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => page.html(&text[span], line),
                _ => {}
            }
        }
        let ids = pattern!(r"\{:? ?#([\w.-]+) ?\}").captures_iter(text);
        page.ids.extend(ids.map(|id| id[1].to_owned()));
        page.note_filled(text);
        page
    }

    fn html(&mut self, html: &str, first_line: usize) {
        let exempting = pattern!(r"(?s)<!--\s*docs-check:\s*ignore\s(.*?)-->");
        for names in exempting.captures_iter(html) {
            let names = names[1].split_whitespace().map(|it| it.trim_matches([',', '`']));
            self.ignored.extend(names.map(str::to_owned));
        }
        if html.trim_start().starts_with("<!--") {
            return;
        }
        for (line, text) in (first_line..).zip(html.lines()) {
            for found in pattern!(r#"\s(href|src|id|name)=["']([^"']+)["']"#).captures_iter(text) {
                match found.extract().1 {
                    ["id" | "name", id] => self.ids.push(id.to_owned()),
                    [_, target] => self.links.push(Piece { text: target.to_owned(), line }),
                }
            }
        }
    }

    fn note_filled(&mut self, text: &str) {
        let filler =
            pattern!(r"(?i)^\s*([-*]\s+)?(\[[^\]]*\]|<!--.*-->|todo\.?|tbd\.?|[-=*_.]*|#+ .*)\s*$");
        let mut open: Vec<usize> = Vec::new();
        let mut next = 0;
        for (line, text) in (1..).zip(text.lines()) {
            if let Some(level) =
                self.headings.get(next).filter(|it| it.line <= line).map(|it| it.level)
            {
                open.retain(|above| self.headings[*above].level < level);
                open.push(next);
                next += 1;
            } else if open.last().is_some_and(|it| !self.headings[*it].is_filled)
                && !filler.is_match(text)
            {
                open.iter().for_each(|at| self.headings[*at].is_filled = true);
            }
        }
    }

    /// The headings over a line, innermost first, without the page's title.
    pub(super) fn over(&self, line: usize) -> impl Iterator<Item = &str> {
        let mut level = usize::MAX;
        let before = &self.headings[..self.headings.partition_point(|it| it.line <= line)];
        let is_above = move |it: &&Heading| {
            let is_above = it.level < level;
            level = level.min(it.level);
            is_above && it.level > 1
        };
        before.iter().rev().filter(is_above).map(|it| it.text.as_str())
    }

    /// Whether a link can lead to `anchor`. Sites differ in what they make of punctuation.
    pub(super) fn has_anchor(&self, anchor: &str) -> bool {
        let anchor = anchor.trim_start_matches("user-content-");
        let first_of_its_name = pattern!(r"[-_]\d+$").replace(anchor, "");
        let spellings = [plain(anchor), plain(&first_of_its_name)];
        let mut all = self.headings.iter().map(|it| &it.text).chain(&self.ids);
        self.is_partial
            || pattern!(r"^(L\d.*|top|readme|)$").is_match(anchor)
            || all.any(|it| spellings.contains(&plain(it)))
    }

    /// Whether a comment exempts `name`. A `*` at the end stands for any rest.
    pub(super) fn ignores(&self, name: &str) -> bool {
        self.ignored.iter().any(|it| match it.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == it.trim_end_matches("()"),
        })
    }
}

impl Piece {
    /// Its lines, each with its number in the page.
    pub(super) fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        (self.line..).zip(self.text.lines())
    }
}

impl Block {
    /// Whether it can set variables, and is no program that reads them.
    pub(super) fn is_settings(&self) -> bool {
        let language = self.language.as_str();
        self.is_shell()
            || matches!(language, "" | "env" | "dotenv" | "ini" | "yaml" | "yml" | "text")
    }

    pub(super) fn is_shell(&self) -> bool {
        matches!(self.language.as_str(), "sh" | "bash" | "shell" | "zsh" | "console")
    }
}
