//! Finds the JUnit XML and TAP files that a test command has just written.

use std::io::{self, Read};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use provost_core::Result;
use provost_core::scope::Scope;

use crate::runners;
use crate::site::Shell;
use crate::suite::{Suite, Suites};

const LARGEST_REPORT: u64 = 64 << 20;

/// The most by which the kernel's stamp on a file lags behind the clock.
const TICK: Duration = Duration::from_millis(10);

/// Folders with many files and no report.
const BARREN: [&str; 6] =
    [".git", ".fingerprint", "__pycache__", "incremental", "node_modules", "site-packages"];

/// What a command wrote of its tests.
#[derive(Default)]
pub(crate) struct Reports {
    /// One for each file.
    pub(crate) suites: Vec<Suite>,
    /// The report that was to be written, if none was.
    pub(crate) missing: Option<String>,
}

/// The search for the reports of one command.
pub(crate) struct Search<'a> {
    setting: Option<&'a Scope>,
    /// The `.xml` and `.tap` files in the command's line.
    named: Vec<&'a str>,
    since: SystemTime,
}

impl<'a> Search<'a> {
    /// Comes right before the command: no file from before counts.
    pub(crate) fn begin(line: &'a str, setting: Option<&'a Scope>) -> Self {
        let since = SystemTime::now();
        std::thread::sleep(TICK);
        let named = pattern!(r"(?i)([\w./$@+-]*\w\.(?:xml|tap))(?:$|[^\w./-])")
            .captures_iter(line)
            .map(|found| found.extract::<1>().1[0])
            .filter(|path| path.starts_with("/tmp/") || !path.starts_with('/'))
            .collect();
        Self { setting: setting.filter(|globs| !globs.is_empty()), named, since }
    }

    /// Whether the settings say that there are reports.
    pub(crate) fn is_demanded(&self) -> bool {
        self.setting.is_some()
    }

    /// Whether the settings or the command speak of a report.
    pub(crate) fn is_announced(&self) -> bool {
        self.is_demanded() || !self.named.is_empty()
    }

    /// Reads the reports, once the command has ended.
    pub(crate) fn finish(&self, shell: &dyn Shell) -> Result<Reports> {
        let files = shell.files();
        let all = paths_in(files);
        let all = all.iter().map(String::as_str);
        let candidates: Vec<_> = match self.setting {
            Some(globs) => globs.partition(all).0,
            None => all.filter(|path| pattern!(r"(?i)\.(xml|tap)$").is_match(path)).collect(),
        };
        let mut suites = Suites::default();
        for path in candidates.iter().filter(|path| self.is_fresh(files, path)) {
            let report = match text_of(files, path) {
                Ok(text) => runners::read_file(path, &shell.mask(&text)),
                Err(why) => Some(Suite::broken(format!("{path} cannot be read: {why}"))),
            };
            if report.is_some_and(|report| !suites.add(report.kept_in(path))) {
                break;
            }
        }
        let mut suites = suites.list;
        // The sandbox's `/tmp` starts empty, and only its own programs see it.
        for path in self.named.iter().filter(|path| path.starts_with("/tmp/")) {
            suites
                .extend(runners::read_file(path, &shell.run(&format!("cat {path}"), &[])?.output));
        }
        let missing = match self.setting {
            _ if !suites.is_empty() => None,
            Some(globs) => Some(globs.globs().join(", ")),
            None => (self.named.iter())
                .find(|named| !is_other_xml(files, &candidates, named))
                .map(|named| (*named).to_owned()),
        };
        Ok(Reports { suites, missing })
    }

    fn is_fresh(&self, files: &Dir, path: &str) -> bool {
        let written = files.symlink_metadata(path).and_then(|file| file.modified());
        written.is_ok_and(|time| (self.since..=SystemTime::now()).contains(&time.into_std()))
    }
}

/// Whether `named` is a file such as `pom.xml` or `coverage.xml`, wherever the command went for it.
fn is_other_xml(files: &Dir, paths: &[&str], named: &str) -> bool {
    let mut namesakes =
        paths.iter().filter(|path| path.rsplit('/').next() == named.rsplit('/').next());
    namesakes.any(|path| text_of(files, path).is_ok_and(|text| runners::is_other_xml(&text)))
}

/// The regular files under `top`, in order.
fn paths_in(top: &Dir) -> Vec<String> {
    let (mut paths, mut pending) = (Vec::new(), vec![String::new()]);
    while let Some(folder) = pending.pop() {
        for entry in top.read_dir(format!("./{folder}")).into_iter().flatten().flatten() {
            let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else {
                continue;
            };
            if kind.is_file() {
                paths.push(format!("{folder}{name}"));
            } else if kind.is_dir() && !BARREN.contains(&name.as_str()) {
                pending.push(format!("{folder}{name}/"));
            }
        }
    }
    paths.sort();
    paths
}

/// A file in UTF-8, or in UTF-16 with a byte order mark.
fn text_of(files: &Dir, path: &str) -> io::Result<String> {
    // What the command left running could have put a pipe there.
    let file =
        files.open_with(path, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))?;
    let mut bytes = Vec::new();
    if file.take(LARGEST_REPORT + 1).read_to_end(&mut bytes)? as u64 > LARGEST_REPORT {
        return Err(io::Error::other(format!("it is over {} MiB", LARGEST_REPORT >> 20)));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
