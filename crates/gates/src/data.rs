//! The gates of the data lanes: what a migration leaves in a database, and what a loader loaded.

mod census;
mod csv;
mod database;
mod expected;
mod files;
mod json_lines;
mod load;
pub(crate) mod loader;
mod migration;
mod postgres;
pub(crate) mod schema;
mod scripts;
mod sqlite;
mod table;
mod tally;
mod types;

use provost_core::kpi::{Evidence, Kpi, Operator};

pub use self::tally::Tally;
use crate::site::Ran;

/// Where a finding points that is about a setting, and no file of the tree.
const SETTINGS: &str = "[gates]";

/// Why a measurement ended early.
#[derive(Debug)]
enum Halt {
    /// A fault of the machine.
    Machine(provost_core::Error),
    /// An input is missing. The text names the setting to add.
    Missing(String),
    /// An input or the work is at fault, at this place.
    Fault(Evidence),
}

type Result<T> = std::result::Result<T, Halt>;

impl From<provost_core::Error> for Halt {
    fn from(error: provost_core::Error) -> Self {
        Self::Machine(error)
    }
}

impl Halt {
    fn fault(path: &str, text: impl AsRef<str>) -> Self {
        Self::Fault(Evidence::new(path, None, text))
    }

    /// The KPI that stands for the measurement. It has no value, so that no threshold passes it.
    fn kpi(&self, name: &str, most: f64) -> provost_core::Result<Kpi> {
        let lacking = |why: &str| Kpi::not_measured(name, (Operator::AtMost, most), why);
        match self {
            Self::Machine(error) => Err(error.clone()),
            Self::Missing(why) => Ok(lacking(why)),
            Self::Fault(place) => {
                Ok(Kpi { detail: place.to_string(), ..lacking("") }.with([place.clone()]))
            }
        }
    }
}

/// Why a command failed, in one line; `None` if it did not.
fn complaint(ran: &Ran) -> Option<String> {
    if ran.exit.success() {
        return None;
    }
    let lines = || ran.output.lines().map(str::trim).filter(|line| !line.is_empty()).rev();
    let error = lines().find(|line| pattern!(r"(?i)(error|fatal|exception)\b.*:").is_match(line));
    let said = ran.limit.as_deref().or(error).or_else(|| lines().next());
    Some(said.map_or_else(|| ran.exit.to_string(), |said| format!("{said} ({})", ran.exit)))
}

/// `word` as one word of a shell line.
fn shell_word(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| "''".to_owned(), Into::into)
}

/// `1 row`, `2 rows`.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
