//! Everything that an export takes from the job's log, read in the pass that verifies it.

use std::collections::{BTreeMap, BTreeSet};

use evidence_bundle_format::{Body, Event, FileEntry, IndexEntry, JobId, Manifest, layout};
use evidence_canonical_json::{Document, Text};
use evidence_hash_chain::Digest;
use evidence_redact::Redactor;
use evidence_replay::Account;
use evidence_store::{AuditIndex, AuditSlice, StoredJob};
use evidence_verify::{Defect, Finding, Limits, Note, Source, Verifier};

use crate::ExportError;
use crate::leaks::Leaks;

/// The entries of a bundle that are kept free for its logs, its proofs and its folders.
const OTHER_ENTRIES: usize = 1000;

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
    /// The linked jobs, each with the log that was verified.
    pub(crate) linked: Vec<(StoredJob, Option<FileEntry>)>,
    /// The linked job that is not in the store.
    pub(crate) absent: Option<JobId>,
    pub(crate) log: LogContents,
}

#[derive(Default)]
pub(crate) struct LogContents {
    pub(crate) account: Account,
    pub(crate) snapshots: Vec<IndexEntry>,
    /// The paths of each file's contents that an event names.
    pub(crate) objects: BTreeMap<Digest, BTreeSet<String>>,
    /// Whether the linked jobs name more contents than a default verifier takes in one bundle.
    pub(crate) has_more_objects: bool,
    pub(crate) leaks: Leaks,
    links: BTreeMap<u64, Digest>,
    run_id: Option<Text>,
    is_past_own_log: bool,
}

impl LogContents {
    fn observe(&mut self, event: &Event<'_>, redactor: Option<&Redactor>) {
        match event.body() {
            Body::JobStart(start) => self.run_id = start.run_id(),
            Body::Truncated(_) => self.is_past_own_log = true,
            Body::Snapshot(snapshot) if !self.is_past_own_log => {
                self.snapshots.push(IndexEntry::of(snapshot, &event.ts))
            }
            Body::Audit(link) => self.links.extend(link.seq().zip(link.hash())),
            _ => {}
        }
        for file in event.body().objects() {
            let Some(hash) = file.hash else { continue };
            let is_full = self.objects.len() + OTHER_ENTRIES >= Limits::default().entries;
            if self.is_past_own_log && is_full && !self.objects.contains_key(&hash) {
                self.has_more_objects = true;
            } else {
                let paths = self.objects.entry(hash).or_default();
                paths.insert(file.path.unwrap_or_default().to_string());
            }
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
            (Some(bundle), _) => {
                let linked = verdict.linked_jobs().iter().map(|id| {
                    let linked = job.store().job(id.clone());
                    let manifest =
                        linked.manifest()?.ok_or_else(|| ExportError::Unfinished(id.clone()))?;
                    let signed = manifest.files.get(layout::EVENTS).copied();
                    Ok::<_, ExportError>((linked, signed))
                });
                let absent = verdict.notes().iter().find_map(|note| match note {
                    Note::LinkedJobAbsent(id) => Some(id.clone()),
                    _ => None,
                });
                let (manifest, linked) =
                    (bundle.manifest().clone(), linked.collect::<Result<_, _>>()?);
                return Ok(Self { manifest, linked, absent, log });
            }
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

    pub(crate) fn audit_slice(
        &self,
        job: &StoredJob,
        index: Option<&AuditIndex>,
    ) -> Result<AuditSlice, ExportError> {
        let query = job.slice_query(&self.manifest, self.log.run_id.as_deref(), &self.log.links);
        Ok(index.map_or_else(|| job.store().audit().slice(&query), |index| index.slice(&query))?)
    }
}
