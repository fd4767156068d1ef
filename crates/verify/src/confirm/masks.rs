//! Comparing by stored text, with each `[redacted]` or `[redacted:KIND]` as a wildcard.
//!
//! A wildcard is kept narrow, so that an exhibit cannot hide more behind it than a secret: it stays
//! within one JSON value and, unless it stands for a private key, within one line.

use std::collections::BTreeMap;

use evidence_bundle_format::mask;
use evidence_canonical_json::{Kind, UNHASHED_KEY, Value};

/// Whether the value has a mask and other text too. Masks alone would fit any exhibit.
pub(super) fn occur_in(stored: Value<'_>) -> bool {
    let text = text(stored);
    let (mut rest, mut is_told) = (text.as_str(), false);
    while let Some((before, _, after)) = mask::split(rest) {
        is_told |= !before.trim().is_empty();
        rest = after;
    }
    rest.len() < text.len() && (is_told || !rest.trim().is_empty())
}

pub(super) fn fit_text(stored: &str, shown: &str) -> bool {
    let Some((before, mut kind, mut stored)) = mask::split(stored) else {
        return stored == shown;
    };
    let Some(mut shown) = shown.strip_prefix(before) else { return false };
    let may_hide = |kind, hidden: &str| kind == mask::PRIVATE_KEY || !hidden.contains('\n');
    // Taking the earliest place for each piece leaves the most room for those after it.
    while let Some((piece, next_kind, rest)) = mask::split(stored) {
        match shown.split_once(piece) {
            Some((hidden, after)) if may_hide(kind, hidden) => shown = after,
            _ => return false,
        }
        (kind, stored) = (next_kind, rest);
    }
    shown.strip_suffix(stored).is_some_and(|hidden| may_hide(kind, hidden))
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
                matches!(mask::split(&stored), Some(("", _, ""))) || fit_text(&stored, &shown)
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
            (mask::split(name).is_some() && fit_text(name, &text(key)))
                || (key.is_str(UNHASHED_KEY) && name.starts_with(UNHASHED_KEY))
        })
}

/// A string's text, or a number's digits.
fn text(value: Value<'_>) -> String {
    value.as_str().map_or_else(|| value.source().to_owned(), String::from)
}
