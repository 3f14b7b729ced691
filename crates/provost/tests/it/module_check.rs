//! `module check` reads a folder of specs, names what blocks them, and starts no run.

use provost_testkit::Repo;
use serde_json::json;

use crate::check::expect;
use crate::user::User;

const BELL: &str = "\
module: {id: door.bell, name: Door Bell, purpose: Takes rings.}
repo:
  root_path: /L9
  allowed_new_files: [api/bell.py, tests/test_bell.py, docs/bell.md]
models: [Ring]
interfaces: {inbound: [{method: POST, route: /rings, auth: hmac-sha256}]}
idempotency: {pattern: ring_id, durability: in_memory}
error_policy: {invalid_signature: {status: 401}}
acceptance: {positive: [ring_is_kept]}
";

#[test]
fn a_ready_spec_shows_its_contracts_and_a_blocked_one_its_blockers() {
    let user = User::new(Repo::with(&[
        ("door/ring.py", "class Ring:\n    ring_id: str\n"),
        ("specs/bell.yaml", BELL),
        ("specs/notes.md", "# Notes\n"),
    ]));
    let ready = user.json(&["module", "check", "specs"], 0);
    let module = &ready["modules"][0];
    assert_eq!((&ready["ok"], &module["id"]), (&json!(true), &json!("door.bell")));
    assert_eq!(
        module["allowed_new_files"],
        json!(["api/bell.py", "tests/test_bell.py", "docs/bell.md"])
    );
    assert_eq!(module["contracts"]["imports"], json!(["from door.ring import Ring"]));

    let knock = BELL.replace("bell", "knock").replace("[Ring]", "[Knock]");
    user.repo.write("specs/more/knock.md", format!("# Knock\n```yaml\n{knock}```\n"));
    user.repo.write("specs/torn.yaml", "module:\n  id: a\n name: b\n");
    user.repo.write("door/tools.py", "def run(tool_name):\n    return TOOLS[tool_name]()\n");
    let blocked = user.json(&["module", "check", "specs"], 1);
    expect(
        &blocked["problems"],
        &[
            ("specs/torn.yaml:3", "not valid YAML"),
            ("door/tools.py:2", "migrate the identity to `tool_id`"),
            ("specs/more/knock.md:7", "does not define the model `Knock`"),
        ],
    );
    user.provost(&["module", "check", "specs"]).exits(1).says("SPEC_BLOCKERS");
    user.provost(&["module", "check", "specs/bell.yaml", "--base", "HEAD"]).exits(0);
    user.provost(&["module", "check", "door"]).exits(2).says("holds no module spec");
    assert_eq!(user.json(&["check", "specs/more/knock.md"], 0)["problems"], json!([]));
    expect(&user.json(&["check", "specs/torn.yaml"], 1)["problems"], &[("torn.yaml:3", "YAML")]);
    user.provost(&["status", "last"]).exits(2);
}
