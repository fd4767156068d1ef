//! Which jobs a pack must account for. Whoever makes a pack and whoever checks it go by this.

use serde::{Deserialize, Serialize};

use super::AuditedJob;
use crate::{JobId, Timestamp};

/// What a pack is of. It is the detail of the audit entry that the pack's checkpoint ends with, so
/// that checkpoint signs it, and later tells the next pack where this one stopped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackScope {
    /// The first moment of the period.
    pub since: Timestamp,
    /// Its last moment.
    pub until: Timestamp,
    /// The one agent whose jobs it has, or `None` for all.
    pub agent: Option<String>,
    /// The `seq` of the last entry before the period, or 0.
    pub after: u64,
    /// The `seq` of the period's last entry.
    pub through: u64,
    /// The number of its bundles. As many entries, just before this one, note their exports.
    pub bundles: u64,
    /// The jobs that began in the period and have not ended, and whose recorder notes no start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unfinished: Vec<JobId>,
}

/// Whether a job is one of those that a pack is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Belonging {
    /// It is.
    Inside,
    /// It may be: the pack is of one agent, and the audit log does not show whose job this is.
    Unproved,
    /// It is not.
    Outside,
}

impl PackScope {
    pub(super) const ACTION: &str = "evidence.pack";

    /// Whether this time is in the period.
    pub fn has_time(&self, time: Timestamp) -> bool {
        (self.since..=self.until).contains(&time)
    }

    /// Whether this place in the audit log is in the period.
    pub fn has_seq(&self, seq: u64) -> bool {
        self.after < seq && seq <= self.through
    }

    /// Whether the entry with this `seq` and time is in the period. Its place counts as well as its
    /// time, because the clock may have been wrong.
    pub fn has_entry(&self, (seq, time): (u64, Timestamp)) -> bool {
        self.has_seq(seq) || self.has_time(time)
    }

    /// Whether a job of this agent belongs, if its time does. `None` is an unknown agent.
    pub fn of_agent(&self, agent: Option<&str>) -> Belonging {
        match (self.agent.as_deref(), agent) {
            (Some(_), None) => Belonging::Unproved,
            (Some(wanted), Some(agent)) if wanted != agent => Belonging::Outside,
            _ => Belonging::Inside,
        }
    }

    /// Whether a job belongs, by the entry of its end.
    pub fn of_job(&self, job: &AuditedJob) -> Belonging {
        match job.ended {
            Some(end) if self.has_entry(end) => self.of_agent(job.agent.as_deref()),
            _ => Belonging::Outside,
        }
    }
}
