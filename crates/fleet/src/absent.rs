//! Stands where Temporal's client would be, in a build without the feature `fleet`.

use provost_core::id::RunId;
use provost_core::{Error, Result};
use provost_engine::Dispatcher;
use tokio_util::sync::CancellationToken;

use crate::Offer;

/// There is no value of it.
#[derive(Clone)]
pub(crate) enum Temporal {}

impl Temporal {
    pub(crate) fn check_built() -> Result<()> {
        Err(unbuilt())
    }

    pub(crate) async fn connect() -> Result<Self> {
        Err(unbuilt())
    }

    pub(crate) async fn start(&self, _: &RunId) -> Result<()> {
        match *self {}
    }

    pub(crate) async fn has_workers(&self) -> Result<bool> {
        match *self {}
    }

    pub(crate) async fn work(&self, _: Dispatcher, _: Offer, _: CancellationToken) -> Result<()> {
        match *self {}
    }
}

fn unbuilt() -> Error {
    Error::machine("this build of Provost has no client for Temporal, which a fleet needs")
        .hint("install it again with `--features fleet`")
}
