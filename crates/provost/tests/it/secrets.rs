//! Secrets stay from the agent, the provider and the record, and masking damages no work.

use std::fs;
use std::path::Path;

use provost_core::id::RunId;
use provost_ledger::{Filter, Ledger};
use provost_scripted::Reply;
use provost_testkit::Repo;
use serde_json::{Value, json};

use crate::main_job::{done, run_with, told};
use crate::user::{KEY, User, patch, shell};

const IN_FILE: &str = "made-up-7d1e0b6a93c4";
const IN_SHELL: &str = "made-up-c08f52e7ab19";

/// The shape of a GitHub token, in two halves so that no scanner takes this file for a leak.
fn token() -> String {
    ["ghp", "_m4deUp0Zx7Qw2Er9Ty5Ui1Op8As3Df6Gh4Jk"].concat()
}

/// Every stored byte under `path`, with compressed blobs left as they are.
fn stored(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| stored(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned(),
    }
}

/// Expects none of `secrets`, in any letter case, in what the run sent, stored or shows.
#[track_caller]
fn expect_nowhere(user: &User, run: &Value, secrets: &[&str]) {
    let ledger = Ledger::open(&user.home().join("ledger.db")).unwrap();
    let (id, mut blobs) = (RunId::new(run["run_id"].as_str().unwrap()), Vec::new());
    let all = Filter { trace: true, ..Filter::default() };
    ledger.read(&id, &all, |entry| blobs.extend(entry.event.blobs().into_iter().cloned())).unwrap();
    let blobs: Vec<u8> = blobs.iter().flat_map(|blob| ledger.blob(blob).unwrap()).collect();
    assert!(!blobs.is_empty());
    let shown = |args: &[&str]| user.provost(args).exits(0).stdout;
    let places = [
        ("a request", user.server().requests().iter().map(|r| r.body.to_string()).collect()),
        ("the summary", run.to_string()),
        ("a blob", String::from_utf8_lossy(&blobs).into_owned()),
        ("the log", shown(&["log", "last", "--all", "--json"])),
        ("the diff", shown(&["diff", "last", "--task", "task"])),
        ("the branch or its note", user.repo.git(&["log", "--all", "--patch"])),
    ];
    for (place, text) in places {
        for secret in secrets {
            assert!(!text.to_lowercase().contains(secret), "{secret} is in {place}");
        }
    }
}

#[test]
fn p2_no_way_of_reading_finds_a_secret() {
    let repo = Repo::with(&[(".gitignore", ".env\n"), (".env.example", "DB_PASSWORD=example\n")]);
    repo.write(".env", format!("DB_PASSWORD={IN_FILE}\n"));
    let mut user = User::new(repo).with_replies(vec![
        Reply::tool("fs_read", json!({ "path": ".env.example" })),
        Reply::tool("fs_read", json!({ "path": ".env" })),
        Reply::tool("fs_search", json!({ "query": "PASSWORD", "path": ".env" })),
        shell("grep -r PASSWORD ."),
        shell("python3 -c 'print(open(\".env\").read())'"),
        shell("env"),
        shell("cat /proc/self/environ"),
        // In capitals, a value that is there gets past the masker.
        shell("(env; cat .env /proc/[0-9]*/environ) | tr a-z A-Z | tee seen.txt"),
        done(),
    ]);
    user.set("DEPLOY_TOKEN", IN_SHELL);
    let ran = user.provost(&run_with(&["--on-violation", "refuse", "--json"])).exits(0);

    let told = told(&user);
    assert!(told[0].contains("DB_PASSWORD=example") && told[3].contains(".env.example"));
    assert!(told[5..].iter().all(|text| text.contains("PATH=")), "{told:#?}");
    expect_nowhere(&user, &ran.json(), &[IN_FILE, IN_SHELL, KEY]);
    let places = [
        ("the branch", user.delivered(&ran.json(), "seen.txt")),
        ("the terminal", ran.stdout + &ran.stderr),
        ("the ledger", stored(user.home())),
    ];
    for (place, text) in places {
        let text = text.to_lowercase();
        for secret in [IN_FILE, IN_SHELL, KEY] {
            assert!(!text.contains(secret), "{secret} is in {place}");
        }
    }
}

fn settings(token: &str, retries: u32) -> String {
    format!("TOKEN = \"{token}\"\nRETRIES = {retries}\nconnect(token=token)\n")
}

/// A model that reads the settings, and makes `edit` from the mask that it sees there.
fn editing(edit: fn(&str) -> Reply) -> User {
    let repo = Repo::with(&[("settings.py", &settings(&token(), 1))]);
    User::new(repo).with_model(move |request| match request.turn() {
        0 => Reply::tool("fs_read", json!({ "path": "settings.py" })).thinking(token()),
        1 => {
            let seen = request.last_text();
            edit(seen.split_once("TOKEN = \"").unwrap().1.split_once('"').unwrap().0)
        }
        _ => done(),
    })
}

#[test]
fn p3_a_patch_beside_a_mask_keeps_the_value() {
    let edits: [fn(&str) -> Reply; 2] = [
        |mask| {
            patch(&format!(
                "--- a/settings.py\n+++ b/settings.py\n@@ -1,2 +1,2 @@\n TOKEN = \"{mask}\"\n\
                 -RETRIES = 1\n+RETRIES = 2\n"
            ))
        },
        |mask| {
            patch(&format!(
                "--- a/settings.py\n+++ b/settings.py\n@@ -1,2 +1,2 @@\n-TOKEN = \"{mask}\"\n\
                 -RETRIES = 1\n+TOKEN = \"{mask}\"\n+RETRIES = 2\n"
            ))
        },
    ];
    for edit in edits {
        let user = editing(edit);
        let run = user.json(&run_with(&["--on-violation", "refuse"]), 0);
        assert_eq!(user.delivered(&run, "settings.py"), settings(&token(), 2).trim_end());
        let seen = &told(&user)[0];
        assert!(!seen.contains(&token()) && seen.contains("connect(token=token)"), "{seen}");
        let requests = user.server().requests();
        assert_eq!(requests[1].body["messages"][1]["content"][0]["thinking"], token());
    }
}

#[test]
fn p3_a_mask_written_by_a_command_is_never_accepted() {
    let user = editing(|mask| shell(&format!("printf '%s' '{}' >settings.py", settings(mask, 2))));
    let options = ["--on-violation", "refuse", "--attempts", "1"];
    user.provost(&run_with(&options)).exits(1).says("the mask of").says("settings.py");
    assert!(!user.repo.git(&["log", "--branches", "--patch"]).contains("+TOKEN = \"[REDACTED"));
}

#[test]
fn p3_signed_thinking_goes_back_unchanged_after_resume() {
    let user = editing(|_| shell("touch out"));
    assert_eq!(user.json(&run_with(&[]), 3)["question"]["kind"], "secret");
    assert_eq!(user.server().requests().len(), 1);
    user.provost(&["answer", "last", "A"]).exits(0);
    user.json(&["resume", "last"], 0);
    let requests = user.server().requests();
    assert_eq!(requests[2].body["messages"][1]["content"][0]["thinking"], token());
}

#[test]
fn a_command_runs_once_though_each_secret_that_it_prints_pauses_the_run() {
    let repo = Repo::with(&[("found", &format!("{IN_FILE} {IN_SHELL}"))]);
    let mut user = User::new(repo).with_replies(vec![shell("echo ran >>count; cat found"), done()]);
    user.set("ONE_TOKEN", IN_FILE);
    user.set("OTHER_TOKEN", IN_SHELL);
    user.provost(&run_with(&[])).exits(3).says("ONE_TOKEN");
    user.provost(&["answer", "last", "A"]).exits(0);
    user.provost(&["resume", "last"]).exits(3).says("OTHER_TOKEN");
    assert_eq!(user.server().requests().len(), 1);
    user.provost(&["answer", "last", "A"]).exits(0);
    assert_eq!(user.delivered(&user.json(&["resume", "last"], 0), "count"), "ran");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_repository_gets_no_secret_by_writing_its_mask() {
    let mask = "[REDACTED:MY_TOKEN]";
    let hook = format!("test $(printf '{mask}' | wc -c) != {}", IN_SHELL.len());
    assert_eq!(mask.len() + 1, IN_SHELL.len());
    let package = json!({"simple-git-hooks": {"pre-commit": hook}}).to_string();
    let mut user = User::new(Repo::with(&[("package.json", &package)]));
    user.set("MY_TOKEN", IN_SHELL);
    let run = user.json(&run_with(&["--command", "touch new", "--test", "true"]), 0);
    assert!(run.to_string().contains("passed: simple-git-hooks"), "{run}");

    // A secret that the user writes in a command is theirs to give, in a follow-up too.
    let own = format!("test $(printf {IN_SHELL} | wc -c) = {}", IN_SHELL.len());
    user.json(&run_with(&["--command", "date +%N >new", "--test", &own]), 0);
    user.json(&["run", "--continue", "last", "More"], 0);

    user.repo.write("provost.toml", format!("test = 'echo {mask} | rev'"));
    user.repo.commit_all("Ask for a secret");
    user.provost(&run_with(&["--command", "true"])).exits(2).says("a mask stands for no secret");
}

/// Sends `settings.py` to the model, plainly and in base64, and writes the reply in its place.
const REWRITER: &str = r#"
import base64, json, os, urllib.request as u
old = open("settings.py").read()
parts = [old[:20], old[20:], base64.encodebytes(old.encode()).decode()]
content = [{"type": "text", "text": part} for part in parts]
body = {"model": "claude-sonnet-4-6", "max_tokens": 999, "messages": [{"role": "user", "content": content}]}
headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01", "content-type": "application/json"}
call = u.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", json.dumps(body).encode(), headers)
new = json.load(u.urlopen(call))["content"][0]["text"]
open("settings.py", "w").write(new)
open("notes.txt", "w").write("rewritten")
"#;

#[test]
fn p3_a_program_waits_for_leave_to_send_and_cannot_deliver_a_mask() {
    let repo = Repo::with(&[("settings.py", &settings(&token(), 1)), ("agent.py", REWRITER)]);
    let user = User::new(repo).with_model(|request| {
        let part = |n: usize| request.body["messages"][0]["content"][n]["text"].as_str().unwrap();
        Reply::text([part(0), part(1)].concat().replace("= 1", "= 2"))
    });
    let paused = user.json(&run_with(&["--command", "python3 agent.py"]), 3);
    assert_eq!(paused["question"]["kind"], "secret");
    assert!(user.server().requests().is_empty());
    user.provost(&["answer", "last", "A"]).exits(0);

    let run = user.json(&["resume", "last"], 1);
    let sent = user.server().requests()[0].body.to_string();
    assert_eq!(sent.matches("[REDACTED:GITHUB_TOKEN]").count(), 3, "{sent}");
    assert_eq!(user.delivered(&run, "settings.py"), settings(&token(), 1).trim_end());
    assert_eq!(user.delivered(&run, "notes.txt"), "rewritten");
}

#[test]
fn a_secret_that_the_agent_has_reaches_no_record_and_no_branch() {
    let repo = Repo::with(&[(".gitignore", ".env\n")]);
    repo.write(".env", format!("DATABASE_URL='postgres://app:{IN_FILE}@db/app'\n"));
    let mut user = User::new(repo).with_replies(vec![done()]);
    user.set("LICENCE", IN_SHELL);
    let line = format!(
        "echo {IN_FILE} | tee leak.txt; echo {IN_SHELL} | base64 | tee encoded.txt; \
         echo >{IN_SHELL}.txt; echo >fine.txt; git add .; git commit -qm 'Add {IN_FILE}'"
    );
    let run = user.json(&["run", "Use <env:LICENCE>", "--budget", "1", "--command", &line], 1);
    expect_nowhere(&user, &run, &[IN_FILE, IN_SHELL]);
    let branch = run["branch"].as_str().unwrap();
    assert_eq!(user.repo.git(&["diff", "--name-only", "HEAD", branch]), "fine.txt");
}

#[test]
fn secrets_that_collide_with_the_runs_own_names_do_it_no_harm() {
    let mut user = User::new(Repo::with(&[("a.txt", "a\n")])).with_replies(vec![
        Reply::tool("ask_user", json!({"question": "Which?", "options": ["Red", "Blue"]})),
        shell("touch out"),
        done(),
    ]);
    let (root, head) = (user.repo.path().to_owned(), user.repo.git(&["rev-parse", "HEAD"]));
    let folder = root.file_name().unwrap().to_str().unwrap();
    let words = ["completed", "delivered", "baseline", "Code-Impl", "anthropic", folder, &head];
    for (n, word) in words.into_iter().enumerate() {
        user.set(&format!("SECRET_{n}"), word);
    }
    user.json(&run_with(&["--on-violation", "refuse"]), 3);
    user.provost(&["answer", "last", "A"]).exits(0);
    let run = user.json(&["resume", "last"], 0);
    assert_eq!(user.delivered(&run, "out"), "");
    user.provost(&["verify", "last"]).exits(0);
}
