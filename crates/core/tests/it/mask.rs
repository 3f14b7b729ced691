//! What is masked, and what must stay as it is.

use std::collections::BTreeSet;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use proptest::prelude::*;
use provost_core::event::Event;
use provost_core::mask::{Masker, is_secret_variable, references, secrets_among};
use provost_formats::{Source, dotenv};
use serde_json::{Value, json};

const VALUE: &str = "hun\"ter/2 é?>~&😀hunter";
const MASK: &str = "[REDACTED:DB_PASSWORD]";

fn knowing(value: &str) -> Masker {
    Masker::new([("DB_PASSWORD", value), ("PIN", "1234")].map(|(a, b)| (a.into(), b.into())))
}

fn token() -> String {
    format!("ghp_{}", "a1B2".repeat(9))
}

fn private_key() -> String {
    let line = |edge: &str| format!("-----{edge} RSA PRIVATE KEY-----");
    format!("{}\n{}{}", line("BEGIN"), format!("{}\n", "Qk9/".repeat(16)).repeat(3), line("END"))
}

fn wrapped(text: &str) -> String {
    text.as_bytes().chunks(76).map(|line| String::from_utf8_lossy(line) + "\n").collect()
}

#[test]
fn every_spelling_of_a_value_is_masked() {
    let spellings = [
        VALUE,
        r#"hun\"ter/2 é?>~&😀hunter"#,
        r#"hun\"ter\/2 \u00e9?\u003E~\u0026\ud83d\ude00hunter"#,
        r#"hun\\\"ter\\\/2 \\u00e9?>~&\\ud83d\\ude00hunter"#,
        "hun%22ter%2F2%20%C3%A9%3F%3E~%26%F0%9F%98%80hunter",
        "%68un%22ter%2f2+%c3%a9%3f%3e%7e%26%f0%9f%98%80hunte%72",
        "hun%2522ter/2%2520é?>~&😀hunter",
    ];
    for spelling in spellings {
        assert_eq!(
            knowing(VALUE).mask(&format!("a\n%=\t{spelling}\n")),
            format!("a\n%=\t{MASK}\n")
        );
    }
    assert_eq!(knowing(VALUE).restore(MASK), VALUE);
}

#[test]
fn base64_is_masked_at_any_offset_and_across_lines() {
    let masker = knowing(VALUE);
    for secret in [VALUE.to_owned(), token(), private_key()] {
        for offset in 0..60 {
            let plain = format!("{}{secret}\n", " ".repeat(offset));
            let lines = wrapped(&STANDARD.encode(&plain));
            for text in [json!(lines).to_string(), lines, URL_SAFE.encode(&plain)] {
                let masked = masker.mask(&text);
                let (before, rest) = masked.split_once("[REDACTED:").expect(&text);
                let after = rest.split_once(']').unwrap().1;
                assert!(before.len() <= offset * 4 / 3 + 5 && after.len() <= 10, "{masked}");
            }
        }
    }
}

#[test]
fn keys_are_masked_wherever_a_word_begins() {
    for before in ["", "t = '", r"line\n", "https://", "t%3D", "a\n+", "\x1b[1;31m"] {
        let text = format!("{before}{}@", token());
        assert_eq!(knowing(VALUE).mask(&text), format!("{before}[REDACTED:GITHUB_TOKEN]@"));
    }
    let removed: String = private_key().lines().map(|line| format!("-{line}\n")).collect();
    assert_eq!(knowing(VALUE).mask(&removed), "-[REDACTED:PRIVATE_KEY]\n");
}

#[test]
fn clipping_leaves_no_piece_of_a_secret() {
    let (gap, token, key) = ("\n[… 7 bytes left out …]\n", token(), private_key());
    let cases = [
        (format!("x{}", &VALUE[..9]), format!("{}y", &VALUE[4..]), format!("x{MASK}{gap}{MASK}y")),
        (token[..30].to_owned(), "y".into(), format!("[REDACTED:GITHUB_TOKEN]{gap}y")),
        (key[..90].into(), key[120..].into(), ["[REDACTED:PRIVATE_KEY]"; 2].join(gap)),
        ("sk-learn".into(), "ter".into(), format!("sk-learn{gap}ter")),
    ];
    for (head, tail, masked) in cases {
        assert_eq!(knowing(VALUE).mask(&format!("{head}{gap}{tail}")), masked);
    }
}

#[test]
fn a_stream_is_masked_as_if_it_came_at_once() {
    let masker = knowing(VALUE);
    let encoded = wrapped(&STANDARD.encode(format!("{:50}{VALUE}", "")));
    let escaped = r"hun%22ter\/2 \u00e9?>~&\ud83d\ude00hunter";
    let text = format!("a {VALUE} {escaped} {} {} b {encoded} .", token(), private_key());
    for size in [1, 2, 7, 50] {
        let (mut pending, mut out) = (Vec::new(), Vec::new());
        for chunk in text.as_bytes().chunks(size) {
            pending.extend(chunk);
            let settled = masker.settled(&pending);
            out.extend(masker.blob(pending.drain(..settled)).bytes());
        }
        assert_eq!(String::from_utf8_lossy(&out), masker.mask(&text), "in chunks of {size}");
    }
}

#[test]
fn ordinary_text_is_left_alone() {
    let task = format!("task-{}", "0a".repeat(20));
    let mut state = 1_u64;
    let noise = std::iter::repeat_with(|| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    });
    for text in [
        "connect(token=token)",
        "pin 1234",
        &task,
        "3f2504e0-4f89-41d3-9a0c-0305e82c3301",
        "AKIAIOSFODNN7EXAMPLE",
        include_str!("../../../../Cargo.lock"),
        &wrapped(&STANDARD.encode(noise.take(300_000).collect::<Vec<_>>())),
    ] {
        assert_eq!(knowing(VALUE).find(text.as_bytes()), []);
    }
}

#[test]
fn only_what_a_protocol_seals_is_left_unmasked() {
    let thinking = json!({ "type": "thinking", "thinking": VALUE, "signature": VALUE });
    let reasoning = json!({ "type": "reasoning", "encrypted_content": VALUE });
    let message = |block: Value| json!({ "messages": [{ "content": [block] }] });
    let cases = [
        (message(thinking.clone()), true),
        (json!({ "content": [thinking] }), true),
        (json!({ "input": [reasoning] }), true),
        (json!({ "contents": [{ "parts": [{ "thoughtSignature": VALUE }] }] }), true),
        (message(json!({ "type": "thinking", "thinking": VALUE })), false),
        (message(json!({ "type": "text", "signature": VALUE })), false),
        (message(json!({ "type": "tool_result", "content": [thinking] })), false),
        (message(json!({ "type": "tool_use", "input": reasoning })), false),
        (message(json!({ "type": "tool_use", "input": { VALUE: 1 } })), false),
        (json!({ "system": [{ "text": &VALUE[..3] }, { "text": &VALUE[3..] }] }), false),
    ];
    for (mut body, is_sealed) in cases {
        let before = body.clone();
        let (blob, names) = knowing(VALUE).mask_json(&mut body);
        assert_eq!((body == before, names.is_empty()), (is_sealed, is_sealed), "{before}");
        assert_eq!(String::from_utf8_lossy(blob.bytes()).contains("hun"), is_sealed, "{body}");
    }
}

#[test]
fn a_text_that_was_clean_is_searched_again_for_a_key_that_is_learned_later() {
    let (masker, key) = (knowing(VALUE), "a-key-that-a-command-printed");
    let text = format!("{} {key}", "word ".repeat(20));
    let names = |text: &str| Vec::from_iter(masker.clone().mask_json(&mut json!([text])).1);
    assert!(names(&text).is_empty() && names(&text).is_empty());
    masker.learn(key);
    assert_eq!([names(&text), names(&text)], [["PROVIDER_KEY"], ["PROVIDER_KEY"]]);
}

#[test]
fn a_request_is_masked_as_any_document_and_its_field_is_found() {
    let mut whole = json!({ "model": "m", "messages": [{ "content": VALUE }], "\"": [] });
    let masked = knowing(VALUE).mask_request(whole.clone().as_object_mut().unwrap(), "messages");
    assert_eq!((masked.blob.clone(), masked.secrets), knowing(VALUE).mask_json(&mut whole));
    let field = &masked.blob.bytes()[masked.field.unwrap()];
    assert_eq!(field, br#"[{"content":"[REDACTED:DB_PASSWORD]"}]"#);
}

#[test]
fn a_secret_that_is_one_of_provosts_words_changes_no_state() {
    let event = |value: Value| serde_json::from_value::<Event>(value).unwrap();
    let ended =
        |reason: &str| json!({ "kind": "task_ended", "status": "completed", "reason": reason });
    let finished = json!({ "kind": "step_finished", "outcome": "completed" });
    for (before, after) in [(ended("completed"), ended(MASK)), (finished.clone(), finished)] {
        assert_eq!(knowing("completed").mask_event(&event(before)).unwrap(), event(after));
    }
}

#[test]
fn a_variable_is_a_secret_by_its_name() {
    let cases = [
        ("STRIPE_SECRET_KEY", "0123456789", true),
        ("PGPASSWORD", "0123456789", true),
        ("NGROK_AUTHTOKEN", "0123456789", true),
        ("github_pat", "0123456789", true),
        ("PATH", "0123456789", false),
        ("KEYBOARD", "0123456789", false),
        ("SSH_KEY_FILE", "id_ed25519", false),
        ("SIGNING_KEY", "/etc/keys/signing.pem", false),
        ("POSTGRES_PASSWORD", "postgres", false),
    ];
    for (name, value, expected) in cases {
        assert_eq!(is_secret_variable(name, value), expected, "{name}");
    }
}

#[test]
fn a_dotenv_file_gives_up_all_its_secrets() {
    let file = "\u{feff}export A_KEY = 'one # value'  # note\r\n# OLD_KEY=commented\n\
        B_KEY=\"first-line-of-the-key\nsecond \\\"line\\\"\"\nC_KEY=\"left-open-quote\n\
        D_KEY=\"after-the-open-one\"\nDATABASE_URL=postgres://app:p%40ss-word@db/app?ssl=1\n\
        LOCAL_URL=postgres://postgres:postgres@db\nPLAIN=named-by-a-task\nHOST=db.example\n";
    let variables = dotenv::variables(&Source::new(".env", file.as_bytes()).unwrap());
    let referenced: BTreeSet<_> = references("log in with <env:PLAIN>").collect();
    let masker = Masker::new(secrets_among(variables, &referenced));
    let cases = [
        ("one # value", Some("A_KEY")),
        ("first-line-of-the-key\nsecond \"line\"", Some("B_KEY")),
        ("first-line-of-the-key", Some("B_KEY")),
        ("left-open-quote", Some("C_KEY")),
        ("after-the-open-one", Some("D_KEY")),
        ("p@ss-word", Some("DATABASE_URL")),
        ("named-by-a-task", Some("PLAIN")),
        ("commented postgres db.example", None),
    ];
    for (text, name) in cases {
        let masked = name.map_or(text.to_owned(), |name| format!("[REDACTED:{name}]"));
        assert_eq!(masker.mask(text), masked);
    }
}

proptest! {
    #[test]
    fn no_text_around_a_value_hides_it(
        before in r"([\\%\nu0-9a-f]|\[… 1 bytes left out …\]|sk-|NrL){0,12}",
        value in r"[a-z]{4}[ -~\n]{4,12}",
        after in r"[\\%\nu0-9a-f]{0,8}",
    ) {
        let (masker, text) = (knowing(&value), format!("{before}{value}{after}"));
        prop_assert!(!masker.mask(&text).contains(&value));
        prop_assert!(masker.settled(text.as_bytes()) <= text.len());
    }
}
