//! The registries that a user has granted a repository, and those that the gateway fronts for a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use provost_core::dependency::Granted;
use provost_core::event::Event;
use provost_core::id::Digest;
use provost_core::layout::Bind;
use provost_core::spec::RunSpec;
use provost_core::{Doing, Result};
use provost_formats::hosts::HostGrant;
use provost_formats::registries::RegistryGrant;
use provost_formats::settings::Settings;
use provost_gateway::{Proxy, Registries};
use provost_sandbox::{Host, Sandbox, Spec};
use provost_workspace::Repository;

use crate::{Engine, home};

/// What a sandbox has in place of a token. Settings such as `.npmrc` do not load without one.
const STAND_IN: &str = "added-by-provost";

/// Where a sandbox finds the system's certificate authorities, and the gateway's.
const AUTHORITIES: &str = "/run/provost/authorities.pem";

const SYSTEM_AUTHORITIES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

const AUTHORITY_VARIABLES: [&str; 7] = [
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
];

/// The registries of a run, with their tokens.
#[derive(Clone)]
pub(crate) struct Fronts {
    /// The variables that hold those.
    variables: Vec<String>,
    registries: Arc<Registries>,
}

impl Fronts {
    /// They come from the settings, so all lanes of a run have the same.
    pub(crate) fn of(spec: &RunSpec, env: &BTreeMap<String, String>) -> Result<Self> {
        let listed = spec.lanes.values().next().map_or(&[][..], |lane| &lane.registries);
        Ok(Self {
            variables: listed.iter().filter_map(|it| it.variable().map(str::to_owned)).collect(),
            registries: Registries::new(listed, env)?.into(),
        })
    }

    /// `host`, with a port in each sandbox for each registry on this machine.
    pub(crate) fn on(&self, host: Host) -> Host {
        host.listening_on(self.registries.local_ports())
    }

    /// Adds to `spec` what its programs need to reach them.
    pub(crate) fn fit(&self, spec: &mut Spec) -> Result<()> {
        spec.env.extend(self.variables.iter().map(|name| (name.clone(), STAND_IN.to_owned())));
        let Some(own) = self.registries.authority() else { return Ok(()) };
        let system = SYSTEM_AUTHORITIES.iter().find_map(|path| fs::read_to_string(path).ok());
        let source = spec.scratch.join("authorities.pem");
        home::replace(&source, format!("{own}{}", system.unwrap_or_default()).as_bytes())
            .doing(format_args!("write {}", source.display()))?;
        spec.layout.binds.push(Bind { source, target: AUTHORITIES.into(), writable: false });
        spec.env.extend(AUTHORITY_VARIABLES.map(|name| (name.to_owned(), AUTHORITIES.to_owned())));
        Ok(())
    }

    /// Has the proxy of `sandbox` answer for them.
    pub(crate) fn attach(&self, proxy: Option<Proxy>, sandbox: &Sandbox) -> Result<Option<Proxy>> {
        let ports = self.registries.local_ports().into_iter();
        let listeners = ports.flat_map(|port| sandbox.take_listeners(port)).collect();
        proxy.map(|proxy| proxy.fronting(Arc::clone(&self.registries), listeners)).transpose()
    }
}

impl Engine {
    /// Lets all later runs in the repository at `dir` reach these too.
    pub fn grant_registries(&self, dir: &Path, grants: &[RegistryGrant]) -> Result<()> {
        let repository = Repository::discover(dir)?;
        let all = [&self.grants_of(repository.root()), grants].concat();
        let lines: BTreeSet<_> = all.iter().map(|it| format!("{}\n", it.as_str())).collect();
        let file = self.grants_file(repository.root());
        file.parent().map(home::make_private).transpose()?;
        home::replace(&file, String::from_iter(lines).as_bytes())
            .doing(format_args!("write {}", file.display()))
    }

    /// Those that were granted so.
    pub fn granted_registries(&self, dir: &Path) -> Result<Vec<String>> {
        let grants = self.grants_of(Repository::discover(dir)?.root());
        Ok(grants.iter().map(|grant| grant.as_str().to_owned()).collect())
    }

    /// Takes them back, and says whether there were any.
    pub fn revoke_registries(&self, dir: &Path) -> Result<bool> {
        let file = self.grants_file(Repository::discover(dir)?.root());
        match fs::remove_file(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).doing(format_args!("remove {}", file.display())),
        }
    }

    /// Adds those of `repository` to its `settings`.
    pub(crate) fn add_granted_registries(&self, repository: &Path, settings: &mut Settings) {
        self.grants_of(repository).into_iter().for_each(|grant| grant.add_to(settings));
    }

    /// The events that give a resumed run what was granted, or named in `settings`, since its start.
    pub(crate) fn granted_since(&self, spec: &RunSpec, settings: &Settings) -> Vec<Event> {
        let mut today = Settings { registries: settings.registries.clone(), ..Settings::default() };
        self.add_granted_registries(&spec.repository, &mut today);
        let mut hosts = HostGrant::patterns(&today.hosts);
        hosts.extend(today.registries.patterns());
        let granted = Granted { hosts, registries: today.registries.listed() };
        if spec.lanes.values().all(|lane| granted.is_in(lane)) {
            return Vec::new();
        }
        let text = format!(
            "from here on the run may reach {}; what is sent there is neither masked nor stored",
            granted.hosts.join(", ")
        );
        vec![Event::Granted { granted, by: self.user() }, Event::Notice { text }]
    }

    fn grants_of(&self, repository: &Path) -> Vec<RegistryGrant> {
        let text = fs::read_to_string(self.grants_file(repository)).unwrap_or_default();
        text.lines().filter_map(|line| line.parse().ok()).collect()
    }

    fn grants_file(&self, repository: &Path) -> PathBuf {
        let name = Digest::of(repository.as_os_str().as_encoded_bytes());
        self.home.registries_dir().join(name.as_str())
    }
}
