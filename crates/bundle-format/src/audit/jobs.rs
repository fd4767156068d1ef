//! What a job's entries add up to, and so whether the job should exist.

use std::collections::BTreeMap;
use std::fmt;

use evidence_canonical_json::Value;
use serde::Serialize;

use super::{ArchiveId, JobAction, JobEntry, LogId, StoreEntry};
use crate::{JobId, Timestamp, printable};

/// What the audit log says of each job that it names.
pub type AuditedJobs = BTreeMap<JobId, AuditedJob>;

/// Takes in a parsed line, if it is a store's entry about a job that is `wanted`.
pub fn note_job(jobs: &mut AuditedJobs, line: Value<'_>, wanted: impl Fn(&JobId) -> bool) {
    if let Some(StoreEntry::Job(entry)) = StoreEntry::read(line)
        && wanted(&entry.job)
    {
        jobs.entry(entry.job.clone()).or_default().note(&entry, line);
    }
}

/// What the audit log says of one job. The default is a job of which it says nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditedJob {
    /// The `seq` and the time of the first entry of its start.
    pub started: Option<(u64, Timestamp)>,
    /// Its agent, by the first entries of its start and end, if they agree. No later entry counts,
    /// since the key's holder can add one at any time. If it has neither entry, that of its removal
    /// is used.
    pub agent: Option<String>,
    /// The `seq` and the time of the first entry of its end.
    pub ended: Option<(u64, Timestamp)>,
    /// Its log, by the first entry that names one: an end, an export or a prune.
    pub log: Option<LogId>,
    /// A different log, if a later entry names one for the same job.
    pub rival: Option<LogId>,
    /// The `seq` and the time of the first entry that announced its removal, unless it has been held
    /// since.
    pub removed: Option<(u64, Timestamp)>,
    /// The `seq` and the time of the last such entry. A job that was pruned can be erased later.
    pub last_removal: Option<(u64, Timestamp)>,
    /// When it had ended, by those entries.
    pub removed_as_ended: Option<Timestamp>,
    /// Its tombstone.
    pub erasure: Option<Erasure>,
    /// The `seq` of the last entry of an export.
    pub last_export: Option<u64>,
    /// How many exports were made that are not in an archive, such as files and packs.
    pub other_exports: u64,
    /// The archives that were confirmed to hold it.
    pub archives: Vec<ArchiveId>,
}

/// What is left of a job that was removed on request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, derive_more::Display)]
#[display("erased at {at}: {}", printable(reason))]
pub struct Erasure {
    /// When.
    pub at: Timestamp,
    /// Why, in the operator's words. This is untrusted text.
    pub reason: String,
}

/// A job that a check names beside its verdict, as the audit log has it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NamedJob {
    /// The job.
    pub job_id: JobId,
    /// Why it is named.
    pub standing: Standing,
    /// Its agent, if the audit log shows that.
    pub agent: Option<String>,
    /// When it ended, if that is known.
    pub ended_at: Option<Timestamp>,
    /// When it left the store, by a prune or an erasure.
    pub removed_at: Option<Timestamp>,
    /// When it was erased. That may be after a prune, or of a job that has been put back since.
    pub erased_at: Option<Timestamp>,
    /// Why it was erased.
    pub reason: Option<String>,
    /// Whether a pack names it although it ended outside that pack's period.
    pub of_another_period: bool,
}

impl NamedJob {
    /// Whether retention removed it, whatever happened later.
    pub fn was_pruned(&self) -> bool {
        self.removed_at.is_some() && self.removed_at != self.erased_at
            || self.standing == Standing::Pruned
    }

    /// `pruned at …`, `erased at …: REASON`, or both. It is safe for a terminal.
    pub fn removal(&self) -> Option<String> {
        let prune =
            self.removed_at.filter(|_| self.was_pruned()).map(|at| format!("pruned at {at}"));
        let erasure = self.erased_at.zip(self.reason.clone());
        let erasure = erasure.map(|(at, reason)| Erasure { at, reason }.to_string());
        prune.into_iter().chain(erasure).reduce(|first, second| format!("{first} and {second}"))
    }
}

impl fmt::Display for NamedJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job {}", self.job_id)?;
        self.agent.iter().try_for_each(|agent| write!(f, " of {}", printable(agent)))?;
        self.ended_at.iter().try_for_each(|time| write!(f, ", ended {time},"))?;
        match (self.standing, self.removal()) {
            (Standing::Unfinished, _) => {
                f.write_str(" is unfinished: it had not ended when the period did")
            }
            (Standing::Untraced, _) => {
                f.write_str(" is untraced: the audit log has neither its start nor its end")
            }
            (_, Some(removal)) => write!(f, " was {removal}"),
            (standing, None) => write!(f, " is {standing}"),
        }
    }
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
    /// It was removed on request, and left a tombstone.
    Erased,
    /// It is gone, and nothing says why.
    Missing,
    /// It is not, or was not always, the job that ended.
    Replaced,
}

impl AuditedJob {
    /// Takes in this job's next entry, which was read from `line`.
    pub fn note(&mut self, entry: &JobEntry, line: Value<'_>) {
        let seq = line.field("seq").as_u64().unwrap_or(0);
        let time = line.field("ts").as_str().and_then(|time| time.parse().ok());
        let at = time.unwrap_or(Timestamp::from_millis(0));
        match entry.action {
            JobAction::Started if self.started.or(self.ended).is_none() => {
                (self.started, self.agent) = (Some((seq, at)), entry.agent.clone());
            }
            JobAction::Ended if self.ended.is_none() => {
                let agrees =
                    |agent: &String| self.agent.as_ref().is_none_or(|first| first == agent);
                (self.ended, self.agent) = (Some((seq, at)), entry.agent.clone().filter(agrees));
            }
            JobAction::Exported => {
                self.archives.extend(entry.archive);
                self.other_exports += u64::from(entry.archive.is_none());
                self.last_export = Some(seq);
            }
            JobAction::Pruned | JobAction::Erased => {
                self.last_removal = Some((seq, at));
                self.removed = self.removed.or(self.last_removal);
                self.removed_as_ended = self.removed_as_ended.or(entry.ended_at);
                if self.started.or(self.ended).is_none() {
                    self.agent = self.agent.take().or_else(|| entry.agent.clone());
                }
                if entry.action == JobAction::Erased {
                    self.erasure =
                        Some(Erasure { at, reason: entry.reason.clone().unwrap_or_default() });
                }
            }
            // Only a job that is there can be held, so a removal before this was cut short.
            JobAction::Held => self.removed = None,
            JobAction::Started | JobAction::Ended | JobAction::Released | JobAction::Unknown => {}
        }
        if let Some(log) = entry.log
            && *self.log.get_or_insert(log) != log
        {
            self.rival = Some(log);
        }
    }

    /// This job, to be named for this standing.
    pub fn named(&self, job_id: JobId, standing: Standing) -> NamedJob {
        let is_removed = matches!(standing, Standing::Pruned | Standing::Erased);
        NamedJob {
            job_id,
            of_another_period: false,
            standing,
            agent: self.agent.clone(),
            ended_at: self.ended.map(|(_, time)| time).or(self.removed_as_ended),
            removed_at: self.removed.filter(|_| is_removed).map(|(_, time)| time),
            erased_at: self.erasure.as_ref().map(|it| it.at),
            reason: self.erasure.as_ref().map(|it| it.reason.clone()),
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
        let is_noted = self.started.or(self.ended).is_some();
        match (found, self.log) {
            _ if self.rival.is_some() => Standing::Replaced,
            (Found::Finished(found), Some(noted)) if found != noted => Standing::Replaced,
            (Found::Unfinished, Some(_)) => Standing::Replaced,
            (Found::Unfinished, None) => Standing::Unfinished,
            (Found::Nothing, _) if self.removed.is_some() && self.erasure.is_some() => {
                Standing::Erased
            }
            (Found::Nothing, _) if self.removed.is_some() => Standing::Pruned,
            _ if !is_noted => Standing::Untraced,
            (Found::Nothing, _) => Standing::Missing,
            (Found::Finished(_) | Found::Unreadable, _) => Standing::Present,
        }
    }
}
