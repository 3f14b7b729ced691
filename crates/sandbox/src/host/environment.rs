//! The variables that commands start with: an allowlist of the user's, and some of Provost's.

use std::collections::BTreeMap;

use super::catalog;
use super::user::User;

/// Besides those that say where a toolchain or a cache is.
const PASSED: &[&str] = &[
    "AR",
    "CC",
    "CFLAGS",
    "CGO_ENABLED",
    "CPPFLAGS",
    "CXX",
    "CXXFLAGS",
    "GOFLAGS",
    "GOTOOLCHAIN",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "LDFLAGS",
    "LD_LIBRARY_PATH",
    "NODE_PATH",
    "NPM_CONFIG_REGISTRY",
    "PKG_CONFIG_PATH",
    "PYENV_VERSION",
    "RBENV_VERSION",
    "RUSTFLAGS",
    "RUSTUP_TOOLCHAIN",
    "TZ",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "npm_config_registry",
];

/// There is no `TERM`, as in CI. With `dumb`, Node's readline ignores keys that tests send it.
const FIXED: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // Bytecode goes stale on an edit of the same size within one second.
    ("PYTHONDONTWRITEBYTECODE", "1"),
    // With no network, package managers should use their caches or fail at once.
    ("CARGO_NET_OFFLINE", "true"),
    ("RUSTUP_AUTO_INSTALL", "0"),
    ("GOPROXY", "off"),
    ("npm_config_offline", "true"),
    ("npm_config_update_notifier", "false"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("PIP_RETRIES", "0"),
    ("UV_OFFLINE", "1"),
    // The cache and the workspace are different mounts, which no hard link crosses.
    ("UV_LINK_MODE", "copy"),
];

/// The absolute entries of the user's `PATH`, then the usual ones, each once.
pub(super) fn search_path(env: &BTreeMap<String, String>) -> Vec<&str> {
    let theirs = env.get("PATH").into_iter().flat_map(|path| path.split(':'));
    let mut path = Vec::new();
    for folder in theirs.chain(["/usr/local/bin", "/usr/bin", "/bin"]) {
        if folder.starts_with('/') && !is_on_windows_drive(folder) && !path.contains(&folder) {
            path.push(folder);
        }
    }
    path
}

/// WSL appends the `PATH` of Windows, whose programs cannot run inside.
fn is_on_windows_drive(folder: &str) -> bool {
    folder.strip_prefix("/mnt/").is_some_and(|rest| rest.find('/') == Some(1))
}

pub(super) fn inside(
    env: &BTreeMap<String, String>,
    user: &User,
    path: &[&str],
) -> BTreeMap<String, String> {
    let passed = (PASSED.iter().copied().chain(catalog::variables()))
        .filter_map(|name| Some((name, env.get(name)?.as_str())))
        .filter(|(_, value)| !holds_login(value));
    let (home, path) = (user.home.to_string_lossy(), path.join(":"));
    let own = [("HOME", &*home), ("PATH", &path), ("USER", &user.name), ("LOGNAME", &user.name)];
    ([("LANG", "C.UTF-8")].into_iter().chain(passed).chain(FIXED.iter().copied()).chain(own))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

/// Whether `text` has a URL with a password or a token before its host.
pub(super) fn holds_login(text: &str) -> bool {
    text.split("://").skip(1).any(|rest| {
        let authority = rest.split('/').next().unwrap_or(rest);
        authority.rsplit_once('@').is_some_and(|(login, _)| login != "git")
    })
}
