//! Keeps masks off the code in a call's arguments, and notices when one may still hide some.
//!
//! No parser can follow every language and every depth of quoting. So a mask is split wherever
//! code could start, and each piece is judged by itself: what reads as code is shown, and what
//! reads as more of a password stays masked. If such a piece could be run, the call is obscured.

use std::ops::Range;

use evidence_bundle_format::mask::PRIVATE_KEY;

use crate::lines::{
    bounded, in_word, is_base64, is_blank, is_break, is_quote, line_end, skip, skip_back,
};
use crate::rules::names::{self, Hint};
use crate::rules::values::is_distinctive;
use crate::secret::Secret;
use crate::shell::{self, Stage};
use crate::words::{WordList, has, is_all_words, is_wordy};

/// Programs that run the text that they are given.
const INTERPRETERS: WordList = WordList::new(
    "sh bash zsh dash ksh fish eval source python python3 node perl ruby php pwsh powershell iex xargs",
);
/// Words after which the next one is run.
const RUNNERS: WordList =
    WordList::new("eval exec sudo then do else nohup env xargs time command system popen iex");
/// Common programs. Anything else is judged by its spelling.
const PROGRAMS: WordList = WordList::new(
    "apt awk aws base64 cargo cat cd chmod chown cp crontab curl dd del docker echo exec export find \
     gcloud git grep halt id import iptables kill killall kubectl ln ls make mkdir mkfs mount mv \
     mysql nc ncat nohup npm npx passwd pip pkill poweroff printenv printf psql reboot rm rmdir rsync \
     scp sed shred shutdown sleep socat ssh su sudo systemctl tar tee terraform touch truncate \
     uname useradd wget whoami",
);
/// A line of a key is at least this long, unless it is the last.
const KEY_LINE_BYTES: usize = 16;

/// One string among a call's arguments.
pub(crate) struct Code<'a> {
    text: &'a [u8],
    /// Whether the string is there to be run, and not only to be written or searched for.
    is_command: bool,
    /// The here-documents that no interpreter reads.
    documents: Vec<Range<usize>>,
    quotes: Quotes,
    /// Whether the string runs a variable, or has an interpreter in it.
    runs_variable: bool,
    has_interpreter: bool,
    /// Whether something that is run cannot be read.
    pub(crate) obscured: bool,
    /// The stretches that a rule masked and that turned out to be code.
    pub(crate) shown: Vec<Range<usize>>,
}

impl<'a> Code<'a> {
    /// `stages` are those of `text` if it is a command, and otherwise empty.
    pub(crate) fn new(text: &'a [u8], stages: &[Stage]) -> Self {
        let mut code = Self {
            text,
            is_command: !stages.is_empty(),
            documents: Vec::new(),
            quotes: Quotes::default(),
            runs_variable: false,
            has_interpreter: false,
            obscured: false,
            shown: Vec::new(),
        };
        for pipeline in shell::pipelines(stages) {
            let word = |word: &Range<usize>| shell::file_name(&text[word.clone()]);
            let interprets =
                |stage: &Stage| stage.words.iter().take(3).any(|it| INTERPRETERS.has(word(it)));
            let is_interpreted = pipeline.iter().any(interprets);
            code.has_interpreter |= is_interpreted;
            if !is_interpreted {
                code.documents.extend(pipeline.iter().filter_map(|stage| stage.input.clone()));
            } else if let [first, .., last] = pipeline
                && interprets(last)
                && first.words.first().is_some_and(|it| matches!(word(it), b"echo" | b"printf"))
            {
                code.obscured |= first
                    .words
                    .iter()
                    .any(|it| names_secret(&text[shell::unquoted(text, it.clone())]));
            }
        }
        code.documents.sort_by_key(|document| document.start);
        for at in memchr::memchr2_iter(b'$', b'(', text).filter(|_| !stages.is_empty()) {
            code.read_variable(at);
        }
        code
    }

    /// Notes a variable at `at` that is run, as in `eval "$password"` or `exec(password)`.
    fn read_variable(&mut self, at: usize) {
        let text = bounded(self.text, at, 128);
        let (name, is_run) = match text[at] {
            b'(' => (&text[at + 1..skip(text, at + 1, in_word)], RUNNERS.has(self.word_before(at))),
            // PowerShell prints such a variable.
            _ if text[at..].starts_with(b"$env:") => return,
            _ => (shell::variable(&text[at..]).unwrap_or_default(), self.is_run(at)),
        };
        let after = text[skip(text, at + 1, |byte| in_word(byte) || b"{}:".contains(byte))..]
            .trim_ascii_start();
        // Other languages start a line with a variable to assign to it, or in a list.
        if is_run
            && !name.is_empty()
            && !matches!(after, [b'=' | b',' | b'[' | b'.' | b'/' | b'(', ..])
        {
            self.runs_variable = true;
            self.obscured |= names::hint(name) >= Some(Hint::Weak);
        }
    }

    /// What may be masked of `secrets`. With `is_value`, one that ends the
    /// text is the value of a field, which no shell will split.
    pub(crate) fn spare(&mut self, mut secrets: Vec<Secret>, is_value: bool) -> Vec<Secret> {
        self.quotes = Quotes::default();
        secrets.retain(|secret| !secret.range.is_empty());
        secrets.sort_by_key(|secret| secret.range.start);
        let mut kept = Vec::new();
        for secret in secrets {
            let range = secret.range.clone();
            self.quotes.advance(self.text, range.start);
            let is_field = is_value && range.end >= self.text.trim_ascii_end().len();
            let is_literal = is_field || self.quotes.enclose(self.text, &range);
            let shown = self.shown.len();
            let mut pieces = match secret.kind {
                Some(PRIVATE_KEY) => self.key_lines(range.clone()),
                _ => self.pieces(range.clone(), is_literal),
            };
            if secret.is_custom {
                // The operator has asked for all of it to be hidden.
                self.obscured |= self.shown.drain(shown..).len() > 0;
                pieces = vec![range];
            }
            for piece in pieces {
                self.obscured |= self.may_be_run(&piece, is_field);
                kept.push(Secret { range: piece, ..secret });
            }
        }
        kept
    }

    /// Whether a mask covers what is run here, or could be run later as the value of a variable.
    fn may_be_run(&self, piece: &Range<usize>, is_field: bool) -> bool {
        let value = &self.text[piece.clone()];
        let is_line = has(value, is_blank) && reads_as_code(value);
        starts_with_program(value)
            || (self.is_command && !is_field && self.is_run(piece.start))
            || (self.runs_variable && reads_as_code(value))
            || (self.has_interpreter && is_line)
    }

    /// Whether the word at `at` stands where a program's name does.
    fn is_run(&self, at: usize) -> bool {
        let at = at - usize::from(self.text[..at].last().is_some_and(|byte| b"\"'".contains(byte)));
        let gap = skip_back(self.text, at, is_blank);
        let word = self.word_before(gap);
        match &self.text[..gap] {
            _ if self.in_document(at) => false,
            [.., b'\\', b'\n'] => false,
            [] | [.., b';' | b'|' | b'&' | b'\n' | b'`'] | [.., b'$', b'('] => true,
            [.., b'<', b'<', b'<'] => self.has_interpreter,
            _ if matches!(word, b"-c" | b"-lc" | b"-e") => {
                INTERPRETERS.has(self.word_before(skip_back(self.text, gap - word.len(), is_blank)))
            }
            _ => gap < at && RUNNERS.has(word),
        }
    }

    fn word_before(&self, at: usize) -> &'a [u8] {
        &self.text[skip_back(self.text, at, in_word)..at]
    }

    fn in_document(&self, at: usize) -> bool {
        let after = self.documents.partition_point(|document| document.start <= at);
        self.documents[..after].last().is_some_and(|document| at < document.end)
    }

    /// The parts of `range` that are not code. A literal fills a pair of quotes.
    fn pieces(&mut self, range: Range<usize>, is_literal: bool) -> Vec<Range<usize>> {
        let text = &self.text[..range.end];
        let is_live = self.is_command && !self.in_document(range.start);
        // After `NAME=value`, a shell runs the next word.
        let is_assignment = !is_literal && text[..range.start].ends_with(b"=");
        let splits =
            |byte: &u8| b";|&\n`'\"()<>{}]\\".contains(byte) || (is_assignment && is_blank(byte));
        let (mut masked, mut at): (Vec<Range<usize>>, _) = (Vec::new(), range.start);
        let mut code_start = None;
        // Whether the piece before was masked, so that this one can join it.
        let mut joins = true;
        while at < range.end {
            let start = skip(text, at, |byte| splits(byte) || (at > range.start && is_blank(byte)));
            let end = skip(text, start, |byte| !splits(byte));
            let (gap, piece) = (&text[at..start], &text[start..end]);
            let opens =
                |pair: &[u8]| memchr::memmem::find(&text[at.max(1) - 1..start], pair).is_some();
            let substitutes =
                gap.contains(&b'`') || [b"$(", b"${", b"#{", b"<("].iter().any(|pair| opens(*pair));
            let chains = has(gap, |byte| b";|&>".contains(byte));
            let above = &text[..skip_back(text, start, is_blank)];
            let is_first = start == range.start
                && !is_literal
                && above.ends_with(b"\n")
                && !above.ends_with(b"\\\n");
            let starts_line = is_first || gap.contains(&b'\n');
            let is_code = match () {
                () if code_start.is_some() => !is_distinctive(piece),
                () if piece.is_empty() => !is_literal && chains,
                () if substitutes && (!is_literal || end < range.end) => {
                    reads_as_code(piece) || starts_with_program(piece)
                }
                () if is_literal => {
                    (chains || starts_line)
                        && starts_with_program(piece)
                        && (piece.len() > 3 || has(piece, is_blank))
                }
                () if starts_line => {
                    starts_with_program(piece)
                        || (is_live && has(piece, is_blank) && reads_as_code(piece))
                }
                () if gap.iter().all(is_blank) => {
                    !gap.is_empty() && (is_live || starts_with_program(piece))
                }
                () => starts_with_program(piece) || reads_as_code(piece),
            };
            if is_code {
                code_start.get_or_insert(at);
                // The sign before a substitution's bracket is part of it.
                if let Some(last) = masked.last_mut().filter(|last| last.end == at && substitutes) {
                    last.end -= usize::from(b"$#".contains(&text[at - 1]));
                }
            } else {
                let expands = substitutes && self.quotes.outer != Some(b'\'');
                let is_split = (chains || starts_line)
                    && (!is_literal || (self.quotes.in_doubt && reads_as_code(piece)));
                self.obscured |= is_live && !piece.is_empty() && (expands || is_split);
                match masked.last_mut() {
                    Some(last) if joins => last.end = end,
                    _ => masked.push(if joins { at } else { start }..end),
                }
            }
            (at, joins) = (end, !is_code);
        }
        self.shown.extend(code_start.map(|start| start..range.end));
        masked.retain(|piece| !piece.is_empty());
        masked
    }

    /// The base64 in a key block, with lines that only white space separates taken together.
    fn key_lines(&mut self, block: Range<usize>) -> Vec<Range<usize>> {
        let (text, mut at) = (&self.text[..block.end], block.start);
        let mut lines: Vec<Range<usize>> = Vec::new();
        while at < block.end {
            let start = skip(text, at, |byte| !is_base64(byte));
            at = skip(text, start, is_base64);
            // The letter of a `\n` is no part of the line after it.
            let start = start
                + usize::from(
                    start < at && text[..start].ends_with(b"\\") && b"nr".contains(&text[start]),
                );
            let run = &text[start..at];
            let is_break_only = |gap: &[u8]| {
                gap.iter().all(|byte| byte.is_ascii_whitespace() || b"\\nr".contains(byte))
            };
            let above = lines
                .last_mut()
                .filter(|last| start - last.end < 64 && is_break_only(&text[last.end..start]));
            let ends_line =
                text.get(at).is_none_or(|byte| is_break(byte) || b"\\\"'-".contains(byte))
                    || text[at..].starts_with(b" -----");
            let is_word = (is_all_words(run) && !has(run, u8::is_ascii_uppercase))
                || starts_with_program(run);
            let is_last_line = (above.is_some() || run.ends_with(b"=")) && ends_line;
            let is_key = !is_word
                && ((run.len() >= KEY_LINE_BYTES && !is_all_words(run))
                    || is_last_line
                    || (run.len() >= 8 && !is_wordy(run)));
            match above {
                _ if !is_key || run.is_empty() => {}
                Some(last) => last.end = at,
                None => lines.push(start..at),
            }
        }
        lines
    }
}

/// Follows the quotes of one line, to two levels.
#[derive(Default)]
struct Quotes {
    at: usize,
    outer: Option<u8>,
    inner: Option<u8>,
    /// Where the text of the last string to open starts.
    opened: usize,
    /// Whether a string has spanned lines or used `$'…'`, so that the count may be off.
    in_doubt: bool,
}

impl Quotes {
    fn advance(&mut self, text: &[u8], to: usize) {
        while self.at < to {
            let is_escaped = text[self.at] == b'\\' && self.outer != Some(b'\'');
            self.at += 1 + usize::from(is_escaped);
            let Some(&byte) = text.get(self.at - 1) else { return };
            match (byte, self.outer) {
                (b'\n', outer) => {
                    self.in_doubt |= outer.is_some();
                    (self.outer, self.inner) = (None, None);
                }
                (b'"' | b'\'', None) if !is_escaped => {
                    self.in_doubt |= text[..self.at].ends_with(b"$'");
                    (self.outer, self.opened) = (Some(byte), self.at);
                }
                (_, Some(outer)) if byte == outer && !is_escaped => {
                    (self.outer, self.inner) = (None, None)
                }
                (b'"' | b'\'', Some(_)) if self.inner.is_none() => {
                    (self.inner, self.opened) = (Some(byte), self.at)
                }
                _ => self.inner = self.inner.filter(|inner| *inner != byte),
            }
        }
    }

    /// Whether `range`, which starts here, is a string or the password in one, such as a URL.
    fn enclose(&self, text: &[u8], range: &Range<usize>) -> bool {
        let Some(quote) = self.inner.or(self.outer) else { return false };
        let lead = text.get(self.opened..range.start).filter(|lead| lead.len() < 256);
        let is_whole = lead.is_some_and(|lead| {
            lead.is_empty()
                || (lead.ends_with(b":") && !has(lead, |byte| is_blank(byte) || is_quote(byte)))
        });
        let value = &text[range.clone()];
        let leaves = |(index, byte): (usize, &u8)| {
            (*byte == quote || Some(*byte) == self.outer) && !value[..index].ends_with(b"\\")
        };
        let after = bounded(text, range.end, 1024);
        is_whole
            && !value.iter().enumerate().any(leaves)
            && after[range.end..line_end(after, range.end)].contains(&quote)
    }
}

fn names_secret(word: &[u8]) -> bool {
    shell::variable(word).and_then(names::hint) >= Some(Hint::Weak)
}

fn starts_with_program(text: &[u8]) -> bool {
    let text = bounded(text, 0, 128).trim_ascii_start();
    let word = shell::file_name(
        &text[..skip(text, 0, |byte| !byte.is_ascii_whitespace() && *byte != b'$')],
    );
    !has(word, u8::is_ascii_uppercase) && (PROGRAMS.has(word) || INTERPRETERS.has(word))
}

/// Whether a text starts as commands and expressions do: with a word in lower case, or a path.
pub(crate) fn reads_as_code(text: &[u8]) -> bool {
    let text = bounded(text, 0, 128).trim_ascii();
    let word = &text[..skip(text, 0, |byte| !is_blank(byte))];
    let name = &word[skip(word, 0, |byte| b"./~$+_".contains(byte))..];
    let is_name = name.iter().all(|byte| in_word(byte) || b"./$".contains(byte));
    let digits = name.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_word =
        name.len() >= 3 && digits <= 1 && is_name && is_wordy(name) && name[0].is_ascii_lowercase();
    is_word || (word.len() < text.len() && is_name && !has(name, u8::is_ascii_uppercase))
}
