//! Each kind of question, answered later and at a terminal.

use provost_scripted::Reply;
use serde_json::{Value, json};

use crate::pty::Terminal;
use crate::stage::{Latch, goal, model_read, obey, order, owner, plan, statuses, task};
use crate::user::{User, shell, until};

const SECRET: &str = "made-up-token-77c1e0b2d9";

/// A lane that allows little; `cp` is what the agents here are stopped at.
const LANE: (&str, &str) = (
    ".provost/lanes/code.yaml",
    "lane: Code-Impl\nfile_globs: {protect: [RULES.md]}\ncommands: {allow: [cat, touch, rm]}\n",
);

/// What leads to each kind of question. Each leaves the file `out`.
const COMMAND: &str = "cp shared.txt out";
const LEAK: &str = "touch out; cat leak.txt";
const PROTECTED: &str = "touch out RULES.md";
const UNCLEAR: &str = "ask";
const COSTLY: &str = "touch out; cat long.txt";

fn user() -> User {
    let long = "a line that makes the next prompt dearer\n".repeat(500);
    let mut user =
        owner(&[LANE, ("leak.txt", SECRET), ("long.txt", &long)]).with_model(|request| {
            match (order(request).as_str(), request.turn()) {
                (UNCLEAR, 0) => Reply::tool(
                    "ask_user",
                    json!({"question": "Which?", "options": ["Red", "Blue"]}),
                ),
                (UNCLEAR, 1) => shell("touch out"),
                // It uses most of what was reserved for it, however long the prompt is.
                (COSTLY, 0) => {
                    let prompt = request.body.to_string().len() as u64 * 3 / 4;
                    obey(request).usage(prompt, request.output_limit().unwrap())
                }
                _ if request.last_text().contains("must stay as they were") => shell("rm RULES.md"),
                _ => obey(request),
            }
        });
    user.set("DEPLOY_TOKEN", SECRET);
    user
}

fn me() -> String {
    format!("tester (uid {})", rustix::process::getuid().as_raw())
}

fn files(user: &User, run: &Value) -> String {
    user.repo.git(&["diff", "--name-only", "HEAD", run["branch"].as_str().unwrap()])
}

/// Runs `check` on each kind of question, with the arguments that lead to it.
fn for_each_kind(check: impl Fn(&User, &str, &[&str])) {
    let kinds = [
        ("clarify", UNCLEAR, "100"),
        ("command", COMMAND, "100"),
        ("secret", LEAK, "100"),
        ("protected_file", PROTECTED, "100"),
        ("budget", COSTLY, "0.2"),
    ];
    for (kind, line, cap) in kinds {
        let user = user();
        check(&user, kind, &["run", &goal(line), "--budget", cap]);
        let run = user.json(&["status", "last"], 0);
        assert_eq!(run["tasks"][0]["attempts"], 1, "{kind} cost an attempt");
        assert!(files(&user, &run).contains("out"), "{kind}");
        let answers = user.events("question_answered");
        assert_eq!(answers.len(), 1, "{kind}");
        assert_eq!(answers[0]["answer"], json!({"key": "A", "text": "go gently", "by": me()}));
        // Protected files are asked about once the agent is done.
        assert_eq!(model_read(&user, "go gently"), kind != "protected_file", "{kind}");
        assert!(!model_read(&user, SECRET));
        let requests = user.server().requests();
        let calls = requests.iter().filter(|request| request.path == "/v1/messages");
        assert_eq!(calls.filter(|request| request.turn() == 0).count(), 1, "{kind}");
    }
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn with_no_terminal_the_run_pauses_until_it_is_answered() {
    for_each_kind(|user, kind, args| {
        let paused = user.json(args, 3);
        assert_eq!(paused["question"]["kind"], kind);
        assert_eq!(user.json(&["resume", "last"], 3)["question"], paused["question"]);
        user.provost(&["answer", "last", "D"]).exits(2).says("not one of the options");
        user.provost(&["answer", "last", "a", "go", "gently"]).exits(0).says("provost resume");
        user.provost(&["answer", "last", "A"]).exits(2).says("no open question");
        user.json(&["resume", "last"], 0);
    });
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn at_a_terminal_the_work_goes_on_after_the_answer() {
    for_each_kind(|user, kind, args| {
        Terminal::open(user, args).answers("x").answers("A go gently").exits(0);
        assert_eq!(user.events("attempt_started").len(), 1, "{kind}: the agent was not held");
    });
}

#[test]
fn a_held_program_goes_on_when_another_terminal_answers() {
    let user = user();
    let line = format!("echo once >> count; {COMMAND}");
    let mut terminal = Terminal::open(&user, &["run", "Copy", "--command", &line]);
    terminal.shows("answer later): ");
    user.provost(&["answer", "last", "A"]).exits(0);
    terminal.exits(0);
    assert!(terminal.text().contains("answer later): \n"), "{}", terminal.text());
    let run = user.json(&["status", "last"], 0);
    assert_eq!([user.delivered(&run, "count"), user.delivered(&run, "out")], ["once", "old"]);
}

#[test]
fn ctrl_d_leaves_the_question_for_later() {
    let user = user();
    Terminal::open(&user, &["run", &goal(COMMAND)]).shows("answer later): ").types("\x04").exits(3);
    Terminal::open(&user, &["resume", "last"]).answers("A").exits(0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_other_options_do_what_they_say() {
    let check = |line: &str, key: &str, code, status: &str| {
        let user = user();
        user.json(&["run", &goal(line)], 3);
        user.provost(&["answer", "last", key]).exits(0);
        let run = user.json(&["resume", "last"], code);
        assert_eq!(run["status"], status, "{line}: {key}");
        files(&user, &run)
    };
    let twice = "cp shared.txt a; cp shared.txt b";
    assert_eq!(check(twice, "B", 0, "completed"), "a\nb");
    assert_eq!(check("cp shared.txt a; touch b", "C", 0, "completed"), "b");
    assert_eq!(check(PROTECTED, "B", 0, "completed"), "out");
    assert_eq!(check(PROTECTED, "C", 1, "needs_review"), "RULES.md\nout");
    assert_eq!(check(LEAK, "B", 1, "terminated"), "out");
}

#[test]
fn what_was_typed_before_a_question_is_no_answer_to_it() {
    let latch = Latch::default();
    let held = latch.clone();
    let user = owner(&[LANE]).with_model(move |request| {
        held.pass();
        obey(request)
    });
    let mut terminal = Terminal::open(&user, &["run", &goal(COMMAND)]);
    terminal.types("B too early\n").shows("spent");
    latch.open();
    terminal.answers("C").exits(1);
    assert_eq!(user.events("question_answered")[0]["answer"]["key"], "C");
}

#[test]
fn other_tasks_go_on_while_one_waits_even_with_one_job() {
    let tasks = [task("asks", COMMAND, json!({})), task("works", "touch w", json!({}))];
    let user = user();
    let args = ["run", "--plan", &plan(&user, &tasks), "--jobs", "1"];
    assert_eq!(statuses(&user.json(&args, 3)), "paused completed");

    let mut terminal = Terminal::open(&user, &args);
    terminal.shows("answer later): ");
    until("the other task is done", || {
        statuses(&user.provost(&["status", "last", "--json"]).json()) == "paused completed"
    });
    terminal.types("A\n").exits(0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn on_violation_refuses_or_stops_without_a_question() {
    let check = |line: &str, what: &str, code| {
        let user = user();
        let run = user.json(&["run", &goal(line), "--on-violation", what], code);
        assert_eq!(run["status"], if code == 0 { "completed" } else { "terminated" }, "{line}");
        assert!(user.events("question_opened").is_empty() && !model_read(&user, SECRET));
        files(&user, &run)
    };
    for line in ["touch out; cp shared.txt copy", LEAK, PROTECTED] {
        assert_eq!(check(line, "refuse", 0), "out");
        assert!(!check(line, "stop", 1).contains("copy"));
    }
}

#[test]
fn resume_with_a_higher_budget_settles_the_budget_question() {
    let user = user();
    user.json(&["run", &goal(COSTLY), "--budget", "0.2"], 3);
    user.provost(&["resume", "last", "--budget", "0.01"]).exits(2).says("that is spent");
    let run = user.json(&["resume", "last", "--budget", "5"], 0);
    assert_eq!(run["cap_usd"], 5.0);
    assert_eq!(user.events("cap_changed")[0]["by"], me());
}

#[test]
fn an_agent_has_neither_the_ledger_nor_the_terminal_to_answer_with() {
    let user = user();
    let home = user.home().display();
    let line = format!(
        "test -e {home} && touch ledger; (: < /dev/tty) && touch tty; test -t 0 && touch stdin; \
         echo A; {COMMAND}"
    );
    let mut terminal = Terminal::open(&user, &["run", "Look", "--command", &line]);
    terminal.shows("answer later): ");
    assert!(user.events("question_answered").is_empty());
    terminal.types("A\n").exits(0);
    assert_eq!(files(&user, &user.json(&["status", "last"], 0)), "out");
}
