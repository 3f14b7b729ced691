//! A Python class as a model: its fields and methods, with those that it inherits.

use provost_core::module::{Field, Model};
use tree_sitter::Node;

use super::code::{Code, is_module, module_of};
use super::python::{Python, children, first_argument, holder, last_name, line, sides, within};

/// How many generations of bases are followed, which also ends a cycle.
const DEEPEST: usize = 6;
/// How many bases of one class are followed.
const MOST_BASES: usize = 4;

/// Every class of this name at the top of a live file.
pub(super) fn definitions(code: &Code<'_>, root: &str, name: &str) -> Vec<Model> {
    code.defining(name).iter().filter_map(|file| read(Some(code), root, file, name, 0)).collect()
}

/// The class of this name in `file`. Without `code`, only the bases in the same file count.
pub(super) fn read(
    code: Option<&Code<'_>>,
    root: &str,
    file: &Python,
    name: &str,
    depth: usize,
) -> Option<Model> {
    let is_it = |class: &Node<'_>| file.field(*class, "name") == name && holder(*class).is_none();
    let class = file.all(&["class_definition"]).into_iter().rfind(is_it)?;
    let mut model = Model {
        name: name.to_owned(),
        module: module_of(root, &file.path),
        path: file.path.clone(),
        line: line(class),
        ..Model::default()
    };
    let bases = class.child_by_field_name("superclasses").map(children).unwrap_or_default();
    for base in bases.iter().take(MOST_BASES).rev().filter(|_| depth < DEEPEST) {
        let written = last_name(file.text(*base).split('[').next().unwrap_or_default());
        if let Some(base) = base_of(code, root, file, (name, written), depth + 1) {
            base.fields.into_iter().for_each(|field| set(&mut model.fields, field));
            model.methods.extend(base.methods);
            model.open |= base.open;
        }
    }
    model.open |=
        pattern!(r#"\bextra['"]?\s*[=:]\s*(['"]|Extra\.)allow"#).is_match(file.text(class));
    for member in children(class.child_by_field_name("body")?) {
        let member = member.child_by_field_name("definition").unwrap_or(member);
        if member.kind() == "function_definition" {
            method(file, member, &mut model);
        } else if let Some(field) = declared(file, member) {
            set(&mut model.fields, field);
        }
    }
    Some(model)
}

fn base_of(
    code: Option<&Code<'_>>,
    root: &str,
    file: &Python,
    (heir, written): (&str, &str),
    depth: usize,
) -> Option<Model> {
    if written != heir
        && let Some(base) = read(code, root, file, written, depth)
    {
        return Some(base);
    }
    let (imports, name) = (file.imports(), file.original(written));
    let from = imports.iter().find(|import| import.bound == written).map(|import| import.module);
    let mut others = code?.defining(name);
    others.retain(|other| other.path != file.path);
    let imported = from.map(|from| from.trim_start_matches('.'));
    let named = others.iter().find(|other| imported.is_some_and(|it| is_module(&other.path, it)));
    // A package may hand the class on, but a library's `BaseModel` is not the repository's.
    let is_ours =
        from.is_none_or(|it| it.starts_with('.') || code.is_some_and(|c| c.has_module(root, it)));
    read(code, root, named.or(others.first().filter(|_| is_ours))?, name, depth)
}

/// The field that a statement of a class's body declares.
fn declared(file: &Python, statement: Node<'_>) -> Option<Field> {
    let first = children(statement).into_iter().next();
    let assignment =
        [Some(statement), first].into_iter().flatten().find(|it| it.kind() == "assignment")?;
    let (name, annotation) = (file.field(assignment, "left"), file.field(assignment, "type"));
    let is_own =
        !name.starts_with('_') && name != "model_config" && !annotation.contains("ClassVar");
    let required = assignment.child_by_field_name("right").is_none_or(|it| is_no_default(file, it));
    let annotation = Vec::from_iter(annotation.split_whitespace()).join(" ");
    is_own.then(|| Field { name: name.to_owned(), annotation, required })
}

/// Such as `Field(..., description="…")`.
fn is_no_default(file: &Python, value: Node<'_>) -> bool {
    if value.kind() != "call" || !matches!(file.callee(value), "Field" | "field") {
        return value.kind() == "ellipsis";
    }
    let keywords = file.keywords(value);
    let named = keywords.iter().filter(|(name, _)| name.starts_with("default")).map(|(_, it)| *it);
    named.chain(first_argument(value)).all(|it| it.kind() == "ellipsis")
}

fn method(file: &Python, function: Node<'_>, model: &mut Model) {
    let name = file.field(function, "name");
    if name == "__init__" {
        let assigned = within(function, &["assignment"]).into_iter();
        for (assignment, (left, _)) in assigned.filter_map(|it| Some((it, sides(it)?))) {
            let name = file.text(left).strip_prefix("self.").filter(|it| !it.contains(['.', '[']));
            if let Some(name) = name.filter(|name| !name.starts_with('_') && !model.has(name)) {
                let annotation = file.field(assignment, "type").to_owned();
                model.fields.push(Field { name: name.to_owned(), annotation, required: false });
            }
        }
    } else if !name.starts_with('_') {
        let last =
            ["return_type", "parameters"].iter().find_map(|it| function.child_by_field_name(it));
        let header = file.text.get(function.start_byte()..last.unwrap_or(function).end_byte());
        let header = Vec::from_iter(header.unwrap_or_default().split_whitespace()).join(" ");
        model.methods.retain(|other| !other.contains(&format!("def {name}(")));
        model.methods.push(header.replace("( ", "(").replace(", )", ")").replace(" )", ")"));
    }
}

fn set(fields: &mut Vec<Field>, field: Field) {
    match fields.iter_mut().find(|it| it.name == field.name) {
        Some(inherited) => *inherited = field,
        None => fields.push(field),
    }
}

/// How two definitions of a class differ, in words; `None` if code for one fits the other.
pub(super) fn difference(one: &Model, other: &Model) -> Option<String> {
    let names = |model: &Model| -> Vec<String> {
        // A helper method does not change the data, but it is all that a service has.
        let is_data =
            model.fields.iter().any(|field| !field.annotation.is_empty() && field.required);
        let methods = model.method_names().filter(|_| !is_data);
        model.fields.iter().map(|it| it.name.as_str()).chain(methods).map(str::to_owned).collect()
    };
    let only = |a: &Model, b: &Model| {
        let names = names(a).into_iter().filter(|name| !b.has(name)).map(|it| format!("`{it}`"));
        let names: Vec<_> = names.take(5).collect();
        (!names.is_empty()).then(|| format!("only {} has {}", a.path, names.join(", ")))
    };
    let retyped = one.fields.iter().find_map(|field| {
        let twin = other.fields.iter().find(|it| it.name == field.name)?;
        let (here, there) = (&field.annotation, &twin.annotation);
        (type_words(here) != type_words(there))
            .then(|| format!("`{}` is `{here}` in one and `{there}` in the other", field.name))
    });
    let found: Vec<_> =
        [only(one, other), only(other, one), retyped].into_iter().flatten().collect();
    (!found.is_empty()).then(|| found.join("; "))
}

/// A type without the spelling: `Optional[Dict[str, Any]]` and `dict[str, Any] | None` are one.
fn type_words(annotation: &str) -> Vec<String> {
    let words = annotation.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
    let words = words.map(|word| last_name(word).to_lowercase().replace("optional", "none"));
    let mut words: Vec<_> = words.filter(|word| !matches!(&**word, "" | "union")).collect();
    words.sort_unstable();
    words
}
