//! TODO lists, in plan files and in an agent's last words.

use provost_core::planning::listed;
use provost_formats::{Source, plan, todo};
use serde_json::{Value, json};

use crate::read_plan;

#[test]
fn a_list_is_found_amid_words_which_are_kept() {
    let list = r#"{"todo": [{"path": ".\\src\\a.py", "lines": [3, 9], "action": "WRAP",
        "expected_behavior": "It retries.", "imports": ["time"], "id": 7}], "drop": [2]}"#;
    let wish = todo::wish(&format!("I saw {{\"todo\": []}}.\n```json\n{list}\n```\nBye.")).unwrap();
    assert_eq!(wish.items[0].edit(), "wrap at `3-9` in src/a.py");
    assert_eq!(wish.items[0].expect, "It retries. (imports: time)");
    assert_eq!((wish.drop, wish.words.as_str()), (vec![2], "I saw {\"todo\": []}.\n\nBye."));
}

#[test]
fn a_flawed_list_is_refused_with_its_item_and_a_fix() {
    let with = |key: &str, value: Value| {
        let mut item = json!({"file": "a.py", "anchor": "f", "action": "replace", "expect": "x"});
        item[key] = value;
        json!({"todo": [item]}).to_string()
    };
    for (reply, expected) in [
        ("All done.".to_owned(), "holds no TODO list"),
        ("{\"todo\": [{".to_owned(), "not valid JSON"),
        ("{\"todo\": \"later\"}".to_owned(), "`todo` is not a list"),
        ("{\"drop\": [-1]}".to_owned(), "not a list of items' numbers"),
        (json!({"todo": vec![0; 201]}).to_string(), "of at most 200"),
        (with("action", "replce".into()), "TODO 1: there is no action `replce` (did you mean"),
        (with("file", "../a.py".into()), "is no file of the repository"),
        (with("file", ".git/config".into()), "is no file of the repository"),
        (with("anchor", " ".into()), "has no anchor"),
        (with("expect", "".into()), "expects nothing"),
        (with("expect", "x".repeat(2001).into()), "longer than 2000 bytes"),
        (with("ancor", "f".into()), "unknown field `ancor`"),
    ] {
        let flaws = listed(&todo::wish(&reply).unwrap_err());
        assert!(flaws.contains(expected), "{flaws}");
    }
}

#[test]
fn a_plan_keeps_its_lists_when_it_is_written_and_read_again() {
    let read = |file: Value| read_plan(&Source::new("p.json", file.to_string().as_bytes())?);
    let items = json!([
        {"file": "new.py", "action": "create", "expect": "It exists."},
        {"file": "a.py", "anchor": "*", "action": "replace", "expect": "It is tidy."},
    ]);
    let first = read(json!({"tasks": [{"id": "a", "goal": "Go", "todo": items}]})).unwrap();
    assert_eq!(first.tasks()[0].creates, ["new.py"]);
    assert_eq!(read(plan::write(&first)).unwrap(), first);
}
