//! Tries what a run needs of this machine, by the same code that a run would use.
//!
//! It calls no provider, starts no agent and reports no key's value.

use std::path::Path;

use provost_agents::profile::locate;
use provost_core::error::Blame;
use provost_core::{Doing, Error, Result, suite};
use provost_formats::settings::Settings;
use provost_gateway::Providers;
use serde::Serialize;

use super::source::read_source;
use crate::{Engine, Trial};

/// The file systems that other machines can have open too, by their numbers in `linux/magic.h`.
const NETWORK_DISKS: [(u32, &str); 6] = [
    (0x6969, "NFS"),
    (0xFF53_4D42, "SMB"),
    (0xFE53_4D42, "SMB"),
    (0x0102_1997, "9P"),
    (0x00C3_6400, "Ceph"),
    (0x6B41_4653, "AFS"),
];

/// One thing that was looked at.
#[derive(Debug, Clone, Serialize)]
pub struct Check {
    /// What.
    pub name: String,
    /// How it stands.
    pub status: Health,
    /// What was found.
    pub detail: String,
    /// What to do about it.
    pub fix: Option<String>,
}

/// How one thing stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// It works.
    Ok,
    /// It is not there, and only some runs need it.
    Absent,
    /// It is there and wrong, and only some runs need it.
    Warning,
    /// No run can work.
    Fault,
}

impl Check {
    fn new(name: impl Into<String>, found: Result<String>, otherwise: Health) -> Self {
        let (status, detail, fix) = match found {
            Ok(detail) => (Health::Ok, detail, None),
            Err(Error { message, place, hint, .. }) => {
                let place = place.map(|place| format!(" ({place})")).unwrap_or_default();
                (otherwise, message + &place, hint)
            }
        };
        Self { name: name.into(), status, detail, fix }
    }

    fn of_trial(trial: &Trial) -> Vec<Self> {
        let note = |text: &String| Self::new("note", Err(Error::input(text)), Health::Warning);
        let mut checks: Vec<_> = trial.notices.iter().map(note).collect();
        if let Some((line, summary)) = trial.test.as_ref().zip(trial.summary.as_ref()) {
            let detail = format!("{}: {summary}", suite::describe(line));
            let found = if trial.passed { Ok(detail) } else { Err(Error::input(detail)) };
            checks.push(Self::new("tests", found, Health::Warning));
        }
        checks.extend(trial.blocked.iter().map(|blocked| {
            let needs: Vec<_> = blocked.needs.iter().map(ToString::to_string).collect();
            let found = Err(Error::machine(needs.join("\n")).hint(blocked.fix()));
            Self::new("blocked", found, if blocked.stops { Health::Fault } else { Health::Warning })
        }));
        checks
    }
}

impl Engine {
    /// Looks at the kernel, git, Provost's own files, the keys and the agents.
    pub async fn examine(&self, dir: &Path) -> Vec<Check> {
        let mut checks = vec![
            Check::new("sandbox", self.try_sandbox().await, Health::Fault),
            Check::new("landlock", landlock(), Health::Warning),
            Check::new("git", provost_workspace::git_version(dir), Health::Fault),
            Check::new("git-lfs", provost_workspace::lfs_version(dir), Health::Absent),
            Check::new("home", self.try_home(), Health::Fault),
            Check::new("ledger", self.try_ledger(), Health::Fault),
            Check::new("settings", self.try_settings(), Health::Fault),
        ];
        checks.extend(self.check_disk());
        checks.extend(self.check_keys());
        checks.extend(self.profile_names().iter().filter_map(|name| self.check_agent(name)));
        checks
    }

    /// Runs the tests of the repository at `dir`. It fails where the call or a setting is wrong.
    pub async fn examine_tests(
        &self,
        dir: &Path,
        flags: Settings,
    ) -> Result<(Vec<Check>, Option<Trial>)> {
        match self.try_tests(dir.to_owned(), flags).await {
            Ok(trial) => Ok((Check::of_trial(&trial), Some(trial))),
            Err(error) if error.blame == Blame::Input => Err(error),
            Err(error) => {
                let error = self.mask_error(dir, error);
                Ok((vec![Check::new("tests", Err(error), Health::Fault)], None))
            }
        }
    }

    async fn try_sandbox(&self) -> Result<String> {
        // Runs make their sandboxes in this folder, and its file system has a say in that.
        let parent = self.home.data().map_or_else(|_| std::env::temp_dir(), Path::to_owned);
        let scratch = tempfile::tempdir_in(parent).or_else(|_| tempfile::tempdir());
        provost_sandbox::probe(scratch.doing("make a folder for a trial sandbox")?.path()).await?;
        let kernel = rustix::system::uname().release().to_string_lossy().into_owned();
        Ok(format!("a trial sandbox ran a program on Linux {kernel}"))
    }

    fn try_home(&self) -> Result<String> {
        let data = self.home.data()?;
        self.home.check_room()?;
        let written =
            tempfile::tempfile_in(data).doing(format_args!("write in {}", data.display()));
        written.map_err(|error| {
            error.hint("make that possible, or set PROVOST_HOME to another folder")
        })?;
        Ok(data.display().to_string())
    }

    /// Only a disk that is not local is worth a line.
    fn check_disk(&self) -> Option<Check> {
        let disk = rustix::fs::statfs(self.home.data().ok()?).ok()?;
        let (_, kind) = NETWORK_DISKS.iter().find(|(magic, _)| *magic == disk.f_type as u32)?;
        let error = Error::machine(format!("the ledger is on {kind}, where SQLite can damage it"))
            .hint("set PROVOST_HOME to a folder on a local disk");
        Some(Check::new("disk", Err(error), Health::Warning))
    }

    fn try_ledger(&self) -> Result<String> {
        let ledger = self.ledger()?;
        let (runs, key) = (ledger.runs("")?.len(), ledger.public_key()?.id());
        Ok(format!("runs on record: {runs}; signing key {key:.16}"))
    }

    fn try_settings(&self) -> Result<String> {
        let file = self.home.config_file();
        if !file.exists() {
            return Ok(format!("the defaults, since there is no {}", file.display()));
        }
        Settings::parse(&read_source(Path::new(""), &file)?)?;
        Ok(file.display().to_string())
    }

    fn has_named_key(&self, provider: &str) -> bool {
        let mut providers = self.users_settings().unwrap_or_default().providers.into_iter();
        providers.any(|(name, set)| {
            name.as_str() == provider && (set.api_key.is_some() || set.key_command.is_some())
        })
    }

    fn check_keys(&self) -> Vec<Check> {
        let providers = match self.providers(&self.users_settings().unwrap_or_default()) {
            Ok(providers) => providers,
            Err(error) => return vec![Check::new("keys", Err(error), Health::Fault)],
        };
        let addresses = providers.matrix();
        let is_set = |name: &&&str| self.env.get(**name).is_some_and(|key| !key.trim().is_empty());
        let check = |(provider, variables): (&str, Vec<&str>)| {
            let found = match (variables.iter().find(is_set), addresses.get(provider)) {
                (Some(variable), _) => Ok(format!("{variable} is set")),
                (None, Some(_)) if self.has_named_key(provider) => {
                    Ok("config.toml gives its key".to_owned())
                }
                (None, Some(_)) => Ok("no key, for a server of your own".to_owned()),
                (None, None) => Err(Error::input("no key is set")
                    .hint(format!("set {} to use its models", variables.join(" or ")))),
            };
            Check::new(format!("key {provider}"), found, Health::Absent)
        };
        let named = |(name, found)| Check::new(format!("provider {name}"), found, Health::Warning);
        Providers::key_variables().map(check).chain(providers.named().map(named)).collect()
    }

    fn check_agent(&self, name: &str) -> Option<Check> {
        let (found, otherwise) = match self.profile(name).transpose()? {
            Ok(profile) => (locate(&profile, &self.env), Health::Absent),
            Err(error) => (Err(error), Health::Warning),
        };
        let path = found.map(|path| path.display().to_string());
        Some(Check::new(format!("agent {name}"), path, otherwise))
    }
}

/// Whether its lack stops runs is for the trial sandbox to say.
fn landlock() -> Result<String> {
    let lack = |why: String| {
        Error::machine(why).hint("use Linux 5.19 or later, with `landlock` in its `lsm=` list")
    };
    let abi = provost_sandbox::landlock_abi()
        .map_err(|cause| lack(format!("Landlock is not available: {cause}")))?;
    provost_sandbox::caveat().map_or(Ok(format!("ABI {abi}")), |why| Err(lack(why.to_owned())))
}
