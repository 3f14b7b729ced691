//! `docs write`, from a bare project to docs that pass `docs check`.

use provost_scripted::Reply;
use provost_testkit::Repo;
use serde_json::{Value, json};

use crate::main_job::kpi;
use crate::user::{User, shell};

const THEIRS: &str = "# Shop\n\nWe sell tea.\n\n## Getting Started\n\nBoil water.\n";
const CART: &str = r#"import os

class Cart:
    """Holds what a customer has picked."""

    def add(self, item: str, count: int = 1) -> None:
        self.limit = os.environ["CART_LIMIT"]
"#;
const PAY: &str = "def charge(cents: int) -> bool:\n    return cents > 0\n";

/// Answers each request, as an agent would.
pub(crate) const ANSWER: &str = "grep -rl provost:write --include='*.md' --include='*.yaml' . | xargs sed -i \
    -e 's/^<!-- provost:write.*-->/It is all in `cart\\/basket.py`./' -e 's/^# provost:write.*/invariants: []/'";

fn shop() -> User {
    User::new(Repo::with(&[
        ("README.md", THEIRS),
        ("CODEOWNERS", "/pay/ @till\n"),
        ("cart/basket.py", CART),
        ("pay/card.py", PAY),
    ]))
}

fn merge(user: &User, run: &Value) {
    user.repo.git(&["merge", "--ff-only", run["branch"].as_str().unwrap()]);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn docs_are_written_once_and_their_facts_follow_the_code_for_free() {
    const WRITE: &[&str] = &["docs", "write", "--budget", "2"];
    let user = shop().with_replies(vec![shell(ANSWER), Reply::text("Written.")]);
    merge(&user, &user.json(WRITE, 0));
    assert_eq!(user.json(&["docs", "check"], 0)["problems"], json!([]));
    let root = user.repo.read("README.md");
    assert!(root.starts_with("# Shop\n\nWe sell tea.\n\n## Project Overview\n"), "{root}");
    assert!(root.contains("## Getting Started\n\nBoil water.\n\n## Configuration"), "{root}");
    assert!(root.contains("[Architecture](docs/architecture.md)"), "{root}");
    assert!(user.repo.read("pay/README.meta.yaml").contains("owner: \"@till\""));
    let cart = user.repo.read("cart/README.md");
    assert!(cart.contains("add(self, item: str, count: int = 1)") && cart.contains("`CART_LIMIT`"));
    user.provost(WRITE).exits(0).says("There is nothing to write.");

    user.repo.write("pay/card.py", PAY.replace("cents: int", "cents: int, currency: str"));
    user.repo.commit_all("Take other currencies");
    user.provost(&["docs", "check"]).exits(1);
    let refreshed = user.json(WRITE, 0);
    assert!(user.events("attempt_started").is_empty());
    merge(&user, &refreshed);
    assert!(user.repo.read("pay/README.md").contains("charge(cents: int, currency: str)"));
    user.provost(&["docs", "check"]).exits(0);
}

#[test]
fn an_agent_may_not_reword_people_invent_paths_edit_facts_or_skip_prose() {
    let user = shop();
    let faults = "sed -i -e 's/We sell tea/We sell coffee, see `cart\\/coffee.py`/' -e 's/CART_LIMIT/&` or `&/' \
                  -e '/^## Deployment/,/^It is/{/^It is/d}' README.md";
    let run = user.json(&["docs", "write", ".", "--command", &format!("{ANSWER}; {faults}")], 1);
    let found = |name| kpi(&run, name)["evidence"][0]["text"].as_str().unwrap_or_default();
    assert_eq!(found("text_kept"), "gone: We sell tea.");
    assert_eq!(found("prose_missing"), "no prose under `Deployment`");
    assert_eq!(found("facts_changed"), "the facts `variables` are not as drafted");
    assert!(found("docs_problems").contains("cart/coffee.py"), "{run}");
    assert_eq!(user.repo.read("README.md"), THEIRS);
}

#[test]
fn a_dry_run_names_what_it_would_write_and_what_it_leaves_alone() {
    let user = shop();
    user.repo.write("pay/README.rst", "Pay\n===\n");
    user.repo.write("README.md", "# Shop\n\n```sh\nmake\n");
    user.repo.commit_all("Write some docs");
    let dry = user.json(&["docs", "write", "--dry-run", "--pages", "none"], 0);
    let paths: Vec<_> = dry["files"].as_array().unwrap().iter().map(|it| &it["path"]).collect();
    assert_eq!(paths, ["cart/README.md", "cart/README.meta.yaml"]);
    let notes = [
        "README.md is left out: a code block or a comment in it is never closed",
        "pay/README.md is left out: it would hide pay/README.rst",
    ];
    assert_eq!(dry["notes"], json!(notes));
    user.provost(&["docs", "write", "carts"]).exits(2).says("did you mean `cart`?");
    user.provost(&["docs", "write", ".."]).exits(2).says("outside the repository");
}
