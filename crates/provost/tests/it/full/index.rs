//! The graph of Django 5.2.7. The expected places were checked against its source.

use provost_testkit::Repo;
use provost_testkit::real::outside;
use serde_json::{Value, json};

use crate::user::User;

#[test]
fn django_is_resolved() {
    let user = User::new(Repo::new());
    let mut copy = user.program("cp");
    copy.arg("-R").args(["django", "tests/signing"].map(|part| outside("django").join(part)));
    assert!(copy.arg(".").status().unwrap().success());
    let ask = |verb, subject| -> Vec<Value> {
        user.json(&["index", verb, subject], 0)["results"].as_array().unwrap().clone()
    };

    assert_eq!(places(&ask("def", "QuerySet.filter")), ["django/db/models/query.py:1487"]);
    // A vendored script has a class of this name too.
    assert_eq!(places(&ask("def", "Query"))[0], "django/db/models/sql/query.py:220");

    // Most of these import it from `django.urls`, which re-exports it. ASGI has a namesake.
    let callers = [
        "django/conf/__init__.py:139",
        "django/contrib/admin/templatetags/admin_urls.py:37",
        "django/contrib/flatpages/models.py:49",
        "django/middleware/locale.py:64",
        "django/test/utils.py:888",
        "django/urls/base.py:44",
    ];
    assert_eq!(places(&ask("callers", "urls.base.get_script_prefix")), callers);

    // Each receiver is what another method returns. Other parsers have this method too.
    let callers = ["django/core/management/__init__.py:172", "django/core/management/base.py:410"];
    assert_eq!(places(&ask("callers", "CommandParser.parse_args")), callers);

    let callers = ask("callers", "MigrationGraph.leaf_nodes");
    // `self.loader.graph` is followed through two fields; a bare parameter is only a guess.
    assert_eq!(at(&callers, "django/db/migrations/executor.py:82")["guess"], false);
    assert_eq!(at(&callers, "django/db/migrations/autodetector.py:367")["guess"], true);

    let impact = ask("impact", "b62_decode");
    let direct = at(&impact, "django/core/signing.py:269");
    assert_eq!(direct["via"], json!(["TimestampSigner.unsign", "b62_decode"]));
    assert_eq!(direct["test"], false);
    let way = json!([
        "TestTimestampSigner.test_timestamp_signer",
        "TimestampSigner.unsign",
        "b62_decode"
    ]);
    let test = impact.iter().find(|dependent| dependent["via"] == way).unwrap();
    assert_eq!(json!([test["depth"], test["test"], test["guess"]]), json!([2, true, false]));
}

fn place(result: &Value) -> String {
    format!("{}:{}", result["path"].as_str().unwrap(), result["line"])
}

fn places(results: &[Value]) -> Vec<String> {
    results.iter().map(place).collect()
}

#[track_caller]
fn at<'r>(results: &'r [Value], wanted: &str) -> &'r Value {
    let found = results.iter().find(|result| place(result) == wanted);
    found.unwrap_or_else(|| panic!("no {wanted} in {:?}", places(results)))
}
