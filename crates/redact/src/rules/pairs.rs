//! A name that suggests a secret, a joint and a value, in any config format or programming language.

use std::ops::Range;

use super::joints::{self, Joint, Pair, in_query};
use super::other_names::is_other_name;
use super::scan::Scan;
use super::{bare, nested, phrases, statement, tables};
use crate::judge::names::{self, Hint, is};
use crate::judge::usage::is_used_as_code;
use crate::judge::values::{self, JUDGED_BYTES};
use crate::lines::{
    Line, bounded, in_name, is_blank, is_quote, line_below, skip, skip_back, skip_to,
};
use crate::secret::Secret;
use crate::word_list::WordList;
use crate::words::words;

/// Functions that take a setting's name, and then its value or its default.
const SETTINGS: WordList = WordList::new(
    "define get getenv env fetch put putenv set setenv setdefault default property option config",
);
/// How doc comments introduce a parameter.
const DOC_TAGS: [&str; 6] = [":param ", "@param ", ":type ", "@type ", "ivar ", ":keyword "];

/// Masks the value of the name around `trigger`, and returns how far it read.
pub(super) fn read(scan: &mut Scan<'_>, trigger: Range<usize>) -> usize {
    let text = scan.text;
    let name = match names::is_foreign(&text[trigger.clone()]) {
        true => trigger,
        false => skip_back(text, trigger.start, in_name)..skip(text, trigger.start, in_name),
    };
    if name.start >= scan.tables_read {
        scan.tables_read = tables::read(scan, &name, scan.tables_read);
    }
    if matches!(text[..name.start], [.., b'=' | b'('] | [.., b'=', b' ']) {
        statement::read_backwards(scan, &name);
    }
    let joint = joints::after(text, &name);
    let is_label = nested::is_label(text, &name);
    // In code, the name can be an argument or an index, with its value further on.
    let is_in_code = match &text[name.end..] {
        [b',', b' ', next, ..] | [b',', next, ..] => is_quote(next),
        [next, ..] => is_quote(next) || b")[".contains(next),
        [] => false,
    };
    let hint = (joint.is_some() || is_label || is_in_code).then(|| hint(text, &name)).flatten();
    let Some(hint) = hint else { return phrases::read_sentence(scan, &name) };
    let labelled = is_label.then(|| nested::value_of_label(text, &name)).flatten();
    let pairs = [joint, labelled].into_iter().flatten();
    let mut pairs = pairs.map(|(joint, value)| Pair { name: name.clone(), hint, joint, value });
    let end = pairs.find_map(|pair| pair.read(scan));
    end.or_else(|| statement::read(scan, &name, hint))
        .unwrap_or_else(|| phrases::read_sentence(scan, &name))
}

/// What a name says, given what stands around it.
fn hint(text: &[u8], name: &Range<usize>) -> Option<Hint> {
    let own = &text[name.clone()];
    if text[name.end..].starts_with(b"=") && names::signs_url(own, in_query(text, name)) {
        return Some(Hint::Weak);
    }
    // Test runners print `PASS: name`, and manuals say to pass a flag.
    let after = &text[name.end..];
    let is_verb = is(own, "pass") && after.starts_with(b" ") && !after.starts_with(b" =");
    let subject =
        &text[skip_back(text, name.start.saturating_sub(1), u8::is_ascii_alphabetic)..name.start];
    let has_subject = own == b"pass" && (subject.ends_with(b"s ") || names::is(subject, "all "));
    // What follows the name of a parameter describes it.
    let is_documented = DOC_TAGS.iter().any(|tag| text[..name.start].ends_with(tag.as_bytes()));
    // `"AWS::IAM::AccessKey": …` is about a type.
    let is_type = text[..name.start].ends_with(b"::") && after.starts_with(b"\":");
    // `isNew ? "password" : "code"` chooses between names.
    let is_branch = matches!(text[..name.start], [.., b' ', b'?', b' ', b'"' | b'\'']);
    if is_verb
        || has_subject
        || is_documented
        || is_type
        || is_branch
        || (own == b"PASS" && after.starts_with(b":"))
    {
        return None;
    }
    match names::hint(own)? {
        // In `scheme://token:name/path`, what follows is a password only if `@` does.
        hint if text[..name.start].ends_with(b"://") => Some(hint.min(Hint::Weak)),
        // Frameworks call their cookie `_acme_session`.
        Hint::Vague
            if matches!(own, [b'_', ..] | [b'-', b'_', ..])
                && own.ends_with(b"_session")
                && after.starts_with(b"=") =>
        {
            Some(Hint::Weak)
        }
        // `API key: …` and `public key: …` are one name each.
        hint @ (Hint::Vague | Hint::Likely) if text[..name.start].ends_with(b" ") => {
            let start = skip_back(text, name.start - 1, u8::is_ascii_alphabetic);
            match names::hint(&text[start..name.end]) {
                Some(Hint::Sure) if words(own).count() == 1 => Some(Hint::Sure),
                Some(Hint::Weak)
                    if own == b"key"
                        && is_owner(text, start..name.start - 1)
                        && (after.starts_with(b": ") || after.starts_with(b" =")) =>
                {
                    Some(Hint::Weak)
                }
                _ if names::PUBLIC.has(&text[start..name.start - 1]) => None,
                _ => Some(hint),
            }
        }
        Hint::Vague if in_query(text, name) => Some(Hint::Weak),
        hint => Some(hint),
    }
}

/// Whether a word before `key` says whose it is: it starts its line, and is no part of a sentence.
fn is_owner(text: &[u8], word: Range<usize>) -> bool {
    let lead = &text[Line::before(text, word.start).content];
    words(lead.rsplit(is_quote).next().unwrap_or(lead)).count() < 2
        && values::could_own_key(&text[word])
}

impl Pair {
    /// Masks the value if it is a secret, and then returns where it ends.
    fn read(&self, scan: &mut Scan<'_>) -> Option<usize> {
        if let Some(end) = nested::read(scan, self) {
            return Some(end);
        }
        let text = scan.text;
        // Judge a bounded start first, so that only what is masked is read to its end.
        let start = self.extent(scan, bounded(text, self.value, JUDGED_BYTES))?;
        let hint = self.joined_hint(text);
        let mut any = hint == Hint::Cookie && start.len() > JUDGED_BYTES / 2;
        values::secrets_in(&text[start.clone()], hint, |_| any = true);
        if !any || is_other_name(self, text, &start, hint) {
            return None;
        }
        // Without quotes, it could be a name. After `=` alone it is likelier a setting.
        let is_bare = start.start == self.value && self.joint != Joint::Tight;
        if is_bare && hint < Hint::Sure && is_used_as_code(text, &start) {
            return None;
        }
        let is_whole = start.end + 16 < self.value + JUDGED_BYTES;
        let value = if is_whole { start } else { self.extent(scan, text).unwrap_or(start) };
        // A loose joint asks more of the value, but casts no doubt on the name.
        values::secrets_in(&text[value.clone()], hint, |secret| {
            scan.found.push(Secret::named(secret, self.hint).shifted(value.start));
        });
        Some(value.end)
    }

    /// Where the value lies in `text`, which is all or the start of the text being searched.
    fn extent(&self, scan: &Scan<'_>, text: &[u8]) -> Option<Range<usize>> {
        let at = self.value;
        let quote = skip(bounded(text, at, 2), at, |byte| b"bfruBRNE@".contains(byte));
        match self.joint {
            Joint::Element => Some(element(text, at)),
            _ if text.get(quote).is_some_and(is_quote) => Some(scan.quoted(text, quote)),
            _ if ["「", "“", "‘"].iter().any(|open| text[at..].starts_with(open.as_bytes())) => {
                Some(at + 3..skip(text, at + 3, |byte| (b' '..=b'~').contains(byte)))
            }
            Joint::Code => None,
            _ => bare::extent(scan, self, text),
        }
    }

    /// A loose joint weakens a name: in `["password", "email"]` the second is no password.
    fn joined_hint(&self, text: &[u8]) -> Hint {
        let (before, name) = (&text[..self.name.start], &text[self.name.clone()]);
        let method = name.rsplit(|byte| *byte == b'.').next().unwrap_or(name);
        let sets = match self.joint {
            // SQL writes `PASSWORD 'value'`.
            Joint::Loose if name == b"PASSWORD" => text.get(self.value) == Some(&b'\''),
            // A definition in C, or a setting in a language such as Gradle's.
            Joint::Loose => {
                let is_setting = self.value == self.name.end + 1 && self.indent(text).is_some();
                (is_setting || before.ends_with(b"#define "))
                    && text.get(self.value).is_some_and(|byte| b"\"'".contains(byte))
            }
            Joint::Code if text[self.name.end] == b'(' => {
                method == b"password" || matches!(words(method).next(), Some(b"set" | b"with"))
            }
            // `getenv("PASSWORD", "default")` and `put("password", "value")`
            Joint::Code => {
                let unquoted = before[..before.len().saturating_sub(1)].trim_ascii_end();
                let callee =
                    unquoted.strip_suffix(b"(").map(|it| &it[skip_back(it, it.len(), in_name)..]);
                callee.is_some_and(|callee| SETTINGS.has_last_word_of(callee))
            }
            _ => true,
        };
        if !sets && self.hint == Hint::Sure { Hint::Likely } else { self.hint }
    }
}

/// The text of an XML element whose opening tag ends at `at`.
fn element(text: &[u8], at: usize) -> Range<usize> {
    const CDATA: &[u8] = b"<![CDATA[";
    let at = skip(text, at, is_blank);
    let below = line_below(text, at);
    let start = below.map_or(at, |line| line.content.start);
    let start = start + if is(&bounded(text, start, 7)[start..], "<value>") { 7 } else { 0 };
    if text[start..].starts_with(CDATA) {
        return start + CDATA.len()..skip_to(text, start, b"]]>");
    }
    let end = skip(text, start, |byte| !b"<\r\n".contains(byte));
    let below = line_below(text, end);
    let rest = &text[below.map_or(end, |line| line.content.start)..];
    // With no closing tag, `<password>` is a placeholder in a usage line.
    let closed = rest.starts_with(b"</") || (rest.is_empty() && end - at >= JUDGED_BYTES / 2);
    start..if closed { end } else { start }
}
