//! TODO lists: where their anchors are, and how a diff stands against them.

use provost_core::planning::listed;
use provost_core::todo::{List, Origin};
use provost_gates::Work;
use provost_gates::todo::{Comparison, Ground, Verified, compare};
use serde_json::{Value, json};

use crate::trial::{DELETED, Files, Trial, places};

const CART: &str = "\
import math


def total(prices):
    amount = sum(prices)
    return amount


class Cart:
    def add(self, price):
        self.prices.append(price)

    def clear(self):
        self.prices = []


class Shelf:
    def add(self, price):
        return price
";

const LIB: &str = "fn a() {\n    1;\n}\n\nfn b() {\n    2;\n}\n\nfn c() {\n    3;\n}\n";

const BASE: Files<'_> = &[
    ("cart.py", CART),
    ("dos.py", "\u{feff}def first():\r\n    return 1\r\n"),
    ("src/lib.rs", LIB),
    ("README.md", "# Shop\n\n## Use\n\nuse it\n\n## Terms\n\nNone.\n"),
    ("keys/prod.txt", "secret\n"),
];

const LANE: &str = "file_globs: {deny: [keys]}";

fn item(file: &str, anchor: &str, action: &str) -> Value {
    json!({"file": file, "anchor": anchor, "action": action, "expect": "it works"})
}

fn verify(Work { store, base, task, lane, .. }: Work<'_>, items: &[Value]) -> Verified {
    let items = provost_formats::todo::items(items).unwrap();
    Ground { store, tree: &base.tree, task, lane }.verify(&items, 1).unwrap()
}

fn lock(work: Work<'_>, items: &[Value]) -> List {
    List { origin: Origin::Plan, tree: work.base.tree.clone(), items: verify(work, items).unwrap() }
}

/// Each item's written lines or `open`, then the places of drift.
fn outcome(Comparison { closures, kpis: [_, drift] }: &Comparison) -> String {
    let items = closures.iter().map(|closure| match closure.written.as_slice() {
        _ if !closure.is_closed => "open".to_owned(),
        [] => "closed".to_owned(),
        lines => Vec::from_iter(lines.iter().map(ToString::to_string)).join(","),
    });
    Vec::from_iter(items.chain(places(drift))).join(" ")
}

#[test]
fn an_anchor_stands_for_one_place_or_is_refused_with_a_fix() {
    let cases = [
        ("cart.py", "total", "replace", "4-6"),
        ("cart.py", "def total(", "replace", "4-6"),
        ("cart.py", "Cart.add()", "wrap", "10-11"),
        ("cart.py", "clear", "delete", "13-14"),
        ("cart.py", "amount = sum(prices)\nreturn amount", "replace", "5-6"),
        ("cart.py", "L5-L6", "replace", "5-6"),
        ("cart.py", "*", "replace", "whole"),
        ("dos.py", "def first():", "replace", "1-2"),
        ("./src/lib.rs", "b", "Insert", "5-7"),
        ("new.py", "*", "insert", "whole"),
        ("cart.py", "add", "replace", "`add` fits lines 10, 18 of cart.py"),
        ("cart.py", "totl", "replace", "did you mean `total`?"),
        ("cart.py", "18-20", "replace", "it ends at 19"),
        ("cart.py", "0", "replace", "has no lines 0"),
        ("cart.py", "*", "create", "exists, and so cannot be created"),
        ("lib.rs", "a", "replace", "did you mean `src/lib.rs`?"),
        ("src", "*", "delete", "src is a folder"),
        ("keys/prod.txt", "secret", "replace", "may not change keys/prod.txt"),
        ("prod.txt", "*", "replace", "name a file that exists"),
    ];
    Trial::on(BASE).work(LANE, &[], |work| {
        for (file, anchor, action, expected) in cases {
            match verify(work, &[item(file, anchor, action)]) {
                Ok(items) => {
                    let lines = items[0].lines.map_or("whole".to_owned(), |it| it.to_string());
                    assert_eq!(lines, expected, "{anchor}");
                }
                Err(flaws) => assert!(listed(&flaws).contains(expected), "{}", listed(&flaws)),
            }
        }
    });
}

#[test]
fn each_item_is_closed_by_its_own_lines_and_all_else_is_drift() {
    let trial = Trial::on(BASE);
    let check = |items: &[Value], change: Files<'_>, expected: &str| {
        let found = trial.work(LANE, change, |work| {
            compare(&lock(work, items), work.store, &work.base.tree, work.tree).unwrap()
        });
        assert_eq!(outcome(&found), expected, "{change:?}");
    };
    let total = |action| [item("cart.py", "total", action)];
    let cart = |action, text: &str, expected| check(&total(action), &[("cart.py", text)], expected);
    let fixed = CART.replace("sum(", "math.fsum(");
    let sibling = CART.replace("class Cart", "def tax():\n    return 1\n\n\nclass Cart");

    cart("replace", &fixed, "5");
    cart("replace", &fixed.replace("math\n", "math\nfrom os import (\n    sep,\n)\n"), "8");
    cart("replace", &fixed.replace("math\n", "math\nimport os; os.abort()\n"), "6 cart.py:2");
    cart("replace", &fixed.replace("= []", "= None"), "5 cart.py:14");
    cart("replace", &CART.replace("= []", "= None"), "open cart.py:14");
    cart("replace", &CART.replace("(prices)\n", "(prices)\n\n"), "open");
    cart("replace", &sibling, "open cart.py:9");
    cart("replace", DELETED, "open cart.py:1");
    cart("insert", &sibling, "9-10");
    cart("insert", &format!("{CART}\n\ndef tax():\n    return 1\n"), "open cart.py:22");
    cart("wrap", &CART.replace("def total", "@cache\ndef total"), "4");
    cart("delete", &CART.replace("    amount = sum(prices)\n", ""), "open");

    let without_b = LIB.replace("fn b() {\n    2;\n}\n\n", "");
    check(&[item("src/lib.rs", "b", "delete")], &[("src/lib.rs", &without_b)], "closed");
    check(&total("replace"), &[("cart.py", &fixed), ("a b.txt", "x\n")], "5 a b.txt:1");
    let whole = [item("pkg/__init__.py", "", "create"), item("dos.py", "", "delete")];
    check(&whole, &[("pkg/__init__.py", ""), ("dos.py", DELETED)], "closed closed");
    check(&whole, &[("dos.py", "x = 1\n")], "open open");
    let prose = "# Shop\n\n## Use\n\nuse it well\n\n## Terms\n\nNone.\n";
    check(&[item("README.md", "Use", "replace")], &[("README.md", prose)], "5");
    check(&[item("README.md", "Terms", "replace")], &[("README.md", prose)], "open README.md:5");
}

#[test]
fn an_anchor_follows_the_lines_that_other_tasks_add_above_it() {
    let trial = Trial::on(BASE);
    let theirs = CART.replace("def total", "A = 1\nB = 2\nC = 3\nD = 4\n\n\ndef total");
    let tip = trial.work(LANE, &[("cart.py", &theirs)], |work| work.tree.clone());
    for (old, new, expected) in [("sum(", "max(", "11"), ("B = 2", "B = 0", "open cart.py:5")] {
        let found = trial.work(LANE, &[("cart.py", &theirs.replace(old, new))], |work| {
            let list = lock(work, &[item("cart.py", "4-6", "replace")]);
            compare(&list, work.store, &tip, work.tree).unwrap()
        });
        assert_eq!(outcome(&found), expected);
    }
}
