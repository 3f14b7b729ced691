//! The `[needs]` table of the settings.

mod addition;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::num::NonZeroU16;
use std::path::{Component, PathBuf};

use provost_core::mask::{Masker, references};
use provost_core::needs::{Endpoint, Forward, GATEWAY_PORT, Needs, OnBlocked, Postgres, Service};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::json;
use toml::Value;

pub use self::addition::Addition;
use crate::settings::parse_duration;

const USUAL_TIMEOUT_SECONDS: u64 = 60;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    env: BTreeMap<Name, Text>,
    files: Vec<File>,
    forward: Vec<Forwarded>,
    postgres: Preset,
    services: Vec<ServiceTable>,
    on_blocked: Option<Policy>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ServiceTable {
    name: Word,
    run: Line,
    port: Option<NonZeroU16>,
    ready: Option<Line>,
    timeout: Option<Seconds>,
}

/// Declares a value that is checked as it is read, so that a flaw is told with its line.
macro_rules! checked {
    ($(#[$attribute:meta])* $name:ident($inner:ty) = $check:ident) => {
        $(#[$attribute])*
        struct $name($inner);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
                $check(Value::deserialize(value)?).map(Self).map_err(D::Error::custom)
            }
        }
    };
}

checked!(
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    Name(String) = variable_name
);
checked!(Text(String) = variable_value);
checked!(File(PathBuf) = file);
checked!(Forwarded(Forward) = forward);
checked!(#[derive(Default)] Preset(Option<Postgres>) = postgres);
checked!(Policy(OnBlocked) = policy);
checked!(Word(String) = word);
checked!(Line(String) = line);
checked!(Seconds(u64) = seconds);

/// Reads the table.
pub(crate) fn read<'de, D: Deserializer<'de>>(table: D) -> Result<Needs, D::Error> {
    let Table { env, files, forward, postgres, services, on_blocked } = Table::deserialize(table)?;
    let service = |ServiceTable { name, run, port, ready, timeout }| Service {
        name: name.0,
        run: run.0,
        port: port.map(NonZeroU16::get),
        ready: ready.map(|line| line.0),
        timeout_seconds: timeout.map_or(USUAL_TIMEOUT_SECONDS, |it| it.0),
    };
    let needs = Needs {
        env: env.into_iter().map(|(name, text)| (name.0, text.0)).collect(),
        files: files.into_iter().map(|file| file.0).collect(),
        forward: forward.into_iter().map(|forward| forward.0).collect(),
        postgres: postgres.0,
        services: services.into_iter().map(service).collect(),
        on_blocked: on_blocked.map(|policy| policy.0),
    };
    clash(&needs).map_or(Ok(needs), |flaw| Err(D::Error::custom(flaw)))
}

/// Takes out all that reaches further than a bare sandbox: each key, and its value, safe to print.
pub(crate) fn distrust(needs: &mut Needs) -> Vec<(String, String)> {
    let Needs { env, files, forward, postgres, services, on_blocked } = take(needs);
    needs.on_blocked = on_blocked;
    let mut asked: Vec<_> =
        env.iter().map(|(name, text)| (format!("env.{name}"), format!("{text:?}"))).collect();
    asked.extend((!files.is_empty()).then(|| ("files".to_owned(), format!("{files:?}"))));
    asked.extend(forward.iter().map(|Forward { port, to }| {
        (format!("forward.{port}"), to.to_string().escape_debug().to_string())
    }));
    asked.extend(postgres.map(|it| ("postgres".to_owned(), json!(it).to_string())));
    asked.extend(services.iter().map(|Service { name, run, ready, .. }| {
        let ready = ready.as_ref().map(|line| format!(", ready on {line:?}")).unwrap_or_default();
        (format!("services.{name}"), format!("{run:?}{ready}"))
    }));
    asked.into_iter().map(|(key, value)| (format!("needs.{key}"), value)).collect()
}

fn clash(needs: &Needs) -> Option<String> {
    let (mut ports, mut names) = (BTreeSet::new(), BTreeSet::new());
    if needs.ports().any(|port| port == GATEWAY_PORT) {
        return Some(format!("port {GATEWAY_PORT} is the gateway's, in every sandbox"));
    }
    let port = needs.ports().find(|port| !ports.insert(*port));
    let service = needs.services.iter().find(|service| !names.insert(&service.name));
    port.map(|port| format!("two of the needs take port {port}"))
        .or(service.map(|service| format!("two services are called `{}`", service.name)))
}

fn text(value: Value) -> Result<String, String> {
    match value {
        Value::String(text) if text.contains('\0') => Err("the text holds a NUL".to_owned()),
        Value::String(text) => Ok(text),
        Value::Array(_) | Value::Table(_) => Err("expected a text in quotes".to_owned()),
        plain => Ok(plain.to_string()),
    }
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The name of a variable that a sandbox can be given, or else what is wrong with it.
pub fn variable_name(value: Value) -> Result<String, String> {
    match text(value)? {
        name if ["HOME", "PATH"].contains(&name.as_str()) => {
            Err(format!("a sandbox takes {name} from your own environment; set it there"))
        }
        name if is_variable(&name) => Ok(name),
        name => Err(format!("`{}` is not the name of a variable", name.escape_debug())),
    }
}

/// The text may be a secret, so no flaw quotes it.
fn variable_value(value: Value) -> Result<String, String> {
    let text = text(value)?;
    let named = references(&text).filter(|name| is_variable(name)).count();
    if named != text.to_ascii_lowercase().matches("<env").count() {
        return Err("write a variable of your own as <env:NAME>".to_owned());
    }
    if !Masker::new([]).find(text.as_bytes()).is_empty() {
        let flaw = "a key does not belong in a file; write \"<env:NAME>\" and set that variable";
        return Err(flaw.to_owned());
    }
    Ok(text)
}

fn file(value: Value) -> Result<PathBuf, String> {
    let written = PathBuf::from(text(value)?.trim().replace('\\', "/"));
    let path: PathBuf = written.components().filter(|part| *part != Component::CurDir).collect();
    if path.file_name().is_none() || path.components().any(|part| part == Component::ParentDir) {
        return Err(format!(
            "{written:?} names no file: write it like .env.test, ~/certs/ca.pem or /opt/data, \
             without `..`"
        ));
    }
    Ok(path)
}

fn port(value: &Value) -> Option<u16> {
    let written = text(value.clone()).ok()?.trim().to_lowercase();
    let number = ["localhost:", "127.0.0.1:"].iter().find_map(|host| written.strip_prefix(host));
    number.unwrap_or(&written).trim().parse().ok().map(NonZeroU16::get)
}

fn forward(value: Value) -> Result<Forward, String> {
    let endpoint = |to: &Value| {
        let socket = to.as_str().filter(|path| path.starts_with('/'));
        port(to).map(Endpoint::Port).or(socket.map(|path| Endpoint::Socket(path.into())))
    };
    let (inside, to) = match &value {
        Value::Table(table) if table.len() == 2 => (table.get("port"), table.get("to")),
        alone => (Some(alone), Some(alone)),
    };
    let forward = inside.and_then(port).zip(to.and_then(endpoint));
    forward.map(|(port, to)| Forward { port, to }).ok_or_else(|| {
        "expected a port of this machine, such as 6379, or { port = 5432, to = 5433 }, where `to` \
         may be the whole path of a socket"
            .to_owned()
    })
}

fn postgres(value: Value) -> Result<Option<Postgres>, String> {
    const FORM: &str = "write `postgres = true`, or a table with `user`, `database` or `port`";
    let Value::Table(table) = value else {
        let wanted = text(value).ok().and_then(|it| it.trim().to_lowercase().parse::<bool>().ok());
        return Ok(wanted.ok_or(FORM)?.then(Postgres::default));
    };
    let mut server = Postgres::default();
    for (key, value) in table {
        match key.as_str() {
            "user" => server.user = word(value)?,
            "database" => server.database = word(value)?,
            "port" => {
                let open = port(&value).filter(|port| *port >= 1024);
                server.port = open.ok_or("expected a port from 1024 to 65535")?;
            }
            "password" => return Err("the server takes any password, so it needs none".to_owned()),
            _ => return Err(format!("unknown key `{}`; {FORM}", key.escape_debug())),
        }
    }
    Ok(Some(server))
}

fn policy(value: Value) -> Result<OnBlocked, String> {
    match text(value)?.trim().to_lowercase().as_str() {
        "stop" => Ok(OnBlocked::Stop),
        "warn" => Ok(OnBlocked::Warn),
        _ => Err(r#"expected "stop" or "warn""#.to_owned()),
    }
}

fn word(value: Value) -> Result<String, String> {
    let word = text(value)?.trim().to_owned();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    if !(1..64).contains(&word.len()) || word.starts_with('-') || !word.chars().all(is_plain) {
        return Err(format!("{word:?} is not a name: use up to 63 letters, digits, `_` and `-`"));
    }
    Ok(word)
}

fn line(value: Value) -> Result<String, String> {
    let line = Some(text(value)?).filter(|line| !line.trim().is_empty());
    line.ok_or_else(|| "the command is empty".to_owned())
}

fn seconds(value: Value) -> Result<u64, String> {
    Ok(parse_duration(&text(value)?)?.as_secs().clamp(1, u32::MAX.into()))
}
