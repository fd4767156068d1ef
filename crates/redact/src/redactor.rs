//! The redactor: decides how much of a text to read, and runs every rule over it.

use std::fmt;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use crate::custom::{LiteralError, Literals, Pattern, PatternError};
use crate::mask::{Redacted, Secret};
use crate::role::Role;
use crate::rules;
use crate::view::View;

/// How far past a cut the rules read. What marks a secret can come after it: the `@` of a URL, or
/// the last line of a key whose first is missing. This is twice a 4,096-bit PGP key.
const LOOKAHEAD: usize = 16 * 1024;
/// How much more is read when masks have made room. Past that, text is clipped even if it fits.
const MAX_SHRINKAGE: usize = 256 * 1024;
/// The longest spelling of one byte, `\u0041`.
pub(crate) const MAX_ESCAPE_BYTES: usize = 6;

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

    /// Masks this value from now on, wherever it appears, also escaped, URL-encoded or in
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
        self.text_as(text, Role::Plain, max_bytes)
    }

    /// As [`text`](Self::text), for a string whose place in a document says something about it.
    pub(crate) fn text_as<'a>(
        &self,
        text: &'a str,
        role: Role<'_>,
        max_bytes: usize,
    ) -> Redacted<'a> {
        let lookahead = if text.len() > max_bytes { self.lookahead() } else { 0 };
        let mut reach = max_bytes;
        loop {
            let window = text.len().min(reach.saturating_add(lookahead));
            let end = if window == text.len() { window } else { reach };
            let mut secrets = self.find(&text.as_bytes()[..window]);
            role.find(&text.as_bytes()[..window], &mut secrets);
            // Clean text is full after `max_bytes`; only masks can make room for more.
            let clean = secrets.is_empty();
            let (redacted, full) = Redacted::new(text, secrets, end, max_bytes);
            if clean || full || !redacted.clipped() || reach - max_bytes >= MAX_SHRINKAGE {
                return redacted;
            }
            reach += (reach - max_bytes).max(LOOKAHEAD);
        }
    }

    /// Whether a file holds a secret. It may be text in UTF-8 or UTF-16, or any other bytes.
    pub fn finds_secret(&self, bytes: &[u8]) -> bool {
        !self.find(bytes).is_empty()
            || narrow(bytes).is_some_and(|text| !self.find(&text).is_empty())
    }

    /// The most of a text that is read to fill `max_bytes`.
    pub(crate) fn max_read(&self, max_bytes: usize) -> usize {
        max_bytes.saturating_add(MAX_SHRINKAGE + self.lookahead())
    }

    /// Whether a pattern or a literal matches.
    pub(crate) fn finds_custom(&self, text: &[u8]) -> bool {
        let mut found = Vec::new();
        self.find_custom(text, &mut found);
        !found.is_empty()
    }

    fn lookahead(&self) -> usize {
        LOOKAHEAD + MAX_ESCAPE_BYTES * self.literals().longest()
    }

    fn find(&self, raw: &[u8]) -> Vec<Secret> {
        let mut found = Vec::new();
        let plain = View::unescaped(raw);
        // Custom rules may describe the text as it is written, backslashes and all.
        if plain.is_decoded() {
            self.find_custom(raw, &mut found);
        }
        let mut in_plain = self.find_in(&plain);
        if let Some(web) = View::web_decoded(plain.text()) {
            in_plain.extend(self.find_in(&web).into_iter().map(|secret| web.locate(secret)));
        }
        found.extend(in_plain.into_iter().map(|secret| plain.locate(secret)));
        found
    }

    fn find_in(&self, view: &View<'_>) -> Vec<Secret> {
        let mut found = rules::find(view);
        self.find_custom(view.text(), &mut found);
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
