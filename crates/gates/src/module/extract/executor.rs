//! Finds the loop in which the repository runs an agent, for a module that runs agents too.

use provost_core::Error;
use provost_core::module::{Executor, ModuleSpec};
use tree_sitter::Node;

use super::pack::the_one;
use super::python::{Python, children, holder, line, within};
use super::{Bound, Ground, at, brief};

const MOST_EXITS: usize = 12;

/// A loop, with how many signs it shows of being the executor's.
struct Candidate {
    signs: usize,
    executor: Executor,
}

/// Whether the module is an agent executor, or extends the one that there is.
pub(super) fn runs_agents(spec: &ModuleSpec) -> bool {
    let title = format!("{} {}", spec.id, spec.name);
    let about_agents = pattern!(r"(?i)agent|aios|tool|loop");
    pattern!(r"(?i)executor").is_match(&title) && about_agents.is_match(&(title + &spec.purpose))
        || pattern!(r"(?i)\b(agent|executor|execution|reasoning) loop\b").is_match(&spec.purpose)
        || spec.models.iter().any(|model| model.text == "ExecutorResult")
}

pub(super) fn extract(ground: &Ground<'_>, spec: &ModuleSpec, bound: &mut Bound) {
    if !runs_agents(spec) {
        return;
    }
    let files = ground.code.having(&["executor", "agent", "aios", "dispatch"]);
    let mut loops: Vec<_> = files.iter().flat_map(|file| candidates(file)).collect();
    let is_named = |it: &Candidate| {
        spec.modified_files().any(|path| path == it.executor.path)
            || ground.pack.advice().any(|(_, text)| {
                pattern!(r"(?i)loop|executor").is_match(text) && text.contains(&it.executor.path)
            })
    };
    if loops.iter().any(is_named) {
        loops.retain(is_named);
    }
    let most = loops.iter().map(|it| it.signs).max();
    loops.retain(|it| Some(it.signs) == most);
    let by_name = || {
        let is_named = |it: &Candidate| {
            ground.pack.advice().any(|(_, text)| text.contains(&it.executor.function))
        };
        the_one(&loops, is_named)
    };
    let unclear = |why: &str| format!("the executor loop is unclear: {why}");
    let Some(chosen) = the_one(&loops, |_| true).or_else(by_name) else {
        let shown = |it: &Candidate| format!("{}:{}", it.executor.path, it.executor.line);
        let places = Vec::from_iter(loops.iter().take(5).map(shown)).join(", ");
        return bound.blockers.push(match loops.is_empty() {
            true => at(
                spec,
                spec.line,
                unclear("the repository has no loop that calls a model or tools"),
            )
            .hint("the loop is derived from code, never invented: add it to the repository first"),
            false => {
                at(spec, spec.line, unclear(&format!("the repository has several, at {places}")))
                    .hint("say in repo_facts.md which file or function has the executor loop")
            }
        });
    };
    let executor = loops.swap_remove(chosen).executor;
    if executor.bound.is_empty() {
        let blocker =
            Error::input(unclear(&format!("nothing limits the rounds of `{}`", executor.function)));
        let blocker = blocker.hint("give the loop a most number of iterations, or a timeout");
        return bound.blockers.push(blocker.at(executor.path, Some(executor.line)));
    }
    bound.extraction.executor = Some(executor);
}

/// The likeliest loop of each function of a file.
fn candidates(file: &Python) -> Vec<Candidate> {
    let best = |function| {
        let loops = within(function, &["while_statement", "for_statement"]).into_iter();
        // A loop over a list, such as that over one answer's tool calls, has no rounds.
        let rounds = pattern!(r"^(itertools\.)?(range|count)\(");
        let loops = loops.filter(|it| {
            it.kind() == "while_statement" || rounds.is_match(file.field(*it, "right"))
        });
        loops.rev().filter_map(|it| candidate(file, function, it)).max_by_key(|it| it.signs)
    };
    file.all(&["function_definition"]).into_iter().filter_map(best).collect()
}

fn candidate(file: &Python, function: Node<'_>, round: Node<'_>) -> Option<Candidate> {
    let callees =
        Vec::from_iter(within(round, &["call"]).into_iter().map(|it| file.field(it, "function")));
    let reasons = callees
        .iter()
        .any(|it| pattern!(r"(?i)aios|reason|llm|chat|complet|think|model\b").is_match(it));
    let dispatches = callees.iter().any(|it| pattern!(r"(?i)dispatch|tool").is_match(it));
    let names = holder(function).into_iter().chain([function]).map(|it| file.field(it, "name"));
    let name = Vec::from_iter(names).join(".");
    let is_executor = pattern!(r"(?i)executor").is_match(&format!("{} {name}", file.path));
    let limit = pattern!(r"(?i)max|limit|timeout|deadline|budget|remaining|iteration|[<>]");
    let head =
        file.field(round, if round.kind() == "while_statement" { "condition" } else { "right" });
    let exits = exits(file, round);
    let bound = std::iter::once(head).filter(|it| it.starts_with("range(") || limit.is_match(it));
    let bound =
        bound.map(brief).chain(exits.iter().filter(|it| limit.is_match(it)).cloned()).next();
    let acts = usize::from(reasons) + usize::from(dispatches);
    let counts_rounds =
        bound.as_ref().is_some_and(|it| pattern!(r"(?i)iteration|step|turn|round").is_match(it));
    if !(acts == 2 || is_executor && (acts == 1 || counts_rounds)) {
        return None;
    }
    let mut states = Vec::new();
    for state in pattern!(r"\b\w*State\.[A-Z_]+\b").find_iter(file.text(function)) {
        if !states.iter().any(|it| it == state.as_str()) {
            states.push(state.as_str().to_owned());
        }
    }
    let executor = Executor {
        function: name,
        path: file.path.clone(),
        line: line(round),
        bound: bound.unwrap_or_default(),
        exits,
        states,
        returns: function.child_by_field_name("return_type").map(|it| brief(file.text(it))),
    };
    Some(Candidate { signs: 2 * acts + usize::from(is_executor), executor })
}

/// The conditions under which a round leaves the loop.
fn exits(file: &Python, round: Node<'_>) -> Vec<String> {
    let leaves = |branch: &Node<'_>| {
        let body = branch.child_by_field_name("consequence").map(children).unwrap_or_default();
        body.iter().any(|it| {
            matches!(it.kind(), "break_statement" | "return_statement" | "raise_statement")
        })
    };
    let branches = within(round, &["if_statement", "elif_clause"]).into_iter().filter(leaves);
    branches.map(|it| brief(file.field(it, "condition"))).take(MOST_EXITS).collect()
}
