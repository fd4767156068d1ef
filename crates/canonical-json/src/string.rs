//! Reading and writing what stands between a JSON string's quotes.

use std::borrow::Cow;
use std::fmt::Write;

use crate::scan::{STRETCH, WINDOW, backslashes, copy_to_special, find_special};

// These are tables because a branch on the kind of escape is hard to predict. A zero means that
// there is no such escape.
static MEANING_OF_LETTER: [u8; 256] = table(b"ntrbf\"\\/", b"\n\t\r\x08\x0c\"\\/");
static LETTER_OF_CHARACTER: [u8; 256] = table(b"\n\t\r\x08\x0c\"\\", b"ntrbf\"\\");

const fn table<const N: usize>(keys: &[u8; N], values: &[u8; N]) -> [u8; 256] {
    let (mut table, mut index) = ([0; 256], 0);
    while index < N {
        table[keys[index] as usize] = values[index];
        index += 1;
    }
    table
}

/// The mask tells the compiler that the character takes one byte.
fn ascii(byte: u8) -> char {
    char::from(byte & 0x7f)
}

/// The length of a text in UTF-16 code units, as JavaScript counts it.
pub fn utf16_len(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    // One unit for each character's first byte, and a second if that byte starts four.
    text.bytes().map(|byte| usize::from(byte & 0xc0 != 0x80) + usize::from(byte >= 0xf0)).sum()
}

/// Trims as JavaScript does. Unlike [`str::trim`], it removes U+FEFF and keeps U+0085.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}'))
}

/// A run without escapes, or what one escape (or surrogate pair) stands for.
enum Piece<'a> {
    Literal(&'a str),
    Escaped(char),
    LoneSurrogate(u16),
}

/// Splits contents that the parser has accepted.
fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = match find_special(rest.as_bytes(), 0) {
            _ if rest.is_empty() => return None,
            Some(0) => escape(rest)?,
            end => (Piece::Literal(&rest[..end.unwrap_or(rest.len())]), end.unwrap_or(rest.len())),
        };
        rest = &rest[length..];
        Some(piece)
    })
}

/// What the escape at the start of `text` stands for, and its length.
#[inline]
fn escape(text: &str) -> Option<(Piece<'_>, usize)> {
    match text.as_bytes().get(1)? {
        b'u' => unicode_escape(text),
        letter => Some((Piece::Escaped(ascii(MEANING_OF_LETTER[usize::from(*letter)])), 2)),
    }
}

fn unicode_escape(text: &str) -> Option<(Piece<'_>, usize)> {
    let unit_at =
        |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let units = [0, 6].into_iter().map_while(unit_at);
    Some(match char::decode_utf16(units).next()? {
        Ok(character) => (Piece::Escaped(character), 6 * character.len_utf16()),
        Err(error) => (Piece::LoneSurrogate(error.unpaired_surrogate()), 6),
    })
}

pub(crate) fn code_units(contents: &str) -> impl Iterator<Item = u16> {
    pieces(contents).flat_map(|piece| {
        let mut units = [0; 2];
        let (literal, length) = match piece {
            Piece::Literal(text) => (text, 0),
            Piece::Escaped(character) => ("", character.encode_utf16(&mut units).len()),
            Piece::LoneSurrogate(unit) => {
                units[0] = unit;
                ("", 1)
            }
        };
        literal.encode_utf16().chain(units.into_iter().take(length))
    })
}

#[cold]
pub(crate) fn says(contents: &str, text: &str) -> bool {
    code_units(contents).eq(text.encode_utf16())
}

pub(crate) fn has_lone_surrogate(contents: &str) -> bool {
    pieces(contents).any(|piece| matches!(piece, Piece::LoneSurrogate(_)))
}

/// The text that the contents stand for, with U+FFFD for each lone surrogate.
///
/// Tool output has an escape about every ten bytes, so all those of a stretch are found at once.
pub(crate) fn unescape(contents: &str) -> String {
    let mut text = vec![0; contents.len() + WINDOW];
    let (mut read, mut written) = (0, 0);
    while let Some(rest @ [_, ..]) = contents.as_bytes().get(read..) {
        let mut last;
        let window = match rest.first_chunk() {
            Some(window) => window,
            None => {
                last = [0; WINDOW];
                last[..rest.len()].copy_from_slice(rest);
                &last
            }
        };
        let (mut escapes, mut from) = (backslashes(window), 0);
        while from < STRETCH {
            // Copying a whole stretch and keeping a part is quicker than a copy of varying length.
            let out = &mut text[written..][..WINDOW];
            out[..STRETCH].copy_from_slice(&window[from..][..STRETCH]);
            let at = escapes.trailing_zeros() as usize;
            written += at - from;
            from = at;
            if escapes == 0 {
                break;
            } else if window[at + 1] == b'u' {
                let (character, length) = match unicode_escape(&contents[read + at..]) {
                    Some((Piece::Escaped(character), length)) => (character, length),
                    _ => (char::REPLACEMENT_CHARACTER, 6),
                };
                written += character.encode_utf8(&mut text[written..]).len();
                from += length;
                escapes &= !(((1 << length) - 1) << at);
            } else {
                text[written] = MEANING_OF_LETTER[usize::from(window[at + 1])];
                (written, from) = (written + 1, at + 2);
                escapes &= !(0b11 << at);
            }
        }
        read += from;
    }
    // What was read past the end is padding.
    text.truncate(written - (read - contents.len()));
    // Only whole escapes were replaced, so this is UTF-8 as the contents were.
    String::from_utf8(text).unwrap_or_default()
}

/// Writes contents again, with only the escapes that JavaScript uses.
pub(crate) fn write_normalised(contents: &str, out: &mut String) {
    for piece in pieces(contents) {
        match piece {
            Piece::Literal(literal) => out.push_str(literal),
            Piece::Escaped(character) => write_character(character, out),
            Piece::LoneSurrogate(unit) => write_unit(unit.into(), out),
        }
    }
}

/// Writes a plain text as contents.
pub(crate) fn write_escaped(text: &str, out: &mut String) {
    let mut rest = copy_to_special(text, out);
    while let Some(&special) = rest.as_bytes().first() {
        write_character(special.into(), out);
        rest = copy_to_special(&rest[1..], out);
    }
}

/// A plain text as contents, borrowed if it needs no escape.
pub(crate) fn escaped(text: &str) -> Cow<'_, str> {
    if find_special(text.as_bytes(), 0).is_none() {
        return text.into();
    }
    let mut contents = String::new();
    write_escaped(text, &mut contents);
    contents.into()
}

#[inline(always)]
fn write_character(character: char, out: &mut String) {
    match LETTER_OF_CHARACTER.get(character as usize) {
        Some(&letter @ 1..) => {
            out.push('\\');
            out.push(ascii(letter));
        }
        _ if character < ' ' => write_unit(character.into(), out),
        _ => out.push(character),
    }
}

fn write_unit(unit: u32, out: &mut String) {
    // Writing to a `String` cannot fail.
    let _ = write!(out, "\\u{unit:04x}");
}
