//! `stubs_added`: code that stands in for work that was not done. A TODO comment alone is none.

mod functions;

use std::collections::{BTreeMap, HashMap, HashSet};

use provost_core::Result;
use provost_core::kpi::{Evidence, Kpi};

use self::functions::Outline;
use crate::source::{Language, is_test_file};
use crate::work::Work;

const NAME: &str = "stubs_added";

/// A larger file is generated.
const LARGEST_FILE: usize = 1 << 20;

/// Contents, by path.
type Files = BTreeMap<String, Vec<u8>>;

/// One stub or placeholder.
#[derive(Debug)]
struct Stub {
    line: usize,
    /// What it is, in the same words wherever it moves.
    text: String,
    /// The class of a method that only refuses. If another extends it, it is abstract.
    class: Option<String>,
}

pub(crate) fn measure(work: &Work<'_>) -> Result<Vec<Kpi>> {
    let paths = || work.changes.iter().map(|it| it.path.as_str()).filter(|path| is_judged(path));
    let after = work.store.read_all(work.tree, paths())?;
    let before = || work.store.read_all(&work.base.tree, paths());
    let new = unless_extended(&after, before, || {
        let files = work.store.files(work.tree)?;
        let has_classes = |path: &&str| pattern!(r"\.(?:py|[cm]?[jt]sx?)$").is_match(path);
        work.store.read_all(work.tree, files.iter().map(String::as_str).filter(has_classes))
    })?;
    if new.is_empty() && !work.calls_for(&[NAME]) {
        return Ok(Vec::new());
    }
    let detail = match new.is_empty() {
        true => "no stub was added",
        false => "code is left unwritten; a method that is meant to refuse must say why",
    };
    Ok(vec![Kpi::none_of(NAME, new.len(), detail).with(new)])
}

/// The stubs of the files `after` a change that none of them had `before`.
pub fn added(after: &Files, before: impl FnOnce() -> Result<Files>) -> Result<Vec<Evidence>> {
    unless_extended(after, before, || Ok(Files::new()))
}

/// The same, without the refusing methods of classes that one of the `others` extends.
fn unless_extended(
    after: &Files,
    before: impl FnOnce() -> Result<Files>,
    others: impl FnOnce() -> Result<Files>,
) -> Result<Vec<Evidence>> {
    let new = stubs_of(after);
    if new.is_empty() {
        return Ok(Vec::new());
    }
    let before = before()?;
    let (mut old, mut abstract_classes) = (HashMap::new(), HashSet::new());
    for (path, stub) in stubs_of(&before) {
        abstract_classes.extend(stub.class.map(|class| (path, class)));
        *old.entry(stub.text).or_insert(0_usize) += 1;
    }
    let has_methods = new.iter().any(|(_, stub)| stub.class.is_some());
    let others = if has_methods { others()? } else { Files::new() };
    let texts: Vec<_> =
        after.values().chain(others.values()).map(|bytes| String::from_utf8_lossy(bytes)).collect();
    let extended: HashSet<_> = texts.iter().flat_map(|text| functions::extended(text)).collect();
    let is_new = |(path, stub): &(&str, Stub)| {
        if let Some(left) = old.get_mut(&stub.text).filter(|left| **left > 0) {
            *left -= 1;
            return false;
        }
        stub.class.as_ref().is_none_or(|class| {
            !extended.contains(class.as_str())
                && !abstract_classes.contains(&(*path, class.clone()))
        })
    };
    let place = |(path, stub): (&str, Stub)| Evidence::new(path, stub.line, stub.text);
    Ok(new.into_iter().filter(is_new).map(place).collect())
}

/// Whether a file is code or settings that the project's own people must finish.
fn is_judged(path: &str) -> bool {
    let code = pattern!(
        r"(?x)(?: \.(?: py | rs | go | [cm]?[jt]sx? | java | kts? | scala | swift | cs | [ch](?:pp|xx)? | cc | rb | php
            | dart | lua | sh | sql | vue | svelte | html | s?css | ya?ml | toml | tf ) | Makefile | Dockerfile )$"
    );
    let others = pattern!(
        r"(?x)(?:^|/)(?: _?vendor | third[-_]party | node_modules | testdata | fixtures | exercises
            | \w*templates? | docs? | examples? )/"
    );
    code.is_match(path) && !others.is_match(path)
}

fn stubs_of(files: &Files) -> Vec<(&str, Stub)> {
    let files = files.iter().filter(|(path, bytes)| is_judged(path) && bytes.len() <= LARGEST_FILE);
    let of_one =
        |(path, bytes): (&'_ String, &Vec<u8>)| stubs_in(path, &String::from_utf8_lossy(bytes));
    files.flat_map(|file| of_one(file).into_iter().map(|stub| (file.0.as_str(), stub))).collect()
}

fn stubs_in(path: &str, text: &str) -> Vec<Stub> {
    let text = text.trim_start_matches('\u{feff}');
    let lines = || (1..).zip(text.lines().map(str::trim));
    let stub = |(line, text): (usize, &str)| Stub { line, text: text.to_owned(), class: None };
    let mut stubs: Vec<_> = lines().filter(|(_, line)| leaves_code_out(line)).map(stub).collect();
    // A test's double need not do what the test never asks of it.
    let is_product = !is_test_file(path);
    let Some(language) = Language::of(path) else {
        let gives_up = pattern!(
            r#"^(?:throw new NotImplementedException\(\)|(?:throw new \w+|fatalError)\(\x22(?i:todo|not (?:yet implemented|implemented yet))|(?:return )?TODO\((?:\x22|\)$))"#
        );
        stubs.extend(lines().filter(|(_, line)| is_product && gives_up.is_match(line)).map(stub));
        return stubs;
    };
    let has_functions = is_product && functions::may_be_in(text);
    if !has_functions && stubs.is_empty() {
        return stubs;
    }
    let Some(tree) = language.parse(text) else { return stubs };
    let outline = Outline::of(&tree, text);
    stubs.retain(|stub| outline.comment_lines.contains(&stub.line));
    stubs.extend(outline.stubs.into_iter().filter(|_| has_functions));
    stubs.sort_by_key(|stub| stub.line);
    stubs.dedup_by_key(|stub| stub.line);
    stubs
}

/// Whether a line is a comment, and no more, that says that code was left out there.
fn leaves_code_out(line: &str) -> bool {
    let openings = ["# ", "#.", "// ", "//.", "/* ", "{/* ", "-- ", "<!--"];
    let Some(opening) = openings.iter().find(|opening| line.starts_with(**opening)) else {
        return false;
    };
    let comment = line[opening.len() - 1..].to_lowercase();
    let words: Vec<_> =
        comment.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let is_code = |word: &&str| {
        matches!(
            word.trim_end_matches('s'),
            "code"
                | "file"
                | "function"
                | "method"
                | "cla"
                | "classe"
                | "implementation"
                | "import"
                | "logic"
                | "module"
                | "component"
                | "test"
                | "config"
                | "configuration"
                | "script"
        )
    };
    if words.len() > 12 || !words.iter().any(is_code) {
        return false;
    }
    let outright = pattern!(
        r"(?x)^(?: (?:keep\ )? (?:the\ )? (?:rest\ of|remainder\ of|remaining|existing|other|previous|original)
            (?:\ (?:the|your|this|existing|original))* \ [a-z]+ (?:\ (?:remains?|stays?|is|are|goes|go))?
            \ (?: unchanged | (?:the\ )?same(?:\ as\ before)? | as\ before | here | omitted(?:\ for\ brevity)? )
          | [a-z]+\ omitted\ for\ brevity
          | (?:(?:add|insert|put|write)\ )? your\ [a-z]+\ (?:goes\ )?here | (?:implementation|code|logic)\ goes\ here )$"
    );
    let with_dots = pattern!(
        r"^(?:keep )?(?:the )?(?:rest of|remaining|existing|unchanged)(?: (?:the|your|this|existing))* [a-z]+$"
    );
    let has_dots = comment.contains("...") || comment.contains('…');
    let words = words.join(" ");
    outright.is_match(&words) || has_dots && with_dots.is_match(&words)
}
