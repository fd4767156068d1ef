//! The redactor: the built-in rules, with what operators and hosts add to them.

use std::fmt;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use evidence_bundle_format::mask;
use evidence_canonical_json::Value;

use crate::clues::Clues;
use crate::custom::{LiteralError, Literals, Pattern, PatternError};
use crate::json::{self, RedactedJson};
use crate::judge::stand_ins;
use crate::mask::Redacted;
use crate::place::Place;
use crate::rules::{self, Scope};
use crate::search::{self, LOOKAHEAD, MAX_ESCAPE_BYTES, MAX_SHRINKAGE, Search};
use crate::secret::Secret;
use crate::view::View;
use crate::word_list::WordList;
use crate::{asked, reveal, role};

/// The extensions of source code and its documentation, where examples stand beside secrets.
const SOURCES: WordList = WordList::new(
    "py pyi js mjs cjs jsx ts tsx rs go java kt scala cs c h cc cpp m swift rb php md rst adoc",
);

/// Finds and masks secrets. The default has the built-in rules and costs nothing to build.
#[derive(Default)]
pub struct Redactor {
    patterns: Vec<Pattern>,
    literals: RwLock<Literals>,
}

impl Redactor {
    /// The built-in rules and an operator's own regular expressions.
    ///
    /// A match is masked whole, unless the pattern has a group named `secret`.
    ///
    /// # Errors
    ///
    /// Names the first pattern that does not compile or that can match empty text.
    pub fn with_patterns(patterns: &[String]) -> Result<Self, PatternError> {
        let patterns = patterns.iter().map(|pattern| Pattern::new(pattern));
        Ok(Self { patterns: patterns.collect::<Result<_, _>>()?, ..Self::default() })
    }

    /// Masks this value from now on, wherever it appears, also escaped, URL-encoded, in hex or in
    /// base64.
    ///
    /// # Errors
    ///
    /// Refuses a value shorter than 4 bytes or longer than 64 KiB, surrounding white space aside.
    pub fn add_secret(&self, literal: &str) -> Result<(), LiteralError> {
        self.literals.write().unwrap_or_else(PoisonError::into_inner).add(literal)
    }

    /// Masks the secrets in `text`, then clips it to `max_bytes` on a character boundary.
    ///
    /// The cost follows `max_bytes`, not the length of `text`.
    pub fn text<'a>(&self, text: &'a str, max_bytes: usize) -> Redacted<'a> {
        search::redact(self, text, Place::default(), max_bytes)
    }

    /// As [`text`](Self::text), for an id, a name or a path. Such a text is often a prefix and a
    /// random word, so that alone does not make it a secret.
    pub fn identifier<'a>(&self, text: &'a str, max_bytes: usize) -> Redacted<'a> {
        search::redact(self, text, Place::id(), max_bytes)
    }

    /// The secrets in the first 256 KiB of a text that will not be stored.
    pub fn clues_in(&self, text: &str) -> Clues {
        self.text(text, MAX_SHRINKAGE).notes.clues
    }

    /// Masks the secrets in a JSON value, then clips its longest parts until it fits `max_bytes`.
    ///
    /// Besides what [`text`](Self::text) finds in each string and key, this masks values under
    /// telling keys, in `name`/`value` records, in header pairs and after flags in a list.
    ///
    /// So that all of the result is hashed and any reader can parse it, `__proto__` is renamed, an
    /// integer that a double cannot hold becomes a string, and so does what is nested more than 64
    /// deep. A changed key that would repeat another gets a suffix such as `#2`. No JSON is shorter
    /// than `""`, so a `max_bytes` below 2 counts as 2.
    pub fn json(&self, value: Value<'_>, max_bytes: usize) -> RedactedJson {
        json::redact(self, value, Place::default(), max_bytes)
    }

    /// As [`json`](Self::json), for the arguments of a call to `tool`, which are read as code.
    ///
    /// No mask covers what reads as a command, and a command gets room before other arguments do.
    /// Where one still cannot be read whole, the result is [obscured](RedactedJson::obscured).
    pub fn arguments(&self, tool: &str, args: Value<'_>, max_bytes: usize) -> RedactedJson {
        let place = Place::arguments(tool, args);
        let mut redacted = json::redact(self, args, place, max_bytes);
        let notes = &mut redacted.notes;
        notes.clues.reveals = asked::by_arguments(tool, args, place);
        notes.clues.polls = asked::polls(tool);
        notes.clues.awaits_password = !notes.guessable && role::selects_password(args);
        redacted
    }

    /// As [`json`](Self::json), for a person's answer. `question` is the arguments of the call that
    /// asked. If they ask for a secret, any value in the answer that is not a word is one.
    pub fn answer(&self, question: Value<'_>, answer: Value<'_>, max_bytes: usize) -> RedactedJson {
        let mut place = Place::default();
        place.role = role::of_answer(question);
        json::redact(self, answer, place, max_bytes)
    }

    /// Whether a file holds a secret. It may be text in UTF-8 or UTF-16, or any other bytes.
    pub fn finds_secret(&self, bytes: &[u8]) -> bool {
        self.finds_secret_in_file("", bytes)
    }

    /// As [`finds_secret`](Self::finds_secret), going also by the file's name. A key file is secret
    /// whatever it holds, and in source code an example such as `password="secret"` is not.
    pub fn finds_secret_in_file(&self, path: &str, bytes: &[u8]) -> bool {
        let is_source =
            path.rsplit_once('.').is_some_and(|(_, extension)| SOURCES.has(extension.as_bytes()));
        let is_key_file = reveal::is_key_file(path.as_bytes());
        let holds_secret = |text: &[u8]| {
            let is_example = |secret: &Secret| {
                is_source && !secret.is_custom && stand_ins::is_example(&text[secret.range.clone()])
            };
            let mut is_key = false;
            if is_key_file {
                reveal::Reveals::Surely.find(text, |_| is_key = true);
            }
            is_key || !self.find(text, Scope::All).iter().all(is_example)
        };
        holds_secret(bytes) || narrow(bytes).is_some_and(|text| holds_secret(&text))
    }

    /// Whether a text that has been redacted before holds something that is beyond doubt a secret:
    /// a match of a pattern or a literal, a provider's token or a private key.
    pub fn finds_sure_secret(&self, mut stored: &str) -> bool {
        // A pattern such as `badge \S+` would take a mask for a secret.
        loop {
            let (before, _, after) = mask::split(stored).unwrap_or((stored, "", ""));
            if !self.find(before.as_bytes(), Scope::Sure).is_empty() {
                return true;
            }
            if after.is_empty() {
                return false;
            }
            stored = after;
        }
    }

    fn find(&self, raw: &[u8], scope: Scope) -> Vec<Secret> {
        let mut found = Vec::new();
        if rules::is_too_short(raw) {
            self.find_custom(raw, &mut found);
            return found;
        }
        let in_view = |view: &View<'_>, found: &mut Vec<Secret>| {
            found.extend(rules::find(view, scope));
            self.find_custom(view.text(), found);
        };
        View::unescaped(raw)
            .search(raw, &mut found, in_view, |raw, found| self.find_custom(raw, found));
        found
    }

    fn find_custom(&self, text: &[u8], found: &mut Vec<Secret>) {
        self.literals().find(text, found);
        for pattern in &self.patterns {
            pattern.find(text, found);
        }
    }

    fn literals(&self) -> RwLockReadGuard<'_, Literals> {
        self.literals.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Search for Redactor {
    fn secrets(&self, text: &[u8], place: Place<'_>) -> Vec<Secret> {
        let mut found = self.find(text, if place.is_id { Scope::Id } else { Scope::All });
        place.role.find(text, &mut found);
        found
    }

    fn hides_number(&self, digits: &str, place: Place<'_>) -> bool {
        let mut found = Vec::new();
        self.find_custom(digits.as_bytes(), &mut found);
        place.role.hides_number(digits) || !found.is_empty()
    }

    fn lookahead(&self) -> usize {
        LOOKAHEAD + MAX_ESCAPE_BYTES * self.literals().longest()
    }
}

/// Shows a count only: a pattern can be as secret as a literal.
impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").field("patterns", &self.patterns.len()).finish_non_exhaustive()
    }
}

/// Wide text as UTF-8. Without a byte-order mark, dropping the zero bytes recovers the ASCII.
fn narrow(bytes: &[u8]) -> Option<Vec<u8>> {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        _ if !bytes.contains(&0) => return None,
        [0xff, 0xfe, a, b, ..] if [*a, *b] != [0, 0] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return Some(bytes.iter().copied().filter(|&byte| byte != 0).collect()),
    };
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    Some(String::from_utf16_lossy(&units).into_bytes())
}
