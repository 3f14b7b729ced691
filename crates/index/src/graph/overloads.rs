//! Which overload a call of Java or C++ means, as far as the types of its arguments are spelled.

use super::values::{Site, Value};
use super::{Graph, Place};
use crate::facts::{Call, Expression, ExpressionId, Kind};
use crate::language::Language;
use crate::view::FileId;

/// How many variables and results are followed to a type.
const MAX_STEPS: u8 = 12;
/// The words of the types that convert into each other.
const NUMBERS: &str = "bool byte char double float int long short signed unsigned Byte Character \
    Double Float Integer Long Short";

/// The type of an argument or a parameter. One of another project is known by its name alone.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Type<'v> {
    name: &'v str,
    class: Option<Place>,
    /// How many pointers, arrays and containers hold it.
    depth: u8,
}

/// How far an argument is from a parameter, nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Ancestor(usize),
    Number,
    /// The parameter takes any type, or one of another project, whose heirs are not known.
    Possible,
    /// Only by a conversion that the text does not show.
    Unlikely,
}

impl Type<'_> {
    fn is_number(self) -> bool {
        let is_word = |word| NUMBERS.split(' ').any(|number| number == word);
        self.class.is_none() && (self.name.ends_with("_t") || self.name.split(' ').all(is_word))
    }
}

impl<'v> Graph<'v> {
    /// Drops the overloads that take another number of arguments, or that fit them worse.
    pub(super) fn choose_overloads(&self, file: FileId, call: &Call, places: &mut Vec<Place>) {
        if call.arguments == u8::MAX {
            return;
        }
        let takes = |place: &Place| self.takes(*place, call);
        // In C++, the defaults may stand in a prototype that was not found.
        if self.language(file) == Language::Java || places.iter().any(|it| takes(it) == Some(true))
        {
            places.retain(|place| takes(place) != Some(false));
        }
        if !self.are_rivals(places) {
            return;
        }
        let site = Site { file, line: call.line };
        let passed = self.facts(file).list(call.passes).iter();
        let passed = Vec::from_iter(passed.map(|id| self.type_of(site, *id, MAX_STEPS)));
        let overloads = places.iter().filter(|place| takes(place).is_some());
        let fits = Vec::from_iter(overloads.map(|place| (*place, self.fits(&passed, *place))));
        let worst = |fits: &[Fit]| fits.contains(&Fit::Unlikely);
        for (place, own) in &fits {
            let beats = |other: &[Fit]| {
                other != own && other.iter().zip(own).all(|(other, own)| other <= own)
                    || worst(own) && !worst(other)
            };
            if fits.iter().any(|(_, other)| beats(other)) {
                places.retain(|kept| kept != place);
            }
        }
        // Java looks at a variable number of arguments last.
        let is_variadic = |it: &Place| matches!(self.definition(*it).arity, Some((_, u8::MAX)));
        if !passed.contains(&None)
            && places.iter().any(|it| takes(it).is_some() && !is_variadic(it))
        {
            places.retain(|place| !is_variadic(place));
        }
    }

    /// Whether an overload takes as many arguments as a call passes.
    fn takes(&self, place: Place, call: &Call) -> Option<bool> {
        self.definition(place).arity.map(|(least, most)| (least..=most).contains(&call.arguments))
    }

    /// What the overloads give that a call may mean.
    pub(super) fn outcome(&self, file: FileId, call: u32) -> Vec<Value> {
        let Some(call) = self.facts(file).calls.get(call as usize) else { return Vec::new() };
        let site = Site { file, line: call.line };
        let called = self.called(file, call);
        let found = Vec::from_iter(called.iter().flat_map(|it| self.result(site, call.callee, it)));
        if found.is_empty() { vec![Value::Unknown] } else { found }
    }

    /// What the callee of a call may be, without the overloads that it does not mean.
    fn called(&self, file: FileId, call: &Call) -> Vec<Value> {
        let mut values = self.evaluate(Site { file, line: call.line }, call.callee);
        let mut chosen = Vec::from_iter(values.iter().filter_map(Value::place));
        self.choose_overloads(file, call, &mut chosen);
        values.retain(|value| value.place().is_none_or(|place| chosen.contains(&place)));
        values
    }

    /// Whether some of `places` are overloads of each other, of which a call reaches only one.
    pub(super) fn are_rivals(&self, places: &[Place]) -> bool {
        let mut overloads = places.iter().filter(|place| self.definition(**place).arity.is_some());
        let first = overloads.next();
        first.is_some_and(|first| overloads.any(|other| !self.take_the_same(*first, *other)))
    }

    /// Whether two functions have the same parameters, as a prototype and its body have.
    pub(super) fn take_the_same(&self, one: Place, other: Place) -> bool {
        let spelled = |place| self.parameters(place).map(|it| it.map(|it| (it.name, it.depth)));
        spelled(one).eq(spelled(other))
    }

    /// Whether `method` takes what `base` does, with any type for one that is generic there.
    pub(super) fn can_override(&self, method: Place, base: Place) -> bool {
        let (own, inherited) = (self.parameters(method), self.parameters(base));
        own.len() == inherited.len()
            && own.zip(inherited).all(|(own, inherited)| {
                inherited.is_none_or(|it| own.is_some_and(|own| own.name == it.name))
            })
    }

    fn parameters(&self, of: Place) -> impl ExactSizeIterator<Item = Option<Type<'v>>> {
        let definition = self.definition(of);
        let site = Site { file: of.file, line: definition.line };
        let declared = self.facts(of.file).list(definition.takes).iter();
        declared.map(move |id| self.type_of(site, *id, MAX_STEPS))
    }

    /// How each argument whose type is known fits `function`.
    fn fits(&self, passed: &[Option<Type>], function: Place) -> Vec<Fit> {
        let taken = Vec::from_iter(self.parameters(function));
        let arity = self.definition(function).arity;
        let rest = arity.filter(|(_, most)| *most == u8::MAX).map(|(least, _)| usize::from(least));
        let fit = |(at, argument): (usize, &Option<Type>)| {
            let (argument, rest) = ((*argument)?, rest.filter(|rest| at >= *rest));
            Some(match taken.get(rest.unwrap_or(at)).copied().flatten() {
                // The last parameter takes its items one by one too.
                Some(all) if rest.is_some() && all.depth > argument.depth => {
                    self.fit(argument, Type { depth: all.depth - 1, ..all })
                }
                Some(parameter) => self.fit(argument, parameter),
                None => Fit::Possible,
            })
        };
        passed.iter().enumerate().filter_map(fit).collect()
    }

    fn fit(&self, argument: Type, parameter: Type) -> Fit {
        if argument == parameter {
            return Fit::Exact;
        }
        if parameter.class.is_none() && matches!(parameter.name, "Object" | "void") {
            // An `int[]` is an `Object`, but no `Object[]`.
            let is_primitive =
                argument.is_number() && argument.name.starts_with(char::is_lowercase);
            let unboxed = u8::from(is_primitive && parameter.name == "Object");
            let holds = parameter.depth <= argument.depth.saturating_sub(unboxed);
            return if holds { Fit::Possible } else { Fit::Unlikely };
        }
        match (argument.class, parameter.class) {
            (Some(heir), Some(base)) if argument.depth == parameter.depth => {
                let steps = self.lineage(heir).types.iter().position(|it| *it == base);
                steps.map_or(Fit::Unlikely, Fit::Ancestor)
            }
            // C++ makes a string of a literal.
            _ if (argument.name, argument.depth, parameter.name) == ("char", 1, "string") => {
                Fit::Ancestor(1)
            }
            (_, Some(_)) => Fit::Unlikely,
            _ if argument.depth != parameter.depth => Fit::Unlikely,
            _ => match (argument.is_number(), parameter.is_number()) {
                (true, true) => Fit::Number,
                (false, false) if !matches!(parameter.name, "String" | "boolean") => Fit::Possible,
                _ => Fit::Unlikely,
            },
        }
    }

    /// The type that the text gives an expression. A type parameter without a bound is none.
    fn type_of(&self, site: Site, id: ExpressionId, steps: u8) -> Option<Type<'v>> {
        let (facts, steps) = (self.facts(site.file), steps.checked_sub(1)?);
        let given = |place: Place| {
            let definition = self.definition(place);
            if definition.kind.is_type() {
                return Some(Type { name: self.name(place), class: Some(place), depth: 0 });
            }
            self.type_of(Site { file: place.file, line: definition.line }, definition.gives?, steps)
        };
        let places = |id, is_wanted: fn(Kind) -> bool| {
            let places = self.evaluate(site, id).into_iter().filter_map(|value| value.place());
            places.filter(move |place| is_wanted(self.definition(*place).kind))
        };
        let bound = |id| match facts.expression(id) {
            Expression::Name(scope, name) => {
                self.binding(site.file, scope, facts.string(name)).map(|binding| binding.value)
            }
            _ => None,
        };
        if let Some(value) = bound(id) {
            return self.type_of(site, value, steps);
        }
        match facts.expression(id) {
            Expression::Instance(of) => {
                let (class, alias) =
                    (places(of, Kind::is_type), places(of, |it| it == Kind::Alias));
                if let Some(place) = class.chain(alias).next() {
                    return given(place);
                }
                // A type parameter with a bound is known by the bound's name.
                let name = facts.last_name(bound(of).unwrap_or(of))?;
                let is_known = !self.evaluate(site, of).contains(&Value::Unknown);
                is_known.then(|| Type { name: facts.string(name), class: None, depth: 0 })
            }
            Expression::Container(of) => {
                let any = Type { name: "Object", class: None, depth: 0 };
                let item = self.type_of(site, of, steps).unwrap_or(any);
                Some(Type { depth: item.depth.saturating_add(1), ..item })
            }
            Expression::Item(of) => {
                let all = self.type_of(site, of, steps)?;
                Some(Type { depth: all.depth.checked_sub(1)?, ..all })
            }
            Expression::Name(..) | Expression::Member(..) => {
                given(places(id, |kind| kind == Kind::Value).next()?)
            }
            // A collection of the JDK's: its items, and then its own type.
            Expression::Either(_, named) => self.type_of(site, named, steps),
            Expression::Outcome(call) => {
                if let [Value::Instance(class)] = self.evaluate(site, id)[..] {
                    return given(class);
                }
                // Choosing again by types would take exponential time on nested calls.
                let call = facts.calls.get(call as usize)?;
                let functions = places(call.callee, Kind::is_function);
                let mut results =
                    functions.filter(|it| self.takes(*it, call) != Some(false)).map(given);
                let first = results.next()?;
                first.filter(|_| results.all(|other| other == first))
            }
            _ => None,
        }
    }
}
