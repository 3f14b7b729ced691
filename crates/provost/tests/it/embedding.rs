//! How the model for search by meaning is found, and what happens when it cannot be had.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use provost_testkit::{Repo, write_embedder};
use serde_json::Value;

use crate::user::User;

/// A model hub on loopback.
pub(crate) struct Hub(Arc<Mutex<Vec<String>>>);

impl Hub {
    /// Becomes the user's hub. `answer` gives the raw response for a file's name.
    pub(crate) fn of(user: &mut User, answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        user.set("HF_ENDPOINT", format!("http://{}/", listener.local_addr().unwrap()));
        let asked = Arc::<Mutex<Vec<String>>>::default();
        let hub = Self(Arc::clone(&asked));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap();
                asked.lock().unwrap().push(path.to_owned());
                let _ = stream.write_all(&answer(path.rsplit('/').next().unwrap()));
            }
        });
        hub
    }

    pub(crate) fn asked(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

/// A response that promises `length` bytes.
pub(crate) fn response(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    let head =
        format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

/// The share of chunks with a vector, as a search reports it.
#[track_caller]
pub(crate) fn embedded(user: &User) -> Value {
    let found = user.json(&["index", "search", "total"], 0);
    assert_eq!(found["results"][0]["path"], "shop.py");
    found["embedded"].clone()
}

fn shopkeeper() -> User {
    User::new(Repo::with(&[("shop.py", "def total(cart):\n    return sum(cart)\n")]))
}

#[test]
fn a_failed_download_leaves_a_lexical_index_and_no_file() {
    let cases = [
        (response("200 OK", 5, b"other"), "has the wrong SHA-256"),
        (response("200 OK", 231_508, b"[PAD]\n"), "cannot download"),
        (response("403 Forbidden", 0, b""), "403"),
        (Vec::new(), "cannot download"),
    ];
    for (answer, words) in cases {
        let mut user = shopkeeper();
        let hub = Hub::of(&mut user, move |_| answer.clone());
        user.provost(&["index", "build"]).exits(0).says("91 MB").says(words).says("lexical");
        assert_eq!(embedded(&user), Value::Null);
        user.provost(&["index", "search", "total"]).exits(0).says("lexical");
        assert_eq!(hub.asked().len(), 1);
        let files =
            user.program("find").arg(user.home().join("models")).args(["-type", "f"]).output();
        assert_eq!(files.unwrap().stdout, b"");
    }
}

#[test]
fn nothing_but_a_plain_build_downloads() {
    let mut user = shopkeeper();
    let hub = Hub::of(&mut user, |_| Vec::new());
    user.provost(&["index", "build", "--no-vectors"]).exits(0);
    assert_eq!(embedded(&user), Value::Null);
    user.set("HF_HUB_OFFLINE", "1");
    user.provost(&["index", "build"]).exits(0).says("HF_HUB_OFFLINE").says("lexical");
    assert_eq!(hub.asked(), [""; 0]);
}

#[test]
fn the_user_can_name_a_folder_and_a_repository_cannot() {
    let mut user = shopkeeper();
    let hub = Hub::of(&mut user, |_| Vec::new());
    let folder = user.home().join("mine");
    write_embedder(&folder, 1);
    user.repo.write("provost.toml", format!("embedding_model = {folder:?}\n"));
    user.repo.commit_all("Name a model");
    user.provost(&["check"]).exits(0).says("`embedding_model` has no effect in a repository");
    user.provost(&["index", "build"]).exits(0).says("lexical");

    user.configure("embedding_model = 'mine'\n");
    user.provost(&["index", "build"]).exits(0);
    assert_eq!(embedded(&user), 1.0);

    user.set("PROVOST_EMBEDDING_MODEL", user.home().join("missing").display().to_string());
    user.provost(&["index", "build"]).exits(2).says("missing/model.safetensors");
    assert_eq!(hub.asked().len(), 1);
}
