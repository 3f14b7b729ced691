//! What a search finds first, in small projects on disk.

use provost_core::Result;
use provost_index::search::{Found, LONGEST_QUERY, search};

use crate::graph::with_project;

type Files<'a> = &'a [(&'a str, &'a str)];

fn find(files: Files, query: &str, k: usize) -> Result<Found> {
    let files: Vec<_> = files.iter().map(|(path, text)| format!("--- {path}\n{text}")).collect();
    with_project(&files.join("\n"), |view| search(view, query, k, None))
}

/// Checks the first hits of each query, as `path:line`.
#[track_caller]
fn check(files: Files, cases: &[(&str, &[&str])]) {
    for (query, expected) in cases {
        let hits = find(files, query, expected.len()).expect("an answer").hits;
        let places: Vec<_> = hits.iter().map(|hit| format!("{}:{}", hit.path, hit.line)).collect();
        assert_eq!(places, *expected, "{query}");
    }
}

/// A title with enough other words under it to be a report.
fn report(text: &str) -> String {
    format!("{text}\n{}", "It was not so before, and we would like it to be as it was. ".repeat(2))
}

#[test]
fn source_comes_first_unless_a_question_asks_for_something_else() {
    let (code, prose) =
        ("def refund(order):\n    return order.total\n", "Refund an order's total.");
    let files = [
        ("CHANGELOG.md", prose),
        ("docs/money.md", prose),
        ("locale/de/all.po", prose),
        ("shop/money.py", code),
        ("tests/money.py", code),
        ("vendor/money.py", code),
    ];
    let refund = report("Refund of an order's total is wrong in a test");
    check(
        &files,
        &[
            ("refund order total", &["shop/money.py:1"]),
            (&refund, &["shop/money.py:1"]),
            ("tests of the order total", &["tests/money.py:1"]),
            ("how do I get the total of an order", &["docs/money.md:1"]),
            ("changelog order total", &["CHANGELOG.md:1"]),
            ("translation of order total", &["locale/de/all.po:1"]),
            ("vendor/money.py", &["vendor/money.py:1"]),
        ],
    );
}

#[test]
fn what_a_query_names_leads_to_its_definition() {
    let store = "def load(key):\n    return key\n\ndef save(key):\n    return key\n";
    let files = [
        ("app/cache/store.py", store),
        ("app/cart.py", "class Cart:\n    def clear(self):\n        pass\n"),
        ("app/notes.py", "def use(cart):\n    cart.clear()  # clear the cart, store in db cache\n"),
        ("app/store/cache.py", store),
    ];
    check(
        &files,
        &[
            ("Cart.clear", &["app/cart.py:2"]),
            ("app.store.cache.save", &["app/store/cache.py:4"]),
            ("app.cache.store.save", &["app/cache/store.py:4"]),
            ("app/store/cache.py:5:12", &["app/store/cache.py:4"]),
            (r#"File "C:\lib\app\store\cache.py", line 5, in save"#, &["app/store/cache.py:4"]),
        ],
    );
}

#[test]
fn an_owner_tells_apart_methods_of_one_name() {
    let class = |name| format!("class {name}:\n    def clear(self):\n        pass\n");
    check(
        &[("shop.py", &(class("Cart") + &class("Shelf")))],
        &[("Cart.clear", &["shop.py:2"]), ("Shelf::clear", &["shop.py:5"])],
    );
}

#[test]
fn a_matching_test_lends_weight_to_the_code_that_it_calls() {
    let test = "def test_leap():\n    '''February has a leap day'''\n    assert shift(1)\n";
    let files = [
        ("a.py", "def other(day):\n    return day\n"),
        ("b.py", "def shift(day):\n    return day\n"),
        ("tests/test_it.py", test),
    ];
    check(&files, &[("leap day in February", &["tests/test_it.py:1", "b.py:1", "a.py:1"])]);
}

#[test]
fn a_matching_test_lends_weight_to_the_file_that_it_is_named_after() {
    let files = [
        ("dates.go", "package p\nvar x = 1\n"),
        ("dates_test.go", "package p\n// February has a leap day.\n"),
        ("money.go", "package p\nvar y = 1\n"),
    ];
    let hits = find(&files, "leap day", 10).unwrap().hits;
    assert_eq!(hits.iter().map(|hit| &hit.path).collect::<Vec<_>>(), ["dates_test.go", "dates.go"]);
}

#[test]
fn one_file_does_not_fill_the_top_and_ties_go_by_path() {
    let one = "def retry():\n    return backoff\n\n";
    let files = [("a.py", &*one.repeat(8)), ("c.py", one), ("b.py", one)];
    check(&files, &[("retry backoff", &["a.py:1", "b.py:1", "c.py:1", "a.py:4"])]);
}

#[test]
fn a_hit_names_its_heading_and_the_search_says_that_it_is_lexical() {
    let files = [("guide.md", "# Setup\nRun it.\n## 代理\n设置代理服务器。\n")];
    let found = find(&files, "代理服务器", 10).unwrap();
    let hits: Vec<_> = found.hits.iter().map(|it| (it.line, it.symbol.as_deref())).collect();
    assert_eq!((hits, found.embedded), (vec![(3, Some("Setup.代理"))], None));
    assert_eq!(find(&files, "absent", 10).unwrap().hits, []);
    assert_eq!(find(&[("empty.py", "")], "anything", usize::MAX).unwrap().hits, []);
}

#[test]
fn an_empty_or_overlong_query_is_refused() {
    let refusal = |query: &str| find(&[("empty.py", "")], query, 10).unwrap_err().message;
    assert_eq!(refusal(" ?! "), "the query has no words");
    let long = "a".repeat(LONGEST_QUERY + 1);
    assert_eq!(refusal(&long), "the query has 65537 bytes; the limit is 65536");
}
