//! What the code around a word says about it.

use std::ops::Range;

use crate::lines::{bounded, in_word};
use crate::words::is_wordy;

/// How far from a word, and at how many of its places, its use is looked for.
const REACH: usize = 4096;
const MAX_PLACES: usize = 16;
/// A name such as `AWS4Auth` reads as random, but a longer one has words.
const MAX_ABBREVIATED_BYTES: usize = 11;

/// Whether the text near `word` calls, imports or defines it, which shows it to be a name.
pub(crate) fn is_used_as_code(text: &[u8], word: &Range<usize>) -> bool {
    let (name, near) = (&text[word.clone()], bounded(text, word.end, REACH));
    let near = &near[word.start.saturating_sub(REACH)..];
    let is_use = |at: usize| match (&near[..at], &near[at + name.len()..]) {
        ([.., byte], _) | (_, [byte, ..]) if in_word(byte) => false,
        (_, [b'(', ..]) => true,
        (before, _) => {
            ["import ", "class ", "const "].iter().any(|it| before.ends_with(it.as_bytes()))
        }
    };
    name.first().is_some_and(u8::is_ascii_alphabetic)
        && name.iter().all(in_word)
        && (name.len() <= MAX_ABBREVIATED_BYTES || is_wordy(name))
        && memchr::memmem::find_iter(near, name).take(MAX_PLACES).any(is_use)
}
