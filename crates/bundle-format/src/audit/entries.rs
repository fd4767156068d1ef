//! The entries that a store writes itself. Their writer and their readers share the names below.

use evidence_canonical_json::Value;
use evidence_hash_chain::Digest;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{AuditChain, PackScope};
use crate::{Events, JobId, Timestamp};

/// The `source` of a store's entries. A job's own entries never have it, so they cannot pose as one.
pub const STORE_SOURCE: &str = "evidence-store";

const RUN_ACTION: &str = "evidence.archive";
const JOB_ID: &str = "jobId";
const ROOT: &str = "root";
const COUNT: &str = "count";
const ARCHIVE: &str = "archive";
const FROM: &str = "from";
const THROUGH: &str = "through";
const AGENT: &str = "agent";
const ENDED_AT: &str = "endedAt";
const REASON: &str = "reason";

/// The job that any entry is about, or null.
pub fn job_of(entry: Value<'_>) -> Value<'_> {
    entry.field("detail").field(JOB_ID)
}

/// What happened to a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobAction {
    /// It began.
    Started,
    /// It was signed. After a crash this may be written twice, with the same log.
    Ended,
    /// A bundle was made of it.
    Exported,
    /// It was put under a legal hold.
    Held,
    /// Its hold was lifted.
    Released,
    /// It is about to be removed.
    Pruned,
    /// It is about to be removed on request. This entry is its tombstone.
    Erased,
    /// Something that this version does not know.
    Unknown,
}

impl JobAction {
    const NAMES: [(Self, &str); 7] = [
        (Self::Started, "evidence.job_started"),
        (Self::Ended, "evidence.job_ended"),
        (Self::Exported, "evidence.export"),
        (Self::Held, "evidence.hold"),
        (Self::Released, "evidence.release"),
        (Self::Pruned, "evidence.prune"),
        (Self::Erased, "evidence.erase"),
    ];

    /// The `action` of such an entry.
    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(action, _)| *action == self).map_or("unknown", |named| named.1)
    }

    fn read(action: Value<'_>) -> Option<Self> {
        let given = action.as_str()?;
        Some(Self::NAMES.iter().find(|(_, name)| *name == given).map_or(Self::Unknown, |it| it.0))
    }
}

/// What identifies a finished job's log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, derive_more::Display)]
#[display("{count} events and root {root}")]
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

/// Names an archive by its URL, which is kept out of markers and of the audit log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ArchiveId(Digest);

impl ArchiveId {
    /// The id of the archive at this URL.
    pub fn of(url: &str) -> Self {
        Self(Digest::of(url.trim().trim_end_matches('/')))
    }
}

/// An entry about one job.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JobEntry {
    /// The job.
    pub job: JobId,
    /// What happened.
    pub action: JobAction,
    /// Its log, which an end, an export and a prune name.
    pub log: Option<LogId>,
    /// The archive that is confirmed to hold an export.
    pub archive: Option<ArchiveId>,
    /// Its agent, which a start, an end and a removal name.
    pub agent: Option<String>,
    /// When it had ended, which a removal repeats for readers who lack the entry of that end.
    pub ended_at: Option<Timestamp>,
    /// Why it is erased.
    pub reason: Option<String>,
}

impl JobEntry {
    /// An entry that says no more than this.
    pub fn new(job: JobId, action: JobAction, log: Option<LogId>) -> Self {
        Self { job, action, log, archive: None, agent: None, ended_at: None, reason: None }
    }

    fn detail(&self) -> serde_json::Value {
        let Self { job, log, archive, agent, ended_at, reason, .. } = self;
        let fields = [
            (JOB_ID, json!(job)),
            (ROOT, json!(log.map(|log| log.root))),
            (COUNT, json!(log.map(|log| log.count))),
            (ARCHIVE, json!(archive)),
            (AGENT, json!(agent)),
            (ENDED_AT, json!(ended_at)),
            (REASON, json!(reason)),
        ];
        fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }

    fn read(action: Value<'_>, detail: Value<'_>) -> Option<Self> {
        let text = |name| detail.field(name).as_str();
        Some(Self {
            job: text(JOB_ID)?.parse().ok()?,
            action: JobAction::read(action)?,
            log: log_in(detail),
            archive: archive_in(detail),
            agent: text(AGENT).map(Into::into),
            ended_at: text(ENDED_AT).and_then(|time| time.parse().ok()),
            reason: text(REASON).map(Into::into),
        })
    }
}

/// An entry that says which jobs should exist, and where.
///
/// In a run of the archiver, `archive` is the gateway's folder in one archive: a log may feed several.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::From)]
pub enum StoreEntry {
    /// Something happened to a job.
    #[from]
    Job(JobEntry),
    /// A pack is made. Its log ends with this entry.
    #[from]
    Pack(PackScope),
    /// The archiver has started.
    RunStarted {
        /// Where it uploads to.
        archive: ArchiveId,
        /// The archived log starts no later than this month.
        from: Option<String>,
    },
    /// The archiver has finished.
    RunFinished {
        /// Where it uploaded to.
        archive: ArchiveId,
        /// It has tried every job that had ended by this entry.
        through: u64,
    },
}

impl StoreEntry {
    /// The `action`, `outcome` and `detail` of its line.
    pub fn parts(&self) -> (&'static str, &'static str, serde_json::Value) {
        match self {
            Self::Job(entry) => (entry.action.name(), "ok", entry.detail()),
            Self::Pack(scope) => (PackScope::ACTION, "ok", json!(scope)),
            Self::RunStarted { archive, from } => {
                (RUN_ACTION, "started", json!({ ARCHIVE: archive, FROM: from }))
            }
            Self::RunFinished { archive, through } => {
                (RUN_ACTION, "finished", json!({ ARCHIVE: archive, THROUGH: through }))
            }
        }
    }

    /// Reads a line, unless it is unsound or of another kind.
    pub fn of_line(line: &[u8]) -> Option<Self> {
        Self::read(AuditChain::default().follow(line).ok()?.line)
    }

    /// Reads a parsed line, unless it is of another kind.
    pub fn read(line: Value<'_>) -> Option<Self> {
        let detail = line.field("source").is_str(STORE_SOURCE).then(|| line.field("detail"))?;
        let action = line.field("action");
        if action.is_str(PackScope::ACTION) {
            return serde_json::from_str(detail.source()).ok().map(Self::Pack);
        }
        let Some(archive) = archive_in(detail).filter(|_| action.is_str(RUN_ACTION)) else {
            return JobEntry::read(action, detail).map(Self::Job);
        };
        Some(match detail.field(THROUGH).as_u64() {
            Some(through) => Self::RunFinished { archive, through },
            None => Self::RunStarted { archive, from: detail.field(FROM).as_str().map(Into::into) },
        })
    }
}

fn archive_in(detail: Value<'_>) -> Option<ArchiveId> {
    Digest::read(detail.field(ARCHIVE)).map(ArchiveId)
}

fn log_in(detail: Value<'_>) -> Option<LogId> {
    Some(LogId { root: Digest::read(detail.field(ROOT))?, count: detail.field(COUNT).as_u64()? })
}

/// The entry of a job's end. Each check that fails names the field that differs.
#[derive(Debug, Clone, Copy)]
pub struct EndEntry<'a> {
    detail: Value<'a>,
}

impl<'a> EndEntry<'a> {
    /// Checks that a parsed line ends some job.
    pub fn read(line: Value<'a>) -> Result<Self, &'static str> {
        line.field("source").is_str(STORE_SOURCE).then_some(()).ok_or("source")?;
        let is_end = line.field("action").is_str(JobAction::Ended.name());
        is_end.then(|| Self { detail: line.field("detail") }).ok_or("action")
    }

    /// Checks that it ends this job.
    pub fn of_job(self, job: &JobId) -> Result<Self, &'static str> {
        self.detail.field(JOB_ID).is_str(job.as_str()).then_some(self).ok_or(JOB_ID)
    }

    /// Checks that the job ended with this log.
    pub fn with_log(self, log: LogId) -> Result<(), &'static str> {
        (Digest::read(self.detail.field(ROOT)) == Some(log.root)).then_some(()).ok_or(ROOT)?;
        (self.log() == Some(log)).then_some(()).ok_or(COUNT)
    }

    /// The log that the job ended with.
    pub fn log(self) -> Option<LogId> {
        log_in(self.detail)
    }
}
