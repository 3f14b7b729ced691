//! Calls in Go, each case beside a decoy of the same name.

use provost_index::graph::Graph;

use crate::graph::{check, with_project};

const LIBRARY: &str = "
--- go.mod
module example.com/geo/v2
--- shapes/shape.go
package shapes
type Shape struct{}
type List []*Shape
func New() *Shape { return nil }
func Load() (*Shape, error) { return nil, nil }
--- shapes/growth.go
package shapes
func (s *Shape) Grow() {} // @def
--- decoy/shapes/shape.go
package shapes
type Shape struct{}
func New() *Shape { return nil }
func (s *Shape) Grow() {}
";

#[test]
fn a_package_is_reached_through_imports() {
    let users = [
        "import \"example.com/geo/v2/shapes\"\nfunc f() { shapes.New().Grow() } // @call",
        "import (\n g \"example.com/geo/v2/shapes\"\n)\nfunc f() { g.New().Grow() } // @call",
        "import . \"example.com/geo/v2/shapes\"\nfunc f() { New().Grow() } // @call",
        "import \"example.com/geo/v2/decoy/shapes\"\nfunc f() { shapes.New().Grow() }",
        "import \"example.com/other/shapes\"\nfunc f(shape shapes.Shape) { shape.Grow() }",
    ];
    for user in users {
        check(&format!("{LIBRARY}--- app/main.go\npackage main\n{user}"));
    }
}

#[test]
fn a_method_is_reached_through_its_receiver() {
    let users = [
        "func f(s *Shape) { s.Grow() } // @call",
        "func f() { s, _ := Load(); s.Grow() } // @call",
        "func f() { if s, err := Load(); err == nil { s.Grow() } } // @call",
        "func f() { var s Shape; defer s.Grow() } // @call",
        "func f() { s := &Shape{}; go func() { s.Grow() }() } // @call",
        "func f() { new(Shape).Grow() } // @call",
        "var unit = New()\nfunc f() { unit.Grow() } // @call",
        "func f(all List) { for _, s := range all { s.Grow() } } // @call",
        "func f(all map[string]Shape) { all[\"a\"].Grow() } // @call",
        "func f(all chan Shape) { (<-all).Grow() } // @call",
        "func f(it any) { it.(*Shape).Grow() } // @call",
        "func f(it any) { switch s := it.(type) { case *Shape: s.Grow() } } // @call",
        "type A struct { s Shape }\nfunc (a A) f() { a.s.Grow() } // @call",
        "type Figure = Shape\nfunc f(s Figure) { s.Grow() } // @call",
        "type A struct { *Shape }\nfunc (a A) f() { a.Grow() } // @call",
        "type A struct { Shape }
        func (a A) Grow() { a.Shape.Grow() } // @call
        func f(a A) { a.Grow() }",
        "func f(s Shape) {
            { s := \"text\"; s.Grow() }
            s.Grow() // @call
        }",
        "type Grower interface { Grow() }\nfunc f(g Grower) { g.Grow() } // @guess",
        "type Plant interface { Grow(); Wilt() }\nfunc f(p Plant) { p.Grow() }",
        "type Plant interface { Grow(); Wilt() }
        type Fern struct { Shape }
        func (Fern) Wilt() {}
        func f(p Plant) { p.Grow() } // @guess",
    ];
    for user in users {
        check(&format!("{LIBRARY}--- shapes/user.go\npackage shapes\n{user}\n"));
    }
}

#[test]
fn a_function_is_seen_by_its_package_unless_a_local_hides_it() {
    check(
        "--- a/a.go
package a
func run[T any](it T) {} // @def
--- a/b.go
package a
func f() { run := run(1) } // @call
func g() { run[int](1) } // @call
func h(run func()) { run() }
--- b/b.go
package b
func run() { run() }
",
    );
}

#[test]
fn a_comment_gives_the_summary() {
    let project = "--- a.go\npackage a\n// Grow grows. More.\nfunc (s *Set[T]) Grow(by int) {}\n";
    let found = with_project(project, |view| Graph::new(view).where_defined("Set.Grow"));
    let [grow] = &found[..] else { panic!("{found:?}") };
    assert_eq!((grow.first_line, grow.line), (2, 3));
    assert_eq!(grow.signature, "func (s *Set[T]) Grow(by int)");
    assert_eq!(grow.summary.as_deref(), Some("Grow grows."));
}
