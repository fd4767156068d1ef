//! What happens to each request between `object_store` and the network.
//!
//! Repeating a request is always safe here: a create that has happened is refused the second time.
//! So this does all the retrying, and the library, which would not repeat a create, does none.

use std::net::ToSocketAddrs;
use std::time::Duration;

use object_store::ClientOptions;
use object_store::client::{
    DnsFuture, DnsResolver, HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest,
    HttpResponse, HttpService, ReqwestConnector,
};
use reqwest::header::{HeaderValue, IF_NONE_MATCH};
use reqwest::{Method, StatusCode};
use tokio::time::{Instant, sleep};

use crate::keys;

/// How long to go on after a connection that broke, or an error within the server.
const HICCUP: Duration = Duration::from_secs(3);
/// How long to go on while the server asks us to slow down. A signature lasts 15 minutes.
const BUSY: Duration = Duration::from_mins(3);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Transport(ReqwestConnector::default().connect(options)?)))
    }
}

/// Every request passes through this, also those for credentials.
#[derive(Debug)]
struct Transport(HttpClient);

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        // The library has no conditional form of the last step of an upload in parts.
        if request.method() == Method::POST && has_parameter(&request, "uploadId") {
            request.headers_mut().insert(IF_NONE_MATCH, HeaderValue::from_static("*"));
        }
        let (mut pause, mut trouble) = (FIRST_PAUSE, None);
        loop {
            let reply = self.send(&request).await;
            let patience = match &reply {
                Ok((_, patience)) => *patience,
                // A silent server has been waited for already.
                Err(error) if error.kind() == HttpErrorKind::Timeout => Duration::ZERO,
                Err(_) => HICCUP,
            };
            // Each kind of trouble is timed from its own start.
            trouble = trouble.filter(|(earlier, _)| *earlier == patience);
            if trouble.get_or_insert((patience, Instant::now())).1.elapsed() >= patience {
                return reply.map(|(reply, _)| reply);
            }
            // At random, so that the uploads of a fleet do not all come back at once.
            let share = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
            sleep(pause.min(patience / 3).mul_f64(0.5 + share / 2.0)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

impl Transport {
    /// One attempt, and for how long its answer is worth asking again.
    async fn send(&self, request: &HttpRequest) -> Result<(HttpResponse, Duration), HttpError> {
        let reply = self.0.execute(request.clone()).await?;
        let (status, is_listing) = (reply.status(), has_parameter(request, "list-type"));
        if status.is_success() && request.method() == Method::GET && !is_listing {
            return Ok((reply, Duration::ZERO));
        }
        // All but an object's contents is read here, so that a break in it is retried too.
        let (head, body) = reply.into_parts();
        let mut body = String::from_utf8_lossy(&body.bytes().await?).into_owned();
        let patience = patience(status, &body);
        if is_listing && status.is_success() {
            body = keys::disguise(&body);
        }
        Ok((HttpResponse::from_parts(head, body.into()), patience))
    }
}

/// The last step of an upload in parts may report an error under the status 200.
fn patience(status: StatusCode, body: &str) -> Duration {
    match (status.as_u16(), code_in(body)) {
        (429 | 503, _) | (_, Some("SlowDown" | "ServiceUnavailable")) => BUSY,
        (408 | 500 | 502 | 504, _) | (_, Some("InternalError" | "RequestTimeout")) => HICCUP,
        _ => Duration::ZERO,
    }
}

/// The code of the error that a reply reports.
pub(crate) fn code_in(reply: &str) -> Option<&str> {
    reply.split_once("<Code>")?.1.split('<').next()
}

fn has_parameter(request: &HttpRequest, name: &str) -> bool {
    let query = request.uri().query().unwrap_or_default();
    url::form_urlencoded::parse(query.as_bytes()).any(|(given, _)| given == name)
}

/// Looks names up on the calling thread. The default resolver panics if it cannot start a thread.
#[derive(Debug)]
pub(crate) struct Resolver;

impl DnsResolver for Resolver {
    fn resolve(&self, host: &str) -> DnsFuture {
        let found = (host, 0).to_socket_addrs().map(|found| found.map(|it| it.ip()).collect());
        Box::pin(std::future::ready(found.map_err(Into::into)))
    }
}
