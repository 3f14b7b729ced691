//! What a pack costs beside the files that it replaces, and how often it holds the needed one.

use provost_core::Result;
use serde::Deserialize;

use super::provost::Provost;
use super::reference::Reference;
use crate::table::Table;

/// What `provost index pack` prints.
#[derive(Deserialize)]
pub(super) struct Pack {
    pieces: Vec<Piece>,
    tokens: u64,
    whole_file_tokens: u64,
}

#[derive(Deserialize)]
struct Piece {
    path: String,
    form: String,
}

pub(super) fn packs(provost: &Provost<'_>, known: &Reference) -> Result<Table> {
    let issues = &known.issues;
    let title = format!("The packs for {} issues; a token is four bytes", issues.len());
    let table = Table::of_figures(&title, ["pack", "whole files"]);
    let packs = issues.iter().map(|issue| provost.pack(&issue.problem_statement));
    let packs = packs.collect::<Result<Vec<_>>>()?;

    let sizes = [|it: &Pack| it.tokens, |it: &Pack| it.whole_file_tokens].map(|size| {
        let mut sizes: Vec<u64> = packs.iter().map(size).collect();
        sizes.sort_unstable();
        sizes
    });
    let row = |name, figure: fn(&[u64]) -> u64| {
        table.fact(name, sizes.each_ref().map(|sizes| figure(sizes).to_string()));
    };
    row("tokens, mean", |sizes| sizes.iter().sum::<u64>() / sizes.len() as u64);
    row("tokens, median", |sizes| sizes[sizes.len() / 2]);
    row("tokens, most", |sizes| sizes[sizes.len() - 1]);

    for (name, form) in [("needed file in a snippet", "snippet"), ("needed file in any form", "")] {
        let holding = packs.iter().zip(issues).filter(|(pack, issue)| {
            pack.pieces.iter().any(|it| it.path == issue.gold_file && it.form.starts_with(form))
        });
        let share = holding.count() as f64 / issues.len() as f64;
        table.fact(name, [format!("{share:.3}"), "-".to_owned()]);
    }
    Ok(table)
}
