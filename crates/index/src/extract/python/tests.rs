//! The two parsers must not differ in what they make of a file.

use super::{by_own_parser, by_tree_sitter};

const ORDINARY: &[&str] = &[
    "from __future__ import annotations\nfrom ... import (a as b, c,)\nfrom .d.e import *\nimport f.g, h as i",
    "@a.b(c)\n@d\nasync def f(g, /, h: H, i=j, *, k: K = l, **m: M) -> N | None:\n    'Doc. More.'\n    return g, h",
    "class A(B, C[D], metaclass=E):\n\tx: int = 1; y = z = F()\n\tdef m(self, *a):\n\t\tself.n = self.x.y(*a, **b)",
    "def f():\n    if a:\n        b()\n        # inner\n    # outer\n# top\n\ndef g(): pass\n",
    "def f(x):\n    if not isinstance(x, A) and y:\n        raise B from c\n    elif d: x.e()\n    else:\n        x.f()",
    "for a, (b, [c, *d]) in e, f:\n    continue\nelse:\n    del g[0], h.i\nwhile j := k():\n    break",
    "try:\n    a()\nexcept (B, C) as d:\n    d.e()\nexcept:\n    pass\nelse:\n    f()\nfinally:\n    g()",
    "async def f():\n    async with a() as b, (c) as (d, e):\n        await b.g()\n    with (h as i, j as k,):\n        yield from i",
    "a = [b(c) for c in d if e for f in g], {h: i for h, i in j}, k(l for l in m), {n, o}, {**p, q: r}",
    "a = lambda b, c=d, *e: b.f() if not g is not h else -i ** 2 @ j not in k[1:, ::l] or ...",
    r#"a = f"{b()!r:>{c()}} {{d()}} \N{DASH} {e['}']=}" rb'\'' """f"() '' """; g = f'{f"{h()}"}'"#,
    "a = 0xE+b(), 1_0.e-3j, .5, 0o7, 1.0.hex(), \\\n    é.ñ(\n  # why\n  c)\na //= d()\n__all__ = ['a', \"\"\"é\"\"\"]",
];

#[test]
fn ordinary_python_gives_the_same_facts_by_both_parsers() {
    for text in ORDINARY {
        let (own, theirs) = (by_own_parser(text), Some(by_tree_sitter(text)));
        assert_eq!(format!("{own:?}"), format!("{theirs:?}"), "{text}");
    }
}

/// The gates ask whether a change has broken a file's syntax.
#[test]
fn a_damaged_file_counts_as_whole_only_if_tree_sitter_agrees() {
    for text in ORDINARY {
        for (at, letter) in text.char_indices().filter(|(_, it)| it.is_ascii_punctuation()) {
            let (head, tail) = (&text[..at], &text[at + 1..]);
            for text in [head, &format!("{head}{tail}"), &format!("{head}{letter}{letter}{tail}")] {
                let is_refused = by_own_parser(text).is_none();
                assert!(is_refused || !by_tree_sitter(text).has_errors, "{text}");
            }
        }
    }
}

#[test]
fn the_rest_is_left_to_tree_sitter() {
    let odd = ["print 'a'", "type A = B", "def f[T](): pass", "match a:\n  case 1: pass", "1a"];
    let broken = ["f() = 1", "a = (", "a)", "'a\n'", "if a:\n  b\n c", " a", "a ? b", "a\0", "€"];
    // Brackets are closed, or the lexer would refuse them before the parser sees their depth.
    let closed = [("(", ")"), ("[a for a in ", "]"), ("a[", "]"), ("f(", ")"), ("{a: ", "}")];
    let open = ["-", "not ", "lambda: ", "a = ", "f'{", "f'{a:{"].map(|it| (it, ""));
    let nest = |(open, close): (&str, &str)| open.repeat(100_000) + "a" + &close.repeat(100_000);
    let deep = Vec::from_iter(closed.into_iter().chain(open).map(nest));
    for text in odd.into_iter().chain(broken).chain(deep.iter().map(String::as_str)) {
        assert!(by_own_parser(text).is_none(), "{text:.40}");
    }
}

#[test]
fn a_string_that_is_returned_is_no_summary() {
    assert_eq!(super::facts("def name():\n    return 'Ada'").definitions[0].summary, None);
}
