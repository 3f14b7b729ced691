//! Several suites as one shell line, so that gates and agents treat them as any test command.
//!
//! Each runs in its own folder, between two lines that tell its output from the others'.

use std::fmt;

use super::{Suite, needed_by};

/// Defines `part ROLE LABEL FOLDER MANIFEST COMMAND`. Each folder on the way may have programs.
const PRELUDE: &str = concat!(
    r#"all=0; part() { printf '=== %s %s\n' "$1" "$2"; end=absent; "#,
    r#"if [ -z "$4" ] || [ -e "./$3/$4" ]; then "#,
    r#"(to=${3:+$3/}; while [ "$to" ]; do cd "./${to%%/*}" || exit; to=${to#*/}; "#,
    r#"PATH="$PWD/.venv/bin:$PWD/venv/bin:$PWD/node_modules/.bin:$PATH"; done; "#,
    r#"eval "set --; $5") 2>&1; "#,
    r#"end=$?; [ $end = 0 ] || all=1; fi; printf '\n=== end %s %s\n' "$2" $end; }"#,
);
const CLOSING: &str = "\nexit $all";

/// Commands that run one after another, and fail if any does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Batch {
    /// In order.
    pub parts: Vec<Part>,
}

/// One command of a batch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// What it is for.
    pub role: Role,
    /// Its suite's name.
    pub name: String,
    /// Its folder; empty for the root.
    pub dir: String,
    /// The file in that folder without which it is left out.
    pub manifest: Option<String>,
    /// Its shell line.
    pub command: String,
}

/// What a part is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It makes what later parts load.
    Build,
    /// It runs tests.
    Suite,
}

/// A line by which a batch divides its output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Marker<'a> {
    /// The part with this label begins.
    Begins(Role, &'a str),
    /// It has ended with this exit status, or with none if the tree lacks its package.
    Ends(&'a str, Option<i32>),
}

impl Batch {
    /// The tests of `chosen`, after the builds that they need of `all`. `None` if they have none.
    pub fn testing(all: &[Suite], chosen: &[&Suite]) -> Option<Self> {
        let tested: Vec<_> = chosen.iter().copied().filter(|it| it.command.is_some()).collect();
        let mut batch = Self::building(all, &tested);
        batch.parts.extend(tested.iter().filter_map(|suite| Part::of(suite, Role::Suite)));
        (!tested.is_empty()).then_some(batch)
    }

    /// Only the builds that `chosen` need of `all`.
    pub fn building(all: &[Suite], chosen: &[&Suite]) -> Self {
        let needed = needed_by(all, chosen).into_iter();
        Self { parts: needed.filter_map(|suite| Part::of(suite, Role::Build)).collect() }
    }

    /// The batch that `line` spells, if it is one.
    pub fn parse(line: &str) -> Option<Self> {
        let words = shlex::split(line.split_once(PRELUDE)?.1.strip_suffix(CLOSING)?)?;
        let part = |words: &[String]| {
            let [_, role, label, dir, manifest, command] = words else { return None };
            Some(Part {
                role: Role::named(role)?,
                name: split_label(label)?.0.to_owned(),
                dir: dir.clone(),
                manifest: Some(manifest.clone()).filter(|name| !name.is_empty()),
                command: command.strip_suffix(' ').unwrap_or(command).to_owned(),
            })
        };
        Some(Self { parts: words.chunks(6).map(part).collect::<Option<_>>()? })
    }

    /// The parts that run tests.
    pub fn suites(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.role == Role::Suite)
    }

    /// The same builds, and those suites for which `command` gives one.
    #[must_use]
    pub fn narrowed(&self, command: impl Fn(&Part) -> Option<String>) -> Self {
        let narrow = |part: &Part| match part.role {
            Role::Build => Some(part.clone()),
            Role::Suite => Some(Part { command: command(part)?, ..part.clone() }),
        };
        Self { parts: self.parts.iter().filter_map(narrow).collect() }
    }
}

impl fmt::Display for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(PRELUDE)?;
        for part in &self.parts {
            let manifest = part.manifest.as_deref().unwrap_or_default();
            // The space ends the last option, for gates that take one out of a line.
            let words = [&part.label(), &part.dir, manifest, &format!("{} ", part.command)];
            write!(f, "\npart {} {}", part.role.word(), words.map(quote).join(" "))?;
        }
        f.write_str(CLOSING)
    }
}

impl Part {
    fn of(suite: &Suite, role: Role) -> Option<Self> {
        let command = if role == Role::Build { &suite.build } else { &suite.command };
        let (name, dir, manifest) = (suite.name.clone(), suite.dir.clone(), suite.manifest.clone());
        Some(Self { role, name, dir, manifest, command: command.clone()? })
    }

    /// What stands before the names of its tests: `[packages/ui/]`, or `[unit: backend/]`.
    pub fn label(&self) -> String {
        match Suite::name_for(&self.dir) {
            dir if dir == self.name => format!("[{dir}/]"),
            dir => format!("[{}: {dir}/]", self.name),
        }
    }
}

impl Role {
    fn word(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Suite => "suite",
        }
    }

    fn named(word: &str) -> Option<Self> {
        [Self::Build, Self::Suite].into_iter().find(|role| role.word() == word)
    }
}

impl<'a> Marker<'a> {
    /// The marker that `line` is, if any.
    pub fn parse(line: &'a str) -> Option<Self> {
        let (word, rest) = line.trim_end().strip_prefix("=== ")?.split_once(' ')?;
        if word != "end" {
            return split_label(rest).and(Role::named(word)).map(|role| Self::Begins(role, rest));
        }
        match rest.rsplit_once(' ')? {
            (label, "absent") => Some(Self::Ends(label, None)),
            (label, status) => Some(Self::Ends(label, Some(status.parse().ok()?))),
        }
    }
}

/// The name and the folder in the [label](Part::label) of a suite.
pub fn split_label(label: &str) -> Option<(&str, &str)> {
    let inside = label.strip_prefix('[')?.strip_suffix("/]")?;
    let (name, dir) = inside.split_once(": ").unwrap_or((inside, inside));
    Some((name, if dir == "." { "" } else { dir }))
}

/// The folder of a test's suite, and the name that its runner gave it.
pub fn unlabel(test: &str) -> (&str, &str) {
    let labelled = test.find("/] ").and_then(|at| {
        let (label, name) = test.split_at(at + "/]".len());
        Some((split_label(label)?.1, &name[1..]))
    });
    labelled.unwrap_or(("", test))
}

/// `text` as one word of a shell line.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The same, in quotes only if it needs them, for a line that people read.
pub fn quote_if_odd(text: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "+-_./:".contains(letter);
    if !text.is_empty() && text.chars().all(is_plain) { text.to_owned() } else { quote(text) }
}
