//! `POST /api/steps` and `POST /v1/traces`.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Router, middleware};
use evidence_otlp::{Encoding, Error, Request};
use evidence_recorder::{Acks, BadLine, ScriptEvent, Sender};

use super::{Inner, Receiver};
use crate::Access;
use crate::reply::{self, Rejection, Reply};
use crate::request::Recording;

/// Each line is answered, so a body of tiny lines would otherwise get a far larger answer.
const MAX_LINES: usize = 100_000;

impl Receiver {
    pub(crate) fn router<S>(self) -> Router<S> {
        Router::new()
            .route("/api/steps", post(steps))
            .route("/v1/traces", post(traces))
            .method_not_allowed_fallback(|_: Recording| async { Rejection::WrongMethod })
            .route_layer(middleware::map_response(reply::guarded))
            .with_state(self.0)
    }

    /// The routes that an OpenTelemetry SDK posts to, with no credential, for a program that this
    /// one runs. Metrics and logs are accepted and thrown away.
    pub fn local_router(self) -> Router {
        let local = |State(receiver), headers, body| {
            receive_traces(receiver, Sender::local("otlp"), headers, body)
        };
        let discard = |headers: HeaderMap, mut body: Body| async move {
            while let Some(Ok(_)) = http_body_util::BodyExt::frame(&mut body).await {}
            encoding(&headers).map(success)
        };
        Router::new()
            .route("/v1/traces", post(local))
            .route("/v1/metrics", post(discard))
            .route("/v1/logs", post(discard))
            .with_state(self.0)
    }
}

impl Inner {
    fn count_request(&self, access: &Access) -> Result<(), Rejection> {
        let rate = self.limits.requests_a_second;
        let refusal = || {
            Rejection::TooMany(format!("this credential has sent over {rate} requests a second"))
        };
        self.rates.admit(access.identity.clone(), rate).then_some(()).ok_or_else(refusal)
    }
}

async fn steps(
    State(receiver): State<Arc<Inner>>,
    Recording(access): Recording,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    receiver.count_request(&access)?;
    let mut upload = receiver.memory.receive(&headers, body, &receiver.limits).await?;
    let inner = Arc::clone(&receiver);
    let record = move || {
        let lines = upload.inflated(&inner.limits)?;
        if memchr::memchr_iter(b'\n', lines).nth(MAX_LINES).is_some() {
            return Err(Rejection::TooManyLines(MAX_LINES));
        }
        let (mut acks, mut answer, mut status) = (Acks::default(), Vec::new(), StatusCode::OK);
        inner.sources()?.intake.play(&access.sender("http"), lines, |event| {
            // The highest status wins, so that a fault which is worth a retry is the one reported.
            status = status.max(status_after(&event));
            // An acknowledgement always serializes.
            if let Some(Ok(ack)) = acks.observe(&event).map(|ack| serde_json::to_vec(&ack)) {
                answer.extend(ack.into_iter().chain(*b"\n"));
            }
        });
        Ok((status, [(header::CONTENT_TYPE, "application/x-ndjson")], answer).into_response())
    };
    receiver.lane.run(record).await
}

fn status_after(event: &ScriptEvent) -> StatusCode {
    match event {
        ScriptEvent::BadLine(_, BadLine::TooManyJobs(_)) => StatusCode::TOO_MANY_REQUESTS,
        ScriptEvent::BadLine(_, problem) if problem.may_pass() => StatusCode::SERVICE_UNAVAILABLE,
        ScriptEvent::BadLine(..) | ScriptEvent::LeftOut(..) => StatusCode::UNPROCESSABLE_ENTITY,
        _ => StatusCode::OK,
    }
}

async fn traces(
    State(receiver): State<Arc<Inner>>,
    Recording(access): Recording,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    receiver.count_request(&access)?;
    receive_traces(receiver, access.sender("otlp"), headers, body).await
}

async fn receive_traces(
    receiver: Arc<Inner>,
    sender: Sender,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    let encoding = encoding(&headers)?;
    let mut upload = receiver.memory.receive(&headers, body, &receiver.limits).await?;
    let inner = Arc::clone(&receiver);
    let record = move || {
        let request = Request::decode(upload.inflated(&inner.limits)?, encoding)?;
        Ok(inner.sources()?.traces.receive(&sender, &request)?)
    };
    receiver.lane.run(record).await.map(|()| success(encoding))
}

fn encoding(headers: &HeaderMap) -> Result<Encoding, Rejection> {
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let unknown = Rejection::UnknownFormat(
        "`Content-Type` must be application/x-protobuf or application/json",
    );
    content_type.and_then(Encoding::of_content_type).ok_or(unknown)
}

fn success(encoding: Encoding) -> axum::response::Response {
    ([(header::CONTENT_TYPE, encoding.content_type())], encoding.success()).into_response()
}

/// An exporter sends a batch again after 429 or 503, and throws it away after 500.
impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        match error {
            Error::TooManyTraces(_) | Error::Refused(BadLine::TooManyJobs(_)) => {
                Self::TooMany(error.to_string())
            }
            Error::Refused(BadLine::OtherSession) => {
                Self::Forbidden("this credential may not record that agent or session")
            }
            _ if error.may_pass() => Self::Unavailable(error.to_string()),
            _ => Self::BadRequest(error.to_string()),
        }
    }
}
