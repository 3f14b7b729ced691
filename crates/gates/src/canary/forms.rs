//! Statements that must fail, in the assertion forms that a test uses.
//!
//! In a form, `$A` stands for the tree's marker and `$B` for the number after it.

use crate::source::Language;

/// How a test is made to fail.
pub(super) enum Forms {
    /// Each throws, so that one run can try them all: the test fails only if every one does.
    Thrown(Vec<String>),
    /// Each is noted by the test's `handle` and cannot be taken back, so one run tries one.
    Noted { handle: String, forms: Vec<String> },
}

const PYTHON: &[(&str, &str)] = &[
    ("Equal AlmostEqual Greater GreaterEqual Is _equal _allclose _array_equal", "($A, $B)"),
    ("NotEqual Less", "($A, $A)"),
    ("LessEqual", "($B, $A)"),
    ("True", "($A == $B)"),
    ("False IsNone", "($A)"),
    ("IsNotNone", "(None)"),
    ("In", "($A, [$B])"),
    ("NotIn", "($A, [$A])"),
    ("IsInstance", "($A, str)"),
    ("ListEqual SequenceEqual CountEqual", "([$A], [$B])"),
    ("DictEqual", "({$A: 0}, {})"),
    ("Regex MultiLineEqual", "('$A', '$B')"),
];

const JAVASCRIPT: &[(&str, &str)] = &[
    ("equal equals strictEqual deepEqual deepEquals deepStrictEqual same is", "($A, $B)"),
    ("notEqual notStrictEqual notDeepEqual notDeepStrictEqual not", "($A, $A)"),
    ("ok true truthy isTrue assert", "($A === $B)"),
    ("notOk false falsy isFalse error ifError", "($A)"),
    ("match regex", "('$A', /$B/)"),
    ("throws", "(function () { return $A })"),
];

const MATCHERS: &[(&str, &str)] = &[
    ("toBe toEqual toStrictEqual toBeCloseTo toBeGreaterThan", "expect($A).$M($B)"),
    ("to.equal to.eql to.deep.equal to.be.equal", "expect($A).$M($B)"),
    ("not.toBe not.toEqual to.not.equal toBeLessThan", "expect($A).$M($A)"),
    ("toBeFalsy toBeNull toBeUndefined", "expect($A).$M()"),
    ("toBeTruthy toBeDefined", "expect(undefined).$M()"),
    ("toContain toMatch to.include", "expect('$A').$M('$B')"),
    ("toHaveLength", "expect([]).$M($A)"),
    ("toMatchObject", "expect({}).$M({ a: $A })"),
    ("toThrow toThrowError to.throw", "expect(function () { return $A }).$M()"),
];

const RUST: &[(&str, &str)] = &[
    ("assert", "assert!($A == $B);"),
    ("assert_eq", "assert_eq!($A, $B);"),
    ("assert_ne", "assert_ne!($A, $A);"),
    ("panic", "if $A != $B { panic!(\"$A\"); }"),
];

const GO: &[(&str, &str)] =
    &[("Equal", "$A, $B"), ("NotEqual", "$A, $A"), ("True", "$A == $B"), ("Nil", "$A")];

impl Forms {
    /// Those in `code`, for a test that begins with `head`. `None` if there are none.
    pub(super) fn used_in(language: Language, head: &str, code: &str) -> Option<Self> {
        let (handle, noted, thrown) = match language {
            Language::Python => ("", Vec::new(), python(code)),
            Language::Rust => ("", Vec::new(), rust(code)),
            Language::Go => {
                let handle = pattern!(r"\(([a-zA-Z]\w*) \*testing\.T\)").captures(head)?;
                let handle = handle.get(1)?.as_str();
                (handle, go(handle, code), Vec::new())
            }
            Language::JavaScript | Language::TypeScript | Language::Tsx => {
                let first = pattern!(r"(?:\(\s*([\w$]+)[^()]*\)\s*(?:=>)?|([\w$]+)\s*=>)\s*$");
                let handle = first.captures(head).and_then(|found| found.get(1).or(found.get(2)));
                let handle = handle.map_or("", |handle| handle.as_str());
                let (noted, thrown) = javascript(handle, code);
                (handle, noted, thrown)
            }
        };
        if noted.is_empty() {
            (!thrown.is_empty()).then(|| Self::Thrown(distinct(thrown)))
        } else {
            Some(Self::Noted { handle: handle.to_owned(), forms: distinct(noted) })
        }
    }

    /// For a test that shows no assertion. A panic in Go would end all the others.
    pub(super) fn plainest(language: Language) -> Option<Self> {
        let form = match language {
            Language::Python => "raise AssertionError($A)",
            Language::Rust => "assert!($A == $B);",
            Language::Go => return None,
            _ => "throw new Error('$A')",
        };
        Some(Self::Thrown(vec![form.to_owned()]))
    }
}

/// Lines that reach the last of `forms` only if each of the others throws.
pub(super) fn throwing(language: Language, forms: &[String]) -> String {
    let Some((last, others)) = forms.split_last() else {
        return String::new();
    };
    let each = |wrap: fn(&String) -> String| others.iter().map(wrap).collect::<String>();
    match language {
        Language::Python => {
            each(|form| format!("try:\n {form}\n return\nexcept BaseException:\n pass\n")) + last
        }
        Language::Rust if others.is_empty() => last.clone(),
        Language::Rust => {
            // As pointers, all share one `catch_unwind`. A copy for each is slow to compile.
            let all = each(|form| {
                format!("host::panic::catch_unwind::<fn(), ()>(|| {{ {form} }}).is_err() && ")
            });
            format!("{{ extern crate std as host; if {all}true {{ {last} }} }}")
        }
        _ => script(&(each(|form| format!("try {{ {form}; return }} catch (_) {{}} ")) + last)),
    }
}

/// Lines that note one failure with `handle`, and end the test.
pub(super) fn noting(language: Language, handle: &str, form: &str) -> String {
    if language == Language::Go {
        return format!("if true {{ {form}; return }}");
    }
    // With tape it is often the last test that closes the server which keeps the process alive.
    let give_up = "try { setTimeout(process.exit, 30000, 1).unref() } catch (_) {}";
    script(&format!("{give_up} {form}; if ({handle}.end) {handle}.end(); return"))
}

/// Keeps `code` from the linter and the type checker that a `test` script may start with.
fn script(code: &str) -> String {
    format!("/* eslint-disable */\n// @ts-ignore\nif (Date) {{ {code} }}")
}

fn python(code: &str) -> Vec<String> {
    let calls = pattern!(r"((?:\w+\.)*assert)(\w+)\(").captures_iter(code).filter_map(|call| {
        let (_, [prefix, name]) = call.extract();
        Some(format!("{prefix}{name}{}", look_up(PYTHON, name)?))
    });
    let contexts = pattern!(r"\b(?:self\.assertRaises|pytest\.raises)\b").find_iter(code);
    let contexts = contexts.map(|name| format!("with {}(ValueError): $A", name.as_str()));
    let approx = pattern!(r"\b(?:pytest\.)?approx\(").find(code);
    let approx = approx.map(|call| format!("assert $A == {}$B)", call.as_str()));
    let plain = pattern!(r"\bassert[ (]").is_match(code).then(|| "assert $A == $B".to_owned());
    contexts.chain(calls).chain(approx).chain(plain).collect()
}

fn rust(code: &str) -> Vec<String> {
    let macros = pattern!(r"\b(\w+)!").captures_iter(code);
    macros.filter_map(|name| look_up(RUST, &name[1])).map(str::to_owned).collect()
}

fn go(handle: &str, code: &str) -> Vec<String> {
    let calls = pattern!(r"\b((?:assert|require)\.(\w+))\((\w+),").captures_iter(code);
    let mut forms: Vec<_> = calls
        .filter(|call| &call[3] == handle)
        .filter_map(|call| Some(format!("{}({handle}, {})", &call[1], look_up(GO, &call[2])?)))
        .collect();
    if forms.is_empty() {
        forms.push(format!("{handle}.Error($A)"));
    }
    forms
}

/// The forms that `handle` notes, and those that throw.
fn javascript(handle: &str, code: &str) -> (Vec<String>, Vec<String>) {
    let (mut noted, mut thrown) = (Vec::new(), Vec::new());
    for call in pattern!(r"((?:[\w$]*\.)*)([\w$]+)\(").captures_iter(code) {
        let (_, [receiver, name]) = call.extract();
        if let Some(chain) = receiver.strip_prefix('.') {
            let matcher = format!("{chain}{name}");
            let form = look_up(MATCHERS, &matcher).filter(|_| code.contains("expect("));
            thrown.extend(form.map(|form| form.replace("$M", &matcher)));
        } else if let Some(arguments) = look_up(JAVASCRIPT, name) {
            let form = format!("{receiver}{name}{arguments}");
            // A bare `equal` may well be the function under test.
            let is_imported = matches!(name, "assert" | "strictEqual" | "deepStrictEqual");
            if receiver.strip_suffix('.') == Some(handle) {
                noted.push(form);
            } else if receiver.split('.').any(|part| part == "assert")
                || receiver.is_empty() && is_imported
            {
                thrown.push(form);
            }
        }
    }
    (noted, thrown)
}

fn look_up(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    let row = table.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
    row.map(|&(_, form)| form)
}

fn distinct(mut forms: Vec<String>) -> Vec<String> {
    forms.sort_unstable();
    forms.dedup();
    forms
}
