//! Makes commits in a store as the user would: in their name, and signed if their git signs.

use std::time::Duration;

use provost_core::id::{CommitId, TreeId};
use provost_core::{Error, Result};

use crate::git::{self, Git};
use crate::objects::Objects;
use crate::{Repository, Store};

/// Time to touch a hardware key, or to type a passphrase into an agent's window.
const SIGNERS_PATIENCE: Duration = Duration::from_secs(120);

impl Repository {
    /// Whether the user's git signs each commit.
    pub fn signs(&self) -> Result<bool> {
        let answer = self.git().args(["config", "--type=bool", "commit.gpgsign"]).output()?;
        match answer.status.code() {
            Some(0 | 1) => Ok(git::text(&answer.stdout) == "true"),
            _ => Err(Error::input(format!("git says: {}", git::text(&answer.stderr)))
                .hint("set commit.gpgsign to true or false")),
        }
    }
}

impl Store {
    /// Commits a tree as the user.
    pub fn commit(&self, tree: &TreeId, parent: &CommitId, message: &str) -> Result<CommitId> {
        let message = format!("{}\n", message.replace('\0', "").trim());
        self.commit_with(|git| self.as_user(git, "AUTHOR"), tree, parent, message.into())
    }

    /// Commits a tree with the author, date and message of `original`.
    pub(crate) fn recommit(
        &self,
        original: &CommitId,
        tree: &TreeId,
        parent: &CommitId,
    ) -> Result<CommitId> {
        let show = ["log", "-1", "--date=raw", "--format=format:%an%x00%ae%x00%ad%x00%B"];
        let shown = self.git().args(show).args([original.as_str()]).run()?;
        let mut fields = shown.splitn(4, |&byte| byte == 0);
        let author = ["NAME", "EMAIL", "DATE"].into_iter().zip(fields.by_ref());
        let author: Vec<_> = author.map(|(key, value)| (key, git::path(value))).collect();
        let as_author = |git: Git| {
            author
                .iter()
                .fold(git, |git, (key, value)| git.env(&format!("GIT_AUTHOR_{key}"), value))
        };
        self.commit_with(as_author, tree, parent, fields.next().unwrap_or_default().to_vec())
    }

    /// A commit that only serves a merge, and goes on no branch.
    pub(crate) fn scratch_commit(&self, tree: &TreeId) -> Result<CommitId> {
        let git = self.as_user(self.as_user(self.git(), "AUTHOR"), "COMMITTER");
        git.args(["commit-tree", "-m", "Scratch", tree.as_str()]).line().map(CommitId::new)
    }

    /// Fails if the user's git signs commits and cannot do so now.
    pub fn check_signer(&self, base: &CommitId) -> Result<()> {
        if self.repository.signs()? {
            self.commit(&self.tree_of(base)?, base, "Try the signer")?;
        }
        Ok(())
    }

    fn as_user(&self, git: Git, role: &str) -> Git {
        let user = self.repository.identity();
        git.env(&format!("GIT_{role}_NAME"), user.name)
            .env(&format!("GIT_{role}_EMAIL"), user.email)
    }

    fn commit_with(
        &self,
        as_author: impl Fn(Git) -> Git,
        tree: &TreeId,
        parent: &CommitId,
        message: Vec<u8>,
    ) -> Result<CommitId> {
        let commit = |git| {
            let git = as_author(self.as_user(git, "COMMITTER"));
            git.args(["commit-tree", tree.as_str(), "-p", parent.as_str()]).input(message)
        };
        if !self.repository.signs()? {
            return commit(self.git()).line().map(CommitId::new);
        }
        // Only the user's own git knows their signer. Its output is diverted to the store.
        let git = self.repository.git().env("GIT_OBJECT_DIRECTORY", self.git_dir.join("objects"));
        // Git is in the background, where a question on the terminal would stop it for good.
        let git = git.env("SSH_ASKPASS_REQUIRE", "force").set("i18n.commitEncoding=UTF-8");
        let signed = commit(git).args(["--gpg-sign"]).within(SIGNERS_PATIENCE).output()?;
        let complaint = match signed.status.code() {
            Some(0) => return Ok(CommitId::new(git::text(&signed.stdout))),
            Some(_) => git::text(&signed.stderr).split_whitespace().collect::<Vec<_>>().join(" "),
            None => format!("the signer did not answer within {SIGNERS_PATIENCE:?}"),
        };
        let error =
            Error::machine(format!("commit.gpgsign is on, and git cannot sign: {complaint}"));
        Err(error.hint(
            "check user.signingkey and gpg.format, and unlock the key in ssh-agent or gpg-agent; \
             `git config commit.gpgsign false` turns signing off here",
        ))
    }
}
