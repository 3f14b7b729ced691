//! Operations: what the runs have cost, how well that was foreseen, and what has gone wrong.

mod account;
mod audit;
mod cost;
mod estimates;
mod failures;
mod standings;

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::extract::State;
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Extension, Router};
use maud::{Markup, html};
use provost_core::Result;
use provost_core::money::Usd;
use provost_core::words::count;
use provost_engine::report::By;
use serde::Deserialize;

use self::account::{Account, Books, Period};
use super::assets::OPERATIONS_STYLE;
use super::form::FormKey;
use super::frame::{Page, Section};
use super::parts::{card, clip, encoded, prose, run_url, text};
use crate::app::Shared;
use crate::extract::Query;
use crate::problem::{Problem, Reply};

/// The periods on offer, in days. No other may be longer than the last.
const PERIODS: [u16; 4] = [7, 30, 90, 365];

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/operations", get(show))
        .route("/operations/audit", post(audit_now))
        .layer(Extension(Arc::<Books>::default()))
}

#[derive(Deserialize)]
struct Wish {
    days: Option<u16>,
    repository: Option<String>,
}

async fn show(
    State(app): State<Shared>,
    Extension(books): Extension<Arc<Books>>,
    Query(wish): Query<Wish>,
) -> Reply<Page> {
    let days = wish.days.unwrap_or(PERIODS[1]);
    if !(1..=PERIODS[3]).contains(&days) {
        return Err(Problem::unprocessable(format!("a period cannot have {days} days"))
            .hint(format!("`days` goes from 1 to {}", PERIODS[3])));
    }
    let chosen =
        wish.repository.as_deref().map(|it| app.repositories.named(Some(it))).transpose()?;
    let is_wanted = |root: &std::path::Path| chosen.is_none_or(|chosen| chosen.root == root);
    let (mut runs, mut audits) = (app.runs().await?, app.audits().await?);
    runs.retain(|run| is_wanted(&run.repository));
    audits.retain(|(root, _)| is_wanted(root));

    let (period, mut books) = (Period::last(days), books.open().await);
    let read = app.ledger(move |ledger| {
        let (accounts, damaged) = books.accounts(ledger, &runs);
        let lanes: BTreeSet<_> = accounts.iter().flat_map(|account| &account.lanes).collect();
        let lessons = lanes.into_iter().map(|lane| ledger.lessons(lane));
        Ok((lessons.collect::<Result<Vec<_>>>()?, accounts, damaged))
    });
    let (lessons, accounts, damaged) = read.await?;
    let recent: Vec<&Account> =
        accounts.iter().map(|it| &**it).filter(|it| period.holds(it.started)).collect();
    let unmetered = recent.iter().filter(|account| !account.is_metered).count();

    let body = html! {
        (head(&app, days, wish.repository.as_deref()))
        @for (run, error) in &damaged {
            p.alert.bad role="alert" {
                "The sums leave out run " (text(run)) ": " (prose(&error.message))
            }
        }
        dl.figures {
            (cost::figure(&accounts, &period))
            (failures::runs_figure(&recent))
            (estimates::figure(&recent))
            (failures::figure(&recent))
            (audit::figure(&audits))
        }
        div.columns {
            (card("Cost by lane", cost::over_time(&accounts, &period, By::Lane)))
            (card("Cost by model", cost::over_time(&accounts, &period, By::Model)))
        }
        @if unmetered > 0 {
            p.faint { "Not metered, and so left out: " (count(unmetered, "run")) " on an agent's own login." }
        }
        div.columns {
            (card("Estimates against actual cost", estimates::against_actual(&recent)))
            (card("The router's standings", standings::of(&lessons)))
        }
        (card("Failed KPIs", failures::listed(&recent)))
        (card("Nightly audit", audit::results(&app, &audits, &FormKey::new()?)))
    };
    Ok(Page::new("Operations", Section::Operations, body).with(OPERATIONS_STYLE))
}

async fn audit_now(State(app): State<Shared>) -> Reply<Redirect> {
    app.audit().await?;
    Ok(Redirect::to("/operations#nightly-audit"))
}

fn head(app: &Shared, days: u16, repository: Option<&str>) -> Markup {
    let tab = |other_days: u16, other: Option<&str>, name: String| {
        let is_current = (other_days, other) == (days, repository);
        let other = other.map(|name| format!("&repository={}", encoded(name))).unwrap_or_default();
        html! {
            a href={ "/operations?days=" (other_days) (other) } aria-current=[is_current.then_some("true")] { (name) }
        }
    };
    html! {
        div.head {
            h1 { "Operations" }
            @if app.repositories.iter().count() > 1 {
                nav.tabs aria-label="Repository" {
                    (tab(days, None, "All repositories".to_owned()))
                    @for served in app.repositories.iter() {
                        (tab(days, Some(&served.name), clip(&served.name, 40)))
                    }
                }
            }
            nav.tabs aria-label="Period" {
                @for other in PERIODS { (tab(other, repository, count(other, "day"))) }
            }
        }
    }
}

/// A run's goal, as a link to its page.
fn run_link(account: &Account) -> Markup {
    html! { a href=(run_url(&account.run)) title=(text(&account.run)) { (clip(&account.goal, 60)) } }
}

/// A round amount of dollars on an axis.
fn tick(dollars: f64) -> String {
    Usd::from_nanos((dollars * 1e9).round() as u64).to_string()
}

/// A share of a whole, such as `40%`.
fn percent(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.0}%", 100.0 * part / whole) } else { "–".to_owned() }
}
