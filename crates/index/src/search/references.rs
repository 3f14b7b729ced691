//! The files and definitions that a text names outright: by symbol, dotted module or path.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::query::TITLE;
use crate::facts::{Definition, Facts, Mention};
use crate::view::{FileId, View};

/// The most references that are followed from one text.
const MOST: usize = 128;

/// A symbol that so many files use has half the vote of one that none uses.
const WELL_KNOWN: f32 = 3.0;

/// Something written like code, such as `QuerySet.filter`, `save()` or `src/main.rs:12`.
pub(super) struct Reference<'a> {
    /// The names between its dots, slashes and colons.
    parts: Vec<&'a str>,
    /// The line that follows it, as in a compiler's message or a traceback.
    pub(super) line: Option<u32>,
    is_path: bool,
    in_title: bool,
}

/// The references of a text, each once. A text of one word is taken as a name.
pub(super) fn read(text: &str) -> Vec<Reference<'_>> {
    let is_name = |letter: char| letter.is_alphanumeric() || "_$-".contains(letter);
    let title = text.lines().next().map_or(0, str::len);
    let (mut found, mut seen, mut end) = (Vec::new(), FxHashSet::default(), 0);
    while let Some(gap) = text[end..].find(is_name).filter(|_| found.len() < MOST) {
        let start = end + gap;
        let length = text[start..].find(|letter| !is_name(letter) && !"./\\:".contains(letter));
        end = length.map_or(text.len(), |length| start + length);
        let (before, after) = (&text[..start], &text[end..]);
        let spelling = text[start..end].trim_end_matches(['.', ':']);
        let mut parts: Vec<_> = spelling.split(|letter| !is_name(letter)).collect();
        parts.retain(|part| !part.is_empty());
        let is_code = parts.len() > 1
            || spelling.contains('_')
            || spelling.chars().skip(1).any(char::is_uppercase)
            || spelling.starts_with(char::is_uppercase) && !opens_sentence(before)
            || after.starts_with('(')
            || before.ends_with(['`', '.', '@'])
            || before.ends_with(", in ")
            || spelling.len() == text.len();
        let line = match after.strip_prefix("\", line ") {
            Some(rest) => rest.split(',').next(),
            None => {
                spelling.split(':').find(|part| part.starts_with(|it: char| it.is_ascii_digit()))
            }
        };
        let line = line.and_then(|line| line.parse().ok());
        if is_code && seen.insert((spelling, line)) {
            let is_path = spelling.contains(['/', '\\']) || line.is_some();
            found.push(Reference { parts, line, is_path, in_title: start < title });
        }
    }
    found
}

fn opens_sentence(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with(['.', '!', '?', '\n'])
}

impl<'a> Reference<'a> {
    /// The names in it that may be those of definitions.
    fn symbols(&self) -> &[&'a str] {
        if self.is_path { &[] } else { &self.parts[self.parts.len().saturating_sub(2)..] }
    }

    fn weight(&self) -> f32 {
        if self.in_title { TITLE } else { 1.0 }
    }
}

/// The files that define what is referred to. Each symbol shares one vote among its definitions.
///
/// A file keeps only its best vote, or the largest files would always win.
pub(super) fn definers(
    view: &View,
    references: &[Reference],
    favour_rare: bool,
) -> BTreeMap<FileId, f32> {
    let mut votes = BTreeMap::new();
    let mut seen = FxHashSet::default();
    for reference in references {
        let mut owners = Vec::new();
        for name in reference.symbols() {
            let mut files = view.mentioning(Mention::Defines, name);
            // `Query.clone` means the `clone` that stands with a `Query`, if there is one.
            let is_owned = |file: &FileId| owners.binary_search(file).is_ok();
            let qualified = files.iter().any(is_owned);
            if qualified {
                files.retain(is_owned);
            }
            if !files.is_empty() && seen.insert((name, qualified)) {
                let fame = if favour_rare { users(view, name) as f32 / WELL_KNOWN } else { 0.0 };
                // Stand-ins in tests take nothing from the real definition.
                let is_test = |file: &FileId| view.file(*file).is_test;
                let real = files.iter().filter(|file| !is_test(file)).count();
                for file in &files {
                    let rivals = if is_test(file) { files.len() } else { real };
                    let vote = reference.weight() / (1.0 + fame) / rivals as f32;
                    votes.entry(*file).and_modify(|best| *best = vote.max(*best)).or_insert(vote);
                }
            }
            owners = files;
        }
    }
    votes
}

/// The lines on which a file defines what is referred to. `Cart.clear` means neither `Cart` nor,
/// if `Cart` has one, the `clear` of another type.
pub(super) fn lines(facts: &Facts, references: &[Reference]) -> Vec<u32> {
    let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for definition in &facts.definitions {
        by_name.entry(facts.string(definition.name)).or_default().push(definition);
    }
    let mut lines = Vec::new();
    for symbols in references.iter().map(Reference::symbols) {
        let Some(named) = symbols.last().and_then(|name| by_name.get(name)) else { continue };
        let is_exact = |it: &&&Definition| {
            facts.qualified(it).rsplit('.').take(symbols.len()).eq(symbols.iter().rev().copied())
        };
        let exact: Vec<_> = named.iter().filter(is_exact).copied().collect();
        lines.extend(if exact.is_empty() { named } else { &exact }.iter().map(|it| it.line));
    }
    lines
}

/// About how many files use a name.
fn users(view: &View, name: &str) -> usize {
    let uses = [Mention::Calls, Mention::Imports, Mention::Inherits];
    uses.into_iter().map(|how| view.mentioning(how, name).len()).fold(0, usize::max)
}

/// The files whose paths are referred to, each with the reference and its share of it.
///
/// A path may start anywhere, as that of an installed copy does: the files that match most of its
/// end are meant.
pub(super) fn files<'r>(
    view: &View,
    references: &'r [Reference],
) -> Vec<(FileId, &'r Reference<'r>, f32)> {
    let mut places: FxHashMap<&str, Vec<(usize, usize)>> = FxHashMap::default();
    for (which, reference) in references.iter().enumerate() {
        for (at, part) in reference.parts.iter().enumerate().rev().take(6) {
            places.entry(part).or_default().push((which, at));
        }
    }
    // For each reference, the best match so far: where it ends and how many parts it has.
    let mut best = vec![((0, 0), Vec::new()); references.len()];
    for id in view.ids() {
        let path = &*view.file(id).path;
        let whole = path.rsplit(['/', '.']);
        let stem = whole.clone().skip(1);
        let is_root = matches!(stem.clone().next(), Some("__init__" | "mod" | "index" | "lib"));
        let modules = if view.file(id).language.is_code() { 1 + usize::from(is_root) } else { 0 };
        // A path is spelt whole, or as a module: without its extension, and perhaps its name.
        for dropped in 0..=modules {
            let own = whole.clone().skip(dropped);
            let Some(places) = own.clone().next().and_then(|last| places.get(last)) else {
                continue;
            };
            for &(which, at) in places {
                let spelt = references[which].parts[..=at].iter().rev();
                let length = spelt.zip(own.clone()).take_while(|(a, b)| *a == b).count();
                let (most, files) = &mut best[which];
                if length > 1 && (at, length) >= *most {
                    if (at, length) > *most {
                        files.clear();
                    }
                    *most = (at, length);
                    files.push(id);
                }
            }
        }
    }
    let shares = references.iter().zip(best).flat_map(|(reference, (_, files))| {
        let share = reference.weight() / files.len() as f32;
        files.into_iter().map(move |file| (file, reference, share))
    });
    shares.collect()
}
