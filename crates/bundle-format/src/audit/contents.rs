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

/// The longest name. A digest has 64 characters.
const NAME_BYTES: usize = 128;

/// Whether this field of an event may go into the event's audit entry.
pub fn is_plain_field(name: &str, value: Value<'_>) -> bool {
    value.is_null()
        || (PLAIN_FIELDS.contains(&name) && (value.kind() == Kind::Number || is_name(value)))
}

/// Whether a value is one short word, and so neither a sentence nor a quoted command.
fn is_name(value: Value<'_>) -> bool {
    let is_of_name = |it: char| it.is_alphanumeric() || "-_.:@/".contains(it);
    value.as_str().is_some_and(|text| text.len() <= NAME_BYTES && text.chars().all(is_of_name))
}

/// Whether a parsed line may hold more than ids, names and digests.
pub fn holds_contents(line: Value<'_>) -> bool {
    let detail = line.field("detail");
    let is_plain = |(name, value): (Value<'_>, _)| {
        name.as_str().is_some_and(|name| is_plain_field(&name, value))
    };
    let is_plain = match detail.kind() {
        Kind::Object => detail.members().all(is_plain),
        _ => detail.is_null(),
    };
    let is_plain = is_plain && is_name(line.field("action")) && is_name(line.field("outcome"));
    !is_plain && !line.field("source").is_str(STORE_SOURCE)
}
