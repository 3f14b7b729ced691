//! The keywords of schemas, in OpenAPI 3.0 and in the drafts of JSON Schema.

use super::grammar::Shape::*;
use super::grammar::{Kind, Shape};

const TYPES: &[&str] = &["array", "boolean", "integer", "number", "object", "string", "null"];

/// A dialect of JSON Schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Draft {
    /// What OpenAPI 3.0 builds on.
    Four,
    /// Drafts 6, 7 and 2019-09.
    Middle,
    /// Draft 2020-12.
    Current,
    /// That, with the keywords that OpenAPI 3.1 adds.
    OpenApi,
}

impl Draft {
    /// The dialect of a `$schema` or `jsonSchemaDialect`.
    pub(super) fn named(uri: &str) -> Option<Self> {
        match uri.trim_end_matches('#') {
            "http://json-schema.org/draft-04/schema" => Some(Self::Four),
            "http://json-schema.org/draft-06/schema"
            | "http://json-schema.org/draft-07/schema"
            | "https://json-schema.org/draft/2019-09/schema" => Some(Self::Middle),
            "https://json-schema.org/draft/2020-12/schema" => Some(Self::Current),
            "https://spec.openapis.org/oas/3.1/dialect/base" => Some(Self::OpenApi),
            _ => None,
        }
    }

    /// What the value of a keyword must be.
    pub(super) fn keyword(self, name: &str) -> Shape {
        match (self, name) {
            (_, "$ref" | "$schema" | "title" | "description" | "format") => Text,
            (_, "type") => OneOr(&Filled(&Distinct(&List(&Word(TYPES))))),
            (_, "minimum" | "maximum") => Number,
            (_, "multipleOf") => Positive,
            (_, "minLength" | "maxLength" | "minItems" | "maxItems") => Count,
            (_, "minProperties" | "maxProperties") => Count,
            (_, "pattern") => Pattern,
            (_, "uniqueItems") => Flag,
            (_, "not") => Subschema,
            (_, "allOf" | "anyOf" | "oneOf") => Filled(&List(&Subschema)),
            (_, "properties" | "patternProperties" | "definitions") => Map(&Subschema),
            (_, "additionalProperties") => OrFlag(&Subschema),
            (Self::Four | Self::Middle, "items") => OneOr(&List(&Subschema)),

            (Self::Four, "exclusiveMinimum" | "exclusiveMaximum") => Flag,
            (Self::Four, "required") => Filled(&Distinct(&List(&Text))),
            (Self::Four, "enum") => Filled(&Distinct(&List(&Any))),
            (Self::Four, _) => Any,

            (_, "$id" | "$anchor" | "$dynamicRef" | "$dynamicAnchor" | "$comment") => Text,
            (_, "contentEncoding" | "contentMediaType") => Text,
            (_, "exclusiveMinimum" | "exclusiveMaximum") => Number,
            (_, "minContains" | "maxContains") => Count,
            (_, "readOnly" | "writeOnly" | "deprecated") => Flag,
            (_, "required") => Distinct(&List(&Text)),
            (_, "dependentRequired") => Map(&Distinct(&List(&Text))),
            (_, "enum" | "examples") => List(&Any),
            (_, "items" | "contains" | "propertyNames" | "if" | "then" | "else") => Subschema,
            (_, "unevaluatedItems" | "unevaluatedProperties" | "contentSchema") => Subschema,
            (_, "prefixItems") => Filled(&List(&Subschema)),
            (_, "$defs" | "dependentSchemas") => Map(&Subschema),

            (Self::OpenApi, "discriminator") => Object(Kind::Discriminator),
            (Self::OpenApi, "externalDocs") => Object(Kind::ExternalDocs),
            (Self::OpenApi, "xml") => Object(Kind::Xml),
            _ => Any,
        }
    }
}

/// What the value of a keyword must be, if OpenAPI 3.0 has it.
pub(super) fn of_openapi_30(name: &str) -> Option<Shape> {
    Some(match name {
        "type" => Word(&["array", "boolean", "integer", "number", "object", "string"]),
        "pattern" => Text,
        "enum" => Filled(&List(&Any)),
        "items" => Subschema,
        "allOf" | "anyOf" | "oneOf" => List(&Subschema),
        "nullable" | "readOnly" | "writeOnly" | "deprecated" => Flag,
        "default" | "example" => Any,
        "discriminator" | "externalDocs" | "xml" => Draft::OpenApi.keyword(name),
        "$schema" | "patternProperties" | "definitions" => return None,
        _ => match Draft::Four.keyword(name) {
            Any => return None,
            shape => shape,
        },
    })
}

/// What is wrong with a regular expression in every dialect. They differ too much to say more.
pub(super) fn flaw_of_pattern(pattern: &str) -> Option<&'static str> {
    let (mut groups, mut last) = (0_usize, '|');
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        match (last, letter) {
            (_, '\\') if letters.next().is_none() => return Some("it ends in a backslash"),
            (_, '[') => {
                let class = pattern!(r"^(?s)\^?\]?(?:\\.|[^\\\]])*\]").find(letters.as_str());
                let Some(class) = class else { return Some("a `[` is not closed") };
                let mut pieces = pattern!(r"(?s)\\.(?:-\\?.)?|.-\\.|(.)-([^\]])|.")
                    .captures_iter(class.as_str().trim_start_matches('^'));
                let is_backwards = |range: regex::Captures<'_>| {
                    range.get(1).zip(range.get(2)).is_some_and(|(a, z)| a.as_str() > z.as_str())
                };
                if pieces.any(is_backwards) {
                    return Some("a range runs backwards");
                }
                letters = letters.as_str()[class.end()..].chars();
            }
            (_, '(') => groups += 1,
            (_, ')') if groups == 0 => return Some("a `)` closes nothing"),
            (_, ')') => groups -= 1,
            ('|' | '^', '*' | '+' | '?') | ('(', '*' | '+') | ('*' | '+', '*') => {
                return Some("a `*`, `+` or `?` has nothing to repeat");
            }
            _ => {}
        }
        last = letter;
    }
    (groups > 0).then_some("a `(` is not closed")
}
