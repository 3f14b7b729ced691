//! The packages that a run's work brings in.

use provost_core::dependency::NewPackage;
use provost_engine::narrate::few;

use super::screen::Length;
use super::{STRONG, count, paint};
use crate::terminal::one_line;

/// Nothing, if there are none.
pub(crate) fn listed(packages: &[NewPackage], length: Length) -> String {
    if packages.is_empty() {
        return String::new();
    }
    let title = paint(STRONG, count(packages.len(), "new package"));
    match length {
        Length::OneScreen => format!("{title}: {}", few(&names(packages))),
        Length::Whole => format!("{title}:\n  {}", names(packages).join("\n  ")),
    }
}

pub(crate) fn names(packages: &[NewPackage]) -> Vec<String> {
    packages.iter().map(|package| one_line(package, 120)).collect()
}
