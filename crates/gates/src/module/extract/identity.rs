//! Finds where `tool_name`, which is only for display, is used to tell one tool from another.

use provost_core::Error;
use provost_core::module::ModuleSpec;
use tree_sitter::Node;

use super::code::Code;
use super::python::{Python, children, first_argument, last_name, line};
use super::{at, brief, class};

/// The plan that every such blocker points to.
pub const NORMALISATION: &str = "to normalise it, migrate the identity to `tool_id` and rename what is only shown to `display_name`";
const MOST_LISTED: usize = 200;
/// How far up from a use its context is looked for.
const DEEPEST: usize = 8;

pub(super) fn in_spec(spec: &ModuleSpec) -> Vec<Error> {
    let uses = spec.tool_name_uses.iter();
    let blocker = |line, text| at(spec, line, format!("`tool_name` is used as identity: {text}"));
    uses.map(|it| blocker(it.line, &it.text).hint(NORMALISATION)).collect()
}

pub(super) fn in_code(code: &Code<'_>) -> Vec<Error> {
    let mut found = Vec::new();
    for file in code.having(&["tool_name"]).iter().filter(|file| file.text.contains("tool_name")) {
        let nodes = file.all(&["identifier", "attribute", "subscript", "call"]).into_iter();
        let uses = nodes.filter(|node| is_tool_name(file, *node));
        let mut uses: Vec<_> = uses.filter_map(|it| Some((line(it), purpose(file, it)?))).collect();
        uses.extend(models_without_id(code, file));
        uses.sort_by_key(|(line, _)| *line);
        uses.dedup_by_key(|(line, _)| *line);
        let lines: Vec<_> = file.text.lines().collect();
        found.extend(uses.into_iter().map(|(line, purpose)| {
            let text = brief(lines.get(line - 1).copied().unwrap_or_default());
            let message = format!("`tool_name` is used as identity, {purpose}: {text}");
            Error::input(message).hint(NORMALISATION).at(&file.path, Some(line))
        }));
    }
    let more = found.len().saturating_sub(MOST_LISTED);
    found.truncate(MOST_LISTED);
    if let Some(last) = found.last_mut().filter(|_| more > 0) {
        last.message += &format!(" (and in {more} more places)");
    }
    found
}

/// Such as `tool_name`, `call.tool_name`, `call["tool_name"]` or `call.get("tool_name")`.
fn is_tool_name(file: &Python, node: Node<'_>) -> bool {
    let is_key = |key: Option<Node<'_>>| key.and_then(|it| file.string(it)) == Some("tool_name");
    match node.kind() {
        "identifier" => file.text(node) == "tool_name",
        "attribute" => file.field(node, "attribute") == "tool_name",
        "subscript" => is_key(node.child_by_field_name("subscript")),
        _ => file.callee(node) == "get" && is_key(first_argument(node)),
    }
}

/// What the name at `node` is used for, if that takes it for the tool's identity.
fn purpose(file: &Python, node: Node<'_>) -> Option<&'static str> {
    let parent = node.parent()?;
    let is = |field: &str| parent.child_by_field_name(field) == Some(node);
    let is_id = |text: &str| pattern!(r#"\btool_id['"\])]*$"#).is_match(text);
    let purpose = match parent.kind() {
        // `calls[tool_name] += 1` only counts.
        "subscript" if is("subscript") => {
            (parent.parent()?.kind() != "augmented_assignment").then_some("in a lookup")
        }
        "comparison_operator" => {
            let is_test_for_none =
                |it: &Node<'_>| it.kind() == "none" || file.string(*it) == Some("");
            let is_in_text = children(parent).first().is_some_and(|it| it.kind() == "string")
                && file.text(parent).contains(" in ");
            (!children(parent).iter().any(is_test_for_none) && !is_in_text).then_some("in a check")
        }
        "match_statement" => Some("to dispatch"),
        "boolean_operator" if is("right") && file.field(parent, "operator") == "or" => {
            is_id(file.field(parent, "left")).then_some("as a fallback for `tool_id`")
        }
        "assignment" if is("right") => {
            is_id(file.field(parent, "left")).then_some("as the `tool_id`")
        }
        "pair" if is("value") => match file.string(parent.child_by_field_name("key")?)? {
            "tool_id" => Some("as the `tool_id`"),
            "name" => is_function_schema(file, parent.parent()?).then_some("as a function's name"),
            _ => None,
        },
        "pair" if parent.parent()?.kind() == "dictionary_comprehension" => Some("in a lookup"),
        "keyword_argument" if is("value") && is_id(file.field(parent, "name")) => {
            Some("as the `tool_id`")
        }
        "keyword_argument" if is("name") => of_call(file, parent.parent()?.parent()?, None),
        "argument_list" => of_call(file, parent.parent()?, Some(node)),
        _ => None,
    };
    purpose.filter(|_| !is_only_shown(file, node) && !is_tallied(file, parent))
}

/// What a call does with the name, which is its `argument` or else the name of one.
fn of_call(file: &Python, call: Node<'_>, argument: Option<Node<'_>>) -> Option<&'static str> {
    let arguments = children(call.child_by_field_name("arguments")?);
    let position = arguments.iter().position(|it| Some(*it) == argument);
    let callee = file.callee(call).trim_start_matches('_');
    match (callee, position) {
        ("get" | "pop" | "setdefault", Some(0)) | ("getattr" | "hasattr", Some(1)) => {
            return Some("in a lookup");
        }
        // Beside an id, a name is only shown.
        _ if arguments.iter().any(|it| file.text(*it).contains("tool_id")) => return None,
        _ => {}
    }
    let kinds = [
        (pattern!(r"^(dispatch|execute|invoke)(_|$)|^(call|run)_tool"), "to dispatch"),
        (pattern!(r"authori[sz]|allowed|permit|permission|approved|^can_"), "to authorise"),
        (
            pattern!(
                r"^(lookup|resolve|register|bind|is_bound)(_|$)|^(get|find|has)_(tool|handler|binding|schema)"
            ),
            "in a lookup",
        ),
    ];
    kinds.into_iter().find(|(names, _)| names.is_match(callee)).map(|(_, purpose)| purpose)
}

/// Whether a dictionary describes a function to a model.
fn is_function_schema(file: &Python, dictionary: Node<'_>) -> bool {
    let key = |pair: Node<'_>| file.string(pair.child_by_field_name("key")?);
    dictionary.parent().and_then(key) == Some("function")
        || children(dictionary)
            .into_iter()
            .any(|it| matches!(key(it), Some("parameters" | "input_schema")))
}

/// Whether the name in `usage` only picks a row of a report, as in `stats[tool_name]`.
fn is_tallied(file: &Python, usage: Node<'_>) -> bool {
    let table = match usage.kind() {
        "subscript" => file.field(usage, "value"),
        "comparison_operator" => file.text(usage).split_once(" in ").map_or("", |(_, table)| table),
        "argument_list" => usage.parent().map_or("", |call| file.field(call, "function")),
        _ => "",
    };
    pattern!(r"(?i)(^|[._])(stats|metrics|counts|counters?|report)($|[._])").is_match(table)
}

/// Whether `node` is a part of a message, a log line or a label.
fn is_only_shown(file: &Python, node: Node<'_>) -> bool {
    let shown = pattern!(r"(?i)display|label|title|caption");
    let logs = pattern!(r"(?i)^print$|\b_?log(ger|ging)?\.\w+$");
    let around = std::iter::successors(node.parent(), Node::parent).take(DEEPEST);
    around.take_while(|it| it.kind() != "block").any(|it| match it.kind() {
        "interpolation" => true,
        "call" => logs.is_match(file.field(it, "function")),
        "assignment" => shown.is_match(last_name(file.field(it, "left"))),
        "keyword_argument" => shown.is_match(file.field(it, "name")),
        _ => false,
    })
}

/// The fields `tool_name` of those models of tools and their calls that have no `tool_id`.
fn models_without_id(code: &Code<'_>, file: &Python) -> Vec<(usize, &'static str)> {
    let is_of_tools =
        pattern!(r"Tool(Binding|Call|CallRequest|CallResult|Request|Result|Def|Definition|Spec)?$");
    let field = |node: Node<'_>| {
        let name = Some(file.field(node, "name")).filter(|name| is_of_tools.is_match(name))?;
        let model = class::read(Some(code), "", file, name, 0)?;
        let at = file
            .text(node)
            .lines()
            .position(|it| pattern!(r"^\s*(self\.)?tool_name\s*[:=]").is_match(it))?;
        (model.has("tool_name") && !model.has("tool_id"))
            .then_some((line(node) + at, "in a model with no `tool_id`"))
    };
    file.all(&["class_definition"]).into_iter().filter_map(field).collect()
}
