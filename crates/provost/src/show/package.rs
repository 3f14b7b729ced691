//! A module's package in Markdown. Outside text stands only in code, as in any other report.

use provost_core::module::ContractChange;
use provost_core::module::build::Packaged;
use provost_core::module::package::{Attestation, File, Listed, Package, Tick, Verdict};
use provost_core::proof::{Accepted, Asserted, Probe, Spot};

use super::markdown::{code_within, fenced};
use super::{BAD, GOOD, paint, table};
use crate::terminal::one_line;

const WIDEST_CELL: usize = 400;

/// The closing screen's line for each module.
pub(crate) fn standing(modules: &[Packaged]) -> String {
    let row = |Packaged { id, ticks, .. }: &Packaged| {
        let style = if ticks.passed == ticks.total { GOOD } else { BAD };
        vec![format!("module {}", one_line(id, 60)), paint(style, ticks)]
    };
    table(&modules.iter().map(row).collect::<Vec<_>>(), "  ")
}

pub(crate) fn of_all(packages: &[Package]) -> String {
    packages.iter().map(of_one).collect::<Vec<_>>().join("\n\n")
}

fn of_one(package: &Package) -> String {
    let sections = [
        ("CONTRACT_EXTRACTIONS", fenced("text", &package.contract_extractions.described())),
        ("FILE_MANIFEST", manifest(&package.file_manifest)),
        ("CODE_FILES", files(&package.code_files)),
        ("TEST_FILES", files(&package.test_files)),
        ("TEST_EVIDENCE_TABLE", evidence(&package.test_evidence_table, &package.probes)),
        ("README", files(&package.readme)),
        ("WIRING_SNIPPET", wiring(package)),
        ("ACCEPTANCE_CHECKLIST", checklist(&package.acceptance_checklist)),
        ("CONTRACT_CHANGES", changes(&package.contract_changes)),
        ("FINAL_ATTESTATION", attestation(&package.final_attestation)),
    ];
    let section = |(title, body): (&str, String)| {
        format!("\n\n## {title}\n\n{}", if body.is_empty() { "None." } else { &body })
    };
    let (id, name, spec) = (code(&package.id), code(&package.name), code(&package.spec));
    format!("# Module {id}\n\n{name}, from {spec}.{}", sections.map(section).concat())
}

fn manifest(files: &[Listed]) -> String {
    let entry = |Listed { path, status, lines }: &Listed| {
        let lines = lines.map(|lines| format!(", lines: {lines}")).unwrap_or_default();
        format!("\n  - {{ path: {}, status: {status}{lines} }}", serde_json::json!(path))
    };
    fenced("yaml", &format!("files:{}", files.iter().map(entry).collect::<String>()))
}

fn files(files: &[File]) -> String {
    let shown = |File { path, text }: &File| {
        let language = match path.rsplit('.').next() {
            Some("py" | "pyi") => "python",
            Some("md") => "markdown",
            Some("yaml" | "yml") => "yaml",
            _ => "text",
        };
        let unshown = || "It is no text, or too long to show. The branch has it.".to_owned();
        let body = text.as_ref().map_or_else(unshown, |text| fenced(language, text.trim_end()));
        format!("### {}\n\n{body}", code(path))
    };
    files.iter().map(shown).collect::<Vec<_>>().join("\n\n")
}

fn evidence(tests: &[Asserted], probes: &[Probe]) -> String {
    let test = |it: &Asserted| [code(&it.test), codes(&it.contracts), codes(&it.fields)];
    let probe = |it: &Probe| [code(&it.route), code(&it.name), code(&it.detail), mark(it.pass)];
    let tables = [
        grid(["Test Name", "Contract Proved", "Fields Asserted"], tests.iter().map(test)),
        grid(["Webhook", "Provost's Probe", "Result", "Status"], probes.iter().map(probe)),
    ];
    tables.join("\n\n").trim().to_owned()
}

fn wiring(package: &Package) -> String {
    if package.wiring_snippet.trim().is_empty() {
        return String::new();
    }
    let tests = package.test_files.iter().filter_map(|file| shlex::try_quote(&file.path).ok());
    let verify = format!("python -m pytest {}", tests.collect::<Vec<_>>().join(" "));
    let snippet = fenced("python", package.wiring_snippet.trim_end());
    format!("{snippet}\n\nTo verify it:\n\n{}", fenced("bash", verify.trim_end()))
}

fn checklist(criteria: &[Accepted]) -> String {
    let place = |spot: Option<&Spot>| spot.map_or("-".to_owned(), |spot| code(&spot.to_string()));
    let row = |it: &Accepted| {
        let (code_at, test_at) = (place(it.code_at.as_ref()), place(it.test_at.as_ref()));
        [code(&it.criterion), code_at, code(&it.test), test_at, mark(it.pass)]
    };
    grid(["Criterion", "File:Line", "Test", "Defined At", "Status"], criteria.iter().map(row))
}

fn changes(changes: &[ContractChange]) -> String {
    let row = |it: &ContractChange| [&it.assumed, &it.found, &it.adaptation].map(|text| code(text));
    grid(["Assumed", "Found", "Adaptation"], changes.iter().map(row))
}

fn attestation(attestation: &Attestation) -> String {
    let row = |Tick { section, check, status, gates, .. }: &Tick| {
        let status = match status {
            Verdict::Pass => mark(true),
            Verdict::Fail => mark(false),
            Verdict::NotMeasured => "not measured".to_owned(),
            Verdict::NotApplicable => "not applicable".to_owned(),
        };
        [section.clone(), check.clone(), status, codes(gates)]
    };
    let mut parts =
        vec![grid(["Section", "Check", "Status", "Gates"], attestation.ticks.iter().map(row))];
    for tick in attestation.ticks.iter().filter(|tick| !tick.findings.is_empty()) {
        let findings = fenced("text", &tick.findings.join("\n"));
        parts.push(format!("Against \"{}\":\n\n{findings}", tick.check));
    }
    let tally = attestation.tally();
    parts.push(match (attestation.wire_ready, tally.passed == tally.total) {
        (true, _) => format!("**ATTESTATION:** {tally}. The module is ready to be wired in."),
        (false, true) => format!("**NOT ATTESTED:** {tally}, but the work was not accepted."),
        (false, false) => format!("**NOT ATTESTED:** {tally}."),
    });
    parts.join("\n\n")
}

/// A table, or nothing if it has no rows.
fn grid<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    match rows.map(|row| format!("\n| {} |", row.join(" | "))).collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!("| {} |\n|{}{rows}", heading.join(" | "), "---|".repeat(N)),
    }
}

fn mark(pass: bool) -> String {
    if pass { "✅" } else { "❌" }.to_owned()
}

fn code(text: &str) -> String {
    code_within(text, WIDEST_CELL)
}

fn codes(texts: &[String]) -> String {
    texts.iter().map(|text| code(text)).collect::<Vec<_>>().join(", ")
}
