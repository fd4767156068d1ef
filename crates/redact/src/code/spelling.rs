//! Whether a text reads as a command, or as more of a password.

use crate::lines::{bounded, in_word, is_blank, skip};
use crate::shell;
use crate::word_list::WordList;
use crate::words::{count_digits, has, is_wordy};

/// Programs that run the text that they are given.
pub(super) const INTERPRETERS: WordList = WordList::new(
    "sh bash zsh dash ksh fish eval source python python3 node perl ruby php pwsh powershell iex xargs",
);
/// Common programs. Anything else is judged by its spelling.
const PROGRAMS: WordList = WordList::new(
    "apt awk aws base64 cargo cat cd chmod chown cp crontab curl dd del docker echo exec export find \
     gcloud git grep halt id import iptables kill killall kubectl ln ls make mkdir mkfs mount mv \
     mysql nc ncat nohup npm npx passwd pip pkill poweroff printenv printf psql reboot rm rmdir rsync \
     scp sed shred shutdown sleep socat ssh su sudo systemctl tar tee terraform touch truncate \
     uname useradd wget whoami",
);

pub(super) fn starts_with_program(text: &[u8]) -> bool {
    let text = bounded(text, 0, 128).trim_ascii_start();
    let word = shell::file_name(
        &text[..skip(text, 0, |byte| !byte.is_ascii_whitespace() && *byte != b'$')],
    );
    !has(word, u8::is_ascii_uppercase) && (PROGRAMS.has(word) || INTERPRETERS.has(word))
}

/// Whether the second word of a text is an option or a path.
pub(super) fn has_option(text: &[u8]) -> bool {
    let arguments = &text[skip(text, 0, |byte| !is_blank(byte))..];
    matches!(arguments, [_, b'-' | b'/', b'a'..=b'z' | b'A'..=b'Z' | b'-', ..])
}

/// Whether a text starts as commands and expressions do: with a word in lower case, or a path.
pub(super) fn reads_as_code(text: &[u8]) -> bool {
    let text = bounded(text, 0, 128).trim_ascii();
    let word = &text[..skip(text, 0, |byte| !is_blank(byte))];
    let name = &word[skip(word, 0, |byte| b"./~$+_".contains(byte))..];
    let is_name = name.iter().all(|byte| in_word(byte) || b"./$".contains(byte));
    let digits = count_digits(name);
    let is_word =
        name.len() >= 3 && digits <= 1 && is_name && is_wordy(name) && name[0].is_ascii_lowercase();
    is_word || (word.len() < text.len() && is_name && !has(name, u8::is_ascii_uppercase))
}
