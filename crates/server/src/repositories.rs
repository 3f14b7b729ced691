//! The repositories that the server was given. A request can name no other.

use std::path::{Path, PathBuf};

use provost_core::error::did_you_mean;
use provost_core::{Error, Result};
use provost_workspace::Repository;

use crate::problem::Problem;

/// One repository that is served.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Served {
    /// What requests call it: its folder's name, or its whole path where two have the same.
    pub name: String,
    /// The top of its working tree.
    pub root: PathBuf,
}

/// There is at least one.
pub(crate) struct Repositories(Vec<Served>);

impl Repositories {
    /// The repositories around `folders`.
    pub(crate) fn around(folders: &[PathBuf]) -> Result<Self> {
        let mut roots = Vec::new();
        for folder in folders {
            if !folder.is_dir() {
                return Err(Error::input(format!("there is no folder {}", folder.display()))
                    .hint("check --repo, and `repositories` under [serve]"));
            }
            let root = Repository::discover(folder)?.root().to_owned();
            roots.extend((!roots.contains(&root)).then_some(root));
        }
        let serve = |root: &PathBuf| {
            let namesakes = roots.iter().filter(|other| other.file_name() == root.file_name());
            let name = root.file_name().filter(|_| namesakes.count() == 1);
            let name = name.unwrap_or(root.as_os_str()).to_string_lossy().into_owned();
            Served { name, root: root.clone() }
        };
        Ok(Self(roots.iter().map(serve).collect()))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Served> {
        self.0.iter()
    }

    /// The one with this name or root, or else the first.
    ///
    /// The name is only compared, so a request learns nothing of the disk.
    pub(crate) fn named(&self, name: Option<&str>) -> Result<&Served, Problem> {
        let is_meant =
            |it: &&Served| name.is_none_or(|name| it.name == name || it.root == Path::new(name));
        self.iter().find(is_meant).ok_or_else(|| {
            let name = name.unwrap_or_default();
            Problem::forbidden(format!("the server was given no repository `{name}`"))
                .hint(did_you_mean(name, self.iter().map(|it| it.name.as_str())))
        })
    }
}
