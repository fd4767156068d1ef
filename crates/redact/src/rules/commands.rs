//! Flags that take a password only for certain programs, in a command line or a list.
//!
//! Flags that say what they hold, such as `--password`, are [`pairs`](super::pairs).

use std::ops::Range;

use Takes::{After, Attached, Password, Third};

use super::scan::Scan;
use crate::judge::stand_ins::is_stand_in;
use crate::lines::{bounded, in_name, is_break, is_quote, lines_after, skip};
use crate::shell::{file_name, unquoted};
use crate::word_list::WordList;

/// How a flag holds its password.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    /// `-p SECRET`, `-pSECRET` or `--flag=SECRET`
    Password,
    /// `-pSECRET` only: after a space comes something else.
    Attached,
    /// `-u user:SECRET`, with this between the two.
    After(u8),
    /// `-b file user SECRET`
    Third,
}

/// Programs, a word that must follow the program (or none), flags, and how they hold a password.
#[rustfmt::skip]
const FLAGS: &[(WordList, &str, &str, Takes)] = &[
    (WordList::new("curl"), "", "-u -U --user --proxy-user", After(b':')),
    (WordList::new("curl"), "", "-b --cookie", After(b'=')),
    (WordList::new("http https xh"), "", "-a --auth", After(b':')),
    (WordList::new("mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump"), "", "-p", Attached),
    (WordList::new("7z 7za unrar rar"), "", "-p", Attached),
    (WordList::new("sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh psexec"), "", "-p", Password),
    (WordList::new("docker podman buildah skopeo helm oras az oc cf"), "login", "-p", Password),
    (WordList::new("redis-cli valkey-cli"), "", "-a", Password),
    (WordList::new("sqlcmd bcp osql ipmitool mosquitto_pub mosquitto_sub zip unzip"), "", "-P", Password),
    (WordList::new("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd"), "", "-w", Password),
    (WordList::new("ssh-keygen"), "", "-N -P", Password),
    (WordList::new("openssl"), "enc", "-k -K", Password),
    (WordList::new("security"), "add-generic-password", "-w", Password),
    (WordList::new("gh"), "secret", "-b --body", Password),
    (WordList::new("az"), "secret", "--value", Password),
    (WordList::new("aws"), "SecureString", "--value", Password),
    (WordList::new("lftp"), "", "-u", After(b',')),
    (WordList::new("smbclient rpcclient"), "", "-U --user", After(b'%')),
    (WordList::new("htpasswd"), "", "-b -bc -cb -bB -Bb -Bbc -bBc -cbB", Third),
];

/// A command is read only if one of these starts a word in it. They cover the programs above.
pub(super) const FLAG_TRIGGERS: &str = "curl|http |https |xh |mysql|mariadb|7z |7za|unrar|rar |\
    sshpass|mongo|cqlsh|psexec|PsExec|PSEXEC|docker|podman|buildah|skopeo|helm|oras|az |oc |cf |gh |aws |\
    redis-cli|valkey-cli|sqlcmd|bcp|osql|ipmitool|mosquitto_|zip |zip\"|unzip|ldap|ssh-keygen|\
    openssl|lftp|security |smbclient|rpcclient|htpasswd|az\"|oc\"|gh\"|az'|oc'|gh'";

/// Follows the words of a command, and says which of them hold a password.
#[derive(Default)]
pub(crate) struct Command {
    /// The rows of the programs named so far, each with whether its required word has been seen.
    rows: Vec<(usize, bool)>,
    /// How the flag just read holds its password, and how many words lie before that.
    pending: Option<(Takes, usize)>,
}

impl Command {
    /// Reads the next word, and returns where a password starts in it.
    pub(crate) fn read(&mut self, word: &[u8]) -> Option<usize> {
        let start = match self.pending.take() {
            Some((takes, 0)) if !word.starts_with(b"--") => takes.password_in(word),
            Some((takes, words @ 1..)) => {
                self.pending = Some((takes, words - 1));
                None
            }
            _ if word.starts_with(b"-") => self.read_flag(word),
            _ => {
                self.read_name(word);
                None
            }
        };
        start.filter(|&start| !is_stand_in(&word[start..]))
    }

    fn read_name(&mut self, word: &[u8]) {
        let program = file_name(word);
        let program = program.strip_suffix(b".exe").unwrap_or(program);
        let named = FLAGS.iter().enumerate().filter(|(_, row)| row.0.has(program));
        // An argument can be spelt like a program, as in `mysql -h mongo`, so earlier rows stay.
        for (index, row) in named.rev() {
            self.rows.retain(|(earlier, _)| *earlier != index);
            self.rows.insert(0, (index, row.1.is_empty()));
        }
        for (index, ready) in &mut self.rows {
            *ready |= FLAGS[*index].1.as_bytes() == word;
        }
    }

    fn read_flag(&mut self, word: &[u8]) -> Option<usize> {
        let rows = self.rows.iter().filter(|(_, ready)| *ready).map(|(index, _)| &FLAGS[*index]);
        let (takes, rest) = rows
            .flat_map(|row| row.2.split(' ').map(|flag| (flag, row.3)))
            .find_map(|(flag, takes)| Some((takes, after_flag(word, flag.as_bytes(), takes)?)))?;
        if takes == Password {
            // `sshpass -p SECRET ssh -p 22` has one password.
            self.rows.retain(|(index, _)| !FLAGS[*index].0.has(b"sshpass"));
        }
        if rest.is_empty() {
            let between = if takes == Third { 2 } else { 0 };
            self.pending = (takes != Attached).then_some((takes, between));
            return None;
        }
        Some(word.len() - rest.len() + takes.password_in(rest)?)
    }
}

/// What follows `flag` in `word`, if `word` is that flag.
fn after_flag<'a>(word: &'a [u8], flag: &[u8], takes: Takes) -> Option<&'a [u8]> {
    let bundled = takes == After(b':')
        && flag.len() == 2
        && word.ends_with(&flag[1..])
        && word[1..].iter().all(u8::is_ascii_alphabetic);
    match word.strip_prefix(flag) {
        Some([]) => Some(&[]),
        Some(rest) if flag.starts_with(b"--") => rest.strip_prefix(b"="),
        Some(rest) if takes != Third => Some(rest),
        _ => bundled.then_some(&[]),
    }
}

impl Takes {
    fn password_in(self, value: &[u8]) -> Option<usize> {
        match self {
            // With no password, the user name is a key: `curl -u KEY:`.
            After(b':') if value.len() > 16 && value.ends_with(b":") => Some(0),
            After(sign) => memchr::memchr(sign, value).map(|at| at + 1),
            Password | Attached | Third => Some(0),
        }
    }
}

/// The longest command that is followed.
const MAX_COMMAND_BYTES: usize = 16 * 1024;

/// Masks the passwords of the command whose program is at `trigger`, and returns how far it read.
pub(super) fn read(scan: &mut Scan<'_>, trigger: Range<usize>) -> usize {
    let text = bounded(scan.text, trigger.start, MAX_COMMAND_BYTES);
    let mut at = skip(text, trigger.start, in_name);
    if !scan.starts_word(trigger.start) {
        return at;
    }
    let mut command = Command::default();
    command.read(&text[trigger.start..at]);
    let listed = text.get(at).is_some_and(is_quote) && text.get(at + 1) == Some(&b',');
    if command.rows.is_empty() || !(listed || text.get(at).is_some_and(u8::is_ascii_whitespace)) {
        return at;
    }
    at += usize::from(listed);
    while let Some(word) = next_word(scan, text, at, listed) {
        at = word.end;
        let word = unquoted(text, word);
        if let Some(start) = command.read(&text[word.clone()]) {
            scan.mask(unquoted(text, word.start + start..word.end));
        }
    }
    at
}

/// The next word of a shell command, or with `listed` the next string of a list.
fn next_word(scan: &Scan<'_>, text: &[u8], mut at: usize, listed: bool) -> Option<Range<usize>> {
    loop {
        match &text[at..] {
            [b' ' | b'\t', ..] => at += 1,
            [b'\\', ..]
                if text.get(skip(text, at, |byte| *byte == b'\\')).is_some_and(is_break) =>
            {
                at = lines_after(text, at).next()?.content.start;
                // At the margin, a flag's dash looks like the marker of a diff, and the reverse.
                at -= usize::from(text[at - 1] == b'-');
                at += usize::from(matches!(text[at..], [b'-', b'-', _, b' ', ..]));
            }
            [byte, ..] if listed && is_break(byte) => {
                at = lines_after(text, at).next()?.content.start
            }
            [b',', ..] if listed => at += 1,
            _ => break,
        }
    }
    let start = at;
    while let Some(byte) = text.get(at) {
        let opens = at == start || text[start] == b'-' || b":=".contains(&text[at - 1]);
        let is_operator = (at == start && b";|&".contains(byte))
            || (*byte == b';' && text.get(at + 1).is_none_or(u8::is_ascii_whitespace));
        if is_quote(byte) {
            let Some(end) = scan.closing_quote(text, at).filter(|_| opens) else { break };
            at = end + 1;
        } else if listed || *byte <= b' ' || is_operator {
            break;
        } else {
            at += 1;
        }
    }
    (at > start).then_some(start..at)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_program_has_a_trigger() {
        for program in super::FLAGS.iter().flat_map(|row| row.0.iter()) {
            let command = format!("{program} ");
            assert!(
                super::FLAG_TRIGGERS.split('|').any(|trigger| command.starts_with(trigger)),
                "{program}"
            );
        }
    }
}
