//! Users' files: the same result however they were saved, and errors with a line and a fix.

#![allow(clippy::unwrap_used)]

mod broker;
mod connectors;
mod contracts;
mod dependencies;
mod history;
mod hosts;
mod invariants;
mod knowledge;
mod limits;
mod module;
mod needs;
mod planning;
mod providers;
mod suites;
mod todo;
mod variants;

use std::fmt::Debug;

use provost_core::Result;
use provost_core::id::{LaneName, TaskId};
use provost_core::limits::Limits;
use provost_core::plan::{Plan, Task};
use provost_formats::settings::Settings;
use provost_formats::{Source, dotenv, lane, plan, workflow};

fn read_plan(source: &Source) -> Result<Plan> {
    let lane = LaneName::new("Code-Impl");
    let template = Task::new(TaskId::new(""), String::new(), lane, Default::default());
    plan::parse(source, &template, &["Code-Impl"])
}

fn read_lane(source: &Source) -> Result<provost_core::lane::Lane> {
    lane::parse(source, Limits::default(), &[]).map(|file| file.lane)
}

fn read_workflow(source: &Source) -> Result<provost_core::workflow::Workflow> {
    let file = workflow::parse(source)?;
    file.obstacles.into_iter().next().map_or(Ok(file.workflow), Err)
}

#[track_caller]
fn reads_alike<T: PartialEq + Debug>(read: impl Fn(&Source) -> Result<T>, text: &str) -> T {
    let clean = read(&Source::new("file", text.as_bytes()).unwrap()).unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin = text.chars().map(|letter| letter as u8).collect();
    for bytes in [windows.into_bytes(), utf16, latin] {
        assert_eq!(read(&Source::new("file", &bytes).unwrap()).unwrap(), clean);
    }
    clean
}

/// Each case is a file, and its error as `line: message / hint`, of which a beginning will do.
#[track_caller]
fn refuses<T: Debug>(read: impl Fn(&Source) -> Result<T>, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let error = read(&Source::new("file", text.as_bytes()).unwrap()).unwrap_err();
        let got = format!(
            "{}: {} / {}",
            error.place.unwrap().line.unwrap_or(0),
            error.message,
            error.hint.unwrap_or_default()
        );
        assert!(got.starts_with(expected), "{text}\ngave: {got}");
    }
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let settings = reads_alike(
        Settings::parse,
        "budget = 2\ntest = \"café\"\ntimeout = \"1h 30m\"\n[prices.\"openai/x\"]\ninput = 0\noutput = 1.5\n",
    );
    assert_eq!(
        (settings.budget.unwrap().nanos(), settings.timeout.unwrap().as_secs()),
        (2_000_000_000, 5400)
    );

    let plan = reads_alike(
        read_plan,
        "{\"tasks\": [\n{\"id\": 1, \"goal\": \"café\"},\n{\"id\": \"b\", \"goal\": \"x\", \"deps\": [1], \"lane\": \"code-impl\"}]}",
    );
    assert_eq!(
        (plan.tasks()[1].deps[0].as_str(), plan.tasks()[1].lane.as_str()),
        ("1", "Code-Impl")
    );

    let lane = reads_alike(
        read_lane,
        "lane: Café\ncommands:\n  allow:\n    - [sleep, 5]\n    - git status\n    - true\n",
    );
    assert_eq!(
        lane.allow.iter().map(|rule| rule.argv.join("|")).collect::<Vec<_>>(),
        ["sleep|5", "git|status", "true"]
    );

    let graph = reads_alike(
        read_workflow,
        "nodes:\n  - {id: a, label: café, action: \"attempt, gates, deliver\"}\n",
    );
    assert_eq!(graph.nodes[0].steps.len(), 3);

    let variables = reads_alike(
        |source| Ok(dotenv::variables(source)),
        "# A=b\nexport B=\"é #1\"\nC = d # why\n",
    );
    assert_eq!(variables, [("B".to_owned(), "é #1".to_owned()), ("C".to_owned(), "d".to_owned())]);
}

#[test]
fn bad_settings() {
    refuses(
        Settings::parse,
        &[
            ("jobs = 2\nbuget = 2", "2: unknown key `buget` / did you mean `budget`?"),
            ("budget = -1", "1: expected US dollars"),
            ("on_violation = \"refus\"", "1: unknown value `refus` / did you mean `refuse`?"),
            ("\ntimeout = \"soon\"", "2: expected a duration"),
            ("[prices.\"a/b\"]\ninput = 1", "1: missing key `output`"),
        ],
    );
}

#[test]
fn bad_plans() {
    let with = |second: &str| {
        format!("{{\"tasks\": [\n{{\"id\": \"one\", \"goal\": \"x\"}},\n{second}\n]}}")
    };
    refuses(
        read_plan,
        &[
            (&with(r#"{"id": "one", "goal": "x"}"#), "3: two tasks have the id `one`"),
            (
                &with(r#"{"id": "b", "goal": "x", "deps": ["onr"]}"#),
                "3: task `b` depends on the unknown task `onr` / did you mean `one`?",
            ),
            (
                &with(r#"{"id": "b", "goal": "x", "deps": ["b"]}"#),
                "3: tasks depend on each other in a cycle: b → b",
            ),
            (
                &with(r#"{"id": "b", "goal": "x", "dep": []}"#),
                "3: unknown key `dep` / did you mean `deps`?",
            ),
            (
                &with(r#"{"id": "b", "goal": "x", "scope": ["../x"]}"#),
                "3: `../x` is not a valid glob",
            ),
            (&with(r#"{"id": "b"}"#), "3: missing key `goal`"),
            (r#"{"tasks": []}"#, "0: the plan has 0 tasks"),
            ("", "1: EOF"),
        ],
    );
}

#[test]
fn bad_lanes_and_workflows() {
    refuses(
        read_lane,
        &[
            ("lane: x\ncomands: {}", "2: unknown key `comands` / did you mean `commands`?"),
            ("\n", "0: the file is empty"),
            (
                "lane: x\nworkspace_roots: [src, ~]",
                "2: invalid value, expected a text, and there is none",
            ),
            ("commands:\n  deny:\n    - []", "3: a command rule is empty"),
        ],
    );
    let with = |rest: &str| {
        format!(
            "nodes:\n  - {{id: gates, action: gates}}\n  - {{id: end, action: deliver}}\n{rest}"
        )
    };
    refuses(
        read_workflow,
        &[
            (&with("  - {id: end}"), "4: two nodes have the id `end`"),
            (
                &with("  - {id: x, action: atempt}"),
                "4: node `x` has the unknown action `atempt` / did you mean `attempt`?",
            ),
            (&with("  - {id: x, type: human}"), "4: node `x` needs a question"),
            (
                &with("edges:\n  - {from: gates, to: and}"),
                "5: there is no node `and` / did you mean `end`?",
            ),
            (
                &with("edges:\n  - {from: gates, to: end, condition: pased}"),
                "5: node `gates` never ends with `pased` / did you mean `passed`?",
            ),
            ("nodes: [{id: a, action: attempt}]", "0: no node delivers the work"),
        ],
    );
}

#[test]
fn an_alias_bomb_is_refused() {
    let levels: String = (1..12)
        .map(|level| format!("    - &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)))
        .collect();
    let bomb = format!("description:\n    - &a0 [x]\n{levels}commands:\n  allow: [*a11]\n");
    assert!(read_lane(&Source::new("file", bomb.as_bytes()).unwrap()).is_err());
}
