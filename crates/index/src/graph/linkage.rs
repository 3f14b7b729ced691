//! What C and C++ link without an import: a namespace's blocks, and a prototype with its body.

use super::values::Value;
use super::{Graph, Place};
use crate::facts::Kind;
use crate::language::Language;
use crate::view::FileId;

impl<'v> Graph<'v> {
    /// The member `name` of a namespace, whichever file adds it, as code in `from` sees it.
    pub(super) fn in_namespace(&self, from: FileId, of: Place, name: &'v str) -> Vec<Value> {
        let path = format!("{}.{name}", self.qualified(of));
        let mut places = self.named(name);
        places.retain(|place| {
            self.can_link(place.file, from)
                && self.is_seen(*place, from)
                && !self.is_constructor(*place)
                && self.qualified(*place) == path
        });
        if places.iter().any(|place| place.file == from && self.definition(*place).is_private) {
            places.retain(|place| place.file == from);
        }
        // One block of a namespace stands for them all.
        places.dedup_by(|one, other| [one, other].iter().all(|it| self.is_namespace(**it)));
        if places.is_empty() {
            let body = self.definition(of).body;
            return body.map(|body| self.offered(of.file, body, name)).unwrap_or_default();
        }
        places.into_iter().flat_map(|place| self.meaning(place)).collect()
    }

    /// The definitions that may be the prototype of `of`, or its body.
    pub(super) fn counterparts(&self, of: Place) -> Vec<Place> {
        let mut places = match self.holder(of) {
            Some(class) => self.own(class, self.name(of)).iter().filter_map(Value::place).collect(),
            None => self.twins(of),
        };
        places.retain(|twin| self.is_seen(*twin, of.file) && self.is_seen(of, twin.file));
        // A prototype with a body in its own source file means that one, whatever spells `static`.
        let all = [&places[..], &[of]].concat();
        let is_settled = |place: Place| {
            let is_body =
                |it: &Place| it.file == place.file && !self.definition(*it).is_declaration;
            self.language(place.file) == Language::C
                && self.definition(place).is_declaration
                && all.iter().any(is_body)
        };
        places.retain(|twin| twin.file == of.file || !(is_settled(*twin) || is_settled(of)));
        places
    }

    pub(super) fn is_namespace(&self, place: Place) -> bool {
        self.definition(place).kind == Kind::Module && self.language(place.file) == Language::Cpp
    }

    /// What is private to a header is seen by all who may include it.
    fn is_seen(&self, place: Place, from: FileId) -> bool {
        let extension = self.view.file(place.file).path.rsplit('.').next().unwrap_or_default();
        place.file == from
            || !self.definition(place).is_private
            || !extension.starts_with(['c', 'C'])
    }
}
