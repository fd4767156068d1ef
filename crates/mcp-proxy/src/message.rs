//! From a line to the JSON-RPC messages in it.

use std::fmt;

use evidence_canonical_json::{Kind, ParseError, Parser, Value};

use crate::repair::repair;

/// Where in `_meta` each side names itself, in protocol revisions that have no handshake.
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

    pub(crate) fn is_batch(self) -> bool {
        self.root.kind() == Kind::Array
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
