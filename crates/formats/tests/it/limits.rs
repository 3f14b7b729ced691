//! Files that would take long, or much memory, are refused for what they are.

use provost_formats::settings::Settings;
use provost_formats::{Source, history, knowledge, policy};

use crate::{read_lane, read_plan, refuses};

fn source(text: &str) -> Source {
    Source::new("file.toml", text.as_bytes()).unwrap()
}

#[test]
fn toml_and_yaml_have_a_size() {
    let comments = format!("#{}", " ".repeat(2 << 20));
    let error = Settings::parse(&source(&comments)).unwrap_err();
    assert!(error.message.starts_with("the file is larger than 2 MiB"), "{error}");
    assert_eq!(read_lane(&source(&comments)).unwrap_err().message, error.message);
}

#[test]
fn aliases_count_as_what_they_stand_for() {
    let bomb = format!(
        "- &a {}\n- &b [{1}]\n- [{2}]\n",
        "x".repeat(50_000),
        "*a,".repeat(50),
        "*b,".repeat(50)
    );
    let read = |source: &Source| policy::parse(source, provost_core::policy::Origin::User);
    let (_, faults) = source(&bomb).faults(read);
    assert_eq!(faults.len(), 1);
    assert!(faults[0].message.starts_with("with its aliases written out"), "{faults:?}");
}

#[test]
fn a_long_file_is_not_read_again_and_again() {
    let padded = |lines: &str| source(&format!("{lines}#{}", " ".repeat(3 << 19)));
    let quoted = "[limits]\nmemory_mb = \"512\"\nprocesses = \"64\"\nfile_mb = \"9\"\n";
    Settings::parse(&source(quoted)).unwrap();
    let error = Settings::parse(&padded(quoted)).unwrap_err();
    assert!(error.message.starts_with("invalid type: string"), "{error}");
}

#[test]
fn json_has_a_number_of_values() {
    let list = "0,".repeat(1_000_001);
    let crowded = format!(r#"{{"context": [{list}0], "tasks": []}}"#);
    let message = "the file holds more than 1,000,000 values";
    assert_eq!(read_plan(&source(&crowded)).unwrap_err().message, message);
    assert_eq!(knowledge::facts(&source(&crowded)).unwrap_err()[0].message, message);
    let text = format!(r#"["\\", "\"{list}"]"#);
    assert!(!provost_core::json::is_crowded(text.as_bytes()));
}

#[test]
fn only_the_first_faults_of_a_plan_are_named() {
    let plan = format!(r#"{{"tasks": [{}0]}}"#, "0,".repeat(999));
    let hint = read_plan(&source(&plan)).unwrap_err().hint.unwrap();
    assert_eq!(hint.matches("also, at line").count(), 49);
}

#[test]
fn costs_have_a_number_of_rows() {
    let rows = format!("instance_id,system,cost_usd\n{}", "a\n".repeat(500_001));
    refuses(history::parse, &[(&rows, "500002: the file has more than 500,000 rows")]);
}
