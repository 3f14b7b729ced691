//! A tree's contracts in words: for the agent before its work, and for a person after it.

use std::fmt::Write as _;

use super::{Contract, Contracts, Level, Reach, Statement};
use crate::kpi::{Evidence, Kpi, Operator};
use crate::scope::Scope;

/// The KPI that lists what only a person can check.
pub const CHECKLIST: &str = "contract_checklist";

/// Contracts past this many bytes of a brief are only named.
const MOST_BYTES: usize = 16 << 10;
const MOST_NAMED: usize = 40;

impl Contracts {
    /// Those that a task surely meets: by its `scope`, or without one, by what its `goal` names.
    pub fn bearing_on(&self, goal: &str, scope: &Scope) -> Vec<&Contract> {
        let is_in_word = |it: char| it.is_alphanumeric() || "/_-".contains(it);
        let words: Vec<_> = goal.split(|it| !is_in_word(it)).collect();
        let is_named = |contract: &Contract| {
            let names = [contract.name.as_deref(), contract.folder.rsplit('/').next()];
            words.iter().any(|word| {
                contract.governs(word)
                    || names.iter().flatten().any(|name| name.eq_ignore_ascii_case(word))
            })
        };
        let bears = |contract: &&Contract| match scope.is_empty() {
            true => self.0.len() == 1 || is_named(contract),
            false => Scope::try_from(vec![globset::escape(&contract.folder)])
                .map_or(true, |folder| folder.overlaps(scope)),
        };
        self.iter().filter(bears).collect()
    }

    /// What an agent is told. A task without a `scope` may meet any contract, and hears of all.
    pub fn briefing(&self, goal: &str, scope: &Scope) -> Option<String> {
        let bearing = self.bearing_on(goal, scope);
        let reaches =
            |it: &Contract| scope.is_empty() || it.clauses.iter().any(|it| it.binds_within(scope));
        let others = self.iter().filter(|it| !bearing.contains(it) && reaches(it));
        let (mut parts, mut named, mut room) = (Vec::new(), Vec::new(), MOST_BYTES);
        for contract in bearing.iter().copied().chain(others) {
            let Some(words) = contract.words(self.owner_of(contract)) else { continue };
            match room.checked_sub(words.len()) {
                Some(left) => {
                    room = left;
                    parts.push(words);
                }
                None => named.push(contract.file()),
            }
        }
        if !named.is_empty() {
            named.truncate(MOST_NAMED);
            let named = named.join(", ");
            parts.push(format!("Read these contracts before you change what they cover: {named}"));
        }
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }

    /// The points of the contracts over `paths` that no gate can decide.
    pub fn checklist(&self, paths: &[impl AsRef<str>]) -> Vec<Evidence> {
        let mut points = Vec::new();
        for contract in self.over(paths).into_iter().rev() {
            let mut add = |kind: &str, Statement { text, place }: &Statement| {
                let path = place.path.to_string_lossy();
                points.push(Evidence::new(&path, place.line, format!("{kind}: {text}")));
            };
            contract.invariants.iter().for_each(|it| add("invariant", it));
            contract.change_policy.iter().for_each(|it| add("change policy", it));
            for clause in contract.prose().filter(|it| it.level > Level::Allowed) {
                add(&format!("{}, not enforceable", clause.level.name()), &clause.said);
            }
            contract.pre_reading.iter().for_each(|it| add("pre-reading", &it.said));
        }
        points
    }

    /// The [`checklist`](Self::checklist) as a KPI, which is never measured and never blocks.
    pub fn checklist_kpi(&self, paths: &[impl AsRef<str>]) -> Option<Kpi> {
        let points = self.checklist(paths);
        let why = format!("the contracts leave {} of their points to a person", points.len());
        let kpi = Kpi::not_measured(CHECKLIST, (Operator::AtMost, 0.0), why).advisory();
        (!points.is_empty()).then(|| kpi.with(points))
    }
}

impl Contract {
    fn words(&self, owner: Option<&str>) -> Option<String> {
        let clauses = |wanted: &[Level]| -> Vec<String> {
            let ours = self.clauses.iter().filter(|it| wanted.contains(&it.level));
            ours.map(|clause| match &clause.reach {
                Reach::Paths(scope) => scope.globs().join(", "),
                Reach::Prose { .. } => clause.said.text.clone(),
            })
            .collect()
        };
        let texts = |all: &[Statement]| all.iter().map(|it| it.text.clone()).collect();
        let (forbidden, mut restricted) =
            (clauses(&[Level::Forbidden]), clauses(&[Level::Restricted, Level::Protected]));
        restricted.retain(|it| !forbidden.contains(it));
        let lists: [(&str, Vec<String>); 6] = [
            ("Never change", forbidden),
            ("Change only if the task needs it, since a person has to approve", restricted),
            ("You may change", clauses(&[Level::Allowed])),
            ("Keep these invariants", texts(&self.invariants)),
            ("Follow this change policy", texts(&self.change_policy)),
            ("Read first", self.pre_reading.iter().map(|it| it.said.text.clone()).collect()),
        ];
        let mut body = String::new();
        for (title, points) in lists.iter().filter(|(_, points)| !points.is_empty()) {
            let _ = write!(body, "\n{title}:\n- {}", points.join("\n- "));
        }
        let folder = if self.folder.is_empty() { "the repository" } else { &self.folder };
        let owner = owner.map(|owner| format!(", owner {owner}")).unwrap_or_default();
        (!body.is_empty())
            .then(|| format!("The contract of {folder} ({}{owner}).{body}", self.file()))
    }
}
