//! Shortens a command that is too long to store, so that padding cannot push out what it does.

use std::borrow::Cow;
use std::collections::HashSet;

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
    let mut third = max_bytes.min(short.len()).saturating_sub(2 * NOTE_BYTES) / 3;
    let mut kept = Cow::Borrowed(&*short);
    while !fits(&kept) && third > 0 {
        // Cuts fall between words, so that no secret is cut where it could not be recognised.
        let head = start_of(&short, third);
        let tail = short[short.ceil_char_boundary(short.len() - third)..]
            .trim_start_matches(|c| !ends_word(c));
        kept = [head, &novelties(&short[head.len()..short.len() - tail.len()], third), tail]
            .concat()
            .into();
        third = third * 3 / 4;
    }
    (kept.into_owned(), false)
}

/// In about `max_bytes`, the first statement of each program in `text`. Padding seldom varies that.
fn novelties(text: &str, max_bytes: usize) -> String {
    let (mut out, mut seen, mut skipped) = (String::new(), HashSet::new(), 0);
    for statement in text.split_inclusive(['\n', ';', '|', '&']) {
        let program = statement.split_whitespace().next().unwrap_or_default();
        let is_idle = program.contains(['#', '=']) && !statement.contains(['(', '`']);
        let shown = if statement.len() > MAX_WORD_BYTES {
            start_of(statement, MAX_WORD_BYTES)
        } else {
            statement
        };
        if is_idle
            || out.len() + shown.len() > max_bytes
            || !seen.insert(program.trim_end_matches(|c: char| !c.is_alphabetic()))
        {
            skipped += statement.len();
            continue;
        }
        out.extend((skipped > 0).then(|| left_out(skipped)));
        out += shown;
        skipped = statement.len() - shown.len();
    }
    out + &left_out(skipped)
}

/// The whole words in the first `max_bytes` of a text.
fn start_of(text: &str, max_bytes: usize) -> &str {
    text[..text.floor_char_boundary(max_bytes)].trim_end_matches(|c| !ends_word(c))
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
