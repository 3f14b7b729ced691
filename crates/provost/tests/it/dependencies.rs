//! Set-up commands, their cache, and registries. The real package managers are in `full`.

pub(crate) mod registry;

use std::fs::File;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use provost_scripted::Reply;
use serde_json::{Value, json};

use self::registry::{Registry, TOKEN};
use crate::stage::owner;
use crate::user::{User, shell};

/// Asks for a URL, by a method, and prints the answer's status and body.
const ASK: &str = "\
import sys, urllib.request as web
try: answer = web.urlopen(web.Request(sys.argv[2], method=sys.argv[1]))
except web.HTTPError as error: answer = error
print(answer.status, answer.read().decode(), end='')
sys.exit(answer.status != 200)";

/// A project whose set-up notes what it is asked for, and whose test wants just that.
fn project() -> User {
    owner(&[
        ("provost.toml", "setup = 'sh install.sh'\ntest = 'cmp requirements.txt lib/list'"),
        (
            "install.sh",
            "! grep missing requirements.txt && mkdir lib && cp requirements.txt lib/list",
        ),
        ("requirements.txt", "first==1.0\n"),
        (".gitignore", "lib\n"),
    ])
}

fn shared_installs(user: &User) -> Vec<PathBuf> {
    let entries = user.home().join("installs").read_dir().unwrap().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
}

/// How often the last run has started a program with this argument.
pub(crate) fn started(user: &User, argument: &str) -> usize {
    let has_it = |exec: &&Value| exec["argv"].as_array().unwrap().contains(&argument.into());
    user.events("exec").iter().filter(has_it).count()
}

pub(crate) fn kpi<'a>(run: &'a Value, name: &str) -> Option<&'a Value> {
    run["tasks"][0]["kpis"].as_array().unwrap().iter().find(|kpi| kpi["name"] == name)
}

#[test]
fn the_package_json_of_a_python_project_is_not_installed_without_a_registry() {
    let user = owner(&[
        ("package.json", r#"{"devDependencies": {"grunt": "1.6.1"}}"#),
        ("pyproject.toml", "[project]\nname = 'site'\n"),
    ]);
    user.json(&["run", "Add a file", "--command", "touch new.txt", "--test", "true"], 0);
    assert_eq!(started(&user, "npm install --no-package-lock"), 0);
}

/// Expects the token in no file of Provost's.
#[track_caller]
pub(crate) fn assert_token_is_not_stored(user: &User) {
    let found = user.program("grep").args(["-rl", TOKEN]).arg(user.home()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_set_up_runs_once_for_agents_gates_replays_and_later_runs() {
    let user = project().with_replies(vec![shell("cp lib/list seen"), Reply::text("Done.")]);
    for (installs, files) in [(1, "a"), (0, "b")] {
        user.repo.write("shared.txt", files);
        user.repo.commit_all("Change something else");
        let run = user.json(&["run", "Look"], 0);
        assert_eq!(user.delivered(&run, "seen"), "first==1.0");
        assert_eq!(run["changes"].as_array().unwrap().len(), 1, "{run}");
        assert_eq!((started(&user, "install.sh"), &run["new_packages"]), (installs, &json!([])));
        assert_eq!(kpi(&run, "dependencies_installed"), None);
    }
    user.provost(&["replay", "last"]).exits(0);
    user.provost(&["shell", "last", "--", "cat", "lib/list"]).exits(0).says("first==1.0");
    assert!(!user.repo.path().join("lib").exists());

    user.repo.write("requirements.txt", "first==1.1\n");
    user.repo.commit_all("Upgrade");
    assert_eq!(user.delivered(&user.json(&["run", "Look"], 0), "seen"), "first==1.1");

    let [old, recent] = shared_installs(&user).try_into().unwrap();
    File::open(old.join("bytes")).unwrap().set_modified(UNIX_EPOCH).unwrap();
    user.provost(&["gc"]).exits(0);
    assert_eq!(shared_installs(&user), [recent]);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_gate_installs_what_is_delivered_and_lists_new_packages() {
    let user = project();
    let agent = "if [ $PROVOST_ATTEMPT = 1 ]; then echo missing==1 | tee -a requirements.txt >>lib/list; \
                 else echo \"$PROVOST_FEEDBACK\" >told; cp lib/list had; \
                 printf 'first==2.0\\nSecond_One==3\\n' >requirements.txt; fi";
    let run = user.json(&["run", "Add", "--attempts", "2", "--command", agent], 0);
    let told = user.delivered(&run, "told");
    assert!(told.contains("`sh install.sh` failed") && told.contains("missing==1"), "{told}");
    assert_eq!(user.delivered(&run, "had"), "first==1.0");
    assert_eq!(kpi(&run, "dependencies_installed").unwrap()["pass"], true);
    let packages = json!([
        {"ecosystem": "pypi", "name": "second-one", "version": "3", "was": null},
        {"ecosystem": "pypi", "name": "first", "version": "2.0", "was": "1.0"},
    ]);
    assert_eq!(run["new_packages"], packages);
    user.provost(&["status", "last"]).says("2 new packages: second-one 3, first 1.0 → 2.0");
    user.provost(&["report", "last"]).says("second-one 3");
    let gated =
        user.json(&["gate", "--base", "main", "--head", run["branch"].as_str().unwrap()], 0);
    assert_eq!(gated["new_packages"], packages);

    // What was installed for an agent's work is no other run's.
    assert_eq!(shared_installs(&user).len(), 1);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_set_up_that_fails_on_the_base_costs_nothing_and_can_be_turned_off() {
    let user = project().with_replies(vec![shell("touch new"), Reply::text("Done.")]);
    user.repo.write("requirements.txt", "missing==1\n");
    user.repo.commit_all("Ask for too much");
    let refused = user.provost(&["run", "Do"]).exits(2);
    refused.says("the dependencies cannot be installed").says("missing==1").says("setup = \"\"");
    assert!(user.server().requests().is_empty());

    user.repo.write(".provost/lanes/impl.yaml", "lane: Code-Impl\nsetup: ''");
    user.repo.commit_all("Do without");
    user.provost(&["run", "Do", "--test", "true"]).exits(0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_cargo_lock_file_must_stay_and_fit_its_manifest() {
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\n");
    let user = owner(&[
        ("Cargo.toml", &package("app")),
        ("Cargo.lock", "version = 3\n\n[[package]]\nname = \"app\"\nversion = \"0.1.0\"\n"),
        ("src/lib.rs", ""),
        ("part/Cargo.toml", &package("part")),
        ("part/src/lib.rs", ""),
    ]);
    let add = "echo \"dependencies.part.path = 'part'\" | cat - Cargo.toml >new; mv new Cargo.toml";
    for (agent, code, words) in [
        (add.to_owned(), 1, "the lock file is out of step"),
        (format!("{add}; rm Cargo.lock"), 1, "Cargo.lock is gone"),
        (format!("{add}; cargo generate-lockfile"), 0, "cargo tree --locked"),
    ] {
        let run =
            user.json(&["run", "Add", "--test=true", "--attempts=1", "--command", &agent], code);
        let detail = kpi(&run, "dependencies_installed").unwrap()["detail"].to_string();
        assert!(detail.contains(words), "{detail}");
    }
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_registry_is_granted_once_for_one_repository() {
    let user = owner(&[("ask.py", ASK)]);
    let registry = Registry::start(&user, "", None);
    let url = registry.url.as_str();
    let ask = format!("python3 ask.py GET {url}hello >answer");
    user.repo.write("provost.toml", format!("setup = '{ask}'\nhosts = ['other.test']"));
    user.repo.commit_all("Set up");
    let run = ["run", "Copy", "--command", "cp answer copy"];
    user.provost(&run).exits(2).says("Connection refused");
    assert_eq!(registry.asked(), [""; 0]);

    let granted = user.json(&["trust", "--registry", url, "--registry", "NPM"], 0);
    assert_eq!(
        (&granted["registries"], &granted["trusted"]),
        (&json!([url, "npm"]), &json!(false))
    );
    // It holds for the run that waits for it, and for later ones.
    for args in [&["resume", "last"][..], &run] {
        let accepted = user.json(args, 0);
        assert_eq!(user.delivered(&accepted, "copy"), "200 hello");
        let notices = accepted["notices"].to_string();
        assert!(notices.contains("registry.npmjs.org:443"), "{accepted}");
        assert!(!notices.contains("other.test"), "{accepted}");
        user.provost(&["verify", "last"]).exits(0);
    }
    assert_eq!(registry.asked(), ["GET /hello"]);

    let other = owner(&[]);
    let there = ["-C", other.repo.path().to_str().unwrap(), "trust", "--show"];
    assert_eq!(user.json(&there, 0)["registries"], json!([]));
    user.provost(&["trust", "--revoke"]).exits(0).says("no longer");
    assert_eq!(user.json(&["trust", "--show"], 0)["registries"], json!([]));
    let refused = user.provost(&["trust", "--registry", "https://me:hunter2@a.test/"]).exits(2);
    assert!(!refused.says("<env:NAME>").stderr.contains("hunter2"));
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_token_is_added_outside_the_sandbox_and_only_to_reading() {
    let mut user = owner(&[("ask.py", ASK)]);
    let registry = Registry::start(&user, TOKEN, None);
    let url = &registry.url;
    user.repo.write("provost.toml", format!("setup = 'python3 ask.py GET {url}hello'"));
    user.repo.commit_all("Set up");
    let agent = format!(
        "(echo $ACME_TOKEN; for it in 'GET {url}hello' 'PUT {url}hello' 'GET {url}absent'; \
         do python3 ask.py $it; done) >seen; true"
    );

    user.provost(&["trust", "--registry", url]).exits(0);
    user.provost(&["run", "Ask", "--command", &agent]).exits(2).says("under [registries]");
    registry.sign_in(&mut user);
    user.set("ACME_TOKEN", "");
    user.provost(&["resume", "last"]).exits(4).says("wants a token").says("set ACME_TOKEN");
    assert_eq!(registry.asked(), ["GET /hello"; 2]);

    user.set("ACME_TOKEN", TOKEN);
    let seen = user.delivered(&user.json(&["resume", "last"], 0), "seen");
    let seen: Vec<_> = seen.lines().map(|line| line.split(" Provost: ").next().unwrap()).collect();
    assert_eq!(seen, ["added-by-provost", "200 hello", "405", "404"]);
    let signed = ["hello", "hello", "absent"].map(|path| format!("GET /{path} Bearer {TOKEN}"));
    assert_eq!(registry.asked(), signed);
    let hello = format!("{url}hello");
    user.provost(&["watch", "--", "python3", "ask.py", "GET", &hello]).exits(0).says("200 hello");
    assert_token_is_not_stored(&user);
}
