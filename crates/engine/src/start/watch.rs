//! Turns a request to watch a program into a recorded run with a sandbox.
//!
//! A person waits for this at each start, so nothing is probed, and git runs only where the
//! repository has rules to read.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use provost_agents::profile::Kit;
use provost_core::event::Event;
use provost_core::freshness::Criticality;
use provost_core::id::{CommitId, Digest, ModelName, NodeId, RunId};
use provost_core::lane::{Lane, Rule};
use provost_core::mask::Masker;
use provost_core::plan::{Plan, Task};
use provost_core::policy::{Exempt, Policy};
use provost_core::profile::Profile;
use provost_core::scope::Scope;
use provost_core::spec::{Agent, OnViolation, Revision, RunSpec};
use provost_core::workflow::Workflow;
use provost_core::{Doing, Error, Result};
use provost_formats::hosts::HostGrant;
use provost_formats::settings::Settings;
use provost_gateway::Gateway;
use provost_sandbox::Spec;
use provost_workspace::Repository;
use provost_workspace::in_place::{Folder, Guards, Snapshot};

use super::agent::model_for;
use super::{Unrecorded, contracts};
use crate::fresh::{Place, SharedIndex};
use crate::home::make_private;
use crate::journal::Journal;
use crate::judge::Judge;
use crate::watch::{self, Gear, Record, Watch, Watcher};
use crate::{Engine, egress, login};

/// What a user wants watched.
#[derive(Debug, Clone)]
pub struct WatchRequest {
    /// Where the program starts.
    pub dir: PathBuf,
    /// The program and its arguments.
    pub argv: Vec<String>,
    /// Settings from flags. A lane given here holds the program to its allowlist.
    pub flags: Settings,
}

impl Engine {
    /// Takes a snapshot, records the start of a watch and builds its sandbox.
    pub async fn watch(&self, request: WatchRequest) -> Result<Watch> {
        let WatchRequest { dir, argv, flags } = request;
        let folder = Folder::around(&dir);
        let root = folder.root();
        self.check_watchable(root)?;
        let (mut notices, allowlisted) = (Vec::new(), flags.lane.is_some());
        // The limit in the settings is meant for runs, and serves a watch only in place of a cap.
        let is_timed = flags.timeout.is_some() || flags.own_login;
        let (settings, lane, policies) = self.watch_rules(&folder, flags, &mut notices)?;
        let timeout_ms = super::timeout_ms(&settings).filter(|_| is_timed);
        notices.extend(egress::notice(&lane));
        let gateway = self.gateway(&settings)?;
        if settings.budget.is_none() && !gateway.providers().is_empty() {
            notices.push("model calls are metered, and have no cap (--budget sets one)".to_owned());
        }

        let own_login = self.terms(watch::name_of(&argv), &settings)?;
        let agent = Agent::Watched { argv: argv.clone(), own_login: own_login.clone() };
        self.check_cloud(&agent, root, gateway.providers())?;
        let index = SharedIndex::new(self, root)?;

        let (id, lock) = self.new_run()?;
        let mut unrecorded = Unrecorded(Some(self.home.run_dir(&id)));
        let snapshot = Snapshot::take(&folder, &self.home.snapshot_dir(&id))?;
        let mut guards = Guards::raise(&folder, &snapshot, &self.git_configs())?;
        let (files, mut caveats) = (snapshot.files(), Vec::new());
        let contracts = contracts::in_force(contracts::among(root, &files, None), &mut caveats)?;
        caveats.retain(|caveat| !notices.contains(caveat));
        notices.extend(caveats.into_iter().chain(watch::seal(&contracts, &files, &mut guards)));
        notices.extend(guards.notices());
        notices.extend(provost_sandbox::caveat().map(str::to_owned));

        notices.extend(crate::needs::notice(&settings.needs));
        let secrets = [guards.secrets(), &self.needed_settings(&settings.needs, root)].concat();
        let words = format!("{} {:?}", argv.join(" "), settings.needs.env);
        let masker = Arc::new(self.masker_with(root, &secrets, &words));
        let program = watch::name_of(&argv);
        // A login leaves a mount point in the home, which a watch with a key would trip over.
        let tenant = own_login.as_ref().map_or(program.to_owned(), |_| format!("{program}/login"));
        let scratch = self.watch_scratch(&id, root, &tenant)?;
        let profile = self.profile(program)?;
        let usual = profile.as_ref().and_then(|it| priced_model(it, &settings, &gateway));
        let (kit, host) = (self.kit_for(profile, &argv, &settings, &masker)?, self.host(root));
        let mut kit = kit.map(|it| self.lend_login(it, own_login.as_ref(), &host)).transpose()?;
        if let (Some(kit), Some(model)) = (&mut kit, usual)
            && kit.default_to(&model, &scratch.join("home"), argv.get(1..).unwrap_or_default())
        {
            notices.push(format!(
                "{program} starts on {model}, since its own default may have no known price; \
                 for a newer model, run `provost prices update` and name it to {program}"
            ));
        }
        notices.extend(kit.as_ref().and_then(Kit::notice));

        let commit = folder.head().unwrap_or_else(|| CommitId::new(watch::NO_COMMIT));
        let base = Revision { commit, tree: snapshot.tree() };
        let spec = spec(root, &base, &argv, agent, &settings, &lane)?;
        let spec = Arc::new(RunSpec { policies, contracts, timeout_ms, ..spec });
        notices.extend(login::notice(&spec));
        let furnishing = self.furnishing(&spec, &masker, gateway.providers())?;
        let fronts = crate::registries::Fronts::of(&spec, &self.env)?;
        let passport = self.passport(&spec, &gateway)?;
        let mut ledger = self.ledger()?;
        let mut append = ledger.create(&id, root)?;
        append.push(
            None,
            None,
            Event::RunStarted { spec: Arc::clone(&spec), passport },
            &masker,
        )?;
        for text in &notices {
            append.push(None, None, Event::Notice { text: text.clone() }, &masker)?;
        }
        let attempt = Event::AttemptStarted { number: 1, workspace: 0, tree: base.tree.clone() };
        append.push(Some(watch::task()), None, Event::TaskStarted { base }, &masker)?;
        append.push(Some(watch::task()), Some(1), attempt, &masker)?;
        append.commit()?;
        unrecorded.0 = None;
        fs::write(self.home.recorded_mark(&id), "").doing("mark the run's folder")?;

        let journal = Journal::open(ledger, &id, Arc::clone(&masker))?;
        let mut confined = Spec {
            layout: guards.layout(&scratch.join("blank")),
            scratch,
            limits: lane.limits,
            recording: spec.recording,
            env: Vec::new(),
            listen: true,
        };
        confined.layout.binds.extend(kit.iter().flat_map(Kit::login_binds).cloned());
        let (host, exempt) = match &kit {
            Some(kit) => (kit.host(&host), kit.exempt()),
            None => {
                let agent = vec![Rule { argv: vec![program.to_owned()], line: None }];
                (host, Exempt { agent, helpers: Vec::new() })
            }
        };
        let judge =
            Judge::new(&id, &spec, &login::agents_lane(&spec, &lane), (&watch::task(), 1), exempt);
        let watcher = Arc::new(Watcher::new(
            journal.clone(),
            self.home.clone(),
            masker.clone(),
            lane.name.clone(),
            judge,
        ));
        let place = Place::Folder { secrets: guards.secrets().to_vec() };
        let index = index.at(place, Criticality::Low, watcher.clone(), &watcher.bell);
        let gear = Gear { lane, test_command: settings.test, index };
        let engine = self.clone();
        let record = Record { engine, id, _lock: lock, journal, masker, folder, snapshot };
        let opening = async {
            fronts.fit(&mut confined)?;
            furnishing.open(&fronts.on(host), confined, watcher.clone()).await?.whole().await
        };
        let mut sandbox = match opening.await {
            Ok(sandbox) => sandbox,
            Err(error) => return record.end(Err(error.clone())).await.and(Err(error)),
        };
        let rules = (&*spec, &spec.lanes[&spec.plan.tasks()[0].lane]);
        let proxy = login::proxy(&mut sandbox, rules, watcher.clone(), &gateway, &self.env);
        let session = gateway.session(watcher.clone()).with_proxy(fronts.attach(proxy, &sandbox)?);
        Ok(Watch {
            record,
            spec,
            guards,
            watcher,
            sandbox,
            session,
            gear,
            dir,
            argv,
            kit,
            allowlisted,
            notices,
        })
    }

    /// All in the folder is open to the program.
    pub(crate) fn check_watchable(&self, root: &Path) -> Result<()> {
        self.home.data()?;
        let home = self.env.get("HOME").map(PathBuf::from);
        let mut private = home.into_iter().chain(self.home.folders());
        match private.find(|path| path.canonicalize().as_ref().unwrap_or(path).starts_with(root)) {
            None => Ok(()),
            Some(path) => Err(Error::input(format!(
                "a program that works in {} could read and change {}",
                root.display(),
                path.display()
            ))
            .hint("go to your project's folder, or name it with -C")),
        }
    }

    pub(crate) fn watch_rules(
        &self,
        folder: &Folder,
        flags: Settings,
        notices: &mut Vec<String>,
    ) -> Result<(Settings, Lane, Vec<Policy>)> {
        let root = folder.root();
        let has_rules = ["provost.toml", ".provost"].iter().any(|name| root.join(name).exists());
        if flags.lane.is_some() || (has_rules && folder.head().is_some()) {
            let repository = Repository::discover(root)?;
            let rules = self.rules(&repository, &repository.resolve("HEAD")?, flags, notices)?;
            let lane = rules.lane()?;
            notices.extend(super::lanes::unkept_by_watch(&lane));
            return Ok((rules.settings, lane, rules.policies));
        }
        let settings = login::over(flags, self.users_settings()?, notices)?;
        let hosts = HostGrant::patterns(&settings.hosts);
        let lane = provost_formats::lane::builtin(settings.limits.into())?;
        Ok((settings, Lane { hosts, ..lane }, self.users_policies()?))
    }

    /// The set-up of the program, if a profile has its name.
    fn kit_for(
        &self,
        profile: Option<Profile>,
        argv: &[String],
        settings: &Settings,
        masker: &Masker,
    ) -> Result<Option<Kit>> {
        let Some(profile) = profile else { return Ok(None) };
        let program = match argv.first() {
            Some(path) if path.starts_with('/') => path.clone(),
            // A script of the project's own only shares the name.
            Some(path) if path.contains('/') && settings.own_login => {
                return Err(Error::input(format!("a login is not lent to `{path}`"))
                    .hint("name the agent without a folder, or by its whole path"));
            }
            Some(path) if path.contains('/') => return Ok(None),
            _ => profile.program.clone(),
        };
        let servers = settings.mcp.as_deref().unwrap_or_default();
        Kit::gather(&Profile { program, ..profile }, &self.env, servers, masker).map(Some)
    }

    fn git_configs(&self) -> Vec<PathBuf> {
        let path = |name: &str, rest: &str| Some(Path::new(self.env.get(name)?).join(rest));
        let configs = [
            self.env.get("GIT_CONFIG_GLOBAL").map(PathBuf::from),
            path("HOME", ".gitconfig"),
            path("HOME", ".config/git/config"),
            path("XDG_CONFIG_HOME", "git/config"),
            Some("/etc/gitconfig".into()),
        ];
        configs.into_iter().flatten().collect()
    }

    /// A sandbox's scratch folder, whose home is the one kept for this folder and program.
    fn watch_scratch(&self, run: &RunId, root: &Path, program: &str) -> Result<PathBuf> {
        let key = [root.as_os_str().as_encoded_bytes(), b"\0", program.as_bytes()].concat();
        let home = self.home.data()?.join("homes").join(Digest::of(key).as_str());
        let scratch = self.home.scratch_dir(run);
        make_private(&home)?;
        make_private(&scratch)?;
        symlink(home, scratch.join("home"))
            .and_then(|()| fs::write(scratch.join("blank"), ""))
            .doing(format_args!("prepare {}", scratch.display()))?;
        Ok(scratch)
    }
}

/// The model on which `run` would start this agent. One in the settings may be meant for another.
fn priced_model(profile: &Profile, settings: &Settings, gateway: &Gateway) -> Option<ModelName> {
    [settings.model.as_ref(), None].into_iter().find_map(|named| {
        let model = model_for(&profile.program, profile, named, gateway.providers()).ok()?;
        gateway.price(&model).is_ok().then(|| gateway.providers().plain(&model))
    })
}

fn spec(
    root: &Path,
    base: &Revision,
    argv: &[String],
    agent: Agent,
    settings: &Settings,
    lane: &Lane,
) -> Result<RunSpec> {
    let goal = format!("watch {}", argv.join(" "));
    let task = Task::new(watch::task(), goal, lane.name.clone(), Scope::default());
    let no_steps = Workflow {
        description: "A watch takes no steps.".to_owned(),
        entry_point: NodeId::new("watch"),
        nodes: Vec::new(),
        edges: Vec::new(),
        max_steps: 0,
    };
    let plan = Plan::new(vec![task], &[lane.name.as_str()]).map_err(|mut it| it.remove(0).error)?;
    Ok(RunSpec {
        cap_usd: settings.budget,
        caps: settings.caps(),
        on_violation: OnViolation::Refuse,
        recording: settings.recording(),
        lanes: BTreeMap::from([(lane.name.clone(), lane.clone())]),
        workflows: BTreeMap::from([(lane.workflow.clone(), no_steps)]),
        needs: settings.needs.clone(),
        ..RunSpec::new(root.to_owned(), base.clone(), plan, agent)
    })
}
