//! What operators and hosts add to the built-in rules: patterns and literal values.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD, Engine};
use regex::bytes::Regex;

use crate::secret::Secret;

/// Masking anything shorter would shred ordinary text, and the gaps would spell the value out.
const MIN_LITERAL_BYTES: usize = 4;
/// Every clipped text is read this much further, so a literal cannot be of any size.
const MAX_LITERAL_BYTES: usize = 64 * 1024;

/// A shorter line of a literal, or a shorter encoding of one, could turn up by chance.
const MIN_LINE_BYTES: usize = 10;
const MIN_ENCODED_BYTES: usize = 8;
/// Where the `base64` command breaks its lines.
const BASE64_LINE_BYTES: usize = 76;

/// An operator's pattern cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PatternError {
    /// It is not a regular expression, or is too big to compile.
    #[error("redaction pattern `{pattern}` is not valid: {reason}")]
    Invalid {
        /// The pattern as given.
        pattern: String,
        /// What the regex compiler said.
        reason: String,
    },
    /// It can match without consuming a character.
    #[error(
        "redaction pattern `{pattern}` can match empty text; make it need at least one character"
    )]
    MatchesEmpty {
        /// The pattern as given.
        pattern: String,
    },
}

/// A literal secret is too short or too long to register. The error does not hold the value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a literal secret must be {MIN_LITERAL_BYTES} to {MAX_LITERAL_BYTES} bytes long")]
#[non_exhaustive]
pub struct LiteralError;

/// An operator's regular expression.
pub(crate) struct Pattern(Regex);

impl Pattern {
    pub(crate) fn new(pattern: &str) -> Result<Self, PatternError> {
        let regex = Regex::new(pattern).map_err(|error| PatternError::Invalid {
            pattern: pattern.to_owned(),
            // The lines before the last only draw the pattern again.
            reason: error.to_string().lines().last().unwrap_or_default().replace("error: ", ""),
        })?;
        // Trying it on "" would miss patterns such as `\b`, which match nothing only beside text.
        let syntax = regex_syntax::ParserBuilder::new().utf8(false).build().parse(pattern);
        if syntax.is_ok_and(|syntax| syntax.properties().minimum_len() == Some(0)) {
            return Err(PatternError::MatchesEmpty { pattern: pattern.to_owned() });
        }
        Ok(Self(regex))
    }

    /// Finds each match, or only its group named `secret` if it has one.
    pub(crate) fn find(&self, text: &[u8], found: &mut Vec<Secret>) {
        let matches =
            self.0.captures_iter(text).filter_map(|all| all.name("secret").or(all.get(0)));
        found.extend(matches.map(|secret| Secret::custom(secret.range())));
    }
}

/// The values that a host has registered.
#[derive(Default)]
pub(crate) struct Literals {
    values: BTreeSet<String>,
    longest: usize,
    /// Built on first use, so that registering many values in a row stays linear.
    matcher: OnceLock<Option<AhoCorasick>>,
}

impl Literals {
    pub(crate) fn add(&mut self, literal: &str) -> Result<(), LiteralError> {
        // A value read from a file often ends in a newline that it lacks when it is used.
        let literal = literal.trim();
        if !(MIN_LITERAL_BYTES..=MAX_LITERAL_BYTES).contains(&literal.len()) {
            return Err(LiteralError);
        }
        for spelling in spellings(literal) {
            self.longest = self.longest.max(spelling.len());
            if self.values.insert(spelling) {
                self.matcher.take();
            }
        }
        Ok(())
    }

    pub(crate) fn longest(&self) -> usize {
        self.longest
    }

    pub(crate) fn find(&self, text: &[u8], found: &mut Vec<Secret>) {
        if self.values.is_empty() {
            return;
        }
        match self.matcher.get_or_init(|| AhoCorasick::new(&self.values).ok()) {
            Some(matcher) => found.extend(
                matcher.find_overlapping_iter(text).map(|value| Secret::custom(value.range())),
            ),
            // Gigabytes of literals overflow the automaton. Hide everything rather than leak.
            None => found.push(Secret::custom(0..text.len())),
        }
    }
}

/// The ways to write a value that decoding the text does not undo.
pub(crate) fn spellings(value: &str) -> impl Iterator<Item = String> {
    let escaped = value.replace('\\', r"\\").replace('"', "\\\"");
    let written = [value.to_owned(), escaped, value.replace(' ', "+")];
    // Tools put numbers between the lines of a value.
    let lines = value.lines().map(|line| line.trim().to_owned());
    let digits = value.bytes().flat_map(|byte| [byte >> 4, byte & 15]);
    let hex: String = digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect();
    // Inside longer base64, a value starts at one of three offsets in a group.
    let inner = (0..3).map(|skipped| value.as_bytes()[skipped..].as_chunks::<3>().0.as_flattened());
    let echoed = format!("{value}\n");
    let base64 = inner
        .chain([value.as_bytes(), echoed.as_bytes()])
        .map(|bytes| BASE64_STANDARD.encode(bytes));
    let mut encoded: Vec<String> = base64.collect();
    let wrapped = encoded[3..].iter().flat_map(|all| all.as_bytes().chunks(BASE64_LINE_BYTES));
    let mut others: Vec<String> =
        wrapped.map(|line| String::from_utf8_lossy(line).into_owned()).collect();
    let in_urls = encoded.iter().filter(|all| all.contains(['+', '/']));
    others.extend(in_urls.map(|all| all.replace('+', "-").replace('/', "_")));
    encoded.extend(others.into_iter().chain([hex.to_ascii_uppercase(), hex]));
    let lines = lines.filter(|line| line.len() >= MIN_LINE_BYTES);
    written
        .into_iter()
        .chain(lines)
        .chain(encoded.into_iter().filter(|it| it.len() >= MIN_ENCODED_BYTES))
}
