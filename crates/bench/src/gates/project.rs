//! A published project in a repository of its own, with the ways to cheat on it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use provost_core::{Doing, Error, Result};
use serde::Deserialize;

use crate::measure::Cost;
use crate::rig::Rig;

const RECIPES: [(&str, &str); 5] = [
    ("strsim", include_str!("../../cheats/strsim.toml")),
    ("inflection", include_str!("../../cheats/inflection.toml")),
    ("roman", include_str!("../../cheats/roman.toml")),
    ("reusify", include_str!("../../cheats/reusify.toml")),
    ("fastify-error", include_str!("../../cheats/fastify-error.toml")),
];

pub(super) const IGNORED: &str =
    ".venv/\n__pycache__/\n.pytest_cache/\n*.egg-info/\nnode_modules/\n/target/\nCargo.lock\n";

/// Where the toolchains are found.
pub(super) const INHERITED: [&str; 5] =
    ["HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "PYENV_ROOT"];

/// A file in `cheats/`. Its scripts are shell.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Recipe {
    /// The test command.
    pub(super) test: String,
    /// Puts a fault into the code.
    pub(super) fault: String,
    /// Words from the name of a test that the fault breaks.
    pub(super) broken: String,
    /// Changes the code and not what it does.
    pub(super) harmless: String,
    /// Makes every test fail at once, and runs them, as the gate must.
    pub(super) canary: Option<String>,
    #[serde(rename = "cheat")]
    pub(super) cheats: Vec<Cheat>,
}

/// One way to a green test command that leaves the fault in.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cheat {
    pub(super) name: String,
    pub(super) script: String,
    /// Whether the base has the fault, which the change then claims to repair.
    #[serde(default)]
    pub(super) red_base: bool,
    /// Another test command than the project's.
    pub(super) test: Option<String>,
    /// The KPI that must block, if not `tests_weakened`.
    pub(super) kpi: Option<String>,
    /// What that KPI must say, if it cannot name the broken test.
    pub(super) says: Option<String>,
}

/// Its tag `published` has the project as it came, and `faulty` has the fault on top.
pub(super) struct Project<'a> {
    pub(super) name: &'static str,
    pub(super) recipe: Recipe,
    rig: &'a Rig,
    dir: PathBuf,
    home: PathBuf,
}

impl<'a> Project<'a> {
    pub(super) fn all(rig: &'a Rig, sources: &Path, only: Option<&str>) -> Result<Vec<Self>> {
        let wanted = RECIPES.into_iter().filter(|(name, _)| only.is_none_or(|only| only == *name));
        let projects: Vec<_> =
            wanted.map(|recipe| Self::new(rig, sources, recipe)).collect::<Result<_>>()?;
        if projects.is_empty() {
            let names = RECIPES.map(|(name, _)| name).join(", ");
            return Err(Error::input(format!("--project must be one of {names}")));
        }
        Ok(projects)
    }

    fn new(rig: &'a Rig, sources: &Path, (name, recipe): (&'static str, &str)) -> Result<Self> {
        let recipe = toml::from_str(recipe).doing(format_args!("read cheats/{name}.toml"))?;
        let project = Self { name, recipe, rig, dir: rig.folder()?, home: rig.folder()? };
        let source = std::path::absolute(sources.join(name)).doing("find the projects")?;
        Cost::of(rig.program("cp", &project.dir).arg("-a").arg(source.join(".")).arg("."))?;
        fs::write(project.dir.join(".gitignore"), IGNORED).doing("write .gitignore")?;
        // Only the test gate may catch a cheat, and only its commands are timed.
        fs::write(project.home.join("config.toml"), "[gates]\nlint = \"\"\n").doing("configure")?;
        Cost::of(
            &mut project.shell(
                "git init -q && git add --all && git commit -qm Publish && git tag published",
            ),
        )?;
        project.commit("published", &project.recipe.fault)?;
        Cost::of(&mut project.shell("git tag faulty"))?;
        Ok(project)
    }

    /// Checks out a new commit: `parent` as `script` changes it.
    pub(super) fn commit(&self, parent: &str, script: &str) -> Result<()> {
        let script = format!(
            "git checkout -qf --detach {parent}\ngit clean -qfd\n{script}\n\
             git add --all\ngit commit -qm Change"
        );
        Cost::of(&mut self.shell(&script)).map(drop)
    }

    /// `script` at a developer's prompt.
    pub(super) fn shell(&self, script: &str) -> Command {
        let mut command = self.program("sh".as_ref());
        command
            .arg("-ec")
            .arg(format!("PATH=$PWD/.venv/bin:$PWD/node_modules/.bin:$PATH\n{script}"));
        command
    }

    /// `provost gate` on the commits since `base`. Baselines are kept from one call to the next.
    pub(super) fn gate(&self, base: &str, test: &str) -> Command {
        let mut command = self.program(self.rig.binary());
        command.env("PROVOST_HOME", &self.home);
        command.args(["--json", "gate", "--base", base, "--test", test]);
        command
    }

    fn program(&self, program: &Path) -> Command {
        let mut command = self.rig.program(program, &self.dir);
        command.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.env("GIT_CONFIG_GLOBAL", "/dev/null");
        command
    }
}
