//! Module specs: every dialect gives the same module, and every fault has its line.

use std::path::Path;

use provost_core::module::{Auth, Dialect, Mechanism, ModuleSpec};
use provost_core::{Error, Result};
use provost_formats::Source;
use provost_formats::module::{self, Read, Workspace};

const NESTED: &str = "\
module:
  id: door.bell
  name: Door Bell
  purpose: >
    Takes the rings
    of a bell.
  repo:
    root_path: l9/
    allowed_new_files: [api/bell.py, tests/test_bell.py]
  interfaces:
    inbound:
      - POST /bell/rings
  policies:
    auth_and_verification: {mode: hmac_sha256}
    idempotency:
      enabled: true
      primary_key: ring_id
    error_policy:
      invalid_signature: return_401
      aios_failure: n/a
  acceptance:
    required:
      - A ring isn't lost
";

const FLAT: &str = "\
module:
  id: door.bell
  name: Door Bell
purpose: Takes the rings of a bell.
repo:
  root_path: /Users/someone/Projects/L9
  allowed_new_files:
    - api/bell.py
    - tests/test_bell.py
interfaces:
  inbound:
    - {name: rings, method: post, route: /bell/rings, auth: hmac-sha256}
idempotency:
  dedupe_key: {primary: ring_id}
error_policy:
  default: best_effort
  invalid_signature: {status: 401, action: reject}
  aios_failure: {status: 0, action: Not applicable, log: N/A}
acceptance:
  required:
    - {criterion: No loss, test: test_a_ring_isnt_lost}
  forbidden:
    - Uses tool_name for lookup
";

const METADATA: &str = "\
schema_version: 2.6.0
metadata:
  module_id: door.bell
  name: Door Bell
  description: Takes the rings of a bell.
repo:
  allowed_new_files: [./api/bell.py, 'tests\\test_bell.py']
interfaces:
  inbound:
  - {name: rings, method: POST, route: /bell/rings, auth: HMAC-SHA256}
idempotency:
  pattern: ring_id
error_policy:
  categories:
    invalid_signature: {status: '401', action: reject}
acceptance:
  positive: [a_ring_isnt_lost]
something_else: {of: its own}
";

fn read_source(source: &Source) -> Result<Vec<Read>> {
    let has_folder = |folder: &str| ["services", "services/bell"].contains(&folder);
    module::read(source, &Workspace { root: Path::new("/home/me/depot"), has_folder: &has_folder })
}

fn read(name: &str, text: &str) -> Result<Vec<Read>> {
    read_source(&Source::new(name, text.as_bytes()).unwrap())
}

fn told(error: &Error) -> String {
    let line = error.place.as_ref().unwrap().line.unwrap();
    format!("{line}: {} / {}", error.message, error.hint.as_ref().unwrap())
}

/// `FLAT` with one change.
#[track_caller]
fn changed(old: &str, new: &str) -> Read {
    assert!(FLAT.contains(old), "{old}");
    read("a.yaml", &FLAT.replace(old, new)).unwrap().remove(0)
}

#[track_caller]
fn is_the_bell(Read { spec, blockers, .. }: &Read) {
    assert_eq!(blockers, &[]);
    assert_eq!(
        [&spec.id, &spec.name, &spec.purpose],
        ["door.bell", "Door Bell", "Takes the rings of a bell."]
    );
    assert_eq!(Vec::from_iter(spec.new_files()), ["api/bell.py", "tests/test_bell.py"]);
    let [way_in] = &spec.inbound[..] else { panic!("{:?}", spec.inbound) };
    assert_eq!(
        (way_in.method.as_deref(), way_in.route.as_deref(), &way_in.auth),
        (Some("POST"), Some("/bell/rings"), &Auth::HmacSha256)
    );
    assert_eq!(spec.idempotency.as_ref().unwrap().key, "ring_id");
    let errors = spec.errors.iter().map(|it| (it.name.as_str(), it.status));
    assert_eq!(Vec::from_iter(errors), [("invalid_signature", Some(401))]);
    assert_eq!(
        Vec::from_iter(spec.acceptance.iter().map(|it| &it.test)),
        ["test_a_ring_isnt_lost"]
    );
    assert_eq!(spec.tool_name_uses, []);
}

#[test]
fn three_dialects_give_one_module_however_they_were_saved() {
    for (text, dialect) in
        [(NESTED, Dialect::Nested), (FLAT, Dialect::Flat), (METADATA, Dialect::Metadata)]
    {
        let modules = crate::reads_alike(read_source, text);
        is_the_bell(&modules[0]);
        assert_eq!(
            (modules.len(), modules[0].spec.dialect, &*modules[0].spec.text),
            (1, dialect, text)
        );
    }
    is_the_bell(&changed("allowed_new_files", "Allowed-New-Files"));
    is_the_bell(&changed(
        "  invalid_signature: {status: 401, ",
        "  invalid_signature: {<<: {status: 401}, ",
    ));
}

#[test]
fn a_file_may_hold_several_in_any_wrapping() {
    let indented = |text: &str| text.trim_end().replace('\n', "\n    ");
    let (head, tail) = FLAT.split_at(FLAT.find("interfaces:").unwrap());
    let cases = [
        ("a.yaml", format!("{NESTED}---\n{METADATA}"), [2, 27]),
        ("a.yaml", format!("{FLAT}{FLAT}"), [2, 25]),
        ("a.yml", format!("modules:\n  - {}\n  - {}\n", indented(FLAT), indented(NESTED)), [3, 26]),
        ("a.md", format!("# Two\n\nBare YAML follows.\n\n{NESTED}---\n{FLAT}"), [6, 30]),
        ("a.md", format!("---\n{FLAT}---\n# More\n~~~YAML\n{METADATA}~~~\n"), [3, 30]),
        (
            "a.md",
            format!(
                "```yaml\n{head}```\n## Rest\n```\n{tail}```\n```yaml\n[odd\n```\n- ~\n    ```yml\n    {}\n    ```",
                indented(NESTED)
            ),
            [3, 35],
        ),
    ];
    for (name, text, lines) in cases {
        let modules = read(name, &text).unwrap();
        modules.iter().for_each(is_the_bell);
        assert_eq!(Vec::from_iter(modules.iter().map(|it| it.spec.line)), lines, "{text}");
        assert!(modules.iter().all(|it| it.spec.text.matches("door.bell").count() == 1), "{text}");
    }
    for other in
        ["", "metadata: {name: pod}\nspec: {}\n", "policies: [{id: a}]\n", "modules: [a, b]\n"]
    {
        assert_eq!(read("a.yaml", other).unwrap(), []);
    }
}

#[test]
fn a_blocker_has_its_line_and_its_fix() {
    let cases = [
        ("  id: door.bell\n", "", "1: missing key `module.id` / add it"),
        ("door.bell", "../bell", "2: `../bell` cannot be a module's id"),
        ("door.bell", "{{module_id}}", "2: this is a blank template"),
        ("  name: Door Bell", "  name:", "3: missing key `module.name` / give it a value"),
        ("purpose:", "goal:", "1: missing key `module.purpose`"),
        (
            "new_files",
            "new_fils",
            "7: missing key `repo.allowed_new_files` / `allowed_new_fils` is here",
        ),
        ("api/bell.py", "api/{{module}}.py", "8: `api/{{module}}.py` still has a placeholder"),
        ("api/bell.py", "../bell.py", "8: `../bell.py` leads out of the workspace"),
        ("api/bell.py", "/etc/bell.py", "8: `/etc/bell.py` leads out of the workspace"),
        ("api/bell.py", ".git/hooks/pre-commit", "8: `.git/hooks/pre-commit` leads into git's"),
        ("api/bell.py", "api/*.py", "8: `api/*.py` is a folder or a pattern"),
        (
            "/Users/someone/Projects/L9",
            "L9/../..",
            "6: `repo.root_path` is `L9/../..`, which leads out",
        ),
        ("new_files", "modified_files", "5: missing key `repo.allowed_new_files` / add it"),
        ("  inbound:", "  outbound:", "10: missing key `interfaces.inbound` / add it"),
        ("idempotency:", "other:", "1: missing key `idempotency`"),
        (
            "dedupe_key: {primary: ring_id}",
            "enabled: true",
            "13: the idempotency mechanism is unclear",
        ),
        ("ring_id", "TBD", "13: the idempotency mechanism is unclear"),
        (
            "ring_id}",
            "ring_id}\n  durability: somewhere",
            "15: the idempotency mechanism is unclear",
        ),
        ("error_policy:", "errors:", "1: missing key `error_policy`"),
        ("401", "4010", "17: `4010` is not an HTTP status"),
        ("  required:", "  wished:", "19: missing key `acceptance.required`"),
    ];
    for (old, new, expected) in cases {
        let blockers = Vec::from_iter(changed(old, new).blockers.iter().map(told));
        assert!(
            matches!(&blockers[..], [one] if one.starts_with(expected)),
            "{new}: {blockers:#?}"
        );
    }
    let outline = read("a.yaml", "# Short\nmodule_block:\n  module_id: door.bell\n").unwrap();
    assert!(told(&outline[0].blockers[0]).starts_with("2: `module_block` is an outline"));
}

#[test]
fn root_path_maps_into_the_workspace() {
    let cases = [
        ("/L9", ""),
        (".", ""),
        ("/", ""),
        ("/etc", ""),
        ("~/code/depot", ""),
        ("C:\\code\\L9\\services", "services"),
        ("/home/me/depot/apps/new", "apps/new"),
        ("/services/bell", "services/bell"),
        ("l9/services/bell/", "services/bell"),
        ("apps/new", "apps/new"),
    ];
    for (written, root) in cases {
        let ModuleSpec { root: found, allowed_new_files, .. } =
            changed("/Users/someone/Projects/L9", written).spec;
        assert_eq!(found, root, "{written}");
        assert_eq!(
            allowed_new_files[0].text,
            format!("{root}/api/bell.py").trim_start_matches('/')
        );
    }
    is_the_bell(&changed("api/bell.py", "/Users/someone/Projects/L9/api/bell.py"));
}

#[test]
fn idempotency_is_read_in_each_dialects_words() {
    let cases = [
        ("{enabled: false}", None),
        ("{pattern: none, source: none, durability: none}", None),
        ("event_id", Some(("event_id", None))),
        ("{pattern: event_id, durability: none}", Some(("event_id", Some(Mechanism::Cache)))),
        ("{key: [a, b], durability: in_memory}", Some(("a + b", Some(Mechanism::Cache)))),
        (
            "{pattern: substrate_lookup, source: header}",
            Some(("header", Some(Mechanism::Substrate))),
        ),
        (
            "{pattern: id, durability: none, check_method: substrate_search, cache_ttl_seconds: 60}",
            Some(("id", Some(Mechanism::Both))),
        ),
    ];
    for (written, expected) in cases {
        let Read { spec, blockers, .. } =
            changed("\n  dedupe_key: {primary: ring_id}", &format!(" {written}"));
        assert_eq!(blockers, [], "{written}");
        assert_eq!(
            spec.idempotency.as_ref().map(|it| (&*it.key, it.mechanism)),
            expected,
            "{written}"
        );
    }
}

#[test]
fn tool_name_counts_only_as_identity() {
    let inbound = "- {name: rings, method: post, route: /bell/rings, auth: hmac-sha256}";
    let cases = [
        (inbound, "- 'tools.get(tool_name: str) -> Tool'", Some(12)),
        (inbound, "- name: get\n      signature: '(tool_name: str)'", Some(13)),
        ("ring_id", "thread_id + tool_name", Some(14)),
        ("purpose: Takes", "purpose: >\n  Rings.\n  Dispatches by tool_name. Takes", Some(6)),
        ("repo:", "standards: {identity: {canonical_identifier: tool_name}}\nrepo:", Some(5)),
        (inbound, "- 'tools.add(tool_id: str, tool_name: str)'", None),
        ("repo:", "# Look up by tool_name\nnotes: [Never use tool_name for lookup]\nrepo:", None),
        ("repo:", "observability: {required_logs: [{event: a, fields: [tool_name]}]}\nrepo:", None),
    ];
    for (old, new, line) in cases {
        let lines = changed(old, new).spec.tool_name_uses.into_iter().map(|it| it.line);
        assert_eq!(Vec::from_iter(lines), Vec::from_iter(line), "{new}");
    }
}

#[test]
fn only_a_module_with_packets_needs_their_models() {
    let models =
        |new: &str| Vec::from_iter(changed("repo:", new).spec.models.into_iter().map(|it| it.text));
    assert_eq!(
        models("notes_for_generators: [Use PacketEnvelopeIn for all packets]\nrepo:"),
        [""; 0]
    );
    assert_eq!(
        models("models: [Ring]\npacket_contract: {emits: [bell.in]}\nrepo:"),
        ["Ring", "PacketEnvelopeIn", "PacketMetadata", "PacketProvenance"]
    );
}

#[test]
fn a_malformed_or_swollen_file_is_refused_at_its_line() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    let bomb = "a0: &a0 x\n".to_owned() + &String::from_iter((1..30).map(level));
    let long = format!("a: &a {}\nb: [{}]\n", "x".repeat(100_000), "*a,".repeat(100));
    let cases = [
        ("a.yaml", bomb, "6: with its aliases written out"),
        ("a.yaml", long, "2: with its aliases written out"),
        ("a.yaml", "a: &a [*a]".to_owned(), "1: this alias is inside"),
        ("a.yaml", "[".repeat(100) + &"]".repeat(100), "1: it is nested more than 64 deep"),
        ("a.yaml", "#".repeat(module::MOST_BYTES + 1), "1: the file is larger than 1 MiB"),
        ("a.yaml", "module: {id: a}\n".repeat(101), "101: the file defines more than 100"),
        (
            "a.md",
            "# A\n```yaml\nmodule:\n  id: a\n name: b\n```\n".to_owned(),
            "5: this is not valid YAML",
        ),
    ];
    for (name, text, expected) in cases {
        let error = told(&read(name, &text).unwrap_err());
        assert!(error.starts_with(expected), "{error}");
    }
}
