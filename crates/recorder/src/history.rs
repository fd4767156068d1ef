//! What the store holds of a run that this recorder does not have open.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufReader;

use evidence_bundle_format::{Event, Lines};
use evidence_canonical_json::Parser;
use evidence_hash_chain::Digest;
use evidence_store::StoredJob;

/// The digests of the `stepId`s in a job and its linked jobs, as far as they can be read.
pub(crate) fn steps(first: &StoredJob) -> HashSet<Digest> {
    let (mut steps, mut parser) = (HashSet::new(), Parser::default());
    for job in first.with_linked_jobs() {
        let Ok(log) = File::open(job.log_path()) else { break };
        let mut lines = Lines::new(BufReader::new(log), u64::MAX);
        while let Ok(Some(line)) = lines.next_line() {
            let Ok(Ok(event)) = parser.parse_bytes(line.bytes).map(Event::read) else { break };
            steps.extend(event.common().step_digest());
        }
    }
    steps
}
