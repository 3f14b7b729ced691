//! Whether a document is valid: its form, and the rules that hold between its parts.

use std::collections::HashSet;

use super::files::Files;
use super::fit::Fit;
use super::form::{Findings, Walk};
use super::grammar::{METHODS, Version};
use super::node::{Identity, Node};

struct Rules<'a> {
    files: &'a Files,
    version: Version,
    walk: Walk<'a>,
    operation_ids: HashSet<&'a str>,
    schemas: HashSet<Identity>,
}

pub(super) fn check(files: &Files, document: &Node) -> Findings {
    let Some(version) = Version::of(document) else {
        let fault = match document.get("openapi").or(document.get("swagger")) {
            Some(version) => version.shows(format!("{version} is not OpenAPI 3.0.x or 3.1.x")),
            None => document.shows("the document lacks `openapi`, such as `openapi: 3.1.0`"),
        };
        return Findings { faults: vec![fault], remarks: Vec::new() };
    };
    let (operation_ids, schemas) = Default::default();
    let walk = Walk::new(files, document, version);
    let mut rules = Rules { files, version, walk, operation_ids, schemas };
    rules.tags(document);
    for (path, item) in document.fields_of("paths").filter(|(path, _)| path.starts_with('/')) {
        rules.path(path, files.follow(item));
    }
    let components = document.get("components").into_iter();
    components.flat_map(|all| all.fields_of("schemas")).for_each(|(_, it)| rules.schema(it));

    let mut found = rules.walk.finish();
    for list in [&mut found.faults, &mut found.remarks] {
        list.sort_by(|a, b| (&a.path, a.line, &a.text).cmp(&(&b.path, b.line, &b.text)));
        list.dedup();
    }
    found
}

/// The names in braces, in order.
pub(super) fn placeholders(path: &str) -> impl Iterator<Item = &str> {
    path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

impl<'a> Rules<'a> {
    fn tags(&mut self, document: &Node) {
        let mut names = HashSet::new();
        for name in document.items_of("tags").iter().filter_map(|tag| tag.get("name")) {
            if !names.insert(name.text()) {
                self.walk.fault(name, format!("the tag {name} is there twice"));
            }
        }
    }

    fn path(&mut self, path: &str, item: &'a Node) {
        let shared = self.parameters(item);
        for (method, operation) in item.fields().filter(|(name, _)| METHODS.contains(name)) {
            if let Some(id) = operation.get("operationId")
                && id.text().is_some_and(|id| !self.operation_ids.insert(id))
            {
                self.walk.fault(id, format!("another operation has the operationId {id}"));
            }
            let responses = operation.fields_of("responses");
            for (_, response) in responses.filter(|(name, _)| !name.starts_with("x-")) {
                let media = self.files.follow(response).fields_of("content");
                media.filter_map(|(_, it)| it.get("schema")).for_each(|it| self.schema(it));
            }
            let declared = [self.parameters(operation), shared.clone()].concat();
            for name in placeholders(path) {
                if !declared.iter().any(|it| it.text() == Some(name)) {
                    let text = format!("`{method}` declares no path parameter `{name}` for {path}");
                    self.walk.fault(operation, text);
                }
            }
            for name in declared {
                if !placeholders(path).any(|it| name.text() == Some(it)) {
                    self.walk.fault(name, format!("the path {path} has no parameter {name}"));
                }
            }
        }
    }

    /// Checks the parameters of `owner`, and returns the names of those in the path.
    fn parameters(&mut self, owner: &'a Node) -> Vec<&'a Node> {
        let (mut seen, mut in_path) = (HashSet::new(), Vec::new());
        for written in owner.items_of("parameters") {
            let Ok(parameter) = self.files.resolve(written) else { continue };
            parameter.get("schema").into_iter().for_each(|schema| self.schema(schema));
            match (parameter.get("name"), parameter.text_of("in")) {
                (Some(name), Some(place)) if !seen.insert((name.text(), place)) => {
                    self.walk.fault(written, format!("the parameter {name} is there twice"));
                }
                (Some(name), Some("path")) => in_path.push(name),
                (None, _) | (_, None) if written.has("$ref") => {
                    self.walk.fault(written, "this $ref leads to no parameter".to_owned());
                }
                _ => {}
            }
        }
        in_path
    }

    fn schema(&mut self, written: &'a Node) {
        let Ok(schema) = self.files.resolve(written) else { return };
        self.walk.json_schema(schema);
        if schema.has("allOf") && !self.schemas.contains(&schema.identity()) {
            self.required_are_defined(schema);
        }
        let mut next = vec![schema];
        while let Some(schema) = next.pop() {
            if !self.schemas.insert(schema.identity()) {
                continue;
            }
            if let Some(default) = schema.get("default")
                && !Fit::new(self.files, self.version).allows(schema, default)
            {
                self.walk
                    .fault(default, format!("the default, {default}, does not fit its schema"));
            }
            let properties = schema.fields_of("properties").map(|(_, property)| property);
            next.extend(parts(schema).chain(properties).map(|it| self.files.follow(it)));
        }
    }

    fn required_are_defined(&mut self, schema: &'a Node) {
        let mut defined: HashSet<&str> = schema.fields_of("properties").map(|it| it.0).collect();
        let (mut next, mut seen) = (Vec::from_iter(schema.items_of("allOf")), HashSet::new());
        while let Some(part) = next.pop().map(|part| self.files.follow(part)) {
            if seen.insert(part.identity()) {
                defined.extend(part.fields_of("properties").map(|(name, _)| name));
                next.extend(parts(part));
            }
        }
        for name in schema.items_of("required") {
            if name.text().is_some_and(|name| !defined.contains(name)) {
                self.walk.fault(name, format!("{name} is required, but is no property"));
            }
        }
    }
}

/// The schemas right inside `schema`, other than its properties.
fn parts(schema: &Node) -> impl Iterator<Item = &Node> {
    let listed = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|name| schema.items_of(name));
    listed.chain(schema.get("not")).chain(schema.get("items"))
}
