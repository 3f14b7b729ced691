//! A module's attestation says no more than its gates found.

use provost_core::id::{LaneName, TreeId};
use provost_core::kpi::{Evidence, Kpi, Operator};
use provost_core::module::build::Order;
use provost_core::module::package::{Attestation, Fate, Findings, Package, Verdict};
use provost_core::module::{Extraction, ModuleSpec, Said};
use provost_core::pack::{Pack, VIOLATIONS};
use provost_core::proof::{Delivered, Proof, Role, kpi};

const GATES: [&str; 14] = [
    kpi::FILES_STRAY,
    kpi::FILES_MISSING,
    kpi::OVER_LIMITS,
    kpi::ACCEPTANCE,
    kpi::REAL_MODELS,
    kpi::INVENTED_FIELDS,
    kpi::EVIDENCE,
    kpi::LOG_EVENTS,
    kpi::ERROR_STATUSES,
    kpi::IMPORTS,
    kpi::README,
    kpi::WIRING,
    VIOLATIONS,
    "secrets_added",
];

fn said(texts: &[&str]) -> Vec<Said> {
    texts.iter().map(|text| Said { text: (*text).to_owned(), line: 1 }).collect()
}

fn passing() -> Vec<Kpi> {
    GATES.map(|name| Kpi::none_of(name, 0, "")).into()
}

fn attest(kpis: &[Kpi], packs: &[Pack], is_accepted: bool) -> Attestation {
    let (spec, extraction, proof) = &Default::default();
    Attestation::of(&Findings { spec, extraction, proof, kpis, packs, is_accepted })
}

fn with_status(attestation: &Attestation, status: Verdict) -> Vec<&str> {
    let ticks = attestation.ticks.iter().filter(|tick| tick.status == status);
    ticks.map(|tick| tick.check.as_str()).collect()
}

#[test]
fn each_gate_decides_one_tick_and_any_keeps_a_module_from_being_attested() {
    assert!(attest(&passing(), &[], true).wire_ready);
    assert!(!attest(&passing(), &[], false).wire_ready);
    for (at, name) in GATES.into_iter().enumerate() {
        let unmeasured = Kpi::not_measured(name, (Operator::AtMost, 0.0), "no Python");
        for (kpi, status) in
            [(Kpi::none_of(name, 1, ""), Verdict::Fail), (unmeasured, Verdict::NotMeasured)]
        {
            let mut kpis = passing();
            kpis[at] = kpi;
            let attestation = attest(&kpis, &[], true);
            assert_eq!(with_status(&attestation, status).len(), 1, "{name}");
            assert!(!attestation.wire_ready, "{name}");
        }
    }
}

#[test]
fn nothing_is_ticked_of_a_module_with_files_missing() {
    let kpis = [vec![Kpi::none_of(kpi::FILES_MISSING, 1, "")], passing()].concat();
    let attestation = attest(&kpis, &[provost_formats::pack::l9().unwrap()], false);
    let of_the_repository = [
        "Contracts were extracted before any code",
        "Neither spec nor repository identifies a tool by its name",
        "The lane's other gates pass",
    ];
    assert_eq!(with_status(&attestation, Verdict::Pass), of_the_repository);
    assert!(with_status(&attestation, Verdict::NotMeasured).contains(&"No field is invented"));
}

#[test]
fn a_readme_that_the_spec_does_not_list_is_not_ticked() {
    let attestation = attest(&passing(), &[], true);
    for claim in ["The README is complete", "The wiring snippet runs"] {
        assert!(with_status(&attestation, Verdict::NotApplicable).contains(&claim));
    }
}

#[test]
fn a_rule_is_ticked_only_if_a_pack_has_it_and_has_run() {
    let (l9, unused) = ([provost_formats::pack::l9().unwrap()], "No import is unused");
    assert!(with_status(&attest(&passing(), &[], true), Verdict::NotApplicable).contains(&unused));
    assert!(with_status(&attest(&passing(), &l9, true), Verdict::Pass).contains(&unused));
    assert!(with_status(&attest(&[], &l9, true), Verdict::NotMeasured).contains(&unused));

    // AP10 begins as AP1 does.
    let broken = Kpi::none_of(VIOLATIONS, 1, "").with([Evidence::new("a.py", 3, "AP10: a dict")]);
    let attestation = attest(&[vec![broken], passing()].concat(), &l9, false);
    let failed = ["Outputs are typed models", "No antipattern or other broken rule"];
    assert_eq!(with_status(&attestation, Verdict::Fail), failed);
}

#[test]
fn the_manifest_says_what_became_of_each_file() {
    let spec = &ModuleSpec {
        allowed_new_files: said(&["new.py", "lost.py"]),
        allowed_modified_files: said(&["edited.py", "left.py"]),
        ..ModuleSpec::default()
    };
    let file = |(path, is_new): (&str, bool)| Delivered {
        path: path.into(),
        role: Role::Code,
        lines: 1,
        is_new,
    };
    let files = [("stray.py", true), ("edited.py", false), ("new.py", true)].map(file).into();
    let (proof, extraction) = (&Proof { files, ..Proof::default() }, &Extraction::default());
    let found = Findings { spec, extraction, proof, kpis: &[], packs: &[], is_accepted: false };
    let manifest = Package::new(TreeId::new("tree"), &found, |_| None).file_manifest;
    let fates = [Fate::Created, Fate::Missing, Fate::Modified, Fate::Unchanged, Fate::Unlisted];
    assert_eq!(Vec::from_iter(manifest.iter().map(|it| it.status)), fates);
}

#[test]
fn a_module_waits_for_those_whose_files_it_imports() {
    let order = |id: &str, file: &str, imports: &[&str]| {
        let spec = ModuleSpec {
            id: id.to_owned(),
            root: "l9".to_owned(),
            allowed_new_files: said(&[file]),
            must_import: said(imports),
            ..ModuleSpec::default()
        };
        Order::new(spec, Extraction::default())
    };
    let orders = [
        order("routes", "l9/api/[id].py", &["core.tools.Registry"]),
        order("tools", "l9/core/tools.py", &[]),
        order("tool", "l9/core/tool.py", &[]),
    ];
    let card = orders[0].card(&LaneName::new("Code-Impl"), &orders).unwrap();
    assert_eq!(card.deps, [orders[1].task.clone()]);
    assert_eq!(card.scope.partition(["l9/api/[id].py", "l9/api/i.py"]).1, ["l9/api/i.py"]);
}

#[test]
fn a_workflow_gains_the_phases_of_a_module_once() {
    let own = provost_formats::workflow::module().unwrap();
    assert_eq!(own.obstacles, []);
    let mut again = own.workflow.clone();
    again.add_module_phases();
    assert_eq!(again, own.workflow);

    let mut usual = provost_formats::workflow::builtin().unwrap().workflow;
    usual.add_module_phases();
    let steps = usual.nodes.iter().flat_map(|node| &node.steps).map(|step| step.name());
    let steps: Vec<_> = steps.collect();
    assert_eq!(steps[0], "extract_contracts");
    assert_eq!(steps.iter().filter(|step| **step == "package").count(), 2);
}
