//! Finds the linters that a repository has set up for itself.

use std::collections::BTreeMap;

use provost_core::Result;

use crate::scripts::{MAKEFILES, make_recipe, package_script};
use crate::work::Work;

/// A command that lints.
#[derive(Debug, Clone)]
pub(super) struct Linter {
    pub(super) name: String,
    pub(super) line: String,
    /// The endings of the files that it reads; none for all.
    endings: &'static [&'static str],
}

/// A linter that Provost knows how to start.
struct Known {
    name: &'static str,
    line: &'static str,
    endings: &'static [&'static str],
    /// Each shows that it is in use: how a file's path begins, and words in that file.
    signs: &'static [(&'static str, &'static str)],
}

const PYTHON: &[&str] = &[".py", ".pyi", ".ipynb"];
const SCRIPT: &[&str] = &[
    ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".json",
    ".css",
];
const WORKFLOWS: &str = ".github/workflows/";
const PRE_COMMIT: &str = ".pre-commit-config.yaml";

const KNOWN: [Known; 8] = [
    Known {
        name: "ruff",
        line: "ruff check --no-fix --no-cache --output-format concise .",
        endings: PYTHON,
        signs: &[
            ("ruff.toml", ""),
            (".ruff.toml", ""),
            ("pyproject.toml", "[tool.ruff"),
            (PRE_COMMIT, "id: ruff-check"),
            (PRE_COMMIT, "id: ruff\n"),
            (WORKFLOWS, "ruff check"),
        ],
    },
    Known {
        name: "flake8",
        // Left alone, it would also read the ignored folders, such as `.venv`.
        line: "git ls-files -zco --exclude-standard '*.py' | xargs -0r flake8 --format default --",
        endings: PYTHON,
        signs: &[(".flake8", ""), ("setup.cfg", "[flake8]"), ("tox.ini", "[flake8]")],
    },
    Known {
        name: "pylint",
        line: "git ls-files -zco --exclude-standard '*.py' | xargs -0r pylint -f text -s n --",
        endings: PYTHON,
        signs: &[
            (".pylintrc", ""),
            ("pylintrc", ""),
            ("pyproject.toml", "[tool.pylint"),
            ("setup.cfg", "[pylint"),
        ],
    },
    Known {
        name: "eslint",
        line: "eslint --quiet .",
        endings: SCRIPT,
        signs: &[("eslint.config.", ""), (".eslintrc", ""), ("package.json", "\"eslintConfig\"")],
    },
    Known {
        name: "biome",
        line: "biome lint --colors=off --max-diagnostics=none --diagnostic-level=error .",
        endings: SCRIPT,
        signs: &[("biome.json", "")],
    },
    Known {
        name: "clippy",
        line: "cargo clippy --workspace --all-targets --keep-going --message-format short",
        endings: &[".rs"],
        signs: &[
            ("clippy.toml", ""),
            (".clippy.toml", ""),
            ("Cargo.toml", "lints.clippy"),
            ("src/lib.rs", "(clippy::"),
            ("src/main.rs", "(clippy::"),
            (PRE_COMMIT, "clippy"),
            (WORKFLOWS, "cargo clippy"),
        ],
    },
    Known {
        name: "golangci-lint",
        line: "golangci-lint run --max-issues-per-linter 0 --max-same-issues 0",
        endings: &[".go"],
        signs: &[(".golangci.", "")],
    },
    Known { name: "go vet", line: "go vet ./...", endings: &[".go"], signs: &[("go.mod", "")] },
];

impl Linter {
    /// One that is known only by its shell line.
    pub(super) fn running(line: &str) -> Self {
        Self { name: format!("`{line:.60}`"), line: line.to_owned(), endings: &[] }
    }

    /// Whether Provost starts it by name, so that no file of the tree can make it go missing.
    pub(super) fn is_known(&self) -> bool {
        !self.endings.is_empty()
    }

    pub(super) fn reads(&self, path: &str) -> bool {
        self.endings.is_empty() || self.endings.iter().any(|ending| path.ends_with(ending))
    }
}

/// The ways to lint the base, whose paths are `files`. The first that can run counts.
pub(super) fn detect(work: &Work<'_>, files: &[String]) -> Result<Vec<Vec<Linter>>> {
    let starts = || KNOWN.iter().flat_map(|known| known.signs).map(|sign| sign.0).chain(MAKEFILES);
    let telling = files.iter().filter(|path| starts().any(|start| path.starts_with(start)));
    let texts = work.store.read_all(&work.base.tree, telling.map(String::as_str))?;
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
    let texts: BTreeMap<_, _> =
        texts.into_iter().map(|(path, bytes)| (path, text(bytes))).collect();
    let shows = |(start, words): &(&str, &str)| {
        texts.iter().any(|(path, text)| path.starts_with(start) && text.contains(words))
    };
    let known = KNOWN.iter().filter(|known| known.signs.iter().any(shows)).map(|known| Linter {
        name: known.name.to_owned(),
        line: known.line.to_owned(),
        endings: known.endings,
    });
    let mut linters: Vec<_> = known.collect();
    if texts.get("package.json").is_some_and(|text| package_script(text, "lint").is_some()) {
        linters.retain(|linter| linter.endings != SCRIPT);
        let has = |lock: &str| files.iter().any(|path| path == lock);
        let line = match (has("pnpm-lock.yaml"), has("yarn.lock")) {
            (true, _) => "pnpm run lint",
            (_, true) => "yarn run lint",
            _ => "npm run lint",
        };
        linters.push(Linter::running(line));
    }
    let makefile = MAKEFILES.iter().find_map(|name| texts.get(*name));
    let target = makefile.and_then(|text| make_recipe(text, "lint"));
    let by_make = target.map(|_| Linter::running("make -k lint"));
    Ok([by_make.into_iter().collect(), linters].into_iter().filter(|it| !it.is_empty()).collect())
}
