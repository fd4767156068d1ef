//! Asking an authority, over HTTP or HTTPS.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use der::Encode;
use der::asn1::{Null, OctetString};
use der::oid::db::rfc5912;
use ring::digest::{SHA256, digest};
use ureq::Agent;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::http::uri::Scheme;
use ureq::tls::{Certificate, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout, time};
use x509_cert::spki::AlgorithmIdentifierOwned;

use crate::asn1::{MessageImprint, TimeStampReq};
use crate::token::{MAX_BYTES, Token, TokenError};

const TIMEOUT: Duration = Duration::from_secs(5);

/// An authority gave no usable token. No message repeats its URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// The address is not one.
    #[error("the timestamp authority must be an http:// or https:// URL")]
    Url,
    /// It did not answer in time.
    #[error("the timestamp authority did not answer within {TIMEOUT:?}")]
    Timeout,
    /// It could not be reached, or answered with an HTTP error.
    #[error("the timestamp authority could not be asked: {0}")]
    Http(ureq::Error),
    /// Its answer would not verify.
    #[error("the timestamp authority's answer is unusable: {0}")]
    Token(#[from] TokenError),
    /// Its answer is to another request.
    #[error("the timestamp authority's answer does not repeat the request's nonce")]
    Nonce,
    /// The operating system gave no random bytes.
    #[error("no randomness for a nonce: {0}")]
    Random(getrandom::Error),
}

/// Asks the authority at `url` to stamp `data`, of which it sees only the SHA-256 digest.
///
/// Gives the whole `TimeStampResp`, as `openssl ts` reads it. It has passed every check but that of
/// who the authority is, which is for the auditor. The wait is five seconds at most.
pub fn request(url: &str, data: &[u8]) -> Result<Vec<u8>, RequestError> {
    let nonce = getrandom::u64().map_err(RequestError::Random)?;
    let url: Uri = url.parse().map_err(|_| RequestError::Url)?;
    let query = query(data, nonce).map_err(TokenError::from)?;
    let response = post(url, &query).map_err(|error| match error {
        ureq::Error::Timeout(_) => RequestError::Timeout,
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => RequestError::Url,
        other => RequestError::Http(other),
    })?;
    let token = Token::check(data, &response, &[])?;
    (token.nonce == Some(nonce)).then_some(response).ok_or(RequestError::Nonce)
}

fn query(data: &[u8], nonce: u64) -> der::Result<Vec<u8>> {
    let (oid, parameters) = (rfc5912::ID_SHA_256, Some(Null.into()));
    let message_imprint = MessageImprint {
        hash_algorithm: AlgorithmIdentifierOwned { oid, parameters },
        hashed_message: OctetString::new(digest(&SHA256, data).as_ref())?,
    };
    TimeStampReq { version: 1, message_imprint, nonce, cert_req: true }.to_der()
}

/// An HTTP client for this URL that trusts the system's roots, follows no redirect and needs no thread.
pub fn http_client(url: &Uri, timeout: Duration) -> Agent {
    // Reading the system's roots takes milliseconds, and most authorities use plain HTTP.
    let roots = (url.scheme() == Some(&Scheme::HTTPS)).then(rustls_native_certs::load_native_certs);
    let roots = roots.iter().flat_map(|found| &found.certs);
    // It lacks post-quantum key exchange, but the other provider needs CMake to build.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider)
        .root_certs(roots.map(|der| Certificate::from_der(der).to_owned()).into());
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .timeout_global(Some(timeout))
        .max_redirects(0);
    Agent::with_parts(config.build(), DefaultConnector::default(), AnyThread)
}

fn post(url: Uri, query: &[u8]) -> Result<Vec<u8>, ureq::Error> {
    let request = http_client(&url, TIMEOUT).post(url).content_type("application/timestamp-query");
    let mut response = request.send(query)?;
    if !response.status().is_success() {
        return Err(ureq::Error::StatusCode(response.status().as_u16()));
    }
    response.body_mut().with_config().limit(MAX_BYTES).read_to_vec()
}

/// A timeout on a name's look-up needs a thread. If none can be started, this looks it up without
/// one.
#[derive(Debug)]
struct AnyThread;

impl Resolver for AnyThread {
    fn resolve(
        &self,
        url: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let resolve = |timeout| DefaultResolver::default().resolve(url, config, timeout);
        match resolve(timeout) {
            Err(ureq::Error::Io(error))
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::OutOfMemory) =>
            {
                resolve(NextTimeout { after: time::Duration::NotHappening, ..timeout })
            }
            other => other,
        }
    }
}
