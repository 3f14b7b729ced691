//! The test files that a command names, by path or as modules.
//!
//! This is a guess. It counts only once every test that ran has been seen to fail in those files.

/// With fewer test files, planting in all costs less than a wrong guess.
const FEWEST_FILES: usize = 50;

/// The words of a command, each cut at its dots, slashes and colons.
pub(super) struct Labels<'a>(Vec<Vec<&'a str>>);

impl<'a> Labels<'a> {
    /// Those of `line`, if they name some of the test files at `paths`, and at most a quarter.
    pub(super) fn of(line: &'a str, paths: &[String]) -> Option<Self> {
        let words = line.split(|it: char| it.is_whitespace() || "'\";&|()".contains(it));
        let labels = Self(words.map(parts).filter(|parts| !parts.is_empty()).collect());
        let named = paths.iter().filter(|path| labels.name(path)).count();
        (paths.len() >= FEWEST_FILES && (1..=paths.len() / 4).contains(&named)).then_some(labels)
    }

    /// Whether one of them stands for the file at `path`, a folder above it, or a test in it.
    pub(super) fn name(&self, path: &str) -> bool {
        let path = parts(path.rsplit_once('.').map_or(path, |(stem, _)| stem));
        let fits = |label: &[&str], from: usize| {
            let rest = &path[from..];
            // `tests/run.py` does not name every `tests.py`.
            rest.starts_with(label) || label.starts_with(rest) && (from == 0 || rest.len() > 1)
        };
        self.0.iter().any(|label| (0..path.len()).any(|from| fits(label, from)))
    }
}

fn parts(text: &str) -> Vec<&str> {
    text.split(['.', '/', ':']).filter(|part| !part.is_empty()).collect()
}
