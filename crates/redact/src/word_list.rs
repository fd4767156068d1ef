//! Lists of words that cost nothing to build, and little to look a word up in.

use crate::words::{last_word, words};

/// A set of lower-case words, which is hashed at compile time into more than twice as many slots.
pub(crate) struct WordList<const SLOTS: usize = 256> {
    /// Separated by single spaces.
    words: &'static str,
    /// Where the word of each hash, or else of one just below it, starts and ends.
    slots: [(u16, u16); SLOTS],
    /// For each first letter, a bit for the length of each word. Most look-ups end here.
    lengths: [u32; 32],
}

impl<const SLOTS: usize> WordList<SLOTS> {
    pub(crate) const fn new(words: &'static str) -> Self {
        let (bytes, mut slots) = (words.as_bytes(), [(0, 0); SLOTS]);
        let (mut start, mut end, mut lengths) = (0_u16, 0_u16, [0; 32]);
        while end as usize <= bytes.len() {
            if end as usize == bytes.len() || bytes[end as usize] == b' ' {
                let word = bytes.split_at(end as usize).0.split_at(start as usize).1;
                lengths[word[0] as usize % 32] |= 1 << (word.len() % 32);
                let mut slot = hash(word) % SLOTS;
                while slots[slot].1 != 0 {
                    slot = (slot + 1) % SLOTS;
                }
                (slots[slot], start) = ((start, end), end + 1);
            }
            end += 1;
        }
        Self { words, slots, lengths }
    }

    /// Whether `word` is listed, in any letter case.
    #[inline]
    pub(crate) fn has(&self, word: &[u8]) -> bool {
        let lengths = word.first().map_or(0, |first| self.lengths[usize::from(first % 32)]);
        lengths >> (word.len() % 32) & 1 == 1 && self.has_in_slot(word)
    }

    #[inline(never)]
    fn has_in_slot(&self, word: &[u8]) -> bool {
        let mut slot = hash(word);
        loop {
            let (start, end) = self.slots[slot % SLOTS];
            let is_as_long = usize::from(end - start) == word.len();
            if end == 0
                || (is_as_long
                    && self.words.as_bytes()[start.into()..end.into()].eq_ignore_ascii_case(word))
            {
                return end != 0;
            }
            slot += 1;
        }
    }

    #[cfg(test)]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static str> {
        self.words.split(' ')
    }

    /// Whether the last of the [`words`] of `text` is listed.
    pub(crate) fn has_last_word_of(&self, text: &[u8]) -> bool {
        self.has(last_word(text))
    }

    /// Whether any of the [`words`] of `text` is listed.
    #[inline]
    pub(crate) fn has_word_of(&self, text: &[u8]) -> bool {
        words(text).any(|word| self.has(word))
    }
}

/// A slot, going by a word's length and three of its letters in any case.
#[inline]
const fn hash(word: &[u8]) -> usize {
    let [first, .., last] = word else { return 0 };
    let middle = word[word.len() / 2];
    (*first as usize % 32) * 101
        + (middle as usize % 32) * 37
        + (*last as usize % 32) * 11
        + word.len() * 59
}
