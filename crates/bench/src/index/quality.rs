//! How right an index's answers are.

use std::collections::BTreeSet;

use provost_core::Result;

use super::indexer::{Found, Indexer, Place};
use super::reference::{Issue, Reference, Symbol};
use super::{Indexers, NAMES};
use crate::table::{Table, Target};

pub(super) fn definitions(indexers: &Indexers, known: &Reference, misses: bool) -> Result<Table> {
    let all = &known.definitions;
    let mut table = Table::of_figures(&format!("Definitions, of {}", all.len()), NAMES);
    let answers = indexers.try_map(|indexer| {
        let answers = all.iter().map(|it| {
            let is_found = indexer.definitions(&it.name)?.contains(&it.place);
            Ok([is_found, indexer.definitions(&it.qualified_name)?.first() == Some(&it.place)])
        });
        answers.collect::<Result<Vec<_>>>()
    })?;
    let count = |way: usize| answers.map(|all| all.iter().filter(|it| it[way]).count() as f64);
    let found = count(0);
    table.figure("found by name", found.cells(0), Target::AtLeast(all.len() as f64), found.ours);
    table.fact("first for the qualified name", count(1).cells(0));
    for (it, [is_found, is_first]) in all.iter().zip(answers.ours).filter(|_| misses) {
        if !(is_found && is_first) {
            list(if is_found { "not first" } else { "missing" }, &it.qualified_name, &it.place);
        }
    }
    Ok(table)
}

pub(super) fn callers(indexers: &Indexers, known: &Reference, misses: bool) -> Result<Table> {
    let symbols = &known.symbols;
    let mut table = Table::of_figures(&format!("Callers of {} symbols", symbols.len()), NAMES);
    let answers = indexers.try_map(|indexer| {
        symbols.iter().map(|symbol| indexer.callers(&symbol.place)).collect::<Result<Vec<_>>>()
    })?;
    let score = |group: Option<&str>, guesses: bool| {
        let scores = answers.map(|answers| {
            let answers = symbols.iter().zip(answers);
            let answers = answers.filter(|(it, _)| group.is_none_or(|group| it.group == group));
            recall_and_precision(answers, guesses)
        });
        [scores.map(|score| score[0]), scores.map(|score| score[1])]
    };

    let groups = BTreeSet::from_iter(symbols.iter().map(|symbol| symbol.group.as_str()));
    for (guesses, title) in [(false, "without guesses"), (true, "with guesses")] {
        let [recall, precision] = score(None, guesses);
        for (name, figure, least) in [("recall", recall, 0.92), ("precision", precision, 0.98)] {
            let name = format!("{name}, {title}");
            if guesses {
                table.fact(&name, figure.cells(3));
            } else {
                table.figure(&name, figure.cells(3), Target::AtLeast(least), figure.ours);
            }
        }
        for group in &groups {
            let [recall, precision] = score(Some(group), guesses);
            table.fact(&format!("  {group}: recall"), recall.cells(3));
            table.fact(&format!("  {group}: precision"), precision.cells(3));
        }
    }

    for (symbol, found) in symbols.iter().zip(&answers.ours).filter(|_| misses) {
        let given = scored(symbol, found, false);
        symbol.callers.difference(&given).for_each(|place| list("missing", &symbol.name, place));
        given.difference(&symbol.callers).for_each(|place| list("wrong", &symbol.name, place));
    }
    Ok(table)
}

/// Pooled over the symbols. Where nothing was returned, precision is not a number.
fn recall_and_precision<'a>(
    answers: impl Iterator<Item = (&'a Symbol, &'a Vec<Found>)>,
    guesses: bool,
) -> [f64; 2] {
    let (mut right, mut wanted, mut given) = (0, 0, 0);
    for (symbol, found) in answers {
        let places = scored(symbol, found, guesses);
        right += places.intersection(&symbol.callers).count();
        wanted += symbol.callers.len();
        given += places.len();
    }
    [wanted, given].map(|all| right as f64 / all as f64)
}

/// The results about which the reference has something to say.
fn scored(symbol: &Symbol, found: &[Found], guesses: bool) -> BTreeSet<Place> {
    let is_covered = |Place { path, .. }: &Place| {
        path.ends_with(".py") && (path.starts_with("django/") || path.starts_with("tests/"))
    };
    let places = found.iter().filter(|found| guesses || !found.guess).map(|found| &found.place);
    places.filter(|it| is_covered(it) && !symbol.unresolved.contains(it)).cloned().collect()
}

pub(super) fn search(indexers: &Indexers, known: &Reference, misses: bool) -> Result<Table> {
    let issues = &known.issues;
    let title = format!("The file that each of {} issues needed, among all files", issues.len());
    let mut table = Table::of_figures(&title, NAMES);
    let ranks = indexers.try_map(|&indexer| {
        issues.iter().map(|issue| rank(indexer, issue)).collect::<Result<Vec<_>>>()
    })?;
    let mean = |worth: &dyn Fn(u32) -> f64| {
        let sum =
            |ranks: &[Option<u32>]| ranks.iter().flatten().fold(0.0, |sum, &it| sum + worth(it));
        ranks.map(|ranks| sum(ranks) / issues.len() as f64)
    };
    let top = |most| mean(&|rank| f64::from(rank <= most));
    table.fact("first", top(1).cells(3));
    table.figure("in the top 5", top(5).cells(3), Target::AtLeast(0.85), top(5).ours);
    table.fact("in the top 10", top(10).cells(3));
    table.fact("mean reciprocal rank", mean(&|rank| 1.0 / f64::from(rank)).cells(3));
    for (issue, rank) in issues.iter().zip(&ranks.ours).filter(|_| misses) {
        if rank.is_none_or(|rank| rank > 5) {
            println!("    not in the top 5: {} {}", issue.instance_id, issue.gold_file);
        }
    }
    Ok(table)
}

/// The place of the needed file among the distinct files of one search, counted from 1.
fn rank(indexer: &dyn Indexer, issue: &Issue) -> Result<Option<u32>> {
    let (paths, mut seen) = (indexer.search(&issue.problem_statement)?, BTreeSet::new());
    let mut ranked = paths.iter().filter(|path| seen.insert(*path)).zip(1..);
    Ok(ranked.find(|(path, _)| **path == issue.gold_file).map(|(_, rank)| rank))
}

fn list(fault: &str, name: &str, Place { path, line }: &Place) {
    println!("    {fault}: {name} {path}:{line}");
}
