//! Redacts a JSON value and fits it into a size, keeping its structure.

mod container;

use std::borrow::Cow;

use evidence_bundle_format::mask;
use evidence_canonical_json::{Canonical, Document, Kind, Value};

use crate::clues::Clues;
use crate::mask::Notes;
use crate::place::Place;
use crate::search::{self, MAX_ESCAPE_BYTES, MAX_SHRINKAGE, Search};
use crate::squeeze;

/// Containers nest no deeper than this. What is deeper is stored as its text.
const MAX_DEPTH: usize = 64;
/// The budget of a value that is written whole.
const UNLIMITED: usize = usize::MAX;
/// The smallest value, `""`, `[]` or `{}`.
const EMPTY: usize = 2;

/// A JSON value with its secrets masked, within a size limit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RedactedJson {
    json: String,
    pub(crate) notes: Notes,
    squeezed: bool,
}

impl RedactedJson {
    /// Compact JSON, with canonical strings and numbers, and keys in the order written.
    pub fn as_json(&self) -> &str {
        &self.json
    }

    /// Whether any string, key, array or object was cut short, or a command's repeats counted.
    pub fn clipped(&self) -> bool {
        self.notes.clipped || self.squeezed
    }

    /// Whether all but the secrets can be read back. That holds also where repeats were counted.
    pub fn is_whole(&self) -> bool {
        !self.notes.clipped
    }

    /// Whether these are arguments with a command that cannot be read whole: some of it was cut,
    /// or a mask may hide what runs.
    pub fn obscured(&self) -> bool {
        self.notes.obscured
    }

    /// What the job should remember of this value.
    pub fn clues(&self) -> &Clues {
        &self.notes.clues
    }

    /// As [`Redacted::guessable`](crate::Redacted::guessable).
    pub fn guessable(&self) -> bool {
        self.notes.guessable
    }
}

/// Masks the secrets in `value`, then clips its longest parts until it fits `max_bytes`.
pub(crate) fn redact(
    search: &dyn Search,
    value: Value<'_>,
    place: Place<'_>,
    max_bytes: usize,
) -> RedactedJson {
    let write = |budget| {
        let mut writer = Writer { search, notes: Notes::default(), squeezed: false };
        let mut json = String::with_capacity(value.source().len().min(max_bytes));
        writer.value(value, place, 0, budget, &mut json);
        RedactedJson { json, notes: writer.notes, squeezed: writer.squeezed }
    };
    // Budgets are shared out by the size of the source, which masks and spacing distort. So
    // whatever might fit is first tried whole.
    let whole = (value.source().len() / 2 <= max_bytes).then(|| write(UNLIMITED));
    whole
        .filter(|whole| whole.json.len() <= max_bytes)
        .unwrap_or_else(|| write(max_bytes.max(EMPTY)))
}

struct Writer<'r> {
    search: &'r dyn Search,
    notes: Notes,
    /// Whether a command's repeats were counted.
    squeezed: bool,
}

impl Writer<'_> {
    /// Appends at most `budget` bytes, which is at least [`EMPTY`].
    fn value(
        &mut self,
        value: Value<'_>,
        place: Place<'_>,
        depth: usize,
        budget: usize,
        out: &mut String,
    ) {
        match value.kind() {
            Kind::Array | Kind::Object if depth < MAX_DEPTH => {
                self.container(value, place, depth, budget, out);
            }
            Kind::Array | Kind::Object => {
                let mut flat = place;
                flat.role = place.role.flattened();
                self.text(value.source(), None, flat, budget, out);
            }
            Kind::String => {
                let text = self.start_of(value, if place.is_run() { UNLIMITED } else { budget });
                self.text(&text, Some(value), place, budget, out);
            }
            Kind::Number | Kind::Bool | Kind::Null => self.scalar(value, place, budget, out),
        }
    }

    fn scalar(&mut self, value: Value<'_>, place: Place<'_>, budget: usize, out: &mut String) {
        let (start, source) = (out.len(), value.source());
        value.write_canonical(out);
        let is_number = value.kind() == Kind::Number;
        let is_integer = is_number && !source.contains(['.', 'e', 'E']);
        let loses_digits = is_integer && source != "-0" && out[start..] != *source;
        let is_secret = is_number && self.search.hides_number(source, place);
        if is_secret || loses_digits || out.len() - start > budget {
            out.truncate(start);
            self.notes.guessable |= is_secret;
            self.text(
                if is_secret { mask::PLAIN } else { source },
                None,
                Place::default(),
                budget,
                out,
            );
        }
    }

    /// The text of a string, or of a huge one as much as is read to fill `budget`.
    fn start_of<'a>(&self, string: Value<'a>, budget: usize) -> Cow<'a, str> {
        let source = string.source();
        let start = (source.len() > budget).then(|| {
            let read = budget.saturating_add(MAX_SHRINKAGE + self.search.lookahead() + 2);
            let cut = read.saturating_mul(MAX_ESCAPE_BYTES);
            // A cut inside an escape does not parse, so try the next few places.
            (cut..source.len()).take(MAX_ESCAPE_BYTES).find_map(|cut| {
                let document = Document::parse(format!("{}\"", source.get(..cut)?)).ok()?;
                Some(document.root().as_str()?.into_owned().into())
            })
        });
        start.flatten().or_else(|| string.as_str()).unwrap_or_default()
    }

    /// Appends `text` as a string, and says whether that changed it. If not, `original` is written
    /// in its place, which keeps any lone surrogates.
    fn text(
        &mut self,
        text: &str,
        original: Option<Value<'_>>,
        place: Place<'_>,
        budget: usize,
        out: &mut String,
    ) -> bool {
        // The end of a command matters as much as its start, so all of it is read.
        let limit = if place.is_run() { UNLIMITED } else { budget - EMPTY };
        let mut redacted = search::redact(self.search, text, place, limit);
        self.notes.guessable |= redacted.guessable();
        self.notes.clipped |= redacted.clipped();
        self.notes.obscured |= redacted.notes.obscured;
        self.notes.clues.extend(std::mem::take(&mut redacted.notes.clues));
        let (start, mut kept) = (out.len(), redacted.as_str());
        let changed = kept != text;
        match original {
            Some(original) if !changed => original.write_canonical(out),
            _ => kept.write_canonical(out),
        }
        if out.len() - start <= budget {
            return changed;
        }
        out.truncate(start);
        let fitting = |text: &str| fitting_escaped(text, budget - EMPTY);
        let (squeezed, mut is_whole) = (
            place.is_run().then(|| {
                squeeze::squeeze(kept, budget - EMPTY, |text| fitting(text) == text.len())
            }),
            false,
        );
        if let Some((text, whole)) = &squeezed {
            (kept, is_whole) = (text, *whole);
        }
        mask::clip(kept, fitting(kept)).write_canonical(out);
        self.squeezed |= is_whole;
        self.notes.clipped |= !is_whole;
        self.notes.obscured |= !is_whole && place.is_run();
        true
    }
}

/// How many bytes of `text` take at most `budget` once escaped.
fn fitting_escaped(text: &str, budget: usize) -> usize {
    let mut size = 0;
    let fits = |byte: &u8| {
        size += match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 2,
            ..0x20 => 6,
            _ => 1,
        };
        size <= budget
    };
    text.bytes().take_while(fits).count()
}
