//! Where a value without quotes ends.

use std::ops::Range;

use super::joints::{Joint, Pair, in_query};
use super::literal::{is_literal, is_name};
use super::scan::Scan;
use crate::judge::names::{Hint, is_for_drawn_key, mentions_secret};
use crate::judge::values::{self, JUDGED_BYTES};
use crate::lines::{bounded, in_name, is_blank, is_break, is_quote, skip, skip_back};
use crate::word_list::WordList;
use crate::words::has;

const PHRASES: WordList = WordList::new("passphrase phrase mnemonic");

/// Where the value of `pair` lies in `text`, unless it is code or prose.
pub(super) fn extent(scan: &Scan<'_>, pair: &Pair, text: &[u8]) -> Option<Range<usize>> {
    let start = pair.value;
    if matches!(pair.hint, Hint::Cookie | Hint::Authorization) && pair.joint == Joint::Colon {
        return Some(start..header_end(text, start));
    }
    if let Some(end) = phrase_end(pair, text) {
        return Some(start..end);
    }
    // After a scheme comes the value proper.
    let scheme_end = skip(text, start, u8::is_ascii_alphabetic);
    let has_scheme =
        text[scheme_end..].starts_with(b" ") && values::SCHEMES.has(&text[start..scheme_end]);
    let first = if has_scheme { scheme_end + 1 } else { start };
    let end = word_end(scan, pair, text, first);
    (end > first && is_literal(pair, text, first..end)).then_some(start..end)
}

/// A header runs to the end of its line, or of the string that it stands in.
fn header_end(text: &[u8], start: usize) -> usize {
    let mut in_parameter = false;
    let ends = |at: &usize| match text[*at] {
        b'"' if in_parameter => !std::mem::take(&mut in_parameter),
        b'"' if text[at - 1] == b'=' && text.get(at + 1).is_some_and(u8::is_ascii_alphanumeric) => {
            in_parameter = true;
            false
        }
        byte => !(b' '..=b'~').contains(&byte) || is_quote(&byte),
    };
    (start..text.len()).find(ends).unwrap_or(text.len())
}

/// The end of a passphrase: several words that fill the rest of the line and make no sentence.
fn phrase_end(pair: &Pair, text: &[u8]) -> Option<usize> {
    // Manuals describe a key after a colon.
    let is_described = pair.joint == Joint::Colon && is_for_drawn_key(&text[pair.name.clone()]);
    if pair.hint != Hint::Sure || is_described || matches!(pair.joint, Joint::Flag | Joint::Loose) {
        return None;
    }
    let text = bounded(text, pair.value, JUDGED_BYTES);
    let end = skip(text, pair.value, |byte| byte.is_ascii_alphanumeric() || b" !".contains(byte));
    let phrase = text[pair.value..end].trim_ascii_end();
    let fills_line = text.get(end).is_none_or(|byte| is_break(byte) || b"#\"".contains(byte));
    if !fills_line || !phrase.contains(&b' ') || mentions_secret(phrase) {
        return None;
    }
    let is_setting = pair.joint == Joint::Tight;
    let starts_with_word = !has(phrase.split(is_blank).next()?, u8::is_ascii_digit);
    let is_phrase = match PHRASES.has_word_of(&text[pair.name.clone()]) {
        true => is_setting || !values::has_grammar(phrase),
        // `PASSWORD=x1 make deploy` is a command.
        false if is_setting && !starts_with_word => false,
        false => {
            let is_long = phrase.split(is_blank).count() >= 3 || !starts_with_word;
            is_long && !values::has_grammar(phrase) && pair.indent(text).is_some()
        }
    };
    is_phrase.then_some(pair.value + phrase.len())
}

/// Where a word ends. Passwords hold punctuation, so a sign ends one only in context.
fn word_end(scan: &Scan<'_>, pair: &Pair, text: &[u8], start: usize) -> usize {
    let in_query = in_query(text, &pair.name);
    let in_list = text[..pair.name.start].ends_with(b";");
    // On a line of its own, a variable's value runs to the first space.
    let is_variable = pair.joint == Joint::Tight
        && text[..pair.name.start].last().is_none_or(is_break)
        && !has(&text[pair.name.clone()], u8::is_ascii_lowercase);
    let is_field = pair.joint == Joint::Colon && text[pair.value - 1] == b' ';
    let mut depth = 0_usize;
    let ends = |at: &usize| {
        let rest = &text[at + 1..];
        let continues = rest
            .first()
            .is_some_and(|byte| byte.is_ascii_alphanumeric() || b"!#$%*+@^_~".contains(byte));
        match text[*at] {
            byte @ ..=b' ' => !scan.is_stray_escape(*at, byte),
            // Japanese and Chinese put no space after a value.
            0xe2.. => !is_variable,
            b'&' | b'#' if in_query => true,
            b';' if in_list && text[start] != b'{' => true,
            b'&' | b';' | b',' if is_variable || is_field || depth > 0 => {
                rest.starts_with(b"&") && rest.get(1).is_some_and(is_blank)
            }
            b'&' | b';' | b',' => {
                let name = skip(bounded(rest, 0, 32), 0, |byte| in_name(byte) || *byte == b' ');
                rest.starts_with(b"&") || (name > 1 && matches!(rest.get(name), Some(b'=' | b':')))
            }
            b'"' | b'\'' | b'`' => !continues,
            b'<' => rest.starts_with(b"/") || rest.starts_with(b"br"),
            b'(' | b'[' | b'{' => {
                depth += 1;
                false
            }
            // The text of a link in Markdown.
            b']' if pair.joint == Joint::Loose && rest.starts_with(b"(") => true,
            b')' if rest.starts_with(b"](") => true,
            b')' | b']' | b'}' => {
                let mut next = rest
                    .iter()
                    .take(3)
                    .take_while(|byte| byte.is_ascii_graphic() && !b",\"'".contains(byte));
                let calls_method = rest.starts_with(b".")
                    && *at - start < JUDGED_BYTES
                    && is_name(&text[start..*at]);
                let closes_outer = depth == 0
                    && !is_variable
                    && (calls_method || !next.any(u8::is_ascii_alphanumeric));
                depth = depth.saturating_sub(1);
                closes_outer
            }
            _ => false,
        }
    };
    let end = (start..text.len()).find(ends).unwrap_or(text.len());
    let trailing: &[u8] = if pair.joint == Joint::Loose { b",;.:?" } else { b",;" };
    skip_back(text, end, |byte| trailing.contains(byte)).max(start)
}
