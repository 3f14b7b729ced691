//! Which lines differ between two trees.

use std::collections::BTreeMap;
use std::ops::Range;

use provost_core::Result;
use provost_core::id::TreeId;

use crate::Store;

/// Lines that gave way to others, counted from 1. An empty range lies before the line that it
/// starts at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    /// Those of the first tree.
    pub old: Range<usize>,
    /// Those of the second.
    pub new: Range<usize>,
}

impl Store {
    /// The hunks of each file that differs. One that is empty, or only has another mode, has none.
    pub fn hunks(&self, from: &TreeId, to: &TreeId) -> Result<BTreeMap<String, Vec<Hunk>>> {
        let files = self.by_file(from, to, |hunks: &mut Vec<Hunk>, line| hunks.extend(parse(line)));
        Ok(BTreeMap::from_iter(files?))
    }
}

/// Reads a line such as `@@ -3,2 +3 @@`.
fn parse(line: &[u8]) -> Option<Hunk> {
    let mut sides = line.strip_prefix(b"@@ ")?.split(|byte| *byte == b' ');
    let mut side = || {
        let side = str::from_utf8(sides.next()?.get(1..)?).ok()?;
        let (start, count) = side.split_once(',').unwrap_or((side, "1"));
        let (start, count): (usize, usize) = (start.parse().ok()?, count.parse().ok()?);
        let start = start + usize::from(count == 0);
        Some(start..start + count)
    };
    Some(Hunk { old: side()?, new: side()? })
}
