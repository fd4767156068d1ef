//! What a job's entries add up to, and so whether the job should exist.

use std::collections::BTreeMap;

use evidence_canonical_json::Value;
use serde::Serialize;

use super::{ArchiveId, JobAction, JobEntry, LogId};
use crate::{JobId, Timestamp};

/// What the audit log says of each job that it names.
pub type AuditedJobs = BTreeMap<JobId, AuditedJob>;

/// What the audit log says of one job. The default is a job of which it says nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditedJob {
    /// Whether its start was noted.
    pub started: bool,
    /// The `seq` and the time of the first entry of its end.
    pub ended: Option<(u64, Timestamp)>,
    /// Its log, by the first entry that names one: an end, an export or a prune.
    pub log: Option<LogId>,
    /// Another log, if a later entry names one.
    pub rival: Option<LogId>,
    /// Whether its removal was announced, and it has not been held since.
    pub pruned: bool,
    /// The `seq` of the last entry that announced its removal.
    pub last_prune: Option<u64>,
    /// The archives that were confirmed to hold it.
    pub archives: Vec<ArchiveId>,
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

/// How a job compares with its entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, derive_more::Display)]
#[serde(rename_all = "camelCase")]
#[display(rename_all = "lowercase")]
pub enum Standing {
    /// It is there, and no entry contradicts it.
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

impl AuditedJob {
    /// Takes in this job's next entry, which was read from `line`.
    pub fn note(&mut self, entry: &JobEntry, line: Value<'_>) {
        let seq = line.field("seq").as_u64().unwrap_or(0);
        match entry.action {
            JobAction::Started => self.started = true,
            JobAction::Ended => {
                let time = line.field("ts").as_str().and_then(|time| time.parse().ok());
                self.ended.get_or_insert((seq, time.unwrap_or(Timestamp::from_millis(0))));
            }
            JobAction::Exported => self.archives.extend(entry.archive),
            JobAction::Pruned => (self.pruned, self.last_prune) = (true, Some(seq)),
            // Only a job that is there can be held, so a prune before this was cut short.
            JobAction::Held => self.pruned = false,
            JobAction::Released | JobAction::Unknown => {}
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

    /// Compares these entries with what was found.
    ///
    /// A job's files precede its start and end entries, and its prune entry precedes its removal.
    /// So a crash between two writes leaves a state that is no alarm.
    pub fn judge(&self, found: Found) -> Standing {
        let is_noted = self.started || self.ended.is_some();
        match (found, self.log) {
            _ if self.rival.is_some() => Standing::Replaced,
            (Found::Finished(found), Some(noted)) if found != noted => Standing::Replaced,
            (Found::Unfinished, Some(_)) => Standing::Replaced,
            (Found::Unfinished, None) => Standing::Unfinished,
            (Found::Nothing, _) if self.pruned => Standing::Pruned,
            _ if !is_noted => Standing::Untraced,
            (Found::Nothing, _) => Standing::Missing,
            (Found::Finished(_) | Found::Unreadable, _) => Standing::Present,
        }
    }
}
