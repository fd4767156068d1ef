//! What a caller may do, and whose jobs it may see.

use std::str::FromStr;

use evidence_bundle_format::audit::job_of;
use evidence_bundle_format::{Body, Event, LogFollower};
use evidence_canonical_json::{Text, Value};
use evidence_index::Sessions;
use evidence_recorder::Sender;
use evidence_store::{Store, StoredJob};

use serde::{Deserialize, Serialize};

/// What a credential may do.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, derive_more::Display,
)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub enum Scope {
    /// Record, and nothing else. No other scope includes it.
    Record,
    /// Read.
    Attach,
    /// Read and export.
    Admin,
}

/// A text is not a scope.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected record, attach or admin")]
pub struct UnknownScope;

impl FromStr for Scope {
    type Err = UnknownScope;

    fn from_str(text: &str) -> Result<Self, UnknownScope> {
        match text {
            "record" => Ok(Self::Record),
            "attach" => Ok(Self::Attach),
            "admin" => Ok(Self::Admin),
            _ => Err(UnknownScope),
        }
    }
}

/// What the sender of one request may do. The host puts it among the request's extensions.
#[derive(Debug, Clone)]
pub struct Access {
    pub(crate) scope: Scope,
    pub(crate) identity: Option<String>,
    /// `None` is no limit.
    pub(crate) sessions: Option<Sessions>,
}

impl Access {
    /// Access to every job.
    pub fn new(scope: Scope) -> Self {
        Self { scope, identity: None, sessions: None }
    }

    /// Hides every job whose session matches none of the patterns, and starts no such job. An empty
    /// list hides all.
    ///
    /// A pattern is a glob (`*`, `?`) over the whole session key, in any letter case. One without
    /// a `:` names an agent: the `NAME` of a key `agent:NAME:…`, else the job's `agent`.
    #[must_use]
    pub fn limited_to(self, patterns: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { sessions: Some(Sessions::new(patterns)), ..self }
    }

    /// Names the caller in the audit entries of its exports, and in the jobs that it records. Callers
    /// with the same name, or with none, can add to each other's jobs.
    #[must_use]
    pub fn named(self, identity: impl Into<String>) -> Self {
        Self { identity: Some(identity.into()), ..self }
    }

    /// The caller as a sender of steps.
    pub(crate) fn sender(&self, source: &'static str) -> Sender {
        let (sender, access) =
            (Sender::named(self.identity.as_deref().unwrap_or("unnamed"), source), self.clone());
        sender.limited_to(move |key, agent| access.sees(key, agent))
    }

    /// Only the log's first line is read. So nothing else about a hidden job, such as its size or
    /// its damage, can show in an answer or in the time that the answer takes.
    pub(crate) fn sees_job(&self, job: &StoredJob) -> bool {
        match &self.sessions {
            None => job.exists(),
            Some(_) => session_of(job).is_some_and(|[key, agent]| self.sees(&key, &agent)),
        }
    }

    /// Whether an audit entry concerns one of the caller's sessions or jobs.
    pub(crate) fn sees_entry(&self, store: &Store, entry: Value<'_>) -> bool {
        let job = || Some(store.job(job_of(entry).as_str()?.parse().ok()?));
        self.sessions.is_none()
            || entry.field("scope").as_str().is_some_and(|key| self.sees(&key, ""))
            || job().is_some_and(|job| self.sees_job(&job))
    }

    fn sees(&self, key: &str, agent: &str) -> bool {
        self.sessions.as_ref().is_none_or(|sessions| sessions.include(key, agent))
    }
}

/// The session key and agent of a sound `job.start`. The manifest has them too, but unsigned.
fn session_of(job: &StoredJob) -> Option<[Text; 2]> {
    let read = |line: Value<'_>| {
        let event = Event::read(line).ok()?;
        let Body::JobStart(start) = event.body() else { return None };
        let session = [start.session_key(), start.agent()].map(Option::unwrap_or_default);
        LogFollower::default().follow(&event).is_empty().then_some(session)
    };
    job.first_line(read).ok()??
}
