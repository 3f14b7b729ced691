//! Whether two spellings mean the same type of column.

/// Each type's names, with the shortest first.
const SYNONYMS: [&[&str]; 14] = [
    &["int", "integer", "int4", "serial", "serial4"],
    &["bigint", "int8", "bigserial", "serial8"],
    &["smallint", "int2", "smallserial", "serial2"],
    &["bool", "boolean"],
    &["real", "float4"],
    &["float", "float8", "double", "double precision"],
    &["numeric", "decimal"],
    &["varchar", "character varying"],
    &["char", "character", "bpchar"],
    &["varbit", "bit varying"],
    &["time", "time without time zone"],
    &["timetz", "time with time zone"],
    &["timestamp", "timestamp without time zone"],
    &["timestamptz", "timestamp with time zone"],
];

#[derive(PartialEq)]
struct Type {
    name: String,
    size: Option<String>,
    is_array: bool,
}

impl Type {
    fn parse(written: &str) -> Self {
        let written = written.to_lowercase();
        let constraints = pattern!(
            r"(?s)\b(not\s+null|null|primary|unique|default|references|check|collate|generated|constraint)\b.*"
        );
        let written = constraints.replace(&written, "");
        let size = pattern!(r"\(.*\)").find(&written);
        let size = size.map(|size| size.as_str().replace(' ', "").replace(",0)", ")"));
        let name = pattern!(r#"\(.*\)|\[\d*\]|""#).replace_all(&written, " ");
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let usual = SYNONYMS.iter().find(|names| names.contains(&name.as_str()));
        let name = usual.map_or(name, |names| names[0].to_owned());
        Self { name, size, is_array: written.contains('[') }
    }
}

/// Whether a column of type `found` is one of `expected`, which may leave its size open.
pub(super) fn fits(found: &str, expected: &str) -> bool {
    let (mut found, expected) = (Type::parse(found), Type::parse(expected));
    if expected.size.is_none() {
        found.size = None;
    }
    found == expected
}
