//! The environment variables and feature flags that code reads.

use std::collections::BTreeMap;

use provost_index::language::Language;
use regex::Regex;

use super::lines::{live, words};

/// A variable or a flag, at the first place that reads it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variable {
    /// Such as `DATABASE_URL`.
    pub name: String,
    /// The file.
    pub path: String,
    /// The line, counted from 1.
    pub line: usize,
    /// Whether it turns a feature on or off.
    pub is_flag: bool,
}

/// What `files` read, by name. A name that starts with one of `flag_prefixes` is a flag too.
pub(super) fn read_by<'a>(
    files: impl Iterator<Item = (&'a str, &'a str)>,
    flag_prefixes: &[&str],
) -> Vec<Variable> {
    let mut all = BTreeMap::new();
    for (path, text) in files {
        for (line, name) in reads(path, text, flag_prefixes) {
            if !name.ends_with('_') && !is_the_machines(&name) {
                let is_flag = is_flag(&name, flag_prefixes);
                let first = Variable { name: name.clone(), path: path.to_owned(), line, is_flag };
                all.entry(name).or_insert(first);
            }
        }
    }
    all.into_values().collect()
}

pub(super) fn is_flag(name: &str, prefixes: &[&str]) -> bool {
    pattern!(r"(^|_)(ENABLE|DISABLE|FEATURE|FF)_[A-Z0-9]|_(EN|DIS)ABLED$").is_match(name)
        || prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether the system, a toolchain or a CI service gives it its meaning, so that no project need
/// explain it.
pub(super) fn is_the_machines(name: &str) -> bool {
    let known = pattern!(
        r"(?x)^( HOME|PATH|PWD|USER|USERNAME|USERPROFILE|LOGNAME|HOSTNAME|SHELL|LANG|TZ|CI|EDITOR|VISUAL
               | PAGER|TERM(_\w+)?|COLORTERM|COLUMNS|LINES|TMP|TEMP|TMPDIR|(LOCAL)?APPDATA|DISPLAY
               | (NO|FORCE)_COLOR|(HTTPS?|NO|ALL)_PROXY|OUT_DIR|VIRTUAL_ENV|PYTHON[A-Z]+|JAVA_HOME
               | GO(PATH|ROOT|OS|ARCH|FLAGS|PROXY)|CC|CXX|(C|CXX|LD|RUST)FLAGS|DEV|PROD|MODE|SSR
               | (LC|LD|XDG|CARGO|RUST|RUSTUP|NODE|NPM|PIP|UV|PYTEST|RUNNER|SSL|SSH|GIT)_\w+
               | (CI|CIRCLE|JENKINS|BUILDKITE|TRAVIS)(_\w+)?|CIRCLECI|GITLAB_CI|BUILD_(ID|NUMBER|URL)
               | GITHUB_(ACTIONS|ACTOR|(\w+_)?REF\w*|SHA|RUN_\w+|JOB|WORK\w+|REPOSITORY|EVENT_\w+
                        |SERVER_URL|OUTPUT|STEP_SUMMARY) )$"
    );
    known.is_match(name)
}

/// Whether a well-known library or service reads it, where the project's own code need not.
pub(super) fn is_a_librarys(name: &str) -> bool {
    pattern!(
        r"^(AWS|AZURE|GOOGLE|GITHUB|OTEL|OPENAI|ANTHROPIC|HF|DOCKER|COMPOSE|DJANGO|FLASK|UVICORN)_"
    )
    .is_match(name)
}

fn reads(path: &str, text: &str, flag_prefixes: &[&str]) -> Vec<(usize, String)> {
    let language = Language::of(path);
    let Some(reading) = reading(language) else { return Vec::new() };
    let telling = ["env", "Env", "_ENABLE_", "Settings"];
    if !telling.iter().chain(flag_prefixes).any(|it| text.contains(it)) {
        return Vec::new();
    }
    let lines = live(path, text);
    let code = Vec::from_iter(lines.iter().map(|(_, line)| *line)).join("\n");
    let breaks = Vec::from_iter(code.match_indices('\n').map(|(at, _)| at));
    let line_at = |at| lines.get(breaks.partition_point(|end| *end < at)).map_or(1, |it| it.0);
    let constant = pattern!(r#"\b(\w+)(?::[^=\n]+)? = ["']([A-Z][A-Z0-9_]+)["']"#);

    let mut constants = None;
    let mut found = Vec::new();
    for read in reading.captures_iter(&code) {
        let Some(key) = read.iter().skip(1).flatten().next() else { continue };
        let is_written = pattern!(r"^\]?\s*=[^=>]").is_match(&code[key.end()..]);
        let is_indirect = read.name("constant").is_some() && !key.as_str().starts_with(['"', '\'']);
        let names = if is_indirect {
            let all = || constant.captures_iter(&code).map(|it| it.extract::<2>().1.into());
            let constants: &BTreeMap<&str, &str> = constants.get_or_insert_with(|| all().collect());
            constants.get(key.as_str()).copied().unwrap_or_default()
        } else {
            key.as_str()
        };
        let names = words(names).filter(|name| is_capitals(name) && !is_written);
        found.extend(names.map(|name| (line_at(key.start()), name.to_owned())));
    }
    // A flag is told by its name, however it is looked up.
    for named in pattern!(r#"(?m)(?:["']|^\s*)([A-Z][A-Z0-9]*_[A-Z0-9_]+)(?:["']|(?::.*)? = )"#)
        .captures_iter(&code)
    {
        let Some(name) = named.get(1) else { continue };
        if pattern!(r"^[A-Z0-9]+_ENABLE_").is_match(name.as_str())
            || flag_prefixes.iter().any(|prefix| name.as_str().starts_with(prefix))
        {
            found.push((line_at(name.start()), name.as_str().to_owned()));
        }
    }
    if language == Language::Python && code.contains("BaseSettings)") {
        found.extend(settings_fields(&lines));
    }
    found.sort();
    found
}

fn is_capitals(name: &str) -> bool {
    name.len() > 1 && name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
}

/// The first group that matches holds the names. The group `constant` may hold a constant instead.
fn reading(language: Language) -> Option<&'static Regex> {
    Some(match language {
        Language::Python => pattern!(
            r#"(?x) (?: \b(?:get_?env\w* | environ\.(?:get|setdefault|pop) | _?env(?:[._][a-z]+)?)\( | \benviron\[ )
                    \s* (?<constant> ["']\w+["'] | \w+ )
                  | (["']\w+["']) \s+ (?:not\s+)? in \s+ os\.environ
                  | \benvvar\s*=\s*(["']\w+["'])"#
        ),
        Language::Rust => pattern!(
            r#"(?x) \b(?:env::var(?:_os)? | env\.get)\( \s* (?<constant> "\w+" | \w+ )
                  | [(,]\s*env\s*=\s*("\w+")"#
        ),
        Language::TypeScript | Language::Tsx | Language::JavaScript => pattern!(
            r#"(?x) \b(?:process|import\.meta|Bun)\.env\??\.([A-Z]\w*)
                  | \b(?:process\.env\[ | Deno\.env\.get\() \s* (?<constant> ["']\w+["'] | \w+ )
                  | (\{[^{}]*\}\s*=\s*process\.env)\s*(?:;|\n|$)"#
        ),
        Language::Go | Language::Java | Language::C | Language::Cpp => pattern!(
            r#"(?x) \b(?:[gG]et[eE]nv | LookupEnv)\( \s* (?<constant> "\w+" | \w+ )
                  | \b(?:env|envconfig):"(\w+)"#
        ),
        Language::Markdown | Language::Text => return None,
    })
}

/// The variables behind the fields of Pydantic's settings classes.
fn settings_fields(lines: &[(usize, &str)]) -> Vec<(usize, String)> {
    let mut found = Vec::new();
    let is_inside = |line: &str| line.starts_with(char::is_whitespace);
    let depth = |line: &str| line.len() - line.trim_start().len();
    for class in lines.chunk_by(|_, (_, next)| is_inside(next)) {
        let [(_, head), body @ ..] = class else { continue };
        let Some((_, first)) = body.first().filter(|_| head.contains("BaseSettings)")) else {
            continue;
        };
        let told = |lines: &[(usize, &str)], setting: &Regex| {
            lines.iter().find_map(|(_, line)| Some(setting.captures(line)?[1].to_owned()))
        };
        let prefix =
            told(body, pattern!(r#"env_prefix["']?\s*[=:]\s*["'](\w*)"#)).unwrap_or_default();
        for field in body.chunk_by(|_, (_, next)| depth(next) > depth(first)) {
            let name = told(&field[..1], pattern!(r"^\s+([A-Za-z]\w*)\s*:\s*\S"));
            let Some(name) = name.filter(|name| name != "model_config") else { continue };
            let alias =
                told(field, pattern!(r#"\b(?:env|(?:validation_)?alias)\s*=[^"',]*["'](\w+)"#));
            found.push((field[0].0, alias.unwrap_or(format!("{prefix}{name}")).to_uppercase()));
        }
    }
    found
}
