//! The stylesheets and scripts, which are part of the binary.

use axum::http::header;
use axum::response::IntoResponse;
use provost_core::id::Digest;

use crate::extract::Path;
use crate::problem::{Problem, Reply};

/// A file under `assets/`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Asset {
    pub(super) name: &'static str,
    pub(super) text: &'static str,
}

macro_rules! asset {
    ($name:literal) => {
        Asset { name: $name, text: include_str!(concat!("../../assets/", $name)) }
    };
}

pub(super) const STYLE: Asset = asset!("provost.css");
pub(super) const SCRIPT: Asset = asset!("provost.js");
pub(super) const ICON: Asset = asset!("icon.svg");
pub(super) const ATTEMPT_STYLE: Asset = asset!("attempt.css");
pub(super) const ATTEMPT_SCRIPT: Asset = asset!("attempt.js");
pub(super) const OPERATIONS_STYLE: Asset = asset!("operations.css");

const ALL: &[Asset] = &[STYLE, SCRIPT, ICON, ATTEMPT_STYLE, ATTEMPT_SCRIPT, OPERATIONS_STYLE];

impl Asset {
    /// It changes with the text, so a browser may keep what it got there.
    pub(super) fn url(self) -> String {
        format!("/assets/{}?v={:.10}", self.name, Digest::of(self.text))
    }

    pub(super) fn is_script(self) -> bool {
        self.name.ends_with(".js")
    }

    fn media_type(self) -> &'static str {
        match self.name {
            _ if self.is_script() => "text/javascript; charset=utf-8",
            name if name.ends_with(".svg") => "image/svg+xml",
            _ => "text/css; charset=utf-8",
        }
    }
}

pub(super) async fn get(Path(name): Path<String>) -> Reply<impl IntoResponse> {
    let asset = ALL.iter().find(|asset| asset.name == name);
    let asset = asset.ok_or_else(|| Problem::not_found(format!("there is no asset `{name}`")))?;
    let headers = [
        (header::CONTENT_TYPE, asset.media_type()),
        (header::CACHE_CONTROL, "private, max-age=31536000, immutable"),
    ];
    Ok((headers, asset.text))
}
