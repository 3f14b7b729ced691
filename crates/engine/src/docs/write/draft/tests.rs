use std::collections::BTreeMap;

use provost_core::writing::Writing;
use provost_formats::templates::Templates;
use provost_gates::docs::{Project, Template};

use crate::docs::write::survey::Survey;

const CODE: &str = "import os\n\ndef pay(cents: int):\n    os.getenv('PAY_KEY')\n";
const META: &str = "type: subsystem_readme\nsections:\n  overview: {required: true}\n  \
                    apisurface: {required: true}\n  testing: {required: false}\n";

/// The draft of `pay/README.md`, which is `saved`.
fn draft(saved: &[u8], meta: &str) -> String {
    let files = [("pay/card.py", CODE), ("pay/README.meta.yaml", meta), ("pay/README.md", "")];
    let texts = BTreeMap::from(files.map(|(path, text)| (path.to_owned(), text.to_owned())));
    let paths = Vec::from_iter(texts.keys().cloned());
    let sources = vec![("pay/README.meta.yaml".to_owned(), meta.into())];
    let survey = Survey {
        contracts: provost_formats::contract::read(&paths, sources).contracts,
        project: Project::new([], texts),
        templates: Templates::builtin().unwrap(),
        writing: Writing::default(),
        paths: paths.into_iter().collect(),
        subsystems: BTreeMap::new(),
        test: None,
    };
    survey.draft("pay/README.md", saved).unwrap().remove("pay/README.md").unwrap()
}

/// Its lines, with `?` for a request and the name for a block of facts.
fn sketch(draft: &str) -> String {
    let mut is_in_block = false;
    let lines = draft.lines().filter_map(|line| {
        let was_in_block = is_in_block;
        let name = line.strip_prefix("<!-- provost:facts ").and_then(|it| it.split(' ').next());
        is_in_block = name.is_some() || is_in_block && !line.starts_with("<!-- /");
        let shown = if line.contains("provost:write") { "?" } else { name.unwrap_or(line) };
        (!was_in_block && !line.is_empty()).then_some(shown)
    });
    Vec::from_iter(lines).join("|")
}

#[test]
fn a_draft_adds_only_what_is_lacking_and_settles_at_once() {
    for (saved, wanted) in [
        (
            "",
            "# Pay Subsystem|## Subsystem Overview|?|## API Surface (Public)|?|api|## Variables|variables",
        ),
        (
            "# Pay\nSet PAY_KEY.\n## API surface\nCall it.",
            "# Pay|Set PAY_KEY.|## Subsystem Overview|?|## API surface|Call it.",
        ),
        (
            "# Pay\n\nOverview\n--------\n## 2. API Surface\n### pay\nPAY_KEY\n",
            "# Pay|Overview|--------|?|## 2. API Surface|### pay|PAY_KEY",
        ),
        (
            "# PAY_KEY\n```\n## Overview\n```\n",
            "# PAY_KEY|```|## Overview|```|## Subsystem Overview|?|## API Surface (Public)|?|api",
        ),
    ] {
        let first = draft(saved.as_bytes(), META);
        assert_eq!(sketch(&first), wanted, "{first}");
        assert_eq!(draft(first.as_bytes(), META), first);
    }
}

#[test]
fn a_meta_file_may_name_its_own_sections() {
    let meta = "sections:\n  config: {required: false}\n  overview: {required: true, heading: Why}\n  \
                known_risks: {required: true, description: What --> breaks}\n";
    let draft = draft(b"# Pay\n## Configuration\nLittle.\n", meta);
    assert_eq!(
        sketch(&draft),
        "# Pay|## Configuration|Little.|variables|## Why|?|## Known risks|?"
    );
    assert!(draft.contains(r"provost:write What --\> breaks -->"), "{draft}");
}

#[test]
fn facts_are_renewed_unless_a_person_has_edited_them() {
    let fresh = draft(b"", META);
    let start = fresh.find("<!-- provost:facts api").unwrap();
    let end = fresh.find("\n\n## Variables").unwrap();
    let stale = provost_gates::kept::block("api", "- `old()`");
    assert_eq!(draft([&fresh[..start], &stale, &fresh[end..]].concat().as_bytes(), META), fresh);
    for kept in [fresh.replace("- `def", "- Slow: `def"), fresh.replace("- `def", "*   `def")] {
        assert_ne!(kept, fresh);
        assert_eq!(draft(kept.as_bytes(), META), kept);
    }
}

#[test]
fn a_file_keeps_its_line_endings_and_its_byte_order_mark() {
    let saved = "# Café\n\n## Overview\n\nPays.\n";
    let (plain, windows) =
        (draft(saved.as_bytes(), META), |it: &str| format!("\u{feff}{}", it.replace('\n', "\r\n")));
    assert_eq!(draft(windows(saved).as_bytes(), META), windows(&plain));
    let wide = Vec::from_iter(windows(saved).encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(draft(&wide, META), plain);
}

#[test]
fn the_templates_have_the_sections_that_are_checked() {
    let Templates { root, subsystem, pages, lists } = Templates::builtin().unwrap();
    for (parts, template) in [(&root, Template::Root), (&subsystem, Template::Subsystem)] {
        let headings = Vec::from_iter(template.sections().iter().map(|it| it.heading));
        assert_eq!(Vec::from_iter(parts.iter().map(|it| it.heading.as_str())), headings);
    }
    let parts = root.iter().chain(&subsystem).chain(pages.iter().flat_map(|it| &it.parts));
    let reasons = pages.iter().flat_map(|it| it.when.iter().flatten());
    for name in parts.flat_map(|it| &it.facts).chain(reasons) {
        let is_worded = crate::docs::write::facts::WORDED.iter().any(|(own, _)| own == name);
        assert!(is_worded || lists.contains_key(name), "{name}");
    }
}
