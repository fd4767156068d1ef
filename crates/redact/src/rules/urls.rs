//! Credentials before the host of a URL. Query parameters are [`pairs`](super::pairs).

use std::ops::Range;

use super::scan::Scan;
use crate::judge::names;
use crate::judge::stand_ins::is_stand_in;
use crate::lines::{bounded, skip};
use crate::words::{has, is_generated, is_random, is_wordy, last_word, words};

/// The longest password looked for. Cloud registries hand out ones of about 2 KB.
const MAX_CREDENTIAL_BYTES: usize = 8 * 1024;
/// A lone user name of this length that is not made of words is a token.
const MIN_TOKEN_BYTES: usize = 20;

/// Masks what follows the `://` at `trigger`, and returns how far it read.
pub(super) fn read(scan: &mut Scan<'_>, trigger: Range<usize>) -> usize {
    let (start, text) = (trigger.end, bounded(scan.text, trigger.end, MAX_CREDENTIAL_BYTES));
    let in_url = |byte: &u8| *byte > b' ' && !b"\"<>`".contains(byte);
    let user_end = skip(text, start, |byte| in_url(byte) && !b":/?#'[".contains(byte));
    let user = &text[start..user_end];
    if let Some(length) = memchr::memchr(b'@', user)
        && is_token(&user[..length])
        && !text[..trigger.start].ends_with(b"ssh")
    {
        scan.mask(start..start + length);
    }
    if text.get(user_end) != Some(&b':') {
        return user_end;
    }
    let password = user_end + 1;
    let port_end = skip(text, password, u8::is_ascii_digit);
    if port_end > password && text.get(port_end).is_none_or(|byte| b"/?,;')".contains(byte)) {
        return port_end;
    }
    // People leave `@`, `/` and `#` unescaped in passwords, so take the last `@` before the path.
    let mut at_sign = None;
    for at in (password..text.len()).take_while(|&at| in_url(&text[at])) {
        match text[at] {
            b'@' => at_sign = Some(at),
            b'/' | b'?' | b',' | b'\'' if at_sign.is_some() => break,
            b':' if text[at..].starts_with(b"://") => break,
            _ => {}
        }
    }
    let Some(end) = at_sign else { return password };
    // With a token for a user name, the password is a fixed word or empty.
    let token_first = is_token(user) && !has(&text[password..end], u8::is_ascii_digit);
    if token_first {
        scan.mask(start..user_end);
    }
    if !is_form(user, &text[password..end]) && !is_stand_in(&text[password..end]) {
        scan.mask(password..end);
    }
    end
}

/// Whether a URL only names its parts, as `user:password@` and `AccountId:AuthToken@` do.
fn is_form(user: &[u8], password: &[u8]) -> bool {
    let first = password.split(|byte| b"/?@".contains(byte)).next().unwrap_or(password);
    let names_part = |part: &[u8]| {
        part.iter().all(|byte| byte.is_ascii_alphabetic() || *byte == b'_')
            && words(part).count() <= 3
            && (names::mentions_secret(last_word(part)) || names::is_about(part))
    };
    match user {
        _ if first.len() < password.len() && (first == b"port" || first.starts_with(b"{")) => {
            is_wordy(password)
        }
        b"user" | b"username" => {
            matches!(password, b"pass" | b"password" | b"pw" | b"pwd" | b"passwd" | b"token")
        }
        _ => {
            has(user, u8::is_ascii_uppercase)
                && names_part(user)
                && names_part(first)
                && (words(first).count() <= words(user).count() || names::is_for_drawn_key(first))
        }
    }
}

fn is_token(user: &[u8]) -> bool {
    user.len() >= MIN_TOKEN_BYTES && (is_random(user) || is_generated(user)) && !is_stand_in(user)
}
