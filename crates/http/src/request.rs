//! The parts of a request. Handlers list them in the order of their refusals: 401, 403, 400.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::RangeInclusive;
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::header::{self, AsHeaderName};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use evidence_bundle_format::JobId;

use crate::reply::Rejection;
use crate::{Access, Scope};

/// No route needs more than a few hundred bytes.
const BODY_BYTES: usize = 16 << 10;
const BODY_TIME: Duration = Duration::from_secs(10);

/// A caller that may read.
pub(crate) struct Caller(pub(crate) Access);

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Rejection> {
        let access = Some(access(parts)?).filter(|access| access.scope != Scope::Record);
        access.map(Self).ok_or(Rejection::Forbidden("the record scope can read nothing"))
    }
}

fn access(parts: &Parts) -> Result<Access, Rejection> {
    parts.extensions.get().cloned().ok_or(Rejection::NoCredential)
}

/// A caller with the record scope.
pub(crate) struct Recording(pub(crate) Access);

impl<S: Sync> FromRequestParts<S> for Recording {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Rejection> {
        let access = Some(access(parts)?).filter(|access| access.scope == Scope::Record);
        access.map(Self).ok_or(Rejection::Forbidden("this needs the record scope"))
    }
}

/// A caller with the admin scope.
pub(crate) struct Admin(pub(crate) Access);

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Rejection> {
        match Caller::from_request_parts(parts, state).await? {
            Caller(access) if access.scope >= Scope::Admin => Ok(Self(access)),
            _ => Err(Rejection::Forbidden("this needs the admin scope")),
        }
    }
}

/// The job that the path names, if it is an id at all. Over HTTP a prefix is no id.
pub(crate) struct Named(pub(crate) Option<JobId>);

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Infallible> {
        // It is looked up by name, since a host may nest the routes under parameters of its own.
        let path = Path::<HashMap<String, String>>::from_request_parts(parts, state).await;
        Ok(Self(path.ok().and_then(|path| path.get("id")?.parse().ok())))
    }
}

/// The query string.
#[derive(Clone)]
pub(crate) struct Parameters(pub(crate) Vec<(String, String)>);

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Rejection> {
        let query = Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|error| Rejection::BadRequest(error.body_text()))
    }
}

impl Parameters {
    /// An empty parameter counts as absent.
    pub(crate) fn text(&self, name: &str) -> Result<Option<&str>, Rejection> {
        let mut values = self.0.iter().filter(|(key, _)| key == name).map(|(_, value)| &**value);
        match (values.next(), values.next()) {
            (value, None) => Ok(value.filter(|value| !value.is_empty())),
            _ => Err(Rejection::BadRequest(format!("`{name}` is given twice"))),
        }
    }

    /// The parameters that were filled in. `denied` needs no value.
    pub(crate) fn filters(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        pairs.filter(|&(name, value)| !value.is_empty() || name == "denied")
    }

    pub(crate) fn number(
        &self,
        name: &str,
        range: RangeInclusive<u64>,
    ) -> Result<Option<u64>, Rejection> {
        let (least, most) = (range.start(), range.end());
        let refusal = || {
            let end = if *most == u64::MAX { "up".to_owned() } else { format!("to {most}") };
            Rejection::BadRequest(format!("`{name}` must be a whole number from {least} {end}"))
        };
        let read = |text: &str| text.parse().ok().filter(|n| range.contains(n)).ok_or_else(refusal);
        self.text(name)?.map(read).transpose()
    }
}

/// A header, if it is text.
pub(crate) fn header_text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Whether a request is for something to show to a person.
pub(crate) fn is_from_browser(request: &Request) -> bool {
    header_text(request.headers(), header::ACCEPT).is_some_and(|types| types.contains("text/html"))
}

/// The job that a path of the stand-alone server is about.
pub(crate) fn job_in(path: &str) -> Option<JobId> {
    let rest = path.strip_prefix("/evidence/").or(path.strip_prefix("/api/jobs/"))?;
    rest.split('/').next()?.parse().ok()
}

/// A body that is small and arrives promptly.
pub(crate) struct SmallBody(pub(crate) Bytes);

impl<S: Send + Sync> FromRequest<S> for SmallBody {
    type Rejection = Rejection;

    async fn from_request(mut request: Request, state: &S) -> Result<Self, Rejection> {
        if request.body().size_hint().lower() > BODY_BYTES as u64 {
            return Err(Rejection::BodyTooLarge(BODY_BYTES));
        }
        DefaultBodyLimit::max(BODY_BYTES).apply(&mut request);
        let body = tokio::time::timeout(BODY_TIME, Bytes::from_request(request, state)).await;
        let body = body.map_err(|_| Rejection::BodyTooSlow(BODY_TIME))?;
        body.map(Self).map_err(|error| match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Rejection::BodyTooLarge(BODY_BYTES),
            _ => Rejection::BadRequest(error.body_text()),
        })
    }
}
