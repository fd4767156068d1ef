//! From a line to the JSON-RPC messages in it.

use evidence_canonical_json::{Kind, ParseError, Parser, Value};

use crate::repair::repair;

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

    /// The line that answers each of its requests with an error. Notifications get none.
    pub(crate) fn refusal(self, reason: &str) -> String {
        let requests = self.messages().filter(|message| message.get("method").is_some());
        let errors: Vec<_> = requests.filter_map(id_of).map(|id| error(id, reason)).collect();
        match (errors.join(","), self.root.kind()) {
            (errors, _) if errors.is_empty() => errors,
            (errors, Kind::Array) => format!("[{errors}]\n"),
            (error, _) => error + "\n",
        }
    }
}

/// A parser with no limit on nesting, since a peer's may have none.
pub(crate) fn parser() -> Parser {
    Parser::with_max_depth(usize::MAX)
}

pub(crate) fn id_of(message: Value<'_>) -> Option<Value<'_>> {
    message.get("id").filter(|id| !id.is_null())
}

/// JSON-RPC's "internal error".
pub(crate) fn error(id: Value<'_>, reason: &str) -> String {
    let error = serde_json::json!({ "code": -32603, "message": reason });
    format!(r#"{{"jsonrpc":"2.0","id":{},"error":{error}}}"#, id.source())
}
