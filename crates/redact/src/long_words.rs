//! Finds the few long words in a text, with no branch for each short one.

use std::ops::Range;

use wide::u8x16;

use crate::lines::{block_at, in_word, skip};

/// A shorter word is not reported.
pub(crate) const MIN_BYTES: usize = 20;
const BLOCK: usize = 64;
/// Blocks overlap, so that the start of any long word lies whole in one.
const STEP: usize = BLOCK - MIN_BYTES + 1;

/// Reports each run of at least [`MIN_BYTES`] letters, digits, `-` and `_`.
pub(crate) fn each(text: &[u8], mut found: impl FnMut(Range<usize>)) {
    let (mut at, mut padded) = (0, [0; BLOCK]);
    while at + MIN_BYTES <= text.len() {
        match first_run(block_at(text, at, &mut padded)).map(|offset| at + offset) {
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
    let mut runs = 0;
    for (index, bytes) in block.as_chunks().0.iter().enumerate() {
        let bytes = u8x16::from_array(*bytes);
        let is_letter = within(bytes | u8x16::splat(0x20), b'a', b'z');
        let is_joiner = bytes.simd_eq(u8x16::splat(b'-')) | bytes.simd_eq(u8x16::splat(b'_'));
        let in_word = is_letter | within(bytes, b'0', b'9') | is_joiner;
        runs |= u64::from(in_word.to_bitmask()) << (16 * index);
    }
    // A bit stays if 2 in a row start there, then 4, 8, 16 and 20.
    for shift in [1, 2, 4, 8, 4] {
        runs &= runs >> shift;
    }
    (runs != 0).then(|| runs.trailing_zeros() as usize)
}

#[inline]
fn within(bytes: u8x16, first: u8, last: u8) -> u8x16 {
    let offset = bytes - u8x16::splat(first);
    offset.min(u8x16::splat(last - first)).simd_eq(offset)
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
