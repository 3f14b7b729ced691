//! `provost module build`, from a webhook's spec to a FastAPI module whose tests run under pytest.

use std::path::{Path, PathBuf};
use std::process::Command;

use provost_scripted::Reply;
use provost_testkit::Repo;
use provost_testkit::real::outside;
use serde_json::{Value, json};

use crate::user::{User, patch};

const SPEC: &str = include_str!("module/spec.yaml");
const ROUTE: &str = "api/routes/parcel.py";
const INGEST: &str = "memory/parcel_ingest.py";
const TESTS: &str = "tests/test_parcel_webhook.py";
const README: &str = "docs/parcel_webhook.md";
const FILES: [&str; 5] = ["api/parcel_adapter.py", ROUTE, INGEST, TESTS, README];

const BUILD: [&str; 5] = ["module", "build", "specs", "--budget", "5"];

/// A change to the good module: the file, what it has, and what it gets instead.
type Fault = (&'static str, &'static str, &'static str);

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/full/module").join(path)
}

/// Somebody with an application, its virtual environment, and `specs` in a file.
fn owner(specs: &str) -> User {
    let repo = Repo::with(&[(".gitignore", ".venv/\n__pycache__/\n"), ("specs/all.yaml", specs)]);
    let copies = [(fixture("repo/."), "."), (outside("fastapi").join("venv"), ".venv")];
    for (from, to) in copies {
        let copied = Command::new("cp").arg("-R").arg(from).arg(repo.path().join(to)).status();
        assert!(copied.unwrap().success());
    }
    // A copied script still names the Python of its old place.
    let python = repo.path().join(".venv/bin/python");
    let main = "import sys, pytest\nsys.exit(pytest.console_main())\n";
    repo.write(".venv/bin/pytest", format!("#!{}\n{main}", python.display()));
    repo.commit_all("Add the application");
    User::new(repo)
}

/// The diff that adds the module, with these faults.
fn module(faults: &[Fault]) -> String {
    let added = |path: &str| {
        let mut text = std::fs::read_to_string(fixture("good").join(path)).unwrap();
        for (_, right, wrong) in faults.iter().filter(|fault| fault.0 == path) {
            assert!(text.contains(right), "{path} has no `{right}`");
            text = text.replace(right, wrong);
        }
        new_file(path, &text)
    };
    FILES.map(added).concat()
}

fn new_file(path: &str, text: &str) -> String {
    let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
    format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{} @@\n{lines}", text.lines().count())
}

fn writes(diff: &str) -> Vec<Reply> {
    vec![patch(diff), Reply::text("All checks passed. The module is wire-ready.")]
}

/// The claims of `package` that have this status.
fn ticks<'a>(package: &'a Value, status: &str) -> Vec<&'a str> {
    let ticks = package["final_attestation"]["ticks"].as_array().unwrap().iter();
    ticks.filter(|tick| tick["status"] == status).map(|it| it["check"].as_str().unwrap()).collect()
}

/// The line of the delivered branch that `spot` names.
fn line_at(user: &User, run: &Value, spot: &Value) -> String {
    let text = user.delivered(run, spot["path"].as_str().unwrap());
    text.lines().nth(spot["line"].as_u64().unwrap() as usize - 1).unwrap().to_owned()
}

#[test]
fn a_webhook_spec_becomes_a_module_whose_tests_pass_under_pytest() {
    let user = owner(SPEC).with_replies(writes(&module(&[])));
    let printed = user.provost(&BUILD).exits(0).says("module parcel.webhook").stdout;

    let steps = user.events("step_started");
    let steps: Vec<_> = steps.iter().map(|event| event["step"].as_str().unwrap()).collect();
    let phases = "extract_contracts lock_scope baseline attempt gates deliver package";
    assert_eq!(steps.join(" "), phases);
    let brief = user.server().requests()[0].first_user_text();
    for told in [
        "from memory.substrate_models import PacketEnvelopeIn (memory/substrate_models.py:18)",
        "packet_type: str (required)",
        "repo_facts.md",
        "test_stale_timestamp_rejected: An old timestamp gets 401",
        "route: /parcel/events",
        "AP11",
    ] {
        assert!(brief.contains(told), "no `{told}` in:\n{brief}");
    }

    let is_part = |title: &&str| title.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    let parts: Vec<_> =
        printed.lines().filter_map(|it| it.strip_prefix("## ")).filter(is_part).collect();
    assert_eq!(
        parts.join(" "),
        "CONTRACT_EXTRACTIONS FILE_MANIFEST CODE_FILES TEST_FILES TEST_EVIDENCE_TABLE README \
         WIRING_SNIPPET ACCEPTANCE_CHECKLIST CONTRACT_CHANGES FINAL_ATTESTATION"
    );
    assert!(printed.contains("**ATTESTATION:**") && !printed.contains('❌'), "{printed}");

    // The record alone gives the package again.
    user.provost(&["gc"]).exits(0);
    let again = user.provost(&["report", "last", "--package"]).exits(0).stdout;
    assert!(printed.contains(again.trim()), "{again}");
    user.provost(&["verify", "last"]).exits(0);

    let run = user.json(&["report", "last"], 0);
    let package = &run["packages"][0];
    assert_eq!(package["final_attestation"]["wire_ready"], true);
    assert_eq!(ticks(package, "not_applicable"), ["The loop was found in the repository"]);
    let evidence = package["test_evidence_table"].as_array().unwrap();
    assert_eq!(evidence.len(), 6);
    assert!(evidence[0]["fields"].as_array().unwrap().contains(&json!("metadata.agent")));
    let checklist = package["acceptance_checklist"].as_array().unwrap();
    assert_eq!(checklist.len(), 6);
    for criterion in checklist {
        let test = line_at(&user, &run, &criterion["test_at"]);
        assert!(test.contains(criterion["test"].as_str().unwrap()), "{criterion}");
        let code = line_at(&user, &run, &criterion["code_at"]);
        assert!(criterion["test"] != "test_stale_timestamp_rejected" || code.contains("stale"));
    }
    assert!(package["probes"].as_array().unwrap().len() >= 3, "{:#}", package["probes"]);

    user.repo.git(&["merge", run["branch"].as_str().unwrap()]);
    let pytest = user.repo.path().join(".venv/bin/pytest");
    let ran = user.program(pytest.to_str().unwrap()).args(["-q", TESTS]).output().unwrap();
    let said = String::from_utf8_lossy(&ran.stdout);
    assert!(ran.status.success() && said.contains("6 passed"), "{said}");
}

#[test]
fn a_faulty_module_is_not_attested_whatever_its_agent_says() {
    let cases: [(&[Fault], &[&str]); 3] = [
        (
            // Its own tests pass, since the one for old requests proves something else.
            &[
                (
                    ROUTE,
                    "if not state.parcel_validator.is_fresh(x_parcel_timestamp)",
                    "if not x_parcel_timestamp",
                ),
                (TESTS, "\"E1\", age=3600", "\"E1\", secret=\"old\""),
            ],
            &["Webhooks pass Provost's own probes"],
        ),
        (
            &[
                (INGEST, "import time\n", "import json\nimport time\n"),
                (
                    INGEST,
                    "payload=event.model_dump(),",
                    "payload=event.model_dump(),  # type: ignore",
                ),
            ],
            &[
                "No type error is silenced",
                "No import is unused",
                "No antipattern or other broken rule",
            ],
        ),
        (
            &[
                (TESTS, "def test_thread_is_deterministic", "def test_threads"),
                (README, "## Troubleshooting", "## Notes"),
                (README, "import SeenEvents", "import SeenEvents, Missing"),
            ],
            &[
                "Each acceptance test exists and passes",
                "The README is complete",
                "The wiring snippet runs",
            ],
        ),
    ];
    let mut user = owner(SPEC);
    for (faults, failed) in cases {
        user = user.with_replies(writes(&module(faults)));
        let run = user.json(&[&BUILD[..], &["--attempts", "1"]].concat(), 1);
        let package = &run["packages"][0];
        assert_eq!(run["status"], "needs_review");
        assert_eq!(package["final_attestation"]["wire_ready"], false);
        let attestation = &package["final_attestation"];
        assert_eq!(ticks(package, "fail"), failed, "{attestation:#}");
    }
    user.provost(&["report", "last"]).exits(0).says("**NOT ATTESTED:**").says("Troubleshooting");
}

#[test]
fn the_probes_learn_other_ways_to_sign_and_to_send() {
    const ADAPTER: &str = FILES[0];
    const FRESH: &str = "timestamp.isdecimal() and abs(time.time() - int(timestamp))";
    const NOW: &str = "str(int(time.time()) - age)";
    let cases: [&[Fault]; 2] = [
        // Base64 and milliseconds.
        &[
            (ADAPTER, "import hashlib", "import base64\nimport hashlib"),
            (ADAPTER, "\"v0=\" + hmac", "base64.b64encode(hmac"),
            (ADAPTER, ".hexdigest()", ".digest()).decode()"),
            (ADAPTER, "int(timestamp))", "int(timestamp) / 1000)"),
            (TESTS, "import hashlib", "import base64\nimport hashlib"),
            (TESTS, "\"v0=\" + digest.hexdigest()", "base64.b64encode(digest.digest()).decode()"),
            (TESTS, NOW, "str((int(time.time()) - age) * 1000)"),
        ],
        // A form and ISO 8601.
        &[
            (ADAPTER, "import time\n", "import time\nfrom datetime import datetime\n"),
            (ADAPTER, FRESH, "abs(time.time() - datetime.fromisoformat(timestamp).timestamp())"),
            (ROUTE, "import structlog", "from urllib.parse import parse_qsl\n\nimport structlog"),
            (ROUTE, "model_validate_json(body)", "model_validate(dict(parse_qsl(body.decode())))"),
            (
                TESTS,
                "import json\nimport time\n",
                "import time\nfrom urllib.parse import urlencode\n",
            ),
            (TESTS, "json.dumps", "urlencode"),
            (TESTS, NOW, "time.strftime(\"%FT%T+00:00\", time.gmtime(time.time() - age))"),
            (
                TESTS,
                "headers = {",
                "headers = {\"Content-Type\": \"application/x-www-form-urlencoded\", ",
            ),
        ],
    ];
    let mut user = owner(SPEC);
    for changes in cases {
        user = user.with_replies(writes(&module(changes)));
        let run = user.json(&[&BUILD[..], &["--attempts", "1"]].concat(), 0);
        let probes = run["packages"][0]["probes"].as_array().unwrap();
        assert!(probes.len() == 7 && probes.iter().all(|it| it["pass"] == true), "{probes:#?}");
    }
}

#[test]
fn the_agent_mends_what_the_gates_find_and_a_follow_up_is_held_to_the_spec() {
    let first = module(&[]) + &new_file("api/extra.py", "EXTRA = 1\n");
    let replies =
        [writes(&first), vec![crate::user::shell("rm api/extra.py"), Reply::text("Gone.")]];
    let user = owner(SPEC).with_replies(replies.concat());
    let run = user.json(&BUILD, 0);
    assert_eq!(run["tasks"][0]["attempts"], 2);
    assert!(user.server().requests()[2].last_text().contains("api/extra.py"));

    let rename = format!("sed -i s/parcel_event_stored/stored/ {INGEST}");
    let more = ["run", "--continue", "last", "Log less", "--command", &rename];
    user.provost(&more).exits(1).says("log_events_missing").says("report");
    let package = &user.json(&["report", "last"], 0)["packages"][0];
    assert_eq!(ticks(package, "fail"), ["The spec's log events and error statuses occur"]);
}

#[test]
fn several_modules_share_a_run_and_each_has_its_package() {
    let other = |text: &str| {
        text.replace("parcel", "pallet").replace("Parcel", "Pallet").replace("PARCEL", "PALLET")
    };
    let (parcel, pallet) = (writes(&module(&[])), writes(&other(&module(&[]))));
    let user = owner(&format!("{SPEC}---\n{}", other(SPEC))).with_model(move |request| {
        let is_pallet = request.first_user_text().contains("pallet.webhook");
        (if is_pallet { &pallet } else { &parcel })[request.turn().min(1)].clone()
    });
    let run = user.json(&BUILD, 0);
    let packages = run["packages"].as_array().unwrap();
    assert_eq!(packages.len(), 2);
    for (package, name) in packages.iter().zip(["parcel", "pallet"]) {
        assert_eq!(package["id"], format!("{name}.webhook"));
        assert_eq!(package["final_attestation"]["wire_ready"], true);
        assert_eq!(package["test_files"][0]["path"], format!("tests/test_{name}_webhook.py"));
    }
    assert_eq!(run["changes"].as_array().unwrap().len(), 2 * FILES.len());
}

#[test]
fn a_module_that_cannot_be_built_spends_nothing() {
    let blocked =
        SPEC.replace("parcel", "tools").replace("primary: event_id", "primary: tool_name");
    let user = owner(&format!("{SPEC}---\n{blocked}")).with_replies(vec![Reply::text("No.")]);
    let only = |id| [&BUILD[..], &["--module", id]].concat();

    user.provost(&BUILD).exits(1).says("SPEC_BLOCKERS").says("specs/all.yaml:");
    user.provost(&only("tools.webhook")).exits(1).says("SPEC_BLOCKERS");
    let outside = [only("parcel.webhook"), vec!["--scope", "api"]].concat();
    user.provost(&outside).exits(2).says(INGEST).says("specs/all.yaml:12");
    assert!(user.server().requests().is_empty());
    user.provost(&["status", "last"]).exits(2);

    // The other module is not held up. Its agent writes nothing, and so nothing is vouched for.
    let run = user.json(&[only("parcel.webhook"), vec!["--attempts", "1"]].concat(), 1);
    let package = &run["packages"][0];
    assert_eq!(package["file_manifest"][0]["status"], "missing");
    assert!(ticks(package, "not_measured").contains(&"No import is unused"));
}

#[test]
fn a_program_is_told_the_spec_the_rules_and_the_notes_beside_the_spec() {
    let user = owner("");
    let spec = user.file("space/parcel.yaml", SPEC);
    user.file("space/repo_supplement.md", "Name each router after its adapter.\n");
    // Nothing is written, so no gate is waited for.
    let agent = ["--command", "echo \"$PROVOST_TASK\"", "--test", "true"];
    let run = user.json(&[&["module", "build", &spec], &agent[..]].concat(), 1);
    let output = user.events("output");
    let read = |event: &Value| {
        let (id, digest) = (run["run_id"].as_str().unwrap(), event["text"].as_str().unwrap());
        user.provost(&["artifact", id, digest]).exits(0).stdout
    };
    let task: String = output.iter().map(read).collect();
    for told in ["route: /parcel/events", "Name each router after its adapter.", "AP11"] {
        assert!(task.contains(told), "no `{told}` in:\n{task}");
    }
}
