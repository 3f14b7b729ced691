//! What surrounds every page: its head, and the bar at the top.

use axum::response::{Html, IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use provost_core::id::Digest;

use super::assets::{Asset, ICON, SCRIPT, STYLE};
use super::parts::clip;

/// The part of the site that a page belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Runs,
    Operations,
    Start,
}

/// A whole page.
pub(super) struct Page {
    title: String,
    section: Section,
    body: Markup,
    assets: Vec<Asset>,
    live: Option<String>,
}

impl Page {
    pub(super) fn new(title: impl std::fmt::Display, section: Section, body: Markup) -> Self {
        let page = Self { title: clip(title, 70), section, body, assets: Vec::new(), live: None };
        page.with(STYLE).with(SCRIPT)
    }

    /// The same, with one more stylesheet or script.
    #[must_use]
    pub(super) fn with(mut self, asset: Asset) -> Self {
        self.assets.push(asset);
        self
    }

    /// The same, kept up to date from the page at `url`, which may wait until it has news.
    #[must_use]
    pub(super) fn live(self, url: impl Into<Option<String>>) -> Self {
        Self { live: url.into(), ..self }
    }

    /// The page as one that loads nothing, for a file or for a visitor who has no token.
    pub(super) fn sealed(self, has_links: bool) -> String {
        let head = html! {
            meta http-equiv="Content-Security-Policy" content=(sealed_policy());
            link rel="icon" href={ "data:image/svg+xml;base64," (BASE64_STANDARD.encode(ICON.text)) };
            style { (PreEscaped(STYLE.text)) }
        };
        self.document(&head, has_links)
    }

    fn document(&self, head: &Markup, has_links: bool) -> String {
        let current = |section| (self.section == section).then_some("page");
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta name="color-scheme" content="light dark";
                    title { (self.title) " · Provost" }
                    (head)
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    header.bar {
                        a.brand href=[has_links.then_some("/")] { "Provost" }
                        @if has_links {
                            nav aria-label="Sections" {
                                a href="/" aria-current=[current(Section::Runs)] { "Runs" }
                                a href="/operations" aria-current=[current(Section::Operations)] { "Operations" }
                                a.button href="/new" aria-current=[current(Section::Start)] { "New run" }
                            }
                        }
                    }
                    p #connection role="status" {}
                    main #main tabindex="-1" data-live=[&self.live] { (self.body) }
                }
            }
        };
        page.into_string()
    }
}

/// The content security policy of a [sealed](Page::sealed) page: its one stylesheet, and no more.
pub(super) fn sealed_policy() -> String {
    let hash = hex::decode(Digest::of(STYLE.text).as_str()).unwrap_or_default();
    format!(
        "default-src 'none'; style-src 'sha256-{}'; img-src data:; form-action 'self'; \
         base-uri 'none'",
        BASE64_STANDARD.encode(hash)
    )
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let head = html! {
            link rel="icon" href=(ICON.url());
            @for asset in &self.assets {
                @if asset.is_script() {
                    script type="module" src=(asset.url()) {}
                } @else {
                    link rel="stylesheet" href=(asset.url());
                }
            }
        };
        Html(self.document(&head, true)).into_response()
    }
}
