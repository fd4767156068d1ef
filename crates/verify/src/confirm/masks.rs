//! Comparing by stored text, with each `[redacted]` or `[redacted:KIND]` as a wildcard.
//!
//! A wildcard is kept narrow, so that an exhibit cannot hide more behind it than a secret: it stays
//! within one JSON value and, unless it stands for a private key, within one line.

use std::collections::BTreeMap;

use evidence_canonical_json::{Kind, UNHASHED_KEY, Value};

const MASK_START: &str = "[redacted";
const MASK_OF_LINES: &str = "[redacted:private-key]";

/// A text that is nothing but a mask does not count, because it would fit any exhibit.
pub(super) fn occur_in(stored: Value<'_>) -> bool {
    split_at_mask(stored.source()).is_some_and(|(before, _, after)| (before, after) != ("\"", "\""))
}

/// What precedes the first mask, that mask, and what follows it.
fn split_at_mask(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices(MASK_START).find_map(|(start, _)| {
        let rest = &text[start + MASK_START.len()..];
        let in_kind = |next: char| next.is_ascii_alphanumeric() || next == '-';
        let rest = rest.strip_prefix(':').map_or(rest, |kind| kind.trim_start_matches(in_kind));
        let after = rest.strip_prefix(']')?;
        Some((&text[..start], &text[start..text.len() - after.len()], after))
    })
}

pub(super) fn fit_text(stored: &str, shown: &str) -> bool {
    let Some((before, mut mask, mut stored)) = split_at_mask(stored) else {
        return stored == shown;
    };
    let Some(mut shown) = shown.strip_prefix(before) else { return false };
    let may_hide = |mask, hidden: &str| mask == MASK_OF_LINES || !hidden.contains('\n');
    // Taking the earliest place for each piece leaves the most room for those after it.
    while let Some((piece, next_mask, rest)) = split_at_mask(stored) {
        match shown.split_once(piece) {
            Some((hidden, after)) if may_hide(mask, hidden) => shown = after,
            _ => return false,
        }
        (mask, stored) = (next_mask, rest);
    }
    shown.strip_suffix(stored).is_some_and(|hidden| may_hide(mask, hidden))
}

pub(super) fn fit_json(stored: Value<'_>, shown: Value<'_>) -> bool {
    let mut pairs = vec![(stored, shown)];
    while let Some((stored, shown)) = pairs.pop() {
        let fits = match (stored.kind(), shown.kind()) {
            (Kind::Array, Kind::Array) => {
                pairs.extend(stored.items().zip(shown.items()));
                stored.items().count() == shown.items().count()
            }
            (Kind::Object, Kind::Object) => pair_members(stored, shown, &mut pairs),
            // The recorder stores a masked or very long number as a string.
            (Kind::String, Kind::String | Kind::Number) => {
                let (stored, shown) = (text(stored), text(shown));
                // A value that is masked whole may have had any number of lines.
                matches!(split_at_mask(&stored), Some(("", _, ""))) || fit_text(&stored, &shown)
            }
            _ => stored.canonical() == shown.canonical(),
        };
        if !fits {
            return false;
        }
    }
    true
}

/// Pairs each stored member with the shown one of its name, and says whether none is left over.
fn pair_members<'a, 'b>(
    stored: Value<'a>,
    shown: Value<'b>,
    pairs: &mut Vec<(Value<'a>, Value<'b>)>,
) -> bool {
    let by_name = shown.members().map(|(key, value)| (text(key), value));
    let mut unpaired: BTreeMap<_, _> = by_name.collect();
    let mut renamed = Vec::new();
    for (key, value) in stored.members() {
        match unpaired.remove(&text(key)) {
            Some(shown) => pairs.push((value, shown)),
            None => renamed.push((text(key), value)),
        }
    }
    // What remains had a secret in its name, or was `__proto__`. Such members keep their order.
    let originals = shown.members().filter(|&(key, _)| unpaired.contains_key(&text(key)));
    renamed.len() == originals.clone().count()
        && renamed.into_iter().zip(originals).all(|((name, value), (key, shown))| {
            pairs.push((value, shown));
            let unnumbered = name.rsplit_once('#').filter(|(_, n)| n.parse::<u32>().is_ok());
            let name = unnumbered.map_or(name.as_str(), |(name, _)| name);
            (split_at_mask(name).is_some() && fit_text(name, &text(key)))
                || (key.is_str(UNHASHED_KEY) && name.starts_with(UNHASHED_KEY))
        })
}

/// A string's text, or a number's digits.
fn text(value: Value<'_>) -> String {
    value.as_str().map_or_else(|| value.source().to_owned(), String::from)
}
