//! Holds the project to what its docs say of it: the layers, and the command reference.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use provost_testkit::Repo;

use crate::user::User;

/// From the bottom up, as docs/architecture.md has them.
const LAYERS: &[&[&str]] = &[
    &["core"],
    &["formats", "gateway", "index", "ledger", "sandbox", "scripted", "workspace"],
    &["agents", "gates"],
    &["engine"],
    &["fleet"],
    &["server"],
    &["provost"],
];

/// They are never shipped, and may use anything.
const DEV_ONLY: &[&str] = &["bench", "testkit"];

pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn a_crate_uses_only_lower_layers() {
    let layer = |name: &str| {
        LAYERS
            .iter()
            .position(|layer| layer.contains(&name))
            .unwrap_or_else(|| panic!("{name} is in no layer"))
    };
    for folder in fs::read_dir(root().join("crates")).unwrap().map(Result::unwrap) {
        let name = folder.file_name().into_string().unwrap();
        if DEV_ONLY.contains(&name.as_str()) {
            continue;
        }
        let manifest: toml::Table =
            fs::read_to_string(folder.path().join("Cargo.toml")).unwrap().parse().unwrap();
        for used in manifest["dependencies"]
            .as_table()
            .unwrap()
            .keys()
            .filter_map(|key| key.strip_prefix("provost-"))
        {
            assert!(layer(used) < layer(&name), "{name} uses {used}");
        }
    }
}

#[test]
fn the_command_reference_is_what_help_prints() {
    let mut page = "# Commands\n\nThis page is what `--help` prints. `UPDATE_DOCS=1 scripts/test` writes it.\n".to_owned();
    add_help(&User::new(Repo::new()), &[], &mut BTreeMap::new(), &mut page);
    let path = root().join("docs/commands.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/commands.md is out of date; run with UPDATE_DOCS=1"
    );
}

/// `shown` has each group of options that the page has so far, with the command that it is under.
fn add_help(
    user: &User,
    command: &[&str],
    shown: &mut BTreeMap<String, String>,
    page: &mut String,
) {
    let name = [&["provost"], command].concat().join(" ");
    let help = user.provost(&[command, &["--help"]].concat()).exits(0).stdout;
    let help = help.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let mut sections = Vec::new();
    // A blank line before an indented one is inside a section.
    for section in help.replace("\n\n ", "\n\0\n ").split("\n\n") {
        let (heading, section) = (section.split(':').next().unwrap(), section.replace('\0', ""));
        match shown.get(&section) {
            _ if heading == "Global options" => {}
            Some(first) if !["Arguments", "Options", "Examples"].contains(&heading) => {
                sections.push(format!("{heading}: as for `{first}`"));
            }
            _ => {
                shown.insert(section.clone(), name.clone());
                sections.push(section);
            }
        }
    }
    *page += &format!("\n## {name}\n\n```text\n{}\n```\n", sections.join("\n\n"));
    let listed = help.lines().take_while(|line| !["Arguments:", "Options:"].contains(line));
    for name in listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
    {
        add_help(user, &[command, &[name]].concat(), shown, page);
    }
}
