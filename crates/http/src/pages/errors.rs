//! Refusals as a person reads them.

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use evidence_bundle_format::printable;
use maud::html;

use super::{Standalone, bar, page};
use crate::reply::Reason;
use crate::request::{is_from_browser, job_in};

/// Gives a browser each refusal as a page, with the same status.
pub(crate) async fn for_errors(request: Request, next: Next) -> Response {
    if !is_from_browser(&request) {
        return next.run(request).await;
    }
    let is_standalone = request.extensions().get::<Standalone>().is_some();
    let job = job_in(request.uri().path());
    let (mut head, body) = next.run(request).await.into_parts();
    let Some(Reason(reason)) = head.extensions.remove() else {
        return Response::from_parts(head, body);
    };
    let (title, is_missing) =
        (head.status.canonical_reason().unwrap_or("Error"), head.status == StatusCode::NOT_FOUND);
    let body = html! {
        @if is_standalone { (bar()) }
        main.card.small {
            h1 { (title) }
            p.sentence role="alert" { (printable(&reason)) "." }
            @if is_missing && job.is_some() {
                p.aside { "It may have been pruned or erased, or belong to a session that your token cannot see." }
            }
            @if is_standalone {
                @match job.filter(|_| !is_missing) {
                    Some(job) => a href={ "/evidence/" (job) } { "Back to the job" },
                    None => a href="/" { "Go to the newest jobs" },
                }
            }
        }
    };
    let (page, body) = page(title, &body.0).into_parts();
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.extend(page.headers);
    Response::from_parts(head, body)
}
