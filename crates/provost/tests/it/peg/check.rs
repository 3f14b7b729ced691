//! `check` on a PEG folder.

use std::fs;

use super::{GRAPH, desk, edit};
use crate::check::expect;

#[test]
fn a_sound_folder_passes_however_it_was_saved() {
    let user = desk();
    user.provost(&["check", "desk"]).exits(0).says("13 files checked, no problems");
    assert_eq!(user.provost(&["workflow", "show", "desk"]).exits(0).stderr, "");
    edit(&user, GRAPH, r#""type": "end""#, r#""Type": " END ""#);
    edit(&user, GRAPH, "score_output,", " Score_Output , ");
    edit(&user, "SessionConfig.json", "\"N\": 3", "\"n\": \"3\"");
    for file in fs::read_dir(user.repo.path().join("desk")).unwrap().map(|it| it.unwrap().path()) {
        if let Ok(text) = fs::read_to_string(&file) {
            fs::remove_file(&file).unwrap();
            let name = file.file_name().unwrap().to_ascii_lowercase();
            let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            fs::write(file.with_file_name(name), saved).unwrap();
        }
    }
    let found = user.json(&["-C", "desk", "check"], 0);
    expect(&found["warnings"], &[]);
    assert_eq!(found["files"].as_array().unwrap().len(), 13);
}

#[test]
fn all_faults_are_named_at_once_with_file_and_line() {
    let user = desk();
    fs::remove_file(user.repo.path().join("desk/Journal.json")).unwrap();
    for (file, old, new) in [
        ("Agent_Prompts.json", "  }\n]", "  }\n]\n{}"),
        ("Knowledge.json", "Refund period", "A topic that is too long for the schema"),
        ("Knowledge.json", "#REFUNDS", "#UNLISTED"),
        ("Prompt_Modules.json", r#""uses": "chat""#, r#""uses": "chatt""#),
        ("Prompt_Modules.json", r#""id": "stepwise""#, r#""id": "brief""#),
        ("Tasks.json", "A2", "A1"),
        (GRAPH, "Tasks.json", "Extra.json"),
        (GRAPH, "inject_constraints", "brif,load_json(../a.json),call_mail"),
        (GRAPH, r#""agent": "VALIDATOR""#, r#""agent": "JUDGE""#),
        (GRAPH, "#TRY_IT", "#TRY"),
        (GRAPH, "score_passed", "passed"),
        (GRAPH, r#""to": "switch""#, r#""to": "swich""#),
        (GRAPH, r#""mend", "to": "grade""#, r#""mend", "to": "mend""#),
    ] {
        edit(&user, file, old, new);
    }
    let found = user.json(&["check", "desk"], 1);
    expect(
        &found["problems"],
        &[
            ("Agent_Prompts.json:9", "trailing characters"),
            ("Journal.json:null", "is missing"),
            ("Knowledge.json:7", "against its schema"),
            ("Prompt_Modules.json:7", "no connector `chatt`; did you mean `chat`?"),
            ("Prompt_Modules.json:13", "`brief` is also at line 5"),
            ("SessionConfig.json:8", "no module `stepwise`"),
            ("Tasks.json:5", "`A1` is also at line 4"),
            ("Graph.json:12", "no file `Extra.json`"),
            ("Graph.json:13", "did you mean `brief`?"),
            ("Graph.json:13", "`../a.json` is no name of a file"),
            ("Graph.json:13", "no connector `mail`"),
            ("Graph.json:14", "no role `JUDGE`"),
            ("Graph.json:15", "`stuck` can reach no end"),
            ("Graph.json:16", "`switch` cannot be reached"),
            ("Graph.json:17", "`mend` can reach no end"),
            ("Graph.json:18", "no tag `#TRY`"),
            ("Graph.json:25", "never ends with `passed`"),
            ("Graph.json:28", "no node `swich`"),
        ],
    );
    expect(&found["warnings"], &[("Knowledge.json:8", "no tag `#UNLISTED`")]);
    let one = user.json(&["check", "desk/Tasks.json"], 1);
    expect(&one["problems"], &[("desk/Tasks.json:5", "`A1`")]);
}

#[test]
fn a_schema_reads_nothing_outside_itself() {
    let user = desk();
    let other = user.file("other.json", "{}");
    user.repo.write("desk/schemas/tasks.schema.json", format!(r#"{{"$ref": "file://{other}"}}"#));
    let found = user.json(&["check", "desk"], 1);
    expect(&found["problems"], &[("schemas/tasks.schema.json:1", "must stay within the file")]);
}

#[test]
fn what_only_pegs_own_program_obeys_is_named() {
    let user = desk();
    user.repo.write("desk/config/plugins.json", r#"{"plugins": {"enabled": true}}"#);
    let github = r#""github_integration": {"enabled": true}, "ci""#;
    edit(&user, "SessionConfig.json", r#""ci""#, github);
    expect(
        &user.json(&["check", "desk"], 0)["warnings"],
        &[
            ("SessionConfig.json:6", "`github_integration` has no effect"),
            ("config/plugins.json:null", "under [plugins] in provost.toml"),
        ],
    );
}
