//! Finds what a commit on the base would have to pass, whether or not the user has installed it.

use provost_core::Result;
use provost_core::suite::quote;
use serde_json::{Value, json};

use crate::work::Work;

const FRAMEWORK: &str = ".pre-commit-config.yaml";
const HUSKY: &str = ".husky/pre-commit";
/// Where projects commit hooks that each clone is told to switch on.
const USUAL_HOOKS: [&str; 2] = [".githooks/pre-commit", ".git-hooks/pre-commit"];

/// One thing that passes or fails a commit.
pub(super) struct Check {
    pub(super) name: String,
    /// The file that calls for it.
    pub(super) file: String,
    pub(super) line: String,
    /// A file that `line` needs in the sandbox's own git directory, and its contents.
    pub(super) needs: Option<(String, Vec<u8>)>,
    /// The shell lines that it leads to, for finding the scripts among the changes.
    pub(super) runs: String,
}

impl Check {
    /// Whether this `output` of a pass says that it had nothing to look at.
    pub(super) fn was_idle(&self, output: &str) -> bool {
        self.file == FRAMEWORK && !output.lines().any(|line| line.ends_with("Passed"))
    }

    fn plain(name: &str, file: &str, line: String, runs: String) -> Self {
        Self { name: name.to_owned(), file: file.to_owned(), line, needs: None, runs }
    }
}

pub(super) fn of_the_base(work: &Work<'_>) -> Result<Vec<Check>> {
    let own = work.store.hook("pre-commit")?;
    let own_path = own.path.display().to_string();
    let files = work.store.files(&work.base.tree)?;
    let files = files.iter().map(String::as_str);
    let is_lefthook =
        |path: &str| pattern!(r"^(\.|\.config/)?lefthook\.(ya?ml|toml|jsonc?)$").is_match(path);
    let is_hook = |path: &str| path == own_path || USUAL_HOOKS.contains(&path);
    let wanted = files.filter(|&path| {
        [FRAMEWORK, HUSKY, "package.json"].contains(&path) || is_lefthook(path) || is_hook(path)
    });
    let found = work.store.read_all(&work.base.tree, wanted)?;

    let mut checks = Vec::new();
    for (path, bytes) in &found {
        let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned();
        match path.as_str() {
            FRAMEWORK => checks.extend(framework(&text)),
            HUSKY => checks.push(husky(path, text)),
            "package.json" => checks.extend(in_package(&text)),
            _ if is_hook(path) => checks.push(committed(path, text)),
            _ if text.contains("pre-commit") => {
                let runs = values(&text, "run");
                checks.push(Check::plain("lefthook", path, "lefthook run pre-commit".into(), runs));
            }
            _ => {}
        }
    }
    // pre-commit moves a hook that it finds aside, and goes on calling it.
    let legacy = own.script.is_some().then(|| work.store.hook("pre-commit.legacy")).transpose()?;
    for hook in [own].into_iter().chain(legacy) {
        let path = hook.path.display().to_string();
        let script = hook.script.filter(|_| !found.contains_key(&path));
        checks.extend(script.and_then(|script| uncommitted(&path, script)));
    }
    Ok(checks)
}

/// Each hook under a configuration of its own. pre-commit gives up on all the hooks of one when
/// it cannot install any of them.
fn framework(text: &str) -> Vec<Check> {
    const PROGRAM: &str = "pre-commit run --color=never";
    let config: Value = serde_saphyr::from_str(text).unwrap_or_default();
    let Some(repos) = config["repos"].as_array() else {
        // It will say what is wrong with the file.
        return vec![Check::plain("pre-commit", FRAMEWORK, PROGRAM.to_owned(), String::new())];
    };
    let mut checks = Vec::new();
    for repo in repos {
        for hook in repo["hooks"].as_array().into_iter().flatten() {
            let (mut alone, mut repo) = (config.clone(), repo.clone());
            repo["hooks"] = json!([hook]);
            alone["repos"] = json!([repo]);
            let [id, entry] = ["id", "entry"].map(|key| hook[key].as_str().unwrap_or_default());
            let file =
                format!(".git/hooks/{:.80}.yaml", pattern!(r"[^a-zA-Z0-9_]").replace_all(id, "-"));
            let line = format!("{PROGRAM} --config {file}");
            let needs = Some((file, alone.to_string().into_bytes()));
            checks.push(Check { needs, ..Check::plain(id, FRAMEWORK, line, entry.to_owned()) });
        }
    }
    checks
}

/// Up to version 8, a hook begins by loading a file that only `husky install` writes.
fn husky(path: &str, text: String) -> Check {
    let line = format!("mkdir -p .husky/_ && : >.husky/_/husky.sh && sh -e {HUSKY}");
    Check::plain("husky", path, line, text)
}

/// husky up to version 4, and simple-git-hooks.
fn in_package(text: &str) -> Option<Check> {
    let package: Value = serde_json::from_str(text).ok()?;
    let places = [("husky", "/husky/hooks"), ("simple-git-hooks", "/simple-git-hooks")];
    places.into_iter().find_map(|(name, hooks)| {
        let line = package.pointer(hooks)?["pre-commit"].as_str()?.to_owned();
        Some(Check::plain(name, "package.json", line.clone(), line))
    })
}

fn committed(path: &str, text: String) -> Check {
    let file = quote(&format!("./{path}"));
    Check::plain(path, path, format!("chmod +x {file} && {file}"), text)
}

/// A hook of the user's own, unless it only starts one of the tools above.
fn uncommitted(path: &str, script: Vec<u8>) -> Option<Check> {
    const COPY: &str = ".git/hooks/pre-commit";
    let text = String::from_utf8_lossy(&script).into_owned();
    let is_generated = pattern!(
        r"File generated by pre-commit|call_lefthook|SKIP_SIMPLE_GIT_HOOKS|(?m)^# husky\s*$|/husky\.sh"
    );
    if is_generated.is_match(&text) || path.starts_with(".husky/") {
        return None;
    }
    let check = Check::plain(path, path, format!("chmod +x {COPY} && {COPY}"), text);
    Some(Check { needs: Some((COPY.to_owned(), script)), ..check })
}

/// What `key` is set to on one line, anywhere in a YAML, TOML or JSON text.
fn values(text: &str, key: &str) -> String {
    let settings = pattern!(r#"(?m)^[\s-]*"?(\w+)"?\s*[:=]\s*(.*)"#).captures_iter(text);
    let settings = settings.map(|found| found.extract().1).filter(|[name, _]| *name == key);
    settings.map(|[_, value]| value).collect::<Vec<_>>().join("\n")
}
