//! Reading and writing what stands between a JSON string's quotes.

use std::borrow::Cow;
use std::fmt::Write;

/// The length of a text in UTF-16 code units, as JavaScript counts it.
pub fn utf16_len(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    // One unit for each character's first byte, and a second if that byte starts four.
    text.bytes().map(|byte| usize::from(byte & 0xc0 != 0x80) + usize::from(byte >= 0xf0)).sum()
}

/// The position of the next quote, backslash or control character at or after `from`.
///
/// Logs are mostly long strings, so this looks at eight bytes at a time.
#[inline]
pub(crate) fn find_special(bytes: &[u8], from: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let (words, tail) = bytes.get(from..)?.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        // Flipping bit 1 maps the quote to 0x20 and keeps the controls below it.
        let quote_or_control = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let found = (quote_or_control | backslash) & !word & (ONES * 0x80);
        if found != 0 {
            return Some(from + index * 8 + found.trailing_zeros() as usize / 8);
        }
    }
    let in_tail = tail.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20))?;
    Some(bytes.len() - tail.len() + in_tail)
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
        let (piece, length) = match rest.as_bytes() {
            [] => return None,
            [b'\\', b'u', ..] => unicode_escape(rest)?,
            [b'\\', letter, ..] => (Piece::Escaped(short_escape(*letter)), 2),
            bytes => {
                let length = memchr::memchr(b'\\', bytes).unwrap_or(bytes.len());
                (Piece::Literal(&rest[..length]), length)
            }
        };
        rest = &rest[length..];
        Some(piece)
    })
}

fn short_escape(letter: u8) -> char {
    match letter {
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        itself => itself.into(),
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

pub(crate) fn has_lone_surrogate(contents: &str) -> bool {
    pieces(contents).any(|piece| matches!(piece, Piece::LoneSurrogate(_)))
}

/// The text that the contents stand for, with U+FFFD for each lone surrogate.
pub(crate) fn unescape(contents: &str) -> String {
    let mut text = String::with_capacity(contents.len());
    for piece in pieces(contents) {
        match piece {
            Piece::Literal(literal) => text.push_str(literal),
            Piece::Escaped(character) => text.push(character),
            Piece::LoneSurrogate(_) => text.push(char::REPLACEMENT_CHARACTER),
        }
    }
    text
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
    let mut copied = 0;
    while let Some(special) = find_special(text.as_bytes(), copied) {
        out.push_str(&text[copied..special]);
        write_character(text.as_bytes()[special].into(), out);
        copied = special + 1;
    }
    out.push_str(&text[copied..]);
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

fn write_character(character: char, out: &mut String) {
    match character {
        '\n' => out.push_str("\\n"),
        '\t' => out.push_str("\\t"),
        '"' => out.push_str("\\\""),
        '\\' => out.push_str("\\\\"),
        '\r' => out.push_str("\\r"),
        '\u{8}' => out.push_str("\\b"),
        '\u{c}' => out.push_str("\\f"),
        ..' ' => write_unit(character.into(), out),
        _ => out.push(character),
    }
}

fn write_unit(unit: u32, out: &mut String) {
    // Writing to a `String` cannot fail.
    let _ = write!(out, "\\u{unit:04x}");
}
