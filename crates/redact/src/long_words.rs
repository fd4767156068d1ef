//! Finds the few long words in a text, with no branch for each short one.

use std::ops::Range;

use crate::lines::{in_word, skip};

/// A shorter word is not reported.
pub(crate) const MIN_BYTES: usize = 20;
const BLOCK: usize = 64;
/// Blocks overlap, so that the start of any long word lies whole in one.
const STEP: usize = BLOCK - MIN_BYTES + 1;

/// Reports each run of at least [`MIN_BYTES`] letters, digits, `-` and `_`.
pub(crate) fn each(text: &[u8], mut found: impl FnMut(Range<usize>)) {
    let (mut at, mut padded) = (0, [0; BLOCK]);
    while at < text.len() {
        let block = text[at..].first_chunk().unwrap_or_else(|| {
            padded.fill(0);
            padded[..text.len() - at].copy_from_slice(&text[at..]);
            &padded
        });
        match first_run(block).map(|offset| at + offset) {
            Some(start) => {
                at = skip(text, start + MIN_BYTES, in_word);
                found(start..at);
            }
            None => at += STEP,
        }
    }
}

/// Where the first long word starts. The compiler tests many bytes at once.
fn first_run(block: &[u8; BLOCK]) -> Option<usize> {
    let mut flags = [0_u8; BLOCK];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
        let is_digit = byte.wrapping_sub(b'0') < 10;
        *flag = u8::from(is_letter | is_digit | (byte == b'-') | (byte == b'_'));
    }
    // Multiplying gathers eight flags into eight bits.
    let bits =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let mut runs = flags.as_chunks().0.iter().rev().fold(0, |all, eight| all << 8 | bits(eight));
    // A bit stays if 2 in a row start there, then 4, 8, 16 and 20.
    for shift in [1, 2, 4, 8, 4] {
        runs &= runs >> shift;
    }
    (runs != 0).then(|| runs.trailing_zeros() as usize)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_is_found_at_any_offset() {
        for (start, length) in
            (0..140).flat_map(|start| (15..90).map(move |length| (start, length)))
        {
            for end in ["", " b"] {
                let mut words = Vec::new();
                let text = " ".repeat(start) + &"a".repeat(length) + end;
                super::each(text.as_bytes(), |word| words.push(word));
                assert_eq!(words, Vec::from_iter((length >= 20).then_some(start..start + length)));
            }
        }
    }
}
