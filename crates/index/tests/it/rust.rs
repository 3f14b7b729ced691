//! Calls in Rust, each case beside a decoy of the same name.

use provost_index::graph::Graph;

use crate::graph::{check, with_project};

const LIBRARY: &str = "
--- shapes/Cargo.toml
[package]
name = 'my-shapes'
--- shapes/src/lib.rs
pub mod decoy;
mod flat;
mod user;
pub use flat::{Shape, Shape as Figure};
pub mod prelude { pub use crate::flat::*; }
--- shapes/src/flat/mod.rs
mod growth;
#[derive(Default)]
pub struct Shape { pub grow: u8 }
impl Shape { pub fn new() -> Self { Self::default() } }
pub fn load() -> Result<Shape, Error> { todo!() }
--- shapes/src/flat/growth.rs
impl super::Shape {
    pub fn grow(&self) {} // @def
}
--- shapes/src/decoy.rs
pub struct Shape;
impl Shape { pub fn grow(&self) {} }
";

#[track_caller]
fn check_user(user: &str) {
    check(&format!("{LIBRARY}--- shapes/src/user.rs\n{user}"));
}

#[test]
fn a_type_is_reached_through_modules_and_re_exports() {
    let imports = [
        "use crate::flat::Shape;",
        "use crate::Shape;",
        "use super::Figure as Shape;",
        "use crate::prelude::*;",
        "use crate::{decoy, flat::{self, Shape}};",
        "use crate::flat::{self as level}; use level::Shape;",
        "use level::Shape; use crate::flat as level;",
        "use crate::decoy::*; use crate::Shape;",
        "type Shape = std::sync::Arc<crate::Shape>;",
    ];
    for import in imports {
        check_user(&format!("{import}\nfn f(s: &Shape) {{ s.grow() }} // @call"));
    }
    check_user("use crate::prelude::*; use crate::decoy::Shape; fn f(s: Shape) { s.grow() }");
    check_user("use elsewhere::Shape; fn f(shape: Shape) { shape.grow() }");
}

#[test]
fn a_crate_is_found_by_its_manifest() {
    let users = [
        "--- shapes/tests/it.rs\nfn f() { my_shapes::Shape::new().grow() } // @call",
        "--- app/Cargo.toml\n[dependencies]\ngeo = { package = 'my-shapes', path = '../shapes' }
--- app/src/main.rs\nuse geo::prelude::*;\nfn f(s: Shape) { s.grow() } // @call",
        "--- app/src/main.rs\n#[path = \"x/y.rs\"] mod moved; use my_shapes::Shape;
--- app/src/x/y.rs\nfn f(s: super::Shape) { s.grow() } // @call",
    ];
    for user in users {
        check(&format!("{LIBRARY}{user}"));
    }
}

#[test]
fn a_method_is_reached_through_its_receiver() {
    let users = [
        "fn f() { Shape::grow(&Shape::new()) } // @call",
        "fn f() { Shape::default().grow() } // @call",
        "fn f() { Shape { grow: 1 }.grow() } // @call",
        "fn f() -> Result<()> { crate::flat::load()?.grow() } // @call",
        "fn f(s: Arc<Mutex<Shape>>) { s.lock().unwrap().grow() } // @call",
        "fn f(s: Option<Shape>) { if let Some(s) = s { s.grow() } } // @call",
        "fn f(s: Option<Shape>) { let Some(s) = s else { return }; s.grow() } // @call",
        "fn f(all: &[Shape]) { for (_, s) in all.iter().enumerate() { s.grow() } } // @call",
        "fn f(all: Vec<Shape>) { all.iter().for_each(|s| s.grow()) } // @call",
        "fn f(all: HashMap<u8, Shape>) { all[&1].grow() } // @call",
        "fn f((_, s): (u8, Shape)) { assert_eq!(s.grow(), ()) } // @call",
        "struct A { s: Box<Shape> } impl A { fn f(&self) { self.s.grow() } } // @call",
        "enum E { One(Shape), Two { s: Shape } } fn f(e: E) { match e {
            E::One(s) => s.grow(), // @call
            E::Two { s } => s.grow(), // @call
        } }",
        "struct A; impl std::ops::Deref for A { type Target = Shape; }
        fn f(a: A) { a.grow() } // @call",
        "fn f(s: Shape) {
            { let s = crate::decoy::Shape; s.grow(); }
            let s = s.grow(); // @call
        }",
        "mod tests { use super::*; fn f(s: Shape) { s.grow() } } // @call",
        "type All = Vec<Shape>; fn f(all: All) { all[0].grow() } // @call",
        "fn f<I: Iterator<Item = Shape>>(all: I) { for s in all { s.grow() } } // @call",
        "struct All; impl Iterator for All { type Item = Shape; }
        fn f(all: All) { for s in all { s.grow() } } // @call",
        "enum E { One(Shape) } use E::*; fn f(e: E) { let One(s) = e; s.grow() } // @call",
        "fn with(n: u8, f: impl FnOnce(u8, &Shape)) {} fn f() { with(1, |_, s| s.grow()) } // @call",
        "struct A; impl A { fn with<F>(&self, f: F) where F: Fn(Shape) {} }
        fn f(a: A) { a.with(|s| s.grow()) } // @call",
        "trait T { fn grow(&self); } impl T for Shape { fn grow(&self) { self.grow() } } // @call",
        "fn f(all: Vec<Shape>) { all.grow() }",
        "use crate::flat; fn f(flat: u8) { flat::Shape::new().grow() } // @call",
        "fn f() { let shape = elsewhere::make(); shape.grow() }",
    ];
    for user in users {
        check_user(&format!("use crate::Shape;\n{user}"));
    }
}

#[test]
fn a_call_through_a_trait_is_a_guess_for_its_implementations() {
    let project = |of_trait: &str, of_square: &str, open: &str, square: &str| {
        format!(
            "--- src/lib.rs
trait Area {{
    fn area(&self) -> u8; // {of_trait}
    fn twice(&self) -> u8 {{ 2 * self.area() }} // {open}
}}
struct Square;
impl Area for Square {{
    fn area(&self) -> u8 {{ 1 }} // {of_square}
}}
struct Decoy;
impl Decoy {{ fn area(&self) -> u8 {{ self.area() }} }}
fn a(it: &dyn Area) {{ it.area(); }} // {open}
fn b(it: impl Area + Send) {{ it.area(); }} // {open}
fn c<T>(it: T) where T: Area {{ it.area(); }} // {open}
struct Holder<T>(
    T,
);
impl<T: Area> Holder<T> {{ fn e(&self) {{ self.0.area(); }} }} // {open}
fn d(it: Square) {{ it.area(); }} // {square}"
        )
    };
    check(&project("@def", "", "@call", ""));
    check(&project("", "@def", "@guess", "@call"));
}

#[test]
fn the_right_one_of_several_impls_is_called_or_else_guessed() {
    let projects = [
        "struct A<T>(T);
        impl A<u8> { fn run(&self) {} } // @def
        impl A<u8> { fn go(&self) { self.run() } } // @call",
        "struct A<T>(T);
        impl A<u8> { fn run(&self) {} } // @def
        impl A<i8> { fn run(&self) {} fn go(&self) { self.run() } }
        fn f(a: A<u8>) { a.run() } // @guess",
        "struct A;
        impl T for A { fn run(&self) {} } // @def
        impl A { fn run(&self) {} }
        fn f(a: A) { a.run() }",
        "struct A;
        impl From<u8> for A { fn from(_: u8) -> A { A } } // @def
        impl From<i8> for A { fn from(_: i8) -> A { A } }
        fn f() { A::from(1); } // @guess",
        "struct A; struct B;
        macro_rules! runs { ($name:ident) => { impl $name {
            fn run(&self) {} // @def
        } } }
        runs!(A);
        impl B { fn run(&self) { self.run() } }
        fn f(a: A) { a.run() } // @call",
    ];
    for project in projects {
        check(&format!("--- src/lib.rs\n{project}"));
    }
}

#[test]
fn an_extension_trait_is_guessed_where_it_is_in_scope() {
    check(
        "--- src/lib.rs\nmod loud; mod a; mod b; mod c;
--- src/loud.rs\npub trait Loud { fn shout(&self); } // @def\nimpl Loud for str { fn shout(&self) {} }
--- src/a.rs\nuse crate::loud::Loud;\nfn f(text: &str) { text.shout() } // @guess
--- src/b.rs\nuse crate::loud::Loud as _;\nfn f(text: &str) { text.shout() } // @guess
--- src/c.rs\nfn f(text: &str) { text.shout() }",
    );
}

#[test]
fn a_function_is_hidden_by_a_local_and_a_macro_is_not() {
    check(
        "--- src/lib.rs
fn run() {} // @def
fn a() { let run = run(); } // @call
fn b(run: fn()) { run() }
fn c() { fn run() {} run() }
mod inner { fn d() { super::run() } } // @call
cfg_feature! { fn e() { run() } } // @call",
    );
    check(
        "--- src/lib.rs\n#[macro_use] mod macros; mod user;
--- src/macros.rs\nmacro_rules! shout { () => {} } // @def
--- src/user.rs\nfn f(shout: u8) { shout!() } // @call",
    );
}

#[test]
fn an_unknown_receiver_is_a_guess() {
    check(
        "--- src/lib.rs
struct Shape;
impl Shape { fn grow(&self) {} } // @def
fn f() { elsewhere::with(|it| it.grow()) } // @guess",
    );
}

#[test]
fn an_attribute_marks_a_test_and_a_comment_gives_the_summary() {
    let project = "--- src/lib.rs
/// Adds. More.
#[inline]
pub fn adds(
    a: u8,
) -> u8 { a }
#[cfg(test)]
mod checks { fn adds() {} }";
    let found = with_project(project, |view| Graph::new(view).where_defined("adds"));
    let [adds, check] = &found[..] else { panic!("{found:?}") };
    assert_eq!((adds.first_line, adds.line, adds.test, check.test), (1, 3, false, true));
    assert_eq!(adds.signature, "pub fn adds(a: u8) -> u8");
    assert_eq!(adds.summary.as_deref(), Some("Adds."));
}
