//! Shows a [`Problem`] to a browser as a page, and asks a visitor with no token for one.

use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use maud::{Markup, html};

use super::frame::{Page, Section, sealed_policy};
use super::parts::{prose, sentence, text};
use crate::door;
use crate::problem::Problem;

/// Stands before everything, so that it sees the door's refusals too.
pub(crate) async fn as_page(request: Request, next: Next) -> Response {
    let is_browser = door::header(&request, "accept").is_some_and(|it| it.starts_with("text/html"));
    let is_read = request.method() == Method::GET;
    let has_tried = request.uri().query().is_some_and(|query| query.contains("token="));
    // A run's forms post to an address under its page.
    let form = request.uri().path().strip_prefix("/runs/").filter(|_| !is_read);
    let run = form.and_then(|rest| Some(rest.split_once('/')?.0.to_owned()));
    let response = next.run(request).await;
    let problem = response.extensions().get::<Problem>().filter(|_| is_browser);
    let Some(problem) = problem else { return response };

    let page = match response.status() {
        StatusCode::UNAUTHORIZED => {
            Page::new("Sign in", Section::Runs, sign_in(is_read, has_tried)).sealed(false)
        }
        _ => Page::new(problem.title, Section::Runs, failure(problem, run)).sealed(true),
    };
    let (mut parts, _) = response.into_parts();
    if let Ok(policy) = HeaderValue::try_from(sealed_policy() + "; frame-ancestors 'none'") {
        parts.headers.insert(header::CONTENT_SECURITY_POLICY, policy);
    }
    parts
        .headers
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    parts.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(parts, page.into())
}

/// What happened, where, and what to do.
pub(super) fn alert(problem: &Problem) -> Markup {
    // One that points to a route is for a program.
    let hint = problem.hint.as_ref().filter(|hint| !hint.starts_with('/'));
    html! {
        div.alert.bad role="alert" {
            p { strong { (sentence(&problem.detail)) } }
            @if let Some(place) = &problem.place { p { code { (text(place)) } } }
            @if let Some(hint) = hint { p { (prose(hint)) } }
        }
    }
}

fn failure(problem: &Problem, run: Option<String>) -> Markup {
    html! {
        div.narrow {
            p.faint { "Error " (problem.status) }
            h1 { (problem.title) }
            (alert(problem))
            @match run {
                Some(run) => p { a href={ "/runs/" (run) } { "Back to the run" } },
                None => p { a href="/" { "Back to the runs" } },
            }
        }
    }
}

fn sign_in(stays: bool, has_tried: bool) -> Markup {
    html! {
        form.narrow action=[(!stays).then_some("/")] {
            h1 { "Sign in" }
            @if has_tried { p.alert.bad role="alert" { "The token is not valid." } }
            label { "Token" input type="password" name="token" required autofocus autocomplete="current-password"; }
            p { button.primary { "Sign in" } }
            p.faint {
                (prose("`provost serve` prints a token as it starts, unless it was given \
                        `PROVOST_TOKEN`. `provost token add NAME` makes one in your own name."))
            }
        }
    }
}
