//! Trees with the code of one side and the tests of the other.

use std::collections::{BTreeMap, HashSet};

use provost_core::Result;
use provost_core::id::TreeId;

use super::{Edit, Edits, Role, runner};
use crate::source::{Language, Source};
use crate::work::Work;

/// A side of the change, as a place in [`Edit::texts`].
const BASE: usize = 0;
const NEW: usize = 1;

impl Edits {
    /// The new code under the base's tests and runner settings, unless that is the work itself.
    ///
    /// Test files that the change added are left out, since a runner loads some unasked.
    pub(crate) fn with_base_tests(&self, work: &Work) -> Result<Option<TreeId>> {
        self.graft(work, BASE, [&work.base.tree, work.tree])
    }

    /// The base's code under the change's tests, unless those are the base's.
    pub(crate) fn new_tests_on_base(&self, work: &Work) -> Result<Option<TreeId>> {
        self.graft(work, NEW, [work.tree, &work.base.tree])
    }

    fn graft(
        &self,
        work: &Work,
        side: usize,
        [tests, code]: [&TreeId; 2],
    ) -> Result<Option<TreeId>> {
        let moved = self.moved_in_rust();
        let (mut whole, mut mixed) = (Vec::new(), BTreeMap::new());
        for file in self.files.iter().filter(|file| !moved.contains(file.path.as_str())) {
            let (texts, is_in_both) = (file.texts(), file.old.is_some() && file.new.is_some());
            let text = match file.role {
                Role::Code => is_in_both.then(|| with_inline_tests(file, side)).flatten(),
                Role::Runner if runner::is_shared(&file.path) => {
                    runner::restore(&file.path, texts[side], texts[1 - side])
                }
                Role::Runner | Role::Tests => {
                    whole.push(file.path.as_str());
                    None
                }
            };
            mixed.extend(text.map(|text| (file.path.clone(), text.into_bytes())));
        }
        let mut tree = code.clone();
        if !whole.is_empty() {
            tree = work.store.with_paths_of(&tree, tests, whole)?;
        }
        if !mixed.is_empty() {
            tree = work.store.with_files(&tree, &mixed)?;
        }
        Ok((tree != *code).then_some(tree))
    }

    /// The files between which Rust tests moved. A test sees the private items of its module, so
    /// it cannot be put back without them.
    fn moved_in_rust(&self) -> HashSet<&str> {
        let only_on = |side: usize, file: &'_ Edit| -> HashSet<String> {
            let names = file.sources().map(|source| -> HashSet<_> {
                let tests = source.into_iter().flat_map(|source| &source.tests);
                tests.filter(|test| !test.is_doc).map(|test| test.name().to_owned()).collect()
            });
            &names[side] - &names[1 - side]
        };
        let rust =
            self.files.iter().filter(|file| Language::of(&file.path) == Some(Language::Rust));
        let rust: Vec<_> =
            rust.map(|file| (file, only_on(BASE, file), only_on(NEW, file))).collect();
        let is_inside =
            |file: &Edit| file.role == Role::Code || pattern!(r"(^|/)src/").is_match(&file.path);
        let mut moved = HashSet::new();
        for (from, left, _) in rust.iter().filter(|(file, ..)| is_inside(file)) {
            for (to, ..) in rust.iter().filter(|(_, _, arrived)| !arrived.is_disjoint(left)) {
                moved.extend([from.path.as_str(), to.path.as_str()]);
            }
        }
        moved
    }
}

/// A Rust file with the inline tests that it has on `side`, and the code of the other.
fn with_inline_tests(file: &Edit, side: usize) -> Option<String> {
    let parts = |source: Option<&Source>, text: &str| -> Vec<_> {
        let item = pattern!(r"(?m)^(?:#\[.*\]\s*)*(?:pub\S* )?(\w+!? +\w+)");
        let name = |text| item.captures(text).map_or(String::new(), |found| found[1].to_owned());
        let spans = source.into_iter().flat_map(|source| &source.inline);
        spans.map(|span| (name(&text[span.clone()]), span.clone())).collect()
    };
    let (texts, sources) = (file.texts(), file.sources());
    let [from, into] = [side, 1 - side].map(|side| parts(sources[side], texts[side]));
    runner::splice((texts[side], &from), (texts[1 - side], &into))
}
