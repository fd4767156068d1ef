//! The texts that a command writes to a key file, or hands to a program that takes a secret.

use std::ops::Range;

use super::is_key_file;
use super::programs::{ECHOES, PRINTERS, STORES};
use crate::judge::names::{self, Hint};
use crate::judge::values;
use crate::shell::{self, Stage};
use crate::word_list::WordList;

/// What a secret store is told to do with a new value.
const WRITES: WordList = WordList::new("put set create write add insert patch");

/// Where those texts lie in a command.
pub(crate) fn written(text: &[u8], stages: &[Stage]) -> Vec<Range<usize>> {
    let mut texts = Vec::new();
    for pipeline in shell::pipelines(stages) {
        let programs = pipeline.iter().map(|stage| Program { text, stage });
        let takes_secret = |(index, program): (usize, Program<'_>)| {
            let is_fed = index > 0 || program.stage.input.is_some();
            program.writes_key_file() || program.stores() || (is_fed && program.reads_secret())
        };
        if programs.clone().enumerate().any(takes_secret) {
            programs.for_each(|program| program.literals(&mut texts));
        }
    }
    texts
}

#[derive(Clone, Copy)]
struct Program<'a> {
    text: &'a [u8],
    stage: &'a Stage,
}

impl<'a> Program<'a> {
    fn unquoted(self, word: &Range<usize>) -> &'a [u8] {
        &self.text[shell::unquoted(self.text, word.clone())]
    }

    fn words(self) -> impl Iterator<Item = &'a [u8]> {
        self.stage.words.iter().map(move |word| self.unquoted(word))
    }

    fn is_among(self, programs: &WordList) -> bool {
        self.words().next().is_some_and(|first| programs.has(first))
    }

    fn writes_key_file(self) -> bool {
        let tees = self.words().skip_while(|word| word != b"tee").skip(1);
        self.stage.output.iter().map(|file| self.unquoted(file)).chain(tees).any(is_key_file)
    }

    /// As in `vault kv put` or `gh secret set`.
    fn stores(self) -> bool {
        let is_store = |word| STORES.has(word) || matches!(word, b"secret" | b"secrets");
        self.words().take(4).any(is_store) && self.words().take(5).any(|word| WRITES.has(word))
    }

    /// Whether its input is a secret, as that of `passwd`, `sudo -S` or `env add API_KEY` is.
    fn reads_secret(self) -> bool {
        let is_secret = |word: &[u8]| {
            !word.contains(&b'=')
                && !word.starts_with(b"-")
                && names::hint(word) == Some(Hint::Sure)
        };
        let is_sudo = self.words().take(2).eq([&b"sudo"[..], b"-S"]);
        is_sudo || (!self.is_among(&PRINTERS) && self.words().take(5).any(is_secret))
    }

    /// Adds what it is given to read, what it echoes, and the values that it stores.
    fn literals(self, texts: &mut Vec<Range<usize>>) {
        let unquoted = |word| shell::unquoted(self.text, word);
        let arguments = self.stage.words.iter().skip(1).cloned();
        texts.extend(self.stage.input.clone().map(unquoted));
        if self.is_among(&ECHOES) {
            let is_text = |word: &Range<usize>| !matches!(self.unquoted(word), [b'-' | b'%', ..]);
            texts.extend(arguments.filter(is_text).map(unquoted));
        } else if self.stores() {
            // The last two bytes may be the padding of base64.
            let values = arguments.filter_map(|word| {
                let sign =
                    memchr::memrchr(b'=', self.text.get(word.start..word.end.checked_sub(2)?)?)?;
                Some(unquoted(word.start + sign + 1..word.end))
            });
            texts.extend(values.filter(|value| values::is_opaque(&self.text[value.clone()])));
        }
    }
}
