//! Tells what a program is from its arguments: a shell, a shim, an agent, a probe or a test run.

use crate::activity::Exec;

const SHELLS: &[&str] = &["sh", "bash", "dash", "ash", "zsh", "ksh"];
const WRAPPERS: &[&str] = &["env", "nice", "nohup", "setsid", "stdbuf", "time", "timeout"];
const INTERPRETERS: &[&str] = &["python", "node", "bun", "deno", "ruby", "perl"];
const AGENTS: &[&str] = &["aider", "claude", "codex", "gemini", "mini", "opencode"];
const PROBES: &[&str] = &["getconf", "locale", "lsb_release", "uname", "whereis", "which"];
const SHIM_FOLDERS: &[&str] = &["/shims/", "env/libexec/", "env/bin/pyenv", "/.asdf/bin/"];

const TEST_RUNNERS: &[&str] = &[
    "bats", "ctest", "jest", "mocha", "nox", "phpunit", "py.test", "pytest", "rspec", "tox",
    "unittest", "vitest",
];

/// They run tests when `test` is among their first arguments.
const BUILD_TOOLS: &[&str] = &[
    "bazel", "bun", "cargo", "deno", "dotnet", "go", "gradle", "gradlew", "just", "make", "meson",
    "mix", "mvn", "mvnw", "npm", "pnpm", "rake", "swift", "yarn", "zig",
];

/// With these, a test runner runs no test.
const DRY_OPTIONS: &[&str] = &["--collect-only", "--help", "--list", "--no-run", "--version"];

/// A program's name and arguments, as a person would have typed them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Program {
    name: String,
    args: Vec<String>,
}

impl Program {
    pub(super) fn of(exec: &Exec) -> Self {
        // Codex starts a command through a copy of itself, whose own arguments come first.
        if exec.argv.get(1).is_some_and(|word| word == "--codex-run-as-process-setup")
            && let Some(command @ [_, ..]) = exec.argv.get(8..)
        {
            return Self::from_words(command);
        }
        // A `#!` line puts the interpreter, and perhaps one word, before the script.
        let start = exec.script.as_ref().map_or(0, |_| {
            let has_word = exec.argv.get(1).is_some_and(|word| word.starts_with('-'));
            1 + usize::from(has_word || file_name(&exec.exe) == "env")
        });
        Self::from_words(exec.argv.get(start..).unwrap_or(&exec.argv))
    }

    pub(super) fn parse(line: &str) -> Self {
        Self::from_words(&shlex::split(line).unwrap_or_default())
    }

    fn from_words(words: &[String]) -> Self {
        words.split_first().map_or_else(Self::default, |(name, args)| Self {
            name: file_name(name).trim_start_matches('-').to_owned(),
            args: args.to_vec(),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn line(&self) -> String {
        join(std::iter::once(&self.name).chain(&self.args))
    }

    fn is_among(&self, names: &[&str]) -> bool {
        names.contains(&self.name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
    }

    /// The file that an interpreter or a shell is told to run.
    fn script(&self) -> Option<&str> {
        let is_shell = self.is_among(SHELLS);
        let runs_files = is_shell || self.is_among(INTERPRETERS);
        let is_inline = |arg: &&String| {
            if is_shell { takes_line(arg) } else { ["-c", "-e", "-m"].contains(&arg.as_str()) }
        };
        let first = self.args.iter().find(|arg| is_inline(arg) || !arg.starts_with('-'))?;
        (runs_files && !is_inline(&first)).then(|| file_name(first))
    }

    /// Whether it is there only to start other programs.
    pub(super) fn passes_on(&self) -> bool {
        self.is_among(WRAPPERS) || (self.is_shell() && self.script().is_none())
    }

    pub(super) fn is_shell(&self) -> bool {
        self.is_among(SHELLS)
    }

    pub(super) fn is_known_agent(&self) -> bool {
        let stem = |name: &str| AGENTS.contains(&name.split('.').next().unwrap_or(name));
        stem(&self.name) || self.script().is_some_and(stem)
    }

    /// Whether it only looks at the machine. Claude Code tries a bare `rm -f` before each command.
    pub(super) fn is_probe(&self) -> bool {
        self.is_among(PROBES)
            || (self.name == "command" && self.has_arg(&["-v"]))
            || (self.name == "rm" && self.args == ["-f"])
    }

    fn has_arg(&self, among: &[&str]) -> bool {
        self.args.iter().any(|arg| among.contains(&arg.as_str()))
    }

    /// Whether `other` is this command, perhaps with more arguments.
    pub(super) fn begins(&self, other: &Self) -> bool {
        let own = self.without_interpreter();
        let other = other.without_interpreter();
        !own.name.is_empty() && own.name == other.name && other.args.starts_with(&own.args)
    }

    /// `python -m pytest` is `pytest`, and `sh check.sh` is `./check.sh`.
    fn without_interpreter(&self) -> Self {
        match self.args.split_first() {
            Some((first, rest)) if first == "-m" && self.is_among(INTERPRETERS) => {
                Self::from_words(rest)
            }
            Some((first, _)) if self.script() == Some(file_name(first)) => {
                Self::from_words(&self.args)
            }
            _ => self.clone(),
        }
    }

    pub(super) fn runs_tests(&self) -> bool {
        let is_goal = |arg: &String| {
            ["test", "tests", "nextest"].contains(&arg.split(':').next().unwrap_or(arg))
                || (self.name == "make" && arg == "check")
        };
        let is_test_file = |name: &str| {
            name.contains('.')
                && name.split(['.', '_', '-']).any(|it| ["test", "tests", "runtests"].contains(&it))
        };
        let module = self.args.iter().skip_while(|arg| *arg != "-m").nth(1);
        let runs = self.is_among(TEST_RUNNERS)
            || (self.is_among(BUILD_TOOLS) && self.args.iter().take(3).any(is_goal))
            || (self.is_among(INTERPRETERS)
                && (self.has_arg(&["--test"])
                    || module.is_some_and(|module| TEST_RUNNERS.contains(&module.as_str()))))
            || is_test_file(self.script().unwrap_or(&self.name));
        runs && !self.has_arg(DRY_OPTIONS)
    }

    /// Whether a person might call it a test, though its status proves nothing of the suite.
    pub(super) fn may_test(&self) -> bool {
        let hints = |text: &str| {
            ["test", "check", "spec", "verif", "assert"].iter().any(|hint| text.contains(hint))
        };
        let runs_its_args = self.is_among(INTERPRETERS) || self.is_among(BUILD_TOOLS);
        (self.name != "test" && hints(self.script().unwrap_or(&self.name)))
            || (runs_its_args && self.args.iter().any(|arg| hints(arg)))
    }
}

/// Whether it is a version manager's stand-in for a program.
pub(super) fn is_shim(exec: &Exec) -> bool {
    let shell_file = exec.argv.get(1).filter(|_| SHELLS.contains(&file_name(&exec.exe)));
    let mut files = [Some(&exec.exe), exec.script.as_ref(), shell_file].into_iter().flatten();
    files.any(|file| SHIM_FOLDERS.iter().any(|folder| file.contains(folder)))
}

/// Whether a script in an interpreter runs, which is what a user's own agent usually is.
pub(super) fn is_interpreted(exec: &Exec) -> bool {
    let program = Program::from_words(&exec.argv);
    let is_inline = program.has_arg(&["-c", "-e", "-"]);
    program.is_among(INTERPRETERS) && (program.script().is_some() || is_inline)
}

/// The line that a shell was given with `-c`, without what agents wrap around their commands.
pub fn shell_line(exec: &Exec) -> Option<String> {
    let Program { name, args } = Program::of(exec);
    let is_option = |at: usize| args[at].starts_with('-') || (at > 0 && args[at - 1] == "-o");
    let at = (0..args.len()).find(|at| !is_option(*at))?;
    (SHELLS.contains(&name.as_str()) && args[..at].iter().any(|option| takes_line(option)))
        .then(|| unwrapped(&args[at]).unwrap_or_else(|| args[at].clone()))
}

/// Whether a shell's argument holds the option `-c`.
fn takes_line(arg: &str) -> bool {
    arg.starts_with('-') && !arg.starts_with("--") && arg.contains('c')
}

fn unwrapped(line: &str) -> Option<String> {
    // Claude Code restores a shell's state, evaluates the command, and saves the folder.
    if line.contains("pwd -P >") {
        let words = shlex::split(line)?;
        return words.windows(2).rfind(|pair| pair[0] == "eval").map(|pair| pair[1].clone());
    }
    // Gemini CLI groups the command, and then lists what it left running.
    let (group, _) = line.rsplit_once("__code=$?")?;
    let inner = group.get(group.find(['{', '('])? + 1..group.rfind(['}', ')'])?)?;
    Some(inner.trim().trim_end_matches(';').to_owned())
}

/// Whether a shell line is an agent saving the state of the user's shell.
pub(super) fn is_shell_snapshot(line: &str) -> bool {
    line.contains("# Snapshot file") || (line.contains("__cc_lib_") && line.ends_with("} && env"))
}

/// The arguments of a program, quoted for a shell.
pub fn command_line(exec: &Exec) -> String {
    join(exec.argv.iter())
}

fn join<'a>(words: impl Iterator<Item = &'a String>) -> String {
    let is_plain = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "%+,-./:=@_".contains(c))
    };
    let quote = |word: &'a String| match shlex::try_quote(word) {
        Ok(quoted) if !is_plain(word) => quoted,
        _ => word.into(),
    };
    words.map(quote).collect::<Vec<_>>().join(" ")
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
