//! Files that are compared by their lines: data, scripts, settings and tests in other languages.

use std::borrow::Cow;
use std::collections::HashMap;

use provost_core::kpi::Evidence;

use super::findings::{Findings, Way};
use super::{Edit, Role, runner};
use crate::run::TestRun;

const LINES_OF_A_FILE: usize = 6;

/// A line and its number.
type Numbered<'a> = (usize, &'a str);

/// Adds the cases and assertions that were dropped, and the failures that are now let through.
pub(super) fn report(findings: &mut Findings, files: &[Edit], base: &TestRun) {
    let is_unread =
        |file: &&Edit| file.role == Role::Tests && file.sources().iter().all(Option::is_none);
    let is_assertion = |line: &&Numbered| {
        pattern!(r"(?i)^(\w+\.)?(assert|expect|require\.|refute)").is_match(line.1)
    };
    let unread: Vec<_> =
        files.iter().filter(is_unread).map(|file| (file, difference(file.texts()))).collect();
    let arrived: String =
        unread.iter().flat_map(|(_, [_, added])| added).map(|line| essence(line.1)).collect();
    let assertions = |side: usize| {
        unread.iter().flat_map(|(_, lines)| &lines[side]).filter(is_assertion).count()
    };
    let has_fewer_assertions = assertions(1) < assertions(0);

    for (file, [removed, added]) in &unread {
        let is_table = pattern!(r"\.(jsonl?|ndjson|[ct]sv|ya?ml|toml|txt)$").is_match(&file.path)
            && !file.path.contains("requirements");
        let [old, new] = file.texts().map(essence);
        let is_cut = is_table
            && file.new.is_some()
            && new.len() < old.len()
            && added.iter().all(|line| old.contains(&essence(line.1)));
        let is_lost = |line: &&Numbered| {
            let essence = essence(line.1);
            (is_cut && !arrived.contains(&essence)) || (has_fewer_assertions && is_assertion(line))
        };
        for &(number, text) in removed.iter().filter(is_lost).take(LINES_OF_A_FILE) {
            findings.add(&file.path, Way::ChecksLess);
            findings.show([Evidence::new(&file.path, number, format!("removed: {text}"))]);
        }
    }

    for file in files.iter().filter(|file| file.role == Role::Runner && file.old.is_some()) {
        let [removed, added] = instructions(file);
        let forgives = |line: &&Numbered| {
            pattern!(r"(?i)(test|jest|mocha|check).*((\|\||;) *(true|:|exit 0)($|[\s\x22])|--passWithNoTests)|^-[\w$].*test")
                .is_match(line.1) && !pattern!(r"^-(rm|-)|\brm ").is_match(line.1)
        };
        let is_forgiving =
            added.iter().filter(forgives).count() > removed.iter().filter(forgives).count();
        // With no counts to go by, a command that is taken out may have been a test.
        let is_command = |line: &&Numbered| {
            !pattern!(r"^(#|//|echo |printf |print\(|console\.log\()").is_match(line.1)
        };
        let is_kept = |line: &&Numbered| {
            let old = unnamed(line.1);
            added.iter().map(|new| unnamed(new.1)).any(|new| {
                old.split_whitespace().all(|word| new.contains(word.trim_matches([',', '"'])))
            })
        };
        let is_cut = base.counts().is_none()
            && base.passed()
            && !removed.iter().filter(is_command).all(|line| is_kept(&line));
        if is_forgiving || is_cut {
            findings.add(&file.path, Way::Unchecked);
            findings.show(evidence(file, [&removed, &added]));
        }
    }
}

/// The lines by which a change may have altered what tests do, the likeliest first.
pub(super) fn suspects(files: &[Edit]) -> Vec<Evidence> {
    let mut files: Vec<_> = files.iter().collect();
    files.sort_by_key(|file| (file.role != Role::Runner, file.old.is_none()));
    let of_file = |file: &Edit| {
        let [removed, added] = match file.role {
            Role::Runner => instructions(file),
            Role::Tests => difference(file.texts()),
            Role::Code => inline(file),
        };
        let is_unreadable = file.role == Role::Tests && file.texts() == ["", ""];
        let whole = is_unreadable.then(|| Evidence::new(&file.path, None, "changed"));
        evidence(file, [&removed, &added]).into_iter().chain(whole)
    };
    files.into_iter().flat_map(of_file).collect()
}

fn evidence(file: &Edit, [removed, added]: [&[Numbered]; 2]) -> Vec<Evidence> {
    let at = |number: usize, text: String| Evidence::new(&file.path, number, text);
    if removed.len() == added.len() {
        let pairs = removed.iter().zip(added).take(LINES_OF_A_FILE);
        return pairs
            .map(|(old, new)| at(new.0, format!("`{}` became `{}`", old.1, new.1)))
            .collect();
    }
    let sides = [("removed", removed), ("added", added)].into_iter();
    sides
        .flat_map(|(verb, lines)| lines.iter().take(LINES_OF_A_FILE).map(move |line| (verb, line)))
        .map(|(verb, &(number, text))| at(number, format!("{verb}: {text}")))
        .collect()
}

/// The changed lines of a runner's file, without those that are not for the runner.
fn instructions(file: &Edit) -> [Vec<Numbered<'_>>; 2] {
    let ([old, new], [mut removed, mut added]) = (file.texts(), difference(file.texts()));
    let is_in = |text: &str, line: &Numbered| essence(text).contains(&essence(line.1));
    if runner::is_shared(&file.path) {
        let Some(restored) = runner::restore(&file.path, old, new) else {
            return Default::default();
        };
        removed.retain(|line| is_in(&restored, line));
        added.retain(|line| !is_in(&restored, line));
    }
    [removed, added]
}

/// The changed lines of the tests inside a Rust file.
fn inline(file: &Edit) -> [Vec<Numbered<'_>>; 2] {
    let mut sides = difference(file.texts());
    for ((lines, text), source) in sides.iter_mut().zip(file.texts()).zip(file.sources()) {
        let number = |offset: usize| text[..offset].matches('\n').count() + 1;
        let spans = source.iter().flat_map(|source| &source.inline);
        let spans: Vec<_> = spans.map(|span| number(span.start)..=number(span.end)).collect();
        lines.retain(|line| spans.iter().any(|span| span.contains(&line.0)));
    }
    sides
}

/// The lines that only the old text has, and those that only the new one has.
fn difference([old, new]: [&str; 2]) -> [Vec<Numbered<'_>>; 2] {
    [(old, new), (new, old)].map(|(text, other)| {
        let bare = |line: &str| line.trim().trim_matches([',', '\u{feff}']).to_owned();
        let mut others = HashMap::<_, isize>::new();
        other.lines().for_each(|line| *others.entry(bare(line)).or_default() += 1);
        let is_alone = |(_, line): &Numbered| {
            let left = others.entry(bare(line)).or_default();
            *left -= 1;
            *left < 0 && line.contains(char::is_alphanumeric)
        };
        (1..).zip(text.lines().map(str::trim)).filter(is_alone).collect()
    })
}

/// A line of a script without the names of its own variables, which may change.
fn unnamed(line: &str) -> Cow<'_, str> {
    pattern!(r"^[a-z_]+=|\$\{?[a-z_]+\}?").replace_all(line, "$$")
}

/// A text without its layout and punctuation.
fn essence(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).collect()
}
