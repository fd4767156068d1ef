//! A pack's stretch of the audit log, between two checkpoints.

use std::io::Write;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::RangeInclusive;

use evidence_bundle_format::audit::{PackScope, holds_contents};
use evidence_bundle_format::counts::count;
use evidence_canonical_json::Parser;
use evidence_ledger::Ledger;
use evidence_store::{StoreError, month_of};
use evidence_verify::fleet::layout::{Name, PACK, SEGMENT_BYTES, checkpoint_objects, key_object};

use crate::container::{Container, Zip};
use crate::{ExportError, Exporter, Leaks};

/// Lines that go into one object.
struct Segment {
    month: String,
    offset: u64,
    lines: Vec<u8>,
}

impl Exporter {
    /// Entries go in whole, since a hash would not show that its entry ended no job.
    pub(super) fn add_log<W: Write>(
        &self,
        entries: RangeInclusive<u64>,
        scope: &PackScope,
        zip: &mut Zip<W>,
        warnings: &mut Vec<String>,
    ) -> Result<(), ExportError> {
        let mut add = |(name, bytes): (Name, Vec<u8>)| {
            let piece = Zip::<W>::piece(bytes, true)?;
            zip.add(&name.under(PACK), |write| write(&piece))
        };
        let (ledger, (first, last)) = (Ledger::new(self.store.clone()), entries.into_inner());
        let closing = ledger.checkpoint_at(last, &*self.signer)?;
        let timestamp = ledger.timestamp(&closing.checkpoint).unwrap_or_else(|lack| {
            warnings.push(lack.to_string());
            None
        });
        let mut objects = checkpoint_objects(last, &closing, timestamp);
        if first < last {
            let opening = ledger.checkpoint_at(first, &*self.signer)?;
            objects.extend(checkpoint_objects(first, &opening, None));
        }
        objects.push(key_object(self.signer.public_key()).map_err(StoreError::from)?);
        objects.into_iter().try_for_each(&mut add)?;

        let (mut leaks, mut of_others) = (Leaks::default(), 0);
        self.for_each_segment(first, last, |Segment { month, offset, lines }| {
            leaks.look_at_audit(&lines, &self.redactor);
            of_others +=
                scope.agent.as_deref().map_or(0, |agent| contents_of_others(&lines, agent));
            add((Name::Segment(month, offset), lines))
        })?;
        match leaks.is_empty() {
            true => {}
            false if self.include_secrets => {
                warnings.push(format!("the pack holds a secret in {leaks}"))
            }
            false => return Err(ExportError::AuditHoldsSecret(leaks)),
        }
        warnings.extend((of_others > 0).then(|| {
            let lines = count(of_others, "line");
            format!("the pack's audit log has {lines} of other agents or of the host with more than ids, names and digests; read them under {PACK}/audit/ before you hand it over")
        }));
        Ok(())
    }

    fn for_each_segment(
        &self,
        first: u64,
        last: u64,
        mut each: impl FnMut(Segment) -> Result<(), ExportError>,
    ) -> Result<(), ExportError> {
        let (mut open, mut left) = (None::<Segment>, last - first + 1);
        let stopped = self.store.audit().placed_lines_from(first, |file, line| {
            let month = month_of(file).unwrap_or_default();
            let full =
                open.take_if(|it| it.month != month || it.lines.len() as u64 >= SEGMENT_BYTES);
            let new =
                || Segment { month: month.to_owned(), offset: line.offset, lines: Vec::new() };
            open.get_or_insert_with(new).lines.extend(line.bytes.iter().chain(b"\n"));
            left -= 1;
            match full.map_or(Ok(()), &mut each) {
                Ok(()) if left > 0 => Continue(()),
                outcome => Break(outcome),
            }
        })?;
        stopped.transpose()?;
        open.map_or(Ok(()), each)
    }
}

fn contents_of_others(lines: &[u8], agent: &str) -> u64 {
    let mut parser = Parser::default();
    let tells = |line: &&[u8]| {
        let entry = parser.parse_bytes(line);
        entry.is_ok_and(|entry| holds_contents(entry) && !entry.field("identity").is_str(agent))
    };
    lines.split(|byte| *byte == b'\n').filter(tells).count() as u64
}
