//! Java's packages, which files declare for themselves, whatever folder they are in.

use super::Module;

/// The package of a dotted name. It need not have files: `com` has none, and leads to those that do.
pub(super) fn package(name: &str) -> Vec<Module> {
    let is_package = name.split('.').all(|word| word.starts_with(char::is_lowercase));
    Vec::from_iter(is_package.then(|| Module::Package(name.into())))
}

/// The package `name` inside `module`.
pub(super) fn child(module: &Module, name: &str) -> Vec<Module> {
    match module {
        Module::Package(parent) => package(&format!("{parent}.{name}")),
        _ => Vec::new(),
    }
}
