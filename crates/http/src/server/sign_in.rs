//! How a browser signs in without putting a token in a URL.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use evidence_bundle_format::JobId;
use maud::html;
use serde::Deserialize;

use super::gate::{COOKIE, Gate, SESSION_SECONDS, is_from_this_site, session_keys};
use crate::reply::{Rejection, Reply};
use crate::request::{SmallBody, header_text, is_from_browser, job_in};
use crate::{Scope, pages};

/// Where signing in leads: a job's page or the list. It has no URL, so it cannot lead off this site.
#[derive(Default)]
pub(super) struct Destination {
    pub(super) job: Option<JobId>,
    pub(super) query: String,
}

impl Destination {
    pub(super) fn of(uri: &Uri) -> Self {
        let is_page = uri.path() == "/" || uri.path().starts_with("/evidence/");
        let query = uri.query().filter(|_| is_page).unwrap_or_default();
        Self { job: job_in(uri.path()), query: query.to_owned() }
    }

    /// The query is written anew, so that it holds nothing that a header may not.
    pub(super) fn redirect(&self) -> Redirect {
        let path =
            self.job.as_ref().map_or_else(|| "/".to_owned(), |job| format!("/evidence/{job}"));
        let pairs: Vec<(String, String)> =
            serde_urlencoded::from_str(&self.query).unwrap_or_default();
        let query = serde_urlencoded::to_string(pairs).unwrap_or_default();
        Redirect::to(format!("{path}?{query}").trim_end_matches('?'))
    }
}

/// Lets through only requests with a credential. A browser without one gets the sign-in form.
pub(super) async fn admit(gate: State<Arc<Gate>>, mut request: Request, next: Next) -> Reply {
    let is_get = request.method() == Method::GET;
    let Some(mut access) = gate.access(request.headers()).await? else {
        if !is_get || !is_from_browser(&request) {
            return Err(Rejection::NoCredential);
        }
        let has_ended = session_keys(request.headers()).next().is_some();
        let problem = has_ended.then_some("Your sign-in has ended. Sign in again to go on.");
        return Ok(form(&Destination::of(request.uri()), problem));
    };
    // A browser sends a cookie unasked. So beyond reading, a cookie can only download a bundle, and
    // no other site can make it do that.
    let headers = request.headers();
    let is_page = request.uri().path().starts_with("/evidence/");
    let is_meant = is_get && (is_page || is_from_this_site(headers) == Some(true));
    if !headers.contains_key(header::AUTHORIZATION) && !is_meant {
        access.scope = Scope::Attach;
    }
    request.extensions_mut().insert(access);
    Ok(next.run(request).await)
}

fn form(to: &Destination, problem: Option<&str>) -> Response {
    let body = html! {
        main.card.small {
            h1 { "Sign in to see evidence" }
            @if let Some(problem) = problem { p.notice.error role="alert" { (problem) } }
            form #sign-in method="post" action="/sign-in" {
                label for="token" { "Token" }
                input #token name="token" type="password" autocomplete="current-password" required autofocus;
                @if let Some(job) = &to.job { input type="hidden" name="job" value=(job); }
                @if !to.query.is_empty() { input type="hidden" name="query" value=(to.query); }
                button { "Sign in" }
            }
            p.aside { "The operator makes one with " code { "kurahi evidence token create" } "." }
        }
    };
    (StatusCode::UNAUTHORIZED, pages::page("Sign in to see evidence", &body.0)).into_response()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    token: String,
    job: String,
    query: String,
}

pub(super) async fn sign_in(
    gate: State<Arc<Gate>>,
    headers: HeaderMap,
    SmallBody(body): SmallBody,
) -> Reply {
    refuse_other_sites(&headers)?;
    let Fields { token, job, query } = serde_urlencoded::from_bytes(&body)
        .map_err(|error| Rejection::BadRequest(format!("the form is malformed: {error}")))?;
    let to = Destination { job: job.parse().ok(), query };
    let Some(value) = gate.begin_session(token.trim()).await? else {
        return Ok(form(&to, Some("That token is not valid, is revoked, or can only record.")));
    };
    // Another tab may have signed in already. Signing out could no longer end that session.
    gate.end_session(&headers).await;
    Ok((cookie(&headers, &value, SESSION_SECONDS), to.redirect()).into_response())
}

pub(super) async fn sign_out(gate: State<Arc<Gate>>, headers: HeaderMap) -> Reply {
    refuse_other_sites(&headers)?;
    gate.end_session(&headers).await;
    Ok((cookie(&headers, "", 0), Destination::default().redirect()).into_response())
}

/// After a mistyped token the browser is at `/sign-in`, and a bookmark or a password manager may
/// return there.
pub(super) async fn go_home() -> Redirect {
    Destination::default().redirect()
}

/// The cookie is `Lax`, so that someone who follows a link from a ticket or a chat stays signed in.
fn cookie(request: &HeaderMap, value: &str, seconds: i64) -> [(HeaderName, String); 1] {
    // The browser's origin shows whether a proxy in front of us speaks TLS.
    let has_tls = header_text(request, header::ORIGIN).is_some_and(|it| it.starts_with("https://"));
    let secure = if has_tls { "; Secure" } else { "" };
    let attributes = format!("Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}");
    [(header::SET_COOKIE, format!("{COOKIE}={value}; {attributes}"))]
}

fn refuse_other_sites(headers: &HeaderMap) -> Result<(), Rejection> {
    let is_allowed = is_from_this_site(headers) != Some(false);
    is_allowed.then_some(()).ok_or(Rejection::Forbidden("this form must be sent from this site"))
}
