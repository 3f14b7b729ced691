//! A module's README: its sections, its variables, and the snippet that wires the module in.

use std::collections::BTreeSet;
use std::ops::Range;

use provost_core::kpi::{Evidence, Kpi};
use provost_core::proof::{Role, kpi};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag};
use serde::Serialize;

use super::count;
use super::files::Module;
use super::python::{Python, first_argument, holder};

/// The first Markdown file of the module's own. Its text is empty if there is none.
pub(super) struct Readme<'a> {
    pub(super) path: &'a str,
    text: &'a str,
    sections: Vec<Section>,
    /// The Python under the heading of the wiring.
    pub(super) wiring: Vec<Block>,
}

struct Section {
    level: HeadingLevel,
    /// In small letters, without numbers and signs.
    title: String,
    /// From the end of the heading to the next that is as high.
    body: Range<usize>,
}

/// A fenced block of Python.
#[derive(Serialize)]
pub(super) struct Block {
    line: usize,
    text: String,
    is_shutdown: bool,
}

impl<'a> Readme<'a> {
    pub(super) fn of(module: &'a Module<'_>) -> Self {
        let pages = module.files.iter().filter(|file| file.role == Role::Readme);
        let page =
            pages.min_by_key(|it| (it.before.is_some(), !plain(&it.text).contains("wiring")));
        let (path, text) = page.map_or((&*module.spec.path, ""), |it| (&*it.path, &*it.text));
        let mut readme = Self { path, text, sections: Vec::new(), wiring: Vec::new() };
        let mut events = Parser::new(text).into_offset_iter().peekable();
        while let Some((event, span)) = events.next() {
            match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    for above in readme.sections.iter_mut().filter(|it| it.level >= level) {
                        above.body.end = above.body.end.min(span.start);
                    }
                    let title = plain(&text[span.clone()]);
                    readme.sections.push(Section { level, title, body: span.end..text.len() });
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    let mut code = String::new();
                    while let Some((Event::Text(part), _)) =
                        events.next_if(|(event, _)| matches!(event, Event::Text(_)))
                    {
                        code += &part;
                    }
                    if pattern!(r"(?i)^py(thon3?)?\b").is_match(&info) {
                        readme.add_block(span.start, code);
                    }
                }
                _ => {}
            }
        }
        readme
    }

    fn add_block(&mut self, at: usize, text: String) {
        let mut open = self.sections.iter().filter(|it| it.body.contains(&at));
        if open.any(|it| it.title.contains("wiring")) {
            let heading = self.sections.last().map_or("", |it| &it.title);
            let is_shutdown = heading.contains("shutdown") && !heading.contains("start");
            self.wiring.push(Block { line: self.line_at(at) + 1, text, is_shutdown });
        }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.text[..offset].matches('\n').count() + 1
    }

    pub(super) fn is_missing(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub(super) fn snippet(&self) -> String {
        Vec::from_iter(self.wiring.iter().map(|block| block.text.as_str())).join("\n")
    }

    fn section(&self, title: &str) -> Option<&Section> {
        let title = plain(title);
        let exact = self.sections.iter().find(|it| it.title == title);
        exact.or_else(|| self.sections.iter().find(|it| it.title.starts_with(&title)))
    }

    pub(super) fn gaps(&self, module: &Module<'_>, wanted: &[String]) -> Kpi {
        let fault = |at: Option<usize>, text: String| {
            Evidence::new(self.path, at.map(|at| self.line_at(at)), text)
        };
        if self.is_missing() {
            let is_listed = module.spec.new_files().any(|it| it.to_lowercase().ends_with(".md"));
            let faults =
                Vec::from_iter(is_listed.then(|| fault(None, "there is no README".into())));
            return count(kpi::README, faults, "the spec lists no README");
        }
        let mut faults = Vec::new();
        if !self.sections.iter().any(|it| it.level == HeadingLevel::H1) {
            faults
                .push(fault(Some(0), format!("it has no title, such as `# {}`", module.spec.name)));
        }
        for title in wanted {
            faults.extend(match self.section(title) {
                None => Some(fault(None, format!("it has no section `## {title}`"))),
                Some(Section { body, .. }) => is_blank(&self.text[body.clone()]).then(|| {
                    fault(Some(body.start - 1), format!("the section `{title}` is empty"))
                }),
            });
        }

        let snippet = Python::parse("wiring.py", &self.snippet());
        let own = module.files.iter().filter(|it| it.role == Role::Code && it.before.is_none());
        let own = own.filter_map(|it| it.python.as_ref()).chain(&snippet);
        let mut needed = BTreeSet::from_iter(own.flat_map(variables_read));
        let required = module.spec.environment.iter().filter(|it| it.required);
        let required = Vec::from_iter(required.map(|it| it.name.as_str()));
        needed.extend(&required);
        for name in needed.iter().filter(|name| !self.text.contains(**name)) {
            faults.push(fault(None, format!("it does not name the variable `{name}`")));
        }
        let code = Vec::from_iter(module.python(Role::Code).chain(&snippet));
        let listed = self.section("Environment Variables").map_or(0..0, |it| it.body.clone());
        let row = pattern!(r"(?m)^[ \t]*(?:\||[-*+] )?[ \t`*]*([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)\b");
        for name in row.captures_iter(&self.text[listed.clone()]).filter_map(|it| it.get(1)) {
            if !code.iter().any(|file| may_read(file, name.as_str())) {
                let text = format!("neither the code nor the wiring reads `{}`", name.as_str());
                faults.push(fault(Some(listed.start + name.start()), text));
            }
        }
        count(kpi::README, faults, format!("{} has its sections and variables", self.path))
    }
}

fn plain(heading: &str) -> String {
    heading.to_lowercase().replace(|c: char| !c.is_alphabetic(), "")
}

/// Whether a section has only headings, comments and placeholders.
fn is_blank(body: &str) -> bool {
    let filler = pattern!(r"(?m)^#+ .*$|(?s:<!--.*?-->)|\{\{.*?\}\}|\b(TODO|TBD)\b");
    !filler.replace_all(body, "").contains(char::is_alphanumeric)
}

fn variables_read(file: &Python) -> Vec<&str> {
    let name = |node: tree_sitter::Node<'_>| {
        let reader = [file.field(node, "function"), file.field(node, "value")].concat();
        let key = first_argument(node).or(node.child_by_field_name("subscript"));
        let reads = pattern!(r"\b(getenv|environ(\.get)?)$").is_match(&reader);
        file.string(key.filter(|_| reads)?).filter(|name| !name.contains('{'))
    };
    file.all(&["call", "subscript"]).into_iter().filter_map(name).collect()
}

/// Whether `file` has the name as a string, or as a field of a class of settings.
fn may_read(file: &Python, name: &str) -> bool {
    let is_setting = |left: tree_sitter::Node<'_>| {
        holder(left).is_some_and(|class| file.field(class, "superclasses").contains("Settings"))
            && name.ends_with(&file.text(left).to_uppercase())
    };
    let mut fields = file.all(&["assignment"]).into_iter();
    let mut strings = file.all(&["string"]).into_iter().filter_map(|it| file.string(it));
    strings.any(|it| {
        it.rsplit_once('}').map_or(it == name, |(_, end)| end.len() > 1 && name.ends_with(end))
    }) || fields.any(|it| it.child_by_field_name("left").is_some_and(is_setting))
}
