//! Keeps masks off the code in a call's arguments, and notices when one may still hide some.
//!
//! No parser can follow every language and every depth of quoting. So a mask is split wherever
//! code could start, and each piece is judged by itself: what reads as code is shown, and what
//! reads as more of a password stays masked. If such a piece could be run, the call is obscured.

mod key_block;
mod quotes;
mod spelling;

use std::ops::Range;

use evidence_bundle_format::mask::PRIVATE_KEY;

use crate::judge::names::{self, Hint};
use crate::judge::values::is_distinctive;
use crate::lines::{bounded, in_word, is_blank, skip, skip_back};
use crate::secret::Secret;
use crate::shell::{self, Stage};
use crate::word_list::WordList;
use crate::words::has;
use quotes::Quotes;
use spelling::{INTERPRETERS, has_option, reads_as_code, starts_with_program};

/// Words after which the next one is run.
const RUNNERS: WordList =
    WordList::new("eval exec sudo then do else nohup env xargs time command system popen iex");

/// One string among a call's arguments.
pub(crate) struct Code<'a> {
    text: &'a [u8],
    /// Whether the string is there to be run, and not only to be written or searched for.
    is_command: bool,
    /// The here-documents that no interpreter reads.
    documents: Vec<Range<usize>>,
    quotes: Quotes,
    /// Whether the string runs a variable, runs one with a secret's name, or has an interpreter.
    runs_variable: bool,
    runs_secret: bool,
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
            runs_secret: false,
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
                code.runs_secret |= first
                    .words
                    .iter()
                    .any(|it| names_secret(&text[shell::unquoted(text, it.clone())]));
            }
        }
        code.documents.sort_by_key(|document| document.start);
        for at in memchr::memchr2_iter(b'$', b'(', text).filter(|_| !stages.is_empty()) {
            code.read_variable(at);
        }
        code.obscured = code.runs_secret;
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
            self.runs_secret |= names::hint(name) >= Some(Hint::Weak);
        }
    }

    /// What may be masked of `secrets`. With `is_value`, one that ends the text is the value of a
    /// field, which no shell will split.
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
                Some(PRIVATE_KEY) => key_block::lines(self.text, range.clone()),
                _ if self.is_command_line(&range) => {
                    self.shown.push(range.clone());
                    Vec::new()
                }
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

    /// Whether a whole value is a program and its arguments, as in `secret="rm -r data"`. A
    /// passphrase can start with a program's name, so it must also have an option or be run.
    fn is_command_line(&self, value: &Range<usize>) -> bool {
        let line = &self.text[value.clone()];
        let is_live = self.is_command && !self.in_document(value.start);
        let is_known = starts_with_program(line) && has(line.trim_ascii(), is_blank);
        (is_known && self.runs_secret)
            || (has_option(line) && (is_known || (is_live && reads_as_code(line))))
    }

    /// Whether a mask covers what is run here, or could be run later as the value of a variable.
    fn may_be_run(&self, piece: &Range<usize>, is_field: bool) -> bool {
        let value = &self.text[piece.clone()];
        let is_line = has(value, is_blank) && reads_as_code(value);

        starts_with_program(value)
            || (self.is_command && !is_field && self.is_run(piece.start))
            || (self.runs_variable && reads_as_code(value))
            || (is_line && (self.has_interpreter || has_option(value)))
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
            // In a shell, a value in backticks is a command. Other languages put a space before one.
            let is_backticked = start == range.start
                && is_live
                && self.quotes.outer != Some(b'\'')
                && matches!(text[..start], [.., before, b'`'] if !is_blank(&before));
            let substitutes = is_backticked
                || gap.contains(&b'`')
                || [b"$(", b"${", b"#{", b"<("].iter().any(|pair| opens(*pair));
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
}

fn names_secret(word: &[u8]) -> bool {
    shell::variable(word).and_then(names::hint) >= Some(Hint::Weak)
}
