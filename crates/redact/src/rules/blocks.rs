//! Private keys that span lines: PEM, PGP, SSH and PuTTY, whole or cut off at either end.

use std::ops::Range;

use evidence_bundle_format::mask::PRIVATE_KEY;

use super::scan::Scan;
use crate::lines::{Line, bounded, is_base64, is_blank, is_break, line_end, skip, skip_back};
use crate::secret::Secret;
use crate::word_list::WordList;
use crate::words::{has, is_all_words};

/// In order: the labels of armoured keys; how the usual keys start in base64, for when their
/// labels are gone; and `PRIVATE KEY` in base64 at each alignment, for a key encoded again.
pub(super) const TRIGGERS: &str = "PRIVATE KEY|SECRET KEY BLOCK|Static key V1|Private-Lines:|\
    IBAAKCA|IBAAKBg|IBADANBgkqhkiG9w0BAQEFAAS|MHcCAQEEI|MIGkAgEBBD|MIHcAgEBBEI|MIGHAgEAMB|\
    MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE|\
    UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW";

/// Lines that stand between a label and the key itself.
const HEADERS: WordList = WordList::new("proc dek version comment charset hash subject");
/// The shortest run of base64 that is taken for a full line of a key.
const FULL_LINE: usize = 40;
/// What may stand between two lines of a key: quotes, joiners, a line number, a log prefix.
const MAX_GAP: usize = 160;

/// Masks the key at `trigger` and returns how far it read. Nothing before `floor` is read.
pub(super) fn read(scan: &mut Scan<'_>, trigger: Range<usize>, floor: usize) -> usize {
    let text = scan.text;
    let word = &text[trigger.clone()];
    let key = if word == b"Private-Lines:" {
        body_after(text, skip(text, trigger.end, |byte| is_blank(byte) || byte.is_ascii_digit()))
    } else if word.contains(&b' ') {
        armoured(text, &trigger, floor)
    } else {
        let start = skip_back(text, trigger.start, |byte| is_base64(byte) && *byte != b'=');
        let end = skip(text, trigger.end, is_base64);
        Some(start..body_after(text, end).map_or(end, |body| body.end))
    };
    let Some(range) = key else { return trigger.end };
    let end = range.end;
    scan.found.push(Secret::of_kind(range, PRIVATE_KEY));
    end
}

/// The key that the label around `trigger` opens or closes. A label alone is no key.
fn armoured(text: &[u8], trigger: &Range<usize>, floor: usize) -> Option<Range<usize>> {
    let label = label_around(text, trigger)?;
    let word = &text[skip(text, label.start, |byte| matches!(byte, b'-' | b' '))..];
    if word.starts_with(b"END") {
        return Some(floor + body_before(&text[floor.min(label.start)..label.start])?..label.end);
    }
    let body = body_after(text, label.end).filter(|_| word.starts_with(b"BEGIN"))?;
    let gap = &bounded(text, body.end, MAX_GAP)[body.end..];
    let closing = memchr::memmem::find(gap, &text[trigger.clone()])
        .and_then(|at| label_around(text, &(body.end + at..body.end + at + trigger.len())))
        .filter(|closing| memchr::memmem::find(&text[closing.clone()], b"END").is_some());
    Some(label.start..closing.map_or(body.end, |closing| closing.end))
}

/// A label with its dashes, as in `-----BEGIN RSA PRIVATE KEY-----`.
fn label_around(text: &[u8], trigger: &Range<usize>) -> Option<Range<usize>> {
    let in_label = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b' ';
    let name = skip_back(text, trigger.start, in_label);
    let start = skip_back(text, name, |byte| *byte == b'-').max(name.saturating_sub(5));
    let name_end = skip(bounded(text, trigger.end, 16), trigger.end, in_label);
    let end = skip(bounded(text, name_end, 5), name_end, |byte| *byte == b'-');
    (start < name).then_some(start..if end > name_end { end } else { trigger.end })
}

/// The lines of base64 that follow `at`.
fn body_after(text: &[u8], at: usize) -> Option<Range<usize>> {
    let mut body: Option<Range<usize>> = None;
    let (mut at, mut gap_start, mut breaks) = (at, at, 0);
    let header_limit = at + 4 * MAX_GAP;
    while at < text.len() && at - gap_start <= MAX_GAP && !text[at..].starts_with(b"-----") {
        if !is_base64(&text[at]) {
            breaks += usize::from(text[at] == b'\n');
            at += 1;
            continue;
        }
        let run = at..skip(text, at, is_base64);
        at = run.end;
        let word = text[run.clone()].strip_prefix(b"+").unwrap_or(&text[run.clone()]);
        let is_header = HEADERS.has(word) && text.get(at).is_some_and(|byte| b":-".contains(byte));
        if body.is_none() && is_header && at < header_limit {
            at = line_end(bounded(text, at, MAX_GAP), at);
            (gap_start, breaks) = (at, 0);
        } else if breaks > if body.is_some() { 1 } else { 4 }
            && !is_blank_gap(text, gap_start..run.start)
        {
            break;
        } else if is_key_line(text, &run, gap_start, body.is_some()) {
            body = Some(body.map_or(run.start, |body| body.start)..run.end);
            (gap_start, breaks) = (at, 0);
        }
    }
    body
}

/// Whether only empty lines, with their numbers or markers, lie in `gap`.
fn is_blank_gap(text: &[u8], gap: Range<usize>) -> bool {
    !text[gap].iter().any(u8::is_ascii_alphabetic)
}

/// A full line of base64, or a shorter one that stands alone on its line.
fn is_key_line(text: &[u8], run: &Range<usize>, gap_start: usize, in_body: bool) -> bool {
    let word = &text[run.clone()];
    if word.len() >= FULL_LINE {
        // A hash on the line after a cut-off key is not part of it.
        return !is_all_words(word) && !word.iter().all(u8::is_ascii_hexdigit);
    }
    let rest = &text[skip(text, run.end, |byte| *byte == b'.')..];
    let ends_line = rest.first().is_none_or(|byte| is_break(byte) || b"\"'".contains(byte))
        || bounded(rest, 0, 16).trim_ascii_start().starts_with(b"-----");
    if !ends_line {
        return false;
    }
    let lead = Line::before(text, run.start).content;
    let lead = &text[lead.start.max(gap_start.min(lead.end))..lead.end];
    let alone = !lead.iter().any(u8::is_ascii_alphanumeric);
    let padded = word.len() > 3 && (word.ends_with(b"=") || word.starts_with(b"="));
    let looks_random = word.len() >= 8 && !is_all_words(word);
    // Behind a prefix that is not known, only base64 of both cases is sure to be the key's.
    let is_mixed = has(word, u8::is_ascii_lowercase) && has(word, u8::is_ascii_uppercase);
    (alone && (looks_random || (in_body && padded))) || (in_body && looks_random && is_mixed)
}

/// Where the lines of base64 that end `text` start.
fn body_before(text: &[u8]) -> Option<usize> {
    let (mut start, mut at, mut lines) = (None, text.len(), 0);
    let mut gap_end = at;
    // Before the first full line is found, allow for a short last line and a PGP checksum.
    while at > 0 && gap_end - at <= 2 * MAX_GAP && lines <= if start.is_some() { 1 } else { 3 } {
        let run = at - text[..at].iter().rev().take_while(|byte| is_base64(byte)).count()..at;
        if run.is_empty() {
            at -= 1;
            lines += usize::from(text[at] == b'\n');
            continue;
        }
        at = run.start;
        if is_key_line(text, &run, 0, true) {
            (start, gap_end, lines) = (Some(at), at, 0);
        }
    }
    start
}
