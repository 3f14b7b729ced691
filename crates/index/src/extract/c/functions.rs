//! Functions, members that are defined outside their class, and the macros that define tests.

use tree_sitter::Node;

use super::declarator::{Declarator, last_name};
use super::{At, C, Level};
use crate::extract::syntax::{child_of_kind, children};
use crate::facts::Kind;

/// GoogleTest's macros, whose arguments are a suite and a name.
const TESTS: &[&str] = &["TEST", "TEST_F", "TEST_P", "TYPED_TEST", "TYPED_TEST_P"];

impl<'n> C<'_, '_, 'n> {
    /// A function, or the prototype of one.
    pub(super) fn function(&mut self, node: Node<'n>, it: Declarator<'n>, at: At) -> Option<()> {
        let (parameters, body) = (children(it.parameters?), node.child_by_field_name("body"));
        let (declared, name) = (node.child_by_field_name("type"), last_name(it.name));
        if let (None, Some(body), [suite, test]) = (declared, body, &parameters[..])
            && TESTS.contains(&self.out.text(name))
        {
            self.test(node, self.out.text(name) != "TEST", [*suite, *test], body, at);
            return Some(());
        }
        // Without a type or a class it can only be a macro: `DECLARE(x);` or `EACH(x) { … }`.
        if declared.is_none() && at.level != Level::Class && name == it.name {
            let callee = self.out.name(at.scope, self.out.text(name));
            self.out.call(at.scope, callee, name, parameters.len());
            self.field(node, "body", at);
            return Some(());
        }

        let is_private =
            at.is_private || at.level == Level::Top && self.has_storage(node, "static");
        let at = self.owner(it.name, At { is_private, ..at });
        let kind = if at.level == Level::Class { Kind::Method } else { Kind::Function };
        let initialisers = child_of_kind(node, "field_initializer_list");
        let id = self.define(kind, name, node, initialisers.or(body), at);
        let inside = self.open(id, Level::Function, at);
        let gives = match it.returns.and_then(|it| it.named_child(0)).or(declared) {
            Some(declared) => self.instance(declared, inside).map(|base| self.pointer(base, it)),
            None => Some(self.out.this(at.scope)),
        };
        let is_declaration = node.kind() != "function_definition";
        let arity = self.is_cpp.then(|| self.arity(it, &parameters));
        let function = self.out.definition(id);
        (function.gives, function.arity, function.is_declaration) = (gives, arity, is_declaration);

        if let Some(body) = body {
            for parameter in parameters {
                self.visit(parameter, inside);
            }
            for initialiser in initialisers.map(children).unwrap_or_default() {
                self.initialiser(initialiser, inside);
            }
            self.visit_children(body, inside);
        }
        Some(())
    }

    fn arity(&self, it: Declarator, parameters: &[Node]) -> (u8, u8) {
        if matches!(parameters, [only] if self.out.text(*only) == "void") {
            return (0, 0);
        }
        let count = |kind| parameters.iter().filter(|parameter| parameter.kind() == kind).count();
        let fewest = count("parameter_declaration");
        let most = fewest + count("optional_parameter_declaration");
        let is_variadic = it.parameters.is_some_and(|list| self.out.text(list).contains("..."));
        let narrow = |count| u8::try_from(count).unwrap_or(u8::MAX);
        (narrow(fewest), if is_variadic { u8::MAX } else { narrow(most) })
    }

    /// Where the definition of `name` belongs: for `A::f`, in a scope that extends `A`.
    pub(super) fn owner(&mut self, name: Node, at: At) -> At {
        match self.qualifier(name, at.scope) {
            Some(owner) => {
                At { scope: self.out.extension(at.scope, owner), level: Level::Class, ..at }
            }
            None => at,
        }
    }

    /// A test is a class of its own, which inherits from its fixture, and whose body is a method.
    fn test(&mut self, node: Node, has_fixture: bool, names: [Node; 2], body: Node<'n>, at: At) {
        let ([suite, name], at) = (names, At { is_test: true, is_private: true, ..at });
        let fixture = self.out.name(at.scope, self.out.text(suite));
        let scope = if has_fixture { self.out.extension(at.scope, fixture) } else { at.scope };
        let id = self.define(Kind::Function, name, node, Some(body), At { scope, ..at });
        // A test is often named after what it calls, which it must not hide.
        let name = format!("{}_Test", self.out.text(name));
        self.out.definition(id).name = self.out.string(&name);
        let inside = self.open(id, Level::Function, at);
        self.visit_children(body, inside);
    }

    /// `Base(1)` or `field(2)` after a constructor's colon.
    fn initialiser(&mut self, node: Node<'n>, at: At) {
        let [name, .., arguments] = children(node)[..] else { return };
        // Only a base is called. Custom tells it from a field, which it is not spelled like.
        if self.out.text(last_name(name)).starts_with(char::is_uppercase) {
            let base = self.path(name, at.scope);
            self.out.call(at.scope, base, name, children(arguments).len());
        }
        self.visit(arguments, at);
    }

    /// Notes the constructor that `A a;`, `A a(1);` or `A a{1};` calls.
    pub(super) fn construction(
        &mut self,
        node: Node,
        whole: Node,
        it: Declarator,
        at: At,
    ) -> Option<()> {
        let declared = node.child_by_field_name("type")?;
        let arguments = match whole.child_by_field_name("value").or(it.parameters) {
            Some(list) if list.kind().ends_with("_list") => children(list).len(),
            None if at.level == Level::Function && node.child_by_field_name("value").is_none() => 0,
            _ => return None,
        };
        let class = self.path(declared, at.scope);
        if class != self.unknown && class != self.foreign {
            self.out.call(at.scope, class, it.name, arguments);
        }
        Some(())
    }
}

/// Whether a list after a local name declares parameters. In `A a(b, c);` it only looks so.
pub(super) fn is_prototype(list: Node) -> bool {
    let is_parameter = |it: &Node| {
        let is_named = it.child_by_field_name("declarator").and_then(Declarator::of).is_some();
        is_named || it.child_by_field_name("type").is_some_and(|it| it.kind() == "primitive_type")
    };
    children(list).first().is_none_or(is_parameter)
}
