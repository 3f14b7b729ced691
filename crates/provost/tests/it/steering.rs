//! Steering a run from another process, leaving it and coming back, and being told of it.

use provost_scripted::Reply;
use serde_json::{Value, json};

use crate::pty::Terminal;
use crate::stage::{Latch, goal, held_at, model_read, obey, order, owner, plan, task};
use crate::user::{User, shell, until};

fn status(user: &User) -> Value {
    user.provost(&["status", "last", "--json"]).json()
}

fn await_exec(user: &User, program: &str) {
    until("the program starts", || {
        let log = user.provost(&["log", "last", "--all", "--json"]).stdout;
        // The run's first event has the lane, whose rules look the same.
        let mut execs = log.lines().filter(|line| line.contains("\"kind\":\"exec\""));
        execs.any(|line| line.contains(&format!("\"argv\":[\"{program}\"")))
    });
}

/// A model that asks before it obeys.
fn asker() -> User {
    owner(&[]).with_model(|request| match request.turn() {
        0 => Reply::tool("ask_user", json!({"question": "Which?", "options": ["Red", "Blue"]})),
        1 => shell("touch a"),
        _ => obey(request),
    })
}

#[test]
fn a_pause_keeps_the_reply_in_flight_and_resume_goes_on_from_it() {
    let (user, latch) = held_at(0);
    let running = user.spawn(&["run", &goal("echo a >> a")]);
    latch.await_arrivals(1);
    user.provost(&["resume", "last"]).exits(2).says("another process");
    user.provost(&["pause", "last"]).exits(0);
    latch.open();
    running.wait().exits(3);
    assert_eq!(status(&user)["pause_reason"], "requested");
    user.provost(&["tell", "last", "be brief"]).exits(0).says("once the run is resumed");
    let run = user.json(&["resume", "last"], 0);
    assert_eq!((user.delivered(&run, "a"), &run["calls"]), ("a".to_owned(), &json!(2)));
    assert!(model_read(&user, "be brief"));
}

#[test]
fn told_words_reach_the_agent_even_during_what_was_to_be_its_last_turn() {
    for turn in [0, 1] {
        let (user, latch) = held_at(turn);
        let running = user.spawn(&["run", &goal("touch a")]);
        latch.await_arrivals(1);
        user.provost(&["tell", "last", "mind the docs"]).exits(0);
        latch.open();
        running.wait().exits(0);
        assert!(model_read(&user, "mind the docs"), "told during turn {turn}");
        user.provost(&["tell", "last", "more"]).exits(2).says("has ended");
        user.json(&["replay", "last"], 0);
    }
}

#[test]
fn words_for_one_task_reach_no_other() {
    let (user, latch) = held_at(0);
    let file = plan(&user, &[task("a", "touch a", json!({})), task("b", "touch b", json!({}))]);
    let running = user.spawn(&["run", "--plan", &file]);
    latch.await_arrivals(2);
    user.provost(&["tell", "last", "--task", "c", "psst"]).exits(2).says("no task `c`");
    user.provost(&["tell", "last", "--task", "b", "psst"]).exits(0);
    latch.open();
    running.wait().exits(0);
    assert!(model_read(&user, "psst"));
    let heard = |text: String| text.contains("psst") && text.contains("touch a");
    assert!(!user.server().requests().iter().any(|request| heard(request.text())));
}

#[test]
fn stop_ends_a_run_and_keeps_the_work_so_far() {
    let (user, latch) = held_at(1);
    let running = user.spawn(&["run", &goal("echo a > a")]);
    latch.await_arrivals(1);
    let run = user.json(&["stop", "last"], 0);
    running.wait().exits(1);
    latch.open();
    assert_eq!((&run["status"], user.delivered(&run, "a")), (&json!("terminated"), "a".to_owned()));
    user.provost(&["pause", "last"]).exits(2).says("has ended");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_program_is_paused_told_and_resumed_on_its_files() {
    let user = owner(&[]);
    let line = r#"if test -e begun; then echo "$PROVOST_FEEDBACK" > heard; else touch begun; sleep 600; fi"#;
    let running = user.spawn(&["run", "Wait", "--command", line]);
    await_exec(&user, "sleep");
    user.provost(&["tell", "last", "mind the docs"]).exits(0);
    user.provost(&["pause", "last"]).exits(0);
    running.wait().exits(3);
    let run = user.json(&["resume", "last"], 0);
    assert!(user.delivered(&run, "heard").contains("mind the docs"));
    assert_eq!(run["tasks"][0]["attempts"], 1);
}

#[test]
fn told_words_reach_a_program_through_its_next_model_call() {
    let (user, latch) = held_at(0);
    let body = json!({
        "model": "claude-sonnet-4-6",
        "max_tokens": 100,
        "messages": [{"role": "user", "content": goal("true")}],
    });
    user.repo.write("body.json", body.to_string());
    user.repo.commit_all("Add a request");
    let call = r#"curl -sSf "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" --json @body.json"#;
    let running = user.spawn(&["run", "Talk", "--command", &format!("{call} && {call} > reply")]);
    latch.await_arrivals(1);
    user.provost(&["tell", "last", "mind the docs"]).exits(0);
    latch.open();
    running.wait().exits(0);
    assert!(model_read(&user, "mind the docs"));
}

#[test]
fn a_program_is_stopped_from_elsewhere_or_by_ctrl_c() {
    let args = ["run", "Wait", "--command", "echo a > a; sleep 600"];
    for elsewhere in [true, false] {
        let user = owner(&[]);
        let mut terminal = Terminal::open(&user, &args);
        terminal.shows("sleep 600").shows("spent");
        await_exec(&user, "sleep");
        if elsewhere {
            user.provost(&["stop", "last"]).exits(0);
        } else {
            terminal.types("\x03");
        }
        terminal.exits(1);
        assert_eq!(user.delivered(&status(&user), "a"), "a");
    }
}

#[test]
fn a_paused_run_can_be_stopped() {
    let user = asker();
    user.json(&["run", "Paint"], 3);
    assert_eq!(user.json(&["stop", "last"], 0)["status"], "terminated");
}

#[test]
fn a_detached_run_goes_on_and_attach_shows_one_line_per_task() {
    let (user, latch) = held_at(0);
    let file = plan(&user, &["one", "two"].map(|id| task(id, &format!("touch {id}"), json!({}))));
    assert_eq!(user.json(&["run", "--plan", &file, "--detach"], 0)["status"], "running");
    latch.await_arrivals(2);
    let mut terminal = Terminal::open(&user, &["attach", "last"]);
    terminal.shows(" one  attempt 1").shows(" two  attempt 1").shows("0 of 2 tasks accepted");
    terminal.types("\x03").exits(0);
    assert_eq!(status(&user)["live"], true);
    let attached = user.spawn(&["attach", "last"]);
    latch.open();
    attached.wait().exits(0).says("completed");
}

#[test]
fn a_closed_terminal_leaves_the_run_going() {
    let (user, latch) = held_at(0);
    let mut terminal = Terminal::open(&user, &["run", &goal("touch a")]);
    latch.await_arrivals(1);
    terminal.close();
    latch.open();
    terminal.exits(0);
    assert_eq!(status(&user)["status"], "completed");
}

#[test]
fn a_terminal_closed_on_a_question_pauses_and_attach_asks_it_again() {
    let user = asker();
    let mut terminal = Terminal::open(&user, &["run", &goal("true")]);
    terminal.shows("answer later): ").close();
    terminal.exits(3);
    Terminal::open(&user, &["attach", "last"]).answers("B").exits(0);
    assert!(model_read(&user, "Blue"));
}

#[test]
fn an_answer_counts_when_attach_has_taken_the_run_over_in_the_middle_of_the_question() {
    let latch = Latch::default();
    let held = latch.clone();
    let user = owner(&[(".provost/lanes/a.yaml", "lane: Code-Impl\ncommands: {allow: [touch]}")])
        .with_model(move |request| {
            if order(request) == "touch b" {
                held.pass();
            }
            obey(request)
        });
    let tasks = [task("a", "cp shared.txt a", json!({})), task("b", "touch b", json!({}))];
    user.json(&["run", "--plan", &plan(&user, &tasks), "--detach"], 0);
    let mut terminal = Terminal::open(&user, &["attach", "last"]);
    terminal.shows("answer later): ");
    latch.open();
    until("attach takes over", || !user.events("run_resumed").is_empty());
    terminal.types("A\n").exits(0);
}

#[test]
fn ctrl_c_in_attach_never_ends_the_run() {
    let user = asker();
    user.json(&["run", &goal("true")], 3);
    Terminal::open(&user, &["attach", "last"]).shows("answer later): ").types("\x03").exits(3);
    Terminal::open(&user, &["resume", "last"]).answers("A").exits(0);
}

#[test]
fn notify_fires_once_for_a_question_and_once_at_the_end() {
    let user = asker();
    let log = user.file("notified", "");
    user.configure(&format!("notify = 'echo \"$PROVOST_EVENT $PROVOST_TEXT\" >> {log}'"));
    user.json(&["run", &goal("true")], 3);
    user.json(&["resume", "last"], 3);
    user.provost(&["answer", "last", "A"]).exits(0);
    user.json(&["resume", "last"], 0);
    let log = std::fs::read_to_string(log).unwrap();
    assert!(log.starts_with("question Which?\nended Run ") && log.lines().count() == 2, "{log}");
}

#[test]
fn a_repositorys_notify_runs_only_as_it_was_trusted() {
    let user = owner(&[]);
    let log = user.file("notified", "");
    let commit = |word: &str| {
        user.repo.write("provost.toml", format!("notify = 'echo {word} >> {log}'"));
        user.repo.commit_all("Notify");
    };
    let run = || user.provost(&["run", "Touch", "--command", "touch a"]).exits(0);
    commit("first");
    run().says("provost trust");
    user.provost(&["trust"]).exits(0);
    run();
    commit("second");
    run().says("provost trust");
    assert_eq!(std::fs::read_to_string(&log).unwrap(), "first\n");
}
