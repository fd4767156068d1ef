//! Results that say that an edit was not made, though their host flags no error.

use evidence_canonical_json::{Document, Kind, Value};

const OPENINGS: [&str; 23] = [
    "error:",
    "error ",
    "<error>",
    "<tool_use_error>",
    "failed to ",
    "could not ",
    "cannot ",
    "unable to ",
    "permission denied",
    "access denied",
    "denied",
    "the user rejected",
    "the user denied",
    "the user chose to skip",
    "the user doesn't want to proceed",
    "the tool execution failed",
    "no replacement was performed",
    "string to replace not found",
    "string replacement failed",
    "file has not been read yet",
    "apply_patch verification failed",
    "patch rejected",
    "your proposed edit has introduced",
];
const STATUSES: [&str; 6] = ["error", "failed", "declined", "rejected", "denied", "cancelled"];

pub(super) fn is_refusal(result: &str) -> bool {
    let text = result.trim_start();
    let after = |opening: &str| {
        let (start, rest) = text.split_at_checked(opening.len())?;
        start.eq_ignore_ascii_case(opening).then_some(rest)
    };
    let exit_code = after("exit code").map(|rest| rest.trim_start_matches([':', ' ']));
    OPENINGS.iter().any(|opening| after(opening).is_some())
        || exit_code.is_some_and(|code| !code.starts_with('0'))
        || (text.starts_with('{') && Document::parse(text).is_ok_and(|it| has_failed(it.root())))
}

fn has_failed(result: Value<'_>) -> bool {
    let error = result.field("error");
    let codes = [result, result.field("metadata")]
        .into_iter()
        .flat_map(|it| ["exit_code", "exitCode"].map(|name| it.field(name)));
    (error.kind() == Kind::String && !error.is_str(""))
        || error.members().next().is_some()
        || STATUSES.iter().any(|status| result.field("status").is_str(status))
        || codes.filter(|code| !code.is_null()).any(|code| code.as_u64() != Some(0))
}
