//! Rule packs, `.provost/packs/*.yaml`. Their queries are compiled by the gate that runs them.

use std::collections::BTreeMap;

use provost_core::error::did_you_mean;
use provost_core::pack::{Conventions, Example, Files, Language, Pack, Query, Rule, Severity};
use provost_core::scope::{Globs, Scope};
use provost_core::texts::Texts;
use provost_core::{Error, Result};
use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::Source;
use crate::source::line_of;

/// The name of the pack that needs no file.
pub const L9: &str = "l9";

const SHAPE: &str = "a pack has `language: NAME`, and `rules`, each with an `id`, a `message` and a block `query: |`";
const LARGEST_FILE: usize = 256 << 10;
/// Of rules and terms together, however aliases repeat them.
const MOST_QUERY_BYTES: usize = 64 << 10;

/// A pack as it was read.
#[derive(Debug, Clone)]
pub struct PackFile {
    /// The pack.
    pub pack: Pack,
    /// What its rules must find, and what they must let pass.
    pub examples: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    description: Option<String>,
    #[serde(alias = "languages")]
    language: Spanned<Texts>,
    except: Option<Spanned<Globs>>,
    terms: Option<BTreeMap<String, Spanned<String>>>,
    rules: Option<Vec<WrittenRule>>,
    guidance: Option<Texts>,
    module: Option<Conventions>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    id: Spanned<String>,
    message: String,
    fix: Option<String>,
    severity: Option<Spanned<String>>,
    files: Option<Spanned<String>>,
    paths: Option<Spanned<Globs>>,
    except: Option<Spanned<Globs>>,
    query: Spanned<String>,
    given: Option<String>,
    bad: Option<Spanned<Texts>>,
    good: Option<Spanned<Texts>>,
}

/// Reads a pack, which is named after its file.
pub fn parse(source: &Source) -> Result<PackFile> {
    let too_large =
        |what: &str| source.locate(Error::input(what).hint("split it into several packs"), None);
    if source.text().len() > LARGEST_FILE {
        return Err(too_large("the pack is larger than 256 KiB"));
    }
    let written: Written = source.yaml(SHAPE)?;
    let (mut rules, mut examples) = (Vec::<Rule>::new(), Vec::new());
    for mut rule in written.rules.unwrap_or_default() {
        let (id, line) = (rule.id.value.trim().to_owned(), line_of(&rule.id));
        let is_plain = |c: char| c.is_alphanumeric() || "-_./".contains(c);
        if id.is_empty() || id.len() > 64 || !id.chars().all(is_plain) {
            let error = Error::input(format!("invalid rule id `{id}`"));
            return Err(source.locate(error.hint("use one word, such as `no-print`"), line));
        }
        if rules.iter().any(|other| other.id.eq_ignore_ascii_case(&id)) {
            let error = Error::input(format!("two rules have the id `{id}`"));
            return Err(source.locate(error.hint("rename or remove one"), line));
        }
        examples.extend(rule.take_examples(source, &id));
        rules.push(rule.read(source, id)?);
    }
    let terms = written.terms.unwrap_or_default().into_iter();
    let terms = BTreeMap::from_iter(terms.map(|(name, text)| (name, query(source, text))));
    let queries = terms.values().chain(rules.iter().map(|rule| &rule.query));
    if queries.map(|query| query.text.len()).sum::<usize>() > MOST_QUERY_BYTES {
        return Err(too_large("the pack has more than 64 KiB of queries"));
    }
    let pack = Pack {
        name: name_of(source),
        file: source.path().to_owned(),
        description: written.description.unwrap_or_default().trim().to_owned(),
        languages: languages(source, &written.language)?,
        except: scope(source, written.except)?,
        terms,
        rules,
        guidance: written.guidance.unwrap_or_default().0,
        module: written.module.unwrap_or_default(),
    };
    Ok(PackFile { pack, examples })
}

/// The name of the pack in `source`.
pub fn name_of(source: &Source) -> String {
    source.path().file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The text of the built-in pack.
pub fn l9_source() -> Result<Source> {
    Source::new("l9.yaml", include_bytes!("../data/packs/l9.yaml"))
}

/// The conventions of L9, for Python.
pub fn l9() -> Result<Pack> {
    Ok(parse(&l9_source()?)?.pack)
}

impl WrittenRule {
    fn read(self, source: &Source, id: String) -> Result<Rule> {
        let severities = [("error", Severity::Error), ("warning", Severity::Warning)];
        let kinds = [("all", Files::All), ("code", Files::Code), ("tests", Files::Tests)];
        let severity = self.severity.map(|it| choice(source, &it.value, line_of(&it), &severities));
        let files = self.files.map(|it| choice(source, &it.value, line_of(&it), &kinds));
        let one_line = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
        Ok(Rule {
            id,
            message: one_line(&self.message).trim_end_matches('.').to_owned(),
            fix: one_line(&self.fix.unwrap_or_default()),
            severity: severity.transpose()?.unwrap_or_default(),
            files: files.transpose()?.unwrap_or_default(),
            paths: scope(source, self.paths)?,
            except: scope(source, self.except)?,
            query: query(source, self.query),
        })
    }

    fn take_examples(&mut self, source: &Source, id: &str) -> Vec<Example> {
        let (given, mut examples) = (self.given.take().unwrap_or_default(), Vec::new());
        for (is_bad, codes) in [(true, self.bad.take()), (false, self.good.take())] {
            let Some(codes) = codes else { continue };
            let mut from = line_of(&codes);
            for code in codes.value.0 {
                let line = first_line(source, &code, from);
                from = line + code.lines().count();
                examples.push(Example {
                    rule: id.into(),
                    is_bad,
                    code,
                    given: given.clone(),
                    line,
                });
            }
        }
        examples
    }
}

fn languages(source: &Source, written: &Spanned<Texts>) -> Result<Vec<Language>> {
    let line = line_of(written);
    let names = written.value.0.iter().flat_map(|names| names.split([',', ';']));
    let names = names.map(|name| name.trim().to_lowercase().replace("c++", "cpp"));
    let all = names.map(|name| choice(source, &name, line, &Language::NAMED));
    let mut all = all.collect::<Result<Vec<_>>>()?;
    all.sort();
    all.dedup();
    if all.is_empty() {
        return Err(source.locate(Error::input("the pack names no language").hint(SHAPE), line));
    }
    Ok(all)
}

fn choice<T: Copy>(source: &Source, word: &str, line: usize, known: &[(&str, T)]) -> Result<T> {
    let found = known.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
    found.map(|(_, value)| *value).ok_or_else(|| {
        let hint = did_you_mean(word, known.iter().map(|(name, _)| *name));
        source.locate(Error::input(format!("unknown value `{word}`")).hint(hint), line)
    })
}

fn scope(source: &Source, globs: Option<Spanned<Globs>>) -> Result<Scope> {
    let Some(globs) = globs else { return Ok(Scope::default()) };
    let line = line_of(&globs);
    Scope::try_from(globs.value).map_err(|error| source.locate(error, line))
}

fn query(source: &Source, written: Spanned<String>) -> Query {
    let text = written.value.trim().to_owned();
    Query { line: first_line(source, &text, line_of(&written)), text }
}

/// The line on which `text` begins: `from`, or the one below if that only opens a block.
fn first_line(source: &Source, text: &str, from: usize) -> usize {
    let opening = text.trim().lines().next().unwrap_or_default();
    let mut near = source.text().lines().skip(from.saturating_sub(1)).take(4);
    from + near.position(|line| line.contains(opening)).unwrap_or(0)
}
