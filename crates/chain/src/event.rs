use evidence_canonical_json::Canonical;

use crate::Digest;

/// The five fields of a log line that its hash covers.
#[derive(Clone, Copy)]
pub struct EventFields<'a> {
    /// The line's number, from 1.
    pub seq: u64,
    /// When it was written.
    pub ts: &'a dyn Canonical,
    /// Its `type`.
    pub kind: &'a dyn Canonical,
    /// The job that it belongs to.
    pub job_id: &'a dyn Canonical,
    /// What it records.
    pub data: &'a dyn Canonical,
}

/// The hash rule of a job's log. It keeps one buffer for all the lines that it hashes.
#[derive(Debug, Clone, Default)]
pub struct EventHasher {
    text: String,
}

impl EventHasher {
    /// `sha256(prev + "\n" + canonical({seq, ts, type, jobId, data}))`.
    pub fn hash(&mut self, prev: &Digest, fields: &EventFields<'_>) -> Digest {
        self.text.clear();
        prev.with_hex(|hex| self.text.push_str(hex));
        for (name, value) in [
            ("\n{\"data\":", fields.data),
            (",\"jobId\":", fields.job_id),
            (",\"seq\":", &fields.seq),
            (",\"ts\":", fields.ts),
            (",\"type\":", fields.kind),
        ] {
            self.text.push_str(name);
            value.write_canonical(&mut self.text);
        }
        self.text.push('}');
        Digest::of(&self.text)
    }
}
