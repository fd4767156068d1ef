//! Programs, by what they do with a secret.

use crate::judge::names::{self, Hint};
use crate::shell;
use crate::word_list::WordList;

/// Programs that print a file, or a part of what they read.
pub(crate) const PRINTERS: WordList = WordList::new(
    "cat head tail less more bat type get-content gc xxd od strings base64 base32 sed awk cut tr \
     grep rg jq yq tee fold sort nl rev hexdump",
);
pub(crate) const ECHOES: WordList = WordList::new("echo printf write-output write-host");
/// Programs and services that hold secrets.
pub(super) const STORES: WordList = WordList::new(
    "vault op pass gopass bw lpass sops doppler chamber infisical credstash keyring keychain \
     keyvault secretsmanager secret-tool kwallet onepassword bitwarden rbw decrypt decryption",
);

/// Whether a word names a secret, or a place that holds some.
pub(crate) fn names_store(word: &[u8]) -> bool {
    let name = shell::file_name(word);
    let stem = name.strip_suffix(b".py").or_else(|| name.strip_suffix(b".sh")).unwrap_or(name);
    names::hint(stem) >= Some(Hint::Weak)
        || (name.len() == word.len()
            && (STORES.has(word) || STORES.has_word_of(word))
            && !word.contains(&b'.'))
}
