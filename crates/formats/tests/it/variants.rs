//! Files as people type and paste them read as clean ones do.

use provost_core::policy::Origin;
use provost_formats::settings::Settings;
use provost_formats::{Source, contract, policy};

use crate::read_plan;

fn source(text: &str) -> Source {
    Source::new("file", text.as_bytes()).unwrap()
}

#[test]
fn a_plan_may_be_pasted_or_come_from_a_table() {
    let clean = r#"{"tasks": [{"id": 1, "goal": "A"}, {"id": 2, "goal": "B", "deps": [1], "priority": 3}]}"#;
    let read = |text: &str| read_plan(&source(text));
    for text in [
        format!("```json\n{clean}\n```\n"),
        clean.replace(' ', "\u{a0}"),
        clean.replace("[1]", "[1.0]"),
        clean.replace('3', "\"3\""),
    ] {
        assert_eq!(read(&text).unwrap(), read(clean).unwrap(), "{text}");
    }
    assert!(read(&clean.replace('2', "1.10")).is_err());
    assert!(read(&clean.replace('3', "\"inf\"")).is_err());
}

#[test]
fn a_keyword_may_have_capitals() {
    let rule = |effect: &str| {
        let text = format!("id: DENY\neffect: {effect}\nactions: [model.call]\n");
        policy::parse(&source(&text), Origin::User)
    };
    for effect in ["DENY", "'Deny'"] {
        assert_eq!(rule(effect).unwrap(), rule("deny").unwrap());
    }
    assert_eq!(rule("DENI").unwrap_err().message, "unknown value `DENI`");
    let provider = |protocol: &str| {
        let table = "[providers.corp]\nbase_url = 'https://example.com/OpenAI'";
        let settings = Settings::parse(&source(&format!("{table}\nprotocol = '{protocol}'\n")));
        format!("{:?}", settings.unwrap())
    };
    assert_eq!(provider("OpenAI"), provider("openai"));
}

#[test]
fn spaces_that_do_not_break_hide_no_rule_of_a_readme() {
    let read = |text: &str| {
        let files = ["README.md", "keys.py"].map(String::from);
        contract::read(&files, vec![(files[0].clone(), text.into())]).contracts
    };
    let clean = "## AI usage rules\n\n### Forbidden\n- `keys.py`: never edit it\n";
    assert_ne!(read(clean), read(""));
    assert_eq!(read(&clean.replace(' ', "\u{a0}")), read(clean));
}
