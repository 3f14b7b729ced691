//! Validates a pack: its queries compile, and its rules do to their examples what they claim.

use provost_core::Error;
use provost_core::pack::Example;
use provost_formats::pack::PackFile;

use super::Checker;

/// All that is wrong with a pack, by line. Its examples are tried only if its queries are sound.
pub fn faults(PackFile { pack, examples }: &PackFile) -> Vec<Error> {
    let checker = Checker::despite_faults(pack);
    let mut faults = Vec::from_iter(checker.faults());
    if faults.is_empty() {
        let disproof = |example| disproof(&checker, example);
        let found = examples.iter().filter_map(disproof);
        faults.extend(found.map(|(error, line)| error.at(&pack.file, Some(line))));
    }
    faults.sort_by_key(|fault| fault.place.as_ref().map(|place| place.line));
    faults
}

fn disproof(checker: &Checker<'_>, example: &Example) -> Option<(Error, usize)> {
    let Example { rule, is_bad, code, given, line } = example;
    let found = checker.try_out(rule, code, given).into_iter().next();
    let (what, line) = match (is_bad, found) {
        (true, None) => ("finds nothing in this bad example".to_owned(), *line),
        (false, Some(found)) => {
            (format!("finds `{}` in a good example", found.code), line + found.line - 1)
        }
        _ => return None,
    };
    let error = Error::input(format!("the rule `{rule}` {what}"));
    Some((error.hint("correct the query or the example"), line))
}
