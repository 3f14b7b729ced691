//! Words a new meta file. Its scopes are empty: who may change what is for people to decide.

use provost_formats::templates::META;
use provost_gates::kept::REQUEST;

use super::facts::Facts;
use super::survey::{name_of, usual_template};

const ASK: &str =
    "Add `invariants:`, a list of quoted sentences on what this code always keeps true, or `[]`.";

/// The meta file of the README that `facts` are for.
pub(super) fn new(Facts { survey, page, folder }: &Facts<'_>) -> String {
    let writing = &survey.writing;
    let (kind, name, module) = match *folder {
        "" => ("root_readme", writing.project.as_str(), "."),
        folder => ("subsystem_readme", name_of(folder), folder),
    };
    let metadata = [
        ("subsystem", Some(name)),
        ("module_path", Some(module)),
        ("owner", writing.owners.get(*page).map(String::as_str)),
        ("last_updated", Some(&writing.date)),
    ];
    let metadata = metadata.map(|(key, value)| match value {
        Some(value) => format!("  {key}: {}", quoted(value)),
        None => format!("  # {key}:"),
    });
    let purpose = quoted(&format!("Says what {name} does, and how it may be changed."));
    let (location, metadata) = (quoted(page), metadata.join("\n"));
    let sections = usual_template(page).sections().iter();
    let sections: Vec<_> =
        sections.map(|it| format!("  {}: {{ required: true }}", it.key)).collect();
    let fill = |line: &str| match line {
        "{identity}" => {
            format!("location: {location}\ntype: {kind}\nmetadata:\n{metadata}\npurpose: {purpose}")
        }
        "{sections}" => sections.join("\n"),
        "{request}" => format!("# {REQUEST} {ASK}"),
        "{reading}" => format!("    - {location}"),
        line => line.to_owned(),
    };
    META.lines().map(|line| fill(line) + "\n").collect()
}

/// A JSON string is a YAML string too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
