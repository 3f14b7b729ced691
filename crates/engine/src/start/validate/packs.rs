//! Validates rule packs, and the names by which lanes and settings call for them.

use provost_core::Error;
use provost_core::gate::GateSettings;
use provost_core::limits::Limits;
use provost_formats::settings::Settings;
use provost_formats::{lane, pack};

use super::files::{File, Kind, Owner};
use crate::start::packs::missing;

/// The faults that have to do with packs, in all of `files`.
pub(super) fn faults(files: &[File]) -> Vec<Error> {
    let (mut faults, mut names) = (Vec::new(), Vec::new());
    for file in files.iter().filter(|file| file.kind == Kind::Pack) {
        let name = file.stem().to_lowercase();
        if file.owner != Owner::Nobody && names.contains(&name) {
            let error = Error::input(format!("two files define the rule pack `{name}`"));
            faults.push(error.at(&file.path, None).hint("rename or remove one"));
        }
        names.push(name);
        let (read, found) = match &file.source {
            Ok(source) => source.faults(pack::parse),
            Err(error) => (None, vec![error.clone()]),
        };
        // Lines that were left out to read on would make faults of their own.
        let read = read.filter(|_| found.is_empty());
        faults.extend(read.as_ref().map_or(found, provost_gates::packs::faults));
    }
    for file in files.iter().filter(|file| file.text().contains("packs")) {
        let line = file.text().lines().position(|line| line.contains("packs"));
        let named = gates_of(file).unwrap_or_default().pack_names().into_iter();
        let unknown = named.filter(|name| name != pack::L9 && !names.contains(name));
        faults.extend(unknown.map(|it| missing(&it, &names).at(&file.path, line.map(|it| it + 1))));
    }
    faults
}

fn gates_of(file: &File) -> Option<GateSettings> {
    let source = file.source.as_ref().ok()?;
    match file.kind {
        Kind::Settings => Some(Settings::parse(source).ok()?.gates),
        Kind::Lane => Some(lane::parse(source, Limits::default(), &[]).ok()?.lane.gates),
        _ => None,
    }
}
