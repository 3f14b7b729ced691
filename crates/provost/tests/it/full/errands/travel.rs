//! How code gets to the workers and back, and how a branch lands.

use std::fs;
use std::path::PathBuf;

use provost_core::fleet::Contents;
use provost_core::id::RunId;
use provost_engine::{Dispatcher, Job, RebaseRequest, Rebasing, Request};
use provost_formats::settings::Settings;
use provost_scripted::Reply;
use provost_testkit::{Postgres, Repo};
use serde_json::{Value, json};

use super::crew::Crew;
use crate::stage::{goal, model_read, obey, owner, plan, task};
use crate::user::{Ran, Running, shell};

const SECRET: &str = "wXk2-pay-7Hq9-4tTz";

/// A crew with an obedient model, and its one worker.
fn crew(files: &[(&str, &str)]) -> (Crew, [Dispatcher; 1]) {
    let crew = Crew::of(owner(files).with_model(obey));
    let worker = crew.worker("one");
    (crew, [worker])
}

/// Runs a command on a teammate's machine, in `repo`.
fn teammate(crew: &Crew, repo: &Repo, args: &[&str]) -> Ran {
    let mut command = crew.user.program(env!("CARGO_BIN_EXE_provost"));
    Running::of(command.envs(crew.env_on("teammate")).current_dir(repo.path()).args(args)).wait()
}

fn branches(repo: &Repo) -> String {
    repo.git(&["branch", "--format=%(refname:short)"]).replace('\n', " ")
}

/// The contents of every object that was shipped for `run`.
fn shipped(crew: &Crew, run: &RunId) -> String {
    let (follower, repo) = (crew.engine().follow(run).unwrap(), Repo::new());
    for shipment in &follower.state().fleet.shipments {
        if shipment.contents == Contents::Bundle {
            repo.write("bundle", follower.ledger().blob(&shipment.blob).unwrap());
            repo.git(&["bundle", "unbundle", "bundle"]);
        }
    }
    let list = "--batch-check=%(objecttype) %(objectname)";
    let objects = repo.git(&["cat-file", "--batch-all-objects", list]);
    let ids = objects.lines().filter_map(|line| line.split(' ').nth(1));
    ids.map(|id| repo.git(&["cat-file", "-p", id])).collect()
}

#[test]
fn a_branch_lands_at_the_next_look_and_only_once() {
    let (crew, workers) = crew(&[]);
    let (user, run) = (&crew.user, crew.submit_task(&goal("pwd > where")));
    let (id, branch) = (run.as_str(), format!("provost/{run}"));
    user.provost(&["land", id]).exits(2).says("has not ended");
    crew.dispatch(&workers, &run);
    assert_eq!(branches(&user.repo), "main");

    // Another machine can read all of it, and writes nothing unless it is asked to.
    let clone = Repo::new();
    teammate(&crew, &clone, &["verify", id]).exits(0).says("began on another machine");
    teammate(&crew, &clone, &["status", id]).exits(0).says(&format!("provost land {id}"));
    teammate(&crew, &clone, &["diff", id, "--task", "task"]).exits(0).says("+++ b/where");
    teammate(&crew, &clone, &["gc", "--forget", id]).exits(2).says("only the ledger has the work");
    clone.write("other", "project");
    clone.commit_all("Unrelated");
    teammate(&crew, &clone, &["land", id]).exits(2).says("lacks the history of run");
    clone.git(&["fetch", user.repo.path().to_str().unwrap(), "main"]);
    clone.git(&["reset", "--hard", "FETCH_HEAD"]);
    let landed = teammate(&crew, &clone, &["land", id, "--json"]).exits(0).json();
    assert_eq!(clone.git(&["rev-parse", &branch]), landed["commit"]);
    assert_eq!(branches(&user.repo), "main");

    let summary = crew.status();
    assert_eq!(summary["commit"], landed["commit"]);
    assert!(!user.provost(&["status", id]).stdout.contains("provost land"));
    assert_eq!(user.delivered(&summary, "where"), user.repo.path().to_str().unwrap());
    let author = user.repo.git(&["log", "-1", "--format=%an <%ae>", &branch]);
    assert_eq!(author, "Ada Tester <ada@example.com>");
    user.provost(&["verify", id]).exits(0);
    user.provost(&["replay", id]).exits(0);
    teammate(&crew, &clone, &["replay", id]).exits(0);
    user.provost(&["shell", id, "--", "cat", "where"]).exits(0).says("/repo");

    // Evidence holds the diff, and not the repository.
    let evidence = user.file("evidence.tar", "");
    user.provost(&["export", id, "--format", "bundle", "-o", &evidence]).exits(0);
    assert!(!String::from_utf8_lossy(&fs::read(&evidence).unwrap()).contains("# v2 git bundle"));
    user.provost(&["verify", "--bundle", &evidence]).exits(0);

    user.repo.git(&["branch", "-D", &branch]);
    user.provost(&["verify", id]).exits(0).says("is gone");
    assert_eq!(branches(&user.repo), "main");
    user.provost(&["land", id]).exits(0).says(&branch);
    assert_eq!(user.repo.git(&["rev-parse", &branch]), landed["commit"]);
    user.provost(&["gc", "--forget", id]).exits(0);
}

#[test]
fn a_branch_that_is_in_the_way_is_left_alone() {
    let (crew, workers) = crew(&[]);
    let (user, request) = (&crew.user, crew.request(Job::Task(goal("echo 1 > a"))));
    let run = crew.submit(Request { branch: Some("fix".into()), ..request });
    crew.dispatch(&workers, &run);
    let own = format!("provost/{run}");
    user.repo.git(&["branch", "fix"]);
    user.repo.git(&["branch", &own]);
    for _ in 0..2 {
        user.provost(&["status", "last"]).says("could not be written");
    }
    user.provost(&["verify", "last"]).exits(0).says("the branch is not written");
    user.provost(&["land", "last"]).exits(2).says("rename the branch that is in the way");

    user.repo.git(&["branch", "-D", &own]);
    user.provost(&["verify", "last"]).exits(0);
    let summary = crew.status();
    assert_eq!((&summary["branch"], &*user.delivered(&summary, "a")), (&json!(own), "1"));
    assert_eq!(user.repo.git(&["rev-parse", "fix"]), user.repo.git(&["rev-parse", "main"]));
}

#[test]
fn a_follow_up_and_a_rebase_move_the_branch() {
    let user = owner(&[]).with_model(|request| match request.turn() {
        0 => shell("echo 1 > a"),
        2 => shell("cat a a > b"),
        _ => obey(request),
    });
    let crew = Crew::of(user);
    let (user, workers, engine) = (&crew.user, [crew.worker("one")], crew.engine().for_fleet());
    let submit = |driver: provost_engine::Driver| {
        let run = driver.id().clone();
        crew.wait(engine.submit(driver)).unwrap();
        crew.dispatch(&workers, &run);
        run
    };
    // Nobody looks at any of them before the next one starts.
    let first = submit(crew.wait(engine.start(crew.request(Job::Task("One".into())))).unwrap());
    let more = crew.request(Job::Task("Two".into()));
    let second = submit(crew.wait(engine.follow_up(&first, more, false)).unwrap());
    user.repo.write("c", "3\n");
    user.repo.commit_all("Move on");
    let flags = Settings { budget: Some("100".parse().unwrap()), ..Settings::default() };
    let (onto, branch, command) = (None, None, None);
    let rebase = RebaseRequest { run: second, onto, branch, flags, command, trust: false };
    let Rebasing::Begun(driver) = crew.wait(engine.rebase(rebase)).unwrap() else { panic!() };
    submit(*driver);

    user.provost(&["verify", "last"]).exits(0);
    let branch = format!("provost/{first}");
    assert_eq!(branches(&user.repo), format!("main {branch}"));
    assert_eq!(user.repo.git(&["rev-list", "--count", &format!("main..{branch}")]), "2");
    assert_eq!(user.repo.git(&["show", &format!("{branch}:b"), &format!("{branch}:c")]), "1\n1\n3");
}

#[test]
fn workers_build_ignored_folders_and_take_uncommitted_work() {
    let settings =
        "setup = 'mkdir -p deps && echo built > deps/lib'\ntest = 'grep built deps/lib'\n";
    let (crew, workers) = crew(&[(".gitignore", "deps\n"), ("provost.toml", settings)]);
    let user = &crew.user;
    user.repo.write("deps/lib", "the user's own\n");
    user.repo.write("draft", "uncommitted\n");
    let request = crew.request(Job::Task(goal("cat deps/lib draft > seen")));
    let summary = crew.finish(&workers, &crew.submit(Request { include_dirty: true, ..request }));
    assert_eq!(summary["status"], "completed");
    assert_eq!(user.delivered(&summary, "seen"), "built\nuncommitted");
}

#[test]
fn what_workers_lack_is_named() {
    let (crew, workers) = crew(&[(".gitignore", ".venv\n")]);
    let user = &crew.user;
    user.repo.write(".venv/pyvenv.cfg", "");
    let key = user.repo.path().with_file_name("signer");
    let mut keygen = user.program("ssh-keygen");
    Running::of(keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key)).wait().exits(0);
    let key = key.to_str().unwrap();
    for setting in [["commit.gpgsign", "true"], ["gpg.format", "ssh"], ["user.signingkey", key]] {
        user.repo.git(&[&["config"], &setting[..]].concat());
    }
    crew.finish(&workers, &crew.submit_task(&goal("echo 1 > a")));
    let shown = user.provost(&["log", "last"]);
    shown.says("ignored folders such as .venv").says("not signed with your key");
}

#[test]
fn no_secret_travels_in_a_bundle() {
    let mut user = owner(&[(".gitignore", ".env\n")]).with_model(obey);
    user.set("PAY_TOKEN", SECRET);
    user.repo.write(".env", "MAIL_PASSWORD=only-at-home-81\n");
    let crew = Crew::of(user);
    let (user, workers) = (&crew.user, [crew.worker("one")]);

    user.repo.write("draft", format!("token = {SECRET}\n"));
    let (engine, request) = (crew.engine().for_fleet(), crew.request(Job::Task("Go".into())));
    let dirty = Request { include_dirty: true, ..request };
    let refusal = crew.wait(engine.start(dirty)).err().unwrap();
    assert_eq!(engine.runs(None).unwrap().len(), 0);
    assert!(refusal.message.contains("uncommitted work adds PAY_TOKEN in draft"), "{refusal}");
    fs::remove_file(user.repo.path().join("draft")).unwrap();

    let (head, tail) = SECRET.split_at(7);
    let line = format!("echo fine > a; printf 'key=%s%s\\n' {head} {tail} | tee b >> shared.txt");
    let tasks = [task("leak", &line, json!({}))];
    let run = crew.submit(crew.request(Job::Plan(plan(user, &tasks).into())));
    let summary: Value = crew.finish(&workers, &run);
    assert_eq!(summary["status"], "needs_review");
    assert!(model_read(user, "PAY_TOKEN in b"));
    let delivered = ["diff", "--name-only", "main", summary["branch"].as_str().unwrap()];
    assert_eq!(user.repo.git(&delivered), "a");
    let shipped = shipped(&crew, &run);
    assert!(shipped.contains("old\nkey=[") && shipped.contains("fine"), "{shipped}");
    assert!(!shipped.contains(SECRET) && !shipped.contains("only-at-home"), "{shipped}");
}

#[test]
fn a_later_run_adds_little_to_the_ledger() {
    let crew = Crew::of(owner(&[]).with_model(obey));
    let repo = &crew.user.repo;
    let mut noise = crew.user.program("sh");
    Running::of(noise.args(["-c", "head -c 6M /dev/urandom | split -b 100K"])).wait().exits(0);
    let stored_after = |change: &str| {
        repo.write("a", change);
        repo.commit_all(change);
        crew.submit_task("Go");
        let bytes = Postgres::sql(&crew.postgres.url(), "SELECT sum(length(zstd)) FROM chunks");
        bytes.parse::<u64>().unwrap()
    };
    let (first, second) = (stored_after("One"), stored_after("Two"));
    assert!(first > 6 << 20 && second - first < 100_000, "{first}, then {second}");
}

#[test]
fn a_worker_has_a_code_index_and_gc_frees_what_a_dead_one_left() {
    let user = owner(&[("lib.py", "\n\ndef total():\n    pass\n")]);
    let ask = Reply::tool("where_defined", json!({"symbol": "total"}));
    let crew = Crew::of(user.with_replies(vec![ask, shell("echo 1 > a"), Reply::text("Done.")]));
    let (workers, run) = ([crew.worker("teammate")], crew.submit_task("Go"));
    let (repository, away) = (crew.user.repo.path(), crew.user.repo.path().with_extension("away"));
    fs::rename(repository, &away).unwrap();
    crew.dispatch(&workers, &run);
    fs::rename(&away, repository).unwrap();
    assert!(model_read(&crew.user, "lib.py:3"));

    let folders = PathBuf::from(&crew.env_on("teammate")["PROVOST_HOME"]).join("workers");
    let [alive, dead] = ["0", "1"].map(|number| folders.join(number).join("some-run"));
    [&alive, &dead].into_iter().try_for_each(fs::create_dir_all).unwrap();
    teammate(&crew, &crew.user.repo, &["gc"]).exits(0);
    assert_eq!((alive.exists(), dead.exists()), (true, false));
}
