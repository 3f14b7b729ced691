//! Merging the work of two tasks.

use provost_workspace::Conflicts::{Mark, PreferTheirs};

use crate::fixture::Run;

#[test]
fn two_sides_are_merged() {
    let run = Run::with(&[("a", "1\n2\n3\n4\n5\n"), ("keep/b", "b\n")]);
    let marked = r"printf '<<<<<<< ours\nx\n=======\ny\n>>>>>>> theirs\n2\n3\n4\n5\n' > a";
    let (x, y) = ("sed -i s/1/x/ a", "sed -i s/1/y/ a");
    let (file, folder) = ("echo f > d", "mkdir d; echo g > d/g");
    // Our side, theirs, the way with conflicts, a script for the expected tree, and what is left.
    for (ours, theirs, way, expected, conflicts) in [
        (x, "sed -i s/5/y/ a", Mark, "sed -i 's/1/x/; s/5/y/' a", ""),
        (x, x, Mark, x, ""),
        (x, file, Mark, "sed -i s/1/x/ a; echo f > d", ""),
        ("rm a", file, Mark, "rm a; echo f > d", ""),
        (x, "chmod +x a", Mark, "sed -i s/1/x/ a; chmod +x a", ""),
        (x, "true", Mark, x, ""),
        ("true", y, Mark, y, ""),
        ("mv a c", y, Mark, "sed s/1/y/ a > c; rm a", ""),
        (x, y, Mark, marked, "a"),
        ("sed -i 's/1/x/; s/5/z/' a", y, PreferTheirs, "sed -i 's/1/y/; s/5/z/' a", ""),
        (x, "rm a", Mark, x, "a"),
        ("rm a", y, Mark, y, "a"),
        (x, "rm a", PreferTheirs, "rm a", ""),
        ("rm a", y, PreferTheirs, y, ""),
        (r"printf '\0x' > a", r"printf '\0y' > a", Mark, r"printf '\0x' > a", "a"),
        (r"printf '\0x' > a", r"printf '\0y' > a", PreferTheirs, r"printf '\0y' > a", ""),
        (folder, file, Mark, "mkdir d; echo g > d/g; echo f > d~theirs", "d"),
        (folder, file, PreferTheirs, file, ""),
        (file, folder, PreferTheirs, folder, ""),
    ] {
        let case = format!("{ours} | {theirs} | {way:?}");
        let ours = run.store.commit(&run.tree_after(ours), &run.base, "Ours").unwrap();
        let merged = run.store.merge(&run.base, &ours, &run.tree_after(theirs), way).unwrap();
        let surplus = run.store.diff(&run.tree_after(expected), &merged.tree).unwrap();
        assert_eq!(String::from_utf8_lossy(&surplus), "", "{case}");
        assert_eq!(merged.conflicts.join(" "), conflicts, "{case}");
    }
}
