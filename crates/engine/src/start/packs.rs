//! Finds the rule packs that lanes and settings name.

use provost_core::error::did_you_mean;
use provost_core::gate::GateSettings;
use provost_core::pack::Pack;
use provost_core::{Error, Result};
use provost_formats::pack;

use super::rules::Rules;

pub(super) const PACKS_DIR: &str = ".provost/packs";

impl Rules {
    /// The repository's pack of this name, or else the built-in one.
    pub(super) fn pack(&self, name: &str) -> Result<Pack> {
        let name = name.trim().to_lowercase();
        match self.packs.iter().find(|source| pack::name_of(source) == name) {
            Some(source) => Ok(pack::parse(source)?.pack),
            None if name == pack::L9 => pack::l9(),
            None => Err(missing(&name, &Vec::from_iter(self.packs.iter().map(pack::name_of)))),
        }
    }

    /// Those that `gates` names.
    pub(super) fn packs_of(&self, gates: &GateSettings) -> Result<Vec<Pack>> {
        gates.pack_names().iter().map(|name| self.pack(name)).collect()
    }
}

/// The fault of naming a pack that is neither built in nor one of the repository's `own`.
pub(super) fn missing(name: &str, own: &[String]) -> Error {
    Error::input(format!("there is no rule pack `{name}` in {PACKS_DIR}"))
        .hint(did_you_mean(name, own.iter().map(String::as_str).chain([pack::L9])))
}
