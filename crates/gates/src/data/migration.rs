//! Makes the base's database, and takes a copy of it through the change's migration.

use provost_core::id::TreeId;

use super::census::Census;
use super::database::{Database, Engine, Step};
use super::scripts::{self, Scripts};
use super::sqlite::{self, Snapshot};
use super::{Halt, Result};
use crate::work::Work;

/// A larger database is made again, and not kept.
const MOST_KEPT_BYTES: usize = 64 << 20;

/// A database on both sides of a migration.
pub(super) struct Migrated {
    pub(super) engine: Engine,
    pub(super) before: Census,
    pub(super) after: Census,
    /// The committed database as the change leaves it, where it has changed that as well.
    pub(super) delivered: Option<Census>,
    /// How `after` came about, in words.
    pub(super) method: String,
}

/// The base's database.
struct Before {
    census: Census,
    image: Vec<u8>,
    /// Which of the builds made it; `None` if it was there.
    build: Option<usize>,
}

struct Migration<'a> {
    work: &'a Work<'a>,
    engine: &'a Engine,
    migrate: Option<Step<'a>>,
    seed: Option<Step<'a>>,
    /// The base's files.
    scripts: Scripts<'a>,
    /// Whether the database is one of those.
    is_committed: bool,
}

/// `old` and `new` are the files of the two trees.
pub(super) fn run(work: &Work<'_>, old: &[String], new: &[String]) -> Result<Migrated> {
    let engine = Engine::find(work, old)?.unwrap_or_else(Engine::scratch);
    let migration = Migration {
        work,
        engine: &engine,
        migrate: Step::of("migrate", work.lane.gates.migrate.as_ref()),
        seed: Step::of("seed", work.lane.gates.seed.as_ref()),
        scripts: Scripts::among(old.iter().map(String::as_str)),
        is_committed: old.iter().any(|path| engine.file() == Some(path)),
    };
    let before = migration.before()?;
    let delivered = migration.delivered()?;
    let (after, method) = match migration.migrate {
        Some(command) => migration.by_command(&before, command)?,
        None => migration.by_scripts(&before, new, delivered.as_ref())?,
    };
    if before.census.tables.is_empty() && after.tables.is_empty() {
        let why = "no migration gave a table; set `database` and `migrate` in [gates]";
        return Err(Halt::Missing(why.to_owned()));
    }
    let delivered = delivered.filter(|_| migration.is_committed);
    Ok(Migrated { before: before.census, after, delivered, method, engine })
}

impl<'a> Migration<'a> {
    /// The ways to make the base's tables, in the order in which they are tried.
    fn builds(&self) -> Vec<Vec<Step<'a>>> {
        let mut builds = Vec::from_iter(self.migrate.map(|command| vec![command]));
        // The command may run a file that only the change has, and the seed may make the tables.
        builds.extend(self.scripts.builds());
        builds.extend(self.seed.map(|_| Vec::new()));
        builds.dedup();
        builds
    }

    fn seeds(&self) -> Vec<Step<'a>> {
        match (self.seed, self.migrate) {
            (None, None) => self.scripts.seeds(),
            (seed, _) => Vec::from_iter(seed),
        }
    }

    fn before(&self) -> Result<Before> {
        let (site, base) = (self.work.site, &self.work.base.tree);
        if let Some(path) = self.engine.file().filter(|_| self.is_committed && self.seed.is_none())
            && let Some(image) = self.work.store.read(base, path)?
            && sqlite::is_database(&image)
        {
            let census = Census::take(&Snapshot::of_image(&image, path)?)?;
            return Ok(Before { census, image, build: None });
        }
        let key = |part: &str| format!("{:?}", (part, self.engine, self.migrate, self.seed));
        if let Some(kept) = site.recall(base, &key("census"))
            && let Ok((census, build)) = serde_json::from_slice(&kept)
            && let Some(image) = site.recall(base, &key("image"))
        {
            return Ok(Before { census, image, build });
        }
        let before = self.make_before()?;
        // An ignored database changes while the tree stays the same.
        if (before.build.is_some() || self.is_committed)
            && before.image.len() <= MOST_KEPT_BYTES
            && let Ok(kept) = serde_json::to_vec(&(&before.census, before.build))
        {
            site.keep(base, &key("image"), &before.image);
            site.keep(base, &key("census"), &kept);
        }
        Ok(before)
    }

    fn make_before(&self) -> Result<Before> {
        let mut faults = Vec::new();
        for (number, build) in self.builds().into_iter().enumerate() {
            let shell = self.work.site.open(&self.work.base.tree)?;
            let database = self.engine.start(&*shell)?;
            let (steps, build) = if self.is_given(&database)? {
                (Vec::from_iter(self.seed), None)
            } else {
                database.restore(&[])?;
                ([build, self.seeds()].concat(), Some(number))
            };
            match database.take(&steps) {
                Ok(()) => {
                    return Ok(Before {
                        census: database.census()?,
                        image: database.image()?,
                        build,
                    });
                }
                Err(Halt::Fault(fault)) => faults.push(fault.to_string()),
                Err(halt) => return Err(halt),
            }
        }
        Err(Halt::Missing(format!(
            "the base's database cannot be made in {}: {}; check `database` (a path, or \
             \"postgres\"), `migrate` and `seed` in [gates]",
            self.engine.place(),
            faults.first().map_or("", String::as_str)
        )))
    }

    /// Whether the database is there before anything has run.
    fn is_given(&self, database: &Database<'_>) -> Result<bool> {
        Ok(self.engine.file().is_some() && !database.census()?.tables.is_empty())
    }

    /// The database's file as the change has it, if it is among the changes.
    fn delivered(&self) -> Result<Option<Census>> {
        let changed = self.work.changes.iter().find(|it| self.engine.file() == Some(&it.path));
        let Some(path) = changed.map(|change| &change.path) else { return Ok(None) };
        match self.work.store.read(self.work.tree, path)? {
            None => Ok(Some(Census::default())),
            Some(image) if sqlite::is_database(&image) => {
                Census::take(&Snapshot::of_image(&image, path)?).map(Some)
            }
            // Git LFS fills it in on checkout.
            Some(_) => {
                let shell = self.work.site.open(self.work.tree)?;
                self.engine.start(&*shell)?.census().map(Some)
            }
        }
    }

    fn by_command(&self, before: &Before, command: Step<'_>) -> Result<(Census, String)> {
        let from = |tree, image: &[u8]| self.after(tree, image, &[command]);
        match from(self.work.tree, &before.image) {
            // A command that keeps no record of what it has applied works only once.
            Err(Halt::Fault(_))
                if before.build == Some(0)
                    && self.seed.is_none()
                    && from(&self.work.base.tree, &before.image).is_err() =>
            {
                Ok((from(self.work.tree, &[])?, "after `migrate` on an empty database".to_owned()))
            }
            after => Ok((after?, "after `migrate`".to_owned())),
        }
    }

    fn by_scripts(
        &self,
        before: &Before,
        new: &[String],
        delivered: Option<&Census>,
    ) -> Result<(Census, String)> {
        let changed = || self.work.changes.iter().map(|change| change.path.as_str());
        let is_there = |path: &str| new.iter().any(|file| file == path);
        let mut pending = Scripts::among(changed().filter(|path| is_there(path))).migrations();
        let build = before.build.and_then(|number| self.builds().into_iter().nth(number));
        let mut build = build.unwrap_or_default();

        let is_rewritten = |step: &Step<'_>| match step {
            Step::Script(path) => pending.contains(step) || !is_there(path),
            Step::Command { .. } => false,
        };
        if build.iter().any(is_rewritten) {
            pending.retain(|step| !build.contains(step));
            build.retain(|step| !matches!(step, Step::Script(path) if !is_there(path)));
            let after =
                self.after(self.work.tree, &[], &[build, self.seeds(), pending].concat())?;
            return Ok((after, "made anew, as SQL that the base had applied has changed".into()));
        }
        if let Some(delivered) = delivered
            && pending.iter().all(scripts::is_schema)
        {
            return Ok((delivered.clone(), format!("in the changed {}", self.engine.place())));
        }
        let method = match pending.as_slice() {
            [] => return Ok((before.census.clone(), "the change has no migration".to_owned())),
            [Step::Script(path)] => format!("after {path}"),
            all => format!("after {} migrations", all.len()),
        };
        Ok((self.after(self.work.tree, &before.image, &pending)?, method))
    }

    /// What `steps` make of `image`, in a sandbox with `tree`.
    fn after(&self, tree: &TreeId, image: &[u8], steps: &[Step<'_>]) -> Result<Census> {
        let shell = self.work.site.open(tree)?;
        let database = self.engine.start(&*shell)?;
        database.restore(image)?;
        database.take(steps)?;
        database.census()
    }
}
