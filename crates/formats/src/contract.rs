//! README contracts: finds each `README.meta.yaml` and each README's AI rules in a tree, and reads
//! them into [`Contracts`].

mod asks;
mod draft;
mod listing;
mod markdown;
mod meta;
mod rules;
mod scopes;

use std::collections::BTreeMap;

use provost_core::Error;
use provost_core::contract::{Contract, Contracts};

use self::draft::Draft;
use self::listing::{Listing, folder_of};
use self::meta::Content;
use crate::Source;

const MOST_META_BYTES: usize = 256 << 10;
/// The most rules of one file.
const MOST_POINTS: usize = 1000;

/// What a tree's contract files hold.
#[derive(Debug, Default)]
pub struct Found {
    /// The contracts, as far as they could be read.
    pub contracts: Contracts,
    /// The files that they come from, and the meta files that failed.
    pub files: Vec<String>,
    /// What is wrong. Only a meta file can have one.
    pub problems: Vec<Error>,
    /// Those of the problems that may hide a ban or a requirement, and so keep a run from starting.
    pub obstacles: Vec<Error>,
    /// What counts for less than it seems to.
    pub warnings: Vec<Error>,
}

/// Whether the file at `path` is a README or a meta file that [`read`] wants.
pub fn is_source(path: &str) -> bool {
    (is_readme(path) || is_meta(path)) && !crate::dependencies::is_foreign(path)
}

/// Whether `path` has the name of a meta file.
pub fn is_meta(path: &str) -> bool {
    is_named(path, &["readme.meta.yaml", "readme.meta.yml", "readme.md.meta.yaml"])
}

fn is_readme(path: &str) -> bool {
    is_named(path, &["readme.md", "readme.markdown"])
}

fn is_named(path: &str, names: &[&str]) -> bool {
    let own = path.rsplit('/').next().unwrap_or(path);
    names.iter().any(|name| own.eq_ignore_ascii_case(name))
}

/// Reads the contracts of a tree that has `files`. Of `sources`, each a path with its contents, all
/// but the READMEs are taken for meta files.
pub fn read(files: &[String], sources: Vec<(String, Vec<u8>)>) -> Found {
    let (listing, mut found) = (Listing::new(files), Found::default());
    let (readmes, metas): (BTreeMap<_, _>, BTreeMap<_, _>) =
        sources.into_iter().partition(|(path, _)| is_readme(path));
    let mut drafts = Vec::new();
    for (path, bytes) in &metas {
        let mut draft = Draft::new(&listing, path);
        found.files.push(path.clone());
        match meta_source(path, bytes).and_then(|it| meta::read(&it, &mut draft)) {
            Ok(Content::Keys) => drafts.push(draft),
            Ok(Content::Nothing) => found.warnings.push(
                Error::input("the meta file is empty, and so is no contract")
                    .at(path, None)
                    .hint("write a key such as `ai_collaboration:`, or remove the file"),
            ),
            Err(fault) => {
                found.obstacles.extend(meta::may_bind(path, bytes).then(|| fault.clone()));
                found.problems.push(fault);
            }
        }
    }
    for (path, bytes) in &readmes {
        let Ok(source) = Source::new(path, bytes) else { continue };
        // Text pasted from a page has spaces that do not break, and those must hide no ban.
        let Some(points) = rules::points(&source.text().replace('\u{a0}', " ")) else { continue };
        let described = drafts.iter().position(|draft| draft.contract.readme == *path);
        let index = described.unwrap_or_else(|| {
            let (readme, folder) = (path.clone(), folder_of(path).to_owned());
            let contract = Contract { readme, folder, ..Contract::default() };
            drafts.push(Draft { contract, ..Draft::new(&listing, path) });
            drafts.len() - 1
        });
        drafts[index].take_rules(path, points);
        found.files.push(path.clone());
    }
    let contracts = drafts.into_iter().map(|draft| draft.finish(&mut found)).collect();
    found.files.sort();
    Found { contracts: Contracts::new(contracts), ..found }
}

fn meta_source(path: &str, bytes: &[u8]) -> provost_core::Result<Source> {
    if bytes.len() > MOST_META_BYTES {
        return Err(Error::input("the meta file is larger than 256 KiB")
            .at(path, None)
            .hint("name folders in place of their files, or give each folder its own meta file"));
    }
    Source::new(path, bytes)
}
