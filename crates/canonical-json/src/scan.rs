//! Finding the bytes that are special inside a string: quotes, backslashes and control characters.
//!
//! Logs are mostly long strings, so this is where the time goes, and it looks at a block at a time.

use wide::u8x16;

const LANES: usize = 16;
const BLOCK: usize = 2 * LANES;
/// The bytes that one word of bits can describe.
pub(crate) const STRETCH: usize = 2 * BLOCK;
/// Room to copy a whole stretch from anywhere in the first.
pub(crate) const WINDOW: usize = 2 * STRETCH;

fn is_special(byte: &u8) -> bool {
    matches!(byte, b'"' | b'\\' | ..0x20)
}

#[inline]
fn equal(lanes: u8x16, byte: u8) -> u8x16 {
    lanes.simd_eq(u8x16::splat(byte))
}

#[inline]
fn special(lanes: u8x16) -> u8x16 {
    equal(lanes, b'"') | equal(lanes, b'\\') | lanes.min(u8x16::splat(0x1f)).simd_eq(lanes)
}

/// A bit for each byte of `block` that passes `test`.
#[inline]
fn mask(block: &[u8; BLOCK], test: impl Fn(u8x16) -> u8x16) -> u32 {
    let halves = block.as_chunks::<LANES>().0.iter().rev();
    halves.fold(0, |mask, half| mask << LANES | test(u8x16::from_array(*half)).to_bitmask())
}

/// The position of the next special byte at or after `from`.
#[inline]
pub(crate) fn find_special(bytes: &[u8], mut from: usize) -> Option<usize> {
    while let Some(block) = bytes.get(from..)?.first_chunk() {
        match mask(block, special) {
            0 => from += BLOCK,
            found => return Some(from + found.trailing_zeros() as usize),
        }
    }
    bytes[from..].iter().position(is_special).map(|offset| from + offset)
}

/// Like [`find_special`], but it may pass over `\n`, `\t`, `\r` and `\"`, which are nearly all escapes.
/// It stops at an escaped backslash, so each backslash that it passes does start an escape.
#[inline]
pub(crate) fn find_unusual(bytes: &[u8], mut from: usize) -> Option<usize> {
    let is_usual = |it| equal(it, b'n') | equal(it, b't') | equal(it, b'r') | equal(it, b'"');
    // 1 if the first byte is the letter of an escape that began in the block before.
    let mut carried = 0;
    while let Some(block) = bytes.get(from..)?.first_chunk()
        && let Some(following) = bytes[from + 1..].first_chunk()
    {
        let usual = mask(block, |lanes| equal(lanes, b'\\')) & mask(following, is_usual);
        match mask(block, special) & !(usual | usual << 1 | carried) {
            0 => (from, carried) = (from + BLOCK, usual >> (BLOCK - 1)),
            found => return Some(from + found.trailing_zeros() as usize),
        }
    }
    find_special(bytes, from + carried as usize)
}

/// A bit for each backslash in the window's first stretch.
#[inline]
pub(crate) fn backslashes(window: &[u8; WINDOW]) -> u64 {
    let blocks = window[..STRETCH].as_chunks().0.iter().rev();
    blocks.fold(0, |bits, block| bits << BLOCK | u64::from(mask(block, |it| equal(it, b'\\'))))
}

/// Copies `text` up to its first special byte, and gives the rest.
#[inline(always)]
pub(crate) fn copy_to_special<'a>(mut text: &'a str, out: &mut String) -> &'a str {
    // Copying a whole block and taking some back is quicker than a copy of varying length.
    while let Some(whole) = text.get(..BLOCK)
        && let Some(block) = whole.as_bytes().first_chunk()
    {
        out.push_str(whole);
        let plain = mask(block, special).trailing_zeros() as usize;
        text = &text[plain..];
        if plain < BLOCK {
            out.truncate(out.len() - (BLOCK - plain));
            return text;
        }
    }
    let (plain, rest) = text.split_at(find_special(text.as_bytes(), 0).unwrap_or(text.len()));
    out.push_str(plain);
    rest
}
