//! What a job has seen so far, and the second pass that masks what only this gives away.

use std::collections::VecDeque;
use std::fmt;

use evidence_canonical_json::Value;

use crate::clues::Clues;
use crate::json::{self, RedactedJson};
use crate::judge::names::Hint;
use crate::judge::values::{self, is_distinctive};
use crate::mask::Redacted;
use crate::place::Place;
use crate::recall::Values;
use crate::reveal::Reveals;
use crate::search::{self, Search};
use crate::secret::Secret;
use crate::view::{self, View};
use crate::word_list::WordList;
use crate::words::has;

/// Values are kept in sets of this size. The first set stays for good, so that a flood of
/// secrets cannot push out those of the prompt, and the oldest of the others makes room.
const SET_BYTES: usize = 256 * 1024;
const MAX_SETS: usize = 4;
/// How many calls that ask for a secret, and how many password fields, are kept in mind.
const MAX_PENDING: usize = 256;
/// Arguments by which a call points at a field of a page snapshot.
const FIELD_REFERENCES: [&str; 3] = ["ref", "uid", "index"];
/// Words in the names of tools whose text is surely typed.
const TYPISTS: WordList = WordList::new("stdin send type keys input fill");

/// The secrets that one job has masked, and the calls whose results will be secrets.
///
/// A [`Redactor`](crate::Redactor) knows nothing of any job, so it can run on many threads. What it
/// returns then passes through the job's memory in the order of the log, so the outcome is the same
/// however those threads ran. Each method that masks gives `None` if it has nothing to change.
///
/// It holds about 1 MiB of values at most, and cannot be printed or serialised.
#[derive(Default)]
pub struct JobMemory {
    sets: Vec<Values>,
    /// Each call's id, what its result reveals, and whether it has had one.
    calls: VecDeque<(String, Reveals, bool)>,
    password_fields: VecDeque<Vec<u8>>,
    /// Whether whatever is typed next is a password.
    awaits_password: bool,
    /// Whether a call has asked for a secret that has not come yet, as one in the background does.
    is_owed_secret: bool,
}

impl JobMemory {
    /// Remembers the secrets that were masked in an event.
    pub fn learn(&mut self, clues: &Clues) {
        for value in &clues.values {
            if self.sets.iter().any(|set| set.contains(value)) {
                continue;
            }
            if self.sets.last().is_none_or(|set| set.bytes >= SET_BYTES) {
                self.sets.push(Values::default());
            }
            if self.sets.len() > MAX_SETS {
                self.sets.remove(1);
            }
            self.sets.last_mut().into_iter().for_each(|set| set.add(value));
        }
    }

    /// Whether a remembered secret is in `text`, which may be JSON or a file.
    pub fn recognises(&self, text: &[u8]) -> bool {
        !self.pass(false).secrets(text, Place::default()).is_empty()
    }

    /// Whether a remembered secret may be in a redacted value, given as JSON text. This is cheaper
    /// than parsing it.
    pub fn concerns(&self, stored: &str, clipped: bool) -> bool {
        match stored.strip_suffix('"') {
            _ if self.is_empty() => false,
            Some(string) => {
                !self.pass(clipped).secrets(string.as_bytes(), Place::default()).is_empty()
            }
            None => clipped || self.recognises(stored.as_bytes()),
        }
    }

    /// Whether nothing is remembered, so that no text can change.
    pub fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    /// Masks remembered secrets in a redacted text, which may have been `clipped` inside one.
    pub fn text<'a>(
        &self,
        stored: &'a str,
        clipped: bool,
        max_bytes: usize,
    ) -> Option<Redacted<'a>> {
        self.pass(clipped).text(stored, max_bytes)
    }

    /// As [`text`](Self::text), for redacted JSON.
    pub fn json(&self, stored: Value<'_>, clipped: bool, max_bytes: usize) -> Option<RedactedJson> {
        self.pass(clipped).json(stored, Place::default(), max_bytes)
    }

    /// As [`json`](Self::json), for the arguments of a call to `tool`. It also masks what is typed
    /// at a password prompt, or into a field that an earlier snapshot showed to be for a password.
    pub fn arguments(
        &mut self,
        tool: &str,
        stored: Value<'_>,
        clipped: bool,
        max_bytes: usize,
    ) -> Option<RedactedJson> {
        let is_password = |field: Value<'_>| {
            let field = field.as_str().unwrap_or(field.source().into());
            self.password_fields.iter().any(|known| known == field.as_bytes())
        };
        let field = FIELD_REFERENCES.into_iter().find_map(|name| stored.get(name));
        let types = field.map_or(self.awaits_password, is_password);
        // A shell tool can have a switch that sends its text to the program that is waiting.
        let is_input = |(key, value): (Value<'_>, Value<'_>)| {
            value.source().trim_matches('"') == "true"
                && TYPISTS.has_word_of(key.source().as_bytes())
        };
        let typed = types.then(|| {
            match TYPISTS.has_word_of(tool.as_bytes()) || stored.members().any(is_input) {
                true => Reveals::Surely,
                false => Reveals::Perhaps,
            }
        });
        let masked = Pass { typed, ..self.pass(clipped) }.json(
            stored,
            Place::arguments(tool, stored),
            max_bytes,
        )?;
        self.learn(masked.clues());
        Some(masked)
    }

    /// Whether [`arguments`](Self::arguments) could change these, given as JSON text.
    pub fn concerns_arguments(&self, stored: &str, clipped: bool) -> bool {
        let may_type = self.awaits_password || !self.password_fields.is_empty();
        may_type || self.concerns(stored, clipped)
    }

    /// Notes that a call has been made. Its clues say whether its result will be a secret.
    pub fn note_call(&mut self, id: &str, clues: &Clues) {
        self.awaits_password = clues.awaits_password;
        // Ids are used again. While two calls wait under one, either result may be the secret.
        self.calls.retain(|(earlier, _, answered)| !(*answered && earlier == id));
        self.is_owed_secret |= clues.reveals == Some(Reveals::Surely);
        let late = (clues.polls && self.is_owed_secret).then_some(Reveals::Perhaps);
        if let Some(reveals) = clues.reveals.or(late) {
            push_bounded(&mut self.calls, (id.to_owned(), reveals, false));
        }
    }

    /// Notes that a result has come. Its clues say whether it asks for a password.
    pub fn note_result(&mut self, clues: &Clues) {
        self.awaits_password |= clues.awaits_password;
        for field in &clues.password_fields {
            if !self.password_fields.contains(field) {
                push_bounded(&mut self.password_fields, field.clone());
            }
        }
    }

    /// Whether the call with this id asked for a secret.
    pub fn expects(&self, id: &str) -> bool {
        self.calls.iter().any(|(call, ..)| call == id)
    }

    /// Masks and remembers what the call with this id asked for, in the redacted text of its result.
    pub fn result<'a>(
        &mut self,
        id: &str,
        stored: &'a str,
        clipped: bool,
        max_bytes: usize,
    ) -> Option<Redacted<'a>> {
        let masked = Pass { reveals: Some(self.answer(id)?), ..self.pass(clipped) }
            .text(stored, max_bytes)?;
        self.is_owed_secret = false;
        self.learn(masked.clues());
        Some(masked)
    }

    /// As [`result`](Self::result), for redacted JSON.
    pub fn result_json(
        &mut self,
        id: &str,
        stored: Value<'_>,
        clipped: bool,
        max_bytes: usize,
    ) -> Option<RedactedJson> {
        // Each string is judged alone, and most of them are not the one that was asked for.
        let reveals = self.answer(id).and(Some(Reveals::Perhaps));
        let masked =
            Pass { reveals, ..self.pass(clipped) }.json(stored, Place::default(), max_bytes)?;
        self.is_owed_secret = false;
        self.learn(masked.clues());
        Some(masked)
    }

    /// What the result of the call with this id reveals.
    fn answer(&mut self, id: &str) -> Option<Reveals> {
        let calls = self.calls.iter_mut().filter(|(call, ..)| call == id);
        calls.fold(None, |most, (_, reveals, answered)| {
            *answered = true;
            most.max(Some(*reveals))
        })
    }

    fn pass(&self, clipped: bool) -> Pass<'_> {
        Pass { sets: &self.sets, clipped, reveals: None, typed: None }
    }
}

/// Shows nothing of what it holds.
impl fmt::Debug for JobMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobMemory").finish_non_exhaustive()
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == MAX_PENDING {
        queue.pop_front();
    }
    queue.push_back(item);
}

/// One search of text that has been redacted already.
struct Pass<'a> {
    sets: &'a [Values],
    clipped: bool,
    /// What the call says about this result.
    reveals: Option<Reveals>,
    /// How sure it is that this call types a password.
    typed: Option<Reveals>,
}

impl Pass<'_> {
    fn text<'a>(&self, stored: &'a str, max_bytes: usize) -> Option<Redacted<'a>> {
        // Every mask of this pass is guessable.
        Some(search::redact(self, stored, Place::default(), max_bytes)).filter(Redacted::guessable)
    }

    fn json(&self, stored: Value<'_>, place: Place<'_>, max_bytes: usize) -> Option<RedactedJson> {
        Some(json::redact(self, stored, place, max_bytes)).filter(RedactedJson::guessable)
    }
}

impl Search for Pass<'_> {
    fn secrets(&self, raw: &[u8], place: Place<'_>) -> Vec<Secret> {
        let mut found = Vec::new();
        if !self.sets.is_empty() {
            // This runs under the job's lock, and unescaping would be most of its cost.
            let unescapes = self.sets.iter().any(|set| set.has_quotes) || view::may_hide_word(raw);
            let plain = if unescapes { View::unescaped(raw) } else { View::verbatim(raw) };
            plain.search(
                raw,
                &mut found,
                |view, found| self.recall(view.text(), found),
                |raw, found| self.recall(raw, found),
            );
        }
        if let Some(reveals) = self.reveals.filter(|_| !place.is_id) {
            found.extend(reveals.secrets_in(raw, Some(0..raw.len())));
        }
        let line = raw.trim_ascii_end();
        let is_password = match self.typed {
            Some(Reveals::Surely) if place.is_typed || place.is_run() => {
                values::is_secret(line, Hint::Sure) && !line.contains(&b'\n')
            }
            Some(_) if place.is_typed => {
                values::is_secret(line, Hint::Sure) && !has(line, u8::is_ascii_whitespace)
            }
            Some(_) if place.is_run() => {
                // As in `tmux send-keys 'password' Enter`.
                if memchr::memmem::find(line, b"send").is_some() {
                    Reveals::Surely.find(line, |secret| found.push(Secret::guessable(secret)));
                }
                is_distinctive(line)
            }
            _ => false,
        };
        found.extend(is_password.then(|| Secret::guessable(0..line.len())));
        found
    }

    fn hides_number(&self, _: &str, place: Place<'_>) -> bool {
        self.typed == Some(Reveals::Surely) && place.is_typed
    }
}

impl Pass<'_> {
    fn recall(&self, text: &[u8], found: &mut Vec<Secret>) {
        for set in self.sets {
            set.find(text, &mut |range| found.push(Secret::guessable(range)));
            let cut_off = self.clipped.then(|| set.cut_off(text)).flatten();
            found.extend(cut_off.map(|start| Secret::guessable(start..text.len())));
        }
    }
}
