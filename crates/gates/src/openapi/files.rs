//! The files of one tree that documents are made of, and where each `$ref` in them leads.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use percent_encoding::percent_decode_str;
use provost_core::Result;
use provost_core::kpi::Evidence;

use super::node::Node;
use super::yaml;

/// A longer chain of `$ref`s with nothing else in it is taken for a circle.
const LONGEST_CHAIN: usize = 64;

/// The contents of files, by path.
pub type Contents = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub(super) struct Files(HashMap<String, File>);

struct File {
    root: Result<Node, Evidence>,
    /// The other files that it refers to.
    links: BTreeSet<String>,
    /// Schemas by `$id`, and by `#` and their `$anchor`.
    named: HashMap<String, Node>,
}

impl Files {
    /// Parses `contents`, and through `read` all that they refer to.
    pub(super) fn load(
        mut contents: Contents,
        read: impl Fn(Vec<&str>) -> Result<Contents>,
    ) -> Result<Self> {
        let mut files = HashMap::new();
        while !contents.is_empty() {
            let mut links = BTreeSet::new();
            for (path, bytes) in contents {
                let file = File::of(&path, &bytes);
                links.extend(file.links.iter().cloned());
                files.insert(path, file);
            }
            links.retain(|path| !files.contains_key(path));
            contents = read(links.iter().map(String::as_str).collect())?;
        }
        Ok(Self(files))
    }

    /// What a file holds, or why it cannot be read.
    pub(super) fn root(&self, path: &str) -> Option<Result<&Node, &Evidence>> {
        self.0.get(path).map(|file| file.root.as_ref())
    }

    /// `path`, and every path that it refers to at any remove.
    pub(super) fn reach<'a>(&'a self, path: &'a str) -> BTreeSet<&'a str> {
        let (mut reached, mut next) = (BTreeSet::new(), vec![path]);
        while let Some(path) = next.pop() {
            if let (true, Some(file)) = (reached.insert(path), self.0.get(path)) {
                next.extend(file.links.iter().map(String::as_str));
            }
        }
        reached
    }

    /// Where the `$ref` of `node` leads, if it has one.
    pub(super) fn step(&self, node: &Node) -> Option<Result<&Node, Evidence>> {
        let reference = node.get("$ref")?;
        Some(self.find(reference, reference.text()?))
    }

    /// `node`, or the end of its chain of `$ref`s.
    pub(super) fn resolve<'a>(&'a self, node: &'a Node) -> Result<&'a Node, Evidence> {
        let mut end = node;
        for _ in 0..LONGEST_CHAIN {
            match self.step(end) {
                Some(next) => end = next?,
                None => return Ok(end),
            }
        }
        Err(node.get("$ref").unwrap_or(node).shows("this $ref leads only to $refs, in a circle"))
    }

    /// The same, or `node` itself where the chain has no end.
    pub(super) fn follow<'a>(&'a self, node: &'a Node) -> &'a Node {
        self.resolve(node).unwrap_or(node)
    }

    fn find(&self, reference: &Node, text: &str) -> Result<&Node, Evidence> {
        let fault = |why: &str| reference.shows(format!("$ref `{text}` {why}"));
        let (address, fragment) = text.split_once('#').unwrap_or((text, ""));
        let own = self.0.get(&*reference.path);
        let (file, top) = match own.and_then(|own| own.named.get(address)) {
            Some(schema) => (own, schema),
            None => {
                let path = locate(&reference.path, address).ok_or_else(|| {
                    fault("leads out of the repository; nothing is fetched, so copy the file in")
                })?;
                let file = self.0.get(&path);
                let file = file.ok_or_else(|| fault(&format!("needs the missing file {path}")))?;
                (Some(file), file.root.as_ref().map_err(Evidence::clone)?)
            }
        };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let found = match fragment.strip_prefix('/') {
            Some(pointer) => pointer.split('/').try_fold(top, |node, step| {
                let field = node.get(&step.replace("~1", "/").replace("~0", "~"));
                field.or_else(|| node.items().get(step.parse::<usize>().ok()?))
            }),
            None if fragment.is_empty() => Some(top),
            None => file.and_then(|file| file.named.get(&format!("#{fragment}"))),
        };
        found.ok_or_else(|| fault("leads to nothing"))
    }
}

impl File {
    fn of(path: &str, bytes: &[u8]) -> Self {
        let root = yaml::parse(path, bytes);
        let (mut links, mut named) = (BTreeSet::new(), HashMap::new());
        let mut nodes: Vec<&Node> = root.iter().collect();
        while let Some(node) = nodes.pop() {
            let address = node.text_of("$ref").and_then(|text| text.split('#').next());
            links.extend(address.and_then(|address| locate(path, address)));
            let id = node.text_of("$id").filter(|id| !id.is_empty()).map(str::to_owned);
            let anchor = node.text_of("$anchor").map(|anchor| format!("#{anchor}"));
            named.extend(id.into_iter().chain(anchor).map(|name| (name, node.clone())));
            let children = node.items().iter().chain(node.fields().map(|(_, child)| child));
            nodes.extend(children.filter(|child| child.is_map() || child.is_list()));
        }
        Self { root, links, named }
    }
}

/// The path that `address` means in the file `from`, unless it is outside the repository.
fn locate(from: &str, address: &str) -> Option<String> {
    if address.is_empty() {
        return Some(from.to_owned());
    }
    if address.starts_with('/') || address.split('/').next()?.contains(':') {
        return None;
    }
    let address = percent_decode_str(address).decode_utf8_lossy();
    let mut parts: Vec<&str> = from.split('/').collect();
    parts.pop();
    for part in address.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
