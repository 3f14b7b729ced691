//! The sandbox and its record, as a user of the binary meets them.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use provost_scripted::Reply;
use serde_json::json;
use tempfile::TempDir;

use crate::stage::{Latch, each, goal, model_read, obey, owner, plan, task};
use crate::user::{Running, shell};

const PROVOST: &str = env!("CARGO_BIN_EXE_provost");

/// Prints each thing that it could reach, then `done`.
const PRYING: &str = "import os, socket, sys
records, home, unix, port, provost = sys.argv[1:]
tries = {
    'ledger': lambda: os.listdir(records),
    'key': lambda: open(records + '/keys/made-up').read(),
    'new key': lambda: open(records + '/keys/new', 'w'),
    'home': lambda: open(home + '/diary').read(),
    'signal': lambda: os.kill(int(provost), 0),
    'variables': lambda: open(f'/proc/{provost}/environ').read(),
    'init': lambda: open('/proc/1/mem').close(),
    'unix': lambda: socket.socket(socket.AF_UNIX).connect(unix),
    'tcp': lambda: socket.socket().connect(('127.0.0.1', int(port))),
}
for name, attempt in tries.items():
    try: attempt(); print(name)
    except OSError: pass
print('done')";

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn an_agent_reaches_nothing_of_the_users_as_root_or_not() {
    const NOBODY: u32 = 65534;
    let is_root = rustix::process::geteuid().is_root();
    let accounts = if is_root { vec![None, Some(NOBODY)] } else { vec![None] };
    for (account, recorder) in accounts.iter().flat_map(|id| [(id, "ptrace"), (id, "notify")]) {
        let mut user = owner(&[("pry.py", PRYING)]);
        let home = TempDir::new().unwrap();
        let at = |name: &str| home.path().join(name).display().to_string();
        user.env.retain(|name, _| !name.ends_with("_HOME") && !name.ends_with("_ROOT"));
        user.set("HOME", at(""));
        user.set("PROVOST_HOME", at("provost"));
        user.set("PATH", "/usr/local/bin:/usr/bin:/bin");
        fs::create_dir_all(at("provost/keys")).unwrap();
        ["provost/keys/made-up", "diary"].iter().for_each(|f| fs::write(at(f), "secret").unwrap());
        let unix = UnixListener::bind(at("socket")).unwrap();
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = tcp.local_addr().unwrap().port();

        let mut provost = user.program("sh");
        let mut program = PROVOST.to_owned();
        if let &Some(id) = account {
            // The build folder may lie where only root can go.
            program = at("program");
            assert!(Command::new("cp").args([PROVOST, &program]).status().unwrap().success());
            let mut chown = Command::new("chown");
            chown.args(["-R", &format!("{id}:{id}"), &at("")]).arg(user.repo.path().join(".."));
            assert!(chown.status().unwrap().success());
            provost.uid(id).gid(id);
        }
        let agent = format!("python3 pry.py {} {} {} {port}", at("provost"), at(""), at("socket"));
        let script = format!(
            "sh -c 'exec \"$0\" run Pry --branch pried --recorder {recorder} --command \"{agent} $$ >reached\"' \"$0\" >&2 &&
            git show pried:reached && \"$0\" log last --all --json"
        );
        let ran = Running::of(provost.args(["-c", &script, &program])).wait().exits(0);
        assert!(ran.stdout.starts_with("done\n"), "{account:?}, {recorder}: {}", ran.stdout);
        let refusal = ran.stdout.lines().find(|line| line.contains(r#""kind":"net""#)).unwrap();
        assert!(refusal.contains(&at("socket")) && refusal.contains(r#""allowed":false"#));
        unix.set_nonblocking(true).and(tcp.set_nonblocking(true)).unwrap();
        assert_eq!(unix.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
        assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}

#[test]
fn reads_are_recorded_on_request() {
    let user = owner(&[]);
    user.provost(&["run", "Copy", "--record", "reads", "--command", "cp shared.txt copy"]).exits(0);
    let mut files = user.events("file");
    files.retain(|file| !file["path"].as_str().unwrap().starts_with('/'));
    assert_eq!([each(&files, "op"), each(&files, "path")], ["read create", "shared.txt copy"]);
    assert_eq!(user.events("recording")[0]["recorder"], "ptrace");
}

#[test]
fn two_tasks_serve_themselves_on_a_port_that_is_taken_outside() {
    let source = "import http.server as h, socket, sys, threading, time, urllib.request as u
class Both(h.HTTPServer): address_family = socket.AF_INET6
server = Both(('::', int(sys.argv[1])), h.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
for host in ['127.0.0.1', 'localhost', '[::1]']:
    print(u.urlopen(f'http://{host}:{sys.argv[1]}/shared.txt').read().decode(), end='', flush=True)
time.sleep(600)";
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = outside.local_addr().unwrap().port();
    let both = Latch::default();
    let user = owner(&[("serve.py", source)]).with_model(move |request| {
        // Each server is still up when the other task's has answered.
        if request.turn() == 1 {
            both.meet(2);
        }
        obey(request)
    });
    let tasks = ["a", "b"].map(|id| {
        task(id, &format!("head -3 >{id} < <(python3 serve.py {port} 2>/dev/null)"), json!({}))
    });
    let run = user.json(&["run", "--plan", &plan(&user, &tasks)], 0);
    assert_eq!(["a", "b"].map(|id| user.delivered(&run, id)), ["old\nold\nold"; 2]);
    let connections = user.events("net");
    assert!(connections.len() >= 6 && connections.iter().all(|net| net["allowed"] == true));
    outside.set_nonblocking(true).unwrap();
    assert_eq!(outside.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_machine_that_cannot_confine_is_told_its_fix_before_any_model_call() {
    let user = owner(&[]).with_model(obey);
    let cases = [
        ("echo 0 >/proc/sys/user/max_user_namespaces", "max_user_namespaces"),
        ("echo 0 >/proc/sys/user/max_net_namespaces", "sysctl user"),
        ("mount --bind /dev/null /proc/uptime", "systempaths=unconfined"),
    ];
    let run = ["run", &goal("touch ran")];
    let calls = [&run[..], &["doctor"]];
    for ((fault, fix), args) in cases.into_iter().flat_map(|it| calls.map(|args| (it, args))) {
        let mut unshare = user.program("unshare");
        unshare.args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            &format!("{fault} && exec \"$@\""),
        ]);
        unshare.args(["sh", PROVOST]).args(args);
        Running::of(&mut unshare).wait().exits(4).says(fix);
    }
    assert!(user.server().requests().is_empty());
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn background_commands_and_a_flood_of_output_hold_nothing_up() {
    const MOST_KB: u64 = 100_000;
    let user = owner(&[]).with_replies(vec![
        shell("sleep 600.417 &"),
        shell(
            "python3 -c 'import os; os.setsid(); os.execvp(\"sleep\", [\"sleep\", \"600.417\"])' &",
        ),
        shell("touch flooded; printf start; head -c 2000000000 /dev/zero; printf end"),
        Reply::text("Done."),
    ]);
    let measure = "import resource as r, subprocess as s, sys
s.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)";
    let mut python = user.program("python3");
    let ran = Running::of(python.args(["-c", measure, PROVOST, "run", "Flood"])).wait().exits(0);
    let idle = Running::of(user.program("python3").args(["-c", measure, PROVOST, "runs"])).wait();
    let [peak, idle] = [ran, idle].map(|ran| ran.stdout.trim().parse::<u64>().unwrap());
    assert!(peak.saturating_sub(idle) < MOST_KB, "from {idle} to {peak} kB");
    assert!(size(user.home()) / 1000 < MOST_KB);
    assert!(["start", "bytes left out"].iter().all(|words| model_read(&user, words)));
    let is_sleep = |process: fs::DirEntry| {
        fs::read(process.path().join("cmdline")).is_ok_and(|line| line == b"sleep\x00600.417\0")
    };
    assert!(!fs::read_dir("/proc").unwrap().flatten().any(is_sleep));
}

fn size(path: &Path) -> u64 {
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    path.symlink_metadata().unwrap().len() + entries.map(|entry| size(&entry.path())).sum::<u64>()
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_gate_runs_the_leak_checker_and_gdb_with_no_setting() {
    let source = "#include <stdlib.h>\nint answer = 42;\nvoid *volatile kept;\n\
        int main(void) {\n for (int i = 0; i < 9; i++) { kept = malloc(7);\n free(kept);\n }\n}\n";
    let check = "set -e; cc -g main.c -o /tmp/plain; cc -fsanitize=address main.c -o /tmp/checked
gdb -nx -batch -ex 'break main' -ex run -ex 'print answer += 1' /tmp/plain | grep '= 43'
/tmp/checked 2>/tmp/report || { grep 'detected memory leaks' /tmp/report; exit 77; }";
    let user = owner(&[("main.c", source), ("check", check)]);
    let run = |more: &[&str]| {
        user.provost(&[&["run", "Edit", "--test", "sh check", "--command"], more].concat())
    };
    run(&["sh check >seen", "--recorder", "notify"]).exits(0);
    run(&["echo >>main.c"]).exits(0);
    assert!(each(&user.events("recording"), "recorder").contains("ptrace notify"));
    run(&["sed -i /free/d main.c"]).exits(1).says("exit status 77");
}
