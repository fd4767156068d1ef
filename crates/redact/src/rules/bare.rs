//! Values without quotes: where one ends, and whether it is a literal, code or prose.

use std::ops::Range;

use super::joints::{Joint, Pair, in_query};
use super::scan::Scan;
use crate::judge::names::{Hint, is, mentions_secret};
use crate::judge::values::{self, JUDGED_BYTES};
use crate::lines::{bounded, in_name, is_blank, is_break, is_quote, line_below, skip, skip_back};
use crate::word_list::WordList;
use crate::words::{has, is_generated, is_identifier, is_random, is_wordy, last_word, words};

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
    if pair.hint != Hint::Sure || matches!(pair.joint, Joint::Flag | Joint::Loose) {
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

/// Whether a word is the value itself, and not the name of something that holds it.
fn is_literal(pair: &Pair, text: &[u8], word: Range<usize>) -> bool {
    // Its default may be a literal.
    if text[word.clone()].starts_with(b"${") {
        return true;
    }
    let next = text.get(skip(text, word.end, is_blank));
    let after = text.get(word.end);
    let below = line_below(text, word.end).map_or(&[][..], |line| &text[line.content]);
    let (name, word) = (&text[pair.name.clone()], &text[word]);
    let in_code = next.is_some_and(|byte| b",)(".contains(byte));
    let is_option = pair.joint == Joint::Flag
        && (word.starts_with(b"-") || word.contains(&b'='))
        && is_wordy(word);
    let is_type_or_constant = match pair.joint {
        // `KEY: u32 = 7`
        Joint::Colon if after == Some(&b' ') && next == Some(&b'=') => true,
        // `libsecret:amd64`
        Joint::Colon => text[pair.value - 1] == b':' && word.len() < 6,
        // `secret = (given = read()) || none`
        Joint::Assignment if word.starts_with(b"(") && !word.contains(&b')') => {
            next.is_some_and(|byte| !is_break(byte))
        }
        // `KEY = 0x17;`
        Joint::Assignment => matches!(after, Some(b',' | b';')) && word.len() < 16,
        _ => false,
    };
    // `ACCESS_TOKEN = 1256` and `acquireToken: 872,` number the cases of something.
    let is_small_number = (word.len() < 6 && word.iter().all(u8::is_ascii_digit))
        || (word.len() <= 10 && word.starts_with(b"0x"));
    let is_case = is_small_number
        && pair.joint != Joint::Tight
        && pair.hint != Hint::Pin
        && (in_code || words(name).count() > 2);
    // A machine draws tokens and keys, so a name in their place is a variable or a type.
    let is_drawn = words(name).any(|word| is(word, "token") || is(word, "key"));
    let is_variable = is_drawn
        && pair.joint != Joint::Tight
        && is_identifier(word)
        && !word.contains(&b'-')
        && !word.last().is_some_and(u8::is_ascii_digit);
    // `options.secret!` and `httpx2.Auth` are read from somewhere else.
    let is_member = pair.joint != Joint::Tight && word.contains(&b'.') && is_reference(word);
    // Minified code goes on without a space, as in `t.password=t.code,delete`.
    let head = &word[..skip(word, 0, in_name)];
    let goes_on = has(name, u8::is_ascii_lowercase)
        && matches!(word[head.len()..], [b'|', b'|', ..] | [b',' | b';', ..])
        && (name.starts_with(b"this.")
            || (head.contains(&b'.') && !has(head, u8::is_ascii_digit) && is_wordy(head)));
    // `passphrase: BytesOrStr` and `signing_key: SSHKey,` give a type.
    let is_annotation = pair.joint == Joint::Colon
        && matches!(word, [b'A'..=b'Z', .., b'a'..=b'z'] | [b'_', b'A'..=b'Z', .., b'a'..=b'z'])
        && word.iter().all(in_name)
        && words(word).count() > 1
        && (values::is_type(word)
            || (word[0] == b'_' && mentions_secret(word))
            || (in_code && mentions_secret(last_word(word))));
    // After a name in quotes, a literal would be in quotes too.
    let is_looked_up = text.get(pair.name.end).is_some_and(is_quote)
        && matches!(pair.joint, Joint::Colon | Joint::Assignment)
        && !word.last().is_some_and(u8::is_ascii_digit)
        && word.iter().all(in_name)
        && !is_generated(word);
    // A chain of calls goes on below, as in `secret: Joi` and then `.string()`.
    let is_chained = below.starts_with(b".")
        && below.get(1).is_some_and(u8::is_ascii_lowercase)
        && !has(word, u8::is_ascii_digit)
        && below.contains(&b'(');
    if is_member
        || is_looked_up
        || is_chained
        || is_annotation
        || goes_on
        || is_code(word, pair.joint)
        || is_type_or_constant
        || is_option
        || is_case
        || is_variable
    {
        return false;
    }
    if !is_name(word) {
        return true;
    }
    // Shorter ones are more often types, like `u32`.
    if word.len() > 4 && values::is_opaque(word) {
        // `OAuth2Token` has a digit, but not where people add one to a password.
        let is_named = word.last().is_some_and(u8::is_ascii_alphabetic) && mentions_secret(word);
        return !(is_named && pair.joint != Joint::Tight
            || in_code && has(word, |byte| b"._".contains(byte)));
    }
    // What is left could be a variable or a word, so only its place can tell.
    let ends_line = next.is_none_or(|byte| is_break(byte) || b"#\"".contains(byte));
    let is_one_word = !has(word, |byte| b"_.".contains(byte) || byte.is_ascii_uppercase());
    match pair.joint {
        Joint::Flag => has(word, u8::is_ascii_lowercase) && !values::has_grammar(word),
        Joint::Tight if in_code || name.starts_with(b"self.") => false,
        Joint::Tight => {
            (name.starts_with(b"--") && has(word, u8::is_ascii_lowercase))
                || !has(name, u8::is_ascii_lowercase)
                || matches!(text[..pair.name.start].last(), Some(b'?' | b'&' | b';'))
                || (is_one_word && !mentions_secret(word))
                || pair.indent(text).is_some_and(|indent| indent <= 1)
        }
        Joint::Colon => {
            let is_reference = has(word, |byte| b".:&*!$".contains(byte)) || values::is_type(word);
            ends_line
                && text[pair.value - 1] != b':'
                && !is_reference
                && pair.indent(text).is_some()
        }
        // An INI file is not indented, and code mostly is.
        Joint::Assignment => {
            ends_line
                && is_one_word
                && word.len() > 5
                && pair.indent(text).is_some_and(|indent| indent <= 1)
        }
        Joint::Element | Joint::Loose | Joint::Code => false,
    }
}

/// A call, an index, a generic type, or the start of a list or a comment.
fn is_code(word: &[u8], joint: Joint) -> bool {
    let callee = skip(word, 0, |byte| in_name(byte) || b"$:>&*!@?".contains(byte));
    let [b'(' | b'[' | b'<' | b'{', inside @ ..] = &word[callee..] else {
        return word.starts_with(b"*/") && is_wordy(word);
    };
    let closes = word.last().is_some_and(|byte| b"([{)]}>?".contains(byte));
    let is_named = callee < 4 || is_wordy(&word[..callee]) || joint == Joint::Assignment;
    let is_argument = inside.len() < 6 || inside.first().is_some_and(is_quote) || is_wordy(word);
    let signs = word.iter().filter(|byte| b"=;+%^#~|@".contains(byte)).count();
    let looks_random = joint != Joint::Assignment
        && word.len() >= 12
        && (is_random(word) || signs > 2 || (signs > 0 && is_generated(word)))
        && !has(word, is_quote);
    let is_method = word[..callee].contains(&b'.') && inside.ends_with(b")") && is_wordy(inside);
    is_method || (is_named && (closes || is_argument) && !looks_random)
}

/// A path in code that ends in a secret's name.
fn is_reference(word: &[u8]) -> bool {
    let path = word.strip_suffix(b"!").unwrap_or(word);
    path.iter().all(|byte| in_name(byte) || b"?#".contains(byte))
        && path.last().is_some_and(u8::is_ascii_alphabetic)
        && mentions_secret(last_word(path))
        && !is_generated(path)
}

/// What a variable could be called, with any sigil or path.
fn is_name(word: &[u8]) -> bool {
    let name = &word[skip(word, 0, |byte| b"&*!@$:".contains(byte))..];
    name.iter().all(|byte| in_name(byte) || b":>?".contains(byte))
        && !name.first().is_some_and(u8::is_ascii_digit)
        && (is_wordy(name) || name.len() < 6)
}
