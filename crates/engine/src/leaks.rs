//! The secrets, and the masks of secrets, that a change adds to the user's files.

use std::collections::BTreeSet;

use provost_core::Result;
use provost_core::id::TreeId;
use provost_core::mask::Masker;
use provost_workspace::Store;

/// One secret or mask in one file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Leak {
    path: String,
    what: String,
    is_mask: bool,
}

impl Leak {
    pub(crate) fn path(&self) -> &str {
        &self.path
    }
}

/// What `to` has in a file, or in its name, where `from` does not.
pub(crate) fn added(
    store: &Store,
    masker: &Masker,
    from: &TreeId,
    to: &TreeId,
) -> Result<BTreeSet<Leak>> {
    let mut leaks = BTreeSet::new();
    for (path, lines) in store.added_lines(from, to)? {
        let (secrets, masks) =
            (masker.find(&lines), masker.masks_in(&String::from_utf8_lossy(&lines)));
        let in_name = masker.find(path.as_bytes());
        if secrets.is_empty() && masks.is_empty() && in_name.is_empty() {
            continue;
        }
        let before = store.read(from, &path)?;
        let in_name = in_name.iter().filter(|_| before.is_none());
        let before = before.as_deref().unwrap_or_default();
        let had = |bytes: &[u8]| before.windows(bytes.len()).any(|window| window == bytes);
        let new = secrets.iter().filter(|secret| !had(&lines[secret.range.clone()]));
        let old_masks = masker.masks_in(&String::from_utf8_lossy(before));
        let masks = masks.difference(&old_masks).map(|name| (format!("the mask of {name}"), true));
        let all = new.chain(in_name).map(|secret| (secret.name.to_owned(), false)).chain(masks);
        leaks.extend(all.map(|(what, is_mask)| Leak { path: path.clone(), what, is_mask }));
    }
    Ok(leaks)
}

/// The same without the masks, in words; `None` if it adds no secret.
pub(crate) fn secrets(
    store: &Store,
    masker: &Masker,
    from: &TreeId,
    to: &TreeId,
) -> Result<Option<String>> {
    let mut leaks = added(store, masker, from, to)?;
    leaks.retain(|leak| !leak.is_mask);
    Ok((!leaks.is_empty()).then(|| describe(&leaks)))
}

/// `to` with each file that has a leak as it is in `from`, and those leaks.
pub(crate) fn undo(
    store: &Store,
    masker: &Masker,
    from: &TreeId,
    to: &TreeId,
) -> Result<(TreeId, BTreeSet<Leak>)> {
    let leaks = added(store, masker, from, to)?;
    let paths: Vec<_> = leaks.iter().map(|leak| leak.path.as_str()).collect();
    let tree = if paths.is_empty() { to.clone() } else { store.revert(to, from, &paths)? };
    Ok((tree, leaks))
}

pub(crate) fn describe(leaks: &BTreeSet<Leak>) -> String {
    Vec::from_iter(leaks.iter().map(|Leak { path, what, .. }| format!("{what} in {path}")))
        .join(", ")
}
