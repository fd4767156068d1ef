//! Values that do not follow their name directly: blocks, lists, and `name`/`value` records.

use std::ops::Range;

use super::joints::{self, Joint, Pair};
use super::scan::Scan;
use crate::judge::names::{Hint, is, is_about};
use crate::judge::values::{self, JUDGED_BYTES};
use crate::lines::{
    Line, bounded, is_blank, is_break, is_quote, line_below, lines_after, skip, skip_back, skip_to,
};
use crate::secret::Secret;
use crate::word_list::WordList;
use crate::words::words;

/// Fields whose value is the name of another field's value.
pub(crate) const LABELS: WordList = WordList::new("name key variable type id header");
/// The fields that hold that value.
pub(crate) const CONTENTS: WordList = WordList::new("value default string");
/// How far a list, or the `data` of a manifest, can be from what marks it as secret.
const REACH: usize = 16 * 1024;

/// Whether a name is itself a value, as in `name: DB_PASSWORD` or `<key>password</key>`.
pub(super) fn is_label(text: &[u8], name: &Range<usize>) -> bool {
    let end = skip_back(text, name.start, |byte| is_quote(byte) || b" :=>".contains(byte));
    let field = &text[skip_back(text, end, u8::is_ascii_alphabetic)..end];
    name.start > end + usize::from(text[end] == b' ') && LABELS.has_last_word_of(field)
}

/// Finds the `value` field that belongs to a label.
pub(super) fn value_of_label(text: &[u8], label: &Range<usize>) -> Option<(Joint, usize)> {
    let text = bounded(text, label.end, JUDGED_BYTES);
    if let [b'"' | b'\'', b'>', next, ..] = &text[label.end..]
        && !next.is_ascii_whitespace()
        && *next != b'<'
    {
        return Some((Joint::Element, label.end + 2));
    }
    let mut at = label.end;
    loop {
        let start = skip(text, at, |byte| !byte.is_ascii_alphabetic() && *byte != b'}');
        at = skip(text, start, u8::is_ascii_alphabetic);
        let word = words(&text[start..at]).last()?;
        let is_closing = text[..start].ends_with(b"</");
        if is_closing && !LABELS.has(word) {
            return None;
        }
        let joint = (!is_closing).then(|| joints::after(text, &(start..at))).flatten();
        match joint {
            Some((Joint::Loose | Joint::Code, _)) | None => {}
            Some(_) if CONTENTS.has(word) => return joint,
            Some(_) if is(word, "name") || is(word, "key") => return None,
            Some(_) => {}
        }
    }
}

/// Masks a value that is a YAML block or a bracketed list, and then returns how far it read.
pub(super) fn read(scan: &mut Scan<'_>, pair: &Pair) -> Option<usize> {
    let text = scan.text;
    let rest = &bounded(text, pair.value, 4)[pair.value..];
    let indicator = &rest[..skip(rest, 0, |byte| !is_break(byte))];
    // A nested value is further from its name, so a plain word is not enough.
    let hint = pair.hint.min(Hint::Likely);
    match (pair.joint, indicator.trim_ascii_end()) {
        (Joint::Colon, [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']) => {
            let mut lines = children(text, pair.name.start);
            let first = lines.next()?.content;
            let end = lines.last().map_or(first.end, |line| line.content.end);
            let is_secret = values::is_secret(&text[first.clone()], pair.hint);
            is_secret.then(|| scan.mask(first.start..end)).map(|()| end)
        }
        (Joint::Colon, []) if hint == Hint::Likely => {
            if pair.indent(text).is_some() {
                mask_children(scan, pair.name.start, hint, NEAR_LINES);
            }
            // A prompt, with its answer alone on the next line.
            let answer = line_below(bounded(text, pair.value, JUDGED_BYTES), pair.value)?.content;
            let end = skip(&text[..answer.end], answer.start, |byte| *byte != b'"');
            let word = &text[answer.start..end];
            let is_answer =
                pair.hint == Hint::Sure && !word.iter().any(|byte| b":='".contains(byte));
            if is_answer && values::is_secret(word, hint) {
                scan.mask(
                    answer.start..skip(text, end, |byte| byte.is_ascii_graphic() && *byte != b'"'),
                );
            }
            Some(pair.value)
        }
        (Joint::Colon | Joint::Assignment | Joint::Tight, [b'[' | b'{', ..])
            if hint == Hint::Likely =>
        {
            let is_header = matches!(pair.hint, Hint::Authorization | Hint::Cookie);
            let hint = if is_header && text[pair.value] == b'[' { pair.hint } else { hint };
            mask_items(scan, bounded(text, pair.value, 2 * JUDGED_BYTES), pair.value, hint)
        }
        _ => None,
    }
}

/// How many lines under a name such as `secrets:` are taken for its values.
const NEAR_LINES: usize = 32;

/// The lines that are indented under the name at `name`.
fn children(text: &[u8], name: usize) -> impl Iterator<Item = Line> {
    let own = Line::before(text, name + 1);
    // In a quoted document, the first line starts after the quote.
    let margin = text[own.content.clone()]
        .iter()
        .rposition(is_quote)
        .filter(|at| at + 2 < own.content.len());
    let indent = match margin {
        Some(quote) => own.content.len() - quote - 2,
        None => own.indent + skip(&text[own.content], 0, |byte| b"- ".contains(byte)),
    };
    let lines = lines_after(text, name).filter(|line| !line.content.is_empty());
    lines.take_while(move |line| {
        line.indent > indent
            || (line.indent == indent && text[line.content.clone()].starts_with(b"- "))
    })
}

/// Masks the scalars of a YAML list or map, and returns where they end.
fn mask_children(scan: &mut Scan<'_>, name: usize, hint: Hint, max_lines: usize) -> usize {
    let text = if hint == Hint::Sure { scan.text } else { bounded(scan.text, name, 4096) };
    let mut end = name;
    for Line { content, .. } in children(text, name).take(max_lines) {
        end = content.end;
        let line = &text[..content.end];
        let item = content.start + if line[content.start..].starts_with(b"- ") { 2 } else { 0 };
        let key_end = skip(line, item, |byte| !is_blank(byte));
        let start = match line[item..key_end].strip_suffix(b":") {
            Some(key) if hint != Hint::Sure && is_about(key) => continue,
            Some(_) => skip(line, key_end, is_blank),
            None => item,
        };
        let value = match line.get(start) {
            Some(byte) if is_quote(byte) => scan.quoted(line, start),
            _ => start..skip(line, start, |byte| *byte != b'"'),
        };
        if values::is_secret(&text[value.clone()], hint) {
            scan.found.push(Secret::named(value, hint));
        }
    }
    end
}

/// Masks the strings of the flat list or map that opens at `open`, if it starts with one.
fn mask_items(scan: &mut Scan<'_>, text: &[u8], open: usize, hint: Hint) -> Option<usize> {
    let (mut at, mut described, mut any) = (open + 1, false, false);
    loop {
        at = skip(text, at, |byte| !byte.is_ascii_alphabetic() && !b"\"'[]{}".contains(byte));
        let word_end = skip(text, at, u8::is_ascii_alphabetic);
        if matches!(&text[at..word_end], b"true" | b"false" | b"null") {
            at = word_end;
            continue;
        }
        if !text.get(at).is_some_and(is_quote) {
            return any.then_some(open);
        }
        let item = scan.quoted(scan.text, at);
        at = text.len().min(item.end + 1);
        let is_key = text[at..].trim_ascii_start().starts_with(b":");
        if !is_key && !described {
            scan.mask_value(item.clone(), hint);
        }
        described = is_key && hint != Hint::Sure && is_about(&scan.text[item]);
        any = true;
    }
}

/// Masks all the data of a Kubernetes manifest whose `kind` is the `Secret` at `trigger`.
/// Returns how far it read; earlier calls read to `floor`.
pub(super) fn read_manifest(scan: &mut Scan<'_>, trigger: Range<usize>, floor: usize) -> usize {
    let text = scan.text;
    let field_end = skip_back(text, trigger.start, |byte| is_quote(byte) || b": ".contains(byte));
    if !text[..field_end].ends_with(b"kind")
        || text.get(trigger.end).is_some_and(u8::is_ascii_alphabetic)
    {
        return floor;
    }
    // `data` sorts before `kind`, so look both ways, as far as the neighbouring manifests.
    let from = floor.max(trigger.start.saturating_sub(REACH));
    let start =
        from + memchr::memmem::rfind(&text[from..trigger.start], b"apiVersion").unwrap_or(0);
    let end = skip_to(bounded(text, trigger.end, REACH), trigger.end, b"kind");
    let mut read = start;
    for at in memchr::memmem::find_iter(&text[start..end], b"ata").map(|at| start + at) {
        let name = skip_back(text, at, u8::is_ascii_alphabetic)..at + 3;
        if at < read || !matches!(&text[name.clone()], b"data" | b"stringData") {
            continue;
        }
        match joints::after(text, &name) {
            Some((Joint::Colon, value)) if text[value..].starts_with(b"{") => {
                mask_items(scan, bounded(text, value, REACH), value, Hint::Sure);
            }
            Some((Joint::Colon, value)) if text.get(value).is_some_and(is_break) => {
                read = mask_children(scan, name.start, Hint::Sure, usize::MAX)
            }
            _ => {}
        }
    }
    read.max(trigger.end)
}
