//! What an export carries to show that its job is in the audit log.

use evidence_bundle_format::audit::EndEntry;
use evidence_bundle_format::{Events, JobId, layout};
use evidence_canonical_json::Parser;
use evidence_signing::Signer;
use evidence_store::{AuditSlice, StoredJob};
use evidence_tlog::{InclusionProof, SignedCheckpoint, Tree};

use crate::growth::Breaks;
use crate::hashes::HashFile;
use crate::head::{EndCopy, TreeHead, link_of};
use crate::stamps::{AfterTimeout, StampedCheckpoint};
use crate::{Ledger, LedgerError, LogId};

/// The proof of one job's end.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct JobProof {
    /// The files to add to the bundle, by name. A job that left no job-end entry has none.
    pub files: Vec<(&'static str, Vec<u8>)>,
    /// Why the proof or its timestamp is lacking, as a sentence for the operator.
    pub warning: Option<String>,
}

/// The log that an audit line gives for this job, if the line is its job-end entry.
fn ended_log(parser: &mut Parser, line: &[u8], job: &JobId) -> Option<LogId> {
    EndEntry::read(parser.parse_bytes(line).ok()?).ok()?.of_job(job).ok()?.log()
}

impl Ledger {
    /// Proves that a job ended with these `events`, signing a checkpoint if none covers it yet.
    ///
    /// A damaged audit log or an absent authority must not keep an intact job from being exported,
    /// so they give a [warning](JobProof::warning). A job that the log contradicts is an error.
    pub fn prove_job(
        &self,
        job: &StoredJob,
        events: Events,
        slice: &AuditSlice,
        signer: &dyn Signer,
    ) -> Result<JobProof, LedgerError> {
        let mut parser = Parser::default();
        let mut lines = slice.lines.split(|&byte| byte == b'\n');
        let in_slice = lines.find(|line| ended_log(&mut parser, line, job.id()).is_some());
        // The first job-end entry counts: anyone with the key can append a second.
        let places = [in_slice.and_then(link_of).map(|(seq, _)| seq), job.audit_span().ended];
        let Some(seq) = places.into_iter().flatten().min() else {
            let warning = (job.is_open() || job.awaits_end_entry()?).then(|| {
                "the bundle has no proof of the job's end, which is not in the audit log yet; export it again later".to_owned()
            });
            return Ok(JobProof { files: Vec::new(), warning });
        };
        match self.prove_entry(seq, job.id(), events.into(), signer) {
            Err(
                cause @ (LedgerError::Empty
                | LedgerError::Contradiction { .. }
                | LedgerError::BrokenChain(_)
                | LedgerError::DamagedTree(_)
                | LedgerError::EntryGone(_)),
            ) => {
                let warning = format!("the bundle has no proof of the job's end: {cause}");
                Ok(JobProof { files: Vec::new(), warning: Some(warning) })
            }
            other => other,
        }
    }

    fn prove_entry(
        &self,
        seq: u64,
        job: &JobId,
        found: LogId,
        signer: &dyn Signer,
    ) -> Result<JobProof, LedgerError> {
        let mut head = self.head_covering(seq, signer)?;
        let mut parser = Parser::default();
        let mut log_in = |end: &EndCopy| ended_log(&mut parser, end.entry.as_bytes(), job);
        let mut end = self.job_ends().first(|end| end.seq >= seq)?;
        // A recovery notes a lost end again, under another number than the job remembers.
        if end.as_ref().and_then(&mut log_in).is_none() && self.old_trees().exists() {
            (head, end) = (self.head_covering(u64::MAX, signer)?, None);
            self.job_ends().for_each(|next| {
                if end.is_none() && next.entry.contains(job.as_str()) && log_in(&next).is_some() {
                    end = Some(next);
                }
            })?;
        }
        let end = end.filter(|end| end.index < head.checkpoint.size);
        let ended = end.as_ref().and_then(log_in);
        let (Some(end), Some(ended)) = (end, ended) else {
            return Err(LedgerError::EntryGone(seq));
        };
        if ended != found {
            return Err(LedgerError::Replaced { job: job.clone(), ended, found });
        }

        let (mut proof, mut checkpoint) = (JobProof::default(), head.checkpoint);
        match self.earliest_stamp(end.index, signer) {
            Ok(Some(stamp)) => {
                checkpoint = stamp.checkpoint;
                proof.files.push((layout::STAMPED_CHECKPOINT, checkpoint.to_string().into_bytes()));
                proof.files.push((layout::TIMESTAMP, stamp.response));
            }
            Ok(None) => {}
            #[cfg(feature = "timestamps")]
            Err(cause @ LedgerError::Unstamped(_)) => proof.warning = Some(cause.to_string()),
            Err(error) => return Err(error),
        }
        let inclusion = self.inclusion(end, checkpoint, signer)?;
        proof.files.push((layout::JOB_END_PROOF, inclusion.to_string().into_bytes()));
        Ok(proof)
    }

    /// A checkpoint that covers this entry. Of many exports at once, only the first signs one.
    pub(crate) fn head_covering(
        &self,
        seq: u64,
        signer: &dyn Signer,
    ) -> Result<TreeHead, LedgerError> {
        let covering = || self.heads().last().map(|last| last.filter(|head| head.last.seq >= seq));
        if let Some(head) = covering()? {
            return Ok(head);
        }
        let _lock = self.lock()?;
        covering()?.map_or_else(|| self.grow(signer, Breaks::Refuse), Ok)
    }

    fn earliest_stamp(
        &self,
        index: u64,
        signer: &dyn Signer,
    ) -> Result<Option<StampedCheckpoint>, LedgerError> {
        if let Some(stamp) = self.stamp_covering(index)? {
            return Ok(Some(stamp));
        }
        let Some(url) = self.timestamp_authority()? else { return Ok(None) };
        let _lock = self.lock()?;
        match (self.stamp_covering(index)?, self.heads().last()?) {
            (None, Some(head)) => self
                .stamp(&url, &head.checkpoint.cosign(signer)?, AfterTimeout::FailAtOnce)
                .map(Some),
            (stamp, _) => Ok(stamp),
        }
    }

    fn inclusion(
        &self,
        EndCopy { index, entry, .. }: EndCopy,
        checkpoint: SignedCheckpoint,
        signer: &dyn Signer,
    ) -> Result<InclusionProof, LedgerError> {
        let hashes = HashFile::open(&self.hashes_path())?;
        let path = hashes.inclusion_path(index, checkpoint.size)?;
        // After a rotation, the key that signed the checkpoint may be unknown to the bundle.
        let checkpoint = checkpoint.cosign(signer)?;
        let proof = InclusionProof { extra: Some(entry.clone().into()), index, path, checkpoint };
        if proof.includes(entry.as_bytes()) { Ok(proof) } else { Err(hashes.damaged()) }
    }
}
