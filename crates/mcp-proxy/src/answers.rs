//! The events that a client's answers to its server become.

use std::collections::HashMap;

use evidence_bundle_format::Decision;
use evidence_canonical_json::Value;
use evidence_recorder::{Approval, ApprovedCall, Error, JobHandle, ModelTurn, Payload, Recorded};
use serde_json::json;

use crate::blobs;
use crate::call::Call;
use crate::message::parser;

pub(crate) const ELICITATION: &str = "elicitation/create";

/// Records the user's `result` for the question with these `params`.
pub(crate) fn approval(
    job: &JobHandle,
    call: Option<&Call>,
    id: Value<'_>,
    params: Value<'_>,
    result: Value<'_>,
) -> Result<Recorded, Error> {
    let (json, mut parser) = (answer(params, result.field("content")), parser());
    job.approval(Approval {
        tool: call.map_or(ELICITATION, |call| &call.name),
        decision: decision(result),
        call: call.map_or(ApprovedCall::Unknown, |call| ApprovedCall::Id(&call.id)),
        rule_id: None,
        approval_id: Some(&id.as_str().unwrap_or(id.source().into())),
        approver: Some("the client's user"),
        answer: parser.parse(&json).map_or(Payload::Text(&json), Payload::Parsed),
    })
}

/// The question, and each value beside the words that the user saw. As labels, those tell the
/// redactor that a field with a plain name holds a password.
fn answer(params: Value<'_>, content: Value<'_>) -> String {
    let question = ["message", "url"].into_iter().filter_map(|name| params.field(name).as_str());
    let question = question.reduce(|message, url| message + " " + url);
    let properties = params.field("requestedSchema").field("properties").members();
    let properties: HashMap<_, _> = properties.map(|(name, it)| (name.canonical(), it)).collect();
    let is_typed = |value: Value<'_>| value.as_bool().is_none();
    let has_one_typed = content.members().filter(|(_, value)| is_typed(*value)).count() == 1;
    let fields = content.members().map(|(name, value)| {
        let property = properties.get(&name.canonical()).copied().unwrap_or(Value::null());
        let members = [
            ("name", Some(name)),
            ("label", property.get("title")),
            ("helpLabel", property.get("description")),
            ("formLabel", params.get("message").filter(|_| has_one_typed && is_typed(value))),
            ("value", Some(value)),
        ];
        let members = members.map(|(key, it)| Some(format!(r#""{key}":{}"#, it?.source())));
        format!("{{{}}}", Vec::from_iter(members.into_iter().flatten()).join(","))
    });
    format!(r#"{{"question":{},"fields":[{}]}}"#, json!(question), Vec::from_iter(fields).join(","))
}

/// The action that the client gives, except that an accepted form with a "no" in it is no approval.
fn decision(result: Value<'_>) -> &'static str {
    match result.field("action").as_str().as_deref() {
        Some("accept") if !says_no(result.field("content")) => "accept",
        Some("decline") => "decline",
        Some("cancel") => "cancel",
        _ => "answered",
    }
}

/// Whether a form has a no in a field such as `confirm`, or has a no and no yes.
fn says_no(content: Value<'_>) -> bool {
    let named = |word: Value<'_>| Decision::named(&word.as_str()?);
    let says = |value: Value<'_>, decision| {
        named(value) == Some(decision) || value.as_bool() == Some(decision == Decision::Allow)
    };
    let has_yes = content.members().any(|(_, value)| says(value, Decision::Allow));
    let mut noes = content.members().filter(|(_, value)| says(*value, Decision::Deny));
    noes.any(|(name, _)| !has_yes || named(name) == Some(Decision::Allow))
}

/// Records the `result` or the `error` of the client's model for the request with these `params`.
pub(crate) fn model_turn(
    job: &JobHandle,
    params: Value<'_>,
    result: Value<'_>,
    error: Value<'_>,
) -> Result<Recorded, Error> {
    let json = |value: Value<'_>| blobs::described(value).unwrap_or_else(|| value.source().into());
    let content = result.field("content");
    let parts = content.items().chain(content.get("type").map(|_| content));
    let parts = parts.map(|part| part.field("text").as_str().unwrap_or_else(|| json(part).into()));
    let error = error.field("message").as_str().or((!error.is_null()).then(|| json(error).into()));
    job.model_turn(ModelTurn {
        text: &Vec::from_iter(parts).join("\n"),
        model: result.field("model").as_str().as_deref(),
        stop_reason: result.field("stopReason").as_str().as_deref(),
        error: error.as_deref(),
        prompt: (!params.is_null()).then(|| json(params)).as_deref(),
        ..ModelTurn::default()
    })
}
