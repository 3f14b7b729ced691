//! A document as its clients meet it: operations, with their parameters and what opens them.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::files::Files;
use super::grammar::{METHODS, Version};
use super::node::Node;
use super::valid::placeholders;

/// The specification has parameters of these names ignored.
const RESERVED_HEADERS: [&str; 3] = ["accept", "content-type", "authorization"];

#[derive(Clone, Copy)]
pub(super) struct Api<'a> {
    pub(super) files: &'a Files,
    pub(super) document: &'a Node,
}

#[derive(Clone, Copy)]
pub(super) struct Operation<'a> {
    pub(super) method: &'a str,
    pub(super) path: &'a str,
    /// The path item that it is in.
    item: &'a Node,
    pub(super) node: &'a Node,
}

/// Credentials that together open an operation: for each what is sent, and its scopes.
pub(super) type Credentials<'a> = BTreeMap<String, BTreeSet<&'a str>>;

impl<'a> Api<'a> {
    pub(super) fn version(self) -> Version {
        Version::of(self.document).unwrap_or(Version::V30)
    }

    /// The operations of path items, by method and path. Names in a path are not sent, so they
    /// count only where nothing else tells two paths apart.
    pub(super) fn operations(
        self,
        items: impl Iterator<Item = (&'a str, &'a Node)>,
    ) -> IndexMap<(&'a str, String), Operation<'a>> {
        let mut operations = IndexMap::new();
        for (path, written) in items.filter(|(path, _)| !path.starts_with("x-")) {
            let blank = pattern!(r"\{[^}$]*\}").replace_all(path, "{}");
            let item = self.files.follow(written);
            let beside = written.fields().filter(|(name, _)| !item.has(name));
            for (method, node) in item.fields().chain(beside).filter(|it| METHODS.contains(&it.0)) {
                let key = (method, blank.to_string());
                let key = if operations.contains_key(&key) { (method, path.into()) } else { key };
                operations.insert(key, Operation { method, path, item, node });
            }
        }
        operations
    }

    /// Its parameters, by their place and what tells them apart there.
    pub(super) fn parameters(self, of: Operation<'a>) -> IndexMap<(&'a str, String), &'a Node> {
        let written = of.item.items_of("parameters").iter().chain(of.node.items_of("parameters"));
        let keyed = written.map(|it| self.files.follow(it)).filter_map(|parameter| {
            let (place, name) = (parameter.text_of("in")?, parameter.text_of("name")?);
            let key = match place {
                "path" => placeholders(of.path).position(|it| it == name)?.to_string(),
                "header" => Some(name.to_ascii_lowercase())
                    .filter(|name| !RESERVED_HEADERS.contains(&name.as_str()))?,
                _ => name.to_owned(),
            };
            Some(((place, key), parameter))
        });
        keyed.collect()
    }

    /// The `security` that holds for an operation.
    pub(super) fn security(self, of: Operation<'a>) -> Option<&'a Node> {
        of.node.get("security").or(self.document.get("security"))
    }

    /// Each way to be let in.
    pub(super) fn ways_in(self, of: Operation<'a>) -> Vec<Credentials<'a>> {
        let credentials = |way: &'a Node| {
            let scopes = |list: &'a Node| list.items().iter().filter_map(Node::text).collect();
            way.fields().map(|(name, list)| (self.scheme(name), scopes(list))).collect()
        };
        match self.security(of).map_or(&[][..], Node::items) {
            [] => vec![Credentials::new()],
            ways => ways.iter().map(credentials).collect(),
        }
    }

    /// What a security scheme has clients send, whatever the document calls it.
    fn scheme(self, name: &str) -> String {
        let scheme = self.document.get("components").and_then(|it| it.get("securitySchemes"));
        let Some(scheme) = scheme.and_then(|all| all.get(name)) else { return name.to_owned() };
        let facts =
            ["type", "scheme", "in", "name"].map(|it| self.files.follow(scheme).text_of(it));
        Vec::from_iter(facts.into_iter().flatten()).join(" ").to_ascii_lowercase()
    }
}
