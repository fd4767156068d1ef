//! The forms in which a host's text may enter a log. Each has passed through the redactor.

use evidence_bundle_format::SnapshotFile;
use evidence_bundle_format::schema::{Content, Fills, Stored};
use evidence_canonical_json::{CanonicalJson, Document, Kind, Text, Value, utf16_len};
use evidence_hash_chain::{Digest, Hasher};
use evidence_redact::{Redacted, RedactedJson};

use crate::Error;

/// The format's bound on an error, summary, target or reason. Names and ids get the same.
pub(crate) const LABEL_BYTES: usize = 1024;
pub(crate) const EXCERPT_BYTES: usize = 512;

/// A short text, such as a name or an error.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Label {
    pub(crate) text: String,
    clipped: bool,
    /// It is a message, and not a name or an id that other events refer to.
    is_prose: bool,
}

impl Label {
    pub(crate) fn of(redacted: &Redacted<'_>) -> Self {
        Self { text: redacted.as_str().to_owned(), clipped: redacted.clipped(), is_prose: false }
    }

    pub(crate) fn of_prose(redacted: &Redacted<'_>) -> Self {
        Self { is_prose: true, ..Self::of(redacted) }
    }

    /// A text that needs no redacting: the machine's name, a word of the price catalogue or of a log.
    pub(crate) fn own(text: &str) -> Self {
        Self { text: text.to_owned(), clipped: false, is_prose: false }
    }
}

/// Free-form JSON.
pub(crate) struct Json(Stored);

impl Json {
    pub(crate) fn of(json: &RedactedJson) -> Result<Self, Error> {
        let stored = Stored::from(CanonicalJson::of(&parsed(json)?.root()));
        Ok(Self(Stored { clipped: json.clipped().then_some(true), is_host_text: true, ..stored }))
    }

    /// The files of a snapshot, whose maker has redacted their paths.
    pub(crate) fn of_files(files: &[SnapshotFile]) -> Result<Self, Error> {
        Ok(Self(CanonicalJson::of(&Document::of(files)?.root()).into()))
    }
}

pub(crate) fn parsed(json: &RedactedJson) -> Result<Document<'_>, Error> {
    document(json.as_json())
}

pub(crate) fn document(json: &str) -> Result<Document<'_>, Error> {
    Document::parse(json).map_err(|error| Error::Json(serde::ser::Error::custom(error)))
}

/// What is kept of a prompt, a reply, arguments or a result.
#[derive(Debug, Clone, Default)]
pub(crate) struct Kept(pub(crate) Stored);

impl Kept {
    /// A text's digest and length alone.
    pub(crate) fn digest_of(text: &str) -> Self {
        let (digest, chars) = (Some(Digest::of(text)), Some(utf16_len(text) as u64));
        Self(Stored { digest, chars, ..Stored::default() })
    }

    /// A text and its redacted form, `stored`.
    pub(crate) fn text(raw: &str, stored: &str, guessable: bool, clipped: bool) -> Self {
        Self::text_from(Value::null(), raw, stored, guessable, clipped)
    }

    /// As [`text`](Self::text), for the text of `source`. A string that stays as it was is copied
    /// with its escapes, which is quicker than escaping it again.
    pub(crate) fn text_from(
        source: Value<'_>,
        raw: &str,
        stored: &str,
        guessable: bool,
        clipped: bool,
    ) -> Self {
        // A lone surrogate has been replaced in `raw`, and must be in what is stored too.
        let is_same = source.kind() == Kind::String
            && stored == raw
            && (raw.is_ascii() || !raw.contains(char::REPLACEMENT_CHARACTER));
        let value = if is_same { CanonicalJson::of(&source) } else { CanonicalJson::of(stored) };
        Self::as_text(value, stored, guessable, clipped, || Self::digest_of(raw))
    }

    /// Like [`text`](Self::text), where the raw text is the compact JSON of `raw`. That may be very
    /// long, so it is digested in pieces.
    pub(crate) fn json_as_text(
        raw: Value<'_>,
        stored: &str,
        guessable: bool,
        clipped: bool,
    ) -> Self {
        Self::as_text(CanonicalJson::of(stored), stored, guessable, clipped, || {
            let (mut hasher, mut chars) = (Hasher::default(), 0);
            raw.compact_in_pieces(|piece| {
                hasher.update(piece.as_bytes());
                chars += utf16_len(piece) as u64;
            });
            Self(Stored { digest: Some(hasher.digest()), chars: Some(chars), ..Stored::default() })
        })
    }

    fn as_text(
        value: CanonicalJson,
        stored: &str,
        guessable: bool,
        clipped: bool,
        raw_digest: impl FnOnce() -> Self,
    ) -> Self {
        let is_digest_masked = exposes_password(guessable, clipped);
        // The raw length would give away the password's.
        let Self(digest) = if is_digest_masked { Self::digest_of(stored) } else { raw_digest() };
        let (value, clipped) = (Some(value), Some(clipped));
        Self(Stored { value, clipped, is_digest_masked, is_host_text: true, ..digest })
    }

    /// A text in which a password has been masked, with the digest of that.
    pub(crate) fn masked_text(stored: &str) -> Self {
        let Self(kept) = Self::text(stored, stored, true, false);
        Self(Stored { is_host_text: false, ..kept })
    }

    /// The same for JSON.
    pub(crate) fn masked_json(redacted: &RedactedJson) -> Result<Self, Error> {
        let Self(kept) = Self::json(parsed(redacted)?.root(), redacted)?;
        Ok(Self(Stored { is_digest_masked: true, is_host_text: false, ..kept }))
    }

    /// A JSON value and its redacted form.
    pub(crate) fn json(raw: Value<'_>, redacted: &RedactedJson) -> Result<Self, Error> {
        let is_digest_masked = exposes_password(redacted.guessable(), !redacted.is_whole());
        let is_changed = redacted.as_json() != raw.source();
        let stored = is_changed.then(|| parsed(redacted)).transpose()?;
        let stored = stored.as_ref().map_or(raw, Document::root);
        let value = CanonicalJson::of(&stored);
        let digest = Some(match raw.kind() {
            Kind::Object | Kind::Array if !is_changed => Digest::of(value.as_str()),
            _ => Digest::of_value(if is_digest_masked { stored } else { raw }),
        });
        let (value, clipped) = (Some(value), Some(redacted.clipped()));
        Ok(Self(Stored {
            value,
            clipped,
            digest,
            chars: None,
            is_digest_masked,
            is_host_text: true,
        }))
    }

    /// Splits it in two. The first part has the digest and the length, and the second has the
    /// stored value.
    pub(crate) fn split(self) -> (Self, Self) {
        let Stored { value, clipped, is_host_text, .. } = self.0;
        let digest = Stored { value: None, clipped: None, ..self.0 };
        (Self(digest), Self(Stored { value, clipped, is_host_text, ..Stored::default() }))
    }
}

/// Whether the stored value is the raw one but for a password. The raw digest would then let a
/// reader try passwords offline, so the digest is taken of the masked value.
fn exposes_password(guessable: bool, clipped: bool) -> bool {
    guessable && !clipped
}

macro_rules! fills {
    ($($type:ty => $($field:ty)|*, $stored:expr;)*) => {
        $($(impl Fills<$field> for $type {
            fn stored(self) -> Stored {
                let stored: fn(Self) -> Stored = $stored;
                stored(self)
            }
        })*)*
    };
}

fills! {
    Label => Option<Text> | Value<'_>, |label| {
        let stored = CanonicalJson::of(&*label.text).into();
        Stored { clipped: label.clipped.then_some(true), is_host_text: label.is_prose, ..stored }
    };
    Json => Value<'_> | Vec<SnapshotFile>, |json| json.0;
    Kept => Content<'_>, |kept| kept.0;
}
