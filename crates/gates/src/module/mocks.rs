//! Fields that a model or a mock is given, and that the real class does not have.

use provost_core::kpi::{Evidence, Kpi};
use provost_core::proof::{Role, kpi};
use tree_sitter::Node;

use super::classes::{Class, Classes};
use super::count;
use super::files::Module;
use super::python::{Python, first_argument, holder, last_name, line, sides, within};

pub(super) fn invented(module: &Module<'_>, classes: &Classes) -> Kpi {
    let code = String::from_iter(module.python(Role::Code).map(|file| file.text.as_str()));
    let mut faults = Vec::new();
    for file in &module.files {
        let Some(python) = &file.python else { continue };
        let search = Search { file: python, classes, code: &code };
        let mut found = search.in_constructors();
        if file.role == Role::Test {
            found.extend(search.in_mocks().into_iter().chain(search.in_fakes()));
        }
        let is_old = |fault: &Evidence| {
            let text = file.text.lines().nth(fault.line.unwrap_or(1) - 1);
            file.before.as_ref().zip(text).is_some_and(|(before, text)| before.contains(text))
        };
        found.retain(|fault| !is_old(fault));
        found.sort_by_key(|fault| fault.line);
        faults.extend(found);
    }
    count(kpi::INVENTED_FIELDS, faults, "models and mocks have only fields that exist")
}

struct Search<'a> {
    file: &'a Python,
    classes: &'a Classes,
    /// All the module's code.
    code: &'a str,
}

impl<'a> Search<'a> {
    /// `Packet(status=…)`
    fn in_constructors(&self) -> Vec<Evidence> {
        let mut faults = Vec::new();
        for call in self.file.all(&["call"]) {
            let called = self.file.field(call, "function");
            let called = called.strip_suffix(".model_construct").unwrap_or(called);
            let keywords = self.file.keywords(call);
            if !keywords.is_empty()
                && last_name(called).starts_with(char::is_uppercase)
                && let Some(class) = self.classes.meant(self.file, called)
            {
                faults.extend(
                    keywords.iter().filter_map(|&(name, at)| self.against(class, name, at)),
                );
            }
        }
        faults
    }

    /// `Mock(status=…)`, and `result.status = …` after `result = Mock()`.
    fn in_mocks(&self) -> Vec<Evidence> {
        let mut faults = Vec::new();
        for call in self.file.all(&["call"]).into_iter().filter(|it| self.is_mock(*it)) {
            let scope = holder(call).unwrap_or(self.file.root());
            let assigned = call.parent().and_then(sides).map(|(left, _)| self.file.text(left));
            let mut given = self.file.keywords(call);
            let mut uses = vec![call];
            if let Some(variable) = assigned {
                let later = within(scope, &["assignment"]).into_iter().filter_map(sides);
                let later = later.filter(|(left, _)| line(*left) > line(call));
                for (left, right) in later.take_while(|it| self.file.text(it.0) != variable) {
                    if left.kind() == "attribute" && self.file.field(left, "object") == variable {
                        given.push((self.file.field(left, "attribute"), right));
                    }
                }
                let names = within(scope, &["identifier"]).into_iter();
                uses.extend(names.filter(|it| self.file.text(*it) == variable));
            }
            let class =
                self.spec_of(call).or_else(|| uses.iter().find_map(|it| self.result_of(*it)));
            let is_foreign = class.is_none() && self.spec_argument(call).is_some();
            for (name, value) in given.into_iter().filter(|(name, _)| !is_of_mocks(name)) {
                faults.extend(match class {
                    Some(class) => self.against(class, name, value),
                    // A mocked method may be that of any library.
                    None if is_foreign || self.is_mock(value) => None,
                    None => self.against_all(name, value),
                });
            }
        }
        faults
    }

    /// `class FakeResult: status = …`, where a real class of data ends in `Result`.
    fn in_fakes(&self) -> Vec<Evidence> {
        let mut faults = Vec::new();
        for fake in self.file.all(&["class_definition"]) {
            let name = pattern!(r"^_?(?:Fake|Mock|Stub|Dummy)([A-Z]\w+)$");
            let Some(name) = name.captures(self.file.field(fake, "name")) else { continue };
            let real = Vec::from_iter(self.classes.iter().filter(|it| it.name.ends_with(&name[1])));
            let [class] = real[..] else { continue };
            for assignment in within(fake, &["assignment"]).into_iter().filter(|_| class.is_data())
            {
                let left = self.file.field(assignment, "left");
                let field = left
                    .strip_prefix("self.")
                    .or((holder(assignment) == Some(fake)).then_some(left));
                faults.extend(field.and_then(|field| self.against(class, field, assignment)));
            }
        }
        faults
    }

    fn is_mock(&self, node: Node<'_>) -> bool {
        let mock =
            pattern!(r"^((NonCallable)?(Magic|Async)?Mock|SimpleNamespace|create_autospec)$");
        node.kind() == "call" && mock.is_match(self.file.callee(node))
    }

    fn spec_argument<'t>(&self, mock: Node<'t>) -> Option<Node<'t>> {
        let mut keywords = self.file.keywords(mock).into_iter();
        let named = keywords.find(|(name, _)| matches!(*name, "spec" | "spec_set"));
        named.map(|(_, value)| value).or_else(|| first_argument(mock))
    }

    fn spec_of(&self, mock: Node<'_>) -> Option<&'a Class> {
        self.classes.meant(self.file, self.file.text(self.spec_argument(mock)?))
    }

    /// What the real method returns, if `value` is made the `return_value` of its mock.
    fn result_of(&self, value: Node<'_>) -> Option<&'a Class> {
        let parent = value.parent()?;
        let method = if self.file.field(parent, "name") == "return_value" {
            self.file.field(parent.parent()?.parent()?.parent()?, "left")
        } else {
            self.file.field(parent, "left").strip_suffix(".return_value")?
        };
        self.classes.returned_by(last_name(method))
    }

    fn against(&self, class: &Class, name: &str, at: Node<'_>) -> Option<Evidence> {
        let name = name.split('.').next().unwrap_or(name);
        let is_of_pydantic = pattern!(r"^(_|model_|dict$|json$|copy$)").is_match(name);
        (!is_of_pydantic && self.classes.lacks(class, name)).then(|| {
            self.file.fault(at, format!("`{}` in {} has no `{name}`", class.name, class.path))
        })
    }

    fn against_all(&self, name: &str, at: Node<'_>) -> Option<Evidence> {
        let name = name.split('.').next().unwrap_or(name);
        let is_known = is_of_http(name)
            || self.classes.knows(name)
            || self.code.contains(&format!(".{name}("))
            || self.code.contains(&format!("state.{name}"));
        let text =
            format!("a mock gets `{name}`, which no real class has; use the model, or `spec=`");
        (!is_known).then(|| self.file.fault(at, text))
    }
}

/// Whether a name sets up a mock, and is no field of what it stands for.
fn is_of_mocks(name: &str) -> bool {
    pattern!(r"^(_|(spec|spec_set|return_value|side_effect|wraps|name|unsafe|instance)$)")
        .is_match(name)
}

/// Whether the requests or responses of httpx and Starlette have it.
fn is_of_http(name: &str) -> bool {
    let names = pattern!(
        r"(?x)^( status_code | text | content | json | headers | cookies | url | method | request
        | response | is_success | is_error | reason_phrase | raise_for_status | elapsed | app | state
        | body | form | client | host | port | path | scope | query_params | path_params
        | get | post | put | patch | delete | send | close | aclose )$"
    );
    names.is_match(name)
}
