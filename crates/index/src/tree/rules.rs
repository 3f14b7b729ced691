//! The ignore rules that hold in a folder. They are compiled only if a folder has to be listed.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Folder;
use crate::store::seal::fingerprint;

/// What is no project's own code, or is secret, even where nobody has said so.
const USUAL: &str = "node_modules/\n__pycache__/\n*.egg-info/\n.hg/\n.jj/\n.svn/\n.tox/\n.nox/\n\
.env\n.env.*\n";

/// Files that mark their folder as a cache or a virtual environment.
pub(super) const MARKS: [&str; 3] = ["CACHEDIR.TAG", ".rustc_info.json", "pyvenv.cfg"];

/// The rules of one file, over those of the folders above.
pub(super) struct Rules {
    above: Option<Arc<Rules>>,
    /// The length of the path of their folder.
    prefix: usize,
    text: String,
    compiled: OnceLock<Gitignore>,
    /// Differs if any of the rules do.
    pub(super) fingerprint: u64,
}

impl Rules {
    /// The rules that hold before any `.gitignore`. Their fingerprint covers the hidden folders.
    pub(super) fn outermost(tree: &Folder) -> Arc<Self> {
        let text = USUAL.to_owned() + &read(tree, ".git/info/exclude");
        let fingerprint = fingerprint((&text, &tree.hidden));
        Arc::new(Self { above: None, prefix: 0, text, compiled: OnceLock::new(), fingerprint })
    }

    /// These rules, and over them the `.gitignore` of `folder`.
    pub(super) fn enter(self: &Arc<Self>, tree: &Folder, folder: &str) -> Arc<Self> {
        let (prefix, text) = (folder.len(), read(tree, &format!("{folder}.gitignore")));
        let (above, compiled) = (Some(self.clone()), OnceLock::new());
        let fingerprint = fingerprint((self.fingerprint, prefix, &text));
        Arc::new(Self { above, prefix, text, compiled, fingerprint })
    }

    pub(super) fn ignore(&self, path: &str, is_folder: bool) -> bool {
        std::iter::successors(Some(self), |rules| rules.above.as_deref())
            .map(|rules| rules.compiled().matched(&path[rules.prefix..], is_folder))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }

    fn compiled(&self) -> &Gitignore {
        self.compiled.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(".");
            for line in self.text.lines() {
                // To git too, a malformed pattern matches nothing.
                let _ = builder.add_line(None, line);
            }
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        })
    }
}

/// Whether a scan would not enter the folder at `path`.
pub(super) fn ignores(tree: &Folder, path: &Path) -> bool {
    let (mut rules, mut folder) = (Rules::outermost(tree), String::new());
    path.iter().any(|name| {
        rules = rules.enter(tree, &folder);
        folder += &name.to_string_lossy();
        let ignored = rules.ignore(&folder, true);
        folder.push('/');
        ignored || MARKS.iter().any(|mark| tree.dir.exists(format!("{folder}{mark}")))
    })
}

fn read(tree: &Folder, path: &str) -> String {
    tree.read(path).map(|bytes| super::text::decode(&bytes).0.into_owned()).unwrap_or_default()
}
