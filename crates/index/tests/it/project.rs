//! A folder with an index of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use provost_index::facts::Mention;
use provost_index::store::Index;
use provost_index::tree::Tree;
use provost_index::view::View;
use provost_index::words;
use tempfile::TempDir;

pub(crate) struct Project {
    pub(crate) dir: TempDir,
    pub(crate) index: Index,
    _home: TempDir,
}

impl Project {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let (dir, home) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let project =
            Self { dir, index: Index::open(home.path().join("it")).unwrap(), _home: home };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// Another tree on the same index.
    pub(crate) fn beside(&self, files: &[(&str, &str)]) -> Self {
        Self { index: self.index.clone(), ..Self::with(files) }
    }

    pub(crate) fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(path)
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    pub(crate) fn tree(&self) -> Tree {
        Tree::folder(self.dir.path()).unwrap()
    }

    pub(crate) fn view(&self) -> View {
        self.index.refresh(&self.tree(), &|_| ()).unwrap()
    }

    /// A view made once the files are old enough for their times to be trusted.
    pub(crate) fn settled(&self) -> View {
        std::thread::sleep(Duration::from_millis(50));
        self.view()
    }

    pub(crate) fn stored(&self, extension: &str) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.index.folder()).unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
    }
}

pub(crate) fn paths(view: &View) -> Vec<&str> {
    view.files().iter().map(|file| file.path.as_str()).collect()
}

pub(crate) fn defining(view: &View, name: &str) -> Vec<String> {
    let files = view.mentioning(Mention::Defines, name).into_iter();
    files.map(|id| view.file(id).path.clone()).collect()
}

pub(crate) fn having(view: &View, word: &str) -> Vec<String> {
    let mut postings = Vec::new();
    words::each(word, |word| postings.extend(view.postings(word)));
    postings.iter().map(|posting| view.file(posting.file).path.clone()).collect()
}
