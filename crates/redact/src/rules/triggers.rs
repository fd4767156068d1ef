//! The one pass over the text: finds the few places where some rule could apply.
//!
//! An automaton over this many words takes longer to build than a whole job takes to record. A
//! table of three-byte hashes is built in microseconds and read with one look-up a byte.

use std::ops::Range;
use std::sync::LazyLock;

use wide::u8x16;

use super::{blocks, commands, patches, phrases, tokens};
use crate::judge::names;
use crate::lines::block_at;

/// What to run where a trigger is found.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rule {
    Url,
    Command,
    Block,
    Manifest,
    Patch,
    Name,
    /// A row of [`phrases::PHRASES`].
    Phrase(usize),
    /// A row of [`tokens::TOKENS`].
    Token(usize),
}

const HASH_BITS: u32 = 16;
/// How many neighbouring hashes share a chain of triggers.
const HASHES_A_CHAIN: usize = 16;
/// How many positions are filtered at a time.
const BLOCK: usize = 64;
const LANES: usize = 16;
/// No trigger starts with these three bytes.
const NONE: u8 = 0;
/// More than one byte can follow them. The top bit is the one that a vector's bit mask takes.
const ANY: u8 = 0x80;
/// The bit that makes a capital a small letter.
const LOWER_CASE: u8 = 0x20;

struct Trigger {
    head: [u8; 3],
    tail: &'static [u8],
    any_case: bool,
    rule: Rule,
    /// The trigger before this one in its chain, counted from 1.
    next: u16,
}

struct Index {
    /// For each hash of three bytes, what follows them in a trigger: [`NONE`], [`ANY`], or one byte
    /// with [`LOWER_CASE`] set.
    followers: Box<[u8; 1 << HASH_BITS]>,
    /// The last trigger of each chain, counted from 1.
    last: Box<[u16; (1 << HASH_BITS) / HASHES_A_CHAIN]>,
    triggers: Vec<Trigger>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let mut index = Index {
        followers: Box::new([NONE; _]),
        last: Box::new([0; _]),
        triggers: Vec::with_capacity(1024),
    };
    index.add_exact("://", Rule::Url);
    index.add_exact(blocks::TRIGGERS, Rule::Block);
    index.add_exact("Secret", Rule::Manifest);
    index.add_exact(patches::TRIGGERS, Rule::Patch);
    index.add_any_case(names::TRIGGERS, Rule::Name);
    index.add_exact(names::EXACT_TRIGGERS, Rule::Name);
    index.add_exact(names::FOREIGN, Rule::Name);
    index.add_exact(commands::FLAG_TRIGGERS, Rule::Command);
    for (row, phrase) in phrases::PHRASES.iter().enumerate() {
        index.add_exact(phrase.triggers, Rule::Phrase(row));
    }
    // Later triggers are reported first, and the first kind found names the mask.
    for (row, token) in tokens::TOKENS.iter().enumerate().rev() {
        index.add_exact(token.marks, Rule::Token(row));
    }
    index
});

impl Index {
    /// Adds triggers separated by `|`. Each of the first three bytes may be a set, as in `[abc]`.
    fn add_exact(&mut self, triggers: &'static str, rule: Rule) {
        for mut tail in triggers.as_bytes().split(|&byte| byte == b'|') {
            let [first, second, third] = [(); 3].map(|()| take_set(&mut tail));
            for &a in first {
                for &b in second {
                    for &c in third {
                        self.add([a, b, c], tail, false, rule);
                    }
                }
            }
        }
    }

    /// Adds lower-case words separated by `|`, to be found also in capitals or capitalised.
    fn add_any_case(&mut self, triggers: &'static str, rule: Rule) {
        for (&lower, tail) in triggers.split('|').filter_map(|w| w.as_bytes().split_first_chunk()) {
            let upper = lower.map(|byte| byte.to_ascii_uppercase());
            for head in [lower, upper, [upper[0], lower[1], lower[2]]] {
                self.add(head, tail, true, rule);
            }
        }
    }

    fn add(&mut self, head: [u8; 3], tail: &'static [u8], any_case: bool, rule: Rule) {
        let hash = hash([head[0], head[1], head[2], 0]);
        let follower = tail.first().map_or(ANY, |byte| byte | LOWER_CASE);
        let known = &mut self.followers[hash];
        *known = if *known == NONE || *known == follower { follower } else { ANY };
        let last = &mut self.last[hash / HASHES_A_CHAIN];
        self.triggers.push(Trigger { head, tail, any_case, rule, next: *last });
        *last = u16::try_from(self.triggers.len()).unwrap_or(*last);
    }

    /// A bit for each place in `block` where a trigger may start. A branch
    /// for each place would be mispredicted, so sixteen are tested at once.
    fn candidates(&self, block: &[u8; BLOCK + 3]) -> u64 {
        let mut followers = [NONE; BLOCK];
        for (index, eight) in followers.chunks_exact_mut(8).enumerate() {
            for (follower, head) in eight.iter_mut().zip(block[8 * index..][..11].array_windows()) {
                *follower = self.followers[hash(*head)];
            }
        }
        let mut places = 0;
        for (index, next) in block[3..].as_chunks().0.iter().enumerate() {
            let followers = u8x16::from_array(followers.as_chunks().0[index]);
            let next = u8x16::from_array(*next) | u8x16::splat(LOWER_CASE);
            let fits = followers.simd_eq(next) | followers;
            places |= u64::from(fits.to_bitmask()) << (LANES * index);
        }
        places
    }

    /// Reports the triggers that really start at `at`.
    fn confirm(
        &self,
        text: &[u8],
        at: usize,
        mut next: u16,
        found: &mut impl FnMut(Rule, Range<usize>),
    ) {
        while let Some(trigger) = self.triggers.get(usize::from(next).wrapping_sub(1)) {
            let end = at + 3 + trigger.tail.len();
            if text.get(at..at + 3) == Some(&trigger.head)
                && let Some(tail) = text.get(at + 3..end)
                && tail.iter().zip(trigger.tail).all(|(byte, wanted)| {
                    byte == wanted || (trigger.any_case && byte.to_ascii_lowercase() == *wanted)
                })
            {
                found(trigger.rule, at..end);
            }
            next = trigger.next;
        }
    }
}

/// Takes one byte, or the bytes between a pair of brackets.
fn take_set(pattern: &mut &'static [u8]) -> &'static [u8] {
    let set = pattern.strip_prefix(b"[").and_then(|set| set.split(|&byte| byte == b']').next());
    let (taken, rest) = pattern.split_at(set.map_or(1, |set| set.len() + 2));
    *pattern = rest;
    set.unwrap_or(taken)
}

/// Hashes the first three bytes: the multiplier's low zero byte shifts the fourth out.
#[inline]
fn hash(bytes: [u8; 4]) -> usize {
    (u32::from_le_bytes(bytes).wrapping_mul(0x9e37_7900) >> (32 - HASH_BITS)) as usize
}

/// Calls `found` with each trigger in `text`, from left to right.
pub(super) fn each(text: &[u8], mut found: impl FnMut(Rule, Range<usize>)) {
    let index = &*INDEX;
    let mut padded = [0; BLOCK + 3];
    for start in (0..text.len()).step_by(BLOCK) {
        let block = block_at(text, start, &mut padded);
        let mut places = index.candidates(block);
        while places != 0 {
            let place = places.trailing_zeros() as usize;
            let chain = index.last
                [hash([block[place], block[place + 1], block[place + 2], 0]) / HASHES_A_CHAIN];
            index.confirm(text, start + place, chain, &mut found);
            places &= places - 1;
        }
    }
}
