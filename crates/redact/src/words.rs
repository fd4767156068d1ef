//! Tells text that people wrote from text that a machine drew.
//!
//! Nothing is masked for looking random alone. These tests only settle what a rule has found.

/// A set of lower-case words.
pub(crate) struct WordList {
    /// Separated by single spaces.
    words: &'static str,
    /// For each first letter, a bit for each length that a word has. It rules out most other words.
    lengths: [u32; 32],
}

impl WordList {
    pub(crate) const fn new(words: &'static str) -> Self {
        let (bytes, mut lengths) = (words.as_bytes(), [0; 32]);
        let (mut start, mut end) = (0, 0);
        while end <= bytes.len() {
            if end == bytes.len() || bytes[end] == b' ' {
                lengths[bytes[start] as usize % 32] |= 1 << ((end - start) % 32);
                start = end + 1;
            }
            end += 1;
        }
        Self { words, lengths }
    }

    /// Whether `word` is listed, in any letter case.
    pub(crate) fn has(&self, word: &[u8]) -> bool {
        let Some(&first) = word.first() else { return false };
        let list = self.words.as_bytes();
        self.lengths[usize::from(first) % 32] >> (word.len() % 32) & 1 == 1
            && memchr::memchr_iter(first.to_ascii_lowercase(), list).any(|at| {
                list.get(at + word.len()).is_none_or(|next| *next == b' ')
                    && list[..at].last().is_none_or(|last| *last == b' ')
                    && list[at..].get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word))
            })
    }

    #[cfg(test)]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static str> {
        self.words.split(' ')
    }

    /// Whether the last of the [`words`] of `text` is listed.
    pub(crate) fn has_last_word_of(&self, text: &[u8]) -> bool {
        words(text).last().is_some_and(|word| self.has(word))
    }

    /// Whether any of the [`words`] of `text` is listed.
    pub(crate) fn has_word_of(&self, text: &[u8]) -> bool {
        words(text).any(|word| self.has(word))
    }
}

/// The runs of letters in a text, split at changes of case: `AWSSecret_key2` has three.
pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[rest.iter().position(u8::is_ascii_alphabetic)?..];
        let upper = rest.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
        let lower = rest[upper..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        let length = if upper > 1 && lower > 0 { upper - 1 } else { upper + lower };
        rest.split_off(..length)
    })
}

/// Whether a text reads as words, like `task-runner-v2` or `getUserName`.
pub(crate) fn is_wordy(text: &[u8]) -> bool {
    let mixed_case = has(text, u8::is_ascii_lowercase) && has(text, u8::is_ascii_uppercase);
    let is_plain_part = |part: &[u8]| {
        part.len() <= 12
            && (part.iter().all(u8::is_ascii_lowercase) || part.iter().all(u8::is_ascii_uppercase))
    };
    let (mut letters, mut readable, mut switches) = (0, 0, 0);
    for part in text.split(|byte| !byte.is_ascii_alphanumeric()) {
        let pairs = part.array_windows();
        switches += pairs.filter(|[a, b]| a.is_ascii_digit() != b.is_ascii_digit()).count();
        for word in words(part) {
            letters += word.len();
            let shouted = mixed_case && word.last().is_some_and(u8::is_ascii_uppercase);
            if is_plain_part(part) || (!shouted && is_pronounceable(word)) {
                readable += word.len();
            }
        }
    }
    readable * 3 >= letters * 2 && letters > 0 && switches <= 2 + text.len() / 16
}

/// Whether every part of a text is a word or a number. One random text in a thousand is
/// [wordy](is_wordy), so this stricter test is used where a mistake would leak a key.
pub(crate) fn is_all_words(text: &[u8]) -> bool {
    let is_words = |part: &[u8]| {
        let letters =
            &part[..part.iter().rposition(u8::is_ascii_alphabetic).map_or(0, |at| at + 1)];
        let is_plain = letters.len() <= 12 && words(letters).count() <= 1;
        let is_camel =
            || words(letters).all(|word| is_pronounceable(word) && word[1].is_ascii_lowercase());
        part.len() <= 3 || (!has(letters, u8::is_ascii_digit) && (is_plain || is_camel()))
    };
    is_wordy(text) && text.split(|byte| !byte.is_ascii_alphanumeric()).all(is_words)
}

fn is_pronounceable(word: &[u8]) -> bool {
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    (3..=20).contains(&word.len())
        && has(word, is_vowel)
        && word.split(is_vowel).all(|consonants| consonants.len() <= 4)
}

/// Whether a text could have been drawn at random: no spaces, and no words.
pub(crate) fn is_random(text: &[u8]) -> bool {
    text.iter().all(u8::is_ascii_graphic) && has(text, u8::is_ascii_alphabetic) && !is_wordy(text)
}

/// Whether a text only stands in for a value, like `****` or `xxxx-xxxx`.
pub(crate) fn is_filler(text: &[u8]) -> bool {
    text.iter().all(|byte| b"xX*.-_#? ".contains(byte) || "•●…".as_bytes().contains(byte))
}

pub(crate) fn has(text: &[u8], class: impl Fn(&u8) -> bool) -> bool {
    text.iter().any(class)
}
