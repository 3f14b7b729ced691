//! A spec's files and conventions, against what the tree holds.

use provost_core::module::{ContractChange, ModuleSpec};

use super::{Bound, Ground, at};
use crate::source::is_test_file;

const DNS_NAMESPACE: &str = "6ba7b810-9dad-11d1-80b4-00c04fd430c8";

pub(super) fn check(ground: &Ground<'_>, spec: &ModuleSpec, bound: &mut Bound) {
    let code = &ground.code;
    for file in spec.allowed_new_files.iter().chain(&spec.allowed_modified_files) {
        if let Some(link) = code.link_on(&file.text) {
            let message = format!(
                "`{}` may lead out of the workspace: `{link}` is a link or a submodule",
                file.text
            );
            bound
                .blockers
                .push(at(spec, file.line, message).hint("name the real place of the file"));
        }
    }
    for file in spec.allowed_new_files.iter().filter(|file| code.has(&file.text)) {
        let found = format!("`{}` exists already", file.text);
        bound.differs((spec, file.line), ["a new file", &found, "the module may rewrite it"]);
    }
    for file in spec.allowed_modified_files.iter().filter(|file| !code.has(&file.text)) {
        let found = format!("`{}` does not exist", file.text);
        bound
            .differs((spec, file.line), ["a file to change", &found, "the module does without it"]);
    }
    if let Some(first) = spec.allowed_new_files.first() {
        let all = || spec.new_files().chain(spec.modified_files());
        let has_tests = all().any(|path| is_test_file(path) && path.ends_with(".py"));
        let lacking = [
            (has_tests, format!("tests/test_{}.py", spec.slug()), "tests"),
            (all().any(|path| path.ends_with(".md")), format!("docs/{}.md", spec.slug()), "README"),
        ];
        for (_, usual, what) in lacking.iter().filter(|(is_listed, ..)| !is_listed) {
            let message = format!("`repo.allowed_new_files` has no file for the module's {what}");
            bound.warnings.push(at(spec, first.line, message).hint(format!("add `{usual}`")));
        }
    }
    let is_bare =
        |text: &str| text.eq_ignore_ascii_case(DNS_NAMESPACE) || text.ends_with("NAMESPACE_DNS");
    if let Some(namespace) = spec.thread_namespace.as_ref().filter(|it| is_bare(&it.text)) {
        let found = "the thread namespace is the bare DNS namespace, which all modules would share";
        let adaptation =
            format!("the module uses `uuid5(NAMESPACE_DNS, \"{}.l9.internal\")`", spec.slug());
        bound.differs((spec, namespace.line), [&namespace.text, found, &adaptation]);
    }
    if let Some(written) =
        spec.root_path.as_ref().filter(|it| it.text.matches(['/', '\\']).count() > 1)
        && spec.root.is_empty()
    {
        bound.extraction.changes.push(ContractChange {
            assumed: format!("the repository is at `{}`", written.text),
            found: "it is the workspace".to_owned(),
            adaptation: "paths start at the workspace's root".to_owned(),
        });
    }
}
