//! Python: which calls reach a definition, and the verbs on top of that.

use provost_index::answer::Dependent;
use provost_index::graph::{Graph, IMPACT_DEPTH};

use crate::graph::{check, with_project};

#[test]
fn names_are_followed_through_imports_and_scopes() {
    [
        "--- src/shop/__init__.py\nfrom .prices import total as sum_up\nfrom . import prices
--- src/shop/prices.py\ndef total(): ...  # @def
--- src/shop/cart/view.py\nfrom ..prices import total\ntotal()  # @call\n[*total()]  # @call
--- tests/test_shop.py\nimport shop.prices\nimport shop.prices as p\nfrom shop import sum_up, prices
shop.prices.total()  # @call\np.total()  # @call\nsum_up()  # @call\nprices.total()  # @call
def shadow(total):\n    total()
--- other.py\nfrom elsewhere import total\ntotal()",
        "--- a.py\ndef f(): ...  # @def
--- open.py\nfrom a import *\n--- shut.py\nfrom a import *\n__all__ = ['g']
--- b.py\nfrom open import *\nf()  # @call\n--- c.py\nfrom shut import *\nf()",
        "--- one/app/__init__.py\n--- one/app/m.py\ndef f(): ...  # @def
--- one/run.py\nfrom app.m import f\nf()  # @call
--- two/app/__init__.py\n--- two/app/m.py\ndef f(): ...\n--- two/run.py\nfrom app.m import f\nf()",
        "--- a.py\ndef f(): ...  # @def\nclass C:\n    def f(self):\n        f()  # @call
g = f\ng()  # @call\n[f() for f in ()]",
        "--- a.py\nfrom b import *\nfrom b import g\ndef f(): ...  # @def\nclass A(A): ...\nA().g()
--- b.py\nfrom a import *\nfrom a import g\ng()\nf()  # @call",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn receivers_are_inferred() {
    check(
        "--- a.py
class Disk:
    def save(self): ...  # @def
    def __enter__(self): return self
    @classmethod
    def make(cls): return cls()
class Cloud:
    def save(self): ...
class Holder:
    def __init__(self, given: 'Disk', many: list[Disk], maybe: Disk | None):
        self.made = Disk()
        given.save()  # @call
        maybe.save()  # @call
        for one in many:
            one.save()  # @call
    @property
    def kept(self): return self.made
    def run(self, disk, thing):
        self.kept.save()  # @call
        disk.save()  # @guess
        thing.save()
        with Disk.make() as opened:
            opened.save()  # @call
        x = Disk()
        if thing:
            x = Cloud()
            x.save()
        x.save()  # @call
        x = Cloud()
        x.save()",
    );
}

#[test]
fn inheritance_follows_the_resolution_order() {
    [
        "--- a.py\nclass A:\n    def f(self): ...\n    def g(self): self.f()\nclass B(A): ...
class C(A):\n    def f(self):  # @def\n        super().f()
class D(B, C):\n    def f(self):\n        super().f()  # @call\nB().f()\nD().f()\nC().f()  # @call",
        "--- a.py\nclass A:\n    def __init__(self): ...  # @def\nclass B(A): ...
--- b.py\nfrom a import A, B\nclass C(A):\n    def __init__(self):\n        super().__init__()  # @call
A()  # @call\nC()\n--- c.py\nfrom a import B as Other\nOther()  # @call",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
fn depth_is_bounded() {
    let chain: String = (0..3000).map(|n| format!("v{} = v{n}\n", n + 1)).collect();
    let nest = format!("{}1{}", "[".repeat(5000), "]".repeat(5000));
    check(&format!("--- a.py\ndef f(): ...  # @def\n{chain}x = {nest}\nf()  # @call\nv3000.g()"));
}

const LAYERS: &str = "--- app/low.py
class Base:
    def load(
        self, key,
    ):  # why
        '''Reads a key. Slowly.'''
def load(): ...
--- app/mid.py\nfrom app.low import Base\nclass Heir(Base): ...\ndef fetch():\n    Heir().load(1)
--- tests/test_mid.py\nfrom app import mid\ndef test_fetch():\n    mid.fetch()
--- apart.py\ndef alone(): ...";

#[test]
fn symbols_are_found_as_people_write_them() {
    with_project(LAYERS, |view| {
        let graph = Graph::new(view);
        let lines = |name| graph.where_defined(name).iter().map(|at| at.line).collect::<Vec<_>>();
        assert_eq!(lines("load"), [6, 2]);
        for name in [
            "Base.load",
            "app.low.Base.load",
            "app/low.py::Base::load",
            "./app/low.py:2",
            "Heir.load",
        ] {
            assert_eq!(lines(name), [2], "{name}");
        }
        assert!(lines("mid.Base.load.x").is_empty());
        let load = &graph.outline("app/low.py")[1];
        assert_eq!(
            (&*load.signature, load.summary.as_deref()),
            ("def load(self, key)", Some("Reads a key."))
        );
        let called = graph.callees(&graph.where_defined("fetch")[0]);
        assert_eq!(
            called.iter().map(|callee| &*callee.name).collect::<Vec<_>>(),
            ["Heir", "Base.load"]
        );
        assert!(graph.who_calls("absent", 1).is_err());
    });
}

#[test]
fn dependents_come_nearest_first() {
    with_project(LAYERS, |view| {
        let graph = Graph::new(view);
        let callers = graph.who_calls("Base.load", 2).unwrap();
        assert_eq!(callers[1].via, ["test_fetch", "fetch", "Base.load"]);
        let brief = |at: &Dependent| format!("{}:{} {} {}", at.path, at.line, at.depth, at.test);
        let impact = graph.impact_set("app/low.py", IMPACT_DEPTH).unwrap();
        let near = ["app/mid.py:1 1 false", "app/mid.py:2 1 false", "app/mid.py:4 1 false"];
        let far = ["tests/test_mid.py:1 2 true", "tests/test_mid.py:3 2 true"];
        assert_eq!(
            impact.results.iter().map(brief).collect::<Vec<_>>(),
            [&near[..], &far].concat()
        );
        assert_eq!(impact.limit, None);
        assert_eq!(graph.impact_set("Base", 1).unwrap().limit.unwrap(), "stopped at depth 1");
    });
}
