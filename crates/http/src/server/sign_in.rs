//! How a browser signs in without putting a token in a URL.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{IntoResponse, Redirect};
use evidence_bundle_format::JobId;
use serde::Deserialize;

use super::gate::{COOKIE, Gate, SESSION_SECONDS, text};
use super::pages;
use crate::reply::{Rejection, Reply};
use crate::request::{Caller, Parameters, SmallBody};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    token: String,
    job: String,
}

pub(super) async fn sign_in(
    gate: State<Arc<Gate>>,
    headers: HeaderMap,
    SmallBody(body): SmallBody,
) -> Reply {
    refuse_other_sites(&headers)?;
    let form: Form = serde_urlencoded::from_bytes(&body)
        .map_err(|error| Rejection::BadRequest(format!("the form is malformed: {error}")))?;
    let job = form.job.parse().ok();
    match gate.begin_session(form.token.trim()).await? {
        Some(value) => Ok((cookie(&headers, &value, SESSION_SECONDS), to(job)).into_response()),
        None => Ok(pages::sign_in(
            job.as_ref(),
            Some("That token is not valid, is revoked, or can only record."),
        )),
    }
}

pub(super) async fn sign_out(gate: State<Arc<Gate>>, headers: HeaderMap) -> Reply {
    refuse_other_sites(&headers)?;
    gate.end_session(&headers).await;
    Ok((cookie(&headers, "", 0), to(None)).into_response())
}

pub(super) async fn home(_: Caller, parameters: Parameters) -> Reply {
    Ok(match parameters.text("job")?.map(|id| id.trim().parse::<JobId>()) {
        Some(Ok(job)) => to(Some(job)).into_response(),
        Some(Err(_)) => pages::home(Some("That is not a job id.")),
        None => pages::home(None),
    })
}

/// It takes an id and no URL, so it cannot lead off this site.
fn to(job: Option<JobId>) -> Redirect {
    Redirect::to(&job.map_or_else(|| "/".to_owned(), |job| format!("/evidence/{job}")))
}

fn cookie(request: &HeaderMap, value: &str, seconds: i64) -> [(HeaderName, String); 1] {
    // The browser's origin shows whether a proxy in front of us speaks TLS.
    let has_tls = text(request, header::ORIGIN).is_some_and(|it| it.starts_with("https://"));
    let secure = if has_tls { "; Secure" } else { "" };
    let attributes = format!("Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict{secure}");
    [(header::SET_COOKIE, format!("{COOKIE}={value}; {attributes}"))]
}

/// Browsers send `Sec-Fetch-Site` over TLS and to loopback, and `Origin` with every POST.
fn refuse_other_sites(headers: &HeaderMap) -> Result<(), Rejection> {
    let is_ours = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(headers, header::HOST))
    };
    let is_allowed = match headers.get("sec-fetch-site") {
        Some(site) => site == "same-origin",
        None => text(headers, header::ORIGIN).is_none_or(is_ours),
    };
    is_allowed.then_some(()).ok_or(Rejection::Forbidden("this form must be sent from this site"))
}
