//! Turns a request's token or cookie into its [`Access`].

use std::num::NonZeroUsize;

use axum::http::{HeaderMap, header};
use evidence_bundle_format::Timestamp;
use evidence_hash_chain::Digest;
use lru::LruCache;
use tokio::sync::Mutex;

use super::tokens::{Presented, Tokens, secret};
use crate::lane::Lane;
use crate::reply::Rejection;
use crate::request::header_text;
use crate::{Access, Scope};

pub(super) const COOKIE: &str = "evidence_session";
pub(super) const SESSION_SECONDS: i64 = 12 * 60 * 60;
/// Beyond this, the browser that has been idle longest is signed out.
const MAX_SESSIONS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

pub(super) struct Gate {
    tokens: Tokens,
    /// The gate has its own lane, so that callers without a credential cannot hold up other work.
    lane: Lane,
    /// The sign-ins, by the digest of their cookie, so that the time of a lookup reveals no cookie.
    sessions: Mutex<LruCache<Digest, SignIn>>,
}

struct SignIn {
    token: Presented,
    ends: Timestamp,
}

impl Gate {
    pub(super) fn new(tokens: Tokens) -> Self {
        Self { tokens, lane: Lane::new(8), sessions: Mutex::new(LruCache::new(MAX_SESSIONS)) }
    }

    async fn check(&self, token: Option<Presented>) -> Result<Option<Access>, Rejection> {
        let (tokens, Some(token)) = (self.tokens.clone(), token) else { return Ok(None) };
        // The cause names a path, which is not for a stranger.
        let unreadable = |_| Rejection::internal("the server cannot read its tokens");
        self.lane.run(move || tokens.access(&token).map_err(unreadable)).await
    }

    pub(super) async fn access(&self, headers: &HeaderMap) -> Result<Option<Access>, Rejection> {
        if headers.contains_key(header::AUTHORIZATION) {
            return self.check(bearer(headers)).await;
        }
        let (mut sessions, now) = (self.sessions.lock().await, self.tokens.now());
        let live = |key| Some(sessions.get(&key).filter(|it| now < it.ends)?.token.clone());
        let token = session_keys(headers).find_map(live);
        drop(sessions);
        self.check(token).await
    }

    /// Gives the value of a new cookie for a valid token. It is not the token, because a browser
    /// shows a cookie to every port of a host.
    pub(super) async fn begin_session(&self, token: &str) -> Result<Option<String>, Rejection> {
        let token = Presented::of(token);
        let reader =
            self.check(token.clone()).await?.filter(|access| access.scope != Scope::Record);
        let Some((_, token)) = reader.zip(token) else { return Ok(None) };
        let cookie = secret().map_err(Rejection::internal)?;
        let ends = self.tokens.now().plus_millis(SESSION_SECONDS * 1000);
        self.sessions.lock().await.put(Digest::of(&cookie), SignIn { token, ends });
        Ok(Some(cookie))
    }

    pub(super) async fn end_session(&self, headers: &HeaderMap) {
        let mut sessions = self.sessions.lock().await;
        session_keys(headers).for_each(|key| _ = sessions.pop(&key));
    }
}

/// Whether a browser says that the request came from one of our pages, or from its user. It sends
/// `Sec-Fetch-Site` over TLS and to loopback, and `Origin` with every POST.
pub(super) fn is_from_this_site(headers: &HeaderMap) -> Option<bool> {
    let text = |name| header_text(headers, name);
    let is_ours = |url: &str| url.split('/').nth(2).is_some_and(|host| Some(host) == text("host"));
    let site = text("sec-fetch-site").map(|site| ["same-origin", "none"].contains(&site));
    site.or(text("origin").or(text("referer")).map(is_ours))
}

fn bearer(headers: &HeaderMap) -> Option<Presented> {
    let (scheme, token) = header_text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    Presented::of(token.trim()).filter(|_| scheme.eq_ignore_ascii_case("bearer"))
}

/// Works on bytes, since other programs on the same host may have set cookies that are not ASCII.
pub(super) fn session_keys(headers: &HeaderMap) -> impl Iterator<Item = Digest> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    lines
        .flat_map(|line| line.as_bytes().split(|&byte| byte == b';'))
        .filter_map(|cookie| {
            cookie.trim_ascii().strip_prefix(COOKIE.as_bytes())?.strip_prefix(b"=")
        })
        .map(Digest::of)
}
