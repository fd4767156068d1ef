//! Which jobs should exist, by the audit log. There is no I/O here.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use evidence_bundle_format::{Events, JobId, Timestamp};
use evidence_canonical_json::{Parser, Value};
use evidence_hash_chain::Digest;
use evidence_store::Trace;
use serde::Serialize;

/// What identifies a finished job's log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct LogId {
    /// Its last hash.
    pub root: Digest,
    /// Its number of events.
    pub count: u64,
}

impl From<Events> for LogId {
    fn from(Events { root, count, .. }: Events) -> Self {
        Self { root, count }
    }
}

impl fmt::Display for LogId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} events and root {}", self.count, self.root)
    }
}

/// The action of an audit entry that the store wrote, and not a job or a gateway.
pub(crate) fn action_of_trace(entry: Value<'_>) -> Option<Cow<'_, str>> {
    entry.field("source").is_str(Trace::SOURCE).then(|| entry.field("action").as_str())?
}

/// An audit entry that the store wrote about a job.
#[derive(Debug)]
#[non_exhaustive]
pub struct TraceEntry<'a> {
    /// What happened, such as [`Trace::ENDED`].
    pub action: Cow<'a, str>,
    /// The job.
    pub job: JobId,
    /// Its log, if the entry names one.
    pub log: Option<LogId>,
    /// The whole entry.
    pub line: Value<'a>,
}

impl<'a> TraceEntry<'a> {
    /// Reads an audit entry, unless it is of another kind.
    pub fn read(entry: Value<'a>) -> Option<Self> {
        let (action, detail) = (action_of_trace(entry)?, entry.field("detail"));
        let log = Digest::read(detail.field("root")).zip(detail.field("count").as_u64());
        let log = log.map(|(root, count)| LogId { root, count });
        Some(Self { action, job: detail.field("jobId").as_str()?.parse().ok()?, log, line: entry })
    }
}

/// What the audit log says of one job. The default is a job of which it says nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobTrace {
    /// Whether its start was noted.
    pub started: bool,
    /// When its end was noted.
    pub ended: Option<Timestamp>,
    /// Its log, by the first entry that names one: an end, an export or a prune.
    pub log: Option<LogId>,
    /// Another log, if a later entry names one.
    pub rival: Option<LogId>,
    /// Whether its removal was announced.
    pub pruned: bool,
}

/// What is found where a job should be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Found {
    /// Nothing.
    Nothing,
    /// A job without a manifest.
    Unfinished,
    /// A job whose manifest cannot be read.
    Unreadable,
    /// A job whose manifest names this log.
    Finished(LogId),
}

/// How a job compares with its traces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    /// It is there, and no trace contradicts it.
    Present,
    /// It is running, or waits to be sealed.
    Unfinished,
    /// Neither its start nor its end was noted: a gateway recorded it, or its month is gone.
    Untraced,
    /// Retention removed it, and said so first.
    Pruned,
    /// It is gone, and nothing says why.
    Missing,
    /// It is not, or was not always, the job that ended.
    Replaced,
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Present => "present",
            Self::Unfinished => "unfinished",
            Self::Untraced => "untraced",
            Self::Pruned => "pruned",
            Self::Missing => "missing",
            Self::Replaced => "replaced",
        })
    }
}

impl JobTrace {
    /// Takes in this job's next entry.
    pub fn note(&mut self, entry: &TraceEntry<'_>) {
        match &*entry.action {
            Trace::STARTED => self.started = true,
            Trace::ENDED if self.ended.is_none() => {
                let time = entry.line.field("ts").as_str().and_then(|time| time.parse().ok());
                self.ended = Some(time.unwrap_or(Timestamp::from_millis(0)));
            }
            Trace::PRUNED => self.pruned = true,
            // Only a job that is there can be held, so a prune before this was cut short.
            Trace::HELD => self.pruned = false,
            _ => {}
        }
        if let Some(log) = entry.log
            && *self.log.get_or_insert(log) != log
        {
            self.rival = Some(log);
        }
    }

    /// What the audit log holds against a job with this standing, if that is an alarm.
    pub fn problem(&self, standing: Standing) -> Option<String> {
        let noted = self.log.map(|log| format!(" with {log}")).unwrap_or_default();
        Some(match (standing, self.rival) {
            (Standing::Missing, _) => {
                format!("the audit log has this job{noted}, and no prune of it")
            }
            (Standing::Replaced, Some(rival)) => {
                format!("the audit log has this job{noted}, and again with {rival}")
            }
            (Standing::Replaced, None) => format!("this is not the job that was recorded{noted}"),
            _ => return None,
        })
    }

    /// Compares these traces with what was found.
    ///
    /// A job's files precede its start and end entries, and its prune entry precedes its removal.
    /// So a crash between two writes leaves a state that is no alarm.
    pub fn judge(&self, found: Found) -> Standing {
        let traced = self.started || self.ended.is_some();
        match (found, self.log) {
            _ if self.rival.is_some() => Standing::Replaced,
            (Found::Finished(found), Some(noted)) if found != noted => Standing::Replaced,
            (Found::Unfinished, Some(_)) => Standing::Replaced,
            (Found::Unfinished, None) => Standing::Unfinished,
            (Found::Nothing, _) if self.pruned => Standing::Pruned,
            _ if !traced => Standing::Untraced,
            (Found::Nothing, _) => Standing::Missing,
            (Found::Finished(_) | Found::Unreadable, _) => Standing::Present,
        }
    }
}

/// Gathers each job's traces from audit lines, wherever those come from.
///
/// The lines are not checked here: [`evidence_store::AuditChain`] does that.
#[derive(Debug, Default)]
pub struct Traces {
    parser: Parser,
    jobs: BTreeMap<JobId, JobTrace>,
}

impl Traces {
    /// Takes in the log's next line. One that is no trace is passed over.
    pub fn observe(&mut self, line: &[u8]) {
        self.observe_if(line, |_| true);
    }

    pub(crate) fn observe_if(&mut self, line: &[u8], wanted: impl Fn(&JobId) -> bool) {
        let Ok(line) = self.parser.parse_bytes(line) else { return };
        if let Some(entry) = TraceEntry::read(line).filter(|entry| wanted(&entry.job)) {
            self.jobs.entry(entry.job.clone()).or_default().note(&entry);
        }
    }

    /// Each job that has left a trace, by id.
    pub fn jobs(&self) -> &BTreeMap<JobId, JobTrace> {
        &self.jobs
    }
}
