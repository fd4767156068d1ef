//! What the store holds of a run that this recorder does not have open.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufReader;

use evidence_bundle_format::{Event, FromJson, Lines, schema};
use evidence_canonical_json::{Document, Kind, Parser, Text, Value};
use evidence_hash_chain::Digest;
use evidence_store::StoredJob;

fn steps(first: &StoredJob) -> HashSet<Digest> {
    let (mut steps, mut parser) = (HashSet::from_iter(first.erased_steps()), Parser::default());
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

/// The name of the sender that started a job, if it had one.
pub(crate) fn sender(job: &StoredJob) -> Option<Text> {
    job.first_line(|line| schema::JobStart::from_json(line.field("data"))?.sender()).ok()??
}

/// What stands in a log for a `stepId`, given as JSON.
pub(crate) fn step_digest(id: Value<'_>) -> Option<Digest> {
    match id.kind() {
        Kind::String => Some(Digest::of(id.canonical())),
        // As written, so that a long number keeps its digits.
        Kind::Number => Some(Digest::of(id.source())),
        _ => None,
    }
}

/// The steps that a job in the store has, by their `stepId`.
#[derive(Debug, Default)]
pub struct StoredSteps(pub(crate) HashSet<Digest>);

impl StoredSteps {
    /// Reads the logs of a job and its linked jobs, as far as they can be read.
    pub fn of(job: &StoredJob) -> Self {
        Self(steps(job))
    }

    /// The digest of each step's id.
    pub fn digests(self) -> impl Iterator<Item = Digest> {
        self.0.into_iter()
    }

    /// The digest that stands for this id of a step.
    pub fn digest_of(step_id: &str) -> Option<Digest> {
        step_digest(Document::of(step_id).ok()?.root())
    }
}
