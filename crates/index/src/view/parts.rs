//! What a view has of one file. Each part is loaded when it is first asked for.

use std::sync::Arc;

use super::{FileId, Flaw, Key, View};
use crate::chunk::{Chunk, Cut};
use crate::facts::{Facts, Outline};
use crate::store::analyse;
use crate::tree::text;

impl View {
    /// What a file says.
    pub fn facts(&self, id: FileId) -> Arc<Facts> {
        self.facts_cell(id).clone()
    }

    /// The same, for as long as the view lives.
    pub fn facts_ref(&self, id: FileId) -> &Facts {
        self.facts_cell(id)
    }

    /// At least what a file defines: its strings, scopes and definitions. The rest may be empty.
    pub(crate) fn outline(&self, id: FileId) -> &Facts {
        let load = || {
            let (shelf, place) = (&self.0.shelf, self.file(id).place);
            let outline: Outline =
                shelf.segments[place.segment].load(shelf.content(place).facts)?;
            outline.into_facts().map(Arc::new)
        };
        let whole = self.0.facts[id.0 as usize].get();
        let known = whole.or_else(|| self.0.outlines[id.0 as usize].get_or_init(load).as_ref());
        known.unwrap_or_else(|| self.facts_cell(id))
    }

    /// The pieces of a file that search finds.
    pub fn chunks(&self, id: FileId) -> Arc<[Chunk]> {
        let (shelf, place) = (&self.0.shelf, self.file(id).place);
        let load = || shelf.segments[place.segment].load(shelf.content(place).chunks);
        let chunks = || load().unwrap_or_else(|| self.salvage(id).1.chunks).into();
        self.0.chunks[id.0 as usize].get_or_init(chunks).clone()
    }

    /// A file's text, read from the tree, unless it has changed since the view was made.
    pub fn text(&self, id: FileId) -> Option<String> {
        Some(text::decode(&self.bytes(id)?).0.into_owned())
    }

    fn facts_cell(&self, id: FileId) -> &Arc<Facts> {
        let (shelf, place) = (&self.0.shelf, self.file(id).place);
        let load = || shelf.segments[place.segment].load(shelf.content(place).facts);
        let facts = || Arc::new(load().unwrap_or_else(|| self.salvage(id).0));
        self.0.facts[id.0 as usize].get_or_init(facts)
    }

    /// Stands in for a damaged part, so that the question under way can come to its end.
    fn salvage(&self, id: FileId) -> (Facts, Cut, Option<Flaw>) {
        analyse(self.file(id).language, &self.bytes(id).unwrap_or_default())
    }

    fn bytes(&self, id: FileId) -> Option<Vec<u8>> {
        let file = self.file(id);
        self.0.tree.read(&file.path).filter(|bytes| Key::of(file.language, bytes) == file.key)
    }
}
