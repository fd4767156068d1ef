//! What a caller may do, and whose jobs it may see.

use std::str::FromStr;
use std::sync::Arc;

use evidence_bundle_format::audit::job_of;
use evidence_bundle_format::{Body, Event, LogFollower};
use evidence_canonical_json::Value;
use evidence_recorder::Sender;
use evidence_store::{Store, StoredJob};

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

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
    sessions: Option<Arc<[SessionPattern]>>,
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
        let patterns = patterns.into_iter().map(|pattern| SessionPattern::new(pattern.as_ref()));
        Self { sessions: Some(patterns.collect()), ..self }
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
        sender.limited_to(move |key, agent| access.sees(&Session::new(key, agent)))
    }

    /// Only the log's first line decides. So nothing else about a hidden job, such as its size or
    /// its damage, can show in an answer or in the time that it takes.
    pub(crate) fn sees_job(&self, job: &StoredJob) -> bool {
        match &self.sessions {
            None => job.exists(),
            Some(_) => Session::of_job(job).is_some_and(|session| self.sees(&session)),
        }
    }

    /// Whether an audit entry concerns one of the caller's sessions or jobs.
    pub(crate) fn sees_entry(&self, store: &Store, entry: Value<'_>) -> bool {
        let job = || Some(store.job(job_of(entry).as_str()?.parse().ok()?));
        self.sessions.is_none()
            || entry.field("scope").as_str().is_some_and(|key| self.sees(&Session::new(&key, "")))
            || job().is_some_and(|job| self.sees_job(&job))
    }

    fn sees(&self, session: &Session) -> bool {
        let matches = |pattern: &SessionPattern| match pattern {
            SessionPattern::Key(glob) => glob.matches(&session.key),
            SessionPattern::Agent(glob) => glob.matches(&session.agent),
        };
        self.sessions.as_deref().is_none_or(|patterns| patterns.iter().any(matches))
    }
}

#[derive(Debug)]
enum SessionPattern {
    Key(WildMatch),
    Agent(WildMatch),
}

impl SessionPattern {
    fn new(pattern: &str) -> Self {
        let glob = WildMatch::new_case_insensitive(pattern);
        if pattern.contains(':') { Self::Key(glob) } else { Self::Agent(glob) }
    }
}

struct Session {
    key: String,
    agent: String,
}

impl Session {
    fn new(key: &str, agent: &str) -> Self {
        let mut parts = key.split(':');
        let names_agent = parts.next().is_some_and(|kind| kind.eq_ignore_ascii_case("agent"));
        let agent = parts.next().filter(|_| names_agent).unwrap_or(agent);
        Self { key: key.to_owned(), agent: agent.to_owned() }
    }

    /// What a sound `job.start` says. The manifest has a session too, but nothing signs that.
    fn of_job(job: &StoredJob) -> Option<Self> {
        let read = |line: Value<'_>| {
            let event = Event::read(line).ok()?;
            let Body::JobStart(start) = event.body() else { return None };
            let [key, agent] = [start.session_key(), start.agent()].map(Option::unwrap_or_default);
            LogFollower::default().follow(&event).is_empty().then(|| Self::new(&key, &agent))
        };
        job.first_line(read).ok()??
    }
}
