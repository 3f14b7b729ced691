//! The files of a module: which there may be, and how large.

use provost_core::Result;
use provost_core::change::Change;
use provost_core::kpi::{Evidence, Kpi};
use provost_core::module::ModuleSpec;
use provost_core::pack::Conventions;
use provost_core::proof::{Delivered, Role, kpi};

use super::count;
use super::python::Python;
use crate::Work;
use crate::source::is_test_file;

/// The files that the spec lists as new, and those that it lets the work edit and that were edited.
pub(super) struct Module<'a> {
    pub(super) spec: &'a ModuleSpec,
    pub(super) files: Vec<File>,
}

/// One of them.
pub(super) struct File {
    pub(super) path: String,
    pub(super) role: Role,
    pub(super) text: String,
    /// What the base has, if the file is not the module's own.
    pub(super) before: Option<String>,
    pub(super) python: Option<Python>,
    is_new: bool,
    /// All its lines if it is the module's own, and else those that were added.
    size: usize,
}

impl<'a> Module<'a> {
    pub(super) fn read(work: &Work<'_>, spec: &'a ModuleSpec) -> Result<Self> {
        let change = |path: &str| work.changes.iter().find(|change| change.path == path);
        let edited = spec.modified_files().filter(|path| change(path).is_some());
        let paths = Vec::from_iter(spec.new_files().chain(edited));
        let old = work.store.read_all(&work.base.tree, paths.iter().copied())?;
        let mut new = work.store.read_all(work.tree, paths.iter().copied())?;
        let file = |path: &str| {
            let text = decode(&new.remove(path)?);
            let is_own = spec.new_files().any(|it| it == path);
            let before = old.get(path).filter(|_| !is_own).map(|bytes| decode(bytes));
            let added = change(path).and_then(|it| it.added).filter(|_| before.is_some());
            Some(File {
                path: path.to_owned(),
                role: role(path),
                python: Python::parse(path, &text),
                is_new: !old.contains_key(path),
                size: added.map_or_else(|| text.lines().count(), |added| added as usize),
                before,
                text,
            })
        };
        Ok(Self { spec, files: paths.into_iter().filter_map(file).collect() })
    }

    /// Its Python files of one role.
    pub(super) fn python(&self, role: Role) -> impl Iterator<Item = &Python> {
        let files = self.files.iter().filter(move |file| file.role == role);
        files.filter_map(|file| file.python.as_ref())
    }

    /// The folders where imports start, the innermost first.
    pub(super) fn roots(&self) -> Vec<String> {
        let mut roots = vec![self.at_root("src"), self.spec.root.clone(), String::new()];
        roots.dedup();
        roots
    }

    /// The path of a file that is named from the module's root.
    pub(super) fn at_root(&self, path: &str) -> String {
        format!("{}/{path}", self.spec.root).trim_start_matches('/').to_owned()
    }

    /// A fault at a line of the spec.
    pub(super) fn in_spec(&self, line: usize, text: impl AsRef<str>) -> Evidence {
        Evidence::new(&self.spec.path, line, text)
    }

    pub(super) fn delivered(&self) -> Vec<Delivered> {
        let delivered = |file: &File| Delivered {
            path: file.path.clone(),
            role: file.role,
            lines: file.text.lines().count(),
            is_new: file.is_new,
        };
        self.files.iter().map(delivered).collect()
    }

    pub(super) fn stray(&self, changes: &[Change]) -> Kpi {
        let fault = |Change { path, .. }: &Change| {
            let mut allowed = self.spec.new_files().chain(self.spec.modified_files());
            let why = match allowed.any(|it| it == path) {
                true if self.files.iter().any(|file| file.path == *path) => return None,
                true => "it was deleted, or is no regular file",
                false => "it is in neither `allowed_new_files` nor `allowed_modified_files`",
            };
            Some(Evidence::new(path, None, why))
        };
        let faults = changes.iter().filter_map(fault).collect();
        count(kpi::FILES_STRAY, faults, "only files that the spec allows were changed")
    }

    pub(super) fn missing(&self) -> Kpi {
        let fault = |path: &str| match self.files.iter().find(|file| file.path == path) {
            None => Some(Evidence::new(path, None, "the spec lists it, and it was not written")),
            Some(file) => (file.text.trim().is_empty() && !path.ends_with("__init__.py"))
                .then(|| Evidence::new(path, None, "it is empty")),
        };
        let faults = self.spec.new_files().filter_map(fault).collect();
        count(kpi::FILES_MISSING, faults, "every file of the spec is there")
    }

    /// A spec that lists more files than the limit raises it, and the total in proportion.
    pub(super) fn over_limits(&self, limits: &Conventions) -> Kpi {
        let (listed, mut faults) = (self.spec.allowed_new_files.len(), Vec::new());
        let new = self.files.iter().filter(|file| file.is_new).count();
        let total: usize = self.files.iter().map(|file| file.size).sum();
        let whole = |text| self.in_spec(self.spec.line, text);
        if let Some(most) = limits.max_files.map(|most| most.max(listed)).filter(|&most| new > most)
        {
            faults.push(whole(format!("{new} new files, and the limit is {most}")));
        }
        if let Some(most) = limits.max_lines_per_file {
            faults.extend(self.files.iter().filter(|file| file.size > most).map(|file| {
                Evidence::new(
                    &file.path,
                    None,
                    format!("{} lines, and the limit is {most}", file.size),
                )
            }));
        }
        let raised = |most: usize| match limits.max_files {
            Some(files) if listed > files => most.saturating_mul(listed) / files.max(1),
            _ => most,
        };
        if let Some(most) = limits.max_lines.map(raised).filter(|&most| total > most) {
            faults.push(whole(format!("{total} lines in all, and the limit is {most}")));
        }
        count(kpi::OVER_LIMITS, faults, format!("new files: {new}; lines: {total}"))
    }
}

fn role(path: &str) -> Role {
    match path.to_ascii_lowercase().ends_with(".md") {
        true => Role::Readme,
        false if is_test_file(path) => Role::Test,
        false => Role::Code,
    }
}

/// Without a byte order mark, and with plain line ends.
pub(super) fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n")
}
