//! The headers of C and C++. The compiler's include folders are not known, so any folder may be one.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::{Module, folder, join};
use crate::language::Language;
use crate::view::{FileId, View};

/// The files that can be included.
pub(super) struct Headers<'v> {
    view: &'v View,
    by_name: OnceCell<FxHashMap<&'v str, Vec<FileId>>>,
}

impl<'v> Headers<'v> {
    pub(super) fn new(view: &'v View) -> Self {
        Self { view, by_name: OnceCell::new() }
    }

    /// The header next door or else, of those whose path ends so, the nearest. Several that are
    /// equally near, such as one for each platform, all count.
    pub(super) fn find(&self, from: FileId, spelling: &str) -> Vec<Module> {
        let here = folder(&self.view.file(from).path);
        let is_angled = spelling.starts_with("</");
        let path = spelling.trim_start_matches("</").replace('\\', "/");
        let next_door = join(here, &path).and_then(|path| self.view.find(&path));
        if let Some(file) = next_door.filter(|_| !is_angled) {
            return vec![Module::File(file)];
        }

        let path = path.trim_start_matches("../").trim_start_matches("./");
        let namesakes = self.by_name().get(name(path)).into_iter().flatten();
        let ranked = namesakes.filter(|file| **file != from).filter_map(|&file| {
            let root = self.view.file(file).path.strip_suffix(path)?;
            let shared = root.split('/').zip(here.split('/')).take_while(|(a, b)| a == b).count();
            let rank = (shared, root.split('/').any(|folder| folder == "include"));
            (root.is_empty() || root.ends_with('/')).then_some((rank, file))
        });
        let ranked = Vec::from_iter(ranked);
        let best = ranked.iter().map(|(rank, _)| *rank).max();
        let nearest = ranked.into_iter().filter(|(rank, _)| Some(*rank) == best);
        nearest.map(|(_, file)| Module::File(file)).collect()
    }

    fn by_name(&self) -> &FxHashMap<&'v str, Vec<FileId>> {
        self.by_name.get_or_init(|| {
            let mut files = FxHashMap::<_, Vec<_>>::default();
            for (id, file) in self.view.ids().zip(self.view.files()) {
                if matches!(file.language, Language::C | Language::Cpp) {
                    files.entry(name(&file.path)).or_default().push(id);
                }
            }
            files
        })
    }
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
