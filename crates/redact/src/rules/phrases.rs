//! Passwords in sentences, and syntax that is rare enough to be written as regular expressions.
//!
//! Each of those is compiled when one of its triggers is first seen, so most processes compile none.

use std::ops::Range;
use std::sync::OnceLock;

use evidence_bundle_format::mask::PRIVATE_KEY;
use regex::bytes::{Regex, RegexBuilder};

use super::scan::Scan;
use crate::judge::names::is;
use crate::judge::stand_ins::is_stand_in;
use crate::judge::usage::is_used_as_code;
use crate::judge::values::{KEYWORDS, is_distinctive, is_named_secret};
use crate::lines::{bounded, is_quote, line_end, line_start, skip, skip_back};
use crate::secret::Secret;
use crate::word_list::WordList;
use crate::words::{has, is_generated, is_mixed};

/// Words after which a sentence may give a password, and how far on that may be.
const INTRODUCTIONS: WordList =
    WordList::new("password passphrase passcode secret credentials creds login");
const SENTENCE_BYTES: usize = 80;

pub(super) struct Phrase {
    /// Separated by `|`.
    pub(super) triggers: &'static str,
    /// Each group is a secret. `QUOTED` stands for a string in either kind of quotes.
    pattern: &'static str,
    /// How many bytes on either side of the trigger's line are searched too.
    reach: usize,
    kind: Option<&'static str>,
}

const fn password(triggers: &'static str, pattern: &'static str) -> Phrase {
    Phrase { triggers, pattern, reach: 0, kind: None }
}

const fn webhook(triggers: &'static str, pattern: &'static str) -> Phrase {
    Phrase { triggers, pattern, reach: 0, kind: Some("webhook") }
}

const QUOTED: &str = r#"(?:'((?:[^'\n]|'')+)'|"([^"\n]+)")"#;

#[rustfmt::skip]
pub(super) const PHRASES: &[Phrase] = &[
    // URLs that are their own credential
    webhook("hooks.slack.com/", r"hooks\.slack\.com/\w+/(?:\w+/){2,3}(\w{16,})"),
    webhook("/api/webhooks/", r"/api/webhooks/\d+/([\w-]{30,})"),
    webhook("/IncomingWebhook/", r"/IncomingWebhook/([\w/-]{30,})"),
    webhook("hooks.zapier.com/", r"hooks\.zapier\.com/hooks/catch/\d+/(\w+)"),
    webhook("/bot/v2/hook/", r"/bot/v2/hook/([\w-]{20,})"),
    // SQL
    password("IDENTIFIED |identified by '|identified with",
        r"(?:IDENTIFIED|(?i:\b(?:user|grant|role)\b|.@\W)[^\n]*identified)(?i)\s+(?:with\s+\w+\s+)?(?:by|as)\s+(?:password\s+)?(?:QUOTED|(\w*\d\w*))"),
    password("PASSWORD FOR|password for '", r"(?i)set\s+password\s+for\s+\S+\s*=\s*(?:password\()?QUOTED"),
    // Files of logins: .pgpass, and the hashes of htpasswd, shadow and LDAP
    password(":543|:6432:|:*:", r#"(?m)[\w*]:(?:543\d|6432|\*):[\w*.-]+:[\w*.@-]+:((?:[^\s"*]|\*\w)(?:[^\s"]|"\w){3,})"#),
    password("$2[abxy]$|$apr1$|$[15689y]$|$krb5|$argon2|$pbkdf2|$scrypt$|pbkdf2_sha|SCRAM-SHA-256$",
        r"((?:\$(?:2[abxy]|apr1|[15689y]|krb5\w+|argon2\w+|pbkdf2[\w-]*|scrypt)|pbkdf2_sha\d+|SCRAM-SHA-256)\$[\w$./+=,:@-]{20,})"),
    password("{SHA}|{SSHA|{MD5}|{SMD5}", r"\{S?(?:SHA|MD5)\d*\}([\w+/=]{20,})"),
    // Connection strings that are not URLs
    password("@tcp(|@unix(", r"\w:([^\s:\x22']+)@(?:tcp|unix)\("),
    password("jdbc:oracle:|sqlplus |expdp |impdp ", r"(?:jdbc:oracle:\w+:|(?:sqlplus|expdp|impdp)(?:\s+-\w+)*\s+)\w+/([^\s@]+)"),
    password("BUNDLE_", r#"BUNDLE_\w+__\w+(?:=|: )["']?([\w.-]+:[^\s/"']+)"#),
    password("_proxy=|_PROXY=", r#"(?i)_proxy=["']?[\w.-]+:([^\s/]+)@"#),
    // Secrets known by what precedes them
    password("AKIA|ASIA", r"A[KS]IA[A-Z0-9]{16}[^\w/+]{1,8}([\w/+]{40})(?:[^\w/+]|$)"),
    password("Digest username", r#"\bresponse="?(\w{32,})"#),
    password("ConvertTo-SecureString", r"ConvertTo-SecureString\s+(?:-String\s+)?QUOTED"),
    password(" /rp | /RP ", r#"(?i)schtasks[^\n]* /rp\s+(?:QUOTED|([^\s/"][^\s"]*))"#),
    password("00D", r"\b00D\w{12,18}!([\w.]{60,})"),
    password("rabbitmqctl ", r#"rabbitmqctl (?:add_user|change_password) \S+ (?:QUOTED|([^\s"]+))"#),
    password("net use", r#"net (?:user\s+|use\s[^\n]*/user:)\S+\s+([^\s/*"][^\s"]*)"#),
    password("snmp-server community|secret 0 |secret 5 |password 0 |password 7 | key 0 | key 7 ",
        r#"(?:snmp-server community|(?:secret|password|(?:pac|-server.*) key) [057])\s+([^\s"]{6,})"#),
    // What is typed at a prompt or into a form, and a form that shows it
    password(").send_keys(|).sendKeys(|).fill(|).type(|).setValue(|).value =", r#"(?i)passw[^()\n]*\)\.(?:(?:send_?keys|fill|type|setValue)\(|value = )QUOTED"#),
    password("e.fill(|e.type(", r#"(?i)\.(?:fill|type)\([^(),\n]*passw[^(),\n]*,\s*QUOTED"#),
    Phrase {
        triggers: "send \"|send -- |sendline(",
        pattern: r#"(?i)expect[^\n;]*pass(?:word|phrase)[^\n;]*?[\s;]*[\w.]*send(?:line\(| -- | )["']([^"'\r\n]+)"#,
        reach: 256,
        kind: None,
    },
    password("textbox \"", r#"(?i)textbox "[^"\n]*(?:password|passcode|passphrase|secret|token|api key|\bpin\b)[^"\n]*"(?: \[[^\]\n]*\]| [a-z]+\b)*(?:[:=] ?QUOTED|: ([^\r\n"]+))"#),
    password("=\"password\"|='password'", r#"(?i)<input\b[^<>]*?\bvalue=QUOTED[^<>]*type=.password"#),
    // Passwords piped into a command
    password("chpasswd", r#"echo\s+["']?[\w.-]+:([^\s"']+)["']?\s*\|\s*(?:sudo\s+)?chpasswd"#),
    password("sudo -S|-password-stdin|-with-token|passwd --stdin|-passphrase-fd",
        r#"(?:echo|printf)\s+(?:-n\s+|['"]?%s\s*['"]?\s+)?(?:QUOTED|([^\s|]+))\s*\|[^|\n]*(?:sudo -S|-stdin|-with-token|-passphrase-fd)"#),
    // A user and a password as arguments in source code
    password("Auth(|basic_auth(|auth=(|auth = (|.login(|.log_in(|.authenticate(|bind_s(|ldap.bind(|Credential(|Credential]::new(|Credentials(|PasswordAuthentication(",
        r#"(?:(?:\b|Basic|Digest|Ntlm|Proxy|[wW]ith|set)Auth|auth ?=? ?|log_?in|authenticate|bind(?:_s)?|Credentials?|Credential\]::new|Authentication)\((?:"",\s*)?(?:"[^"\n]*"|'[^'\n]*'|[\w.]+),\s*(?:Some\()?QUOTED"#),
    password("getConnection(|mysqli_connect(|mysql_connect(|new mysqli(|new PDO(|DBI->connect(|DBI.connect(",
        r#"(?:getConnection|mysqli?_connect|mysqli|PDO|DBI\W+connect)\((?:(?:"[^"\n]*"|'[^'\n]*'|[\w$.]+),\s*){2}QUOTED"#),
    password("USERPWD", r#"USERPWD[^\n"']*["'][^\s:"']+:([^\s"']+)"#),
    password("Private-MAC:", r"Private-MAC: (\w+)"),
    // The private members of a JSON Web Key
    Phrase {
        triggers: "kty\"|kty'|kty:",
        pattern: r#"\b(?:[dpqk]|d[pq]|qi)["']?\s*:\s*["']([\w+/=-]{20,})"#,
        reach: 4096,
        kind: Some(PRIVATE_KEY),
    },
];

fn compiled(row: usize) -> Option<&'static Regex> {
    static COMPILED: [OnceLock<Option<Regex>>; PHRASES.len()] =
        [const { OnceLock::new() }; PHRASES.len()];
    let pattern = || PHRASES[row].pattern.replace("QUOTED", QUOTED);
    COMPILED[row].get_or_init(|| RegexBuilder::new(&pattern()).unicode(false).build().ok()).as_ref()
}

/// Searches the line that holds `at`, and returns how far it read. Earlier calls read to `floor`.
pub(super) fn read(scan: &mut Scan<'_>, row: usize, at: usize, floor: usize) -> usize {
    let (Phrase { reach, kind, .. }, text) = (&PHRASES[row], scan.text);
    let start = line_start(text, at).saturating_sub(*reach).max(floor.saturating_sub(*reach));
    let end = line_end(text, text.len().min(at + 2 * reach));
    for groups in compiled(row).iter().flat_map(|regex| regex.captures_iter(&text[start..end])) {
        let secrets = groups.iter().skip(1).flatten().filter(|group| {
            group.len() > 1 && !is_stand_in(group.as_bytes()) && !KEYWORDS.has(group.as_bytes())
        });
        scan.found.extend(secrets.map(|secret| Secret {
            kind: *kind,
            ..Secret::guessable(secret.range()).shifted(start)
        }));
    }
    end - (*reach).min(end - at)
}

/// Masks a word that can only be a password, soon after `name` in a sentence: "the password for
/// staging is …" or "the login is bob / …". Returns where the name ends.
pub(super) fn read_sentence(scan: &mut Scan<'_>, name: &Range<usize>) -> usize {
    let text = bounded(scan.text, name.end, SENTENCE_BYTES);
    if !text[name.end..].starts_with(b" ") || !INTRODUCTIONS.has_last_word_of(&text[name.clone()]) {
        return name.end;
    }
    // A login is more often a process than a user and a password.
    let gives = |word: &[u8]| matches!(word, b"is" | b"was" | b"/" | b"with" | b"as");
    if is(&text[name.clone()], "login") && !text[name.end..].split(|byte| *byte == b' ').any(gives)
    {
        return name.end;
    }
    let mut at = name.end;
    while text[at..].starts_with(b" ") && !text[..at].ends_with(b".") {
        let start = skip(text, at + 1, is_quote);
        at = skip(text, start, |byte| byte.is_ascii_graphic() && *byte != b'"');
        let end = skip_back(text, at, |byte| is_quote(byte) || b".,;:".contains(byte)).max(start);
        let word = &text[start..end];
        if at < name.end + SENTENCE_BYTES
            && is_only_password(word)
            && !is_used_as_code(scan.text, &(start..end))
        {
            scan.mask(start..end);
            break;
        }
    }
    name.end
}

/// Whether a word in a sentence can be nothing but a password.
fn is_only_password(word: &[u8]) -> bool {
    let is_code = || {
        has(word, |byte| is_quote(byte) || b"()[]{}<>=:/".contains(byte))
            || (word.contains(&b'@') && word.contains(&b'.'))
    };
    let is_odd = || {
        has(word, |byte| b"!#$%&*@^".contains(byte))
            || (is_generated(word) && !is_named_secret(word))
    };
    is_mixed(word) && is_odd() && !is_code() && is_distinctive(word)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_phrase_compiles() {
        for (row, phrase) in super::PHRASES.iter().enumerate() {
            assert!(super::compiled(row).is_some(), "{}", phrase.pattern);
        }
    }
}
