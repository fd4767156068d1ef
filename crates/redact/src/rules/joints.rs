//! What stands between a name and its value.

use std::ops::Range;

use crate::judge::names::{Hint, is};
use crate::judge::values::JUDGED_BYTES;
use crate::lines::{
    Line, bounded, in_name, is_blank, is_break, is_quote, line_below, skip, skip_back,
};
use crate::word_list::WordList;
use crate::words::{has, holds};

/// The kinds of joint, which differ in what a value without quotes can be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Joint {
    /// `=` with no space around it: a variable, a query, a connection string or an argument.
    Tight,
    /// ` = `, `:=` or `=>`: a setting, or an assignment in code.
    Assignment,
    Colon,
    /// The `>` of an XML element.
    Element,
    /// A space after a flag or a directive, which must be followed by a value.
    Flag,
    /// A space, `is` or the like: a table, a log or a sentence.
    Loose,
    /// A call, a list or a comparison in code, where only a quoted string is a value.
    Code,
}

/// Names that a space is enough to join to their value.
const DIRECTIVES: WordList = WordList::new("requirepass masterauth rootpw bindpw");
/// Words after which `NAME VALUE` sets a variable.
const SETTERS: WordList = WordList::new("env set setenv setx");

/// A name, and the start of what may be its value.
pub(super) struct Pair {
    pub(super) name: Range<usize>,
    pub(super) hint: Hint,
    pub(super) joint: Joint,
    pub(super) value: usize,
}

impl Pair {
    /// The indentation of the name, if no more than a list marker or `export` precedes it.
    pub(super) fn indent(&self, text: &[u8]) -> Option<usize> {
        let line = Line::before(text, self.name.start);
        let lead = &text[line.content];
        let lead = lead.rsplit(is_quote).next().unwrap_or(lead).trim_ascii();
        (lead.iter().all(|byte| b"-+#*".contains(byte)) || is(lead, "export"))
            .then_some(line.indent)
    }
}

pub(super) fn in_query(text: &[u8], name: &Range<usize>) -> bool {
    matches!(text[..name.start].last(), Some(b'?' | b'&'))
}

/// What follows a name, and where its value would start.
pub(super) fn after(text: &[u8], name: &Range<usize>) -> Option<(Joint, usize)> {
    let text = bounded(text, name.end, JUDGED_BYTES);
    let before = &text[..name.start];
    if opens_tag(before) {
        let end = skip(text, name.end, |byte| !b"<>\n".contains(byte));
        if text[end..].starts_with(b">") {
            return Some((Joint::Element, end + 1));
        }
    }
    let closed = skip(text, name.end, |byte| is_quote(byte) || matches!(byte, b'[' | b']' | b'*'));
    let at = skip(text, closed, is_blank);
    if at > closed && text[..name.end].ends_with(b".") {
        return None;
    }
    let is_flag = text[name.start] == b'-' && before.last().is_some_and(|b| b" \t\"'".contains(b));
    let first = *text.get(at)?;
    if let Some(value) = after_aside(text, name.end) {
        return Some((Joint::Loose, value));
    }
    let Some((sign, joint)) = sign_at(&text[at..]) else {
        return match (is_break(&first), is_flag) {
            (true, true) => next_item(text, at),
            (false, _) if at > closed && (closed == name.end || is_quote(&first)) => {
                after_space(text, name, at, is_flag)
            }
            _ => None,
        };
    };
    let end = at + sign.len();
    let value = skip(text, end, is_blank);
    match (sign, &text[end..]) {
        (":", [b':', ..]) => None,
        // A slice, as in `key[:16]`.
        (":", _) if text[..at].ends_with(b"[") => None,
        (":", _) if value == end && before.ends_with(b":") && name_is_in_arn(before) => None,
        (":", [b'-', ..]) if before.ends_with(b"${") => Some((Joint::Tight, end + 1)),
        (":", [b'?' | b'+', ..]) if before.ends_with(b"${") => None,
        // Spring writes `${db.password:default}`.
        (":", _) if before.ends_with(b"${") && text[name.clone()].contains(&b'.') => {
            Some((Joint::Tight, end))
        }
        (":", [b'*', b'*', b' ', ..]) => Some((joint, end + 3)),
        (":", _) => after_type(text, value).or(Some((joint, after_tag(text, value)))),
        ("=", _) if at > closed => Some((joint, wrapped_string(text, value).unwrap_or(value))),
        ("=", _) if at == closed && value == end => Some((Joint::Tight, end)),
        (",", _) if closed == name.end => None,
        (",", _) if is_flag => {
            let next = next_string(text, end);
            let is_keyword = text[skip(text, next, in_name)..].starts_with(b"=");
            (!is_keyword).then_some((Joint::Flag, next))
        }
        _ => Some((joint, value)),
    }
}

/// The sign or the words that `rest` starts with, and their joint. Longer ones are tried first.
#[rustfmt::skip]
fn sign_at(rest: &[u8]) -> Option<(&'static str, Joint)> {
    use Joint::{Assignment, Code, Colon, Loose};
    let signs: &[(&str, Joint)] = match rest.first()? {
        b'=' => &[("===", Code), ("==", Code), ("=>", Assignment), ("=", Assignment)],
        b':' => &[(":=", Assignment), ("::=", Assignment), (":::=", Assignment), (":", Colon)],
        b'!' => &[("!==", Code), ("!=", Code)],
        b'?' => &[("??", Code), ("?=", Assignment)],
        b'|' => &[("||", Code), ("|", Loose)],
        b'(' | b',' => &[("(", Code), (",", Code)],
        b'.' | b'<' | b'-' => &[(".=", Assignment), ("<-", Assignment), ("->", Loose)],
        b'i' => &[("is: ", Loose), ("is now ", Loose), ("is ", Loose)],
        b'o'..=b'w' => &[("or ", Code), ("was ", Loose), ("to ", Loose), ("set to ", Loose)],
        0xef => &[("：", Colon), ("＝", Colon)],
        0x80.. => &[("│", Loose), ("は", Loose), ("を", Loose), ("が", Loose), ("是", Loose), ("为", Loose), ("는", Loose)],
        _ => &[],
    };
    signs.iter().copied().find(|(sign, _)| rest.starts_with(sign.as_bytes()))
}

/// Steps over what a prompt puts before its colon: `Key 1:`, `Key [None]:`, `password for bob:`.
fn after_aside(text: &[u8], at: usize) -> Option<usize> {
    let aside = &bounded(text, at, 64)[at..];
    let starts = matches!(
        aside,
        [b' ', b'(' | b'[', ..] | [b' ', b'0'..=b'9', b':' | b' ' | b'0'..=b'9', ..]
    ) || [" for ", " is generated for "]
        .iter()
        .any(|words| aside.starts_with(words.as_bytes()));
    let colon =
        starts.then(|| aside.iter().position(|byte| b":=,\"\n".contains(byte))).flatten()?;
    aside[colon..].starts_with(b": ").then(|| skip(text, at + colon + 1, is_blank))
}

fn name_is_in_arn(before: &[u8]) -> bool {
    let word = &before[skip_back(before, before.len(), u8::is_ascii_graphic)..];
    holds(word, b"arn:")
}

/// Whether a name that follows `before` is that of an XML element, perhaps with a namespace.
fn opens_tag(before: &[u8]) -> bool {
    let namespace = before.strip_suffix(b":").map(|rest| skip_back(rest, rest.len(), in_name));
    before[..namespace.unwrap_or(before.len())].ends_with(b"<")
}

/// Steps over a YAML tag or anchor, as in `!!str value` or `&name value`.
fn after_tag(text: &[u8], at: usize) -> usize {
    let end = skip(text, at, u8::is_ascii_graphic);
    let is_tag = matches!(&text[at..end], [b'!', b'!', ..] | [b'&', .., b'a'..=b'z' | b'A'..=b'Z'])
        && end - at < 24;
    let is_followed = matches!(&text[end..], [b' ', next, ..] if !b" #=".contains(next));
    if is_tag && is_followed && !has(&text[at..end], u8::is_ascii_digit) { end + 1 } else { at }
}

/// The next item of a YAML list of arguments.
fn next_item(text: &[u8], at: usize) -> Option<(Joint, usize)> {
    let item = line_below(text, at)?.content;
    text[item.clone()].starts_with(b"- ").then_some((Joint::Flag, item.start + 2))
}

/// The next value, or the first string on the next line if this one has ended.
fn next_string(text: &[u8], at: usize) -> usize {
    let at = skip(text, at, is_blank);
    let wrapped = line_below(text, at);
    let quote = wrapped.and_then(|mut line| line.content.find(|&at| is_quote(&text[at])));
    quote.unwrap_or(at)
}

/// A string that has been moved to the start of the next line.
fn wrapped_string(text: &[u8], at: usize) -> Option<usize> {
    let line = line_below(text, at)?;
    text.get(line.content.start).is_some_and(is_quote).then_some(line.content.start)
}

fn after_space(
    text: &[u8],
    name: &Range<usize>,
    at: usize,
    is_flag: bool,
) -> Option<(Joint, usize)> {
    if is_flag || is_directive(text, name) {
        return Some((Joint::Flag, at));
    }
    // Most words in a sentence are followed by another, so rule those out cheaply.
    let next = &text[at..skip(text, at, u8::is_ascii_graphic)];
    let is_word = !next.iter().skip(1).any(|b| b.is_ascii_digit() || b.is_ascii_uppercase());
    let may_be_value = is_quote(&text[at]) || !is_word || next.len() > 15;
    after_type(text, at).or(may_be_value.then_some((Joint::Loose, at)))
}

fn is_directive(text: &[u8], name: &Range<usize>) -> bool {
    let (before, name) =
        (&text[name.start.saturating_sub(JUDGED_BYTES)..name.start], &text[name.clone()]);
    let previous = before.trim_ascii_end();
    let previous = &previous[skip_back(previous, previous.len(), u8::is_ascii_alphabetic)..];
    let is_variable = has(name, |byte| *byte == b'_') || previous == b"ENV";
    let mentions = |word: &[u8]| memchr::memmem::rfind(before, word).is_some();
    let in_netrc = || name == b"password" && mentions(b"login ") && mentions(b"machine ");
    DIRECTIVES.has(name.strip_prefix(b"-").unwrap_or(name))
        || (is_variable && SETTERS.has(previous))
        || in_netrc()
}

/// Steps over the type in `password: &str = "…"` or `password string = "…"`.
fn after_type(text: &[u8], at: usize) -> Option<(Joint, usize)> {
    let in_type = |byte: &u8| byte.is_ascii_alphanumeric() || b" _&[]<>.?|'".contains(byte);
    let end = skip(bounded(text, at, 32), at, in_type);
    let [first, .., b' '] = &text[at..end] else { return None };
    let is_type = *first != b'\'' && text[at..end].split(is_blank).count() <= 4;
    let value = skip(text, end + text[end..].starts_with(b"=").then_some(1)?, is_blank);
    (is_type && text[value..].iter().take(2).any(is_quote)).then_some((Joint::Assignment, value))
}
