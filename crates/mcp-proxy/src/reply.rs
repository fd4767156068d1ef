//! What a reply says of its call.

use evidence_bundle_format::carried_text;
use evidence_canonical_json::Value;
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
        let error = (outcome == ToolOutcome::Failed).then(|| carried_text(result)).flatten();
        blobs::payload(result, |result| with(Reply { outcome, result, error: error.as_deref() }));
    }
}

fn outcome_of(result: Value<'_>) -> ToolOutcome {
    if result.field("isError").is_true() {
        ToolOutcome::Failed
    } else if result.field("resultType").as_str().is_some_and(|kind| kind != "complete") {
        // A kind of result that is not known here need not be the last word.
        ToolOutcome::Unknown
    } else {
        ToolOutcome::Ok
    }
}
