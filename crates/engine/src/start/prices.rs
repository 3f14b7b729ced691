//! The prices in force: the shipped table, the user's last update of it, and their overrides.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use provost_core::id::ModelName;
use provost_core::price::{Origin, Price, Prices};
use provost_core::{Doing, Error, Result};
use provost_formats::settings::Settings;
use provost_formats::{Source, catalog};
use provost_workspace::Repository;
use serde::Serialize;

use super::source::start_of;
use crate::Engine;
use crate::home::replace;

/// What an update did.
#[derive(Debug, Serialize)]
pub struct PriceUpdate {
    /// The day that the new prices bear.
    pub date: Date,
    /// How many models the list priced.
    pub models: usize,
    /// The prices that are new or different.
    pub changes: Vec<PriceChange>,
    /// The models whose entry could not be used, each with the reason.
    pub left_out: BTreeMap<ModelName, String>,
}

/// One model's new price.
#[derive(Debug, Serialize)]
pub struct PriceChange {
    /// The model.
    pub model: ModelName,
    /// What it cost, if it was known.
    pub was: Option<Price>,
    /// What it costs.
    pub now: Price,
}

impl Engine {
    /// The prices that a run in `dir` would pay. What keeps some from counting goes to `notices`.
    pub fn prices(&self, dir: &Path, notices: &mut Vec<String>) -> Result<Prices> {
        let settings = self.settings_at(dir, notices)?;
        // The table is of use before any provider is set up right.
        let providers = self.providers(&settings).unwrap_or_default();
        let prices = self.listed_prices()?.with(settings.prices);
        Ok(provost_gateway::Gateway::new(providers, prices)?.prices())
    }

    /// The settings that a run in `dir` would have, before any flags.
    pub(super) fn settings_at(&self, dir: &Path, notices: &mut Vec<String>) -> Result<Settings> {
        match Repository::discover(dir).and_then(|it| Ok((it.resolve("HEAD")?, it))) {
            Ok((head, repository)) => {
                self.settings(&repository, &head, Settings::default(), notices)
            }
            Err(_) => self.users_settings(),
        }
    }

    /// Revises the table from a URL, or from a file as seen from `dir`. A failure changes nothing.
    pub async fn update_prices(&self, from: &str, dir: &Path) -> Result<PriceUpdate> {
        let source = if from.starts_with("http://") || from.starts_with("https://") {
            Source::new(
                "the download",
                &provost_gateway::download(from, Source::MOST_BYTES).await?,
            )?
        } else {
            Source::new(from, &read_catalog(&dir.join(from))?)?
        };
        // An update is also the cure for a damaged table.
        let old = self.listed_prices().unwrap_or_else(|_| Prices::shipped());
        let providers = old.listings().map(|(model, _)| model.provider()).collect();
        let catalog = catalog::parse(&source, &providers)?;

        let date = Timestamp::now().to_zoned_datetime(TimeZone::system()).date();
        let (models, mut new) = (catalog.prices.len(), old.clone());
        new.revise(catalog.prices, date);
        let updated = new.listings().filter(|(_, listing)| listing.source == Origin::Updated);
        let updated: BTreeMap<_, _> = updated.collect();
        let json = serde_json::to_vec_pretty(&updated).doing("encode the prices")?;
        let file = self.prices_file()?;
        replace(&file, &json).doing(format_args!("write {}", file.display()))?;

        let changes = updated.into_iter().map(|(model, listing)| PriceChange {
            model: model.clone(),
            was: old.of(model).ok().cloned(),
            now: listing.price.clone(),
        });
        let changes = changes.filter(|change| change.was.as_ref() != Some(&change.now)).collect();
        Ok(PriceUpdate { date, models, changes, left_out: catalog.left_out })
    }

    /// The table without any override.
    pub(super) fn listed_prices(&self) -> Result<Prices> {
        let file = self.prices_file()?;
        let json = match fs::read(&file) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Prices::shipped()),
            read => read.doing(format_args!("read {}", file.display()))?,
        };
        let entries = serde_json::from_slice(&json).map_err(|cause| {
            Error::machine(format!("the updated prices are damaged: {cause}"))
                .at(&file, None)
                .hint("run `provost prices update`, or remove the file to use the shipped prices")
        })?;
        Ok(Prices::shipped().updated(entries))
    }

    fn prices_file(&self) -> Result<PathBuf> {
        Ok(self.home.data()?.join("prices.json"))
    }
}

fn read_catalog(path: &Path) -> Result<Vec<u8>> {
    start_of(path).map_err(|cause| {
        Error::input(format!("cannot read {}: {}", path.display(), cause.kind()))
            .hint("give --from a file, or a URL that begins with https://")
    })
}
