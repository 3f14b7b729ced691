//! What an assertion claims, in terms that are the same for every library.

use std::collections::BTreeSet;

use super::tokens::{self, Link, Token};

/// How much an assertion rules out, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Strength {
    /// It cannot fail.
    Vacuous,
    /// The code ends without an error.
    Runs,
    /// A value is of some kind, or is not one other.
    Exists,
    /// A value counts as true.
    Truthy,
    /// A bound, a part, a length or a pattern.
    Partial,
    /// A value, within a tolerance.
    Near,
    /// A value.
    Exact,
}

/// One thing that must hold.
#[derive(Debug, Clone)]
pub(crate) struct Claim {
    pub(crate) strength: Strength,
    /// The literals that go into the code under test.
    pub(crate) inputs: BTreeSet<String>,
    /// The literals that the outcome is held against.
    pub(crate) expected: BTreeSet<String>,
    /// What is called.
    pub(crate) calls: BTreeSet<String>,
    /// The other names in it.
    pub(crate) names: BTreeSet<String>,
    /// A bound or a tolerance, signed so that more lets more pass.
    pub(crate) leeway: Option<f64>,
}

/// Of one condition.
const MOST_PARTS: usize = 200;
const BOOLEANS: [&str; 4] = ["true", "false", "True", "False"];

impl Claim {
    pub(super) fn new(strength: Strength, operands: &[&[Token]]) -> Self {
        let [mut inputs, mut expected, mut calls, mut names] = [const { BTreeSet::new() }; 4];
        for operand in operands {
            let is_wrapper = |call: &String| {
                pattern!(r"^(approx|abs|len|Some|Ok|Err|from|to_string|to_owned|into)\($")
                    .is_match(call)
            };
            let called: Vec<_> = tokens::calls(operand).filter(|call| !is_wrapper(call)).collect();
            let side = if called.is_empty() { &mut expected } else { &mut inputs };
            side.extend(tokens::literals(operand));
            calls.extend(called);
            names.extend(operand.iter().filter(|token| tokens::is_name(token)).cloned());
        }
        names.retain(|name| !BOOLEANS.contains(&name.as_str()));
        let is_same = matches!(operands, [left, right] if left == right);
        let is_vacuous = strength > Strength::Runs && (names.is_empty() || is_same);
        let strength = if is_vacuous { Strength::Vacuous } else { strength };
        Self { strength, inputs, expected, calls, names, leeway: None }
    }

    /// The claims of a condition that must be `wanted`.
    pub(super) fn of_condition(condition: &[Token], wanted: bool) -> Vec<Self> {
        let (mut claims, mut open) = (Vec::new(), vec![(condition, wanted)]);
        for _ in 0..MOST_PARTS {
            let Some((condition, wanted)) = open.pop() else { break };
            let condition = tokens::unwrapped(condition);
            let parts =
                |signs: &[&str]| Some(tokens::split(condition, signs)).filter(|p| p.len() > 1);
            let (any, all) = (parts(&["or", "||"]), parts(&["and", "&&"]));
            let joined = any.map(|parts| (parts, !wanted)).or(all.map(|parts| (parts, wanted)));
            match (joined, condition) {
                // A tuple is always true.
                _ if parts(&[","]).is_some() => claims.push(Self::new(Strength::Vacuous, &[])),
                (Some((parts, true)), _) => open.extend(parts.iter().map(|&part| (part, wanted))),
                (Some((parts, false)), _) => {
                    let is_open =
                        |part: &&[Token]| !Self::new(Strength::Exact, &[part]).names.is_empty();
                    let can_fail = parts.iter().all(is_open);
                    let strength = if can_fail { Strength::Exists } else { Strength::Vacuous };
                    claims.push(Self::new(strength, &parts));
                }
                (None, [not, rest @ ..]) if not == "not" || not == "!" => {
                    open.push((rest, !wanted));
                }
                (None, _) => claims.push(Self::of_comparison(condition, wanted)),
            }
        }
        claims
    }

    fn of_comparison(condition: &[Token], wanted: bool) -> Self {
        let is_sign = |token| pattern!(r"^([=!]==?|[<>]=?|is|in|instanceof)$").is_match(token);
        let Some((at, sign)) = tokens::outermost(condition).find(|&(_, token)| is_sign(token))
        else {
            let last = tokens::chain(condition).last().map_or("", |link| link.name);
            let strength = match last {
                "is_none" | "is_empty" | "DeepEqual" | "Equal" if wanted => Strength::Exact,
                "isinstance" | "hasattr" | "callable" => Strength::Exists,
                _ => Strength::Truthy,
            };
            return Self::new(strength, &[condition]);
        };
        let (left, right) = (&condition[..at], &condition[at + 1..]);
        let is_not = right.first().is_some_and(|token| token == "not");
        match sign {
            "<" | "<=" | ">" | ">=" => Self::bound(
                left,
                right,
                sign.starts_with('<') == wanted,
                sign.ends_with('=') == wanted,
            ),
            "in" => Self::new(Strength::Partial, &[left, right]),
            "instanceof" => Self::new(Strength::Exists, &[left, right]),
            _ if (is_not || sign.starts_with('!')) == wanted => {
                Self::new(Strength::Exists, &[left, right])
            }
            _ => Self::equality(left, right),
        }
    }

    fn equality(left: &[Token], right: &[Token]) -> Self {
        let has = |name: &str| left.iter().chain(right).any(|token| token == name);
        let is_boolean =
            |side: &[Token]| matches!(side, [only] if BOOLEANS.contains(&only.as_str()));
        let is_summary = |side: &[Token]| {
            let links = tokens::chain(side);
            links.last().is_some_and(|link| matches!(link.name, "len" | "length" | "type"))
        };
        if has("approx") {
            Self::near(&[left, right], 1e-6)
        } else if is_boolean(left) || is_boolean(right) {
            Self::new(Strength::Truthy, &[left, right])
        } else if is_summary(left) || is_summary(right) || has("ANY") || has("anything") {
            Self::new(Strength::Partial, &[left, right])
        } else {
            Self::new(Strength::Exact, &[left, right])
        }
    }

    fn bound(left: &[Token], right: &[Token], is_below: bool, may_equal: bool) -> Self {
        let (subject, limit) = match (signed(left), signed(right)) {
            (_, Some(limit)) => (left, if is_below { limit } else { -limit }),
            (Some(limit), _) => (right, if is_below { -limit } else { limit }),
            _ => return Self::new(Strength::Partial, &[left, right]),
        };
        let is_distance = is_below && subject.iter().any(|token| token == "abs");
        let strength = if is_distance { Strength::Near } else { Strength::Partial };
        let leeway = Some(if may_equal { limit.next_up() } else { limit });
        Self { leeway, ..Self::new(strength, &[subject]) }
    }

    /// Takes a named tolerance out of `operands`.
    fn near(operands: &[&[Token]], mut tolerance: f64) -> Self {
        let mut rest: Vec<_> = operands.iter().map(|operand| operand.to_vec()).collect();
        for operand in &mut rest {
            for at in (2..operand.len()).rev() {
                let Some(number) = tokens::number(&operand[at]) else { continue };
                tolerance = match (operand[at - 2].as_str(), operand[at - 1].as_str()) {
                    ("places", "=") => 10_f64.powf(-number),
                    ("abs" | "rel" | "delta" | "atol" | "rtol" | "epsilon", "=") => number,
                    _ => continue,
                };
                operand[at].clear();
            }
        }
        let rest: Vec<_> = rest.iter().map(Vec::as_slice).collect();
        Self { leeway: Some(tolerance), ..Self::new(Strength::Near, &rest) }
    }

    /// The claims of a call such as `assertEqual(a, b)` or `expect(a).toBe(b)`, if it is one.
    pub(super) fn of_call(links: &[Link], is_script: bool) -> Option<Vec<Self>> {
        let arguments = |link: &Link<'_>| -> Vec<Vec<Token>> {
            let all = tokens::split(link.arguments.unwrap_or_default(), &[","]);
            all.into_iter().map(<[_]>::to_vec).collect()
        };
        let (first, last) = (links.first()?, links.last()?);
        let should = links.iter().position(|link| link.name == "should").filter(|_| is_script);
        let (mut operands, matcher) = match (first.name, should) {
            ("expect" | "should" | "assertThat", _) if links.len() > 1 => {
                (arguments(first).into_iter().take(1).collect(), &links[1..])
            }
            (_, Some(at)) => (vec![links[at].receiver.to_vec()], &links[at + 1..]),
            _ if last.arguments.is_some() && is_assertion(links, is_script) => {
                (Vec::new(), &links[links.len() - 1..])
            }
            _ => return None,
        };
        operands.extend(matcher.iter().flat_map(arguments));
        // Go's libraries take the test first.
        let skipped =
            usize::from(!is_script && operands.first().is_some_and(|first| first == &["t"]));
        let operands: Vec<_> = operands.iter().skip(skipped).map(Vec::as_slice).collect();
        let name: String = matcher.iter().map(|link| link.name).collect();
        Some(Self::of_matcher(&name.to_lowercase().replace('_', ""), &operands))
    }

    fn of_matcher(name: &str, operands: &[&[Token]]) -> Vec<Self> {
        let has = |words: &str| words.split(' ').any(|word| name.contains(word));
        let ends = |words: &str| words.split(' ').any(|word| name.ends_with(word));
        let first = |count: usize| &operands[..count.min(operands.len())];
        let claim = match operands {
            [only, ..] if ends("false falsy notok") => return Self::of_condition(only, false),
            [only, ..] if ends("assert true truthy ok") => return Self::of_condition(only, true),
            _ if has("raises throw reject warns panics") => {
                let mut claim = Self::new(Strength::Partial, operands);
                let is_error = |name: &String| pattern!(r"[a-zA-Z](Error|Warning)$").is_match(name);
                let is_any =
                    operands.iter().any(|it| pattern!("^(Base)?Exception$").is_match(&it.concat()));
                if is_any || !claim.names.iter().any(is_error) && claim.expected.is_empty() {
                    claim.strength = Strength::Exists;
                }
                claim
            }
            _ if ends("notin") => Self::new(Strength::Partial, first(2)),
            _ if ends("notnone notnull notnil") => Self::new(Strength::Exists, first(1)),
            _ if has("not instance bedefined exist assertne") => {
                Self::new(Strength::Exists, first(2))
            }
            [_, _, rest @ ..] if has("almost close approx delta") => {
                let tolerance = match rest.first().and_then(|third| signed(third)) {
                    Some(digits) if has("almost tobecloseto") => 10_f64.powf(-digits),
                    Some(delta) => delta,
                    None if has("tobecloseto") => 1e-2,
                    None => return vec![Self::near(operands, 1e-7)],
                };
                Self::near(first(2), tolerance)
            }
            [left, right, ..] if has("less below most") => {
                Self::bound(left, right, true, has("equal most"))
            }
            [left, right, ..] if has("greater above least") => {
                Self::bound(left, right, false, has("equal least"))
            }
            _ if has("snapshot calledwith calledoncewith") => Self::new(Strength::Exact, operands),
            _ if has("contain match include regex length property") || name == "assertin" => {
                Self::new(Strength::Partial, first(2))
            }
            [left, right, ..] if ends("equal equals eq eql tobe same is") => {
                Self::equality(left, right)
            }
            _ if ends("none null nil undefined error") => Self::new(Strength::Exact, first(1)),
            [] => Self::new(Strength::Runs, &[]),
            // Literals alone are enough for a function that tests by itself.
            _ => Self { strength: Strength::Exact, ..Self::new(Strength::Runs, operands) },
        };
        vec![claim]
    }
}

fn is_assertion(links: &[Link], is_script: bool) -> bool {
    let method = pattern!(
        r"(?x)^( (not)?(?i:(deep)?(strict|loose)?(equals?|same|ok|match)) | is | not | true | false
        | truthy | falsy | throws(Async)? | doesNot[A-Z].* | rejects | (if)?[eE]rror | snapshot )$"
    );
    match links {
        [.., last]
            if pattern!(r"^(debug_|prop_|_)?(assert|(check|verify)([_A-Z]|$))")
                .is_match(last.name) =>
        {
            true
        }
        [.., last] if matches!(last.name, "raises" | "warns") => true,
        [library, _] if matches!(library.name, "assert" | "require") => library.arguments.is_none(),
        [.., library, _] if library.name == "assert" => true,
        [library, _] if matches!(library.name, "console" | "Object") => false,
        [last] | [Link { arguments: None, .. }, last] => is_script && method.is_match(last.name),
        _ => false,
    }
}

fn signed(tokens: &[Token]) -> Option<f64> {
    match tokens {
        [only] => tokens::number(only),
        [sign, number] if sign == "-" => tokens::number(number).map(|number| -number),
        _ => None,
    }
}
