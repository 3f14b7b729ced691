//! What one source file says, in terms that all languages share.
//!
//! Nothing here names another file or depends on this one's path. The lists are flat and their
//! items hold no strings, so that a question can load the facts of hundreds of files.

mod mentions;
mod outline;

use serde::{Deserialize, Serialize};

pub use self::mentions::{Mention, Renaming};
pub(crate) use self::outline::Outline;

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
    /// What it uses without a call, once in each scope. Only Python files tell.
    pub reads: Vec<Call>,
    /// The items of every [`List`], end to end.
    pub lists: Vec<ExpressionId>,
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
    /// The values of its parameters, where a language has overloads.
    pub takes: List,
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
    /// What an item of [`Facts::calls`] gives, where its arguments choose among overloads.
    Outcome(u32),
    /// A value of the type, as an annotation or a `new` says.
    Instance(ExpressionId),
    /// A value that wraps another and passes it on when indexed, iterated or unwrapped.
    Container(ExpressionId),
    /// What indexing, iterating or unwrapping the expression gives.
    Item(ExpressionId),
    /// One of two.
    Either(ExpressionId, ExpressionId),
    /// The first, where a check has shown it to be of the type of the second. A binding to this
    /// holds only within its branch.
    Narrowed(ExpressionId, ExpressionId),
    /// The fixture that pytest calls for a parameter of the function whose body is the scope.
    Fixture(ScopeId, StringId),
    /// What a function passes to a function that it is given. Its body binds that under the name.
    Passed(ExpressionId, StringId),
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
    /// Their values, where a language has overloads.
    pub passes: List,
}

/// A stretch of [`Facts::lists`]: where it starts, and how long it is.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct List(pub u32, pub u8);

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

impl Call {
    /// One without arguments.
    pub fn bare(callee: ExpressionId, scope: ScopeId, line: u32) -> Self {
        Self { callee, scope, line, arguments: 0, passes: List::default() }
    }
}

impl ScopeId {
    /// The file's own scope.
    pub const FILE: Self = Self(0);
}

impl Facts {
    /// An expression.
    pub fn expression(&self, ExpressionId(id): ExpressionId) -> Expression {
        self.expressions.get(id as usize).copied().unwrap_or(Expression::Unknown)
    }

    /// The items of a list.
    pub fn list(&self, List(start, length): List) -> &[ExpressionId] {
        let items = self.lists.get(start as usize..).and_then(|rest| rest.get(..length.into()));
        items.unwrap_or_default()
    }
}
