//! Whether a README has the sections that its contract or its template asks for.

use provost_core::Error;
use provost_core::contract::{Contract, META_FILE};

use super::page::Page;
use super::project::{folder_of, is_readme};
use super::template::{Template, gist};

/// So many of a template's headings are no accident.
const TELLING_HEADINGS: usize = 4;

/// Whether a README without a meta file is plainly written to `template`.
pub(super) fn follows(page: &Page<'_>, template: Template) -> bool {
    let sections = template.sections().iter().filter(|it| it.heading.contains(' '));
    let present = sections.filter(|it| page.headings.iter().any(|head| it.is_headed(&head.text)));
    let title = page.headings.first().map(|it| it.text.trim_end()).unwrap_or_default();
    let is_titled = template == Template::Subsystem && title.ends_with(" Subsystem");
    is_readme(page.path) && present.count() >= if is_titled { 1 } else { TELLING_HEADINGS }
}

/// The template that the place of a README suggests.
pub(super) fn usual(readme: &str) -> Template {
    if folder_of(readme).is_empty() { Template::Root } else { Template::Subsystem }
}

/// What is missing or empty.
pub(super) fn faults(page: &Page<'_>, contract: Option<&Contract>) -> Vec<Error> {
    let meta = contract.filter(|it| it.meta.is_some());
    let template = meta.and_then(|it| it.kind).map_or(usual(page.path), Template::from);
    let is_root = template == Template::Root && is_readme(page.path);
    if meta.is_none() && !is_root && !follows(page, template) {
        return Vec::new();
    }
    let wanted: Vec<_> = match meta.and_then(|it| it.sections.as_ref()) {
        Some(listed) => (listed.iter().filter(|it| it.required))
            .map(|it| template.headings(&it.key, it.heading.as_deref()))
            .collect(),
        None if template == Template::Component => {
            template.sections().iter().map(|it| template.headings(it.key, None)).collect()
        }
        None => (template.sections().iter()).map(|it| vec![it.heading.to_owned()]).collect(),
    };

    let (mut faults, mut missing) = (Vec::new(), Vec::new());
    for headings in &wanted {
        let (name, gists) = (&headings[0], Vec::from_iter(headings.iter().map(|it| gist(it))));
        let found = page.headings.iter().filter(|it| gists.contains(&gist(&it.text)));
        match found.max_by_key(|it| it.is_filled) {
            None => missing.push(format!("`{name}`")),
            Some(heading) if heading.is_filled => {}
            Some(heading) => faults.push(
                Error::input(format!("the required section `{name}` is empty"))
                    .at(page.path, Some(heading.line))
                    .hint("write it, or say there why it does not apply"),
            ),
        }
    }
    if !missing.is_empty() {
        let (message, them) = match missing.as_slice() {
            [one] => (format!("the required section {one} is missing"), "it"),
            all => (format!("required sections are missing: {}", all.join(", ")), "them"),
        };
        let file = meta.map_or(format!("a {META_FILE} beside it"), |it| it.file().to_owned());
        let hint = format!("add {them}, or say which this README needs under `sections` in {file}");
        faults.push(Error::input(message).at(page.path, Some(1)).hint(hint));
    }
    faults
}
