//! Reads C's declarators, which are written inside out.

use tree_sitter::Node;

use crate::extract::syntax::{child_of_kind, children};

/// What a declarator says beyond the type that stands before it.
#[derive(Clone, Copy)]
pub(super) struct Declarator<'n> {
    /// The declared name, with its path if it has one.
    pub(super) name: Node<'n>,
    /// The parameters, if a function is declared and not a pointer to one.
    pub(super) parameters: Option<Node<'n>>,
    /// The type after a function's `->`.
    pub(super) returns: Option<Node<'n>>,
    /// How many pointers and arrays lie between the name and the type.
    pub(super) pointers: u8,
    pub(super) is_reference: bool,
}

impl<'n> Declarator<'n> {
    pub(super) fn of(name: Node<'n>) -> Option<Self> {
        let mut it =
            Self { name, parameters: None, returns: None, pointers: 0, is_reference: false };
        loop {
            let node = it.name;
            match node.kind() {
                "pointer_declarator" | "pointer_type_declarator" | "array_declarator" => {
                    (it.pointers, it.parameters) = (it.pointers.saturating_add(1), None);
                }
                "function_declarator" => {
                    it.parameters = node.child_by_field_name("parameters");
                    it.returns = child_of_kind(node, "trailing_return_type");
                }
                "reference_declarator" => it.is_reference = true,
                "init_declarator" | "parenthesized_declarator" | "attributed_declarator" => {}
                "operator_cast" => {
                    let function = node.child_by_field_name("declarator")?;
                    let parameters = function.child_by_field_name("parameters").or(Some(function));
                    return Some(Self { parameters, ..it });
                }
                kind if kind.starts_with("abstract_") => return None,
                _ => return Some(it).filter(|_| !node.is_missing()),
            }
            let unnamed = || children(node).into_iter().find(|it| it.kind() != "ms_call_modifier");
            it.name = node.child_by_field_name("declarator").or_else(unnamed)?;
        }
    }
}

/// The last name of a path, without its template arguments: `c` for `a::b::c<int>`.
pub(super) fn last_name(mut node: Node) -> Node {
    loop {
        let inner = match node.kind() {
            "dependent_name" => node.named_child(0),
            _ => node.child_by_field_name("name"),
        };
        match inner {
            Some(inner) => node = inner,
            None => return node,
        }
    }
}
