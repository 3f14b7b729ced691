//! What a contract or a lane asks of a change to code: tests of three kinds, and a feature flag.

use std::collections::{BTreeMap, HashSet};

use provost_core::Result;
use provost_core::change::Change;
use provost_core::contract::{Asks, Statement};
use provost_core::evidence::{FEATURE_FLAG, NEGATIVE_TESTS, POSITIVE_TESTS, REGRESSION_TESTS};
use provost_core::id::TreeId;
use provost_core::kpi::{Evidence, Kpi, Operator};
use provost_core::lane::Lane;
use provost_index::extract;
use provost_workspace::{Hunk, Store};

use crate::judge::list;
use crate::run::TestRun;
use crate::source::{Effect, Language, Source, Strength, Test, is_test_file};

/// The KPIs of this gate.
pub const NAMES: [&str; 4] = [POSITIVE_TESTS, NEGATIVE_TESTS, REGRESSION_TESTS, FEATURE_FLAG];

/// A change, with how the tests stood before it and after.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    /// Holds both trees.
    pub store: &'a Store,
    /// What was changed.
    pub from: &'a TreeId,
    /// What it became.
    pub to: &'a TreeId,
    /// The tests of the base, if any ran.
    pub before: Option<&'a TestRun>,
    /// The tests of the work, if any ran.
    pub after: Option<&'a TestRun>,
}

/// A test that the change adds or edits, and that passes.
struct Fresh {
    place: Evidence,
    is_positive: bool,
    is_negative: bool,
}

type Texts = BTreeMap<String, String>;

/// Those of `changes` that are to the product's code. Nothing is asked of any other.
pub fn code_among(changes: &[Change]) -> Vec<&str> {
    changes.iter().map(|change| change.path.as_str()).filter(|path| is_product(path)).collect()
}

fn is_product(path: &str) -> bool {
    provost_index::language::Language::of(path).is_code() && !is_test_file(path)
}

impl Case<'_> {
    /// A KPI for each thing that `asks` or `lane` calls for.
    pub fn measure(&self, asks: &Asks, lane: &Lane) -> Result<Vec<Kpi>> {
        let diff = self.store.hunks(self.from, self.to)?;
        let texts = |tree| -> Result<Texts> {
            let files = self.store.read_all(tree, diff.keys().map(String::as_str))?.into_iter();
            Ok(files.map(|(path, it)| (path, String::from_utf8_lossy(&it).into_owned())).collect())
        };
        let (old, new) = (texts(self.from)?, texts(self.to)?);
        let fresh = self.fresh_tests(&old, &new);
        let can_read = new.keys().any(|path| Language::of(path).is_some() && is_product(path))
            || !fresh.is_empty();
        let of_kind = |name, what: &str, is: fn(&Fresh) -> bool| {
            if !can_read {
                let why = "tests are read in Python, Rust, Go, JavaScript and TypeScript only";
                return Kpi::not_measured(name, (Operator::AtLeast, 1.0), why).advisory();
            }
            let lack = format!("no new or changed test that passes {what}");
            counted(name, fresh.iter().filter(|it| is(it)).map(|it| it.place.clone()), lack)
        };

        let mut kpis = Vec::new();
        let mut add = |name: &str, point: &Option<Statement>, measure: &dyn Fn() -> Kpi| {
            let demand = lane.kpis.iter().rfind(|demand| demand.name == name);
            if point.is_none() && demand.is_none() {
                return;
            }
            let mut kpi = measure();
            match (point, demand) {
                // A lane cannot soften a contract.
                (Some(point), _) if !kpi.pass => kpi.detail += &format!("; {} asks", point.place),
                (None, Some(demand)) => demand.apply(&mut kpi),
                _ => {}
            }
            kpis.push(kpi);
        };
        add(POSITIVE_TESTS, &asks.positive_tests, &|| {
            of_kind(POSITIVE_TESTS, "checks the result for valid input", |it| it.is_positive)
        });
        add(NEGATIVE_TESTS, &asks.negative_tests, &|| {
            of_kind(NEGATIVE_TESTS, "expects an error or a refusal", |it| it.is_negative)
        });
        add(REGRESSION_TESTS, &asks.regression_tests, &|| self.regression(&fresh));
        add(FEATURE_FLAG, &asks.feature_flag, &|| flag(&diff, &new, asks.flag_prefix.as_deref()));
        Ok(kpis)
    }

    fn fresh_tests(&self, old: &Texts, new: &Texts) -> Vec<Fresh> {
        let sources = old.iter().filter_map(|(path, text)| Source::parse(path, text));
        // One that only moved, or has another name, is not new.
        let known: HashSet<_> =
            sources.flat_map(|it| it.tests).map(|it| it.code.fingerprint).collect();
        let mut fresh = Vec::new();
        for (path, text) in new {
            let Some(source) = Source::parse(path, text) else { continue };
            // A new row of its table changes a test, too.
            let is_as_before = |test: &Test| {
                let head = text.get(test.span.start..test.body.start).unwrap_or_default();
                let is_same_table = || old.get(path).is_some_and(|old| old.contains(head));
                let has_table = test.code.checks.iter().any(|check| check.repeats);
                known.contains(&test.code.fingerprint) && (!has_table || is_same_table())
            };
            let tests = source.tests.iter().filter(|it| !is_as_before(it) && self.passes(it));
            fresh.extend(tests.map(|test| classify(path, text, test)));
        }
        fresh
    }

    fn passes(&self, test: &Test) -> bool {
        let Some(run) = self.after.filter(|_| test.mark(Effect::Skips).is_none()) else {
            return false;
        };
        let mut ends = run.tests().filter(|(name, _)| name.contains(test.name())).peekable();
        match ends.peek() {
            Some(_) => ends.any(|(_, end)| end.is_pass()),
            // A name with a placeholder is printed otherwise.
            None => !run.has_no_tests() && (!run.names_all() || test.name().contains(['%', '$'])),
        }
    }

    /// The base's tests that still pass, or else new ones that say that this is what they are for.
    fn regression(&self, fresh: &[Fresh]) -> Kpi {
        let kpi = |count: usize, detail| Kpi::at_least(REGRESSION_TESTS, count as f64, 1.0, detail);
        if let Some((before, after)) = self.before.zip(self.after) {
            let broken = crate::judge::regressions(before, after);
            let unnamed = usize::from(before.counts().is_none() && before.passed());
            let kept = before.known().passed + unnamed;
            if kept > 0 && (!broken.pass || unnamed > 0 && !after.passed()) {
                return kpi(0, format!("the old behaviour is not kept: {}", after.summary()));
            }
            if kept > 0 && !before.has_no_tests() {
                return kpi(kept, "the tests that passed on the base still pass".to_owned());
            }
        }
        let named = fresh.iter().filter(|it| it.place.text.to_lowercase().contains("regression"));
        let lack = "no test passes on the base, and no new one has `regression` in its name";
        counted(REGRESSION_TESTS, named.map(|it| it.place.clone()), lack.to_owned())
    }
}

fn counted(name: &str, places: impl Iterator<Item = Evidence>, lack: String) -> Kpi {
    let places = Vec::from_iter(places);
    let mut names = Vec::from_iter(places.iter().map(|place| place.text.as_str()));
    names.dedup();
    let detail = if names.is_empty() { lack } else { list(&names) };
    Kpi::at_least(name, places.len() as f64, 1.0, detail).with(places)
}

/// A test is negative by what it checks or, if it checks anything, by its name.
fn classify(path: &str, text: &str, test: &Test) -> Fresh {
    let expects_error = pattern!(
        r"(?x) (?i:raises|throws|\.throw\b|toThrow|\brejects\b|\bpanics\b) | \b(?:is_err|unwrap_err|expect_err|Err)\(
        | \b(?:assert|require)\.(?:Equal)?Error | \b(?:want|expect(?:ed)?)Err | \berr\ ==\ nil | \berrors\.(?:Is|As)\(
        | (?i:status)\w*\W{1,12}(?:\w+\W{1,3})?[45][0-9][0-9]\b | \bHTTP_[45][0-9][0-9]"
    );
    let names_error = pattern!(
        r"(?xi)(?:^|[^a-z]|(?-i:[a-z]))(?: reject | refus | invalid | malformed | unauthori | forbidden
        | denie[ds] | not.?found | (?-i:\bbad\b|_bad_|Bad[A-Z]) | missing | unknown | errors?\b | fails\b | _fails_ )"
    );
    let is_code = |line: &&str| !line.trim_start().starts_with(['#', '/']);
    let body = text.get(test.body.clone()).unwrap_or_default();
    let body = Vec::from_iter(body.lines().filter(is_code)).join("\n");
    let body =
        pattern!(r"not\.(?:toThrow|to\.throw)|doesNotThrow|does_not_raise").replace_all(&body, "");
    let checks = test.code.checks.iter().filter(|check| check.claim.strength > Strength::Runs);
    let checks = Vec::from_iter(checks.map(|check| check.line.text.as_str()));
    let is_by_name = !checks.is_empty() && names_error.is_match(test.name());
    let is_by_check = test.mark(Effect::Inverts).is_some() || expects_error.is_match(&body);
    // A table may hold both kinds of row. Any other check beside an error is about that error.
    let has_table = test.code.checks.iter().any(|check| check.repeats);
    let checks_result = checks.iter().any(|check| !expects_error.is_match(check));
    Fresh {
        place: Evidence::new(path, test.line, test.name()),
        is_positive: checks_result && !is_by_name && (!is_by_check || has_table),
        is_negative: is_by_name || is_by_check,
    }
}

/// Where the changed code reads a flag: in its new lines, or in a function around them.
fn flag(diff: &BTreeMap<String, Vec<Hunk>>, texts: &Texts, prefix: Option<&str>) -> Kpi {
    let is_flag = |word: &&str| match prefix {
        Some(prefix) => word.to_uppercase().contains(&prefix.to_uppercase()),
        None => pattern!(r"(?i)^(?:\w+_)?(?:enable|feature|ff)_\w|\w_?enabled$|^feature_?flags?$")
            .is_match(word),
    };
    let mut places = Vec::new();
    for (path, text) in texts.iter().filter(|(path, _)| is_product(path)) {
        let hunks = diff.get(path).map_or(&[][..], Vec::as_slice);
        let facts = extract::facts(provost_index::language::Language::of(path), text);
        let functions = facts.definitions.iter().filter(|it| it.kind.is_function());
        let lines =
            |it: &provost_index::facts::Definition| it.line as usize..it.last_line as usize + 1;
        let (tests, functions): (Vec<_>, Vec<_>) = functions.partition(|it| it.is_test);
        let is_edited = |span: &std::ops::Range<usize>| {
            hunks.iter().any(|it| it.new.start < span.end && span.start < it.new.end)
        };
        let edited = Vec::from_iter(functions.into_iter().map(lines).filter(is_edited));
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            let counts =
                hunks.iter().map(|it| &it.new).chain(&edited).any(|it| it.contains(&number));
            let is_comment = pattern!(r#"^(?:#[^\[i]|#$|//|/?\*|"{3})"#).is_match(line);
            if !counts || is_comment || tests.iter().any(|it| lines(it).contains(&number)) {
                continue;
            }
            let code = line.split(if path.ends_with(".py") { " # " } else { " // " }).next();
            let is_word = |it: char| it.is_alphanumeric() || it == '_';
            let name = code.and_then(|code| code.split(|it| !is_word(it)).find(is_flag));
            places.extend(name.map(|name| Evidence::new(path, number, name)));
        }
    }
    let such = prefix.map_or("ENABLE_NAME".to_owned(), |prefix| format!("{prefix}NAME"));
    let lack = format!("the changed code reads no feature flag, such as {such}");
    counted(FEATURE_FLAG, places.into_iter(), lack)
}
