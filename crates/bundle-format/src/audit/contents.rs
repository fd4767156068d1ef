//! What an entry may hold. No entry can ever be removed, so what a job did stays out of them.

use evidence_canonical_json::{Kind, Value};

use super::STORE_SOURCE;

/// The fields of a job's entry that hold only an id, a name, a digest or a count.
const PLAIN_FIELDS: [&str; 11] = [
    "jobId",
    "runId",
    "tool",
    "class",
    "rule",
    "ruleId",
    "approvalId",
    "approver",
    "decision",
    "argsDigest",
    "steps",
];

/// Whether this field of an event may go into the event's audit entry.
pub fn is_plain_field(name: &str) -> bool {
    PLAIN_FIELDS.contains(&name)
}

/// Whether a parsed line may hold more than ids, names and digests.
pub fn holds_contents(line: Value<'_>) -> bool {
    let detail = line.field("detail");
    let is_plain = |(name, value): (Value<'_>, Value<'_>)| {
        value.is_null() || name.as_str().is_some_and(|name| is_plain_field(&name))
    };
    let is_plain = match detail.kind() {
        Kind::Object => detail.members().all(is_plain),
        _ => detail.is_null(),
    };
    !is_plain && !line.field("source").is_str(STORE_SOURCE)
}
