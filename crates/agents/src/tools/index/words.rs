//! The index's answers in few words, and never more than a page.

use std::collections::{BTreeSet, HashSet};

use provost_core::policy::{Access, Request};
use provost_index::answer::{Dependent, Hit, Symbol};
use provost_index::graph::Impact;
use provost_index::search::Found;
use provost_index::view::View;

use crate::tools::{Context, Failure};

const MOST_DEFINITIONS: usize = 25;
const MOST_DEPENDENTS: usize = 60;
const SNIPPET_LINES: usize = 12;
const SNIPPET_BYTES: usize = 800;
const LINE_BYTES: usize = 300;

pub(super) async fn definitions(
    context: &Context<'_>,
    view: &View,
    found: &[Symbol],
) -> Result<String, Failure> {
    let shown = first(found, MOST_DEFINITIONS);
    admit(context, shown.iter().map(|it| &it.path).collect()).await?;
    let rows = shown.iter().map(
        |Symbol { path, line, last_line, name, signature, summary, test, .. }| {
            let place = format!("{path}:{line}-{last_line} {name}{}", mark(*test, "test"));
            // The index cuts headers short, and half a secret would not be recognised.
            let text = text_of(view, path);
            match summary {
                _ if context.mask(&text) != text => place,
                Some(summary) => format!("{place}: {signature} — {summary}"),
                None => format!("{place}: {signature}"),
            }
        },
    );
    Ok(page(context, rows, found.len(), "No definition has that name. Try nn_snippet."))
}

pub(super) async fn callers(context: &Context<'_>, found: &[Dependent]) -> Result<String, Failure> {
    let shown = first(found, MOST_DEPENDENTS);
    admit(context, shown.iter().map(|it| &it.path).collect()).await?;
    Ok(page(context, shown.iter().map(dependent), found.len(), "No call was found."))
}

/// One row for each file, since a set of any size names most of them many times.
pub(super) async fn impact(context: &Context<'_>, impact: &Impact) -> Result<String, Failure> {
    let (mut files, mut seen) = (Vec::from_iter(&impact.results), HashSet::new());
    // A use says more than the import for it, which lies in no definition.
    files.sort_by_key(|it| (it.depth, it.guess, it.symbol.is_none()));
    files.retain(|it| seen.insert((&it.path, it.test)));
    let (tests, code): (Vec<_>, Vec<_>) = files.iter().copied().partition(|it| it.test);
    // Tests lie at the far end, and are what is most often wanted.
    let code = first(&code, MOST_DEPENDENTS - tests.len().min(MOST_DEPENDENTS / 2));
    let shown = [code, first(&tests, MOST_DEPENDENTS - code.len())].concat();
    admit(context, shown.iter().map(|it| &it.path).collect()).await?;
    let rows =
        page(context, shown.into_iter().map(dependent), files.len(), "Nothing depends on it.");
    let places = impact.results.len();
    let head =
        (places > files.len()).then(|| format!("{places} places; the nearest of each file:"));
    let limit = impact.limit.as_ref().map(|limit| format!("[{limit}]"));
    Ok([head, Some(rows), limit].into_iter().flatten().collect::<Vec<_>>().join("\n"))
}

pub(super) async fn snippets(
    context: &Context<'_>,
    view: &View,
    found: &Found,
) -> Result<String, Failure> {
    admit(context, found.hits.iter().map(|it| &it.path).collect()).await?;
    let how = match found.embedded {
        _ if found.hits.is_empty() => return Ok("Nothing is near that.".to_owned()),
        Some(share) => format!("[by words and meaning; {:.0}% is embedded]", share * 100.0),
        None => "[lexical: by words alone]".to_owned(),
    };
    let snippets =
        found.hits.iter().map(|hit| snippet(hit, &context.mask(&text_of(view, &hit.path))));
    Ok([how].into_iter().chain(snippets).collect::<Vec<_>>().join("\n"))
}

fn snippet(Hit { path, line, last_line, symbol, .. }: &Hit, text: &str) -> String {
    let mut snippet = format!("## {path}:{line}-{last_line}");
    snippet.extend(symbol.iter().flat_map(|symbol| [" ", clip(symbol)]));
    let lines = text.lines().take(*last_line as usize).skip(line.saturating_sub(1) as usize);
    for (shown, line) in lines.filter(|line| !line.trim().is_empty()).enumerate() {
        if shown == SNIPPET_LINES || snippet.len() > SNIPPET_BYTES {
            return snippet + "\n…";
        }
        snippet.extend(["\n", clip(line)]);
    }
    snippet
}

fn dependent(Dependent { path, line, symbol, via, depth, guess, test }: &Dependent) -> String {
    let way = if *depth > 1 { via.join(" > ") } else { symbol.clone().unwrap_or_default() };
    let row = format!("{path}:{line}{}{} {way}", mark(*test, "test"), mark(*guess, "guess"));
    row.trim_end().to_owned()
}

/// Records the reading of each file that is named. The view holds none that a rule denies.
async fn admit(context: &Context<'_>, paths: BTreeSet<&String>) -> Result<(), Failure> {
    for path in paths {
        context.permit(Request::Path { op: Access::Read, path: path.clone() }).await?;
    }
    Ok(())
}

fn page(
    context: &Context<'_>,
    rows: impl Iterator<Item = String>,
    total: usize,
    none: &str,
) -> String {
    let mut rows: Vec<_> = rows.map(|row| clip(&context.mask(&row)).to_owned()).collect();
    match total - rows.len() {
        _ if total == 0 => return none.to_owned(),
        0 => {}
        more => rows.push(format!("[… {more} more; ask about a narrower name]")),
    }
    rows.join("\n")
}

fn text_of(view: &View, path: &str) -> String {
    view.find(path).and_then(|file| view.text(file)).unwrap_or_default()
}

fn first<T>(items: &[T], most: usize) -> &[T] {
    items.get(..most).unwrap_or(items)
}

fn clip(line: &str) -> &str {
    &line[..line.floor_char_boundary(LINE_BYTES)]
}

fn mark(holds: bool, word: &str) -> String {
    if holds { format!(" [{word}]") } else { String::new() }
}
