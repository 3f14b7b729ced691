//! CSV and JSON Lines, as people save them.

use std::io::{self, Read};

use provost_gates::Tally;

const PEOPLE: &str = "id,name,note\n1,Zoë,\"a, \"\"b\"\"\nc\"\n\n2,,x\n3,short\n4,Al,y\n5,a,b,c\n";
const EVENTS: &str =
    "{\"id\":1,\"to\":\"Zoë\"}\n\n{\"id\":2,\"to\":null}\n{\"id\":\n{\"id\":0}\n[1]\n";

/// Rows, cells, nulls, and the line of each error.
fn count(path: &str, bytes: impl AsRef<[u8]>) -> (u64, u64, u64, Vec<usize>) {
    let tally = Tally::of_file(path, bytes.as_ref());
    let lines = tally.places.iter().map(|place| place.line.unwrap_or(0)).collect();
    (tally.rows, tally.cells(), tally.nulls(), lines)
}

fn savings(text: &str) -> [Vec<u8>; 7] {
    let windows = text.replace('\n', "\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{windows}").encode_utf16().flat_map(bytes).collect()
    };
    [
        text.into(),
        text.trim_end().into(),
        format!("\u{feff}{text}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        text.chars().map(|letter| letter as u8).collect(),
        windows.into(),
    ]
}

#[test]
fn csv_counts_the_same_however_it_is_saved() {
    for separator in [",", ";", "\t", "|"] {
        let text = PEOPLE.replace(',', separator);
        for bytes in savings(&text).into_iter().chain([text.replace('\n', "\r").into()]) {
            assert_eq!(count("PEOPLE.CSV", &bytes), (3, 9, 1, vec![6, 8]), "{bytes:?}");
        }
    }
}

#[test]
fn json_lines_count_the_same_however_they_are_saved() {
    for bytes in savings(EVENTS) {
        assert_eq!(count("events.JSONL", &bytes), (3, 6, 2, vec![4, 6]), "{bytes:?}");
    }
}

#[test]
fn each_shape_of_csv_has_its_count() {
    for (text, expected) in [
        ("", (0, 0, 0, vec![])),
        ("id,name\n", (0, 0, 0, vec![])),
        ("id;price\n1;1,50\n2;2,75\n", (2, 4, 0, vec![])),
        ("sep=;\nid;price\n1;1,50\n", (1, 2, 0, vec![])),
        ("Sales\n\nid,price\n1,2\n3,4\n", (2, 4, 0, vec![])),
        ("Sales,\nid,price\n1,2\n3,4\n", (2, 4, 0, vec![])),
        ("id,name,\n1,a,\n", (1, 2, 0, vec![])),
        (",name\n0,a\n", (1, 2, 0, vec![])),
        ("id,name\n1,a\n,\n,\n", (1, 2, 0, vec![])),
        ("id,name\n,\n1,a\n", (2, 4, 2, vec![])),
        ("a,b,c,d,e\nNULL,\\N, ,NaN,0\n", (1, 5, 4, vec![])),
        ("name\nAl\n\"\"\nBo\n", (3, 3, 1, vec![])),
        ("name\nAl\nBo;Cy\nDi\n", (3, 3, 0, vec![])),
        ("name\nAl\nBo,Cy\nDi\n", (2, 2, 0, vec![3])),
        ("id,name\n  \n1,a\0\n", (1, 2, 0, vec![])),
        ("id,name\n1\n2\n", (0, 0, 0, vec![2, 3])),
        ("id,name\n1,a\n2,\"b\n3,c\n", (1, 2, 0, vec![3])),
        ("PK\x03\x04\0\0", (0, 0, 0, vec![0])),
    ] {
        assert_eq!(count("a.csv", text), expected, "{text:?}");
    }
}

#[test]
fn an_endless_row_is_refused() {
    for (path, start) in [("a.csv", "id\n\""), ("a.jsonl", "{}\n")] {
        let tally = Tally::of_file(path, start.as_bytes().chain(io::repeat(b'x')));
        assert_eq!((tally.errors, tally.places[0].line), (1, Some(2)), "{path}");
        assert!(tally.places[0].text.contains("16 MiB"));
    }
}

#[test]
fn all_errors_are_counted_and_the_first_are_named() {
    let text = format!("id,name\n{}", "1,a\n2\n".repeat(20_000));
    let tally = Tally::of_file("a.csv", text.as_bytes());
    assert_eq!((tally.rows, tally.errors, tally.places.len()), (20_000, 20_000, 50));
    assert_eq!(tally.places[49].to_string(), "a.csv:101: 1 field, where the header has 2");
}
