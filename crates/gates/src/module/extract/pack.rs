//! The context pack: files in which a team describes its repository to a code generator.

use provost_core::kpi::Evidence;
use provost_core::module::Model;

use super::class;
use super::code::is_module;
use super::python::Python;

/// In order of rank, after the extracts of source files.
const NAMES: [&str; 6] = [
    "repo_supplement.md",
    "repo_facts.md",
    "code_index.md",
    "repo_index.md",
    "env_refs.txt",
    "fastapi_routes.txt",
];
/// The first so many of [`NAMES`] say what to do. The others only list what there is.
const ADVISING: usize = 2;

/// One file of the pack.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ContextFile {
    /// As messages show it.
    pub path: String,
    /// What it says.
    pub text: String,
}

/// An import that the pack tells generated code to use.
pub(super) struct Import<'a> {
    pub(super) module: &'a str,
    pub(super) name: &'a str,
    pub(super) file: &'a str,
    pub(super) line: usize,
}

pub(super) struct ContextPack<'a> {
    /// Highest rank first.
    files: Vec<&'a ContextFile>,
    pub(super) imports: Vec<Import<'a>>,
}

/// Whether a file belongs to the context pack, going by its name.
pub fn is_context_file(path: &str) -> bool {
    rank(path).is_some()
}

/// 0 for an extract, such as `substrate_service.py.md`.
fn rank(path: &str) -> Option<usize> {
    let name = path.rsplit('/').next()?.to_lowercase().replace('-', "_");
    let named = NAMES.iter().position(|it| *it == name).map(|at| at + 1);
    named.or(name.ends_with(".py.md").then_some(0))
}

impl<'a> ContextPack<'a> {
    pub(super) fn new(files: &'a [ContextFile]) -> Self {
        let mut files: Vec<_> = files.iter().collect();
        files.sort_by_key(|file| (rank(&file.path), &file.path));
        let mut pack = Self { files, imports: Vec::new() };
        let statement = pattern!(r"\bfrom\s+([\w.]+)\s+import\s+(\([^)]*\)|\w+(?:\s*,\s*\w+)*)");
        let mut imports = Vec::new();
        for file in pack.advising() {
            let (mut line, mut counted) = (1, 0);
            let advice: Vec<_> = advice(file).map(|(line, _)| line).collect();
            for found in statement.captures_iter(&file.text) {
                let (start, (_, [module, names])) = (found.get_match().start(), found.extract());
                line += file.text[counted..start].matches('\n').count();
                counted = start;
                let names = names.split(',').filter_map(|it| pattern!(r"\w+").find(it));
                let names = names.filter(|_| advice.binary_search(&line).is_ok());
                let file = &file.path;
                imports.extend(names.map(|name| Import {
                    module,
                    name: name.as_str(),
                    file,
                    line,
                }));
            }
        }
        pack.imports = imports;
        pack
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.path.as_str())
    }

    fn advising(&self) -> impl Iterator<Item = &'a ContextFile> {
        let advises =
            |file: &&ContextFile| rank(&file.path).is_some_and(|it| (1..=ADVISING).contains(&it));
        self.files.iter().copied().filter(advises)
    }

    /// The lines that say what to do, highest rank first.
    pub(super) fn advice(&self) -> impl Iterator<Item = (Evidence, &'a str)> {
        self.advising().flat_map(|file| {
            advice(file)
                .map(|(line, text)| (Evidence::new(&file.path, line, super::brief(text)), text))
        })
    }

    /// A class as the extracts show it, each with the extract as its path.
    pub(super) fn extracts_of(&self, name: &str) -> Vec<Model> {
        let extracts = self.files.iter().filter(|file| rank(&file.path) == Some(0));
        let read = |file: &&ContextFile| {
            let code = Python::parse("extract.py", &python_of(&file.text))?;
            Some(Model { path: file.path.clone(), ..class::read(None, "", &code, name, 0)? })
        };
        extracts
            .filter(|file| file.text.contains(&format!("class {name}")))
            .filter_map(read)
            .collect()
    }

    /// Which of several definitions of a class the pack means, and the file that says so.
    pub(super) fn choose(&self, among: &[Model]) -> Option<(usize, String)> {
        let name = &among.first()?.name;
        let by_extract = self.extracts_of(name).into_iter().find_map(|extract| {
            let source = extract.path.rsplit('/').next()?.strip_suffix(".md")?;
            let alike = the_one(among, |model| class::difference(model, &extract).is_none());
            let named = || the_one(among, |model| model.path.rsplit('/').next() == Some(source));
            Some((alike.or_else(named)?, extract.path.clone()))
        });
        let by_import = || {
            self.imports.iter().filter(|import| import.name == name).find_map(|import| {
                Some((
                    the_one(among, |it| is_module(&it.path, import.module))?,
                    import.file.to_owned(),
                ))
            })
        };
        let by_mention = || {
            self.files.iter().filter(|file| rank(&file.path) > Some(0)).find_map(|file| {
                let lines: Vec<_> = advice(file).filter(|(_, it)| it.contains(name)).collect();
                let is_named = |model: &Model| {
                    let places =
                        lines.iter().flat_map(|(_, it)| pattern!(r"[\w./]*\w").find_iter(it));
                    places.map(|it| it.as_str()).any(|place| {
                        let module = place.trim_end_matches(name).trim_end_matches('.');
                        place == model.path
                            || module.contains('.') && is_module(&model.path, module)
                    })
                };
                Some((the_one(among, is_named)?, file.path.clone()))
            })
        };
        by_extract.or_else(by_import).or_else(by_mention)
    }
}

/// The position of the only item that passes.
pub(super) fn the_one<T>(items: &[T], passes: impl Fn(&T) -> bool) -> Option<usize> {
    let mut passing = items.iter().enumerate().filter(|(_, item)| passes(item));
    passing.next().filter(|_| passing.next().is_none()).map(|(at, _)| at)
}

/// The numbered clauses of a file, but those that warn against something or stand under a warning.
fn advice(file: &ContextFile) -> impl Iterator<Item = (usize, &str)> {
    let warns = pattern!(r"(?i)\b(never|not|don't|wrong|forbidden|deprecated|avoid|legacy)\b|❌");
    let mut under_warning = false;
    file.text.lines().zip(1..).filter_map(move |(text, line)| {
        if text.trim_start().starts_with('#') {
            under_warning = warns.is_match(text);
        }
        // "Use this, not that" is advice as far as the comma.
        let clauses = pattern!(r"[,;(—]\s*(?i:and |but )?(?i:never|not|do not|don't)\b|[.;] ");
        let end = match warns.find(text) {
            None => text.len(),
            Some(warning) => clauses.find_iter(&text[..warning.end()]).last()?.start(),
        };
        (!under_warning).then_some((line, &text[..end]))
    })
}

/// The code of an extract, on its own lines: that in fences, or all of it if there are none.
fn python_of(page: &str) -> String {
    let is_fence = |line: &str| line.starts_with("```");
    let mut is_code = !page.lines().any(is_fence);
    let keep = |line| {
        is_code ^= is_fence(line);
        [if is_code && !is_fence(line) { line } else { "" }, "\n"]
    };
    page.lines().flat_map(keep).collect()
}
