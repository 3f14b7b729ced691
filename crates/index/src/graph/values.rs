//! What an expression may refer to.

use std::rc::Rc;

use super::modules::Module;
use super::{Graph, Place};
use crate::facts::{Expression, ExpressionId, Kind, ScopeId};
use crate::language::Language;
use crate::view::FileId;

/// How many alternatives are followed for one expression.
const MAX_VALUES: usize = 24;
/// The methods by which the containers of Java, C++ and Python give one item.
const TAKE_ONE: &str = "__aenter__ __enter__ at back front get getFirst getLast getOrDefault load \
    next orElse orElseThrow peek poll pop popleft release setdefault top value";
/// Those by which they give another container of the same items.
const TAKE_ALL: &str =
    "begin copy data filter findFirst iterator lock rbegin stream subList values";
/// What a library gives: most likely its own, but it may hand back a value of the project.
const LIBRARY: [Value; 2] = [Value::Foreign, Value::Unknown];

/// One thing that an expression may be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Value {
    /// A function, a type or a variable itself.
    Definition(Place),
    /// A value of a type.
    Instance(Place),
    /// The bases of a type.
    Super(Place),
    Module(Module),
    /// A nameless value whose members are the names of a scope.
    Record(FileId, ScopeId),
    Container(Rc<[Value]>),
    /// Surely not of the project.
    Foreign,
    Unknown,
}

/// Where an expression stands. The line decides which assignments have happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub(super) file: FileId,
    pub(super) line: u32,
}

impl Site {
    /// After all that a file says.
    pub(super) fn end(file: FileId) -> Self {
        Self { file, line: u32::MAX }
    }
}

impl Value {
    pub(super) fn place(&self) -> Option<Place> {
        match self {
            Self::Definition(place) => Some(*place),
            _ => None,
        }
    }

    /// How many values it holds at any depth, with itself.
    fn size(&self) -> usize {
        match self {
            Self::Container(items) => 1 + items.iter().map(Self::size).sum::<usize>(),
            _ => 1,
        }
    }
}

fn container(items: Vec<Value>) -> Value {
    let container = Value::Container(items.into());
    if container.size() > 2 * MAX_VALUES { Value::Unknown } else { container }
}

impl<'v> Graph<'v> {
    /// All that an expression may be. It is empty only where it depends on itself.
    pub(super) fn evaluate(&self, site: Site, id: ExpressionId) -> Vec<Value> {
        self.remember(&self.values, (site, id, self.heir.get()), || {
            let mut distinct = Vec::new();
            for value in self.work_out(site, id) {
                let is_overload =
                    value.place().is_some_and(|it| self.definition(it).arity.is_some());
                let most = if is_overload { 4 * MAX_VALUES } else { MAX_VALUES };
                if distinct.len() < most && !distinct.contains(&value) {
                    distinct.push(value);
                }
            }
            distinct
        })
    }

    fn work_out(&self, site: Site, id: ExpressionId) -> Vec<Value> {
        let facts = self.facts(site.file);
        let each = |of, step: &dyn Fn(&Value) -> Vec<Value>| {
            let values = self.evaluate(site, of);
            let found: Vec<_> = values.iter().flat_map(step).collect();
            if found.is_empty() && !values.is_empty() { vec![Value::Unknown] } else { found }
        };
        match facts.expression(id) {
            Expression::Name(scope, name) => self.look_up(site, scope, facts.string(name)),
            Expression::Member(of, name) => {
                each(of, &|value| self.member(site.file, value, facts.string(name)))
            }
            Expression::Result(callee) => each(callee, &|value| self.result(site, callee, value)),
            Expression::Outcome(call) => self.outcome(site.file, call),
            Expression::Instance(of) => each(of, &|value| Vec::from_iter(self.instance(value))),
            Expression::Container(of) => vec![container(self.evaluate(site, of))],
            Expression::Item(of) => each(of, &|value| self.item(site.file, value)),
            Expression::Either(one, other) => {
                [self.evaluate(site, one), self.evaluate(site, other)].concat()
            }
            Expression::Narrowed(value, checked) => self.narrowed(site, value, checked),
            Expression::Fixture(scope, name) => self.fixture(site.file, scope, facts.string(name)),
            Expression::OwnType(scope) => {
                self.own_type(site.file, scope).into_iter().map(|own| self.as_heir(own)).collect()
            }
            Expression::Super(scope) => {
                let own = self.own_type(site.file, scope);
                own.iter().map(|own| own.place().map_or(Value::Unknown, Value::Super)).collect()
            }
            Expression::Module(spelling) => {
                or_foreign(self.modules.find(site.file, facts.string(spelling)))
            }
            Expression::Passed(by, name) => each(by, &|by| self.passed(by, facts.string(name))),
            Expression::Record(scope) => vec![Value::Record(site.file, scope)],
            Expression::Foreign => vec![Value::Foreign],
            Expression::Unknown => vec![Value::Unknown],
        }
    }

    fn passed(&self, by: &Value, name: &'v str) -> Vec<Value> {
        let functions = by.place().into_iter().flat_map(|by| match self.definition(by).kind {
            Kind::Class => self.constructors(by),
            _ => vec![by],
        });
        let bodies = functions.filter_map(|it| Some((it.file, self.definition(it).body?)));
        bodies.flat_map(|(file, body)| self.held(file, body, name)).collect()
    }

    /// What a definition gives or holds.
    pub(super) fn gives(&self, place: Place) -> Vec<Value> {
        let definition = self.definition(place);
        let line = match definition.kind {
            Kind::Value => definition.line,
            _ => definition.last_line.saturating_add(1),
        };
        let site = Site { file: place.file, line };
        definition.gives.map_or(vec![Value::Unknown], |gives| self.evaluate(site, gives))
    }

    pub(super) fn result(&self, site: Site, callee: ExpressionId, called: &Value) -> Vec<Value> {
        match *called {
            Value::Definition(place) => match self.definition(place).kind {
                kind if kind.is_type() => vec![Value::Instance(place)],
                Kind::Method if self.language(place.file) == Language::Python => {
                    self.method_result(site, callee, place)
                }
                Kind::Function | Kind::Method => {
                    self.receiver_returned(site, callee, place).unwrap_or_else(|| self.gives(place))
                }
                _ => Vec::new(),
            },
            Value::Instance(_) => self.special(site.file, called, "__call__"),
            Value::Foreign if self.is_from_library(site, callee) => LIBRARY.to_vec(),
            Value::Foreign => self.taken_out(site, callee),
            _ => vec![Value::Unknown],
        }
    }

    /// What a method of a container of the language's own gives: an item, or a view of them all.
    fn taken_out(&self, site: Site, callee: ExpressionId) -> Vec<Value> {
        let facts = self.facts(site.file);
        let (Language::Java | Language::Cpp | Language::Python, Expression::Member(receiver, name)) =
            (self.language(site.file), facts.expression(callee))
        else {
            return vec![Value::Unknown];
        };
        let is_among = |names: &str| names.split(' ').any(|it| it == facts.string(name));
        let receivers = self.evaluate(site, receiver).into_iter();
        let taken = receivers.flat_map(|it| self.as_container(it)).flat_map(|value| match value {
            Value::Container(items) if is_among(TAKE_ONE) => items.to_vec(),
            Value::Container(_) if is_among(TAKE_ALL) => vec![value],
            _ => Vec::new(),
        });
        taken.collect()
    }

    /// An inherited method that returns `self` or `Self` gives the heir that it is called on.
    fn receiver_returned(
        &self,
        site: Site,
        callee: ExpressionId,
        method: Place,
    ) -> Option<Vec<Value>> {
        let Expression::Member(receiver, _) = self.facts(site.file).expression(callee) else {
            return None;
        };
        let facts = self.facts(method.file);
        let is_own = |id| match facts.expression(id) {
            Expression::Name(_, name) => matches!(facts.string(name), "self" | "cls"),
            other => matches!(other, Expression::OwnType(_)),
        };
        let gives = self.definition(method).gives?;
        let returns_own = match facts.expression(gives) {
            Expression::Instance(of) | Expression::Result(of) => is_own(of),
            _ => is_own(gives),
        };
        let heirs = returns_own.then(|| self.evaluate(site, receiver))?;
        let heirs: Vec<_> = heirs
            .iter()
            .filter_map(|heir| self.instance(heir))
            .filter(|heir| matches!(heir, Value::Instance(_)))
            .collect();
        (!heirs.is_empty()).then_some(heirs)
    }

    fn instance(&self, of: &Value) -> Option<Value> {
        match of {
            Value::Definition(place) => {
                self.definition(*place).kind.is_type().then_some(Value::Instance(*place))
            }
            Value::Super(place) => Some(Value::Instance(*place)),
            Value::Container(items) => {
                Some(container(items.iter().filter_map(|item| self.instance(item)).collect()))
            }
            other => Some(other.clone()),
        }
    }

    fn item(&self, from: FileId, of: &Value) -> Vec<Value> {
        match of {
            Value::Container(items) => items.to_vec(),
            // `Base[T]` is `Base`.
            Value::Definition(place) if self.definition(*place).kind.is_type() => vec![of.clone()],
            Value::Definition(_) => Vec::new(),
            Value::Instance(place) if self.language(place.file) == Language::Rust => {
                self.own(*place, "Item").iter().filter_map(|item| self.instance(item)).collect()
            }
            // In C and C++, `a->b` is a member of an item, and `this` is a pointer.
            Value::Instance(place)
                if matches!(self.language(place.file), Language::C | Language::Cpp) =>
            {
                vec![of.clone()]
            }
            Value::Instance(place) if self.language(place.file) == Language::Python => {
                self.special_item(place.file, of)
            }
            Value::Foreign if self.language(from) == Language::Python => LIBRARY.to_vec(),
            Value::Record(file, tuple) if self.language(*file) == Language::Python => {
                self.unpacked(*file, *tuple)
            }
            Value::Instance(place) if self.language(place.file) == Language::Java => {
                self.as_container(of.clone()).iter().flat_map(|it| self.item(from, it)).collect()
            }
            _ => vec![Value::Unknown],
        }
    }

    /// The member `name` of a value, as code in `from` sees it.
    pub(super) fn member(&self, from: FileId, of: &Value, name: &'v str) -> Vec<Value> {
        let is_place = self.language(from) == Language::Python
            && name.starts_with(|it: char| it.is_ascii_digit());
        match of {
            // Python indexes and unpacks a list as it does a tuple.
            Value::Container(_) | Value::Foreign | Value::Instance(_) if is_place => {
                self.item(from, of)
            }
            Value::Definition(place) => match self.definition(*place).kind {
                kind if kind.is_type() => self.inherited(*place, 0, name),
                _ if self.is_namespace(*place) => self.in_namespace(from, *place, name),
                Kind::Module | Kind::Value => self.own(*place, name),
                _ => Vec::new(),
            },
            Value::Instance(place) => self.inherited(*place, 0, name),
            Value::Super(place) => self.inherited(*place, 1, name),
            Value::Module(package @ Module::Package(_)) => {
                let found = self.exported(package, name);
                if found.is_empty() { vec![Value::Foreign] } else { found }
            }
            Value::Module(module) => self.exported(module, name),
            Value::Record(file, scope) => self.held(*file, *scope, name),
            Value::Container(_) | Value::Foreign => vec![Value::Foreign],
            Value::Unknown => vec![Value::Unknown],
        }
    }
}

/// Modules as values. An import that finds none is of another project.
pub(super) fn or_foreign(modules: Vec<Module>) -> Vec<Value> {
    if modules.is_empty() {
        vec![Value::Foreign]
    } else {
        modules.into_iter().map(Value::Module).collect()
    }
}
