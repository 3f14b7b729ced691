//! The kinds of node in a Python file, and what a node can be to its parent.

/// The kinds of node that matter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    And,
    Arguments,
    As,
    Assignment,
    Attribute,
    Await,
    Binary,
    Block,
    Call,
    Check,
    Class,
    /// The one that ends the header of a definition.
    Colon,
    Comprehension,
    Conditional,
    /// Text inside a string.
    Content,
    Decorated,
    Except,
    Extension,
    For,
    Function,
    /// An import from `__future__`.
    Future,
    Generic,
    Identifier,
    Import,
    ImportFrom,
    /// `break`, `continue` or `raise`.
    Jump,
    Keyword,
    Lambda,
    Literal,
    None,
    Not,
    Or,
    Other,
    Pair,
    Parameters,
    Pattern,
    Return,
    Sequence,
    Slice,
    Splat,
    /// An expression or an assignment that stands by itself.
    Statement,
    String,
    Subscript,
    Tuple,
    TypeAlias,
    Union,
    Walrus,
    Wrapper,
    Yield,
}

/// The fields that matter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Alias,
    Arguments,
    Attribute,
    Body,
    Consequence,
    Function,
    Left,
    ModuleName,
    Name,
    Object,
    Parameters,
    ReturnType,
    Right,
    Superclasses,
    Type,
    Value,
}
