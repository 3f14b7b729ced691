//! Whether the docs and the code name the same environment variables and feature flags.

use std::collections::HashSet;

use provost_core::Error;
use provost_core::error::did_you_mean;

use super::check::{Checker, Claim, Doubt, Report, is_of_another_time};
use super::lines::words;
use super::page::Page;
use super::project::{is_dotenv_example, is_prose, is_set_aside};
use super::variables::{is_a_librarys, is_flag, is_the_machines};

impl Checker<'_> {
    /// What `page` names and no code reads.
    pub(super) fn named_variables(&self, page: &Page<'_>) -> Vec<Claim> {
        let mut named = Vec::new();
        for span in &page.spans {
            let name =
                pattern!(r"^(?:export |\$\{?)?([A-Z][A-Z0-9_]{2,})(?:\}?$|=)").captures(&span.text);
            named.extend(name.map(|it| (span.line, it.extract::<1>().1[0], true)));
        }
        for block in page.blocks.iter().filter(|it| it.is_settings()) {
            for (line, text) in block.code.lines() {
                let set =
                    pattern!(r"^\s*(?:\$ |- )?(?:export )?([A-Z][A-Z0-9]*_[A-Z0-9_]+)(?:=|: )");
                let Some((_, [name])) = set.captures(text).map(|it| it.extract()) else { continue };
                // A script may set a variable for its own use.
                let uses = [format!("${name}"), format!("${{{name}")];
                if !uses.iter().any(|it| block.code.text.contains(it)) {
                    named.push((line, name, true));
                }
            }
        }
        for piece in &page.prose {
            let names =
                pattern!(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b(?:\.\w)?").find_iter(&piece.text);
            let names = names.map(|it| it.as_str()).filter(|name| !name.contains('.'));
            named.extend(names.map(|name| (piece.line, name, false)));
        }
        named
            .into_iter()
            .filter_map(|(line, name, is_code)| self.unread(page, line, name, is_code))
            .collect()
    }

    fn unread(&self, page: &Page<'_>, line: usize, name: &str, is_code: bool) -> Option<Claim> {
        let stand_in = pattern!(r"^(MY|YOUR|SOME)_|_(X+|FOO|)$|^(UPPER|SCREAMING)_");
        // Code may put a name together, from a prefix and the key of a setting.
        let is_composed = name.match_indices('_').any(|(at, _)| {
            let (prefix, key) = name.split_at(at + 1);
            self.code.uses(prefix) && (self.code.uses(key) || self.code.uses(&key.to_lowercase()))
        });
        if self.knows(page, name) || is_composed || is_the_machines(name) || stand_in.is_match(name)
        {
            return None;
        }
        let family = |name: &'_ str| name.split_once('_').map(|(first, _)| first.to_owned());
        let read = || self.code.variables.iter().map(|it| it.name.as_str());
        let has_kin = family(name).is_some() && read().any(|it| family(it) == family(name));
        let is_flag = is_flag(name, &self.flag_prefixes);
        let settings = pattern!(r"(?i)config|environment|variables|flags|settings");
        let is_setting = page.over(line).any(|it| settings.is_match(it));
        let examples = page.blocks.iter().filter(|it| !it.is_settings());
        let is_the_readers = examples.flat_map(|it| words(&it.code.text)).any(|it| it == name);
        let doubt =
            match name.contains('_') {
                true if is_a_librarys(name) => Doubt::Harmless,
                true if is_the_readers => Doubt::Much,
                true if has_kin && (is_code || is_flag || is_setting) => {
                    if self.is_of_the_code(page) { Doubt::None } else { Doubt::Some }
                }
                true if is_flag => Doubt::Some,
                true if is_code || is_setting => Doubt::Much,
                false
                    if is_setting
                        && !pattern!(r"^(DEBUG|INFO|WARN|WARNING|ERROR|JSON|YAML|UTC)$")
                            .is_match(name) =>
                {
                    Doubt::Much
                }
                _ => return None,
            };
        let message = match is_flag {
            true => format!("no code reads the feature flag `{name}`"),
            false => format!("no code reads the variable `{name}`"),
        };
        let hint = Some(did_you_mean(name, read())).filter(|it| it.ends_with('?'));
        Some(Claim::new(
            name,
            line,
            doubt,
            message,
            hint.unwrap_or("correct it, or remove it".into()),
        ))
    }

    /// Reports what the code reads and no docs name.
    pub(super) fn undocumented(&self, report: &mut Report) {
        let words_of = |is_wanted: &dyn Fn(&str) -> bool| -> HashSet<&str> {
            let texts =
                self.project.texts().filter(|(path, _)| is_wanted(path) && !is_set_aside(path));
            texts.flat_map(|(_, text)| words(text)).collect()
        };
        let documented = words_of(&|path| is_prose(path) && !is_of_another_time(path));
        let listed = words_of(&is_dotenv_example);
        for variable in self.code.variables.iter().filter(|it| !documented.contains(&*it.name)) {
            let name = variable.name.as_str();
            let readme =
                self.contracts.nearest(&variable.path).map_or("README.md", |it| &it.readme);
            if self.page(readme).is_some_and(|page| page.ignores(name)) {
                continue;
            }
            let what = if variable.is_flag { "feature flag" } else { "variable" };
            let (faults, told) = match listed.contains(name) && !variable.is_flag {
                true => (&mut report.warnings, "only an example file names"),
                false => (&mut report.problems, "no page names"),
            };
            let fault = Error::input(format!("the code reads the {what} `{name}`, which {told}"));
            faults.push(
                fault
                    .at(&variable.path, Some(variable.line))
                    .hint(format!("describe it in {readme}")),
            );
        }
    }
}
