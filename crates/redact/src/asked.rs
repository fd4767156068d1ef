//! Whether a call asks for a secret, so that its result is one.

use std::ops::Range;

use evidence_bundle_format::PathArgument;
use evidence_canonical_json::Value;

use crate::judge::names::{self, Hint};
use crate::lines::{in_name, in_word, is_quote, skip};
use crate::place::Place;
use crate::reveal::{ECHOES, PRINTERS, Reveals, is_key_file, names_store};
use crate::role::{Role, short_text};
use crate::search::MAX_COMMAND_BYTES;
use crate::shell::{self, Stage};
use crate::word_list::WordList;
use crate::words::{has, holds, words};

/// Words of a command that tells about a secret, or uses one, and does not print it.
const DESCRIBERS: WordList = WordList::new(
    "ls stat find file du wc test chmod chown rm mv cp mkdir touch git pip npm cargo apt brew man \
     which pytest sha1sum sha256sum sha512sum md5sum shasum cksum b2sum dgst pubkey x509 ssh-keygen \
     describe name version help login build ps images delete",
);
const READS: WordList = WordList::new(
    "get read show access view print reveal output find lookup fetch decrypt decryption unwrap \
     generate gen cat open",
);
const SHOWS: WordList = WordList::new("show cat-file");
const POLLS: WordList = WordList::new("output stdin poll wait status");
const MAKES: WordList = WordList::new("generate gen random");
const GENERATORS: WordList =
    WordList::new("pwgen apg mkpasswd genkey genpsk urandom urlsafe diceware");

/// How many of a program's words are read.
const MAX_WORDS: usize = 256;

/// What the result of a call to `tool` holds. Its arguments stand at `place`.
pub(crate) fn by_arguments(tool: &str, args: Value<'_>, place: Place<'_>) -> Option<Reveals> {
    let mut command = Vec::new();
    place.commands(args, &mut |part| {
        if command.len() + part.source().len() <= MAX_COMMAND_BYTES {
            command.extend_from_slice(part.as_str().unwrap_or_default().as_bytes());
            command.push(b' ');
        }
    });
    let (mut path, mut name) = (None, None);
    for (key, value) in args.members().take(MAX_WORDS) {
        match &*key.as_str().unwrap_or_default() {
            "name" | "key" | "variable" => name = short_text(value),
            "uri" if path.is_none() => path = short_text(value),
            key if path.is_none() && PathArgument::named(key).is_some() => path = short_text(value),
            _ => {}
        }
    }
    // Some tools take what they are to do as an argument, such as `view`.
    let verb = if command.len() <= 8 { &command[..] } else { &[] };
    let subject = path.as_deref().or(name.as_deref()).unwrap_or_default().as_bytes();
    let tool = [verb, tool.as_bytes()].concat();
    let is_store = matches!(place.role, Role::ForStore) || (!verb.is_empty() && names_store(&tool));
    let by_tool = by_tool(&tool, is_store, subject, path.is_some());
    if command.is_empty() {
        by_tool
    } else {
        by_command(&command, &shell::stages(&command)).max(by_tool)
    }
}

/// What a tool returns, given its name and the path or name that it is asked for.
fn by_tool(tool: &[u8], is_store: bool, subject: &[u8], is_path: bool) -> Option<Reveals> {
    let reads = READS.has_word_of(tool);
    if is_path && is_key_file(subject) {
        return Some(if reads { Reveals::Surely } else { Reveals::Perhaps });
    }
    let asks = is_store || (!is_path && reads && names::hint(subject) >= Some(Hint::Likely));
    let is_sure = reads && !words(tool).any(|word| DESCRIBERS.has(word));
    asks.then_some(if is_sure { Reveals::Surely } else { Reveals::Perhaps })
}

/// What a command prints.
fn by_command(text: &[u8], stages: &[Stage]) -> Option<Reveals> {
    let is_shown = |file: &Range<usize>| text[file.clone()].starts_with(b"/dev/std");
    let shown = shell::pipelines(stages)
        .filter(|all| all.last().is_some_and(|last| last.output.as_ref().is_none_or(is_shown)));
    // The variables that hold what a revealing command printed, as in `KEY=$(openssl rand 9)`.
    let holders = stages.iter().flat_map(|stage| &stage.words).filter_map(|word| {
        let (name, value) = text[word.clone()].split_at(skip(&text[word.clone()], 0, in_word));
        let is_output = value.starts_with(b"=$(") || value.starts_with(b"=\"$(");
        is_output.then(|| {
            Some((name, by_words(&Vec::from_iter(parts(value).skip(1).take(MAX_WORDS)))?))
        })?
    });
    let holders = Vec::from_iter(holders.take(MAX_WORDS));
    let pipe = |so_far: Option<Reveals>, stage| {
        let words = plain_words(text, stage);
        let is_program = |list: &WordList| words.first().is_some_and(|word| list.has(word));
        let is_echoed = |name: &[u8]| {
            is_program(&ECHOES) && words.iter().any(|word| variable_in(word) == Some(name))
        };
        let echoed =
            holders.iter().filter(|(name, _)| is_echoed(name)).map(|(_, reveals)| *reveals).max();
        by_words(&words).max(echoed).max(so_far.filter(|_| is_program(&PRINTERS)))
    };
    shown.filter_map(|pipeline| pipeline.iter().fold(None, pipe)).max()
}

fn variable_in(word: &[u8]) -> Option<&[u8]> {
    shell::variable(&word[memchr::memchr2(b'$', b'%', word)?..])
}

fn parts(word: &[u8]) -> impl Iterator<Item = &[u8]> {
    word.split(|byte| {
        is_quote(byte) || matches!(byte, b' ' | b'\t' | b'\n' | b'(' | b')' | b';' | b'|')
    })
    .filter(|part| !part.is_empty())
}

/// The words of a stage, also those in quotes, since a quoted string can be another command.
fn plain_words<'a>(text: &'a [u8], stage: &Stage) -> Vec<&'a [u8]> {
    let all = stage.words.iter().map(|word| &text[word.clone()]);
    let echoes = all.clone().next().is_some_and(|word| ECHOES.has(word));
    // Other programs use what a substitution prints, and do not show it.
    let substitutes = |word: &[u8]| word.contains(&b'`') || holds(word, b"$(");
    all.filter(|word| echoes || !substitutes(word)).flat_map(parts).take(MAX_WORDS).collect()
}

/// What one program prints.
fn by_words(all: &[&[u8]]) -> Option<Reveals> {
    let position = |list: &WordList| all.iter().position(|word| list.has(shell::file_name(word)));
    let has_word = |wanted: &str| all.iter().any(|word| names::is(word, wanted));
    let after = |list: &WordList| position(list).map_or(&[][..], |at| &all[at + 1..]);
    let is_secret = |name: Option<&[u8]>| name.and_then(names::hint) >= Some(Hint::Weak);
    // These print a value or a file, although their program mostly describes things.
    let prints = has_word("config")
        || matches!(all, [_, b"credential" | b"token" | b"run", ..])
        || after(&SHOWS).iter().any(|word| word.contains(&b':'));
    let describes = |word: &&[u8]| DESCRIBERS.has(word) || *word == b"-pubout";
    let starts_container = has_word("run") && (has_word("-d") || has_word("--detach"));
    let is_echo = position(&ECHOES) == Some(0);
    if (all.iter().any(describes) && !prints && !is_echo) || starts_container {
        return None;
    }
    // The first argument of a search is its pattern.
    let files = after(&PRINTERS)
        .iter()
        .chain(after(&SHOWS).iter().filter(|_| has_word("git")))
        .filter(|word| !word.starts_with(b"-"));
    let searches = ["grep", "rg", "sed", "awk", "jq", "yq"].into_iter().any(has_word);
    let is_sure = files.skip(usize::from(searches)).any(|word| is_key_file(word))
        || after(&ECHOES).iter().any(|word| is_secret(variable_in(word)))
        || matches!(all, [word] if word.starts_with(b"$env:") && is_secret(variable_in(word)))
        || ((has_word("gpg") || has_word("age") || has_word("sops")) && has_word("-d"))
        || all.iter().any(|word| {
            MAKES.has_word_of(word) && names::mentions_secret(word) && !word.contains(&b'/')
        })
        || (has_word("printenv") && all.iter().any(|word| is_secret(Some(word))))
        || (has_word("openssl") && has_word("rand"))
        || all.iter().any(|word| GENERATORS.has_word_of(word) || word.ends_with(b"token_hex"));
    if is_sure || (is_echo && !has_word("$")) {
        return is_sure.then_some(Reveals::Surely);
    }
    // Flags, variables and headers hand a secret to a program, which says nothing of what it prints.
    let asked = all.iter().filter(|word| {
        let is_header = names::is(word, "authorization:") || names::is(word, "bearer");
        let is_flag = word.starts_with(b"-") && (!READS.has_word_of(word) || **word == b"--output");
        !(is_header || is_flag || has(word, |byte| b"=$".contains(byte)))
    });
    let is_source = |word: &&&[u8]| word.contains(&b'.') && !word.starts_with(b"-");
    let reads = asked
        .clone()
        .filter(|word| !is_source(word) || word.ends_with(b"_key"))
        .any(|word| READS.has_word_of(word) && !word.contains(&b'/'));
    let is_sure = reads && position(&PRINTERS) != Some(0);
    if is_sure && asked.clone().any(|word| names_store(word)) {
        return Some(Reveals::Surely);
    }
    let draws = all.iter().any(|word| words(word).any(|part| names::is(part, "random")));
    let reads_variable = all.iter().any(|word| word.starts_with(b"$ENV{") && alludes(word));
    (draws || reads_variable || asked.clone().any(|word| names_store(word) || alludes(word)))
        .then_some(Reveals::Perhaps)
}

/// Whether a secret is named inside a word, such as a pattern or the path of a folder's files.
fn alludes(word: &[u8]) -> bool {
    let is_secret = |name: &[u8]| {
        name == b"keys" || name == b"secrets" || names::hint(name) == Some(Hint::Sure)
    };
    (word == b"keys" || has(word, |byte| b"^*{".contains(byte)))
        && word.split(|byte| !in_name(byte)).any(is_secret)
}

/// Whether a tool fetches more of what an earlier call prints.
pub(crate) fn polls(tool: &str) -> bool {
    POLLS.has_word_of(tool.as_bytes())
}
