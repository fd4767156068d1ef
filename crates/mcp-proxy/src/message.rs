//! From a line to the JSON-RPC messages in it.

use std::collections::HashSet;
use std::fmt;

use evidence_canonical_json::{Kind, ParseError, Parser, Value};

use crate::Passage;
use crate::repair::repair;

/// Where each side names itself in the revisions that have no handshake.
pub(crate) const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

/// One line of either side.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    root: Value<'a>,
    /// What had to be repaired in order to read it.
    pub(crate) flaw: Option<ParseError>,
}

impl<'a> Line<'a> {
    /// Reads `bytes` as a lenient peer would. Gives `None` for junk.
    pub(crate) fn read<T>(bytes: &[u8], with: impl FnOnce(Line<'_>) -> T) -> Option<T> {
        let mut parser = parser();
        match parser.parse_bytes(bytes) {
            Ok(root) => Some(with(Line { root, flaw: None })),
            Err(flaw) => {
                let repaired = repair(bytes)?;
                Some(with(Line { root: parser.parse(&repaired).ok()?, flaw: Some(flaw) }))
            }
        }
    }

    /// The one message, or those of a batch.
    pub(crate) fn messages(self) -> impl Iterator<Item = Value<'a>> {
        self.root.items().chain((self.root.kind() == Kind::Object).then_some(self.root))
    }

    pub(crate) fn refusal(self, reason: &str) -> Passage {
        let ids = |of_replies| {
            let messages = self.messages().filter(|it| it.get("method").is_none() == of_replies);
            messages.filter_map(id_of).map(Value::source).collect()
        };
        refusal(ids(false), ids(true), self.root.kind() == Kind::Array, reason)
    }
}

/// How one side names itself.
pub(crate) struct Info {
    pub(crate) name: String,
    pub(crate) version: Option<String>,
}

impl fmt::Display for Info {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

/// A parser with no limit on nesting, since a peer's may have none.
pub(crate) fn parser() -> Parser {
    Parser::with_max_depth(usize::MAX)
}

pub(crate) fn id_of(message: Value<'_>) -> Option<Value<'_>> {
    message.get("id").filter(|id| !id.is_null())
}

pub(crate) fn is_reply(message: Value<'_>) -> bool {
    message.get("result").or(message.get("error")).is_some()
}

/// The task that a `result` announces, in the shape of either revision.
pub(crate) fn task_in(result: Value<'_>) -> Option<Value<'_>> {
    let task = match result.field("resultType").is_str("task") {
        true => result.get("task").unwrap_or(result),
        // A tool's own result may have any further field.
        false if result.field("content").items().next().is_some() => return None,
        false => result.get("task")?,
    };
    task.get("taskId").map(|_| task)
}

/// What one side says of itself, in the handshake's `field` or under `key` in `_meta`.
pub(crate) fn info_in(body: Value<'_>, field: &str, key: &str) -> Option<Info> {
    let info = body.get(field).or_else(|| body.field("_meta").get(key))?;
    let text = |name| info.field(name).as_str().filter(|text| !text.trim().is_empty());
    Some(Info { name: text("name")?.into(), version: text("version").map(Into::into) })
}

/// Answers each of a line's `requests` with JSON-RPC's "internal error", given their ids as JSON.
/// If the line has only `replies`, it is the server that waits, and so gets the errors.
pub(crate) fn refusal(
    requests: Vec<&str>,
    replies: Vec<&str>,
    is_batch: bool,
    reason: &str,
) -> Passage {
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
        Passage::Replace(lines(replies))
    } else {
        Passage::Refuse(lines(requests))
    }
}
