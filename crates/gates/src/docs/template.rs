//! The sections that each kind of README has.

use provost_core::contract::{Kind, plain};

/// The shape of a README.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Template {
    /// The repository's own.
    Root,
    /// That of a subsystem.
    Subsystem,
    /// That of a part of one.
    Component,
}

/// A part of a README.
#[derive(Debug, PartialEq, Eq)]
pub struct Section {
    /// Its name in a meta file.
    pub key: &'static str,
    /// Its heading.
    pub heading: &'static str,
}

const fn section(key: &'static str, heading: &'static str) -> Section {
    Section { key, heading }
}

const ROOT: &[Section] = &[
    section("overview", "Project Overview"),
    section("architecture", "Architecture Summary"),
    section("layout", "Repository Layout"),
    section("getting_started", "Getting Started"),
    section("config", "Configuration and Environments"),
    section("testing", "Running Tests and Quality Gates"),
    section("deployment", "Deployment"),
    section("observability", "Observability and Operations"),
    section("security", "Security and Compliance"),
    section("ai_rules", "Working with AI on This Repo"),
    section("contributing", "Contributing"),
    section("license", "License and Attribution"),
];

const SUBSYSTEM: &[Section] = &[
    section("overview", "Subsystem Overview"),
    section("responsibilities", "Responsibilities and Boundaries"),
    section("layout", "Directory Layout"),
    section("components", "Key Components"),
    section("data_models", "Data Models and Contracts"),
    section("lifecycle", "Execution and Lifecycle"),
    section("config", "Configuration"),
    section("api_surface", "API Surface (Public)"),
    section("observability", "Observability"),
    section("testing", "Testing"),
    section("ai_rules", "AI Usage Rules for This Subsystem"),
];

const COMPONENT: &[Section] = &[
    section("overview", "Component Overview"),
    section("api_surface", "API Surface (Public)"),
    section("ai_rules", "AI Usage Rules for This Component"),
];

impl Template {
    /// Its sections, in order.
    pub fn sections(self) -> &'static [Section] {
        match self {
            Self::Root => ROOT,
            Self::Subsystem => SUBSYSTEM,
            Self::Component => COMPONENT,
        }
    }

    /// The headings that will do for what a meta file calls `key`, the usual one first. The key's
    /// own words are among them, unless the file gives a `heading`.
    pub fn headings(self, key: &str, heading: Option<&str>) -> Vec<String> {
        let usual = self.meant_by(key).flat_map(|it| {
            let short = it.heading.split(" and ").next().unwrap_or(it.heading);
            [it.heading, short, it.key]
        });
        match heading {
            Some(heading) => vec![heading.to_owned()],
            None => usual.map(str::to_owned).chain([key.replace('_', " ")]).collect(),
        }
    }

    /// The sections of any template that a meta file may mean by `key`, this one's first.
    fn meant_by(self, key: &str) -> impl Iterator<Item = &'static Section> {
        let all = || [self.sections(), SUBSYSTEM, ROOT, COMPONENT].into_iter().flatten();
        let meant = all().find(|it| plain(it.key) == plain(key) || it.is_headed(key));
        all().filter(move |it| meant.is_some_and(|meant| meant.key == it.key))
    }
}

impl From<Kind> for Template {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Root => Self::Root,
            Kind::Subsystem => Self::Subsystem,
            Kind::Component => Self::Component,
        }
    }
}

impl Section {
    /// Whether `heading` is its own, whatever the case, punctuation and numbering.
    pub fn is_headed(&self, heading: &str) -> bool {
        gist(heading) == gist(self.heading)
    }
}

/// What is left of a heading without its decoration and the words that only say whose it is.
pub fn gist(heading: &str) -> String {
    let asides = pattern!(r"(?i)\([^)]*\)|\b(for|on|in) this \w+\s*$|^[\W\d]+");
    plain(&asides.replace_all(heading, "").replace('&', "and")).replace("licence", "license")
}
