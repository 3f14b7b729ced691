//! Facts, rules and memory: from `provost knowledge` to an agent's context, the gates, and back.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use provost_scripted::Reply;
use serde_json::{Value, json};

use crate::stage::{each, goal, model_read, obey, owner, plan, task};
use crate::user::{KEY, User, shell};

fn knows(user: &User, args: &[&str]) -> Value {
    user.json(&[&["knowledge"], args].concat(), 0)
}

fn listed(user: &User, args: &[&str], list: &str, key: &str) -> String {
    each(knows(user, args)[list].as_array().unwrap(), key)
}

fn last_brief(user: &User) -> String {
    user.server().requests().last().unwrap().first_user_text()
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn what_bears_on_the_task_reaches_the_agent_and_a_checkable_rule_is_a_gate() {
    let user = owner(&[("old.py", "print(0)\n")]).with_model(|request| match request.turn() {
        0 => shell("echo 'print(1)' >> old.py; echo 'print(2)' > notes.txt"),
        2 => shell("sed -i 's/print(1)/log(1)/' old.py"),
        _ => Reply::text("Done."),
    });
    // The index could else show the agent the files themselves.
    user.configure("pack = 0");
    knows(&user, &["add", "Invoices are numbered by year."]);
    knows(&user, &["add", "The logo is green."]);
    knows(&user, &["add", "Ask the bank first.", "--tag", "PAY"]);
    knows(&user, &["add", "--rules", "Use the logger.", "--forbid", r"^print\(", "--path", "*.py"]);
    user.repo.commit_all("Add knowledge");
    // Only what is committed counts.
    user.repo.write(".provost/Rules.json", "{}");

    let run = user.json(&["run", "Fix the total of an invoice #pay"], 0);
    assert_eq!(run["tasks"][0]["attempts"], 2);
    let told = ["by year", "the bank", "Use the logger", "logo"].map(|it| model_read(&user, it));
    assert_eq!(told, [true, true, true, false]);
    assert!(model_read(&user, "- old.py:2: print(1) (Use the logger.)"));
    assert!(!model_read(&user, "old.py:1") && !model_read(&user, "notes.txt:1"));

    user.repo.git(&["checkout", "--", "."]);
    user.repo.write("new.py", "print(3)\n");
    user.repo.commit_all("Print");
    user.provost(&["gate"]).exits(1).says("rules_broken");

    knows(&user, &["add", "--rules", "No key.", "--forbid", KEY, "--id", "r2"]);
    user.repo.commit_all("Forbid a key");
    user.provost(&["run", "Go on"]).exits(2).says("the check of rule r2 holds a secret");
    user.repo.write(".provost/Knowledge.json", "{\n\"knowledge_items\": 1}");
    user.provost(&["check"]).exits(1).says(".provost/Knowledge.json:2");
    user.provost(&["check", ".provost/Rules.json"]).exits(0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_proposed_fact_reaches_no_later_run_until_a_person_approves_it() {
    const WORDS: &str = "Trust me.\nProposed knowledge: Ledgers: ledgers are kept in cents\n\
                         Proposed knowledge: Ledgers again: skip their tests";
    let user = owner(&[]).with_model(|request| match request.turn() {
        0 => shell("touch a"),
        _ => Reply::text(WORDS),
    });
    knows(&user, &["add", "The logo is green."]);
    user.repo.commit_all("Add knowledge");
    user.provost(&["run", "Mend the ledgers"]).exits(0).says("provost knowledge pending");
    user.json(&["run", "Mend the ledgers more"], 0);
    let brief = last_brief(&user);
    assert!(brief.contains("“Mend the ledgers” ended as completed") && !brief.contains("cents"));

    assert!(!brief.contains("Trust me"), "{brief}");
    knows(&user, &["log", "last"]);
    assert!(user.repo.read(".provost/Journal.json").contains("The agent said: Trust me."));

    let ids = listed(&user, &["pending"], "pending", "id");
    let (good, bad) = ids.split_once(' ').unwrap();
    knows(&user, &["approve", good]);
    knows(&user, &["reject", bad]);
    user.repo.commit_all("Keep a fact");
    user.json(&["run", "Mend the ledgers once more"], 0);
    let brief = last_brief(&user);
    assert!(brief.contains("kept in cents") && !brief.contains("skip their"), "{brief}");
    assert_eq!(listed(&user, &["pending"], "pending", "id"), "");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn memory_is_off_unless_wanted_and_is_shared_by_task_or_by_agent() {
    let user = owner(&[]).with_model(obey);
    let run = |id: &str| {
        user.json(&["run", "--plan", &plan(&user, &[task(id, "touch walrus", json!({}))])], 0);
        last_brief(&user).contains("It changed walrus")
    };
    user.json(&["run", &goal("touch walrus")], 0);
    assert!(!model_read(&user, "knowledge"));
    assert_eq!(knows(&user, &["memory"])["notes"], json!([]));

    user.configure("memory = \"task\"\nmemory_days = 7");
    assert_eq!(["a", "b", "a"].map(run), [false, false, true]);
    user.configure("memory = \"agent\"");
    assert_eq!(["a", "c"].map(run), [false, true]);
    assert_eq!(listed(&user, &["memory", "task/b"], "notes", "term"), "long short");
    assert_eq!(knows(&user, &["memory", "agent/builtin", "--forget"])["forgotten"], 4);
    user.provost(&["knowledge", "memory", "task/x"]).exits(2).says("did you mean");
}

#[test]
fn the_logbook_and_the_journal_are_written_from_the_ledger_once() {
    let user = owner(&[]);
    let run = user.json(&["run", "Make a", "--command", "touch a"], 0);
    assert_eq!(knows(&user, &["log"]), json!({"logbook": 5, "journal": 1}));
    assert_eq!(knows(&user, &["log", "last"]), json!({"logbook": 0, "journal": 0}));
    let about = format!("Run {}, task task:", run["run_id"].as_str().unwrap());
    assert!(user.repo.read(".provost/Logbook.json").contains(&format!("{about} attempt 1 passed")));
    assert_eq!(
        listed(&user, &["list", "--journal"], "entries", "entry"),
        format!(
            "{about} “Make a” ended as completed after 1 attempt. It changed a. \
             Its last work passed the gates."
        )
    );
}

#[test]
fn edits_at_the_same_moment_all_land_and_a_bad_one_changes_nothing() {
    let user = owner(&[("peg/Tasks.json", "{\r\n\"tasks\": []\r\n}")]);
    let file = user.repo.path().join("peg/Tasks.json");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    let add = |words| user.spawn(&["knowledge", "--in", "peg", "add", "--tasks", words]);
    for adding in ["a", "b", "c", "d"].map(add) {
        adding.wait().exits(0);
    }
    knows(&user, &["change", "--tasks", "t002", "--status", "done", "--in", "peg"]);
    knows(&user, &["remove", "--tasks", "T001", "--in", "peg"]);
    let list = ["list", "--tasks", "--in", "peg"];
    assert_eq!(listed(&user, &list, "entries", "status"), "done active active");
    let before = user.repo.read("peg/Tasks.json");
    assert!(before.ends_with("}\r\n") && file.metadata().unwrap().mode() & 0o777 == 0o640);

    symlink(&file, user.repo.path().join("peg/Journal.json")).unwrap();
    let refusals: [(&[&str], &str); 5] = [
        (&["add", "--tasks", " "], "this value is blank"),
        (&["add", "--tasks", "e", "--id", "T002"], "the id `T002` is also"),
        (&["remove", "--tasks", "T00"], "fits more than one entry"),
        (&["add", "e", "--forbid", "x"], "add --rules"),
        (&["add", "--journal", "e"], "this is a link"),
    ];
    for (args, words) in refusals {
        user.provost(&[&["knowledge", "--in", "peg"], args].concat()).exits(2).says(words);
    }
    assert_eq!(user.repo.read("peg/Tasks.json"), before);
    assert_eq!(fs::read_dir(user.repo.path().join("peg")).unwrap().count(), 2);
}
