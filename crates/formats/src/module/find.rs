//! Finds the modules of a file: in its YAML documents, or in the code blocks of its Markdown.

use std::ops::Range;

use provost_core::Result;

use crate::Source;
use crate::tree::{Node, Reader, plain};

/// The keys with which a spec begins.
const OPENERS: [&str; 5] = ["module", "modules", "metadata", "schemaversion", "moduleblock"];
/// The keys that tell a spec, or a part of one, from other YAML.
const SECTIONS: [&str; 11] = [
    "purpose",
    "repo",
    "interfaces",
    "policies",
    "idempotency",
    "error_policy",
    "acceptance",
    "environment",
    "observability",
    "orchestration",
    "packet_contract",
];

/// One module's part of a file.
pub(super) struct Found {
    pub(super) document: Node,
    /// The map around a list of `modules`, whose other keys hold for them all.
    pub(super) shared: Option<Node>,
    /// Counted from 0.
    pub(super) lines: Range<usize>,
}

/// A stretch of a file that may be YAML.
struct Block {
    above: usize,
    text: String,
}

pub(super) fn modules(source: &Source) -> Result<Vec<Found>> {
    let ending = source.path().extension().unwrap_or_default().to_ascii_lowercase();
    let is_yaml = ending == "yaml" || ending == "yml" || ending == "json";
    let blocks = match is_yaml {
        true => vec![Block { above: 0, text: source.text().to_owned() }],
        false => blocks(source.text()),
    };
    let (mut reader, mut found) = (Reader::new(source), Vec::<Found>::new());
    for Block { above, text } in blocks {
        let documents = match reader.documents(&text, above) {
            Ok(documents) => documents,
            // Prose may show any other YAML, whole or not.
            Err(_) if !is_yaml && !text.lines().any(is_part_of_spec) => continue,
            Err(error) => return Err(error),
        };
        let (first, end) = (found.len(), above + text.lines().count());
        for document in documents.iter().flat_map(Node::items).flat_map(split) {
            let members = members(&document);
            if !members.is_empty() {
                let shared = Some(document.clone());
                let member = |document| Found::new(document, shared.clone(), end);
                found.extend(members.into_iter().map(member));
            } else if let Some(last) = found.last_mut().filter(|it| it.goes_on_with(&document)) {
                last.document = Node::map(last.document.entries().chain(document.entries()));
                last.lines.end = end;
            } else if is_spec(&document) {
                found.push(Found::new(document, None, end));
            }
        }
        for next in first + 1..found.len() {
            found[next - 1].lines.end =
                found[next].lines.start.max(found[next - 1].lines.start + 1);
        }
    }
    Ok(found)
}

impl Found {
    fn new(document: Node, shared: Option<Node>, end: usize) -> Self {
        Self { lines: document.line.saturating_sub(1)..end, document, shared }
    }

    /// Whether `next` holds more sections of this module, as under the next heading of a page.
    fn goes_on_with(&self, next: &Node) -> bool {
        next.any(&["module", "metadata", "module_block"]).is_none()
            && next.any(&SECTIONS).is_some()
            && SECTIONS.iter().all(|key| next.get(key).and(self.document.get(key)).is_none())
    }
}

fn is_spec(document: &Node) -> bool {
    let sections = |node: &Node| SECTIONS.iter().filter(|key| node.get(key).is_some()).count();
    let module = document.get("module").filter(|module| module.is_map());
    module.is_some_and(|it| it.get("id").is_some() || sections(it) + sections(document) > 0)
        || document.get("metadata").is_some_and(|it| it.get("module_id").is_some())
        || document.get("repo").is_some_and(|it| it.get("allowed_new_files").is_some())
        || document.get("module_block").is_some()
        || ["interfaces", "error_policy", "acceptance"].iter().all(|it| document.get(it).is_some())
}

/// What is under `modules`, as a list or by name.
fn members(document: &Node) -> Vec<Node> {
    let Some(modules) = document.get("modules") else { return Vec::new() };
    let members: Vec<_> = match modules.is_list() {
        true => modules.items().to_vec(),
        false => modules.entries().map(|(_, member)| member.clone()).collect(),
    };
    let is_module = |member: &Node| is_spec(member) || member.any(&SECTIONS).is_some();
    if members.iter().any(is_module) { members } else { Vec::new() }
}

/// Takes apart specs that follow each other with no `---` between them.
fn split(document: &Node) -> Vec<Node> {
    let (mut parts, mut part, mut openers) = (Vec::new(), Vec::new(), Vec::new());
    for (key, node) in document.entries() {
        let name = plain(key);
        if openers.contains(&name) {
            parts.push(Node::map(part.drain(..)));
            openers.clear();
        }
        if OPENERS.contains(&name.as_str()) {
            openers.push(name);
        }
        part.push((key, node));
    }
    parts.push(Node::map(part));
    parts
}

/// The key with which a line begins, as keys are compared.
pub(super) fn key_of(line: &str) -> Option<String> {
    let (key, _) = line.split_once(':').filter(|_| !line.starts_with(char::is_whitespace))?;
    Some(plain(key.trim_matches(['"', '\''])))
}

fn is_opener(line: &str) -> bool {
    let is_bare = line.split('#').next().is_some_and(|line| line.trim_end().ends_with(':'));
    key_of(line).is_some_and(|key| key == "schemaversion" || is_bare && OPENERS.contains(&&*key))
}

fn is_part_of_spec(line: &str) -> bool {
    let is_section = |key: String| SECTIONS.iter().any(|section| plain(section) == key);
    super::is_meant(line) || key_of(line).is_some_and(is_section)
}

/// The front matter and code blocks of a page, or all from its first key on if it is bare YAML.
fn blocks(page: &str) -> Vec<Block> {
    let lines: Vec<_> = page.lines().collect();
    let block = |range: Range<usize>, margin: usize| {
        let unindented = lines[range.clone()].iter().flat_map(|line| {
            let spaces = line.len() - line.trim_start_matches(' ').len();
            [&line[spaces.min(margin)..], "\n"]
        });
        Block { above: range.start, text: unindented.collect() }
    };
    let (mut blocks, mut at) = (Vec::new(), 0);
    let is_rule = |line: &&str| line.trim_end() == "---";
    if lines.first().is_some_and(is_rule)
        && let Some(end) = lines[1..].iter().position(is_rule)
        && !lines[1..=end].iter().any(|line| fence(line).is_some())
    {
        blocks.push(block(1..end + 1, 0));
        at = end + 2;
    }
    while let Some(line) = lines.get(at) {
        if is_opener(line) {
            let is_fence = |line: &&str| !line.starts_with(' ') && fence(line).is_some();
            let end = lines[at..].iter().position(is_fence).map_or(lines.len(), |end| at + end);
            blocks.push(block(at..end, 0));
            at = end;
            continue;
        }
        at += 1;
        let Some((marks, language)) = fence(line) else { continue };
        let margin = line.len() - line.trim_start().len();
        let closes = |line: &&str| {
            line.len() - line.trim_start().len() < margin + 4
                && fence(line).is_some_and(|(end, rest)| end.starts_with(marks) && rest.is_empty())
        };
        let end = lines[at..].iter().position(closes).map_or(lines.len(), |end| at + end);
        if ["", "yaml", "yml", "json"].iter().any(|it| it.eq_ignore_ascii_case(language)) {
            blocks.push(block(at..end, margin));
        }
        at = end + 1;
    }
    if blocks.is_empty() && page.trim_start().starts_with(['{', '-']) {
        blocks.push(block(0..lines.len(), 0));
    }
    blocks
}

/// The marks and the language of a line that opens or closes a code block.
fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (marks, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    let language = info.split_whitespace().next().unwrap_or_default();
    (marks.len() >= 3 && !info.contains('`')).then_some((marks, language))
}
