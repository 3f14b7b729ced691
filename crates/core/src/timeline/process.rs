//! Follows the processes of one sandbox, and folds each into the command that it belongs to.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::files::{Files, matters};
use super::program::{self, Program};
use super::witness::Witness;
use super::{Stamp, Told, What};
use crate::activity::{Activity, Exec, Exit, FileOp};

/// How many programs, failures or hosts one command names.
const NAMED: usize = 16;

/// Something that the agent or a gate meant to run, with all that came of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Command {
    /// As it would be typed.
    pub line: String,
    /// How and when it ended, if that is on record.
    pub end: Option<(Exit, Timestamp)>,
    /// How many programs it started, wrappers and shims aside.
    pub started: u64,
    /// The first few names among those, each with its count.
    pub programs: BTreeMap<String, u64>,
    /// The programs on its own line that failed, which a pipe or a `;` can hide.
    pub failures: Vec<(String, Exit)>,
    /// What it did to files.
    pub files: Files,
    /// The first few addresses that it connected to.
    pub hosts: BTreeSet<String>,
}

/// What the run says about the sandbox.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    /// Whether the agent is itself a program in the sandbox.
    pub(super) has_own_program: bool,
    /// The project's test line.
    pub(super) test: Option<&'a str>,
}

/// What the programs that a process starts are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It is the shell around the agent: they are the agent, or commands.
    Launcher,
    /// It is the agent: they are commands.
    Agent,
    /// It is a shell or a wrapper in the command with this number: they stand on its line.
    Shell(u64),
    /// It is a program in that command: they are its own business.
    Worker(u64),
}

#[derive(Debug)]
struct Process {
    role: Role,
    /// Everything that it has been since it began. All of those end with its exit.
    runs: Vec<Run>,
    is_shim: bool,
    /// Whether a shim started it, to find the real program.
    is_noise: bool,
}

#[derive(Debug)]
struct Run {
    program: Program,
    seq: u64,
    is_test: bool,
    /// Whether the agent itself typed it.
    is_typed: bool,
}

#[derive(Debug)]
struct Open {
    at: Stamp,
    pid: u32,
    command: Command,
    /// Whether it is not worth a line, unless it changes a file or connects somewhere.
    is_chore: bool,
}

#[derive(Debug, Default)]
pub(super) struct Processes {
    alive: HashMap<u32, Process>,
    open: BTreeMap<u64, Open>,
    /// Changes that belong to no command.
    loose: Option<(Stamp, Files)>,
    /// The agent's program, once it is known.
    agent: Option<Program>,
}

impl Role {
    fn command(self) -> Option<u64> {
        match self {
            Self::Shell(command) | Self::Worker(command) => Some(command),
            Self::Launcher | Self::Agent => None,
        }
    }
}

impl Processes {
    /// Folds an activity in, or returns false if it stands for itself.
    pub(super) fn absorb(
        &mut self,
        at: Stamp,
        activity: &Activity,
        setting: Setting<'_>,
        witness: Option<&mut Witness>,
        told: &mut Told,
    ) -> bool {
        match activity {
            Activity::Exec { exec, allowed: true, .. } => {
                self.exec(at, exec, setting, told);
                let run = self.alive.get(&exec.pid).and_then(|process| process.runs.last());
                if let Some((witness, run)) = witness.zip(run) {
                    witness.started(&run.program, run.is_test);
                }
            }
            Activity::Exit { pid, status } => self.exit(at, *pid, *status, witness, told),
            Activity::File { op, path, from, pid } => {
                if let Some(witness) = witness.filter(|_| *op != FileOp::Read && matters(path)) {
                    witness.edited(at.seq);
                }
                let files = match self.command_of(*pid) {
                    Some(command) => &mut command.files,
                    None => &mut self.loose.get_or_insert((at, Files::default())).1,
                };
                files.add(*op, path, from.as_deref());
            }
            Activity::PatchStaged { .. } => witness.into_iter().for_each(|it| it.edited(at.seq)),
            Activity::Net { host, port: Some(port), allowed: true, pid } => {
                let is_local = ["127.0.0.1", "::1", "localhost"].contains(&host.as_str());
                match self.command_of(*pid) {
                    _ if is_local => {}
                    Some(command) if command.hosts.len() < NAMED => {
                        command.hosts.insert(format!("{host}:{port}"));
                    }
                    _ => return false,
                }
            }
            Activity::Net { allowed: true, .. } => {}
            _ => return false,
        }
        true
    }

    /// The line of the command that began with event `seq`, if it goes on and is no chore.
    pub(super) fn begun_at(&self, seq: u64) -> Option<&str> {
        self.open.get(&seq).filter(|open| !open.is_chore).map(|open| open.command.line.as_str())
    }

    fn command_of(&mut self, pid: Option<u32>) -> Option<&mut Command> {
        let open = match self.alive.get(&pid?) {
            Some(process) => self.open.get_mut(&process.role.command()?),
            // A subshell starts no program, so nothing says whose it is.
            None => self.open.values_mut().next_back(),
        };
        open.map(|open| &mut open.command)
    }

    fn exec(&mut self, at: Stamp, exec: &Exec, setting: Setting<'_>, told: &mut Told) {
        let (program, line) = (Program::of(exec), program::shell_line(exec));
        let before = self.alive.remove(&exec.pid);
        let parent = self.alive.get(&exec.ppid);
        let is_noise = parent.is_some_and(|parent| parent.is_shim || parent.is_noise);
        let is_first = before.is_none() && parent.is_none();
        let above = before.as_ref().or(parent).map(|process| process.role);
        let is_test = program.runs_tests()
            || setting.test.is_some_and(|test| {
                line.as_deref() == Some(test) || (is_plain(test) && Program::parse(test) == program)
            });
        let is_shim = program::is_shim(exec);
        let within = |command| {
            if program.passes_on() { Role::Shell(command) } else { Role::Worker(command) }
        };

        let outermost = if setting.has_own_program { Role::Launcher } else { Role::Agent };
        let role = match above.unwrap_or(outermost) {
            role if is_noise => role,
            Role::Agent if before.is_some() => Role::Agent,
            Role::Agent if self.agent.is_some() && program.is_known_agent() => Role::Agent,
            Role::Launcher if is_shim => Role::Launcher,
            Role::Launcher if !is_test && is_launcher(exec, &program, is_first) => Role::Launcher,
            Role::Launcher if !is_test && is_agent(exec, &program) => {
                self.flush_files(told);
                told.push((at, What::Agent(program.line())));
                self.agent = Some(program.clone());
                Role::Agent
            }
            Role::Launcher | Role::Agent => {
                self.flush_files(told);
                self.begin(at, exec.pid, &program, line);
                within(at.seq)
            }
            role @ (Role::Shell(command) | Role::Worker(command)) => {
                let counts = before.is_none() && !program.passes_on() && !program.is_probe();
                if let Some(open) = self.open.get_mut(&command).filter(|_| counts) {
                    open.command.count(program.name());
                }
                if role == Role::Shell(command) { within(command) } else { role }
            }
        };
        let mut runs = before.map(|process| process.runs).unwrap_or_default();
        if role.command().is_some() && !is_noise {
            let is_typed = !matches!(above, Some(Role::Worker(_)));
            runs.truncate(NAMED);
            runs.push(Run { program, seq: at.seq, is_test, is_typed });
        }
        self.alive.insert(exec.pid, Process { role, runs, is_shim, is_noise });
    }

    fn begin(&mut self, at: Stamp, pid: u32, program: &Program, line: Option<String>) {
        let is_chore = match &line {
            Some(line) => {
                program::is_shell_snapshot(line)
                    || (is_plain(line) && Program::parse(line).is_probe())
            }
            // The agents that Provost knows put a shell around what their model asks for.
            None => {
                let by_known_agent = self.agent.as_ref().is_some_and(Program::is_known_agent);
                program.is_probe() || (by_known_agent && ["git", "rg"].contains(&program.name()))
            }
        };
        let line = line.map_or_else(|| program.line(), |line| crate::suite::describe(&line));
        let command = Command { line, ..Command::default() };
        self.open.insert(at.seq, Open { at, pid, command, is_chore });
    }

    fn exit(
        &mut self,
        at: Stamp,
        pid: u32,
        status: Exit,
        witness: Option<&mut Witness>,
        told: &mut Told,
    ) {
        let Some(process) = self.alive.remove(&pid) else { return };
        // The reader of its pipe had seen enough.
        let was_cut_off = status == Exit::Signal(13);
        if let Some(witness) = witness.filter(|_| !was_cut_off) {
            for run in process.runs.iter().rev().filter(|run| run.is_typed || run.is_test) {
                witness.ended(&run.program, run.is_test, status, run.seq..at.seq);
            }
        }
        let Some(number) = process.role.command() else { return };
        let Some(open) = self.open.get_mut(&number) else { return };
        if open.pid == pid {
            open.command.end = Some((status, at.time));
            return told.extend(self.open.remove(&number).and_then(Open::tell));
        }
        let is_news =
            |run: &&Run| run.is_typed && !run.program.passes_on() && !run.program.is_probe();
        if let Some(run) = process.runs.iter().find(is_news)
            && !(status.success() || was_cut_off)
            && open.command.failures.len() < NAMED
        {
            open.command.failures.push((run.program.line(), status));
        }
    }

    /// A model was called. If no program is known as the agent, the oldest command is it.
    pub(super) fn find_caller(&mut self, told: &mut Told) {
        if self.agent.is_some() {
            return;
        }
        let Some((number, open)) = self.open.pop_first() else { return };
        for process in self.alive.values_mut().filter(|it| it.role.command() == Some(number)) {
            (process.role, process.runs) = (Role::Agent, Vec::new());
        }
        self.agent = Some(Program::parse(&open.command.line));
        told.push((open.at, What::Agent(open.command.line)));
        if !open.command.files.is_empty() {
            told.push((open.at, What::Files(open.command.files)));
        }
    }

    pub(super) fn flush_files(&mut self, told: &mut Told) {
        let loose = self.loose.take().filter(|(_, files)| !files.is_empty());
        told.extend(loose.map(|(at, files)| (at, What::Files(files))));
    }

    /// The sandbox is gone, and the next one counts its pids afresh.
    pub(super) fn close(&mut self, told: &mut Told) {
        self.flush_files(told);
        told.extend(std::mem::take(self).open.into_values().filter_map(Open::tell));
    }
}

/// Whether a line is one command, with nothing for a shell to do.
fn is_plain(line: &str) -> bool {
    !line.contains([';', '&', '|', '\n', '$', '`', '>'])
}

fn is_launcher(exec: &Exec, program: &Program, is_first: bool) -> bool {
    let is_shell_script = exec.script.is_some() && Program::parse(&exec.exe).passes_on();
    ((program.passes_on() || program.is_shell())
        && (is_first || program::shell_line(exec).is_none()))
        || (is_shell_script && !program.is_known_agent() && !program.may_test())
}

fn is_agent(exec: &Exec, program: &Program) -> bool {
    program.is_known_agent() || (program::is_interpreted(exec) && exec.script.is_none())
}

impl Open {
    fn tell(self) -> Option<(Stamp, What)> {
        let had_effect = !self.command.files.is_empty() || !self.command.hosts.is_empty();
        (had_effect || !self.is_chore).then_some((self.at, What::Command(self.command)))
    }
}

impl Command {
    fn count(&mut self, name: &str) {
        self.started += 1;
        if self.programs.len() < NAMED || self.programs.contains_key(name) {
            *self.programs.entry(name.to_owned()).or_default() += 1;
        }
    }
}
