//! Tells an agent of its lane, so that it need not learn the rules by breaking them.

use super::{DEFAULT_LANE, Delivery, Lane};
use crate::pack::Pack;
use crate::scope::Scope;

/// A longer allowlist permits so much that listing it would only cost tokens.
const MOST_COMMANDS: usize = 40;

impl Lane {
    /// Its rules in words; none for the default lane, which honest work does not run into.
    pub fn briefing(&self) -> Option<String> {
        let packs = (!self.packs.is_empty() && self.delivers != Delivery::Report)
            .then(|| Vec::from_iter(self.packs.iter().map(Pack::briefing)).join("\n"));
        if self.file.is_none() && self.name.as_str() == DEFAULT_LANE {
            return packs;
        }
        let globs = |words: &str, scope: &Scope| {
            (!scope.is_empty()).then(|| format!("{words}: {}", scope.globs().join(", ")))
        };
        let delivery = match self.delivers {
            Delivery::Changes => None,
            Delivery::Spec => Some("Write a spec, such as docs/specs/NAME.md, and nothing else."),
            Delivery::Implementation => {
                Some("The work is accepted only if tests and documentation change with the code.")
            }
            Delivery::Report => Some(
                "Change no file: nothing is committed. Your last reply is all that the user gets, so make it the whole report, at whatever length that takes.",
            ),
        };
        let commands = (1..=MOST_COMMANDS).contains(&self.allow.len()).then(|| {
            let rules: Vec<_> = self.allow.iter().map(|rule| rule.argv.join(" ")).collect();
            format!("Any command but these waits for the user's leave: {}", rules.join("; "))
        });
        let lines = [
            Some(format!("You work in the lane {}. {}", self.name, self.description)),
            delivery.map(str::to_owned),
            globs("Change only files under", &self.roots),
            globs("Change only files that match", &self.writable),
            globs("These paths are hidden from you, and must not be written", &self.forbidden),
            commands,
            packs,
        ];
        Some(lines.iter().flatten().map(|line| line.trim()).collect::<Vec<_>>().join("\n"))
    }
}
