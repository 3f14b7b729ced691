//! `typecheck_pass`: the type checks that a change reaches find nothing that the base lacks.

mod tsconfig;

use std::collections::HashSet;

use provost_core::Result;
use provost_core::id::TreeId;
use provost_core::kpi::Kpi;
use provost_core::suite::{Batch, Marker, Part, Role, Suite, describe};

use super::findings::{Finding, Report};
use super::linters::Linter;
use super::{BOUND, counted, rules};
use crate::scripts::joined;
use crate::site::Shell;
use crate::source::is_test_file;
use crate::suites::{Survey, is_inert, is_present};
use crate::work::Work;

const NAME: &str = "typecheck_pass";

/// One suite's type check.
struct Check<'a> {
    suite: &'a Suite,
    /// Its line runs from the root.
    linter: Linter,
}

struct Checking<'a> {
    work: &'a Work<'a>,
    /// The paths of both trees.
    files: HashSet<&'a str>,
    /// Makes what the checked code loads of other packages.
    builds: Batch,
}

/// There is no KPI where no check is set up, or none is reached.
///
/// Without a `survey`, the checks are those of the packages that are found.
pub(crate) fn measure(work: &Work<'_>, survey: Option<&Survey>) -> Result<Vec<Kpi>> {
    let setting = work.lane.gates.typecheck.as_deref().map(str::trim);
    let changed = || work.changes.iter().map(|change| change.path.as_str());
    if setting == Some("") || changed().all(is_inert) {
        return Ok(Vec::new());
    }
    let survey = match survey {
        Some(survey) => survey,
        None => &Survey::of(work, &[])?,
    };
    let own = setting.map(|line| {
        let name = Suite::name_for("").to_owned();
        Suite { name, typecheck: Some(line.to_owned()), ..Suite::default() }
    });
    let suites = own.as_ref().map_or_else(|| survey.reached().collect(), |own| vec![own]);
    let mut checks: Vec<_> = suites.into_iter().filter_map(Check::of).collect();
    if checks.is_empty() {
        return Ok(Vec::new());
    }
    let delivered = work.store.files(work.tree)?;
    checks.retain(|check| is_present(check.suite, &delivered));
    if checks.is_empty() {
        return Ok(Vec::new());
    }
    let checked: Vec<_> = checks.iter().map(|check| check.suite).collect();
    let files = survey.base_files.iter().map(String::as_str).chain(changed()).collect();
    let checking = Checking { work, files, builds: Batch::building(&survey.suites, &checked) };
    let is_asked_for = own.is_some() || survey.is_listed || work.calls_for(&[NAME]);
    Ok(vec![checking.judge(&checks, &survey.base_files, is_asked_for)?])
}

impl Checking<'_> {
    fn judge(
        &self,
        checks: &[Check<'_>],
        base_files: &[String],
        is_asked_for: bool,
    ) -> Result<Kpi> {
        let work = self.work;
        let linters: Vec<_> = checks.iter().map(|check| check.linter.clone()).collect();
        let (tree, undone) = rules::of_the_base(work, &linters)?;
        let (tree, loosened) = tsconfig::as_strict_as_the_base(work, tree)?;
        let reports = self.run(&tree, &Vec::from_iter(checks))?;

        let is_doubted = |(check, report): &(&Check<'_>, &Report)| {
            (!report.findings.is_empty() || report.fault.is_some())
                && is_present(check.suite, base_files)
        };
        let doubted = checks.iter().zip(&reports).filter(is_doubted).map(|(check, _)| check);
        let doubted: Vec<_> = doubted.collect();
        let bases = self.on_the_base(&doubted)?;

        let (mut said, mut evidence, mut passes, mut ran) = (Vec::new(), Vec::new(), true, false);
        let mut untyped = 0;
        for (check, report) in checks.iter().zip(&reports) {
            let base = doubted
                .iter()
                .position(|it| it.suite.name == check.suite.name)
                .map(|at| &bases[at]);
            let mut new = base.map_or_else(|| report.findings.clone(), |base| report.beyond(base));
            let base_fault = base.and_then(|base| base.fault.as_ref());
            if base_fault.is_some() && !new.is_empty() {
                // What the base's fault hid is as old as its line.
                let added = work.store.added_lines(&work.base.tree, work.tree)?;
                new.retain(|finding| {
                    added.iter().any(|(path, lines)| finding.is_among(path, lines))
                });
            }
            // A check that was only found may look at tests which the project's own leaves alone.
            let is_in_tests = |finding: &Finding| is_test_file(&finding.path);
            let old = report.findings.len() - new.len();
            if !is_asked_for && base.is_some_and(|base| base.findings.iter().any(is_in_tests)) {
                let all = new.len();
                new.retain(|finding| !is_in_tests(finding));
                untyped += all - new.len();
            }
            let name = &check.linter.name;
            let is_unusable = report.fault.is_some() && base_fault.is_some();
            said.push(match &report.fault {
                Some(why) if is_unusable => format!("{name} does not run here ({why})"),
                Some(why) if new.is_empty() => {
                    format!("{name} fails, and did not on the base: {why}")
                }
                _ => format!("{name}: {}", counted(new.len(), old)),
            });
            // Nobody asked for a check that was only found, so its absence stops no work.
            passes &=
                if is_unusable { !is_asked_for } else { report.fault.is_none() && new.is_empty() };
            ran |= !is_unusable;
            evidence.extend(new.iter().filter(|_| !is_unusable).map(Finding::evidence));
        }
        if !ran {
            let why = said.join("; ") + "; install it, or set `gates.typecheck`";
            let kpi = Kpi::not_measured(NAME, BOUND, why);
            return Ok(if passes { kpi.advisory() } else { kpi });
        }
        if untyped > 0 {
            said.push(format!(
                "{untyped} in tests left out, as the base's tests fail the check too"
            ));
        }
        if !undone.granted.is_empty() {
            said.push(format!("a rule is newly switched off at {}", undone.granted.join(", ")));
        }
        // A package reports the errors of the sources that it loads from another as well.
        let mut seen = HashSet::new();
        evidence.retain(|place| seen.insert(place.to_string()));
        evidence.extend(undone.places.into_iter().chain(loosened).filter(|_| !passes));
        Ok(Kpi::holds(NAME, passes, said.join("; ")).with(evidence))
    }

    /// The reports of the base. It is opened only for those that no earlier run has kept.
    fn on_the_base(&self, checks: &[&Check<'_>]) -> Result<Vec<Report>> {
        let (site, tree) = (self.work.site, &self.work.base.tree);
        let key = |check: &Check<'_>| format!("types {}", check.linter.line);
        let recall =
            |check: &&Check<'_>| serde_json::from_slice(&site.recall(tree, &key(check))?).ok();
        let kept: Vec<Option<Report>> = checks.iter().map(recall).collect();
        let unknown = checks.iter().zip(&kept).filter(|(_, kept)| kept.is_none());
        let unknown: Vec<_> = unknown.map(|(check, _)| *check).collect();
        let fresh = self.run(tree, &unknown)?;
        // A fault is not kept: the user may have mended it by the next run.
        for (check, report) in unknown.iter().zip(&fresh) {
            if let (None, Ok(bytes)) = (&report.fault, serde_json::to_vec(report)) {
                site.keep(tree, &key(check), &bytes);
            }
        }
        let mut fresh = fresh.into_iter();
        Ok(kept.into_iter().filter_map(|kept| kept.or_else(|| fresh.next())).collect())
    }

    fn run(&self, tree: &TreeId, checks: &[&Check<'_>]) -> Result<Vec<Report>> {
        if checks.is_empty() {
            return Ok(Vec::new());
        }
        let shell = self.work.site.open(tree)?;
        // A build that fails is for the test gate to tell.
        if !self.builds.parts.is_empty() {
            shell.run(&self.builds.to_string(), &[])?;
        }
        checks.iter().map(|check| check.report(&*shell, &self.files)).collect()
    }
}

impl<'a> Check<'a> {
    fn of(suite: &'a Suite) -> Option<Self> {
        let command = suite.typecheck.as_deref()?;
        let mut linter = Linter::running(&in_folder_of(suite, command));
        linter.name = match suite.name.as_str() {
            "." => format!("`{:.60}`", describe(command)),
            name => name.to_owned(),
        };
        Some(Self { suite, linter })
    }

    fn report(&self, shell: &dyn Shell, files: &HashSet<&str>) -> Result<Report> {
        let mut ran = shell.run(&self.linter.line, &[])?;
        let aside = pattern!(r"^\S+:[0-9:]* note: |:[0-9]+ - (warning|information): ");
        let output = crate::runners::plain(&ran.output).into_owned();
        let lines = output.lines().filter(|it| Marker::parse(it).is_none() && !aside.is_match(it));
        ran.output = lines.map(|line| self.placed(line, files) + "\n").collect();

        let mut report = Report::read(&self.linter, &ran, shell, files);
        // Such an error would be as old on the next tree, while nothing at all is checked.
        let stops = pattern!(
            r"(?m)^.*(errors prevented further checking|error TS(5[0-9]{3}|6053|18003):).*"
        );
        if let Some(line) = stops.find(&ran.output).filter(|_| !ran.exit.success()) {
            report.fault = Some(format!("{:.200}", line.as_str()));
        }
        Ok(report)
    }

    /// `line`, with the path that it opens with given from the repository's root.
    fn placed(&self, line: &str, files: &HashSet<&str>) -> String {
        let end = pattern!(r"\([0-9]+,|:").find(line).map_or(0, |after| after.start());
        let path = joined(&self.suite.dir, line[..end].trim());
        if files.contains(path.as_str()) { path + &line[end..] } else { line.to_owned() }
    }
}

/// A line that runs `command` as the suite's tests are run.
fn in_folder_of(suite: &Suite, command: &str) -> String {
    let (name, dir, command) = (suite.name.clone(), suite.dir.clone(), command.to_owned());
    Batch { parts: vec![Part { role: Role::Suite, name, dir, manifest: None, command }] }
        .to_string()
}
