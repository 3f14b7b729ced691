//! Reads the packages of a run's modules back from its record.

use provost_core::module::build::Packaged;
use provost_core::module::package::Package;
use provost_core::{Doing, Result};

use crate::Follower;

impl Follower {
    /// The package of each module that has one, in the order of their specs.
    pub fn packages(&self) -> Result<Vec<Package>> {
        let read = |module: &Packaged| {
            serde_json::from_slice(&self.ledger().blob(&module.package)?)
                .doing(format_args!("read the package of {}", module.id))
        };
        Packaged::all_of(self.state()).iter().map(read).collect()
    }
}
