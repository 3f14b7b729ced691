//! Words what a planner is told, and the PRD that comes of its work.

use std::collections::BTreeMap;

use provost_core::lane::{Delivery, Lane};
use provost_core::plan::{Plan, Task};
use provost_core::question::Kind;
use provost_core::state::Asked;
use provost_gates::narrative::lacks_reference;
use serde_json::Value;

use super::Desk;

/// Up to this many files are listed by name, and else as many folders.
const MOST_LISTED: usize = 150;

impl Desk {
    pub(super) fn brief(&self) -> String {
        let (terms, spec) = (&self.planning.terms, &self.run.spec);
        let initiative = self.planning.initiative.trim();
        let mut parts = vec![match terms.file {
            Some(_) => format!(
                "Plan the work that this PRD asks for. It stands as written: under `prd`, give \
                 only what you add to it, such as assumptions, and the user's answers are added \
                 for you.\n\n<prd>\n{initiative}\n</prd>"
            ),
            None => format!(
                "Plan this initiative. Under `prd`, write a short PRD for it: the problem, the \
                 requirements, what is left out, and how to tell that it is done.\n\n\
                 <initiative>\n{initiative}\n</initiative>"
            ),
        }];
        let fits = |lane: &&Lane| {
            lane.name == terms.lane || !(terms.is_lane_fixed || lacks_reference(lane, &self.files))
        };
        let lanes = spec.lanes_on_offer().filter(fits);
        parts.push(format!(
            "Put a task in the lane {}, unless another plainly fits its work and the repository \
             has what that lane's gates measure:\n{}",
            terms.lane,
            lanes.map(offer).collect::<Vec<_>>().join("\n")
        ));
        if !terms.scope.is_empty() {
            parts.push(format!("All changes must lie within: {}", terms.scope.globs().join(", ")));
        }
        parts.push(match &spec.test {
            Some(line) => format!("The tests run with: {}", provost_core::suite::describe(line)),
            None => "The repository has no known test command, so list no `tests`.".to_owned(),
        });
        parts.push(layout(&self.files));
        parts.join("\n\n")
    }

    /// What the user should know before they approve `plan`.
    pub(super) fn warning(&self, plan: &Plan) -> Option<String> {
        let lanes = self.run.spec.lanes_on_offer().filter(|it| lacks_reference(it, &self.files));
        let lanes: Vec<_> = lanes.map(|lane| &lane.name).collect();
        let Task { id, lane, .. } = plan.tasks().iter().find(|task| lanes.contains(&&task.lane))?;
        Some(format!(
            "task `{id}` will need your review: lane {lane} measures bleu, and there is no \
             `reference` under [gates]"
        ))
    }

    /// The user's own PRD, or else the planner's, with the answers that the record has.
    pub(super) fn prd(&self, written: &str) -> String {
        let initiative = self.planning.initiative.trim();
        let mut parts = match (&self.planning.terms.file, written) {
            (Some(_), "") => vec![initiative.to_owned()],
            (Some(_), added) => {
                vec![initiative.to_owned(), format!("## Planner's notes\n\n{added}")]
            }
            (None, "") => match &self.planning.proposal {
                Some(old) => {
                    Vec::from_iter(old.prd.split(DECISIONS).next().map(|it| it.trim().into()))
                }
                None => vec![format!("# PRD\n\n{initiative}")],
            },
            (None, written) => vec![written.to_owned()],
        };
        let decisions: Vec<_> = self.run.questions.all().filter_map(decision).collect();
        parts.extend(
            (!decisions.is_empty()).then(|| format!("{DECISIONS}{}", decisions.join("\n"))),
        );
        parts.join("\n\n") + "\n"
    }
}

const DECISIONS: &str = "## Your decisions\n\n";

pub(super) fn repair(flaws: &str) -> String {
    format!("The plan fails its check:\n{flaws}\n\nMend that, and hand in the whole plan again.")
}

/// The user's words follow, as anything does that they tell an agent.
pub(super) fn revise(edited: Option<Value>) -> String {
    let edits = edited.map(|plan| format!(" They have edited it, so go on from this:\n{plan}"));
    format!(
        "The user wants the plan changed as they say next. Hand in the whole of it again.{}",
        edits.unwrap_or_default()
    )
}

fn decision(Asked { question, answer, .. }: &Asked) -> Option<String> {
    let answer = answer.as_ref()?;
    let words = answer.text.as_deref();
    match question.kind {
        Kind::Clarify => {
            let choice = question.choice(answer.key)?;
            let (label, words) = match answer.instead_of(choice) {
                Some(own) => (own, None),
                None => (choice.label.as_str(), words),
            };
            let more = words.map(|words| format!(" ({words})")).unwrap_or_default();
            Some(format!("- {} **{label}**{more}", question.text))
        }
        Kind::Plan => words.map(|words| format!("- On the plan: {words}")),
        _ => None,
    }
}

fn offer(lane: &Lane) -> String {
    let delivers = match lane.delivers {
        Delivery::Report => " It changes no file, and reports to the tasks that depend on it.",
        _ => "",
    };
    let mut line = format!("- {}: {}{delivers}", lane.name, lane.description.trim());
    for bound in [&lane.roots, &lane.writable].into_iter().filter(|it| !it.is_empty()) {
        line += &format!(" It changes only {}.", bound.globs().join(", "));
    }
    let gates: Vec<_> = lane.kpis.iter().map(|kpi| kpi.name.as_str()).collect();
    line.extend((!gates.is_empty()).then(|| format!(" Its gates: {}.", gates.join(", "))));
    line
}

/// The files of a small repository, or else its fullest folders.
fn layout(files: &[String]) -> String {
    if files.len() <= MOST_LISTED {
        return format!("The repository's files:\n{}", files.join("\n"));
    }
    let mut folders = BTreeMap::<&str, usize>::new();
    for file in files {
        let end = file.match_indices('/').take(2).last().map_or(0, |(at, _)| at + 1);
        *folders.entry(&file[..end]).or_default() += 1;
    }
    let mut folders = Vec::from_iter(folders);
    folders.sort_by_key(|(_, files)| std::cmp::Reverse(*files));
    folders.truncate(MOST_LISTED);
    folders.sort_unstable();
    let lines: Vec<_> = folders.iter().map(|(name, files)| format!("./{name} {files}")).collect();
    format!(
        "The repository has {} files, most in these folders:\n{}",
        files.len(),
        lines.join("\n")
    )
}
