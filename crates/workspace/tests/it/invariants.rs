//! What holds for any patch. `scripts/fuzz diffs` searches further.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use cap_std::fs::Dir;
use provost_core::id::Digest;
use provost_core::mask::Masker;
use provost_workspace::patch::Plan;

/// The hash of each file, by its path.
type Hashes = BTreeMap<String, Digest>;

/// An input is the text of the file `f`, a line `=====`, and a second text. That is tried as a
/// patch, and as what `f` should become.
pub(crate) fn diffs(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (before, second) = input.split_once("\n=====\n").unwrap_or(("", &input));
    drop(apply(before, second));

    // A patch keeps the line ends and the encoding that a file has, whatever it says of them.
    if before != second && !input.contains(['\r', '\0', '\u{feff}']) && !input.contains("[REDACT") {
        let diff = diff(before, second);
        let after = apply(before, &diff).map(|files| files["f"].clone());
        assert_eq!(after, Ok(Digest::of(second)), "a diff leads where it came from:\n{diff}");
    }
}

/// Applies a patch, which has to do just what it has announced.
fn apply(before: &str, patch: &str) -> Result<Hashes, String> {
    let outer = tempfile::tempdir().expect("a scratch folder");
    let root = outer.path().join("workspace");
    fs::create_dir(&root).and_then(|()| fs::write(root.join("f"), before)).expect("a file");
    let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority()).expect("a folder");

    let mut expected = hashes(&root);
    let written = Plan::new(&dir, Path::new("/app"), patch, &Masker::new([]))
        .and_then(|plan| plan.write(&dir).map(|()| plan.staged()));
    for file in written.iter().flatten() {
        assert!(!file.path.split('/').any(|part| part == ".git"), "it keeps out of .git");
        assert_eq!(expected.remove(&file.path), file.before);
        expected.extend(file.after.clone().map(|hash| (file.path.clone(), hash)));
    }
    assert_eq!(hashes(&root), expected, "all of it or none is written");
    assert_eq!(hashes(outer.path()).len(), expected.len(), "nothing is written outside");
    written.map(|_| expected).map_err(|refusal| refusal.to_string())
}

fn hashes(root: &Path) -> Hashes {
    let mut found = Hashes::new();
    for entry in fs::read_dir(root).expect("a folder").flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Ok(bytes) = fs::read(entry.path()) else {
            let below = hashes(&entry.path()).into_iter();
            found.extend(below.map(|(path, hash)| (format!("{name}/{path}"), hash)));
            continue;
        };
        found.insert(name, Digest::of(bytes));
    }
    found
}

/// A unified diff of one hunk, with up to three lines of context.
fn diff(before: &str, after: &str) -> String {
    let [old, new] = [before, after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let ends = old[head..].iter().rev().zip(new[head..].iter().rev());
    let tail = ends.take_while(|(a, b)| a == b).count();
    let first = head.saturating_sub(3);
    let range = |lines: &[&str]| {
        let count = lines.len() - tail.saturating_sub(3) - first;
        format!("{},{count}", first + count.min(1))
    };
    let mut diff = format!("--- a/f\n+++ b/f\n@@ -{} +{} @@\n", range(&old), range(&new));
    for (sign, lines) in [
        (' ', &old[first..head]),
        ('-', &old[head..old.len() - tail]),
        ('+', &new[head..new.len() - tail]),
        (' ', &old[old.len() - tail..][..tail.min(3)]),
    ] {
        for line in lines {
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            diff += &format!("{sign}{line}{end}");
        }
    }
    diff
}

#[test]
fn hold_for_changed_patches() {
    provost_testkit::try_mutants("diffs", 30, diffs);
}
