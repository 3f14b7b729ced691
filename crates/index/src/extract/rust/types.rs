//! Rust's types, generics and patterns.

use tree_sitter::Node;

use super::{Walker, field_name};
use crate::extract::syntax::{Walk, child_of_kind, children, field, first};
use crate::facts::{Expression, ExpressionId, ScopeId};

/// How a type of the standard library holds the type in its angle brackets.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    /// It has the methods of what it holds.
    Pointer,
    /// What it holds has to be taken out.
    Container,
    /// A container of its second argument.
    Map,
}

impl Holder {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name.rsplit("::").next()? {
            "Box" | "Arc" | "Rc" | "Pin" | "Cow" | "Ref" | "RefMut" | "MutexGuard" | "LazyLock"
            | "RwLockReadGuard" | "RwLockWriteGuard" | "Lazy" | "ManuallyDrop" | "Future" => {
                Some(Self::Pointer)
            }
            "Option" | "Vec" | "VecDeque" | "Mutex" | "RwLock" | "RefCell" | "Cell"
            | "OnceLock" | "OnceCell" | "NonNull" | "Weak" | "Iterator" | "IntoIterator"
            | "BinaryHeap" | "BTreeSet" => Some(Self::Container),
            name if name.ends_with("Result") || name.ends_with("HashSet") => Some(Self::Container),
            name if name.ends_with("HashMap") || name == "BTreeMap" => Some(Self::Map),
            _ => None,
        }
    }
}

/// The type parameters of an item with their bounds, and again for each clause of its `where`.
fn type_parameters(item: Node) -> Vec<(Node, Vec<Node>)> {
    let listed = children(field(item, "type_parameters")).into_iter();
    let all = listed.chain(children(child_of_kind(item, "where_clause"))).filter_map(|parameter| {
        let name = field(parameter, "name").or_else(|| field(parameter, "left"))?;
        (name.kind() == "type_identifier").then(|| (name, children(field(parameter, "bounds"))))
    });
    all.collect()
}

impl Walker<'_, '_> {
    /// A value of the type.
    pub(super) fn type_of(&mut self, node: Option<Node>, scope: ScopeId) -> Option<ExpressionId> {
        let node = node?;
        self.deeper(|walker| match node.kind() {
            "reference_type" | "pointer_type" | "type_binding" => {
                walker.type_of(field(node, "type"), scope)
            }
            "dynamic_type" | "abstract_type" => walker.type_of(field(node, "trait"), scope),
            "bounded_type" => children(node).into_iter().fold(None, |all, bound| {
                let bound = walker.type_of(Some(bound), scope);
                walker.out.either(all, bound)
            }),
            "array_type" => {
                let item = walker.type_of(field(node, "element"), scope);
                walker.out.wrap(Expression::Container, item)
            }
            "tuple_type" => {
                let parts = children(node).into_iter().map(|n| walker.type_of(Some(n), scope));
                let parts: Vec<_> = parts.collect();
                if let [only] = parts[..] {
                    only
                } else {
                    Some(walker.out.tuple(scope, parts, node))
                }
            }
            _ if walker.out.text(node) == "_" => None,
            _ => match walker.held(node) {
                Some((Holder::Pointer, held)) => walker.type_of(Some(held), scope),
                Some((_, held)) => {
                    let item = walker.type_of(Some(held), scope);
                    walker.out.wrap(Expression::Container, item)
                }
                None => {
                    let path = walker.path(node, scope);
                    walker.out.wrap(Expression::Instance, path)
                }
            },
        })
    }

    fn held<'n>(&self, node: Node<'n>) -> Option<(Holder, Node<'n>)> {
        let arguments = children(field(node, "type_arguments")?);
        let holder = Holder::named(self.out.text(field(node, "type")?))?;
        let mut types = arguments.into_iter().filter(|argument| argument.kind() != "lifetime");
        Some((holder, types.nth(usize::from(matches!(holder, Holder::Map)))?))
    }

    /// The type that an alias stands for, or the first bound of an associated type.
    pub(super) fn aliased(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let mut target = field(node, "type").or_else(|| first(field(node, "bounds")?))?;
        while let Some((Holder::Pointer, held)) = self.held(target) {
            target = held;
        }
        if self.held(target).is_some() || matches!(target.kind(), "tuple_type" | "array_type") {
            return self.type_of(Some(target), scope);
        }
        self.path(target, scope)
    }

    /// The list in `Fn(A, B)`, if that is the type of a function's parameter or a bound of that.
    pub(super) fn closure_type<'n>(&self, item: Node<'n>, parameter: Node<'n>) -> Option<Node<'n>> {
        let written = field(parameter, "type")?;
        let is_it = |(name, _): &(Node, _)| self.out.text(*name) == self.out.text(written);
        let bounds = type_parameters(item).into_iter().filter(is_it).flat_map(|(_, bounds)| bounds);
        let inner = |node: &Node<'n>| match node.kind() {
            "bounded_type" => first(*node),
            "generic_type" => None,
            _ => field(*node, "trait").or(field(*node, "type")),
        };
        let mut types =
            bounds.chain([written]).flat_map(|it| std::iter::successors(Some(it), inner));
        types.find_map(|node| field(node, "parameters"))
    }

    /// A struct often leaves its parameters without bounds, and an `impl` gives them.
    pub(super) fn bound_fields(&mut self, item: Node, scope: ScopeId) -> Option<()> {
        let name = self.out.text(field(field(item, "type")?, "type")?);
        let fields = *self.generic.get(name)?;
        for (name, _) in type_parameters(item).into_iter().filter(|(_, all)| !all.is_empty()) {
            let bounds = self.out.named(scope, name);
            self.out.declare(fields, name, Some(bounds));
            // The fields stand above the `impl`, and see only what is bound before them.
            self.out.facts.bindings.last_mut()?.line = 1;
        }
        Some(())
    }

    /// Opens a scope in which each type parameter of an item stands for its bounds.
    pub(super) fn generics(&mut self, item: Node, scope: ScopeId) -> ScopeId {
        let parameters = type_parameters(item);
        if parameters.is_empty() {
            return scope;
        }
        let inner = self.out.block(scope);
        for (name, written) in parameters {
            let bound = written.into_iter().fold(None, |all, bound| {
                let bound = match self.held(bound) {
                    Some(_) => self.type_of(Some(bound), inner),
                    None => self.path(bound, inner),
                };
                self.out.either(all, bound)
            });
            // A function can call no method of a type without a bound. The user of a struct can.
            let foreign = (item.kind() == "function_item").then(|| self.out.foreign());
            // `where` may stand below a use of the name.
            let bound = self.out.or_unknown(bound.or(foreign));
            self.out.bind(inner, self.out.text(name), bound, item);
        }
        inner
    }

    /// Binds the names of a pattern to the parts of a value.
    pub(super) fn pattern(&mut self, node: Option<Node>, value: Option<ExpressionId>, to: ScopeId) {
        if let Some(node) = node {
            self.deeper(|walker| walker.destructure(node, value, to));
        }
    }

    fn destructure(&mut self, node: Node, value: Option<ExpressionId>, to: ScopeId) -> Option<()> {
        match node.kind() {
            "identifier" if self.out.text(node).starts_with(char::is_uppercase) => {}
            "identifier" => self.out.declare(to, node, value),
            "scoped_identifier" | "macro_invocation" => {}
            "tuple_pattern" | "tuple_struct_pattern" | "struct_pattern" => {
                let name = field(node, "type");
                let whole = name.map_or(value, |name| self.payload(name, value, to));
                let is_wrapper = name.is_some_and(|n| matches!(self.out.text(n), "Some" | "Ok"));
                let mut position = 0;
                for part in node.children(&mut node.walk()).filter(|part| Some(*part) != name) {
                    if part.kind() == "field_pattern" {
                        let name = field(part, "name")?;
                        let member = field_name(self.out.text(name));
                        let value = whole.map(|whole| self.out.member(whole, &member));
                        match field(part, "pattern") {
                            None => self.out.declare(to, name, value),
                            pattern => self.pattern(pattern, value, to),
                        }
                    } else if part.is_named() {
                        let value = if is_wrapper { whole } else { self.out.nth(whole, position) };
                        self.pattern(Some(part), value, to);
                    }
                    position += usize::from(part.kind() == ",");
                }
            }
            kind => {
                let is_slice = kind == "slice_pattern";
                let value = if is_slice { self.out.wrap(Expression::Item, value) } else { value };
                children(node).into_iter().for_each(|part| self.pattern(Some(part), value, to));
            }
        }
        Some(())
    }

    /// What holds the fields of the struct or the variant that a pattern names.
    fn payload(
        &mut self,
        name: Node,
        value: Option<ExpressionId>,
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        if matches!(self.out.text(name), "Some" | "Ok") {
            return self.out.wrap(Expression::Item, value);
        }
        let path = self.path(name, scope)?;
        let variant = match self.out.facts.expression(path) {
            Expression::Member(of, name) => {
                let name = field_name(self.out.facts.string(name));
                Some(self.out.member(of, &name))
            }
            // A variant that `use` has brought in.
            _ => value.map(|of| self.out.member(of, &field_name(self.out.text(name)))),
        };
        let instance = self.out.wrap(Expression::Instance, Some(path));
        self.out.either(variant, instance)
    }
}
