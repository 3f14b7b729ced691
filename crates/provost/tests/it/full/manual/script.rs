//! Turns a page's `sh` and `console` blocks into one shell script.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

/// The content of `aids.toml`.
#[derive(Deserialize)]
pub(super) struct Aids {
    /// What stands in for the pages' made-up ids and addresses, and for a person's approval.
    swap: BTreeMap<String, String>,
    /// By page, and then by how a command starts.
    #[serde(flatten)]
    pages: BTreeMap<String, BTreeMap<String, Aid>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Aid {
    /// Shell lines that bring about what the command takes for granted.
    Before(String),
    /// Why it cannot run here.
    Unrun(String),
}

pub(super) struct Script {
    pub(super) shell: String,
    /// The arguments of the calls of `provost` that are only to be understood.
    pub(super) unrun: Vec<Vec<String>>,
}

fn beside(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/full/manual").join(name)
}

impl Aids {
    pub(super) fn read() -> Self {
        toml::from_str(&fs::read_to_string(beside("aids.toml")).unwrap()).unwrap()
    }

    pub(super) fn pages(&self) -> impl Iterator<Item = &String> {
        self.pages.keys()
    }

    /// The aid with the longest start that fits.
    fn of(&self, page: &str, line: &str) -> Option<&Aid> {
        let mut aids = self.pages.get(page)?.iter();
        aids.rfind(|(start, _)| line.starts_with(*start)).map(|(_, aid)| aid)
    }
}

impl Script {
    /// `None` for a page without commands.
    pub(super) fn of(page: &str, markdown: &str, aids: &Aids) -> Option<Self> {
        let lines = commands(markdown);
        for start in aids.pages.get(page).into_iter().flat_map(BTreeMap::keys) {
            assert!(lines.iter().any(|it| it.starts_with(start)), "{page} has no `{start}`");
        }
        let mut shell = format!("source '{}'\n", beside("prelude.sh").display());
        let mut unrun = if page == "README.md" { inline_calls(markdown) } else { Vec::new() };
        for line in &lines {
            match aids.of(page, line) {
                Some(Aid::Unrun(why)) => {
                    shell += &format!("# not run: {why}\n");
                    unrun.extend(arguments(line));
                    continue;
                }
                Some(Aid::Before(lines)) => shell += &format!("{lines}\n"),
                None => {}
            }
            let swaps = aids.swap.iter();
            shell += &swaps.fold(format!("{line}\n"), |line, (old, new)| line.replace(old, new));
            // `set -e` overlooks a failure before `&&`.
            if line.contains(" && ") && !line.ends_with('\\') {
                shell += "test $? = 0\n";
            }
        }
        (!lines.is_empty()).then_some(Self { shell, unrun })
    }
}

/// All lines of `sh` blocks, and those of `console` blocks that are typed.
fn commands(markdown: &str) -> Vec<&str> {
    let mut language = None;
    let typed = markdown.lines().filter_map(|line| match (line.strip_prefix("```"), language) {
        (Some(name), _) => {
            language = language.is_none().then_some(name);
            None
        }
        (None, Some("sh")) => Some(line),
        (None, Some("console")) => line.strip_prefix("$ "),
        (None, _) => None,
    });
    typed.collect()
}

/// The calls in the table of things to do.
fn inline_calls(markdown: &str) -> Vec<Vec<String>> {
    let rows = markdown.lines().filter(|line| line.starts_with('|') && !line.starts_with("| ["));
    rows.flat_map(|row| row.split('`').skip(1).step_by(2)).filter_map(arguments).collect()
}

/// Those of `provost`, if the line calls it.
fn arguments(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(line.strip_prefix("provost ")?).unwrap().into_iter();
    Some(words.take_while(|word| !["|", ">", "&", "&&"].contains(&word.as_str())).collect())
}
