//! Where only Python gets a value from: the class of `self`, a fixture of pytest, `isinstance`, and
//! special methods.

use super::modules::{folder, upwards};
use super::values::{Site, Value};
use super::{Graph, Place};
use crate::facts::{Expression, ExpressionId, ScopeId};
use crate::language::Language;
use crate::view::FileId;

impl<'v> Graph<'v> {
    /// Reads code of `holder` as it runs for `heir`, which may override what it uses.
    pub(super) fn on_behalf<T>(&self, heir: Place, holder: Place, read: impl FnOnce() -> T) -> T {
        let is_inherited = heir != holder && self.language(holder.file) == Language::Python;
        let before = self.heir.replace(is_inherited.then_some(heir));
        let found = read();
        self.heir.set(before);
        found
    }

    /// A class, or the heir on whose behalf it is read.
    pub(super) fn as_heir(&self, class: Value) -> Value {
        let descends =
            |heir: &Place| class.place().is_some_and(|it| self.lineage(*heir).types.contains(&it));
        self.heir.get().filter(descends).map_or(class, Value::Definition)
    }

    /// What a method gives for the receivers that it is called on.
    pub(super) fn method_result(
        &self,
        site: Site,
        callee: ExpressionId,
        method: Place,
    ) -> Vec<Value> {
        let (Expression::Member(receiver, _), Some(holder)) =
            (self.facts(site.file).expression(callee), self.holder(method))
        else {
            return self.gives(method);
        };
        let classes = self.evaluate(site, receiver).into_iter().filter_map(|value| match value {
            Value::Definition(class) | Value::Instance(class) => Some(class),
            Value::Super(class) => self.as_heir(Value::Definition(class)).place(),
            _ => None,
        });
        let heirs: Vec<_> =
            classes.filter(|class| self.lineage(*class).types.contains(&holder)).collect();
        if heirs.is_empty() {
            return self.gives(method);
        }
        heirs
            .into_iter()
            .flat_map(|heir| self.on_behalf(heir, holder, || self.gives(method)))
            .collect()
    }

    /// Whether a foreign callee is other than a method of a container or of a foreign base.
    pub(super) fn is_from_library(&self, site: Site, callee: ExpressionId) -> bool {
        self.language(site.file) == Language::Python
            && match self.facts(site.file).expression(callee) {
                Expression::Member(of, _) => self.evaluate(site, of).contains(&Value::Foreign),
                _ => true,
            }
    }

    /// The nearest fixture of a name: in the class, the file, or a `conftest.py` above.
    pub(super) fn fixture(&self, file: FileId, asker: ScopeId, name: &'v str) -> Vec<Value> {
        // A fixture that asks for its own name gets the one that it overrides.
        let own = self.owners(file, asker).next();
        let class = own.and_then(|own| self.holder(own));
        let conftests = upwards(folder(&self.view.file(file).path)).filter_map(|folder| {
            self.view.find(format!("{folder}/conftest.py").trim_start_matches('/'))
        });
        let in_class = class.into_iter().flat_map(|class| self.own_or_inherited(class, 0, name));
        let in_files = [file]
            .into_iter()
            .chain(conftests)
            .flat_map(|file| self.offered(file, ScopeId::FILE, name));
        let mut places = in_class.chain(in_files).filter_map(|value| value.place());
        let found = places.find(|place| self.definition(*place).is_test && Some(*place) != own);
        vec![found.map_or(Value::Unknown, Value::Definition)]
    }

    /// A value that has passed a check of its type. What was known before may be more exact.
    pub(super) fn narrowed(
        &self,
        site: Site,
        value: ExpressionId,
        checked: ExpressionId,
    ) -> Vec<Value> {
        let (before, mut checked) = (self.evaluate(site, value), self.evaluate(site, checked));
        checked.retain(|value| matches!(value, Value::Instance(_)));
        let passes = |value: &Value| match *value {
            Value::Instance(of) => {
                self.lineage(of).types.into_iter().any(|it| checked.contains(&Value::Instance(it)))
            }
            _ => false,
        };
        let passing: Vec<_> = before.iter().filter(|value| passes(value)).cloned().collect();
        [passing, checked, before].into_iter().find(|values| !values.is_empty()).unwrap_or_default()
    }

    /// What a special method of an instance gives, such as `__call__`.
    pub(super) fn special(&self, from: FileId, of: &Value, name: &'v str) -> Vec<Value> {
        let methods = self.member(from, of, name);
        methods.iter().filter_map(Value::place).flat_map(|method| self.gives(method)).collect()
    }

    /// What indexing or iterating an instance gives.
    pub(super) fn special_item(&self, from: FileId, of: &Value) -> Vec<Value> {
        let mut items = self.special(from, of, "__getitem__");
        if items.iter().all(|item| *item == Value::Unknown) {
            for iterator in self.special(from, of, "__iter__") {
                match iterator {
                    Value::Container(inner) => items.extend_from_slice(&inner),
                    other => items.extend(self.special(from, &other, "__next__")),
                }
            }
        }
        items
    }

    /// All the places of a tuple.
    pub(super) fn unpacked(&self, file: FileId, tuple: ScopeId) -> Vec<Value> {
        let places = ["0", "1", "2", "3", "4", "5", "6", "7"];
        places.into_iter().flat_map(|place| self.held(file, tuple, place)).collect()
    }
}
