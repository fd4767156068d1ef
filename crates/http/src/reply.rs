//! The forms of an answer.

use std::fmt::Display;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use evidence_index::IndexError;
use evidence_store::StoreError;
use evidence_verify::{Completeness, Defect, Integrity, Origin, Verdict};
use serde::Serialize;

/// Holds `PASS`, `FAIL` or `UNSIGNED`, so that a client of the job page need not read HTML.
const VERDICT_HEADER: &str = "evidence-verdict";

pub(crate) type Reply = Result<Response, Rejection>;

/// A job's verdict, as every answer about the job states it.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Verification {
    #[serde(skip)]
    word: &'static str,
    /// False if a file could not be read, which may be a passing fault.
    #[serde(skip)]
    pub(crate) was_readable: bool,
    pub(crate) verified: bool,
    verdict: String,
    integrity: Integrity,
    origin: Origin,
    completeness: Completeness,
    problems: Vec<String>,
}

impl Verification {
    pub(crate) fn of(verdict: &Verdict) -> Self {
        Self {
            word: verdict.word(),
            was_readable: verdict.findings().iter().all(|it| it.defect != Defect::Unreadable),
            verified: verdict.passed(),
            verdict: verdict.to_string(),
            integrity: verdict.integrity(),
            origin: verdict.origin(),
            completeness: verdict.completeness(),
            problems: verdict.problems(),
        }
    }

    pub(crate) fn is_unsigned(&self) -> bool {
        self.integrity == Integrity::Unsigned
    }

    pub(crate) fn mark(&self, response: impl IntoResponse) -> Response {
        ([(VERDICT_HEADER, self.word)], response).into_response()
    }
}

/// Every answer that is not a success.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Rejection {
    #[error("this needs a valid credential, as `Authorization: Bearer TOKEN`")]
    NoCredential,
    #[error("{0}")]
    Forbidden(&'static str),
    #[error("{0}")]
    BadRequest(String),
    /// The same to the byte for an unknown job and for a hidden one.
    #[error("there is no such job")]
    NoSuchJob,
    #[cfg(feature = "server")]
    #[error("there is no such route")]
    NoSuchRoute,
    #[error("this route does not take that method")]
    WrongMethod,
    #[error("the body did not arrive within {0:?}")]
    BodyTooSlow(Duration),
    #[error("the body is over {0} bytes")]
    BodyTooLarge(usize),
    #[error("the body has over {0} lines")]
    TooManyLines(usize),
    #[error("the body inflates to over {0} bytes")]
    InflatesTooFar(usize),
    #[error("{0}")]
    UnknownFormat(&'static str),
    #[error("{0}")]
    TooMany(String),
    #[error("{0}")]
    Unavailable(String),
    #[error("the job has not ended; wait for it, or seal it if its recorder has died")]
    Running(Box<Verification>),
    #[error("the job fails verification, so it is not exported")]
    Unsound(Box<Verification>),
    #[error("{0}")]
    HoldsSecret(String),
    #[error("the log keeps changing while it is read; try again")]
    Changing,
    #[error("{0}")]
    Internal(String),
}

impl Rejection {
    pub(crate) fn internal(error: impl Display) -> Self {
        Self::Internal(error.to_string())
    }

    fn status(&self) -> StatusCode {
        match self {
            Self::NoCredential => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::BadRequest(_) => StatusCode::BAD_REQUEST,
            Self::NoSuchJob => StatusCode::NOT_FOUND,
            #[cfg(feature = "server")]
            Self::NoSuchRoute => StatusCode::NOT_FOUND,
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
            Self::BodyTooSlow(_) => StatusCode::REQUEST_TIMEOUT,
            Self::BodyTooLarge(_) | Self::InflatesTooFar(_) | Self::TooManyLines(_) => {
                StatusCode::PAYLOAD_TOO_LARGE
            }
            Self::UnknownFormat(_) => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::TooMany(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::Running(_) => StatusCode::CONFLICT,
            Self::Unsound(_) | Self::HoldsSecret(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Changing | Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl From<StoreError> for Rejection {
    fn from(error: StoreError) -> Self {
        Self::internal(error)
    }
}

impl From<IndexError> for Rejection {
    fn from(error: IndexError) -> Self {
        match error {
            IndexError::Filter(error) => Self::BadRequest(error.to_string()),
            other => Self::internal(other),
        }
    }
}

#[derive(Serialize)]
struct Envelope<T> {
    ok: bool,
    #[serde(flatten)]
    body: T,
}

#[derive(Serialize)]
struct Refusal<'a> {
    error: String,
    #[serde(flatten)]
    verification: Option<&'a Verification>,
}

/// Why a request was refused. It goes with the answer, so that a browser can be given a page.
#[derive(Clone)]
pub(crate) struct Reason(pub(crate) String);

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let verification = match &self {
            Self::Running(verification) | Self::Unsound(verification) => Some(&**verification),
            _ => None,
        };
        let body = Refusal { error: self.to_string(), verification };
        // Strings and flags always serialize.
        let body = serde_json::to_vec(&Envelope { ok: false, body }).unwrap_or_default();
        let reason = Extension(Reason(self.to_string()));
        let response = (self.status(), reason, json(body)).into_response();
        match verification {
            Some(verification) => verification.mark(response),
            None => response,
        }
    }
}

/// The text of `{"ok": true, …body}`. It never passes through `serde_json::Value`, which cannot
/// hold the lone surrogates that honest logs have.
pub(crate) fn success_text(body: impl Serialize) -> Result<Vec<u8>, Rejection> {
    serde_json::to_vec(&Envelope { ok: true, body }).map_err(Rejection::internal)
}

pub(crate) fn success(body: impl Serialize) -> Reply {
    success_text(body).map(json)
}

pub(crate) fn json(text: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, "application/json; charset=utf-8")], text.into()).into_response()
}

/// Adds the headers that every answer has.
pub(crate) async fn guarded(mut response: Response) -> Response {
    let needs_credential = response.status() == StatusCode::UNAUTHORIZED;
    let is_worth_retrying = matches!(
        response.status(),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE
    );
    let mut set =
        |name, value| response.headers_mut().insert(name, HeaderValue::from_static(value));
    set(header::CACHE_CONTROL, "no-store");
    set(header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    if is_worth_retrying {
        set(header::RETRY_AFTER, "1");
    }
    if needs_credential {
        set(header::WWW_AUTHENTICATE, "Bearer");
    }
    response
}
