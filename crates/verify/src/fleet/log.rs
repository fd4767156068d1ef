//! Reading a gateway's archived audit log, once and in order.

use evidence_bundle_format::Timestamp;
use evidence_bundle_format::audit::{AuditChain, LineFault, LogTree, Loss, StoreEntry};
use evidence_hash_chain::Digest;
use evidence_tlog::leaf_hash;

use super::checkpoints::{LastLine, LastLines};
use super::due::DueJobs;
use super::layout::{MAX_SEGMENT_BYTES, PACK, is_pack};
use super::pack_log::PackLog;
use super::{Fault, FleetCheck, GatewayReport, Listing, Object, Objects};
use crate::in_parallel_on;

/// What a gateway's archived log says, as far as it has been read.
#[derive(Default)]
pub(super) struct ArchivedLog {
    pub(super) due: DueJobs,
    /// Its counts of entries, and the time up to which it is signed.
    pub(super) report: GatewayReport,
    /// The newest entry that a checkpoint vouches for.
    pub(super) signed_seq: Option<u64>,
    pub(super) first_month: Option<String>,
    pub(super) problems: Vec<(Fault, String, String)>,
    /// What is noted besides if this is a pack's log, which may start at any entry.
    pub(super) pack: Option<PackLog>,
    chain: AuditChain,
    /// The archived checkpoints whose last line is still to come.
    unmet: LastLines,
    /// The tree is built only as far as `held_size`, the size of the caller's largest checkpoint.
    pub(super) tree: LogTree,
    held_size: u64,
    /// The month and the offset that the next segment should have, unless it starts a month.
    next: Option<(String, u64)>,
    /// The time of the oldest entry.
    oldest: Option<Timestamp>,
    /// The most entries that are lacking from the start of a checkpoint that the caller holds.
    gone: u64,
    /// Whether a segment has been passed over unread.
    has_skipped: bool,
    /// Whether the newest entry that a checkpoint vouches for is that of a pack.
    signs_a_pack: bool,
}

impl<O: Objects, S: Send + Default> FleetCheck<'_, O, S> {
    pub(super) fn log(
        &mut self,
        gateway: &str,
        listing: &Listing,
        unmet: LastLines,
    ) -> Result<ArchivedLog, O::Error> {
        let sizes = self.held.iter().map(|held| held.size);
        let (held_size, tree) = (sizes.clone().max().unwrap_or(0), LogTree::for_sizes(sizes));
        let first_month = listing.first_month().map(Into::into);
        let mut log = ArchivedLog { first_month, unmet, tree, held_size, ..ArchivedLog::default() };
        if is_pack(gateway) {
            (log.pack, log.held_size) = (Some(PackLog::default()), u64::MAX);
        }
        let (objects, segments) = (self.objects, Vec::from_iter(&listing.segments));
        let get = |(_, object): &(_, &Object)| objects.get(&object.key, MAX_SEGMENT_BYTES);
        // A few at a time, or fetching would run ahead of reading and fill the memory.
        for some in segments.chunks(objects.readers().max(1)) {
            in_parallel_on(objects.readers(), some, get, |(place, object), bytes| {
                match self.if_read(&object.key, bytes)? {
                    Some(bytes) => log.segment(object, place, bytes),
                    None => log.skip(object, place),
                }
                Ok(())
            })?;
        }
        log.end(gateway);
        if let Some(why) = self.verifier.anchors.refuse_removal(log.gone, log.oldest) {
            self.problem(Fault::Checkpoint, gateway, format!("your checkpoint: {why}"));
        }
        self.held.retain(|held| log.pack.is_some() || log.tree.extends(held).is_err());
        for (fault, key, reason) in &log.problems {
            self.problem(*fault, key, reason);
        }
        Ok(log)
    }
}

impl ArchivedLog {
    /// After a fault the chain starts afresh, so that the jobs that follow are still accounted for.
    fn fault(&mut self, key: &str, reason: String) {
        self.chain = AuditChain::default();
        if self.problems.last().is_none_or(|(_, last, _)| last != key) {
            self.problems.push((Fault::Audit, key.to_owned(), reason));
        }
    }

    /// Passes over a segment that cannot be read. It may say anything about the jobs so far, so
    /// they are forgotten.
    fn skip(&mut self, object: &Object, (month, offset): &(String, u64)) {
        (self.chain, self.due, self.has_skipped) =
            (AuditChain::default(), DueJobs::default(), true);
        self.next = Some((month.to_owned(), offset.saturating_add(object.size)));
    }

    fn segment(
        &mut self,
        object: &Object,
        (month, offset): &(String, u64),
        bytes: Result<Vec<u8>, String>,
    ) {
        let key = &object.key;
        let expected = match self.next.take() {
            Some((last, next)) if last == *month => next,
            None if self.pack.is_some() => *offset,
            _ => 0,
        };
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
        if self.report.audit_entries == 0 {
            self.oldest = entry.ts.parse().ok();
        }
        self.report.audit_entries += 1;
        self.report.losses.extend(Loss::read(&entry));
        self.report.unsigned_entries += 1;
        let (said, ending) = (StoreEntry::read(entry.line), self.unmet.remove(&entry.seq));
        said.iter().for_each(|said| self.due.observe(said, entry.seq, entry.line));
        if ending.is_some() {
            self.signs_a_pack = matches!(said, Some(StoreEntry::Pack(_)));
        }
        if let Some(pack) = &mut self.pack {
            let proof = ending.as_ref().map(|ending| &ending.proof);
            pack.observe(&entry, said, proof, &mut self.tree);
        }
        if let Some(LastLine { key, digest, held_size, .. }) = ending {
            self.due.reach_upload();
            if digest == Digest::of(line) {
                let held_size = held_size.filter(|_| !self.has_skipped).unwrap_or(0);
                self.gone = self.gone.max(held_size.saturating_sub(self.report.audit_entries));
                self.signed_seq = Some(entry.seq);
                (self.report.signed_until, self.report.unsigned_entries) =
                    (Some(entry.ts.into()), 0);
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
        self.due.reach_upload();
        // A pack that was renamed to look like an archive would pass without its jobs, since no run
        // makes them due.
        let has_no_run = !self.due.has_runs() && !self.has_skipped && self.problems.is_empty();
        if self.pack.is_none() && (self.signs_a_pack || (self.signed_seq.is_some() && has_no_run)) {
            let reason =
                format!("no archiver wrote this; if it is a pack, name its folder {PACK} again");
            self.problems.insert(0, (Fault::Audit, gateway.to_owned(), reason));
        }
        if let Some((seq, LastLine { key, .. })) = self.unmet.pop_last()
            && !self.has_skipped
        {
            let reason =
                format!("the audit log lacks entry {seq}, with which this checkpoint ends");
            self.problems.push((Fault::Audit, key, reason));
        }
        if let Some((due, first)) = self.due.first_month().zip(self.first_month.as_deref())
            && due < first
            && self.pack.is_none()
        {
            let reason = format!("its audit log should start in {due}, but starts in {first}");
            self.problems.push((Fault::Audit, gateway.to_owned(), reason));
        }
    }
}
