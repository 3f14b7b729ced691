//! Gets all the faults of a file from a reader that stops at the first.

use provost_core::{Error, Result};

use super::{MOST_REREAD, Source, TOO_MUCH_YAML};

/// A file with more faults than this is the wrong file.
pub(crate) const MOST_FAULTS: usize = 50;

impl Source {
    /// What `read` makes of the file, and its faults. After each fault, the file is read again
    /// with that line corrected as the hint suggests, or else left out.
    pub fn faults<T>(&self, read: impl Fn(&Self) -> Result<T>) -> (Option<T>, Vec<Error>) {
        let (mut source, mut faults, mut has_holes) = (self.clone(), Vec::new(), false);
        while faults.len() < MOST_FAULTS && faults.len() * self.text.len() <= MOST_REREAD {
            let fault = match read(&source) {
                Ok(read) => return (Some(read), faults),
                Err(fault) if faults.contains(&fault) => break,
                Err(fault) if has_holes && !self.stands_alone(&fault) => break,
                Err(fault) if fault.message == TOO_MUCH_YAML => {
                    faults.push(fault);
                    break;
                }
                Err(fault) => fault,
            };
            let mut lines: Vec<_> = source.text.split('\n').map(str::to_owned).collect();
            let line = fault.place.as_ref().and_then(|place| place.line?.checked_sub(1));
            let rest = line.and_then(|line| lines.get_mut(line..)).unwrap_or_default();
            match rest.first().and_then(|line| corrected(line, &fault)) {
                Some(line) => rest[0] = line,
                None => {
                    has_holes = true;
                    leave_out(rest, self.is_toml());
                }
            }
            source.text = lines.join("\n");
            faults.push(fault);
        }
        (None, faults)
    }

    /// Whether `fault` cannot come from a line that was left out.
    fn stands_alone(&self, fault: &Error) -> bool {
        let begins = |words: &[&str]| words.iter().any(|word| fault.message.starts_with(word));
        begins(&["unknown key", "unknown value", "invalid "])
            || self.is_toml() && !begins(&["missing ", "the profile ", "[providers."])
    }

    fn is_toml(&self) -> bool {
        self.path.extension().is_some_and(|ending| ending == "toml")
    }
}

fn corrected(line: &str, fault: &Error) -> Option<String> {
    let meant = fault.hint.as_ref()?.strip_prefix("did you mean `")?.split('`').next()?;
    let mut quoted = fault.message.split('`').skip(1).step_by(2);
    let written = quoted.find(|word| !word.is_empty() && line.contains(word))?;
    Some(line.replacen(written, meant, 1))
}

/// Blanks the first of `lines`, and those that belong to it.
fn leave_out(lines: &mut [String], is_toml: bool) {
    let Some((first, rest)) = lines.split_first_mut() else { return };
    let depth = |line: &str| line.len() - line.trim_start().len();
    let opens_table = |line: &str| is_toml && line.trim_start().starts_with('[');
    let belongs = |line: &str| match line.trim_start().chars().next() {
        _ if opens_table(first) => !opens_table(line),
        None | Some('#') => true,
        Some(']' | '}') => first.trim_end().ends_with(['[', '{']) && depth(line) >= depth(first),
        Some('-') if depth(line) == depth(first) => first.trim_end().ends_with(':'),
        Some(_) => depth(line) > depth(first),
    };
    rest.iter_mut().take_while(|line| belongs(line)).for_each(String::clear);
    first.clear();
}
