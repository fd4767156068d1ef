//! Long random words that a prefix, or a word shortly before them, shows to be secrets.
//!
//! Ids and hashes look just as random, so a word that suggests one of those always wins.

use std::ops::Range;

use super::placed;
use super::scan::Scan;
use super::vendors::{is_platform, is_vendor};
use crate::judge::names::{self, Hint};
use crate::judge::stand_ins::is_stand_in;
use crate::judge::values;
use crate::lines::{bounded, in_word, is_base64, line_start, skip, skip_back, skip_to};
use crate::long_words;
use crate::word_list::WordList;
use crate::words::{
    has, is_all_words, is_generated, is_hex, is_identifier, is_snake_case, is_uuid, last_word,
    words, words_backwards,
};

/// A shorter word is a key only if it is assigned to a service's name.
const MIN_BYTES: usize = 20;
/// A longer word is data.
const MAX_BYTES: usize = 512;
/// How far before a word its keyword may start.
pub(super) const NEAR_BYTES: usize = 64;
/// And how many words before it.
const KEYWORD_REACH: usize = 4;

/// How many hex digits the common hashes have.
const HASH_LENGTHS: [usize; 6] = [32, 40, 56, 64, 96, 128];

/// Prefixes that mark the id of an object, a request or a model's call.
const ID_PREFIXES: WordList = WordList::new(
    "call toolu tooluse tool srvtoolu mcptoolu fc ctc rs ws msg msgbatch message req resp response \
     chatcmpl cmpl gen run step thread asst vs ft ftjob batch file item conv event evt sess span \
     org proj project prj user usr acct account team cus pi pm ch py re sub si in il inv price \
     prod plan card src txn tx tr po cs seti order ord pk job task build dpl deploy \
     img image doc node pod container layer chunk tmp temp cache index agent wf",
);
/// Words that suggest a secret in a prefix or close before a value, but are too loose for a name.
const KEYWORDS: WordList = WordList::new(
    "api sdk sk login private skey seckey hook hooks webhook webhooks unseal license licence",
);
/// Words that stand between a caption and its value, mostly in page snapshots.
pub(super) const FRAMES: WordList = WordList::new(
    "text code generic cell paragraph ref e active is below params textbox definition now",
);
/// Parts of a prefix that providers use for the environment of a key.
const ENVIRONMENTS: WordList = WordList::new("live test sandbox");

/// Masks each random word that has a prefix or a keyword.
pub(super) fn find(scan: &mut Scan<'_>) {
    let text = scan.text;
    scan.found.sort_by_key(|secret| secret.range.start);
    let by_rules = scan.found.len();
    long_words::each(text, |word| {
        if word.len() > MAX_BYTES || !may_be_random(&text[word.clone()]) {
            return;
        }
        let earlier =
            scan.found[..by_rules].partition_point(|secret| secret.range.start < word.end);
        if scan.found[..earlier].last().is_none_or(|secret| secret.range.end < word.end) {
            scan.mask(secret_at(text, word).unwrap_or_default());
        }
    });
}

/// Rules out most long names cheaply.
fn may_be_random(word: &[u8]) -> bool {
    let (digits, capitals) = word.iter().fold((0_u16, 0_u16), |(digits, capitals), byte| {
        (digits + u16::from(byte.is_ascii_digit()), capitals + u16::from(byte.is_ascii_uppercase()))
    });
    digits > 0 || (word.len() / 4..word.len() * 2 / 3).contains(&capitals.into())
}

fn secret_at(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    if word.len() < MIN_BYTES {
        return is_short_vendor_key(text, &word).then_some(word);
    }
    let drawn = &text[body_start(text, &word)..word.end];
    let is_name = drawn.starts_with(b"--")
        || text[..word.start].ends_with(b"def ")
        || is_snake_case(&text[word.clone()]);
    if drawn.len() < 16 || is_name || !is_generated(drawn) || is_stand_in(drawn) {
        return None;
    }
    let whole = whole_value(text, &word).filter(|whole| !is_file(text, whole))?;
    let (prefix, body) = text[whole.clone()].split_at(body_start(text, &whole) - whole.start);
    let lead = &text
        [line_start(text, whole.start).max(whole.start.saturating_sub(NEAR_BYTES))..whole.start];
    let is_id = words(prefix).next().is_some_and(|first| {
        ID_PREFIXES.has(first) && (first == b"pk" || !ENVIRONMENTS.has_word_of(prefix))
    });
    let is_marked =
        || marks_key(prefix, body) && !matches!(lead, [.., b'/' | b'#'] | [.., b'-', b'=']);
    // Only the word right before it makes a secret of what is marked as an id and as long as one.
    let reach = if is_id && drawn.len() < 48 { 1 } else { KEYWORD_REACH };
    let is_secret = !names::is_id(prefix)
        && !values::is_public_key(&text[whole.clone()])
        && keyword_in(lead, drawn, reach).unwrap_or_else(|| {
            !is_id && (is_marked() || placed::is_key(text, &whole, lead, drawn, prefix.is_empty()))
        });
    is_secret.then_some(whole)
}

/// As in `MAXMIND=…`.
fn is_short_vendor_key(text: &[u8], word: &Range<usize>) -> bool {
    let end = skip_back(text, word.start, |byte| b"=: \"'".contains(byte));
    let name = &text[skip_back(text, end, u8::is_ascii_alphabetic)..end];
    has(&text[end..word.start], |byte| b"=:".contains(byte))
        && is_vendor(b"", name)
        && values::is_secret(&text[word.clone()], Hint::Weak)
}

/// Where a word's random part starts, after up to four short parts such as `acme_live_`.
fn body_start(text: &[u8], word: &Range<usize>) -> usize {
    let is_label = |part: &&[u8]| {
        let letters = skip(part, 0, u8::is_ascii_alphabetic);
        let is_plain = words(part).count() <= 2 && part.len() <= (letters + 3).min(18);
        letters > 0 && is_plain && part.iter().all(in_word) && !(part.len() > 5 && is_hex(part))
    };
    let parts = text[word.clone()].split_inclusive(|byte| b"-_".contains(byte));
    word.start + parts.take(4).take_while(is_label).map(<[u8]>::len).sum::<usize>()
}

/// Whether an extension follows a word.
fn is_file(text: &[u8], word: &Range<usize>) -> bool {
    let extension = text[word.end..].strip_prefix(b".");
    extension.is_some_and(|rest| {
        (1..8).contains(&rest.iter().take(8).take_while(|byte| in_word(byte)).count())
            && !(rest[0].is_ascii_digit() && rest.iter().take(8).any(|byte| *byte == b'.'))
    })
}

/// A word with any other parts of the same value, unless it is a piece of a block of data.
fn whole_value(text: &[u8], word: &Range<usize>) -> Option<Range<usize>> {
    let mut whole = word.clone();
    let is_drawn = |part: &[u8]| !is_all_words(part) && !is_identifier(part);
    while let [b'+' | b'/' | b'.' | b':' | b'=' | b'%' | b'~', ..] = text[whole.end..] {
        let part = &text[whole.end + 1..skip(text, whole.end + 1, in_word)];
        // After a dot, a short part is an extension or starts a sentence, unless it is a number.
        let is_short = part.len() < 4
            && (text[whole.end] != b'.' || part.first().is_some_and(u8::is_ascii_digit));
        if !(is_short || (part.len() > 4 && is_drawn(part)))
            || (part.is_empty() && !text.get(whole.end + 1).is_some_and(is_base64))
        {
            break;
        }
        whole.end = Some(whole.end + 1 + part.len()).filter(|end| end - word.start <= MAX_BYTES)?;
    }
    while let [.., joiner @ (b'+' | b'/' | b'.')] = text[..whole.start] {
        let part = &text[skip_back(text, whole.start - 1, in_word)..whole.start - 1];
        let joins = match joiner {
            b'+' => true,
            b'/' => {
                has(part, u8::is_ascii_uppercase)
                    && has(part, u8::is_ascii_lowercase)
                    && is_drawn(part)
            }
            // A mark and an id, as in `acme_k3x9q2m7.`
            _ => part.contains(&b'_') && is_generated(part),
        };
        if part.is_empty() || !joins {
            break;
        }
        whole.start =
            Some(whole.start - 1 - part.len()).filter(|start| word.start - start < NEAR_BYTES)?;
    }
    whole.end += text[whole.end..].iter().take(2).take_while(|byte| **byte == b'=').count();
    Some(whole)
}

/// Whether a prefix is like a provider's mark. Hex is usually a hash, so it needs a clearer one.
fn marks_key(prefix: &[u8], body: &[u8]) -> bool {
    let is_telling = |word| {
        names::hint(word).is_some()
            || KEYWORDS.has(word)
            || ENVIRONMENTS.has(word)
            || is_vendor(b"", word)
    };
    let mark = match prefix {
        [mark @ .., b'v', b'0'..=b'9', b'_' | b'-'] if !mark.is_empty() => mark,
        _ => prefix,
    };
    let is_short = (3..=6).contains(&mark.len()) && words(mark).count() == 1;
    let is_hash = is_hex(body);
    match prefix {
        [] => false,
        // In random base64, a few letters can come before a dash by chance.
        _ if words(prefix).count() > prefix.iter().filter(|byte| b"-_".contains(byte)).count()
            && prefix.len() < 8 =>
        {
            false
        }
        // `auth-server-` and a UUID name an object.
        _ if is_uuid(body) && words(prefix).count() > 1 => is_telling(last_word(prefix)),
        _ if words(prefix).any(is_telling) => true,
        _ if is_hash && body.contains(&b'-') && !is_uuid(bounded(body, 0, 36)) => {
            is_short && body.len() >= 44
        }
        // Before a UUID, only what could be short for a kind of key or token counts, as in `sk_`.
        _ if is_hash && body.contains(&b'-') => {
            is_short
                && matches!(prefix, [.., b'k', b'_'] | [.., b'a', b't', b'_'])
                && prefix.len() <= 5
        }
        _ if is_hash => {
            body.len() >= 32
                && (is_short
                    || ((prefix.ends_with(b"_") || (body.len() > 40 && prefix.len() < 8))
                        && (3..=20).contains(&prefix.len())
                        && !HASH_LENGTHS.contains(&body.len())))
        }
        // The longer the body, the longer a prefix may be.
        _ => {
            body.len() + 4 * (words(prefix).count().min(2)) >= MIN_BYTES + 4
                && (if body.len() < 32 { 3 } else { 2 }..=body.len().min(28))
                    .contains(&prefix.len())
        }
    }
}

/// What the last `reach` words of `lead` say about the value after them, if they say anything.
fn keyword_in(lead: &[u8], drawn: &[u8], reach: usize) -> Option<bool> {
    let is_hash = is_hex(drawn);
    let mut backwards = words_backwards(lead).filter(|word| !FRAMES.has(word)).peekable();
    let url = &lead[skip_back(lead, lead.len(), u8::is_ascii_graphic)..];
    let in_path = lead.ends_with(b"/");
    // As in `acme:track:`.
    let is_urn = lead.ends_with(b":") && memchr::memchr_iter(b':', url).count() > 1;
    // Capitals can hide where a word starts, as in `acmeSECRETkey`.
    let letters = lead.rsplit(|byte| !byte.is_ascii_alphabetic()).find(|run| !run.is_empty())?;
    let is_shouted = |word: &[u8]| {
        letters.len() > word.len() && letters.windows(word.len()).any(|it| it == word)
    };
    if !in_path
        && has(letters, u8::is_ascii_lowercase)
        && [&b"SECRET"[..], b"PRIVATE", b"TOKEN", b"KEY"].into_iter().any(is_shouted)
    {
        return Some(true);
    }
    let is_assigned =
        lead.iter().rev().take(3).any(|byte| b"=:".contains(byte)) && !in_path && !is_urn;
    for distance in 0..reach {
        let (word, before) = (backwards.next()?, backwards.peek().copied().unwrap_or_default());
        if names::is_id(word) || names::is_id(before) {
            return Some(false);
        }
        // A path names a service in its host. Further on, the name is that of a project.
        let is_service = (is_vendor(before, word)
            || (distance == 0 && !is_hash && is_assigned && is_platform(word)))
            && (distance == 0 || !is_urn)
            && (!in_path || is_host(url, word));
        // With the word before it, `key` can be a surer name or a harmless one, but not a weak one.
        let both =
            names::hint(&[before, b" ", word].concat()).filter(|_| names::mentions_secret(word));
        let is_keyword = match both
            .map(|hint| if hint == Hint::Weak { names::hint(word).unwrap_or(hint) } else { hint })
        {
            // Hex is mostly the key of a map, unless a flag or a sentence gives it.
            Some(Hint::Vague) => {
                names::is(word, "key")
                    && (!is_hash
                        || url.starts_with(b"--")
                        || lead.ends_with(b"--key ")
                        || (lead.ends_with(b" key ")
                            && drawn.len() >= 32
                            && !has(drawn, u8::is_ascii_uppercase)
                            && (!drawn.contains(&b'-') || values::could_own_key(before))))
            }
            Some(hint) => hint != Hint::Cookie && hint != Hint::Pin,
            None if names::mentions_secret(word) => return Some(false),
            None if names::is(word, "sdk") || names::is(word, "sk") => distance == 0 && !in_path,
            None => {
                (KEYWORDS.has(word)
                    || (!in_path && word.len() > 4 && word.to_ascii_lowercase().ends_with(b"api")))
                    && !(names::is(word, "api") && url.contains(&b'/'))
            }
        };
        if is_service || (is_keyword && (distance == 0 || !(in_path || is_hash && distance > 1))) {
            return Some(true);
        }
    }
    None
}

fn is_host(url: &[u8], word: &[u8]) -> bool {
    let host = url[skip_to(url, 0, b"//")..].split(|byte| *byte == b'/').nth(2);
    // A service's own pages have ids in their paths.
    host.filter(|host| !host.starts_with(b"www.") && !host.starts_with(b"blog."))
        .is_some_and(|host| words(host).any(|part| part == word))
}
