//! What confining and recording cost, beside a bare program, bubblewrap and strace.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use provost_core::activity::Recording;
use provost_core::layout::Layout;
use provost_core::limits::Limits;
use provost_core::{Doing, Error, Result};
use provost_sandbox::{Host, Sandbox, Spec};
use provost_testkit::Clerk;

use crate::measure::{Cost, in_turns};
use crate::rig::Rig;
use crate::table::Table;

/// All rivals get the system's programs, and no toolchain of the user's.
pub(crate) const PATH: &str = "/usr/bin:/bin";

const STARTS: u32 = 101;

/// Each workload's name, its shell line, and the most that it may take of its bare time.
const WORKLOADS: [(&str, &str, f64); 3] = [
    ("compile", "for f in src/*.c; do cc -O2 -c $f -o out/${f##*/}.o; done", 1.05),
    ("test suite", "python3 -B -m unittest discover -s tests 2> out/log", 1.05),
    ("grep over 10,000 files", "grep -rc needle out/files > out/found", 1.4),
];

const C_FUNCTION: &str = "int fN(int *a, int n) { int s = N; for (int i = 0; i < n; i++) \
    for (int j = 0; j < i; j++) s += a[i] > a[j] ? a[i] * N : a[j] ^ s; return s; }\n";

const PYTHON_TEST: &str = "
    def test_N(self):
        rows = [{'id': i, 'name': str(i * N)} for i in range(6000)]
        with tempfile.TemporaryDirectory() as folder:
            file = pathlib.Path(folder, 'rows.json')
            file.write_text(json.dumps(rows))
            self.assertEqual(json.loads(file.read_text()), rows)
";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How often each workload runs under each rival
    #[arg(long, default_value_t = 7)]
    rounds: u32,
}

pub(crate) fn run(rig: &Rig, options: &Options) -> Result<bool> {
    let (repository, home) = (project(rig)?, rig.folder()?);
    let program = |name: &str| {
        let mut command = rig.program(name, &repository);
        command.env("PATH", PATH);
        command
    };
    let watch = || {
        let mut command = rig.provost(&repository)?;
        command.env("PATH", PATH).env("PROVOST_HOME", &home).args(["watch", "--"]);
        Ok::<_, Error>(command)
    };
    let mounts = printed(watch()?.args(["cat", "/proc/self/mountinfo"]))?;
    let mounts = equivalent(&mounts, &repository);
    let bubblewrap = || {
        let mut command = program("bwrap");
        command.args(&mounts);
        command
    };
    let strace = || {
        let mut command = program("strace");
        command.args(["-f", "--seccomp-bpf", "-o/dev/null", "-etrace=%file,%process,connect"]);
        command
    };

    let starter = Starter::new(rig, &repository)?;
    let [bare, wrapped, traced, started, watched] = in_turns(
        STARTS,
        [
            &|| Cost::of(&mut program("true")),
            &|| Cost::of(bubblewrap().arg("true")),
            &|| Cost::of(strace().arg("true")),
            &|| starter.start(rig),
            &|| Cost::of(watch()?.arg("true")),
        ],
    )?;
    let mut start = Table::begin("Starting `true`", ["provost", "bubblewrap"]);
    start.wall("the sandbox, recording", [started, wrapped], 0.6);
    start.wall("all of `provost watch`", [watched, wrapped], 5.0);
    println!("    bare {:.1?}, strace {:.1?}", bare.wall, traced.wall);

    let mut work = Table::begin("Work, timed from inside", ["provost", "bare"]);
    for (name, line, most) in WORKLOADS {
        let [watched, bare, wrapped, traced] = in_turns(
            options.rounds,
            [
                &|| timed(watch()?, line),
                &|| timed(program("env"), line),
                &|| timed(bubblewrap(), line),
                &|| timed(strace(), line),
            ],
        )?;
        work.wall(name, [watched, bare], most);
        let [wrapped, traced] = [wrapped, traced].map(|it| it.wall.div_duration_f64(bare.wall));
        println!("    bubblewrap {wrapped:.2}, strace {traced:.2}");
    }
    Ok(crate::ledger::run(rig)? && start.all_met && work.all_met)
}

/// Starts sandboxes in this process, as the engine does.
struct Starter<'a> {
    runtime: tokio::runtime::Runtime,
    host: Host,
    root: &'a Path,
}

impl<'a> Starter<'a> {
    fn new(rig: &Rig, root: &'a Path) -> Result<Self> {
        let env = [("PATH", PATH.to_owned()), ("HOME", rig.folder()?.display().to_string())];
        let env = BTreeMap::from(env.map(|(name, value)| (name.to_owned(), value)));
        let runtime = tokio::runtime::Runtime::new().doing("start threads")?;
        Ok(Self { runtime, host: Host::detect(&env, &[]), root })
    }

    /// The time to build a sandbox, run `true` in it, and see it gone.
    fn start(&self, rig: &Rig) -> Result<Cost> {
        let spec = Spec {
            layout: Layout::in_place(self.root.to_owned(), Vec::new()),
            scratch: rig.folder()?,
            limits: Limits::default(),
            recording: Recording::default(),
            env: Vec::new(),
            listen: true,
        };
        let (clerk, began) = (Arc::new(Clerk::default()), Instant::now());
        self.runtime.block_on(async {
            let sandbox = Sandbox::start(&self.host, spec, clerk).await?;
            let exit = sandbox.run(provost_sandbox::Command::program(["true"])).await?.exit;
            sandbox.close().await;
            match exit.success() {
                true => Ok(Cost { wall: began.elapsed(), ..Cost::default() }),
                false => Err(Error::machine(format!("`true` ended with {exit}"))),
            }
        })
    }
}

/// Bubblewrap's options for the namespaces of a sandbox and for the mounts in its `mountinfo`.
/// The guards of `.git` are left out, as they are from the sandbox whose start is timed.
fn equivalent(mountinfo: &str, repository: &Path) -> Vec<String> {
    let mut options = vec!["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc"];
    options.extend(["--unshare-uts", "--proc", "/proc", "--dev", "/dev"]);
    for mount in mountinfo.lines() {
        let [.., point, flags] = mount.split(' ').take(6).collect::<Vec<_>>()[..] else { continue };
        match point {
            _ if Path::new(point) == repository => options.extend(["--bind", point, point]),
            _ if Path::new(point).starts_with(repository) => {}
            _ if ["/", "/proc"].contains(&point) || point.starts_with("/dev/") => {}
            _ if flags.starts_with("ro") => options.extend(["--ro-bind", point, point]),
            _ => options.extend(["--tmpfs", point]),
        }
    }
    let mut options: Vec<_> = options.into_iter().map(str::to_owned).collect();
    for link in ["/bin", "/sbin", "/lib", "/lib64"] {
        if let Ok(target) = fs::read_link(link) {
            options.extend(["--symlink".to_owned(), target.display().to_string(), link.to_owned()]);
        }
    }
    options
}

/// The time of a shell line under `wrapper`, without the wrapper's own start and end.
fn timed(mut wrapper: Command, line: &str) -> Result<Cost> {
    let script = format!(
        "set -e; a=$EPOCHREALTIME; {line}; b=$EPOCHREALTIME; echo $((${{b/.}} - ${{a/.}}))"
    );
    let micros = printed(wrapper.args(["bash", "-c", &script]))?.trim().parse();
    Ok(Cost { wall: Duration::from_micros(micros.doing("read a time")?), ..Cost::default() })
}

fn printed(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().doing(format_args!("start {name}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => {
            Err(Error::machine(format!("{name}: {}", String::from_utf8_lossy(&output.stderr))))
        }
    }
}

/// A small repository with C sources, a test suite, and an ignored folder of files to search.
fn project(rig: &Rig) -> Result<std::path::PathBuf> {
    let dir = rig.repository(["README".to_owned()].into_iter())?;
    let write = |path: String, text: &str| {
        let path = dir.join(path);
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, text))
            .doing("write a file")
    };
    let many = |text: &str, count| {
        (1..=count).map(|n: u32| text.replace('N', &n.to_string())).collect::<String>()
    };
    for n in 0..8 {
        write(format!("src/{n}.c"), &many(C_FUNCTION, 50))?;
        let head = "import json, pathlib, tempfile, unittest\nclass Rows(unittest.TestCase):";
        write(format!("tests/test_{n}.py"), &(head.to_owned() + &many(PYTHON_TEST, 15)))?;
    }
    let text = many(C_FUNCTION, 30) + "needle\n";
    (0..10_000).try_for_each(|n| write(format!("out/files/{}/{n}.c", n / 100), &text))?;
    write(".gitignore".to_owned(), "out\n")?;
    rig.git(&dir, &["add", "--all"])?;
    rig.git(&dir, &["commit", "--message=Add the work"])?;
    Ok(dir)
}
