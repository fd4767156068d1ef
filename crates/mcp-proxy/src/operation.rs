//! The requests of the client's that are recorded as calls.

use std::borrow::Cow;

use evidence_canonical_json::Value;

use crate::message::parser;

pub(crate) const METHODS: [&str; 3] = ["tools/call", "resources/read", "prompts/get"];
/// Parameters that belong to the protocol, and say nothing of what is asked for.
const PLUMBING: [&str; 4] = ["_meta", "task", "inputResponses", "requestState"];

/// What a request asks the server to do.
#[derive(Clone, Copy)]
pub(crate) struct Operation<'a> {
    /// The tool, or else the method.
    pub(crate) name: &'a str,
    pub(crate) arguments: Value<'a>,
    pub(crate) is_tool: bool,
}

impl Operation<'_> {
    /// Gives `None` for any other message.
    pub(crate) fn read<T>(message: Value<'_>, with: impl FnOnce(Operation<'_>) -> T) -> Option<T> {
        let (method, params) = (method_of(message)?, message.field("params"));
        if method == "tools/call" {
            let (name, arguments) = (params.field("name"), params.field("arguments"));
            let name = name.as_str().unwrap_or(Cow::Borrowed(name.source()));
            return Some(with(Operation { name: &name, arguments, is_tool: true }));
        }
        let (json, mut parser) = (without_plumbing(params), parser());
        let arguments = parser.parse(&json).unwrap_or(params);
        Some(with(Operation { name: method, arguments, is_tool: false }))
    }
}

pub(crate) fn method_of(message: Value<'_>) -> Option<&'static str> {
    let method = message.get("method")?;
    METHODS.into_iter().find(|name| method.is_str(name))
}

/// The JSON of a request's own parameters.
pub(crate) fn without_plumbing(params: Value<'_>) -> String {
    let own = params.members().filter(|(key, _)| !PLUMBING.iter().any(|name| key.is_str(name)));
    let members = own.map(|(key, value)| format!("{}:{}", key.source(), value.source()));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}
