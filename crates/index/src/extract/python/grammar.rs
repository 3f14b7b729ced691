//! Tree-sitter's tree of a Python file, in the form that the walk reads.

use std::sync::LazyLock;

use tree_sitter::{Language, Node};

use super::syntax::{Field, Syntax};
use super::tree::{Span, Tree};
use crate::extract::builder::{last_line, line};

/// By number, since names are too slow to compare for each node.
static KINDS: LazyLock<Vec<Syntax>> = LazyLock::new(|| {
    let grammar = Language::from(tree_sitter_python::LANGUAGE);
    let kind = |id| match grammar.node_kind_for_id(id).unwrap_or_default() {
        "argument_list" => Syntax::Arguments,
        "as_pattern" => Syntax::As,
        "assert_statement" | "elif_clause" | "if_statement" => Syntax::Check,
        "assignment" => Syntax::Assignment,
        "attribute" => Syntax::Attribute,
        "augmented_assignment" => Syntax::Extension,
        "await" => Syntax::Await,
        "parenthesized_expression" | "type" | "as_pattern_target" => Syntax::Wrapper,
        "binary_operator" => Syntax::Binary,
        "block" => Syntax::Block,
        "boolean_operator" => Syntax::Or,
        "break_statement" | "continue_statement" | "raise_statement" => Syntax::Jump,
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
        "expression_statement" => Syntax::Statement,
        "for_in_clause" | "for_statement" => Syntax::For,
        "function_definition" => Syntax::Function,
        "future_import_statement" => Syntax::Future,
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
        "string_content" => Syntax::Content,
        "subscript" => Syntax::Subscript,
        "type_alias_statement" => Syntax::TypeAlias,
        "union_type" => Syntax::Union,
        "yield" => Syntax::Yield,
        _ => Syntax::Other,
    };
    (0..grammar.node_kind_count() as u16).map(kind).collect()
});

pub(super) fn tree(root: Node) -> Tree {
    let (mut tree, mut cursor) = (Tree::default(), root.walk());
    // For the cursor's node and those around it: its start, and its kind if it is kept.
    let mut open = vec![(tree.mark(), Some(Syntax::Other))];
    let mut is_new = true;
    loop {
        let is_kept = open.last().is_some_and(|(_, syntax)| syntax.is_some());
        if !(is_new && is_kept && cursor.goto_first_child()) {
            let Some((mark, syntax)) = open.pop() else { return tree };
            if let Some(syntax) = syntax {
                tree.add(mark, syntax, span(cursor.node()));
                cursor.field_name().and_then(field).into_iter().for_each(|it| tree.label(it));
            }
            is_new = cursor.goto_next_sibling();
            if !is_new {
                cursor.goto_parent();
                continue;
            }
        }
        let parent = open.last().and_then(|(_, syntax)| *syntax);
        open.push((tree.mark(), syntax(cursor.node(), parent)));
    }
}

/// It is `None` for punctuation and comments.
fn syntax(node: Node, parent: Option<Syntax>) -> Option<Syntax> {
    let syntax = KINDS.get(usize::from(node.kind_id())).copied().unwrap_or(Syntax::Other);
    match (syntax, parent?) {
        (_, Syntax::Class | Syntax::Function) if node.kind() == ":" => Some(Syntax::Colon),
        (_, Syntax::String) if matches!(node.kind(), "string_start" | "string_end") => None,
        _ if !node.is_named() || node.is_extra() && !node.is_error() => None,
        (Syntax::Or, _) if node.child_by_field_name("operator")?.kind() == "and" => {
            Some(Syntax::And)
        }
        _ => Some(syntax),
    }
}

fn field(name: &str) -> Option<Field> {
    Some(match name {
        "alias" => Field::Alias,
        "arguments" => Field::Arguments,
        "attribute" => Field::Attribute,
        "body" => Field::Body,
        "consequence" => Field::Consequence,
        "function" => Field::Function,
        "left" => Field::Left,
        "module_name" => Field::ModuleName,
        "name" => Field::Name,
        "object" => Field::Object,
        "parameters" => Field::Parameters,
        "return_type" => Field::ReturnType,
        "right" => Field::Right,
        "superclasses" => Field::Superclasses,
        "type" => Field::Type,
        "value" => Field::Value,
        _ => return None,
    })
}

fn span(node: Node) -> Span {
    let (start, end) = (node.start_byte() as u32, node.end_byte() as u32);
    Span { start, end, line: line(node), last_line: last_line(node) }
}
