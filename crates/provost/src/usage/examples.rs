//! The examples under each command's help. The first of a command is also the hint for a wrong call.

/// Those of a command, such as `provost index`, and of the commands under it.
pub(super) fn of(command: &str) -> impl Iterator<Item = &'static str> {
    include_str!("examples.txt").lines().filter(move |line| {
        line.strip_prefix(command).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    })
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use crate::cli::Cli;

    #[test]
    fn every_example_is_a_right_call() {
        for example in super::of("provost") {
            let call = example.split(" > ").next().unwrap();
            if let Err(error) = Cli::try_parse_from(shlex::split(call).unwrap()) {
                panic!("{example}\n{error}");
            }
            assert!(example.len() <= 96, "help would wrap {example}");
        }
    }
}
