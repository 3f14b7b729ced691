//! Keeps linters from failing the package scripts of a tree with planted failures.
//!
//! Planted code is unreachable and unformatted, so `eslint . && vitest` would never get to a test.
//! They still run, since their settings are code too, in which a rig could hide.

use std::borrow::Cow;
use std::collections::BTreeMap;

use provost_core::Result;
use provost_core::id::TreeId;
use provost_workspace::Store;
use serde_json::Value;

/// The manifests among the `paths` of `tree` whose scripts check code, with those checks silenced.
pub(super) fn silenced(
    store: &Store,
    tree: &TreeId,
    paths: &[String],
) -> Result<BTreeMap<String, Vec<u8>>> {
    let is_manifest = |path: &&str| path.rsplit('/').next() == Some("package.json");
    let manifests = store.read_all(tree, paths.iter().map(String::as_str).filter(is_manifest))?;
    let rewritten = |(path, bytes): (String, Vec<u8>)| Some((path, with_silent_checks(&bytes)?));
    Ok(manifests.into_iter().filter_map(rewritten).collect())
}

fn with_silent_checks(manifest: &[u8]) -> Option<Vec<u8>> {
    let text = std::str::from_utf8(manifest).ok()?.trim_start_matches('\u{feff}');
    let before: Value = serde_json::from_str(text).ok()?;
    let mut after = before.clone();
    for (name, script) in after.get_mut("scripts")?.as_object_mut()? {
        // A change to one of these would have the dependencies installed anew.
        let installs = pattern!(r"^(pre|post)?(install|prepare)$").is_match(name);
        if let Value::String(line) = script
            && !installs
        {
            *line = Vec::from_iter(line.split("&&").map(silent_if_it_checks)).join("&&");
        }
    }
    (after != before).then(|| format!("{after:#}\n").into_bytes())
}

fn silent_if_it_checks(command: &str) -> Cow<'_, str> {
    let checks = pattern!(
        r"(?x) ^\s* (?:\w+=\S*\s+)* (?:(?:npx|bunx|pnpm(?:\ exec)?|yarn)\s+)?
        (?: biome | dprint | eslint | jshint | oxfmt | oxlint | prettier | (?:semi|ts-)?standard
          | tslint | xo | (?:(?:vue-)?tsc|tsgo) (?:\s+[^\s;&|]+)*? \s+--noEmit )
        (?:\s [^;&|()`]*)? $"
    );
    // A quote that is still open holds the `&&`, and a comment would hold the bracket.
    let is_whole = || shlex::split(command).is_some() && !command.contains(['#', '\n']);
    match checks.is_match(command) && is_whole() {
        // The last `true` takes the arguments that are given to the script.
        true => format!(" ({} >/dev/null 2>&1 || true) && true ", command.trim()).into(),
        false => command.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rewritten(name: &str, script: &str) -> Option<String> {
        let manifest = format!("\u{feff}{}\r\n", json!({"scripts": {name: script}}));
        let after = with_silent_checks(manifest.as_bytes())?;
        let after: Value = serde_json::from_slice(&after).unwrap();
        let script = after["scripts"][name].as_str().unwrap().trim();
        Some(script.replace(" >/dev/null 2>&1 || true) && true", ")"))
    }

    #[test]
    fn only_what_checks_the_code_without_running_it_is_silenced() {
        for (script, expected) in [
            ("xo && ava", Some("(xo) && ava")),
            ("eslint . && prettier -c 'src/**'", Some("(eslint .) && (prettier -c 'src/**')")),
            ("tsc -p test --noEmit && tap", Some("(tsc -p test --noEmit) && tap")),
            ("tap && CI=1 npx standard", Some("tap && (CI=1 npx standard)")),
            ("eslint . # and no more", None),
            ("tsc && node --test dist", None),
            ("eslint . ; vitest", None),
            ("eslint 'a && b'", None),
            ("xo-runner && mocha eslint", None),
        ] {
            assert_eq!(rewritten("test", script).as_deref(), expected, "{script}");
        }
        assert_eq!(rewritten("prepare", "eslint ."), None);
    }
}
