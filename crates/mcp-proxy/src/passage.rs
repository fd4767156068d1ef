//! Whether a line of the client's goes on to the server, and the errors that are sent if it does not.

use std::collections::HashSet;

use evidence_canonical_json::Value;

use crate::Problem;
use crate::message::{Line, id_of};

/// What to do with a line of the client's.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum Passage {
    /// Give it to the server, unchanged.
    Forward,
    /// Keep it from the server, and send this to the client. It is empty if no reply is due.
    Refuse(String),
    /// Send this to the server in its place. The line answers the server, and cannot be recorded.
    Replace(String),
}

pub(crate) fn why_refused(problem: &Problem) -> String {
    format!("the call was not made, because it could not be recorded: {problem}")
}

impl Passage {
    pub(crate) fn refusing_line(line: Line<'_>, reason: &str) -> Self {
        let ids = |of_replies| {
            let messages = line.messages().filter(|it| it.get("method").is_none() == of_replies);
            messages.filter_map(id_of).map(Value::source).collect()
        };
        Self::refusing(ids(false), ids(true), line.is_batch(), reason)
    }

    /// Answers each of a line's `requests` with JSON-RPC's "internal error", given their ids as JSON.
    /// If the line has only `replies`, the server is the one that waits, so it gets the errors.
    pub(crate) fn refusing(
        requests: Vec<&str>,
        replies: Vec<&str>,
        is_batch: bool,
        reason: &str,
    ) -> Self {
        let error = serde_json::json!({ "code": -32603, "message": reason });
        let lines = |ids: Vec<&str>| {
            let mut seen = HashSet::new();
            let ids = ids.into_iter().filter(|id| seen.insert(*id));
            let errors = ids.map(|id| format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#));
            match Vec::from_iter(errors) {
                errors if is_batch && !errors.is_empty() => format!("[{}]\n", errors.join(",")),
                errors => errors.into_iter().map(|error| error + "\n").collect(),
            }
        };
        if requests.is_empty() && !replies.is_empty() {
            Self::Replace(lines(replies))
        } else {
            Self::Refuse(lines(requests))
        }
    }
}
