//! A spec's interfaces, error policy, acceptance criteria, logs and environment.

use std::collections::HashSet;

use provost_core::module::{Auth, Criterion, ErrorCase, Inbound, ModuleSpec, Said, Variable};

use super::sheet::{Sheet, brief, has_blank, is_nothing, words};
use crate::tree::{Node, plain};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
/// The keys of an error policy that are not kinds of failure.
const SETTINGS: [&str; 5] =
    ["default", "retries", "escalation", "compensatingaction", "categories"];

impl Sheet<'_> {
    pub(super) fn sections(&mut self, spec: &mut ModuleSpec) {
        spec.inbound = self.inbound();
        let outbound = self.list("interfaces", "outbound").iter();
        spec.outbound = outbound.filter_map(|item| self.outbound(item)).collect();
        spec.errors = self.errors();
        spec.acceptance = self.acceptance();
        let forbidden = self.list("acceptance", "forbidden").iter();
        let forbidden = forbidden.chain(self.list("repo", "must_not_create"));
        spec.forbidden = forbidden.filter_map(|item| self.sentence(item)).collect();
        spec.log_events = self.names("observability", "required_logs", &["event", "name"]);
        spec.packets = self.names("packet_contract", "emits", &["packet_type", "type"]);
        spec.must_import = self.names("repo", "must_import_and_use", &["import", "module"]);
        spec.must_import.extend(self.names("repo", "must_import", &["import", "module"]));
        for (key, required) in [("required", true), ("optional", false)] {
            let names = self.names("environment", key, &["name"]).into_iter();
            spec.environment.extend(names.map(|name| Variable { name: name.text, required }));
        }
        let threads = self.section("threading").or_else(|| self.within("idempotency", "thread_id"));
        spec.thread_namespace = threads.and_then(|it| self.name(it.get("namespace")?, &[]));
    }

    /// An empty list is fine: a module that only runs at start-up has no way in.
    fn inbound(&mut self) -> Vec<Inbound> {
        if self.within("interfaces", "inbound").is_none() {
            let example = "`[{method: POST, route: /slack/events, auth: hmac-sha256}]`";
            self.missing(self.section("interfaces"), "interfaces.inbound", example);
        }
        self.list("interfaces", "inbound").iter().filter_map(|item| self.way_in(item)).collect()
    }

    fn way_in(&mut self, item: &Node) -> Option<Inbound> {
        let mut field = |keys: &[&str]| Some(self.name(item.any(keys)?, &["type"])?.text);
        let (name, signature) = (field(&["name"]), field(&["signature"]));
        let (mut method, mut route) = (field(&["method"]), field(&["route", "path", "endpoint"]));
        let auth = field(&["auth"]).as_deref().map(auth_of);
        let name = match (name, signature) {
            (Some(name), Some(rest)) if rest.starts_with('(') => name + &rest,
            (name, signature) => signature
                .or(name)
                .or_else(|| route.clone())
                .or_else(|| Some(self.sentence(item)?.text))
                .unwrap_or_default(),
        };
        if name.is_empty() {
            let hint = "write a signature, or a map with `method` and `route`";
            self.block(item.line, "this inbound interface has no name and no route", hint);
            return None;
        }
        // Such as "POST /slack/events".
        let whole = route.clone().unwrap_or_else(|| name.clone());
        if let [verb, path, ..] = whole.split_whitespace().collect::<Vec<_>>()[..]
            && METHODS.contains(&&*verb.to_uppercase())
            && path.starts_with('/')
        {
            (method, route) = (Some(verb.to_owned()), Some(path.to_owned()));
        }
        let headers = item.get("headers").map_or(&[][..], Node::items).iter();
        let headers =
            headers.filter_map(|header| Some(self.name(header, &["name"])?.text)).collect();
        let is_signed = route.is_some() && self.is_signed(&name);
        let auth = auth.unwrap_or(if is_signed { Auth::HmacSha256 } else { Auth::None });
        let method = method.map(|method| method.to_uppercase());
        Some(Inbound { name, line: item.line, method, route, headers, auth })
    }

    /// The nested dialect says once, for all routes, how requests are verified.
    fn is_signed(&self, interface: &str) -> bool {
        let mode = self.within("auth_and_verification", "mode").and_then(Node::text);
        mode.into_iter().chain([interface]).any(|text| plain(text).contains("hmac"))
    }

    fn outbound(&mut self, item: &Node) -> Option<Said> {
        let parts = ["name", "signature", "method", "endpoint"].into_iter();
        let parts: Vec<_> =
            parts.filter_map(|key| Some(self.name(item.get(key)?, &[])?.text)).collect();
        match parts.is_empty() {
            true => self.sentence(item),
            false => Some(Said { text: parts.join(" "), line: item.line }),
        }
    }

    /// A sentence, also one that YAML took for a map because it has a colon and no quotes.
    fn sentence(&mut self, item: &Node) -> Option<Said> {
        match item.entries().collect::<Vec<_>>()[..] {
            [(before, after)] if after.text().is_some() => {
                let text = format!("{before}: {}", self.prose(after)?.text);
                Some(Said { text, line: item.line })
            }
            _ => self.prose(item),
        }
    }

    fn errors(&mut self) -> Vec<ErrorCase> {
        let says_something = |it: &&Node| {
            it.text().is_some() || it.items().iter().any(|it| it.entries().next().is_some())
        };
        let Some(policy) = self.section("error_policy").filter(says_something) else {
            self.missing(
                None,
                "error_policy",
                "`invalid_signature: {status: 401, action: reject}`",
            );
            return Vec::new();
        };
        let groups =
            policy.items().iter().chain(policy.get("categories").into_iter().flat_map(Node::items));
        let cases =
            groups.flat_map(|group| match group.any(&["name", "case"]).and_then(Node::text) {
                Some(name) => vec![(name, group)],
                None => group.entries().collect(),
            });
        let cases = cases.filter(|(name, _)| !SETTINGS.contains(&&*plain(name)));
        cases.filter_map(|(name, case)| self.error_case(name, case)).collect()
    }

    /// `None` for a case that the spec says cannot occur.
    fn error_case(&mut self, name: &str, case: &Node) -> Option<ErrorCase> {
        let action = self.prose(case.get("action").unwrap_or(case)).unwrap_or_default().text;
        let as_status = |text: &str| text.parse().ok().filter(|it| (100..600).contains(it));
        let status = match case.get("status").and_then(|it| self.name(it, &[])) {
            Some(said) if said.text == "0" || is_nothing(&said.text) || has_blank(&said.text) => {
                None
            }
            Some(Said { text, line }) => {
                let status = words(&text).first().and_then(|word| as_status(word));
                if status.is_none() {
                    let message = format!("`{}` is not an HTTP status", brief(&text));
                    self.block(line, message, "write a number from 100 to 599");
                }
                status
            }
            // Such as "return_401".
            None => words(&action).windows(2).find_map(|pair| {
                let is_answer =
                    ["return", "reject", "respond", "http", "status"].contains(&&*pair[0]);
                as_status(&pair[1]).filter(|_| is_answer)
            }),
        };
        let status = status.or_else(|| as_status(&action));
        let log =
            case.get("log").filter(|it| it.flag().is_none()).and_then(|it| self.name(it, &[]));
        let log = log.map(|log| log.text).filter(|log| !is_nothing(log));
        let occurs =
            status.is_some() || log.is_some() || !(action.is_empty() || is_nothing(&action));
        occurs.then(|| ErrorCase {
            name: words(name).join("_"),
            line: case.line,
            status,
            action,
            log,
        })
    }

    fn acceptance(&mut self) -> Vec<Criterion> {
        let section = self.section("acceptance");
        let bare = section.filter(|it| it.is_list()).map_or(&[][..], Node::items);
        let lists = [
            (bare, false),
            (self.list("acceptance", "required"), false),
            (self.list("acceptance", "positive"), false),
            (self.list("acceptance", "negative"), true),
        ];
        if lists.iter().all(|(items, _)| items.is_empty()) {
            let example = "`[valid_request_processed]`, under `required` or `positive`";
            self.missing(section, "acceptance.required", example);
        }
        let items = lists.into_iter().flat_map(|(list, no)| list.iter().map(move |it| (it, no)));
        let mut seen = HashSet::new();
        let criteria = items.filter_map(|(item, negative)| self.criterion(item, negative));
        criteria.filter(|it| seen.insert((it.test.clone(), it.text.clone()))).collect()
    }

    fn criterion(&mut self, item: &Node, negative: bool) -> Option<Criterion> {
        let test = item.any(&["test", "test_name"]).and_then(|it| self.name(it, &[]));
        let text = item.any(&["criterion", "description", "name"]).and_then(|it| self.prose(it));
        let Some(text) = text.or_else(|| test.clone()).or_else(|| self.sentence(item)) else {
            let hint = "write a sentence, a test's name, or a map with `description` and `test`";
            self.block(item.line, "this acceptance criterion says nothing", hint);
            return None;
        };
        let test = test_name(&test.as_ref().unwrap_or(&text).text);
        Some(Criterion { text: text.text, line: item.line, test, negative })
    }
}

fn auth_of(text: &str) -> Auth {
    match plain(text).as_str() {
        "hmac" | "hmacsha256" => Auth::HmacSha256,
        "bearer" | "bearertoken" => Auth::Bearer,
        "apikey" => Auth::ApiKey,
        _ if is_nothing(text) => Auth::None,
        _ => Auth::Other(text.to_owned()),
    }
}

/// The name of the test function for a name, a pytest id or a sentence.
fn test_name(text: &str) -> String {
    let last = text.rsplit("::").next().unwrap_or(text);
    let is_name = last.chars().all(|c| c.is_alphanumeric() || c == '_');
    let name = if is_name { last.to_owned() } else { words(&text.replace('\'', "")).join("_") };
    if name.starts_with("test_") { name } else { format!("test_{name}") }
}
