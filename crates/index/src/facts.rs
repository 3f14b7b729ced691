//! What one source file says, in terms that all languages share.
//!
//! Nothing here names another file or depends on this one's path. The lists are flat and their
//! items hold no strings, so that a question can load the facts of hundreds of files.

use serde::{Deserialize, Serialize};

macro_rules! position {
    ($(#[$doc:meta] $name:ident,)*) => {$(
        #[$doc]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);
    )*};
}

position! {
    /// A string of [`Facts::strings`]. Equal strings of one file have equal ids.
    StringId,
    /// An item of [`Facts::scopes`]. The file's own scope is the first.
    ScopeId,
    /// An item of [`Facts::definitions`].
    DefinitionId,
    /// An item of [`Facts::expressions`].
    ExpressionId,
}

/// The names that a file defines, binds and calls.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Facts {
    /// Every string, end to end.
    pub strings: String,
    /// Where each string ends.
    pub string_ends: Vec<u32>,
    /// The package that a Go or Java file declares.
    pub package: Option<StringId>,
    /// The only names that a wildcard brings from it, if it lists them as `__all__` does.
    pub exports: Option<Vec<StringId>>,
    /// Its scopes, parents first.
    pub scopes: Vec<Scope>,
    /// Its definitions, in the order of the text.
    pub definitions: Vec<Definition>,
    /// The expressions that the other lists point at.
    pub expressions: Vec<Expression>,
    /// Its variables, parameters, fields and imported names.
    pub bindings: Vec<Binding>,
    /// Its `import *`, `use x::*`, `export *`, `#include` and `using namespace`.
    pub wildcards: Vec<Wildcard>,
    /// What its types extend, implement or embed, in the order of the text.
    pub bases: Vec<Base>,
    /// Its calls.
    pub calls: Vec<Call>,
    /// Whether the parser had to skip some of the text.
    pub has_errors: bool,
}

/// A region in which names are looked up.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Scope {
    /// The scope around it.
    pub parent: Option<ScopeId>,
    /// The definition whose body it is. A block or a closure has none.
    pub owner: Option<DefinitionId>,
    /// The type that gains its definitions as members: for a Rust `impl`, and for a scope put
    /// around a Go method or a C++ member that is defined outside its class.
    pub extends: Option<ExpressionId>,
}

/// A named piece of code.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Definition {
    /// Its bare name.
    pub name: StringId,
    /// What it is.
    pub kind: Kind,
    /// The scope that holds it.
    pub scope: ScopeId,
    /// The scope that it opens.
    pub body: Option<ScopeId>,
    /// The line of its name, counted from 1.
    pub line: u32,
    /// Its first line, with its decorators and the comment above it.
    pub first_line: u32,
    /// Its last line.
    pub last_line: u32,
    /// Its header, on one line.
    pub signature: StringId,
    /// The first sentence of its documentation.
    pub summary: Option<StringId>,
    /// What a call of a function gives, what a property or a value holds, or what an alias is.
    pub gives: Option<ExpressionId>,
    /// The fewest and the most arguments that it takes, where a language has overloads.
    pub arity: Option<(u8, u8)>,
    /// Whether its text marks it as a test or as part of one.
    pub is_test: bool,
    /// Whether it only announces what is defined elsewhere, as a C prototype does.
    pub is_declaration: bool,
    /// Whether only its file and those that include it see it, as with C's `static`.
    pub is_private: bool,
}

/// The kinds of definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A function outside any type.
    Function,
    /// A function of a type.
    Method,
    /// A method that is read like a field.
    Property,
    /// A class, struct, enum, union or record.
    Class,
    /// An interface or a trait.
    Interface,
    /// Another name for a type.
    Alias,
    /// An inline module or a namespace.
    Module,
    /// A constant, variable or variant of a module or a type.
    Value,
    /// A macro.
    Macro,
    /// A heading of a document, with the text under it.
    Heading,
}

/// As much of an expression as tells what it refers to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expression {
    /// A name, looked up from a scope outwards.
    Name(ScopeId, StringId),
    /// `a.b`, `a::b` or `a->b`. An imported name is a member of its module.
    Member(ExpressionId, StringId),
    /// What a call of the expression gives.
    Result(ExpressionId),
    /// A value of the type, as an annotation or a `new` says.
    Instance(ExpressionId),
    /// A value that wraps another and passes it on when indexed, iterated or unwrapped.
    Container(ExpressionId),
    /// What indexing, iterating or unwrapping the expression gives.
    Item(ExpressionId),
    /// One of two.
    Either(ExpressionId, ExpressionId),
    /// A value whose members are the names of a scope, such as an object literal or a tuple.
    Record(ScopeId),
    /// The type around the scope. `self` and `this` are an instance of it.
    OwnType(ScopeId),
    /// The bases of the type around the scope.
    Super(ScopeId),
    /// A module, as an import spells it.
    Module(StringId),
    /// A literal, or anything else that is surely not of the project.
    Foreign,
    /// Anything that the text does not tell.
    Unknown,
}

/// A name that is given a value. A name may have several.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Binding {
    /// The scope that gains the name. For a field, that is the body of its type.
    pub scope: ScopeId,
    /// The name.
    pub name: StringId,
    /// Its value.
    pub value: ExpressionId,
    /// The line on which it is bound.
    pub line: u32,
    /// The last line of its branch. Past that, an earlier value may still hold.
    pub branch_end: u32,
}

/// All the names of a module or a type, brought into a scope.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Wildcard {
    /// The scope that gains them.
    pub scope: ScopeId,
    /// Where they come from.
    pub from: ExpressionId,
    /// The line that brings them in.
    pub line: u32,
}

/// A type whose members another type inherits.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Base {
    /// The body of the type that inherits, or the scope that extends it.
    pub heir: ScopeId,
    /// The type inherited from.
    pub base: ExpressionId,
}

/// A call, or the construction of a value.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Call {
    /// What is called.
    pub callee: ExpressionId,
    /// The scope in which the call stands.
    pub scope: ScopeId,
    /// The line on which the called name stands.
    pub line: u32,
    /// How many arguments it passes.
    pub arguments: u8,
}

/// The ways in which a file is found by a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Mention {
    /// It has a definition of that name.
    Defines,
    /// It calls something by that name.
    Calls,
    /// It gives another name to something of that name.
    Renames,
    /// It imports that name, or a module that has that word in its path.
    Imports,
    /// One of its types inherits from a type of that name.
    Inherits,
    /// It adds members to a type of that name.
    Extends,
    /// It declares that package.
    Package,
}

/// An import or an assignment that gives something another name.
#[derive(Debug, Clone, Copy)]
pub struct Renaming {
    /// The name that it gains.
    pub new: StringId,
    /// The name that it had.
    pub old: StringId,
    /// What is named.
    pub value: ExpressionId,
    /// The line on which that happens.
    pub line: u32,
}

impl Kind {
    /// Whether it has members and instances.
    pub fn is_type(self) -> bool {
        matches!(self, Self::Class | Self::Interface)
    }

    /// Whether it has a body that runs.
    pub fn is_function(self) -> bool {
        matches!(self, Self::Function | Self::Method | Self::Property)
    }
}

impl ScopeId {
    /// The file's own scope.
    pub const FILE: Self = Self(0);
}

impl Facts {
    /// The names by which this file is found, each once.
    pub fn mentions(&self) -> Vec<(Mention, &str)> {
        let mut found = Vec::new();
        let mut add = |mention, name: Option<StringId>| found.extend(name.map(|id| (mention, id)));
        add(Mention::Package, self.package);
        for definition in &self.definitions {
            add(Mention::Defines, Some(definition.name));
        }
        for call in &self.calls {
            add(Mention::Calls, self.last_name(call.callee));
        }
        for renaming in self.renamings() {
            add(Mention::Renames, Some(renaming.old));
        }
        for base in &self.bases {
            add(Mention::Inherits, self.last_name(base.base));
        }
        for extended in self.scopes.iter().filter_map(|scope| scope.extends) {
            add(Mention::Extends, self.last_name(extended));
        }
        found.sort_unstable();
        found.dedup();
        let mut found: Vec<_> = found.into_iter().map(|(how, id)| (how, self.string(id))).collect();
        for (_, imported) in self.imports() {
            found.extend(self.words(imported).into_iter().map(|word| (Mention::Imports, word)));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The line and the subject of each import.
    pub fn imports(&self) -> impl Iterator<Item = (u32, ExpressionId)> {
        let bound = self.bindings.iter().map(|binding| (binding.line, binding.value));
        let is_import = |id| self.chain(id).any(|part| matches!(part, Expression::Module(_)));
        let wild = self.wildcards.iter().map(|wildcard| (wildcard.line, wildcard.from));
        bound.filter(move |(_, value)| is_import(*value)).chain(wild)
    }

    /// The words that spell an imported path, such as `a`, `b` and `c` for `from a.b import c`.
    pub fn words(&self, path: ExpressionId) -> Vec<&str> {
        let names = self.chain(path).filter_map(|part| match part {
            Expression::Name(_, id) | Expression::Member(_, id) | Expression::Module(id) => {
                Some(id)
            }
            _ => None,
        });
        let words = names.flat_map(|id| self.string(id).split(['.', '/', ':', '\\']));
        words.filter(|word| !word.is_empty()).collect()
    }

    /// Each new name for something that has one already.
    pub fn renamings(&self) -> impl Iterator<Item = Renaming> {
        let bound = self.bindings.iter().map(|binding| (binding.name, binding.value, binding.line));
        let defined = self.definitions.iter().filter_map(|definition| {
            let is_name = matches!(definition.kind, Kind::Alias | Kind::Value);
            Some((definition.name, definition.gives.filter(|_| is_name)?, definition.line))
        });
        bound.chain(defined).filter_map(|(new, value, line)| match self.expression(value) {
            Expression::Name(_, old) | Expression::Member(_, old) if old != new => {
                Some(Renaming { new, old, value, line })
            }
            _ => None,
        })
    }

    /// The name in which an expression ends, such as `c` for `a.b().c`.
    pub fn last_name(&self, id: ExpressionId) -> Option<StringId> {
        match self.expression(id) {
            Expression::Name(_, name) | Expression::Member(_, name) => Some(name),
            Expression::Instance(of) | Expression::Item(of) => match self.expression(of) {
                Expression::Name(_, name) | Expression::Member(_, name) => Some(name),
                _ => None,
            },
            _ => None,
        }
    }

    /// An expression, and what it is a member of, and so on to the start of the path.
    fn chain(&self, id: ExpressionId) -> impl Iterator<Item = Expression> {
        let path = std::iter::successors(Some(self.expression(id)), |part| match part {
            Expression::Member(of, _) => Some(self.expression(*of)),
            _ => None,
        });
        path.take(64)
    }

    /// An expression.
    pub fn expression(&self, ExpressionId(id): ExpressionId) -> Expression {
        self.expressions.get(id as usize).copied().unwrap_or(Expression::Unknown)
    }

    /// A definition.
    pub fn definition(&self, DefinitionId(id): DefinitionId) -> Option<&Definition> {
        self.definitions.get(id as usize)
    }

    /// A scope.
    pub fn scope(&self, ScopeId(id): ScopeId) -> Option<&Scope> {
        self.scopes.get(id as usize)
    }

    /// A scope and those around it, innermost first.
    pub fn outwards(&self, from: ScopeId) -> impl Iterator<Item = (ScopeId, &Scope)> {
        let with_scope = |id| Some((id, self.scope(id)?));
        std::iter::successors(with_scope(from), move |(id, scope)| {
            with_scope(scope.parent.filter(|parent| parent < id)?)
        })
    }

    /// A definition's name with those of the definitions around it, such as `QuerySet.filter`.
    pub fn qualified(&self, definition: &Definition) -> String {
        let around = self.outwards(definition.scope).filter_map(|(_, scope)| match scope.extends {
            Some(extended) => self.last_name(extended),
            None => Some(self.definition(scope.owner?)?.name),
        });
        let names = std::iter::once(definition.name).chain(around);
        let mut names: Vec<_> = names.map(|name| self.string(name)).collect();
        names.reverse();
        names.join(".")
    }

    /// The text of a string.
    pub fn string(&self, StringId(id): StringId) -> &str {
        let end = |id: u32| self.string_ends.get(id as usize).map_or(0, |end| *end as usize);
        self.strings.get(id.checked_sub(1).map_or(0, end)..end(id)).unwrap_or_default()
    }
}
