//! Rewrites what common JSON parsers accept, and ours refuses, into strict JSON.
//!
//! A server runs such a call, so it has to be recorded. Only the record sees the rewritten text.
//!
//! It splits the text itself because the parser stops at the first such flaw. A lenient mode there
//! would put these exceptions into the code that every verdict rests on.

use std::collections::HashMap;
use std::ops::Range;

use evidence_canonical_json::{Canonical, Document, Text};

/// Replaces invalid UTF-8, drops a byte-order mark, escapes control characters in strings, quotes
/// numbers that no double holds, and keeps the last of duplicate keys, as JavaScript, Python and Go
/// do. It checks no grammar, so the result may still be junk.
pub(crate) fn repair(line: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(line);
    let text = text.trim_start_matches('\u{feff}').trim();
    text.starts_with(['{', '[']).then(|| without_overridden_members(&with_strict_tokens(text)))?
}

fn with_strict_tokens(text: &str) -> String {
    let mut strict = String::with_capacity(text.len());
    for (_, token) in tokens(text) {
        if token.starts_with('"') {
            for character in token.chars() {
                match character {
                    ..' ' => strict += &format!("\\u{:04x}", u32::from(character)),
                    _ => strict.push(character),
                }
            }
        } else if token.parse().is_ok_and(|number: f64| !number.is_finite()) {
            token.write_canonical(&mut strict);
        } else {
            strict += token;
        }
    }
    strict
}

fn without_overridden_members(text: &str) -> Option<String> {
    // For each open container: where it starts, and the key and start of its current member.
    let mut open: Vec<(usize, Option<(Text, usize)>)> = Vec::new();
    let mut earlier: HashMap<(usize, Text), Range<usize>> = HashMap::new();
    let mut overridden = Vec::new();
    let mut last_string = (0, "");
    for (at, token) in tokens(text) {
        match token {
            "{" | "[" => open.push((at, None)),
            "}" | "]" => drop(open.pop()),
            ":" => {
                let (start, key) = std::mem::take(&mut last_string);
                let key = Document::parse(key).ok()?.root().as_text()?;
                let (object, member) = open.last_mut()?;
                overridden.extend(earlier.remove(&(*object, key.clone())));
                *member = Some((key, start));
            }
            "," => {
                let (object, member) = open.last_mut()?;
                earlier.extend(member.take().map(|(key, start)| ((*object, key), start..at + 1)));
            }
            _ if token.starts_with('"') => last_string = (at, token),
            _ => {}
        }
    }
    overridden.sort_by_key(|member| member.start);
    let (mut kept, mut copied) = (String::with_capacity(text.len()), 0);
    for member in overridden {
        // One that lies inside another has gone with it.
        kept += text.get(copied..member.start).unwrap_or_default();
        copied = copied.max(member.end);
    }
    Some(kept + &text[copied..])
}

/// Strings, words and single characters, each with its position.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_word = |character: char| character.is_ascii_alphanumeric() || "+-.".contains(character);
    let mut at = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (at, &text[at..]);
        at += match rest.chars().next()? {
            '"' => string_length(rest),
            first if is_word(first) => rest.find(|next| !is_word(next)).unwrap_or(rest.len()),
            other => other.len_utf8(),
        };
        Some((start, &text[start..at]))
    })
}

fn string_length(text: &str) -> usize {
    let mut escaped = true;
    let end = text.bytes().position(|byte| {
        let ends = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        ends
    });
    end.map_or(text.len(), |end| end + 1)
}
