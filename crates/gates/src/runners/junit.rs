//! JUnit XML, in its many dialects. Only the cases are read: the totals prove nothing.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::suite::{Outcome, Suite};

/// The elements with which a report begins.
pub(super) const ROOTS: [&str; 3] = ["testsuites", "testsuite", "testrun"];

/// A report is taken to break off at an element that lies deeper.
const DEEPEST: usize = 256;

/// The name of a document's first element.
pub(super) fn root(text: &str) -> Option<String> {
    let mut reader = Reader::from_str(text);
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) => return Some(name(&tag)),
            Event::Text(text) if !text.trim().is_empty() => return None,
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// The cases of the reports with which `text` begins. `source` names it in a fault.
pub(super) fn read(source: &str, text: &str) -> Option<Suite> {
    root(text).filter(|root| ROOTS.contains(&root.as_str()))?;
    let mut reader = Reader::from_str(text);
    reader.config_mut().allow_dangling_amp = true;
    let mut cases = Cases::default();
    while !cases.suite.is_full() && cases.open.len() <= DEEPEST {
        match reader.read_event() {
            Ok(Event::Start(tag)) => cases.enter(&tag, source),
            Ok(Event::Empty(tag)) => {
                cases.enter(&tag, source);
                cases.leave();
            }
            Ok(Event::End(_)) => cases.leave(),
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => {}
        }
    }
    if !cases.open.is_empty() {
        cases.suite.break_off(source, None);
    }
    // A report without cases does not say that there are no tests.
    cases.suite.filtered = true;
    Some(cases.suite)
}

/// The reports that a command printed.
pub(super) fn printed(output: &str) -> Option<Suite> {
    let start = pattern!(r"(?m)^\s*(<\?xml[^>]*>\s*)?<testsuites?[\s>/]").find(output)?.start();
    read("the JUnit report", &output[start..])
}

#[derive(Default)]
struct Cases {
    suite: Suite,
    open: Vec<Element>,
}

enum Element {
    Suite(String),
    Case { name: String, outcome: Outcome, is_todo: bool },
    Other,
}

impl Cases {
    fn enter(&mut self, tag: &BytesStart<'_>, source: &str) {
        let element = match (name(tag).as_str(), self.open.last_mut()) {
            ("testsuite", _) => Element::Suite(attribute(tag, "name")),
            ("testcase", parent) => case(tag, parent.map(|parent| &*parent)),
            (child, Some(Element::Case { outcome, is_todo, .. })) => {
                *is_todo |= child == "skipped" && attribute(tag, "type") == "todo";
                *outcome = (*outcome).max(match child {
                    "failure" | "error" => Outcome::Failed,
                    "skipped" => Outcome::Skipped,
                    "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError" => Outcome::Flaky,
                    _ => Outcome::Passed,
                });
                Element::Other
            }
            ("failure" | "error", Some(Element::Suite(name))) => {
                self.suite.add_fault(format!("{source}: {name} failed outside its tests"));
                Element::Other
            }
            _ => Element::Other,
        };
        self.open.push(element);
    }

    fn leave(&mut self) {
        if let Some(Element::Case { name, outcome, is_todo }) = self.open.pop() {
            self.suite.add(name, if is_todo { Outcome::Skipped } else { outcome });
        }
    }
}

fn case(tag: &BytesStart<'_>, parent: Option<&Element>) -> Element {
    let own = attribute(tag, "name");
    let group = match (attribute(tag, "classname"), parent) {
        // node:test gives every case the class `test`.
        (class, Some(Element::Suite(suite))) if matches!(class.as_str(), "" | "test") => {
            suite.clone()
        }
        (class, _) => class,
    };
    let outcome = match attribute(tag, "status").to_ascii_lowercase().as_str() {
        "fail" | "failed" | "failure" | "error" => Outcome::Failed,
        "notrun" | "disabled" | "skipped" => Outcome::Skipped,
        _ => Outcome::Passed,
    };
    let name = if group.is_empty() || group == own { own } else { format!("{group}::{own}") };
    Element::Case { name, outcome, is_todo: false }
}

fn name(tag: &BytesStart<'_>) -> String {
    tag.local_name().as_ref().to_owned()
}

/// Empty for one that is not there.
fn attribute(tag: &BytesStart<'_>, name: &str) -> String {
    let Ok(Some(found)) = tag.try_get_attribute(name) else { return String::new() };
    // With a bare `&` it stays as it is written, but its line ends are spaces all the same.
    let as_written = |_| pattern!(r"\r\n|[\r\n\t]").replace_all(&found.value, " ");
    found.normalized_value(XmlVersion::Implicit1_0).unwrap_or_else(as_written).trim().to_owned()
}
