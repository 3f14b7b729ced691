//! Which OpenAPI documents are valid, and where the others are wrong.

use provost_core::kpi::Kpi;
use provost_gates::openapi::{Contents, validate};

pub(crate) const LIBRARIES: [&str; 2] = [
    include_str!("../fixtures/openapi/library-3.0.yaml"),
    include_str!("../fixtures/openapi/library-3.1.yaml"),
];
const HEAD: &str = "openapi: 3.1.0\ninfo: {title: T, version: '1'}\n";

pub(crate) fn files(files: &[(&str, &str)]) -> Contents {
    files.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_owned())).collect()
}

pub(crate) fn places(kpi: &Kpi) -> Vec<String> {
    kpi.evidence.iter().map(ToString::to_string).collect()
}

pub(crate) fn check(text: &str) -> Kpi {
    validate("api.yaml", &files(&[("api.yaml", text)])).unwrap()
}

#[test]
fn each_fault_has_its_line() {
    #[rustfmt::skip]
    let cases = [
        ("version: \"1\"", "version: 1.0", "4: `version` must be text, in quotes, not 1.0"),
        ("openapi: 3.0.3", "swagger: '2.0'", "1: \"2.0\" is not OpenAPI 3.0.x or 3.1.x"),
        ("  title: Library\n", "", "2: `info` lacks `title`"),
        ("deprecated: true", "obsolete: true", "33: `obsolete` may not be in `put`; a field of your own starts with x-"),
        ("operationId: write", "operationId: read", "32: another operation has the operationId \"read\""),
        ("path, required: true,", "path,", "15: `parameters` has a path parameter without `required: true`"),
        ("/books/{id}", "/books/{id}/{page}", "16: `get` declares no path parameter `page` for /books/{id}/{page}"),
        ("responses/Fault", "responses/Flaw", "42: $ref `#/components/responses/Flaw` leads to nothing"),
        ("default: soft", "default: paper", "61: the default, \"paper\", does not fit its schema"),
        ("^[a-z]+$", "^[z-a]+$", "15: `pattern` is no regular expression: a range runs backwards"),
    ];
    for (from, to, fault) in cases {
        let kpi = check(&LIBRARIES[0].replace(from, to));
        assert_eq!((kpi.pass, &places(&kpi)[0]), (false, &format!("api.yaml:{fault}")));
    }
}

#[test]
fn the_spelling_of_a_file_does_not_matter() {
    let json = "{\n\t\"openapi\":\"3.1.0\",\n\t\"paths\":{},\n\
                \t\"info\":{\"title\":\"\\ud83d\\udcda \\/\",\"version\":\"1\"}\n}";
    let merged = format!(
        "{HEAD}x-ok: &ok {{description: Fine}}\npaths: {{/a: {{get: {{responses: {{200: {{<<: *ok}}}}}}}}}}"
    );
    for text in [LIBRARIES[0], LIBRARIES[1], json, &merged] {
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into(), utf16]
        {
            let kpi = validate("api", &[("api".to_owned(), bytes)].into()).unwrap();
            assert!(kpi.pass && kpi.evidence.is_empty(), "{kpi:#?}");
        }
    }
}

#[test]
fn references_cross_files_and_may_be_cyclic_but_stay_in_the_repository() {
    let with = |reference: &str| {
        let api = format!("{HEAD}components: {{schemas: {{A: {{$ref: '{reference}'}}}}}}");
        let all = [
            ("v1/api.yaml", api.as_str()),
            ("the parts.yaml", "a/b: {items: {$ref: 'v1/api.yaml#/components/schemas/A'}}"),
            ("v1/anchored.yaml", "$defs: {b: {$anchor: here}}"),
            ("v1/wrong.yaml", "properties:\n  a: {type: text}"),
        ];
        places(&validate("v1/api.yaml", &files(&all)).unwrap()).join("\n")
    };
    assert_eq!(with("../the%20parts.yaml#/a~1b"), "");
    assert_eq!(with("./anchored.yaml#here"), "");
    for (reference, fault) in [
        ("wrong.yaml", "v1/wrong.yaml:2: `type` must be one of"),
        ("gone.yaml", "needs the missing file v1/gone.yaml"),
        ("../../api.yaml", "leads out of the repository"),
        ("https://api.invalid/a.yaml", "nothing is fetched"),
        ("#/components/schemas/A", "in a circle"),
    ] {
        assert!(with(reference).contains(fault), "{}", with(reference));
    }
}

#[test]
fn a_flaw_that_the_usual_validator_overlooks_is_a_remark() {
    let kpi = check(&LIBRARIES[1].replace("pages: {type: integer", "pages: {type: int"));
    assert!(kpi.pass && places(&kpi)[0].contains("remark: `type` must be one of"), "{kpi:#?}");
}

#[test]
fn what_cannot_be_read_is_refused() {
    let doubling = |n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1);
    for (text, fault) in [
        (String::new(), "it is empty"),
        (format!("{HEAD}paths: {{"), "neither YAML nor JSON"),
        (format!("{HEAD}---\n{HEAD}"), "a second YAML document"),
        ("[".repeat(200) + &"]".repeat(200), "more than 128 deep"),
        ("a0: &a0 1\n".to_owned() + &(1..60).map(doubling).collect::<String>(), "2,000,000 values"),
    ] {
        let kpi = check(&text);
        assert!(!kpi.pass && places(&kpi)[0].contains(fault), "{kpi:#?}");
    }
}
