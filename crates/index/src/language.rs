//! What a file's path says about it.

use serde::{Deserialize, Serialize};

/// How a file is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// Python.
    Python,
    /// Rust.
    Rust,
    /// TypeScript without JSX.
    TypeScript,
    /// TypeScript with JSX.
    Tsx,
    /// JavaScript, with or without JSX.
    JavaScript,
    /// Go.
    Go,
    /// Java.
    Java,
    /// C.
    C,
    /// C++, and the `.h` headers that may be either it or C.
    Cpp,
    /// Markdown, which is cut by heading.
    Markdown,
    /// Any other text, which is cut by lines.
    Text,
}

impl Language {
    /// The language that a path's extension names, in any case.
    pub fn of(path: &str) -> Self {
        let extension = name(path).rsplit_once('.').map_or("", |(_, extension)| extension);
        match extension.to_ascii_lowercase().as_str() {
            "py" | "pyi" | "pyw" => Self::Python,
            "rs" => Self::Rust,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "go" => Self::Go,
            "java" => Self::Java,
            "c" => Self::C,
            "h" | "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "h++" | "inl" | "ipp"
            | "tpp" => Self::Cpp,
            "md" | "markdown" | "mdx" => Self::Markdown,
            _ => Self::Text,
        }
    }

    /// Whether it is a programming language.
    pub fn is_code(self) -> bool {
        !matches!(self, Self::Markdown | Self::Text)
    }
}

/// Whether a path is that of a test, by the customs of the languages above.
///
/// A folder named `test` counts only near the top or under `src`: deeper in a package, it is as
/// likely a library for writing tests.
pub fn is_test(path: &str) -> bool {
    let name = name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let (mut above, mut folders) = (None, path[..path.len() - name.len()].split('/'));
    let in_tests = folders.any(|folder| match (above.replace(folder), folder) {
        (_, "tests" | "__tests__" | "testdata") | (None | Some("src"), "test" | "spec") => true,
        (_, "test") => Language::of(path) != Language::Python,
        _ => false,
    });
    in_tests
        || matches!(stem, "tests" | "conftest")
        || stem.starts_with("test_")
        || ["_test", "_tests", "_unittest", ".test", ".spec", "Test", "Tests"]
            .iter()
            .any(|ending| stem.ends_with(ending))
}

/// Whether a path lies in a folder of other people's code.
pub(crate) fn is_vendored(path: &str) -> bool {
    let known = ["vendor", "vendored", "_vendor", "third_party", "third-party", "node_modules"];
    path.rsplit('/').skip(1).any(|folder| known.iter().any(|it| it.eq_ignore_ascii_case(folder)))
}

fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
