//! Walks the graph backwards, nearest first: from a symbol or a file to what depends on it.

use std::collections::BTreeSet;

use provost_core::{Error, Result};
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::callers::{Dispatch, Use};
use super::modules::{Module, folder};
use super::values::{Site, Value};
use super::{Graph, Place};
use crate::answer::Dependent;
use crate::facts::{Expression, Kind, Mention, ScopeId};
use crate::language::Language;
use crate::view::FileId;

/// How many steps an impact set goes unless it is told.
pub const IMPACT_DEPTH: u32 = 16;
/// With this many dependents, an impact set takes no further step. Direct ones are never cut.
const ENOUGH: usize = 500;

/// What a change may break.
#[derive(Debug, Clone, Serialize)]
pub struct Impact {
    /// The dependents, nearest first.
    pub results: Vec<Dependent>,
    /// What cut the walk short, if anything did.
    pub limit: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    File(FileId),
    Definition(Place),
}

/// A node that the walk has come to, with the way back to the start.
struct Reached {
    node: Node,
    via: Vec<String>,
    guess: bool,
}

/// A use of a node, and the node that a change spreads to from there.
type Edge = (Use, Option<Node>);

impl Graph<'_> {
    /// The calls of a symbol, and those of its callers up to `depth` steps away. Guesses come last.
    pub fn who_calls(&self, symbol: &str, depth: u32) -> Result<Vec<Dependent>> {
        let start = self.subjects(symbol)?.into_iter().map(Node::Definition).collect();
        let edges = |node| match node {
            Node::Definition(place) => {
                let mut uses = self.callers(place, Dispatch::Abstract);
                if self.definition(place).kind == Kind::Property {
                    uses.extend(self.readers(place));
                }
                self.edges(uses)
            }
            Node::File(_) => Vec::new(),
        };
        let mut callers = self.walk(start, depth, usize::MAX, edges).results;
        callers.sort_by_key(|caller| caller.guess);
        Ok(callers)
    }

    /// What depends on a file or a symbol by calls, imports and inheritance, up to `depth` steps.
    pub fn impact_set(&self, subject: &str, depth: u32) -> Result<Impact> {
        let file = self.file_at(subject);
        let asked = if file.is_some() { Vec::new() } else { self.find(subject) };
        if file.is_none() && asked.is_empty() {
            let message = format!("no file or definition `{}` is indexed", subject.escape_debug());
            return Err(Error::input(message).hint(
                "give a file's path, a name, a dotted suffix such as `Class.method`, or PATH:LINE",
            ));
        }
        let places: Vec<_> = match file {
            Some(file) => self.places(file).filter(|place| !self.is_local(*place)).collect(),
            None => asked.iter().flat_map(|place| self.with_members(*place)).collect(),
        };
        let start =
            file.map(Node::File).into_iter().chain(places.into_iter().map(Node::Definition));
        let edges = |node| {
            let mut edges = self.impact_edges(node, &asked);
            edges.retain(|(used, _)| Some(used.file) != file);
            edges
        };
        Ok(self.walk(start.collect(), depth, ENOUGH, edges))
    }

    fn with_members(&self, place: Place) -> Vec<Place> {
        let bodies =
            if self.definition(place).kind.is_type() { self.bodies(place) } else { Vec::new() };
        let members = bodies.into_iter().flat_map(|(file, scope)| {
            self.places(file).filter(move |member| self.definition(*member).scope == scope)
        });
        [place].into_iter().chain(members).collect()
    }

    fn walk(
        &self,
        start: Vec<Node>,
        steps: u32,
        enough: usize,
        edges: impl Fn(Node) -> Vec<Edge>,
    ) -> Impact {
        let mut visited: FxHashSet<_> = start.iter().copied().collect();
        let begin = |node| Reached { node, via: vec![self.label(node)], guess: false };
        let mut frontier: Vec<_> = start.into_iter().map(begin).collect();
        let (mut listed, mut results, mut limit) = (FxHashSet::default(), Vec::new(), None);
        let mut has_doubts = false;
        for depth in 1..=steps.max(1) {
            let mut found = Vec::new();
            for from in &frontier {
                if depth > 1 && results.len() + found.len() >= enough {
                    limit = Some(format!("stopped {depth} steps away, at {enough} dependents"));
                    break;
                }
                found.extend(
                    edges(from.node)
                        .into_iter()
                        .map(|(used, next)| (from.guess || used.guess, used, next, from)),
                );
            }
            found.sort_by_key(|(guess, used, ..)| (*guess, used.file, used.line));
            let mut further = Vec::new();
            for (guess, used, next, from) in found {
                let owner = self.users(used).next();
                let here = self.label(owner.map_or(Node::File(used.file), Node::Definition));
                let via: Vec<_> = [here].into_iter().chain(from.via.iter().cloned()).collect();
                // Guess upon guess soon reaches every caller of a framework's entry points.
                let is_doubtful = from.guess && used.guess;
                has_doubts |= is_doubtful;
                if let Some(node) = next.filter(|node| !is_doubtful && visited.insert(*node)) {
                    further.push(Reached { node, via: via.clone(), guess });
                }
                if listed.insert((used.file, used.line)) {
                    let file = self.view.file(used.file);
                    let test = file.is_test || owner.is_some_and(|owner| self.is_test(owner));
                    let symbol = owner.map(|owner| self.qualified(owner));
                    results.push(Dependent {
                        path: file.path.clone(),
                        line: used.line,
                        symbol,
                        via,
                        depth,
                        guess,
                        test,
                    });
                }
            }
            frontier = further;
            if frontier.is_empty() || limit.is_some() {
                let doubts = has_doubts.then(|| "stopped at the second guess of a way".to_owned());
                return Impact { results, limit: limit.or(doubts) };
            }
        }
        Impact { results, limit: Some(format!("stopped at depth {steps}")) }
    }

    /// The definitions that a use is part of, innermost first. A decorator, a default or the
    /// value of a constant is part of one in whose scope it does not stand.
    fn users(&self, used: Use) -> impl Iterator<Item = Place> {
        let is_headed = |place: &Place| {
            let it = self.definition(*place);
            it.scope == used.scope
                && (it.body.is_some() || it.scope == ScopeId::FILE)
                && (it.first_line..=it.last_line).contains(&used.line)
        };
        let is_python = self.language(used.file) == Language::Python;
        let headed = is_python.then(|| self.places(used.file).find(is_headed)).flatten();
        headed.into_iter().chain(self.owners(used.file, used.scope))
    }

    fn label(&self, node: Node) -> String {
        match node {
            Node::File(file) => self.view.file(file).path.clone(),
            Node::Definition(place) => self.qualified(place),
        }
    }

    fn edges(&self, uses: Vec<Use>) -> Vec<Edge> {
        let edge = |used: Use| {
            // A nested function is often only handed on, so the one around it stands for it.
            let caller = self.users(used).find(|owner| !self.is_local(*owner));
            (used, Some(caller.map_or(Node::File(used.file), Node::Definition)))
        };
        uses.into_iter().map(edge).collect()
    }

    fn impact_edges(&self, node: Node, asked: &[Place]) -> Vec<Edge> {
        let place = match node {
            Node::File(file) => return self.importers(file),
            Node::Definition(place) => place,
        };
        let mut edges = self.edges(self.callers(place, Dispatch::All));
        // Fields have names like `id`, which nearly every file reads from something.
        let is_field = self.definition(place).kind == Kind::Value && self.is_member(place);
        if !is_field || asked.contains(&place) {
            edges.extend(self.edges(self.readers(place)));
        }
        if self.definition(place).kind.is_type() {
            edges.extend(self.heirs(place).into_iter().map(|heir| {
                let definition = self.definition(heir);
                let scope = definition.body.unwrap_or(definition.scope);
                (
                    Use { file: heir.file, scope, line: definition.line, guess: false },
                    Some(Node::Definition(heir)),
                )
            }));
        }
        if !self.is_member(place) {
            let is_it = |value: &Value| value.place() == Some(place);
            // Where reads are not recorded, all of the file that imports a constant counts.
            let spreads = matches!(self.definition(place).kind, Kind::Value | Kind::Alias)
                && self.language(place.file) != Language::Python;
            for file in self.mentioning(Mention::Imports, self.name(place), place.file) {
                let uses = self.imports(file, Some(self.name(place)), is_it);
                edges.extend(
                    uses.into_iter().map(|used| (used, spreads.then_some(Node::File(file)))),
                );
            }
        }
        edges
    }

    /// The first import of `file` in each file that has one.
    fn importers(&self, file: FileId) -> Vec<Edge> {
        let path = &self.view.file(file).path;
        let name = path.rsplit('/').next().unwrap_or(path);
        let stem = name.split('.').next().unwrap_or(name);
        let mut files = BTreeSet::from_iter(self.mentioning(Mention::Imports, stem, file));
        let is_package = matches!(stem, "__init__" | "index" | "lib" | "main" | "mod");
        if is_package || matches!(self.language(file), Language::Go | Language::Java) {
            let package = folder(path).rsplit('/').find(|part| *part != "src").unwrap_or_default();
            for word in [package, &package.replace('-', "_")] {
                files.extend(self.mentioning(Mention::Imports, word, file));
            }
        }
        if is_package {
            // `from . import x` and `use super::x` do not name what they import from.
            files.extend(self.view.under(folder(path)).filter(|other| self.can_link(*other, file)));
        }
        let is_it = |value: &Value| match value {
            Value::Module(Module::File(module)) => *module == file,
            Value::Module(module) => {
                self.language(file) == Language::Go && self.modules.files(module).contains(&file)
            }
            other => other.place().is_some_and(|place| place.file == file),
        };
        files.remove(&file);
        let word = (!is_package && !matches!(self.language(file), Language::Go)).then_some(stem);
        let first = files.into_iter().filter_map(|other| {
            self.imports(other, word, is_it).into_iter().min_by_key(|used| used.line)
        });
        first.map(|used| (used, Some(Node::File(used.file)))).collect()
    }

    /// The imports in `file` that spell `word` and bring in what `is_it`, or a member of that.
    fn imports(
        &self,
        file: FileId,
        word: Option<&str>,
        is_it: impl Fn(&Value) -> bool,
    ) -> Vec<Use> {
        let facts = self.facts(file);
        let brings = |(line, path): &(u32, _)| {
            let source = match facts.expression(*path) {
                Expression::Member(source, _) => Some(source),
                _ => None,
            };
            let mut values = source
                .into_iter()
                .chain([*path])
                .flat_map(|id| self.evaluate(Site { file, line: *line }, id));
            word.is_none_or(|word| facts.words(*path).any(|it| it == word))
                && values.any(|value| is_it(&value))
        };
        facts
            .imports()
            .filter(brings)
            .map(|(line, _)| Use { file, scope: ScopeId::FILE, line, guess: false })
            .collect()
    }
}
