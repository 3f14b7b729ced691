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
fn a_call_of_a_variable_counts_for_the_function_that_it_holds() {
    check(
        "--- signals.py
class Signal:
    def send(self): pass  # @def
class Socket:
    def send(self): pass
started = Signal()
--- worker.py
from signals import Socket, started
announce = started.send
class Worker:
    def __init__(self): self.tell = started.send
    def run(self):
        announce()  # @call
        self.tell()  # @call
        send = started.send
        send()  # @call
        send = Socket().send
        send()
",
    );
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

const STORES: &str = "--- a.py
class Disk:
    def save(self): ...  # @def
class Cloud:
    def save(self): ...
";

#[test]
fn types_pass_through_containers() {
    check(&format!(
        "{STORES}def both(): return Disk(), Cloud()
def told() -> tuple[Cloud, Disk]: ...
class Rack:
    def __iter__(self): yield Disk()
@contextmanager
def opened(): yield Disk()
T = TypeVar('T', bound='Disk')
Maybe = Optional[Disk]
def run(by_name: dict[str, Disk], bound: T, maybe: Maybe):
    one, other = both()
    one.save()  # @call
    other.save()
    told()[0].save()
    told()[1].save()  # @call
    by_name.get('a').save()  # @call
    for key, value in by_name.items():
        key.save()
        value.save()  # @call
    for n, made in enumerate([Disk() for _ in 'ab'][1:]):
        made.save()  # @call
    for held in Rack():
        held.save()  # @call
    with opened() as inside:
        inside.save()  # @call
    found = []
    found.append(Disk())
    found.append(key)
    found[0].save()  # @call
    bound.save()  # @call
    maybe.save()  # @call"
    ));
}

#[test]
fn inherited_code_is_read_for_the_heir() {
    check(&format!(
        "{STORES}class Base:
    kind = Cloud
    def __init__(self): self.store = self.open()
    def open(self): return self.kind()
    @classmethod
    def make(cls): return cls.build()
    @classmethod
    def build(cls):
        made = cls()
        return made
class Heir(Base):
    kind = Disk
Heir.make().store.save()  # @call
Base.make().store.save()
Heir().open().save()  # @call"
    ));
}

#[test]
fn what_a_library_made_is_guessed_only_by_its_whole_name() {
    check(
        "--- a.py\nimport library\nclass UserAccount:\n    def warn(self): ...  # @def
account = user_account = library.find()
account.warn()\nuser_account.warn()  # @guess\ndef f(any): any.warn()  # @guess",
    );
}

#[test]
fn isinstance_holds_within_its_branch() {
    check(&format!(
        "{STORES}class Fast(Disk):
    def save(self): ...
def run(x, y, z: Fast):
    if isinstance(x, (Disk, str)) and y:
        x.save()  # @call
    else:
        x.save()
    if not isinstance(y, Disk):
        return y.save()
    y.save()  # @call
    assert isinstance(z, Disk)
    z.save()
    assert isinstance(x, Disk)
    x.save()  # @call"
    ));
}

#[test]
fn tests_get_the_nearest_fixture() {
    check(&format!(
        "{STORES}--- conftest.py\nfrom a import *\n@pytest.fixture\ndef store():\n    yield Disk()
--- t/conftest.py\n@fixture(scope='module')\ndef store(store):\n    return store
--- t/test_one.py\nfrom a import Cloud\ndef test_it(store):\n    store.save()  # @call
def other(store):\n    store.save()
class TestCloud:\n    @fixture\n    def store(self): return Cloud()
    def test_it(self, store):\n        store.save()"
    ));
    check(
        "--- conftest.py\n@fixture\ndef store(): ...  # @def
--- test_one.py\ndef test_it(store): ...  # @call\ndef test_default(store=1): ...",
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
--- _vendor/other.py\n\ndef alone(): ...
--- apart.py\ndef alone(): ...";

#[test]
fn symbols_are_found_as_people_write_them() {
    with_project(LAYERS, |view| {
        let graph = Graph::new(view);
        let lines = |name| graph.where_defined(name).iter().map(|at| at.line).collect::<Vec<_>>();
        assert_eq!(lines("load"), [6, 2]);
        assert_eq!(lines("alone"), [1, 2]);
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
fn a_path_that_cannot_be_asked_about_is_told_from_an_unknown_name() {
    with_project("--- shop/cart.py\nclass Cart: pass\n", |view| {
        let graph = Graph::new(view);
        let of_file = graph.who_calls("shop/cart.py", 1).unwrap_err();
        assert_eq!(of_file.message, "`shop/cart.py` is a file, not a symbol");
        let of_nothing = graph.impact_set("shop/gone.py", 1).unwrap_err();
        assert_eq!(of_nothing.message, "no file or definition `shop/gone.py` is indexed");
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

#[test]
fn a_use_without_a_call_is_a_dependency() {
    let project = "--- a.py
LIMIT = 3
def traced(f): ...
class Box:
    @property
    def volume(self): return LIMIT
@traced
def pack(box: Box): return box.volume
def apart(LIMIT, traced=1): return dict(pack=LIMIT)
--- test_a.py\nimport a\ndef test_pack(): map(a.pack, [])";
    with_project(project, |view| {
        let graph = Graph::new(view);
        let impact = |symbol| {
            let found = graph.impact_set(symbol, IMPACT_DEPTH).unwrap().results;
            found.iter().map(|at| at.via.join(" ")).collect::<Vec<_>>()
        };
        let ways = ["Box.volume LIMIT", "pack Box.volume LIMIT", "test_pack pack Box.volume LIMIT"];
        assert_eq!(impact("LIMIT"), ways);
        assert_eq!(impact("traced"), ["pack traced", "test_pack pack traced"]);
        assert_eq!(graph.who_calls("volume", 1).unwrap()[0].line, 7);
        assert_eq!(graph.who_calls("pack", 1).unwrap(), []);
    });
}

#[test]
fn a_way_ends_at_its_second_guess() {
    let project = "--- a.py
class Chain:
    def first(self): ...
    def second(self, x): x.first()
    def third(self, x): x.second()
    def fourth(self): self.third()
START = Chain().second()
def begin(): return START
--- b.py\nimport a";
    let impact = with_project(project, |view| Graph::new(view).impact_set("first", 9).unwrap());
    let found: Vec<_> = impact.results.iter().map(|at| (at.via[0].as_str(), at.guess)).collect();
    assert_eq!(found, ["Chain.second", "Chain.third", "START", "begin"].map(|name| (name, true)));
    assert_eq!(impact.limit.unwrap(), "stopped at the second guess of a way");
}
