//! Keeps a read from sending lines that the model has before it.
//!
//! It goes by the text of the conversation as it stands, so a line that has changed, or that a
//! compaction took out, is sent again.

use std::collections::HashMap;

/// Bytes of lines below which they serve the model better than a pointer to them.
const WORTH_A_POINTER: usize = 600;

/// `page` with a pointer in place of each long run of lines that `earlier` pages show.
pub(super) fn without<'a>(page: &str, earlier: impl Iterator<Item = &'a str>) -> String {
    let Some((title, lines)) = page.split_once('\n') else { return page.to_owned() };
    let shown = lines_of(file_of(title), earlier);
    let lines: Vec<(&str, Option<u32>)> = (lines.split('\n'))
        .map(|line| (line, number_of(line).filter(|number| shown.get(number) == Some(&line))))
        .collect();
    let mut rest = vec![title.to_owned()];
    for run in lines.chunk_by(|a, b| a.1.is_some() == b.1.is_some()) {
        let bytes: usize = run.iter().map(|(line, _)| line.len()).sum();
        match run {
            [(_, Some(first)), .., (_, Some(last))] if bytes >= WORTH_A_POINTER => {
                rest.push(format!("[lines {first}-{last} are as last shown above]"));
            }
            _ => rest.extend(run.iter().map(|(line, _)| (*line).to_owned())),
        }
    }
    rest.join("\n")
}

/// The latest text under each line number of `file`.
fn lines_of<'a>(file: &str, pages: impl Iterator<Item = &'a str>) -> HashMap<u32, &'a str> {
    let (mut shown, mut is_of_file) = (HashMap::new(), false);
    for line in pages.flat_map(|page| page.split('\n')) {
        match number_of(line) {
            Some(number) if is_of_file => drop(shown.insert(number, line)),
            None if !line.starts_with("[lines ") => is_of_file = file_of(line) == file,
            _ => {}
        }
    }
    shown
}

fn number_of(line: &str) -> Option<u32> {
    line.split_once('\t')?.0.parse().ok()
}

/// A title opens with a path or a citation, in a read as in a pack.
fn file_of(title: &str) -> &str {
    let cited = title.split_once(", ").map_or(title, |(cited, _)| cited);
    cited.split_once('#').map_or(cited, |(path, _)| path)
}
