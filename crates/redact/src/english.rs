//! How likely a run of letters is in the English that programmers write.

use crate::words::{has, is_hex, words};

/// For each letter, how many bits of surprise it is to see `a` to `z` next, or the word's end.
/// They were counted in the names of some Python and TypeScript libraries.
const SURPRISE: [&[u8; 27]; 26] = [
    b"954497595973439593425787695",
    b"376738973582784794464999594",
    b"395839935944792894635999794",
    b"478528783896785796585889791",
    b"574366698995537673349675792",
    b"497834992984993994554999594",
    b"597829654996745794575999892",
    b"289829994997673895655999792",
    b"564555599984523595439597956",
    b"397929994999893799384939994",
    b"577627793995765796465969792",
    b"387528893984883799555899593",
    b"358728993996584399575999793",
    b"484445395967765798336699893",
    b"665496696864425593554657895",
    b"398639864984993493545999694",
    b"997799997993787698781999994",
    b"386528693967564795446799593",
    b"595938854976785588435979692",
    b"496828943996894794456989592",
    b"545646695994437493339999997",
    b"298919992998984998799899994",
    b"398637953966943894469989993",
    b"594738973998676397728997592",
    b"676758896996556398459889991",
    b"299919993997874898785998674",
];
const WORD_END: usize = 26;
/// A pair that is more of a surprise is rare.
const COMMON_BITS: usize = 6;
/// By how many bits a name must be likelier than chance. About one random text in 2,000 is.
const NAME_MARGIN: usize = 9;
const MAX_ABBREVIATION: usize = 5;

fn place(letter: u8) -> usize {
    usize::from(letter.to_ascii_lowercase() - b'a')
}

fn surprise(letter: u8, next: usize) -> usize {
    usize::from(SURPRISE[place(letter)][next] - b'0')
}

/// The surprise of each letter after the first, in a run of letters.
fn surprises(letters: &[u8]) -> impl Iterator<Item = usize> {
    letters.array_windows().map(|[a, b]| surprise(*a, place(*b)))
}

/// How many neighbours in a run of letters seldom stand in that order.
pub(crate) fn rare_pairs(letters: &[u8]) -> usize {
    surprises(letters).filter(|bits| *bits > COMMON_BITS).count()
}

/// Whether a text takes fewer bits to spell as words, abbreviations and numbers than it would if
/// each character had been drawn, as `LifecycleV1alpha1Api` and `SQL_Latin1_CP850_CI_AS` do.
pub(crate) fn reads_as_name(text: &[u8]) -> bool {
    let is_mixed = has(text, u8::is_ascii_lowercase) && has(text, u8::is_ascii_uppercase);
    let word_bits = |word: &[u8]| {
        let last = word[word.len() - 1];
        let spelt = 4 + surprises(word).sum::<usize>() + surprise(last, WORD_END);
        let is_shouted = is_mixed && last.is_ascii_uppercase();
        let abbreviated = if word.len() <= MAX_ABBREVIATION { 3 + 5 * word.len() } else { spelt };
        1 + spelt.min(abbreviated) + 2 * usize::from(is_shouted)
    };
    let numbers = text.split(|byte| !byte.is_ascii_digit()).filter(|number| !number.is_empty());
    let as_name = words(text).map(word_bits).sum::<usize>()
        + numbers.map(|number| 3 + number.len() * 7 / 2).sum::<usize>()
        + 2 * text.iter().filter(|byte| !byte.is_ascii_alphanumeric()).count();
    // Tenths of a bit for each drawn character. An alphabet with both cases has digits too.
    let tenths = match (is_mixed, has(text, u8::is_ascii_digit)) {
        (true, _) => 60,
        (false, true) => 52,
        (false, false) => 47,
    };
    // Digits are cheap either way, so a text must have real words to save bits on.
    let spelt_out = words(text).filter(|word| word.len() > 2 && !is_hex(word)).map(<[u8]>::len);
    as_name + NAME_MARGIN <= text.len() * tenths / 10
        && spelt_out.sum::<usize>() * 2 > text.len()
        && !recites_alphabet(text)
}

/// People make up keys like `abcdefgh`, which has many common pairs.
fn recites_alphabet(text: &[u8]) -> bool {
    text.array_windows().any(|run: &[u8; 5]| {
        run[0].is_ascii_alphabetic() && run.array_windows().all(|[a, b]| a.wrapping_add(1) == *b)
    })
}

/// Whether a text is a long run of letters that no one could say.
pub(crate) fn is_unspeakable(text: &[u8]) -> bool {
    text.len() >= 12
        && text.iter().all(u8::is_ascii_alphabetic)
        && rare_pairs(text) * 3 > text.len()
        && !reads_as_name(text)
}
