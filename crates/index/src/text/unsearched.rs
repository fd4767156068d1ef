//! Which text a log lacks, so that a search can say what it did not see.

use evidence_bundle_format::schema::Content;
use evidence_bundle_format::{Body, Event, mask};
use evidence_canonical_json::utf16_len;

/// How many prompts and replies this event has only a digest of, or only the start.
pub(crate) fn unstored_texts(body: Body<'_>) -> u64 {
    let lacks = |text: Content<'_>, kept: usize| {
        let was_longer = text.chars().map(|chars| chars > kept as u64);
        u64::from(text.stored().is_null() && was_longer.unwrap_or(text.digest().is_some()))
    };
    match body {
        Body::JobStart(start) if start.first_job_id().is_none() => lacks(start.prompt(), 0),
        Body::UserTurn(turn) => lacks(turn.text(), 0),
        Body::Approval(approval) => lacks(approval.answer(), 0),
        Body::ModelTurn(turn) => {
            let kept = turn.excerpt().stored().as_str().map_or(0, |start| utf16_len(&start));
            lacks(turn.text(), kept) + lacks(turn.reasoning(), 0) + lacks(turn.prompt(), 0)
        }
        _ => 0,
    }
}

/// An excerpt does not count, because it stands for a reply that was not stored.
pub(crate) fn has_clipped_text(event: &Event<'_>) -> bool {
    let mut flags = event.data.members().filter(|(_, value)| value.is_true());
    flags.any(|(name, _)| {
        name.as_str().is_some_and(|it| it.ends_with("Clipped") && it != "excerptClipped")
    })
}

/// Whether a secret was removed from this event's text.
pub(crate) fn has_masked_text(event: &Event<'_>) -> bool {
    mask::split(event.data.source()).is_some()
}
