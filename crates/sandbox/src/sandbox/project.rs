//! The variables that depend on what a workspace has installed.

use std::collections::BTreeMap;

/// Folders of the workspace that lead `PATH` while they exist.
const PROGRAMS: [&str; 3] = [".venv/bin", "venv/bin", "node_modules/.bin"];

/// With one of these, a Python package may have parts that only a build brings up to date.
const NATIVE_BUILDS: [&str; 4] = ["CMakeLists.txt", "Cargo.toml", "meson.build", "setup.py"];

/// Fits `env` to the workspace at `root`, given whether it `has` a path.
pub(super) fn adapt(env: &mut BTreeMap<String, String>, root: &str, has: impl Fn(&str) -> bool) {
    let own = PROGRAMS.iter().filter(|folder| has(folder)).map(|it| format!("{root}/{it}"));
    let path: Vec<_> = own.chain(env.remove("PATH")).collect();
    env.insert("PATH".to_owned(), path.join(":"));

    // To `uv run`, any fresh checkout has changed. It would build the project again, and fail
    // unless the cache of this very release of uv holds the build backend.
    if env.contains_key("UV_OFFLINE") && has(".venv") && !NATIVE_BUILDS.into_iter().any(&has) {
        env.insert("UV_NO_SYNC".to_owned(), "1".to_owned());
    }
}
