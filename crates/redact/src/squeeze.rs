//! Shortens a command that is too long to store, so that padding cannot push out what it does.

use std::borrow::Cow;

/// The longest unit whose repeats are counted.
const MAX_UNIT_BYTES: usize = 48;
/// Repeats that take less than this are left as they are.
const MIN_RUN_BYTES: usize = 100;
/// A longer word is data.
const MAX_WORD_BYTES: usize = 256;
/// Once this much is left that does not repeat, no more repeats are looked for.
const MAX_COUNTED_BYTES: usize = 256 * 1024;
/// More than any note takes.
const NOTE_BYTES: usize = 40;

/// A masked command that `fits`, which takes `max_bytes` or fewer, and whether it is still whole.
pub(crate) fn squeeze(
    command: &str,
    max_bytes: usize,
    fits: impl Fn(&str) -> bool,
) -> (String, bool) {
    let counted = count_repeats(command);
    if fits(&counted) {
        return (counted, true);
    }
    let words = counted.split_inclusive(ends_word).map(|word| match word.len() > MAX_WORD_BYTES {
        true => Cow::Owned(left_out(word.len()) + &word[word.trim_end_matches(ends_word).len()..]),
        false => Cow::Borrowed(word),
    });
    let short: String = words.collect();
    let mut half = max_bytes.min(short.len()).saturating_sub(NOTE_BYTES) / 2;
    let mut kept = Cow::Borrowed(&*short);
    while !fits(&kept) && half > 0 {
        // Both ends are kept, in whole words, so that no secret is cut where it cannot be known.
        let head = short[..short.floor_char_boundary(half)].trim_end_matches(|c| !ends_word(c));
        let tail = short[short.ceil_char_boundary(short.len() - half)..]
            .trim_start_matches(|c| !ends_word(c));
        kept = [head, &left_out(short.len() - head.len() - tail.len()), tail].concat().into();
        half = half * 7 / 8;
    }
    (kept.into_owned(), false)
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, ';' | '|' | '&')
}

fn left_out(bytes: usize) -> String {
    format!("[{bytes} bytes left out]")
}

/// Writes each long run of one unit as that unit and a count, and of mixed blanks as a count.
fn count_repeats(text: &str) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next().filter(|_| out.len() < MAX_COUNTED_BYTES) {
        let bytes = rest.as_bytes();
        let run = |unit: usize| {
            unit + bytes.iter().zip(&bytes[unit..]).take_while(|(a, b)| a == b).count()
        };
        let is_long = |unit: &usize| {
            bytes.len() >= 3 * unit + MIN_RUN_BYTES
                && bytes[MIN_RUN_BYTES] == bytes[MIN_RUN_BYTES + unit]
                && bytes[..2 * unit + MIN_RUN_BYTES] == bytes[*unit..3 * unit + MIN_RUN_BYTES]
                && rest.is_char_boundary(*unit)
        };
        let blanks = &rest[..rest.len() - rest.trim_start().len()];
        let taken = if blanks.len() >= MIN_RUN_BYTES {
            let blank = if blanks.contains('\n') { '\n' } else { ' ' };
            out += &format!(" [{} bytes of white space]{blank}", blanks.len());
            blanks.len()
        } else if let Some(unit) = (1..=MAX_UNIT_BYTES).find(is_long) {
            let times = run(unit) / unit;
            out += &format!("{}[last {unit} bytes: {times} times]", &rest[..unit]);
            times * unit
        } else {
            let plain = blanks.len().max(first.len_utf8());
            out += &rest[..plain];
            plain
        };
        rest = &rest[taken..];
    }
    out + rest
}
