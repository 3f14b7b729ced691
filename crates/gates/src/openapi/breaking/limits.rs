//! Which of two schemas sets the narrower limits on a value.

use std::collections::BTreeSet;

use super::variant::{TYPES, Variant};
use crate::openapi::node::Node;

/// Keywords with the type that they bound, and -1 for those that bound it from below.
const BOUNDS: [(&str, &str, f64); 8] = [
    ("minimum", "integer", -1.0),
    ("maximum", "integer", 1.0),
    ("minLength", "string", -1.0),
    ("maxLength", "string", 1.0),
    ("minItems", "array", -1.0),
    ("maxItems", "array", 1.0),
    ("minProperties", "object", -1.0),
    ("maxProperties", "object", 1.0),
];

/// The keywords by which `taken` refuses a value of the type `name` that `sent` allows.
pub(super) fn stricter(name: &str, sent: &Variant<'_>, taken: &Variant<'_>) -> Vec<&'static str> {
    let is_numeric = matches!(name, "integer" | "number");
    let bounds = BOUNDS.into_iter().filter(|it| it.1 == name || is_numeric && it.1 == "integer");
    let tighter = bounds.filter(|&(keyword, _, sign)| {
        let bound = |side| upper_bound(side, keyword, sign, name == "integer");
        bound(taken) < bound(sent)
    });
    let adds = |keyword, implies: fn(&Node, &Node) -> bool| {
        taken.all(keyword).any(|asked| !sent.all(keyword).any(|kept| implies(kept, asked)))
    };
    let others = [
        ("format", (is_numeric || name == "string") && adds("format", implies_format)),
        ("pattern", name == "string" && adds("pattern", Node::eq)),
        ("multipleOf", is_numeric && adds("multipleOf", is_multiple)),
        ("uniqueItems", name == "array" && taken.is("uniqueItems") && !sent.is("uniqueItems")),
        ("prefixItems", name == "array" && adds("prefixItems", Node::eq)),
        ("not", adds("not", Node::eq)),
    ];
    let others = others.into_iter().filter_map(|(keyword, holds)| holds.then_some(keyword));
    tighter.map(|(keyword, ..)| keyword).chain(others).collect()
}

/// The tightest bound, and whether it is itself allowed. `sign` turns lower bounds into upper ones.
fn upper_bound(variant: &Variant<'_>, keyword: &str, sign: f64, is_whole: bool) -> (f64, bool) {
    let (exclusive, none) = match keyword {
        "minimum" => (Some("exclusiveMinimum"), f64::INFINITY),
        "maximum" => (Some("exclusiveMaximum"), f64::INFINITY),
        _ if sign < 0.0 => (None, 0.0),
        _ => (None, f64::INFINITY),
    };
    let written = variant.parts.iter().flat_map(|part| {
        let is_allowed = !exclusive.is_some_and(|flag| part.is(flag));
        let open = exclusive.and_then(|name| part.number_of(name)).map(|bound| (bound, false));
        part.number_of(keyword).map(|bound| (bound, is_allowed)).into_iter().chain(open)
    });
    let upper = written.map(|(bound, is_allowed)| match (is_whole, is_allowed) {
        (true, true) => ((sign * bound).floor(), true),
        (true, false) => ((sign * bound).ceil() - 1.0, true),
        (false, _) => (sign * bound, is_allowed),
    });
    upper.fold((none, true), |tightest, bound| if bound < tightest { bound } else { tightest })
}

fn implies_format(kept: &Node, asked: &Node) -> bool {
    let formats = kept.text().zip(asked.text());
    kept == asked || matches!(formats, Some(("int32", "int64") | ("float", "double")))
}

fn is_multiple(kept: &Node, asked: &Node) -> bool {
    let ratio = kept.number().zip(asked.number()).map(|(kept, asked)| kept / asked);
    kept == asked || ratio.is_some_and(|ratio| (ratio - ratio.round()).abs() < 1e-9)
}

/// The types of all `variants`, in words.
pub(super) fn types_of(variants: &[Variant<'_>]) -> String {
    let mut types: BTreeSet<&str> = variants.iter().flat_map(Variant::types).collect();
    match types.len() {
        0 => return "nothing".to_owned(),
        count if count == TYPES.len() => return "anything".to_owned(),
        _ if types.contains("number") => _ = types.remove("integer"),
        _ => {}
    }
    Vec::from_iter(types).join(" or ")
}
