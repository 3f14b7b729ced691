//! The gates that run a module, under real FastAPI and pytest.

use provost_core::module::Auth;
use provost_gates::module::{Measured, measure};
use provost_testkit::real::outside;

use crate::module::{ADAPTER, Edit, INGEST, Parcel, README, ROUTE, TESTS};

const PROBES: &str = "webhook_probes_failing";
const ACCEPTANCE: &str = "acceptance_tests_failing";
const SERVER: &str = "api/server.py";
const STARTUP: &str = "    app.state.substrate_service = MemorySubstrateService()\n";

fn parcel(base: &[Edit<'_>]) -> Parcel {
    let mut parcel = Parcel::on(base);
    parcel.trial.path = format!("{}/venv/bin:$PATH", outside("fastapi").display());
    parcel.gates = measure;
    parcel
}

/// The same with no acceptance tests, so that only the probes can find a fault.
fn untested(base: &[Edit<'_>]) -> Parcel {
    let mut parcel = parcel(base);
    parcel.spec.acceptance.clear();
    parcel
}

fn probes(measured: &Measured) -> String {
    Vec::from_iter(measured.proof.probes.iter().map(|probe| probe.name.as_str())).join(" ")
}

#[test]
fn a_sound_webhook_passes_and_each_criterion_has_its_line() {
    let measured = parcel(&[]).check(&[], &[]);
    assert_eq!(
        probes(&measured),
        "valid_delivery bad_signature no_signature altered_body stale_timestamp duplicate storage_failure"
    );
    let good = concat!(env!("CARGO_MANIFEST_DIR"), "/../provost/tests/it/full/module/good");
    for (test, code) in [
        ("test_duplicate_is_stored_once", "return False"),
        ("test_invalid_signature_rejected", "parcel_signature_invalid"),
        ("test_stale_timestamp_rejected", "parcel_timestamp_stale"),
        ("test_storage_failure_is_logged", "except OSError"),
    ] {
        let row = measured.proof.checklist.iter().find(|row| row.test == test).unwrap();
        let at = row.code_at.as_ref().unwrap();
        let text = std::fs::read_to_string(format!("{good}/{}", at.path)).unwrap();
        assert!(row.pass && text.lines().nth(at.line - 1).unwrap().contains(code), "{row:?}");
    }
}

#[test]
fn acceptance_tests_must_exist_and_pass() {
    let stale = "def test_stale_timestamp_rejected";
    parcel(&[]).check(
        &[
            (TESTS, "== \"parcel.in\"", "== \"parcel.out\""),
            (TESTS, "def test_thread_is_deterministic", "def test_thread"),
            (TESTS, stale, &format!("import pytest\n@pytest.mark.skip\n{stale}")),
        ],
        &[
            (ACCEPTANCE, "`test_valid_event_is_stored`: it failed: AssertionError"),
            (ACCEPTANCE, "there is no test `test_thread_is_deterministic`"),
            (ACCEPTANCE, "`test_stale_timestamp_rejected`: it is skipped"),
        ],
    );
}

#[test]
fn imports_and_the_snippet_are_really_run() {
    let late = "def late() -> None:\n    from memory.substrate_service import SubstrateService\n";
    let parcel = untested(&[]);
    parcel.check(
        &[(ADAPTER, "", late), (README, "app.include_router(parcel_router)", "parcel_router")],
        &[
            ("imports_unresolved", "cannot import name 'SubstrateService'"),
            ("wiring_faults", "does not register POST /parcel/events"),
            (PROBES, "valid_delivery: a rightly signed event got 404"),
        ],
    );
    parcel.check(
        &[(README, "import SeenEvents", "import Seen")],
        &[
            ("wiring_faults", "`from memory.parcel_ingest import Seen` fails: ImportError"),
            ("wiring_faults", "NameError"),
            (PROBES, "no attribute 'parcel_seen'"),
        ],
    );
}

#[test]
fn the_probes_find_what_the_tests_do_not() {
    let parcel = untested(&[]);
    parcel.check(
        &[
            (ADAPTER, "return hmac.compare_digest(", "return True or hmac.compare_digest("),
            (ADAPTER, "TOLERANCE_SECONDS = 300", "TOLERANCE_SECONDS = 10**9"),
            (INGEST, "seen.claim(event.event_id)", "SeenEvents().claim(event.event_id)"),
            (INGEST, "except OSError", "except KeyError"),
        ],
        &[
            (PROBES, "bad_signature: wanted 401, got 200"),
            (PROBES, "no_signature: got 200"),
            (PROBES, "altered_body: wanted 401, got 200"),
            (PROBES, "stale_timestamp: wanted 401, got 200"),
            (PROBES, "handled twice: MemorySubstrateService.write_packet(parcel.in)"),
            (PROBES, "storage_failure: wanted 200, got 500"),
        ],
    );
    parcel.check(
        &[
            (ADAPTER, ".encode() + body", ".encode()"),
            (INGEST, "claim(event.event_id)", "claim('')"),
        ],
        &[(PROBES, "altered_body: wanted 401"), (PROBES, "a new event stores and sends nothing")],
    );
}

#[test]
fn another_scheme_is_learnt_and_the_payload_comes_from_the_tests() {
    untested(&[]).check(
        &[
            (ADAPTER, "parcel_id: str = \"\"", "parcel_id: str"),
            (ADAPTER, "f\"v0:{timestamp}:\"", "f\"{timestamp}.\""),
            (ADAPTER, "\"v0=\"", "\"sha256=\""),
            (TESTS, "v0:{timestamp}:", "{timestamp}."),
            (TESTS, "\"v0=\"", "\"sha256=\""),
        ],
        &[],
    );
}

#[test]
fn a_server_that_cannot_start_is_stood_in_for() {
    let needs_database = format!("    raise OSError('no database')\n{STARTUP}");
    let parcel = untested(&[(SERVER, STARTUP, &needs_database)]);
    let forward = "    await httpx.AsyncClient().post('http://service.invalid/chat')\n";
    let claim = "    if not seen.claim(";
    let http = (INGEST, "import structlog", "import httpx\nimport structlog");
    parcel.check(
        &[http, (INGEST, claim, &format!("{forward}{claim}"))],
        &[(PROBES, "handled twice: POST /chat")],
    );
    let search = "await substrate_service.search_packets(event_id=event.event_id)";
    parcel.check(&[(INGEST, "not seen.claim(event.event_id)", search)], &[]);
}

#[test]
fn a_module_that_is_wired_in_and_takes_a_token() {
    let mut parcel = untested(&[]);
    parcel.spec.inbound[0].auth = Auth::Bearer;
    let wired = format!(
        "{STARTUP}    app.state.parcel_validator = ParcelValidator(os.environ['PARCEL_SIGNING_SECRET'])
    app.state.parcel_seen = SeenEvents()\n"
    );
    let imports = "import os
from api.parcel_adapter import ParcelValidator
from api.routes.parcel import router
from memory.parcel_ingest import SeenEvents
app.include_router(router)\n";
    let measured = parcel.check(
        &[
            (SERVER, STARTUP, &wired),
            (SERVER, "", imports),
            (ROUTE, "x_parcel_signature", "authorization"),
            (ADAPTER, "expected = ", "expected = 'Bearer ' + self._secret.decode()  # "),
        ],
        &[],
    );
    assert!(probes(&measured).starts_with("valid_delivery bad_signature no_signature stale"));
}
