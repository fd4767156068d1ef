//! The credentials of the stand-alone server.

use std::fs;
use std::path::PathBuf;

use evidence_bundle_format::Timestamp;

use evidence_hash_chain::Digest;
use evidence_store::{AtPath, Store, StoreError};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use crate::{Access, Scope};

/// A token is this, its id, `_` and its secret.
const PREFIX: &str = "evtok_";
const ID_DIGITS: usize = 12;

/// A store's tokens. Each is a file that holds the token's hash, and never the token.
///
/// Nothing is cached, so a running server sees a new token, or a revocation, at once.
#[derive(Debug, Clone)]
pub struct Tokens {
    store: Store,
}

/// What a token allows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    /// What it may do.
    pub scope: Scope,
    /// The patterns of [`Access::limited_to`]. With none, it sees every job.
    pub sessions: Vec<String>,
    /// Whom or what it is for.
    pub label: Option<String>,
}

/// What is known of a token, which is not enough to use it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Token {
    /// Its name in lists and in the audit log.
    pub id: String,
    /// What it allows.
    #[serde(flatten)]
    pub grant: Grant,
    /// When it was made.
    pub created_at: Timestamp,
}

/// A token that has just been made. It serializes as the JSON of `token create`.
#[derive(Serialize)]
#[non_exhaustive]
pub struct NewToken {
    /// What is stored of it.
    #[serde(flatten)]
    pub stored: Token,
    /// The credential itself, which cannot be had again.
    pub token: String,
}

/// A token could not be made, listed or revoked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// No token has this id. The text is not repeated, since it may be a token.
    #[error("there is no token with that id")]
    NoSuchToken,
    /// A token's file cannot be read as one, so that token opens nothing.
    #[error("the token file {} is damaged; revoke that token", .0.display())]
    Damaged(PathBuf),
    /// The system gave no random bytes.
    #[error("no random bytes: {0}")]
    Random(getrandom::Error),
    /// A file could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Serialize, Deserialize)]
struct TokenFile {
    #[serde(flatten)]
    token: Token,
    sha256: Digest,
}

/// A token that a client has sent, reduced to its id and its digest.
#[derive(Clone)]
pub(super) struct Presented {
    id: String,
    sha256: Digest,
}

impl Presented {
    pub(super) fn of(token: &str) -> Option<Self> {
        let (id, _) = token.strip_prefix(PREFIX)?.split_once('_')?;
        Some(Self { id: id.to_owned(), sha256: Digest::of(token) })
    }
}

/// 256 random bits, in hex.
pub(super) fn secret() -> Result<String, TokenError> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(TokenError::Random)?;
    Ok(Digest::from(bytes).to_string())
}

impl Tokens {
    /// The tokens of a store. This touches nothing on disk.
    pub fn of(store: Store) -> Self {
        Self { store }
    }

    /// Makes a token, and notes that in the audit log.
    pub fn create(&self, grant: Grant) -> Result<NewToken, TokenError> {
        let id = format!("{:.ID_DIGITS$}", secret()?);
        let token = format!("{PREFIX}{id}_{}", secret()?);
        let stored = Token { id, grant, created_at: self.store.now() };
        let file = TokenFile { token: stored, sha256: Digest::of(&token) };
        let text = serde_json::to_vec(&file).map_err(StoreError::from)?;
        // The entry comes first, so that no token works without one.
        self.audit("evidence.token_created", &file.token)?;
        self.store.disk().replace(&self.folder().join(&file.token.id), &text)?;
        self.store.disk().sync_folder(&self.folder())?;
        Ok(NewToken { stored: file.token, token })
    }

    /// Every token that has not been revoked, oldest first.
    pub fn list(&self) -> Result<Vec<Token>, TokenError> {
        let (folder, mut tokens) = (self.folder(), Vec::new());
        for entry in fs::read_dir(&folder).if_present(&folder)?.into_iter().flatten() {
            let id = entry.at(&folder)?.file_name();
            tokens.extend(self.read(&id.to_string_lossy())?.map(|file| file.token));
        }
        tokens.sort_by(|a, b| (a.created_at, &a.id).cmp(&(b.created_at, &b.id)));
        Ok(tokens)
    }

    /// Ends a token, and the browser sessions that it began, and notes that in the audit log.
    /// It takes the token's id or the token itself, and gives the id.
    pub fn revoke(&self, id: &str) -> Result<String, TokenError> {
        let id = Presented::of(id).map_or_else(|| id.to_owned(), |token| token.id);
        let path = self.path(&id).ok_or(TokenError::NoSuchToken)?;
        // The entry comes last, so that a damaged audit log cannot keep a token alive.
        fs::remove_file(&path).if_present(&path)?.ok_or(TokenError::NoSuchToken)?;
        self.store.disk().sync_folder(&self.folder())?;
        self.audit("evidence.token_revoked", &serde_json::json!({ "id": id }))?;
        Ok(id)
    }

    /// What a token allows, or `None` if it is not a valid one.
    pub(super) fn access(&self, presented: &Presented) -> Result<Option<Access>, TokenError> {
        let file = match self.read(&presented.id) {
            Err(TokenError::Damaged(_)) => None,
            file => file?,
        };
        let is_it = |file: &TokenFile| file.sha256.as_bytes().ct_eq(presented.sha256.as_bytes());
        Ok(file.filter(|file| is_it(file).into()).map(|file| {
            let Grant { scope, sessions, .. } = file.token.grant;
            let access = Access::new(scope).named(format!("token:{}", presented.id));
            if sessions.is_empty() { access } else { access.limited_to(sessions) }
        }))
    }

    pub(super) fn now(&self) -> Timestamp {
        self.store.now()
    }

    fn folder(&self) -> PathBuf {
        self.store.state_path("tokens")
    }

    fn path(&self, id: &str) -> Option<PathBuf> {
        let is_id = id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| self.folder().join(id))
    }

    fn read(&self, id: &str) -> Result<Option<TokenFile>, TokenError> {
        let Some(path) = self.path(id) else { return Ok(None) };
        let bytes = fs::read(&path).if_present(&path)?;
        let file = bytes.map(|bytes| serde_json::from_slice(&bytes)).transpose();
        file.map_err(|_| TokenError::Damaged(path))
    }

    fn audit(&self, action: &str, detail: &impl Serialize) -> Result<(), StoreError> {
        self.store.audit().append_done("evidence-tokens", action, detail)
    }
}
