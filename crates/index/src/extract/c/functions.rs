//! Functions, members that are defined outside their class, and the macros that define tests.

use tree_sitter::Node;

use super::declarator::{Declarator, last_name};
use super::{At, C, Level};
use crate::extract::syntax::{child_of_kind, children};
use crate::facts::{Expression, ExpressionId, Kind};

/// GoogleTest's macros, whose arguments are a suite and a name.
const TESTS: &[&str] = &["TEST", "TEST_F", "TEST_P", "TYPED_TEST", "TYPED_TEST_P"];
/// How many of the classes and namespaces before a name lend their members to its definition.
const MAX_OWNERS: usize = 16;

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

        if self.is_cpp {
            let takes = Vec::from_iter(parameters.iter().filter_map(|it| self.taken(*it, inside)));
            self.out.definition(id).takes = self.out.list(&takes);
        }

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

    /// The value of a parameter, whether or not it has a name.
    fn taken(&mut self, parameter: Node<'n>, at: At) -> Option<ExpressionId> {
        let declared = parameter.child_by_field_name("type")?;
        if self.out.text(parameter) == "void" {
            return None;
        }
        // A type that is defined here is defined when the parameter is visited.
        if declared.child_by_field_name("body").is_some() {
            return Some(self.unknown);
        }
        let inner = |node: &Node<'n>| node.child_by_field_name("declarator");
        let declarators = std::iter::successors(inner(&parameter), inner);
        let pointers = declarators.filter(|it| {
            it.kind().ends_with("pointer_declarator") || it.kind().ends_with("array_declarator")
        });
        let base = self.instance(declared, at).unwrap_or(self.unknown);
        Some(pointers.fold(base, |item, _| self.container(item)))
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

    /// Where the definition of `name` belongs: for `A::B::f`, in a scope that extends `B`, inside
    /// one that extends `A`.
    pub(super) fn owner(&mut self, name: Node, at: At) -> At {
        let innermost = self.qualifier(name, at.scope);
        let owners = std::iter::successors(innermost, |id| match self.out.facts.expression(*id) {
            Expression::Member(of, _) => Some(of),
            _ => None,
        });
        Vec::from_iter(owners.take(MAX_OWNERS)).into_iter().rfold(at, |at, owner| At {
            scope: self.out.extension(at.scope, owner),
            level: Level::Class,
            ..at
        })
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
        let values = self.arguments(Some(arguments), at);
        // Only a base is called. Custom tells it from a field, which it is not spelled like.
        if self.out.text(last_name(name)).starts_with(char::is_uppercase) {
            let base = self.path(name, at.scope);
            self.note_call(base, name, &values, at);
        }
    }

    /// Notes the constructor that `A a;`, `A a(1);` or `A a{1};` calls. Nothing means that the
    /// declarator `whole` is none of these.
    pub(super) fn construction(
        &mut self,
        node: Node<'n>,
        whole: Node<'n>,
        it: Declarator<'n>,
        at: At,
    ) -> Option<()> {
        let is_object = self.is_cpp && it.pointers == 0 && !it.is_reference;
        let declared = node.child_by_field_name("type").filter(|_| is_object)?;
        let class = self.path(declared, at.scope);
        if class == self.unknown || node.kind() != "declaration" {
            return None;
        }
        let values = match (whole.child_by_field_name("value"), it.parameters) {
            (Some(list), _) if list.kind().ends_with("_list") => self.arguments(Some(list), at),
            (None, Some(list)) => {
                children(list).into_iter().map(|it| self.misread_argument(it, at)).collect()
            }
            (None, None) if at.level == Level::Function => {
                node.child_by_field_name("value").is_none().then(Vec::new)?
            }
            _ => return None,
        };
        self.note_call(class, it.name, &values, at);
        Some(())
    }

    /// In `A a(b, c(d));` the grammar takes the arguments for parameters without names.
    fn misread_argument(&mut self, node: Node<'n>, at: At) -> ExpressionId {
        let declared = node.child_by_field_name("type").unwrap_or(node);
        let value = self.path(declared, at.scope);
        let Some(declarator) = node.child_by_field_name("declarator") else { return value };
        match declarator.child_by_field_name("parameters") {
            Some(list) => self.out.call(at.scope, value, declared, children(list).len()),
            None if declarator.kind() == "parenthesized_declarator" => {
                self.out.call(at.scope, value, declared, 1)
            }
            None => self.unknown,
        }
    }
}

/// Whether a list after a local name declares parameters. In `A a(b, c);` it only looks so.
pub(super) fn is_prototype(list: Node) -> bool {
    let is_parameter = |it: &Node| {
        let declarator = it.child_by_field_name("declarator");
        let declarator = declarator.filter(|it| it.kind() != "parenthesized_declarator");
        let is_named = declarator.and_then(Declarator::of).is_some();
        is_named || it.child_by_field_name("type").is_some_and(|it| it.kind() == "primitive_type")
    };
    children(list).first().is_none_or(is_parameter)
}
