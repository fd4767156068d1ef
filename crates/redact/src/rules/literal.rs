//! Whether a word without quotes is a value, or is code or prose.

use std::ops::Range;

use super::joints::{Joint, Pair};
use crate::judge::names::{Hint, has_secret_word, is, is_for_drawn_key, mentions_secret};
use crate::judge::values;
use crate::lines::{
    Line, in_name, is_blank, is_break, is_quote, line_below, line_start, skip, skip_back,
};
use crate::word_list::WordList;
use crate::words::{
    count_digits, has, is_generated, is_identifier, is_random, is_wordy, last_word, without_number,
    words,
};

/// What a sentence calls the flag or the variable that it has just named.
const ABOUT_FLAGS: WordList = WordList::new(
    "option options flag flags argument arguments parameter switch environment env variable instead",
);

/// Whether a word is the value itself, and not the name of something that holds it.
pub(super) fn is_literal(pair: &Pair, text: &[u8], word: Range<usize>) -> bool {
    // A variable's default may be a literal, and Helm's `--set a.b=c.d,e=f` only looks like code.
    if text[word.clone()].starts_with(b"${") || text[..pair.name.start].ends_with(b"--set ") {
        return true;
    }
    let next = text.get(skip(text, word.end, is_blank));
    let after = text.get(word.end);
    let below = line_below(text, word.end).map_or(&[][..], |line| &text[line.content]);
    let (name, word) = (&text[pair.name.clone()], &text[word]);
    let is_closed = next == Some(&b'}') || matches!(below, [b'}' | b')', ..]);
    let ends_line = next.is_none_or(|byte| is_break(byte) || b"#\"".contains(byte));
    let in_code = next.is_some_and(|byte| b",)(".contains(byte))
        || ((is_closed || !ends_line) && is_last_item(pair, text));
    // An INI file is not indented, and code mostly is.
    let is_unindented = || pair.indent(text).is_some_and(|indent| indent <= 1);
    // In these places, a command line or a settings file is likelier than code.
    let is_setting = match pair.joint {
        Joint::Tight | Joint::Flag => true,
        // A type often repeats the name, as in `signing_key: SigningKey`.
        Joint::Colon => {
            let is_type = has(word, u8::is_ascii_uppercase)
                && words(word).any(|part| part.eq_ignore_ascii_case(last_word(name)));
            ends_line && !is_closed && !is_type
        }
        Joint::Assignment => ends_line && !has_secret_word(word) && is_unindented(),
        Joint::Element | Joint::Loose | Joint::Code => false,
    };
    let is_option = pair.joint == Joint::Flag
        && (word.starts_with(b"-") || word.contains(&b'='))
        && is_wordy(word);
    let is_type_or_constant = match pair.joint {
        // `KEY: u32 = 7`
        Joint::Colon if after == Some(&b' ') && next == Some(&b'=') => true,
        // `sign: (key: string) => string`
        Joint::Colon if matches!(word, [b'(', .., b':']) => true,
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
        && match pair.joint {
            _ if in_code => name != b"password" || text.get(pair.name.end).is_some_and(is_quote),
            Joint::Assignment => words(name).count() > 2 && !name.contains(&b'.'),
            _ => words(name).count() > 2 && is_for_drawn_key(name) && !name.contains(&b'-'),
        };
    // A machine draws tokens and keys, so a name in their place is a variable or a type.
    let holds_key = is_for_drawn_key(name) || (!is_setting && is(last_word(name), "key"));
    let ends_in_digit = word.last().is_some_and(u8::is_ascii_digit);
    // Between brackets, so is any name of several words.
    let is_operand = (in_code || is_closed)
        && words(word).count() > 1
        && count_digits(word) <= usize::from(holds_key || pair.hint < Hint::Sure || !ends_in_digit);
    let is_variable = ((holds_key && !ends_in_digit && !is_setting) || is_operand)
        && pair.joint != Joint::Tight
        && is_identifier(without_number(word))
        && !word.contains(&b'-');
    // `options.secret!` and `httpx2.Auth` are read from somewhere else.
    let is_member = pair.joint != Joint::Tight
        && !(pair.joint == Joint::Flag && text[pair.name.end] == b' ')
        && word.contains(&b'.')
        && (is_reference(word) || (is_operand && word.iter().all(in_name) && is_wordy(word)));
    // Minified code goes on without a space, as in `t.password=t.code,delete`.
    let head = &word[..skip(word, 0, in_name)];
    let is_path = head.contains(&b'.') && count_digits(head) < 2 && is_wordy(head);
    let is_own =
        name.starts_with(b"this.") || matches!(name, [b'a'..=b'z', b'.', ..] | [b'-', _, b'.', ..]);
    let goes_on = has(name, u8::is_ascii_lowercase)
        && match word[head.len()..] {
            [b'|', b'|', ..] | [b',' | b';' | b'(' | b'=' | b'}', ..] => {
                is_path || (is_own && !is_generated(head)) || head == b"function"
            }
            _ => false,
        };
    // `passphrase: BytesOrStr` and `signing_key: SSHKey,` give a type.
    let is_annotation = pair.joint == Joint::Colon
        && matches!(word, [b'A'..=b'Z', .., b'a'..=b'z'] | [b'_', b'A'..=b'Z', .., b'a'..=b'z'])
        && word.iter().all(in_name)
        && words(word).count() > 1
        && (values::is_type(word)
            || (word[0] == b'_' && mentions_secret(word))
            || ((in_code || below.starts_with(b"\"\"\"")) && values::is_named_secret(word)));
    // After a name in quotes, a literal would be in quotes too, except in YAML.
    let is_looked_up = text.get(pair.name.end).is_some_and(is_quote)
        && matches!(pair.joint, Joint::Colon | Joint::Assignment)
        && !(pair.joint == Joint::Colon && is_setting && head == word)
        && !head.last().is_none_or(u8::is_ascii_digit)
        && matches!(word[head.len()..], [] | [b'}' | b')', ..])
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
    let is_one_word = !has(word, |byte| b"_.".contains(byte) || byte.is_ascii_uppercase());
    match pair.joint {
        Joint::Flag => has(word, u8::is_ascii_lowercase) && !is_in_sentence(pair, text, word),
        Joint::Tight if in_code || name.starts_with(b"self.") => false,
        Joint::Tight => {
            (name.starts_with(b"--") && has(word, u8::is_ascii_lowercase))
                || !has(name, u8::is_ascii_lowercase)
                || matches!(text[..pair.name.start].last(), Some(b'?' | b'&' | b';'))
                || (is_one_word && !has_secret_word(word))
                || follows_setting(pair, text)
                || is_unindented()
        }
        Joint::Colon => {
            let is_reference = has(word, |byte| b".:&*!$".contains(byte)) || values::is_type(word);
            ends_line
                && !(in_code || (is_closed && mentions_secret(word) && words(word).count() == 1))
                && text[pair.value - 1] != b':'
                && !is_reference
                && (pair.indent(text).is_some() || text[..pair.value].ends_with(b" value: "))
        }
        Joint::Assignment => {
            let is_words = is_setting && has(word, u8::is_ascii_lowercase) && !word.contains(&b'.');
            word.len() > 5 && (is_words || (ends_line && is_one_word && is_unindented()))
        }
        Joint::Element | Joint::Loose | Joint::Code => false,
    }
}

/// Whether only a space parts a pair from another, as in `user=app password=…`. Code has a comma.
fn follows_setting(pair: &Pair, text: &[u8]) -> bool {
    let Some(lead) = text[..pair.name.start].strip_suffix(b" ") else { return false };
    let value = skip_back(lead, lead.len(), in_name);
    value < lead.len() && lead[..value].ends_with(b"=")
}

/// Whether a pair ends an indented list. It needs no comma there, but the item above it has one.
fn is_last_item(pair: &Pair, text: &[u8]) -> bool {
    let end = skip_back(text, line_start(text, pair.name.start), is_break);
    if !text[..end].ends_with(b",") || !has(&text[pair.name.clone()], u8::is_ascii_lowercase) {
        return false;
    }
    let above = Line::before(text, end);
    above.indent > 1
        && pair.indent(text) == Some(above.indent)
        && !text[above.content].starts_with(b"#")
}

/// Whether the `word` after a flag only goes on with a sentence about that flag.
fn is_in_sentence(pair: &Pair, text: &[u8], word: &[u8]) -> bool {
    let lead = &text[..pair.name.start];
    let previous = lead.trim_ascii_end();
    let previous = &previous[skip_back(previous, previous.len(), u8::is_ascii_alphabetic)..];
    let is_subject =
        lead.last().is_some_and(is_quote) || lead.ends_with(b", ") || values::has_grammar(previous);
    let goes_on = text[pair.value + word.len()..].starts_with(b" ");
    values::has_grammar(word)
        || ABOUT_FLAGS.has(word.strip_suffix(b".").unwrap_or(word))
        || (is_subject && goes_on && word.ends_with(b"s"))
}

/// A call, an index, a generic type, or the start of a list or a comment.
fn is_code(word: &[u8], joint: Joint) -> bool {
    let callee = skip(word, 0, |byte| in_name(byte) || b"$:>&*!@?".contains(byte));
    let [b'(' | b'[' | b'<' | b'{', inside @ ..] = &word[callee..] else {
        return word.starts_with(b"*/") && is_wordy(word);
    };
    // People write a heart as `<3`, and no type starts with a digit.
    if word[callee..].starts_with(b"<3") && !word.ends_with(b">") {
        return false;
    }
    let closes = word.last().is_some_and(|byte| b"([{)]}>?".contains(byte));
    let is_named = callee < 4 || is_wordy(&word[..callee]) || joint == Joint::Assignment;
    let is_argument = inside.len() < 6 || inside.first().is_some_and(is_quote) || is_wordy(word);
    let signs = word.iter().filter(|byte| b"=;+%^#~|@".contains(byte)).count();
    let looks_random = joint != Joint::Assignment
        && word.len() >= 12
        && (is_random(word) || signs > 2 || (signs > 0 && is_generated(word)))
        && !has(word, is_quote);
    let is_method = word[..callee].contains(&b'.')
        && inside.ends_with(b")")
        && (inside.len() == 1 || is_wordy(inside));
    let is_call = joint == Joint::Assignment
        && callee > 8
        && (is_identifier(&word[..callee]) || inside.starts_with(b"{\""));
    is_method || is_call || (is_named && (closes || is_argument) && !looks_random)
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
pub(super) fn is_name(word: &[u8]) -> bool {
    let name = &word[skip(word, 0, |byte| b"&*!@$:".contains(byte))..];
    name.iter().all(|byte| in_name(byte) || b":>?".contains(byte))
        && !name.first().is_some_and(u8::is_ascii_digit)
        && (is_wordy(name) || name.len() < 6)
}
