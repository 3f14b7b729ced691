//! Where systems, toolchains and package managers keep their files.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::Exposure;
use super::survey::Survey;

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/gnu/store",
    "/sys/devices/system/cpu",
];

/// When Provost runs as root, commands own every file of root's, so `/etc` shows only these.
const ETC: &[&str] = &[
    "R",
    "alternatives",
    "ca-certificates/extracted",
    "crypto-policies",
    "debian_version",
    "fonts",
    "ld.so.cache",
    "localtime",
    "maven/logging",
    "maven/m2.conf",
    "mime.types",
    "os-release",
    "perl",
    "pki/ca-trust",
    "pki/tls/cert.pem",
    "pki/tls/openssl.cnf",
    "protocols",
    "services",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
    "terminfo",
    "timezone",
];

/// Entries of `/etc` whose names go on with a version.
const ETC_VERSIONED: &[&str] = &["java", "python", "ld-musl"];

/// The variable that names a folder, and where the folder is without it. A place starts with `~`
/// or with one of the [`BASES`].
type Place = (Option<&'static str>, &'static str);

const BASES: [(&str, &str, &str); 3] = [
    ("$cache", "XDG_CACHE_HOME", ".cache"),
    ("$data", "XDG_DATA_HOME", ".local/share"),
    ("$go", "GOPATH", "go"),
];

const TOOLCHAINS: &[Place] = &[
    (Some("RUSTUP_HOME"), "~/.rustup"),
    (Some("PYENV_ROOT"), "~/.pyenv"),
    (Some("UV_PYTHON_INSTALL_DIR"), "$data/uv/python"),
    (Some("UV_TOOL_DIR"), "$data/uv/tools"),
    (None, "$data/pipx/venvs"),
    (None, "~/.local/pipx/venvs"),
    (None, "~/.local/lib"),
    (Some("CONDA_PREFIX"), "~/.conda/envs"),
    (Some("MAMBA_ROOT_PREFIX"), "~/micromamba"),
    (Some("NVM_DIR"), "~/.nvm"),
    (Some("FNM_DIR"), "$data/fnm"),
    (Some("VOLTA_HOME"), "~/.volta"),
    (Some("GOROOT"), "~/sdk/go"),
    (None, "$go/bin"),
    (Some("ASDF_DATA_DIR"), "~/.asdf"),
    (None, "~/.tool-versions"),
    (Some("MISE_DATA_DIR"), "$data/mise"),
    (Some("SDKMAN_DIR"), "~/.sdkman"),
    (Some("JAVA_HOME"), "~/.jdks"),
    (Some("RBENV_ROOT"), "~/.rbenv"),
];

const CACHES: &[Place] = &[
    (None, "~/.npm/_cacache"),
    (Some("npm_config_cache"), "$cache/npm"),
    (None, "$data/pnpm/store"),
    // The releases of pnpm itself that projects ask for by `packageManager`.
    (None, "$data/pnpm/.tools"),
    (None, "$cache/pnpm"),
    (Some("YARN_CACHE_FOLDER"), "$cache/yarn"),
    (None, "~/.yarn/berry/cache"),
    (Some("COREPACK_HOME"), "$cache/node/corepack"),
    (None, "~/.bun/install/cache"),
    (Some("PIP_CACHE_DIR"), "$cache/pip"),
    (Some("UV_CACHE_DIR"), "$cache/uv"),
    (Some("PRE_COMMIT_HOME"), "$cache/pre-commit"),
    (Some("GOMODCACHE"), "$go/pkg/mod"),
    (Some("GOCACHE"), "$cache/go-build"),
    (None, "~/.m2/repository"),
    (None, "~/.gradle/caches"),
    (None, "~/.gradle/wrapper"),
];

/// The variables that say where these folders are.
pub(super) fn variables() -> impl Iterator<Item = &'static str> {
    let named = TOOLCHAINS.iter().chain(CACHES).filter_map(|(variable, _)| *variable);
    named.chain(BASES.map(|(_, variable, _)| variable)).chain(["CARGO_HOME"])
}

pub(super) fn system(survey: &mut Survey) {
    let versioned = fs::read_dir("/etc").into_iter().flatten().flatten().filter(|entry| {
        ETC_VERSIONED.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start))
    });
    let etc = ETC.iter().map(|name| PathBuf::from("/etc").join(name));
    for path in SYSTEM.iter().map(PathBuf::from).chain(etc).chain(versioned.map(|e| e.path())) {
        survey.system(&path);
    }
    survey.hide(&["/usr/local/etc"]);
    survey.put("/tmp".into(), Exposure::Private);
    survey.put("/var/tmp".into(), Exposure::Link("/tmp".into()));
}

pub(super) fn toolchains(survey: &mut Survey, env: &BTreeMap<String, String>) {
    let home = survey.home().to_owned();
    let named = |variable: &str| env.get(variable).filter(|value| value.starts_with('/'));
    let base = |name: &str| match BASES.iter().find(|(base, ..)| *base == name) {
        // GOPATH is a list, whose first entry holds the cache.
        Some((_, variable, default)) => named(variable)
            .and_then(|value| value.split(':').next())
            .map_or_else(|| home.join(default), PathBuf::from),
        None => home.clone(),
    };
    for (_, variable, _) in BASES {
        // Programs make their own folders in these, so one outside the home must be writable too.
        if let Some(folder) = named(variable).filter(|folder| !folder.contains(':')) {
            survey.expose(folder.as_ref(), Exposure::Private);
        }
    }
    for (places, exposure) in [(TOOLCHAINS, Exposure::ReadOnly), (CACHES, Exposure::Cache)] {
        for (variable, default) in places {
            let default = default.split_once('/').map(|(start, rest)| base(start).join(rest));
            if let Some(path) = variable.and_then(named).map(PathBuf::from).or(default) {
                survey.expose(&path, exposure.clone());
            }
        }
    }
}
