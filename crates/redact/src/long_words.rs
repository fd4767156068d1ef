//! Finds the few long words in a text, with no branch for each short one.

use std::ops::Range;

use wide::u8x16;

use crate::lines::{in_word, skip};

/// A shorter word is not reported.
pub(crate) const MIN_BYTES: usize = 20;
const BLOCK: usize = 64;
/// Blocks overlap, so that the start of any long word lies whole in one.
const STEP: usize = BLOCK - MIN_BYTES + 1;

/// Reports each run of at least [`MIN_BYTES`] letters, digits, `-` and `_`.
pub(crate) fn each(text: &[u8], mut found: impl FnMut(Range<usize>)) {
    let (mut at, mut padded) = (0, [0; BLOCK]);
    while at + MIN_BYTES <= text.len() {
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

/// Where the first long word starts.
fn first_run(block: &[u8; BLOCK]) -> Option<usize> {
    let in_word = |bytes: &[u8; 16]| {
        let bytes = u8x16::from_array(*bytes);
        let within = |bytes: u8x16, first: u8, last: u8| {
            bytes.max(u8x16::splat(first)).min(u8x16::splat(last)).simd_eq(bytes)
        };
        let is = |byte| bytes.simd_eq(u8x16::splat(byte));
        let is_letter = within(bytes | u8x16::splat(0x20), b'a', b'z');
        u64::from((is_letter | within(bytes, b'0', b'9') | is(b'-') | is(b'_')).to_bitmask())
    };
    let mut runs =
        block.as_chunks().0.iter().rev().fold(0, |all, bytes| all << 16 | in_word(bytes));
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
