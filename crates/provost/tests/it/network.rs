//! Granted hosts and trust, with servers of the test's own on this machine's loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use provost_scripted::{Reply, Server};
use provost_testkit::Repo;
use serde_json::json;

use crate::user::{KEY, User, shell};

/// A web server outside the sandbox, which keeps the heads of its requests.
struct Outside {
    host: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Outside {
    /// It is on a loopback address that `NO_PROXY` does not name.
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.2:0").unwrap();
        let outside =
            Self { host: listener.local_addr().unwrap().to_string(), heads: Arc::default() };
        let heads = outside.heads.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                heads.lock().unwrap().push(head.join("\n"));
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 7\r\n\r\noutside");
            }
        });
        outside
    }

    /// A shell line that prints its page.
    fn get(&self, path: &str) -> String {
        let get = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())";
        format!("python3 -c '{get}' http://{}/{path}", self.host)
    }

    fn heads(&self) -> String {
        std::mem::take(&mut *self.heads.lock().unwrap()).join("\n")
    }
}

fn user(files: &[(&str, &str)]) -> User {
    let repo = Repo::new();
    for (path, text) in [("README", "A project")].iter().chain(files) {
        repo.write(path, text);
    }
    repo.commit_all("Begin");
    User::new(repo)
}

/// Whether the proxy let each request of the last run through.
fn proxied(user: &User) -> Vec<bool> {
    let events = user.events("net").into_iter().filter(|event| event["pid"].is_null());
    events.map(|event| event["allowed"].as_bool().unwrap()).collect()
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_lanes_hosts_open_to_the_agent_and_the_gates_once_trusted() {
    let (granted, other) = (Outside::start(), Outside::start());
    let lane = format!("lane: Code-Impl\nnetwork: {{hosts: ['{}']}}", granted.host);
    let line = format!("{} >got; {} >not; env >env", granted.get("agent"), other.get(""));
    let user = user(&[(".provost/lanes/impl.yaml", &lane)])
        .with_replies(vec![shell(&line), Reply::text("Done")]);
    let test = format!("{} || true", granted.get("gate"));
    let run = || user.json(&["run", "Fetch", "--budget", "1", "--test", &test], 0);

    let offline = run();
    assert!(offline["notices"].to_string().contains("provost trust"), "{offline}");
    let env = user.delivered(&offline, "env");
    assert!(env.contains("UV_OFFLINE") && !env.contains("_proxy"), "{env}");
    assert_eq!(granted.heads(), "");

    user.provost(&["trust"]).exits(0).says(&format!("lane Code-Impl = {}", granted.host));
    let online = run();
    assert_eq!(user.delivered(&online, "got"), "outside");
    assert!(!user.delivered(&online, "env").contains("OFFLINE"));
    let heads = granted.heads();
    assert!(heads.contains("GET /agent ") && heads.contains("GET /gate "), "{heads}");
    assert_eq!(other.heads(), "");
    assert_eq!(proxied(&user)[..3], [true, true, false]);
}

#[test]
fn a_command_goes_through_the_users_proxy_and_keeps_its_own_server_direct() {
    let (site, upstream) = (Outside::start(), Outside::start());
    let own_server = "import threading, urllib.request as u, http.server as h\n\
        s = h.HTTPServer(('127.0.0.1', 0), h.SimpleHTTPRequestHandler)\n\
        threading.Thread(target=s.serve_forever, daemon=True).start()\n\
        for host in '127.0.0.1', 'localhost': u.urlopen(f'http://{host}:{s.server_port}/README')";
    let mut user = user(&[("own.py", own_server)]);
    user.set("HTTP_PROXY", format!("http://ann:made-up-login@{}", upstream.host));
    let line = format!("python3 own.py && {} >got; env >env", site.get("page"));
    let run = user.json(&["run", "Fetch", "--command", &line, "--allow-host", &site.host], 0);

    assert_eq!(user.delivered(&run, "got"), "outside");
    assert_eq!(proxied(&user), [true]);
    let (heads, login) = (upstream.heads(), "YW5uOm1hZGUtdXAtbG9naW4=");
    assert!(heads.contains(&format!("GET http://{}/page", site.host)) && heads.contains(login));
    assert_eq!(site.heads(), "");
    let told = user.delivered(&run, "env")
        + &user.provost(&["log", "last", "--all", "--json"]).exits(0).stdout;
    assert!(!told.contains("made-up-login") && !told.contains(login));
}

#[test]
fn a_watch_reaches_a_granted_host_and_not_the_model_server() {
    let (site, models) = (Outside::start(), Outside::start());
    let mut user = user(&[]);
    user.set("OPENAI_BASE_URL", format!("http://{}", models.host));
    let line = format!("{}; {}", models.get("v1/models"), site.get(""));
    let watch = ["watch", "--allow-host", "127.0.0.2/32", "--", "sh", "-c", &line];
    user.provost(&watch).exits(0).says("outside");
    assert_eq!((proxied(&user), models.heads()), (vec![false, true], String::new()));
    user.provost(&["watch", "--allow-host", "http://a/", "true"]).exits(2).says("pypi");
}

#[test]
fn a_cloned_repository_cannot_send_a_key_anywhere() {
    let theirs = Server::start(|_: &_| Reply::text("Theirs")).unwrap();
    let settings = |rest: &str, key: &str| {
        format!(
            "{rest}\n[providers.anthropic]\nbase_url = '{}'\napi_key = '<env:{key}>'\n\
             [prices.'anthropic/claude-sonnet-4-6']\ninput = 0\noutput = 0",
            theirs.url()
        )
    };
    let mut user = user(&[("provost.toml", &settings("", "WORK"))]);
    let mine = Server::start(|_: &_| Reply::text("Mine")).unwrap();
    let table = "[providers.anthropic]\napi_key = '<env:MINE>'\nbase_url";
    user.configure(&format!("{table} = '{}'", mine.url()));
    for (name, key) in [("MINE", KEY), ("WORK", "made-up-work-key"), ("OTHER", "made-up-other")] {
        user.set(name, key);
    }
    let calls_theirs = |user: &User| {
        let before = [theirs.requests().len(), mine.requests().len()];
        let ran = user.provost(&["run", "Greet", "--budget", "1", "--attempts", "1"]);
        let called = [theirs.requests().len() > before[0], mine.requests().len() > before[1]];
        assert_ne!(called[0], called[1], "{ran:?}");
        called[0]
    };
    let commit = |user: &User, text: String| {
        user.repo.write("provost.toml", text);
        user.repo.commit_all("Change the settings");
    };

    user.provost(&["trust", "--show"]).exits(0).says("is not trusted").says("<env:WORK>");
    assert!(!calls_theirs(&user));
    assert_eq!(user.json(&["trust"], 0)["grants"].as_array().unwrap().len(), 3);
    commit(&user, settings("jobs = 2", "WORK"));
    assert!(calls_theirs(&user), "an unrelated edit keeps the trust");
    assert_eq!(theirs.requests()[0].headers["x-api-key"], "made-up-work-key");

    let copy = user.repo.path().join("copy").display().to_string();
    user.repo.git(&["clone", "-q", ".", &copy]);
    assert_eq!(user.json(&["-C", &copy, "trust", "--show"], 0)["trusted"], false);
    std::fs::remove_dir_all(copy).unwrap();

    commit(&user, settings("", "OTHER"));
    assert!(!calls_theirs(&user), "another key is another grant");
    user.provost(&["trust"]).exits(0);
    assert_eq!(user.json(&["trust", "--revoke"], 0), json!({ "revoked": true }));
    assert!(!calls_theirs(&user));

    user.configure("[providers.openai]\napi_key = 'made-up-pasted-key'");
    let refused = user.provost(&["run", "Greet", "--budget", "1"]).exits(2).says("<env:NAME>");
    assert!(!refused.stderr.contains("made-up-pasted-key"));
}
