//! TODO items, as a plan file has them and as an agent hands them in.

use provost_core::error::did_you_mean;
use provost_core::todo::{Action, Item, WHOLE_FILE};
use provost_core::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::plan::reply::last_object;

/// The most items of one list.
pub const MOST_ITEMS: usize = 200;

/// The most bytes of an anchor, or of an expected behaviour.
const LONGEST_TEXT: usize = 2000;

/// The most bytes of a list, which goes into an environment variable beside its task.
const LONGEST_LIST: usize = 40_000;

/// A list as an agent is shown it.
pub const SHAPE: &str = r#"{"todo": [{"file": "src/dates.py", "anchor": "parse_date", "action": "replace", "expect": "29 February is accepted in leap years"}]}"#;

const KEYS: [&str; 2] = ["todo", "drop"];

const ACTIONS: [(&str, Action); 5] = [
    ("replace", Action::Replace),
    ("insert", Action::Insert),
    ("delete", Action::Delete),
    ("wrap", Action::Wrap),
    ("create", Action::Create),
];

/// What an agent's last words ask for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wish {
    /// The items to list.
    pub items: Vec<Item>,
    /// The numbers of those to take off the list.
    pub drop: Vec<usize>,
    /// All else that it said.
    pub words: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an item, with file, anchor, action and expect")]
struct Written {
    #[serde(alias = "path")]
    file: String,
    #[serde(alias = "target")]
    anchor: Option<Anchor>,
    #[serde(alias = "line")]
    lines: Option<Anchor>,
    action: String,
    #[serde(alias = "expected", alias = "expected_behavior", alias = "expected_behaviour")]
    expect: String,
    test: Option<String>,
    #[serde(default)]
    imports: Vec<String>,
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an anchor: a name, a piece of text, or lines such as 3-9")]
enum Anchor {
    Text(String),
    Line(usize),
    Lines([usize; 2]),
}

/// Reads a list of items. Each error names its item.
pub fn items(written: &[Value]) -> Result<Vec<Item>, Vec<Error>> {
    if written.len() > MOST_ITEMS {
        let message = format!("a TODO list has {} items, of at most {MOST_ITEMS}", written.len());
        return Err(vec![Error::input(message).hint("split the task")]);
    }
    if written.iter().map(|item| item.to_string().len()).sum::<usize>() > LONGEST_LIST {
        let message = format!("a TODO list is longer than {LONGEST_LIST} bytes");
        return Err(vec![Error::input(message).hint("say less, or split the task")]);
    }
    let (mut items, mut flaws) = (Vec::new(), Vec::new());
    for (number, value) in (1..).zip(written) {
        let item = Written::deserialize(value)
            .map_err(|cause| Error::input(cause.to_string()).hint(format!("write {SHAPE}")));
        match item.and_then(Written::into_item) {
            Ok(item) => items.push(item),
            Err(flaw) => flaws.push(Error { message: format!("TODO {number}: {flaw}"), ..flaw }),
        }
    }
    if flaws.is_empty() { Ok(items) } else { Err(flaws) }
}

/// Finds the last list in `reply`, alone or amid words and code fences.
pub fn wish(reply: &str) -> Result<Wish, Vec<Error>> {
    let flaw = |message: String| vec![Error::input(message).hint(format!("write {SHAPE}"))];
    let (span, found) = last_object(reply, &KEYS).map_err(|cause| match cause {
        Some(cause) => flaw(format!("the TODO list is not valid JSON: {cause}")),
        None => flaw("the reply holds no TODO list".to_owned()),
    })?;
    let items = match &found["todo"] {
        Value::Null => Vec::new(),
        Value::Array(written) => items(written)?,
        _ => return Err(flaw("`todo` is not a list".to_owned())),
    };
    let drop = Option::deserialize(&found["drop"])
        .map_err(|_| flaw("`drop` is not a list of items' numbers".to_owned()))?;
    let before = reply[..span.start].trim_end();
    let before = before.strip_suffix("```json").or(before.strip_suffix("```")).unwrap_or(before);
    let after = reply[span.end..].trim_start().trim_start_matches("```");
    let words = format!("{}\n\n{}", before.trim(), after.trim()).trim().to_owned();
    Ok(Wish { items, drop: drop.unwrap_or_default(), words })
}

/// The last list in a program's `output`, as it is written.
pub fn excerpt(output: &str) -> Option<&str> {
    output.get(last_object(output, &KEYS).ok()?.0)
}

impl Written {
    fn into_item(self) -> Result<Item> {
        let file = self.file.trim().replace('\\', "/");
        let file = file.trim_start_matches("./").trim_start_matches('/').to_owned();
        let is_plain = |part| !matches!(part, "" | "." | ".." | ".git");
        if !file.split('/').all(is_plain) || file.contains(char::is_control) {
            return Err(Error::input(format!("`{}` is no file of the repository", self.file))
                .hint("write one file's path, from the repository's root"));
        }
        let verb = self.action.trim();
        let Some((_, action)) = ACTIONS.iter().find(|(name, _)| name.eq_ignore_ascii_case(verb))
        else {
            let hint = did_you_mean(verb, ACTIONS.map(|(name, _)| name));
            return Err(Error::input(format!("there is no action `{verb}`")).hint(hint));
        };
        let mut anchors = [self.anchor, self.lines].into_iter().flatten().map(Anchor::into_text);
        let anchor = anchors.find(|anchor| !anchor.is_empty());
        if anchor.is_none() && !matches!(action, Action::Create | Action::Delete) {
            return Err(Error::input(format!("`{action}` in {file} has no anchor")).hint(format!(
                "name a definition, quote a line, or write `{WHOLE_FILE}` for the whole file"
            )));
        }
        let anchor = anchor.filter(|it| it != WHOLE_FILE && *action != Action::Create);
        let mut expect = self.expect.trim().to_owned();
        if expect.is_empty() {
            let error = Error::input(format!("`{action}` in {file} expects nothing"));
            return Err(error.hint("say under `expect` how the code behaves afterwards"));
        }
        if !self.imports.is_empty() {
            expect += &format!(" (imports: {})", self.imports.join(", "));
        }
        if expect.len().max(anchor.as_ref().map_or(0, String::len)) > LONGEST_TEXT {
            let message = format!("an anchor or `expect` is longer than {LONGEST_TEXT} bytes");
            return Err(Error::input(message).hint("name the definition, and say it in a sentence"));
        }
        let test = self.test.map(|test| test.trim().to_owned()).filter(|test| !test.is_empty());
        Ok(Item { file, anchor, action: *action, expect, test })
    }
}

impl Anchor {
    fn into_text(self) -> String {
        match self {
            Self::Text(text) => text.trim().replace("\r\n", "\n"),
            Self::Line(line) => line.to_string(),
            Self::Lines([first, last]) => format!("{first}-{last}"),
        }
    }
}

/// `item` as [`items`] reads it.
pub(crate) fn write(item: &Item) -> Value {
    let Item { file, anchor, action, expect, test } = item;
    let anchor = anchor.as_deref().unwrap_or(WHOLE_FILE);
    let mut written =
        serde_json::json!({"file": file, "anchor": anchor, "action": action, "expect": expect});
    if let Some(test) = test {
        written["test"] = test.as_str().into();
    }
    written
}
