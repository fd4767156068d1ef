//! Reading a gateway's archived audit log, once and in order.

use std::collections::BTreeMap;

use evidence_hash_chain::Digest;
use evidence_store::AuditChain;
use evidence_tlog::{Frontier, SignedCheckpoint, leaf_hash};
use evidence_verify::in_parallel_on;
use object_store::path::Path as Key;

use super::due::DueJobs;
use super::{Check, Fault, spare};
use crate::ArchiveError;
use crate::archive::{Object, WORKERS};
use crate::layout::MAX_SEGMENT_BYTES;
use crate::listing::Listing;

/// Each sound checkpoint's object and the digest of its last line, by that line's `seq`.
pub(super) type LastLines = BTreeMap<u64, (Key, Digest)>;

/// The newest entry that a checkpoint vouches for.
pub(super) struct Signed {
    pub(super) seq: u64,
    pub(super) time: String,
    /// How many entries there are up to it.
    pub(super) entries: u64,
}

#[derive(Default)]
pub(super) struct Log {
    pub(super) due: DueJobs,
    pub(super) entries: u64,
    pub(super) signed: Option<Signed>,
    pub(super) first_month: Option<String>,
    /// Whether nothing is wrong with it.
    pub(super) is_whole: bool,
}

struct Reading<'a> {
    log: Log,
    chain: AuditChain,
    unmet: LastLines,
    held: &'a mut Vec<SignedCheckpoint>,
    tree: Frontier,
    /// The month and the offset that the next segment should have, unless it starts a month.
    next: Option<(String, u64)>,
    problems: Vec<(Fault, Key, String)>,
}

impl Check<'_> {
    pub(super) fn log(
        &mut self,
        gateway: &Key,
        listing: &Listing,
        checkpoints: &LastLines,
    ) -> Result<Log, ArchiveError> {
        let mut reading = Reading {
            log: Log { first_month: listing.first_month().map(Into::into), ..Log::default() },
            chain: AuditChain::default(),
            unmet: checkpoints.clone(),
            held: &mut self.held,
            tree: Frontier::default(),
            next: None,
            problems: Vec::new(),
        };
        let segments: Vec<_> = listing.segments.iter().collect();
        // A few at a time, or fetching would run ahead of reading and fill the memory.
        for some in segments.chunks(WORKERS) {
            in_parallel_on(
                WORKERS,
                some,
                |(_, object)| spare(self.archive.read(&object.key, MAX_SEGMENT_BYTES)),
                |((month, offset), object), bytes| {
                    bytes.map(|bytes| reading.segment(object, month, *offset, bytes))
                },
            )?;
        }
        let (log, problems) = reading.end(gateway);
        for (fault, key, reason) in problems {
            self.problem(fault, &key, None, reason);
        }
        Ok(log)
    }
}

impl Reading<'_> {
    /// After a fault the chain starts afresh, so that the jobs that follow are still accounted for.
    fn fault(&mut self, key: &Key, reason: String) {
        self.chain = AuditChain::default();
        if self.problems.last().is_none_or(|(_, last, _)| last != key) {
            self.problems.push((Fault::Audit, key.clone(), reason));
        }
    }

    fn segment(
        &mut self,
        object: &Object,
        month: &str,
        offset: u64,
        bytes: Result<Vec<u8>, String>,
    ) {
        let key = &object.key;
        let expected = self.next.take().filter(|(last, _)| last == month).map_or(0, |next| next.1);
        let bytes = bytes.unwrap_or_else(|problem| {
            self.fault(key, problem);
            Vec::new()
        });
        if offset != expected {
            let wanted = format!("{expected:012}.jsonl");
            self.fault(
                key,
                format!("the audit log has a gap or an overlap: {wanted} should be next"),
            );
        }
        self.next = Some((month.to_owned(), offset.saturating_add(object.size)));
        let lines = bytes.strip_suffix(b"\n").unwrap_or(&bytes).split(|&byte| byte == b'\n');
        for (index, line) in lines.enumerate() {
            if let Err(reason) = self.line(line) {
                self.fault(key, format!("the audit chain breaks at line {}: {reason}", index + 1));
                // The fault may be in what came before, and this line a sound one.
                let _ = self.line(line);
            }
        }
    }

    fn line(&mut self, line: &[u8]) -> Result<(), String> {
        let entry = self.chain.follow(line)?;
        self.log.entries += 1;
        self.log.due.observe(&entry);
        if let Some((key, last_line)) = self.unmet.remove(&entry.seq) {
            self.log.due.reach_upload();
            if last_line == Digest::of(line) {
                let (seq, time, entries) = (entry.seq, entry.ts.into_owned(), self.log.entries);
                self.log.signed = Some(Signed { seq, time, entries });
            } else {
                let reason =
                    format!("the audit log has been rewritten at or before entry {}", entry.seq);
                self.problems.push((Fault::Checkpoint, key, reason));
            }
        }
        if !self.held.is_empty() {
            self.tree.push(leaf_hash(line), |_| {});
            self.held.retain(|held| held.size != self.tree.size() || held.root != self.tree.root());
        }
        Ok(())
    }

    fn end(mut self, gateway: &Key) -> (Log, Vec<(Fault, Key, String)>) {
        self.log.due.reach_upload();
        if let Some((seq, (key, _))) = self.unmet.pop_last() {
            let reason =
                format!("the audit log lacks entry {seq}, with which this checkpoint ends");
            self.problems.push((Fault::Audit, key, reason));
        }
        if let Some((due, first)) = self.log.due.first_month().zip(self.log.first_month.as_deref())
            && due < first
        {
            let reason = format!("its audit log should start in {due}, but starts in {first}");
            self.problems.push((Fault::Audit, gateway.clone(), reason));
        }
        (Log { is_whole: self.problems.is_empty(), ..self.log }, self.problems)
    }
}
