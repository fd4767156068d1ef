//! Redacts one string: decides how much of it to read, searches that, and spares any code.

use crate::code::Code;
use crate::lines::{bounded, is_blank};
use crate::mask::Redacted;
use crate::place::{Place, Purpose};
use crate::role::Role;
use crate::secret::Secret;
use crate::words::has;
use crate::{reveal, shell};

/// How far past a cut the rules read. What marks a secret can come after it: the `@` of a URL, or
/// the last line of a key whose first is missing. This is twice a 4,096-bit PGP key.
pub(crate) const LOOKAHEAD: usize = 16 * 1024;
/// How much more is read when masks have made room. Past that, text is clipped even if it fits.
pub(crate) const MAX_SHRINKAGE: usize = 256 * 1024;
/// The longest spelling of one byte, `\u0041`.
pub(crate) const MAX_ESCAPE_BYTES: usize = 6;
/// How much of a command is split into words.
pub(crate) const MAX_COMMAND_BYTES: usize = 256 * 1024;

/// A way to find secrets: by rules, or from what a job has seen.
pub(crate) trait Search {
    /// The secrets in `text`, in no order and perhaps overlapping.
    fn secrets(&self, text: &[u8], place: Place<'_>) -> Vec<Secret>;

    /// Whether a number with these digits is a secret.
    fn hides_number(&self, digits: &str, place: Place<'_>) -> bool;

    /// How far past a cut it must read.
    fn lookahead(&self) -> usize {
        LOOKAHEAD
    }
}

/// Masks the secrets in `text`, then clips it. The cost follows `max_bytes`.
pub(crate) fn redact<'a>(
    search: &dyn Search,
    text: &'a str,
    place: Place<'_>,
    max_bytes: usize,
) -> Redacted<'a> {
    let lookahead = if text.len() > max_bytes { search.lookahead() } else { 0 };
    let mut reach = max_bytes;
    loop {
        let window = &text.as_bytes()[..text.len().min(reach.saturating_add(lookahead))];
        let end = if window.len() == text.len() { text.len() } else { reach };
        let mut secrets = search.secrets(window, place);
        let obscured =
            place.purpose != Purpose::Data && spare_code(search, window, place, &mut secrets);
        // Clean text is full after `max_bytes`; only masks can make room for more.
        if secrets.is_empty() {
            return Redacted::clean(text, max_bytes, obscured);
        }
        let (mut redacted, full) = Redacted::new(text, secrets, end, max_bytes);
        if full || !redacted.clipped() || reach - max_bytes >= MAX_SHRINKAGE {
            redacted.notes.obscured = obscured;
            return redacted;
        }
        reach += (reach - max_bytes).max(LOOKAHEAD);
    }
}

/// Takes the masks off any code in an argument, and says whether some is hidden all the same.
fn spare_code(
    search: &dyn Search,
    text: &[u8],
    place: Place<'_>,
    secrets: &mut Vec<Secret>,
) -> bool {
    let is_command = place.purpose == Purpose::Command
        || (place.purpose == Purpose::Word && has(text, is_blank));
    if secrets.is_empty() && !is_command {
        return false;
    }
    let stages =
        if is_command { shell::stages(bounded(text, 0, MAX_COMMAND_BYTES)) } else { Vec::new() };
    secrets.extend(reveal::Reveals::Surely.secrets_in(text, reveal::written(text, &stages)));
    let mut code = Code::new(text, &stages);
    let is_value =
        !matches!(place.role, Role::Plain | Role::Written) || (place.is_typed && !is_command);
    *secrets = code.spare(std::mem::take(secrets), is_value);
    // A rule that took code for a value has not searched it.
    let mut searched = 0;
    let mut inner = Vec::new();
    for shown in std::mem::take(&mut code.shown) {
        let start = shown.start.max(searched).min(shown.end);
        searched = searched.max(shown.end);
        let found = search.secrets(&text[start..shown.end], Place::default());
        inner.extend(found.into_iter().map(|secret| secret.shifted(start)));
    }
    secrets.extend(code.spare(inner, false));
    code.obscured
}
