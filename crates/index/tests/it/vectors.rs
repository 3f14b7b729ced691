//! Filling and scanning vectors, with a made-up model.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use provost_index::store::Index;
use provost_index::tree::Tree;
use provost_index::vectors::{Filled, Model, Vectors};
use provost_index::view::View;
use provost_testkit::write_embedder;
use tempfile::TempDir;

struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        write_embedder(&project.path("model"), 1);
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn of_size(files: usize) -> Self {
        let project = Self::new(&[]);
        (0..files).for_each(|n| project.write(&format!("{n}.txt"), &format!("note {n}")));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.path("tree").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn view(&self) -> View {
        let tree = Tree::folder(self.path("tree")).unwrap();
        Index::open(self.path("index")).unwrap().refresh(&tree, &|_| ()).unwrap()
    }

    fn vectors(&self) -> Vectors {
        Vectors::open(&self.path("index"), Model::load(&self.path("model")).unwrap()).unwrap()
    }

    /// How many chunks have a vector afterwards, and how many had to be computed.
    fn fill(&self) -> (u64, u64) {
        let filled = self.vectors().fill(&self.view(), &AtomicBool::new(false), &|_| ()).unwrap();
        assert_eq!(filled.done, filled.total);
        (filled.done, filled.computed)
    }

    fn nearest(&self, text: &str) -> Vec<(String, f32)> {
        let view = self.view();
        let hits = self.vectors().nearest(&view, text, 100).unwrap().hits;
        hits.iter().map(|near| (view.file(near.file).path.clone(), near.score)).collect()
    }
}

#[test]
fn stored_vectors_keep_their_cosines() {
    let texts = [("a.txt", "apple pie"), ("b.txt", "zinc 42"), ("c.txt", "apple tart")];
    let project = Project::new(&texts);
    assert_eq!(project.nearest("apple pie"), []);
    assert_eq!(project.fill(), (3, 3));
    let exact = project.vectors().model().embed(&texts.map(|(_, text)| text)).unwrap();
    let found = project.nearest("apple_pie()");
    assert_eq!(found.len(), 3);
    for ((path, score), at) in found.iter().zip([0, 2, 1]) {
        assert_eq!(path, texts[at].0);
        assert!((score - exact[0].cosine(&exact[at])).abs() < 0.002, "{found:?}");
    }
}

#[test]
fn only_chunks_with_new_words_are_embedded_again() {
    let manual = "# One\nfirst\n\n# Two\nsecond\n\n# Three\nthird\n";
    let project = Project::new(&[("a.md", manual)]);
    assert_eq!(project.fill(), (3, 3));
    assert_eq!(project.fill(), (3, 0));
    project.write("copy.md", manual);
    project.write("moved.md", &format!("\r\n\r\n{}", manual.replace('\n', "\r\n")));
    assert_eq!(project.fill(), (9, 0));
    project.write("a.md", &manual.replace("second", "changed"));
    assert_eq!(project.nearest("second").len(), 6, "what a file said before is not found");
    assert_eq!(project.fill(), (9, 1));
}

#[test]
fn a_file_that_changes_under_a_fill_is_left_out() {
    let project = Project::new(&[("a.txt", "before")]);
    let view = project.view();
    project.write("a.txt", "afterwards");
    let filled = project.vectors().fill(&view, &AtomicBool::new(false), &|_| ()).unwrap();
    assert_eq!(filled, Filled { done: 0, total: 1, computed: 0 });
}

#[test]
fn a_stopped_fill_has_begun_with_code_and_is_taken_up_again() {
    let size = 4 * std::thread::available_parallelism().unwrap().get();
    let project = Project::of_size(size);
    (0..size).for_each(|n| project.write(&format!("z/{n}.py"), &format!("code = {n}")));
    let stop = AtomicBool::new(false);
    let progress = |filled: Filled| stop.store(filled.done > 0, Ordering::Relaxed);
    let first = project.vectors().fill(&project.view(), &stop, &progress).unwrap();
    let found = project.nearest("note");
    assert!(!found.is_empty() && found.iter().all(|(path, _)| path.ends_with(".py")), "{found:?}");
    assert_eq!(project.fill(), (first.total, first.total - first.computed));
}

#[test]
fn two_fills_at_once_both_finish() {
    let project = Project::of_size(12);
    std::thread::scope(|scope| {
        let fills = [(); 2].map(|()| scope.spawn(|| project.fill()));
        assert_eq!(fills.map(|fill| fill.join().unwrap().0), [12, 12]);
    });
    assert_eq!(project.fill(), (12, 0));
}

#[test]
fn the_background_follows_the_newest_view() {
    let project = Project::of_size(2);
    let vectors = project.vectors();
    vectors.fill_behind(&project.view());
    project.write("late.txt", "written later");
    let view = project.view();
    vectors.fill_behind(&view);
    // A guard against a hang: this thread has the lowest priority.
    let is_done = (0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(100));
        vectors.nearest(&view, "x", 1).unwrap().embedded == 3
    });
    assert!(is_done);
}

#[test]
fn damaged_vectors_and_those_of_another_model_are_not_used() {
    let project = Project::of_size(2);
    project.fill();
    for ask_first in [true, false] {
        let folders = fs::read_dir(project.path("index")).unwrap().map(|it| it.unwrap().path());
        let database = folders.map(|it| it.join("vectors.db")).find(|it| it.exists()).unwrap();
        fs::write(database, "not a database".repeat(500)).unwrap();
        assert!(!ask_first || project.nearest("note").is_empty());
        assert_eq!(project.fill(), (2, 2));
    }
    write_embedder(&project.path("model"), 2);
    assert_eq!(project.nearest("note"), []);
}

#[test]
fn a_vocabulary_reads_the_same_however_it_is_saved() {
    let project = Project::new(&[]);
    let embed = || Model::load(&project.path("model")).unwrap().embed(&["Café 9!"]).unwrap();
    let (clean, list) = (embed(), project.path("model/vocab.txt"));
    let pieces = fs::read_to_string(&list).unwrap();
    fs::write(&list, format!("\u{feff}{}\r\n", pieces.replace('\n', "\r\n"))).unwrap();
    assert_eq!(embed(), clean);
    let vocab: std::collections::BTreeMap<_, u32> = pieces.lines().zip(0..).collect();
    let json = serde_json::json!({ "model": { "vocab": vocab } });
    fs::write(project.path("model/tokenizer.json"), json.to_string()).unwrap();
    fs::remove_file(list).unwrap();
    assert_eq!(embed(), clean);
}

#[test]
fn a_faulty_model_is_named_with_its_fault() {
    let project = Project::new(&[]);
    let weights = fs::read(project.path("model/model.safetensors")).unwrap();
    let cases: [(&str, &[u8], &str); 5] = [
        ("model.safetensors", b"", "not a safetensors file"),
        ("model.safetensors", b"version https://git-lfs", "not a safetensors file"),
        ("model.safetensors", &weights[..weights.len() - 1], "is cut off"),
        ("vocab.txt", b"a\nb\n", "it has no [CLS]"),
        ("vocab.txt", b"[CLS]\n[SEP]\n[UNK]\n", "is not 3 by 384"),
    ];
    for (name, bytes, words) in cases {
        let path = project.path("model").join(name);
        let good = fs::read(&path).unwrap();
        fs::write(&path, bytes).unwrap();
        let error = Model::load(&project.path("model")).unwrap_err();
        assert!(error.message.contains(words) && error.place.is_some(), "{error:?}");
        fs::write(&path, good).unwrap();
    }
}
