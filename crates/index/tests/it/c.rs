//! Calls in C and C++, each case beside a decoy of the same name.

use provost_index::extract::facts;
use provost_index::language::Language;

use crate::graph::check;

#[test]
fn a_c_function_is_reached_through_its_prototype_unless_it_is_static() {
    check(
        "--- include/lib/api.h
API int run(int);
#define TWICE(x) \\
    (run(x) + 1) // @call
--- src/api.c
int run(int x) { return x; } // @def
--- src/user.c
#include <lib/api.h>
int a(void) { return run(1); } // @call
int b(int (*run)(int)) { return run(1); }
--- src/decoy.c
static int run(int x) { return x; }
int c(void) { return run(1); }",
    );
    check(
        "--- a.c
static void f(void) {} // @def
void a(void) { f(); } // @call
--- b.c
void f(void);
void b(void) { f(); }
--- c.c
void f(void) {}",
    );
    check(
        "--- one/x.h
static inline void f(void) {} // @def
--- two/x.h
static inline void f(void) {}
--- one/a.c
#include \"x.h\"
void a(void) { f(); } // @call
--- two/b.c
#include \"x.h\"
void b(void) { f(); }",
    );
}

const LIBRARY: &str = "
--- include/shape.h
namespace geo {
class EXPORT Shape {
 public:
  Shape();
  Shape& grow(int by = 1);
  Shape& grow(int x, int y);
};
Shape* unit();
}
namespace decoy { struct Shape { void grow(); }; }
--- src/shape.cc
#include \"shape.h\"
namespace geo {
Shape& Shape::grow(int by) { return *this; } // @def
Shape& Shape::grow(int x, int y) { return grow(x); } // @call
}
void decoy::Shape::grow() {}
";

#[test]
fn a_cpp_method_is_reached_through_namespaces_and_receivers() {
    let users = [
        "void f(geo::Shape& s, decoy::Shape d) {\n s.grow(); // @call\n s.grow(1, 2); d.grow(); }",
        "using namespace geo; void f() { auto* s = unit();\n s->grow(); // @call\n}",
        "using geo::Shape; void f(std::vector<Shape*>* all) {
            for (auto s : *all) s->grow(); // @call
            (*all)[0]->grow(); // @call
        }",
        "namespace geo { void f() { auto s = std::make_unique<Shape>();\n s->grow(); // @call\n} }",
        "using P = std::shared_ptr<geo::Shape>; void f(P p) {\n p->grow(); // @call\n}",
        "struct Disc : geo::Shape { void f(); };\n void Disc::f() { grow(); } // @call",
        "template <class Shape> void f(Shape t) { t.grow(); }",
        "struct Fixture { geo::Shape s; };\n TEST_F(Fixture, Grows) { s.grow(); } // @call",
    ];
    for user in users {
        check(&format!("{LIBRARY}--- app/user.cc\n#include <shape.h>\n{user}"));
    }
}

#[test]
fn the_preprocessor_hides_no_definition() {
    let cases = [
        ("#ifdef __cplusplus\nextern \"C\" {\n#endif\nint f();\n#if X\n}\n#endif\n", "f"),
        ("#if A\nint f(int a) {\n#else\nint f() {\n#endif\n}\nint g() {}", "f g"),
        ("#if A\nint f() {}\n#else\nint g() {}\n#endif\n#if 0\nit's dead\n#endif\n", "f g"),
        ("API UNUSED U32 f() NOEXCEPT;\nPUBLIC(int) g();\nint CALL h();", "f g h"),
        ("class API A { Q_OBJECT\npublic: int x GUARDED_BY(m); void f() NEEDS(m); };", "A A.x A.f"),
        ("typedef struct { int x; } A; typedef struct b B; enum { C };", "A A.x B C"),
        ("local int f OF((int a));\nAPI state *(g) (int a);\nlocal item h(void) {}", "f g h"),
        ("FLAG(int, x, 1, \"text\");\nthread_local const RE2* last;", "last"),
        ("#define M(x) /* a */ f(x) /* b\n c */ + 1\nint g();", "M g"),
    ];
    for (text, expected) in cases {
        let facts = facts(Language::Cpp, text);
        let names = Vec::from_iter(facts.definitions.iter().map(|it| facts.qualified(it)));
        assert_eq!((&*names.join(" "), facts.has_errors), (expected, false), "in {text}");
    }
}

#[test]
fn a_c_function_is_reached_through_old_prototypes_and_renaming_macros() {
    check(
        "--- z.h
extern int EXPORT pack OF((int level));
#define squeeze pack
--- z.c
int EXPORT pack(level) // @def
    int level;
{ return level; }
--- user.c
#include \"z.h\"
local int a(void) { return pack(1); } // @call
local int b(void) { return squeeze(1); } // @call
--- decoy.c
local int pack OF((int));
local int c(void) { return pack(1); }
local int pack(int level) { return level; }",
    );
}

#[test]
fn cpp_overloads_are_told_apart_by_the_types_of_their_arguments() {
    check(
        "--- log.h
struct Key {};
namespace log { struct Writer { Writer(const Key&); Writer(const char*); Writer(int); }; }
--- log.cc
#include \"log.h\"
log::Writer::Writer(const Key& key) {} // @def
log::Writer::Writer(const char* text) {}
log::Writer::Writer(int number) {}
--- user.cc
#include \"log.h\"
void f(Key key, Key* keys, long number) {
    log::Writer log(key); // @call
    auto* other = new log::Writer(keys[0]); // @call
    log::Writer unsure(outside()); // @guess
    log::Writer text(\"a\"), count(number);
}",
    );
}

#[test]
fn a_nested_class_that_is_defined_elsewhere_sees_the_one_around_it() {
    check(
        "--- a.h
class Outer { class Inner; class Other; };
--- a.cc
#include \"a.h\"
class Outer::Inner { static void step(); };
class Outer::Other { void f(Inner* inner); };
void Outer::Inner::step() {} // @def
void Outer::Other::f(Inner* inner) { inner->step(); } // @call
template <class T> void g(T t) { t.step(); } // @guess",
    );
}
