//! Workflow files, in YAML or JSON. They have the keys of PEG's `WorkflowGraph.json`, and more.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use provost_core::error::did_you_mean;
use provost_core::id::NodeId;
use provost_core::workflow::{Edge, Node, NodeKind, Retry, Step, Way, Workflow, outcome};
use provost_core::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::Spanned;

use crate::Source;
use crate::source::line_of;

/// The name of the workflow of a lane that names none.
pub const DEFAULT: &str = "default";

pub(crate) const USUAL_MAX_STEPS: u32 = 500;
const MOST_NODES: usize = 1000;
const SHAPE: &str =
    "a workflow has `nodes`, each with an id and an action, and `edges`, each with from and to";

/// A workflow as it was read.
#[derive(Debug, Clone)]
pub struct WorkflowFile {
    /// The graph.
    pub workflow: Workflow,
    /// What keeps it from being run, though not from being drawn.
    pub obstacles: Vec<Error>,
}

#[derive(Deserialize)]
struct Written {
    description: Option<String>,
    entry_point: Option<Spanned<String>>,
    max_steps: Option<NonZeroU32>,
    nodes: Vec<Spanned<WrittenNode>>,
    edges: Option<Vec<Spanned<WrittenEdge>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenNode {
    id: String,
    label: Option<String>,
    #[serde(default, rename = "type")]
    kind: NodeKind,
    action: Option<String>,
    run: Option<String>,
    plugin: Option<String>,
    question: Option<String>,
    options: Option<Vec<Way>>,
    retry: Option<WrittenRetry>,
    #[serde(rename = "agent")]
    _agent: Option<IgnoredAny>,
    #[serde(rename = "condition")]
    _condition: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRetry {
    max_attempts: NonZeroU32,
    backoff: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenEdge {
    from: String,
    to: String,
    condition: Option<String>,
    limit: Option<u32>,
}

/// The default workflow.
pub fn builtin() -> Result<WorkflowFile> {
    parse(&Source::new("default.yaml", include_bytes!("../data/default.yaml"))?)
}

/// The workflow that builds a module from its spec.
pub fn module() -> Result<WorkflowFile> {
    parse(&Source::new("module.yaml", include_bytes!("../data/module.yaml"))?)
}

/// Reads a workflow, and checks that its edges join its nodes.
pub fn parse(source: &Source) -> Result<WorkflowFile> {
    let written: Written = source.yaml(SHAPE)?;
    if !(1..=MOST_NODES).contains(&written.nodes.len()) {
        return Err(source.locate(
            Error::input(format!("a workflow needs from 1 to {MOST_NODES} nodes")).hint(SHAPE),
            None,
        ));
    }
    let mut obstacles = Vec::new();
    let mut nodes: Vec<Node> = Vec::new();
    for node in written.nodes {
        let line = line_of(&node);
        let node = node.value.into_node().map_err(|error| source.locate(error, line))?;
        if nodes.iter().any(|other| other.id == node.id) {
            let error = Error::input(format!("two nodes have the id `{}`", node.id))
                .hint("give each node its own id");
            return Err(source.locate(error, line));
        }
        obstacles.extend(unknown_action(&node).map(|error| source.locate(error, line)));
        nodes.push(node);
    }
    let find = |id: &str, line: usize| {
        nodes.iter().find(|node| node.id.as_str() == id.trim()).ok_or_else(|| {
            let hint = did_you_mean(id, nodes.iter().map(|node| node.id.as_str()));
            source.locate(Error::input(format!("there is no node `{id}`")).hint(hint), line)
        })
    };
    let mut edges = Vec::new();
    for edge in written.edges.unwrap_or_default() {
        let line = line_of(&edge);
        let WrittenEdge { from, to, condition, limit } = edge.value;
        let (from, to) = (find(&from, line)?, find(&to, line)?);
        let condition = condition
            .map(|condition| condition.trim().to_owned())
            .filter(|condition| !condition.is_empty());
        obstacles.extend(
            condition
                .as_deref()
                .and_then(|name| unknown_outcome(from, name))
                .map(|error| source.locate(error, line)),
        );
        edges.push(Edge { from: from.id.clone(), to: to.id.clone(), condition, limit });
    }
    let entry = match &written.entry_point {
        Some(id) => find(&id.value, line_of(id))?,
        None => nodes.iter().find(|node| node.kind == NodeKind::Start).unwrap_or(&nodes[0]),
    };
    if !nodes.iter().any(|node| node.steps.contains(&Step::Deliver)) {
        let error = Error::input("no node delivers the work")
            .hint("add a node with `action: deliver` after the gates");
        obstacles.push(source.locate(error, None));
    }
    let workflow = Workflow {
        description: written.description.unwrap_or_default(),
        entry_point: entry.id.clone(),
        max_steps: written.max_steps.map_or(USUAL_MAX_STEPS, NonZeroU32::get),
        nodes,
        edges,
    };
    Ok(WorkflowFile { workflow, obstacles })
}

impl WrittenNode {
    pub(crate) fn into_node(self) -> Result<Node> {
        let names = self
            .action
            .iter()
            .flat_map(|action| action.split(','))
            .map(str::trim)
            .filter(|name| !name.is_empty());
        let named = |name: &str| {
            let known = Step::PLAIN.into_iter().find(|step| step.name().eq_ignore_ascii_case(name));
            known.unwrap_or_else(|| Step::Unknown(name.to_owned()))
        };
        let mut steps: Vec<Step> = names.map(named).chain(self.run.map(Step::Run)).collect();
        steps.extend(self.plugin.map(|name| Step::Plugin(name.trim().to_owned())));
        match (self.question, self.options) {
            (Some(text), Some(options)) if (2..=3).contains(&options.len()) => {
                steps.push(Step::Ask { text, options });
            }
            (None, None) if self.kind != NodeKind::Human || !steps.is_empty() => {}
            _ => {
                return Err(Error::input(format!("node `{}` needs a question and two or three options", self.id))
                    .hint("write `question: Go on?` and `options: [{label: Go on, outcome: go}, {label: Stop, outcome: stop}]`"));
            }
        }
        Ok(Node {
            label: self.label.unwrap_or_else(|| self.id.clone()),
            id: NodeId::new(self.id.trim()),
            kind: self.kind,
            steps,
            retry: self.retry.map_or(Ok(Retry::default()), WrittenRetry::into_retry)?,
        })
    }
}

impl WrittenRetry {
    fn into_retry(self) -> Result<Retry> {
        let backoff = self
            .backoff
            .map(|text| crate::settings::parse_duration(&text))
            .transpose()
            .map_err(Error::input)?;
        let backoff_ms = backoff.map_or(Retry::default().backoff_ms, |wait| {
            wait.as_millis().min(u32::MAX.into()) as u64
        });
        Ok(Retry { max_attempts: self.max_attempts.get(), backoff_ms })
    }
}

fn unknown_action(node: &Node) -> Option<Error> {
    let unknown = node.steps.iter().find(|step| matches!(step, Step::Unknown(_)))?;
    let hint = did_you_mean(unknown.name(), Step::PLAIN.iter().map(Step::name));
    Some(Error::input(format!("node `{}` has the unknown action `{unknown}`", node.id)).hint(hint))
}

/// An edge on an outcome that its node never has would silently never be taken.
fn unknown_outcome(node: &Node, condition: &str) -> Option<Error> {
    let of_steps: Vec<Vec<&str>> = node.steps.iter().map(Step::outcomes).collect::<Option<_>>()?;
    let mut outcomes: BTreeSet<&str> = of_steps.into_iter().flatten().collect();
    outcomes.extend(node.steps.is_empty().then_some(outcome::SUCCESS));
    let error = Error::input(format!("node `{}` never ends with `{condition}`", node.id));
    (!outcomes.contains(condition)).then(|| error.hint(did_you_mean(condition, outcomes)))
}
