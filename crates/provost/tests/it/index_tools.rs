//! The code index as the built-in agent's tools, and how fresh their answers are.

use provost_scripted::{Reply, Request};
use provost_testkit::Repo;
use serde_json::{Value, json};

use crate::stage::{Latch, plan};
use crate::user::{User, patch, shell};

pub(crate) const SHOP: [(&str, &str); 3] = [
    (
        "prices.py",
        "def total(items):\n    \"\"\"Adds up the basket.\"\"\"\n    return sum(items)\n",
    ),
    ("cart.py", "from prices import total\n\ndef checkout(items):\n    return total(items)\n"),
    ("test_cart.py", "from cart import checkout\n\ndef test_it():\n    assert checkout([1])\n"),
];

/// Each verb with its arguments, and words of its answer on [`SHOP`].
pub(crate) fn verbs() -> [(&'static str, Value, &'static str); 5] {
    [
        ("where_defined", json!({"symbol": "total"}), "prices.py:1-3 total: def total(items)"),
        ("who_calls", json!({"symbol": "total"}), "cart.py:4 checkout"),
        ("impact_set", json!({"symbol": "total"}), "test_cart.py:4 [test]"),
        ("nn_snippet", json!({"query": "add up the basket"}), "    return sum(items)"),
        ("snapshot", json!({}), "kept under commit"),
    ]
}

const RUN: [&str; 4] = ["run", "--budget=5", "--test=true", "--attempts=1"];

fn defined(symbol: &str) -> Reply {
    Reply::tool("where_defined", json!({"symbol": symbol}))
}

fn scripted(more: &[(&str, &str)], mut replies: Vec<Reply>) -> User {
    replies.extend([shell("touch done"), Reply::text("Done.")]);
    let user = User::new(Repo::with(&[&SHOP, more].concat())).with_replies(replies);
    user.configure("pack = 0\n");
    user
}

/// What the model was told of each tool call in a run that is accepted.
fn answers(user: &User, args: &[&str]) -> Vec<String> {
    user.json(&[&RUN, args].concat(), 0);
    user.server().requests().pop().unwrap().tool_results().into_iter().map(|it| it.text).collect()
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn each_verb_answers_and_the_run_replays() {
    let user = scripted(&[], verbs().map(|(id, arguments, _)| Reply::tool(id, arguments)).into());
    for (answer, (id, _, words)) in answers(&user, &["Look"]).iter().zip(verbs()) {
        assert!(answer.contains(words), "{id}: {answer}");
    }
    user.provost(&["replay", "last"]).exits(0);
}

#[test]
fn an_agent_sees_its_edits_by_patch_and_by_command() {
    let diff = "--- /dev/null\n+++ b/tax.py\n@@\n+def tax(): pass\n";
    let moved = shell("mv tax.py levy.py");
    let user =
        scripted(&[], vec![defined("tax"), patch(diff), defined("tax"), moved, defined("tax")]);
    let answers = answers(&user, &["Tax"]);
    assert!(answers[0].starts_with("No definition"), "{answers:?}");
    assert!(answers[2].starts_with("tax.py:1"), "{answers:?}");
    assert!(answers[4].starts_with("levy.py:1") && !answers[4].contains("tax.py"), "{answers:?}");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn attempts_side_by_side_never_see_each_other() {
    let (written, answered) = (Latch::default(), Latch::default());
    let user = User::new(Repo::with(&SHOP)).with_model(move |request: &Request| {
        let name = if request.first_user_text().contains("Be left") { "left" } else { "right" };
        match request.tool_results().len() {
            0 => shell(&format!("echo 'def mine(): pass' > {name}.py")),
            1 => {
                written.meet(2);
                defined("mine")
            }
            _ => {
                answered.meet(2);
                Reply::text("Done.")
            }
        }
    });
    let tasks = ["left", "right"]
        .map(|id| json!({"id": id, "goal": format!("Be {id}"), "scope": [format!("{id}.py")]}));
    user.json(&[&RUN[..], &["--jobs=2", "--plan", &plan(&user, &tasks)]].concat(), 0);
    let requests = user.server().requests();
    let mut seen: Vec<_> =
        requests.iter().filter_map(|it| it.tool_results().into_iter().nth(1)).collect();
    seen.sort_by(|one, other| one.text.cmp(&other.text));
    assert_eq!(seen.len(), 2);
    for (answer, file) in seen.iter().zip(["left.py:1", "right.py:1"]) {
        assert!(
            answer.text.starts_with(file) && answer.text.lines().count() == 1,
            "{}",
            answer.text
        );
    }
}

#[test]
fn answers_name_no_denied_file_and_spell_no_secret() {
    let policy = "- {id: no-cart, priority: 5, actions: [file.read], resources: [cart.py]}\n";
    let secret = "made-up-password-93c1d7e2";
    let login = format!("def login(password='{secret}'):\n    pass\n");
    let files = [(".provost/policies/p.yaml", policy), ("auth.py", &login)];
    let questions = vec![
        defined("checkout"),
        Reply::tool("impact_set", json!({"symbol": "total"})),
        Reply::tool("nn_snippet", json!({"query": "checkout items login password"})),
        defined("login"),
    ];
    let mut user = scripted(&files, questions);
    user.set("SHOP_PASSWORD", secret);
    let answers = answers(&user, &["Look", "--on-violation=refuse"]);
    assert!(answers[0].starts_with("No definition"), "{answers:?}");
    assert!(answers[3].starts_with("auth.py:1"), "{answers:?}");
    let all = answers.join("\n").replace("test_cart.py", "");
    assert!(
        all.contains("def login") && !all.contains(secret) && !all.contains("cart.py"),
        "{all}"
    );
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn at_a_stale_index_a_high_task_waits_and_a_low_one_is_warned() {
    for (criticality, words, warnings) in [("high", "prices.py:1", 0), ("low", "being built", 1)] {
        let mut user = scripted(&[], vec![defined("total")]);
        user.set("PROVOST_INDEX_STALE_SECONDS", "0");
        let plan = plan(&user, &[json!({"id": "a", "goal": "Look", "criticality": criticality})]);
        let answers = answers(&user, &["--plan", &plan]);
        assert!(answers[0].contains(words), "{answers:?}");
        let steps = user.json(&["report", "last"], 0)["steps"].to_string();
        assert_eq!(steps.matches("the code index was stale").count(), warnings, "{steps}");
    }
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn nothing_is_indexed_unasked_and_a_broken_index_fails_no_run() {
    let folder = |user: &User| user.home().join("index");
    let user = scripted(&[], vec![]);
    answers(&user, &["Look"]);
    assert!(!folder(&user).exists());

    let user = scripted(&[], vec![defined("total")]);
    std::fs::write(folder(&user), "a file where the folder belongs").unwrap();
    let answers = answers(&user, &["Look"]);
    assert!(answers[0].starts_with("The code index failed"), "{answers:?}");
}
