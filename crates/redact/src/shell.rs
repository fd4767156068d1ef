//! Reads enough of a shell's syntax to tell which words belong to which program.

use std::ops::Range;

use crate::lines::{in_word, is_blank, line_end, skip};

/// One program with its arguments.
#[derive(Default)]
pub(crate) struct Stage {
    /// With their quotes.
    pub(crate) words: Vec<Range<usize>>,
    /// The file that it writes to.
    pub(crate) output: Option<Range<usize>>,
    /// The here-document or here-string that it reads.
    pub(crate) input: Option<Range<usize>>,
    /// Whether the next stage reads what this one prints.
    pub(crate) is_piped: bool,
}

/// The stages of a command, in order. Any text can be read.
pub(crate) fn stages(text: &[u8]) -> Vec<Stage> {
    let (mut stages, mut stage, mut at) = (Vec::new(), Stage::default(), 0);
    // Where the lines after a here-document start.
    let mut after_document = None;
    while at < text.len() {
        let word_from = |at| word(text, skip(text, at, is_blank));
        at = match &text[at..] {
            [b' ' | b'\t' | b'\r' | b'(' | b')', ..] => at + 1,
            [b'\\', b'\n', ..] => at + 2,
            [b'#', ..] => line_end(text, at),
            [b'2', b'>', ..] | [b'>', b'&', ..] => {
                word_from(skip(text, at + 1, |byte| b">&".contains(byte))).end
            }
            [b'>', ..] => stage.output.insert(word_from(skip(text, at, |byte| *byte == b'>'))).end,
            [b'<', b'<', b'<', ..] => stage.input.insert(word_from(at + 3)).end,
            [b'<', b'<', ..] if after_document.is_none() => {
                let marker = word_from(at + 2);
                let body = document(text, &marker);
                after_document = Some(line_end(text, body.end));
                stage.input = Some(body);
                marker.end
            }
            [b'<', ..] => at + 1,
            [operator @ (b';' | b'&' | b'|' | b'\n'), rest @ ..] => {
                let is_doubled = rest.first() == Some(operator) && *operator != b'\n';
                stage.is_piped = *operator == b'|' && !is_doubled;
                stages.extend(
                    Some(std::mem::take(&mut stage)).filter(|stage| !stage.words.is_empty()),
                );
                let next = at + 1 + usize::from(is_doubled);
                after_document.take_if(|_| *operator == b'\n').unwrap_or(next).max(next)
            }
            _ => stage.words.push_mut(word(text, at)).end,
        };
    }
    stages.push(stage);
    stages
}

/// Splits stages into pipelines.
pub(crate) fn pipelines(stages: &[Stage]) -> impl Iterator<Item = &[Stage]> {
    stages.split_inclusive(|stage| !stage.is_piped)
}

/// The word at `start`, with any quoted parts and substitutions.
fn word(text: &[u8], start: usize) -> Range<usize> {
    let (mut at, mut quote, mut depth) = (start, None, 0_usize);
    while let Some(&byte) = text.get(at) {
        match (quote, byte) {
            (None | Some(b'"'), b'\\') => at += 1,
            (Some(open), _) => quote = quote.filter(|_| byte != open),
            (None, b'"' | b'\'' | b'`') => quote = Some(byte),
            (None, b'(') => depth += 1,
            (None, b')') if depth > 0 => depth -= 1,
            (None, _)
                if depth == 0
                    && matches!(
                        byte,
                        b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'<' | b'>' | b')'
                    ) =>
            {
                break;
            }
            _ => {}
        }
        at += 1;
    }
    start..at.min(text.len())
}

/// The lines of the here-document that `marker` ends.
fn document(text: &[u8], marker: &Range<usize>) -> Range<usize> {
    let name =
        unquoted(text, skip(text, marker.start, |byte| *byte == b'-').min(marker.end)..marker.end);
    let start = text.len().min(line_end(text, marker.end) + 1);
    let lines = text[start..].split_inclusive(|byte| *byte == b'\n');
    let body = lines.take_while(|line| line.trim_ascii() != &text[name.clone()]);
    start..start + body.map(<[u8]>::len).sum::<usize>()
}

/// A word without the quotes around it.
pub(crate) fn unquoted(text: &[u8], word: Range<usize>) -> Range<usize> {
    match &text[word.clone()] {
        [first @ (b'"' | b'\'' | b'`'), .., last] if first == last => word.start + 1..word.end - 1,
        _ => word,
    }
}

/// The last part of a path.
pub(crate) fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|byte| matches!(byte, b'/' | b'\\')).next().unwrap_or(path)
}

/// The name of the variable whose value `text` starts with, as in `$NAME` or `${NAME}`.
pub(crate) fn variable(text: &[u8]) -> Option<&[u8]> {
    let rest = text.strip_prefix(b"$").or_else(|| text.strip_prefix(b"%"))?;
    let rest = rest.strip_prefix(b"{").or_else(|| rest.strip_prefix(b"env:")).unwrap_or(rest);
    let (name, after) = rest.split_at(skip(rest, 0, |byte| in_word(byte) && *byte != b'-'));
    // `${NAME:+set}` shows only that there is a value.
    (!name.is_empty() && !after.starts_with(b":+")).then_some(name)
}
