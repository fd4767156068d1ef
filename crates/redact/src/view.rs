//! A text with its escapes decoded and its colours removed, and the way back to the original.
//!
//! Rules are written once, for plain text, and match through any depth of quoting.

use std::borrow::Cow;
use std::ops::Range;

use wide::u8x16;

use crate::secret::Secret;

const ESC: u8 = 0x1b;

/// Whether unescaping could bring out a word that `raw` does not show. Escaped line breaks, tabs and
/// quotes cannot, unless the word has a quote or a backslash itself.
pub(crate) fn may_hide_word(raw: &[u8]) -> bool {
    const LANES: usize = 16;
    let may_hide = |block: &[u8; LANES + 1]| {
        let ([bytes @ .., _], [_, next @ ..]) = (*block, *block);
        let is = |bytes, byte| u8x16::from_array(bytes).simd_eq(u8x16::splat(byte));
        let spells =
            is(next, b'u') | is(next, b'x') | is(next, b'/') | is(next, b'e') | is(next, b'0');
        (is(bytes, ESC) | (is(bytes, b'\\') & spells)).to_bitmask() != 0
    };
    let mut rest = raw;
    while let Some(block) = rest.first_chunk() {
        if may_hide(block) {
            return true;
        }
        rest = &rest[LANES..];
    }
    let mut last = [0; LANES + 1];
    last[..rest.len()].copy_from_slice(rest);
    may_hide(&last)
}

/// Decoded text that remembers where each byte came from.
pub(crate) struct View<'a> {
    text: Cow<'a, [u8]>,
    edits: Vec<Edit>,
}

/// One escape: where it starts and ends in the view, and where it ends in the original.
struct Edit {
    start: usize,
    end: usize,
    raw_end: usize,
}

/// A stretch of the original, and the character that it stands for, if any.
type Escape = (Range<usize>, Option<char>);

impl<'a> View<'a> {
    /// Decodes backslash escapes, however often they were escaped again, and drops ANSI codes.
    pub(crate) fn unescaped(raw: &'a [u8]) -> Self {
        Self::decode(raw, [b'\\', ESC], backslash_escape)
    }

    /// The text as it is.
    pub(crate) fn verbatim(raw: &'a [u8]) -> Self {
        Self { text: raw.into(), edits: Vec::new() }
    }

    /// Decodes percent signs and HTML entities, if there are any.
    ///
    /// A password can hold `%20` as it stands, so this view is searched beside the other.
    pub(crate) fn web_decoded(raw: &'a [u8]) -> Option<Self> {
        Some(Self::decode(raw, [b'%', b'&'], web_escape)).filter(Self::is_decoded)
    }

    /// `read` is given the position of a `lead` byte, and returns an escape or where to go on.
    fn decode(
        raw: &'a [u8],
        lead: [u8; 2],
        read: impl Fn(&[u8], usize) -> Result<Escape, usize>,
    ) -> Self {
        let (mut text, mut edits) = (Vec::new(), Vec::new());
        let (mut copied, mut next) = (0, 0);
        for at in memchr::memchr2_iter(lead[0], lead[1], raw) {
            if at < next {
                continue;
            }
            match read(raw, at) {
                Ok((range, meaning)) => {
                    text.reserve(raw.len() - copied);
                    text.extend_from_slice(&raw[copied..range.start]);
                    let start = text.len();
                    match meaning {
                        Some(c) if c.is_ascii() => text.push(c as u8),
                        Some(c) => text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
                        None => {}
                    }
                    edits.push(Edit { start, end: text.len(), raw_end: range.end });
                    (copied, next) = (range.end, range.end);
                }
                Err(resume) => next = resume,
            }
        }
        if edits.is_empty() {
            return Self::verbatim(raw);
        }
        text.extend_from_slice(&raw[copied..]);
        Self { text: text.into(), edits }
    }

    /// Searches this view of `raw`, and again once it is decoded as on the web. If `raw` had escapes,
    /// `as_written` searches that too, for values that have backslashes of their own.
    pub(crate) fn search(
        &self,
        raw: &[u8],
        found: &mut Vec<Secret>,
        in_view: impl Fn(&View<'_>, &mut Vec<Secret>),
        as_written: impl Fn(&[u8], &mut Vec<Secret>),
    ) {
        if self.is_decoded() {
            as_written(raw, found);
        }
        let (mut in_plain, mut in_web) = (Vec::new(), Vec::new());
        in_view(self, &mut in_plain);
        if let Some(web) = View::web_decoded(self.text()) {
            in_view(&web, &mut in_web);
            in_plain.extend(in_web.into_iter().map(|secret| web.locate(secret)));
        }
        found.extend(in_plain.into_iter().map(|secret| self.locate(secret)));
    }

    pub(crate) fn text(&self) -> &[u8] {
        &self.text
    }

    fn is_decoded(&self) -> bool {
        !self.edits.is_empty()
    }

    /// Moves a secret from the view to the original.
    pub(crate) fn locate(&self, secret: Secret) -> Secret {
        Secret { range: self.raw_range(secret.range), ..secret }
    }

    /// How many bytes spell the character at `at`: more with each round of quoting.
    pub(crate) fn width(&self, at: usize) -> usize {
        self.raw_range(at..at + 1).len()
    }

    /// Whether an escape or a colour code ends at `at`. It may have separated two words.
    pub(crate) fn follows_escape(&self, at: usize) -> bool {
        self.edits.binary_search_by_key(&at, |edit| edit.end).is_ok()
    }

    fn raw_range(&self, range: Range<usize>) -> Range<usize> {
        let after = |edits: usize, at: usize| match self.edits[..edits].last() {
            Some(edit) => edit.raw_end + at.saturating_sub(edit.end),
            None => at,
        };
        let before_start = self.edits.partition_point(|edit| edit.end <= range.start);
        let before_end = self.edits.partition_point(|edit| edit.start < range.end);
        after(before_start, range.start)..after(before_end, range.end)
    }
}

fn backslash_escape(raw: &[u8], at: usize) -> Result<Escape, usize> {
    if raw[at] == ESC {
        return ansi_code(raw, at + 1).map(|end| (at..end, None)).ok_or(at + 1);
    }
    let count = raw[at..].iter().take_while(|&&byte| byte == b'\\').count();
    let letter = at + count;
    // Each round of quoting doubles the backslashes, and gives a quote one more. Any that are
    // left over stand for themselves.
    let start = letter - (1 << count.trailing_zeros());
    let (meaning, end) = match &raw[letter..] {
        [quote @ (b'"' | b'\'' | b'/'), ..] if count % 2 == 1 => {
            let start = letter + 1 - (1 << count.trailing_ones());
            return Ok((start..letter + 1, Some(char::from(*quote))));
        }
        [b'/', ..] => ('/', letter + 1),
        [b'n', ..] => ('\n', letter + 1),
        [b'r', ..] => ('\r', letter + 1),
        [b't', ..] => ('\t', letter + 1),
        [b'e', b'[', ..] => ('\x1b', letter + 1),
        [b'0', b'3', b'3', ..] => ('\x1b', letter + 3),
        [b'x', ..] => (hex(raw, letter + 1, 2).and_then(char::from_u32).ok_or(letter)?, letter + 3),
        [b'u', ..] => unicode(raw, letter + 1, letter - start).ok_or(letter)?,
        _ => return Err(letter),
    };
    match (meaning == '\x1b').then(|| ansi_code(raw, end)).flatten() {
        Some(end) => Ok((start..end, None)),
        None => Ok((start..end, Some(meaning))),
    }
}

/// The character whose first four digits are at `at`, and where its escapes end.
fn unicode(raw: &[u8], at: usize, backslashes: usize) -> Option<(char, usize)> {
    let second = at + 4 + backslashes + 1;
    let units = [at, second].into_iter().map_while(|at| u16::try_from(hex(raw, at, 4)?).ok());
    let decoded = char::decode_utf16(units).next()?.ok()?;
    Some((decoded, 4 + if decoded.len_utf16() == 1 { at } else { second }))
}

/// The end of the control sequence whose escape character ends at `at`.
fn ansi_code(raw: &[u8], at: usize) -> Option<usize> {
    let [b'[' | b'(', rest @ ..] = &raw[at..] else { return None };
    let parameters = rest.iter().take_while(|byte| matches!(byte, b'0'..=b'?')).count();
    rest.get(parameters)?.is_ascii_alphabetic().then_some(at + parameters + 2)
}

fn web_escape(raw: &[u8], at: usize) -> Result<Escape, usize> {
    const ENTITIES: [(&str, char); 8] = [
        ("&quot;", '"'),
        ("&#34;", '"'),
        ("&apos;", '\''),
        ("&#39;", '\''),
        ("&#x27;", '\''),
        ("&amp;", '&'),
        ("&lt;", '<'),
        ("&gt;", '>'),
    ];
    if raw[at] == b'&' {
        let entity = ENTITIES.iter().find(|(name, _)| raw[at..].starts_with(name.as_bytes()));
        return entity.map(|(name, c)| (at..at + name.len(), Some(*c))).ok_or(at + 1);
    }
    // The bytes of one character, which are as many as the first has leading ones.
    let byte = |index: usize| {
        let at = at + 3 * index;
        u8::try_from(raw.get(at).filter(|&&byte| byte == b'%').and(hex(raw, at + 1, 2))?).ok()
    };
    let length = byte(0).ok_or(at + 1)?.leading_ones().clamp(1, 4) as usize;
    let mut bytes = [0; 4];
    for (index, slot) in bytes[..length].iter_mut().enumerate() {
        *slot = byte(index).ok_or(at + 1)?;
    }
    let decoded = str::from_utf8(&bytes[..length]).map_err(|_| at + 1)?;
    Ok((at..at + 3 * length, decoded.chars().next()))
}

fn hex(raw: &[u8], at: usize, digits: usize) -> Option<u32> {
    let digits = raw.get(at..at + digits)?;
    digits.iter().try_fold(0, |value, &digit| Some(value * 16 + char::from(digit).to_digit(16)?))
}
