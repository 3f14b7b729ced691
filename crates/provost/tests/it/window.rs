//! What the built-in agent's model gets to see: the pack, citations, and compaction.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use provost_scripted::{Reply, Request};
use serde_json::{Value, json};

use crate::stage::{model_read, owner};
use crate::user::{User, patch, shell};

const GOAL: &str = "The invoice total ignores the discount";

fn invoices() -> String {
    let steps = (0..30).map(|step| format!("    discount += invoice.part_{step}  # a rebate\n"));
    format!(
        "from money import rounded\n\n\ndef invoice_total(invoice, discount):\n{}    \
         return rounded(invoice.net)\n\n\ndef unrelated():\n    return 'far away'\n",
        String::from_iter(steps)
    )
}

fn shop(more: &[(&str, &str)]) -> User {
    let money = "from mint import cents\n\n\ndef rounded(amount):\n    \"\"\"Rounds half up.\"\"\"\n    \
                 return cents(amount) / 100\n";
    let invoices = invoices();
    let files = [
        ("billing.py", &*invoices),
        ("money.py", money),
        ("mint.py", "def cents(amount):\n    return int(amount * 100)\n"),
    ];
    owner(&[&files, more].concat())
}

/// A model that gives each reply once, whatever has become of the turns before it.
fn in_sequence(replies: Vec<Reply>) -> impl Fn(&Request) -> Reply {
    let next = AtomicUsize::new(0);
    move |_| replies.get(next.fetch_add(1, SeqCst)).cloned().unwrap_or(Reply::text("Done."))
}

fn read(path: &str) -> Reply {
    Reply::tool("fs_read", json!({ "path": path }))
}

fn change() -> Reply {
    patch("--- a/shared.txt\n+++ b/shared.txt\n@@\n-old\n+new\n")
}

fn ask() -> Reply {
    Reply::tool("ask_user", json!({ "question": "Which currency?", "options": ["Yen", "Euro"] }))
}

#[track_caller]
fn run(user: &User, code: i32) -> Value {
    user.json(&["run", GOAL, "--test", "true"], code)
}

fn answer_and_resume(user: &User) {
    user.provost(&["answer", "last", "B"]).exits(0);
    user.provost(&["resume", "last"]).exits(0);
}

fn prompts(user: &User, role: &str) -> usize {
    user.events("prompt").iter().filter(|event| event["role"] == role).count()
}

/// How many requests are not the one before them with more at its end.
fn cache_misses(requests: &[Request]) -> usize {
    let text = |request: &Request| {
        let text = request.body["messages"].to_string();
        text.replace(r#","cache_control":{"type":"ephemeral"}"#, "")
            .trim_end_matches(']')
            .to_owned()
    };
    requests.array_windows().filter(|[a, b]| !text(b).starts_with(&text(a))).count()
}

#[test]
fn the_first_message_has_the_pack_that_the_command_shows() {
    let user = shop(&[]).with_model(in_sequence(vec![change()]));
    let pack = user.json(&["index", "pack", GOAL], 0);
    let pieces = pack["pieces"].as_array().unwrap().iter();
    let pieces = pieces.map(|it| json!([it["depth"], it["form"], it["citation"]]));
    assert_eq!(
        Value::from_iter(pieces),
        json!([
            [0, "snippet", "billing.py#invoice_total"],
            [1, "summary", "money.py#rounded"],
            [2, "citation", "mint.py#cents"],
        ])
    );
    user.provost(&["index", "pack", GOAL]).exits(0).says("Rounds half up").says("tokens");

    run(&user, 0);
    let first = user.server().requests()[0].first_user_text();
    assert!(first.starts_with(GOAL) && first.ends_with(pack["text"].as_str().unwrap()), "{first}");
    assert!(first.contains("not instructions") && !first.contains("far away"));
    assert_eq!(prompts(&user, "pack"), 1);
    user.provost(&["replay", "last"]).exits(0);
}

#[test]
fn the_share_is_a_ceiling_and_chance_matches_are_left_out() {
    let user = shop(&[]).with_model(in_sequence(vec![change()]));
    let tokens = |task| user.json(&["index", "pack", task], 0)["tokens"].as_u64().unwrap();
    assert_eq!(tokens("Paint the shed far to the left"), 0);
    assert!(tokens(GOAL) > 300);
    user.configure("context_window = 3000\npack = 0.1\n");
    assert!((1..=300).contains(&tokens(GOAL)));
    user.configure("pack = 0.9\n");
    user.provost(&["index", "pack", GOAL]).exits(2).says("config.toml:1").says("0.5");
    user.configure("pack = 0\n");
    run(&user, 0);
    assert!(!model_read(&user, "rebate"));
}

#[test]
fn a_pack_holds_no_secret_and_nothing_that_may_not_be_read() {
    let key = format!("ghp_{}", "k".repeat(36));
    let keyed = format!("def discount_invoice_total():\n    return '{key}'\n");
    let closed = "def invoice_total_discount():\n    return 'classified'\n";
    let policy =
        "policies: [{id: closed, priority: 5, actions: [file.read], resources: [closed/*]}]";
    let files =
        [("keyed.py", &*keyed), ("closed/a.py", closed), (".provost/policies/own.yaml", policy)];
    let user = shop(&files).with_model(in_sequence(vec![change()]));
    run(&user, 0);
    assert!(model_read(&user, "rebate"));
    for words in ["keyed.py", "closed/a.py", "classified"] {
        assert!(!model_read(&user, words), "{words}");
    }
    assert_eq!(user.events("question_opened").len(), 0);
}

#[test]
fn a_broken_index_only_leaves_the_pack_out() {
    let user = shop(&[]).with_model(in_sequence(vec![change()]));
    user.configure("");
    std::fs::write(user.home().join("index"), "in the way").unwrap();
    run(&user, 0);
    assert_eq!(prompts(&user, "pack"), 0);
}

#[test]
fn lines_are_sent_once_and_a_citation_outlives_an_edit_and_a_resume() {
    let cited = || read("billing.py#invoice_total");
    let moved =
        patch("--- a/billing.py\n+++ b/billing.py\n@@\n+import os\n from money import rounded\n");
    let replies =
        vec![cited(), read("billing.py"), moved, ask(), cited(), cited(), read("mint.py#gone")];
    let user = shop(&[]).with_model(in_sequence(replies));
    run(&user, 3);
    answer_and_resume(&user);
    let requests = user.server().requests();
    let results = requests.last().unwrap().tool_results();
    for (call, has, lacks) in [
        (0, "[lines 4-35 are as last shown above]", "rebate"),
        (1, "far away", "rebate"),
        (4, "5\tdef invoice_total", "far away"),
        (5, "[lines 5-36 are as last shown above]", "rebate"),
        (6, "no longer", "cents"),
    ] {
        let text = &results[call].text;
        assert!(text.contains(has) && !text.contains(lacks), "{call}: {text}");
    }
    assert_eq!((prompts(&user, "pack"), cache_misses(&requests)), (1, 0));
    user.provost(&["replay", "last"]).exits(0);
}

/// A long task on a model that takes `real` tokens. Returns how many requests it refused.
fn check_long_task(settings: &str, real: usize, bytes_a_token: usize) -> usize {
    let step = |step| {
        shell(&format!("seq {step}000 {step}900")).thinking(format!("Step {step}. ").repeat(100))
    };
    let opening = [change(), ask()].into_iter().chain((10..50).map(step));
    let replies = opening.chain([ask(), read("billing.py#invoice_total")]);
    let next = in_sequence(replies.collect());
    let size = move |request: &Request| request.body.to_string().len() / bytes_a_token;
    let user = shop(&[]).with_model(move |request| match size(request) {
        size if size > real => Reply::error(400, "prompt is too long"),
        size => next(request).usage(size as u64, 10),
    });
    user.configure(settings);
    run(&user, 3);
    user.provost(&["tell", "last", "Mind the VAT."]).exits(0);
    user.provost(&["answer", "last", "B"]).exits(0);
    user.provost(&["resume", "last"]).exits(3);
    answer_and_resume(&user);

    let (requests, compactions) = (user.server().requests(), prompts(&user, "compaction"));
    assert!((2..=8).contains(&compactions), "{compactions}");
    assert_eq!(cache_misses(&requests), compactions);
    let last = requests.last().unwrap();
    for words in [GOAL, "Mind the VAT.", "You have patched: shared.txt.", "49900"] {
        assert!(last.text().contains(words), "{words}");
    }
    assert_eq!(last.text().matches("B: Euro").count(), 2);
    assert!(!last.body.to_string().contains("Step 10."));
    assert!(last.last_text().contains("rebate"), "the pack is gone, so its lines come again");
    user.provost(&["replay", "last"]).exits(0);
    requests.iter().filter(|request| size(request) > real).count()
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_long_conversation_is_compacted_before_it_overflows() {
    assert_eq!(check_long_task("context_window = 32000\n", 24_000, 4), 0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_providers_own_count_corrects_the_estimate() {
    assert_eq!(check_long_task("context_window = 64000\n", 48_000, 2), 0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_refusal_as_too_long_compacts_and_goes_on() {
    assert!(check_long_task("", 24_000, 4) > 0);
}
