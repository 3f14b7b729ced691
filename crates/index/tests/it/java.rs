//! Calls in Java, each case beside a decoy of the same name.

use provost_index::graph::Graph;

use crate::graph::{check, with_project};

const LIBRARY: &str = "
--- lib/src/a/b/Shape.java
package a.b;
public class Shape {
    public Shape grow() { return this; } // @def
    public Shape grow(int by) { return this; }
    public static Shape unit() { return null; }
}
--- lib/src/decoy/Shape.java
package decoy;
public class Shape { public Shape grow() { return this; } }
";

#[test]
fn a_method_is_reached_through_imports_and_receivers() {
    let users = [
        "package a.b; class User { void f(Shape s) {\n s.grow(); // @call\n s.grow(2); } }",
        "import a.b.Shape; class User { Shape s; void f() {\n this.s.grow(); // @call\n} }",
        "import a.b.*; class User { void f() { var s = new Shape();\n s.grow(); // @call\n} }",
        "import a.b.*; import decoy.Shape; class User { void f(Shape s) { s.grow(); } }",
        "import static a.b.Shape.unit; class User { void f() {\n unit().grow(); // @call\n} }",
        "import static a.b.Shape.*; class User { void f() {\n unit().grow(); // @call\n} }",
        "class User { void f(Object o) {\n ((a.b.Shape) o).grow(); // @call\n} }",
        "package a.b; class User { void f(List<Shape> all) {
            for (var s : all) s.grow(); // @call
            all.get(0).grow(); // @call
            all.forEach(Shape::grow); // @call
            all.forEach(s -> s.grow()); // @guess
        } }",
        "package a.b; class User<T extends Shape> { void f(T[] t) {\n t[0].grow(); // @call\n} }",
        "package a.b; record User(Shape shape) { void f() {\n shape().grow(); // @call\n} }",
        "package a.b; class User extends Shape {
            User() { super.grow(); } // @call
            public Shape grow(int a, int b) { Shape grow = grow(); return grow; } // @call
            class Inner { void f() { grow(); } } // @call
        }",
        "package a.b; class User { void f(Object o) {
            new Shape() { void g() { grow(); } }; // @call
            new Shape() { public Shape grow() { return grow(); } };
            if (o instanceof Shape s) s.grow(); // @call
        } }",
    ];
    for user in users {
        check(&format!("{LIBRARY}--- app/User.java\n{user}"));
    }
}

#[test]
fn constructors_are_told_apart_by_arity() {
    check(
        "--- A.java
class A {
    A(int x) {} // @def
    A() { this(1); } // @call
    static A make() { return new A(1); } // @call
}
class B extends A {
    B() { super(2); } // @call
    B(int x) { super(); }
}",
    );
    check("--- E.java\nenum E {\n ONE(1), // @call\n NONE;\n E(int x) {} // @def\n E() {} }");
}

#[test]
fn an_annotation_marks_a_test_and_a_comment_gives_the_summary() {
    let project = "--- A.java\nclass A {\n/** Adds. More. */\n@Test\nvoid adds() {} }";
    let found = with_project(project, |view| Graph::new(view).where_defined("A.adds"));
    let [adds] = &found[..] else { panic!("{found:?}") };
    assert_eq!((adds.first_line, adds.line, adds.test), (2, 4, true));
    assert_eq!(adds.summary.as_deref(), Some("Adds."));
}
