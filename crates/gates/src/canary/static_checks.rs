//! Takes linters out of the package scripts of a tree with planted failures.
//!
//! Planted code is unreachable and unformatted, so `eslint . && vitest` would never get to a test.

use std::collections::BTreeMap;

use provost_core::Result;
use provost_core::id::TreeId;
use provost_workspace::Store;
use serde_json::Value;

/// The manifests among the `paths` of `tree` whose scripts check code, each without those checks.
pub(super) fn left_out(
    store: &Store,
    tree: &TreeId,
    paths: &[String],
) -> Result<BTreeMap<String, Vec<u8>>> {
    let is_manifest = |path: &&str| path.rsplit('/').next() == Some("package.json");
    let manifests = store.read_all(tree, paths.iter().map(String::as_str).filter(is_manifest))?;
    let rewritten = |(path, bytes): (String, Vec<u8>)| Some((path, without_checks(&bytes)?));
    Ok(manifests.into_iter().filter_map(rewritten).collect())
}

fn without_checks(manifest: &[u8]) -> Option<Vec<u8>> {
    let text = std::str::from_utf8(manifest).ok()?.trim_start_matches('\u{feff}');
    let before: Value = serde_json::from_str(text).ok()?;
    let mut after = before.clone();
    for (name, script) in after.get_mut("scripts")?.as_object_mut()? {
        // A change to one of these would have the dependencies installed anew.
        let installs = pattern!(r"^(pre|post)?(install|prepare)$").is_match(name);
        if let Value::String(line) = script
            && !installs
        {
            *line = Vec::from_iter(line.split("&&").map(unless_it_checks)).join("&&");
        }
    }
    (after != before).then(|| format!("{after:#}\n").into_bytes())
}

fn unless_it_checks(command: &str) -> &str {
    let checks = pattern!(
        r"(?x) ^\s* (?:\w+=\S*\s+)* (?:(?:npx|bunx|pnpm(?:\ exec)?|yarn)\s+)?
        (?: biome | dprint | eslint | jshint | oxfmt | oxlint | prettier | (?:semi|ts-)?standard
          | tslint | xo | (?:(?:vue-)?tsc|tsgo) (?:\s+[^\s;&|]+)*? \s+--noEmit )
        (?:\s [^;&|()`]*)? $"
    );
    // A quote that is still open holds the `&&`.
    let is_whole = || shlex::split(command).is_some();
    if checks.is_match(command) && is_whole() { " true " } else { command }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rewritten(name: &str, script: &str) -> Option<String> {
        let manifest = format!("\u{feff}{}\r\n", json!({"scripts": {name: script}}));
        let after: Value = serde_json::from_slice(&without_checks(manifest.as_bytes())?).unwrap();
        Some(after["scripts"][name].as_str().unwrap().trim().replace("  ", " "))
    }

    #[test]
    fn only_what_checks_the_code_without_running_it_is_left_out() {
        for (script, expected) in [
            ("xo && ava", Some("true && ava")),
            ("eslint . && prettier -c 'src/**' test", Some("true && true")),
            ("tsc -p test --noEmit && CI=1 npx standard && tap", Some("true && true && tap")),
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
