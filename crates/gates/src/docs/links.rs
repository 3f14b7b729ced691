//! Whether a page's links lead somewhere in the project. No other site is asked.

use percent_encoding::percent_decode_str;

use super::check::{Checker, Claim, Doubt};
use super::page::{Page, Piece};
use super::project::{folder_of, is_readme, name_of};
use crate::scripts::joined;

impl Checker<'_> {
    pub(super) fn links(&self, page: &Page<'_>) -> Vec<Claim> {
        page.links.iter().filter_map(|link| self.link(page, link)).collect()
    }

    fn link(&self, page: &Page<'_>, link: &Piece) -> Option<Claim> {
        if pattern!(r"^([a-zA-Z][\w+.-]*:|//|www\.)|[{}<>$`]").is_match(&link.text) {
            return None;
        }
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
        let (target, anchor) = link.text.split_once('#').unwrap_or((&link.text, ""));
        let (target, anchor) = (decoded(target.split('?').next()?), decoded(anchor));
        let broken = |message: String, hint: String| {
            Some(Claim::new(&link.text, link.line, Doubt::None, message, hint))
        };

        let folder = if target.starts_with('/') { "" } else { folder_of(page.path) };
        // Past the top lie the pages of the repository's host, such as `../../issues`.
        let ups = target.split('/').filter(|part| *part == "..").count();
        if ups > folder.split_terminator('/').count() && !name_of(&target).contains('.') {
            return None;
        }
        let path = if target.is_empty() { page.path.to_owned() } else { joined(folder, &target) };
        let stem = path.trim_end_matches(".html");
        let spellings = [path.clone(), format!("{stem}.md"), format!("{stem}.mdx")];
        let Some(found) = spellings.iter().find(|it| self.project.has(it)) else {
            // A site serves its pages and files at addresses of its own.
            let is_route = !is_readme(page.path) && !name_of(&target).contains('.');
            let is_served = target.starts_with('/')
                && (!name_of(&target).contains('.') || self.paths.ends_one(&path));
            if is_route && self.paths.ends_one(&format!("{}.md", name_of(stem))) || is_served {
                return None;
            }
            let message = format!("the link to `{target}` leads nowhere");
            return broken(message, self.paths.hint(&path));
        };
        let has_anchor =
            anchor.is_empty() || self.page(found).is_none_or(|page| page.has_anchor(&anchor));
        if has_anchor {
            return None;
        }
        let message = format!("the link to `{}` names no heading of {found}", link.text);
        broken(message, "link to one of its headings, or to the page".to_owned())
    }
}
