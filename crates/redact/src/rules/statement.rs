//! Strings further on in the statement that names a secret: a default, as in
//! `getenv("PASSWORD") or "…"`, or an argument, as in `password = new String("…")`.

use std::ops::Range;

use super::scan::Scan;
use crate::judge::names::{self, Hint};
use crate::judge::values;
use crate::lines::{bounded, in_word, is_blank, line_end, skip_back};
use crate::secret::Secret;
use crate::words::{has, is_generated, is_random};

/// How far after the name a string may start.
const REACH: usize = 120;
/// What comes before the default of a value, in several languages.
#[rustfmt::skip]
const FALLBACKS: [&str; 15] = [
    " or", "||", "||=", "??", "?:", "default=", "default =", "default:", "fallback=", "default(",
    "Default(", "_or(", "|_|", "orElse(", ") {",
];
const COMPARISONS: [&str; 6] = [" == ", " != ", " === ", " !== ", "==", ".equals("];

/// Masks the first such string after `name`, and then returns where it ends.
pub(super) fn read(scan: &mut Scan<'_>, name: &Range<usize>, hint: Hint) -> Option<usize> {
    let near = bounded(scan.text, name.end, if hint >= Hint::Likely { REACH } else { 0 });
    let near = &near[..line_end(near, name.end)];
    // In a sentence, a word follows the name.
    if matches!(near[name.end..], [b' ', b'a'..=b'z', ..])
        && ![" or ", " value="].iter().any(|code| near[name.end..].starts_with(code.as_bytes()))
    {
        return None;
    }
    // The name may itself stand in a string, which ends here.
    let mut at = name.end + usize::from(matches!(near.get(name.end), Some(b'"' | b'\'')));
    let (first, mut depth, mut is_own) = (at, 0, true);
    while let Some(&byte) = near.get(at) {
        match byte {
            b';' => return None,
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            b',' => is_own &= depth > 0 || at == first,
            b'"' | b'\'' => {
                let value = scan.quoted(scan.text, at);
                let lead = near[name.end..at].trim_ascii_end();
                if let Some(own) = string_hint(scan.text, lead, &value, hint, is_own)
                    && values::is_secret(&scan.text[value.clone()], own)
                    && !values::repeats(&scan.text[name.clone()], &scan.text[value.clone()])
                {
                    scan.found.push(Secret::named(value.clone(), hint));
                    return Some(value.end);
                }
                at = value.end.max(at);
            }
            _ => {}
        }
        at += 1;
    }
    None
}

/// Masks the string that is compared with `name` from the left, as in `"…" == password`.
pub(super) fn read_backwards(scan: &mut Scan<'_>, name: &Range<usize>) {
    let lead = &scan.text[..name.start];
    let Some(string) = COMPARISONS.iter().find_map(|sign| lead.strip_suffix(sign.as_bytes()))
    else {
        return;
    };
    let [rest @ .., quote @ (b'"' | b'\'')] = string else { return };
    let value = skip_back(rest, rest.len(), |byte| byte != quote)..rest.len();
    let hint = names::hint(&scan.text[name.clone()]).filter(|_| value.start > 0);
    if let Some(hint) = hint.filter(|_| rest[value.start - 1] == *quote) {
        scan.mask_value(value, hint.min(Hint::Likely));
    }
}

/// What is known of the string at `value`, which `lead` separates from a name that gave `hint`.
/// Unless it `is_own`, it is in a later item of the list that holds the name.
fn string_hint(
    text: &[u8],
    lead: &[u8],
    value: &Range<usize>,
    hint: Hint,
    is_own: bool,
) -> Option<Hint> {
    let literal = bounded(&text[value.clone()], 0, values::JUDGED_BYTES);
    // It could be the next name to try.
    let is_name = || {
        (names::hint(literal).is_some()
            || literal.contains(&b'_') && names::has_secret_word(literal))
            && (!has(literal, u8::is_ascii_digit)
                || (literal.iter().filter(|byte| **byte == b'_').count() > 1
                    && literal.last().is_some_and(u8::is_ascii_alphabetic)))
    };
    let after = text.get(value.end + 1..).unwrap_or_default();
    let is_index = (matches!(lead, [b'['] | [.., b'a'..=b'z', b'[']) && after.starts_with(b"]"))
        || lead.ends_with(b".get(");
    // `"a" in names or "b" in names`, and a list in a sentence.
    let is_tested = [" in ", " not in "].iter().any(|test| after.starts_with(test.as_bytes()))
        || lead.ends_with(b", or");
    let is_next_key = lead.ends_with(b",") && after.starts_with(b": ");
    let fallback = FALLBACKS.iter().find(|fallback| lead.ends_with(fallback.as_bytes()));
    // In `env.JWT_SECRET || "super-secret"`, there is nothing to look a name up.
    let is_default = is_own && hint == Hint::Sure && lead.ends_with(b"||");
    if has(literal, is_blank) || (is_name() && !is_default) || is_index || is_tested || is_next_key
    {
        return None;
    }
    if fallback.is_some_and(|fallback| is_own || fallback.starts_with("default")) {
        return Some(hint);
    }
    let is_chosen = hint == Hint::Sure
        && !precedes_string(text, value)
        && (values::is_distinctive(literal) || literal.iter().all(u8::is_ascii_alphanumeric))
        && !names::mentions_secret(literal);
    let is_drawn = is_random(literal) && is_generated(literal);
    let in_sentence = !lead.ends_with(b" else")
        && matches!(lead, [.., a, b] if a.is_ascii_alphabetic() && b.is_ascii_alphabetic());
    (is_own && (is_chosen || is_drawn) && !in_sentence && !has_other_name(lead))
        .then_some(Hint::Likely)
}

/// Whether `lead` ends in a name of its own for the string, as in `hash(password, salt="`.
fn has_other_name(lead: &[u8]) -> bool {
    let [rest @ .., b'=' | b':'] = lead else { return false };
    let name = rest.rsplit(|byte| !in_word(byte) && !b"\"'".contains(byte)).next();
    name.is_some_and(|name| has(name, u8::is_ascii_alphabetic) && name != b"value")
}

/// Whether another string follows the one at `value`, as the password follows a service or a user.
pub(super) fn precedes_string(text: &[u8], value: &Range<usize>) -> bool {
    matches!(
        text.get(value.end + 1..),
        Some([b',', b' ', b'"' | b'\'', ..] | [b',', b'"' | b'\'', ..])
    )
}
