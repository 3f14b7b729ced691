//! How files are cut, and how their text becomes words.

use provost_index::language::Language;
use provost_index::{chunk, extract, words};

/// Checks the lines and the definition of each chunk, with either line ending.
#[track_caller]
fn check(language: Language, text: &str, expected: &[&str]) {
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        let facts = extract::facts(language, &text);
        let chunks = chunk::cut(&text, &facts).chunks.into_iter().map(|chunk| {
            let definition = chunk.definition.and_then(|id| facts.definition(id));
            let name = definition.map_or("-".into(), |definition| facts.qualified(definition));
            format!("{}-{} {name}", chunk.first_line, chunk.last_line)
        });
        assert_eq!(chunks.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn code_is_cut_by_definition() {
    let text = "import os\nLIMIT = 3\n\nclass Cart:\n    size = 0\n\n    @cached\n    \
        def total(self):\n        def inner(): pass\n        return 1\n\n    rest = 1\n\nmain()";
    let expected = ["1-2 -", "4-5 Cart", "7-10 Cart.total", "12-12 Cart", "14-14 -"];
    check(Language::Python, text, &expected);
}

#[test]
fn markdown_is_cut_by_heading() {
    let text = "---\ntitle: x\n---\n# The `cart`\nText.\n```sh\n# no heading\n```\n\nTax\n---\n\
        More.\n\n# Next\n";
    let expected = ["1-3 -", "4-8 The cart", "10-12 The cart.Tax", "14-14 Next"];
    check(Language::Markdown, text, &expected);
}

#[test]
fn other_text_is_cut_by_lines_and_between_paragraphs() {
    check(Language::Text, &"word\n".repeat(130), &["1-44 -", "45-87 -", "88-130 -"]);
    let paragraphs = format!("{}\n{}", "one\n".repeat(30), "two\n".repeat(50));
    check(Language::Text, &paragraphs, &["1-30 -", "32-81 -"]);
    check(Language::Text, "\n \n---\n", &[]);
    check(Language::Text, "", &[]);
}

#[test]
fn spellings_of_a_word_meet() {
    let finds = |query: &str, text: &str| {
        let (mut wanted, mut found) = (Vec::new(), Vec::new());
        words::each(query, |word| wanted.push(word));
        words::each(text, |word| found.push(word));
        !wanted.is_empty() && wanted.iter().all(|word| found.contains(word))
    };
    for (query, text, expected) in [
        ("order_by", "OrderBy", true),
        ("querysets", "QuerySet", true),
        ("http server", "HTTPServer", true),
        ("url", "parseURLs", true),
        ("sha256 digest", "sha256Digest", true),
        ("queries", "query", true),
        ("migrating", "migrations", true),
        ("serialization", "serializer", true),
        ("mapped classes", "map_class", true),
        ("ÜBER größe", "überGröße", true),
        ("Ошибка", "ошибка", true),
        ("数据库", "连接数据库失败", true),
        ("cache", "清除cache失败", true),
        ("库数", "数据库", false),
        ("order_by", "by order", false),
        ("string", "str", false),
    ] {
        assert_eq!(finds(query, text), expected, "{query} in {text}");
    }
}
