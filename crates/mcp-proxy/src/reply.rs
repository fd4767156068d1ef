//! What a reply says of its call.

use std::borrow::Cow;

use evidence_canonical_json::{Kind, Value};
use evidence_recorder::{Payload, ToolOutcome};

use crate::blobs;

#[derive(Clone, Copy)]
pub(crate) struct Reply<'a> {
    pub(crate) outcome: ToolOutcome,
    pub(crate) result: Payload<'a>,
    pub(crate) error: Option<&'a str>,
}

impl<'a> Reply<'a> {
    /// An outcome that the server did not give.
    pub(crate) fn absent(outcome: ToolOutcome, why: &'a str) -> Self {
        Self { outcome, result: Payload::None, error: Some(why) }
    }

    pub(crate) fn read(message: Value<'_>, with: impl FnOnce(Reply<'_>)) {
        let (error, result) = (message.field("error"), message.field("result"));
        if !error.is_null() {
            let (outcome, text) = (ToolOutcome::Failed, error.field("message").as_str());
            let text = text.as_deref();
            return blobs::payload(error, |result| with(Reply { outcome, result, error: text }));
        }
        let outcome = outcome_of(result);
        match text_of(result.field("content")) {
            Some(text) => {
                let error = (outcome == ToolOutcome::Failed).then_some(&*text);
                with(Reply { outcome, result: Payload::Text(&text), error });
            }
            None => blobs::payload(result, |result| with(Reply { outcome, result, error: None })),
        }
    }
}

fn outcome_of(result: Value<'_>) -> ToolOutcome {
    if result.field("isError").is_true() {
        ToolOutcome::Failed
    } else if result.field("resultType").as_str().is_some_and(|kind| kind != "complete") {
        // The tool wants more input, or goes on in the background.
        ToolOutcome::Unknown
    } else {
        ToolOutcome::Ok
    }
}

/// Content that has a text part, as text. The recorder alone would leave out the other parts, so
/// each becomes a line of JSON. Blobs come first, where clipping spares them.
fn text_of(content: Value<'_>) -> Option<Cow<'_, str>> {
    content.items().find(|part| part.field("text").kind() == Kind::String)?;
    let (mut blobs, mut others) = (Vec::new(), Vec::new());
    for part in content.items() {
        match blobs::described(part) {
            Some(json) => blobs.push(Cow::from(json)),
            None => {
                others.push(part.field("text").as_str().unwrap_or_else(|| part.source().into()))
            }
        }
    }
    blobs.into_iter().chain(others).reduce(|text, part| text + "\n" + part)
}
