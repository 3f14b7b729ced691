//! A Python file as the walk reads it: the nodes that matter, with no comments or punctuation.

use std::ops::Range;

use super::syntax::{Field, Syntax};
use crate::extract::builder::Located;

/// Where a node or a token stands.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) line: u32,
    pub(super) last_line: u32,
}

#[derive(Clone)]
struct Entry {
    syntax: Syntax,
    field: Option<Field>,
    span: Span,
    children: Range<u32>,
}

/// A tree that grows from its leaves. It is flat, so no depth of nesting costs stack.
#[derive(Default)]
pub(super) struct Tree {
    /// The nodes that have a parent. Siblings are neighbours.
    adopted: Vec<Entry>,
    /// Those that have none yet, in the order of the text.
    loose: Vec<Entry>,
}

/// A moment in a tree's growth.
#[derive(Clone, Copy)]
pub(super) struct Mark(usize);

#[derive(Clone, Copy)]
pub(super) struct Node<'n> {
    tree: &'n Tree,
    entry: &'n Entry,
}

impl Tree {
    pub(super) fn mark(&self) -> Mark {
        Mark(self.loose.len())
    }

    /// Adds a node, whose children are the loose ones that were added `since`.
    pub(super) fn add(&mut self, since: Mark, syntax: Syntax, span: Span) {
        let first = self.adopted.len() as u32;
        if since.0 < self.loose.len() {
            self.adopted.extend(self.loose.drain(since.0..));
        }
        let children = first..self.adopted.len() as u32;
        self.loose.push(Entry { syntax, field: None, span, children });
    }

    /// Says what the newest node is to its parent.
    pub(super) fn label(&mut self, field: Field) {
        if let Some(newest) = self.loose.last_mut() {
            newest.field = Some(field);
        }
    }

    /// Reads the newest node anew, as what is assigned to. It is `None` if nothing can be.
    pub(super) fn turn_into_target(&mut self) -> Option<()> {
        let mut due: Vec<_> = self.loose.last_mut()?.turn_into_target()?.collect();
        while let Some(part) = due.pop() {
            due.extend(self.adopted.get_mut(part as usize)?.turn_into_target()?);
        }
        Some(())
    }

    /// The newest node.
    pub(super) fn root(&self) -> Option<Node<'_>> {
        self.loose.last().map(|entry| Node { tree: self, entry })
    }
}

impl Entry {
    /// Returns those of its children that are targets too.
    fn turn_into_target(&mut self) -> Option<Range<u32>> {
        match self.syntax {
            Syntax::Attribute | Syntax::Identifier | Syntax::Subscript => Some(0..0),
            Syntax::Sequence | Syntax::Splat | Syntax::Tuple | Syntax::Wrapper => {
                self.syntax = Syntax::Pattern;
                Some(self.children.clone())
            }
            _ => None,
        }
    }
}

impl Node<'_> {
    /// Differs from that of every other node of its tree.
    pub(super) fn id(self) -> usize {
        std::ptr::from_ref(self.entry).addr()
    }

    pub(super) fn child(self, position: usize) -> Option<Self> {
        children(self).nth(position)
    }

    pub(super) fn start(self) -> usize {
        self.entry.span.start as usize
    }
}

impl Located for Node<'_> {
    fn bytes(self) -> Range<usize> {
        self.start()..self.entry.span.end as usize
    }

    fn line(self) -> u32 {
        self.entry.span.line
    }

    fn last_line(self) -> u32 {
        self.entry.span.last_line
    }
}

pub(super) fn syntax(node: Node) -> Syntax {
    node.entry.syntax
}

pub(super) fn field(node: Node, field: Field) -> Option<Node> {
    children(node).find(|child| child.entry.field == Some(field))
}

pub(super) fn children(Node { tree, entry }: Node) -> impl ExactSizeIterator<Item = Node> {
    let Range { start, end } = entry.children;
    tree.adopted[start as usize..end as usize].iter().map(move |entry| Node { tree, entry })
}
