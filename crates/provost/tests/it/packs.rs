//! Rule packs in runs, in `gate` and in `check`.

use provost_scripted::Reply;

use crate::gate_command::{contributor, failed};
use crate::stage::{model_read, owner};
use crate::user::shell;

const WEB: &str = include_str!("../../../../examples/packs/web.yaml");
const PACK: &str = ".provost/packs/web.yaml";
const LANE: &str = ".provost/lanes/front.yaml";

#[test]
fn an_agent_is_told_the_rules_and_then_its_findings_and_mends_them() {
    let replies = vec![
        shell("printf 'import os\\nKEY = os.getenv(\"KEY\")\\n' > b.py"),
        Reply::text("Done."),
        shell("echo 'KEY_NAME = \"KEY\"' > b.py"),
        Reply::text("Mended."),
    ];
    let user = owner(&[("provost.toml", "[gates]\npacks = 'L9'\n")]).with_replies(replies);
    user.provost(&["run", "Add b"]).exits(0).says("the rules of l9 are kept");
    assert!(model_read(&user, "Avoid: AP4: aiohttp is imported"));
    assert!(model_read(&user, "b.py:2: AP3: the environment is read at import"));
}

#[test]
fn a_teams_own_pack_counts_as_the_base_has_it_and_check_finds_its_faults() {
    let base = [(PACK, WEB), (LANE, "gates: {packs: [web]}\n")];
    let loosened = WEB.replace("(predefined_type)", "(predefined_typ)");
    let user = contributor(&base, &[("src/a.ts", "let a: any;\n"), (PACK, &loosened)]);
    let run = user.json(&["gate", "--base", "main", "--lane", "front"], 1);
    assert!(failed(&run).contains(&"pack_violations"), "{run:#}");

    user.repo.write(LANE, "gates: {packs: [wbe]}\n");
    let checked = user.provost(&["check"]).exits(1);
    let checked = checked.says("web.yaml:35").says("did you mean `predefined_type`?");
    checked.says("front.yaml:1").says("did you mean `web`?");
}
