//! `provost index def`, `callers`, `impact` and `search`

use std::mem::ManuallyDrop;
use std::path::Component;

use provost_core::Result;
use provost_engine::CodeIndex;
use provost_index::answer::Dependent;
use provost_index::graph::Graph;
use provost_index::search::search;
use provost_index::view::View;
use serde_json::json;

use super::progress::indexing;
use crate::cli::Context;
use crate::show::{self, FAINT, STRONG, paint};
use crate::terminal::{self, inert, one_line};

/// The most columns of a signature or of a way through the graph.
const WIDEST: usize = 200;

/// The tree that is asked.
#[derive(clap::Args)]
pub(super) struct At {
    /// Ask about the files of this commit, not those on the disk
    #[arg(long, value_name = "REV")]
    at: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct Subject {
    /// A name, a dotted suffix such as QuerySet.filter, or the PATH:LINE of a definition
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    symbol: String,
    #[command(flatten)]
    at: At,
}

#[derive(clap::Args)]
pub(super) struct Search {
    /// Words, names, a question, or the whole text of a bug report
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// At most this many results
    #[arg(short, value_name = "N", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    k: u16,
    #[command(flatten)]
    at: At,
}

impl At {
    pub(super) fn ask<T>(
        &self,
        code: &CodeIndex,
        mut question: impl FnMut(&View) -> Result<T>,
    ) -> Result<T> {
        provost_index::enlist_this_thread();
        let tree = self.at.as_ref().map_or_else(|| Ok(code.tree.clone()), |rev| code.at(rev))?;
        let question = |view: &View| question(&never_freed(view.clone()));
        indexing(|progress| code.index.ask(&tree, progress, question))?
    }
}

impl Subject {
    pub(super) fn definitions(&self, context: &Context, code: &CodeIndex) -> Result<()> {
        let results = self.ask(context, code, |graph, symbol| Ok(graph.where_defined(symbol)))?;
        context.print(&json!({ "results": results }), || {
            let rows = results.iter().map(|it| {
                vec![place(&it.path, it.line), inert(&it.name), one_line(&it.signature, WIDEST)]
            });
            table(rows, "no definition has that name; `provost index search` finds near ones")
        });
        Ok(())
    }

    pub(super) fn callers(&self, context: &Context, code: &CodeIndex, depth: u32) -> Result<()> {
        let results = self.ask(context, code, |graph, symbol| graph.who_calls(symbol, depth))?;
        context.print(&json!({ "results": results }), || {
            table(results.iter().map(dependent), "nothing calls it")
        });
        Ok(())
    }

    pub(super) fn impact(&self, context: &Context, code: &CodeIndex, depth: u32) -> Result<()> {
        let impact = self.ask(context, code, |graph, symbol| graph.impact_set(symbol, depth))?;
        context.print(&impact, || {
            table(impact.results.iter().map(dependent), "nothing depends on it")
        });
        if let Some(limit) = &impact.limit {
            terminal::err(show::note(limit));
        }
        Ok(())
    }

    fn ask<T>(
        &self,
        context: &Context,
        code: &CodeIndex,
        question: impl Fn(&Graph<'_>, &str) -> Result<T>,
    ) -> Result<T> {
        self.at.ask(code, |view| {
            let rooted = self.rooted(context, code, view);
            question(&never_freed(Graph::new(view)), rooted.as_ref().unwrap_or(&self.symbol))
        })
    }

    /// The subject with its path from the top, if it names a file as the user's shell would.
    fn rooted(&self, context: &Context, code: &CodeIndex, view: &View) -> Option<String> {
        let line = self.symbol.rfind(':').filter(|at| self.symbol[at + 1..].parse::<u32>().is_ok());
        let (path, line) = self.symbol.split_at(line.unwrap_or(self.symbol.len()));
        let mut whole = context.dir.clone();
        for part in std::path::Path::new(path).components() {
            match part {
                Component::ParentDir => drop(whole.pop()),
                Component::CurDir => {}
                _ => whole.push(part),
            }
        }
        let path = whole.strip_prefix(&code.root).ok()?.to_str()?;
        view.find(path).map(|_| format!("{path}{line}"))
    }
}

impl Search {
    pub(super) fn run(&self, context: &Context, code: &CodeIndex) -> Result<()> {
        let vectors = context.engine.vectors(&code.index)?;
        let found =
            self.at.ask(code, |view| search(view, &self.text, self.k.into(), vectors.as_ref()))?;
        let mode = if found.embedded.is_some() { "fused" } else { "lexical" };
        let json = json!({ "results": found.hits, "mode": mode, "embedded": found.embedded });
        context.print(&json, || {
            let rows = found.hits.iter().map(|hit| {
                let lines = format!("{}-{}", hit.line, hit.last_line);
                vec![place(&hit.path, lines), one_line(hit.symbol.as_deref().unwrap_or(""), WIDEST)]
            });
            table(rows, "nothing matches")
        });
        if let Some(share) = found.embedded.filter(|share| *share < 1.0 && !context.json) {
            let percent = (share * 100.0).floor();
            terminal::err(show::note(format_args!(
                "{percent}% of the chunks have vectors; `provost index build` adds the rest"
            )));
        }
        if found.embedded.is_none() && !context.json {
            terminal::err(show::note(
                "this search was lexical; `provost index build` adds vectors",
            ));
        }
        Ok(())
    }
}

/// The process ends after one question, and freeing all that it has read would delay that.
fn never_freed<T>(value: T) -> ManuallyDrop<T> {
    ManuallyDrop::new(value)
}

fn dependent(it: &Dependent) -> Vec<String> {
    let marks = [(it.test, " (test)"), (it.guess, " (guess)")];
    let marks: String = marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| *mark).collect();
    let marks = if marks.is_empty() { marks } else { paint(FAINT, marks) };
    vec![place(&it.path, it.line), one_line(it.via.join(" → "), WIDEST) + &marks]
}

fn place(path: &str, line: impl std::fmt::Display) -> String {
    paint(STRONG, format_args!("{}:{line}", inert(path)))
}

fn table(rows: impl Iterator<Item = Vec<String>>, if_none: &str) -> String {
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() { if_none.to_owned() } else { show::table(&rows, "") }
}
