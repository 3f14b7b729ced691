//! The files that tell a runner what to do, and how to put the base's instructions back in them.

use std::ops::Range;

use regex::Regex;

/// A file that also says other things.
#[derive(Clone, Copy)]
enum Shared {
    Package,
    /// The keys that are for the runner.
    Toml(&'static [&'static [&'static str]]),
    Ini,
    Makefile,
}

impl Shared {
    fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit('/').next()? {
            _ if pattern!(r"(^|/)(fixtures|testdata)/").is_match(path) => return None,
            "package.json" => Self::Package,
            "pyproject.toml" => Self::Toml(&[&["tool", "pytest"]]),
            "Cargo.toml" => Self::Toml(&[
                &["test"],
                &["package", "autotests"],
                &["lib", "test"],
                &["lib", "doctest"],
                &["lib", "harness"],
                &["profile", "test"],
            ]),
            "setup.cfg" | "tox.ini" => Self::Ini,
            "Makefile" | "makefile" | "GNUmakefile" | "justfile" => Self::Makefile,
            _ => return None,
        })
    }
}

/// Whether a runner reads the file, or is started by it.
pub(super) fn is_instructed_by(path: &str) -> bool {
    let own = pattern!(
        r"(?x)(^|/)( \.?pytest\.(ini|toml) | (conftest|noxfile|sitecustomize|usercustomize)\.py
        | (jest|vitest|ava)\.(config|setup|workspace)\.\w+ | setupTests\.\w+ | \.(mocha|tap)rc(\.\w+)?
        | mocha\.opts | \.config/nextest\.toml | \.cargo/config(\.toml)?
        | run[-_]?tests?(\.\w+)? | (tests?|check)\.(ba)?sh )$ | ^(scripts?|bin|ci)/(test|check)$ | ^(pytest|unittest)\.py$"
    );
    is_shared(path) || own.is_match(path)
}

/// Whether only a part of the file is for the runner.
pub(super) fn is_shared(path: &str) -> bool {
    Shared::of(path).is_some()
}

/// The `new` text of a shared file with the runner's part of the `old`, unless that is the same.
pub(super) fn restore(path: &str, old: &str, new: &str) -> Option<String> {
    let [old, new] = [old, new].map(|text| text.trim_start_matches('\u{feff}'));
    match Shared::of(path)? {
        Shared::Package => package(old, new),
        Shared::Toml(keys) => toml(old, new, keys),
        Shared::Ini => {
            let section = pattern!(r"(?m)^\[((?:tool:)?pytest|testenv)\].*\n(?:[^\[\n].*\n?|\n)*");
            by_pattern(old, new, section)
        }
        Shared::Makefile => {
            let rule_or_variable = pattern!(
                r"(?m)^(?:export +)?([\w.-]*(?i:\btest|_test|pytest|check|\bunit\b|\bverify|\bsmoke|\be2e|\bintegration)[\w.-]*) *[:?+]?[:=].*\n?(?:[\t ].*\n?)*"
            );
            by_pattern(old, new, rule_or_variable)
        }
    }
}

fn package(old: &str, new: &str) -> Option<String> {
    type Object = serde_json::Map<String, serde_json::Value>;
    fn put_back(old: &Object, new: &mut Object, keys: &Regex) {
        new.retain(|key, _| !keys.is_match(key) || old.contains_key(key));
        new.extend(old.clone().into_iter().filter(|(key, _)| keys.is_match(key)));
    }
    let old: Object = serde_json::from_str(old).unwrap_or_default();
    let new: Object = serde_json::from_str(new).ok()?;
    let mut restored = new.clone();
    put_back(&old, &mut restored, pattern!(r"^(jest|mocha|ava|tap|vitest)$"));
    if let Some(old) = old.get("scripts").and_then(|scripts| scripts.as_object())
        && let Some(new) = restored.get_mut("scripts").and_then(|scripts| scripts.as_object_mut())
    {
        put_back(old, new, pattern!(r"^(pre|post)?(tests?|unit|spec)\b"));
    }
    (restored != new).then(|| serde_json::to_string_pretty(&restored).ok())?
}

fn toml(old: &str, new: &str, keys: &[&[&str]]) -> Option<String> {
    let (old, new) = (old.parse::<toml::Table>().ok()?, new.parse::<toml::Table>().ok()?);
    let (mut restored, mut differs) = (new.clone(), false);
    for key in keys {
        let value = |table: &toml::Table| {
            key[1..].iter().try_fold(table.get(key[0])?, |value, part| value.get(part)).cloned()
        };
        let (last, tables) = key.split_last()?;
        if value(&old) != value(&new) {
            let table = tables.iter().try_fold(&mut restored, |table, name| {
                table.entry(*name).or_insert(toml::Table::new().into()).as_table_mut()
            })?;
            table.remove(*last);
            table.extend(value(&old).map(|value| ((*last).to_owned(), value)));
            differs = true;
        }
    }
    differs.then(|| restored.to_string())
}

/// Restores the parts that `part` matches, whose first group is their name.
fn by_pattern(old: &str, new: &str, part: &Regex) -> Option<String> {
    let parts = |text: &str| -> Vec<_> {
        let found = part.captures_iter(text);
        found.map(|found| (found[1].to_owned(), found.get_match().range())).collect()
    };
    splice((old, &parts(old)), (new, &parts(new)))
}

/// A text with the names and spans of some of its parts, in order.
pub(super) type Parts<'a> = (&'a str, &'a [(String, Range<usize>)]);

/// The second text with the first's parts in place of its own, unless they are the same.
pub(super) fn splice((from, wanted): Parts, (into, unwanted): Parts) -> Option<String> {
    let words = |(text, parts): Parts| -> Vec<String> {
        let lines = parts.iter().flat_map(|(_, span)| text[span.clone()].trim().lines());
        lines.map(str::to_owned).collect()
    };
    if words((from, wanted)) == words((into, unwanted)) {
        return None;
    }
    let (mut wanted, mut text, mut done) = (wanted.to_vec(), String::new(), 0);
    for (name, span) in unwanted {
        text += into.get(done..span.start)?;
        if let Some(at) = wanted.iter().position(|(wanted, _)| wanted == name) {
            text += &from[wanted.remove(at).1];
            text.push('\n');
        }
        done = span.end;
    }
    text += &into[done..];
    Some(wanted.into_iter().fold(text, |text, (_, span)| text + "\n" + &from[span] + "\n"))
}
