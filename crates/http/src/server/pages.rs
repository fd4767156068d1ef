//! The two small pages around the job page. Neither shows anything recorded.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use evidence_bundle_format::JobId;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::reply;

const POLICY: &str =
    "default-src 'none'; base-uri 'none'; form-action 'self'; style-src 'unsafe-inline'";

/// The form, which leads on to `job`.
pub(super) fn sign_in(job: Option<&JobId>, problem: Option<&str>) -> Response {
    let body = html! {
        form method="post" action="/sign-in" {
            label for="token" { "Token" }
            input #token name="token" type="password" required autofocus;
            @if let Some(job) = job { input type="hidden" name="job" value=(job); }
            button { "Sign in" }
        }
        p { "The operator makes one with " code { "kurahi evidence token create" } "." }
    };
    (StatusCode::UNAUTHORIZED, page("Sign in to see evidence", problem, body)).into_response()
}

pub(super) fn home(problem: Option<&str>) -> Response {
    let body = html! {
        form action="/" {
            label for="job" { "Job id" }
            input #job name="job" required autofocus spellcheck="false";
            button { "Open" }
        }
        form method="post" action="/sign-out" { button.quiet { "Sign out" } }
    };
    page("Open a job", problem, body)
}

fn page(title: &str, problem: Option<&str>, body: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("pages.css"))) }
            }
            body {
                main {
                    h1 { (title) }
                    @if let Some(problem) = problem { p role="alert" { (problem) } }
                    (body)
                }
            }
        }
    };
    reply::html(page.into_string(), POLICY)
}
