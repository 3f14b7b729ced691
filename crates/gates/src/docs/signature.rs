//! A function's parameters and result, read alike from code and from docs.

use provost_index::language::Language;

/// Anything longer is not a signature that a person wrote.
const LONGEST: usize = 8000;

/// What follows a function's name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Signature {
    /// Without the receiver.
    pub(super) parameters: Vec<Parameter>,
    pub(super) result: Option<String>,
    /// Whether `...` stands for some parameters.
    is_elided: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Parameter {
    /// Empty where a pattern or a value stands in its place.
    pub(super) name: String,
    pub(super) kind: Option<String>,
    default: Option<String>,
    is_optional: bool,
    /// Whether it takes all further arguments.
    is_rest: bool,
}

/// How a signature in the docs differs from the code's.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Difference {
    /// It leaves out something that a caller may leave out too.
    Short(String),
    /// A caller who trusts it goes wrong.
    Wrong(String),
}

impl Signature {
    /// Reads from the first `name` in `text` that has parameters after it.
    pub(super) fn after(name: &str, text: &str, language: Language) -> Option<Self> {
        let text = &text[..text.floor_char_boundary(LONGEST)];
        let opening =
            pattern!(r"^\s*(?:=\s*(?:async\s*)?(?:function\s*)?)?(?:<[^(]*>|\[[^(]*\])?\s*\(");
        let mut rests = text.match_indices(name).map(|(at, _)| &text[at + name.len()..]);
        let inside = rests.find_map(|rest| Some(&rest[opening.find(rest)?.end()..]))?;
        let inside = pattern!(r"(?m)(^|\s)(#|//) .*$").replace_all(inside, "");
        let close = outermost(&inside).find(|(_, it)| *it == ')')?.0;
        let (list, rest) = (&inside[..close], &inside[close + 1..]);

        let ends = outermost(list).filter(|(_, it)| *it == ',').map(|(at, _)| at);
        let mut start = 0;
        let part = |end: usize| list[std::mem::replace(&mut start, end + 1)..end].trim();
        let parts = Vec::from_iter(ends.chain([list.len()]).map(part));
        let is_elision = |part: &&str| matches!(*part, "..." | "…" | "..");
        let named =
            parts.iter().filter(|it| !is_elision(it) && !matches!(**it, "" | "*" | "/" | "void"));
        let mut parameters = Vec::from_iter(named.map(|part| Parameter::read(part, language)));
        parameters.retain(|it| !matches!(it.name.as_str(), "self" | "cls" | "this"));
        Some(Self { parameters, result: result(rest), is_elided: parts.iter().any(is_elision) })
    }

    /// Whether it tells a type, as no call does.
    pub(super) fn is_typed(&self) -> bool {
        self.result.is_some() || self.parameters.iter().any(|it| it.kind.is_some())
    }

    /// Whether it has names where a call could have values.
    pub(super) fn is_all_names(&self) -> bool {
        self.parameters.iter().all(|it| !it.name.is_empty())
    }

    /// How this, as documented, differs from `real`. Unless it `is_declared`, it may be a call,
    /// whose keywords come in any order and with any values.
    pub(super) fn against(&self, real: &Self, is_declared: bool) -> Option<Difference> {
        let wrong = |what: String| Some(Difference::Wrong(what));
        if !real.is_all_names() {
            return None;
        }
        let takes_any = real.parameters.iter().any(|it| it.is_rest);
        let mut last = 0;
        for said in &self.parameters {
            let name = &said.name;
            let Some(at) = real.parameters.iter().position(|it| it.name == *name) else {
                if takes_any {
                    continue;
                }
                return wrong(format!("has no parameter `{name}`"));
            };
            let is_keyword = !is_declared && said.default.is_some();
            if std::mem::replace(&mut last, at) > at && !is_keyword {
                return wrong("takes its parameters in another order".to_owned());
            }
            let found = &real.parameters[at];
            if let Some((said, found)) = unlike(&said.kind, &found.kind) {
                return wrong(format!("takes `{name}` as `{found}`, not `{said}`"));
            }
            let is_literal =
                |value| pattern!(r#"^(-?[\d.]+|["'].*|(?i:true|false|none))$"#).is_match(value);
            if let Some((said, found)) = unlike(&said.default, &found.default)
                && is_declared
                && is_literal(said)
                && is_literal(found)
            {
                return wrong(format!("has the default `{found}` for `{name}`, not `{said}`"));
            }
        }
        if let Some((said, found)) = unlike(&self.result, &real.result) {
            return wrong(format!("returns `{found}`, not `{said}`"));
        }
        let is_told =
            |name: &str| self.is_elided || self.parameters.iter().any(|it| it.name == name);
        let untold = real.parameters.iter().filter(|it| !is_told(&it.name) && !it.is_rest);
        let untold = untold.min_by_key(|it| it.is_optional)?;
        let what = format!("also takes `{}`", untold.name);
        match untold.is_optional {
            true => is_declared.then_some(Difference::Short(what)),
            false => wrong(what),
        }
    }

    /// The same with one spelling for each type and value, so that reformatting changes nothing.
    pub(super) fn evened(mut self) -> Self {
        let texts = self.parameters.iter_mut().flat_map(|it| [&mut it.kind, &mut it.default]);
        for text in texts.chain([&mut self.result]).flatten() {
            *text = even(text);
        }
        self
    }
}

impl Parameter {
    fn read(text: &str, language: Language) -> Self {
        let cut = |text: &'_ str, mark: char| {
            let is_alone =
                |at: usize| !text[at + 1..].starts_with([mark, '>']) && !text[..at].ends_with(mark);
            let at = outermost(text).find(|(at, it)| *it == mark && is_alone(*at));
            match at {
                Some((at, _)) => {
                    (text[..at].trim().to_owned(), Some(text[at + 1..].trim().to_owned()))
                }
                None => (text.to_owned(), None),
            }
        };
        let (head, default) = cut(text, '=');
        let (head, kind) = cut(&head, ':');
        let mut words = head.split_whitespace();
        let name = match language {
            Language::Go => words.next(),
            _ => words.next_back(),
        };
        let name =
            name.unwrap_or_default().trim_matches(['*', '&', '.', '?']).trim_end_matches("[]");
        let is_name = pattern!(r"^[\p{L}_$][\w$]*$").is_match(name) && !head.contains(['"', '{']);
        Self {
            name: if is_name { name.to_owned() } else { String::new() },
            is_optional: default.is_some() || head.ends_with('?'),
            is_rest: head.starts_with('*') || head.contains("..."),
            kind,
            default,
        }
    }
}

/// The type after an arrow or a colon.
fn result(rest: &str) -> Option<String> {
    let line = rest.lines().next()?.trim_start();
    let rest = ["->", "→", ":"].iter().find_map(|mark| line.strip_prefix(mark))?;
    let is_end = |(at, it): &(usize, char)| {
        matches!(it, '{' | ';' | '=' | '#')
            || rest[*at..].starts_with(" where")
            || *it == ':' && !rest[at + 1..].starts_with(':') && !rest[..*at].ends_with(':')
    };
    let kind = rest[..outermost(rest).find(is_end).map_or(rest.len(), |(at, _)| at)].trim();
    // After Python's colon comes the body.
    let is_body = pattern!(r#"^(\.\.\.|…|pass\b|return\b|raise\b|["']{3})"#).is_match(kind);
    (!kind.is_empty() && !is_body && !kind.ends_with(['[', '(', '<'])).then(|| kind.to_owned())
}

/// The characters that are in no bracket and no string.
fn outermost(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut depth, mut angles, mut quote, mut before) = (0_usize, 0_usize, None, ' ');
    text.char_indices().filter(move |&(at, it)| {
        let is_outside = depth == 0 && angles == 0 && quote.is_none();
        match (quote, it) {
            (Some(end), _) => quote = quote.filter(|_| it != end || before == '\\'),
            (_, '"') => quote = Some(it),
            // Unless it begins a lifetime.
            (_, '\'')
                if !pattern!(r"^'\w+(?:[>,)]|\s+[\w\[(+&])[^']*(?:$|[&< ]')")
                    .is_match(&text[at..]) =>
            {
                quote = Some(it);
            }
            (_, '(' | '[' | '{') => depth += 1,
            (_, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (_, '<') if before.is_alphabetic() => angles += 1,
            (_, '>') if !matches!(before, '-' | '=') => angles = angles.saturating_sub(1),
            _ => {}
        }
        before = it;
        is_outside
    })
}

/// Both, if both are told and neither is the other or a shorter way to say it.
fn unlike<'a>(said: &'a Option<String>, found: &'a Option<String>) -> Option<(&'a str, &'a str)> {
    let (said, found) = (said.as_deref()?, found.as_deref()?);
    let (short, whole) = (even(said), even(found));
    let is_outline = whole.strip_prefix(&short).is_some_and(|rest| rest.starts_with(['[', '<']));
    (short != whole && !is_outline && !said.contains("...") && !said.contains('…'))
        .then_some((said, found))
}

fn even(text: &str) -> String {
    let bare = pattern!(r#"[\s"']|\b[A-Za-z_]\w*(\.|::)"#).replace_all(text, "").to_lowercase();
    let bare = pattern!(r",([\])>}])").replace_all(&bare, "$1");
    pattern!(r"^optional\[(.*)\]$").replace(&bare, "$1|none").into_owned()
}
