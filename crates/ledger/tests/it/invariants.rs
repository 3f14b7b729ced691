//! What holds for any edit of a bundle. `scripts/fuzz bundles` searches further.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::LazyLock;

use provost_core::activity::Activity;
use provost_core::id::RunId;
use provost_core::mask::Masker;
use provost_ledger::{Ledger, PublicKey, Verified, verify_bundle};
use serde_json::{Value, json};

type Members = BTreeMap<String, Vec<u8>>;

/// A bundle that nobody has edited.
struct Genuine {
    members: Members,
    key: PublicKey,
}

static SMALL: LazyLock<Genuine> = LazyLock::new(|| Genuine::new(&small().expect("a bundle")));
static ATTESTED: LazyLock<Genuine> =
    LazyLock::new(|| Genuine::new(include_bytes!("../../../provost/tests/it/released/bundle.tar")));

/// Each line of an input is `NAME AT CUT TEXT`: in the first member whose name begins so, or else
/// in the tar file itself, `CUT` bytes give way to `TEXT`, with `|` for a line feed.
pub(crate) fn bundles(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let genuine = if input.starts_with("attestation.json ") { &*ATTESTED } else { &*SMALL };
    let (mut members, mut of_the_file) = (genuine.members.clone(), Vec::new());
    for (name, edit) in input.lines().filter_map(|line| line.split_once(' ')) {
        match members.iter_mut().find(|(whole, _)| whole.starts_with(name)) {
            Some((_, bytes)) => change(bytes, edit),
            None => of_the_file.push(edit),
        }
    }
    let mut bundle = pack(&members).expect("a tar file");
    of_the_file.into_iter().for_each(|edit| change(&mut bundle, edit));

    let is_whole = verify(&bundle, Some(&genuine.key)).is_some_and(|it| it.problems.is_empty());
    let found = unpack(&bundle).ok();
    if is_whole {
        let is_same = found.as_ref().map(claims) == Some(claims(&genuine.members));
        assert!(is_same, "a bundle that says something else never verifies");
    } else {
        assert!(pack(&genuine.members).ok() != Some(bundle), "the genuine one does");
    }
}

fn change(bytes: &mut Vec<u8>, edit: &str) {
    let mut words = edit.splitn(3, ' ');
    let mut number = || words.next().and_then(|word| word.parse().ok()).unwrap_or(0_usize);
    let start = number() % (bytes.len() + 1);
    let end = start.saturating_add(number()).min(bytes.len());
    bytes.splice(start..end, words.next().unwrap_or_default().replace('|', "\n").into_bytes());
}

/// What the members say, without the spelling of the JSON around the signed values.
fn claims(members: &Members) -> BTreeMap<&str, Vec<u8>> {
    let claim = |name: &str, bytes: &[u8]| {
        let json = || serde_json::from_slice::<Value>(bytes).unwrap_or_default();
        match name {
            "head.json" => json!(["run_id", "seq", "hash"].map(|key| json()[key].clone())),
            "attestation.json" => json!(["payloadType", "payload"].map(|key| json()[key].clone())),
            "events.jsonl" => return bytes.strip_suffix(b"\n").unwrap_or(bytes).to_vec(),
            _ => return bytes.to_vec(),
        }
        .to_string()
        .into_bytes()
    };
    members.iter().map(|(name, bytes)| (name.as_str(), claim(name, bytes))).collect()
}

impl Genuine {
    fn new(bundle: &[u8]) -> Self {
        let key = verify(bundle, None).and_then(|found| found.signer).expect("a signer");
        Self { members: unpack(bundle).expect("a tar file"), key }
    }
}

fn small() -> provost_core::Result<Vec<u8>> {
    let (dir, run) = (tempfile::tempdir().expect("a scratch folder"), RunId::new("first"));
    let (mut ledger, masker) = (Ledger::open(&dir.path().join("ledger.db"))?, Masker::new([]));
    let mut append = ledger.create(&run, Path::new("/repo"))?;
    for blob in ["one", "two", "one"].map(|body| masker.blob(body)) {
        append.put(&blob)?;
        let output = Activity::Output { text: blob.digest().clone(), bytes: 3 };
        append.push(None, None, output.into(), &masker)?;
    }
    append.commit()?;
    let mut bundle = Vec::new();
    ledger.write_bundle(&run, &mut bundle).map(|()| bundle)
}

fn verify(bundle: &[u8], key: Option<&PublicKey>) -> Option<Verified> {
    let mut file = tempfile::NamedTempFile::new().expect("a scratch file");
    file.write_all(bundle).expect("room for it");
    verify_bundle(file.path(), key).ok()
}

fn pack(members: &Members) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, &bytes[..])?;
    }
    archive.into_inner()
}

fn unpack(bundle: &[u8]) -> io::Result<Members> {
    let mut members = Members::new();
    for entry in tar::Archive::new(bundle).entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        entry.read_to_end(members.entry(name).or_default())?;
    }
    Ok(members)
}

#[test]
fn hold_for_edited_bundles() {
    provost_testkit::try_mutants("bundles", 15, bundles);
}
