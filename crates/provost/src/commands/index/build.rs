//! `provost index build`, `snapshot` and `status`

use std::collections::BTreeMap;
use std::time::Instant;

use provost_core::Result;
use provost_engine::CodeIndex;
use provost_index::vectors::Filled;
use provost_index::view::{Flaw, Totals, View};
use serde::Serialize;

use super::progress::indexing;
use crate::cli::Context;
use crate::show::{self, count};
use crate::terminal::{inert, one_line};

/// How many paths `status` shows for each reason. Its JSON has them all.
const EXAMPLES: usize = 3;

#[derive(Serialize)]
struct Built<'a> {
    root: String,
    commit: Option<&'a str>,
    #[serde(flatten)]
    totals: Totals,
    parsed: usize,
    skipped: BTreeMap<Flaw, usize>,
    partial: BTreeMap<Flaw, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vectors: Option<Filled>,
}

pub(super) fn build(context: &Context, code: &CodeIndex, no_vectors: bool) -> Result<()> {
    let began = Instant::now();
    let view = indexing(|progress| code.index.refresh(&code.tree, progress))?;
    let vectors = if no_vectors { None } else { super::vectors::fill(context, code, &view)? };
    Built { vectors, ..Built::new(code, &view, None) }.print(context, began);
    Ok(())
}

pub(super) fn snapshot(context: &Context, code: &CodeIndex, rev: &str) -> Result<()> {
    let (began, commit) = (Instant::now(), code.at(rev)?);
    let view = indexing(|progress| code.index.snapshot(&commit, progress))?;
    Built::new(code, &view, commit.commit_id()).print(context, began);
    Ok(())
}

pub(super) fn status(context: &Context, code: &CodeIndex) -> Result<()> {
    #[derive(Serialize)]
    struct Status<'a> {
        #[serde(flatten)]
        built: Built<'a>,
        folder: String,
        bytes: u64,
        snapshots: Vec<String>,
        paths: &'a provost_index::view::Census,
    }
    let view = indexing(|progress| code.index.refresh(&code.tree, progress))?;
    let status = Status {
        built: Built::new(code, &view, None),
        folder: code.index.folder().display().to_string(),
        bytes: code.index.bytes(),
        snapshots: code.index.snapshots(),
        paths: view.census(),
    };
    context.print(&status, || {
        let Totals { files, chunks, .. } = view.totals();
        let mut rows = vec![
            ("project", status.built.root.clone()),
            ("indexed", format!("{} in {}", count(files, "file"), count(chunks, "chunk"))),
            ("stored", format!("{:.1} MB in {}", status.bytes as f64 / 1e6, status.folder)),
        ];
        rows.extend(status.snapshots.iter().map(|commit| ("snapshot", commit.clone())));
        for (title, flawed) in
            [("skipped", &status.paths.skipped), ("in part", &status.paths.partial)]
        {
            rows.extend(flawed.iter().map(|(flaw, paths)| {
                let some: Vec<_> = paths.iter().take(EXAMPLES).map(|it| one_line(it, 60)).collect();
                let more = if paths.len() > EXAMPLES { ", …" } else { "" };
                (title, format!("{} {}: {}{more}", paths.len(), flaw.label(), some.join(", ")))
            }));
        }
        let rows = rows.into_iter().map(|(title, text)| vec![title.to_owned(), inert(text)]);
        show::table(&rows.collect::<Vec<_>>(), "")
    });
    Ok(())
}

impl<'a> Built<'a> {
    fn new(code: &CodeIndex, view: &View, commit: Option<&'a str>) -> Self {
        let counts = |flawed: &BTreeMap<Flaw, Vec<String>>| {
            flawed.iter().map(|(flaw, paths)| (*flaw, paths.len())).collect()
        };
        Self {
            root: code.root.display().to_string(),
            commit,
            totals: view.totals(),
            parsed: view.parsed(),
            skipped: counts(&view.census().skipped),
            partial: counts(&view.census().partial),
            vectors: None,
        }
    }

    fn print(&self, context: &Context, began: Instant) {
        context.print(self, || {
            let mut lines = vec![format!(
                "indexed {} of {} in {} ({} parsed)",
                count(self.totals.files, "file"),
                self.commit.map_or_else(|| inert(&self.root), |id| format!("commit {id:.12}")),
                show::duration(began.elapsed().as_millis()),
                self.parsed,
            )];
            for (title, flawed) in [("skipped", &self.skipped), ("in part", &self.partial)] {
                let counts = flawed.iter().map(|(flaw, files)| format!("{files} {}", flaw.label()));
                if !flawed.is_empty() {
                    lines.push(format!("{title}: {}", counts.collect::<Vec<_>>().join(", ")));
                }
            }
            lines.extend(self.vectors.map(|Filled { done, total, computed }| {
                format!("vectors: {done} of {} ({computed} computed)", count(total, "chunk"))
            }));
            lines.join("\n")
        });
    }
}
