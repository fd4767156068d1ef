//! The second look at a log, for secrets that the rules did not know when it was recorded.

use std::fmt;

use evidence_bundle_format::{Event, Timestamp};
use evidence_canonical_json::{Document, Kind, Value};
use evidence_hash_chain::Digest;
use evidence_redact::Redactor;

/// The fields in which a host may put any JSON. Their keys and numbers are the host's too.
const FREE_FORM: [&str; 3] = ["args", "meta", "result"];
/// The fields that a recorder fills in by itself.
const OWN: [&str; 4] = ["owner", "jobId", "snapshotId", "cost"];
/// How many steps a message names.
const MAX_NAMED: usize = 20;

/// Where a job's record holds a secret: a match of the operator's patterns, a provider's token or
/// a private key.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leaks {
    /// The `seq` of each such event.
    pub steps: Vec<u64>,
    /// The `seq` of each such entry of the audit log that the bundle would hold.
    pub audit_entries: Vec<u64>,
}

impl Leaks {
    pub(crate) fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.audit_entries.is_empty()
    }

    pub(crate) fn look_at(&mut self, event: &Event<'_>, redactor: &Redactor) {
        if holds_secret(event.data, redactor) {
            self.steps.push(event.seq);
        }
    }

    pub(crate) fn look_at_audit(&mut self, lines: &[u8], redactor: &Redactor) {
        for entry in
            lines.split(|byte| *byte == b'\n').filter_map(|line| Document::parse_bytes(line).ok())
        {
            let holds = holds_secret(entry.root().field("detail"), redactor);
            self.audit_entries.extend(entry.root().field("seq").as_u64().filter(|_| holds));
        }
    }
}

/// `steps 3, 7 and audit entry 12`
impl fmt::Display for Leaks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists =
            [("step", "steps", &self.steps), ("audit entry", "audit entries", &self.audit_entries)];
        let lists = lists.into_iter().filter(|(.., seqs)| !seqs.is_empty());
        let named = lists.map(|(one, many, seqs)| {
            let first = Vec::from_iter(seqs.iter().take(MAX_NAMED).map(u64::to_string)).join(", ");
            match seqs.len() {
                1 => format!("{one} {first}"),
                ..=MAX_NAMED => format!("{many} {first}"),
                all => format!("{many} {first} and {} more", all - MAX_NAMED),
            }
        });
        f.write_str(&Vec::from_iter(named).join(" and "))
    }
}

fn holds_secret(data: Value<'_>, redactor: &Redactor) -> bool {
    let is_among = |key: Value<'_>, names: &[&str]| names.iter().any(|name| key.is_str(name));
    data.members().any(|(key, value)| {
        !is_among(key, &OWN) && finds(value, is_among(key, &FREE_FORM), redactor)
    })
}

/// Outside free-form JSON, digests, times, keys and numbers are skipped, since the recorder wrote
/// them. A pattern for six digits in a row would otherwise match in every log.
fn finds(value: Value<'_>, is_free_form: bool, redactor: &Redactor) -> bool {
    let mut values = vec![value];
    while let Some(value) = values.pop() {
        let found = match value.as_str() {
            Some(text) => {
                let is_own = || {
                    text.len() <= 64
                        && (text.parse::<Digest>().is_ok() || text.parse::<Timestamp>().is_ok())
                };
                (is_free_form || !is_own()) && redactor.finds_sure_secret(&text)
            }
            None => {
                is_free_form
                    && value.kind() == Kind::Number
                    && redactor.finds_sure_secret(value.source())
            }
        };
        if found {
            return true;
        }
        values.extend(value.items());
        values.extend(
            value
                .members()
                .flat_map(|(key, value)| is_free_form.then_some(key).into_iter().chain([value])),
        );
    }
    false
}
