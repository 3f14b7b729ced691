//! Names the tests of a base that only the sandbox keeps from passing.
//!
//! What their output complains of is held against what the machine has. They never run unconfined.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use provost_core::needs::{Needs, OnBlocked};
use provost_core::{Error, Result};
use provost_formats::dotenv;
use provost_formats::needs::Addition;
use provost_gates::TestRun;
use provost_gates::blocked::{Lack, are_too_many, lacks, ports_in_tests};
use provost_workspace::Repository;
use serde::Serialize;

use super::Step;
use crate::needs::{is_committed, with_key};
use crate::start::read_source;

/// Services that are worth naming even while they do not run on this machine.
const KNOWN_PORTS: [(u16, &str); 6] = [
    (3306, "MySQL"),
    (5672, "RabbitMQ"),
    (6379, "Redis"),
    (9200, "Elasticsearch"),
    (11211, "Memcached"),
    (27017, "MongoDB"),
];

/// How the variables begin that are about the user's session, and that no test should want.
const AMBIENT: [&str; 9] =
    ["CI", "DISPLAY", "OLDPWD", "PROVOST_", "PWD", "SHELL", "SHLVL", "SSH_", "XDG_"];

/// Names under these lead nowhere outside the sandbox either.
const RESERVED: [&str; 4] = [".example", ".invalid", ".localhost", ".test"];

const MOST_NAMED: usize = 3;

/// What keeps tests of a base from passing in a sandbox.
#[derive(Debug, Clone, Serialize)]
pub struct Blocked {
    /// Each thing that they lack.
    pub needs: Vec<Unmet>,
    /// The settings that would give it to them.
    pub setting: String,
    /// Whether a run stops for it.
    pub stops: bool,
}

/// One thing that tests lack.
#[derive(Debug, Clone, Serialize)]
pub struct Unmet {
    /// What, in words.
    pub need: String,
    /// The tests that failed for it. There is none if it kept them from starting.
    pub tests: BTreeSet<String>,
}

/// A variable that one of the repository's ignored `.env` files sets.
struct Filed {
    file: PathBuf,
    name: String,
    value: String,
}

impl Step {
    /// Fails if the run is to stop for the blocked tests in a base's `output`, and else returns a
    /// notice of any. There are no `results` while the tests still run.
    pub(super) fn blocked(
        &self,
        output: &str,
        results: Option<&TestRun>,
    ) -> Result<Option<String>> {
        let policy = self.run.spec.needs.on_blocked;
        let Some(blocked) = self.find_blocked(output, results, policy) else { return Ok(None) };
        let (what, fix) = (blocked.to_string(), blocked.fix());
        match blocked.stops {
            true => Err(Error::machine(what).hint(fix)),
            false => {
                Ok(Some(format!("{what}\nThey count as failures in this run. To run them, {fix}")))
            }
        }
    }

    pub(super) fn find_blocked(
        &self,
        output: &str,
        results: Option<&TestRun>,
        policy: Option<OnBlocked>,
    ) -> Option<Blocked> {
        if results.is_some_and(|run| run.passed() || run.has_no_tests()) {
            return None;
        }
        let failed = results.map(TestRun::failed_names).unwrap_or_default();
        let mut addition = Addition::to(&self.run.spec.needs);
        let (mut verdicts, mut unmet) = (BTreeMap::new(), BTreeMap::<_, BTreeSet<_>>::new());
        let filed = LazyCell::new(|| self.filed_variables());
        let (mut blocked, mut is_sure) = (BTreeSet::new(), false);
        for (lack, test) in lacks(output, &failed) {
            let is_guess = lack == Lack::Server;
            let judge = |lack: &Lack| self.withheld(lack, &filed, &mut addition);
            if let Some(need) = verdicts.entry(lack).or_insert_with_key(judge) {
                unmet.entry(need.clone()).or_default().extend(test.map(str::to_owned));
                blocked.extend(test.filter(|_| !is_guess));
                is_sure |= !is_guess;
            }
        }
        let stops = match policy {
            _ if results.is_some_and(|run| run.cannot_start().is_some()) => true,
            Some(policy) => policy == OnBlocked::Stop,
            None => {
                is_sure && results.is_some_and(|run| are_too_many(blocked.len(), run, self.lane()))
            }
        };
        let needs: Vec<_> = unmet.into_iter().map(|(need, tests)| Unmet { need, tests }).collect();
        (!needs.is_empty()).then(|| Blocked { needs, setting: addition.to_string(), stops })
    }

    /// If it is the sandbox that withholds `lack`, says what that is, and adds it to the settings.
    fn withheld(
        &self,
        lack: &Lack,
        filed: &LazyCell<Vec<Filed>, impl FnOnce() -> Vec<Filed>>,
        addition: &mut Addition,
    ) -> Option<String> {
        let needs: &Needs = &self.run.spec.needs;
        let is_free = |port: u16| !needs.ports().any(|taken| taken == port);
        let providers = self.run.gateway.providers();
        let is_no_model = |port: u16| providers.at_local_port(port).is_none();
        match lack {
            Lack::Postgres(port) if is_free(*port) && *port >= 1024 => {
                addition.postgres().port = *port;
                Some("PostgreSQL".to_owned())
            }
            Lack::Port(port) if is_free(*port) && is_no_model(*port) => {
                let known = KNOWN_PORTS.iter().find(|(known, _)| known == port).map(|it| it.1);
                let what =
                    known.or(provost_sandbox::ports_in_use().get(port).map(|_| "your server"))?;
                addition.forward(*port);
                Some(format!("{what} on port {port}"))
            }
            Lack::Server => {
                let named = ports_in_tests(&self.run.store, &self.task.base.tree).ok()?;
                let served = &named & &provost_sandbox::ports_in_use();
                let port = served.into_iter().find(|port| is_free(*port) && is_no_model(*port))?;
                addition.forward(port);
                Some(format!("a server, perhaps yours on port {port}"))
            }
            Lack::Role(user) if needs.postgres.as_ref().is_some_and(|it| it.user != *user) => {
                addition.postgres().user.clone_from(user);
                Some(format!("the PostgreSQL role {user}"))
            }
            Lack::Database(name)
                if needs.postgres.as_ref().is_some_and(|it| it.database != *name) =>
            {
                addition.postgres().database.clone_from(name);
                Some(format!("the PostgreSQL database {name}"))
            }
            Lack::Variable(name) if self.is_unset_inside(name) => {
                let (engine, root) = (&self.run.engine, &self.run.spec.repository);
                let own = engine.env.get(name).filter(|value| !value.is_empty());
                let filed = filed.iter().find(|filed| filed.name == *name);
                let value = own.or(filed.map(|filed| &filed.value))?;
                // The user's own database is no place for an agent.
                if name == "DATABASE_URL" && value.starts_with("postgres") {
                    addition.postgres();
                    return Some("PostgreSQL".to_owned());
                }
                let is_keyless = |it: &&Filed| with_key(&it.file, providers).is_none();
                if let (None, Some(filed)) = (own, filed.filter(is_keyless)) {
                    return self.withheld_file(filed.file.strip_prefix(root).ok()?, addition);
                }
                let is_key = providers.has_key_in(value);
                addition
                    .variable(name, if is_key { "test".into() } else { format!("<env:{name}>") });
                Some(format!("the variable {name}"))
            }
            Lack::File(path) => self.withheld_file(Path::new(path), addition),
            Lack::Host(host) if !RESERVED.iter().any(|ending| host.ends_with(ending)) => {
                let is_granted = |grant: &String| grant.split(':').next() == Some(host);
                (!self.lane().hosts.iter().any(is_granted)).then(|| {
                    addition.host(host);
                    format!("the host {host}")
                })
            }
            _ => None,
        }
    }

    fn is_unset_inside(&self, name: &str) -> bool {
        let needs = &self.run.spec.needs;
        let is_ambient =
            |start: &&str| *start == name || start.ends_with('_') && name.starts_with(start);
        let of_postgres = needs.postgres.iter().flat_map(provost_gates::postgres::environment);
        let mut given = of_postgres.chain(provost_gates::environment());
        !(AMBIENT.iter().any(is_ambient)
            || self.run.host.env().contains_key(name)
            || needs.env.contains_key(name)
            || given.any(|(given, _)| given == name))
    }

    fn withheld_file(&self, written: &Path, addition: &mut Addition) -> Option<String> {
        let run = &self.run;
        let path: PathBuf = run.spec.repository.join(written).components().collect();
        if path.iter().any(|part| part == ".." || part == ".git") {
            return None;
        }
        let spelt = match path.strip_prefix(&run.spec.repository) {
            Ok(inside) => {
                let is_left_out = path.is_file()
                    && !is_committed(&run.store, &self.task.base.tree, inside).ok()?;
                is_left_out.then(|| inside.to_owned())?
            }
            Err(_) => {
                let home = run.engine.env.get("HOME");
                let at_home = home.and_then(|home| path.strip_prefix(home).ok());
                let spelt = at_home.map_or_else(|| path.clone(), |rest| Path::new("~").join(rest));
                (path.is_file() && run.host.withholds(&path)).then_some(spelt)?
            }
        };
        (!run.spec.needs.files.contains(&spelt)).then(|| {
            addition.file(&spelt);
            format!("the file {}", spelt.display())
        })
    }

    /// Those of a file for tests come first.
    fn filed_variables(&self) -> Vec<Filed> {
        let repository = Repository::discover(&self.run.spec.repository);
        let mut files = repository.and_then(|it| it.secret_files()).unwrap_or_default();
        files.sort_by_key(|it| {
            !it.file_name().is_some_and(|it| it.to_string_lossy().contains("test"))
        });
        let read = |file: PathBuf| {
            let source = read_source(Path::new(""), &file).ok()?;
            let variables = dotenv::variables(&source).into_iter();
            Some(variables.map(move |(name, value)| Filed { file: file.clone(), name, value }))
        };
        files.into_iter().filter_map(read).flatten().collect()
    }
}

impl Blocked {
    /// What the user can do.
    pub fn fix(&self) -> String {
        let setting: Vec<_> = self.setting.lines().map(|line| format!("    {line}")).collect();
        format!(
            "put this in provost.toml, commit it, run `provost trust`, and resume or start anew:\n{}",
            setting.join("\n")
        )
    }
}

impl std::fmt::Display for Blocked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the sandbox blocks tests, before any change:")?;
        self.needs.iter().try_for_each(|unmet| write!(f, "\n  {unmet}"))
    }
}

impl std::fmt::Display for Unmet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let named: Vec<_> = self.tests.iter().take(MOST_NAMED).map(String::as_str).collect();
        let (need, named) = (&self.need, named.join(", "));
        match self.tests.len() {
            0 => write!(f, "the tests need {need}"),
            1 => write!(f, "{named} needs {need}"),
            2..=MOST_NAMED => write!(f, "{named} need {need}"),
            all => write!(f, "{named} and {} more need {need}", all - MOST_NAMED),
        }
    }
}
