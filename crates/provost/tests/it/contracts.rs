//! README contracts as policy: in a run, and under `gate`, `watch`, `policy explain` and `check`.

use provost_scripted::Reply;
use serde_json::Value;

use crate::stage::{model_read, owner};
use crate::user::{User, patch, shell};

const META: &str = "api/README.meta.yaml";

const RULES: &str = "\
metadata: {owner: platform-team}
invariants: [Ids are UUIDs.]
ai_collaboration:
  restricted_scopes: [api/server.txt]
  forbidden_scopes: [api/keys/**, Authentication logic]
  required_pre_reading: [docs/design.md]
";

fn user() -> User {
    owner(&[
        (META, RULES),
        ("api/README.md", "# API\n\n## AI Usage Rules\n\nNever modify: `auth.txt`\n"),
        ("api/auth.txt", "auth\n"),
        ("api/keys/live.txt", "key\n"),
        ("api/server.txt", "server\n"),
        ("docs/design.md", "Requests are idempotent.\n"),
    ])
}

fn kpi<'r>(run: &'r Value, name: &str) -> &'r Value {
    let kpis = run["tasks"][0]["kpis"].as_array().unwrap();
    kpis.iter().find(|kpi| kpi["name"] == name).unwrap_or_else(|| panic!("no {name} in {run}"))
}

#[test]
fn a_ban_holds_and_a_restricted_file_waits_for_its_owner() {
    let user = user().with_replies(vec![
        patch("--- a/api/auth.txt\n+++ b/api/auth.txt\n@@\n-auth\n+open\n"),
        shell("echo new > api/keys/new.txt; echo more >> api/server.txt"),
        Reply::text("Done."),
        shell("rm api/keys/new.txt"),
        Reply::text("Done."),
    ]);
    let asked = user.provost(&["run", "Speed it up"]).exits(3).says("not enforceable");
    asked.says("api/server.txt (restricted by api/README.meta.yaml:4, owner platform-team)");
    for words in [
        "Ids are UUIDs.",
        "Authentication logic",
        "Requests are idempotent.",
        "`api/auth.txt` is forbidden by api/README.md:5",
        "`api/keys/new.txt` is forbidden by api/README.meta.yaml:5",
    ] {
        assert!(model_read(&user, words), "{words}");
    }

    user.provost(&["answer", "last", "A"]).exits(0);
    let run = user.json(&["resume", "last"], 0);
    let branch = run["branch"].as_str().unwrap();
    assert_eq!(user.repo.git(&["diff", "--name-only", "HEAD", branch]), "api/server.txt");
    assert_eq!(kpi(&run, "contract_checklist")["evidence"][0]["text"], "invariant: Ids are UUIDs.");
}

#[test]
fn commits_and_watched_programs_meet_the_same_contract() {
    let user = user();
    let explain = |path| user.provost(&["policy", "explain", "--path", path]);
    explain("api/routes.txt").exits(0);
    explain("api/server.txt").exits(1).says("owner platform-team: a change needs approval");
    user.provost(&["check"]).exits(0).says("perhaps `api/auth.txt`");

    let work = "echo x >> api/auth.txt; echo x > api/keys/new.txt; echo x >> api/server.txt";
    let watched = user.provost(&["watch", "--", "sh", "-c", work]).exits(0);
    watched.says("the program changed api/server.txt, which is restricted");
    assert_eq!(user.repo.git(&["status", "--porcelain"]).trim(), "M api/server.txt");

    user.repo.write(META, "ai_collaboration: {forbiden_scopes: []}\n");
    user.repo.write("api/keys/live.txt", "changed\n");
    user.repo.git(&["commit", "-qam", "Loosen it"]);
    let gated = user.json(&["gate", "--base", "HEAD^"], 1);
    for (name, count) in
        [("policy_violations", 1), ("protected_changed", 2), ("contracts_invalid", 1)]
    {
        assert_eq!(kpi(&gated, name)["value"].as_f64(), Some(count.into()), "{name}");
    }
    user.provost(&["run", "Go", "--command", "true"]).exits(2).says("api/README.meta.yaml:1");
}

#[test]
fn a_program_is_told_the_rules_and_an_odd_meta_file_stops_nothing() {
    let user = user();
    user.repo.write("docs/README.meta.yaml", "title: [of another tool\n");
    user.repo.commit_all("Describe the docs");
    let agent = "echo \"$PROVOST_TASK\" > task.txt; echo \"$PROVOST_RULES\" > rules.txt";
    let ran = user.provost(&["run", "Speed up api", "--command", agent]).exits(0);
    ran.says("is passed over: docs/README.meta.yaml");
    let run = user.json(&["status", "last"], 0);
    assert_eq!(user.delivered(&run, "task.txt").trim(), "Speed up api");
    let rules = user.delivered(&run, "rules.txt");
    for words in ["Ids are UUIDs.", "Authentication logic", "Requests are idempotent."] {
        assert!(rules.contains(words), "no `{words}` in:\n{rules}");
    }
    user.provost(&["check"]).exits(1).says("docs/README.meta.yaml");
}
