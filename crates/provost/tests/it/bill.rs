//! Prices, receipts, artifacts and reports.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use provost_scripted::Reply;
use provost_testkit::Repo;
use serde_json::{Value, json};

use crate::user::{User, patch};

const SONNET: &str = "anthropic/claude-sonnet-4-5";

const TELEMETRY: &str = "run_id task_id lane provider time_ms tokens_in tokens_out tokens_think \
                         cost_usd energy_kwh energy_source echo_cos artifacts contract_version";

fn user() -> User {
    User::new(Repo::with(&[("a.txt", "a\n")]))
}

fn adds_a_file(turn: usize) -> Reply {
    match turn {
        0 => patch("--- /dev/null\n+++ b/b.txt\n@@ -0,0 +1 @@\n+b\n"),
        _ => Reply::text("Added."),
    }
}

/// The URL of a server that answers once, with these very bytes.
fn serve(response: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/api.json", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        BufReader::new(&socket).lines().find(|line| line.as_ref().unwrap().is_empty());
        socket.write_all(response.as_bytes()).unwrap();
    });
    url
}

fn http(status: u16, body: &str) -> String {
    format!("HTTP/1.1 {status} Status\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

#[track_caller]
fn assert_near(figure: &Value, expected: f64) {
    assert!((figure.as_f64().unwrap() - expected).abs() < 1e-12, "{figure} is not {expected}");
}

#[test]
fn an_update_says_what_changed_and_a_bad_one_changes_nothing() {
    let user = user();
    let price = |model: &str| user.json(&["prices", model], 0)["prices"][0].clone();
    assert_eq!(price(SONNET)["source"], "shipped");

    let sonnet = json!({
        "cost": {"input": 4, "output": 15, "cache_read": 0.3, "cache_write": 0.3},
        "limit": {"context": 200_000, "output": 64_000},
    });
    let tier = |size, input| json!({"input": input, "output": 9, "tier": {"size": size}});
    let catalog = json!({
        "anthropic": {"models": {"claude-sonnet-4-5": sonnet, "claude-sonnet-4-5-20250929": sonnet}},
        "openai": {"models": {
            "gpt-next": {"cost": {"input": 1, "output": 2, "tiers": [tier(10, 3), tier(20, 5)]}},
            "gpt-5": {"cost": {"input": 0, "output": 0}},
            "gpt-4o": {"cost": {"input": -1, "output": 1}},
            "painter": {"cost": {"input": 1, "output": 1}, "modalities": {"output": ["image"]}},
        }},
        "reseller": "in some other format",
    })
    .to_string();
    (user.provost(&["prices", "update", "--from", &serve(http(200, &catalog))]).exits(0))
        .says("input 3 -> 4")
        .says("new: input 1, output 2")
        .says("left out: a price of 0")
        .says("3 models priced")
        .says("with 2 changes");
    let updated = price(SONNET);
    assert_eq!((&updated["source"], &updated["input"]), (&json!("updated"), &json!(4.0)));
    assert_eq!(updated["long_context"]["input"], 6.0, "the tier that the list lacks stays");
    assert_eq!(updated["cache_write"], Value::Null, "no write is cheaper than plain input");
    let tier = &price("openai/gpt-next")["long_context"];
    assert_eq!((&tier["above_tokens"], &tier["input"]), (&json!(10), &json!(5.0)));
    assert_eq!(price("openai/gpt-5")["input"], 1.25);

    let table = user.json(&["prices"], 0);
    let whole = http(200, &catalog);
    for (from, code) in [
        (serve(http(503, &catalog)), 4),
        (serve(whole[..whole.len() - 1].to_owned()), 4),
        (serve(http(200, "<html>Sign in</html>")), 2),
        (user.file("empty.json", "{}"), 2),
        ("missing.json".to_owned(), 2),
    ] {
        user.provost(&["prices", "update", "--from", &from]).exits(code).says("hint:");
    }
    assert_eq!(user.json(&["prices"], 0), table);

    user.configure(&format!("[prices.\"{SONNET}\"]\ninput = 7\noutput = 8\n"));
    assert_eq!(price(&format!("{SONNET}-20250929"))["source"], "override");
    user.provost(&["prices", "openai/painter"]).exits(2).says("[prices.\"openai/painter\"]");

    fs::write(user.home().join("prices.json"), "{").unwrap();
    user.provost(&["prices"]).exits(4).says("provost prices update");
    user.provost(&["prices", "update", "--from", &user.file("api.json", &catalog)]).exits(0);
    assert_eq!(price("openai/gpt-next")["input"], 1.0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn every_step_has_a_receipt_and_all_sums_agree() {
    let user = user().with_model(|request| adds_a_file(request.turn()));
    user.configure("[energy]\ninput_wh = 1000\noutput_wh = 2000\n");
    let list = json!({"anthropic": {"models": {"new": {"cost": {"input": 10, "output": 20}}}}});
    user.provost(&["prices", "update", "--from", &user.file("api.json", list.to_string())])
        .exits(0);
    let plan = user.file("plan.json", r#"{"tasks": [{"id": "1e5", "goal": "Add b.txt"}]}"#);
    let run = ["run", "--plan", &plan, "--model=anthropic/new", "--budget=9", "--test=echo fine"];
    let run = user.json(&run, 0);
    let spend = run["spend_usd"].as_f64().unwrap();

    let (events, report) = (user.events("receipt"), user.json(&["report", "last"], 0));
    let list = |name: &str| report[name].as_array().unwrap();
    assert_eq!(events.len(), user.server().requests().len());
    for receipt in events.iter().chain(list("receipts")).chain(list("steps")) {
        for field in TELEMETRY.split_whitespace() {
            assert!(receipt.get(field).is_some(), "no {field} in {receipt}");
        }
        assert_eq!(receipt["contract_version"], "2025-11-07-001");
        assert!(receipt["time_ms"].is_u64(), "{receipt}");
    }
    for rows in [&events, list("steps"), list("by_task"), list("by_lane"), list("by_model")] {
        let sum: f64 = rows.iter().map(|row| row["cost_usd"].as_f64().unwrap()).sum();
        assert_near(&run["spend_usd"], sum);
    }
    let tokens = |name: &str| report["total"][name].as_f64().unwrap();
    let weighted = tokens("tokens_in") + 2.0 * tokens("tokens_out");
    assert_near(&run["spend_usd"], weighted * 10e-6);
    assert_near(&report["total"]["energy_kwh"], weighted * 1e-6);
    assert_eq!(report["total"]["energy_source"], "coefficient");

    let step = |name: &str| list("steps").iter().find(|step| step["step"] == name).unwrap();
    let last_artifact = |name| step(name)["artifacts"].as_array().unwrap().last().unwrap().as_str();
    assert_eq!(step("gates")["energy_kwh"], Value::Null);
    for (name, words) in [("attempt", "+++ b/b.txt"), ("gates", "fine"), ("publish", "+b")] {
        user.provost(&["artifact", "last", &last_artifact(name).unwrap()[..12]])
            .exits(0)
            .says(words);
    }
    let file = user.file("work.diff", "");
    user.provost(&["artifact", "last", last_artifact("publish").unwrap(), "-o", &file]).exits(0);
    user.repo.git(&["apply", "--check", &file]);
    user.provost(&["artifact", "last"]).exits(0).says("test_output");
    user.provost(&["artifact", "last", "xyz"]).exits(2).says("fits no artifact");
    user.provost(&["report", "last"]).exits(0).says("Steps").says(" Wh");

    user.json(&["run", "Add b.txt", "--budget=9", "--test=true", "--model", SONNET], 0);
    let day = &events[0]["time"].as_str().unwrap()[..10];
    let by_day = user.json(&["report", "--since", day], 0);
    assert_eq!((&by_day["rows"][0]["day"], &by_day["total"]["calls"]), (&json!(day), &json!(4)));
    assert_eq!(user.json(&["report", "--until=2001-01-01"], 0)["rows"], json!([]));
    let csv = user.provost(&["report", "--all", "--by=task,model", "--csv"]).exits(0).stdout;
    let lines: Vec<_> = csv.lines().collect();
    assert!(lines[0].starts_with("task_id,model,calls,") && lines.len() == 3, "{csv}");
    assert!(lines[1].starts_with("'1e5,anthropic/new,2,"), "{csv}");
    assert!(lines[1].contains(&format!(",{spend},")), "{csv}");
}

#[test]
fn a_local_model_is_metered_across_a_wrap_of_the_counter() {
    let user = user();
    let zone = |folder: &str, name: &str| {
        user.file(&format!("powercap/{folder}/name"), name);
        user.file(&format!("powercap/{folder}/max_energy_range_uj"), "10000000\n");
        PathBuf::from(user.file(&format!("powercap/{folder}/energy_uj"), "9000000\n"))
    };
    // A core is part of its package, and must not count twice.
    let counters = [zone("intel-rapl:0", "package-0\n"), zone("intel-rapl:0:0", "core\n")];
    let powercap = counters[0].ancestors().nth(2).unwrap().to_owned();
    user.configure(&format!(
        "[energy]\npowercap = {powercap:?}\n[prices.\"{SONNET}\"]\ninput = 0\noutput = 0\n"
    ));
    let user = user.with_model(move |request| {
        let reading = if request.turn() == 0 { "2600000\n" } else { "unreadable" };
        counters.iter().for_each(|counter| fs::write(counter, reading).unwrap());
        adds_a_file(request.turn())
    });
    user.json(&["run", "Add b.txt", "--test=true", "--model", SONNET], 0);

    let receipts = user.events("receipt");
    assert_near(&receipts[0]["energy_kwh"], 1e-6);
    assert_eq!(receipts[0]["energy_source"], "meter");
    assert_eq!(receipts[1]["energy_source"], "coefficient");
    assert_eq!(user.json(&["report"], 0)["total"]["energy_source"], "estimate");
}
