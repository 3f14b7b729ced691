//! Whether the code logs the spec's events and gives its error statuses. A comment does not count.

use std::collections::BTreeSet;

use provost_core::kpi::Kpi;
use provost_core::proof::{Role, kpi};
use regex::Regex;
use tree_sitter::Node;

use super::files::Module;
use super::python::{Python, children, last_name, sides, within};
use super::{count, named};

/// The statuses that code may give by name, as `http.HTTPStatus` has them.
const STATUS_NAMES: &[(&str, u16)] = &[
    ("CREATED", 201),
    ("ACCEPTED", 202),
    ("NO_CONTENT", 204),
    ("BAD_REQUEST", 400),
    ("UNAUTHORIZED", 401),
    ("FORBIDDEN", 403),
    ("NOT_FOUND", 404),
    ("CONFLICT", 409),
    ("REQUEST_ENTITY_TOO_LARGE", 413),
    ("UNPROCESSABLE_ENTITY", 422),
    ("TOO_MANY_REQUESTS", 429),
    ("INTERNAL_SERVER_ERROR", 500),
    ("BAD_GATEWAY", 502),
    ("SERVICE_UNAVAILABLE", 503),
    ("GATEWAY_TIMEOUT", 504),
];
/// FastAPI gives these with no word of the module's: for an answer, invalid input and an exception.
const IMPLIED: [u16; 3] = [200, 422, 500];

pub(super) fn log_events(module: &Module<'_>) -> Kpi {
    let code = Vec::from_iter(module.python(Role::Code));
    let logged = Vec::from_iter(code.iter().flat_map(|file| logged_by(file, &code)));
    let events = module.spec.log_events.iter().map(|event| (event.text.as_str(), event.line));
    let of_errors = module.spec.errors.iter().filter_map(|it| Some((it.log.as_deref()?, it.line)));
    let mut seen = BTreeSet::new();
    // An error's `log` may also be a level, a switch or a sentence.
    let other =
        pattern!(r"(?i)\s|^(true|false|yes|no|none|debug|info|warn|warning|error|critical|)$");
    let wanted = events.chain(of_errors).filter(|it| !other.is_match(it.0) && seen.insert(it.0));
    let wanted = Vec::from_iter(wanted);
    let missing = wanted.iter().filter(|(event, _)| !logged.iter().any(|it| it.is_match(event)));
    let faults =
        missing.map(|&(event, line)| module.in_spec(line, format!("nothing logs `{event}`")));
    let names = Vec::from_iter(wanted.iter().map(|it| it.0));
    count(kpi::LOG_EVENTS, faults.collect(), named("it logs", &names, "the spec names no event"))
}

/// What the calls of a logger in `file` may be given as their event.
fn logged_by(file: &Python, code: &[&Python]) -> Vec<Regex> {
    let logs = pattern!(
        r"(?i)\.a?(debug|info|warn|warning|error|exception|critical|msg)$|(^|[._])(log|audit)(_\w+)?$"
    );
    let mut events = Vec::new();
    for call in
        file.all(&["call"]).into_iter().filter(|it| logs.is_match(file.field(*it, "function")))
    {
        let arguments = call.child_by_field_name("arguments").map(children).unwrap_or_default();
        let is_event = |it: &Node<'_>| matches!(file.field(*it, "name"), "" | "event");
        for argument in arguments.into_iter().filter(is_event) {
            events.extend(strings(file, argument));
            if within(argument, &["string"]).is_empty() {
                let value = argument.child_by_field_name("value").unwrap_or(argument);
                let name = last_name(file.text(value).trim_end_matches(".value"));
                events.extend(code.iter().flat_map(|file| values_of(file, name)));
            }
        }
    }
    events
}

/// The strings that a variable may hold. One that is no constant may hold any that is handed on.
fn values_of(file: &Python, name: &str) -> Vec<Regex> {
    let assigned = file.all(&["assignment"]).into_iter().filter_map(sides);
    let mut values = Vec::from_iter(
        assigned.filter(|(left, _)| file.text(*left) == name).map(|(_, value)| value),
    );
    if name.contains(char::is_lowercase) {
        values.extend(file.all(&["return_statement", "raise_statement"]));
        let own = file.all(&["function_definition"]).into_iter();
        let takers = own.filter(|it| file.field(*it, "parameters").contains(name));
        let takers = Vec::from_iter(takers.map(|it| file.field(it, "name")));
        values.extend(
            file.all(&["call"]).into_iter().filter(|it| takers.contains(&file.callee(*it))),
        );
    }
    values.into_iter().flat_map(|value| strings(file, value)).collect()
}

/// The strings in `node`. Each hole of an f-string matches anything, if there is text beside it.
fn strings(file: &Python, node: Node<'_>) -> Vec<Regex> {
    let pattern = |string: Node<'_>| {
        let parts = children(string);
        parts.iter().find(|it| it.kind() == "string_content")?;
        let parts = parts.iter().map(|part| match part.kind() {
            "string_content" => regex::escape(file.text(*part)),
            "interpolation" => ".+".to_owned(),
            _ => String::new(),
        });
        Regex::new(&format!("^{}$", String::from_iter(parts))).ok()
    };
    within(node, &["string"]).into_iter().filter_map(pattern).collect()
}

pub(super) fn error_statuses(module: &Module<'_>) -> Kpi {
    let mut given = BTreeSet::from(IMPLIED);
    for file in module.python(Role::Code) {
        let is_compared = |node: &Node<'_>| {
            let mut above = std::iter::successors(node.parent(), Node::parent).take(2);
            above.any(|it| it.kind() == "comparison_operator")
        };
        let nodes = file.all(&["integer", "identifier"]).into_iter();
        let statuses = nodes.filter_map(|node| Some((node, status(file.text(node))?)));
        given.extend(statuses.filter(|(node, _)| !is_compared(node)).map(|(_, status)| status));
    }
    let wanted = || module.spec.errors.iter().filter_map(|case| Some((case, case.status?)));
    let faults = wanted().filter(|(_, status)| !given.contains(status)).map(|(case, status)| {
        module.in_spec(case.line, format!("nothing answers {status}, as `{}` asks", case.name))
    });
    let statuses = Vec::from_iter(BTreeSet::from_iter(wanted().map(|it| it.1.to_string())));
    let sound = named("it answers", &statuses, "the spec names no status");
    count(kpi::ERROR_STATUSES, faults.collect(), sound)
}

/// `401`, `HTTP_401_UNAUTHORIZED` or `UNAUTHORIZED`.
fn status(word: &str) -> Option<u16> {
    let digits = word.strip_prefix("HTTP_").and_then(|rest| rest.get(..3)).unwrap_or(word);
    let by_name = || STATUS_NAMES.iter().find(|it| it.0 == word).map(|it| it.1);
    digits.parse().ok().or_else(by_name)
}
