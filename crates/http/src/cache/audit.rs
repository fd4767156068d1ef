//! The verdict on the audit chain.

use std::ops::ControlFlow::{Break, Continue};

use evidence_bundle_format::Timestamp;
use evidence_bundle_format::audit::{AuditChain, AuditEntry};
use evidence_canonical_json::Document;
use evidence_hash_chain::Digest;
use evidence_store::{AuditReport, Store, StoreError};
use serde::Serialize;

use super::{Reading, Stamps, Watched};

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AuditState {
    #[serde(flatten)]
    pub(crate) report: AuditReport,
    /// The newest sound entry.
    head: Option<Link>,
    /// When every entry was last read.
    checked_at: Timestamp,
}

/// What identifies an audit entry, and nothing of what it says.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Link {
    seq: u64,
    hash: Digest,
    ts: String,
    /// Only an anchor has this, since with `hash` it can confirm a guess at the entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    prev: Option<Digest>,
    #[serde(skip)]
    line_hash: Digest,
}

impl Link {
    fn head(line: &[u8]) -> Option<Self> {
        Some(Self { prev: None, ..Self::anchor(line)? })
    }

    pub(crate) fn anchor(line: &[u8]) -> Option<Self> {
        let document = Document::parse_bytes(line).ok()?;
        let AuditEntry { seq, hash, ts, prev, .. } = AuditEntry::read(document.root()).ok()?;
        Some(Self { seq, hash, ts: ts.into(), prev: Some(prev), line_hash: Digest::of(line) })
    }
}

impl Watched for Store {
    fn store(&self) -> &Store {
        self
    }

    fn stamps(&self) -> Result<Stamps, StoreError> {
        let (mut others, folder) = (self.audit().month_files()?, self.audit().folder().to_owned());
        let newest = others.pop();
        others.push(folder.join("HEADS.jsonl"));
        Ok(Stamps::take(newest.as_deref(), Some(&folder.join("HEAD")), others))
    }
}

impl Reading for AuditState {
    type Watched = Store;

    fn read(store: &Store) -> Result<Self, StoreError> {
        let (checked_at, report) = (store.now(), store.audit().verify()?);
        let last = report.last_seq.map(|seq| store.audit().line(seq)).transpose()?.flatten();
        Ok(Self { report, head: last.and_then(|line| Link::head(&line)), checked_at })
    }

    fn extend(&mut self, store: &Store) -> Option<()> {
        let (audit, old) = (store.audit(), self.head.take().filter(|_| self.report.verified)?);
        // `HEAD` is read first, so that a writer at work can only make the log longer than it says.
        let noted = audit.head().ok()??;
        let (mut chain, mut last) = (AuditChain::after(old.seq, old.line_hash), Vec::new());
        let fault = audit.lines_from(old.seq, |line| {
            let is_sound = match last[..] {
                [] => Digest::of(line) == old.line_hash,
                _ => chain.follow(line).is_ok(),
            };
            line.clone_into(&mut last);
            if is_sound { Continue(()) } else { Break(()) }
        });
        let head = Link::head(&last).filter(|_| matches!(fault, Ok(None)))?;
        (Digest::of(audit.line(noted.seq).ok()??) == noted.line_hash).then_some(())?;
        self.report.entries += head.seq - old.seq;
        (self.report.last_seq, self.head) = (Some(head.seq), Some(head));
        Some(())
    }
}
