//! Stores files' contents, and flags those with a secret that only this recorder knows.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use evidence_hash_chain::Digest;

use crate::state::State;
use crate::{Error, JobHandle};

/// Longer contents are flagged as a whole, since a search of each line takes longer.
const MAX_SEARCHED_BYTES: usize = 256 << 10;

impl JobHandle {
    pub(crate) fn keep(&self, hash: &Digest, contents: &[u8]) -> Result<(), Error> {
        let has_own_secret = self.has_own_secret(contents);
        // Under the job's lock, so that ending the job syncs every object.
        self.with_state(|state| {
            if has_own_secret || state.memory.seen.recognises(contents) {
                self.flag(state, hash, contents)?;
            }
            state.objects.insert(*hash);
            Ok(self.running.stored.put_object(hash, contents)?)
        })
    }

    /// Flags the contents whose secret the job learnt only after it had stored them.
    pub(crate) fn flag_late_secrets(&self, state: &State) -> Result<(), Error> {
        if state.memory.seen.is_empty() {
            return Ok(());
        }
        let results = state.objects.iter().map(|hash| {
            let contents = self.running.stored.object(hash, "")?;
            let contents = contents.filter(|contents| state.memory.seen.recognises(contents));
            contents.map_or(Ok(()), |contents| self.flag(state, hash, &contents))
        });
        results.fold(Ok(()), Result::and)
    }

    fn has_own_secret(&self, text: &[u8]) -> bool {
        self.running.shared.knows_own_secrets.load(Ordering::Relaxed)
            && self.drafter().redactor.finds_secret(text)
    }

    fn flag(&self, state: &State, hash: &Digest, contents: &[u8]) -> Result<(), Error> {
        let is_secret =
            |text: &[u8]| state.memory.seen.recognises(text) || self.has_own_secret(text);
        let lines = secret_lines(contents, is_secret);
        Ok(self.running.stored.flag_secret_object(hash, lines)?)
    }
}

/// The numbers of the lines that hold a secret. It is `None` if the contents are too long, or if a
/// secret spans several lines.
fn secret_lines(contents: &[u8], is_secret: impl Fn(&[u8]) -> bool) -> Option<BTreeSet<usize>> {
    if contents.len() > MAX_SEARCHED_BYTES {
        return None;
    }
    let (mut lines, mut others) = (BTreeSet::new(), Vec::new());
    for (number, line) in contents.split_inclusive(|byte| *byte == b'\n').enumerate() {
        if is_secret(line) {
            lines.insert(number);
        } else {
            others.extend(line);
        }
    }
    (!is_secret(&others)).then_some(lines)
}
