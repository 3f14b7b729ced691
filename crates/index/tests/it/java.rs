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
            all.forEach(Shape::grow); // @guess, as it may be either overload
            all.forEach((Shape s) -> s.grow()); // @call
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

#[test]
fn overloads_are_told_apart_by_the_types_of_their_arguments() {
    check(
        "--- p/Out.java
package p;
import java.io.File;
import java.util.List;
class Base {}
class Heir extends Base {}
class Out {
    void put(Base it) {} // @def
    void put(Object it) {}
    void put(Base... all) {}
    void put(List<Base> all) {}
    void put(File it) {}
    void put(int it) {}
    Heir heir() { return null; }
    File heir(int it) { return null; }
    void f(Base base, Base[] array, List<Base> list, File file) {
        put(base); // @call
        put(heir()); // @call
        put(list.get(0)); // @call
        put(file.getParentFile()); // @guess
        put(array); put(list); put(file); put(1 + 2); put(\"a\" + 1); put(heir(1));
    }
}
class More extends Out {
    void put(String it) { put(new Heir()); } // @call
}",
    );
}

#[test]
fn a_receiver_keeps_its_type_through_overloads_fields_and_inherited_collections() {
    let users = [
        "package a.b; class All extends ArrayList<Shape> { void f(All all) {
            all.get(0).grow(); // @call
            for (var s : all) s.grow(); // @call
        } }",
        "package a.b; class User extends Shape { User grow;\n void f() { grow(); } } // @call",
        "package a.c; class User { void f(a.b.Shape s) {\n s.grow(); // @call\n} }",
        "package a.b; class User { Shape of() {} decoy.Shape of(int x) {} void f() {
            of().grow(); // @call
            of(1).grow();
        } }",
        "import other.Shape; class User { void f(Shape shape) { shape.grow(); } }",
    ];
    for user in users {
        check(&format!("{LIBRARY}--- app/User.java\n{user}"));
    }
}

#[test]
fn a_method_reference_is_a_call_and_an_untyped_lambda_a_guess() {
    check(
        "--- A.java
class A {
    void step() {} // @def
    void f(List<A> all) {
        all.forEach(A::step); // @call
        all.forEach(a -> a.step()); // @guess
    }
}",
    );
}
