//! A module's attestation. Each tick is read off the gates that it names, and no model has a say.

use std::fmt;

use serde::{Deserialize, Serialize};

use self::Ground::{Contracts, Gate, Rules};
use crate::kpi::Kpi;
use crate::module::build::Phase;
use crate::module::{Extraction, ModuleSpec};
use crate::pack::{self, Pack};
use crate::proof::{Proof, Role, kpi};

/// All that is known of one module's work.
#[derive(Debug, Clone, Copy)]
pub struct Findings<'a> {
    /// What it was to be.
    pub spec: &'a ModuleSpec,
    /// Its contracts, of which none was unclear.
    pub extraction: &'a Extraction,
    /// What its own gates saw. Empty if they did not measure the work as it stands.
    pub proof: &'a Proof,
    /// The verdicts on the work as it stands.
    pub kpis: &'a [Kpi],
    /// The rules that it was held to.
    pub packs: &'a [Pack],
    /// Whether it was delivered.
    pub is_accepted: bool,
}

/// What the gates vouch for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attestation {
    /// The claims.
    pub ticks: Vec<Tick>,
    /// Whether the work was accepted, and each claim that applies holds.
    pub wire_ready: bool,
}

/// One claim, and how it stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tick {
    /// What it is about.
    pub section: String,
    /// The claim.
    pub check: String,
    /// How it stands.
    pub status: Verdict,
    /// The KPIs, rules or step that decide it.
    pub gates: Vec<String>,
    /// What they found against it.
    pub findings: Vec<String>,
}

/// How a claim stands. Of several grounds, the last in this order wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The spec or the rule pack asks for nothing of the kind.
    NotApplicable,
    /// Its gates passed.
    Pass,
    /// One of them did not run, or did not see the whole module.
    NotMeasured,
    /// One of them failed.
    Fail,
}

/// How many of the claims that apply hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Those that hold.
    pub passed: usize,
    /// Those that apply.
    pub total: usize,
}

/// What a claim rests on.
#[derive(Clone, Copy)]
enum Ground {
    /// The extraction, which ends the task if it meets a blocker.
    Contracts,
    /// The KPI of this name.
    Gate(&'static str),
    /// These rules, if a pack has them.
    Rules(&'static [&'static str]),
}

/// A claim's words, whether it applies, and its grounds.
type Claim = (&'static str, fn(&Findings) -> bool, &'static [Ground]);

const ALWAYS: fn(&Findings) -> bool = |_| true;

fn has_readme(found: &Findings) -> bool {
    found.spec.new_files().any(|path| path.to_lowercase().ends_with(".md"))
        || found.proof.files.iter().any(|file| file.role == Role::Readme)
}

#[rustfmt::skip]
const SECTIONS: &[(&str, &[Claim])] = &[
    ("Schema", &[
        ("Contracts were extracted before any code", ALWAYS, &[Contracts]),
        ("Each model has its import path", |it| !it.extraction.models.is_empty(), &[Contracts]),
        ("The idempotency mechanism is known", |it| it.spec.idempotency.is_some(), &[Contracts]),
        ("The context pack was read", |it| !it.extraction.context_files.is_empty(), &[Contracts]),
    ]),
    ("Tools", &[
        ("Neither spec nor repository identifies a tool by its name", ALWAYS, &[Contracts]),
        ("The module keeps to tool_id", ALWAYS, &[Rules(&["TOOL-ID", "TOOL-MODELS", "P7-TOOL-PAYLOAD"])]),
    ]),
    ("Executor", &[
        ("The loop was found in the repository", |it| it.extraction.executor.is_some(), &[Contracts]),
        ("No dedupe is unbounded or without a TTL", |it| it.spec.idempotency.is_some(), &[Rules(&["P7-DEDUPE", "P7-TTL", "P7-DUPLICATE"])]),
        ("Outputs are typed models", ALWAYS, &[Rules(&["AP10"])]),
    ]),
    ("Tests", &[
        ("Each acceptance test exists and passes", ALWAYS, &[Gate(kpi::ACCEPTANCE)]),
        ("Tests assert on contract fields", ALWAYS, &[Rules(&["AP11"])]),
        ("Tests use the real models", ALWAYS, &[Gate(kpi::REAL_MODELS)]),
        ("No field is invented", ALWAYS, &[Gate(kpi::INVENTED_FIELDS)]),
        ("No type error is silenced", ALWAYS, &[Rules(&["AP8"])]),
        ("No import is unused", ALWAYS, &[Rules(&["AP9"])]),
    ]),
    ("Evidence", &[
        ("Each test is in the table, with its fields", ALWAYS, &[Gate(kpi::EVIDENCE)]),
        ("Webhooks pass Provost's own probes", |it| it.spec.webhooks().next().is_some(), &[Gate(kpi::PROBES)]),
    ]),
    ("General", &[
        ("The files are those of the manifest", ALWAYS, &[Gate(kpi::FILES_STRAY), Gate(kpi::FILES_MISSING)]),
        ("They are within the limits of size", ALWAYS, &[Gate(kpi::OVER_LIMITS)]),
        ("Imports resolve, and none is forbidden", ALWAYS, &[Gate(kpi::IMPORTS), Rules(&["AP4", "IMPORT-LOGGING", "IMPORT-SUBSTRATE"])]),
        ("No antipattern or other broken rule", ALWAYS, &[Gate(pack::VIOLATIONS)]),
        ("Packets are PacketEnvelopeIn", ALWAYS, &[Rules(&["AP2", "P7-PACKET-FIELD"])]),
        ("Thread ids are UUIDv5", ALWAYS, &[Rules(&["AP5", "AP6", "P7-NAMESPACE", "P7-SEED"])]),
        ("The spec's log events and error statuses occur", ALWAYS, &[Gate(kpi::LOG_EVENTS), Gate(kpi::ERROR_STATUSES)]),
        ("The README is complete", has_readme, &[Gate(kpi::README)]),
        ("The wiring snippet runs", has_readme, &[Gate(kpi::WIRING)]),
    ]),
];

impl Attestation {
    /// Reads each tick off what was `found`.
    pub fn of(found: &Findings) -> Self {
        // A gate finds no fault in a file that was never written.
        let is_partial = (found.kpis.iter())
            .any(|it| it.name == kpi::FILES_MISSING && !it.pass && it.value.is_some());
        let mut ticks = Vec::new();
        for (section, claims) in SECTIONS {
            for (check, applies, grounds) in *claims {
                let mut tick = Tick::new(section, check);
                if applies(found) {
                    grounds.iter().for_each(|ground| tick.rest_on(*ground, found));
                }
                if is_partial && tick.status == Verdict::Pass && !matches!(grounds, [Contracts]) {
                    tick.status = Verdict::NotMeasured;
                }
                ticks.push(tick);
            }
        }
        ticks.push(Tick::of_the_rest(&ticks, found.kpis));
        let wire_ready = found.is_accepted && ticks.iter().all(|it| it.status <= Verdict::Pass);
        Self { ticks, wire_ready }
    }

    /// How many claims hold.
    pub fn tally(&self) -> Tally {
        let count = |status| self.ticks.iter().filter(|tick| tick.status == status).count();
        let total = self.ticks.len() - count(Verdict::NotApplicable);
        Tally { passed: count(Verdict::Pass), total }
    }
}

impl Tick {
    fn new(section: &str, check: &str) -> Self {
        Self {
            section: section.to_owned(),
            check: check.to_owned(),
            status: Verdict::NotApplicable,
            gates: Vec::new(),
            findings: Vec::new(),
        }
    }

    /// The tick for the critical KPIs that none of `ticks` names, such as the repository's tests.
    fn of_the_rest(ticks: &[Self], kpis: &[Kpi]) -> Self {
        let mut tick = Self::new("General", "The lane's other gates pass");
        // Where one task answers for several modules, the others' KPIs have the same names.
        let is_named = |kpi: &Kpi| ticks.iter().any(|tick| tick.gates.contains(&kpi.name));
        for kpi in kpis.iter().filter(|kpi| kpi.critical && !is_named(kpi)) {
            tick.rest_on_kpi(&kpi.name, Some(kpi));
        }
        if kpis.is_empty() {
            tick.status = Verdict::NotMeasured;
        }
        tick
    }

    fn rest_on(&mut self, ground: Ground, found: &Findings) {
        let named = |name: &str| found.kpis.iter().find(|kpi| kpi.name == name);
        match ground {
            Contracts => self.note(Phase::Extract.name(), Verdict::Pass),
            Gate(name) => self.rest_on_kpi(name, named(name)),
            Rules(ids) => {
                let rules = found.packs.iter().flat_map(|pack| &pack.rules);
                let has = |id: &&&str| rules.clone().any(|rule| rule.id == **id);
                let kpis = [pack::VIOLATIONS, pack::WARNINGS].map(named);
                let is_measured = kpis[0].is_some_and(|kpi| kpi.value.is_some());
                for id in ids.iter().filter(has) {
                    let opening = format!("{id}: ");
                    let evidence = kpis.iter().flatten().flat_map(|kpi| &kpi.evidence);
                    let broken =
                        Vec::from_iter(evidence.filter(|it| it.text.starts_with(&opening)));
                    self.findings.extend(broken.iter().map(ToString::to_string));
                    let verdict = match (broken.is_empty(), is_measured) {
                        (false, _) => Verdict::Fail,
                        (true, true) => Verdict::Pass,
                        (true, false) => Verdict::NotMeasured,
                    };
                    self.note(id, verdict);
                }
            }
        }
    }

    fn rest_on_kpi(&mut self, name: &str, kpi: Option<&Kpi>) {
        let verdict = match kpi {
            Some(Kpi { pass: true, .. }) => Verdict::Pass,
            Some(Kpi { value: Some(_), .. }) => Verdict::Fail,
            _ => Verdict::NotMeasured,
        };
        self.note(name, verdict);
        if let Some(kpi) = kpi.filter(|kpi| !kpi.pass) {
            self.findings.push(format!("{name}: {}", kpi.detail));
            self.findings.extend(kpi.evidence.iter().map(ToString::to_string));
        }
    }

    fn note(&mut self, gate: &str, verdict: Verdict) {
        self.gates.push(gate.to_owned());
        self.status = self.status.max(verdict);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} checks pass", self.passed, self.total)
    }
}
