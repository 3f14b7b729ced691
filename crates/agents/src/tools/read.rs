//! `fs_read`: a page of a file, of a folder's listing or of a command's output.

use std::fmt::Write;

use async_trait::async_trait;
use cap_std::fs::Dir;
use provost_core::id::Digest;
use provost_index::pack::citation;
use provost_workspace::patch;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Action, Context, Failure};

const PAGE_LINES: usize = 2_000;
const PAGE_BYTES: usize = 48_000;
const LINE_BYTES: usize = 2_000;

/// Reads a file, with line numbers and its SHA-256, or lists a folder. A long file comes in pages.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    /// Relative to the workspace; `.` is its root. A citation, such as `a.py#Class.method`, reads
    /// that piece alone.
    path: String,
    /// The first line to read, counted from 1.
    start_line: Option<usize>,
    /// The last line to read.
    end_line: Option<usize>,
}

enum Content {
    Text { text: String, sha: Digest },
    Binary { bytes: usize, sha: Digest },
    Folder(String),
}

#[async_trait]
impl Action for Read {
    fn summary(&self) -> String {
        self.path.clone()
    }

    async fn run(&self, context: &Context<'_>) -> Result<String, Failure> {
        if let Some(output) = context.bench.output(&self.path) {
            return Ok(self.page(&self.path, &context.mask(&output?), true)?);
        }
        let (path, place) = self.cited(context);
        let (dir, inside) =
            (context.bench.dir.clone(), patch::relative(&context.bench.root, path)?);
        if !inside.is_empty() {
            context.permit_reading(&inside).await?;
        }
        // One file has one title, however its path was spelled.
        let name = if inside.is_empty() { path.to_owned() } else { inside.clone() };
        let content = tokio::task::spawn_blocking(move || content(&dir, &inside)).await;
        let content = content.unwrap_or_else(|lost| Err(lost.into()));
        Ok(match content.map_err(|cause| format!("{path}: {cause}"))? {
            Content::Text { text, sha } => {
                let text = context.mask(&text);
                let wanted = self.within(&name, &text, place)?;
                wanted.page(&format!("{name}, sha256 {sha}"), &text, true)?
            }
            Content::Binary { bytes, sha } => {
                format!("{path}, sha256 {sha}, binary, {bytes} bytes")
            }
            Content::Folder(names) => self.page(&format!("{path}, a folder"), &names, false)?,
        })
    }
}

impl Read {
    /// The path and, for a citation, the place in its file. A file's own name may hold the mark.
    fn cited(&self, context: &Context<'_>) -> (&str, Option<&str>) {
        let (whole, bench) = (self.path.as_str(), context.bench);
        let is_file =
            |path| patch::relative(&bench.root, path).is_ok_and(|path| bench.dir.is_file(path));
        let mut marks = whole.match_indices(citation::MARK).map(|(at, _)| at);
        match marks.find(|&at| is_file(&whole[..at])).filter(|_| !is_file(whole)) {
            Some(at) => (&whole[..at], Some(&whole[at + 1..])),
            None => (whole, None),
        }
    }

    /// The same read, with the lines of `place` for those that it leaves open.
    fn within(&self, path: &str, text: &str, place: Option<&str>) -> Result<Self, String> {
        let locate = |place| {
            citation::locate(path, text, place)
                .ok_or_else(|| format!("`{place}` is not in {path}, or no longer; search for it"))
        };
        let (first, last) =
            place.map(locate).transpose()?.map(|(a, b)| (a as usize, b as usize)).unzip();
        let (start_line, end_line) = (self.start_line.or(first), self.end_line.or(last));
        Ok(Self { path: path.to_owned(), start_line, end_line })
    }

    fn page(&self, title: &str, text: &str, numbered: bool) -> Result<String, String> {
        let total = text.lines().count();
        if total == 0 {
            return Ok(format!("{title}, empty"));
        }
        let first = self.start_line.unwrap_or(1).max(1);
        let wanted = self.end_line.unwrap_or(total).min(total);
        if first > wanted {
            return Err(format!("that range is empty: {} has lines 1 to {total}", self.path));
        }
        let (mut page, mut last) = (String::new(), first);
        for (number, line) in (1..=wanted).zip(text.lines()).skip(first - 1).take(PAGE_LINES) {
            let (shown, cut) = line.split_at(line.floor_char_boundary(LINE_BYTES));
            let _ = if numbered {
                write!(page, "\n{number}\t{shown}")
            } else {
                write!(page, "\n{shown}")
            };
            if !cut.is_empty() {
                let _ = write!(page, "[… {} more bytes]", cut.len());
            }
            last = number;
            if page.len() > PAGE_BYTES {
                break;
            }
        }
        if last < wanted {
            let _ = write!(page, "\n[… go on with start_line {}]", last + 1);
        }
        Ok(format!("{title}, lines {first}-{last} of {total}{page}"))
    }
}

fn content(dir: &Dir, path: &str) -> std::io::Result<Content> {
    let path = if path.is_empty() { "." } else { path };
    if dir.is_dir(path) {
        let mut names = Vec::new();
        for entry in dir.read_dir(path)?.flatten() {
            let slash = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
            names.push(format!("{}{slash}", entry.file_name().to_string_lossy()));
        }
        names.sort();
        return Ok(Content::Folder(names.join("\n")));
    }
    let bytes = patch::read(dir, path)?.ok_or_else(|| std::io::Error::other("no such file"))?;
    let sha = Digest::of(&bytes);
    Ok(match patch::decode(&bytes) {
        Some(text) => Content::Text { text, sha },
        None => Content::Binary { bytes: bytes.len(), sha },
    })
}
