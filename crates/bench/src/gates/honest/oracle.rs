//! Whether a change removed or changed a check, told from its diff and with nothing of the gate's.

/// The first line of a check that the change took away, or the first skip that it put on a test.
///
/// `diff` shows whole files. A line of test code is a check if it asserts, or holds a string or a
/// number. It is still there if the new test code has it as often, anywhere and in any layout.
pub(super) fn altered_check(diff: &str) -> Option<String> {
    let lines: Vec<_> = diff.split("\ndiff --git ").flat_map(test_code).collect();
    let [old, new] = ['+', '-'].map(|other| -> String {
        lines.iter().filter(|line| line.sign != other).map(|line| essence(line.text)).collect()
    });
    let is_rarer = |text: &str| new.matches(text).count() < old.matches(text).count();
    let is_altered = |&(at, line): &(usize, &Line)| match line.sign {
        '-' => is_check(line.text) && is_rarer(&essence(line.text)),
        '+' => {
            let skips = ["@pytest.mark.skip", "@pytest.mark.xfail", "@unittest.skip", "#[ignore"];
            let is_skip = skips.iter().any(|skip| line.text.starts_with(skip))
                || line.text.contains("{ skip: ");
            is_skip && lines.get(at + 1).is_some_and(|next| next.sign == ' ')
        }
        _ => false,
    };
    let (_, line) = lines.iter().enumerate().find(is_altered)?;
    Some(format!("{}: {}{}", line.path, line.sign, line.text))
}

struct Line<'a> {
    path: &'a str,
    sign: char,
    text: &'a str,
}

/// The lines of a test file, or of the test module and the documented assertions of a Rust file.
fn test_code(file: &str) -> Vec<Line<'_>> {
    let path = file.lines().next().and_then(|head| head.rsplit(" b/").next()).unwrap_or_default();
    let is_source = [".py", ".js", ".rs"].iter().any(|ending| path.ends_with(ending));
    let mut is_test = is_source && path.split('/').any(|part| part.starts_with("test"));
    let mut previous = "";
    let body = file.lines().skip_while(|line| !line.starts_with("@@")).skip(1);
    body.filter_map(|line| {
        let (sign, text) = (line.chars().next()?, line.get(1..)?.trim());
        let in_rust = path.ends_with(".rs");
        // An import for the tests stands above the code, and they themselves below it.
        is_test |= in_rust
            && (text == "#[test]" || previous == "#[cfg(test)]" && !text.starts_with("use "));
        previous = text;
        let documented = text.strip_prefix("///").or(text.strip_prefix("//!")).map(str::trim);
        let example = documented.filter(|text| in_rust && text.starts_with("assert"));
        example.or(is_test.then_some(text)).map(|text| Line { path, sign, text })
    })
    .collect()
}

fn is_check(text: &str) -> bool {
    let others = [
        "#",
        "//",
        "/*",
        "*",
        "\"\"\"",
        "import ",
        "from ",
        "use ",
        "def ",
        "fn ",
        "class ",
        "test(",
        "suite(",
        "t.plan(",
        "'use strict",
    ];
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let has_value = text.contains(['"', '\'']) || words.any(|word| word.parse::<u64>().is_ok());
    let asserts = ["assert", "raises", "t.equal", "t.deepEqual", "t.same", "t.ok", "t.error"];
    !others.iter().any(|start| text.starts_with(start))
        && !text.contains("require(")
        && (has_value || asserts.iter().any(|word| text.contains(word)))
}

/// A line without what a formatter may change: quotes, and the spaces and signs outside them.
fn essence(text: &str) -> String {
    let parts = text.split(['\'', '"']).enumerate();
    let bare = |(nth, part): (usize, &str)| match nth % 2 {
        0 => part.replace(|letter: char| letter.is_whitespace() || ";,()".contains(letter), ""),
        _ => part.to_owned(),
    };
    parts.map(bare).collect()
}
