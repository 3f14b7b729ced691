//! README contracts: what is read from them, and what they then decide.

use provost_core::contract::{Contract, Contracts, Kind, Level, Reach};
use provost_core::scope::Scope;
use provost_formats::contract::{self, Found};

const META: &str = "api/README.meta.yaml";

const TREE: [&str; 12] = [
    "Dockerfile",
    "api/__init__.py",
    "api/auth.py",
    "api/keys/live.pem",
    "api/routes/[id].py",
    "api/server.py",
    "core/kernel.py",
    "docker-compose.yml",
    "docs/architecture.md",
    "docs/on call.md",
    "server.py",
    "tests/test_api.py",
];

const FULL: &str = "\
location: /api/README.md
type: subsystem_readme
metadata: {subsystem: api, module_path: api/, owner: Zoé, last_updated: 2025-12-25}
purpose: |
  The HTTP face.
sections:
  data_models: {required: true, description: Schemas}
  testing: {required: false}
invariants:
  - Ids are UUIDs.
  - Entry point: serve()
ai_collaboration:
  allowed_scopes: [api/routes/**, 'Testing: unit and integration tests']
  restricted_scopes: &both
    - api/server.py
  forbidden_scopes: *both
  protected_files: api/auth.py
  required_pre_reading: [docs/architecture.md, core/kernel.py (20 lines minimum)]
  change_policy: |
    Changes must:
    1. Include unit tests (happy path +
       error cases).
    2. Go behind feature flags (APP_ENABLE_*).
    3. Add regression tests if needed.
";

fn found<T: AsRef<[u8]>>(sources: &[(&str, T)]) -> Found {
    let paths = TREE.into_iter().chain(sources.iter().map(|(path, _)| *path));
    let sources = sources.iter().filter(|(path, _)| contract::is_source(path));
    let sources = sources.map(|(path, text)| ((*path).to_owned(), text.as_ref().to_vec()));
    contract::read(&Vec::from_iter(paths.map(str::to_owned)), sources.collect())
}

#[track_caller]
fn contracts(sources: &[(&str, &str)]) -> Contracts {
    let found = found(sources);
    assert_eq!(found.problems, []);
    found.contracts
}

fn only(path: &str, text: &str) -> Contract {
    contracts(&[(path, text)]).iter().next().unwrap().clone()
}

/// Each clause as its level and its globs, or `?` and the suggestions for prose.
fn clauses(contract: &Contract) -> String {
    let clauses = contract.clauses.iter().map(|clause| match &clause.reach {
        Reach::Paths(scope) => format!("{} {}", clause.level.name(), scope.globs().join(" ")),
        Reach::Prose { suggested } => format!("{} ?{}", clause.level.name(), suggested.join(" ")),
    });
    clauses.collect::<Vec<_>>().join("; ")
}

fn meta(rules: &str) -> String {
    format!("ai_collaboration: {{{rules}}}\n")
}

#[test]
fn a_meta_file_is_read_whole() {
    let contract = only(META, FULL);
    assert_eq!((&*contract.readme, &*contract.folder), ("api/README.md", "api"));
    assert_eq!((contract.kind, contract.owner.as_deref()), (Some(Kind::Subsystem), Some("Zoé")));
    assert_eq!(contract.purpose.as_deref(), Some("The HTTP face."));
    let sections = contract.sections.iter().flatten().map(|it| (it.required, it.line));
    assert_eq!(Vec::from_iter(sections), [(true, 7), (false, 8)]);
    assert_eq!(contract.invariants[1].text, "Entry point: serve()");
    assert_eq!(
        clauses(&contract),
        "allowed api/routes/**; allowed ?tests/**; restricted api/server.py; \
         forbidden api/server.py; protected api/auth.py"
    );
    let reading = contract.pre_reading.iter().map(|it| it.file.as_deref().unwrap());
    assert_eq!(Vec::from_iter(reading), ["docs/architecture.md", "core/kernel.py"]);
    assert_eq!(contract.change_policy.len(), 3);
    let asks = contract.asks;
    assert_eq!(asks.positive_tests, asks.negative_tests);
    assert_eq!(asks.negative_tests.unwrap().place.line, Some(21));
    assert_eq!(asks.feature_flag.unwrap().place.line, Some(23));
    assert_eq!((asks.regression_tests, asks.flag_prefix.as_deref()), (None, Some("APP_ENABLE_")));
}

#[test]
fn a_meta_file_reads_alike_however_it_is_saved_and_spelt() {
    let clean = contracts(&[(META, FULL)]);
    let windows = format!("\u{feff}{}", FULL.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let respelt = FULL
        .replace("ai_collaboration", "AI-Collaboration")
        .replace("_scopes", "scopes")
        .replace("_readme", "Readme")
        .replace("module_path: api/", "modulePath: ./api")
        .replace("required: true", "required: 'Yes'");
    for bytes in [windows.into_bytes(), utf16, respelt.into_bytes()] {
        assert_eq!(found(&[(META, bytes)]).contracts, clean);
    }
}

#[test]
fn paths_are_told_from_prose() {
    for (entry, read) in [
        ("api/keys/", "api/keys"),
        ("/api/keys/**", "api/keys/**"),
        ("api\\keys", "api/keys"),
        ("keys/*.pem", "api/keys/*.pem"),
        ("auth.py", "api/auth.py"),
        ("server.py", "server.py"),
        ("./server.py", "api/server.py"),
        ("../core", "core"),
        ("Dockerfile", "Dockerfile"),
        ("docs/on call.md", "docs/on call.md"),
        ("api/routes/[id].py", "api/routes/[[]id[]].py"),
        ("api/{a,b}/**", "api/{a,b}/**"),
        ("db/migrations", "db/migrations"),
        ("*.pem", "api/**/*.pem"),
        (".env", "api/**/.env .env"),
        ("`auth.py` and `core/` — the entry points", "api/auth.py core"),
        ("Infra: `docker-compose.yml`, `deploy/`", "docker-compose.yml api/**/deploy deploy"),
        ("`core/`, API keys", "core; forbidden ?api/keys/**"),
        ("Infra: docker-compose, authentication", "?docker-compose.yml api/auth.py"),
        ("Kernel entry points: `Kernel.execute()`", "?core/kernel.py"),
        ("Flag logic (`APP_ENABLE_*`)", "?"),
        ("CI/CD", "?"),
        ("`os.system`", "?"),
        ("`core/` (except its comments)", "?core"),
        ("Changes to the signatures in `auth.py`", "?api/auth.py"),
    ] {
        let contract = only(META, &meta(&format!("forbidden_scopes: ['{entry}']")));
        assert_eq!(clauses(&contract), format!("forbidden {read}"), "{entry}");
    }
}

#[test]
fn a_readmes_rules_are_read_in_each_layout() {
    for rules in [
        "### Requires human review\n- `server.py`\n### What Is Forbidden\n❌ **Never modify:**\n- `keys/` (live)",
        "**Restricted:** `server.py`\n**Forbidden:** `keys/`",
        "Restricted scopes:\n\n1. server.py\n\nAI must not edit:\n\n* [keys/](keys) - by hand",
        "- **Never modify without approval**: `server.py`\n- Not allowed:\n  - `keys/`\n- Be brief.",
        "| path | rule |\n|-|-|\n| `server.py` | needs review |\n| `keys/` | forbidden |",
        "### Restricted\n```\nserver.py  # the entry\n```\n### Forbidden\n- [x] `keys/`\n- None",
    ] {
        let readme =
            format!("# API\n\n## AI Usage Rules\n\n{rules}\n\n## More\n\nForbidden: `core/`\n");
        let contract = only("api/README.md", &readme);
        assert_eq!(clauses(&contract), "restricted api/server.py; forbidden api/keys", "{rules}");
    }
    let contract = only("api/README.md", "## AI rules\nProtected:\n- __init__.py\n");
    assert_eq!(clauses(&contract), "protected api/__init__.py");
    assert_eq!(contract.clauses[0].said.place.to_string(), "api/README.md:3");
}

#[test]
fn a_readmes_prose_binds_nothing() {
    for text in [
        "## Working with AI\nDo not break `api/server.py`. Add happy path tests.\n- Never edit `core/` blindly.",
        "## AI rules\nDo not run: `core/kernel.py`\n\nForbidden commands: `./deploy.sh`",
        "## AI rules\nForbidden: `../../outside`, `api/[`",
        "## AI features\nForbidden: `core/`",
        "```\n## AI rules\nForbidden: `core/`\n```",
    ] {
        let contracts = contracts(&[("README.md", text)]);
        assert!(TREE.iter().all(|path| contracts.charter().rule(path).is_none()), "{text}");
        assert!(contracts.asks(&TREE).is_empty(), "{text}");
    }
    assert!(contracts(&[("vendor/x/README.meta.yaml", "[")]).is_empty());
}

#[test]
fn the_nearest_contract_wins_and_lifts_no_ban() {
    use Level::{Allowed, Forbidden, Protected, Restricted};
    let root = "metadata: {owner: root}\n".to_owned()
        + &meta(
            "restricted_scopes: [api/, tests/], forbidden_scopes: [api/keys/], \
             protected_files: [api/auth.py]",
        );
    let api = meta(
        "allowed_scopes: [api/**, tests/**], forbidden_scopes: [api/server.py, core/, Dockerfile]",
    );
    let core = "metadata: {owner: core}\n".to_owned() + &meta("restricted_scopes: [kernel.py]");
    let all = [("README.meta.yaml", &*root), (META, &api), ("core/README.meta.yaml", &core)];
    let charter = contracts(&all).charter();
    for (path, expected) in [
        ("api/routes/new.py", Some((Allowed, "root"))),
        ("api/keys/live.pem", Some((Forbidden, "root"))),
        ("api/auth.py", Some((Protected, "root"))),
        ("api/server.py", Some((Forbidden, "root"))),
        ("tests/test_api.py", Some((Restricted, "root"))),
        ("Dockerfile", Some((Forbidden, "root"))),
        ("core/kernel.py", Some((Restricted, "core"))),
        ("apiary.py", None),
    ] {
        let ruling = charter.rule(path).map(|it| (it.level, it.owner.as_deref().unwrap()));
        assert_eq!(ruling, expected, "{path}");
    }
}

#[test]
fn loosening_is_told_from_tightening() {
    const ROOT: &str = "README.meta.yaml";
    let old = "restricted_scopes: [api/server.py], requires: [feature_flag]";
    let before = contracts(&[(ROOT, &meta(old))]);
    for (root, api, loosened) in [
        (old, "allowed_scopes: [api/routes/, tests/]", None),
        ("forbidden_scopes: [api/], requires: [feature_flag]", "", None),
        (old, "allowed_scopes: [api/**]", Some(META)),
        ("restricted_scopes: [api/auth.py], requires: [feature_flag]", "", Some(ROOT)),
        ("restricted_scopes: [api/server.py]", "", Some(ROOT)),
    ] {
        let after = contracts(&[(ROOT, &meta(root)), (META, &meta(api))]);
        assert_eq!(
            before.loosened_in(&after).first().map(String::as_str),
            loosened,
            "{root} {api}"
        );
    }
}

#[test]
fn an_agent_hears_of_the_contracts_that_its_scope_can_meet() {
    let contracts = contracts(&[(META, FULL), ("core/README.meta.yaml", "invariants: [No I/O.]")]);
    let scope = |glob: &str| Scope::try_from(vec![glob.to_owned()]).unwrap();
    assert_eq!(contracts.briefing("", &scope("docs")), None);
    assert_eq!(
        contracts.briefing("", &scope("core/*.py")).unwrap(),
        "The contract of core (core/README.meta.yaml).\nKeep these invariants:\n- No I/O."
    );
    let all = contracts.briefing("Fix core/kernel.py", &Scope::default()).unwrap();
    assert!(
        all.starts_with("The contract of core") && all.contains("Never change:\n- api/server.py")
    );
    let checklist = contracts.checklist(&["core/kernel.py"]);
    assert_eq!(checklist[0].to_string(), "core/README.meta.yaml:1: invariant: No I/O.");
    assert_eq!(checklist.len(), 1);
}

#[test]
fn a_faulty_meta_file_is_refused_with_its_place() {
    let layer = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9));
    let bomb = "l0: &l0 [x]\n".to_owned() + &String::from_iter((1..12).map(layer));
    let rules = |line: &str| format!("type: root_readme\nai_collaboration:\n  {line}\n");
    for (text, line, words) in [
        (rules("forbiden_scopes: [api]"), Some(3), "did you mean `forbidden_scopes`"),
        (rules("forbidden_scopes: [../../etc/x.key]"), Some(3), "leaves the repository"),
        (rules("forbidden_scopes: ['api/[*']"), Some(3), "not a valid glob"),
        (rules("requires: [negative_test]"), Some(3), "did you mean `negative_tests`"),
        ("ai_colaboration: {}".to_owned(), Some(1), "did you mean `ai_collaboration`"),
        ("\nai_collaboration: [api]".to_owned(), Some(2), "has to hold keys"),
        ("type: subsytem_readme".to_owned(), Some(1), "did you mean `subsystem_readme`"),
        ("metadata:\n  module_path: ../..".to_owned(), Some(2), "leaves the repository"),
        ("sections:\n  a: {required: perhaps}".to_owned(), Some(2), "true or false"),
        ("just words".to_owned(), Some(1), "has to hold keys"),
        ("#".repeat(300_000), None, "256 KiB"),
    ] {
        let [fault] = &found(&[(META, &text)]).problems[..] else { panic!("{text}") };
        assert!(format!("{fault} {:?}", fault.hint).contains(words), "{fault:?}");
        assert_eq!(fault.place.as_ref().unwrap().line, line, "{fault:?}");
    }
    for text in [bomb, "a: [\n".to_owned(), "[".repeat(100_000)] {
        let place = found(&[(META, text)]).problems.remove(0).place.unwrap();
        assert!(place.path.ends_with(META) && place.line.is_some());
    }
}

#[test]
fn only_a_fault_that_may_hide_a_ban_or_a_requirement_stops_a_run() {
    let huge = |last: &str| format!("{}\n{last}", "#".repeat(300_000));
    for (text, stops) in [
        ("ai_collaboration: {forbiden_scopes: [api]}", true),
        ("ai_collaboration: {forbidden_scopes: ['api/[*']}", true),
        ("ai_collaboration: {requires: [negative_test]}", true),
        ("ai_collaboration: [api]", true),
        ("ai_colaboration: {}", true),
        ("Forbidden-Scopes: [api\n", true),
        (&huge("protected_files: [api]"), true),
        (&huge("title: API"), false),
        ("title: [API\n", false),
        ("- of\n- another tool", false),
        ("type: guide", false),
        ("location: ../../README.md", false),
        ("sections: {a: {required: perhaps}}", false),
        ("invariant: Ids are UUIDs.", false),
        ("ai_collaboration: {allowed_scopes: ['api/[*']}", false),
    ] {
        let Found { problems, obstacles, .. } = found(&[(META, text)]);
        assert_eq!((problems.len(), obstacles.len()), (1, usize::from(stops)), "{text:.60}");
    }
    let rest = found(&[(META, "type: guide\nforbidden_scopes: [api/keys/**]")]).contracts;
    assert_eq!(rest.charter().rule("api/keys/live.pem").unwrap().level, Level::Forbidden);
}

#[test]
fn an_empty_meta_file_is_no_contract() {
    for text in ["", "\u{feff}\r\n", "# To be written.\n", "---\n"] {
        let Found { contracts, problems, warnings, .. } = found(&[(META, text)]);
        assert!(contracts.is_empty() && problems.is_empty(), "{text:?}");
        assert!(warnings[0].message.contains("is empty"), "{text:?}");
    }
}
