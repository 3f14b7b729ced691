//! A lane and its policies, compiled into one ranked list of rules for each action.

use std::cmp::Reverse;
use std::path::PathBuf;

use globset::GlobSet;

use super::command::forbids_shell;
use super::query::Query;
use super::rule::any_fits;
use super::{Action, Condition, Effect, Ground, Judgement, Origin, Policy, Request};
use crate::activity::Exec;
use crate::authority::Standing;
use crate::contract::{Charter, Contracts, Level, Ruling};
use crate::error::Place;
use crate::id::{LaneName, TaskId};
use crate::lane::{Delivery, Forbidden, Lane, Rule};

/// The programs that are an agent's own business. They need no place on an allowlist, and deny
/// rules hold for them too.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Exempt {
    /// The agent itself. It passes no allowance on, even where a lane allows its interpreter.
    pub agent: Vec<Rule>,
    /// What it runs for itself. These pass on only what the lane gives them.
    pub helpers: Vec<Rule>,
}

/// Who is judged.
#[derive(Debug, Clone)]
pub struct Party {
    /// `builtin`, `command`, `watch`, or the name of a profile.
    pub agent: String,
    /// Its task.
    pub task: TaskId,
    /// The path of its workspace.
    pub root: PathBuf,
    /// Its own programs.
    pub exempt: Exempt,
}

/// All the rules that hold for one agent at one task.
#[derive(Debug)]
pub struct Rulebook {
    party: Party,
    lane: LaneName,
    /// By action.
    chapters: [Chapter; Action::ALL.len()],
    charter: Charter,
}

#[derive(Debug)]
struct Chapter {
    ranked: Vec<(Target, Ground)>,
    default: Ground,
}

/// What a rule matches.
#[derive(Debug)]
enum Target {
    Anything,
    Command(Rule),
    /// What an allowed program starts.
    Inherited,
    /// A program of [`Exempt`].
    Own(Vec<Rule>),
    Shell,
    Inside(Forbidden),
    Outside(GlobSet),
    Host(String),
    Policy {
        resources: Vec<String>,
        conditions: Vec<Condition>,
    },
}

/// The order among rules of one priority.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    Deny,
    Lane,
    Fallback,
    Allow,
}

impl Rulebook {
    /// Compiles the rules.
    pub fn new(lane: &Lane, policies: &[Policy], party: Party) -> Self {
        let subjects = [
            format!("agent:{}", party.agent),
            format!("lane:{}", lane.name),
            format!("task:{}", party.task),
        ];
        let ours: Vec<_> =
            policies.iter().filter(|policy| any_fits(&policy.subjects, &subjects)).collect();
        let chapters = Action::ALL.map(|action| Chapter::new(action, lane, &party.exempt, &ours));
        Self { party, lane: lane.name.clone(), chapters, charter: Charter::default() }
    }

    /// The same, narrowed by `contracts`.
    #[must_use]
    pub fn under(self, contracts: &Contracts) -> Self {
        Self { charter: contracts.charter(), ..self }
    }

    /// Whether `lane` lets the built-in agent hand a line to a shell.
    pub fn has_raw_shell(lane: &Lane) -> bool {
        !lane.deny.iter().any(forbids_shell)
    }

    /// Judges a tool call, a path, a host or a model.
    pub fn judge(&self, request: &Request) -> Judgement {
        let query = Query::of(request);
        let rule = self.decide(&query).1;
        self.judgement(query, rule)
    }

    /// Judges `exec`, started by a process with `standing`, and gives the standing that it has if
    /// it runs. There is no judgement where nothing was to decide: for a shell, and for a program
    /// that inherits an allowance.
    pub fn judge_exec(&self, exec: &Exec, standing: Standing) -> (Option<Judgement>, Standing) {
        let mut query = Query::of_exec(exec, &self.party.root, standing);
        let (target, rule) = self.decide(&query);
        if let (Target::Command(pattern), Effect::Deny) = (target, rule.effect)
            && let Some(caught) = query.command.as_ref().and_then(|it| it.as_caught_by(pattern))
        {
            (query.resource, query.detail) = caught;
        }
        let keeps_it_to_itself = query
            .command
            .as_ref()
            .is_some_and(|it| it.is_wrapper() || it.is_among(&self.party.exempt.agent));
        let after = match target {
            _ if rule.effect == Effect::Deny => Standing::Allowed,
            _ if query.is_inherited => return (None, Standing::Allowed),
            Target::Shell => return (None, Standing::Judged),
            Target::Own(_) => Standing::Judged,
            _ if keeps_it_to_itself => Standing::Judged,
            _ => Standing::Allowed,
        };
        (Some(self.judgement(query, rule)), after)
    }

    /// The judgement of `request`, and the other rules that match it, in their order.
    pub fn explain(&self, request: &Request) -> (Judgement, Vec<Ground>) {
        self.account_for(Query::of(request))
    }

    /// As [`explain`](Self::explain), for a program that the agent starts itself.
    pub fn explain_exec(&self, exec: &Exec) -> (Judgement, Vec<Ground>) {
        self.account_for(Query::of_exec(exec, &self.party.root, Standing::Judged))
    }

    fn account_for(&self, query: Query<'_>) -> (Judgement, Vec<Ground>) {
        let winner = self.decide(&query).1;
        let matching = self.matching(&query).map(|(_, rule)| rule);
        let clauses = self.rulings(&query).into_iter().map(Ruling::ground);
        let mut losers: Vec<_> = clauses.chain(matching.cloned()).collect();
        let judgement = self.judgement(query, winner);
        if let Some(own) = losers.iter().position(|rule| *rule == judgement.rule) {
            losers.remove(own);
        }
        (judgement, losers)
    }

    fn judgement(&self, query: Query<'_>, rule: &Ground) -> Judgement {
        // A contract lifts no denial, and its ban stands in for one that a person could lift.
        let decides = |ruling: &&Ruling| {
            rule.effect == Effect::Allow
                || (ruling.level == Level::Forbidden && rule.origin != Origin::Lane)
        };
        let contract = self.rulings(&query).into_iter().next().filter(decides).cloned();
        let rule = contract.as_ref().map_or_else(|| rule.clone(), Ruling::ground);
        let Query { action, resource, detail, .. } = query;
        let (subject, lane) = (format!("agent:{}", self.party.agent), self.lane.clone());
        Judgement { subject, lane, action, resource, detail, rule, contract }
    }

    fn rulings(&self, query: &Query<'_>) -> Vec<&Ruling> {
        match query.action {
            Action::Write => self.charter.ranked(&query.resource),
            _ => Vec::new(),
        }
    }

    fn decide(&self, query: &Query<'_>) -> (&Target, &Ground) {
        let mut untrusted = None;
        for (target, rule) in self.matching(query) {
            match (rule.origin, rule.effect) {
                (Origin::Repository, Effect::Allow) if query.action == Action::Connect => {}
                (Origin::Repository, Effect::Allow) => {
                    untrusted.get_or_insert((target, rule));
                }
                // Below its own allowance, a repository's denial must not hide one of the user's.
                (Origin::Repository, Effect::Deny) if untrusted.is_some() => {}
                (Origin::User, Effect::Deny) => return (target, rule),
                _ => return untrusted.unwrap_or((target, rule)),
            }
        }
        untrusted.unwrap_or((&Target::Anything, &self.chapters[query.action as usize].default))
    }

    fn matching<'b>(&'b self, query: &Query<'_>) -> impl Iterator<Item = &'b (Target, Ground)> {
        let ranked = &self.chapters[query.action as usize].ranked;
        ranked.iter().filter(|(target, rule)| self.matches(target, rule.effect, query))
    }

    fn matches(&self, target: &Target, effect: Effect, query: &Query<'_>) -> bool {
        let (command, denies) = (query.command.as_ref(), effect == Effect::Deny);
        match target {
            Target::Anything => true,
            Target::Command(rule) => command.is_some_and(|it| it.matches(rule, denies)),
            Target::Inherited => query.is_inherited,
            Target::Own(rules) => command.is_some_and(|it| it.is_among(rules)),
            Target::Shell => command.is_some_and(|it| it.is_shell()),
            Target::Inside(forbidden) => forbidden.covers(query.resource.as_ref()),
            Target::Outside(globs) => !globs.is_match(&query.resource),
            Target::Host(grant) => query.is_for_host(grant),
            Target::Policy { resources, conditions } => {
                // What cannot be told counts against the request, whichever way the rule points.
                let holds = |Condition { field, test }: &Condition| {
                    self.field(query, field).and_then(|field| test.holds(field)).unwrap_or(denies)
                };
                any_fits(resources, &query.spellings) && conditions.iter().all(holds)
            }
        }
    }

    fn field<'a>(&'a self, query: &'a Query<'_>, name: &str) -> Option<&'a str> {
        match name {
            "agent" => Some(&self.party.agent),
            "lane" => Some(self.lane.as_str()),
            "task" => Some(self.party.task.as_str()),
            "action" => Some(query.action.name()),
            "resource" => Some(&query.resource),
            _ => query.field(name),
        }
    }
}

impl Chapter {
    fn new(action: Action, lane: &Lane, exempt: &Exempt, policies: &[&Policy]) -> Self {
        let place = |line| lane.file.clone().map(|path| Place { path, line });
        let mut rules = Vec::new();
        for (id, effect, target) in clauses(action, lane, exempt) {
            let place = match &target {
                Target::Command(rule) => place(rule.line),
                Target::Inside(_) | Target::Outside(_) | Target::Host(_) => place(None),
                _ => None,
            };
            let priority = (effect == Effect::Allow).then_some(0);
            let ground =
                Ground { id: id.to_owned(), effect, priority, origin: Origin::Lane, place };
            rules.push((Tie::Lane, target, ground));
        }
        for policy in policies.iter().filter(|policy| policy.covers(action)) {
            let tie = match policy.effect {
                Effect::Deny if policy.is_fallback() => Tie::Fallback,
                Effect::Deny => Tie::Deny,
                Effect::Allow => Tie::Allow,
            };
            let (mut resources, conditions) = (policy.resources.clone(), policy.conditions.clone());
            if action == Action::Connect {
                resources.iter_mut().for_each(|host| host.make_ascii_lowercase());
            }
            rules.push((tie, Target::Policy { resources, conditions }, policy.ground()));
        }
        let height = |rule: &Ground| Reverse(rule.priority.map_or(u64::MAX, u64::from));
        rules.sort_by(|a, b| (height(&a.2), &a.0).cmp(&(height(&b.2), &b.0)));
        let default = Ground {
            id: "default".to_owned(),
            effect: Effect::Deny,
            priority: None,
            origin: Origin::Default,
            place: place(lane.allow_line.filter(|_| action == Action::Command)),
        };
        Self {
            ranked: rules.into_iter().map(|(_, target, rule)| (target, rule)).collect(),
            default,
        }
    }
}

/// What `lane` says of `action`, in order.
fn clauses(action: Action, lane: &Lane, exempt: &Exempt) -> Vec<(&'static str, Effect, Target)> {
    use Effect::{Allow, Deny};
    let command = |id, effect| move |rule: &Rule| (id, effect, Target::Command(rule.clone()));
    let mut clauses = Vec::new();
    match action {
        Action::Tool => clauses.push(("tools", Allow, Target::Anything)),
        Action::Model => clauses.push(("models", Allow, Target::Anything)),
        Action::Read | Action::Write => {
            let forbidden = Some(&lane.forbidden).filter(|scope| !scope.is_empty());
            let forbidden = forbidden.map(|scope| Target::Inside(Forbidden::new(scope)));
            clauses.extend(forbidden.map(|target| ("file_globs.deny", Deny, target)));
            let bounds = [("file_globs.allow", &lane.writable), ("workspace_roots", &lane.roots)];
            for (id, scope) in bounds {
                if action == Action::Write && !scope.is_empty() {
                    clauses.push((id, Deny, Target::Outside(scope.compile())));
                }
            }
            if action == Action::Write && lane.delivers == Delivery::Report {
                clauses.push(("class", Deny, Target::Anything));
            }
            clauses.push(("files", Allow, Target::Anything));
        }
        Action::Connect => {
            let grant = |host: &String| ("network.hosts", Allow, Target::Host(host.clone()));
            clauses.extend(lane.hosts.iter().map(grant));
        }
        Action::Command => {
            clauses.extend(lane.deny.iter().map(command("commands.deny", Deny)));
            clauses.push(("inheritance", Allow, Target::Inherited));
            clauses.push(("agent", Allow, Target::Own(exempt.agent.clone())));
            clauses.extend(lane.allow.iter().map(command("commands.allow", Allow)));
            clauses.push(("shells", Allow, Target::Shell));
            clauses.push(("agent's helpers", Allow, Target::Own(exempt.helpers.clone())));
        }
    }
    clauses
}
