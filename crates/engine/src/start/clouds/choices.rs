//! Where each known agent keeps its own choice of a provider.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use provost_core::provider::Api;
use provost_formats::profile::parse_document;
use provost_formats::{Source, dotenv};
use serde_json::Value;

use crate::start::source::read_source;

/// Claude Code's switches, each for a cloud.
const SWITCHES: &[&str] = &[
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
];

/// What an agent would find if its user started it.
pub(super) struct Setup<'a> {
    pub(super) env: &'a BTreeMap<String, String>,
    pub(super) root: &'a Path,
}

/// A choice of another provider than the vendor.
pub(super) struct Choice {
    /// What makes it, and where that stands.
    pub(super) setting: String,
    pub(super) place: Place,
    /// Whose protocol the agent speaks.
    pub(super) vendor: &'static str,
}

pub(super) enum Place {
    Cloud(Api),
    Azure,
    /// Any other, with its URL if the agent's settings have that.
    Server(Option<String>),
}

/// A file of settings, or the environment.
struct Layer {
    name: String,
    values: Value,
}

impl Place {
    /// The provider that goes by `name`, or that is at `url`.
    fn of(name: &str, url: Option<&str>) -> Self {
        let words = format!("{name} {}", url.unwrap_or_default()).to_lowercase();
        let has = |marks: &[&str]| marks.iter().any(|mark| words.contains(mark));
        match url {
            None if has(&["bedrock", "mantle"]) => Self::Cloud(Api::Bedrock),
            None if has(&["vertex"]) => Self::Cloud(Api::Vertex),
            _ if has(&["azure", "foundry"]) => Self::Azure,
            _ => Self::Server(url.map(str::to_owned)),
        }
    }

    /// Whether calls get there if Provost sends them to `host` in place of the vendor.
    pub(super) fn is_at(&self, host: Option<&str>) -> bool {
        match (self, host) {
            (Self::Server(Some(url)), Some(host)) => host_of(url).eq_ignore_ascii_case(host),
            (Self::Server(None), Some(_)) => true,
            (Self::Azure, Some(host)) => host.contains(".azure"),
            _ => false,
        }
    }
}

impl Setup<'_> {
    /// The choice of the agent whose program has this name, if it has made one.
    pub(super) fn choice(&self, program: &str) -> Option<Choice> {
        match program {
            "claude" => self.claude(),
            "codex" => self.codex(),
            "gemini" => self.gemini(),
            "opencode" => self.opencode(),
            "aider" => self.litellm("AIDER_MODEL", self.home(".aider.conf.yml"), ".aider.conf.yml"),
            "mini" => self.litellm("MSWEA_MODEL_NAME", self.config("mini-swe-agent/.env"), ".env"),
            _ => None,
        }
    }

    fn claude(&self) -> Option<Choice> {
        let own = self.moved("CLAUDE_CONFIG_DIR", ".claude", "settings.json");
        let files = [".claude/settings.local.json", ".claude/settings.json"];
        let files = self.layers(&files, [own]).into_iter();
        let files = files.map(|it| Layer { values: it.values["env"].clone(), ..it });
        let layers: Vec<_> = files.chain([self.environment()]).collect();
        let switched = SWITCHES.iter().find_map(|switch| {
            let (_, setting) = first(&layers, &[switch]).filter(|(value, _)| is_on(value))?;
            Some((setting, Place::of(switch, None)))
        });
        let (setting, place) = switched.or_else(|| {
            // Provost reads that variable itself.
            let (url, setting) = first(layers.split_last()?.1, &["ANTHROPIC_BASE_URL"])?;
            (host_of(&url) != "api.anthropic.com").then(|| (setting, Place::of("", Some(&url))))
        })?;
        Some(Choice { setting, place, vendor: "anthropic" })
    }

    fn codex(&self) -> Option<Choice> {
        let own = self.moved("CODEX_HOME", ".codex", "config.toml");
        let layers = self.layers(&[".codex/config.toml"], [own]);
        let profile = first(&layers, &["profile"]).map(|(name, _)| name);
        let of_profile =
            profile.and_then(|it| first(&layers, &["profiles", &it, "model_provider"]));
        let named = of_profile.or_else(|| first(&layers, &["model_provider"]));
        let (setting, place) = match named.filter(|(name, _)| name != "openai") {
            Some((name, setting)) => {
                let url = first(&layers, &["model_providers", &name, "base_url"]);
                (setting, Place::of(&name, url.as_ref().map(|(url, _)| url.as_str())))
            }
            None => first(&layers, &["openai_base_url"])
                .map(|(url, setting)| (setting, Place::of("", Some(&url))))?,
        };
        let is_vendors =
            place.is_at(Some("api.openai.com")) && !matches!(place, Place::Server(None));
        (!is_vendors).then_some(Choice { setting, place, vendor: "openai" })
    }

    fn gemini(&self) -> Option<Choice> {
        let own = [".gemini/settings.json", ".gemini/.env"].map(|path| self.home(path));
        let mut layers = vec![self.environment()];
        layers.extend(self.layers(&[".gemini/settings.json", ".gemini/.env"], own));
        let selected = first(&layers, &["security", "auth", "selectedType"])
            .or_else(|| first(&layers, &["selectedAuthType"]));
        let switch = first(&layers, &["GOOGLE_GENAI_USE_VERTEXAI"]).filter(|(it, _)| is_on(it));
        let (_, setting) = selected.filter(|(kind, _)| kind == "vertex-ai").or(switch)?;
        Some(Choice { setting, place: Place::Cloud(Api::Vertex), vendor: "google" })
    }

    fn opencode(&self) -> Option<Choice> {
        let names = ["opencode.json", "opencode.jsonc"];
        let own = names.map(|name| self.config(&format!("opencode/{name}")));
        let named = self.folder("OPENCODE_CONFIG");
        let layers = self.layers(&names, [named].into_iter().chain(own));
        let url = |provider: &str| first(&layers, &["provider", provider, "options", "baseURL"]);
        let Some((model, setting)) = first(&layers, &["model"]) else {
            let moved = |vendor| url(vendor).map(|url| (url, vendor));
            let ((url, setting), vendor) = moved("anthropic").or_else(|| moved("openai"))?;
            return Some(Choice { setting, place: Place::of("", Some(&url)), vendor });
        };
        let (provider, _) = model.split_once('/')?;
        let (setting, place) = match url(provider) {
            Some((url, setting)) => (setting, Place::of(provider, Some(&url))),
            None if ["anthropic", "openai", "google"].contains(&provider) => return None,
            None => (setting, Place::of(provider, None)),
        };
        Some(Choice { setting, place, vendor: vendor_of(&model) })
    }

    /// An agent that calls through LiteLLM, where the model's name begins with its cloud.
    fn litellm(&self, variable: &str, own: Option<PathBuf>, in_root: &str) -> Option<Choice> {
        let mut layers = vec![self.environment()];
        layers.extend(self.layers(&[in_root], [own]));
        let (model, setting) =
            first(&layers, &[variable]).or_else(|| first(&layers, &["model"]))?;
        let place = Place::of(model.split_once('/')?.0, None);
        let is_cloud = !matches!(place, Place::Server(_));
        is_cloud.then(|| Choice { setting, place, vendor: vendor_of(&model) })
    }

    fn environment(&self) -> Layer {
        let values = self.env.iter().map(|(name, value)| (name.clone(), value.clone()));
        Layer { name: "the environment".to_owned(), values: values.collect() }
    }

    /// Those of the repository's files and of the user's `own` that can be read, strongest first.
    fn layers(&self, files: &[&str], own: impl IntoIterator<Item = Option<PathBuf>>) -> Vec<Layer> {
        let paths = files.iter().map(|file| self.root.join(file)).chain(own.into_iter().flatten());
        paths.filter(|path| path.is_file()).filter_map(|path| Layer::read(&path)).collect()
    }

    fn folder(&self, variable: &str) -> Option<PathBuf> {
        self.env.get(variable).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    fn home(&self, path: &str) -> Option<PathBuf> {
        Some(self.folder("HOME")?.join(path))
    }

    fn config(&self, path: &str) -> Option<PathBuf> {
        self.moved("XDG_CONFIG_HOME", ".config", path)
    }

    /// `path` in the folder that `variable` names, or else in the `usual` one.
    fn moved(&self, variable: &str, usual: &str, path: &str) -> Option<PathBuf> {
        Some(self.folder(variable).or_else(|| self.home(usual))?.join(path))
    }
}

impl Layer {
    fn read(path: &Path) -> Option<Self> {
        let source = read_source(Path::new(""), path).ok()?;
        let values = match path.extension().and_then(|ending| ending.to_str()) {
            None => dotenv::variables(&source).into_iter().collect(),
            Some("json" | "jsonc") => {
                // YAML takes JSON with its trailing commas.
                let text = without_comments(source.text());
                let as_yaml =
                    || parse_document(&Source::new("settings.yaml", text.as_bytes()).ok()?);
                serde_json::from_str(&text).ok().or_else(as_yaml)?.into()
            }
            Some(_) => parse_document(&source)?.into(),
        };
        Some(Self { name: path.display().to_string(), values })
    }
}

/// The value at `keys` in the first layer that has one, and where that stands.
fn first(layers: &[Layer], keys: &[&str]) -> Option<(String, String)> {
    layers.iter().find_map(|layer| {
        let text = match keys.iter().fold(&layer.values, |value, key| &value[key]) {
            Value::Null => return None,
            Value::String(text) => text.trim().to_owned(),
            other => other.to_string(),
        };
        (!text.is_empty()).then(|| (text, format!("{} in {}", keys.join("."), layer.name)))
    })
}

fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "on"].iter().any(|on| value.eq_ignore_ascii_case(on))
}

fn vendor_of(model: &str) -> &'static str {
    if model.contains("claude") { "anthropic" } else { "openai" }
}

fn host_of(url: &str) -> &str {
    let place = url.split_once("://").map_or(url, |(_, rest)| rest).split(['/', '?']).next();
    let place = place.and_then(|place| place.rsplit('@').next()).unwrap_or_default();
    place.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(place, |(host, _)| host)
}

/// JSON without the comments that agents allow in it.
fn without_comments(mut text: &str) -> String {
    let mut bare = String::new();
    let mut in_string = false;
    while let Some(next) = text.chars().next() {
        let end_of = |mark: &str| text.find(mark).map_or(text.len(), |at| at + mark.len());
        let (length, is_kept) = match next {
            '/' if !in_string && text.starts_with("//") => (end_of("\n"), false),
            '/' if !in_string && text.starts_with("/*") => (end_of("*/"), false),
            '\\' => (text.chars().take(2).map(char::len_utf8).sum(), true),
            _ => (next.len_utf8(), true),
        };
        in_string ^= next == '"';
        let (piece, rest) = text.split_at(length);
        bare.push_str(if is_kept { piece } else { " " });
        text = rest;
    }
    bare
}
