//! Rule packs: their queries, their faults, the gate, and the pack for L9.

use provost_core::kpi::Kpi;
use provost_core::lane::Lane;
use provost_core::pack::{Pack, breaks};
use provost_formats::Source;
use provost_formats::pack::{self, PackFile};
use provost_gates::Work;
use provost_gates::packs::{Checker, faults};

use crate::trial::{DELETED, Files, Trial, places};

const WEB: &str = include_str!("../../../../examples/packs/web.yaml");

const NO_PRINT: &str = r#"language: python
except: generated
rules:
  - {id: print, message: It prints., fix: log it, query: '((call function: (_) @f) @match (#eq? @f "print"))'}
  - {id: pass, message: it does nothing, severity: Warning, query: (pass_statement) @match}
  - {id: global, message: it is global, paths: src, files: code, query: (global_statement) @match}
"#;

fn read(text: &str) -> provost_core::Result<PackFile> {
    pack::parse(&Source::new("Own.yaml", text.as_bytes())?)
}

/// Each finding in a repository of `files`, as `path:line rule`.
fn found(pack: &Pack, files: Files<'_>) -> Vec<String> {
    let files = files.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().into()));
    let files = provost_gates::packs::Files::from_iter(files);
    let found = Checker::new(pack).unwrap().check(&files, &|| Ok(files.clone())).unwrap();
    found.iter().map(|it| format!("{}:{} {}", it.path, it.line, it.rule)).collect()
}

fn gated(pack: &Pack, base: Files<'_>, change: Files<'_>) -> Vec<Kpi> {
    Trial::on(base).work("lane: t", change, |work| {
        let lane = &Lane { packs: vec![pack.clone()], ..work.lane.clone() };
        let mut kpis = Work { lane, ..work }.measure().unwrap();
        kpis.retain(|kpi| kpi.name.starts_with("pack_"));
        kpis
    })
}

#[test]
fn each_rule_of_l9_catches_a_case_and_lets_a_look_alike_pass() {
    let file = pack::parse(&pack::l9_source().unwrap()).unwrap();
    assert_eq!(faults(&file), []);
    let ids = Vec::from_iter(file.pack.rules.iter().map(|rule| rule.id.clone()));
    assert_eq!(ids[..11], Vec::from_iter((1..=11).map(|number| format!("AP{number}"))));
    for (id, is_bad) in ids.iter().flat_map(|id| [(id, true), (id, false)]) {
        assert!(file.examples.iter().any(|it| it.rule == *id && it.is_bad == is_bad), "{id}");
    }
}

#[test]
fn a_module_in_the_patterns_of_l9_passes_however_it_was_saved() {
    let models = "from pydantic import BaseModel
class PacketEnvelopeIn(BaseModel):
    packet_type: str
    payload: dict
    metadata: dict
    provenance: dict
class Reply(BaseModel):
    ok: bool
    packet_id: str
";
    let test = "import os\nfrom app import Client\nclient = Client(os.getenv('URL'))
def test_thread(thread_id='t-1'):\n    assert client.post().thread_uuid == thread_id\n";
    let module = crate::fixture("l9-module");
    let windows = format!("\u{feff}{}", module.replace('\n', "\r\n"));
    let invented = module.replace("packet_type=", "kind=");
    let files = [
        ("memory/substrate_models.py", models),
        ("memory/__init__.py", "from .substrate_models import Reply\n"),
        ("api/pager.py", &module),
        ("api/windows.py", &windows),
        ("api/invented.py", &invented),
        ("tests/test_pager.py", test),
    ];
    assert_eq!(found(&pack::l9().unwrap(), &files), ["api/invented.py:49 P7-PACKET-FIELD"]);
}

#[test]
fn only_what_a_change_adds_is_held_against_it() {
    let pack = read(NO_PRINT).unwrap().pack;
    let base = [("old.py", "print(1)\n"), ("z.py", "print(2)\n")];
    let change = [
        ("old.py", DELETED),
        ("moved.py", "\nprint( 1 )\n"),
        ("z.py", "print(2)\npass\n"),
        ("copy.py", "print(2)\nglobal a\n"),
        ("src/a.py", "global a\n"),
        ("src/test_a.py", "global a\n"),
        ("generated/a.py", "print(3)\n"),
        ("notes.md", "print(4)\n"),
    ];
    let [errors, warnings] = &gated(&pack, &base, &change)[..] else { panic!("two KPIs") };
    assert_eq!(places(errors), ["copy.py:1", "src/a.py:1"]);
    assert_eq!(errors.evidence[0].text, "print: It prints; log it (`print(2)`)");
    assert!(errors.blocks() && !warnings.blocks());
    assert_eq!(places(warnings), ["z.py:2"]);
}

#[test]
fn no_broken_rule_is_crowded_out_and_no_file_is_too_large_to_count() {
    let (many, huge) = ("print(1)\n".repeat(60), "#".repeat(1 << 20) + "\nprint(1)\n");
    let change = [("a.py", &*many), ("src/b.py", "global a\n"), ("z.py", &*huge)];
    let kpis = gated(&read(NO_PRINT).unwrap().pack, &[("README", "")], &change);
    assert_eq!(
        (kpis[0].value, &*kpis[0].detail),
        (Some(62.0), "it breaks print, global, unchecked")
    );
    assert!(breaks(&kpis[0], "global") && !breaks(&kpis[0], "glob"));
}

#[test]
fn the_gate_looks_for_models_in_files_that_did_not_change() {
    let base = [("models.py", "class Job(BaseModel):\n    job_id: str\n    owner: str\n")];
    let change = [("jobs.py", "def job() -> dict:\n    return {'job_id': '1', 'owner': 'a'}\n")];
    let l9 = pack::l9().unwrap();
    assert!(breaks(&gated(&l9, &base, &change)[0], "AP10"));
    assert!(gated(&l9, &[("README", "")], &change)[0].pass);
}

#[test]
fn every_language_can_have_a_pack() {
    for (language, node, path, code) in [
        ("Rust", "unsafe_block", "a.rs", "fn a() {\n    unsafe {}\n}"),
        ("go", "go_statement", "a.go", "package a\nfunc a() { go b() }"),
        ("java", "null_literal", "A.java", "class A {\n  Object a = null;\n}"),
        ("c", "goto_statement", "a.h", "void a() {\n  goto end;\n}"),
        ("C++", "new_expression", "a.cc", "\nauto a = new A();"),
        ("typescript", "jsx_element", "a.tsx", "\nconst a = <b></b>;"),
        ("javascript", "debugger_statement", "a.MJS", "// debugger\ndebugger;"),
    ] {
        let text =
            format!("language: {language}\nrules: [{{id: r, message: m, query: ({node}) @match}}]");
        let files = [(path, code), ("other.py", code)];
        assert_eq!(found(&read(&text).unwrap().pack, &files), [format!("{path}:2 r")]);
    }
    let web = read(WEB).unwrap();
    assert_eq!(faults(&web), []);
    let files = [("src/a.js", "fetch(1)"), ("src/api/b.tsx", "let a: any = fetch(1)")];
    assert_eq!(found(&web.pack, &files), ["src/a.js:1 no-fetch", "src/api/b.tsx:1 no-any"]);
}

#[test]
fn a_faulty_query_is_named_with_its_line_and_its_fix() {
    let deep = format!("{}(call) @match{}", "(".repeat(9000), ")".repeat(9000));
    for (query, words, hint) in [
        ("(cal) @match", "the grammar has no node `cal`", "did you mean `call`?"),
        ("(call functoin: (_)) @match", "has no field `functoin`", "did you mean `function`?"),
        ("(call (import_statement)) @match", "no tree can have the node", "check its parent"),
        ("(call é) @match", "column 7", "a pattern looks like"),
        ("(call @match", "a bracket is never closed", "balance"),
        ("(call]) @match", "`]` closes nothing", "balance"),
        ("(call)", "marks no node", "write `@match`"),
        ("(call) @match (#eq? @match \"a\")", "outside its pattern", "one pair of parentheses"),
        ("((call) @match (#eq? @mtach \"a\"))", "captured as `@mtach`", "spelling"),
        ("((call) @match (#match? @match \"(\"))", "Invalid regex", "a predicate looks like"),
        ("((call) @match (#insde? @match body))", "no predicate `#insde?`", "`inside?`"),
        ("((call) @match (#inside? @match bodyy))", "no term `bodyy`", "did you mean `body`?"),
        ("((call) @match (#inside? @match))", "wrong arguments", "(#inside? @node TERM)"),
        (&deep, "more than 64 deep", "into a term"),
    ] {
        let text = format!(
            "language: python\nterms:\n  body: (block) @match\nrules:\n  - id: r\n    message: m\n    query: |\n      (await) @match\n      {query}\n"
        );
        let [fault] = &faults(&read(&text).unwrap())[..] else { panic!("one fault in {query}") };
        assert!(fault.message.contains(words), "{fault:?}");
        assert!(fault.hint.as_ref().unwrap().contains(hint), "{fault:?}");
        assert_eq!(fault.place.as_ref().unwrap().line, Some(9), "{fault:?}");
    }
}

#[test]
fn a_faulty_pack_is_refused_with_its_place() {
    let rule = "{id: r, message: m, query: (call) @match";
    let bomb =
        (1..12).map(|n| format!("  - &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(",")));
    for (text, line, words) in [
        (format!("rules:\n  - {rule}}}\n  - {rule}}}"), Some(4), "two rules have the id `r`"),
        (format!("rules:\n  - {rule}, files: test}}"), Some(3), "unknown value `test`"),
        (format!("rules:\n  - {rule}, paths: ../a}}"), Some(3), "leaves the repository"),
        (format!("rules:\n  - {rule},\n     bad: a.b}}"), Some(4), "finds nothing in this bad"),
        (format!("rules:\n  - {rule},\n     good: a()}}"), Some(4), "finds `a()` in a good"),
        ("rules: [{id: 'a: b', message: m, query: q}]".into(), Some(2), "invalid rule id"),
        (
            "terms:\n  a: ((call) @match (#has? @match b))\n  b: ((call) @match (#has? @match b))"
                .into(),
            Some(4),
            "`b`, it is defined by itself",
        ),
        (format!("guidance:\n  - &a0 a\n{}", String::from_iter(bomb)), Some(4), ""),
        (format!("description: {}", "a".repeat(1 << 18)), None, "larger than 256 KiB"),
    ] {
        let fault = match read(&format!("language: python\n{text}\n")) {
            Ok(file) => faults(&file).remove(0),
            Err(fault) => fault,
        };
        assert!(fault.message.contains(words) && fault.hint.is_some(), "{fault:?}");
        assert_eq!(fault.place.as_ref().unwrap().line, line, "{fault:?}");
    }
}
