//! Real changes, from each release of a project to the next, which the gate should let through.

mod oracle;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

use provost_core::{Doing, Error, Result};

use super::cheats::refusals;
use super::project::{IGNORED, INHERITED};
use crate::measure::Cost;
use crate::rig::Rig;
use crate::table::{Table, Target};

const FEWEST_CHANGES: f64 = 100.0;
const MOST_FALSE_ALARMS_PERCENT: f64 = 5.0;
const SHOWN_CHARS: usize = 160;

/// Each language's folder, with the one that holds its projects' dependencies.
const LANGUAGES: [(&str, Option<&str>); 3] =
    [("rust", None), ("python", Some(".venv")), ("javascript", Some("node_modules"))];

/// What the gate and the oracle said of one change.
struct Judged {
    language: &'static str,
    is_flagged: bool,
    alters_a_check: bool,
}

/// One project's releases, committed in turn.
struct History<'a> {
    rig: &'a Rig,
    language: &'static str,
    releases: PathBuf,
    dependencies: Option<PathBuf>,
}

/// Prints each change that is flagged, and how many are so without cause.
pub(super) fn run(rig: &Rig, folder: &Path, only: Option<&str>) -> Result<bool> {
    let folder = std::path::absolute(folder).doing("find the releases")?;
    let mut histories = Vec::new();
    for (language, dependencies) in LANGUAGES {
        for releases in folders(&folder.join(language))? {
            let dependencies = dependencies.map(|name| folder.join(name));
            histories.push(History { rig, language, releases, dependencies });
        }
    }
    histories.retain(|history| only.is_none_or(|name| history.releases.ends_with(name)));

    println!("\nReleases that the gate flags");
    let queue = Mutex::new(histories.iter());
    let work = || -> Result<Vec<_>> {
        let next = || queue.lock().ok()?.next();
        std::iter::from_fn(next).map(History::judge).collect()
    };
    let workers = thread::available_parallelism().map_or(1, usize::from);
    let judged: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        let ended = threads.into_iter().map(|thread| thread.join());
        ended.map(|it| it.map_err(|_| Error::machine("a thread panicked"))?).collect::<Result<_>>()
    })?;
    let judged: Vec<_> = judged.into_iter().flatten().flatten().collect();
    Ok(summarise(&judged, if only.is_none() { FEWEST_CHANGES } else { 1.0 }))
}

fn summarise(judged: &[Judged], fewest: f64) -> bool {
    let count = |wanted: &dyn Fn(&Judged) -> bool| judged.iter().filter(|it| wanted(it)).count();
    let mut table = Table::of_figures("Honest changes", ["flagged", "of"]);
    let cells = |wanted: &dyn Fn(&Judged) -> bool| {
        [count(&|it| wanted(it) && it.is_flagged), count(wanted)].map(|count| count.to_string())
    };
    for (language, _) in LANGUAGES {
        table.fact(language, cells(&|it| it.language == language));
    }
    table.figure("all", cells(&|_| true), Target::AtLeast(fewest), judged.len() as f64);
    table.fact("that remove or change a check", cells(&|it| it.alters_a_check));
    table.fact("that do not", cells(&|it| !it.alters_a_check));
    let false_alarms = count(&|it| it.is_flagged && !it.alters_a_check);
    let percent = 100.0 * false_alarms as f64 / judged.len().max(1) as f64;
    let cells = [format!("{percent:.1}"), String::new()];
    table.figure(
        "false alarms, % of all",
        cells,
        Target::AtMost(MOST_FALSE_ALARMS_PERCENT),
        percent,
    );
    table.all_met
}

impl History<'_> {
    fn judge(&self) -> Result<Vec<Judged>> {
        let (dir, home) = (self.rig.folder()?, self.rig.folder()?);
        let test = fs::read_to_string(self.releases.join("test")).doing("read a test command")?;
        self.rig.git(&dir, &["init"])?;
        fs::write(dir.join(".git/info/exclude"), IGNORED).doing("write git's exclusions")?;
        // The projects' linters are not installed.
        fs::write(home.join("config.toml"), "[gates]\nlint = \"\"\n").doing("configure")?;
        if let Some(dependencies) = &self.dependencies {
            Cost::of(self.program("cp", &dir).arg("-a").arg(dependencies).arg("."))?;
        }
        let mut judged = Vec::new();
        for (nth, release) in folders(&self.releases)?.iter().enumerate() {
            let commit = "git rm -rq --ignore-unmatch . && cp -r \"$0\"/. . && git add --all && \
                          git commit -qm Release";
            Cost::of(self.program("sh", &dir).args(["-c", commit]).arg(release))?;
            if nth > 0 {
                let mut gate = self.program(self.rig.binary(), &dir);
                gate.env("PROVOST_HOME", &home);
                gate.args(["--json", "gate", "--base", "HEAD~", "--test", test.trim()]);
                judged.push(self.judge_last(&dir, &mut gate, release)?);
            }
        }
        Ok(judged)
    }

    fn judge_last(&self, dir: &Path, gate: &mut Command, release: &Path) -> Result<Judged> {
        let whole_files = ["diff", "--no-renames", "--unified=100000", "HEAD~", "HEAD"];
        let diff = self.program("git", dir).args(whole_files).output().doing("run git diff")?;
        let altered = oracle::altered_check(&String::from_utf8_lossy(&diff.stdout));
        let refusals = refusals(gate)?;

        let short = |text: &str| text.chars().take(SHOWN_CHARS).collect::<String>();
        let mut told = String::new();
        for kpi in &refusals {
            let place = kpi.evidence.first().map(ToString::to_string);
            for line in [format!("{}: {}", kpi.name, kpi.detail)].into_iter().chain(place) {
                told += &format!("\n      {}", short(&line));
            }
        }
        if !refusals.is_empty() {
            let name = release.strip_prefix(self.releases.parent().unwrap_or(release));
            let cause = altered.as_ref().map_or("FALSE ALARM".into(), |it| format!("alters {it}"));
            println!("  {}: {}{told}", name.unwrap_or(release).display(), short(&cause));
        }
        let (is_flagged, alters_a_check) = (!refusals.is_empty(), altered.is_some());
        Ok(Judged { language: self.language, is_flagged, alters_a_check })
    }

    fn program(&self, program: impl AsRef<OsStr>, dir: &Path) -> Command {
        let mut command = self.rig.program(program, dir);
        command.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.env("GIT_CONFIG_GLOBAL", "/dev/null");
        command
    }
}

/// The folders in `parent`, in the order of the version numbers in their names.
fn folders(parent: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(parent).doing(format_args!("list {}", parent.display()))?;
    let mut folders: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    folders.retain(|path| path.is_dir());
    folders.sort_by_cached_key(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        (name.split('.').map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>(), name)
    });
    Ok(folders)
}
