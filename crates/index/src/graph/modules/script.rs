//! The modules of TypeScript and JavaScript: relative paths, `tsconfig.json` and workspace packages.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{Module, folder, join, named, upwards};
use crate::view::{FileId, View};

/// Sources come before what is built from them.
const ENDINGS: [&str; 9] = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d.ts"];
/// The folders that builds usually write to.
const OUTPUTS: [&str; 7] = ["dist", "lib", "build", "out", "esm", "cjs", "types"];

/// The settings and packages of a view.
pub(super) struct Projects<'v> {
    view: &'v View,
    /// The folder and the content of each `package.json`.
    packages: OnceCell<Vec<(&'v str, Value)>>,
    settings: RefCell<FxHashMap<FileId, Rc<Value>>>,
}

impl<'v> Projects<'v> {
    pub(super) fn new(view: &'v View) -> Self {
        Self { view, packages: OnceCell::new(), settings: RefCell::default() }
    }

    pub(super) fn find(&self, from: FileId, spelling: &str) -> Vec<Module> {
        let here = folder(&self.view.file(from).path);
        let found = if spelling.starts_with('.') {
            self.file(here, spelling).or_else(|| {
                let path = join(here, spelling)?;
                let (root, package) = self.packages().iter().find(|(root, _)| *root == path)?;
                self.entry(root, package, ".")
            })
        } else {
            self.aliased(here, spelling).or_else(|| self.in_package(here, spelling))
        };
        found.map(Module::File).into_iter().collect()
    }

    /// The source that a path means, with or without an ending or `/index`.
    fn file(&self, folder: &str, relative: &str) -> Option<FileId> {
        let path = join(folder, relative)?;
        let stem = ENDINGS.iter().rev().find_map(|ending| path.strip_suffix(ending));
        let is_folder = relative.ends_with(['/', '.']);
        let is_source =
            |id: &FileId| !path.ends_with(".d.ts") && self.view.file(*id).language.is_code();
        self.view.find(&path).filter(is_source).or_else(|| {
            let own = stem.or(Some(&path)).filter(|_| !is_folder).map(str::to_owned);
            own.into_iter().chain(join(&path, "index")).find_map(|stem| {
                ENDINGS.iter().find_map(|ending| self.view.find(&format!("{stem}{ending}")))
            })
        })
    }

    /// The file that `paths` or `baseUrl` gives for a spelling.
    fn aliased(&self, here: &str, spelling: &str) -> Option<FileId> {
        let names = ["tsconfig.json", "tsconfig.app.json", "jsconfig.json"];
        let files = upwards(here).flat_map(|above| names.map(|name| join(above, name)));
        files.filter_map(|path| self.view.find(&path?)).find_map(|nearest| {
            let chain = std::iter::successors(Some(nearest), |file| self.extended(*file)).take(8);
            let chain: Vec<_> = chain.map(|file| (file, self.settings(file))).collect();
            let option = |name: &str| {
                chain.iter().find_map(|(file, settings)| {
                    let value = settings.get("compilerOptions")?.get(name)?;
                    Some((folder(&self.view.file(*file).path), value))
                })
            };
            let base = option("baseUrl").and_then(|(home, url)| join(home, url.as_str()?));
            let mapped = option("paths").and_then(|(home, paths)| {
                let home = base.as_deref().unwrap_or(home);
                targets(paths, spelling).iter().find_map(|target| self.file(home, target))
            });
            mapped.or_else(|| self.file(&base?, spelling))
        })
    }

    fn extended(&self, file: FileId) -> Option<FileId> {
        let settings = self.settings(file);
        let extends = settings.get("extends")?;
        let last = extends.as_array().and_then(|all| all.last()).unwrap_or(extends);
        let path = join(folder(&self.view.file(file).path), last.as_str()?)?;
        self.view.find(&path).or_else(|| self.view.find(&format!("{path}.json")))
    }

    fn settings(&self, file: FileId) -> Rc<Value> {
        let read = || serde_json::from_str(&strict_json(&self.view.text(file)?)).ok();
        let mut settings = self.settings.borrow_mut();
        settings.entry(file).or_insert_with(|| Rc::new(read().unwrap_or_default())).clone()
    }

    fn in_package(&self, here: &str, spelling: &str) -> Option<FileId> {
        self.packages().iter().find_map(|(root, package)| {
            if spelling.starts_with('#') && upwards(here).any(|above| above == *root) {
                let targets = targets(package.get("imports")?, spelling);
                return targets.iter().find_map(|target| self.source_of(root, target));
            }
            let rest = spelling.strip_prefix(package.get("name")?.as_str()?)?;
            let is_inside = rest.is_empty() || rest.starts_with('/');
            is_inside.then(|| self.entry(root, package, &format!(".{rest}")))?
        })
    }

    /// The source of what a package offers as `.` or `./path`.
    fn entry(&self, root: &str, package: &Value, path: &str) -> Option<FileId> {
        let exports = &package["exports"];
        let mut listed = targets(exports, path);
        if path == "." {
            let whole = Some(exports).filter(|_| exports.get(".").is_none());
            let fields = ["source", "module", "main", "types"].map(|name| &package[name]);
            listed.extend(whole.into_iter().chain(fields).flat_map(strings).map(str::to_owned));
        }
        listed.push(path.to_owned());
        listed.iter().find_map(|target| self.source_of(root, target))
    }

    /// The source of a file that a build may write.
    fn source_of(&self, root: &str, built: &str) -> Option<FileId> {
        let rest = built.split('/').skip_while(|name| *name == "." || OUTPUTS.contains(name));
        let source = format!("src/{}", rest.collect::<Vec<_>>().join("/"));
        self.file(root, &source).or_else(|| self.file(root, built))
    }

    fn packages(&self) -> &[(&'v str, Value)] {
        self.packages.get_or_init(|| {
            let files = named(self.view, "package.json");
            files
                .filter_map(|(root, text)| Some((root, serde_json::from_str(&text).ok()?)))
                .collect()
        })
    }
}

/// What a table of patterns, such as `{"@/*": ["src/*"]}`, makes of a spelling.
fn targets(table: &Value, spelling: &str) -> Vec<String> {
    let matches = table.as_object().into_iter().flatten().filter_map(|(pattern, value)| {
        let middle = match pattern.split_once('*') {
            Some((start, end)) => spelling.strip_prefix(start)?.strip_suffix(end)?,
            None => (pattern == spelling).then_some("")?,
        };
        Some((middle, value))
    });
    let Some((middle, value)) = matches.min_by_key(|(middle, _)| middle.len()) else {
        return Vec::new();
    };
    strings(value).into_iter().map(|target| target.replace('*', middle)).collect()
}

/// All the strings in a value, under whatever conditions.
fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(all) => all.iter().flat_map(strings).collect(),
        Value::Object(all) => all.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// JSON without the comments and last commas that `tsconfig.json` may have.
fn strict_json(mut text: &str) -> String {
    let mut strict = String::with_capacity(text.len());
    while let Some(next) = text.chars().next() {
        let mut length = next.len_utf8();
        if let Some(end) = [("//", "\n"), ("/*", "*/")].iter().find(|(s, _)| text.starts_with(s)) {
            text = text[2..].split_once(end.1).map_or("", |(_, rest)| rest);
            continue;
        } else if next == '"' {
            let mut is_escaped = true;
            let close = text.find(|c| {
                let closes = c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                closes
            });
            length = close.map_or(text.len(), |close| close + 1);
        } else if matches!(next, '}' | ']') && strict.ends_with(',') {
            strict.pop();
        }
        if !next.is_whitespace() {
            strict.push_str(&text[..length]);
        }
        text = &text[length..];
    }
    strict
}
