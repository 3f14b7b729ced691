//! A module spec against a repository: its contracts, and what blocks it.

use std::fs;

use provost_core::Error;
use provost_core::module::Mechanism;
use provost_formats::Source;
use provost_formats::module::{self, Workspace};
use provost_gates::module::extract::{Bound, ContextFile, Ground, is_context_file};
use provost_index::store::Index;
use provost_index::tree::Tree;

const SPEC: &str = "\
module: {id: door.bell, name: Door Bell, purpose: Takes rings.}
packet_contract: {emits: [bell.in]}
idempotency: {primary_key: ring_id, durability: in_memory}
interfaces: {inbound: []}
error_policy: {default: fail_fast}
acceptance: {required: [rings]}
repo:
  allowed_new_files: [api/bell.py, tests/test_bell.py, docs/bell.md]
";

const MODELS: (&str, &str) = (
    "memory/substrate_models.py",
    "\
class Base(BaseModel):
    version: int = 1
class PacketMetadata(Base):
    model_config = {'extra': 'allow'}
class PacketProvenance(BaseModel):
    source: str
class PacketEnvelopeIn(Base):
    packet_type: str = Field(..., min_length=1)
    payload: Optional[Dict[str, Any]] = Field(default_factory=dict)
",
);
const SERVICE: (&str, &str) = (
    "memory/substrate_service.py",
    "class MemorySubstrateService:\n    async def write_packet(\n        self, packet,\n    ) -> int: ...\n    def search(self): ...\n",
);
const RIVAL: (&str, &str) =
    ("client/wire.py", "\nclass PacketEnvelopeIn(BaseModel):\n    kind: str\n");

fn bind(spec: &str, files: &[(&str, &str)]) -> Bound {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("repo");
    for (path, text) in files {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        match text.strip_prefix("-> ") {
            Some(target) => std::os::unix::fs::symlink(target, root.join(path)).unwrap(),
            None => fs::write(root.join(path), text).unwrap(),
        }
    }
    let index = Index::open(folder.path().join("index")).unwrap();
    let view = index.refresh(&Tree::folder(&root).unwrap(), &|_| ()).unwrap();
    let pack = files.iter().filter(|(path, _)| is_context_file(path));
    let pack: Vec<_> =
        pack.map(|it| ContextFile { path: it.0.into(), text: it.1.into() }).collect();
    let source = Source::new("spec.yaml", spec.as_bytes()).unwrap();
    let read = module::read(&source, &Workspace { root: &root, has_folder: &|_| false }).unwrap();
    assert_eq!(read[0].blockers, []);
    Ground::new(&view, &pack).bind(&read[0].spec)
}

/// Expects exactly these remarks, each as the beginning of `path:line: message`.
#[track_caller]
fn expect(remarks: &[Error], expected: &[&str]) {
    let told = remarks.iter().map(|it| format!("{}: {}", it.place.as_ref().unwrap(), it.message));
    let told: Vec<_> = told.collect();
    let is_so =
        told.len() == expected.len() && told.iter().zip(expected).all(|(a, b)| a.starts_with(b));
    assert!(is_so, "{told:#?}\nis not {expected:#?}");
}

#[test]
fn models_come_with_their_imports_fields_and_methods() {
    let same = "class PacketEnvelopeIn:\n  version: int\n  packet_type: str\n  payload: dict[str, Any] | None\n";
    let aside = [("tests/fakes.py", RIVAL.1), ("_archived/old.py", RIVAL.1), ("copy.py", same)];
    let Bound { extraction, blockers, warnings } =
        bind(SPEC, &[&[MODELS, SERVICE][..], &aside].concat());
    assert_eq!((blockers, warnings, &extraction.changes), (vec![], vec![], &vec![]));
    let envelope = extraction.model("PacketEnvelopeIn").unwrap();
    assert_eq!(envelope.import(), "from memory.substrate_models import PacketEnvelopeIn");
    let fields = envelope.fields.iter().map(|it| (it.name.as_str(), it.required));
    assert_eq!(
        Vec::from_iter(fields),
        [("version", false), ("packet_type", true), ("payload", false)]
    );
    assert_eq!(
        (envelope.line, envelope.open, extraction.model("PacketMetadata").unwrap().open),
        (7, false, true)
    );
    let service = extraction.model("MemorySubstrateService").unwrap();
    assert_eq!(
        service.methods,
        ["async def write_packet(self, packet) -> int", "def search(self)"]
    );
}

#[test]
fn a_model_that_is_lacking_or_twofold_blocks() {
    let fewer = MODELS.1.replace("PacketProvenance", "Other");
    expect(
        &bind(SPEC, &[(MODELS.0, &fewer), SERVICE]).blockers,
        &["spec.yaml:2: the repository does not define the model `PacketProvenance`"],
    );
    expect(
        &bind(SPEC, &[MODELS, SERVICE, RIVAL]).blockers,
        &[
            "client/wire.py:2: the model `PacketEnvelopeIn` is defined in conflicting ways, here and at memory/substrate_models.py:7",
        ],
    );
    let more = format!(
        "{SPEC}  must_import_and_use: [httpx, memory.substrate_service, law.engine, memory.Gone]\n"
    );
    expect(
        &bind(&more, &[MODELS, SERVICE]).blockers,
        &[
            "spec.yaml:9: the module must use `law.engine`",
            "spec.yaml:9: the repository does not define the model `Gone`",
        ],
    );
    expect(
        &bind(SPEC, &[MODELS, SERVICE, ("api", "-> ../elsewhere")]).blockers,
        &["spec.yaml:8: `api/bell.py` may lead out"],
    );
}

#[test]
fn the_spec_and_the_context_pack_outrank_the_defaults() {
    let extract = format!("# wire.py\n```python{}```\n", RIVAL.1);
    let facts = "Use `from client.wire import PacketEnvelopeIn`, never the one in memory.\n";
    let usual = "from memory.substrate_models import PacketEnvelopeIn\n";
    let named = format!("{SPEC}  must_import_and_use: [client.wire]\n");
    let cases = [
        (SPEC, vec![("repo_facts.md", facts)]),
        (
            SPEC,
            vec![
                (
                    "repo_facts.md",
                    "# Never\nfrom memory.substrate_models import PacketEnvelopeIn\n",
                ),
                ("code_index.md", "| PacketEnvelopeIn | client/wire.py:2 |\n"),
            ],
        ),
        (SPEC, vec![("repo_facts.md", usual), ("pack/wire.py.md", &extract)]),
        (&named, vec![("repo_facts.md", usual)]),
    ];
    for (spec, pack) in cases {
        let bound = bind(spec, &[&[MODELS, SERVICE, RIVAL][..], &pack].concat());
        expect(&bound.blockers, &[]);
        assert_eq!(
            bound.extraction.model("PacketEnvelopeIn").unwrap().module,
            "client.wire",
            "{pack:?}"
        );
        assert_eq!(bound.extraction.changes[0].found, "`PacketEnvelopeIn` at client/wire.py:2");
    }

    let own = [
        ("store.py", "class Envelope:\n  a: int\n"),
        ("repo_facts.md", "from store import Envelope\n"),
        SERVICE,
    ];
    let bound = bind(SPEC, &own);
    expect(&bound.blockers, &[]);
    assert_eq!(bound.extraction.imports[0], "from store import Envelope");

    let stale = bind(SPEC, &[MODELS, SERVICE, ("wire.py.md", &extract)]);
    expect(
        &stale.warnings,
        &["wire.py.md:3: `PacketEnvelopeIn` at memory/substrate_models.py:7 differs"],
    );
}

#[test]
fn idempotency_follows_the_spec_then_the_pack_then_the_code() {
    let cache = ("a.py", "def is_duplicate(id):\n    return id in _seen\n");
    let lookup = (
        "b.py",
        "async def _check_duplicate(id, substrate):\n    return await substrate.search(id)\n",
    );
    let facts = ("repo_facts.md", "## Idempotency\nEvents are looked up in the substrate.\n");
    let silent = SPEC.replace(", durability: in_memory", "");
    let cases = [
        (SPEC, vec![lookup, facts], Some(Mechanism::Cache)),
        (&silent, vec![cache, facts], Some(Mechanism::Substrate)),
        (&silent, vec![lookup], Some(Mechanism::Substrate)),
        (&silent, vec![cache], Some(Mechanism::Cache)),
        (&silent, vec![], Some(Mechanism::Cache)),
        (&silent, vec![cache, lookup], None),
    ];
    for (spec, files, expected) in cases {
        let bound = bind(spec, &[&[MODELS, SERVICE][..], &files].concat());
        assert_eq!(bound.extraction.idempotency.map(|it| it.mechanism), expected, "{files:?}");
        let unclear =
            expected.is_none().then_some("spec.yaml:3: the idempotency mechanism is unclear");
        expect(&bound.blockers, unclear.as_slice());
    }
}

#[test]
fn an_executor_is_derived_from_one_bounded_loop() {
    let spec = SPEC.replace("door.bell", "agent.executor");
    let names = ["Task", "ExecutionResult", "ToolBinding", "ToolCallRequest", "ToolCallResult"];
    let schemas = String::from_iter(names.map(|name| format!("class {name}:\n    tool_id: str\n")));
    let good = "\
class Executor:
    async def run(self, task) -> ExecutionResult:
        while task.iteration < self.max_iterations:
            task.state = RunState.REASONING
            answer = await self.aios.chat(task)
            if answer.is_final:
                break
            for call in answer.calls:
                await self.registry.dispatch(call.tool_id)
";
    let with = |files: &[(&str, &str)]| {
        bind(&spec, &[&[MODELS, SERVICE, ("schemas.py", &schemas)], files].concat())
    };
    let bound = with(&[("core/run.py", good)]);
    expect(&bound.blockers, &[]);
    assert_eq!(bound.extraction.tool_identity.len(), 3);
    let found = bound.extraction.executor.unwrap();
    assert_eq!(
        (&*found.function, found.line, &*found.bound),
        ("Executor.run", 3, "task.iteration < self.max_iterations")
    );
    assert_eq!([found.exits, found.states], [["answer.is_final"], ["RunState.REASONING"]]);

    let endless = good.replace("task.iteration < self.max_iterations", "True");
    let twice =
        [("a.py", good), ("b.py", good), ("repo_facts.md", "The executor loop is in b.py.\n")];
    expect(
        &with(&[]).blockers,
        &["spec.yaml:1: the executor loop is unclear: the repository has no loop"],
    );
    expect(
        &with(&[("a.py", &endless)]).blockers,
        &["a.py:3: the executor loop is unclear: nothing limits"],
    );
    expect(
        &with(&twice[..2]).blockers,
        &[
            "spec.yaml:1: the executor loop is unclear: the repository has several, at a.py:3, b.py:3",
        ],
    );
    assert_eq!(with(&twice).extraction.executor.unwrap().path, "b.py");
}

#[test]
fn tool_name_blocks_as_identity_and_not_for_display() {
    let identity = [
        "tool = self._tools[tool_name]",
        "tool = TOOLS.get(call.tool_name)",
        "tool = TOOLS[call['tool_name']]",
        "ok = call.get('tool_name') in allowed",
        "ok = binding.tool_name == wanted",
        "await registry.dispatch(tool_name, arguments)",
        "await registry.dispatch(tool_name=name)",
        "ok = policy.is_tool_allowed(server, tool_name)",
        "handler = getattr(self, tool_name)",
        "key = call.tool_id or call.tool_name",
        "request = Request(tool_id=tool_name)",
        "schema = {'function': {'name': tool.tool_name}}",
        "by_name = {tool.tool_name: tool for tool in tools}",
        "class ToolCallRequest(BaseModel):\n    tool_name: str",
    ];
    let display = [
        "# tools[tool_name]",
        "text = 'tools[tool_name]'",
        "log.info('called', tool_name=tool.tool_name, known=tool_name in names)",
        "title = f'{tool.tool_name} failed'",
        "shown = tool.tool_name or tool.tool_id",
        "missing = tool_name is None",
        "calls[tool_name] += 1",
        "if tool_name in tool_stats: metrics[tool_name] = tool_stats.get(tool_name)",
        "registry.register(tool_id, tool_name=tool_name)",
        "row = {'name': tool_name, 'tool_name': tool_name}",
        "class ToolBinding(BaseModel):\n    tool_id: str\n    tool_name: str",
    ];
    let (bad, fine) = (identity.join("\n"), display.join("\n"));
    let bound = bind(
        SPEC,
        &[MODELS, SERVICE, ("bad.py", &bad), ("fine.py", &fine), ("tests/test_a.py", &bad)],
    );
    let lines = (1..identity.len()).chain([identity.len() + 1]);
    let expected =
        Vec::from_iter(lines.map(|line| format!("bad.py:{line}: `tool_name` is used as identity")));
    expect(&bound.blockers, &Vec::from_iter(expected.iter().map(String::as_str)));
}
