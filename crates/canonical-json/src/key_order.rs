//! The two quirks that the format inherits from JavaScript objects.
//!
//! Gateways canonicalise by copying members, in sorted order, into a fresh object. JavaScript then
//! moves keys that are array indexes to the front, and takes an assignment to `__proto__` as
//! setting the prototype, which adds no member.

use std::cmp::Ordering;

use crate::string::code_units;

/// The member name that canonical JSON leaves out. A recorder renames it, so that it is hashed.
pub const UNHASHED_KEY: &str = "__proto__";

const MAX_ARRAY_INDEX: u64 = u32::MAX as u64 - 1;

/// The number that a key (as written between its quotes) stands for, if it is an array index.
#[inline]
pub(crate) fn array_index(key: &str) -> Option<u64> {
    matches!(key.as_bytes().first(), Some(b'0'..=b'9' | b'\\')).then(|| spelt_index(key))?
}

#[cold]
fn spelt_index(key: &str) -> Option<u64> {
    let mut index = None;
    for unit in code_units(key) {
        let digit = char::from_u32(unit.into())?.to_digit(10)?;
        let longer = index.unwrap_or(0) * 10 + u64::from(digit);
        if index == Some(0) || longer > MAX_ARRAY_INDEX {
            return None;
        }
        index = Some(longer);
    }
    index
}

/// Orders keys as written between their quotes: array indexes by number, then UTF-16 order.
#[inline]
pub(crate) fn compare(a: &str, b: &str) -> Ordering {
    match (array_index(a), array_index(b)) {
        (Some(a), Some(b)) => a.cmp(&b),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => compare_utf16(a, b),
    }
}

#[inline]
fn compare_utf16(a: &str, b: &str) -> Ordering {
    let is_own_unit = |byte: u8| byte.is_ascii() && byte != b'\\';
    for (x, y) in a.bytes().zip(b.bytes()) {
        if !(is_own_unit(x) && is_own_unit(y)) {
            return compare_decoded(a, b);
        }
        if x != y {
            return x.cmp(&y);
        }
    }
    a.len().cmp(&b.len())
}

#[cold]
fn compare_decoded(a: &str, b: &str) -> Ordering {
    code_units(a).cmp(code_units(b))
}
