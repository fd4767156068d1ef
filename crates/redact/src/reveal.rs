//! What a call says about the text that it prints or writes, which has no name or shape of its own.

use std::ops::Range;

use crate::lines::{
    Line, bounded, in_name, in_word, is_blank, is_break, is_quote, line_end, skip, skip_back,
};
use crate::rules::names::{self, Hint};
use crate::rules::values::{self, is_distinctive};
use crate::secret::Secret;
use crate::shell::{self, Stage};
use crate::words::{WordList, has, is_generated, is_hex, words};

/// Programs that print a file, or a part of what they read.
const PRINTERS: WordList = WordList::new(
    "cat head tail less more bat type get-content gc xxd od strings base64 base32 sed awk cut tr \
     grep rg jq yq tee fold sort nl rev hexdump",
);
const ECHOES: WordList = WordList::new("echo printf write-output write-host");
/// Words of a command that tells about a secret, or uses one, and does not print it.
const DESCRIBERS: WordList = WordList::new(
    "ls stat find file du wc test chmod chown rm mv cp mkdir touch git pip npm cargo apt brew man \
     which pytest sha1sum sha256sum sha512sum md5sum shasum cksum b2sum dgst pubkey x509 ssh-keygen \
     describe name version help login build ps images delete",
);
/// Programs and services that hold secrets.
const STORES: WordList = WordList::new(
    "vault op pass gopass bw lpass sops doppler chamber infisical credstash keyring keychain \
     keyvault secretsmanager decrypt decryption",
);
const READS: WordList = WordList::new(
    "get read show access view print reveal output find lookup fetch decrypt decryption unwrap \
     generate gen cat open",
);
const MAKES: WordList = WordList::new("generate gen random");
const GENERATORS: WordList =
    WordList::new("pwgen apg mkpasswd genkey genpsk urandom urlsafe securerandom");
const KEY_EXTENSIONS: WordList = WordList::new("key secret token pass password pwd psk p8");
/// Fields that hold what a call printed or fetched.
const OUTPUTS: WordList =
    WordList::new("value stdout output content text data result plaintext payload");

/// How many of a program's words are read.
const MAX_WORDS: usize = 256;

/// How likely a text is to be a secret that stands by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reveals {
    /// The call mentions a secret. A random word that is all of the text is one.
    Perhaps,
    /// The call asks for a secret. Any word that is all of the text is one, and any random word.
    Surely,
}

/// Whether a file is there to hold a key or a password.
pub(crate) fn is_key_file(path: &[u8]) -> bool {
    let name = shell::file_name(path);
    let folder = shell::file_name(&path[..(path.len() - name.len()).saturating_sub(1)]);
    let name = name.strip_prefix(b".").unwrap_or(name);
    let (stem, extension) = name
        .iter()
        .rposition(|byte| *byte == b'.')
        .map_or((name, &[][..]), |dot| (&name[..dot], &name[dot + 1..]));
    let is_named = || {
        let hint = names::hint(stem);
        hint >= Some(Hint::Weak) && !names::is(stem, "auth")
            || words(stem).last() == Some(b"key") && hint.is_some()
    };
    let is_key = match extension {
        _ if !name.iter().all(in_name) || name.is_empty() || path.starts_with(b"/etc/passwd") => {
            false
        }
        b"" if stem.starts_with(b"id_") => true,
        b"" | b"txt" | b"pem" | b"b64" | b"hex" => {
            is_named() || (extension.is_empty() && folder.ends_with(b"secrets"))
        }
        _ => KEY_EXTENSIONS.has(extension),
    };
    is_key && !names::PUBLIC.has_word_of(name)
}

/// What a tool returns, given its name and the path or name that it is asked for.
pub(crate) fn by_tool(tool: &[u8], subject: &[u8], is_path: bool) -> Option<Reveals> {
    let reads = READS.has_word_of(tool);
    if is_path && is_key_file(subject) {
        return reads.then_some(Reveals::Surely);
    }
    let asks = mentions(tool) || (!is_path && reads && names::hint(subject) >= Some(Hint::Likely));
    let is_sure = reads && !words(tool).any(|word| DESCRIBERS.has(word));
    asks.then_some(if is_sure { Reveals::Surely } else { Reveals::Perhaps })
}

/// What a command prints.
pub(crate) fn by_command(text: &[u8], stages: &[Stage]) -> Option<Reveals> {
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
    word.split(|byte| is_quote(byte) || b" \t\n();|".contains(byte)).filter(|part| !part.is_empty())
}

/// The words of a stage, also those in quotes, since a quoted string can be another command.
fn plain_words<'a>(text: &'a [u8], stage: &Stage) -> Vec<&'a [u8]> {
    let all = stage.words.iter().map(|word| &text[word.clone()]);
    let echoes = all.clone().next().is_some_and(|word| ECHOES.has(word));
    // Other programs use what a substitution prints, and do not show it.
    let substitutes =
        |word: &[u8]| word.contains(&b'`') || word.array_windows().any(|two| two == b"$(");
    all.filter(|word| echoes || !substitutes(word)).flat_map(parts).take(MAX_WORDS).collect()
}

/// What one program prints.
fn by_words(all: &[&[u8]]) -> Option<Reveals> {
    let position = |list: &WordList| all.iter().position(|word| list.has(shell::file_name(word)));
    let has_word = |wanted: &str| all.iter().any(|word| names::is(word, wanted));
    let after = |list: &WordList| position(list).map_or(&[][..], |at| &all[at + 1..]);
    let is_secret = |name: Option<&[u8]>| name.and_then(names::hint) >= Some(Hint::Weak);
    let is_setting = has_word("config") || has_word("credential");
    let describes = |word: &&[u8]| DESCRIBERS.has(word) || *word == b"-pubout";
    let starts_container = has_word("run") && (has_word("-d") || has_word("--detach"));
    let is_echo = position(&ECHOES) == Some(0);
    if (all.iter().any(describes) && !is_setting && !is_echo) || starts_container {
        return None;
    }
    // The first argument of a search is its pattern.
    let files = after(&PRINTERS).iter().filter(|word| !word.starts_with(b"-"));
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
        || all.iter().any(|word| {
            GENERATORS.has_word_of(word)
                || word.ends_with(b"token_hex")
                || word.ends_with(b"randomBytes")
        });
    if is_sure || (is_echo && !has_word("$")) {
        return is_sure.then_some(Reveals::Surely);
    }
    // Flags and variables hand a secret to a program, which says nothing of what it prints.
    let asked = all.iter().filter(|word| {
        !has(word, |byte| b"=$".contains(byte))
            && (!word.starts_with(b"-") || READS.has_word_of(word))
    });
    let is_source = |word: &&&[u8]| word.contains(&b'.') && !word.starts_with(b"-");
    let reads = asked
        .clone()
        .filter(|word| !is_source(word) || word.ends_with(b"_key"))
        .any(|word| READS.has_word_of(word) && !word.contains(&b'/'));
    let is_sure = reads && position(&PRINTERS) != Some(0);
    asked.clone().any(|word| mentions(word)).then_some(if is_sure {
        Reveals::Surely
    } else {
        Reveals::Perhaps
    })
}

/// Whether a word names a secret, or a place that holds some.
fn mentions(word: &[u8]) -> bool {
    let name = shell::file_name(word);
    let stem = name.strip_suffix(b".py").or_else(|| name.strip_suffix(b".sh")).unwrap_or(name);
    names::hint(stem) >= Some(Hint::Weak)
        || (name.len() == word.len() && STORES.has_word_of(word) && !word.contains(&b'.'))
}

/// The texts that a command writes to a key file or hands to a secret store.
pub(crate) fn written(text: &[u8], stages: &[Stage]) -> Vec<Range<usize>> {
    let word = |word: &Range<usize>| &text[shell::unquoted(text, word.clone())];
    let is_program = |stage: &Stage, list: &WordList| {
        stage.words.first().is_some_and(|first| list.has(word(first)))
    };
    let stores = |stage: &Stage| {
        let words = || stage.words.iter().map(word);
        let is_store = words().take(4).any(|word| {
            STORES.has(word) || matches!(word, b"secret" | b"secrets" | b"secretsmanager")
        });
        is_store
            && words().take(5).any(|word| {
                matches!(
                    word,
                    b"put" | b"set" | b"create" | b"write" | b"add" | b"insert" | b"patch"
                )
            })
    };
    let keeps = |stage: &Stage| {
        let tees = stage.words.iter().skip_while(|it| word(it) != b"tee").skip(1);
        stores(stage) || stage.output.iter().chain(tees).any(|file| is_key_file(word(file)))
    };
    let mut texts = Vec::new();
    for stage in shell::pipelines(stages).filter(|all| all.iter().any(keeps)).flatten() {
        let arguments = stage.words.iter().skip(1).filter(|it| !word(it).starts_with(b"%"));
        texts.extend(stage.input.clone().map(|input| shell::unquoted(text, input)));
        if is_program(stage, &ECHOES) {
            texts.extend(
                arguments
                    .filter(|it| !word(it).starts_with(b"-"))
                    .map(|it| shell::unquoted(text, it.clone())),
            );
        } else if stores(stage) {
            let values = arguments.filter_map(|it| {
                Some(
                    it.start
                        + memchr::memrchr(
                            b'=',
                            text[it.clone()].trim_ascii_end().split_last()?.1.split_last()?.1,
                        )?
                        + 1..it.end,
                )
            });
            texts.extend(
                values
                    .map(|it| shell::unquoted(text, it))
                    .filter(|it| values::is_opaque(&text[it.clone()])),
            );
        }
    }
    texts
}

/// The lines that a patch adds to a key file or takes from one, without their markers.
pub(crate) fn patched(text: &[u8]) -> Vec<Range<usize>> {
    let mut changed = Vec::new();
    let headings =
        memchr::memchr2_iter(b'+', b'*', text).filter(|&at| at == 0 || text[at - 1] == b'\n');
    for at in
        headings.filter(|&at| text[at..].starts_with(b"+++ ") || text[at..].starts_with(b"*** "))
    {
        let end = line_end(text, at);
        if !is_key_file(&text[skip_back(text, end, u8::is_ascii_graphic)..end]) {
            continue;
        }
        let mut start = end + 1;
        while let Some(marker @ (b'+' | b'-' | b'@' | b'\\')) =
            text.get(start).filter(|_| !text[start..].starts_with(b"+++ "))
        {
            let end = line_end(text, start);
            changed.extend(b"+-".contains(marker).then_some(start + 1..end));
            start = end + 1;
        }
    }
    changed
}

impl Reveals {
    /// The secrets in these parts of `text`.
    pub(crate) fn secrets_in(self, text: &[u8], parts: Vec<Range<usize>>) -> Vec<Secret> {
        let mut secrets = Vec::new();
        for part in parts {
            self.find(&text[part.clone()], |secret| {
                secrets.push(Secret::guessable(secret).shifted(part.start))
            });
        }
        secrets
    }

    /// Reports the secrets in a text, whose escapes have been decoded.
    pub(crate) fn find(self, text: &[u8], mut found: impl FnMut(Range<usize>)) {
        let is_json = matches!(text.trim_ascii_start(), [b'{' | b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'"' | b'{', ..]));
        let mut lines = Vec::new();
        let mut start = 0;
        while start < text.len() {
            let end = line_end(text, start);
            let line = Line::before(text, end.min(start + 200)).content.start.max(start);
            // A secret can start like a diff's marker or like the path before a match.
            let is_prefix = line > start + 1
                && text[start..line]
                    .iter()
                    .all(|byte| in_name(byte) || !byte.is_ascii_graphic() || b"/:|".contains(byte));
            let first = if is_prefix { line } else { skip(text, start, is_blank) };
            lines.extend(
                Some(first..first + text[first..end].trim_ascii_end().len())
                    .filter(|line| !line.is_empty()),
            );
            start = end + 1;
        }
        let is_alone = lines.len() == 1;
        for line in lines {
            let line = shell::unquoted(text, line);
            if !is_json && self.is_secret(&text[line.clone()], is_alone) {
                found(line);
            } else {
                self.find_in_line(&text[..line.end], line.start, is_json, &mut found);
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

/// Whether a program has stopped to ask for a password at the end of `text`.
pub(crate) fn ends_in_prompt(text: &[u8]) -> bool {
    let tail = &text[text.len().saturating_sub(256)..];
    memchr::memrchr_iter(b':', tail).any(|colon| {
        let after = tail[colon + 1..].trim_ascii_start();
        let line = &tail[skip_back(tail, colon, |byte| !is_break(byte) && *byte != b'"')..colon];
        // The prompt may end a string of a structured result.
        let is_last = after.is_empty()
            || (!line.is_empty() && matches!(bounded(after, 0, 2), b"\"," | b"\"}"));
        is_last && names::asks_for_secret(line)
    })
}

/// The references that a page snapshot gives to its password fields, as in `[ref=e4]`.
pub(crate) fn password_fields(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memmem::find_iter(text, b"textbox ").filter_map(|at| {
        let line = bounded(text, at, 200);
        let line = &line[skip_back(text, at, |byte| !is_break(byte))..line_end(line, at)];
        let start = memchr::memmem::find(line, b"ref=")
            .or_else(|| memchr::memmem::find(line, b"uid="))?
            + 4;
        names::asks_for_secret(line).then(|| &line[start..skip(line, start, in_word)])
    })
}
