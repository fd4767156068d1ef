//! Finds the secret in a text that is known to hold one.

use std::ops::Range;

use super::Reveals;
use crate::judge::names::{self, Hint};
use crate::judge::values::{self, is_distinctive};
use crate::lines::{Line, in_name, in_word, is_blank, is_quote, line_end, skip, skip_back};
use crate::secret::Secret;
use crate::shell;
use crate::view::View;
use crate::word_list::WordList;
use crate::words::{has, is_generated, is_hex, is_wordy};

/// Fields that hold what a call printed or fetched.
const OUTPUTS: WordList =
    WordList::new("value stdout output content text data result plaintext payload");

/// The first words of lines that tell how a command ran.
const STATUSES: WordList = WordList::new("exit wall process chunk original");

impl Reveals {
    /// The secrets in these parts of `text`.
    pub(crate) fn secrets_in(
        self,
        text: &[u8],
        parts: impl IntoIterator<Item = Range<usize>>,
    ) -> Vec<Secret> {
        let mut secrets = Vec::new();
        for part in parts {
            let plain = View::unescaped(&text[part.clone()]);
            self.find(plain.text(), |secret| {
                secrets.push(plain.locate(Secret::guessable(secret)).shifted(part.start));
            });
        }
        secrets
    }

    /// Reports the secrets in a text, whose escapes have been decoded.
    pub(crate) fn find(self, text: &[u8], mut found: impl FnMut(Range<usize>)) {
        let is_json = match text.trim_ascii_start() {
            [b'{' | b'[', rest @ ..] => matches!(rest.trim_ascii_start(), [b'"' | b'{', ..]),
            _ => false,
        };
        let lines = printed_lines(text);
        let mut payload = lines.iter().filter(|line| !is_frame(&text[(*line).clone()]));
        let alone = payload.next().filter(|_| payload.next().is_none());
        for line in &lines {
            let value = shell::unquoted(text, line.clone());
            if !is_json && self.is_secret(&text[value.clone()], alone == Some(line)) {
                found(value);
            } else {
                self.find_in_line(&text[..value.end], value.start, is_json, &mut found);
            }
        }
    }

    /// Whether a whole line or field is a secret. It `is_alone` if nothing else was printed.
    fn is_secret(self, value: &[u8], is_alone: bool) -> bool {
        let is_word =
            !has(value, u8::is_ascii_whitespace) && !value.ends_with(b":") && !is_pair(value);
        let is_phrase = value.split(|byte| *byte == b' ').count() > 2
            && value.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b' ')
            && !values::has_grammar(value);
        match self {
            Self::Surely if is_alone => {
                (is_word || is_phrase) && value.len() >= 4 && values::is_secret(value, Hint::Sure)
            }
            Self::Surely => is_word && values::is_secret(value, Hint::Likely),
            Self::Perhaps => is_alone && is_word && is_distinctive(value),
        }
    }

    fn find_in_line(
        self,
        text: &[u8],
        mut at: usize,
        is_json: bool,
        found: &mut impl FnMut(Range<usize>),
    ) {
        let ends_word = |byte: &u8| byte.is_ascii_whitespace() || is_quote(byte);
        let mut label: &[u8] = &[];
        while at < text.len() {
            let mut start = skip(text, at, ends_word);
            at = skip(text, start, |byte| !ends_word(byte));
            if is_pair(&text[start..at]) {
                label = &text[start..skip(text, start, in_name)];
                start += label.len() + 1;
            }
            let word = &text[start..skip_back(text, at, |byte| b",;".contains(byte)).max(start)];
            let fills_string = is_json
                && text[..start].ends_with(b"\"")
                && text.get(at).is_none_or(|byte| *byte == b'"')
                && !text[at..].starts_with(b"\":");
            let is_secret = match OUTPUTS.has_last_word_of(label) && fills_string {
                true => self.is_secret(word, true),
                false => self == Self::Surely && is_random_value(word) && !names::is_id(label),
            };
            if is_secret {
                found(start..start + word.len());
            } else if has(word, u8::is_ascii_alphabetic) {
                label = word;
            }
        }
    }
}

/// The lines that are not empty, without what a tool has put in front of them.
fn printed_lines(text: &[u8]) -> Vec<Range<usize>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let end = line_end(text, start);
        let content = Line::before(text, end.min(start + 200)).content.start.max(start);
        // A secret can start like a diff's marker, a line number or the path before a match.
        let prefix = &text[start..content];
        let is_prefix = prefix.len() > 1
            && !prefix.iter().all(in_word)
            && prefix
                .iter()
                .all(|byte| in_name(byte) || !byte.is_ascii_graphic() || b"/:|".contains(byte));
        let first = if is_prefix { content } else { skip(text, start, is_blank) };
        let line = first..first + text[first..end].trim_ascii_end().len();
        lines.extend((!line.is_empty()).then_some(line));
        start = end + 1;
    }
    lines
}

/// Whether a line is one that a host puts around what was printed: a tag, a heading or a status.
fn is_frame(line: &[u8]) -> bool {
    let is_status =
        has(line, is_blank) && STATUSES.has(&line[..skip(line, 0, u8::is_ascii_alphabetic)]);
    let is_tag = matches!(line, [b'<', .., b'>']) && is_wordy(line);
    is_status || is_tag || line.ends_with(b":") || line.starts_with(b"$ ")
}

/// `NAME=value`, or `SHA256:value`.
fn is_pair(word: &[u8]) -> bool {
    let (name, rest) = word.split_at(skip(word, 0, in_name));
    let is_name = name.len() > 2
        && (name.starts_with(b"SHA") || !is_generated(name) && !has(name, u8::is_ascii_digit));
    is_name && matches!(rest, [b'=' | b':', next, ..] if *next != b'=')
}

/// Among other words, a UUID or the name of an object is not taken for the secret.
fn is_random_value(word: &[u8]) -> bool {
    let is_name = word.iter().all(|byte| in_word(byte) || b"./:".contains(byte))
        && has(word, |byte| b"-./:".contains(byte))
        && (is_hex(word) || !is_generated(word));
    is_distinctive(word) && !is_name
}
