//! Search by meaning, with the real model.

use std::fs;

use provost_index::vectors::Model;
use provost_testkit::Repo;
use provost_testkit::real::outside;
use serde_json::Value;

use crate::embedding::{Hub, embedded, response};
use crate::user::User;

const FILES: &[(&str, &str)] = &[
    ("shop.py", "def total(cart):\n    return sum(item.price for item in cart)\n"),
    ("a.py", "def shrink_photo(photo, width):\n    return photo.resize(width).thumbnail()\n"),
    ("b.py", "def check_password(user, password):\n    return user.hash == digest(password)\n"),
    ("c.py", "def forecast(city):\n    return city.rain, city.wind, city.temperature\n"),
];

/// Numbers 0, 1, 200 and 383 of each vector are from ONNX Runtime 1.32 and tokenizers 0.22, with
/// the export in Xenova/all-MiniLM-L6-v2.
#[test]
fn embeddings_are_those_of_another_implementation() {
    let cases = [
        (String::new(), [-0.11884, 0.0483, 0.03772, -0.01572]),
        ("How do I reset a forgotten password?".into(), [-0.02027, -0.04018, -0.00991, -0.04304]),
        (
            "def get_queryset(self): return self.model._default_manager.all()".into(),
            [0.04251, -0.02736, -0.0607, 0.09417],
        ),
        (
            "Crème BRÛLÉE — naïve İstanbul ΟΔΟΣ, 数据库 한국어 🦀\u{200b} zero\u{ad}width\0\ttab ¿qué?".into(),
            [0.05187, 0.01383, 0.10421, -0.01756],
        ),
        ("x".repeat(101) + " unaffable", [-0.02899, 0.01073, 0.10516, -0.04593]),
        ("the quick brown fox jumps ".repeat(60), [0.05387, -0.02913, 0.05282, 0.03925]),
    ];
    let texts: Vec<_> = cases.iter().map(|(text, _)| text).collect();
    let embeddings = Model::load(&outside("minilm")).unwrap().embed(&texts).unwrap();
    assert_eq!(embeddings.len(), cases.len());
    for (embedding, (text, expected)) in embeddings.iter().zip(&cases) {
        let found = [0, 1, 200, 383].map(|at| embedding.0[at]);
        let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2e-5);
        assert!(is_close, "{text}: {found:?}");
    }
}

#[test]
fn the_downloaded_model_finds_code_that_shares_no_word_with_the_query() {
    let mut user = User::new(Repo::with(FILES));
    let model = outside("minilm");
    let hub = Hub::of(&mut user, move |name| {
        let bytes = fs::read(model.join(name)).unwrap();
        response("200 OK", bytes.len(), &bytes)
    });
    let cases = [
        ("make pictures smaller", "a.py"),
        ("verify login credentials", "b.py"),
        ("tomorrow's weather", "c.py"),
    ];
    let first = |query| user.json(&["index", "search", query], 0)["results"][0]["path"].clone();
    cases.iter().for_each(|(query, _)| assert_eq!(first(query), Value::Null));

    let builds = [(); 2].map(|()| user.spawn(&["index", "build"]));
    let said = builds.map(|build| build.wait().exits(0).stderr).concat();
    assert!(said.contains("downloading sentence-transformers/all-MiniLM-L6-v2"), "{said}");
    let from =
        "/sentence-transformers/all-MiniLM-L6-v2/resolve/1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
    assert_eq!(hub.asked(), ["vocab.txt", "model.safetensors"].map(|it| format!("{from}/{it}")));
    cases.iter().for_each(|(query, path)| assert_eq!(first(query), *path));

    let folder = fs::read_dir(user.home().join("models")).unwrap().next().unwrap().unwrap();
    fs::write(folder.path().join("vocab.txt"), "damaged").unwrap();
    assert_eq!(embedded(&user), Value::Null);
    user.provost(&["index", "build"]).exits(0);
    assert_eq!((embedded(&user), hub.asked().len()), (1.0.into(), 3));
}
