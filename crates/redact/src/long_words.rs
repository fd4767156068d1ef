//! Finds the few long words in a text, with no branch for each short one.

use std::ops::Range;

use wide::u8x16;

use crate::lines::block_at;

/// A shorter word is not reported.
const MIN_BYTES: usize = 16;
const BLOCK: usize = 64;

/// Reports each run of at least [`MIN_BYTES`] letters, digits, `-` and `_`.
pub(crate) fn each(text: &[u8], mut found: impl FnMut(Range<usize>)) {
    // `carried` counts the bytes of a word that the block before has left open.
    let (mut carried, mut padded) = (0, [0; BLOCK]);
    for start in (0..=text.len()).step_by(BLOCK) {
        let bits = word_bits(block_at(text, start, &mut padded));
        let first = bits.trailing_ones() as usize;
        if first == BLOCK {
            carried += BLOCK;
            continue;
        }
        if carried + first >= MIN_BYTES {
            found(start - carried..start + first);
        }
        // A bit stays if 2 in a row start there, then 4, 8 and 16.
        let runs = [1, 2, 4, 8].into_iter().fold(bits, |runs, shift| runs & runs >> shift);
        let mut starts = runs & !(bits << 1 | 1);
        while starts != 0 {
            let offset = starts.trailing_zeros() as usize;
            let end = offset + (bits >> offset).trailing_ones() as usize;
            if end < BLOCK {
                found(start + offset..start + end);
            }
            starts &= starts - 1;
        }
        carried = bits.leading_ones() as usize;
    }
}

/// A bit for each byte that can be in a word.
#[inline]
fn word_bits(block: &[u8; BLOCK]) -> u64 {
    let mut bits = 0;
    for (index, bytes) in block.as_chunks().0.iter().enumerate() {
        let bytes = u8x16::from_array(*bytes);
        let is_letter = within(bytes | u8x16::splat(0x20), b'a', b'z');
        let is_joiner = bytes.simd_eq(u8x16::splat(b'-')) | bytes.simd_eq(u8x16::splat(b'_'));
        let in_word = is_letter | within(bytes, b'0', b'9') | is_joiner;
        bits |= u64::from(in_word.to_bitmask()) << (16 * index);
    }
    bits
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
            (0..140).flat_map(|start| (12..150).map(move |length| (start, length)))
        {
            for end in ["", " b"] {
                let mut words = Vec::new();
                let text = " ".repeat(start) + &"a".repeat(length) + end;
                super::each(text.as_bytes(), |word| words.push(word));
                assert_eq!(words, Vec::from_iter((length >= 16).then_some(start..start + length)));
            }
        }
    }
}
