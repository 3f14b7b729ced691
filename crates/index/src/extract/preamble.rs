//! The comment that stands right above a definition, in Java, C and C++.

use tree_sitter::Node;

use super::builder::{Builder, line};
use crate::facts::DefinitionId;

/// How many bytes above a definition are looked at.
const REACH: usize = 8 << 10;

/// Makes the comment above `whole` a part of the definition, and the source of its summary.
pub(super) fn attach(out: &mut Builder, id: DefinitionId, whole: Node) {
    let end = whole.start_byte();
    let before = out.source.get(out.source.floor_char_boundary(end.saturating_sub(REACH))..end);
    let comment = before.and_then(|before| comment_at_end(before.rsplit_once('\n')?.0));
    let lines = comment.map_or(0, |comment| comment.lines().count() as u32);
    out.definition(id).first_line = line(whole).saturating_sub(lines).max(1);
    out.summarise(id, comment.unwrap_or_default());
}

/// The comment in which `text` ends, if it has its lines to itself.
fn comment_at_end(text: &str) -> Option<&str> {
    let mut lines = text.rsplit('\n').peekable();
    if lines.peek()?.trim_end().ends_with("*/") {
        let (code, comment) = text.split_at(text.rfind("/*")?);
        return code.rsplit('\n').next()?.trim().is_empty().then_some(comment);
    }
    let comments = lines.take_while(|line| line.trim_start().starts_with("//"));
    let length = comments.map(|line| line.len() + 1).sum::<usize>().checked_sub(1)?;
    text.get(text.len() - length..)
}
