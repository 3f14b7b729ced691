//! The tests of a tree in which a failure can be planted, and the trees that have it planted.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use provost_core::Result;
use provost_core::id::TreeId;
use provost_core::kpi::Evidence;
use provost_core::suite::unlabel;
use provost_workspace::Store;

use super::forms::{Forms, noting, throwing};
use super::labels::Labels;
use super::static_checks;
use crate::run::TestRun;
use crate::source::{Effect, Language, Source, Test, is_test_file};

/// How often each form that needs a run of its own has been planted.
pub(super) type Tried = HashMap<String, usize>;

/// Where in a test its failure is planted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Start,
    /// After its own work, which may be what sets a rig up.
    End,
}

pub(super) struct Bed<'a> {
    store: &'a Store,
    tree: &'a TreeId,
    texts: BTreeMap<String, String>,
    /// What every tree that is made from it has in place of its own files.
    ground: BTreeMap<String, Vec<u8>>,
    /// By file, and from its top.
    pub(super) spots: Vec<Spot>,
    by_name: HashMap<String, Vec<usize>>,
}

/// A test that is meant to pass.
pub(super) struct Spot {
    pub(super) path: String,
    test: Test,
    language: Language,
    forms: Forms,
    /// Whether a pass means that its last line was reached, and a throw there would fail it.
    pub(super) runs_to_its_end: bool,
}

impl<'a> Bed<'a> {
    /// `run` is the tree's own, and spares reading the files that the command leaves alone. With
    /// `labels`, only the files that those name are read.
    pub(super) fn read(
        store: &'a Store,
        tree: &'a TreeId,
        run: &TestRun,
        labels: Option<&Labels<'_>>,
    ) -> Result<Self> {
        let paths = test_files(store, tree)?;
        let paths = paths.iter().map(String::as_str);
        let paths = paths.filter(|path| labels.is_none_or(|labels| labels.name(path)));
        let mut texts: BTreeMap<_, _> = (store.read_all(tree, paths)?.into_iter())
            .filter_map(|(path, bytes)| Some((path, String::from_utf8(bytes).ok()?)))
            .filter(|(path, text)| !path.ends_with(".rs") || pattern!(r"#\[.*test").is_match(text))
            .collect();
        keep_those_that_ran(&mut texts, run);

        let spots: Vec<_> = texts.iter().flat_map(|(path, text)| spots(path, text)).collect();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, spot) in spots.iter().enumerate() {
            by_name.entry(spot.name().to_owned()).or_default().push(index);
        }
        let ground = static_checks::silenced(store, tree, &store.files(tree)?)?;
        Ok(Self { store, tree, texts, ground, spots, by_name })
    }

    /// The spots that a runner may mean by `name`.
    pub(super) fn named<'s>(&'s self, name: &'s str) -> impl Iterator<Item = usize> + 's {
        let (_, own) = unlabel(name);
        let unnumbered = pattern!(r" #[0-9]+$").split(own).next().unwrap_or(own);
        let titles = unnumbered.split(" > ").chain(unnumbered.split(" › "));
        let own_names: HashSet<_> = titles.chain(words(name)).collect();
        let alike = own_names.into_iter().filter_map(|own| self.by_name.get(own)).flatten();
        alike.copied().filter(move |&index| {
            let Spot { path, test, .. } = &self.spots[index];
            test.answers_to(path, name)
        })
    }

    /// Whether the test that a runner calls `name` is one of the spots, or inherits from one.
    pub(super) fn accounts_for(&self, name: &str) -> bool {
        self.named(name).next().is_some()
            || words(name).last().is_some_and(|own| self.by_name.contains_key(own))
    }

    /// Where this tree has the test that another has at `spot`.
    pub(super) fn twin_of(&self, spot: &Spot) -> Option<usize> {
        self.by_name.get(spot.name())?.iter().copied().find(|&index| {
            let own = &self.spots[index];
            own.path == spot.path && own.test.names == spot.test.names
        })
    }

    /// A number that shows in the output of a planted failure. No code in the tree can know it.
    pub(super) fn marker(&self) -> u32 {
        let digits = self.tree.as_str().get(..5).unwrap_or_default();
        2_000_000 + u32::from_str_radix(digits, 16).unwrap_or_default()
    }

    /// The tree with a failure in each of `chosen`, which are in order.
    pub(super) fn plant(
        &self,
        chosen: &[usize],
        place: Place,
        tried: &mut Tried,
    ) -> Result<TreeId> {
        let [a, b] = [0, 1].map(|step| (self.marker() + step).to_string());
        let spots: Vec<_> = chosen.iter().map(|&index| &self.spots[index]).collect();
        let mut files = self.ground.clone();
        for spots in spots.chunk_by(|one, next| one.path == next.path) {
            let text = &self.texts[&spots[0].path];
            let mut insertions = Vec::new();
            for spot in spots {
                let failure = spot.failure(tried).replace("$A", &a).replace("$B", &b);
                insertions.extend(spot.insertions(text, &failure, place));
            }
            insertions.sort_by_key(|&(at, _)| at);
            let (mut planted, mut done) = (String::new(), 0);
            for (at, insertion) in insertions {
                planted.extend([&text[done..at], &insertion]);
                done = at;
            }
            files.insert(spots[0].path.clone(), (planted + &text[done..]).into_bytes());
        }
        self.store.with_files(self.tree, &files)
    }

    /// The tree in which the files of `chosen` cannot be loaded, in any language.
    pub(super) fn spoil(&self, chosen: impl Iterator<Item = usize>) -> Result<TreeId> {
        let files = chosen.map(|index| (self.spots[index].path.clone(), b")(\n".to_vec()));
        self.store.with_files(self.tree, &self.ground.clone().into_iter().chain(files).collect())
    }
}

impl Spot {
    pub(super) fn name(&self) -> &str {
        self.test.name()
    }

    pub(super) fn evidence(&self, finding: &str) -> Evidence {
        Evidence::new(&self.path, self.test.line, format!("{} {finding}", self.name()))
    }

    /// Whether a runner may call it by another name: a computed title, or a subclass's.
    pub(super) fn may_have_an_alias(&self) -> bool {
        !matches!(self.language, Language::Rust | Language::Go)
    }

    /// Whether it uses a form that no run has tried.
    pub(super) fn has_untried_form(&self, tried: &Tried) -> bool {
        matches!(&self.forms, Forms::Noted { forms, .. }
            if forms.iter().any(|form| !tried.contains_key(form)))
    }

    fn failure(&self, tried: &mut Tried) -> String {
        match &self.forms {
            Forms::Thrown(forms) => throwing(self.language, forms),
            Forms::Noted { handle, forms } => {
                let rarest = forms.iter().min_by_key(|&form| tried.get(form));
                let form = rarest.cloned().unwrap_or_default();
                let lines = noting(self.language, handle, &form);
                *tried.entry(form).or_default() += 1;
                lines
            }
        }
    }

    /// What to insert where in `text`, for the test to have the lines of `failure` at `place`.
    fn insertions(&self, text: &str, failure: &str, place: Place) -> Vec<(usize, String)> {
        let Range { start, end } = self.test.body;
        if self.language == Language::Python {
            let lead = text[..start].rsplit('\n').next().unwrap_or_default();
            let margin = &lead[..lead.len() - lead.trim_start().len()];
            // A body on the line of its `def` moves to a line of its own.
            let is_alone = margin == lead;
            let feed = format!("\n{margin}{}", if is_alone { "" } else { "    " });
            let opening = (start, if is_alone { String::new() } else { feed.clone() });
            let lines = failure.replace('\n', &feed);
            return match place {
                Place::Start => vec![opening, (start, lines + &feed)],
                Place::End => vec![opening, (end, feed + &lines)],
            };
        }
        match (text[start..].starts_with('{'), place) {
            (true, Place::Start) => vec![(start + 1, format!("\n{failure}\n"))],
            (true, Place::End) => vec![(end - 1, format!("\n{failure}\n"))],
            (false, _) => vec![(start, format!("{{\n{failure}\nreturn (")), (end, ") }".into())],
        }
    }
}

/// The files of `tree` that may hold tests.
pub(super) fn test_files(store: &Store, tree: &TreeId) -> Result<Vec<String>> {
    let mut paths = store.files(tree)?;
    paths.retain(|path| {
        Language::of(path).is_some_and(|found| found == Language::Rust || is_test_file(path))
    });
    Ok(paths)
}

fn spots(path: &str, text: &str) -> Vec<Spot> {
    let Some(Source { language, tests, .. }) = Source::parse(path, text) else {
        return Vec::new();
    };
    let mut spots = Vec::new();
    let must_pass = |test: &Test| test.mark(Effect::Skips).or(test.mark(Effect::Inverts)).is_none();
    for test in tests.into_iter().filter(must_pass) {
        let head = text.get(test.span.start..test.body.start);
        let (Some(head), Some(body)) = (head, text.get(test.body.clone())) else {
            continue;
        };
        let has_body = language == Language::Python
            || body.starts_with('{')
            || head.trim_end().ends_with("=>");
        if body.is_empty() || !has_body {
            continue;
        }
        let used_in = |code| Forms::used_in(language, head, code);
        // The first test also stands for the assertions in the file's own functions.
        let forms = match used_in(body) {
            Some(Forms::Thrown(_)) if spots.is_empty() => used_in(text),
            None => used_in(text).or_else(|| Forms::plainest(language)),
            own => own,
        };
        let Some(forms) = forms else { continue };
        let runs_to_its_end = language != Language::Rust
            && matches!(forms, Forms::Thrown(_))
            && (language == Language::Python || body.ends_with('}'))
            && !pattern!(r"\b(return|yield|done|plan)\b").is_match(body);
        spots.push(Spot { path: path.to_owned(), test, language, forms, runs_to_its_end });
    }
    spots
}

/// Where a run names all its tests, drops the files that define none of the functions named.
fn keep_those_that_ran(texts: &mut BTreeMap<String, String>, run: &TestRun) {
    if run.counts().is_none() || run.unnamed.ran() > 0 || run.breakdown().is_some() {
        return;
    }
    let named: HashSet<_> = run.tests().flat_map(|(name, _)| words(name)).collect();
    let ran = |text: &str| {
        let mut functions = pattern!(r"(?-u:\b)(?:def|fn|func) +\w+").find_iter(text);
        functions.any(|found| words(found.as_str()).last().is_some_and(|own| named.contains(own)))
    };
    let has_titles = |path: &str| {
        !matches!(Language::of(path), Some(Language::Python | Language::Rust | Language::Go))
    };
    if texts.values().any(|text| ran(text)) {
        texts.retain(|path, text| has_titles(path) || ran(text));
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}
