//! Everything that an export takes from the job's log, read in the pass that verifies it.

use std::collections::BTreeMap;

use evidence_bundle_format::{Body, Event, IndexEntry, Manifest};
use evidence_canonical_json::{Document, Text};
use evidence_hash_chain::Digest;
use evidence_redact::Redactor;
use evidence_replay::Account;
use evidence_store::{AuditSlice, SliceQuery, StoredJob};
use evidence_verify::{Defect, Finding, Limits, Source, Verifier};

use crate::ExportError;
use crate::leaks::Leaks;

/// An operator who raised the caps must still get the job out, so size is not limited here.
pub(crate) fn verifier() -> Verifier {
    let limits = Limits {
        total_bytes: u64::MAX,
        line_bytes: 1 << 30,
        entries: usize::MAX,
        ..Limits::default()
    };
    Verifier { limits, ..Verifier::default() }
}

pub(crate) struct VerifiedJob {
    pub(crate) manifest: Manifest,
    pub(crate) log: LogContents,
}

#[derive(Default)]
pub(crate) struct LogContents {
    pub(crate) account: Account,
    pub(crate) snapshots: Vec<IndexEntry>,
    pub(crate) leaks: Leaks,
    links: BTreeMap<u64, Digest>,
    run_id: Option<Text>,
}

impl LogContents {
    fn observe(&mut self, event: &Event<'_>, redactor: Option<&Redactor>) {
        match event.body() {
            Body::JobStart(start) => self.run_id = start.run_id(),
            Body::Snapshot(snapshot) => self.snapshots.push(IndexEntry::of(snapshot, &event.ts)),
            Body::Audit(link) => self.links.extend(link.seq().zip(link.hash())),
            _ => {}
        }
        let redacted = redactor.map(|redactor| redactor.json(event.data, usize::MAX));
        let redacted = redacted.as_ref().and_then(|data| Document::parse(data.as_json()).ok());
        let mut shown = event.clone();
        shown.data = redacted.as_ref().map_or(event.data, Document::root);
        self.account.observe(&shown);
    }
}

impl VerifiedJob {
    pub(crate) fn read(job: &StoredJob, redactor: &Redactor) -> Result<Self, ExportError> {
        if !job.is_finished() {
            return Err(ExportError::Unfinished(job.id().clone()));
        }
        // Another program's log may hold secrets that it missed. The report does not repeat them.
        let foreign = (!job.owner()?.is_some_and(|owner| owner.is_ours())).then_some(redactor);
        let mut log = LogContents::default();
        let verdict = verifier().verify_with(Source::StoredJob(&job.folder()), |event| {
            log.leaks.look_at(event, redactor);
            log.observe(event, foreign);
        });
        let problem = match (verdict.verified(), verdict.findings()) {
            (Some(bundle), _) => return Ok(Self { manifest: bundle.manifest().clone(), log }),
            (
                _,
                [
                    Finding {
                        defect: Defect::WrongJobId, line: Some(1), found: Some(other), ..
                    },
                ],
            ) => {
                format!("its folder holds job {other}")
            }
            (_, findings) => findings.first().map_or_else(|| verdict.reason(), ToString::to_string),
        };
        Err(ExportError::Unsound { job: job.id().clone(), problem })
    }

    pub(crate) fn audit_slice(&self, job: &StoredJob) -> Result<AuditSlice, ExportError> {
        let Manifest { started_at, ended_at, session_key, .. } = &self.manifest;
        let end = ended_at.parse().unwrap_or_else(|_| job.store().now());
        let start = started_at.as_ref().and_then(|start| start.parse().ok()).unwrap_or(end);
        Ok(job.store().audit().slice(&SliceQuery {
            job_id: job.id().as_str(),
            run_id: self.log.run_id.as_deref(),
            session_key: session_key.as_deref(),
            times: (start, end),
            span: job.audit_span(),
            links: &self.log.links,
        })?)
    }
}
