//! The second pass over an event, which masks what only the job's earlier events give away.
//!
//! Drafts are made on any thread and in any order. This pass runs under the job's lock, in the order
//! of the log, so what it masks does not depend on those threads.

use std::collections::VecDeque;

use evidence_bundle_format::mask;
use evidence_bundle_format::schema::{EventData, HostText, Stored};
use evidence_canonical_json::{Document, Value};
use evidence_hash_chain::Digest;
use evidence_redact::{Clues, JobMemory, Redacted, RedactedJson};

use crate::Error;
use crate::redacted::{EXCERPT_BYTES, Kept, LABEL_BYTES, document, parsed};

/// An approval may follow its call, so the changed digests of this many calls are remembered.
const MAX_CHANGED_DIGESTS: usize = 256;

/// A call's arguments, as the redactor left them.
pub(crate) struct Arguments {
    tool: String,
    pub(crate) kept: Kept,
    is_whole: bool,
    /// Whether masks or clipping hide what the call does. It is `None` if nothing was masked or
    /// clipped.
    pub(crate) obscured: Option<bool>,
    clues: Clues,
}

impl Arguments {
    pub(crate) fn new(tool: &str, raw: Value<'_>, redacted: &RedactedJson) -> Result<Self, Error> {
        let is_changed = redacted.clipped() || redacted.as_json().contains(mask::START);
        Ok(Self {
            tool: tool.to_owned(),
            kept: Kept(Stored { is_host_text: false, ..Kept::json(raw, redacted)?.0 }),
            is_whole: redacted.is_whole(),
            obscured: (redacted.obscured() || is_changed).then_some(redacted.obscured()),
            clues: redacted.clues().clone(),
        })
    }
}

/// What one job knows of its secrets. It is never written anywhere.
pub(crate) struct Memory {
    pub(crate) seen: JobMemory,
    max_event_bytes: usize,
    /// The digest of arguments before this pass masked them, and after.
    changed_digests: VecDeque<[Option<Digest>; 2]>,
}

impl Memory {
    /// The memory of a job that starts with the `clues` of its prompt.
    pub(crate) fn new(max_event_bytes: usize, clues: &Clues) -> Self {
        let mut seen = JobMemory::default();
        seen.learn(clues);
        Self { seen, max_event_bytes, changed_digests: VecDeque::new() }
    }

    /// Learns from a call's arguments, and masks in them what the job knows to be secret.
    fn arguments(&mut self, mut args: Arguments) -> Result<Arguments, Error> {
        self.seen.learn(&args.clues);
        let Kept(Stored { value: Some(value), clipped, .. }) = &args.kept else { return Ok(args) };
        let was_clipped = *clipped == Some(true);
        if !self.seen.concerns_arguments(value.as_str(), was_clipped) {
            return Ok(args);
        }
        let stored = document(value.as_str())?;
        let Some(masked) =
            self.seen.arguments(&args.tool, stored.root(), was_clipped, self.max_event_bytes)
        else {
            return Ok(args);
        };
        let raw_digest = args.kept.0.digest;
        args.kept = Kept::masked_json(&masked)?;
        args.kept.0.clipped = Some(was_clipped || masked.clipped());
        if !args.is_whole {
            (args.kept.0.digest, args.kept.0.is_digest_masked) = (raw_digest, false);
        }
        args.obscured = Some(args.obscured == Some(true) || masked.obscured());
        Ok(args)
    }

    /// As [`arguments`](Self::arguments), for the call itself.
    pub(crate) fn call(&mut self, id: &str, args: Arguments) -> Result<Arguments, Error> {
        let before = args.kept.0.digest;
        let args = self.arguments(args)?;
        self.seen.note_call(id, &args.clues);
        if args.kept.0.digest != before {
            self.changed_digests.truncate(MAX_CHANGED_DIGESTS - 1);
            self.changed_digests.push_front([before, args.kept.0.digest]);
        }
        Ok(args)
    }

    /// The digest of approved arguments. It must equal their call's digest, even if the job has
    /// learnt more secrets since that call.
    pub(crate) fn approved(&mut self, args: Arguments) -> Result<Kept, Error> {
        match self.changed_digests.iter().find(|[before, _]| *before == args.kept.0.digest) {
            Some(&[_, digest]) => {
                Ok(Kept(Stored { digest, is_digest_masked: true, ..Stored::default() }))
            }
            None => Ok(self.arguments(args)?.kept),
        }
    }

    /// Learns from a user's message. If the message is a single `word` that is a known password, it
    /// is masked first, because its digest would let a reader guess the password.
    pub(crate) fn message(&mut self, text: Kept, clues: &Clues, word: Option<&str>) -> Kept {
        self.seen.learn(clues);
        let masked = word.and_then(|word| self.seen.text(word, false, usize::MAX));
        masked.map_or(text, |masked| Kept::masked_text(masked.as_str()).split().0)
    }

    /// Masks the result of the call with this id, if that call asked for a secret.
    pub(crate) fn result(&mut self, id: &str, clues: &Clues, data: &mut EventData) {
        self.seen.learn(clues);
        self.seen.note_result(clues);
        if !self.seen.expects(id) {
            return;
        }
        let max_bytes = self.max_event_bytes;
        data.revise(|field| {
            let stored = document(field.value.as_str()).ok().filter(|_| field.has_digest)?;
            let root = stored.root();
            match root.as_str() {
                Some(text) => self
                    .seen
                    .result(id, &text, field.clipped, max_bytes)
                    .map(|masked| revised_text(&field, &masked)),
                None => revised_json(
                    &field,
                    &self.seen.result_json(id, root, field.clipped, max_bytes)?,
                ),
            }
        });
    }

    /// Masks remembered secrets in each of the host's texts in an event.
    pub(crate) fn revise(&self, data: &mut EventData) {
        if self.seen.is_empty() {
            return;
        }
        data.revise(|field| {
            if !self.seen.concerns(field.value.as_str(), field.clipped) {
                return None;
            }
            let stored = document(field.value.as_str()).ok()?;
            let Some(text) = stored.root().as_str() else {
                return revised_json(
                    &field,
                    &self.seen.json(stored.root(), field.clipped, self.max_event_bytes)?,
                );
            };
            let max_bytes = match field.name {
                "excerpt" => EXCERPT_BYTES,
                _ if field.has_digest => self.max_event_bytes,
                _ => LABEL_BYTES,
            };
            self.seen
                .text(&text, field.clipped, max_bytes)
                .map(|masked| revised_text(&field, &masked))
        });
    }

    /// The detail of an audit entry, with remembered secrets masked.
    pub(crate) fn detail<'a>(&self, detail: Document<'a>) -> Result<Document<'a>, Error> {
        match self.seen.json(detail.root(), false, usize::MAX) {
            Some(masked) => Ok(Document::of(&parsed(&masked)?.root())?),
            None => Ok(detail),
        }
    }
}

fn revised_text(field: &HostText<'_>, masked: &Redacted<'_>) -> Stored {
    revised(field, Kept::masked_text(masked.as_str()), masked.clipped())
}

fn revised_json(field: &HostText<'_>, masked: &RedactedJson) -> Option<Stored> {
    Some(revised(field, Kept::masked_json(masked).ok()?, masked.clipped()))
}

/// A masked value gets a new digest. A clipped one keeps its raw digest, because the missing part
/// keeps a reader from guessing the secret.
fn revised(field: &HostText<'_>, Kept(masked): Kept, clipped: bool) -> Stored {
    let clipped = clipped.then_some(true);
    match field.has_digest && !field.clipped {
        true => Stored { clipped, ..masked },
        false => Stored { value: masked.value, clipped, ..Stored::default() },
    }
}
