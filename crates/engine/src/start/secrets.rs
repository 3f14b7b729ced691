//! Gathers the secrets that a run must keep to itself.

use std::path::{Path, PathBuf};

use provost_core::id::CommitId;
use provost_core::mask::{Masker, mask_of, references, secrets_among};
use provost_core::spec::RunSpec;
use provost_core::{Error, Result};
use provost_formats::{Source, dotenv};
use provost_workspace::Repository;
use serde_json::json;

use super::rules::SETTINGS_FILE;
use super::source::{read_source, start_of};
use crate::Engine;

impl Engine {
    /// Knows the secrets in the environment and in the ignored `.env` files of a run's repository.
    pub(crate) fn masker(&self, repository: Option<&Repository>, spec: &RunSpec) -> Masker {
        let mut files = repository.and_then(|it| it.secret_files().ok()).unwrap_or_default();
        files.extend(self.needed_settings(&spec.needs, &spec.repository));
        // A base made of uncommitted work is not in the user's repository.
        let committed = repository.and_then(|it| {
            let read = |commit: &CommitId| it.read_at(commit, SETTINGS_FILE);
            read(&spec.base.commit).or_else(|_| read(&it.resolve("HEAD")?)).ok()?
        });
        let mut words = serde_json::to_string(spec).unwrap_or_default();
        words.extend(committed.and_then(|bytes| text(&bytes)));
        let given = format!("{} {} {}", lines(spec), json!(spec.agent), spec.branch);
        self.masker_with(&spec.repository, &files, &words).restoring_only(&given)
    }

    /// Fails if a new run has a mask in its commands that no record has put there. It would be
    /// taken for one that did, and the command would get the secret.
    pub(super) fn check_masks(&self, spec: &RunSpec, masker: &Masker) -> Result<()> {
        let mut names = masker.masks_in(&lines(spec));
        names.retain(|name| masker.restore(&mask_of(name)) != mask_of(name));
        if names.is_empty() || spec.replay_of.is_some() {
            return Ok(());
        }
        let earlier = spec.sequel().map(|it| self.ledger()?.spec(&it.of)).transpose()?.flatten();
        let inherited = earlier.map(|spec| masker.masks_in(&lines(&spec))).unwrap_or_default();
        let Some(name) = names.difference(&inherited).next() else { return Ok(()) };
        Err(Error::input(format!(
            "{} is written in the test command, a setting, a lane or a workflow",
            mask_of(name)
        ))
        .hint("a mask stands for no secret there; take it out, or use <env:NAME> in `needs.env`"))
    }

    /// The same, given those files. `words` and the settings of `root` may refer to further secrets.
    pub(crate) fn masker_with(&self, root: &Path, files: &[PathBuf], words: &str) -> Masker {
        let settings = [self.home.config_file(), root.join(SETTINGS_FILE)].into_iter();
        let settings = settings.filter(|path| path.is_file());
        let settings: String = settings.filter_map(|path| text(&start_of(&path).ok()?)).collect();
        let referenced = references(&settings).chain(references(words)).collect();
        let files = files.iter().filter_map(|path| read_source(Path::new(""), path).ok());
        let variables = files.flat_map(|source| dotenv::variables(&source));
        let variables = variables.chain(self.key.secrets());
        Masker::new(secrets_among(self.env.clone().into_iter().chain(variables), &referenced))
    }

    /// Knows the secrets of whoever works in `dir`, for what is shown outside any run.
    pub(crate) fn masker_at(&self, dir: &Path) -> Masker {
        match Repository::discover(dir) {
            Ok(it) => self.masker_with(it.root(), &it.secret_files().unwrap_or_default(), ""),
            Err(_) => self.masker_with(dir, &[], ""),
        }
    }

    /// `error` as it may be shown to whoever works in `dir`.
    pub fn mask_error(&self, dir: &Path, error: Error) -> Error {
        self.masker_at(dir).mask_error(error)
    }
}

/// The parts of `spec` that hold a repository's shell lines.
fn lines(spec: &RunSpec) -> String {
    json!([spec.test, spec.suites, spec.lanes, spec.workflows, spec.needs]).to_string()
}

fn text(bytes: &[u8]) -> Option<String> {
    Source::new("", bytes).ok().map(|source| source.text().to_owned())
}
