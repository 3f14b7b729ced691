//! The nodes and fields of Python's grammar, by number: names are too slow to compare per node.

use std::sync::LazyLock;

use tree_sitter::{Language, Node};

/// The kinds of node that matter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Arguments,
    As,
    Assignment,
    Attribute,
    Binary,
    Block,
    Boolean,
    Call,
    Check,
    Class,
    Colon,
    Comprehension,
    Conditional,
    Decorated,
    Except,
    Extension,
    For,
    Function,
    Generic,
    Identifier,
    Import,
    ImportFrom,
    Keyword,
    Lambda,
    Literal,
    None,
    Not,
    Other,
    Pair,
    Parameters,
    Pattern,
    Return,
    Sequence,
    Slice,
    Splat,
    String,
    Subscript,
    Tuple,
    TypeAlias,
    Union,
    Walrus,
    Wrapper,
    Yield,
}

/// The fields that matter, in the order of [`FIELDS`].
#[derive(Clone, Copy)]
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

static FIELDS: LazyLock<[u16; 16]> = LazyLock::new(|| {
    let names = [
        "alias",
        "arguments",
        "attribute",
        "body",
        "consequence",
        "function",
        "left",
        "module_name",
        "name",
        "object",
        "parameters",
        "return_type",
        "right",
        "superclasses",
        "type",
        "value",
    ];
    let grammar = Language::from(tree_sitter_python::LANGUAGE);
    names.map(|name| grammar.field_id_for_name(name).map_or(0, u16::from))
});

static KINDS: LazyLock<Vec<Syntax>> = LazyLock::new(|| {
    let grammar = Language::from(tree_sitter_python::LANGUAGE);
    let kind = |id| match grammar.node_kind_for_id(id).unwrap_or_default() {
        ":" => Syntax::Colon,
        _ if !grammar.node_kind_is_named(id) => Syntax::Other,
        "argument_list" => Syntax::Arguments,
        "as_pattern" => Syntax::As,
        "assert_statement" | "elif_clause" | "if_statement" => Syntax::Check,
        "assignment" => Syntax::Assignment,
        "attribute" => Syntax::Attribute,
        "augmented_assignment" => Syntax::Extension,
        "await" | "parenthesized_expression" | "type" | "as_pattern_target" => Syntax::Wrapper,
        "binary_operator" => Syntax::Binary,
        "block" => Syntax::Block,
        "boolean_operator" => Syntax::Boolean,
        "call" => Syntax::Call,
        "class_definition" => Syntax::Class,
        "concatenated_string" | "false" | "float" | "integer" | "true" => Syntax::Literal,
        "conditional_expression" => Syntax::Conditional,
        "decorated_definition" => Syntax::Decorated,
        "dictionary_comprehension"
        | "generator_expression"
        | "list_comprehension"
        | "set_comprehension" => Syntax::Comprehension,
        "except_clause" => Syntax::Except,
        "dictionary" | "list" | "set" => Syntax::Sequence,
        "expression_list" | "tuple" => Syntax::Tuple,
        "for_in_clause" | "for_statement" => Syntax::For,
        "function_definition" => Syntax::Function,
        "generic_type" => Syntax::Generic,
        "identifier" => Syntax::Identifier,
        "import_from_statement" => Syntax::ImportFrom,
        "import_statement" => Syntax::Import,
        "default_parameter" | "keyword_argument" | "typed_default_parameter" => Syntax::Keyword,
        "lambda" => Syntax::Lambda,
        "list_pattern" | "list_splat_pattern" | "pattern_list" | "tuple_pattern" => Syntax::Pattern,
        "list_splat" => Syntax::Splat,
        "named_expression" => Syntax::Walrus,
        "none" => Syntax::None,
        "not_operator" => Syntax::Not,
        "pair" => Syntax::Pair,
        "dictionary_splat_pattern" | "lambda_parameters" | "parameters" | "typed_parameter" => {
            Syntax::Parameters
        }
        "return_statement" => Syntax::Return,
        "slice" => Syntax::Slice,
        "string" => Syntax::String,
        "subscript" => Syntax::Subscript,
        "type_alias_statement" => Syntax::TypeAlias,
        "union_type" => Syntax::Union,
        "yield" => Syntax::Yield,
        _ => Syntax::Other,
    };
    (0..grammar.node_kind_count() as u16).map(kind).collect()
});

pub(super) fn syntax(node: Node) -> Syntax {
    KINDS.get(usize::from(node.kind_id())).copied().unwrap_or(Syntax::Other)
}

pub(super) fn field(node: Node, field: Field) -> Option<Node> {
    node.child_by_field_id(FIELDS[field as usize])
}

/// The named children of a node, without comments.
pub(super) fn children(node: Node) -> impl Iterator<Item = Node> {
    let mut cursor = node.walk();
    let mut more = cursor.goto_first_child();
    let all = std::iter::from_fn(move || {
        let child = more.then(|| cursor.node())?;
        more = cursor.goto_next_sibling();
        Some(child)
    });
    all.filter(|child| child.is_named() && !child.is_extra())
}
