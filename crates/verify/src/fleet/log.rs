//! Reading a gateway's archived audit log, once and in order.

use evidence_bundle_format::audit::{AuditChain, LineFault, LogTree};
use evidence_hash_chain::Digest;
use evidence_tlog::leaf_hash;

use super::checkpoints::LastLines;
use super::due::DueJobs;
use super::layout::MAX_SEGMENT_BYTES;
use super::{Fault, FleetCheck, Listing, Object, Objects};
use crate::in_parallel_on;

/// The newest entry that a checkpoint vouches for.
pub(super) struct Signed {
    pub(super) seq: u64,
    pub(super) time: String,
    /// How many entries there are up to it.
    pub(super) entries: u64,
}

#[derive(Default)]
pub(super) struct ArchivedLog {
    pub(super) due: DueJobs,
    pub(super) entries: u64,
    pub(super) signed: Option<Signed>,
    pub(super) first_month: Option<String>,
    /// Whether nothing is wrong with it.
    pub(super) is_whole: bool,
}

#[derive(Default)]
struct Reading {
    log: ArchivedLog,
    chain: AuditChain,
    /// The archived checkpoints whose last line is still to come.
    unmet: LastLines,
    /// Built only as far as `held_size`, the size of the caller's largest checkpoint.
    tree: LogTree,
    held_size: u64,
    /// The month and the offset that the next segment should have, unless it starts a month.
    next: Option<(String, u64)>,
    problems: Vec<(Fault, String, String)>,
}

impl<O: Objects> FleetCheck<'_, O> {
    pub(super) fn log(
        &mut self,
        gateway: &str,
        listing: &Listing,
        unmet: LastLines,
    ) -> Result<ArchivedLog, O::Error> {
        let sizes = self.held.iter().map(|held| held.size);
        let (held_size, tree) = (sizes.clone().max().unwrap_or(0), LogTree::for_sizes(sizes));
        let mut reading = Reading { unmet, tree, held_size, ..Reading::default() };
        reading.log.first_month = listing.first_month().map(Into::into);
        let (objects, segments) = (self.objects, Vec::from_iter(&listing.segments));
        let get = |(_, object): &(_, &Object)| objects.get(&object.key, MAX_SEGMENT_BYTES);
        // A few at a time, or fetching would run ahead of reading and fill the memory.
        for some in segments.chunks(O::READERS.max(1)) {
            in_parallel_on(O::READERS, some, get, |(place, object), bytes| {
                bytes.map(|bytes| reading.segment(object, place, bytes))
            })?;
        }
        reading.end(gateway);
        self.held.retain(|held| reading.tree.extends(held).is_err());
        for (fault, key, reason) in reading.problems {
            self.problem(fault, &key, reason);
        }
        Ok(reading.log)
    }
}

impl Reading {
    /// After a fault the chain starts afresh, so that the jobs that follow are still accounted for.
    fn fault(&mut self, key: &str, reason: String) {
        self.chain = AuditChain::default();
        if self.problems.last().is_none_or(|(_, last, _)| last != key) {
            self.problems.push((Fault::Audit, key.to_owned(), reason));
        }
    }

    fn segment(
        &mut self,
        object: &Object,
        (month, offset): &(String, u64),
        bytes: Result<Vec<u8>, String>,
    ) {
        let key = &object.key;
        let expected = self.next.take().filter(|(last, _)| last == month).map_or(0, |next| next.1);
        let bytes = bytes.unwrap_or_else(|problem| {
            self.fault(key, problem);
            Vec::new()
        });
        if *offset != expected {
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

    fn line(&mut self, line: &[u8]) -> Result<(), LineFault> {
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
        if self.tree.size() < self.held_size {
            self.tree.push(leaf_hash(line), |_| {});
        }
        Ok(())
    }

    fn end(&mut self, gateway: &str) {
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
            self.problems.push((Fault::Audit, gateway.to_owned(), reason));
        }
        self.log.is_whole = self.problems.is_empty();
    }
}
