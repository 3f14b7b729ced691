//! Which changes to an OpenAPI document break its clients.

use provost_gates::openapi::compare;

use crate::openapi::{LIBRARIES, files, places};

fn breaks(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|text| files(&[("api.yaml", text)]));
    let kpi = compare("api.yaml", &old, &new).unwrap();
    assert_eq!(kpi.value, Some(kpi.evidence.len() as f64), "{kpi:#?}");
    places(&kpi)
}

/// How many breaks there are with the schema in a request, and in a response. A webhook must
/// give the reverse.
fn in_both_directions(old: &str, new: &str) -> [usize; 2] {
    let count = |top: &str, operation: &str| {
        let [old, new] = [old, new].map(|schema| {
            let content = format!("{{content: {{application/json: {{schema: {schema}}}}}}}");
            format!(
                "openapi: 3.1.0\n{top}: {{/a: {{post: {}}}}}\n\
                 Cat: {{required: [purr]}}\nDog: {{required: [bark]}}\n\
                 Tree: {{properties: {{next: {{$ref: '#/Tree'}}}}}}",
                operation.replace("BODY", &content)
            )
        });
        breaks(&old, &new).len()
    };
    let [request, response] = ["{requestBody: BODY}", "{responses: {200: BODY}}"];
    let counts = [count("paths", request), count("paths", response)];
    assert_eq!([count("webhooks", response), count("webhooks", request)], counts, "{old} {new}");
    counts
}

#[test]
fn narrowing_breaks_requests_and_widening_breaks_responses() {
    #[rustfmt::skip]
    let wide_then_narrow = [
        ("{type: number}", "{type: integer}"),
        ("{}", "{type: string}"),
        ("{type: [string, 'null']}", "{type: string}"),
        ("{type: string, nullable: true}", "{type: string}"),
        ("{enum: [a, b]}", "{enum: [a]}"),
        ("{type: string}", "{type: string, enum: [a, b]}"),
        ("{type: string, maxLength: 9}", "{type: string, maxLength: 8}"),
        ("{type: number, minimum: 0}", "{type: number, exclusiveMinimum: 0}"),
        ("{type: string}", "{type: string, pattern: a}"),
        ("{type: integer, format: int64}", "{type: integer, format: int32}"),
        ("{type: integer, multipleOf: 2}", "{type: integer, multipleOf: 4}"),
        ("{items: {type: number}}", "{items: {type: integer}}"),
        ("{properties: {a: {}}}", "{properties: {a: {}}, required: [a]}"),
        ("{properties: {a: {}}}", "{allOf: [{properties: {a: {}}}, {required: [a]}]}"),
        ("{type: object, additionalProperties: {type: number}}", "{type: object, additionalProperties: {type: integer}}"),
        ("{type: object, oneOf: [{$ref: '#/Cat'}, {$ref: '#/Dog'}]}", "{type: object, oneOf: [{$ref: '#/Cat'}]}"),
        ("{anyOf: [{type: string}, {type: boolean}]}", "{type: string}"),
    ];
    for (wide, narrow) in wide_then_narrow {
        assert_eq!(in_both_directions(wide, narrow), [1, 0], "{wide} to {narrow}");
        assert_eq!(in_both_directions(narrow, wide), [0, 1], "{narrow} to {wide}");
    }
}

#[test]
fn another_way_to_say_the_same_breaks_nothing() {
    #[rustfmt::skip]
    let twins = [
        ("{type: [string, 'null']}", "{anyOf: [{type: 'null'}, {type: string}]}"),
        ("{enum: [a, b]}", "{oneOf: [{const: b}, {const: a}]}"),
        ("{type: integer, minimum: 1}", "{type: integer, minimum: 0, exclusiveMinimum: true}"),
        ("{type: string}", "{type: string, minLength: 0, description: Words}"),
        ("{$ref: '#/Tree'}", "{type: object, properties: {next: {allOf: [{$ref: '#/Tree'}]}}}"),
        ("{oneOf: [{$ref: '#/Cat'}, {$ref: '#/Dog'}]}", "{oneOf: [{required: [bark]}, {required: [purr]}]}"),
        ("{oneOf: [{items: {type: string}}, {items: {type: number}}]}", "{oneOf: [{items: {type: number}, title: N}, {items: {type: string}, title: S}]}"),
    ];
    for (one, other) in twins {
        assert_eq!(in_both_directions(one, other), [0, 0], "{one} to {other}");
        assert_eq!(in_both_directions(other, one), [0, 0], "{other} to {one}");
    }
}

#[test]
fn properties_may_come_but_not_go() {
    let [one, two] = ["{properties: {a: {}}}", "{properties: {a: {}, b: {}}}"];
    assert_eq!(in_both_directions(one, two), [0, 0]);
    assert_eq!(in_both_directions(two, one), [1, 1]);
    assert_eq!(in_both_directions(one, "{properties: {a: {}, b: {}}, required: [b]}"), [1, 0]);
    assert_eq!(
        in_both_directions(one, "{properties: {a: {}}, additionalProperties: false}"),
        [1, 0]
    );
}

#[test]
fn each_break_has_its_line() {
    #[rustfmt::skip]
    let cases = [
        ("    put:", "    post:", "13: PUT /books/{id} was removed"),
        ("      name: limit", "      name: most", "16: GET /books/{id}: the query parameter `limit` was removed"),
        ("allowReserved: false", "required: true", "45: GET /books/{id}: the query parameter `limit` is now required"),
        ("style: simple", "style: label", "15: GET /books/{id}, path parameter `id`: its style was simple and is now label"),
        ("\"200\":", "\"201\":", "22: GET /books/{id}: the response 200 was removed"),
        ("{Age:", "{Era:", "23: GET /books/{id}, response 200: the header `Age` was removed"),
        ("multipart/form-data", "text/csv", "34: PUT /books/{id}, request body: the media type multipart/form-data was removed"),
        ("[hard, soft]", "[hard, soft, none]", "61: GET /books/{id}, response 200, `cover`: it may now be \"none\""),
        ("pages: {type: integer", "pages: {type: string", "38: PUT /books/{id}, request body, `pages`: its type was integer and is now string"),
        ("name: Key", "name: Secret", "11: GET /books/{id}: the credentials that opened it (apikey header key) no longer do"),
        ("done: {", "over: {", "31: POST {$request.query.url} was removed"),
    ];
    for (from, to, place) in cases {
        let found = breaks(LIBRARIES[0], &LIBRARIES[0].replace(from, to));
        assert_eq!(found, [format!("api.yaml:{place}")]);
    }
}

#[test]
fn honest_changes_break_nothing() {
    let cases: [&[(&str, &str)]; 8] = [
        &[("{id}", "{isbn}"), ("name: id", "name: isbn")],
        &[("Book", "Volume"), ("Limit", "Most"), ("key:", "pass:")],
        &[("{Age:", "{age:"), ("application/json:\n", "application/json; charset=utf-8:\n")],
        &[("[{key: []}]", "[{key: []}, {token: []}]")],
        &[("multipart/form-data", "multipart/*"), ("        required: true\n", "")],
        &[(
            "        - {name: filter",
            "        - {name: page, in: query}\n        - {name: filter",
        )],
        &[("{default: {$ref", "{'404': {$ref")],
        &[("properties: {pages", "required: [id], properties: {id: {readOnly: true}, pages")],
    ];
    for edits in cases {
        let new = edits.iter().fold(LIBRARIES[0].to_owned(), |text, (from, to)| {
            assert!(text.contains(from), "{from}");
            text.replace(from, to)
        });
        assert_eq!(breaks(LIBRARIES[0], &new), [""; 0], "{edits:?}");
    }
    assert_eq!(breaks(LIBRARIES[0], LIBRARIES[1]), [""; 0]);
}
