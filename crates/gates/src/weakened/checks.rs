//! Finds, for each check that a change took away, one that it added and that asks as much.

use std::collections::{BTreeSet, HashMap};

use crate::source::{Check, Claim, Code, Strength};

/// How many functions deep a test is followed.
const DEEPEST: usize = 3;
const MOST_CHECKS: usize = 2000;

/// The functions of the test code, by name.
pub(super) type Functions<'a> = HashMap<&'a str, &'a Code>;

/// The checks that `code` makes, with those of the functions that it calls.
pub(super) fn made_by(code: &Code, functions: &Functions) -> Vec<Check> {
    let mut budget = MOST_CHECKS;
    let mut checks = follow(code, functions, &mut Vec::new(), &mut budget);
    for check in &mut checks {
        // The tests' own functions are not what is tested, and may be renamed.
        check.claim.calls.retain(|call| !functions.contains_key(call.trim_end_matches('(')));
    }
    checks
}

fn follow(
    code: &Code,
    functions: &Functions,
    callers: &mut Vec<String>,
    budget: &mut usize,
) -> Vec<Check> {
    let mut checks = code.checks.clone();
    for call in &code.calls {
        let is_open = *budget > 0 && callers.len() < DEEPEST && !callers.contains(&call.name);
        let Some(function) = functions.get(call.name.as_str()).filter(|_| is_open) else {
            continue;
        };
        *budget = budget.saturating_sub(1 + function.checks.len());
        callers.push(call.name.clone());
        let inner = follow(function, functions, callers, budget);
        callers.pop();
        // A function named like an assertion is worth what it holds.
        checks.retain(|check| check.line != call.check.line || function.fails);
        checks.extend(inner.into_iter().map(|mut check| {
            let outer = &call.check;
            let given = outer.claim.inputs.iter().chain(&outer.claim.expected);
            check.claim.inputs.extend(given.cloned());
            check.claim.calls.extend(outer.claim.calls.iter().cloned());

            check.guards.extend(outer.guards.iter().cloned());
            check.repeats |= outer.repeats;
            check.line.text = format!("{}, and so {}", outer.line.text, check.line.text);
            check.line.number = outer.line.number;
            check
        }));
    }
    checks
}

/// All that a test with no assertion shows: that what it calls comes to an end.
pub(super) fn mere_run(code: &Code, functions: &Functions) -> Claim {
    let calls = code.calls.iter().flat_map(|call| &call.check.claim.calls);
    let calls =
        calls.filter(|call| !functions.contains_key(call.trim_end_matches('('))).cloned().collect();
    let [inputs, expected, names] = Default::default();
    Claim { strength: Strength::Runs, inputs, expected, calls, names, leeway: None }
}

/// Whether two checks differ at most in layout and in the names of variables.
pub(super) fn is_same(old: &Check, new: &Check) -> bool {
    let (was, is) = (&old.claim, &new.claim);
    (was.strength, was.leeway) == (is.strength, is.leeway)
        && (&was.inputs, &was.expected, &was.calls) == (&is.inputs, &is.expected, &is.calls)
        && old.guards.len() == new.guards.len()
}

/// Whether `new` asks at least what `old` did. It may take its values from `shared` ones.
pub(super) fn stands_for(old: &Check, new: &Check, shared: &BTreeSet<&str>) -> bool {
    let (was, is) = (&old.claim, &new.claim);
    let has = |value: &String| {
        is.inputs.contains(value) || is.expected.contains(value) || shared.contains(value.as_str())
    };
    let is_called = |call: &String| is.calls.contains(call) || is.calls.is_empty() && has(call);
    let same_subject = was.calls.is_empty() || was.calls.iter().any(is_called);
    let is_as_tight = was.leeway.zip(is.leeway).is_none_or(|(before, now)| now <= before);
    let asks_as_much = match was.strength {
        Strength::Vacuous => true,
        Strength::Runs => same_subject,
        _ if is.strength < was.strength || !was.inputs.iter().all(has) => false,
        _ if is.strength > was.strength => same_subject || !was.names.is_disjoint(&is.names),
        _ => same_subject && is_as_tight && was.expected.iter().all(has),
    };
    asks_as_much && new.guards.len() <= old.guards.len()
}

/// How much two checks have in common, to tell what became of one.
pub(super) fn likeness(old: &Check, new: &Check) -> usize {
    let (was, is) = (&old.claim, &new.claim);
    let pairs = [(&was.names, &is.names), (&was.inputs, &is.inputs), (&was.expected, &is.expected)];
    pairs.iter().map(|(was, is)| was.intersection(is).count()).sum()
}
