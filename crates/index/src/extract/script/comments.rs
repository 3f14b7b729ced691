//! The types that JSDoc comments give to JavaScript.

use tree_sitter::Node;

use super::Walker;
use crate::facts::{Expression, ExpressionId, ScopeId};

/// The type and the name of each `@tag {Type} name` in a text.
fn tags<'t>(text: &'t str, tag: &'t str) -> impl Iterator<Item = (&'t str, &'t str)> {
    text.split(tag).skip(1).filter_map(|rest| {
        let (written, rest) = rest.strip_prefix('s').unwrap_or(rest).split_once('}')?;
        let name =
            rest.trim_start_matches([' ', '[']).split([' ', ']', '=', '*', '\r', '\n']).next();
        Some((written.trim_start().strip_prefix('{')?, name?))
    })
}

fn inside<'t>(written: &'t str, opening: &str) -> Option<&'t str> {
    written.strip_prefix(opening)?.strip_suffix('>')
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$'))
}

impl Walker<'_, '_> {
    /// Keeps the comment right above a statement or a member for the first function in it.
    pub(super) fn note_comment(&mut self, above: &[Node]) {
        let comment = above.last().map(|node| self.out.text(*node));
        self.comment = comment.filter(|text| text.starts_with("/**")).unwrap_or_default();
    }

    /// Binds the names that `@typedef {import("./a").B} B` imports.
    pub(super) fn typedefs(&mut self, root: Node) {
        for comment in root.children(&mut root.walk()).filter(Node::is_extra) {
            for (written, name) in tags(self.out.text(comment), "@typedef") {
                if written.starts_with("import(")
                    && let Some(value) = self.documented_name(written, ScopeId::FILE)
                {
                    self.out.bind(ScopeId::FILE, name, value, comment);
                }
            }
        }
    }

    /// What a comment says of a parameter, or without one of the result.
    pub(super) fn documented(
        &mut self,
        comment: &str,
        parameter: Option<&str>,
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        let (written, _) = match parameter {
            Some(parameter) => tags(comment, "@param").take(64).find(|tag| tag.1 == parameter)?,
            None => tags(comment, "@return").next()?,
        };
        let written = inside(written, "Promise<").unwrap_or(written);
        let value = written.split('|').take(8).fold(None, |all, part| {
            let part = part.trim_matches([' ', '?', '!', '=']);
            let item = inside(part, "Array<").or(part.strip_suffix("[]"));
            let name = self.documented_name(item.unwrap_or(part), scope);
            let one = self.out.wrap(Expression::Instance, name);
            let value =
                if item.is_some() { self.out.wrap(Expression::Container, one) } else { one };
            self.out.either(all, value)
        })?;
        // Nothing checks a comment, and it may name a type that the file cannot see.
        let unknown = self.out.expression(Expression::Unknown);
        self.out.either(Some(value), Some(unknown))
    }

    /// The type that `B`, `a.B` or `import("./a").B` names.
    fn documented_name(&mut self, written: &str, scope: ScopeId) -> Option<ExpressionId> {
        let (start, rest) = match written.strip_prefix("import(").and_then(|s| s.split_once(')')) {
            Some((path, rest)) => {
                let module = self.out.module(path.trim_matches(['"', '\'']));
                (module, if rest.is_empty() { "default" } else { rest })
            }
            None => {
                let (name, rest) = written.split_once('.').unwrap_or((written, ""));
                let is_type = name.starts_with(char::is_uppercase) || !rest.is_empty();
                if !is_type || !is_name(name) || name == "Object" {
                    return None;
                }
                (self.out.name(scope, name), rest)
            }
        };
        let mut names = rest.split('.').filter(|name| !name.is_empty()).take(16);
        names.try_fold(start, |of, name| is_name(name).then(|| self.out.member(of, name)))
    }
}
