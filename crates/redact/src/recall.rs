//! A set of values that is cheap to add to and to search a text for, in any common encoding.
//!
//! A job can add a value with every event, and an automaton would have to be built again each time.

use std::collections::BTreeSet;
use std::ops::{Bound, Range};

use crate::custom::spellings;

/// No spelling is shorter.
pub(crate) const MIN_BYTES: usize = 8;
/// Spellings are looked up by pieces of this length.
const PIECE_BYTES: usize = 4;
/// Every spelling has a piece at each of this many offsets, so one place in as many is tested.
const STRIDE: usize = MIN_BYTES - PIECE_BYTES + 1;
const HASH_BITS: u32 = 15;

pub(crate) struct Values {
    spellings: BTreeSet<Box<[u8]>>,
    /// For the hash of each of the first pieces of a spelling, a bit for that piece's offset.
    offsets: Box<[u8; 1 << HASH_BITS]>,
    /// The length of all the spellings together.
    pub(crate) bytes: usize,
    /// Whether some value changes each time that it is quoted.
    pub(crate) has_quotes: bool,
}

impl Default for Values {
    fn default() -> Self {
        Self { spellings: BTreeSet::new(), offsets: Box::new([0; _]), bytes: 0, has_quotes: false }
    }
}

impl Values {
    pub(crate) fn contains(&self, value: &str) -> bool {
        self.spellings.contains(value.as_bytes())
    }

    pub(crate) fn add(&mut self, value: &str) {
        self.has_quotes |= value.contains(['"', '\'', '\\']);
        for spelling in spellings(value).map(String::into_bytes).filter(|it| it.len() >= MIN_BYTES)
        {
            for (offset, piece) in spelling.array_windows().take(STRIDE).enumerate() {
                self.offsets[hash(*piece)] |= 1 << offset;
            }
            let length = spelling.len();
            self.bytes += usize::from(self.spellings.insert(spelling.into())) * length;
        }
    }

    /// Reports each place where a value stands.
    pub(crate) fn find(&self, text: &[u8], found: &mut impl FnMut(Range<usize>)) {
        for (index, &[a, b, c, d, _]) in text.as_chunks::<STRIDE>().0.iter().enumerate() {
            if self.offsets[hash([a, b, c, d])] != 0 {
                self.find_around(text, index * STRIDE, found);
            }
        }
        self.find_around(text, text.len() / STRIDE * STRIDE, found);
    }

    /// Reports the values that have one of their first pieces at `at`.
    #[inline(never)]
    fn find_around(&self, text: &[u8], at: usize, found: &mut impl FnMut(Range<usize>)) {
        for start in at.saturating_sub(STRIDE - 1)..=at {
            if self.may_start(&text[start..])
                && let Some(length) = self.longest_at(&text[start..])
            {
                found(start..start + length);
            }
        }
    }

    /// Whether each of the first pieces of `text` is at the same offset in some spelling.
    fn may_start(&self, text: &[u8]) -> bool {
        let mut pieces = text.array_windows().take(STRIDE).enumerate();
        pieces.all(|(offset, piece)| self.offsets[hash(*piece)] >> offset & 1 == 1)
    }

    /// The length of the longest spelling that `text` starts with.
    fn longest_at(&self, mut text: &[u8]) -> Option<usize> {
        while text.len() >= MIN_BYTES {
            let below = self
                .spellings
                .range::<[u8], _>((Bound::Unbounded, Bound::Included(text)))
                .next_back()?;
            let shared = below.iter().zip(text).take_while(|(a, b)| a == b).count();
            if shared == below.len() {
                return Some(shared);
            }
            text = &text[..shared];
        }
        None
    }

    /// Where a value starts that the end of `text` has cut off.
    pub(crate) fn cut_off(&self, text: &[u8]) -> Option<usize> {
        let word =
            text.len() - text.iter().rev().take_while(|byte| byte.is_ascii_graphic()).count();
        (word..(text.len() + 1).saturating_sub(PIECE_BYTES)).find(|&start| {
            let rest = &text[start..];
            let above = || {
                self.spellings.range::<[u8], _>((Bound::Included(rest), Bound::Unbounded)).next()
            };
            self.may_start(rest) && above().is_some_and(|above| above.starts_with(rest))
        })
    }
}

#[inline]
fn hash(piece: [u8; PIECE_BYTES]) -> usize {
    (u32::from_le_bytes(piece).wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS)) as usize
}
