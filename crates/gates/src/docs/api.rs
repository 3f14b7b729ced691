//! What a source file defines, and which of that is public.

use provost_index::extract;
use provost_index::facts::{Definition, Facts, Kind};
use provost_index::language::Language;

use super::lines::words;
use super::signature::Signature;

/// A definition outside any function.
#[derive(Debug, Clone)]
pub struct Symbol {
    /// Its file.
    pub path: String,
    /// The line of its name.
    pub line: usize,
    /// Its name with those of the definitions around it, such as `Kernel.execute`.
    pub name: String,
    /// What it is.
    pub kind: Kind,
    /// Its header, on one line.
    pub signature: String,
    /// The first sentence of its documentation.
    pub summary: Option<String>,
    pub(super) last_line: usize,
    /// Read from the text, since `signature` is cut to length.
    pub(super) takes: Option<Signature>,
    is_public: bool,
}

/// The definitions that other code is meant to use.
pub(super) fn public(path: &str, text: &str) -> Vec<Symbol> {
    let is_private = pattern!(r"(^|/)(_[^_/][^/]*/.*\.pyi?|_[^_/][^/]*\.pyi?|internal/.*\.go)$");
    let mut symbols = if is_private.is_match(path) { Vec::new() } else { defined(path, text) };
    symbols.retain(|it| it.is_public);
    symbols
}

/// All definitions but tests and locals.
pub(super) fn defined(path: &str, text: &str) -> Vec<Symbol> {
    let language = Language::of(path);
    if !language.is_code() {
        return Vec::new();
    }
    let facts = extract::facts(language, text);
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let exports = pattern!(r"export\s*\{[^}]*\}|export default \w+|exports\s*=\s*(\{[^}]*\}|\w+)");
    let exported = exports.find_iter(text).flat_map(|list| words(list.as_str())).collect();
    let file = File { path, text, language, facts: &facts, starts, exported };
    let is_local = |it: &Definition| file.owners(it).any(|owner| owner.kind.is_function());
    let kept = facts.definitions.iter().filter(|it| !it.is_test && !is_local(it));
    kept.map(|it| file.symbol(it)).collect()
}

struct File<'a> {
    path: &'a str,
    text: &'a str,
    language: Language,
    facts: &'a Facts,
    /// Where each line starts.
    starts: Vec<usize>,
    /// The names that a script exports apart from their definitions.
    exported: Vec<&'a str>,
}

impl<'a> File<'a> {
    fn symbol(&self, it: &'a Definition) -> Symbol {
        let takes = || Signature::after(self.facts.string(it.name), self.lines(it), self.language);
        Symbol {
            path: self.path.to_owned(),
            line: it.line as usize,
            name: self.facts.qualified(it),
            kind: it.kind,
            signature: self.facts.string(it.signature).to_owned(),
            summary: it.summary.map(|summary| self.facts.string(summary).to_owned()),
            last_line: it.last_line as usize,
            takes: it.kind.is_function().then(takes).flatten(),
            is_public: self.owners(it).chain([it]).all(|it| self.is_visible(it)),
        }
    }

    /// The text from the line of its name to its end.
    fn lines(&self, it: &Definition) -> &'a str {
        let start = |line: u32| self.starts.get(line as usize).copied().unwrap_or(self.text.len());
        self.text.get(start(it.line.saturating_sub(1))..start(it.last_line)).unwrap_or_default()
    }

    /// The definitions around it, innermost first.
    fn owners(&self, it: &Definition) -> impl Iterator<Item = &'a Definition> + use<'a> {
        let facts = self.facts;
        facts.outwards(it.scope).filter_map(move |(_, scope)| facts.definition(scope.owner?))
    }

    /// Whether it is seen by whoever sees what is around it.
    fn is_visible(&self, it: &Definition) -> bool {
        let name = self.facts.string(it.name);
        let owner = self.owners(it).next();
        let line = self.lines(it).lines().next().unwrap_or_default().trim_start();
        let says = |word| words(line).take_while(|it| *it != name).any(|it| it == word);
        let is_in_interface = owner.is_some_and(|it| it.kind == Kind::Interface);
        match self.language {
            Language::Python => match (&self.facts.exports, owner) {
                (Some(exports), None) => exports.contains(&it.name),
                // Such as a module's logger.
                (None, None) if it.kind == Kind::Value && name.contains(char::is_lowercase) => {
                    false
                }
                _ => !name.starts_with('_') || matches!(name, "__init__" | "__call__"),
            },
            Language::Rust => {
                let is_variant =
                    it.kind == Kind::Value && owner.is_some_and(|it| it.kind.is_type());
                line.starts_with("pub ") || is_in_interface || is_variant
            }
            Language::Go => name.starts_with(char::is_uppercase),
            Language::Java => says("public") || is_in_interface,
            Language::C | Language::Cpp => {
                !it.is_private && pattern!(r"\.h\w*$").is_match(self.path)
            }
            _ if name.starts_with(['_', '#']) || says("private") || says("protected") => false,
            _ => {
                owner.is_some()
                    || says("export")
                    || says("exports")
                    || self.exported.contains(&name)
            }
        }
    }
}
