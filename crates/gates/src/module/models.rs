//! Whether a module and its tests build on the repository's own models.

use provost_core::kpi::{Evidence, Kpi};
use provost_core::module::Extraction;
use provost_core::proof::{Role, kpi};

use super::classes::Classes;
use super::files::Module;
use super::python::Python;
use super::{count, named};
use crate::judge::list;

pub(super) fn unused(module: &Module<'_>, extraction: &Extraction, classes: &Classes) -> Kpi {
    let [code, tests] = [Role::Code, Role::Test].map(|role| Vec::from_iter(module.python(role)));
    let mut faults = Vec::new();
    for file in code.iter().chain(&tests) {
        for class in file.all(&["class_definition"]) {
            let model = extraction.model(file.field(class, "name"));
            faults.extend(model.filter(|it| it.path != file.path).map(|model| {
                let (name, import) = (&model.name, model.import());
                file.fault(class, format!("it defines `{name}` again; write `{import}`"))
            }));
        }
    }
    for wanted in &module.spec.must_import {
        if !code.iter().any(|file| imports(file, &wanted.text, classes)) {
            let text = format!("the code does not import `{}`", wanted.text);
            faults.push(module.in_spec(wanted.line, text));
        }
    }

    let is_real_in = |file: &Python, name: &str| {
        let mut own = file.all(&["class_definition"]).into_iter();
        file.uses(name) && !own.any(|class| file.field(class, "name") == name)
    };
    let used_by = |files: &[&Python]| {
        let names = extraction.models.iter().map(|model| model.name.as_str());
        Vec::from_iter(names.filter(|name| files.iter().any(|file| is_real_in(file, name))))
    };
    let (needed, tested) = (used_by(&code), used_by(&tests));
    // A service alone proves nothing about the shape of what is handed to it.
    let is_data = |name: &&str| classes.get(name).is_some_and(|class| class.is_data());
    let needed = Vec::from_iter(needed.into_iter().filter(is_data));
    if let Some(first) = tests.first().filter(|_| !needed.is_empty() && !tested.iter().any(is_data))
    {
        let text = format!("the tests use none of the code's real models: {}", list(&needed));
        faults.push(Evidence::new(&first.path, None, text));
    }
    let none = "the code uses no model of the repository";
    count(kpi::REAL_MODELS, faults, named("the tests use", &tested, none))
}

/// Whether `file` imports `wanted`: a module, a name in one, or a statement as a spec words it.
fn imports(file: &Python, wanted: &str, classes: &Classes) -> bool {
    let wanted = pattern!(r"^(?:from +|import +)?([\w./]*)").captures(wanted.trim());
    let wanted = wanted.map(|it| dotted(&it[1])).unwrap_or_default();
    file.imports().iter().any(|import| {
        let resolved = classes.resolve(file, import).map(|path| dotted(&path));
        [import.module.to_owned()].into_iter().chain(resolved).any(|module| {
            let name = import.name.unwrap_or_default();
            format!(".{module}.{name}.").contains(&format!(".{wanted}."))
        })
    })
}

fn dotted(path: &str) -> String {
    path.trim_end_matches(".py").replace('/', ".")
}
