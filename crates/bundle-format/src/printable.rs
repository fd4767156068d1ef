//! Recorded text is untrusted: shown to a person, it must not move the cursor, start a line of its
//! own or reorder what stands around it.

use std::borrow::Cow;

/// The text on one line, with control, direction and invisible characters spelt out as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    spell_out(text, is_deceptive)
}

/// Like [`printable`], but newlines and tabs stay, and CRLF is a newline. For a block of its own.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    if text.contains("\r\n") {
        return spell_out(&text.replace("\r\n", "\n"), is_deceptive_in_block).into_owned().into();
    }
    spell_out(text, is_deceptive_in_block)
}

fn is_deceptive_in_block(character: char) -> bool {
    !matches!(character, '\n' | '\t') && is_deceptive(character)
}

fn is_deceptive(character: char) -> bool {
    character.is_control()
        || matches!(character,
            // Direction marks, embeddings, overrides and isolates; line and paragraph separators.
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
            // Invisible characters that no script needs in order to be read.
            | '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

fn spell_out(text: &str, needs_it: fn(char) -> bool) -> Cow<'_, str> {
    // Written without an early exit, so that the compiler checks many bytes at a time.
    let is_plain = text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'));
    if is_plain || !text.contains(needs_it) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if needs_it(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown.into()
}
