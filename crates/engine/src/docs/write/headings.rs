//! The headings that a section goes by.

use provost_core::contract::plain;
use provost_gates::docs::Template;

/// What is left of a heading without its numbering and its asides.
pub(super) fn gist(heading: &str) -> String {
    let words = heading.trim_start_matches(|it: char| !it.is_alphabetic());
    plain(&words.split('(').next().unwrap_or(words).replace('&', "and"))
}

/// Those of the section `key`, the usual one first.
pub(super) fn headings(template: Template, key: &str, heading: Option<&str>) -> Vec<String> {
    let all = [template, Template::Subsystem, Template::Root].into_iter().flat_map(Template::sections);
    let meant = all.filter(|it| plain(it.key) == plain(key) || it.is_headed(key));
    let usual = meant.flat_map(|it| [it.heading, it.heading.split(" and ").next().unwrap_or(it.heading), it.key]);
    match heading {
        Some(heading) => vec![heading.to_owned()],
        None => usual.map(str::to_owned).chain([key.replace('_', " ")]).collect(),
    }
}
