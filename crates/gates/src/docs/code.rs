//! Answers whether the code has a name. Only the files that hold the name are parsed.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use provost_index::language::{self, Language};

use super::api::{self, Symbol};
use super::lines::{live, words};
use super::project::{Project, is_dotenv_example, is_prose, is_set_aside};
use super::variables::{self, Variable};

/// All of a project but its docs.
pub(super) struct Code<'p> {
    files: Vec<File<'p>>,
    /// For each word, the files that have it outside comments and tests.
    holders: HashMap<&'p str, Vec<usize>>,
    /// The words of comments and tests too.
    mentioned: HashSet<&'p str>,
    /// What the project itself reads.
    pub(super) variables: Vec<Variable>,
    /// Those, and what its tests and examples read.
    read_anywhere: BTreeSet<String>,
}

struct File<'p> {
    path: &'p str,
    text: &'p str,
    symbols: OnceCell<Vec<Symbol>>,
}

impl<'p> Code<'p> {
    pub(super) fn of(project: &'p Project, flag_prefixes: &[&str]) -> Self {
        let texts = || project.texts().filter(|(path, _)| !is_prose(path));
        let (mut files, mut holders, mut mentioned) = (Vec::new(), HashMap::new(), HashSet::new());
        for (path, text) in texts() {
            mentioned.extend(words(text));
            if !(language::is_test(path) || is_dotenv_example(path) || is_set_aside(path)) {
                for word in live(path, text).into_iter().flat_map(|(_, line)| words(line)) {
                    let holders: &mut Vec<usize> = holders.entry(word).or_default();
                    if holders.last() != Some(&files.len()) {
                        holders.push(files.len());
                    }
                }
            }
            files.push(File { path, text, symbols: OnceCell::new() });
        }
        let variables = variables::read_by(project.product(""), flag_prefixes);
        let beside = texts().filter(|(path, _)| !super::project::is_product(path));
        let beside = variables::read_by(beside, &[]).into_iter().filter(|it| !it.is_flag);
        let read_anywhere = beside.chain(variables.clone()).map(|it| it.name).collect();
        Self { files, holders, mentioned, variables, read_anywhere }
    }

    /// Whether `word` takes effect somewhere.
    pub(super) fn uses(&self, word: &str) -> bool {
        self.holders.contains_key(word) || self.read_anywhere.contains(word)
    }

    /// Whether `word` is anywhere, if only in a comment or a test.
    pub(super) fn mentions(&self, word: &str) -> bool {
        self.mentioned.contains(word) || self.uses(word)
    }

    /// Whether `text` stands in a line that takes effect.
    pub(super) fn spells(&self, text: &str) -> bool {
        let holders = words(text).map(|word| self.holding(word)).min_by_key(|files| files.len());
        let mut files = holders.unwrap_or_default().iter().map(|at| &self.files[*at]);
        files.any(|file| {
            file.text.contains(text)
                && live(file.path, file.text).iter().any(|(_, line)| line.contains(text))
        })
    }

    /// The definitions whose names end in `parts`, such as `Kernel` and `execute`.
    pub(super) fn definitions(&self, parts: &[&str]) -> Vec<&Symbol> {
        let holders = parts.iter().map(|word| self.holding(word)).min_by_key(|files| files.len());
        let files = holders.unwrap_or_default().iter().map(|at| &self.files[*at]);
        let symbols =
            files.flat_map(|it| it.symbols.get_or_init(|| api::defined(it.path, it.text)));
        let is_named =
            |it: &&Symbol| it.name.rsplit('.').take(parts.len()).eq(parts.iter().rev().copied());
        symbols.filter(is_named).collect()
    }

    /// The source files of the module that `parts` spell from some folder.
    pub(super) fn module(&self, parts: &[&str]) -> Vec<(&'p str, &'p str)> {
        let wanted = parts.join("/");
        let is_it = |file: &&File<'_>| {
            let stem = file.path.rsplit_once('.').map_or("", |(stem, _)| stem);
            let stem = ["/__init__", "/mod", "/index"]
                .iter()
                .find_map(|it| stem.strip_suffix(it))
                .unwrap_or(stem);
            stem.strip_suffix(&wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
                && Language::of(file.path).is_code()
        };
        self.files.iter().filter(is_it).map(|file| (file.path, file.text)).collect()
    }

    fn holding(&self, word: &str) -> &[usize] {
        self.holders.get(word).map_or(&[], Vec::as_slice)
    }
}
