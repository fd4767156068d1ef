//! What is kept of an erased job beside its tombstone: only digests and numbers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::ControlFlow::Continue;

use evidence_bundle_format::{Body, Event, JobId};
use evidence_canonical_json::Parser;
use evidence_hash_chain::Digest;
use serde::{Deserialize, Serialize};

use crate::audit::peek_seq;
use crate::job::Mark;
use crate::{AuditIndex, LineFile, Store, StoreError, StoredJob};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Remains {
    /// The digest of each `stepId`, so that a step which is sent again does not bring the job back.
    steps: BTreeSet<Digest>,
    /// The `seq` of each audit entry about the job, so that a second erasure reports the same.
    pub(super) entries: BTreeSet<u64>,
}

impl Store {
    /// What to keep of each of these jobs. A run's first job also keeps the steps of its linked jobs.
    pub(super) fn remains_of(
        &self,
        jobs: &BTreeMap<JobId, StoredJob>,
    ) -> Result<BTreeMap<JobId, Remains>, StoreError> {
        let index = self.audit().index_for(jobs.values())?;
        let remains = jobs.iter().map(|(id, job)| Ok((id.clone(), job.remains(&index)?)));
        let mut remains = remains.collect::<Result<BTreeMap<_, _>, StoreError>>()?;
        for (id, job) in jobs {
            let Ok(Some(first)) = job.first_job() else { continue };
            let steps = remains.get(id).map(|own| own.steps.clone()).unwrap_or_default();
            remains.entry(first.id().clone()).and_modify(|first| first.steps.extend(steps));
        }
        Ok(remains)
    }
}

impl StoredJob {
    /// The digests of the ids of the steps that its run had, if it has been erased.
    pub fn erased_steps(&self) -> BTreeSet<Digest> {
        self.kept_remains().steps
    }

    fn kept_remains(&self) -> Remains {
        serde_json::from_slice(&fs::read(self.mark(Mark::Erased)).unwrap_or_default())
            .unwrap_or_default()
    }

    pub(super) fn keep(&self, remains: &Remains) -> Result<(), StoreError> {
        self.store().disk().replace(&self.mark(Mark::Erased), &serde_json::to_vec(remains)?)
    }

    /// What there is to keep, or what was kept if its log has gone.
    fn remains(&self, index: &AuditIndex) -> Result<Remains, StoreError> {
        let mut remains = self.kept_remains();
        if !self.log_path().exists() {
            return Ok(remains);
        }
        let (mut links, mut run_id, mut parser) = (BTreeMap::new(), None, Parser::default());
        LineFile::open(&self.log_path())?.lines_from(0, |line| {
            let event = parser.parse_bytes(line.bytes).ok().and_then(|it| Event::read(it).ok());
            remains.steps.extend(event.as_ref().and_then(|event| event.common().step_digest()));
            match event.as_ref().map(Event::body) {
                Some(Body::JobStart(start)) => run_id = start.run_id(),
                Some(Body::Audit(link)) => links.extend(link.seq().zip(link.hash())),
                _ => {}
            }
            Continue::<()>(())
        })?;
        if let Ok(Some(manifest)) = self.manifest() {
            let slice = index.slice(&self.slice_query(&manifest, run_id.as_deref(), &links))?;
            remains.entries.extend(slice.lines.split(|byte| *byte == b'\n').filter_map(peek_seq));
        }
        Ok(remains)
    }
}
