//! Replaces the secrets found in a text with masks, and clips what is left.

use std::borrow::Cow;
use std::cmp::Reverse;

use evidence_bundle_format::mask;

use crate::clues::Clues;
use crate::secret::Secret;

/// What redacting a text or a JSON value found out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Notes {
    pub(crate) clipped: bool,
    pub(crate) guessable: bool,
    pub(crate) obscured: bool,
    pub(crate) clues: Clues,
}

/// Text with its secrets masked, within a size limit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Redacted<'a> {
    text: Cow<'a, str>,
    pub(crate) notes: Notes,
}

impl<'a> Redacted<'a> {
    /// The text to store.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether the end of the text was cut off.
    pub fn clipped(&self) -> bool {
        self.notes.clipped
    }

    /// Whether a mask may hide a guessable password, which a digest of the raw text would let a
    /// reader confirm. Provider tokens and key blocks are too random for that.
    pub fn guessable(&self) -> bool {
        self.notes.guessable
    }

    /// What the job should remember of this text.
    pub fn clues(&self) -> &Clues {
        &self.notes.clues
    }

    /// A text with nothing to mask, as most are.
    pub(crate) fn clean(text: &'a str, max_bytes: usize, obscured: bool) -> Self {
        let notes = Notes { clipped: text.len() > max_bytes, obscured, ..Notes::default() };
        Self { text: text[..text.floor_char_boundary(max_bytes)].into(), notes }
    }

    /// Masks `secrets` in `text`, reading no further than `end` and writing at most `max_bytes`.
    /// Also returns whether it was `max_bytes` that stopped it.
    pub(crate) fn new(
        text: &'a str,
        secrets: Vec<Secret>,
        end: usize,
        max_bytes: usize,
    ) -> (Self, bool) {
        let (mut masked, mut read, mut guessable) = (String::new(), 0, false);
        let mut room = max_bytes;
        let mut end = end;
        let mut full = false;
        let (secrets, mut clues) = (merge(secrets), Clues::default());
        secrets.iter().for_each(|secret| clues.note(text.as_bytes(), secret));
        for Secret { range, kind, .. } in secrets {
            let start = text.floor_char_boundary(range.start).max(read);
            if start >= end || start - read > room {
                break;
            }
            guessable |= kind.is_none();
            let mask = kind.map_or(Cow::Borrowed(mask::PLAIN), |kind| mask::of_kind(kind).into());
            // A mask is written whole or not at all, so that readers can always recognise it.
            if start - read + mask.len() > room {
                (end, full) = (start, true);
                break;
            }
            masked.extend([&text[read..start], &mask]);
            room = max_bytes - masked.len();
            read = text.ceil_char_boundary(range.end);
        }
        full |= end.saturating_sub(read) > room;
        let end = text.floor_char_boundary(end.clamp(read, read.saturating_add(room)));
        let rest = &text[read..end];
        let kept = if masked.is_empty() { rest.into() } else { (masked + rest).into() };
        let notes = Notes { clipped: end < text.len(), guessable, obscured: false, clues };
        (Self { text: kept, notes }, full)
    }
}

/// Sorts secrets and joins those that overlap. The result keeps a kind only if no part of it is
/// guessable.
fn merge(mut secrets: Vec<Secret>) -> Vec<Secret> {
    secrets.retain(|secret| !secret.range.is_empty());
    secrets.sort_by_key(|Secret { range, kind, is_doubtful, .. }| {
        (range.start, Reverse(range.end), kind.is_none(), *is_doubtful)
    });
    secrets.dedup_by(|next, last| {
        let overlaps = next.range.start < last.range.end;
        if overlaps && next.range.end > last.range.end {
            last.range.end = next.range.end;
            last.kind = next.kind.and(last.kind);
        }
        overlaps
    });
    secrets
}
