//! What the name of a key, variable, header or flag says about its value.

use crate::word_list::WordList;
use crate::words::{has, last_word, words, words_backwards};

/// How surely a name marks its value as a secret, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hint {
    /// `key`, `session`: only a long random value is one, and not a hash or a UUID.
    Vague,
    /// `MAILGUN_KEY`, `salt`: only a long random value is one.
    Weak,
    /// `token`, `auth`: any value that is not a word or a name is one.
    Likely,
    /// `pin`: any four digits are one.
    Pin,
    /// `Cookie`: some of the values in it are.
    Cookie,
    /// `Authorization`: what follows the scheme is.
    Authorization,
    /// `password`, `api_key`: any literal value is one.
    Sure,
}

/// Parts of the names below, found in any letter case.
pub(crate) const TRIGGERS: &str = "pass|pwd|secret|token|key|auth|cred|cookie|sess|bearer|psk|\
    jwt|salt|pepper|mnemonic|phrase|hmac|senha|kennwort|totp|recovery|backup";
/// Short names, with enough around them to be rare.
pub(crate) const EXACT_TRIGGERS: &str = "_pw|_PW|.pw|pw[=:\" ]|PW[=: ]|PAT=|PAT:|PAT |PAT\"|\
    _pat=|_pat:|_pat |_pat\"|PIN|Pin\"|pin=|pin:|pin\"|_pin|SID|sid=|sid\"|sig=|gnature=|ode=|\
    [lL]ogin ";
/// Words for a password or a key in other languages.
pub(crate) const FOREIGN: &str = "パスワード|パスフレーズ|暗証番号|トークン|シークレット|秘密鍵|APIキー|\
    アクセスキー|密码|密碼|密钥|令牌|口令|비밀번호|пароль|Пароль|contraseña|Contraseña|Mot de passe";

const PASSWORDS: WordList = WordList::new(
    "password passwd passphrase passcode passwort kennwort senha secret psk mnemonic pepper \
     apikey apitoken authtoken accesstoken accesskey secretkey privatekey privkey authkey seckey \
     requirepass masterauth storepass keypass srcstorepass deststorepass sshpass dbpass dbpwd \
     rootpw bindpw passin passout identitytoken",
);
/// Endings that need no word break before them, as in `PGPASSWORD`.
const GLUED: [&str; 6] = ["password", "passwd", "passphrase", "secret", "apikey", "token"];
/// Short for a password, but often something else.
const SHORT: WordList = WordList::new("pass pwd pw");
const LIKELY: WordList = WordList::new(
    "token auth credential credentials cred creds passwords secrets apikeys bearer jwt pat totp",
);
const WEAK: WordList =
    WordList::new("key keys tokens sessionid sessid phpsessid jsessionid salt hmac appkey");
const VAGUE: WordList = WordList::new("session sid");
/// Before `key`, these as often make it an id.
const VAGUE_KEYS: WordList = WordList::new("primary secondary device");
/// The same, before `token`.
const VAGUE_TOKENS: WordList = WordList::new("client request creation lock change unexpected");
/// Before `key` or `token`, these leave no doubt.
const SECRET_KINDS: WordList = WordList::new(
    "api secret access private priv auth master encryption encrypt signing account shared app \
     application client consumer license licence admin service subscription preshared deploy \
     refresh bearer bot security personal oauth webhook hmac aes jwt crypto storage unseal \
     recovery functions",
);
/// Keys that people often make up.
const CHOSEN_KEYS: WordList = WordList::new("secret master encryption signing jwt shared app");
const CODE_KINDS: WordList = WordList::new("recovery backup");
const PHRASE_KINDS: WordList = WordList::new("pass seed recovery secret");
/// Before `key`, `token` or `pass`, these say that the value is something else.
const HARMLESS_KINDS: WordList = WordList::new(
    "foreign partition sort object row hash lookup modified routing \
     dedup cursor page starting next continuation pagination cancellation max min num total input output \
     prompt completion eos bos pad unk sep cls mask start end first second last multi one two single by \
     fingerprint",
);
/// The same, before `key` only.
const HARMLESS_KEYS: WordList =
    WordList::new("cache host site gpg group etag recv socket websocket");
/// A name with one of these words is harmless, unless it is [`Hint::Sure`].
pub(crate) const PUBLIC: WordList = WordList::new("public pub publishable idempotency");
/// Before any secret word, these often make the name a switch or a message.
const SWITCHES: WordList = WordList::new(
    "has is use no show hide allow require enable disable skip ask forgot invalid wrong missing",
);
/// After a secret word, these say that the value is only about the secret.
const ABOUT: WordList = WordList::new(
    "file files path dir id ids name names url uri endpoint host port length len size count type \
     kind ref arn version format field label prompt policy header prefix regex pattern mode \
     method provider algorithm alg sha digest fingerprint checksum thumbprint env var expiry \
     expires expiration ttl timeout at time date error message description title hint user \
     username email scope scopes region location command cmd helper class source store manager \
     required enabled usage limit index alias issuer audience domain uid uuid etag commit \
     integrity resolved rev revision sock socket chars charset alphabet",
);
/// The last words of the names of values that look random and are no secret.
const IDS: WordList = WordList::new(
    "id ids uid uuid guid arn etag sha md hash digest checksum fingerprint thumbprint integrity \
     commit commits blob tree rev revision ref version cursor nonce trace span request name file \
     filename path dir model sid kid sub signature sig chars alphabet",
);
/// Words that show a label to be no field's.
const NOT_FIELDS: WordList = WordList::new("button link checkbox forgot if def class");
/// After a secret word, these change nothing.
const SUFFIXES: WordList = WordList::new(
    "value val data b base hex plain plaintext text string str raw prod production dev staging \
     test live old new confirm confirmation again pem json equals",
);

/// Names are judged by their last few words.
const MAX_WORDS: usize = 7;

/// What `name` says about its value, if anything.
pub(crate) fn hint(name: &[u8]) -> Option<Hint> {
    if is_foreign(name) && FOREIGN.split('|').any(|word| name.ends_with(word.as_bytes())) {
        return Some(Hint::Sure);
    }
    let name = &name[name.len().saturating_sub(128)..];
    let mut backwards = words_backwards(name);
    let (mut next, mut ceiling) = (backwards.next(), Hint::Sure);
    for _ in 0..MAX_WORDS {
        let word = std::mem::replace(&mut next, backwards.next())?;
        let before = next.unwrap_or_default();
        if let Some(hint) = word_hint(word, before) {
            // A chart's `existingSecret` names one that the cluster has.
            let is_weakened =
                SWITCHES.has(before) || (is(before, "existing") && is(word, "secret"));
            let hint = hint.min(if is_weakened { Hint::Likely.min(ceiling) } else { ceiling });
            let is_public = hint < Hint::Sure && PUBLIC.has_word_of(name);
            return (!is_public && !is_harmless(word, before)).then_some(hint);
        }
        let is_session_id = is(word, "id") && is(before, "session");
        // Vault's name for an application's password. Elsewhere it is a name, which stays.
        if is(word, "id") && is(before, "secret") && ceiling == Hint::Sure {
            return Some(Hint::Weak);
        }
        if ABOUT.has(word) && !is_session_id {
            return None;
        }
        if ceiling == Hint::Sure && !SUFFIXES.has(word) {
            // An unknown last word weakens a name: `API_KEY_BACKUP` a little, `token_stream` a lot.
            ceiling = if has(name, u8::is_ascii_lowercase) { Hint::Vague } else { Hint::Likely };
        }
    }
    None
}

/// Whether a text speaks of a password in another language, as the label of a field does.
pub(crate) fn is_foreign_label(text: &[u8]) -> bool {
    let is_label = text.contains(&b' ') || !has(text, u8::is_ascii);
    let is_word = |word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
    is_label
        && !has(text, u8::is_ascii_digit)
        && FOREIGN.split('|').chain(["mot de passe", "Passwort"]).any(is_word)
}

/// Whether a name could end in one of the [`FOREIGN`] words.
pub(crate) fn is_foreign(name: &[u8]) -> bool {
    !name.is_ascii() || name.ends_with(b" passe")
}

fn word_hint(word: &[u8], before: &[u8]) -> Option<Hint> {
    let glued = GLUED
        .iter()
        .filter(|_| word.len() > 5)
        .find(|ending| word.len() > ending.len() && is(&word[word.len() - ending.len()..], ending));
    let is_key = is(word, "key") || is(word, "keys");
    Some(match word {
        _ if PASSWORDS.has(word) => Hint::Sure,
        _ if is(word, "token") && VAGUE_TOKENS.has(before) => Hint::Vague,
        _ if (is(word, "key") || is(word, "token")) && SECRET_KINDS.has(before) => Hint::Sure,
        _ if is(word, "phrase") && PHRASE_KINDS.has(before) => Hint::Sure,
        _ if is(word, "material") && is(before, "key") => Hint::Sure,
        _ if (is(word, "code") || is(word, "codes")) && CODE_KINDS.has(before) => Hint::Likely,
        _ if is_key && SECRET_KINDS.has(before) => Hint::Likely,
        _ if is_key && (before.is_empty() || VAGUE_KEYS.has(before)) => Hint::Vague,
        _ if is(word, "authorization") => Hint::Authorization,
        _ if is(word, "cookie") || is(word, "cookies") => Hint::Cookie,
        _ if is(word, "pin") => Hint::Pin,
        _ if SHORT.has(word) && (!before.is_empty() || is(word, "pwd")) => Hint::Sure,
        _ if SHORT.has(word) || LIKELY.has(word) || glued == Some(&"token") => Hint::Likely,
        _ if glued.is_some() => Hint::Sure,
        _ if WEAK.has(word) || is_glued_key(word) => Hint::Weak,
        _ if VAGUE.has(word) => Hint::Vague,
        _ => return None,
    })
}

/// `acmekey`, but not `monkey`, `publickey` or `sortkey`.
fn is_glued_key(word: &[u8]) -> bool {
    let (kind, ending) = word.split_at(word.len().saturating_sub(3));
    let is_public = || PUBLIC.has(kind) || VAGUE_KEYS.has(kind) || is_harmless(ending, kind);
    kind.len() > 3 && is(ending, "key") && !is_public()
}

fn is_harmless(word: &[u8], before: &[u8]) -> bool {
    (HARMLESS_KINDS.has(before) && !PASSWORDS.has(word))
        || (HARMLESS_KEYS.has(before) && (is(word, "key") || is(word, "keys")))
}

/// Whether a parameter signs or authorises a request. Elsewhere, signatures are public.
pub(crate) fn signs_url(name: &[u8], in_query: bool) -> bool {
    let signs = is(last_word(name), "sig") || is(last_word(name), "signature");
    signs || (in_query && name == b"code")
}

/// Whether a text has a word for a secret in it, as names and sentences about secrets do.
pub(crate) fn mentions_secret(text: &[u8]) -> bool {
    words(text).any(|word| word_hint(word, b"").is_some())
}

/// As [`mentions_secret`], but not as the end of a longer word: `supersecret` names no variable.
pub(crate) fn has_secret_word(text: &[u8]) -> bool {
    words(text).any(|word| [&PASSWORDS, &SHORT, &LIKELY, &WEAK].iter().any(|list| list.has(word)))
}

/// Whether a name is that of a token or an API key, which a machine draws and no person chooses.
pub(crate) fn is_for_drawn_key(name: &[u8]) -> bool {
    words(name).any(|word| is(word, "token") || is(word, "key")) && !CHOSEN_KEYS.has_word_of(name)
}

/// Whether a field inside a secret only describes it, like `type` or `secretName`.
pub(crate) fn is_about(field: &[u8]) -> bool {
    ABOUT.has_last_word_of(field) || is(last_word(field), "key")
}

/// Whether a name is that of an id, a hash or a path, whose value looks random and is no secret.
pub(crate) fn is_id(name: &[u8]) -> bool {
    IDS.has_last_word_of(name) || PUBLIC.has_word_of(name)
}

/// Whether a prompt, or the label of a form's field, asks for a secret.
pub(crate) fn asks_for_secret(label: &[u8]) -> bool {
    let all: Vec<&[u8]> = [&label[..0]].into_iter().chain(words(label)).collect();
    let asks = |[before, word]: &[&[u8]; 2]| {
        matches!(word_hint(word, before), Some(Hint::Sure | Hint::Pin)) || is(word, "token")
    };
    all.array_windows().any(asks) && !NOT_FIELDS.has_word_of(label)
}

#[inline]
pub(crate) fn is(word: &[u8], lower: &str) -> bool {
    word.eq_ignore_ascii_case(lower.as_bytes())
}

/// Every word that makes a name secret by itself.
#[cfg(test)]
pub(crate) fn all() -> impl Iterator<Item = &'static str> {
    [&PASSWORDS, &SHORT, &LIKELY, &WEAK, &VAGUE].into_iter().flat_map(WordList::iter)
}
