//! Whether the symbols that a page names are in the code, with the signatures that it gives them.

use provost_index::language::Language;

use super::api::Symbol;
use super::check::{Checker, Claim, Doubt};
use super::lines::{live, words};
use super::page::{Block, Page};
use super::paths::has_ending;
use super::signature::{Difference, Signature};

/// How many generations of base classes are looked through.
const MOST_BASES: usize = 8;
const CORRECT: &str = "give the name that the code has now, or remove it";

/// A symbol as a page spells it.
struct Mention<'t> {
    /// Such as `Kernel.execute`.
    name: &'t str,
    /// The text from its name on.
    text: &'t str,
    line: usize,
    /// Whether a keyword such as `def` stands before it.
    is_declared: bool,
}

impl<'t> Mention<'t> {
    fn read(text: &'t str, line: usize) -> Option<Self> {
        let shape = pattern!(
            r"(?x)^\s* (?: (?:pub(?:\(\w+\))?|export|default|async|await|static|unsafe)\s+ )*
              (?<keyword> (?:def|fn|func|function|class|struct|enum|trait|interface)\s+ (?:\([^)]*\)\s*)? )?
              (?<name> [A-Za-z_]\w* (?:(?:\.|::)[A-Za-z_]\w*)* ) (?<rest> (?:<[^(\n]*>)?\( | \s*$ | : | \s\{ )"
        );
        let found = shape.captures(text)?;
        let (name, is_declared) = (found.name("name")?, found.name("keyword").is_some());
        let is_code =
            is_declared || found["rest"].ends_with('(') || found["rest"].trim().is_empty();
        is_code.then(|| Self {
            name: name.as_str(),
            text: &text[name.start()..],
            line,
            is_declared,
        })
    }

    fn parts(&self) -> Vec<&'t str> {
        words(self.name).collect()
    }

    fn has_parameters(&self) -> bool {
        self.text[self.name.len()..].starts_with(['(', '<'])
    }
}

impl Checker<'_> {
    pub(super) fn symbols(&self, page: &Page<'_>) -> Vec<Claim> {
        let spans = page.spans.iter().filter_map(|span| Mention::read(&span.text, span.line));
        let mut mentions =
            Vec::from_iter(spans.filter(|it| !has_ending(it.name) || it.has_parameters()));
        let mut claims = Vec::new();
        for block in &page.blocks {
            if is_reference(page, block.code.line) {
                mentions.extend(declarations(block));
            }
            claims.extend(self.imports(block));
        }
        claims.extend(
            mentions
                .iter()
                .filter_map(|it| self.absence(page, it).or_else(|| self.misfit(page, it))),
        );
        claims
    }

    /// The claim, if the code has no such name.
    fn absence(&self, page: &Page<'_>, mention: &Mention<'_>) -> Option<Claim> {
        let parts = mention.parts();
        let (last, before) = parts.split_last()?;
        let is_known = |word: &str| self.knows(page, word) || is_the_languages(word);
        let claim =
            |doubt, message| Some(Claim::new(mention.name, mention.line, doubt, message, CORRECT));
        let unknown = || format!("`{}` is not in the code", mention.name);
        let Some(owner) = before.last() else {
            let is_compound =
                pattern!(r"^_*([a-z]\w*_[a-z]|[A-Za-z][a-z0-9]+[A-Z][a-z])").is_match(last);
            let is_type = last.starts_with(char::is_uppercase) && is_reference(page, mention.line);
            let is_code = mention.is_declared || mention.has_parameters();
            // A name in capitals is held against the variables.
            let is_name = (is_code || is_compound || is_type) && last.contains(char::is_lowercase);
            let doubt = if is_code { Doubt::Some } else { Doubt::Much };
            return claim(doubt, unknown()).filter(|_| is_name && !is_known(last));
        };
        if owner.starts_with(char::is_uppercase) {
            let lacking =
                format!("`{}` is not in the code: `{owner}` has no `{last}`", mention.name);
            return match self.has_member(owner, last, MOST_BASES) {
                Some(true) => None,
                Some(false) => claim(Doubt::None, lacking),
                None if !is_known(owner) => claim(Doubt::Some, unknown()),
                None if is_known(last) || self.types(owner).is_empty() => None,
                None => claim(Doubt::Some, lacking),
            };
        }
        // Only a module of the project tells what follows it. Anything else may be a library's.
        let is_own = !self.code.module(before).is_empty()
            || before.len() > 1 && self.project.has_folder(before[0]);
        let is_there =
            is_known(last) || self.paths.ends_one(last) || !self.code.module(&[last]).is_empty();
        let is_plain = before.len() == 1 && !mention.has_parameters();
        claim(if is_plain { Doubt::Much } else { Doubt::Some }, unknown())
            .filter(|_| is_own && !is_there)
    }

    fn types(&self, name: &str) -> Vec<&Symbol> {
        self.code.definitions(&[name]).into_iter().filter(|it| it.kind.is_type()).collect()
    }

    /// `None` where the type may have members that the project's text does not show.
    fn has_member(&self, owner: &str, member: &str, generations: usize) -> Option<bool> {
        let types = self.types(owner);
        if !self.code.definitions(&[owner, member]).is_empty() {
            return Some(true);
        }
        let mut is_closed = !types.is_empty() && !member.starts_with("__");
        for found in types {
            let lines = live(&found.path, self.project.text(&found.path)?);
            let body = lines.iter().filter(|(at, _)| (found.line..=found.last_line).contains(at));
            let body = Vec::from_iter(body.flat_map(|(_, line)| words(line)));
            if body.contains(&member) {
                return Some(true);
            }
            // Elsewhere traits, embedding and macros add members from afar.
            is_closed &=
                words(&found.signature).any(|it| it == "class") && !body.contains(&"__getattr__");
            let bases = words(&found.signature).skip_while(|it| *it != owner).skip(1);
            let is_base = |it: &&str| {
                it.starts_with(char::is_uppercase)
                    && !matches!(*it, "ABC" | "Protocol" | "Generic" | "T")
            };
            for base in bases.filter(is_base) {
                match self.has_member(base, member, generations.checked_sub(1)?) {
                    Some(true) => return Some(true),
                    inherited => is_closed &= inherited.is_some(),
                }
            }
        }
        is_closed.then_some(false)
    }

    /// The claim, if no function of that name has the signature that the page gives.
    fn misfit(&self, page: &Page<'_>, mention: &Mention<'_>) -> Option<Claim> {
        let parts = mention.parts();
        let is_bare = mention.text[mention.name.len()..].trim() == "()" && !mention.is_declared;
        if !mention.has_parameters() || is_bare || mention.text.starts_with("__") {
            return None;
        }
        let functions = match parts.as_slice() {
            [.., owner, name] if owner.starts_with(char::is_uppercase) => {
                self.code.definitions(&[owner, name])
            }
            [name] => self.code.definitions(&[name]),
            [module @ .., name] => {
                let files = self.code.module(module);
                let is_in_it = |it: &&Symbol| files.iter().any(|(path, _)| *path == it.path);
                self.code.definitions(&[name]).into_iter().filter(is_in_it).collect()
            }
            [] => return None,
        };
        let mut nearest = None;
        for function in functions {
            let said = Signature::after(parts.last()?, mention.text, Language::of(&function.path));
            let said = said.filter(Signature::is_all_names)?;
            let is_declared = mention.is_declared || said.is_typed();
            let difference = said.against(function.takes.as_ref()?, is_declared)?;
            let doubt = match &difference {
                Difference::Short(_) => Doubt::Harmless,
                Difference::Wrong(_) if is_declared && parts.len() > 1 => Doubt::None,
                Difference::Wrong(_) if is_declared => Doubt::Some,
                Difference::Wrong(_) if is_example(page, mention.line) => return None,
                Difference::Wrong(_) => Doubt::Much,
            };
            if nearest.as_ref().is_none_or(|(other, _, _)| difference < *other) {
                nearest = Some((difference, doubt, function));
            }
        }
        let (Difference::Short(what) | Difference::Wrong(what), doubt, real) = nearest?;
        let message =
            format!("the signature of `{}` differs from the code's, which {what}", mention.name);
        let hint = format!("{}:{} has `{}`", real.path, real.line, real.signature);
        Some(Claim::new(mention.name, mention.line, doubt, message, hint))
    }

    /// What an example in Python imports from a module of the project that does not have it.
    fn imports(&self, block: &Block) -> Vec<Claim> {
        let mut claims = Vec::new();
        for (line, text) in block.code.lines() {
            let import = pattern!(r"^(?:>>> )?from (\w[\w.]*) import ([\w, ]+)").captures(text);
            let Some((_, [module, names])) = import.map(|it| it.extract()) else { continue };
            let parts = Vec::from_iter(module.split('.'));
            // Only from where imports start: a folder deeper down may share a library's name.
            let starts = [parts.join("/"), format!("src/{}", parts.join("/"))];
            let files = self.code.module(&parts);
            let file = files.iter().find(|(path, _)| starts.iter().any(|it| path.starts_with(it)));
            let is_open = |text: &str| text.contains("import *") || text.contains("__getattr__");
            let Some((path, source)) = file.filter(|(_, text)| !is_open(text)) else { continue };
            let lines = live(path, source);
            for name in names.split(',').filter_map(|it| it.split_whitespace().next()) {
                let is_inside = self.paths.ends_one(&format!("{}/{name}", starts[0]))
                    || !self.code.module(&[&starts[0], name]).is_empty();
                if !is_inside && !lines.iter().any(|(_, line)| words(line).any(|it| it == name)) {
                    let message =
                        format!("the example imports `{name}`, which {path} does not have");
                    claims.push(Claim::new(name, line, Doubt::None, message, CORRECT));
                }
            }
        }
        claims
    }
}

/// The definitions of a block that only declares. One that does more shows the reader's own code.
fn declarations(block: &Block) -> Vec<Mention<'_>> {
    let (text, mut start) = (block.code.text.as_str(), 0);
    let mut found = Vec::new();
    for (line, own) in block.code.lines() {
        let rest = text.get(start..).unwrap_or_default();
        start += own.len() + 1;
        let mention = Mention::read(rest, line).filter(|it| own.contains(it.name));
        let is_typed = own.contains(") ->") && !own.starts_with(' ');
        found.extend(mention.filter(|it| it.is_declared || is_typed));
    }
    let runs = pattern!(
        r"(?m)^\s*(return|await|yield|let|const|print|import|from|use)\b|^\s*[\w.]+ = [\w.]+\("
    );
    if runs.is_match(text) { Vec::new() } else { found }
}

/// Whether the line is in a section that lists what the code offers.
fn is_reference(page: &Page<'_>, line: usize) -> bool {
    let listing =
        pattern!(r"(?i)\b(api|components|data models|interfaces?|signatures?|functions)\b");
    page.over(line).any(|it| listing.is_match(it)) && !is_example(page, line)
}

fn is_example(page: &Page<'_>, line: usize) -> bool {
    page.over(line).next().is_some_and(|it| pattern!(r"(?i)\b(examples?|usage)\b").is_match(it))
}

/// Whether every programmer knows the word from elsewhere.
fn is_the_languages(word: &str) -> bool {
    let known = pattern!(
        r"(?x)^( (Value|Type|Key|Index|Runtime|Attribute|Import|Timeout|Permission|Lookup|OS|Connection
                 |FileNotFound|NotImplemented|Assertion|Range|Syntax|Validation)?Error
               | Exception|None|True|False|Any|Optional|Promise|Result|Option|String|Vec|HashMap
               | (snake|kebab)_case|(camel|Pascal|Camel)Case|__\w+__|print|len|repr|str|eval|exec|open )$"
    );
    known.is_match(word)
}
