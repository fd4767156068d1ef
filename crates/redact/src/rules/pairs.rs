//! A telling name, a separator and a value, in any config format or programming language.

use std::ops::Range;

use super::names::{self, Hint, is};
use super::values::{self, JUDGED_BYTES};
use super::{Scan, nested};
use crate::lines::{Line, bounded, is_blank, is_quote, line_end, line_start, skip, skip_back};
use crate::words::{WordList, has, is_wordy, words};

/// What joins a name to its value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Joint {
    /// `=` with no space before it: a variable, a query, a connection string or an argument.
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

/// A name, and the start of what may be its value.
pub(super) struct Pair {
    pub(super) name: Range<usize>,
    pub(super) hint: Hint,
    pub(super) joint: Joint,
    pub(super) value: usize,
}

/// Longer ones come first.
const JOINTS: [(&str, Joint); 19] = [
    ("===", Joint::Code),
    ("==", Joint::Code),
    ("!=", Joint::Code),
    ("||", Joint::Code),
    ("??", Joint::Code),
    ("or ", Joint::Code),
    (":=", Joint::Assignment),
    ("?=", Joint::Assignment),
    ("=>", Joint::Assignment),
    ("<-", Joint::Assignment),
    ("=", Joint::Assignment),
    (":", Joint::Colon),
    ("：", Joint::Colon),
    ("＝", Joint::Colon),
    ("(", Joint::Code),
    (",", Joint::Code),
    ("->", Joint::Loose),
    ("|", Joint::Loose),
    ("│", Joint::Loose),
];
/// Words that join in a sentence.
const VERBS: [&str; 12] =
    ["is: ", "is now ", "is ", "was ", "to ", "set to ", "は", "を", "が", "是", "为", "는"];
/// Names that a space is enough to join to their value.
const DIRECTIVES: WordList = WordList("requirepass masterauth rootpw bindpw");
/// Words after which `NAME VALUE` sets a variable.
const SETTERS: WordList = WordList("env set setenv setx define");

fn in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// Masks the value of the name around `trigger`, and returns how far it read.
pub(super) fn read(scan: &mut Scan<'_>, trigger: Range<usize>) -> usize {
    let text = scan.text;
    let name = match text[trigger.clone()].is_ascii() && !text[trigger.clone()].starts_with(b"mot")
    {
        true => skip_back(text, trigger.start, in_name)..skip(text, trigger.start, in_name),
        false => trigger,
    };
    let joint = joint(scan, &name);
    let labelled = nested::is_label(text, &name);
    if joint.is_none() && !labelled {
        return name.end;
    }
    let Some(hint) = hint(text, &name) else { return name.end };
    let labelled = labelled.then(|| nested::value_of_label(scan, &name)).flatten();
    let Some((joint, value)) = labelled.or(joint) else { return name.end };
    let pair = Pair { name: name.clone(), hint, joint, value };
    pair.read(scan).unwrap_or(name.end)
}

/// What a name says, given what stands before it.
fn hint(text: &[u8], name: &Range<usize>) -> Option<Hint> {
    let hint = names::hint(&text[name.clone()])?;
    let spaced = text[..name.start].ends_with(b" ") && words(&text[name.clone()]).count() == 1;
    Some(match (hint, text[..name.start].last()) {
        // `API key: …` and `public key: …` are one name each.
        (Hint::Weak | Hint::Likely, _) if spaced => {
            let start = skip_back(text, name.start - 1, u8::is_ascii_alphabetic);
            names::hint(&text[start..name.end])?
        }
        _ => hint,
    })
}

/// What follows a name, and where its value would start.
pub(super) fn joint(scan: &Scan<'_>, name: &Range<usize>) -> Option<(Joint, usize)> {
    let text = bounded(scan.text, name.end, JUDGED_BYTES);
    let before = &text[..name.start];
    if before.ends_with(b"<") || (before.ends_with(b":") && is_tag(text, name.start - 1)) {
        let end = skip(text, name.end, |byte| !b"<>\n".contains(byte));
        return text[end..].starts_with(b">").then_some((Joint::Element, end + 1));
    }
    let closed = skip(text, name.end, |byte| is_quote(byte) || b"[]*".contains(byte));
    let at = skip(text, closed, is_blank);
    let starts = |word: &str| text[at..].starts_with(word.as_bytes());
    let is_flag =
        text[name.start] == b'-' && before.last().is_none_or(|byte| b" \t\"'".contains(byte));
    let value = |length: usize| skip(text, at + length, is_blank);

    if let Some(&(sign, joint)) = JOINTS.iter().find(|(sign, _)| starts(sign)) {
        return Some(match (sign, &text[at + sign.len()..]) {
            (":", [b':', ..]) => return None,
            (":", [b'-' | b'=', ..]) if before.ends_with(b"${") => (Joint::Tight, at + 2),
            (":", [b'?' | b'+', ..]) if before.ends_with(b"${") => return None,
            (":", [b'*', b'*', b' ', ..]) => (joint, value(3)),
            (":", _) => after_type(text, value(1)).unwrap_or((joint, value(1))),
            ("=", [b' ', ..]) if at == closed && text[value(1)..].starts_with(b"-") => return None,
            ("=", rest) if at == closed && !rest.starts_with(b" ") => (Joint::Tight, at + 1),
            (",", _) if closed == name.end => return None,
            (",", _) if is_flag => (Joint::Flag, skip(text, at + 1, u8::is_ascii_whitespace)),
            _ => (joint, value(sign.len())),
        });
    }
    if let Some(verb) = VERBS.iter().find(|verb| starts(verb)) {
        return Some((Joint::Loose, value(verb.len())));
    }
    if at == closed || at == text.len() {
        return None;
    }
    let previous = &before[skip_back(text, name.start.saturating_sub(1), in_name)..];
    if is_flag || is_directive(&text[name.clone()], previous.trim_ascii()) {
        return Some((Joint::Flag, at));
    }
    after_type(text, at).or_else(|| {
        // Most words in a sentence are followed by another, so rule those out cheaply.
        let next = &text[at..skip(text, at, u8::is_ascii_graphic)];
        let is_word = next
            .iter()
            .skip(1)
            .all(|byte| !byte.is_ascii_alphanumeric() || byte.is_ascii_lowercase());
        (is_quote(&text[at]) || !is_word || next.len() > 15).then_some((Joint::Loose, at))
    })
}

fn is_directive(name: &[u8], previous: &[u8]) -> bool {
    let is_variable = name.contains(&b'_') || previous == b"ENV";
    DIRECTIVES.has(name) || (is_variable && SETTERS.has(previous))
}

fn is_tag(text: &[u8], colon: usize) -> bool {
    text[..skip_back(text, colon, in_name)].ends_with(b"<")
}

/// Steps over the type in `password: &str = "…"` or `password string = "…"`.
fn after_type(text: &[u8], at: usize) -> Option<(Joint, usize)> {
    let in_type = |byte: &u8| byte.is_ascii_alphanumeric() || b"_&[]<>.?|' ".contains(byte);
    let end = skip(bounded(text, at, 32), at, in_type);
    let value = skip(text, end + usize::from(text.get(end) == Some(&b'=')), is_blank);
    let is_type = end > at && text[end - 1] == b' ' && text[at] != b'\'' && value > end;
    let is_string = text[value..].iter().take(2).any(is_quote);
    (is_type && is_string && text[at..end].split(is_blank).count() <= 4)
        .then_some((Joint::Assignment, value))
}

impl Pair {
    /// Masks the value if it is a secret, and then returns where it ends.
    fn read(&self, scan: &mut Scan<'_>) -> Option<usize> {
        let text = scan.text;
        if let Some(end) = nested::read(scan, self) {
            return Some(end);
        }
        let prefix =
            skip(bounded(text, self.value, 2), self.value, |byte| b"bruBRNE@".contains(byte));
        let quoted = text.get(prefix).is_some_and(is_quote);
        let bracketed = text[self.value..].starts_with("「".as_bytes());
        let extent = |text| match self.joint {
            Joint::Element => Some(element(text, self.value)),
            _ if quoted => Some(scan.quoted(text, prefix)),
            _ if bracketed => Some(self.value + 3..skip(text, self.value + 3, u8::is_ascii)),
            Joint::Code => None,
            _ => self.bare(scan, text),
        };
        // Judge a bounded start first, so that only what is masked is read to its end.
        let start = extent(bounded(text, self.value, JUDGED_BYTES))?;
        let hint = match self.joint {
            Joint::Loose if quoted && text[self.name.clone()] == *b"PASSWORD" => self.hint,
            Joint::Code if self.is_definition(text) => self.hint,
            Joint::Loose | Joint::Code if self.hint == Hint::Sure => Hint::Likely,
            _ => self.hint,
        };
        let name = &text[self.name.clone()];
        let mut any = hint == Hint::Cookie && start.len() > JUDGED_BYTES / 2;
        values::secrets_in(&text[start.clone()], hint, |_| any = true);
        if !any || values::repeats(name, &text[start.clone()]) || self.is_identifier(text, &start) {
            return None;
        }
        let value = extent(text).unwrap_or(start);
        values::secrets_in(&text[value.clone()], hint, |secret| {
            scan.mask(value.start + secret.start..value.start + secret.end);
        });
        Some(value.end)
    }

    /// `define('DB_PASSWORD', '…')` or `setPassword("…")`, as against any other call or list.
    fn is_definition(&self, text: &[u8]) -> bool {
        let before = text[..self.name.start.saturating_sub(1)].trim_ascii_end();
        let method = text[self.name.clone()].rsplit(|byte| *byte == b'.').next();
        let verb = method.and_then(|method| words(method).next());
        before.ends_with(b"define(") || (text[self.name.end] == b'(' && verb == Some(b"set"))
    }

    /// Under a bare `key` or `session`, a hash or a UUID identifies something and unlocks nothing.
    fn is_identifier(&self, text: &[u8], value: &Range<usize>) -> bool {
        let name = &text[self.name.clone()];
        let in_query = text[..self.name.start].last().is_some_and(|byte| b"?&".contains(byte));
        self.hint == Hint::Weak
            && !in_query
            && names::is_vague(name)
            && values::is_hex_id(&text[value.clone()])
    }

    /// Whether only indentation, a list marker or a keyword such as `export` precedes the name.
    pub(super) fn starts_line(&self, text: &[u8]) -> bool {
        let line = Line::read(text, line_start(text, self.name.start)..self.name.start);
        let lead = &text[line.content];
        let lead = lead.rsplit(is_quote).next().unwrap_or(lead);
        lead.iter().all(|byte| b"-+#*".contains(byte)) || is(lead, "export")
    }

    /// The extent of a value without quotes, unless it is code or prose.
    fn bare(&self, scan: &Scan<'_>, text: &[u8]) -> Option<Range<usize>> {
        let start = self.value;
        let header = matches!(self.hint, Hint::Cookie | Hint::Authorization);
        if header && self.joint != Joint::Assignment {
            let ends = |at: &usize| {
                text[*at] < b' '
                    || (is_quote(&text[*at])
                        && text[*at - 1] != b'='
                        && text.get(*at + 1) != Some(&b';'))
            };
            return Some(start..(start..text.len()).find(ends).unwrap_or(text.len()));
        }
        let end = self.word_end(scan, text);
        let (name, word) = (&text[self.name.clone()], &text[start..end]);
        if word.is_empty()
            || (self.joint == Joint::Flag && word.starts_with(b"-") && is_wordy(word))
        {
            return None;
        }
        if self.hint == Hint::Sure
            && let Some(end) = self.phrase_end(text)
        {
            return Some(start..end);
        }
        let after = &text[skip(text, end, is_blank)..];
        let before = text[..self.name.start].last();
        let is_literal = match self.joint {
            Joint::Flag => !word.iter().all(u8::is_ascii_uppercase) && !values::has_grammar(word),
            Joint::Tight => {
                name.starts_with(b"-")
                    || !has(name, u8::is_ascii_lowercase)
                    || before.is_some_and(|byte| b"?&;".contains(byte))
            }
            _ => false,
        };
        let in_code = after.first().is_some_and(|byte| b",)(".contains(byte));
        if is_code(word) || (is_literal && in_code && is_name(word)) {
            return None;
        }
        let is_setting = || {
            let ends_line = after.first().is_none_or(|byte| b"\r\n#\"".contains(byte));
            let is_word = !has(word, |byte| b"_.".contains(byte) || byte.is_ascii_uppercase());
            match self.joint {
                Joint::Tight if self.starts_line(text) => !in_code && !name.starts_with(b"self."),
                Joint::Tight => !in_code && is_word && !names::mentions_secret(word),
                Joint::Colon => {
                    ends_line && self.starts_line(text) && !values::is_type(word) && !is_path(word)
                }
                Joint::Assignment => {
                    let at_margin =
                        Line::read(text, line_start(text, self.name.start)..self.name.end).indent
                            <= 1;
                    ends_line && is_word && word.len() > 5 && at_margin && self.starts_line(text)
                }
                _ => false,
            }
        };
        let is_chosen = !is_name(word) || (values::is_opaque(word) && !in_code);
        (is_literal || is_chosen || is_setting()).then_some(start..end)
    }

    /// Where a bare word ends. Passwords hold punctuation, so a sign ends one only in context.
    fn word_end(&self, scan: &Scan<'_>, text: &[u8]) -> usize {
        let opener = text[..self.name.start].last().copied();
        let mut depth = 0_usize;
        let ends = |at: &usize| {
            let rest = &text[*at + 1..];
            let continues = rest.first().is_some_and(u8::is_ascii_alphanumeric);
            match text[*at] {
                // Japanese and Chinese put no space after a value.
                byte @ (..=b' ' | 0xe2..) => !scan.is_stray_escape(*at, byte),
                b'&' | b'#' if matches!(opener, Some(b'?' | b'&')) => true,
                b';' if opener == Some(b';') => true,
                b'&' | b';' | b',' => {
                    let name = skip(bounded(rest, 0, 32), 0, in_name);
                    rest.starts_with(b"&")
                        || (name > 1 && matches!(rest.get(name), Some(b'=' | b':')))
                }
                b'"' | b'\'' | b'`' => !continues,
                b'<' => rest.starts_with(b"/") || rest.starts_with(b"br"),
                b'(' | b'[' | b'{' => {
                    depth += 1;
                    false
                }
                b')' | b']' | b'}' if depth > 0 => {
                    depth -= 1;
                    false
                }
                b')' | b']' | b'}' => !continues,
                _ => false,
            }
        };
        let mut ends = ends;
        let end = (self.value..text.len()).find(|at| ends(at)).unwrap_or(text.len());
        let in_sentence = self.joint == Joint::Loose;
        let trails = |byte: &u8| b",;".contains(byte) || (in_sentence && b".:?".contains(byte));
        skip_back(text, end, trails).max(self.value)
    }

    /// The end of a bare value of several words that fills the rest of its line.
    fn phrase_end(&self, text: &[u8]) -> Option<usize> {
        if matches!(self.joint, Joint::Flag | Joint::Loose) {
            return None;
        }
        let text = bounded(text, self.value, JUDGED_BYTES);
        let end =
            skip(text, self.value, |byte| byte.is_ascii_alphanumeric() || b" !".contains(byte));
        let phrase = text[self.value..end].trim_ascii_end();
        let fills_line = end == line_end(text, end) || b"#\"".contains(&text[end]);
        let count = phrase.split(is_blank).count();
        let name = &text[self.name.clone()];
        let says_phrase = WordList("passphrase phrase mnemonic").has_word_of(name);
        // `PASSWORD=x1 make deploy` is a command.
        let is_command = self.joint == Joint::Tight
            && !phrase.split(is_blank).next()?.iter().all(u8::is_ascii_alphabetic);
        let is_prose = values::has_grammar(phrase) && !(says_phrase && self.joint == Joint::Tight);
        let is_phrase = count >= 3 && fills_line && !is_prose && (says_phrase || !is_command);
        (is_phrase && !names::mentions_secret(phrase) && (says_phrase || self.starts_line(text)))
            .then_some(self.value + phrase.len())
    }
}

/// The text of an XML element whose opening tag ends at `at`.
fn element(text: &[u8], at: usize) -> Range<usize> {
    let start = skip(text, at, u8::is_ascii_whitespace);
    if text[start..].starts_with(b"<![CDATA[") {
        let length = memchr::memmem::find(&text[start..], b"]]>");
        return start + 9..length.map_or(text.len(), |length| start + length);
    }
    let end = skip(text, start, |byte| !b"<\r\n".contains(byte));
    let rest = text[end..].trim_ascii_start();
    // `<password>` with no closing tag is a placeholder in a usage line.
    let closed = rest.starts_with(b"</") || (rest.is_empty() && end - at >= JUDGED_BYTES);
    start..if closed { end } else { start }
}

/// A call, an index or a generic type.
fn is_code(word: &[u8]) -> bool {
    let callee = skip(word, 0, |byte| in_name(byte) || b"$:>&*!@?".contains(byte));
    let opens = word.get(callee).is_some_and(|byte| b"([<{".contains(byte));
    let closes = word.last().is_some_and(|byte| b"([{)]}>?".contains(byte));
    let head = &word[..callee];
    opens && (head.len() < 4 || is_wordy(head)) && (closes || is_wordy(word))
}

/// What a variable could be called, with any sigil or path.
fn is_name(word: &[u8]) -> bool {
    let name = &word[skip(word, 0, |byte| b"&*!@$:".contains(byte))..];
    name.iter().all(|byte| in_name(byte) || b":>?".contains(byte))
        && !name.first().is_some_and(u8::is_ascii_digit)
        && (is_wordy(name) || name.len() < 6)
}

/// `config.password` or `*alias`, rather than a word that someone chose.
fn is_path(word: &[u8]) -> bool {
    has(word, |byte| b".&*!$".contains(byte))
}
