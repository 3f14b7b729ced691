//! The flags that say how an agent is recorded.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use provost_core::activity::Recorder;
use provost_formats::settings::{Record, Settings};
use serde::de::DeserializeOwned;

/// The heading in `--help` of these flags and their kin.
pub(super) const SANDBOX: &str = "Sandbox";

#[derive(clap::Args)]
#[group(id = "recording")]
pub(super) struct Args {
    /// Record the files that the agent changes, or also those that it reads, which is slower [default: changes]
    #[arg(long, value_name = "WHAT", help_heading = SANDBOX, value_parser = one_of::<Record>(["changes", "reads"]))]
    record: Option<Record>,
    /// With notify, debuggers and LeakSanitizer work, but the record is weaker [default: ptrace]
    #[arg(long, value_name = "NAME", help_heading = SANDBOX, value_parser = one_of::<Recorder>(["ptrace", "notify"]))]
    recorder: Option<Recorder>,
}

impl Args {
    /// Settings that hold these flags and nothing else.
    pub(super) fn settings(&self) -> Settings {
        Settings { record: self.record, recorder: self.recorder, ..Settings::default() }
    }
}

fn one_of<T>(words: [&'static str; 2]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value(word.into()))
}
