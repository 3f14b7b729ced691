//! The changes between two documents that break a client of the first.

mod limits;
mod schemas;
mod variant;

use std::collections::{HashSet, VecDeque};

use provost_core::kpi::Evidence;

use self::schemas::{Difference, Pair, Schemas};
use super::api::{Api, Credentials, Operation};
use super::node::{Identity, Node};

/// Which way data goes. What a client sends may only widen; what it receives may only narrow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Flow {
    FromClient,
    ToClient,
}

/// The part of an operation that is being compared.
#[derive(Clone)]
struct Part {
    /// Such as `GET /pets, response 200`.
    name: String,
    flow: Flow,
    is_request: bool,
}

struct Comparison<'a> {
    old: Api<'a>,
    new: Api<'a>,
    schemas: Schemas<'a>,
    /// What many operations share breaks once.
    told: HashSet<(Identity, String)>,
    found: Vec<Evidence>,
}

pub(super) fn between(old: Api<'_>, new: Api<'_>) -> Vec<Evidence> {
    let (told, found) = Default::default();
    let mut all = Comparison { old, new, schemas: Schemas::new(old, new), told, found };
    // The server calls webhooks and callbacks, so there it is the client that gets the request.
    for (name, flow) in [("paths", Flow::FromClient), ("webhooks", Flow::ToClient)] {
        let Some(items) = old.document.get(name) else { continue };
        let mut next = VecDeque::from([(items, new.document.get(name), new.document, flow)]);
        let mut seen = HashSet::new();
        while let Some((before, after, owner, flow)) = next.pop_front() {
            if seen.insert((before.identity(), after.map(Node::identity))) {
                next.extend(all.path_items(before, after, owner, flow));
            }
        }
    }
    all.found
}

/// Path items before and after, the new object that holds them, and the flow of their requests.
type PathItems<'a> = (&'a Node, Option<&'a Node>, &'a Node, Flow);

impl<'a> Comparison<'a> {
    /// Compares operations, and returns their callbacks.
    fn path_items(
        &mut self,
        before: &'a Node,
        after: Option<&'a Node>,
        owner: &'a Node,
        flow: Flow,
    ) -> Vec<PathItems<'a>> {
        let operations = self.new.operations(after.into_iter().flat_map(Node::fields));
        let mut callbacks = Vec::new();
        for (key, old) in self.old.operations(before.fields()) {
            let name = format!("{} {}", old.method.to_ascii_uppercase(), old.path);
            let same_path = operations.get(&(old.method, old.path.to_owned()));
            let Some(&new) = same_path.or(operations.get(&key)) else {
                let place = after.and_then(|all| all.get(old.path)).or(after).unwrap_or(owner);
                self.found.push(place.shows(format!("{name} was removed")));
                continue;
            };
            let request = Part { name, flow, is_request: true };
            self.parameters(&request, old, new);
            self.body(&request.within("request body"), old.node, new.node);
            self.responses(&request, old.node, new.node);
            if flow == Flow::FromClient {
                self.security(&request, old, new);
            }
            for (name, before) in old.node.fields_of("callbacks") {
                let after = new.node.get("callbacks").and_then(|all| all.get(name));
                let after = after.map(|after| self.new.files.follow(after));
                callbacks.push((self.old.files.follow(before), after, new.node, flow.reversed()));
            }
        }
        callbacks
    }

    fn tell(&mut self, part: &Part, place: &Node, text: impl Into<String>) {
        let text = text.into();
        let evidence = place.shows(format!("{}: {text}", part.name));
        if self.told.insert((place.identity(), text)) {
            self.found.push(evidence);
        }
    }

    fn parameters(&mut self, part: &Part, old: Operation<'a>, new: Operation<'a>) {
        let (before, after) = (self.old.parameters(old), self.new.parameters(new));
        let added = after.keys().filter(|key| !before.contains_key(*key));
        for key in before.keys().chain(added) {
            let (before, after) = (before.get(key).copied(), after.get(key).copied());
            let name = after.or(before).and_then(|it| it.text_of("name")).unwrap_or_default();
            let name = format!("{} parameter `{name}`", key.0);
            self.parameter(part, &name, new.node, (before, after));
        }
    }

    /// Compares a parameter or a header of `owner`.
    fn parameter(
        &mut self,
        part: &Part,
        name: &str,
        owner: &'a Node,
        sides: (Option<&'a Node>, Option<&'a Node>),
    ) {
        let Some((old, new)) = self.presence(part, name, owner, sides) else { return };
        let part = part.within(name);
        let ((style, explode), (new_style, new_explode)) = (style_of(old), style_of(new));
        let is_compound = old.get("schema").is_some_and(|it| variant::is_compound(self.old, it));
        if old.has("schema") != new.has("schema") {
            return self.tell(&part, new, "it moved between `schema` and `content`");
        } else if style != new_style {
            self.tell(&part, new, format!("its style was {style} and is now {new_style}"));
        } else if is_compound && explode != new_explode {
            self.tell(&part, new, format!("`explode` is now {new_explode}"));
        }
        self.schema(&part, old, new);
        self.content(&part, old, new);
    }

    /// Compares whether something is there and is required. Returns both sides if both have it.
    fn presence(
        &mut self,
        part: &Part,
        name: &str,
        owner: &'a Node,
        (old, new): (Option<&'a Node>, Option<&'a Node>),
    ) -> Option<(&'a Node, &'a Node)> {
        let required = |side: Option<&Node>| side.map(|it| it.is("required"));
        if let Some(change) = part.flow.breach_of_presence(required(old), required(new)) {
            self.tell(part, new.unwrap_or(owner), format!("the {name} {change}"));
        }
        old.zip(new)
    }

    fn body(&mut self, part: &Part, old: &'a Node, new: &'a Node) {
        let before = old.get("requestBody").map(|body| self.old.files.follow(body));
        let after = new.get("requestBody").map(|body| self.new.files.follow(body));
        if let Some((old, new)) = self.presence(part, "body", new, (before, after)) {
            self.content(part, old, new);
        }
    }

    fn responses(&mut self, request: &Part, old: &'a Node, new: &'a Node) {
        let responses = new.get("responses").unwrap_or(new);
        for (status, before) in old.fields_of("responses").filter(|it| !it.0.starts_with("x-")) {
            let name = format!("{}, response {status}", request.name);
            let part = Part { name, flow: request.flow.reversed(), is_request: false };
            let range = format!("{}XX", status.get(..1).unwrap_or_default());
            let Some(after) = responses.get(status).or(responses.get(&range)) else {
                // No client depends on meeting an error.
                if status.starts_with(['2', '3']) {
                    self.tell(request, responses, format!("the response {status} was removed"));
                }
                continue;
            };
            let (before, after) = (self.old.files.follow(before), self.new.files.follow(after));
            self.content(&part, before, after);
            for (name, header) in before.fields_of("headers") {
                let kept = after.fields_of("headers").find(|it| it.0.eq_ignore_ascii_case(name));
                let kept = kept.map(|(_, header)| self.new.files.follow(header));
                let sides = (Some(self.old.files.follow(header)), kept);
                self.parameter(&part, &format!("header `{name}`"), after, sides);
            }
        }
    }

    fn content(&mut self, part: &Part, old: &'a Node, new: &'a Node) {
        for (name, before) in old.fields_of("content") {
            let own = essence(name);
            let range = format!("{}/*", own.split('/').next().unwrap_or_default());
            let find = |wanted: &str| new.fields_of("content").find(|it| essence(it.0) == wanted);
            let exact = new.fields_of("content").find(|it| it.0 == name).or_else(|| find(&own));
            let after = exact.or_else(|| match part.flow {
                Flow::FromClient => find(&range).or_else(|| find("*/*")),
                Flow::ToClient => {
                    let start = own.strip_suffix('*')?.trim_start_matches("*/");
                    new.fields_of("content").find(|it| essence(it.0).starts_with(start))
                }
            });
            match after {
                Some((_, after)) => self.schema(part, before, after),
                None => self.tell(part, new, format!("the media type {name} was removed")),
            }
        }
    }

    /// Compares the `schema` of two parameters or media types.
    fn schema(&mut self, part: &Part, old: &'a Node, new: &'a Node) {
        let pair = Pair::of(old.get("schema"), new.get("schema"), new, part);
        for Difference { place, trail, text } in self.schemas.compare(pair) {
            let part = if trail.is_empty() { part } else { &part.within(&format!("`{trail}`")) };
            self.tell(part, place, text);
        }
    }

    fn security(&mut self, part: &Part, old: Operation<'a>, new: Operation<'a>) {
        let ways = self.new.ways_in(new);
        let opens = |held: &Credentials<'_>, asked: &Credentials<'_>| {
            asked.iter().all(|(name, scopes)| held.get(name).is_some_and(|it| scopes.is_subset(it)))
        };
        for held in self.old.ways_in(old) {
            if !ways.iter().any(|asked| opens(&held, asked)) {
                let text = match held.keys().next() {
                    Some(name) => format!("the credentials that opened it ({name}) no longer do"),
                    None => "it now needs credentials".to_owned(),
                };
                self.tell(part, self.new.security(new).unwrap_or(new.node), text);
            }
        }
    }
}

impl Flow {
    fn reversed(self) -> Self {
        if self == Self::FromClient { Self::ToClient } else { Self::FromClient }
    }

    /// Of the old and the new, first the one that sends, then the one that must accept it.
    fn sender_first<T>(self, old: T, new: T) -> (T, T) {
        if self == Self::FromClient { (old, new) } else { (new, old) }
    }

    /// Each side is whether the thing is required, if it is there.
    fn breach_of_presence(self, old: Option<bool>, new: Option<bool>) -> Option<&'static str> {
        match (self, old, new) {
            (_, Some(_), None) => Some("was removed"),
            (Self::FromClient, None, Some(true)) => Some("is new and required"),
            (Self::FromClient, Some(false), Some(true)) => Some("is now required"),
            (Self::ToClient, Some(true), Some(false)) => Some("is no longer required"),
            _ => None,
        }
    }
}

impl Part {
    fn within(&self, inner: &str) -> Self {
        Self { name: format!("{}, {inner}", self.name), ..*self }
    }
}

/// How a parameter is written down, and whether it is exploded.
fn style_of(parameter: &Node) -> (&str, bool) {
    let is_form = matches!(parameter.text_of("in"), Some("query" | "cookie"));
    let style = parameter.text_of("style").unwrap_or(if is_form { "form" } else { "simple" });
    (style, if parameter.has("explode") { parameter.is("explode") } else { style == "form" })
}

/// A media type without its parameters.
fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}
