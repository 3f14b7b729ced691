//! The real classes that a module can reach, each with the names that it has.

use std::collections::{BTreeMap, BTreeSet};

use provost_core::Result;
use provost_core::module::{Extraction, Model};
use provost_core::proof::Role;
use tree_sitter::Node;

use super::files::{Module, decode};
use super::python::{Import, Python, children, holder, last_name, within};
use crate::Work;

/// How many imports away classes are looked for. A package that hands a class on takes one.
const HOPS: usize = 3;
const MOST_FILES: usize = 300;
/// These add no field.
const PLAIN_BASES: &[&str] =
    &["BaseModel", "object", "ABC", "Protocol", "Generic", "TypedDict", "NamedTuple"];

/// The classes of the module's code, of what it imports, and of the extraction.
#[derive(Default)]
pub(super) struct Classes {
    all: Vec<Class>,
    /// The functions and variables at the top of the same files.
    globals: BTreeSet<String>,
    roots: Vec<String>,
    paths: BTreeSet<String>,
}

/// One class.
#[derive(Default)]
pub(super) struct Class {
    pub(super) name: String,
    pub(super) path: String,
    /// Its attributes, their aliases, and the parameters of its constructor.
    fields: BTreeSet<String>,
    /// Each with what it returns, as written.
    methods: BTreeMap<String, String>,
    bases: Vec<String>,
    /// Whether it takes names that it does not declare.
    is_open: bool,
}

impl Classes {
    pub(super) fn around(work: &Work<'_>, module: &Module<'_>, found: &Extraction) -> Result<Self> {
        let paths = work.store.files(work.tree)?.into_iter().collect();
        let mut classes = Self { roots: module.roots(), paths, ..Self::default() };
        module.python(Role::Code).for_each(|file| classes.add(file));
        let own = || module.python(Role::Code).chain(module.python(Role::Test));
        let mut read = BTreeSet::from_iter(own().map(|file| file.path.clone()));
        let mut next = Vec::from_iter(own().flat_map(|file| classes.imported_by(file)));
        next.extend(found.models.iter().map(|model| model.path.clone()));
        for _ in 0..HOPS {
            next.retain(|path| read.len() < MOST_FILES && read.insert(path.clone()));
            let texts = work.store.read_all(work.tree, next.iter().map(String::as_str))?;
            next.clear();
            for file in texts.iter().filter_map(|(path, text)| Python::parse(path, &decode(text))) {
                classes.add(&file);
                next.extend(classes.imported_by(&file));
            }
        }
        let unread = found.models.iter().filter(|model| classes.get(&model.name).is_none());
        classes.all.extend(Vec::from_iter(unread.map(Class::of_model)));
        Ok(classes)
    }

    fn add(&mut self, file: &Python) {
        self.all.extend(file.all(&["class_definition"]).into_iter().map(|it| Class::of(file, it)));
        let top = file.all(&["function_definition", "assignment"]).into_iter();
        let names = top.filter(|it| holder(*it).is_none());
        self.globals
            .extend(names.map(|it| [file.field(it, "name"), file.field(it, "left")].concat()));
    }

    fn imported_by(&self, file: &Python) -> Vec<String> {
        file.imports().iter().filter_map(|import| self.resolve(file, import)).collect()
    }

    /// The file of the repository that an import of `file` leads to.
    pub(super) fn resolve(&self, file: &Python, import: &Import<'_>) -> Option<String> {
        let dotted = import.module.trim_start_matches('.');
        let ups = import.module.len() - dotted.len();
        let above = file.path.rmatch_indices('/').nth(ups.saturating_sub(1));
        let package = [above.map_or("", |(at, _)| &file.path[..at]).to_owned()];
        let roots = if ups > 0 { &package[..] } else { &self.roots };
        let in_root = |root: &String| {
            let stems = [import.name.unwrap_or_default(), ""].map(|name| {
                let parts = [root.as_str()].into_iter().chain(dotted.split('.')).chain([name]);
                Vec::from_iter(parts.filter(|part| !part.is_empty())).join("/")
            });
            let files = stems.map(|stem| [format!("{stem}.py"), format!("{stem}/__init__.py")]);
            files.into_iter().flatten().find(|path| self.paths.contains(path))
        };
        roots.iter().find_map(in_root)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Class> {
        self.all.iter()
    }

    pub(super) fn get(&self, name: &str) -> Option<&Class> {
        self.iter().find(|class| class.name == name)
    }

    /// The class of the repository that `file` means by `written`, such as `models.Packet`.
    pub(super) fn meant(&self, file: &Python, written: &str) -> Option<&Class> {
        let (first, name) = (written.split('.').next()?, file.original(last_name(written)));
        let is_source = |it: &&Import<'_>| it.bound.split('.').next() == Some(first);
        let imports = file.imports();
        let Some(import) = imports.iter().find(is_source) else {
            return self.iter().find(|class| class.name == written && class.path == file.path);
        };
        let path = self.resolve(file, import)?;
        self.iter()
            .find(|class| class.name == name && class.path == path)
            .or_else(|| self.get(name))
    }

    /// `class` and its ancestors. `None` stands for one that is not the repository's.
    fn lineage<'a>(&'a self, class: &'a Class) -> Vec<Option<&'a Class>> {
        let (mut line, mut seen) = (vec![Some(class)], BTreeSet::new());
        let mut waiting = Vec::from_iter(&class.bases);
        while let Some(name) = waiting.pop() {
            if !PLAIN_BASES.contains(&name.as_str()) && seen.insert(name) {
                let base = self.iter().find(|it| it.name == *name && !std::ptr::eq(*it, class));
                waiting.extend(base.into_iter().flat_map(|it| &it.bases));
                line.push(base);
            }
        }
        line
    }

    /// Whether `class` or an ancestor in the repository declares `name`.
    pub(super) fn declares(&self, class: &Class, name: &str) -> bool {
        self.lineage(class).into_iter().flatten().any(|it| it.has(name))
    }

    /// Whether it is certain that `class` has no `name`.
    pub(super) fn lacks(&self, class: &Class, name: &str) -> bool {
        self.lineage(class).iter().all(|it| it.is_some_and(|it| !it.is_open && !it.has(name)))
    }

    /// Whether any of the files has something of this name.
    pub(super) fn knows(&self, name: &str) -> bool {
        self.globals.contains(name) || self.iter().any(|class| class.has(name))
    }

    /// The class that all methods of this name return, if there is one.
    pub(super) fn returned_by(&self, method: &str) -> Option<&Class> {
        let returns =
            BTreeSet::from_iter(self.iter().filter_map(|class| class.methods.get(method)));
        let only = returns.first().filter(|_| returns.len() == 1)?;
        let plain = pattern!(r#"^["']?(?:Optional\[)?([\w.]+)\]?(?: *\| *None)?["']?$"#);
        self.get(last_name(&plain.captures(only)?[1]))
    }
}

impl Class {
    fn of(file: &Python, node: Node<'_>) -> Self {
        let bases = node.child_by_field_name("superclasses").map(children).unwrap_or_default();
        let bases = bases.into_iter().filter(|it| it.kind() != "keyword_argument");
        let bases = bases.filter_map(|it| file.text(it).split('[').next()).map(last_name);
        let open = pattern!(r#"extra\W{1,6}(Extra\.)?allow|alias_generator|def __getattr__"#);
        let mut class = Self {
            name: file.field(node, "name").to_owned(),
            path: file.path.clone(),
            bases: bases.map(str::to_owned).collect(),
            is_open: open.is_match(file.text(node)),
            ..Self::default()
        };
        for member in within(node, &["assignment", "function_definition"]) {
            let (name, left) = (file.field(member, "name"), file.field(member, "left"));
            if holder(member) != Some(node) {
                class.fields.extend(left.strip_prefix("self.").map(str::to_owned));
            } else if member.kind() == "assignment" {
                let aliases =
                    pattern!(r#"alias *= *["']([^"']+)"#).captures_iter(file.text(member));
                class.fields.extend(aliases.map(|it| it[1].to_owned()).chain([left.to_owned()]));
            } else if name == "__init__" {
                class.is_open |= file.field(member, "parameters").contains("**");
                let parameters = member.child_by_field_name("parameters").map(children);
                let names =
                    parameters.into_iter().flatten().map(|it| it.named_child(0).unwrap_or(it));
                class.fields.extend(names.map(|it| file.text(it).to_owned()));
            } else {
                class.methods.insert(name.to_owned(), file.field(member, "return_type").to_owned());
            }
        }
        class
    }

    fn of_model(model: &Model) -> Self {
        Self {
            name: model.name.clone(),
            path: model.path.clone(),
            fields: model.fields.iter().map(|field| field.name.clone()).collect(),
            methods: model.method_names().map(|it| (it.to_owned(), String::new())).collect(),
            bases: Vec::new(),
            is_open: model.open,
        }
    }

    fn has(&self, name: &str) -> bool {
        self.fields.contains(name) || self.methods.contains_key(name)
    }

    /// Whether it only holds values, unlike a service.
    pub(super) fn is_data(&self) -> bool {
        self.methods.is_empty() || self.bases.iter().any(|base| base == "BaseModel")
    }
}
