//! The five questions that an agent can put to the index.

use async_trait::async_trait;
use provost_index::graph::{Graph, IMPACT_DEPTH};
use provost_index::search::search;
use provost_workspace::patch;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{explained, words};
use crate::tools::{Action, Context, Failure};

const USUAL_SNIPPETS: usize = 10;
const MOST_SNIPPETS: usize = 30;
const MOST_DEPTH: u32 = 5;

/// Finds where a symbol is defined: file, lines and signature.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::tools) struct WhereDefined {
    /// A name, or a dotted one such as `Class.method`.
    symbol: String,
}

/// Lists the calls of a function or method, resolved through imports and types.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::tools) struct WhoCalls {
    /// A name, `Class.method`, or `PATH:LINE` of its definition.
    #[serde(alias = "function")]
    symbol: String,
    /// Levels of callers; 1 by default.
    depth: Option<u32>,
}

/// Lists all that depends on a file or symbol, nearest first, with tests marked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::tools) struct ImpactSet {
    /// A symbol, or the path of a file.
    #[serde(alias = "file")]
    symbol: String,
}

/// Finds the code or prose that is nearest to a description or a piece of code.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::tools) struct NnSnippet {
    query: String,
    /// How many; 10 by default.
    k: Option<usize>,
}

/// Saves the code index of the commit that you started from.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("properties" = {}))]
pub(in crate::tools) struct Snapshot {}

#[async_trait]
impl Action for WhereDefined {
    fn summary(&self) -> String {
        self.symbol.clone()
    }

    async fn run(&self, context: &Context<'_>) -> Result<String, Failure> {
        let symbol = subject(context, &self.symbol)?;
        let sight = context.index().await?;
        let found = sight.ask(move |view| Ok(Graph::new(view).where_defined(&symbol))).await?;
        Ok(sight.dated(words::definitions(context, &sight.view, &found).await?))
    }
}

#[async_trait]
impl Action for WhoCalls {
    fn summary(&self) -> String {
        self.symbol.clone()
    }

    async fn run(&self, context: &Context<'_>) -> Result<String, Failure> {
        let symbol = subject(context, &self.symbol)?;
        let depth = count("depth", self.depth.unwrap_or(1), MOST_DEPTH)?;
        let sight = context.index().await?;
        let found = sight.ask(move |view| Graph::new(view).who_calls(&symbol, depth)).await?;
        Ok(sight.dated(words::callers(context, &found).await?))
    }
}

#[async_trait]
impl Action for ImpactSet {
    fn summary(&self) -> String {
        self.symbol.clone()
    }

    async fn run(&self, context: &Context<'_>) -> Result<String, Failure> {
        let symbol = subject(context, &self.symbol)?;
        let sight = context.index().await?;
        let impact =
            sight.ask(move |view| Graph::new(view).impact_set(&symbol, IMPACT_DEPTH)).await?;
        Ok(sight.dated(words::impact(context, &impact).await?))
    }
}

#[async_trait]
impl Action for NnSnippet {
    fn summary(&self) -> String {
        self.query.clone()
    }

    async fn run(&self, context: &Context<'_>) -> Result<String, Failure> {
        let query = filled("query", &self.query)?.to_owned();
        let k = count("k", self.k.unwrap_or(USUAL_SNIPPETS), MOST_SNIPPETS)?;
        let sight = context.index().await?;
        let vectors = sight.vectors.clone();
        let found = sight.ask(move |view| search(view, &query, k, vectors.as_ref())).await?;
        Ok(sight.dated(words::snippets(context, &sight.view, &found).await?))
    }
}

#[async_trait]
impl Action for Snapshot {
    fn summary(&self) -> String {
        String::new()
    }

    async fn run(&self, context: &Context<'_>) -> Result<String, Failure> {
        Ok(context.code_index()?.snapshot().await.map_err(explained)?)
    }
}

/// What is asked about. Many agents know files only by their whole paths.
fn subject(context: &Context<'_>, symbol: &str) -> Result<String, Failure> {
    let symbol = filled("symbol", symbol)?;
    let is_path = symbol.starts_with('/') || symbol.starts_with("./");
    Ok(if is_path { patch::relative(&context.bench.root, symbol)? } else { symbol.to_owned() })
}

fn filled<'t>(name: &str, text: &'t str) -> Result<&'t str, String> {
    Some(text.trim())
        .filter(|it| !it.is_empty())
        .ok_or_else(|| format!("bad arguments: `{name}` is empty"))
}

fn count<N: Copy + Ord + From<u8> + std::fmt::Display>(
    name: &str,
    count: N,
    most: N,
) -> Result<N, String> {
    let fits = (N::from(1)..=most).contains(&count);
    fits.then_some(count).ok_or_else(|| format!("bad arguments: `{name}` goes from 1 to {most}"))
}
