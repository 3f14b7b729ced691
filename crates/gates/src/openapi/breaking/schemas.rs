//! Whether all that one schema lets be sent is accepted by another.

use std::collections::{HashSet, VecDeque};

use super::limits::{stricter, types_of};
use super::variant::{self, Property, Variant, type_of};
use super::{Flow, Part};
use crate::openapi::api::Api;
use crate::openapi::fit::Fit;
use crate::openapi::node::{Identity, Node, Value};

/// How many levels down it looks to tell which alternative became which.
const LOOKAHEAD: usize = 2;
const MOST_STEPS: usize = 500_000;

/// What one value had to fit, and what it has to fit now.
pub(super) struct Pair<'a> {
    old: Vec<&'a Node>,
    new: Vec<&'a Node>,
    /// The nearest place in the new document.
    place: &'a Node,
    /// The way from the top of the body, such as `pets[].name`.
    trail: String,
    flow: Flow,
    is_request: bool,
}

pub(super) struct Difference<'a> {
    pub(super) place: &'a Node,
    pub(super) trail: String,
    pub(super) text: String,
}

/// What comparing one level gave.
#[derive(Default)]
struct Level<'a> {
    differences: Vec<Difference<'a>>,
    below: Vec<Pair<'a>>,
}

/// Compares each pair once, which is what ends cycles.
pub(super) struct Schemas<'a> {
    old: Api<'a>,
    new: Api<'a>,
    seen: HashSet<([Vec<Identity>; 2], Flow, bool)>,
    steps: usize,
}

impl<'a> Pair<'a> {
    pub(super) fn of(
        old: Option<&'a Node>,
        new: Option<&'a Node>,
        place: &'a Node,
        &Part { flow, is_request, .. }: &Part,
    ) -> Self {
        let (old, new) = (Vec::from_iter(old), Vec::from_iter(new));
        Self { old, new, place, trail: String::new(), flow, is_request }
    }

    fn inner(&self, step: &str, old: Vec<&'a Node>, new: Vec<&'a Node>) -> Self {
        let trail = format!("{}{step}", self.trail);
        // Only the end of a long way is worth reading.
        let trail = trail[trail.ceil_char_boundary(trail.len().saturating_sub(120))..].to_owned();
        let place = new.first().copied().unwrap_or(self.place);
        Self { old, new, place, trail: trail.trim_start_matches('.').to_owned(), ..*self }
    }

    fn differs(&self, place: Option<&'a Node>, text: String) -> Difference<'a> {
        Difference { place: place.unwrap_or(self.place), trail: self.trail.clone(), text }
    }

    /// Words for something that the sender allows and the receiver does not.
    fn refuses(&self, place: Option<&'a Node>, what: &str) -> Difference<'a> {
        let text = match self.flow {
            Flow::FromClient => format!("it no longer takes {what}"),
            Flow::ToClient => format!("it may now be {what}"),
        };
        self.differs(place, text)
    }
}

impl<'a> Schemas<'a> {
    pub(super) fn new(old: Api<'a>, new: Api<'a>) -> Self {
        Self { old, new, seen: HashSet::new(), steps: 0 }
    }

    pub(super) fn compare(&mut self, top: Pair<'a>) -> Vec<Difference<'a>> {
        let (mut found, mut next) = (Vec::new(), VecDeque::from([top]));
        while let Some(pair) = next.pop_front() {
            if self.steps > MOST_STEPS {
                let text = "the schemas are too intricate to compare".to_owned();
                found.push(pair.differs(Some(self.new.document), text));
                break;
            }
            let sides = [(self.old, &pair.old), (self.new, &pair.new)].map(|(api, schemas)| {
                let is_bare = |schema: &Node| schema.fields().count() == 1;
                let ends =
                    schemas.iter().map(|&it| if is_bare(it) { api.files.follow(it) } else { it });
                ends.map(Node::identity).collect()
            });
            if self.seen.insert((sides, pair.flow, pair.is_request)) {
                let level = self.level(&pair, LOOKAHEAD);
                found.extend(level.differences);
                next.extend(level.below);
            }
        }
        found
    }

    /// Finds for each alternative of the sender one of the receiver that takes it.
    fn level(&mut self, pair: &Pair<'a>, lookahead: usize) -> Level<'a> {
        let mut level = Level::default();
        let (old, new) = (variant::of(self.old, &pair.old), variant::of(self.new, &pair.new));
        let (Some(old), Some(new)) = (old, new) else {
            let text = "it changed, and has too many alternatives to compare".to_owned();
            level.differences.extend((pair.old != pair.new).then(|| pair.differs(None, text)));
            return level;
        };
        let place = |keyword| new.iter().find_map(|variant| variant.all(keyword).next());
        let (sent, taken) = pair.flow.sender_first(&old, &new);
        let taken: Vec<_> = taken.iter().map(|it| (it, it.types(), it.values())).collect();
        let receiver = pair.flow.sender_first(self.old, self.new).1;
        let mut is_other_type = false;
        for sent in sent {
            let values = sent.values();
            for name in sent.types() {
                self.steps += 1;
                let mut takers: Vec<_> = taken.iter().filter(|it| it.1.contains(name)).collect();
                if takers.is_empty() {
                    is_other_type = true;
                } else if name == "null" {
                    continue;
                } else if let Some(values) = &values {
                    for value in values.iter().filter(|value| type_of(value) == name) {
                        let fits = |part: &&Node| {
                            Fit::new(receiver.files, receiver.version()).has_own_fit(part, value)
                        };
                        let is_taken = takers.iter().any(|(taker, _, listed)| match listed {
                            Some(listed) => listed.contains(value),
                            None => taker.parts.iter().all(fits),
                        });
                        if !is_taken {
                            let place = place("enum").or(place("const"));
                            level.differences.push(pair.refuses(place, &value.to_string()));
                        }
                    }
                } else {
                    takers.retain(|(_, _, listed)| listed.is_none());
                    let takers: Vec<_> = takers.iter().map(|taker| taker.0).collect();
                    match self.best_match(pair, name, sent, &takers, lookahead) {
                        Some(best) => level.extend(best),
                        None => {
                            let place = place("enum").or(place("const")).or(place("type"));
                            level.differences.push(pair.refuses(place, &format!("any {name}")));
                        }
                    }
                }
            }
        }
        if is_other_type {
            let text = format!("its type was {} and is now {}", types_of(&old), types_of(&new));
            level.differences.push(pair.differs(place("type"), text));
        }
        level
    }

    fn best_match(
        &mut self,
        pair: &Pair<'a>,
        name: &str,
        sent: &Variant<'a>,
        takers: &[&Variant<'a>],
        lookahead: usize,
    ) -> Option<Level<'a>> {
        let reference = sent.choice.and_then(|choice| choice.text_of("$ref"));
        let is_plain = takers.len() == 1 && reference.is_none();
        if let Some(twin) = takers.iter().find(|it| is_plain || it.choice == sent.choice) {
            return Some(self.variants(pair, name, sent, twin));
        }
        let trials = takers.iter().map(|taker| {
            let level = self.variants(pair, name, sent, taker);
            (self.cost(&level, lookahead), level)
        });
        let (cost, best) = trials.min_by_key(|(cost, _)| *cost)?;
        // An alternative with no heir is one change, not one for each way that others differ.
        Some(match reference {
            Some(reference) if cost > 0 => {
                let what = reference.rsplit('/').next().unwrap_or(reference);
                Level { differences: vec![pair.refuses(None, &format!("`{what}`"))], below: vec![] }
            }
            _ => best,
        })
    }

    /// How many differences there are in `level` and a few below it.
    fn cost(&mut self, level: &Level<'a>, lookahead: usize) -> usize {
        let mut cost = level.differences.len();
        for pair in &level.below {
            if lookahead > 0 && self.steps <= MOST_STEPS {
                let below = self.level(pair, lookahead - 1);
                cost += self.cost(&below, lookahead - 1);
            }
        }
        cost
    }

    /// Compares two alternatives, for values of the type `name`.
    fn variants(
        &self,
        pair: &Pair<'a>,
        name: &str,
        sent: &Variant<'a>,
        taken: &Variant<'a>,
    ) -> Level<'a> {
        let (old, new) = pair.flow.sender_first(sent, taken);
        let mut level = Level::default();
        for keyword in stricter(name, sent, taken) {
            let shown = |side: &Variant<'_>| side.all(keyword).next().map(Node::to_string);
            let text = match (shown(old), shown(new)) {
                (Some(old), Some(new)) if old != new => format!("went from {old} to {new}"),
                (None, Some(new)) => format!("is now {new}"),
                (Some(_), None) => "was removed".to_owned(),
                _ => "changed".to_owned(),
            };
            let place = new.all(keyword).next().or(new.parts.last().copied());
            level.differences.push(pair.differs(place, format!("`{keyword}` {text}")));
        }
        let inner = |step, keyword| {
            let schemas = |side: &Variant<'a>| side.all(keyword).filter(|it| it.is_map()).collect();
            Some(pair.inner(step, schemas(old), schemas(new)))
        };
        match name {
            "array" if taken.all("items").next().is_some() => {
                level.below.extend(inner("[]", "items"));
            }
            "object" => {
                let is_map =
                    |side: &Variant<'_>| side.all("additionalProperties").any(Node::is_map);
                if is_map(old) && is_map(new) {
                    level.below.extend(inner(".*", "additionalProperties"));
                }
                level.extend(self.properties(pair, old, new));
            }
            _ => {}
        }
        level
    }

    fn properties(&self, pair: &Pair<'a>, old: &Variant<'a>, new: &Variant<'a>) -> Level<'a> {
        let absent = if pair.is_request { "readOnly" } else { "writeOnly" };
        let [before, after] = [(self.old, old), (self.new, new)].map(|(api, variant)| {
            let is_absent = |it: &&'a Node| {
                let mut parts = it.items_of("allOf").iter().chain([*it]);
                parts.any(|part| part.is(absent) || api.files.follow(part).is(absent))
            };
            let mut properties = variant.properties();
            properties.retain(|_, property| !property.schemas.iter().any(is_absent));
            properties
        });
        let mut level = Level::default();
        for name in before.keys().chain(after.keys().filter(|name| !before.contains_key(*name))) {
            let (before, after) = (before.get(name), after.get(name));
            let required = |side: Option<&Property<'_>>| side.map(|it| it.is_required);
            if let Some(change) = pair.flow.breach_of_presence(required(before), required(after)) {
                let own = after.and_then(|property| property.schemas.first().copied());
                let place = own.or(new.all("properties").last());
                level
                    .differences
                    .push(pair.differs(place, format!("the property `{name}` {change}")));
            }
            if let (Some(before), Some(after)) = (before, after) {
                let step = format!(".{name}");
                level.below.push(pair.inner(&step, before.schemas.clone(), after.schemas.clone()));
            }
        }
        let is_closed = |side: &Variant<'_>| {
            let rest = side.all("additionalProperties").chain(side.all("unevaluatedProperties"));
            rest.into_iter().any(|it| it.value == Value::Flag(false))
        };
        if pair.flow == Flow::FromClient && is_closed(new) && !is_closed(old) {
            let place = new.all("additionalProperties").next();
            level.differences.push(pair.refuses(place, "other properties"));
        }
        level
    }
}

impl Level<'_> {
    fn extend(&mut self, other: Self) {
        self.differences.extend(other.differences);
        self.below.extend(other.below);
    }
}
