//! The gates of a module that run none of its code, on a sound webhook with one fault at a time.

use std::collections::BTreeMap;
use std::path::Path;

use provost_core::Result;
use provost_core::module::{Extraction, Model, ModuleSpec, Said};
use provost_core::pack::Pack;
use provost_gates::Work;
use provost_gates::module::{Measured, inspect};
use serde_json::json;

use crate::trial::{DELETED, Trial};

pub(crate) const ADAPTER: &str = "api/parcel_adapter.py";
pub(crate) const ROUTE: &str = "api/routes/parcel.py";
pub(crate) const INGEST: &str = "memory/parcel_ingest.py";
pub(crate) const TESTS: &str = "tests/test_parcel_webhook.py";
pub(crate) const README: &str = "docs/parcel_webhook.md";

/// A path, a text in that file, and what replaces it. An empty text stands for the file's end.
pub(crate) type Edit<'a> = (&'a str, &'a str, &'a str);
type Gates = fn(&Work<'_>, &ModuleSpec, &Extraction, &Pack) -> Result<Measured>;

/// The repository and the module that `module build` is tested with.
pub(crate) struct Parcel {
    pub(crate) trial: Trial,
    pub(crate) spec: ModuleSpec,
    pub(crate) gates: Gates,
    files: BTreeMap<String, String>,
}

impl Parcel {
    /// With `edits` made to the base.
    pub(crate) fn on(edits: &[Edit<'_>]) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../provost/tests/it/full/module");
        let mut files = edited(files_in(&folder.join("repo")), edits);
        let trial = Trial::on(&borrowed(&files));
        files.extend(files_in(&folder.join("good")));
        Self { trial, spec: spec(), gates: inspect, files }
    }

    pub(crate) fn measure(&self, edits: &[Edit<'_>]) -> Measured {
        let model = |name: &str| Model {
            name: name.to_owned(),
            module: "memory.substrate_models".to_owned(),
            path: "memory/substrate_models.py".to_owned(),
            ..Model::default()
        };
        let models = ["PacketEnvelopeIn", "PacketMetadata"].map(model).into();
        let extraction = Extraction { models, ..Extraction::default() };
        let pack = provost_formats::pack::l9().unwrap();
        let files = edited(self.files.clone(), edits);
        let measure = |work: Work<'_>| (self.gates)(&work, &self.spec, &extraction, &pack);
        self.trial.work("kpis: [stubs_added]", &borrowed(&files), measure).unwrap()
    }

    /// Each of `wanted` is a KPI's name and a part of its finding. There must be no other finding.
    #[track_caller]
    pub(crate) fn check(&self, edits: &[Edit<'_>], wanted: &[(&str, &str)]) -> Measured {
        let measured = self.measure(edits);
        let failing = measured.kpis.iter().filter(|kpi| kpi.blocks());
        let found =
            failing.flat_map(|kpi| kpi.evidence.iter().map(|it| (&kpi.name, it.to_string())));
        let found = Vec::from_iter(found);
        let mut pairs = found.iter().zip(wanted);
        let is_right =
            pairs.all(|(found, wanted)| found.0 == wanted.0 && found.1.contains(wanted.1));
        assert!(is_right && found.len() == wanted.len(), "{found:#?}\nwanted {wanted:#?}");
        measured
    }
}

fn spec() -> ModuleSpec {
    let tests = [
        "test_valid_event_is_stored",
        "test_duplicate_is_stored_once",
        "test_thread_is_deterministic",
        "test_invalid_signature_rejected",
        "test_stale_timestamp_rejected",
        "test_storage_failure_is_logged",
    ];
    let spec = json!({
        "path": "spec.yaml",
        "allowed_new_files": ([ADAPTER, ROUTE, INGEST, TESTS, README].map(said)),
        "allowed_modified_files": [said("api/server.py")],
        "inbound": [{"route": "/parcel/events", "auth": "hmac_sha256"}],
        "environment": [{"name": "PARCEL_SIGNING_SECRET", "required": true}],
        "idempotency": {"key": "event_id"},
        "errors": [
            {"name": "invalid_signature", "status": 401, "log": "parcel_signature_invalid"},
            {"name": "stale_timestamp", "status": 401, "log": "warning"},
            {"name": "storage_failure", "status": 200},
        ],
        "log_events": [said("parcel_event_stored"), said("parcel_event_duplicate")],
        "acceptance": tests.map(|test| json!({"test": test})),
    });
    serde_json::from_value(spec).unwrap()
}

fn files_in(folder: &Path) -> BTreeMap<String, String> {
    let (mut files, mut waiting) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = waiting.pop() {
        if path.is_file() {
            let name = path.strip_prefix(folder).unwrap().display().to_string();
            files.insert(name, std::fs::read_to_string(path).unwrap());
        } else if !path.ends_with("__pycache__") {
            waiting.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        }
    }
    files
}

fn edited(mut files: BTreeMap<String, String>, edits: &[Edit<'_>]) -> BTreeMap<String, String> {
    for &(path, old, new) in edits {
        let text = files.entry(path.to_owned()).or_default();
        assert!(text.contains(old), "{path} has no {old:?}");
        *text = match (old, new) {
            (_, DELETED) => DELETED.to_owned(),
            ("", _) => format!("{text}{new}"),
            _ => text.replace(old, new),
        };
    }
    files
}

fn borrowed(files: &BTreeMap<String, String>) -> Vec<(&str, &str)> {
    files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect()
}

fn said(text: &str) -> Said {
    Said { text: text.to_owned(), line: 1 }
}

#[test]
fn the_evidence_table_is_read_from_the_assertions() {
    let more = r#"
def check_agent(packet):
    agent = packet.metadata.agent
    assert agent == "parcel_adapter", packet.provenance

class TestMore:
    def test_through_a_function(self):
        check_agent(stored())

    async def test_mock(self, store):
        store.write_packet.assert_awaited_once()
        assert store.write_packet.call_args.args[0].payload.get("stage") == json.dumps(1)

def test_validator(validator):
    is_valid = validator.is_signed(b"", "", "")
    assert not is_valid
    with pytest.raises(ValidationError):
        ParcelEvent()
"#;
    let proof = Parcel::on(&[]).check(&[(TESTS, "", more)], &[]).proof;
    let rows = proof.tests.iter();
    let rows = rows
        .map(|it| format!("{} | {} | {}", it.test, it.contracts.join(", "), it.fields.join(", ")));
    assert_eq!(
        Vec::from_iter(rows),
        [
            "test_valid_event_is_stored | HTTP response, MemorySubstrateService, PacketEnvelopeIn | status_code, packets, packet_type, payload.stage, metadata.agent",
            "test_duplicate_is_stored_once | ParcelReceipt, MemorySubstrateService | stored, packets",
            "test_thread_is_deterministic | PacketEnvelopeIn | thread_id",
            "test_invalid_signature_rejected | HTTP response, MemorySubstrateService | status_code, packets",
            "test_stale_timestamp_rejected | HTTP response, MemorySubstrateService | status_code, packets",
            "test_storage_failure_is_logged | HTTP response, ParcelReceipt | status_code, stored, event",
            "TestMore.test_through_a_function | PacketEnvelopeIn | metadata.agent",
            "TestMore.test_mock | MemorySubstrateService, PacketEnvelopeIn | write_packet(), payload.stage",
            "test_validator | ParcelValidator, ValidationError | is_signed(), raises ValidationError",
        ]
    );
    assert!(proof.wiring.starts_with("import os\n") && !proof.wiring.contains("pytest"));
}

#[test]
fn only_the_files_of_the_spec_and_within_the_limits() {
    let mut parcel = Parcel::on(&[]);
    let long = "# a line\n".repeat(480);
    parcel.check(&[("api/server.py", "", &long)], &[]);
    parcel.check(
        &[("api/extra.py", "", "A = 1\n"), ("api/server.py", "", DELETED), (ADAPTER, "", &long)],
        &[
            ("module_files_stray", "api/extra.py: it is in neither"),
            ("module_files_stray", "api/server.py: it was deleted"),
            ("module_over_limits", "lines, and the limit is 500"),
        ],
    );

    let paths = Vec::from_iter((0..6).map(|number| format!("api/part{number}.py")));
    let parts = Vec::from_iter(paths.iter().map(|path| (path.as_str(), "", long.as_str())));
    parcel.spec.allowed_new_files.extend(paths.iter().map(|path| said(path)));
    parcel.check(&parts, &[]);
    parcel.check(&parts[1..], &[("module_files_missing", "api/part0.py: the spec lists it")]);
}

#[test]
fn invented_fields_are_found_and_real_ones_are_not() {
    let sound = r#"
def test_sound():
    result = MagicMock(spec=PacketWriteResult, position=1)
    response = MagicMock(status_code=200)
    response.json.return_value = {}
    redis = MagicMock()
    redis.hget = AsyncMock(return_value=None)
    state = SimpleNamespace(parcel_seen=None)
    library = httpx.Client(follow_redirects=True)
    assert result.position == 1
"#;
    let invented = r#"
def test_invented():
    PacketEnvelopeIn(packet_type="a", correlation_id="b")
    result = MagicMock(spec=PacketWriteResult)
    result.duplicate = True
    SimpleNamespace(completed=True)
    store.write_packet = AsyncMock(return_value=MagicMock(stored=True))
    assert result.position == 1

class FakeWriteResult:
    ok = True
"#;
    let parcel = Parcel::on(&[]);
    parcel.check(
        &[(TESTS, "", sound), (TESTS, "", invented), (INGEST, "thread_id=", "thread_uuid=")],
        &[
            (
                "invented_fields",
                "`PacketEnvelopeIn` in memory/substrate_models.py has no `thread_uuid`",
            ),
            ("invented_fields", "has no `correlation_id`"),
            (
                "invented_fields",
                "`PacketWriteResult` in memory/substrate_models.py has no `duplicate`",
            ),
            ("invented_fields", "a mock gets `completed`"),
            ("invented_fields", "has no `stored`"),
            ("invented_fields", "has no `ok`"),
        ],
    );

    let open = "class PacketMetadata(BaseModel):\n    model_config = ConfigDict(extra=\"allow\")";
    let inherits = "class Base(BaseModel):\n    tool: str\n\nclass PacketProvenance(Base):";
    Parcel::on(&[
        ("memory/substrate_models.py", "class PacketMetadata(BaseModel):", open),
        ("memory/substrate_models.py", "class PacketProvenance(BaseModel):", inherits),
    ])
    .check(
        &[(INGEST, "agent=", "more=1, agent="), (INGEST, "source=", "tool=\"a\", source=")],
        &[],
    );
}

#[test]
fn tests_use_the_real_models_and_assert_something() {
    let mut parcel = Parcel::on(&[]);
    parcel.spec.must_import = vec![said("memory.substrate_service"), said("memory.substrate")];
    let own = "\nclass PacketEnvelopeIn:\n    pass\n\ndef test_nothing():\n    ok = True\n    assert ok\n";
    parcel.check(
        &[(TESTS, "import PacketEnvelopeIn, ", "import "), (TESTS, "", own)],
        &[
            ("real_models_unused", "it defines `PacketEnvelopeIn` again"),
            ("real_models_unused", "does not import `memory.substrate`"),
            ("real_models_unused", "the tests use none of the code's real models"),
            ("tests_without_evidence", "`test_nothing` asserts on no field"),
        ],
    );
}

#[test]
fn events_and_statuses_count_only_in_code() {
    let parcel = Parcel::on(&[]);
    parcel.check(
        &[
            (INGEST, "\"parcel_event_stored\"", "STORED"),
            (ADAPTER, "", "STORED = 'parcel_event_stored'\n"),
            (INGEST, "\"parcel_event_duplicate\"", "event=f\"{NAME}_event_duplicate\""),
            (ROUTE, "status_code=401", "status_code=status.HTTP_401_UNAUTHORIZED"),
        ],
        &[],
    );
    parcel.check(
        &[
            (
                INGEST,
                "logger.info(\"parcel_event_stored\"",
                "# logger.info(\"parcel_event_stored\"",
            ),
            (ROUTE, "status_code=401", "status_code=403"),
            (
                ADAPTER,
                "",
                "'''parcel_event_stored, 401'''\nIS_REFUSED = answer.status_code == 401\n",
            ),
        ],
        &[
            ("log_events_missing", "nothing logs `parcel_event_stored`"),
            ("error_statuses_missing", "nothing answers 401, as `invalid_signature` asks"),
            ("error_statuses_missing", "as `stale_timestamp` asks"),
        ],
    );
}

#[test]
fn the_readme_has_its_sections_and_the_true_variables() {
    let parcel = Parcel::on(&[]);
    let title = "# Parcel Webhook Adapter";
    let variant = [
        (README, title, "\u{feff}# Parcel"),
        (README, "## Quick Start", "## 1. QUICK-START"),
        (README, "\n", "\r\n"),
    ];
    assert_eq!(parcel.check(&variant, &[]).proof.wiring, parcel.measure(&[]).proof.wiring);
    parcel.check(
        &[
            (README, "## Architecture", "```\n## Architecture\n```"),
            (README, "## Troubleshooting", "## Troubleshooting\n\nTODO\n\n## Notes"),
            (
                README,
                "|---|---|---|---|\n",
                "|---|---|---|---|\n| `PARCEL_DEBUG` | No | - | Talks |\n",
            ),
            (ADAPTER, "", "def region() -> str:\n    return os.environ['PARCEL_REGION']\n"),
        ],
        &[
            ("readme_gaps", "no section `## Architecture`"),
            ("readme_gaps", "`Troubleshooting` is empty"),
            ("readme_gaps", "does not name the variable `PARCEL_REGION`"),
            ("readme_gaps", "nor the wiring reads `PARCEL_DEBUG`"),
        ],
    );
}
