//! Checking the whole chain.

use std::collections::BTreeMap;

use evidence_bundle_format::audit::AuditChain;
use serde::Serialize;

use super::month::month_of;
use super::{AuditHead, AuditLog};
use crate::{AtPath, LineFile, StoreError, disk};

/// Whether the audit log is one unbroken chain.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AuditReport {
    /// Whether it is.
    pub verified: bool,
    /// How many entries were found sound.
    pub entries: u64,
    /// The oldest entry present. Above 1, older months have been removed.
    pub first_seq: Option<u64>,
    /// The newest sound entry.
    pub last_seq: Option<u64>,
    /// The months present.
    pub months: Vec<String>,
    /// Where the chain first fails.
    pub first_break: Option<AuditBreak>,
}

/// A place where the audit chain fails.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{file}{}: {reason}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
#[non_exhaustive]
pub struct AuditBreak {
    /// The file's name.
    pub file: String,
    /// The line in it, from 1.
    pub line: Option<u64>,
    /// The entry that should be there.
    pub seq: Option<u64>,
    /// What is wrong.
    pub reason: String,
}

#[derive(Default)]
struct Walk {
    report: AuditReport,
    chain: AuditChain,
    heads: BTreeMap<u64, AuditHead>,
}

impl Walk {
    fn follow(&mut self, line: &[u8], month: &str) -> Result<(), String> {
        let seq = self.chain.follow(line).map_err(|fault| fault.to_string())?.seq;
        if self.heads.get(&seq).is_some_and(|head| self.chain.last() != Some((seq, head.line_hash)))
        {
            return Err(format!("entry {seq} is not the one that HEAD or HEADS.jsonl noted"));
        }
        // Whole months may be removed, but not the start of one.
        if self.report.first_seq.is_none()
            && self.heads.range(..seq).any(|(_, head)| *head.month >= *month)
        {
            return Err(format!("this month's entries before {seq} have been removed"));
        }
        self.report.first_seq.get_or_insert(seq);
        self.report.last_seq = Some(seq);
        self.report.entries += 1;
        Ok(())
    }

    fn broken(&self, file: &str, line: Option<u64>, reason: String) -> AuditBreak {
        AuditBreak {
            file: file.to_owned(),
            line,
            seq: self.report.last_seq.map(|seq| seq + 1),
            reason,
        }
    }
}

impl AuditLog {
    /// Checks the whole chain, and that it holds every line that `HEAD` and `HEADS.jsonl` noted.
    ///
    /// Bytes after the last newline are an append in progress or one that a crash tore, and no fault.
    pub fn verify(&self) -> Result<AuditReport, StoreError> {
        let mut walk = Walk::default();
        walk.report.first_break = match self.first_break(&mut walk) {
            Err(StoreError::DamagedAudit { path, problem }) => {
                Some(walk.broken(disk::file_name(&path), None, problem))
            }
            other => other?,
        };
        Ok(AuditReport { verified: walk.report.first_break.is_none(), ..walk.report })
    }

    fn first_break(&self, walk: &mut Walk) -> Result<Option<AuditBreak>, StoreError> {
        // Heads are read first, so that a writer at work can only make the log longer than they say.
        let heads = self.head()?.into_iter().chain(self.past_heads()?);
        walk.heads = heads.map(|head| (head.seq, head)).collect();
        let files = self.month_files()?;
        walk.report.months =
            files.iter().filter_map(|path| month_of(path)).map(Into::into).collect();
        for path in &files {
            let (mut file, month) = (LineFile::open(path)?, month_of(path).unwrap_or_default());
            let (mut lines, is_newest) = (file.lines(0)?, Some(path) == files.last());
            while let Some(line) = lines.next_line().at(path)? {
                if let Err(reason) = walk.follow(line.bytes, month)
                    && (line.is_ended || !is_newest)
                {
                    return Ok(Some(walk.broken(disk::file_name(path), Some(line.number), reason)));
                }
                // A writer may be finishing this line, and what it adds is not another line.
                if !line.is_ended {
                    break;
                }
            }
        }
        let last = walk.report.last_seq.unwrap_or(0);
        let cut = walk.heads.keys().next_back().filter(|&&noted| noted > last);
        Ok(cut.map(|noted| {
            walk.broken(
                "HEAD",
                None,
                format!("the log ends at entry {last}, but had reached {noted}"),
            )
        }))
    }
}
