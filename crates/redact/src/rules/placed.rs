//! Places that show a [`random`](super::random) word to be a key, with no prefix or keyword.

use std::ops::Range;

use super::random::{FRAMES, NEAR_BYTES};
use super::vendors::is_vendor;
use crate::judge::names::{self, Hint};
use crate::lines::{Line, in_name, in_word, is_break, is_quote, skip_back, skip_to};
use crate::word_list::WordList;
use crate::words::{is_generated, is_hex, is_mixed, is_uuid, last_word, words, words_backwards};

/// The last words of settings whose random value is data or an id.
const DATA: WordList = WordList::new(
    "data value input output result expected actual text body content payload blob state code \
     challenge encoded base b cert certificate image address wallet account project folder sheet \
     spreadsheet doc document channel tenant org workspace bucket seed tag build run job task \
     transaction tx mint pubkey page next marker sum old new before after head machine ascii \
     owner parent client authority program from sender recipient blockhash ciphertext plaintext",
);

/// Whether the value at `range` stands where keys do. `lead` is what precedes it on its line and
/// `drawn` its first random part. It `is_bare` if it has no prefix.
pub(super) fn is_key(
    text: &[u8],
    range: &Range<usize>,
    lead: &[u8],
    drawn: &[u8],
    is_bare: bool,
) -> bool {
    let (value, line) = (&text[range.clone()], Line::before(text, range.start).content);
    is_placed_as_key(lead, drawn)
        || is_captioned(text, range)
        || is_in_section(text, range)
        || (is_bare
            && (is_setting(&text[line.start..range.start], value) || is_id_and_key(lead, value)))
}

/// Whether a value follows a mark such as `zq.`, or the version in a URL, or opens a client.
/// An id would follow a noun.
fn is_placed_as_key(lead: &[u8], drawn: &[u8]) -> bool {
    let token = &lead[skip_back(lead, lead.len(), |byte| in_name(byte) || b":/".contains(byte))..];
    match token {
        [.., b'/', b'v', b'0'..=b'9', b'/'] => {
            token.contains(&b':') && (!drawn.contains(&b'-') || is_mixed(drawn))
        }
        [.., b'/'] => {
            let path = &token[skip_to(token, 0, b"://")..];
            let is_first = path.iter().filter(|byte| **byte == b'/').count() == 3;
            let is_api = path.starts_with(b"://api.") || path.starts_with(b"://hook");
            ((is_first && is_api) || path.ends_with(b"/api/") || path.ends_with(b"/key/"))
                && !is_uuid(drawn)
        }
        [] if lead.ends_with(b"Client(\"") || lead.ends_with(b"Client('") => true,
        [mark @ .., b'.' | b':'] => {
            let mark = mark.rsplit(|byte| *byte == b':').next().unwrap_or(mark);
            let mark = mark.strip_prefix(b"-").unwrap_or(mark);
            mark.len() <= 12
                && !mark.ends_with(b"id")
                && mark.split(|byte| *byte == b'.').all(|part| {
                    (2..=5).contains(&part.len()) && part.iter().all(u8::is_ascii_lowercase)
                })
                && drawn.len() >= 32
                && !is_hex(drawn)
        }
        _ => false,
    }
}

/// Whether a value is that of a variable or a field which does not say what it holds, as in
/// `ACME=…`. Its name is then mostly that of a service.
fn is_setting(lead: &[u8], value: &[u8]) -> bool {
    let signs = ["=", "=\"", "='", " =", " = \"", " = '", ": \"", "\": \"", "\":\""];
    let is_yaml = lead.ends_with(b": ");
    let lead = lead.trim_ascii_end();
    let name = signs.iter().rev().find_map(|sign| lead.strip_suffix(sign.as_bytes()));
    let Some(name) = name.or(lead.strip_suffix(b":").filter(|_| is_yaml)) else { return false };
    let is_field = lead[name.len()..].contains(&b':');
    let name = name.rsplit(is_quote).next().unwrap_or(name);
    let name = name.strip_prefix(b"export ").unwrap_or(name);
    let (is_word, is_plain) =
        (words(name).count() == 1, value.iter().all(u8::is_ascii_alphanumeric));
    // With both spaces and quotes it is code, where most such values are test data.
    let is_code = lead.ends_with(b" \"") || lead.ends_with(b" '");
    let is_long_key = is_word && is_plain && value.len() >= 32;
    let is_key = match value {
        // Most random values in JSON and YAML are ids, so a field must have a key's very shape.
        _ if is_field => is_long_key && is_mixed(value),
        _ if is_mixed(value) && !is_code => true,
        _ if is_hex(value) => is_word && value.len() == 32 && !is_code,
        _ => is_long_key,
    };
    name.len() > 3
        && name.iter().all(in_word)
        && (24..=128).contains(&value.len())
        && !value.starts_with(b"0x")
        && is_key
        && !(names::is_about(name)
            || DATA.has_last_word_of(name)
            || name.ends_with(b"ID")
            || name.ends_with(b"id"))
}

/// Whether a value has several random words with dots or colons between them, as an id and its key.
fn is_id_and_key(lead: &[u8], value: &[u8]) -> bool {
    let parts = value.split(|byte| b".:".contains(byte));
    let mut drawn = parts.filter(|part| part.len() >= 16 && is_generated(part));
    drawn.next().is_some() && drawn.any(|key| !is_hex(key)) && !lead.ends_with(b"/")
}

/// Whether a value is the `key` under a line that names a service, as a section's heading does.
fn is_in_section(text: &[u8], value: &Range<usize>) -> bool {
    let line = Line::before(text, value.start).content;
    let (end, lead) = (line.start, &text[line]);
    let above = &text[end.saturating_sub(NEAR_BYTES)..end];
    names::is(last_word(lead), "key")
        && words(lead).count() == 1
        && words(above).any(|word| is_vendor(b"", word))
}

/// Whether a value stands alone under a line that ends by naming a secret, in prose or on a page.
fn is_captioned(text: &[u8], value: &Range<usize>) -> bool {
    let lead = &text[value.start.saturating_sub(2 * NEAR_BYTES)..value.start];
    let mut backwards = words_backwards(lead).filter(|word| !FRAMES.has(word));
    let (word, before) =
        (backwards.next().unwrap_or_default(), backwards.next().unwrap_or_default());
    let ends_line = text.get(value.end).is_none_or(|byte| is_break(byte) || is_quote(byte));
    ends_line
        && names::mentions_secret(word)
        && names::hint(&[before, b" ", word].concat()) >= Some(Hint::Likely)
}
