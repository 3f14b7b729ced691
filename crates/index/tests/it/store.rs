//! Freshness, sharing between trees, odd files, damage and upkeep.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

use provost_index::store::Progress;
use provost_index::tree::MOST_BYTES;
use provost_index::view::{Flaw, View};
use rustix::fs::{CWD, Mode};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use crate::project::{Project, defining, having, paths};

#[test]
fn every_kind_of_change_is_seen_and_only_new_content_is_parsed() {
    let project = Project::with(&[("a.md", "# Apple\n"), ("deep/b.md", "# Berry\n")]);
    assert_eq!(project.settled().parsed(), 2);
    project.index.refresh(&project.tree(), &|_| panic!("an unchanged file was read")).unwrap();

    // The same size, and the same time of modification.
    let then = fs::metadata(project.path("a.md")).unwrap().modified().unwrap();
    project.write("a.md", "# Melon\n");
    File::open(project.path("a.md")).unwrap().set_modified(then).unwrap();
    let view = project.settled();
    assert_eq!((view.parsed(), defining(&view, "Melon")), (1, vec!["a.md".into()]));
    assert!(defining(&view, "Apple").is_empty());

    fs::rename(project.path("deep"), project.path("moved")).unwrap();
    project.write("copy.md", "# Berry\n");
    fs::remove_file(project.path("a.md")).unwrap();
    let fresh = project.settled();
    assert_eq!((fresh.parsed(), paths(&fresh)), (0, vec!["copy.md", "moved/b.md"]));
    assert_eq!(having(&fresh, "berry"), ["copy.md", "moved/b.md"]);
    assert_eq!(view.text(view.find("a.md").unwrap()), None);
}

#[test]
fn trees_share_content_and_see_only_their_own() {
    let one = Project::with(&[("same.md", "# Same\n"), ("own.md", "# Walrus\n")]);
    let other = one.beside(&[("same.md", "# Same\n"), ("own.md", "# Heron\n")]);
    assert_eq!((one.view().parsed(), other.view().parsed()), (2, 1));
    assert_eq!(having(&one.view(), "walrus"), ["own.md"]);
    assert!(having(&other.view(), "walrus").is_empty());
    assert!(defining(&other.view(), "Walrus").is_empty());

    let veiled = one.index.refresh(&one.tree().without(|path| path == "own.md"), &|_| ()).unwrap();
    assert_eq!((paths(&veiled), having(&veiled, "walrus")), (vec!["same.md"], vec![]));
    assert_eq!(paths(&one.view()), ["own.md", "same.md"]);
}

#[test]
fn ignore_rules_hold_as_they_change() {
    let project = Project::with(&[
        (".gitignore", "\u{feff}*.log\r\n/out/\r\n"),
        ("a.log", "a"),
        ("out/b", "b"),
        ("src/.gitignore", "!kept.log\n"),
        ("src/kept.log", "c"),
        ("src/out/d", "d"),
        ("src/node_modules/e", "e"),
        ("venv/pyvenv.cfg", "f"),
        (".env", "g"),
        (".git/config", "h"),
    ]);
    let plain = [".gitignore", "src/.gitignore", "src/kept.log", "src/out/d"];
    assert_eq!(paths(&project.settled()), plain);
    let tracking = project.tree().tracking(|| Ok(vec!["out/b".into(), "src/out/d".into()]));
    let view = project.index.refresh(&tracking, &|_| ()).unwrap();
    assert_eq!(paths(&view), [&plain[..1], &["out/b"], &plain[1..]].concat());
    project.write(".gitignore", "out\n.gitignore\n");
    assert_eq!(paths(&project.view()), ["a.log", "src/kept.log"]);
}

#[test]
fn odd_files_are_counted_and_never_fatal() {
    let project = Project::with(&[
        ("bad.py", "def fine(): pass\ndef (((\n"),
        ("made.md", "<!-- @generated -->\n# Made\n"),
        ("saved.md", "\u{feff}# Saved\r\n"),
        ("mac.py", "def old():\r    pass\rdef mac():\r    pass\r"),
        ("Cargo.lock", "version = 4\n"),
        ("zero.bin", "a\0b"),
        ("line\nbreak", "a"),
    ]);
    let outside = project.beside(&[("secret.md", "# Secret\n")]);
    project.write("huge.txt", vec![b'\n'; MOST_BYTES as usize + 1]);
    project.write("app.js", "var a=1;".repeat(999));
    project.write("noise.py", Vec::from_iter((1..=u8::MAX).cycle().take(9999)));
    project.write("latin.md", b"# Caf\xe9\n");
    project.write("wide.md", b"\xff\xfe#\0 \0W\0");
    project.write(OsStr::from_bytes(b"odd\xff"), "a");
    symlink(".", project.path("loop")).unwrap();
    symlink(outside.dir.path(), project.path("out")).unwrap();
    rustix::fs::mkfifoat(CWD, project.path("pipe"), Mode::RWXU).unwrap();

    for view in [project.settled(), project.view()] {
        let census = view.census();
        let skipped: Vec<_> = census.skipped.iter().map(|(why, it)| (*why, it.join(" "))).collect();
        let expected = [
            (Flaw::Huge, "huge.txt"),
            (Flaw::Binary, "noise.py zero.bin"),
            (Flaw::Generated, "Cargo.lock"),
            (Flaw::Minified, "app.js"),
            (Flaw::Link, "loop out"),
            (Flaw::Special, "pipe"),
            (Flaw::OddName, r"line\nbreak odd\xff"),
        ];
        assert_eq!(skipped, expected.map(|(why, paths)| (why, paths.to_owned())));
        for (flaw, name, path) in [
            (Flaw::Generated, "Made", "made.md"),
            (Flaw::NotUtf8, "Café", "latin.md"),
            (Flaw::Unparsable, "fine", "bad.py"),
        ] {
            assert_eq!(census.partial[&flaw], [path]);
            assert_eq!(defining(&view, name), [path]);
        }
        assert_eq!(defining(&view, "mac"), ["mac.py"]);
        assert_eq!([defining(&view, "Saved"), defining(&view, "W")], [["saved.md"], ["wide.md"]]);
    }
}

#[test]
fn nesting_of_any_depth_is_survived_in_every_language() {
    let project = Project::with(&[]);
    let shapes = [("f(", ")"), ("[", "]"), ("{", "}"), ("a.b().", "c"), ("a<", ">"), ("1 +", " 1")];
    let frames = [
        ("py", "def top(): pass\nx = ", ""),
        ("rs", "fn top() {}\nfn f() {", "}"),
        ("ts", "function top() {}\nx = ", ""),
        ("go", "package p\nfunc top() {}\nvar x = ", ""),
        ("java", "class top {}\nclass A { int x = ", "; }"),
        ("cpp", "void top() {}\nvoid f() { x = ", "; }"),
    ];
    for (extension, before, after) in frames {
        for (at, (open, close)) in shapes.iter().enumerate() {
            let [open, close] = [open, close].map(|it| it.repeat(2000));
            project.write(format!("{at}.{extension}"), format!("{before}{open}a{close}{after}\n"));
        }
    }
    assert_eq!(defining(&project.view(), "top").len(), frames.len() * shapes.len());
}

#[test]
fn a_writer_says_that_it_waits_and_a_reader_never_does() {
    let project = Project::with(&[("a.md", "# Apple\n")]);
    project.settled();
    let other_writer = File::open(project.index.folder()).unwrap();
    other_writer.lock().unwrap();
    project.index.refresh(&project.tree(), &|_| panic!("a reader waited")).unwrap();

    project.write("b.md", "# Berry\n");
    let on_waiting = |progress| {
        if progress == Progress::WAITING {
            other_writer.unlock().unwrap();
        }
    };
    let view = project.index.refresh(&project.tree(), &on_waiting).unwrap();
    assert_eq!(paths(&view), ["a.md", "b.md"]);
}

#[test]
fn in_a_worktree_git_is_asked_again_only_when_its_list_has_changed() {
    let main = Project::with(&[("index", "one")]);
    let pointer = format!("gitdir: {}\n", main.dir.path().display());
    let project = Project::with(&[(".git", &pointer), (".gitignore", "*\n"), ("a.md", "a")]);
    let tracking = |list: fn() -> Vec<String>| {
        std::thread::sleep(Duration::from_millis(50));
        project.index.refresh(&project.tree().tracking(move || Ok(list())), &|_| ()).unwrap()
    };
    assert_eq!(paths(&tracking(|| vec!["a.md".into()])), ["a.md"]);
    assert_eq!(paths(&tracking(|| panic!("git was asked again"))), ["a.md"]);
    main.write("index", "none");
    assert!(paths(&tracking(Vec::new)).is_empty());
}

#[test]
fn damage_to_any_byte_leaves_the_answer_as_it_was() {
    let project = Project::with(&[("a.md", "# Apple\npear\n")]);
    let question = |view: &View| {
        let id = view.find("a.md").unwrap();
        (
            defining(view, "Apple"),
            having(view, "pear"),
            view.chunks(id),
            view.facts(id).strings.clone(),
        )
    };
    let right = question(&project.settled());
    for extension in ["segment", "manifest"] {
        let length = fs::read(&project.stored(extension)[0]).unwrap().len();
        for (at, truncate) in (0..length).flat_map(|at| [(at, false), (at, true)]) {
            let file = &project.stored(extension)[0];
            let mut bytes = fs::read(file).unwrap();
            bytes[at] ^= 0x10;
            bytes.truncate(if truncate { at } else { length });
            fs::write(file, &bytes).unwrap();
            assert_eq!(project.index.ask(&project.tree(), &|_| (), question).unwrap(), right);
            assert_ne!(fs::read(&project.stored(extension)[0]).unwrap(), bytes, "not mended");
        }
    }
    fs::remove_dir_all(project.index.folder()).unwrap();
    assert_eq!(question(&project.view()), right);
}

#[test]
fn a_segment_that_may_not_be_read_is_built_anew() {
    let project = Project::with(&[("a.md", "# Apple\n")]);
    project.settled();
    let segment = project.stored("segment").remove(0);
    fs::set_permissions(&segment, Permissions::from_mode(0o000)).unwrap();

    // Root may read any file, but not on threads that have given that up.
    let as_a_user = rayon::ThreadPoolBuilder::new().start_handler(|_| {
        let mut own = capabilities(None).unwrap();
        own.effective = CapabilitySet::empty();
        set_capabilities(None, own).unwrap();
    });
    let view = as_a_user.build().unwrap().install(|| {
        assert!(File::open(&segment).is_err());
        project.index.ask(&project.tree(), &|_| (), View::clone).unwrap()
    });
    assert_eq!((view.parsed(), defining(&view, "Apple")), (1, vec!["a.md".into()]));
    assert!(!segment.exists());
}

#[test]
fn many_writers_keep_segments_few_and_each_sees_its_own_edits() {
    let first = Project::with(&[("a.md", "# Apple\n")]);
    let old = first.view();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let project = first.beside(&[]);
            scope.spawn(move || {
                for edit in 0..25 {
                    let name = format!("N{writer}x{edit}");
                    project.write("a.md", format!("# {name}\n"));
                    assert_eq!(defining(&project.view(), &name), ["a.md"]);
                    if edit == 20 && writer == 0 {
                        project.index.collect().unwrap();
                    }
                }
            });
        }
    });
    assert!(first.stored("segment").len() <= 8);
    assert_eq!(having(&old, "apple"), ["a.md"]);
}

#[test]
fn collecting_frees_only_what_no_tree_has() {
    let project = Project::with(&[("a.md", "# Apple\n"), ("b.md", "# Berry\n")]);
    project.view();
    project.write("b.md", "# Melon\n");
    project.view();
    assert!(project.index.collect().unwrap() > 0);
    assert_eq!((project.view().parsed(), having(&project.view(), "apple").len()), (0, 1));
    project.write("b.md", "# Berry\n");
    assert_eq!(project.view().parsed(), 1);

    project.dir.close().unwrap();
    project.index.collect().unwrap();
    assert!(!project.index.folder().exists());
}
